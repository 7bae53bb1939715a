/* An origin is the stack that handed some work over, with a marker frame on top. The worker's frames go on top of that,
 * and whoever reads the journal keeps the origin only where those have none of the user's.
 *
 * EMPTY_STACK stands for no origin. Everything here needs the session's lock. */
#pragma once

#include "journal/intern.h"

/* The line of the marker frame. */
enum handed_over { HANDED_TASK, HANDED_THREAD };

void origins_open(void);

uint32_t origin_new(uint32_t stack, enum handed_over what);

/* What a worker with this origin may build a new one on. Tasks that submit tasks would else make ever deeper stacks. */
uint32_t origin_to_extend(uint32_t origin);

/* As a word that means the same in every process of the run. */
uint64_t origin_export(uint32_t origin);
uint32_t origin_import(uint64_t word);
