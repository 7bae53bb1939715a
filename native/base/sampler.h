/* Stratified sampling by bytes.
 *
 * A thread's bytes are cut into strata of one interval each, and one byte of each stratum is picked at random. The
 * event that holds a picked byte is charged the whole interval. Every byte has the same chance, so the estimate is
 * unbiased whatever the pattern of sizes; and a run of events from one line is off by less than two intervals, where
 * Poisson sampling is off by the square root of their number. */
#pragma once

#include "base/base.h"

/* Zeroed, it draws its first stratum at the first event. */
struct sampler {
    int64_t countdown; /* bytes before the picked one */
    uint32_t rest;     /* bytes from the picked one to the end of its stratum */
    uint32_t interval; /* of the picked byte's stratum */
};

/* Count an event. If this returns true, `sampler_weigh` must follow. */
static inline bool sampler_hit(struct sampler *sampler, size_t size) { return (sampler->countdown -= size) < 0; }

/* The bytes to charge to the event just counted, which may be 0. Later strata are `interval` long. */
int64_t sampler_weigh(struct sampler *sampler, uint32_t interval);

void sampler_seed(uint64_t seed);
uint64_t random_word(void);
