/* The address ranges whose resident pages are followed: the program's maps, and malloc's large blocks.
 * Needs the session's lock. */
#pragma once

#include "memory/pieces.h"

extern int64_t region_bytes[REGION_KINDS];

/* The child of a fork keeps its parent's maps, because a library's allocator goes on using them. */
void regions_open(void);
void regions_close(void);

/* It replaces what overlaps. What is resident of a block already is not charged. */
void regions_add(struct range range, enum region_kind kind, const struct library *mapper, struct touch caller);

/* An allocator is about to use this part of a region, so the next look begins there. */
void regions_expect_growth(struct range range, allowance *allows);

/* Follow private memory from before the recording as a pool. What is resident already is not charged. */
void regions_adopt(struct range range);

/* A hooked allocator has the range, so whatever was adopted there is its own or has been unmapped. */
void regions_disprove(struct range range);

/* The first that overlaps, or NULL. It is good until the next change. */
const struct region *regions_find(struct range range);

void regions_remove(struct range range);

/* The system has taken back the pages of a range. */
void regions_forget_pages(struct range range, allowance *allows);

/* Three ways to find and charge growth. The first looks at all of a range, or where growth is likely if the budget is
 * short. */
void regions_look_at(struct range range, allowance *allows);

/* This looks only where the latest regions grew last. Touches until now then explain no more growth of those that grew.
 */
void regions_look_at_latest(bool only_blocks, allowance *allows);

/* After the looks of a tick: later growth is due to later touches. That holds for the latest regions, or for all. */
void regions_pass_touches(bool all);

/* This goes on with a round of them all, until the deadline. Returns whether it has come to the end. */
bool regions_go_round(int64_t deadline_ns, bool with_shared, bool may_have_shrunk, allowance *allows);
