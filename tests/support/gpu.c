/* SPDX-License-Identifier: MIT */
#include "gpu.h"

#include <stdio.h>
#include <unistd.h>

struct raw_driver cu;

/* Waits until *gate reaches `number`, spins for `ns`, then stores `number` in *last. */
static const char work_ptx[] =
    ".version 6.3\n.target sm_50\n.address_size 64\n"
    ".visible .entry work(.param .u64 gate, .param .u64 last, .param .u32 number, .param .u64 ns)\n"
    "{ .reg .pred p; .reg .u32 n, open; .reg .u64 address, now, end;\n"
    "  ld.param.u32 n, [number]; ld.param.u64 address, [gate];\n"
    "  setp.eq.u64 p, address, 0; @p bra RUN;\n"
    "HELD: ld.volatile.global.u32 open, [address]; setp.lt.u32 p, open, n; @p bra HELD;\n"
    "RUN: mov.u64 now, %globaltimer; ld.param.u64 end, [ns]; add.u64 end, end, now;\n"
    "BUSY: mov.u64 now, %globaltimer; setp.lt.u64 p, now, end; @p bra BUSY;\n"
    "  ld.param.u64 address, [last]; st.volatile.global.u32 [address], n; ret; }\n";

void gpu_require(gpuev__cu_code result, const char *call)
{
    if (result != 0) {
        fprintf(stderr, "%s failed with CUDA error %u\n", call, result);
        _exit(2);
    }
}

void *gpu_open(const char *path)
{
    void *handle = open_library(path);

#define BIND(name, required, parameters)                                                           \
    cu.name = handle ? (gpuev__cu_code(*) parameters)library_symbol(handle, #name) : NULL;
    ALL_SYMBOLS(BIND)
    return handle;
}

gpuev__cu_context gpu_start(int device)
{
    gpuev__cu_context context;

    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
    return context;
}

struct stream stream_wrap(gpuev__cu_stream handle)
{
    enum { PORTABLE_AND_MAPPED = 3 };
    struct stream stream = {.handle = handle};
    struct CUmod_st *module;
    void *page;

    CU(cuModuleLoadData(&module, work_ptx));
    CU(cuModuleGetFunction(&stream.kernel, module, "work"));
    CU(cuMemHostAlloc(&page, 4096, PORTABLE_AND_MAPPED));
    stream.gate = page;
    stream.last = stream.gate + 64;
    *stream.gate = *stream.last = 0;
    return stream;
}

struct stream stream_new(void)
{
    enum { NON_BLOCKING = 1 };
    gpuev__cu_stream handle;

    CU(cuStreamCreate(&handle, NON_BLOCKING));
    return stream_wrap(handle);
}

static uint32_t launch(struct stream *stream, uint32_t *gate, uint32_t *last, int64_t ns)
{
    uint32_t number = ++stream->launched;
    void *arguments[] = {&gate, &last, &number, &ns};

    CU(cuLaunchKernel(stream->kernel, 1, 1, 1, 1, 1, 1, 0, stream->handle, arguments, NULL));
    return number;
}

uint32_t stream_run(struct stream *stream, int64_t duration_ns)
{
    return launch(stream, NULL, stream->last, duration_ns);
}

uint32_t stream_hold(struct stream *stream)
{
    return launch(stream, stream->gate, stream->last, 0);
}

uint32_t stream_fault(struct stream *stream)
{
    return launch(stream, stream->gate, NULL, 0);
}

void stream_release_to(struct stream *stream, uint32_t number)
{
    __atomic_store_n(stream->gate, number, __ATOMIC_SEQ_CST);
}

void stream_release(struct stream *stream)
{
    stream_release_to(stream, stream->launched);
}

void stream_finish(struct stream *stream)
{
    stream_release(stream);
    CU(cuStreamSynchronize(stream->handle));
}

uint32_t stream_last(const struct stream *stream)
{
    return __atomic_load_n(stream->last, __ATOMIC_ACQUIRE);
}
