/* The `heatline` command on Linux.
 *
 * PYTHONPATH, PYTHONHOME and their like are meant for the program, but they would take effect in Heatline's own
 * interpreter before any of its code runs, and an installer puts no flag in a script's first line. So this renames
 * them and starts the real script, `_heatline`, which lies beside it. `heatline/__main__.py` gives them their names
 * back. A shell script could not do this without changing the environment in other ways. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define HIDING_PREFIX "HEATLINE_PROGRAM_"
#define ERROR_STATUS 2

/* These say where Heatline is installed, where bytecode goes, or how the terminal takes text. */
static const char *const shared[] = {
    "PYTHONUSERBASE=",   "PYTHONPYCACHEPREFIX=", "PYTHONDONTWRITEBYTECODE=", "PYTHONUNBUFFERED=",
    "PYTHONIOENCODING=", "PYTHONUTF8=",          "PYTHONCOERCECLOCALE=",
};

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

/* After `pip install --target`, and in a cluster's modules, only PYTHONPATH leads to Heatline. */
static bool leads_to_this_heatline(const char *list, const char *prefix) {
    for (size_t length; *list; list += length + (list[length] == ':')) {
        char package[PATH_MAX], real[PATH_MAX];
        length = strcspn(list, ":");
        snprintf(package, sizeof package, "%.*s/heatline/__main__.py", (int)length, list);
        if (realpath(package, real) && starts_with(real, prefix)) return true;
    }
    return false;
}

static bool is_for_program_only(const char *variable, const char *prefix) {
    if (starts_with(variable, "PYTHONPATH=")) return !leads_to_this_heatline(strchr(variable, '=') + 1, prefix);
    for (size_t index = 0; index < sizeof shared / sizeof *shared; index++)
        if (starts_with(variable, shared[index])) return false;
    return starts_with(variable, "PYTHON");
}

static int fail(const char *path) {
    fprintf(stderr, "heatline: cannot start %s: %s; reinstall Heatline\n", path, strerror(errno));
    return ERROR_STATUS;
}

int main(int count, char **arguments) {
    (void)count;
    const char *command = (const char *)getauxval(AT_EXECFN);
    char prefix[PATH_MAX], *script;
    if (!realpath(command, prefix)) return fail(command);
    *strrchr(prefix, '/') = 0;
    if (asprintf(&script, "%s/_heatline", prefix) < 0) return fail(command);
    char *slash = strrchr(prefix, '/');
    if (slash) slash[1] = 0;
    for (char **variable = environ; *variable; variable++)
        if (is_for_program_only(*variable, prefix) && asprintf(variable, HIDING_PREFIX "%s", *variable) < 0)
            return fail(script);
    execv(script, arguments);
    return fail(script);
}
