/* Which of the process's memory is resident, which Windows calls its working set. */
#include <string.h>

#include "os/windows/win32.h"

#define PAGES_PER_QUERY 256
#define STRIDE 61 /* a prime, so that it does not fall into step with the rows of an array */
#define LARGEST_HEAP_SEGMENT (16 << 20)

/* PROCESS_MEMORY_COUNTERS_EX2. Windows has filled in the last two since the updates of September 2023. */
struct counters {
    PROCESS_MEMORY_COUNTERS usual;
    SIZE_T committed, private_resident;
    ULONG64 shared_committed;
};

static struct counters read_counters(void) {
    static DWORD size = sizeof(struct counters);
    struct counters counters = {0};
    if (!GetProcessMemoryInfo(GetCurrentProcess(), &counters.usual, PEEK(size))) {
        STORE(size, sizeof counters.usual);
        GetProcessMemoryInfo(GetCurrentProcess(), &counters.usual, sizeof counters.usual);
    }
    return counters;
}

bool os_resident_size(struct resident_size *size) {
    struct counters counters = read_counters();
    int64_t resident = (int64_t)counters.usual.WorkingSetSize;
    /* What is committed is at least what is private, though it includes pages that were never touched. */
    int64_t private = MIN((int64_t)(counters.private_resident ?: counters.usual.PagefileUsage), resident);
    if (resident) *size = (struct resident_size){private, resident - private};
    return resident;
}

int64_t os_resident_peak(void) { return (int64_t)read_counters().usual.PeakWorkingSetSize ?: -1; }

/* Every process has had page faults, so a count of 0 is none. The working set grows only by them. */
static long faults_by_growth(size_t resident) {
    static size_t seen;
    static long faults;
    size_t before = __atomic_exchange_n(&seen, resident, __ATOMIC_RELAXED);
    return __atomic_add_fetch(&faults, (long)((resident - MIN(before, resident)) / PAGE_BYTES), __ATOMIC_RELAXED);
}

struct memory_counts os_memory_counts(void) {
    int64_t saved_errors = os_save_errors(); /* hooks ask without the lock */
    PROCESS_MEMORY_COUNTERS counters = read_counters().usual;
    os_restore_errors(saved_errors);
    long faults = (long)counters.PageFaultCount ?: faults_by_growth(counters.WorkingSetSize);
    return (struct memory_counts){faults, (int64_t)counters.PeakWorkingSetSize};
}

static bool query(PSAPI_WORKING_SET_EX_INFORMATION *pages, size_t count) {
    return QueryWorkingSetEx(GetCurrentProcess(), pages, (DWORD)(count * sizeof *pages));
}

/* Of `count` pages that lie `stride` pages apart, at most PAGES_PER_QUERY. The answers lie as far apart. */
static bool ask(uintptr_t first, size_t count, size_t stride, unsigned char *is_resident) {
    PSAPI_WORKING_SET_EX_INFORMATION batch[PAGES_PER_QUERY];
    for (size_t index = 0; index < count; index++)
        batch[index] =
            (PSAPI_WORKING_SET_EX_INFORMATION){.VirtualAddress = (void *)(first + index * stride * PAGE_BYTES)};
    if (count && !query(batch, count)) return false;
    for (size_t index = 0; index < count; index++) is_resident[index * stride] = batch[index].VirtualAttributes.Valid;
    return true;
}

/* Most of a pool is only reserved. It is asked about piece by piece, so the answer is kept for a moment. The session's
 * lock guards that. */
static bool is_only_reserved(struct range pages) {
    static struct {
        struct range range;
        bool is_reserved;
        int64_t until_ns;
    } known;
    int64_t now_ns = os_now_ns();
    MEMORY_BASIC_INFORMATION region;
    if ((now_ns > known.until_ns || !range_holds(known.range, pages.start)) &&
        VirtualQuery((void *)pages.start, &region, sizeof region)) {
        known.range = (struct range){pages.start, pages.start + region.RegionSize};
        known.is_reserved = region.State != MEM_COMMIT;
        /* The call takes time in proportion to what is committed, and to mistake that costs only a query. */
        known.until_ns = now_ns + (known.is_reserved ? MILLISECONDS : SECONDS);
    }
    return known.is_reserved && range_holds(known.range, pages.start) && pages.end <= known.range.end;
}

/* Windows answers for one page at a time. Memory is mostly filled in runs, so the pages between two that are alike are
 * taken to be the same. Growth that this misses still shows in the process's resident size. */
bool os_resident_pages(struct range pages, unsigned char *is_resident) {
    if (is_only_reserved(pages)) return memset(is_resident, 0, (pages.end - pages.start) / PAGE_BYTES);
    for (size_t left = (pages.end - pages.start) / PAGE_BYTES, count; left; left -= count, is_resident += count) {
        uintptr_t first = pages.end - left * PAGE_BYTES;
        count = MIN(left, PAGES_PER_QUERY * STRIDE);
        if (!ask(first, (count + STRIDE - 1) / STRIDE, STRIDE, is_resident) ||
            !ask(first + (count - 1) * PAGE_BYTES, 1, 1, is_resident + count - 1))
            return false;
        for (size_t known = 0; known + 1 < count; known += STRIDE) {
            size_t between = MIN(STRIDE, count - 1 - known) - 1;
            if (is_resident[known] == is_resident[known + between + 1])
                memset(is_resident + known + 1, is_resident[known], between);
            else if (!ask(first + (known + 1) * PAGE_BYTES, between, 1, is_resident + known + 1))
                return false;
        }
    }
    return true;
}

bool os_tells_resident_pages(void) {
    char *pages = pages_new(2 * PAGE_BYTES);
    if (!pages) return false;
    STORE(*pages, 1);
    unsigned char is_resident[2] = {0};
    os_resident_pages((struct range){(uintptr_t)pages, (uintptr_t)pages + 2 * PAGE_BYTES}, is_resident);
    pages_free(pages, 2 * PAGE_BYTES);
    return is_resident[0] && !is_resident[1];
}

/* `os_is_readable` takes time in proportion to the region, and these lie in large ones. A guard page is not resident.
 */
size_t os_copy_scattered(os_id own_process, void *out, const uintptr_t *places, size_t offset, size_t size,
                         size_t count) {
    (void)own_process;
    PSAPI_WORKING_SET_EX_INFORMATION batch[PAGES_PER_QUERY];
    if (count > LENGTH(batch)) return 0;
    for (size_t index = 0; index < count; index++)
        batch[index] = (PSAPI_WORKING_SET_EX_INFORMATION){.VirtualAddress = (void *)(places[index] + offset)};
    size_t done = 0;
    if (!query(batch, count)) return 0;
    while (done < count && batch[done].VirtualAttributes.Valid &&
           ReadProcessMemory(GetCurrentProcess(), batch[done].VirtualAddress, (char *)out + done * size, size, NULL))
        done++;
    return done;
}

void os_each_private_map(size_t least, void (*visit)(struct range map)) {
    MEMORY_BASIC_INFORMATION region;
    for (uintptr_t next = 0; VirtualQuery((void *)next, &region, sizeof region);) {
        struct range map = region.State == MEM_FREE ? (struct range){next, next} : allocation_at((void *)next);
        if (region.Type == MEM_PRIVATE && region.State == MEM_COMMIT && region.Protect == PAGE_READWRITE &&
            map.end - map.start > MAX(least, LARGEST_HEAP_SEGMENT))
            visit(map);
        next = MAX(map.end, next + region.RegionSize);
    }
}
