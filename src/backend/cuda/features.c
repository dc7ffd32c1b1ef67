/* SPDX-License-Identifier: MIT */
/* What the driver and its devices can do. */
#include "cuda_backend.h"

#define CU_HAS(function, ...)                                                                      \
    (gpuev__cu.function && (genuine || gpuev__cu.function(__VA_ARGS__) != GPUEV__CU_UNSUPPORTED))

/*
 * Another implementation may export a call and not support it, so there each is tried with null
 * handles. NVIDIA's own, which has a debugger's interface, is spared that: its tools report errors.
 */
unsigned gpuev__cu_features(void)
{
    unsigned features = GPUEV_FEATURE_EVENTS, mode = GPUEV__CU_MODE_RELAXED, capture;
    unsigned long long id;
    gpuev__cu_context context;
    gpuev_ipc_handle handle;
    float ms;
    bool genuine = gpuev__library_symbol(gpuev__cu_driver.library.handle, "cudbgGetAPI");

    bool has_modes = CU_HAS(cuThreadExchangeStreamCaptureMode, &mode);
    if (CU_HAS(cuCtxGetId, NULL, &id))
        features |= GPUEV_FEATURE_RESET_GUARD;
    if (CU_HAS(cuStreamGetCtx, NULL, &context))
        features |= GPUEV_FEATURE_STREAM_CONTEXT;
    if (has_modes && CU_HAS(cuStreamIsCapturing, NULL, &capture))
        features |= GPUEV_FEATURE_CAPTURE_GUARD;
    if (CU_HAS(cuEventRecordWithFlags, NULL, NULL, 0))
        features |= GPUEV_FEATURE_EXTERNAL_EVENTS;
    if (CU_HAS(cuEventElapsedTime_v2, &ms, NULL, NULL) ||
        CU_HAS(cuEventElapsedTime, &ms, NULL, NULL))
        features |= GPUEV_FEATURE_TIMING;
    if (CU_HAS(cuIpcGetEventHandle, &handle, NULL) && gpuev__cu.cuIpcOpenEventHandle)
        features |= GPUEV_FEATURE_INTERPROCESS;
    if (mode != GPUEV__CU_MODE_RELAXED)
        gpuev__cu.cuThreadExchangeStreamCaptureMode(&mode);
    return features;
}

gpuev__outcome gpuev__cu_device_info(int ordinal, struct gpuev__device_info *out)
{
    int device = 0, shares_events = 1;
    gpuev__cu_code code = gpuev__cu.cuDeviceGet(&device, ordinal);

    if (code != 0)
        return gpuev__cu_failure(code, "cuDeviceGet");
    /* An older driver does not know the question, and then its own answer stands. */
    if (GPUEV__CU_TRY(gpuev__cu.cuDeviceGetAttribute, &shares_events, GPUEV__CU_IPC_EVENT_SUPPORTED,
                      device) == 0 &&
        !shares_events)
        out->lacks = GPUEV_FEATURE_INTERPROCESS;
    code = GPUEV__CU_TRY(gpuev__cu.cuDeviceGetName, out->name, (int)sizeof out->name - 1, device);
    return gpuev__cu_outcome(gpuev__cu_if_supported(code), "cuDeviceGetName");
}
