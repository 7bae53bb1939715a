/* The time that the program's own threads may spend on looks that they can do without. Needs the session's lock. */
#pragma once

#include "base/base.h"

void budget_open(void);
int64_t budget_left_ns(void);

/* For a look that began when the timeline last advanced, and is now over. */
void budget_spend(void);
