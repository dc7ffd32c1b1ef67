/* SPDX-License-Identifier: MIT */
/* The names of the public constants. */
#include "status.h"

const char *gpuev_status_name(gpuev_status status)
{
#define STATUS_NAME(constant)                                                                      \
    case constant:                                                                                 \
        return #constant;
    switch (status) {
        STATUS_NAME(GPUEV_OK)
        STATUS_NAME(GPUEV_PENDING)
        GPUEV__ERRORS(STATUS_NAME)
    }
    return "unknown";
}

const char *gpuev_state_name(gpuev_state state)
{
    static const char *const names[] = {"ready",  "uninitialized", "disabled",   "no-driver",
                                        "stub",   "no-device",     "bad-driver", "init-failed",
                                        "forked", "misconfigured"};

    return (size_t)state < GPUEV__COUNT(names) ? names[state] : "unknown";
}

const char *gpuev_version(void)
{
    return GPUEV_VERSION;
}
