/* SPDX-License-Identifier: MIT */
#include "adapter.h"

#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *runtime;

gpuev_fn hip_function(const char *name)
{
    gpuev_fn function = library_symbol(runtime, name);

    gpu_require(!function, name);
    return function;
}

static const char *kernel_file(void)
{
    const char *path = getenv("TEST_KERNEL");

    gpu_require(!path, "reading TEST_KERNEL, a file for the compiled kernel,");
    return path;
}

void hip_compile_kernel(void)
{
    const char *options[] = {"--offload-arch=gfx90a", "-mcode-object-version=4"};
    void *library = runtime, *program;
    size_t size = 0;

    if (access(kernel_file(), R_OK) == 0)
        return;
    runtime = open_library("libhiprtc.so.7");
    if (!runtime)
        runtime = open_library("libhiprtc.so.6");
    gpu_require(HIP(hiprtcCreateProgram, &program, WORK_SOURCE, "work.hip", 0, NULL, NULL),
                "hiprtc");
    /* For a real GPU, the compiler asks the device. */
    gpu_require(HIP(hiprtcCompileProgram, program, getenv("KFD_TOPOLOGY") ? 2 : 0, options),
                "compiling");
    gpu_require(HIP(hiprtcGetCodeSize, program, &size), "hiprtcGetCodeSize");

    char *code = malloc(size + 1);
    FILE *file = fopen(kernel_file(), "w");
    gpu_require(HIP(hiprtcGetCode, program, code), "hiprtcGetCode");
    gpu_require(!file || fwrite(code, 1, size, file) != size || fclose(file), "saving the kernel");
    free(code);
    runtime = library;
}

/* ---- The calls that differ by more than their names. A context is its device's number plus one.
 */

static gpuev__cu_stream modern(gpuev__cu_stream stream)
{
    return stream == GPUEV_STREAM_LEGACY ? NULL : stream;
}

static gpuev__cu_code retain(gpuev__cu_context *context, int device)
{
    *context = (gpuev__cu_context)((uintptr_t)device + 1);
    return 0;
}

static gpuev__cu_code set_current(gpuev__cu_context context)
{
    return HIP(hipSetDevice, (int)(uintptr_t)context - 1);
}

static gpuev__cu_code get_current(gpuev__cu_context *context)
{
    int device = 0;
    gpuev__cu_code result = HIP(hipGetDevice, &device);

    retain(context, device);
    return result;
}

/* Another device stands in for another context. */
static gpuev__cu_code create_context(gpuev__cu_context *context, unsigned flags, int device)
{
    (void)flags;
    retain(context, device + 1);
    return set_current(*context);
}

static gpuev__cu_code load_module(struct CUmod_st **module, const void *ptx)
{
    (void)ptx;
    return HIP(hipModuleLoad, module, kernel_file());
}

static gpuev__cu_code allocate_host(void **memory, size_t size, unsigned flags)
{
    enum { COHERENT = 0x40000000 };

    return HIP(hipHostMalloc, memory, size, flags | COHERENT);
}

static gpuev__cu_code launch(struct CUfunc_st *kernel, unsigned x, unsigned y, unsigned z,
                             unsigned width, unsigned height, unsigned depth, unsigned shared,
                             gpuev__cu_stream stream, void **arguments, void **extra)
{
    int64_t signature = WORK_SIGNATURE;
    void *all[] = {arguments[0], arguments[1], arguments[2], arguments[3], &signature};

    return HIP(hipModuleLaunchKernel, kernel, x, y, z, width, height, depth, shared, modern(stream),
               all, extra);
}

static gpuev__cu_code synchronize(gpuev__cu_stream stream)
{
    return HIP(hipStreamSynchronize, modern(stream));
}

static gpuev__cu_code copy(unsigned long long to, unsigned long long from, size_t size,
                           gpuev__cu_stream stream)
{
    enum { EITHER_WAY = 4 };

    return HIP(hipMemcpyAsync, to, from, size, EITHER_WAY, stream);
}

#define RENAME(ours, theirs) cu.ours = (__typeof__(cu.ours))hip_function(#theirs)

bool hip_open(void)
{
    /* Streams that share a hardware queue would wait for each other's held kernels. */
    setenv("GPU_MAX_HW_QUEUES", "16", 0);
    runtime = open_library("libamdhip64.so.7");
    if (!runtime)
        runtime = open_library("libamdhip64.so.6");
    if (!runtime)
        return false;

    cu = (struct raw_driver){.cuDevicePrimaryCtxRetain = retain,
                             .cuCtxSetCurrent = set_current,
                             .cuCtxGetCurrent = get_current,
                             .cuCtxCreate_v2 = create_context,
                             .cuModuleLoadData = load_module,
                             .cuMemHostAlloc = allocate_host,
                             .cuLaunchKernel = launch,
                             .cuStreamSynchronize = synchronize,
                             .cuMemcpyAsync = copy};
    RENAME(cuInit, hipInit);
    RENAME(cuStreamCreate, hipStreamCreateWithFlags);
    RENAME(cuStreamDestroy_v2, hipStreamDestroy);
    RENAME(cuStreamWaitEvent, hipStreamWaitEvent);
    RENAME(cuCtxSynchronize, hipDeviceSynchronize);
    RENAME(cuModuleGetFunction, hipModuleGetFunction);
    RENAME(cuMemAlloc_v2, hipMalloc);
    RENAME(cuEventCreate, hipEventCreateWithFlags);
    RENAME(cuEventRecord, hipEventRecord);
    RENAME(cuEventQuery, hipEventQuery);
    RENAME(cuEventSynchronize, hipEventSynchronize);
    RENAME(cuEventDestroy_v2, hipEventDestroy);
    RENAME(cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode);
    RENAME(cuStreamBeginCapture_v2, hipStreamBeginCapture);
    RENAME(cuStreamEndCapture, hipStreamEndCapture);
    RENAME(cuGraphGetNodes, hipGraphGetNodes);
    RENAME(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags);
    RENAME(cuGraphLaunch, hipGraphLaunch);
    return true;
}

const char *hip_obstacle(const char *test)
{
    static const char *const obstacles[][2] = {
        {"external", "HIP has no external events here"},
        {"flags_combine", "it makes interprocess and external events; own.c has the rest"},
        {"green_context", "HIP has no green contexts"},
        {"never_touched_cuda", "every HIP thread has a device; own.c has that case"},
        {"callers_own_context", "HIP has no contexts but the devices'"},
        {"needs_an_existing_context", "HIP has no contexts to create"},
        {"that_its_owner_recorded", "HIP has no harmless way to tell that an event is captured"},
        {"between_two_captures", "the codes are CUDA's"},
    };

    for (int i = 0; i < COUNT(obstacles); i++)
        if (strstr(test, obstacles[i][0]))
            return obstacles[i][1];
    if (strstr(test, "copied_data") && getenv("KFD_TOPOLOGY"))
        return "the simulated device copies nothing";
    if (strstr(test, "both_vendors") && access(FAKE_DRIVER, R_OK) != 0)
        return "CUDA's fake is only in the build folder";
    if (strstr(test, "plugin_that_synced") && access(HIP_PLUGIN, R_OK) != 0)
        return "the plugin is only in the build folder";
    return NULL;
}
