/* SPDX-License-Identifier: MIT */
/* Recognising and starting AMD's runtime. Nearly any HIP call starts it, so HSA is asked first. */
#include "hip_backend.h"

#include <string.h>

GPUEV__DLOPEN_NOTE(
    hip_note,
    "[{\"feature\":\"hip\",\"description\":\"Events on AMD GPUs\","
    "\"priority\":\"suggested\",\"soname\":[\"libamdhip64.so.7\",\"libamdhip64.so.6\"]}]");

#define HIP_SYMBOL(name, result, parameters) {#name, true},
static const struct gpuev__symbol hip_symbols[] = {
    GPUEV__HIP_SYMBOLS(HIP_SYMBOL)
    /* Never called. It came with ROCm 6, and asking for the version would start the runtime. */
    {"hipGetDevicePropertiesR0600", true}};
_Static_assert(GPUEV__COUNT(hip_symbols) <= GPUEV__MOST_SYMBOLS, "room for every function");

static struct gpuev__hip_functions hip_typed(const struct gpuev__functions *functions)
{
    struct gpuev__hip_functions typed;

    memcpy(&typed, functions, sizeof typed);
    return typed;
}

static int hip_identify(const struct gpuev__functions *functions, int *version)
{
    (void)functions, (void)version;
    return 0; /* there is no stub */
}

static bool hsa_has_started(const struct gpuev__hip_functions *hip)
{
    uint16_t major;

    return hip->hsa_system_get_info(GPUEV__HSA_MAJOR_VERSION, &major) == 0;
}

static bool hip_in_use(const struct gpuev__functions *functions)
{
    struct gpuev__hip_functions hip = hip_typed(functions);
    int devices = 0;

    /* Where it cannot be asked, assume so: the other guess risks a false "ready". */
    if (!hip.hsa_system_get_info || !hip.hipGetDeviceCount || !hip.hipPeekAtLastError)
        return true;
    if (!hsa_has_started(&hip))
        return false;
    /* With no device, that is every call's error. Any other must not be erased by the count. */
    gpuev__hip_code last_error = hip.hipPeekAtLastError();
    if (last_error != 0 && last_error != GPUEV__HIP_NO_DEVICE &&
        last_error != GPUEV__HIP_BAD_DEVICE)
        return true;

    bool counted = hip.hipGetDeviceCount(&devices) == 0;
    if (counted && last_error == GPUEV__HIP_BAD_DEVICE && hip.hipSetDevice)
        hip.hipSetDevice(-1); /* gives the application its error back */
    return counted && devices > 0;
}

/* A library whose last error differs is another runtime, and a call would erase that error. */
static bool hip_exchange_mode(const struct gpuev__functions *functions, unsigned *mode)
{
    struct gpuev__hip_functions hip = functions ? hip_typed(functions) : gpuev__hip_api;

    if (!gpuev__hip_is_callable() || !hip.hipPeekAtLastError ||
        !hip.hipThreadExchangeStreamCaptureMode)
        return false;

    gpuev__hip_code last_error = gpuev__hip_api.hipPeekAtLastError();
    bool exchanged =
        hip.hipPeekAtLastError() == last_error && hip.hipThreadExchangeStreamCaptureMode(mode) == 0;
    gpuev__hip_restore_error(last_error);
    return exchanged;
}

static void hip_bind(const struct gpuev__functions *functions)
{
    gpuev__hip_api = hip_typed(functions);
}

static bool hip_is_initialised(void)
{
    return hsa_has_started(&gpuev__hip_api);
}

/*
 * HSA knows most answers by heart. For these two it asks the kernel, as no child may. The first is
 * the cheaper, but a kernel driver older than KFD 1.9 refuses it to everyone.
 */
static gpuev__hsa_code ask_the_kernel(gpuev__hsa_agent agent, void *refused)
{
    const struct gpuev__hip_functions *hsa = &gpuev__hip_api;
    uint32_t type = 0;
    uint64_t bytes;
    void *pinned;

    hsa->hsa_agent_get_info(agent, GPUEV__HSA_DEVICE_TYPE, &type);
    if (type != GPUEV__HSA_GPU)
        return 0;
    if (hsa->hsa_agent_get_info(agent, GPUEV__HSA_FREE_MEMORY, &bytes) == 0)
        return GPUEV__HSA_STOP;
    if (hsa->hsa_amd_memory_lock(&bytes, sizeof bytes, &agent, 1, &pinned) == 0)
        hsa->hsa_amd_memory_unlock(&bytes);
    else
        *(bool *)refused = true;
    return GPUEV__HSA_STOP;
}

static int hip_start(bool initialise, int *devices, int *version)
{
    bool started = hip_is_initialised(), inherited = false;

    (void)initialise; /* if HSA has started, so has HIP, or else its start is cheap */
    /* In a child the runtime says that all is well, and crashes at the first record. */
    if (started && gpuev__was_forked())
        gpuev__hip_api.hsa_iterate_agents(ask_the_kernel, &inherited);
    if (inherited)
        return GPUEV__FOUND_A_FORK;

    gpuev__hip_code last_error = started ? gpuev__hip_api.hipPeekAtLastError() : 0;
    gpuev__hip_code code = gpuev__hip_api.hipInit(0);
    if (code == 0)
        code = gpuev__hip_api.hipGetDeviceCount(devices);
    if (code == 0)
        code = gpuev__hip_api.hipRuntimeGetVersion(version);
    if (code != 0)
        return (int)code;
    gpuev__hip_restore_error(last_error);
    return gpuev__hip_watch_exit() ? 0 : 2; /* out of memory */
}

#ifndef GPUEV__ROCM_ROOT
#define GPUEV__ROCM_ROOT "/opt/rocm"
#endif

static const char *const hip_names[] = {"libamdhip64.so.7", "libamdhip64.so.6", NULL};

const struct gpuev__vendor gpuev__amd = {
    .api = "HIP",
    .product = "the AMD HIP runtime",
    .stem = GPUEV__PER_SYSTEM("libamdhip64", "amdhip64"),
    .names = hip_names,
    .last_resort = "libamdhip64.so.5", /* only to say that it is too old */
    .variable = "GPUEV_HIP_RUNTIME",
    .root_variable = "ROCM_PATH",
    .folders = GPUEV__ROCM_ROOT "/lib",
    .usual_root = GPUEV__ROCM_ROOT,
    .release_stem = "core-",
    .unsupported = !GPUEV__ON_LINUX,
    .oldest = "ROCm 6; ROCm 5 is too old",
    .symbols = hip_symbols,
    .symbol_count = GPUEV__COUNT(hip_symbols),
    .identify = hip_identify,
    .in_use = hip_in_use,
    .exchange_mode = hip_exchange_mode,
    .bind = hip_bind,
    .is_initialised = hip_is_initialised,
    .start = hip_start,
    .diagnose = gpuev__hip_diagnose,
};
