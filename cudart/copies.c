/* SPDX-License-Identifier: MIT */
/*
 * The copies. The runtime always makes the copy, and gives the answer. Where it would first wait
 * for the stream's earlier work, gpuev waits for that beforehand and leaves it nothing to spin on.
 */
#include "wrap.h"

/* One of its ends may be a symbol, and the pointer for that end is then the symbol. */
struct copy {
    const void *to, *from;
    size_t width, height, to_pitch, from_pitch;
    int kind;
    enum { NO_SYMBOL, TO_SYMBOL, FROM_SYMBOL } symbol;
    size_t offset;
};

enum manner { SYNC, ASYNC };

/* The runtime returns at once from a copy that is empty, or that it refuses. */
static bool is_well_formed(const struct copy *copy)
{
    return copy->to && copy->from && copy->width > 0 && copy->height > 0 &&
           copy->width <= copy->to_pitch && copy->width <= copy->from_pitch;
}

/* Before CUDA 11, asking about pageable memory is an error, which the program would see. */
static bool can_ask_about_memory(void)
{
    int version;

    return cudaRuntimeGetVersion(&version) == RT_SUCCESS && version >= 11000;
}

static bool find_memory(const void *pointer, bool is_symbol, int *memory)
{
    struct rt_pointer_facts facts = {.memory = RT_DEVICE};
    bool known = is_symbol || cudaPointerGetAttributes(&facts, pointer) == RT_SUCCESS;

    *memory = facts.memory;
    return known && facts.memory >= RT_PAGEABLE && facts.memory <= RT_MANAGED;
}

static bool is_host(int memory)
{
    return memory == RT_PAGEABLE || memory == RT_PINNED;
}

static int kind_between(int from, int to)
{
    if (is_host(from))
        return is_host(to) ? RT_HOST_TO_HOST : RT_HOST_TO_DEVICE;
    return is_host(to) ? RT_DEVICE_TO_HOST : RT_DEVICE_TO_DEVICE;
}

/* True only where the runtime was measured to wait at every size; docs/cudart.md has the table. */
static bool runtime_would_wait(const struct copy *copy, enum manner manner)
{
    int to, from;

    if (manner == ASYNC && (copy->kind == RT_HOST_TO_DEVICE || copy->kind == RT_DEVICE_TO_DEVICE))
        return false;
    if (!is_well_formed(copy) || !can_ask_about_memory() ||
        !find_memory(copy->to, copy->symbol == TO_SYMBOL, &to) ||
        !find_memory(copy->from, copy->symbol == FROM_SYMBOL, &from))
        return false;
    if (copy->kind != RT_INFERRED && copy->kind != kind_between(from, to))
        return false;
    if (manner == SYNC)
        return to != RT_DEVICE || from != RT_DEVICE;
    return to == RT_PAGEABLE || (is_host(to) && is_host(from));
}

/* A copy is allowed in and beside a capture, where a bare query would invalidate it. */
static bool is_busy_outside_capture(rt_stream stream)
{
    int capture, mode = RT_CAPTURE_RELAXED;

    if (cudaStreamIsCapturing(stream, &capture) != RT_SUCCESS || capture != RT_NOT_CAPTURING ||
        cudaThreadExchangeStreamCaptureMode(&mode) != RT_SUCCESS)
        return false;
    bool busy = cudaStreamQuery(stream) == RT_NOT_READY;
    cudaThreadExchangeStreamCaptureMode(&mode);
    return busy;
}

static bool fits_its_symbol(const struct copy *copy)
{
    size_t size;

    if (copy->symbol == NO_SYMBOL)
        return true;
    if (cudaGetSymbolSize(&size, copy->symbol == TO_SYMBOL ? copy->to : copy->from) != RT_SUCCESS)
        return false;
    return copy->offset <= size && copy->width <= size - copy->offset;
}

/*
 * Not gpuev_stream_sync(), which would give a memory pool's spare memory back as no copy does. Nor
 * a new event, since making one stalls behind another thread's copy on any stream. If this fails,
 * the copy waits by itself.
 */
static gpuev_status wait_for_stream(rt_stream stream)
{
    gpuev_event *event;
    gpuev_status status = gpuev_sync_begin(&event, stream, GPUEV_CUDA, GPUEV_FOREVER);

    if (status == GPUEV_OK)
        status = gpuev_event_wait(event, GPUEV_FOREVER);
    gpuev_event_free(event);
    return status;
}

static void wait_before(const struct copy *copy, enum manner manner, rt_stream stream)
{
    if (!runtime_would_wait(copy, manner) || !is_busy_outside_capture(stream) ||
        !fits_its_symbol(copy))
        return;

    struct thread_state state = enter_gpuev();
    if (gpuev_has_driver())
        wait_for_stream(stream);
    leave_gpuev(state);
}

#define LINEAR_PARAMETERS void *to, const void *from, size_t size, int kind
#define LINEAR_ARGUMENTS to, from, size, kind
#define LINEAR_COPY to, from, size, 1, size, size, kind, NO_SYMBOL, 0

#define PITCHED_PARAMETERS                                                                         \
    void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,   \
        int kind
#define PITCHED_ARGUMENTS to, to_pitch, from, from_pitch, width, height, kind
#define PITCHED_COPY to, from, width, height, to_pitch, from_pitch, kind, NO_SYMBOL, 0

#define TO_SYMBOL_PARAMETERS const void *to, const void *from, size_t size, size_t offset, int kind
#define TO_SYMBOL_ARGUMENTS to, from, size, offset, kind
#define TO_SYMBOL_COPY to, from, size, 1, size, size, kind, TO_SYMBOL, offset

#define FROM_SYMBOL_PARAMETERS void *to, const void *from, size_t size, size_t offset, int kind
#define FROM_SYMBOL_ARGUMENTS to, from, size, offset, kind
#define FROM_SYMBOL_COPY to, from, size, 1, size, size, kind, FROM_SYMBOL, offset

#define SYNC_COPY(name, SHAPE, default_stream)                                                     \
    WRAPPER(name, SHAPE##_PARAMETERS)                                                              \
    {                                                                                              \
        wait_before(&(struct copy){SHAPE##_COPY}, SYNC, default_stream);                           \
        return __real_##name(SHAPE##_ARGUMENTS);                                                   \
    }

#define ASYNC_COPY(name, SHAPE, or_default)                                                        \
    WRAPPER(name, SHAPE##_PARAMETERS, rt_stream stream)                                            \
    {                                                                                              \
        wait_before(&(struct copy){SHAPE##_COPY}, ASYNC, or_default(stream));                      \
        return __real_##name(SHAPE##_ARGUMENTS, stream);                                           \
    }

SYNC_COPY(cudaMemcpy, LINEAR, GPUEV_STREAM_LEGACY)
SYNC_COPY(cudaMemcpy_ptds, LINEAR, GPUEV_STREAM_PER_THREAD)
SYNC_COPY(cudaMemcpy2D, PITCHED, GPUEV_STREAM_LEGACY)
SYNC_COPY(cudaMemcpy2D_ptds, PITCHED, GPUEV_STREAM_PER_THREAD)
SYNC_COPY(cudaMemcpyToSymbol, TO_SYMBOL, GPUEV_STREAM_LEGACY)
SYNC_COPY(cudaMemcpyToSymbol_ptds, TO_SYMBOL, GPUEV_STREAM_PER_THREAD)
SYNC_COPY(cudaMemcpyFromSymbol, FROM_SYMBOL, GPUEV_STREAM_LEGACY)
SYNC_COPY(cudaMemcpyFromSymbol_ptds, FROM_SYMBOL, GPUEV_STREAM_PER_THREAD)

ASYNC_COPY(cudaMemcpyAsync, LINEAR, or_legacy)
ASYNC_COPY(cudaMemcpyAsync_ptsz, LINEAR, or_per_thread)
ASYNC_COPY(cudaMemcpy2DAsync, PITCHED, or_legacy)
ASYNC_COPY(cudaMemcpy2DAsync_ptsz, PITCHED, or_per_thread)
ASYNC_COPY(cudaMemcpyFromSymbolAsync, FROM_SYMBOL, or_legacy)
ASYNC_COPY(cudaMemcpyFromSymbolAsync_ptsz, FROM_SYMBOL, or_per_thread)
