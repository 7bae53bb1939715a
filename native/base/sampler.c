#include "base/sampler.h"

static uint64_t random_state;

void sampler_seed(uint64_t seed) { STORE(random_state, mix(seed)); }

uint64_t random_word(void) { return mix(__atomic_add_fetch(&random_state, scramble(1), __ATOMIC_RELAXED)); }

int64_t sampler_weigh(struct sampler *sampler, uint32_t interval) {
    int64_t weight = 0;
    while (sampler->countdown < 0) {
        uint32_t picked = (uint32_t)(random_word() % interval);
        weight += sampler->interval;
        sampler->countdown += (int64_t)sampler->rest + picked;
        sampler->rest = interval - picked;
        sampler->interval = interval;
    }
    return weight;
}
