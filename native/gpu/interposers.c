#include "gpu/interposers.h"

#include <string.h>

#include "gpu/abi.h"
#include "gpu/driver.h"
#include "gpu/memory.h"
#include "gpu/tracer.h"
#include "os/os.h"

#define TORCH_REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvl"
#define MSVC_TORCH_REPORT "?reportMemoryUsageToProfiler@c10@@YAXPEAX_J"
#define TORCH_CUDA 1 /* c10::DeviceType */

enum purpose { LOOKS_UP, RETAINS_CONTEXT, CREATES_CONTEXT, NEEDS_CONTEXT, WANTS_CUPTI, REPORTS_TENSOR };

/* All of these take at most six arguments, each of which is passed as an integer. On Windows the last two lie on the
 * stack; for a function that takes fewer, they are whatever its caller has there, which is only read. */
typedef uintptr_t function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static const struct entry {
    const char *name;
    enum purpose purpose;
} entries[] = {
    /* CUDA's runtime finds this by name, and the rest of the driver with this. */
    {"cuGetProcAddress", LOOKS_UP},
    {"cuGetProcAddress_v2", LOOKS_UP},
    {"cuDevicePrimaryCtxRetain", RETAINS_CONTEXT},
    {"cuCtxCreate", CREATES_CONTEXT},
    {"cuCtxCreate_v2", CREATES_CONTEXT},
    {"cuCtxCreate_v3", CREATES_CONTEXT},
    {"cuCtxCreate_v4", CREATES_CONTEXT},
    /* In case a context is made through one of the driver's private tables. */
    {"cuMemAlloc", NEEDS_CONTEXT},
    {"cuMemAlloc_v2", NEEDS_CONTEXT},
    {"cuptiSubscribe", WANTS_CUPTI},
    {"cuptiSubscribe_v2", WANTS_CUPTI},
    {"cuptiActivityRegisterCallbacks", WANTS_CUPTI},
    {"cuptiActivityRegisterTimestampCallback", WANTS_CUPTI},
    {"cuptiActivitySetAttribute", WANTS_CUPTI},
    {"cuptiActivityEnable", WANTS_CUPTI},
    {"cuptiProfilerInitialize", WANTS_CUPTI},
    {"cuptiFinalize", WANTS_CUPTI},
    {TORCH_REPORT "mmNS_6DeviceE", REPORTS_TENSOR},
    {TORCH_REPORT "llNS_6DeviceE", REPORTS_TENSOR}, /* before PyTorch 2 */
    {MSVC_TORCH_REPORT "_K2UDevice@1@@Z", REPORTS_TENSOR},
    {MSVC_TORCH_REPORT "11UDevice@1@@Z", REPORTS_TENSOR}, /* likewise */
};

/* One name may stand for several versions of a function, so each function that is met gets a trampoline. That
 * is never taken back, since the program keeps its address. Their numbers are pasted together in octal. */
#define EACH_OF_EIGHT(ACTION, high)                                                                                    \
    ACTION(high##0)                                                                                                    \
    ACTION(high##1) ACTION(high##2) ACTION(high##3) ACTION(high##4) ACTION(high##5) ACTION(high##6) ACTION(high##7)
#define EACH_TRAMPOLINE(ACTION)                                                                                        \
    EACH_OF_EIGHT(ACTION, 00)                                                                                          \
    EACH_OF_EIGHT(ACTION, 01)                                                                                          \
    EACH_OF_EIGHT(ACTION, 02) EACH_OF_EIGHT(ACTION, 03) EACH_OF_EIGHT(ACTION, 04) EACH_OF_EIGHT(ACTION, 05)

static uintptr_t forward(size_t number, const uintptr_t *arguments);

#define DEFINE_TRAMPOLINE(number)                                                                                      \
    static uintptr_t trampoline_##number(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,              \
                                         uintptr_t f) {                                                                \
        return forward(number, (uintptr_t[]){a, b, c, d, e, f});                                                       \
    }
#define NAME_TRAMPOLINE(number) trampoline_##number,

EACH_TRAMPOLINE(DEFINE_TRAMPOLINE)
static function *const trampolines[] = {EACH_TRAMPOLINE(NAME_TRAMPOLINE)};

static struct binding {
    const struct entry *entry; /* NULL while it is being filled in */
    function *real;            /* NULL if it has not been bound yet */
} bindings[LENGTH(trampolines)];
static size_t binding_count;

static const struct entry *find_entry(const char *name) {
    bool may_match = (name[0] == 'c' && name[1] == 'u') || (name[0] == '_' && !strncmp(name, TORCH_REPORT, 9)) ||
                     (name[0] == '?' && !strncmp(name, MSVC_TORCH_REPORT, 9));
    for (const struct entry *entry = entries; may_match && entry < entries + LENGTH(entries); entry++)
        if (strcmp(entry->name, name) == 0) return entry;
    return NULL;
}

bool interposers_want(const char *name) { return find_entry(name) != NULL; }

void *interposers_wrap(const char *name, void *real) {
    const struct entry *entry = find_entry(name);
    size_t count = MIN(LOAD(binding_count), LENGTH(trampolines));
    if (!entry) return NULL;
    if (entry->purpose == REPORTS_TENSOR) memory_expect_tensors();
    for (size_t number = 0; number < count; number++) {
        bool is_same = LOAD(bindings[number].entry) == entry && (void *)LOAD(bindings[number].real) == real;
        if (is_same || (void *)trampolines[number] == real) return trampolines[number];
    }
    size_t number = __atomic_fetch_add(&binding_count, 1, __ATOMIC_ACQ_REL);
    if (number >= LENGTH(trampolines)) return NULL;
    STORE(bindings[number].real, real);
    STORE(bindings[number].entry, entry);
    return trampolines[number];
}

static function *resolve(struct binding *binding) {
    enum purpose purpose = binding->entry->purpose;
    enum os_library library = purpose == REPORTS_TENSOR ? OS_TORCH : purpose == WANTS_CUPTI ? OS_CUPTI : OS_CUDA_DRIVER;
    function *real = os_symbol(NULL, binding->entry->name);
    if (!real) real = os_symbol(os_library_if_loaded(library), binding->entry->name);
    STORE(binding->real, real);
    return real;
}

/* The arguments are those of c10::reportMemoryUsageToProfiler. The last is a type and an index, of a byte each. */
static void report_tensor(const uintptr_t *arguments) {
    if ((uint8_t)arguments[4] != TORCH_CUDA) return;
    uint8_t device = (uint8_t)(arguments[4] >> 8);
    int64_t size = (int64_t)arguments[1];
    if (size > 0 && tracer_attach(device)) driver_note_device(device);
    memory_tensor_changed(
        (struct tensor_event){arguments[0], size, (int64_t)arguments[2], (int64_t)arguments[3], device});
}

static void wrap_answer(const char *name, void **answer) {
    void *trampoline = *answer ? interposers_wrap(name, *answer) : NULL;
    if (trampoline) *answer = trampoline;
}

static uintptr_t forward(size_t number, const uintptr_t *arguments) {
    struct binding *binding = &bindings[number];
    enum purpose purpose = binding->entry->purpose;
    bool is_first = false;
    if (purpose == REPORTS_TENSOR) report_tensor(arguments);
    if (purpose == WANTS_CUPTI) tracer_yield();
    if (purpose == RETAINS_CONTEXT) tracer_attach((int)arguments[1]);
    if (purpose == CREATES_CONTEXT || purpose == NEEDS_CONTEXT) is_first = tracer_attach(UNKNOWN_DEVICE);

    function *real = LOAD(binding->real) ? LOAD(binding->real) : resolve(binding);
    if (!real) return ERROR_UNKNOWN;
    uintptr_t result = real(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    if (purpose >= WANTS_CUPTI || (int)result != 0) return result;

    if (purpose == LOOKS_UP) wrap_answer((const char *)arguments[0], (void **)arguments[1]);
    if (purpose == RETAINS_CONTEXT) driver_note_device((int)arguments[1]);
    if (purpose == CREATES_CONTEXT || (purpose == NEEDS_CONTEXT && is_first))
        driver_note_device(driver_current_device());
    return result;
}
