/* SPDX-License-Identifier: MIT */
/* Choosing a context. */
#include "cuda_backend.h"

/*
 * The primary contexts that we hold. A device's handle never changes, and is stored before its
 * id. Later ordinals are simply retained at each use.
 */
static struct primary {
    _Atomic(gpuev__cu_context) handle;
    atomic_ullong id;
} primaries[64];

static gpuev__cu_code identify_context(gpuev__cu_context handle, struct gpuev__context *out)
{
    *out = (struct gpuev__context){.handle = handle, .id = GPUEV__NO_ID};
    return gpuev__cu_if_supported(GPUEV__CU_TRY(gpuev__cu.cuCtxGetId, handle, &out->id));
}

static gpuev__outcome primary_context(int ordinal, unsigned flags, struct gpuev__context *out)
{
    int device = 0, active = 0;
    unsigned ignored;
    struct primary uncached = {.id = GPUEV__NO_ID};
    struct primary *held =
        (size_t)ordinal < GPUEV__COUNT(primaries) ? &primaries[ordinal] : &uncached;
    gpuev__cu_context handle = atomic_load(&held->handle);
    bool unchanged =
        handle && identify_context(handle, out) == 0 && out->id == atomic_load(&held->id);
    if (unchanged && out->id != GPUEV__NO_ID)
        return gpuev__just(GPUEV_OK);

    gpuev__outcome outcome =
        gpuev__cu_outcome(gpuev__cu.cuDeviceGet(&device, ordinal), "cuDeviceGet");
    if (outcome.status == GPUEV_OK)
        outcome = gpuev__cu_outcome(gpuev__cu.cuDevicePrimaryCtxGetState(device, &ignored, &active),
                                    "cuDevicePrimaryCtxGetState");
    if (outcome.status != GPUEV_OK || (unchanged && active))
        return outcome;
    if (!active && (flags & GPUEV_PASSIVE))
        return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                              "device %d has no context yet, and GPUEV_PASSIVE forbids creating "
                              "one: let the host program create it first",
                              ordinal);

    /* Never released: that could destroy the context under the host's feet. */
    const struct gpuev__context none = {.id = GPUEV__NO_ID};
    gpuev__cu_code code;
    GPUEV__CU_GUARDED(code, &none, GPUEV__CU_SPARE_CAPTURES,
                      gpuev__cu.cuDevicePrimaryCtxRetain(&handle, device));
    outcome = gpuev__cu_outcome(code, "cuDevicePrimaryCtxRetain");
    if (outcome.status == GPUEV_OK)
        outcome = gpuev__cu_outcome(identify_context(handle, out), "cuCtxGetId");
    if (outcome.status == GPUEV_OK) {
        atomic_store(&held->handle, handle);
        atomic_store(&held->id, out->id);
    }
    return outcome;
}

gpuev__outcome gpuev__cu_device_context(int device, unsigned flags, struct gpuev__context *out)
{
    gpuev__cu_context handle = NULL;

    if (device != GPUEV_DEVICE_CURRENT)
        return primary_context(device, flags, out);

    gpuev__cu_code code = gpuev__cu.cuCtxGetCurrent(&handle);
    if (code != 0)
        return gpuev__cu_failure(code, "cuCtxGetCurrent");
    return handle ? gpuev__cu_outcome(identify_context(handle, out), "cuCtxGetId")
                  : primary_context(0, flags, out);
}

gpuev__outcome gpuev__cu_stream_context(gpuev__stream stream, unsigned flags,
                                        struct gpuev__context *out)
{
    if (!gpuev__is_default_stream(stream)) {
        gpuev__cu_context handle = NULL;
        gpuev__cu_code code = GPUEV__CU_TRY(gpuev__cu.cuStreamGetCtx, stream, &handle);

        if (code == 0)
            return gpuev__cu_outcome(identify_context(handle, out), "cuCtxGetId");
        if (code != GPUEV__CU_UNSUPPORTED)
            return gpuev__cu_failure(code, "cuStreamGetCtx");
    }
    return gpuev__cu_device_context(GPUEV_DEVICE_CURRENT, flags, out);
}

gpuev__outcome gpuev__cu_check_default_stream(void)
{
    gpuev__cu_context handle = NULL;
    gpuev__cu_code code = gpuev__cu.cuCtxGetCurrent(&handle);

    if (code == 0 && !handle)
        return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT, "a default stream needs a current context: make "
                                                 "one current, or pass an explicit stream");
    return gpuev__cu_outcome(code, "cuCtxGetCurrent");
}
