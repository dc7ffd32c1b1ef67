/* SPDX-License-Identifier: MIT */
/* What the runtime's codes mean. */
#include "hip_backend.h"

struct gpuev__hip_functions gpuev__hip_api;
struct gpuev__driver gpuev__hip_driver;

static const struct hip_meaning {
    gpuev__hip_code first, last;
    gpuev_status status;
    const char *advice;
} hip_meanings[] = {
    {1, 1, GPUEV_ERR_INVALID, "the runtime refused an argument; check the handles passed"},
    {2, 2, GPUEV_ERR_NO_MEMORY, "the runtime is out of memory; free events or GPU memory"},
    {4, 4, GPUEV_ERR_LOST, "the runtime has shut down; finish GPU work before the process exits"},
    {101, 101, GPUEV_ERR_INVALID, "there is no such device; check HIP_VISIBLE_DEVICES"},
    {304, 304, GPUEV_ERR_SYSTEM, "the operating system refused a call; check the sandbox"},
    {400, 400, GPUEV_ERR_INVALID,
     "a handle is not valid; keep a borrowed event alive while it is in use"},
    {709, 709, GPUEV_ERR_LOST,
     "the stream is not HIP's, or was destroyed or reset; pass a live one"},
    {801, 801, GPUEV_ERR_UNSUPPORTED, "this runtime lacks the call; upgrade ROCm"},
    {900, 908, GPUEV_ERR_CAPTURED,
     "a graph capture is in the way, or was invalidated; end it first"},
    {0, UINT32_MAX, GPUEV_ERR_DRIVER,
     "look the code up as a hipError_t; AMD_LOG_LEVEL=1 has the runtime say more"},
};

gpuev__outcome gpuev__hip_outcome(gpuev__hip_code code, const char *call)
{
    const struct hip_meaning *meaning = hip_meanings;

    if (code == 0)
        return gpuev__just(GPUEV_OK);
    while (code < meaning->first || code > meaning->last)
        meaning++;
    return GPUEV__FAILURE(meaning->status, (int)code, "%s failed with HIP error %d (%s): %s", call,
                          (int)code, gpuev__hip_api.hipGetErrorName(code), meaning->advice);
}

gpuev_state gpuev__hip_diagnose(int code, struct gpuev__reason *why)
{
    /* The first call of some versions gives 101, and every later one 100. */
    if (code == 0 || code == GPUEV__HIP_NO_DEVICE || code == GPUEV__HIP_BAD_DEVICE) {
        gpuev__set_reason(
            why,
            "check HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES, that rocminfo lists a "
            "GPU, and that this user or container may open /dev/kfd and /dev/dri; "
            "then restart, since the runtime tries only once",
            "the HIP runtime sees no AMD GPU");
        return GPUEV_STATE_NO_DEVICE;
    }
    gpuev__set_reason(why, "run rocminfo, and the program with AMD_LOG_LEVEL=1; then restart",
                      "the HIP runtime did not initialise");
    return code == GPUEV__FOUND_A_FORK ? GPUEV_STATE_FORKED : GPUEV_STATE_INIT_FAILED;
}
