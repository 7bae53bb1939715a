#include <string.h>
#include <wchar.h>

#include "os/windows/win32.h"

NTSTATUS NTAPI NtQueryAttributesFile(OBJECT_ATTRIBUTES *name, FILE_BASIC_INFORMATION *information);

static bool has_drive(const char *path) { return path[0] && path[1] == ':' && path[2] == '/'; }

bool os_path_normalise(char *path) {
    static const char verbatim[] = "//?/";
    for (char *at = path; (at = strchr(at, '\\'));) *at = '/';
    if (strncmp(path, verbatim, strlen(verbatim)) == 0 && has_drive(path + strlen(verbatim)))
        memmove(path, path + strlen(verbatim), strlen(path) - strlen(verbatim) + 1);
    return path[0] == '/' || has_drive(path);
}

bool wide_path(const char *path, wchar_t *wide) {
    if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, OS_LONGEST_PATH)) return false;
    for (wchar_t *at = wide; (at = wcschr(at, '/'));) *at = '\\';
    return true;
}

bool narrow_path(const wchar_t *wide, size_t length, char *path) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, path, OS_LONGEST_PATH - 1, NULL, NULL);
    path[size] = 0;
    os_path_normalise(path);
    return size;
}

static int lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

bool path_has(const char *path, const char *part) {
    for (; *path; path++) {
        size_t same = 0;
        while (part[same] && lower(path[same]) == lower(part[same])) same++;
        if (!part[same]) return true;
    }
    return false;
}

bool os_working_folder(char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    DWORD length = GetCurrentDirectoryW(LENGTH(wide), wide);
    return length < LENGTH(wide) && narrow_path(wide, length, path);
}

static size_t without_last_name(const wchar_t *path, size_t length, size_t least) {
    while (length > least && path[--length] != '\\') continue;
    return length;
}

/* Turn an absolute path into the kernel's form, which has no "." or "..". Returns its length. */
static size_t kernel_path(const char *path, wchar_t *out) {
    const wchar_t *root = has_drive(path) ? L"\\??" : L"\\??\\UNC";
    size_t least = wcslen(root), length = least;
    wchar_t *names = wcscpy(out, root) + least + 1;
    if (!wide_path(path, names)) return 0;
    for (size_t size; *(names += wcsspn(names, L"\\")); names += size) {
        size = wcscspn(names, L"\\");
        if (size == 2 && wcsncmp(names, L"..", size) == 0) {
            length = without_last_name(out, length, least);
        } else if (size != 1 || *names != '.') {
            out[length++] = '\\';
            memmove(out + length, names, size * sizeof *names);
            length += size;
        }
    }
    return length;
}

bool os_path_leads_to_file(const char *path) {
    wchar_t wide[OS_LONGEST_PATH + sizeof "\\??\\UNC\\"];
    size_t whole = kernel_path(path, wide);
    for (size_t length = whole; length; length = without_last_name(wide, length, 0)) {
        UNICODE_STRING name = {(USHORT)(length * sizeof *wide), (USHORT)(length * sizeof *wide), wide};
        OBJECT_ATTRIBUTES object = {.Length = sizeof object, .ObjectName = &name, .Attributes = OBJ_CASE_INSENSITIVE};
        FILE_BASIC_INFORMATION found;
        if (NtQueryAttributesFile(&object, &found) >= 0)
            return length == whole || !(found.FileAttributes & FILE_ATTRIBUTE_DIRECTORY);
    }
    return false;
}
