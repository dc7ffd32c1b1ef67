/* SPDX-License-Identifier: MIT */
/* The devices' primary contexts, and the one reference that gpuev may hold to each. */
#include "cuda_backend.h"

/* A device's handle never changes, and is stored before its id. All sequentially consistent. */
static struct primary {
    _Atomic(gpuev__cu_context) handle;
    atomic_ullong id;
    atomic_bool retained; /* a reset does not take the reference away */
} primaries[256];

gpuev__cu_code gpuev__cu_identify(gpuev__cu_context handle, struct gpuev__context *out)
{
    *out = (struct gpuev__context){.handle = handle, .id = GPUEV__NO_ID};
    return gpuev__cu_if_supported(GPUEV__CU_TRY(gpuev__cu.cuCtxGetId, handle, &out->id));
}

gpuev__outcome gpuev__cu_primary_state(int ordinal, int *device, int *active)
{
    unsigned ignored;
    gpuev__cu_code code = gpuev__cu.cuDeviceGet(device, ordinal);

    if (code != 0)
        return gpuev__cu_failure(code, "cuDeviceGet");
    return gpuev__cu_outcome(gpuev__cu.cuDevicePrimaryCtxGetState(*device, &ignored, active),
                             "cuDevicePrimaryCtxGetState");
}

static gpuev__cu_code drop_reference(int device)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &GPUEV__NO_CONTEXT, GPUEV__CU_SPARE_CAPTURES,
                      GPUEV__CU_TRY(gpuev__cu.cuDevicePrimaryCtxRelease_v2, device));
    gpuev__no_cancel_end(saved);
    return code;
}

/* Retaining is the only way to learn the handle, so a guest gives the reference straight back. */
static gpuev__outcome retain_primary(struct primary *primary, int device, bool passive,
                                     struct gpuev__context *out)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev__cu_context handle = NULL;
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &GPUEV__NO_CONTEXT, GPUEV__CU_SPARE_CAPTURES,
                      gpuev__cu.cuDevicePrimaryCtxRetain(&handle, device));
    gpuev__no_cancel_end(saved);
    if (code != 0)
        return gpuev__cu_failure(code, "cuDevicePrimaryCtxRetain");

    code = gpuev__cu_identify(handle, out);
    if (code == 0) {
        atomic_store(&primary->handle, handle);
        atomic_store(&primary->id, out->id);
    }
    /* With no reset guard, only a reference keeps a guest's events safe from the host's release. */
    bool wanted = code == 0 && (!passive || out->id == GPUEV__NO_ID);
    if (wanted)
        gpuev__watch_for_unload();
    if (!wanted || atomic_exchange(&primary->retained, true))
        drop_reference(device);
    return gpuev__cu_outcome(code, "cuCtxGetId");
}

gpuev__outcome gpuev__cu_primary_context(int ordinal, unsigned flags, struct gpuev__context *out)
{
    gpuev__outcome outcome = gpuev__check_ordinal(&gpuev__cu_driver, ordinal);

    if (outcome.status != GPUEV_OK)
        return outcome;

    struct primary untracked = {.id = GPUEV__NO_ID};
    struct primary *primary =
        (size_t)ordinal < GPUEV__COUNT(primaries) ? &primaries[ordinal] : &untracked;
    gpuev__cu_context handle = atomic_load(&primary->handle);
    bool passive = flags & GPUEV_PASSIVE, retained = atomic_load(&primary->retained);
    bool unchanged =
        handle && gpuev__cu_identify(handle, out) == 0 && out->id == atomic_load(&primary->id);
    int device = 0, active = 0;

    if (unchanged && out->id != GPUEV__NO_ID && (retained || passive))
        return outcome;
    outcome = gpuev__cu_primary_state(ordinal, &device, &active);
    if (outcome.status != GPUEV_OK || (unchanged && active && retained))
        return outcome;
    *out = GPUEV__NO_CONTEXT;
    if (!active && passive)
        return outcome;
    return retain_primary(primary, device, passive, out);
}

gpuev__outcome gpuev__cu_release_device(int ordinal)
{
    int device = 0;

    if ((size_t)ordinal >= GPUEV__COUNT(primaries) ||
        !atomic_exchange(&primaries[ordinal].retained, false))
        return gpuev__just(GPUEV_OK);

    gpuev__cu_code code = gpuev__cu.cuDeviceGet(&device, ordinal);
    if (code == 0)
        code = drop_reference(device);
    if (code != 0 && atomic_exchange(&primaries[ordinal].retained, true))
        drop_reference(device); /* another thread has taken a second one meanwhile */
    return gpuev__cu_outcome(code, "cuDevicePrimaryCtxRelease");
}
