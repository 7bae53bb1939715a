/* The resident pages of the ranges in memory/regions.h, piece by piece, and who holds each piece. Since a piece is
 * known by its address, memory that is given back leaves the line that touched it. Needs the session's lock. */
#pragma once

#include "memory/touches.h"

enum region_kind {
    REGION_BLOCK,    /* a large block of malloc's, which counts as allocated whether it is touched or not */
    REGION_POOL,     /* a private map, which counts only as it is touched */
    REGION_SHARED,   /* shared memory, likewise, for the process that touches it first */
    REGION_FILE,     /* a mapped file, whose pages are the system's to drop */
    REGION_RESERVED, /* without access */
    REGION_KINDS
};

struct region {
    struct range range;
    enum region_kind kind;
    uintptr_t frontier;     /* where it last grew */
    uint64_t since, folder; /* as in `struct clue` */
    const struct library *mapper;
    uint32_t origin; /* the stack that mapped it */
    struct touch last;
    bool is_adopted; /* it is older than the recording, so it is only taken to be a pool */
};

/* By kind. Pages that were there before, or that another process touched, are resident but not charged. */
extern struct piece_totals { int64_t resident[REGION_KINDS], charged[REGION_KINDS]; } piece_totals;

/* How much of some growth may be charged, given the start of its last piece. The system's list of resident pages also
 * has those that another process touched, and the zero page behind memory that was only read. */
typedef int64_t allowance(enum region_kind kind, uintptr_t last_piece);

enum finding { PIECES_FULL, PIECES_SAME, PIECES_GROWN };

#define PIECE_BYTES (512 << 10)

/* As much as one look takes in. */
#define WINDOW_BYTES (4 << 20)

/* Look at the window that holds `address`. Growth is kept for `pieces_charge`, which must come before any other change,
 * and before another region is looked at. Full pieces are looked at only if they may have shrunk. */
enum finding pieces_look(struct region *region, uintptr_t address, bool may_have_shrunk);

/* Charge the growth that was found, as far as that is allowed; with NULL, none of it is. */
void pieces_charge(struct region *region, allowance *allows);

/* Whether so much growth has been found that `pieces_charge` must come next. */
bool pieces_must_charge(void);

/* Release each piece that overlaps `part`. */
void pieces_drop(const struct region *region, struct range part);

/* Who last made a region grow that this stack had mapped, if a sample saw that; else NULL. */
const struct touch *pieces_usual_toucher(uint32_t origin);

/* For memory/reuse.h. Only a whole piece of a pool can pass to another holder. */
enum content { CONTENT_NEW, CONTENT_SAME, CONTENT_CHANGED };
#define LATEST_GROWN 32
size_t pieces_take_grown(uintptr_t starts[LATEST_GROWN]); /* since the last call */
bool pieces_can_pass_on(uintptr_t start);
enum content pieces_compare(uintptr_t start, uint64_t digest);
void pieces_pass_on(const struct region *region, uintptr_t start, struct touch to); /* until `pieces_end_passing` */
void pieces_end_passing(void);

/* For a new journal. In the child of a fork, all that is resident is the parent's. */
void pieces_disown(void);

/* Without `frees`, the table may be half changed and is left alone. */
void pieces_clear(bool frees);
