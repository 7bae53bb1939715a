/* The throwaway process of gpu/trial_process.h. Windows cannot run a library as a program, and rundll32 shows a dialog
 * when it fails. So it is a bare Python from the program's own installation, which also has the same C++ runtime
 * within CUPTI's reach. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "cpython/interpreter.h"
#include "gpu/trial_process.h"
#include "os/windows/cupti/variables.h"

/* No quotation mark can be in a path. */
#define COMMAND                                                                                                        \
    L"\"%ls\" -I -S -B -c \"import ctypes, sys; ctypes.CDLL(sys.argv[1]).heatline_trial(sys.argv[2])\" \"%ls\" "       \
    L"\"%ls\""
#define APART_SUFFIX ".apart" /* by which record/process/monitor.py leaves a process out */
#define LEAST_EXCEPTION 0x80000000
#define LOADER_LOCK_OFFSET 0x110 /* in the PEB, where it has been in every version for x64 */

static const char *run_folder;
static char name[TRIAL_NAME_BYTES];
static wchar_t file_path[OS_LONGEST_PATH];
static HANDLE file, job, child, apart_note;
static bool is_told_to_stop;

static bool path_in_run_folder(const char *file_name, wchar_t *wide) {
    char path[OS_LONGEST_PATH];
    return snprintf(path, sizeof path, "%s/%s", run_folder, file_name) < (int)sizeof path && wide_path(path, wide);
}

static HANDLE open_shared(const wchar_t *path, DWORD flags) {
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE opened = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, sharing, NULL, OPEN_ALWAYS, flags, NULL);
    return opened == INVALID_HANDLE_VALUE ? NULL : opened;
}

static void close_if_open(HANDLE *handle) {
    if (*handle) CloseHandle(*handle);
    *handle = NULL;
}

static bool trial_read(struct trial *out) {
    DWORD done;
    return ReadFile(file, out, sizeof *out, &done, &(OVERLAPPED){0}) && done == sizeof *out;
}

static bool trial_write(const struct trial *in) {
    DWORD done;
    return WriteFile(file, in, sizeof *in, &done, &(OVERLAPPED){0}) && done == sizeof *in;
}

/* A lock also keeps others from reading, so it is on a byte past the end. */
#define LOCKED_BYTE (&(OVERLAPPED){.Offset = sizeof(struct trial)})

static bool take_file(void) {
    return LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, LOCKED_BYTE) ||
           GetLastError() != ERROR_LOCK_VIOLATION;
}

static void release_file(void) { UnlockFileEx(file, 0, 1, 0, LOCKED_BYTE); }

static bool module_path(HMODULE module, char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    return narrow_path(wide, GetModuleFileNameW(module, wide, LENGTH(wide)), path);
}

static bool path_of_code(uintptr_t address, char *path) {
    HMODULE module;
    DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    return GetModuleHandleExW(flags, (LPCWSTR)address, &module) && module_path(module, path);
}

/* The program's own file may be an application that embeds Python, and must not be started again. */
static bool find_python(wchar_t *wide) {
    char path[OS_LONGEST_PATH + sizeof "python.exe"];
    if (module_path(NULL, path) && _strnicmp(strrchr(path, '/'), "/python", strlen("/python")) == 0)
        return wide_path(path, wide);
    if (!path_of_code(python.eval_loop.start, path)) return false;
    strcpy(strrchr(path, '/'), "/python.exe");
    return wide_path(path, wide);
}

/* Closing it ends the trial, even if the program is killed. A crash in it shows no dialog. */
static void put_in_job(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    job = CreateJobObjectW(NULL, NULL);
    if (job && SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
        AssignProcessToJobObject(job, child);
}

/* The note goes with the process, since Windows soon gives its id to another. */
static void set_apart(DWORD id) {
    static wchar_t path[OS_LONGEST_PATH];
    char note[32];
    snprintf(note, sizeof note, "%lu" APART_SUFFIX, id);
    if (path_in_run_folder(note, path)) apart_note = open_shared(path, FILE_FLAG_DELETE_ON_CLOSE);
}

/* It gets no console, and none of the program's handles. */
static bool start(void) {
    static wchar_t program[OS_LONGEST_PATH], recorder[OS_LONGEST_PATH], command[4 * OS_LONGEST_PATH];
    static char path[OS_LONGEST_PATH];
    if (!find_python(program) || !path_of_code((uintptr_t)start, path) || !wide_path(path, recorder)) return false;
    swprintf(command, LENGTH(command), COMMAND, program, recorder, file_path);
    STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK};
    PROCESS_INFORMATION made;
    if (!CreateProcessW(program, command, NULL, NULL, FALSE, CREATE_SUSPENDED | DETACHED_PROCESS, NULL, NULL, &startup,
                        &made))
        return false;
    child = made.hProcess;
    set_apart(made.dwProcessId);
    put_in_job();
    ResumeThread(made.hThread);
    CloseHandle(made.hThread);
    return true;
}

static enum trial_ending poll_trial(uint32_t *cause) {
    if (WaitForSingleObject(child, 0) == WAIT_TIMEOUT) return TRIAL_IS_RUNNING;
    DWORD status = EXIT_FAILURE;
    GetExitCodeProcess(child, &status);
    *cause = status >= LEAST_EXCEPTION ? status : 0;
    return status ? TRIAL_DIED : TRIAL_EXITED;
}

static void kill_trial(void) { TerminateProcess(child, EXIT_FAILURE); }

static bool program_is_told_to_stop(void) { return LOAD(is_told_to_stop); }

static const struct trial_process process = {trial_read, trial_write, take_file,  release_file,
                                             start,      poll_trial,  kill_trial, program_is_told_to_stop};

/* The latest handler is asked first, and the program's own get the event after it. */
static BOOL WINAPI note_console_event(DWORD event) {
    (void)event;
    STORE(is_told_to_stop, true);
    return FALSE;
}

static uint64_t stamp_of(const char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    WIN32_FILE_ATTRIBUTE_DATA found;
    if (!wide_path(path, wide) || !GetFileAttributesExW(wide, GetFileExInfoStandard, &found)) return 0;
    FILETIME written = found.ftLastWriteTime;
    return mix(mix(found.nFileSizeLow) ^ ((uint64_t)written.dwHighDateTime << 32 | written.dwLowDateTime));
}

/* In the folder that record/cache.py names. */
static bool find_pass_mark(wchar_t *wide) {
    static char cache[OS_LONGEST_PATH], path[OS_LONGEST_PATH];
    return (path_in_variable(L"XDG_CACHE_HOME", cache) || path_in_variable(L"LOCALAPPDATA", cache)) &&
           os_path_normalise(cache) && snprintf(path, sizeof path, "%s/heatline/%s", cache, name) < (int)sizeof path &&
           wide_path(path, wide);
}

static void make_pass_mark(wchar_t *path) {
    for (wchar_t *slash = path; (slash = wcschr(slash + 1, L'\\')); *slash = L'\\') {
        *slash = 0;
        CreateDirectoryW(path, NULL);
    }
    close_if_open(&(HANDLE){open_shared(path, FILE_ATTRIBUTE_NORMAL)});
}

/* No new thread runs until a library's initialiser has returned, so there CUPTI could wait for its own for ever. No
 * trial vouches for that. */
static bool is_in_initializer(void) {
    const char *process_block = (const char *)NtCurrentTeb()->ProcessEnvironmentBlock;
    const CRITICAL_SECTION *lock = (const void *)word_at(process_block, LOADER_LOCK_OFFSET);
    return lock && (uintptr_t)PEEK(lock->OwningThread) == GetCurrentThreadId();
}

bool os_trial_has_passed(struct trial *pair) {
    static wchar_t mark[OS_LONGEST_PATH];
    loaded_path_with(DRIVER_FILE, pair->driver);
    trial_name(pair, stamp_of, name);
    return !is_in_initializer() && find_pass_mark(mark) && GetFileAttributesW(mark) != INVALID_FILE_ATTRIBUTES;
}

void os_trial_run(struct trial *trial, const char *its_run_folder) {
    static wchar_t mark[OS_LONGEST_PATH];
    run_folder = its_run_folder;
    if (is_in_initializer()) {
        trial->status = GPU_UNSEEN;
        return;
    }
    if (!path_in_run_folder(name, file_path) || !(file = open_shared(file_path, FILE_ATTRIBUTE_NORMAL))) {
        trial->status = GPU_TRIAL_NOT_RUN;
        return;
    }
    STORE(is_told_to_stop, false);
    SetConsoleCtrlHandler(note_console_event, TRUE);
    trial_supervise(&process, trial);
    SetConsoleCtrlHandler(note_console_event, FALSE);
    HANDLE *handles[] = {&job, &apart_note, &child, &file};
    for (size_t index = 0; index < LENGTH(handles); index++) close_if_open(handles[index]);
    if (trial->status == GPU_TRACED && find_pass_mark(mark)) make_pass_mark(mark);
}

static LONG WINAPI end_at_once(EXCEPTION_POINTERS *exception) {
    TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

static DWORD WINAPI serve(void *unused) {
    (void)unused;
    trial_serve(&process);
}

/* On a thread of its own, because ctypes would catch a crash on this one. */
__declspec(dllexport) void heatline_trial(const wchar_t *path) {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(end_at_once);
    _set_abort_behavior(0, _WRITE_ABORT_MSG | _CALL_REPORTFAULT);
    _putenv_s("CUDA_CACHE_DISABLE", "1"); /* or the driver would store the kernel in the user's profile */
    file = open_shared(path, FILE_ATTRIBUTE_NORMAL);
    HANDLE thread = file ? CreateThread(NULL, 0, serve, NULL, 0, NULL) : NULL;
    if (thread) WaitForSingleObject(thread, INFINITE);
}
