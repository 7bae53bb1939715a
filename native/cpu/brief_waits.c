#include "cpu/brief_waits.h"

#include <string.h>

#include "core/session.h"

#define MOST_ACCOUNTS 64
#define MOST_UNCLAIMED_NS (500 * MILLISECONDS)

/* Time off the CPU includes time in the queue for a core. So a wait gets no more beyond its claims than this many
 * standard errors of their sum. */
#define ALLOWED_ERRORS 2

/* The claims of one wait, over all threads. */
struct account {
    uint32_t stack;
    uint8_t metric;
    int64_t claims, ticks_ns; /* how many, and the lengths of their ticks */
    int64_t balance_ns;       /* still owed; negative if it was given more */
    int64_t claimed_at_ns;
};

static struct {
    uint32_t session;
    int64_t unclaimed_ns;
    struct account accounts[MOST_ACCOUNTS];
} books;

static int64_t standard_error(const struct account *account) {
    int64_t root = account->claims;
    while (root * root > account->claims) root = (root + account->claims / root) / 2;
    return account->ticks_ns * root / account->claims;
}

static struct account *account_of(struct wait_claim claim) {
    struct account *oldest = books.accounts;
    for (struct account *account = books.accounts; account < books.accounts + MOST_ACCOUNTS; account++) {
        if (account->claims && account->stack == claim.stack && account->metric == claim.metric) return account;
        if (account->claimed_at_ns < oldest->claimed_at_ns) oldest = account;
    }
    *oldest = (struct account){.stack = claim.stack, .metric = claim.metric};
    return oldest;
}

static int64_t room_of(const struct account *account) {
    return account->claims ? account->balance_ns + ALLOWED_ERRORS * standard_error(account) : 0;
}

/* A wait that has not been seen for long belongs to an earlier part of the program. */
static double urgency_of(const struct account *account) {
    int64_t unseen_ns = journal->latest_ns - account->claimed_at_ns + account->ticks_ns / account->claims;
    return (double)room_of(account) / (double)unseen_ns;
}

static struct account *most_urgent(void) {
    struct account *best = NULL;
    for (struct account *account = books.accounts; account < books.accounts + MOST_ACCOUNTS; account++)
        if (room_of(account) > 0 && (!best || urgency_of(account) > urgency_of(best))) best = account;
    return best;
}

static void pay(struct account *account, uint16_t thread_record, int64_t most_ns) {
    int64_t weight = MIN(books.unclaimed_ns, most_ns);
    books.unclaimed_ns -= weight;
    account->balance_ns -= weight;
    timeline_add((struct cost){account->stack, thread_record, account->metric, 0, 0, weight});
}

void brief_waits_settle(uint16_t thread_record, struct wait_claim own, int64_t uncharged_ns) {
    ASSERT_LOCKED();
    if (books.session != session.number) memset(&books, 0, sizeof books);
    books.session = session.number;
    books.unclaimed_ns = MIN(books.unclaimed_ns, MOST_UNCLAIMED_NS) + uncharged_ns;
    if (own.tick_ns) {
        struct account *account = account_of(own);
        account->claims++;
        account->ticks_ns += own.tick_ns;
        account->balance_ns += own.owed_ns;
        account->claimed_at_ns = journal->latest_ns;
        pay(account, thread_record, MIN(own.owed_ns, uncharged_ns));
    }
    for (struct account *account; books.unclaimed_ns > 0 && (account = most_urgent());)
        pay(account, thread_record, room_of(account));
}
