/* SPDX-License-Identifier: MIT */
/* Recognising and starting NVIDIA's driver. */
#include "cuda_backend.h"

#include <string.h>

/* Where NixOS, GKE, WSL and Colab keep a driver that the dynamic linker does not find. */
#ifndef GPUEV_DRIVER_DIRS
#define GPUEV_DRIVER_DIRS                                                                          \
    "/run/opengl-driver/lib:/usr/local/nvidia/lib64:/usr/lib/wsl/lib:/usr/lib64-nvidia"
#endif

GPUEV__DLOPEN_NOTE(cu_note, "[{\"feature\":\"cuda\",\"description\":\"Events on NVIDIA GPUs\","
                            "\"priority\":\"suggested\",\"soname\":[\"libcuda.so.1\"]}]");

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

    int code = (int)GPUEV__CU_TRY(cu.cuDriverGetVersion, version);

    return code == GPUEV__CU_STUB || code == GPUEV__CU_OLD_STUB ? code : 0;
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

static bool cu_exchange_mode(const struct gpuev__functions *functions, unsigned *mode)
{
    struct gpuev__cu_functions cu = functions ? cu_typed(functions) : gpuev__cu;

    return GPUEV__CU_TRY(cu.cuThreadExchangeStreamCaptureMode, mode) == 0;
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

static int cu_start(bool initialise, int *devices, int *version)
{
    (void)version;
    gpuev__cu_code code = initialise ? gpuev__cu.cuInit(0) : 0;

    return (int)(code == 0 ? gpuev__cu.cuDeviceGetCount(devices) : code);
}

static const char *const cu_names[] = {GPUEV__PER_SYSTEM("libcuda.so.1", "nvcuda.dll"), NULL};

const struct gpuev__vendor gpuev__nvidia = {
    .api = "CUDA",
    .product = "the NVIDIA driver",
    .stem = GPUEV__PER_SYSTEM("libcuda", "nvcuda"),
    .names = cu_names,
    .oldest = "a driver for CUDA 7",
    .last_resort = GPUEV__PER_SYSTEM("libcuda.so", NULL), /* last, since it is often the stub */
    .variable = "GPUEV_DRIVER",
    .folders = GPUEV__PER_SYSTEM(GPUEV_DRIVER_DIRS, ""),
    .marker = "cudbgGetAPIVersion", /* of its debugger's interface */
    .symbols = cu_symbols,
    .symbol_count = GPUEV__COUNT(cu_symbols),
    .fork_code = GPUEV__CU_NOT_INITIALIZED,
    .identify = cu_identify,
    .in_use = cu_in_use,
    .exchange_mode = cu_exchange_mode,
    .bind = cu_bind,
    .is_initialised = cu_is_initialised,
    .start = cu_start,
    .diagnose = gpuev__cu_diagnose,
};
