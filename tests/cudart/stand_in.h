/* SPDX-License-Identifier: MIT */
/* Stand-ins for the CUDA runtime and for gpuev, which answer as they are told and note each call.
 */
#ifndef STAND_IN_H
#define STAND_IN_H

#include "../../cudart/runtime.h"

#include <stdbool.h>

/* All zeros is a healthy runtime with work pending, and a gpuev that sees that work finish. */
struct world {
    bool idle, old_runtime, capturing;
    const char *failing; /* a call of the runtime's that gives FAULT */
    bool no_driver, record_fails, wait_fails;
};
enum { FAULT = 700, RUNTIME_ANSWER = 12345, SYMBOL_SIZE = 100 };

extern struct world world;
extern int capture_mode;
extern char calls[512];     /* in order, each with its stream if it has one */
extern char arguments[256]; /* those of the last copy */
void note(const char *format, ...);

/* A pointer's kind of memory is the number that it points to. */
#define LINEAR void *to, const void *from, size_t size, int kind
#define PITCHED                                                                                    \
    void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,   \
        int kind
#define SYMBOLIC const void *to, const void *from, size_t size, size_t offset, int kind

/* These all return RUNTIME_ANSWER. */
int cudaDeviceSynchronize(void), cudaEventSynchronize(rt_event event);
int cudaStreamSynchronize(rt_stream stream), cudaStreamSynchronize_ptsz(rt_stream stream);
int cudaMemcpy(LINEAR), cudaMemcpy_ptds(LINEAR);
int cudaMemcpy2D(PITCHED), cudaMemcpy2D_ptds(PITCHED);
int cudaMemcpyToSymbol(SYMBOLIC), cudaMemcpyToSymbol_ptds(SYMBOLIC);
int cudaMemcpyFromSymbol(SYMBOLIC), cudaMemcpyFromSymbol_ptds(SYMBOLIC);
int cudaMemcpyAsync(LINEAR, rt_stream stream), cudaMemcpyAsync_ptsz(LINEAR, rt_stream stream);
int cudaMemcpy2DAsync(PITCHED, rt_stream stream), cudaMemcpy2DAsync_ptsz(PITCHED, rt_stream stream);
int cudaMemcpyFromSymbolAsync(SYMBOLIC, rt_stream stream);
int cudaMemcpyFromSymbolAsync_ptsz(SYMBOLIC, rt_stream stream);

/* Gives the calls so far, and forgets them. */
const char *take_calls(void);

#endif
