/* SPDX-License-Identifier: MIT */
/* Which calls flush device printf and give back freed memory, as the driver's sync does. */
#include "../support/call.h"
#include "../support/harness.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define DRIVER(name, ...)                                                                          \
    gpu_require(UNDECLARED(library_symbol(open_library(REAL_DRIVER), #name), __VA_ARGS__), #name)

static const char greet_ptx[] =
    ".version 6.3\n.target sm_50\n.address_size 64\n"
    ".extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);\n"
    ".global .align 1 .b8 text[4] = {104, 105, 10, 0};\n"
    ".visible .entry greet() { .reg .u64 address; cvta.global.u64 address, text;\n"
    "  { .param .b64 format; .param .b64 values; .param .b32 result;\n"
    "    st.param.b64 [format], address; st.param.b64 [values], 0;\n"
    "    call.uni (result), vprintf, (format, values); } ret; }\n";

static long long printed_bytes(void)
{
    struct stat file;

    fflush(stdout);
    HOLDS(fstat(STDOUT_FILENO, &file) == 0);
    return file.st_size;
}

static uint64_t reserved_bytes(void)
{
    enum { RESERVED_NOW = 5 };
    uint64_t bytes = 0;
    void *pool;

    DRIVER(cuDeviceGetDefaultMemPool, &pool, 0);
    DRIVER(cuMemPoolGetAttribute, pool, RESERVED_NOW, &bytes);
    return bytes;
}

enum call {
    BUSY_STREAM_SYNC,
    IDLE_STREAM_SYNC,
    EVENT_SYNC,
    WAIT_THEN_EVENT_SYNC,
    PER_THREAD_STREAM_SYNC,
    BUSY_DEVICE_SYNC,
    IDLE_DEVICE_SYNC,
    OLD_DEVICE_SYNC,
    NATIVE_SYNC,
    BEGUN_SYNC,
    TIMED_STREAM_SYNC,
    CALLS
};

TEST_CASES(ON_GPU, sync_flushes_printf_and_gives_back_freed_memory, CALLS)
{
    if (variant == OLD_DEVICE_SYNC)
        hide_from_gpuev("cuCtxRecordEvent");

    struct stream stream = start();
    struct CUmod_st *module;
    struct CUfunc_st *greet;
    unsigned long long memory;

    if (variant == PER_THREAD_STREAM_SYNC)
        stream.handle = GPUEV_STREAM_PER_THREAD;
    HOLDS(dup2(memfd_create("printed", 0), STDOUT_FILENO) >= 0);
    CU(cuModuleLoadData(&module, greet_ptx));
    CU(cuModuleGetFunction(&greet, module, "greet"));
    DRIVER(cuMemAllocAsync, &memory, (size_t)1 << 30, stream.handle);
    stream_run(&stream, 200 * MS); /* first, since a launch flushes what has been printed */
    CU(cuLaunchKernel(greet, 1, 1, 1, 1, 1, 1, 0, stream.handle, NULL, NULL));
    DRIVER(cuMemFreeAsync, memory, stream.handle);

    gpuev_event *event = variant == BEGUN_SYNC ? NULL : recorded(&stream, 0);
    if (variant == BEGUN_SYNC)
        OK(gpuev_sync_begin(&event, stream.handle, 0, AMPLE_NS));
    if (variant == IDLE_STREAM_SYNC || variant == IDLE_DEVICE_SYNC ||
        variant == WAIT_THEN_EVENT_SYNC)
        OK(gpuev_event_wait(event, GPUEV_FOREVER));
    EQUAL(printed_bytes(), 0);
    HOLDS(reserved_bytes() >= 1 << 30);
    if (variant == EVENT_SYNC || variant == WAIT_THEN_EVENT_SYNC || variant == BEGUN_SYNC)
        OK(gpuev_event_sync(event));
    else if (variant >= BUSY_DEVICE_SYNC && variant <= OLD_DEVICE_SYNC)
        OK(gpuev_device_sync(0, 0, GPUEV_FOREVER));
    else if (variant == NATIVE_SYNC)
        OK(gpuev_native_sync(gpuev_event_native(event), 0, GPUEV_FOREVER));
    else
        OK(gpuev_stream_sync(stream.handle, 0,
                             variant == TIMED_STREAM_SYNC ? AMPLE_NS : GPUEV_FOREVER));

    bool expected = variant != WAIT_THEN_EVENT_SYNC && variant != TIMED_STREAM_SYNC;
    EQUAL(printed_bytes(), expected ? 3 : 0);
    /* Only the driver's own device sync gives the memory back, and it could wait for later work. */
    EQUAL(reserved_bytes() == 0,
          expected && variant != BUSY_DEVICE_SYNC && variant != IDLE_DEVICE_SYNC);
    gpuev_event_free(event);
}
