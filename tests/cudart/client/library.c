/* SPDX-License-Identifier: MIT */
/*
 * Waits on the stand-in runtime, and says whether the calls were wrapped. The real gpuev cannot see
 * the stand-in's pending work, so each wait must still end in the runtime.
 */
#include "../stand_in.h"

#include <stdio.h>
#include <string.h>

int wait_in_library(void);

int wait_in_library(void)
{
    int host = RT_PAGEABLE, device = RT_DEVICE;

    if (cudaStreamSynchronize(NULL) != RUNTIME_ANSWER ||
        cudaEventSynchronize(NULL) != RUNTIME_ANSWER || cudaDeviceSynchronize() != RUNTIME_ANSWER ||
        cudaMemcpy_ptds(&host, &device, 1, RT_INFERRED) != RUNTIME_ANSWER)
        return puts("a wait was cut short"), 1;

    const char *made = take_calls();
    bool syncs = strstr(made, "query(1) cudaStreamSynchronize(0)");
    bool copies = strstr(made, "query(2) cudaMemcpy_ptds");
    printf("the waits are %s\n", syncs && copies ? "wrapped" : syncs || copies ? "mixed" : "plain");
    return 0;
}
