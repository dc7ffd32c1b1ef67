/* SPDX-License-Identifier: MIT */
/*
 * A plugin that computes on an NVIDIA GPU where it can, and else on the CPU, with the same result.
 * It has its own copy of gpuev and its kernel as PTX, so it needs no toolkit and links no driver.
 *
 *     cc -O2 -shared -fPIC -pthread -DGPUEV_EMBED -I. plugin.c gpuev.c -o plugin.so -ldl
 */
#include "plugin.h"

#include "gpuev.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICE = 0, BLOCK = 256, BATCH = 256 * BLOCK };
#define TIMEOUT_NS INT64_C(5000000000)

struct counter {
    gpuev_event *done;
    void *context, *module, *kernel;
    struct CUstream_st *stream;
    void *batch;           /* host memory that the GPU can use too */
    char why_no_gpu[1024]; /* empty while the GPU is in use */
};

static uint32_t steps_on_cpu(uint64_t n)
{
    uint32_t steps = 0;

    for (; n > 1; steps++)
        n = n & 1 ? 3 * n + 1 : n >> 1;
    return steps;
}

/* The same, with a thread for each number. */
static const char ptx[] =
    ".version 6.3\n.target sm_50\n.address_size 64\n"
    ".visible .entry steps(.param .u64 numbers, .param .u32 count) {\n"
    "  .reg .pred p; .reg .u32 i, a, b, taken; .reg .u64 at, n, odd;\n"
    "  mov.u32 a, %ctaid.x; mov.u32 b, %ntid.x; mov.u32 i, %tid.x; mad.lo.u32 i, a, b, i;\n"
    "  ld.param.u32 a, [count]; setp.ge.u32 p, i, a; @p ret;\n"
    "  ld.param.u64 at, [numbers]; mad.wide.u32 at, i, 4, at;\n"
    "  ld.global.u32 a, [at]; cvt.u64.u32 n, a; mov.u32 taken, 0;\n"
    "STEP: setp.le.u64 p, n, 1; @p bra STORE;\n"
    "  and.b64 odd, n, 1; setp.ne.u64 p, odd, 0;\n"
    "  @p mad.lo.u64 n, n, 3, 1; @!p shr.u64 n, n, 1;\n"
    "  add.u32 taken, taken, 1; bra STEP;\n"
    "STORE: st.global.u32 [at], taken; ret; }\n";

/* Calls the driver by name, and gives its code. 801 is "not supported". */
#define CALL(name, parameters, ...)                                                                \
    (gpuev_driver_symbol(#name)                                                                    \
         ? ((unsigned(*) parameters)gpuev_driver_symbol(#name))(__VA_ARGS__)                       \
         : 801)

/* The same, where a failure sends the counter to the CPU for good. */
#define DRIVER(counter, name, parameters, ...)                                                     \
    driver_ok(counter, #name, CALL(name, parameters, __VA_ARGS__))

static bool driver_ok(struct counter *counter, const char *call, unsigned code)
{
    const char *name = NULL;

    if (code == 0)
        return true;
    (void)CALL(cuGetErrorName, (unsigned, const char **), code, &name);
    snprintf(counter->why_no_gpu, sizeof counter->why_no_gpu, "%s gave %s (%u)", call,
             name ? name : "an error", code);
    return false;
}

static bool status_ok(struct counter *counter, gpuev_status status)
{
    if (status != GPUEV_OK)
        snprintf(counter->why_no_gpu, sizeof counter->why_no_gpu, "%s", gpuev_last_error());
    return status == GPUEV_OK;
}

/* The thread is the host's, so its current context is borrowed and put back. */
static bool enter(struct counter *counter)
{
    return DRIVER(counter, cuCtxPushCurrent_v2, (void *), counter->context);
}

static void leave(void)
{
    void *ours;

    (void)CALL(cuCtxPopCurrent_v2, (void **), &ours);
}

/* A driver can have a GPU and still refuse the PTX, as it does under CUDA_DISABLE_PTX_JIT=1. */
static bool load_kernel(struct counter *counter)
{
    enum { NON_BLOCKING = 1, MAPPED = 2 };

    return DRIVER(counter, cuModuleLoadData, (void **, const void *), &counter->module, ptx) &&
           DRIVER(counter, cuModuleGetFunction, (void **, void *, const char *), &counter->kernel,
                  counter->module, "steps") &&
           DRIVER(counter, cuStreamCreate, (struct CUstream_st **, unsigned), &counter->stream,
                  NON_BLOCKING) &&
           DRIVER(counter, cuMemHostAlloc, (void **, size_t, unsigned), &counter->batch,
                  BATCH * sizeof(uint32_t), MAPPED);
}

static struct counter *open_counter(bool passive)
{
    struct counter *counter = calloc(1, sizeof *counter);
    /* Where there is no GPU, the first flag gets a sentence that says why. */
    unsigned flags = GPUEV_REQUIRE_GPU | (passive ? GPUEV_PASSIVE : 0);

    if (counter && status_ok(counter, gpuev_event_new(&counter->done, DEVICE, flags)) &&
        DRIVER(counter, cuDevicePrimaryCtxRetain, (void **, int), &counter->context, DEVICE) &&
        enter(counter)) {
        load_kernel(counter);
        leave();
    }
    return counter;
}

static const char *why_no_gpu(const struct counter *counter)
{
    return *counter->why_no_gpu ? counter->why_no_gpu : NULL;
}

/* The GPU works on a copy, so after a failure or a timeout the CPU can still do the batch. */
static bool batch_on_gpu(struct counter *counter, uint32_t *numbers, unsigned count)
{
    if (why_no_gpu(counter) || !enter(counter))
        return false;
    memcpy(counter->batch, numbers, count * sizeof *numbers);

    void *arguments[] = {&counter->batch, &count};
    bool finished = DRIVER(counter, cuLaunchKernel,
                           (void *, unsigned, int, int, int, int, int, int, struct CUstream_st *,
                            void **, void **),
                           counter->kernel, (count + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0,
                           counter->stream, arguments, NULL) &&
                    status_ok(counter, gpuev_event_record(counter->done, counter->stream)) &&
                    status_ok(counter, gpuev_event_wait(counter->done, TIMEOUT_NS));

    leave();
    if (finished)
        memcpy(numbers, counter->batch, count * sizeof *numbers);
    return finished;
}

static void count_steps(struct counter *counter, uint32_t *numbers, size_t count)
{
    for (size_t first = 0; first < count; first += BATCH) {
        unsigned size = count - first < BATCH ? (unsigned)(count - first) : BATCH;

        if (batch_on_gpu(counter, numbers + first, size))
            continue;
        for (size_t i = first; i < first + size; i++)
            numbers[i] = steps_on_cpu(numbers[i]);
    }
}

static void close_counter(struct counter *counter)
{
    /* A kernel that timed out keeps what it uses, since to free that would wait for it. */
    bool hung = gpuev_event_query(counter->done) == GPUEV_PENDING;

    gpuev_event_free(counter->done);
    if (!hung && counter->context && enter(counter)) {
        if (counter->batch)
            (void)CALL(cuMemFreeHost, (void *), counter->batch);
        if (counter->stream)
            (void)CALL(cuStreamDestroy_v2, (struct CUstream_st *), counter->stream);
        if (counter->module)
            (void)CALL(cuModuleUnload, (void *), counter->module);
        leave();
        (void)CALL(cuDevicePrimaryCtxRelease_v2, (int), DEVICE);
    }
    free(counter);
}

const struct plugin plugin_table = {open_counter, count_steps, why_no_gpu, close_counter};
