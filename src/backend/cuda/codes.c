/* SPDX-License-Identifier: MIT */
/* From a driver code to a status and a sentence. */
#include "cuda_backend.h"

#define LOST_ADVICE "the context was reset or destroyed; free its events and make new ones"
#define CAPTURE_ADVICE "it would cross the edge of a graph capture; end the capture first"

static const struct meaning {
    gpuev__cu_code code;
    gpuev_status status;
    const char *advice;
} meanings[] = {
    {GPUEV__CU_INHERITED, GPUEV_ERR_FORKED,
     "the event belongs to the parent process; use it there, or exec in the child"},
    {GPUEV__CU_REPLACED, GPUEV_ERR_LOST, LOST_ADVICE},
    {GPUEV__CU_DEAD_CONTEXT, GPUEV_ERR_LOST, LOST_ADVICE},
    {GPUEV__CU_SHUT_DOWN, GPUEV_ERR_LOST,
     "the driver has shut down; finish GPU work before the process exits"},
    {GPUEV__CU_NO_MEMORY, GPUEV_ERR_NO_MEMORY,
     "the driver is out of memory; free events or GPU memory"},
    {GPUEV__CU_BAD_CONTEXT, GPUEV_ERR_CONTEXT,
     "there is no suitable context; make one current, or pass an explicit stream"},
    {GPUEV__CU_UNSUPPORTED, GPUEV_ERR_UNSUPPORTED, "this driver lacks the call; upgrade it"},
    {GPUEV__CU_CAPTURE_ISOLATION, GPUEV_ERR_CAPTURED, CAPTURE_ADVICE},
    {GPUEV__CU_CAPTURE_IMPLICIT, GPUEV_ERR_CAPTURED, CAPTURE_ADVICE},
    {GPUEV__CU_CAPTURED_EVENT, GPUEV_ERR_CAPTURED, CAPTURE_ADVICE},
    {0, GPUEV_ERR_DRIVER,
     "check the handles passed; if a kernel has faulted, the context is beyond use, so find the "
     "fault with compute-sanitizer and restart"},
};

gpuev__outcome gpuev__cu_failure(gpuev__cu_code code, const char *call)
{
    const struct meaning *meaning = meanings;
    const char *name = NULL;

    while (meaning->code != 0 && meaning->code != code)
        meaning++;
    if (code == GPUEV__CU_INHERITED || code == GPUEV__CU_REPLACED)
        return GPUEV__REFUSAL(meaning->status, "%s was not called: %s", call, meaning->advice);
    if (GPUEV__CU_TRY(gpuev__cu.cuGetErrorName, code, &name) != 0 || !name)
        name = "unnamed";
    return GPUEV__FAILURE(meaning->status, (int)code, "%s failed with CUDA error %u (%s): %s", call,
                          code, name, meaning->advice);
}
