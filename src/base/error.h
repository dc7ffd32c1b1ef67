/* SPDX-License-Identifier: MIT */
/* The calling thread's last error. It is for the user to read: no decision depends on it. */
#ifndef GPUEV_ERROR_H
#define GPUEV_ERROR_H

#include "status.h"

struct gpuev__error {
    int code;
    /* A host with no GPU gives the same reason for every event, so it names the text it wrote. */
    const void *author;
    uint64_t edition;
    char text[1024];
};

GPUEV__PRIVATE _Thread_local struct gpuev__error gpuev__last_error;

GPUEV__PRIVATE GPUEV__COLD GPUEV__PRINTF(2, 3) void gpuev__set_error(int code, const char *format,
                                                                     ...);

/* Each sets the last error. The first gives the status; the others give an outcome. */
#define GPUEV__FAIL(status, ...) (gpuev__set_error(0, __VA_ARGS__), (status))
#define GPUEV__FAILURE(status, code, ...)                                                          \
    (gpuev__set_error(code, __VA_ARGS__), (gpuev__outcome){status, code})
#define GPUEV__REFUSAL(status, ...) GPUEV__FAILURE(status, 0, __VA_ARGS__)

#define GPUEV__OUT_OF_MEMORY(what)                                                                 \
    GPUEV__FAIL(GPUEV_ERR_NO_MEMORY, "no host memory for " what ": free some, or raise the limit")

#define GPUEV__NULL_ARGUMENT(call, name)                                                           \
    GPUEV__FAIL(GPUEV_ERR_INVALID, "%s: %s is NULL; pass a valid pointer", call, name)

/* Why a driver is in its state. */
struct gpuev__reason {
    char cause[400];
    char remedy[400];
};

GPUEV__PRIVATE GPUEV__PRINTF(3, 4) void gpuev__set_reason(struct gpuev__reason *reason,
                                                          const char *remedy, const char *cause,
                                                          ...);

#endif
