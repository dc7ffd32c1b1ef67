/* SPDX-License-Identifier: MIT */
/* Recognising and starting NVIDIA's driver. */
#include "cuda_backend.h"

#include <string.h>

/* Where NixOS, GKE and WSL keep a driver that the dynamic linker does not find. */
#ifndef GPUEV_DRIVER_DIRS
#define GPUEV_DRIVER_DIRS "/run/opengl-driver/lib:/usr/local/nvidia/lib64:/usr/lib/wsl/lib"
#endif

struct gpuev__cu_functions gpuev__cu;
struct gpuev__driver gpuev__cu_driver;

#define CU_SYMBOL(name, required, parameters) {#name, required},
static const struct gpuev__symbol cu_symbols[] = {GPUEV__CU_SYMBOLS(CU_SYMBOL)};
_Static_assert(sizeof gpuev__cu <= sizeof(struct gpuev__functions), "room for every function");

static struct gpuev__cu_functions cu_typed(const struct gpuev__functions *functions)
{
    struct gpuev__cu_functions typed;

    memcpy(&typed, functions, sizeof typed);
    return typed;
}

static int cu_identify(const struct gpuev__functions *functions, int *version)
{
    struct gpuev__cu_functions cu = cu_typed(functions);

    return GPUEV__CU_TRY(cu.cuDriverGetVersion, version) == GPUEV__CU_STUB ? GPUEV__CU_STUB : 0;
}

static bool cu_in_use(const struct gpuev__functions *functions)
{
    struct gpuev__cu_functions cu = cu_typed(functions);
    gpuev__cu_context context;
    int devices = 0;

    if (GPUEV__CU_TRY(cu.cuCtxGetCurrent, &context) != 0)
        return false;

    /* If the count is not to be had, assume a device: the other guess risks a false "ready". */
    gpuev__cu_code code = GPUEV__CU_TRY(cu.cuDeviceGetCount, &devices);
    return code == 0 ? devices > 0 : code != GPUEV__CU_NO_DEVICE;
}

static void cu_bind(const struct gpuev__functions *functions)
{
    gpuev__cu = cu_typed(functions);
}

static bool cu_is_initialised(void)
{
    gpuev__cu_context context;

    return gpuev__cu.cuCtxGetCurrent(&context) == 0;
}

static int cu_start(bool initialise, int *devices)
{
    gpuev__cu_code code = initialise ? gpuev__cu.cuInit(0) : 0;

    return (int)(code == 0 ? gpuev__cu.cuDeviceGetCount(devices) : code);
}

static const struct start_failure {
    gpuev__cu_code code;
    gpuev_state state;
    const char *cause, *remedy;
} start_failures[] = {
    {GPUEV__CU_NOT_INITIALIZED, GPUEV_STATE_FORKED, "", ""},
    {GPUEV__CU_STUB, GPUEV_STATE_STUB, "the library is the CUDA toolkit's stub",
     "install the NVIDIA driver, and keep the toolkit's stubs folder out of LD_LIBRARY_PATH and "
     "GPUEV_DRIVER"},
    {GPUEV__CU_NO_DEVICE, GPUEV_STATE_NO_DEVICE, "the driver sees no GPU",
     "check CUDA_VISIBLE_DEVICES, that nvidia-smi lists a GPU, and that a container was started "
     "with access to it"},
    {GPUEV__CU_OS_FAILED, GPUEV_STATE_INIT_FAILED,
     "the operating system refused a call of the driver's",
     "check the sandbox or seccomp profile, the limits on descriptors and address space, and the "
     "permissions of /dev/nvidia*"},
    {GPUEV__CU_SYSTEM_NOT_READY, GPUEV_STATE_INIT_FAILED,
     "the GPU system has not finished starting",
     "on an NVSwitch machine start nvidia-fabricmanager; then probe again with GPUEV_RETRY"},
    {GPUEV__CU_MODULE_MISMATCH, GPUEV_STATE_INIT_FAILED,
     "the driver's library and its kernel module differ in version",
     "reboot after a driver upgrade, and keep other copies of libcuda out of the search path"},
    {GPUEV__CU_COMPAT_REFUSED, GPUEV_STATE_INIT_FAILED,
     "this GPU does not support the forward-compatibility driver",
     "take the cuda-compat folder out of the search path, or upgrade the host's driver"},
    {GPUEV__CU_MPS_UNREACHABLE, GPUEV_STATE_INIT_FAILED, "the driver cannot reach the MPS daemon",
     "start nvidia-cuda-mps-control, or correct CUDA_MPS_PIPE_DIRECTORY"},
    {GPUEV__CU_UNKNOWN, GPUEV_STATE_INIT_FAILED,
     "the driver failed without naming a reason, as it may after a suspend",
     "reload the nvidia_uvm kernel module or reboot, and check that /dev/nvidia-uvm exists"},
    {0, GPUEV_STATE_INIT_FAILED, "the driver did not initialise",
     "run nvidia-smi, and look in the kernel's log"},
};

static gpuev_state cu_diagnose(int code, struct gpuev__reason *why)
{
    const struct start_failure *failure = start_failures;
    gpuev__cu_code wanted = code == 0 ? GPUEV__CU_NO_DEVICE : (gpuev__cu_code)code;

    while (failure->code != 0 && failure->code != wanted)
        failure++;
    gpuev__set_reason(why, failure->remedy, "%s", failure->cause);
    return failure->state;
}

const struct gpuev__vendor gpuev__nvidia = {
    .api = "CUDA",
    .product = "the NVIDIA driver",
    .stem = GPUEV__PER_SYSTEM("libcuda", "nvcuda"),
    .name = GPUEV__PER_SYSTEM("libcuda.so.1", "nvcuda.dll"),
    .last_resort = GPUEV__PER_SYSTEM("libcuda.so", NULL), /* last, since it is often the stub */
    .variable = "GPUEV_DRIVER",
    .folders = GPUEV__PER_SYSTEM(GPUEV_DRIVER_DIRS, ""),
    .symbols = cu_symbols,
    .symbol_count = GPUEV__COUNT(cu_symbols),
    .identify = cu_identify,
    .in_use = cu_in_use,
    .bind = cu_bind,
    .is_initialised = cu_is_initialised,
    .start = cu_start,
    .diagnose = cu_diagnose,
};
