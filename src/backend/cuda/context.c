/* SPDX-License-Identifier: MIT */
/* Choosing a context, and deciding which default stream a thread means. */
#include "cuda_backend.h"

static gpuev__outcome ambiguous_stream(void)
{
    return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                          "this thread has no context, and others than device 0's are in use, so "
                          "a default stream could be any one's: make the context current, make the "
                          "event for a device, or pass an explicit stream");
}

static gpuev__outcome check_other_devices(void)
{
    for (int i = atomic_load(&gpuev__cu_driver.device_count) - 1; i > 0; i--) {
        int device = 0, active = 0;
        gpuev__outcome outcome = gpuev__cu_primary_state(i, &device, &active);

        if (outcome.status != GPUEV_OK)
            return outcome;
        if (active)
            return ambiguous_stream();
    }
    return gpuev__just(GPUEV_OK);
}

static gpuev__outcome check_guess(const struct gpuev__context *guess)
{
    return gpuev__cu_knows_another(guess) ? ambiguous_stream() : check_other_devices();
}

gpuev__outcome gpuev__cu_check_default_record(const struct gpuev__context *context)
{
    gpuev__outcome outcome = gpuev__check_one_copy(&gpuev__nvidia, &gpuev__cu_driver);
    gpuev__cu_context current = NULL;

    if (outcome.status != GPUEV_OK || !context->guessed)
        return outcome;

    gpuev__cu_code code = gpuev__cu.cuCtxGetCurrent(&current);
    return code == 0 && !current ? check_guess(context)
                                 : gpuev__cu_outcome(code, "cuCtxGetCurrent");
}

gpuev__outcome gpuev__cu_own_context_on(int ordinal, struct gpuev__context *out)
{
    gpuev__cu_context handle = NULL;
    gpuev__cu_code code = gpuev__cu.cuCtxGetCurrent(&handle);
    int device = ordinal;

    *out = GPUEV__NO_CONTEXT;
    if (code != 0 || !handle)
        return gpuev__cu_outcome(code, "cuCtxGetCurrent");
    code = gpuev__cu_if_supported(GPUEV__CU_TRY(gpuev__cu.cuCtxGetDevice, &device));
    /* A destroyed context stays current, and has no work. */
    if (code == GPUEV__CU_DEAD_CONTEXT || (code == 0 && device != ordinal))
        return gpuev__just(GPUEV_OK);
    return code == 0 ? gpuev__cu_outcome(gpuev__cu_identify(handle, out), "cuCtxGetId")
                     : gpuev__cu_failure(code, "cuCtxGetDevice");
}

static gpuev__outcome context_on(int ordinal, unsigned flags, struct gpuev__context *out)
{
    if (flags & GPUEV_PREFER_CURRENT) {
        gpuev__outcome outcome = gpuev__cu_own_context_on(ordinal, out);

        if (outcome.status != GPUEV_OK || out->handle)
            return outcome;
    }
    return gpuev__cu_primary_context(ordinal, flags, out);
}

/* Device 0's context, which is not created only to be refused. */
static gpuev__outcome guess_for_default_stream(unsigned flags, struct gpuev__context *out)
{
    gpuev__outcome outcome = gpuev__cu_primary_context(0, GPUEV_PASSIVE, out);

    if (outcome.status == GPUEV_OK && !out->handle)
        outcome = check_guess(out);
    if (outcome.status != GPUEV_OK || (flags & GPUEV_PASSIVE))
        return outcome;
    return gpuev__cu_primary_context(0, flags, out);
}

/* The context of the device that the flags name, or the current one, or else device 0's. */
static gpuev__outcome implied_context(unsigned flags, bool for_default_stream,
                                      struct gpuev__context *out)
{
    gpuev__cu_context handle = NULL;

    if (for_default_stream && gpuev__named_device(NULL, flags) >= 0)
        return context_on(gpuev__named_device(NULL, flags), flags, out);

    gpuev__cu_code code = gpuev__cu.cuCtxGetCurrent(&handle);
    if (code != 0)
        return gpuev__cu_failure(code, "cuCtxGetCurrent");
    if (handle)
        return gpuev__cu_outcome(gpuev__cu_identify(handle, out), "cuCtxGetId");

    gpuev__outcome outcome = for_default_stream ? guess_for_default_stream(flags, out)
                                                : gpuev__cu_primary_context(0, flags, out);
    out->guessed = true;
    return outcome;
}

gpuev__outcome gpuev__cu_existing_default(unsigned flags, struct gpuev__context *out)
{
    gpuev__outcome outcome = gpuev__check_one_copy(&gpuev__nvidia, &gpuev__cu_driver);

    if (outcome.status == GPUEV_OK)
        outcome = implied_context(flags | GPUEV_PASSIVE, true, out);
    if (outcome.status == GPUEV_OK && out->guessed)
        outcome = check_guess(out);
    if (outcome.status == GPUEV_OK && out->handle)
        gpuev__cu_note_context(out);
    return outcome;
}

gpuev__outcome gpuev__cu_check_default_stream(unsigned flags)
{
    struct gpuev__context context = GPUEV__NO_CONTEXT;

    return gpuev__cu_existing_default(flags, &context);
}

/* An event cannot do without a context. */
static gpuev__outcome require_context(gpuev__outcome found, const struct gpuev__context *context,
                                      int device)
{
    if (found.status != GPUEV_OK || context->handle)
        return found;
    return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                          "device %d has no context yet, and neither a passive call nor a "
                          "record creates one: let the program create it first",
                          device);
}

gpuev__outcome gpuev__cu_device_context(int device, unsigned flags, struct gpuev__context *out)
{
    if (device == GPUEV_DEVICE_CURRENT)
        return require_context(implied_context(flags, false, out), out, 0);
    return require_context(context_on(device, flags, out), out, device);
}

gpuev__outcome gpuev__cu_stream_context(gpuev__stream stream, unsigned flags,
                                        struct gpuev__context *out)
{
    gpuev__cu_context handle = NULL;

    if (gpuev__is_default_stream(stream))
        return require_context(implied_context(flags, true, out), out,
                               (int)gpuev__max(gpuev__named_device(stream, flags), 0));

    /*
     * For a green context's stream the newer call gives the primary context, whose events serve.
     * The older may refuse it, or give one that may be current in a single thread only.
     */
    struct CUgreenCtx_st *green = NULL;
    gpuev__cu_code code = GPUEV__CU_TRY(gpuev__cu.cuStreamGetCtx_v2, stream, &handle, &green);
    if (code == GPUEV__CU_UNSUPPORTED)
        code = GPUEV__CU_TRY(gpuev__cu.cuStreamGetCtx, stream, &handle);
    if (code == GPUEV__CU_UNSUPPORTED)
        return gpuev__cu_device_context(GPUEV_DEVICE_CURRENT, flags, out);
    return code == 0 ? gpuev__cu_outcome(gpuev__cu_identify(handle, out), "cuCtxGetId")
                     : gpuev__cu_failure(code, "cuStreamGetCtx");
}

gpuev__outcome gpuev__cu_enter_device(struct gpuev__cu_guard *guard, gpuev__stream stream,
                                      unsigned flags)
{
    int device = gpuev__named_device(stream, flags);
    struct gpuev__context context;

    *guard = (struct gpuev__cu_guard){GPUEV__CU_MODE_RELAXED, false};
    if (device < 0 || gpuev__driver_inherited(&gpuev__cu_driver))
        return gpuev__just(GPUEV_OK);

    gpuev__outcome found = gpuev__cu_device_context(device, flags, &context);
    if (found.status != GPUEV_OK)
        return found;
    return gpuev__cu_outcome(gpuev__cu_enter(guard, &context, GPUEV__CU_OWN_CONTEXT),
                             "cuCtxPushCurrent");
}
