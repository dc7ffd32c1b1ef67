/* SPDX-License-Identifier: MIT */
/* What the files of the HIP backend share. docs/platforms.md has the reason for each guard. */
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

/* Has an exit wait for the operations under way, and refuse later ones. False if that fails. */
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

/* Gives the value of `expression`, an outcome, or else the guard's refusal. */
#define GPUEV__HIP_RETURN_GUARDED(expression)                                                      \
    struct gpuev__hip_guard guard;                                                                 \
    gpuev__outcome outcome = gpuev__hip_enter(&guard);                                             \
    if (outcome.status == GPUEV_OK) {                                                              \
        outcome = (expression);                                                                    \
        gpuev__hip_leave(&guard);                                                                  \
    }                                                                                              \
    return outcome

#define GPUEV__HIP_CALL(function, ...)                                                             \
    gpuev__hip_outcome(gpuev__hip_api.function(__VA_ARGS__), #function)

/* The legacy stream's own handle fails before 6.2, and null means the same. */
static inline gpuev__hip_stream gpuev__hip_stream_of(gpuev__stream stream)
{
    return stream == GPUEV_STREAM_LEGACY ? NULL : (gpuev__hip_stream)stream;
}

static inline gpuev__hip_event gpuev__hip_event_of(const struct gpuev__native *native)
{
    return (gpuev__hip_event)native->handle;
}

/* For a call that may say "not yet". */
static inline gpuev__outcome gpuev__hip_answer(gpuev__hip_code code, const char *call)
{
    return code == GPUEV__HIP_PENDING ? gpuev__just(GPUEV_PENDING) : gpuev__hip_outcome(code, call);
}

/* context.c */

GPUEV__PRIVATE gpuev__outcome gpuev__hip_device_context(int device, unsigned flags,
                                                        struct gpuev__context *out);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_stream_context(gpuev__stream stream, unsigned flags,
                                                        struct gpuev__context *out);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_check_default_stream(unsigned flags);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_enter_stream(struct gpuev__hip_guard *guard,
                                                      gpuev__stream stream, unsigned flags,
                                                      bool *capturing);

/* work.c */

GPUEV__PRIVATE gpuev__outcome gpuev__hip_find_work(gpuev__stream stream, unsigned flags,
                                                   struct gpuev__context out[2]);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_query_stream(const struct gpuev__work *work,
                                                      bool sync_if_idle);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_mark(const struct gpuev__work *work,
                                              struct gpuev__native *native, bool *exact);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_sync_device(const struct gpuev__work *work);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_release_device(int ordinal);
GPUEV__PRIVATE void gpuev__hip_side_effects(struct gpuev__native *native);

/* foreign.c */

GPUEV__PRIVATE gpuev__outcome gpuev__hip_check_handle(struct gpuev__native *native);
GPUEV__PRIVATE const atomic_uintptr_t *gpuev__hip_stamp(const struct gpuev__native *native);
GPUEV__PRIVATE gpuev__outcome gpuev__hip_learn_stamp(void);

/* vendor.c */

GPUEV__PRIVATE const struct gpuev__vendor gpuev__amd;

/* operations.c */

GPUEV__PRIVATE const struct gpuev__backend gpuev__hip;

#endif
