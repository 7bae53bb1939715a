/* A program may give itself a seccomp filter, which may kill it for a system call that only the recorder makes. So
 * each filter is read before it takes effect, and the recorder gives up what it forbids. */
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "core/reader.h"
#include "core/session.h"
#include "os/linux/hooks/hooks.h"
#include "recorder.h"

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* Newer than the oldest headers that this builds with. It has one number on all machines. */
enum { CLONE3 = 435 };

/* All that the recorder calls, itself or through libc, but for the few that it can do without. */
static const int needed_calls[] = {
    SYS_clock_gettime, SYS_close,        SYS_exit,          SYS_futex,        SYS_getdents64,   SYS_getpid,
    SYS_getrusage,     SYS_gettid,       SYS_madvise,       SYS_mmap,         SYS_mprotect,     SYS_mremap,
    SYS_munmap,        SYS_openat,       SYS_pread64,       SYS_read,         SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn,  SYS_timer_create, SYS_timer_settime, SYS_timer_delete,
};
static const int calls_that_may_fail[] = {
    SYS_clone,     CLONE3,          SYS_close_range,     SYS_fallocate, SYS_ftruncate, SYS_getppid,   SYS_prctl,
    SYS_prlimit64, SYS_sched_yield, SYS_set_robust_list, SYS_tgkill,    SYS_getcwd,    SYS_faccessat,
#ifdef SYS_rseq
    SYS_rseq,
#endif
#ifdef SYS_unlink
    SYS_unlink,
#else
    SYS_unlinkat,
#endif
};

enum verdict { ALLOWED, FAILS, FATAL };

/* What the filter's accumulator holds when an instruction is reached. A call's arguments are not known. */
struct value {
    enum { UNREACHED, KNOWN, UNKNOWN } kind;
    uint32_t number;
};

struct filter_copy {
    struct reader reader;
    size_t length;
    struct sock_filter rules[BPF_MAXINSNS];
    struct value values[BPF_MAXINSNS];
};

static void reach(struct filter_copy *filter, size_t index, struct value value) {
    if (index >= filter->length) return; /* the kernel will refuse this filter */
    struct value *there = &filter->values[index];
    bool agrees = there->kind == UNREACHED || (there->kind == value.kind && there->number == value.number);
    *there = agrees ? value : (struct value){UNKNOWN, 0};
}

static struct value value_after(struct sock_filter rule, struct value value, int call) {
    bool is_load = rule.code == (BPF_LD | BPF_W | BPF_ABS);
    if (is_load && rule.k == offsetof(struct seccomp_data, nr)) return (struct value){KNOWN, (uint32_t)call};
    if (is_load && rule.k == offsetof(struct seccomp_data, arch)) return (struct value){KNOWN, ARCHITECTURE};
    if (rule.code == (BPF_ALU | BPF_AND | BPF_K)) return (struct value){value.kind, value.number & rule.k};
    return (struct value){UNKNOWN, 0};
}

static bool holds(struct sock_filter rule, uint32_t number) {
    switch (BPF_OP(rule.code)) {
    case BPF_JEQ: return number == rule.k;
    case BPF_JGT: return number > rule.k;
    case BPF_JGE: return number >= rule.k;
    default: return number & rule.k;
    }
}

static enum verdict verdict_of(struct sock_filter rule) {
    uint32_t action = BPF_RVAL(rule.code) == BPF_K ? rule.k & ~SECCOMP_RET_DATA : SECCOMP_RET_KILL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG) return ALLOWED;
    /* With an error number of 0, the call is skipped and seems to have worked. */
    return action == SECCOMP_RET_ERRNO && rule.k & SECCOMP_RET_DATA ? FAILS : FATAL;
}

/* The worst that the filter can do to a call. Its jumps go only forward, so one pass follows all paths. */
static enum verdict judge(struct filter_copy *filter, int call) {
    enum verdict worst = ALLOWED;
    for (size_t index = 0; index < filter->length; index++) filter->values[index].kind = index ? UNREACHED : UNKNOWN;
    for (size_t index = 0; index < filter->length; index++) {
        struct sock_filter rule = filter->rules[index];
        struct value value = filter->values[index];
        if (value.kind == UNREACHED) continue;
        if (BPF_CLASS(rule.code) == BPF_RET) {
            worst = MAX(worst, verdict_of(rule));
        } else if (BPF_CLASS(rule.code) != BPF_JMP) {
            reach(filter, index + 1, value_after(rule, value, call));
        } else if (BPF_OP(rule.code) == BPF_JA) {
            reach(filter, index + 1 + rule.k, value);
        } else {
            bool is_open = value.kind == UNKNOWN || BPF_SRC(rule.code) == BPF_X;
            if (is_open || holds(rule, value.number)) reach(filter, index + 1 + rule.jt, value);
            if (is_open || !holds(rule, value.number)) reach(filter, index + 1 + rule.jf, value);
        }
    }
    return worst;
}

static bool allows_recording(struct filter_copy *filter) {
    for (size_t index = 0; index < LENGTH(needed_calls); index++)
        if (judge(filter, needed_calls[index]) != ALLOWED) return false;
    for (size_t index = 0; index < LENGTH(calls_that_may_fail); index++)
        if (judge(filter, calls_that_may_fail[index]) == FATAL) return false;
    return true;
}

/* False for what the kernel will refuse too, such as the NULL with which libseccomp asks whether it has a feature. */
static bool copy_filter(struct filter_copy *filter, uintptr_t address) {
    struct sock_fprog program;
    reader_begin(&filter->reader, READ_PROBED);
    if (!reader_copy(&filter->reader, address, &program, sizeof program) || program.len > BPF_MAXINSNS) return false;
    filter->length = program.len;
    return reader_copy(&filter->reader, (uintptr_t)program.filter, filter->rules, program.len * sizeof *filter->rules);
}

static void before_filter(uintptr_t address) {
    struct filter_copy *filter = pages_new(sizeof *filter);
    if (filter && !copy_filter(filter, address)) {
        /* Nothing will change. */
    } else if (!filter || !allows_recording(filter)) {
        recorder_stop_for_sandbox();
    } else {
        if (judge(filter, SYS_mincore) != ALLOWED || judge(filter, SYS_fstatfs) == FATAL) recorder_forgo_residency();
        recorder_expect_filter(judge(filter, SYS_process_vm_readv) == ALLOWED);
    }
    pages_free(filter, sizeof *filter);
}

static void before_sandbox(bool is_strict, uintptr_t address) {
    if (!recorder_is_hooked() || !session_is_ours()) return;
    int saved_errno = errno;
    is_strict ? recorder_stop_for_sandbox() : before_filter(address);
    errno = saved_errno;
}

static void before_prctl(long option, long mode, long address) {
    if ((int)option == PR_SET_SECCOMP && ((int)mode == SECCOMP_MODE_STRICT || (int)mode == SECCOMP_MODE_FILTER))
        before_sandbox((int)mode == SECCOMP_MODE_STRICT, (uintptr_t)address);
}

/* Both functions are variadic. On these machines their integer arguments travel as fixed ones do. */
static int hook_prctl(int option, long second, long third, long fourth, long fifth) {
    before_prctl(option, second, third);
    return prctl(option, second, third, fourth, fifth);
}

static long hook_syscall(long call, long first, long second, long third, long fourth, long fifth, long sixth) {
    if (UNLIKELY((int)call == SYS_prctl)) before_prctl(first, second, third);
    if (UNLIKELY((int)call == SYS_seccomp)) {
        bool is_strict = (int)first == SECCOMP_SET_MODE_STRICT && !(int)second;
        if (is_strict || (int)first == SECCOMP_SET_MODE_FILTER) before_sandbox(is_strict, (uintptr_t)third);
    }
    return syscall(call, first, second, third, fourth, fifth, sixth);
}

const struct hook sandbox_hooks[] = {HOOK(prctl), HOOK(syscall), {0}};
