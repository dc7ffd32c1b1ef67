/* SPDX-License-Identifier: MIT */
/* Which device a call means. A context is a device here. */
#include "hip_backend.h"

static gpuev__outcome hip_find_device(int device, gpuev__stream stream, struct gpuev__context *out)
{
    gpuev__outcome outcome = gpuev__check_ordinal(&gpuev__hip_driver, device);

    if (!gpuev__is_default_stream(stream)) {
        device = gpuev__hip_api.hipGetStreamDeviceId(gpuev__hip_stream_of(stream));
        if (device < 0)
            return GPUEV__REFUSAL(GPUEV_ERR_INVALID,
                                  "the stream is not HIP's, or was destroyed: pass a live one");
    } else if (device < 0) {
        outcome = GPUEV__HIP_CALL(hipGetDevice, &device);
    }
    /* A reset leaves events usable, so the ordinal serves as the id. */
    *out =
        (struct gpuev__context){.handle = (void *)((uintptr_t)device + 1), .id = (unsigned)device};
    return outcome;
}

gpuev__outcome gpuev__hip_device_context(int device, unsigned flags, struct gpuev__context *out)
{
    (void)flags;
    GPUEV__HIP_RETURN_GUARDED(hip_find_device(device, NULL, out));
}

gpuev__outcome gpuev__hip_stream_context(gpuev__stream stream, unsigned flags,
                                         struct gpuev__context *out)
{
    GPUEV__HIP_RETURN_GUARDED(hip_find_device(gpuev__named_device(stream, flags), stream, out));
}

/* Every thread has a device, so only a second runtime can put a default stream in doubt. */
gpuev__outcome gpuev__hip_check_default_stream(unsigned flags)
{
    gpuev__outcome outcome =
        gpuev__check_ordinal(&gpuev__hip_driver, gpuev__named_device(NULL, flags));

    return outcome.status == GPUEV_OK && gpuev__hip_is_callable()
               ? gpuev__check_one_copy(&gpuev__amd, &gpuev__hip_driver)
               : outcome;
}

/* Makes the stream the one that the caller means, and finds out whether it is in a capture. */
gpuev__outcome gpuev__hip_enter_stream(struct gpuev__hip_guard *guard, gpuev__stream stream,
                                       unsigned flags, bool *capturing)
{
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    gpuev__outcome outcome = gpuev__is_default_stream(stream)
                                 ? gpuev__hip_check_default_stream(flags)
                                 : gpuev__just(GPUEV_OK);

    if (outcome.status == GPUEV_OK)
        outcome = gpuev__hip_switch_device(guard, gpuev__named_device(stream, flags));
    if (outcome.status == GPUEV_OK)
        outcome = GPUEV__HIP_CALL(hipStreamIsCapturing, gpuev__hip_stream_of(stream), &status);
    *capturing = status != GPUEV__HIP_NOT_CAPTURING;
    return outcome;
}
