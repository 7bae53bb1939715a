#include "stack/folders.h"

#include <string.h>

#include "core/session.h"

#define MOST_FOLDERS 8

static char folders[MOST_FOLDERS][OS_LONGEST_PATH];
static size_t changes;

void folders_forget(void) {
    if (!session_enter()) return;
    changes = 0;
    session_leave();
}

void folders_note_change(void) {
    if (!session_enter()) return;
    if (os_working_folder(folders[changes % MOST_FOLDERS])) changes++;
    session_leave();
}

void folders_complete(char *file) {
    ASSERT_LOCKED();
    if (file[0] == '<' || os_path_normalise(file)) return;
    static char path[OS_LONGEST_PATH];
    for (size_t age = 1; age <= MIN(changes, MOST_FOLDERS); age++) {
        const char *folder = folders[(changes - age) % MOST_FOLDERS];
        if (strlen(folder) + 1 + strlen(file) >= sizeof path) continue;
        strcat(strcat(strcpy(path, folder), "/"), file);
        if (!os_path_leads_to_file(path)) continue;
        strcpy(file, path);
        return;
    }
}
