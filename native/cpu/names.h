/* The names that `threading` has for the program's threads, and `multiprocessing` for its process. */
#pragma once

/* Note the names that exist, and from then on each new one. It needs the GIL, and not the session's lock. */
void names_hook(void);

void names_unhook(void);
