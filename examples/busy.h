/* SPDX-License-Identifier: MIT */
/* A stand-in for your own work, for the examples: it keeps the GPU, or else the CPU, busy. */
#ifndef BUSY_H
#define BUSY_H

#include <gpuev.h>

#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#define sleep_ms(ms) Sleep((DWORD)(ms))
#else
#include <poll.h>
#define sleep_ms(ms) poll(NULL, 0, ms)
#endif

static inline void check(gpuev_status status)
{
    if (status != GPUEV_OK) {
        fprintf(stderr, "%s: %s\n", gpuev_status_name(status), gpuev_last_error());
        exit(1);
    }
}

static inline void check_driver(unsigned code, const char *name)
{
    if (code != 0) {
        fprintf(stderr, "%s failed with CUDA error %u\n", name, code);
        exit(1);
    }
}

#define TRY_DRIVER(name, parameters, ...)                                                          \
    ((unsigned(*) parameters)gpuev_driver_symbol(#name))(__VA_ARGS__)
#define DRIVER(name, parameters, ...) check_driver(TRY_DRIVER(name, parameters, __VA_ARGS__), #name)

static void *busy_kernel;

/* Gives a new stream on device 0, or the host stream if no GPU can run the kernel. */
static inline struct CUstream_st *busy_stream(void)
{
    static const char ptx[] = ".version 6.3\n.target sm_50\n.address_size 64\n"
                              ".visible .entry busy(.param .u64 ns) {\n"
                              "  .reg .pred p; .reg .u64 now, end; ld.param.u64 end, [ns];\n"
                              "  mov.u64 now, %globaltimer; add.u64 end, end, now;\n"
                              "SPIN: mov.u64 now, %globaltimer; setp.lt.u64 p, now, end;\n"
                              "  @p bra SPIN; ret; }\n";
    struct CUstream_st *stream;
    void *context, *module;

    if (!gpuev_available(0))
        return GPUEV_STREAM_HOST;
    if (!busy_kernel) {
        DRIVER(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
        DRIVER(cuCtxSetCurrent, (void *), context);

        unsigned code = TRY_DRIVER(cuModuleLoadData, (void **, const void *), &module, ptx);
        if (code != 0) {
            fprintf(stderr, "using the CPU: the driver refused the PTX with CUDA error %u\n", code);
            return GPUEV_STREAM_HOST;
        }
        DRIVER(cuModuleGetFunction, (void **, void *, const char *), &busy_kernel, module, "busy");
    }
    DRIVER(cuStreamCreate, (struct CUstream_st **, unsigned), &stream, 1);
    return stream;
}

/* Returns at once on a GPU stream, and when the time is up on the host stream. */
static inline void busy(struct CUstream_st *stream, int ms)
{
    int64_t ns = ms * INT64_C(1000000);
    void *arguments[] = {&ns};

    if (stream == GPUEV_STREAM_HOST)
        sleep_ms(ms);
    else
        DRIVER(cuLaunchKernel,
               (void *, int, int, int, int, int, int, int, struct CUstream_st *, void **, void **),
               busy_kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

#endif
