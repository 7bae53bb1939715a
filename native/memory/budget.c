#include "memory/budget.h"

#include "journal/journal.h"

#define TIME_PER_COST 100
#define RESERVE_NS (10 * MILLISECONDS)

static int64_t spent_until_ns; /* when all that was spent will have been earned */

void budget_open(void) { spent_until_ns = 0; }

int64_t budget_left_ns(void) { return RESERVE_NS - MAX(spent_until_ns - journal->latest_ns, 0) / TIME_PER_COST; }

void budget_spend(void) {
    /* A look that seems longer than the reserve has lost its core on the way. */
    int64_t cost_ns = MIN(os_now_ns() - journal->latest_ns, RESERVE_NS / 8 + MAX(budget_left_ns(), 0) / 8);
    spent_until_ns = MAX(spent_until_ns, journal->latest_ns) + cost_ns * TIME_PER_COST;
}
