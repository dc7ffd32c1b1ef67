/* SPDX-License-Identifier: MIT */
/*
 * The raw driver, real or fake, and streams of controllable work. None of this goes through
 * gpuev. A driver call that fails here ends the process.
 */
#ifndef GPU_H
#define GPU_H

#include "driver_api.h"
#include "host.h"
#include "system.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DRIVER_MEMBER(name, required, parameters) gpuev__cu_code(*name) parameters;
extern struct raw_driver {
    ALL_SYMBOLS(DRIVER_MEMBER)
} cu;

#define CU(call) gpu_require(cu.call, #call)
void gpu_require(gpuev__cu_code result, const char *call);

/* Fills `cu`, and gives the handle or NULL. */
void *gpu_open(const char *path);

/* Initialises the driver and makes the device's primary context current. */
gpuev__cu_context gpu_start(int device);

/* A stream whose kernels are numbered from 1. Each writes its number to host memory as it ends. */
struct stream {
    gpuev__cu_stream handle;
    struct CUfunc_st *kernel;
    uint32_t *gate, *last; /* mapped memory: held kernels up to *gate may end; *last has */
    uint32_t launched;
};

/* Both are for the current context. A new stream is independent of the legacy one. */
struct stream stream_new(void);
struct stream stream_wrap(gpuev__cu_stream handle);

/* Each gives the kernel's number. A held or faulting kernel first waits to be released. */
uint32_t stream_run(struct stream *stream, int64_t duration_ns);
uint32_t stream_hold(struct stream *stream);
uint32_t stream_fault(struct stream *stream);

void stream_release_to(struct stream *stream, uint32_t number);
void stream_release(struct stream *stream);
void stream_finish(struct stream *stream); /* releases, then waits in the driver */
uint32_t stream_last(const struct stream *stream);

#ifdef __cplusplus
}
#endif

#endif
