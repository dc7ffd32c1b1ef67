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

const char *gpuev_feature_name(unsigned feature)
{
    static const char *const names[] = {"events",        "reset-guard",     "stream-context",
                                        "capture-guard", "external-events", "timing",
                                        "interprocess"};

    for (size_t i = 0; i < GPUEV__COUNT(names); i++)
        if (feature == 1u << i)
            return names[i];
    return NULL;
}

const char *gpuev_version(void)
{
    return GPUEV_VERSION;
}
