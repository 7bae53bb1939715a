/* The byte sampler's estimates, tested as statistics with a fixed seed. */
#include <math.h>

#include "base/sampler.h"
#include "check.h"

#define INTERVAL 65536
#define TRIALS 4000
#define STANDARD_ERRORS 4.5

struct moments {
    double sum, squares, worst;
};

static void observe(struct moments *moments, double error) {
    moments->sum += error;
    moments->squares += error * error;
    moments->worst = fmax(moments->worst, fabs(error));
}

static double variance(struct moments moments) { return moments.squares / TRIALS - pow(moments.sum / TRIALS, 2); }

/* An outcome rarer than one in all the trials shows no variance, so the mean is known only to one sample in those. */
static void check_unbiased(struct moments errors) {
    CHECK(fabs(errors.sum / TRIALS) <= STANDARD_ERRORS * sqrt(variance(errors) / TRIALS) + (double)INTERVAL / TRIALS);
}

static int64_t weigh(struct sampler *sampler, size_t size, uint32_t interval) {
    return sampler_hit(sampler, size) ? sampler_weigh(sampler, interval) : 0;
}

/* From a thread's very first byte, and with the error bound that the docs promise for a run of one line. */
static void test_one_line(size_t size, int events) {
    struct moments errors = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct sampler sampler = {0};
        double estimate = 0;
        for (int event = 0; event < events; event++) estimate += (double)weigh(&sampler, size, INTERVAL);
        observe(&errors, estimate - (double)size * events);
    }
    check_unbiased(errors);
    CHECK(errors.worst < 2 * INTERVAL);
}

/* The two lines repeat with exactly the sampler's period, which would defeat sampling at a fixed stride. */
static void test_two_lines_in_step(size_t first_size, bool vary_interval) {
    enum { ROUNDS = 200 };
    struct moments errors = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct sampler sampler = {0};
        double estimate = 0;
        for (int round = 0; round < ROUNDS; round++) {
            uint32_t interval = vary_interval ? INTERVAL << round % 3 : INTERVAL;
            estimate += (double)weigh(&sampler, first_size, interval);
            weigh(&sampler, INTERVAL - first_size, interval);
        }
        observe(&errors, estimate - (double)first_size * ROUNDS);
    }
    check_unbiased(errors);
    double poisson_variance = (double)INTERVAL * (double)first_size * ROUNDS;
    CHECK(vary_interval || variance(errors) < 1.1 * poisson_variance);
}

int main(void) {
    sampler_seed(2026);
    const size_t sizes[] = {0, 1, 24, 1000, INTERVAL / 2, INTERVAL - 1, 3 * INTERVAL + 7};
    for (size_t index = 0; index < LENGTH(sizes); index++) {
        test_one_line(sizes[index], sizes[index] < 1000 ? 3000 : 1);
        test_one_line(sizes[index], 777);
    }
    for (size_t size = 64; size < INTERVAL; size *= 8) {
        test_two_lines_in_step(size, false);
        test_two_lines_in_step(size, true);
    }
    return 0;
}
