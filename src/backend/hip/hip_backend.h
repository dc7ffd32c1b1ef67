/* SPDX-License-Identifier: MIT */
/* What the files of the HIP backend share. docs/hip.md has the reason for each guard. */
#ifndef GPUEV_HIP_BACKEND_H
#define GPUEV_HIP_BACKEND_H

#include "../state.h"
#include "symbols.h"

#define GPUEV__HIP_MEMBER(name, result, parameters) result(*name) parameters;
struct gpuev__hip_functions {
    GPUEV__HIP_SYMBOLS(GPUEV__HIP_MEMBER)
};

/* codes.c */

/* Complete and constant once a probe has said READY, and so is the driver's version. */
GPUEV__PRIVATE struct gpuev__hip_functions gpuev__hip_api;
GPUEV__PRIVATE struct gpuev__driver gpuev__hip_driver;

/* Sets the last error for any code but 0. Call it inside the guard. */
GPUEV__PRIVATE gpuev__outcome gpuev__hip_outcome(gpuev__hip_code code, const char *call);
GPUEV__PRIVATE gpuev_state gpuev__hip_diagnose(int code, struct gpuev__reason *why);

/* guard.c */

/* Has every later operation refused, once the process begins to exit. False if that fails. */
GPUEV__PRIVATE bool gpuev__hip_watch_exit(void);

struct gpuev__hip_guard {
    gpuev__hip_code last_error; /* the application's */
    gpuev__hip_capture_mode mode;
    int device; /* to go back to, or -1 */
};

/* Makes the runtime safe to call, or says why not. After success, gpuev__hip_leave() follows. */
GPUEV__PRIVATE gpuev__outcome gpuev__hip_enter(struct gpuev__hip_guard *guard);
/* Does nothing for a negative device. */
GPUEV__PRIVATE gpuev__outcome gpuev__hip_switch_device(struct gpuev__hip_guard *guard, int device);
GPUEV__PRIVATE void gpuev__hip_leave(const struct gpuev__hip_guard *guard);

/* The part of that which looks after the application's last error. */
GPUEV__PRIVATE void gpuev__hip_restore_error(gpuev__hip_code last_error);

/* As gpuev__hip_enter(), but it only tells, and sets no error. */
GPUEV__PRIVATE bool gpuev__hip_is_callable(void);

/* vendor.c */

GPUEV__PRIVATE const struct gpuev__vendor gpuev__amd;

/* operations.c */

GPUEV__PRIVATE const struct gpuev__backend gpuev__hip;

#endif
