/* SPDX-License-Identifier: MIT */
/* What the wrappers share. */
#ifndef GPUEV_CUDART_WRAP_H
#define GPUEV_CUDART_WRAP_H

#include "runtime.h"

#include <errno.h>
#include <gpuev.h>
#include <pthread.h>

/*
 * Declares the runtime's own function, and begins the definition of the one that takes its place.
 * Two shared libraries may each hold a static runtime, so neither may bind to the other's wrappers.
 */
#define WRAPPER(name, ...)                                                                         \
    int __real_##name(__VA_ARGS__);                                                                \
    __attribute__((visibility("hidden"))) int __wrap_##name(__VA_ARGS__);                          \
    int __wrap_##name(__VA_ARGS__)

/* A wrapper's name tells which default stream its caller was compiled for. */
static inline rt_stream or_legacy(rt_stream stream)
{
    return stream ? stream : GPUEV_STREAM_LEGACY;
}

static inline rt_stream or_per_thread(rt_stream stream)
{
    return stream ? stream : GPUEV_STREAM_PER_THREAD;
}

/* The runtime's waits leave errno alone, and a thread cannot be cancelled in them. */
struct thread_state {
    int error_number, cancel_state;
};

static inline struct thread_state enter_gpuev(void)
{
    struct thread_state state = {errno, 0};

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void leave_gpuev(struct thread_state state)
{
    pthread_setcancelstate(state.cancel_state, &state.cancel_state);
    errno = state.error_number;
}

/*
 * Whether gpuev has the driver that the runtime has just used. If not, it would find no work to
 * wait for. Ask only after the runtime has succeeded, or gpuev may load a driver that the runtime
 * would not have found.
 */
static inline bool gpuev_has_driver(void)
{
    return gpuev_available(GPUEV_CUDA | GPUEV_PASSIVE);
}

#endif
