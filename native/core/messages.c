#include "core/messages.h"

#include <stdio.h>
#include <string.h>

#include "core/session.h"

/* A word is there only while its message is in a pipe, which holds about a thousand of the smallest. */
#define SETS 1024
#define WAYS 8
#define DIGESTED_BYTES 512

struct attachment {
    uint64_t digest, word;
};

static struct attachment (*sets)[WAYS];
static const char *run_folder; /* NULL once the file has been tried */

void messages_open(const char *folder) {
    sets = NULL; /* a fork does not inherit the mapping */
    run_folder = folder;
}

void messages_close(void) {
    pages_free(sets, SETS * sizeof *sets);
    messages_open(NULL);
}

static struct attachment *set_of(uint64_t digest) {
    ASSERT_LOCKED();
    if (run_folder) {
        static char path[OS_LONGEST_PATH + sizeof "/messages"];
        snprintf(path, sizeof path, "%s/messages", run_folder);
        sets = os_file_share(path, SETS * sizeof *sets);
        run_folder = NULL;
    }
    return sets ? sets[(digest >> 32) % SETS] : NULL;
}

uint64_t message_digest(const unsigned char *bytes, size_t size) {
    uint64_t digest = size;
    for (size_t offset = 0; offset < MIN(size, DIGESTED_BYTES); offset += sizeof digest) {
        uint64_t word = 0;
        memcpy(&word, bytes + offset, MIN(sizeof word, size - offset));
        digest = mix(digest ^ word);
    }
    return digest | 1;
}

/* Nobody looks for the word before the message has been sent, so the digest may be stored first. */
void message_attach(uint64_t digest, uint64_t word) {
    struct attachment *set = set_of(digest);
    if (!set) return;
    for (struct attachment *way = set; way < set + WAYS; way++) {
        uint64_t none = 0;
        if (!__atomic_compare_exchange_n(&way->digest, &none, digest, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
            continue;
        STORE(way->word, word);
        return;
    }
    struct attachment *evicted = &set[random_word() % WAYS]; /* a pool that was terminated leaves some behind */
    STORE(evicted->digest, digest);
    STORE(evicted->word, word);
}

uint64_t message_detach(uint64_t digest) {
    struct attachment *set = set_of(digest);
    for (struct attachment *way = set; set && way < set + WAYS; way++) {
        if (LOAD(way->digest) != digest) continue;
        uint64_t word = LOAD(way->word);
        STORE(way->digest, 0);
        return word;
    }
    return 0;
}
