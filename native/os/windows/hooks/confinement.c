/* Keep a replay of the optimiser from changing anything outside itself, as a seccomp filter does on Linux.
 *
 * Windows has limits that refuse a write, but none that tells of it, nor any for sockets that needs no administrator.
 * Its own libraries reach the kernel through a few functions that they import from ntdll, so those are redirected. That
 * holds for ordinary code, and not for code that is built to escape. It has nothing to do with a recording. */
#include "os/windows/hooks/imports.h"

#define EXPORTED __declspec(dllexport) /* for `heatline.agent.probe.windows` */
#define ACCESS_DENIED ((NTSTATUS)0xC0000022)
#define ANY_CHANGE (GENERIC_WRITE | GENERIC_ALL | MAXIMUM_ALLOWED | DELETE | WRITE_DAC | WRITE_OWNER)
#define FILE_CHANGES (ANY_CHANGE | FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_WRITE_EA | FILE_WRITE_ATTRIBUTES)
#define PROCESS_CHANGES                                                                                                \
    (ANY_CHANGE | PROCESS_TERMINATE | PROCESS_CREATE_THREAD | PROCESS_VM_WRITE | PROCESS_SUSPEND_RESUME |              \
     PROCESS_SET_INFORMATION)

enum { RENAME = 10, LINK = 11, RENAME_EX = 65, LINK_EX = 72 }; /* of FILE_INFORMATION_CLASS */

NTSTATUS NTAPI NtOpenKey(HANDLE *key, ACCESS_MASK access, OBJECT_ATTRIBUTES *object);
NTSTATUS NTAPI NtOpenProcess(HANDLE *process, ACCESS_MASK access, OBJECT_ATTRIBUTES *object, CLIENT_ID *id);

static wchar_t scratch[OS_LONGEST_PATH];
static int exit_status, refusals;

static NTSTATUS refuse(void) {
    int status = LOAD(exit_status);
    if (status) TerminateProcess(GetCurrentProcess(), status);
    __atomic_fetch_add(&refusals, 1, __ATOMIC_RELAXED);
    return ACCESS_DENIED;
}

static bool starts_with(const wchar_t *name, size_t bytes, const wchar_t *start) {
    size_t length = wcslen(start);
    return bytes / sizeof *name >= length && CompareStringOrdinal(name, length, start, length, TRUE) == CSTR_EQUAL;
}

/* The kernel's names have no `..`. One that starts from an open folder is taken to lie outside. */
static bool is_scratch(HANDLE root, const wchar_t *name, size_t bytes) {
    return !root && !LOAD(exit_status) && starts_with(name, bytes, scratch);
}

/* A program's paths start with \??\. Windows names its own devices directly, such as that for random numbers, and opens
 * them to write. Sockets are one of those. */
static bool may_open(const OBJECT_ATTRIBUTES *object, ACCESS_MASK access, ULONG disposition, ULONG options) {
    UNICODE_STRING name = object && object->ObjectName ? *object->ObjectName : (UNICODE_STRING){0};
    if (starts_with(name.Buffer, name.Length, L"\\Device\\"))
        return !starts_with(name.Buffer, name.Length, L"\\Device\\Afd");
    if (!(access & FILE_CHANGES) && disposition == FILE_OPEN && !(options & FILE_DELETE_ON_CLOSE)) return true;
    if (name.Length == 7 * sizeof(wchar_t) && starts_with(name.Buffer, name.Length, L"\\??\\nul")) return true;
    return object && is_scratch(object->RootDirectory, name.Buffer, name.Length);
}

static NTSTATUS NTAPI hook_NtCreateFile(HANDLE *file, ACCESS_MASK access, OBJECT_ATTRIBUTES *object,
                                        IO_STATUS_BLOCK *status, LARGE_INTEGER *size, ULONG attributes, ULONG sharing,
                                        ULONG disposition, ULONG options, void *extra, ULONG extra_bytes) {
    if (!may_open(object, access, disposition, options)) return refuse();
    return NtCreateFile(file, access, object, status, size, attributes, sharing, disposition, options, extra,
                        extra_bytes);
}

static NTSTATUS NTAPI hook_NtOpenFile(HANDLE *file, ACCESS_MASK access, OBJECT_ATTRIBUTES *object,
                                      IO_STATUS_BLOCK *status, ULONG sharing, ULONG options) {
    if (!may_open(object, access, FILE_OPEN, options)) return refuse();
    return NtOpenFile(file, access, object, status, sharing, options);
}

/* A file of the scratch folder must not be moved out of it, and no other may get a name there. */
static NTSTATUS NTAPI hook_NtSetInformationFile(HANDLE file, IO_STATUS_BLOCK *status, void *information, ULONG bytes,
                                                int kind) {
    const FILE_RENAME_INFO *target = information;
    if (kind == LINK || kind == LINK_EX) return refuse();
    if ((kind == RENAME || kind == RENAME_EX) &&
        !is_scratch(target->RootDirectory, target->FileName, target->FileNameLength))
        return refuse();
    return NtSetInformationFile(file, status, information, bytes, kind);
}

/* It is also the usual way to open a key that exists. */
static NTSTATUS NTAPI hook_NtCreateKey(HANDLE *key, ACCESS_MASK access, OBJECT_ATTRIBUTES *object, ULONG index,
                                       UNICODE_STRING *kind, ULONG options, ULONG *disposition) {
    (void)index, (void)kind, (void)options;
    if (!NT_SUCCESS(NtOpenKey(key, access, object))) return refuse();
    if (disposition) *disposition = REG_OPENED_EXISTING_KEY;
    return 0;
}

static NTSTATUS NTAPI hook_NtOpenProcess(HANDLE *process, ACCESS_MASK access, OBJECT_ATTRIBUTES *object,
                                         CLIENT_ID *id) {
    bool is_own = id && (uintptr_t)id->UniqueProcess == GetCurrentProcessId();
    return access & PROCESS_CHANGES && !is_own ? refuse() : NtOpenProcess(process, access, object, id);
}

/* On x64 the caller takes the arguments off the stack, so one function can stand for any. */
#define REFUSED(name)                                                                                                  \
    { #name, refuse, NULL }

static const struct hook hooks[] = {
    HOOK(NtCreateFile),   HOOK(NtOpenFile),      HOOK(NtSetInformationFile),   HOOK(NtCreateKey),
    HOOK(NtOpenProcess),  REFUSED(NtDeleteFile), REFUSED(NtSetValueKey),       REFUSED(NtDeleteValueKey),
    REFUSED(NtDeleteKey), REFUSED(NtRenameKey),  REFUSED(NtCreateUserProcess), {0},
};

static bool patch(HMODULE module, const char *path, void *own) {
    (void)path;
    if (module != own) imports_patch(module, IMPORTER_SYSTEM);
    return true;
}

static void patch_all(void) {
    MEMORY_BASIC_INFORMATION own;
    if (VirtualQuery(hooks, &own, sizeof own)) each_module(patch, own.AllocationBase);
}

EXPORTED void heatline_forbid_effects(const char *folder) {
    wchar_t wide[OS_LONGEST_PATH];
    if (!wide_path(folder, wide) || wcslen(wide) + 16 > LENGTH(scratch)) return;
    bool is_shared = wide[0] == '\\' && wide[1] == '\\';
    wcscat(wcscat(wcscpy(scratch, is_shared ? L"\\??\\UNC" : L"\\??\\"), wide + is_shared), L"\\");
    LoadLibraryExW(L"mswsock.dll", NULL,
                   LOAD_LIBRARY_SEARCH_SYSTEM32); /* or the first socket would load it unpatched */
    imports_reset(false);
    imports_add(hooks, IMPORTER_SYSTEM);
    patch_all();
}

EXPORTED int heatline_refused_effects(void) { return LOAD(refusals); }

EXPORTED void heatline_exit_on_effects(int status) {
    patch_all(); /* the libraries that have been loaded since */
    STORE(exit_status, status);
}
