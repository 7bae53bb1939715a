/* Notice when tasks are suspended, which no thread's stack shows. These need the GIL. */
#pragma once

void tasks_open(void);
void tasks_close(void);
