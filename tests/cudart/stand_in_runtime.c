/* SPDX-License-Identifier: MIT */
#include "stand_in.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct world world;
int capture_mode;
char calls[512], arguments[256];

void note(const char *format, ...)
{
    size_t length = strlen(calls);
    va_list values;

    if (length > 0)
        calls[length++] = ' ';
    va_start(values, format);
    vsnprintf(calls + length, sizeof calls - length - 1, format, values);
    va_end(values);
}

const char *take_calls(void)
{
    static char taken[sizeof calls];

    memcpy(taken, calls, sizeof taken);
    calls[0] = '\0';
    return taken;
}

static int answer(const char *name, int code)
{
    return world.failing && strcmp(world.failing, name) == 0 ? FAULT : code;
}

static int number(const void *handle)
{
    return (int)(intptr_t)handle;
}

int cudaRuntimeGetVersion(int *version)
{
    *version = world.old_runtime ? 10020 : 11000;
    return answer(__func__, RT_SUCCESS);
}

int cudaStreamQuery(rt_stream stream)
{
    note("%squery(%d)", capture_mode == RT_CAPTURE_RELAXED ? "relaxed-" : "", number(stream));
    return answer(__func__, world.idle ? RT_SUCCESS : RT_NOT_READY);
}

int cudaEventQuery(rt_event event)
{
    note("event-query(%d)", number(event));
    return answer(__func__, world.idle ? RT_SUCCESS : RT_NOT_READY);
}

int cudaStreamIsCapturing(rt_stream stream, int *capture)
{
    note("capturing(%d)", number(stream));
    *capture = world.capturing;
    return answer(__func__, RT_SUCCESS);
}

int cudaThreadExchangeStreamCaptureMode(int *mode)
{
    int old = capture_mode;

    if (answer(__func__, RT_SUCCESS) != RT_SUCCESS)
        return FAULT;
    capture_mode = *mode;
    *mode = old;
    return RT_SUCCESS;
}

int cudaPointerGetAttributes(struct rt_pointer_facts *facts, const void *pointer)
{
    note("memory");
    facts->memory = *(const int *)pointer;
    return answer(__func__, RT_SUCCESS);
}

int cudaGetSymbolSize(size_t *size, const void *symbol)
{
    note("symbol(%d)", *(const int *)symbol);
    *size = SYMBOL_SIZE;
    return answer(__func__, RT_SUCCESS);
}

int cudaDeviceSynchronize(void)
{
    note("%s", __func__);
    return RUNTIME_ANSWER;
}

#define SYNC(name, type)                                                                           \
    int name(type handle)                                                                          \
    {                                                                                              \
        note("%s(%d)", __func__, number(handle));                                                  \
        return RUNTIME_ANSWER;                                                                     \
    }
SYNC(cudaEventSynchronize, rt_event)
SYNC(cudaStreamSynchronize, rt_stream)
SYNC(cudaStreamSynchronize_ptsz, rt_stream)

static int value_at(const void *pointer)
{
    return pointer ? *(const int *)pointer : -1;
}

#define LINEAR_VALUES "%d %d %zu %d", value_at(to), value_at(from), size, kind
#define PITCHED_VALUES                                                                             \
    "%d %zu %d %zu %zu %zu %d", value_at(to), to_pitch, value_at(from), from_pitch, width, height, \
        kind
#define SYMBOLIC_VALUES "%d %d %zu %zu %d", value_at(to), value_at(from), size, offset, kind
#define COPY(name, SHAPE)                                                                          \
    int name(SHAPE)                                                                                \
    {                                                                                              \
        note("%s", __func__);                                                                      \
        snprintf(arguments, sizeof arguments, SHAPE##_VALUES);                                     \
        return RUNTIME_ANSWER;                                                                     \
    }
#define ASYNC_COPY(name, SHAPE)                                                                    \
    int name(SHAPE, rt_stream stream)                                                              \
    {                                                                                              \
        note("%s(%d)", __func__, number(stream));                                                  \
        snprintf(arguments, sizeof arguments, SHAPE##_VALUES);                                     \
        return RUNTIME_ANSWER;                                                                     \
    }
COPY(cudaMemcpy, LINEAR)
COPY(cudaMemcpy_ptds, LINEAR)
COPY(cudaMemcpy2D, PITCHED)
COPY(cudaMemcpy2D_ptds, PITCHED)
COPY(cudaMemcpyToSymbol, SYMBOLIC)
COPY(cudaMemcpyToSymbol_ptds, SYMBOLIC)
COPY(cudaMemcpyFromSymbol, SYMBOLIC)
COPY(cudaMemcpyFromSymbol_ptds, SYMBOLIC)
ASYNC_COPY(cudaMemcpyAsync, LINEAR)
ASYNC_COPY(cudaMemcpyAsync_ptsz, LINEAR)
ASYNC_COPY(cudaMemcpy2DAsync, PITCHED)
ASYNC_COPY(cudaMemcpy2DAsync_ptsz, PITCHED)
ASYNC_COPY(cudaMemcpyFromSymbolAsync, SYMBOLIC)
ASYNC_COPY(cudaMemcpyFromSymbolAsync_ptsz, SYMBOLIC)
