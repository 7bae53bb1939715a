/* A code object may name its file from whichever folder the program was in when it compiled that. */
#pragma once

/* Changes are seen only while the hooks are in, so each recording starts afresh. Call it before they go in. */
void folders_forget(void);

/* Call it after each change of the working folder. It takes the lock itself. */
void folders_note_change(void);

/* Put before a relative `file` the latest of those folders that has it, if there is one. Needs the lock. */
void folders_complete(char *file);
