/* A program's own profiler, which is linked to CUPTI as PyTorch's Kineto is. Like that, it gives CUPTI a clock of its
 * own, and drops records from outside its window. It counts kernels. */
#include "double.h"

#define BUFFER_BYTES (1 << 20)
#define CLOCK_OFFSET_NS 100000000000000

static int kernels;
static uint64_t started;

static uint64_t own_clock(void) { return now_ns() + CLOCK_OFFSET_NS; }

static void on_call(void *user_data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {}

static void give(uint8_t **buffer, size_t *size, size_t *most_records) { *buffer = malloc(*size = BUFFER_BYTES); }

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled) {
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
        kernels += ((CUpti_ActivityKernel4 *)record)->start >= started;
    free(buffer); /* which aborts if the buffer is another client's */
}

int start_profiler(bool subscribes) {
    CUpti_SubscriberHandle handle;
    started = own_clock();
    int error = subscribes ? cuptiSubscribe(&handle, on_call, NULL) : 0;
    if (!error) error = cuptiActivityRegisterTimestampCallback(own_clock);
    if (!error) error = cuptiActivityRegisterCallbacks(give, take);
    return error ? error : (int)cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

int count_kernels(void) {
    cuptiActivityFlushAll(0);
    return kernels;
}
