/* SPDX-License-Identifier: MIT */
/* Refusing someone else's interprocess event, which the runtime can call finished too soon. */
#include "hip_backend.h"

#include <string.h>

/* An event is a C++ object, whose first word tells its class. */
static uintptr_t hip_class_of(gpuev__hip_event event)
{
    uintptr_t word;

    memcpy(&word, event, sizeof word);
    return word;
}

/* Gives 0 if no such event can be made. One that is never used takes nothing from the system. */
static uintptr_t hip_class_for(unsigned flags)
{
    gpuev__hip_event sample;

    if (gpuev__hip_api.hipEventCreateWithFlags(&sample, flags) != 0)
        return 0;

    uintptr_t word = hip_class_of(sample);
    gpuev__hip_api.hipEventDestroy(sample);
    return word;
}

/* Never true in a runtime whose first word does not tell the two kinds apart. */
static bool hip_has_interprocess_class(gpuev__hip_event event)
{
    static _Atomic uintptr_t known; /* or 0; orders nothing */
    uintptr_t word = gpuev__load_relaxed(&known);

    if (word == 0) {
        word = hip_class_for(GPUEV__HIP_EVENT_UNTIMED | GPUEV__HIP_EVENT_INTERPROCESS);
        if (word == 0 || word == hip_class_for(GPUEV__HIP_EVENT_UNTIMED))
            return false;
        gpuev__store_relaxed(&known, word);
    }
    return hip_class_of(event) == word;
}

/*
 * Only an interprocess event can be exported, so that is the proof. But an export makes this
 * process the event's owner, which may not open it again, so the class is looked at first.
 */
static gpuev__outcome hip_check_handle_call(gpuev__hip_event event)
{
    gpuev__hip_ipc_handle exported;

    if (!hip_has_interprocess_class(event) &&
        gpuev__hip_api.hipIpcGetEventHandle(&exported, event) != 0)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_UNSUPPORTED,
                          "the handle is an interprocess event, which HIP can call finished while "
                          "its work runs: use HIP's own calls for it");
}

gpuev__outcome gpuev__hip_check_handle(gpuev__handle handle)
{
    GPUEV__HIP_RETURN_GUARDED(hip_check_handle_call((gpuev__hip_event)handle));
}
