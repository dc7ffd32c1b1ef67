/* SPDX-License-Identifier: MIT */
/* Refusing someone else's interprocess event, which the runtime can call finished too soon. */
#include "hip_backend.h"

/* Only an interprocess event has a handle for other processes. */
static gpuev__outcome hip_check_handle_call(gpuev__hip_event event)
{
    gpuev__hip_ipc_handle exported;

    if (gpuev__hip_api.hipIpcGetEventHandle(&exported, event) != 0)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_UNSUPPORTED,
                          "the handle is an interprocess event, which HIP can call finished while "
                          "its work runs: use HIP's own calls for it");
}

gpuev__outcome gpuev__hip_check_handle(gpuev__handle handle)
{
    GPUEV__HIP_RETURN_GUARDED(hip_check_handle_call((gpuev__hip_event)handle));
}
