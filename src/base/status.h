/* SPDX-License-Identifier: MIT */
/* The one list of errors, from which their names and their failed events are made. */
#ifndef GPUEV_STATUS_H
#define GPUEV_STATUS_H

#include "common.h"

/* The switch in names.c draws a warning if gpuev.h has a status that is not here. */
#define GPUEV__ERRORS(X)                                                                           \
    X(GPUEV_ERR_INVALID)                                                                           \
    X(GPUEV_ERR_NO_MEMORY)                                                                         \
    X(GPUEV_ERR_NO_GPU)                                                                            \
    X(GPUEV_ERR_NULL_EVENT)                                                                        \
    X(GPUEV_ERR_CONTEXT)                                                                           \
    X(GPUEV_ERR_LOST)                                                                              \
    X(GPUEV_ERR_FORKED)                                                                            \
    X(GPUEV_ERR_CAPTURED)                                                                          \
    X(GPUEV_ERR_NOT_TIMED)                                                                         \
    X(GPUEV_ERR_NOT_RECORDED)                                                                      \
    X(GPUEV_ERR_UNSUPPORTED)                                                                       \
    X(GPUEV_ERR_DRIVER)                                                                            \
    X(GPUEV_ERR_SYSTEM)                                                                            \
    X(GPUEV_ERR_SUPERSEDED)

/* A status and the driver's code behind it, or 0. Small enough to travel in a register. */
typedef struct gpuev__outcome {
    gpuev_status status;
    int code;
} gpuev__outcome;

static inline gpuev__outcome gpuev__just(gpuev_status status)
{
    return (gpuev__outcome){status, 0};
}

#endif
