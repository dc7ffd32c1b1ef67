/* SPDX-License-Identifier: MIT */
/* What the files of the CUDA backend share: the driver's functions, and the guard around them. */
#ifndef GPUEV_CUDA_BACKEND_H
#define GPUEV_CUDA_BACKEND_H

#include "../state.h"
#include "symbols.h"

#define GPUEV__CU_MEMBER(name, required, parameters)                                               \
    gpuev__cu_code(GPUEV__DRIVER_CALL *name) parameters;
struct gpuev__cu_functions {
    GPUEV__CU_SYMBOLS(GPUEV__CU_MEMBER)
};

/* Calls an optional function. A missing one answers as one that the driver does not support. */
#define GPUEV__CU_TRY(function, ...)                                                               \
    ((function) ? (function)(__VA_ARGS__) : (gpuev__cu_code)GPUEV__CU_UNSUPPORTED)

/* codes.c */

/* Complete and constant once a probe has said READY. */
GPUEV__PRIVATE struct gpuev__cu_functions gpuev__cu;
GPUEV__PRIVATE struct gpuev__driver gpuev__cu_driver;

/* What the guard answers in the driver's place. Neither is reported as a driver code. */
enum { GPUEV__CU_INHERITED = 0x10000, GPUEV__CU_REPLACED };

/* Sets the last error for a code other than 0. The status is an error. */
GPUEV__PRIVATE GPUEV__COLD gpuev__outcome gpuev__cu_failure(gpuev__cu_code code, const char *call);

static inline gpuev__outcome gpuev__cu_outcome(gpuev__cu_code code, const char *call)
{
    return code == 0 ? gpuev__just(GPUEV_OK) : gpuev__cu_failure(code, call);
}

/* For a call that may say "not yet". */
static inline gpuev__outcome gpuev__cu_answer(gpuev__cu_code code, const char *call)
{
    return code == GPUEV__CU_PENDING ? gpuev__just(GPUEV_PENDING) : gpuev__cu_outcome(code, call);
}

/* For a guard: a driver that lacks the call is no failure. */
static inline gpuev__cu_code gpuev__cu_if_supported(gpuev__cu_code code)
{
    return code == GPUEV__CU_UNSUPPORTED ? 0 : code;
}

GPUEV__PRIVATE gpuev_state gpuev__cu_diagnose(int code, struct gpuev__reason *why);

/* vendor.c */

GPUEV__PRIVATE const struct gpuev__vendor gpuev__nvidia;

/* features.c */

GPUEV__PRIVATE unsigned gpuev__cu_features(void);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_device_info(int ordinal, struct gpuev__device_info *out);

/* primary.c */

GPUEV__PRIVATE gpuev__cu_code gpuev__cu_identify(gpuev__cu_context handle,
                                                 struct gpuev__context *out);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_primary_state(int ordinal, int *device, int *active);
/* With GPUEV_PASSIVE, a device that has no context gives one with no handle. */
GPUEV__PRIVATE gpuev__outcome gpuev__cu_primary_context(int ordinal, unsigned flags,
                                                        struct gpuev__context *out);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_release_device(int ordinal);

/* known.c */

GPUEV__PRIVATE void gpuev__cu_note_context(const struct gpuev__context *context);
GPUEV__PRIVATE bool gpuev__cu_knows_another(const struct gpuev__context *than);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_find_owners(struct gpuev__native *wrapped);

/* context.c */

GPUEV__PRIVATE gpuev__outcome gpuev__cu_device_context(int device, unsigned flags,
                                                       struct gpuev__context *out);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_stream_context(gpuev__stream stream, unsigned flags,
                                                       struct gpuev__context *out);
/* The thread's context if it is on that device, and otherwise one with no handle. */
GPUEV__PRIVATE gpuev__outcome gpuev__cu_own_context_on(int ordinal, struct gpuev__context *out);
/* The context whose default streams a call means. It has no handle if none exists. */
GPUEV__PRIVATE gpuev__outcome gpuev__cu_existing_default(unsigned flags,
                                                         struct gpuev__context *out);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_check_default_stream(unsigned flags);
/* The same for a record, where the event's context stands in if the thread has none. */
GPUEV__PRIVATE gpuev__outcome gpuev__cu_check_default_record(const struct gpuev__context *context);

/* work.c */

GPUEV__PRIVATE gpuev__outcome gpuev__cu_find_work(gpuev__stream stream, unsigned flags,
                                                  struct gpuev__context out[2]);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_query_stream(const struct gpuev__work *work,
                                                     bool sync_if_idle);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_mark(const struct gpuev__work *work,
                                             struct gpuev__native *native, bool *exact);
GPUEV__PRIVATE gpuev__outcome gpuev__cu_sync_device(const struct gpuev__work *work);

/* operations.c */

GPUEV__PRIVATE const struct gpuev__backend gpuev__cuda;

/* ---- The guard ---- */

/* What a call needs beyond the checks for a fork and a reset, which every call gets. */
enum {
    GPUEV__CU_SPARE_CAPTURES = 1, /* it would invalidate any thread's global-mode capture */
    GPUEV__CU_OWN_CONTEXT = 2,    /* it acts on the current context, which must be this one */
    GPUEV__CU_ANY_CONTEXT = 4     /* it needs a current context; this one, if there is none */
};

struct gpuev__cu_guard {
    unsigned mode; /* the capture mode to restore */
    bool pushed;
};

GPUEV__INLINE gpuev__cu_code gpuev__cu_check_id(const struct gpuev__context *context)
{
    unsigned long long id = context->id;
    gpuev__cu_code code =
        id == GPUEV__NO_ID ? 0 : gpuev__cu_if_supported(gpuev__cu.cuCtxGetId(context->handle, &id));

    return code == 0 && id != context->id ? GPUEV__CU_REPLACED : code;
}

/* Makes the driver safe to call, or says why it is not. Either way, gpuev__cu_leave() follows. */
GPUEV__INLINE gpuev__cu_code gpuev__cu_enter(struct gpuev__cu_guard *guard,
                                             const struct gpuev__context *context, unsigned needs)
{
    gpuev__cu_code code;

    *guard = (struct gpuev__cu_guard){GPUEV__CU_MODE_RELAXED, false};
    /* In a child the driver answers for inherited events, falsely. */
    if (gpuev__driver_inherited(&gpuev__cu_driver))
        return GPUEV__CU_INHERITED;
    /* After a reset it crashes on them. */
    code = gpuev__cu_check_id(context);
    for (const struct gpuev__context *owner = context->owners; code == 0 && owner && owner->handle;
         owner++)
        code = gpuev__cu_check_id(owner);
    if (code == 0 && (needs & GPUEV__CU_SPARE_CAPTURES))
        code = gpuev__cu_if_supported(
            GPUEV__CU_TRY(gpuev__cu.cuThreadExchangeStreamCaptureMode, &guard->mode));
    if (code == 0 && (needs & (GPUEV__CU_OWN_CONTEXT | GPUEV__CU_ANY_CONTEXT)) && context->handle) {
        gpuev__cu_context now = NULL;

        code = gpuev__cu.cuCtxGetCurrent(&now);
        if (code == 0 && (needs & GPUEV__CU_OWN_CONTEXT ? now != context->handle : !now)) {
            code = gpuev__cu.cuCtxPushCurrent_v2(context->handle);
            guard->pushed = code == 0;
        }
    }
    return code;
}

/* Leaves the thread as it was found. Nothing more can be done if the driver refuses. */
GPUEV__INLINE void gpuev__cu_leave(struct gpuev__cu_guard *guard)
{
    gpuev__cu_context popped;

    if (guard->pushed)
        gpuev__cu.cuCtxPopCurrent_v2(&popped);
    if (guard->mode != GPUEV__CU_MODE_RELAXED)
        gpuev__cu.cuThreadExchangeStreamCaptureMode(&guard->mode);
}

/* context.c. Makes current the device that the flags name for a stream, if any. A leave follows. */
GPUEV__PRIVATE gpuev__outcome gpuev__cu_enter_device(struct gpuev__cu_guard *guard,
                                                     gpuev__stream stream, unsigned flags);

/* Sets `code` to the guard's refusal, or else to the value of `call`. */
#define GPUEV__CU_GUARDED(code, context, needs, call)                                              \
    do {                                                                                           \
        struct gpuev__cu_guard guard_;                                                             \
        (code) = gpuev__cu_enter(&guard_, context, needs);                                         \
        if ((code) == 0)                                                                           \
            (code) = (call);                                                                       \
        gpuev__cu_leave(&guard_);                                                                  \
    } while (0)

#endif
