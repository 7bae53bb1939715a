/* What /proc tells about this process and its threads. Nothing here calls malloc. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/linux/linux.h"

/* The calling thread's descriptor of /proc/self, if it has one. Initial-exec storage never allocates. */
static _Thread_local int own_folder __attribute__((tls_model("initial-exec"))) = -1;

void procfs_hold(void) { own_folder = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC); }

int procfs_open(const char *name) {
    if (own_folder >= 0) return openat(own_folder, name, O_RDONLY | O_CLOEXEC);
    char path[80];
    snprintf(path, sizeof path, "/proc/self/%s", name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_and_close(int file, char *text, size_t size) {
    if (file < 0) return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[MAX(length, 0)] = 0;
    return length > 0;
}

bool procfs_read(const char *name, char *text, size_t size) { return read_and_close(procfs_open(name), text, size); }

bool procfs_read_of_thread(pid_t tid, const char *name, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", tid, name);
    return procfs_read(path, text, size);
}

bool os_thread_state(pid_t tid, struct thread_activity *activity) {
    char text[96];
    if (!procfs_read_of_thread(tid, "stat", text, sizeof text)) return false;
    const char *name_end = strrchr(text, ')');
    if (!name_end || !name_end[1]) return false;
    *activity = (struct thread_activity){.blocked = name_end[2] == 'S' || name_end[2] == 'D'};
    return true;
}

void os_each_thread(void (*visit)(pid_t tid)) {
    int folder = procfs_open("task");
    if (folder < 0) return;
    _Alignas(8) char entries[4096];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long offset = 0; offset < size;) {
            unsigned short length;
            memcpy(&length, entries + offset + offsetof(struct dirent64, d_reclen), sizeof length);
            pid_t tid = atoi(entries + offset + offsetof(struct dirent64, d_name));
            if (tid > 0) visit(tid);
            offset += length;
        }
    }
    close(folder);
}

uint64_t procfs_pending_signals(pid_t pid) {
    static const char field[] = "\nShdPnd:";
    char path[64], text[4096];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    const char *line = read_and_close(open(path, O_RDONLY | O_CLOEXEC), text, sizeof text) ? strstr(text, field) : NULL;
    return line ? strtoull(line + strlen(field), NULL, 16) : 0;
}
