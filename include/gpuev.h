/* SPDX-License-Identifier: MIT */
/*
 * gpuev: GPU events with no link-time CUDA dependency.
 *
 * The NVIDIA driver is opened at first use. Where there is no usable GPU, constructors give the
 * null event, a NULL pointer that is always ready, and the same calls go on working.
 *
 * With GPUEV_HIP, a call is about AMD's HIP runtime instead, and its streams and handles are HIP's;
 * gpuev_hip.h spares the casts. That has been tested on AMD's runtime with a simulated device,
 * never on AMD hardware.
 *
 * Any call may run in any thread, beside any other call on the same object, except that a free
 * or a detach is the last use of an object, and a record into a graph capture overlaps no other
 * call on its event. Unknown flags, flags that do not fit a call and NULL output pointers give
 * GPUEV_ERR_INVALID, with or without a GPU. After any failure, gpuev_last_error() says why.
 *
 * The manual pages of section 3 are generated from the comments on the calls below. Every call
 * exists since 0.1.0 unless its comment says otherwise.
 */
#ifndef GPUEV_H
#define GPUEV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPUEV_VERSION "0.2.0"

/* A copy compiled with GPUEV_EMBED exports nothing, and its callers bind to that copy alone. */
#if defined(_WIN32) && defined(GPUEV__EXPORTING)
#define GPUEV_API __declspec(dllexport)
#elif defined(_WIN32) || defined(__CYGWIN__) || !(defined(__GNUC__) || defined(__clang__))
#define GPUEV_API
#elif defined(GPUEV_EMBED)
#define GPUEV_API __attribute__((visibility("hidden")))
#else
#define GPUEV_API __attribute__((visibility("default")))
#endif

#if defined(__GNUC__) || defined(__clang__)
#define GPUEV_CHECKED GPUEV_API __attribute__((warn_unused_result))
#define GPUEV__TYPE_OF __typeof__
#elif defined(__cplusplus)
#define GPUEV_CHECKED GPUEV_API
#define GPUEV__TYPE_OF decltype
#else
#define GPUEV_CHECKED GPUEV_API
#define GPUEV__TYPE_OF typeof /* C23, and needed for GPUEV_DRIVER_FN alone */
#endif

#ifdef __cplusplus
#define GPUEV__CAST(type, value) (reinterpret_cast<type>(value))
#define GPUEV__NUMBER(type, value) (static_cast<type>(value))
extern "C" {
#else
#define GPUEV__CAST(type, value) ((type)(value))
#define GPUEV__NUMBER(type, value) ((type)(value))
#endif
#if defined(__cplusplus) && (__cplusplus >= 201103L || defined(_MSC_VER))
#define GPUEV__CONSTEXPR constexpr
#else
#define GPUEV__CONSTEXPR
#endif
#define GPUEV__STREAM(number) GPUEV__CAST(struct CUstream_st *, GPUEV__NUMBER(intptr_t, number))

/* The tags behind CUstream and cudaStream_t, and behind CUevent and cudaEvent_t. */
struct CUstream_st;
struct CUevent_st;

typedef struct gpuev_event gpuev_event;
typedef struct gpuev_pool gpuev_pool;
typedef struct gpuev_queue gpuev_queue;

typedef enum gpuev_status {
    GPUEV_OK = 0,                 /* done; for a query or a wait, ready */
    GPUEV_PENDING = 1,            /* not finished yet, or the timeout passed */
    GPUEV_ERR_INVALID = -1,       /* bad argument, flag or device ordinal */
    GPUEV_ERR_NO_MEMORY = -2,     /* a host or driver allocation failed */
    GPUEV_ERR_NO_GPU = -3,        /* the call needs a GPU and none is usable */
    GPUEV_ERR_NULL_EVENT = -4,    /* a null or host event cannot do this truthfully */
    GPUEV_ERR_CONTEXT = -5,       /* no context, or two that must match do not */
    GPUEV_ERR_LOST = -6,          /* the context was reset or destroyed, or the driver shut down */
    GPUEV_ERR_FORKED = -7,        /* the object, or the driver, belongs to the parent process */
    GPUEV_ERR_CAPTURED = -8,      /* the call would cross the edge of a graph capture */
    GPUEV_ERR_NOT_TIMED = -9,     /* the event was made without GPUEV_TIMING */
    GPUEV_ERR_NOT_RECORDED = -10, /* elapsed time of an event that was never recorded */
    GPUEV_ERR_UNSUPPORTED = -11,  /* this driver or device lacks the call */
    GPUEV_ERR_DRIVER = -12,       /* any other driver error, such as a kernel fault */
    GPUEV_ERR_SYSTEM = -13,       /* an operating-system call failed */
    GPUEV_ERR_SUPERSEDED = -14    /* recorded again before the awaited record was seen finished */
} gpuev_status;

typedef enum gpuev_state {
    GPUEV_STATE_READY = 0,         /* initialised, with at least one device */
    GPUEV_STATE_UNINITIALIZED = 1, /* passive probe: loaded, and nobody has initialised it */
    GPUEV_STATE_DISABLED = 2,      /* GPUEV_MODE=off */
    GPUEV_STATE_NO_DRIVER = 3,     /* no library was found */
    GPUEV_STATE_STUB = 4,          /* only the toolkit's stub was found */
    GPUEV_STATE_NO_DEVICE = 5,     /* the driver sees no device */
    GPUEV_STATE_BAD_DRIVER = 6,    /* found, but it does not load or lacks a required symbol */
    GPUEV_STATE_INIT_FAILED = 7,   /* cuInit gave any other error, hung or crashed */
    GPUEV_STATE_FORKED = 8,        /* child of a process that had a working driver */
    GPUEV_STATE_MISCONFIGURED = 9  /* a GPUEV_ variable, or the probe's flags, make no sense */
} gpuev_state;

/* Flags. Bits 0 to 3 stay unused, so that CUDA's own flags, passed by mistake, are refused. */
#define GPUEV_TIMING (1u << 4)        /* keep timestamps; makes a record several times slower */
#define GPUEV_BLOCKING_SYNC (1u << 5) /* gpuev_event_sync() sleeps instead of spinning */
#define GPUEV_INTERPROCESS (1u << 6)  /* may be exported; not with GPUEV_TIMING */
#define GPUEV_EXTERNAL (1u << 7)      /* in a capture, records and waits become external nodes */
#define GPUEV_REQUIRE_GPU (1u << 8)   /* GPUEV_ERR_NO_GPU instead of the null event */
#define GPUEV_PASSIVE (1u << 9)       /* never call cuInit, never create a context */
#define GPUEV_RETRY (1u << 10)        /* probes only: forget an earlier failure and try again */

/* Since 0.2.0. */
#define GPUEV_FRUGAL (1u << 11)     /* waits and queues spend the least CPU on it */
#define GPUEV_HOST_CLOCK (1u << 12) /* a host event, not the null one; needs GPUEV_TIMING */
#define GPUEV_HIP (1u << 13)        /* the call is about AMD's HIP runtime, not CUDA */

/* Since 0.3.0. */
#define GPUEV_CUDA (1u << 14) /* the call is about CUDA, and nothing else */

/*
 * A default stream is that of device n, whatever is current. It is a constant if n is one, and it
 * evaluates n once. Since 0.3.0.
 */
#if defined(__GNUC__) && !defined(__cplusplus)
#define GPUEV_ON_DEVICE(n) (__builtin_constant_p(n) ? GPUEV__ON_DEVICE(n) : gpuev__on_device(n))
#else
#define GPUEV_ON_DEVICE(n) gpuev__on_device(n)
#endif
#define GPUEV__BAD_DEVICE (1u << 24)
#define GPUEV__ON_DEVICE(n)                                                                        \
    (GPUEV__NUMBER(uint64_t, n) < 255 ? (GPUEV__NUMBER(unsigned, n) + 1) << 16 : GPUEV__BAD_DEVICE)
static inline GPUEV__CONSTEXPR unsigned gpuev__on_device(int64_t n)
{
    return GPUEV__ON_DEVICE(n);
}

#define GPUEV_DEVICE_HOST (-1) /* work on the CPU: always gives the null event, or a host event */
#define GPUEV_DEVICE_CURRENT (-2) /* the thread's current context, or else device 0 */

/* NULL, GPUEV_STREAM_LEGACY and GPUEV_STREAM_PER_THREAD are the default streams. */
#define GPUEV_STREAM_HOST GPUEV__STREAM(-1) /* the calling thread */
#define GPUEV_STREAM_LEGACY GPUEV__STREAM(1)
#define GPUEV_STREAM_PER_THREAD GPUEV__STREAM(2)

#define GPUEV_FOREVER (-1)

/* What a driver or a device can do. Since 0.2.0. */
#define GPUEV_FEATURE_EVENTS (1u << 0)          /* all that is not listed below */
#define GPUEV_FEATURE_RESET_GUARD (1u << 1)     /* a device reset gives GPUEV_ERR_LOST */
#define GPUEV_FEATURE_STREAM_CONTEXT (1u << 2)  /* a stream's own context is found */
#define GPUEV_FEATURE_CAPTURE_GUARD (1u << 3)   /* no call invalidates a graph capture */
#define GPUEV_FEATURE_EXTERNAL_EVENTS (1u << 4) /* GPUEV_EXTERNAL */
#define GPUEV_FEATURE_TIMING (1u << 5)          /* GPUEV_TIMING */
#define GPUEV_FEATURE_INTERPROCESS (1u << 6)    /* GPUEV_INTERPROCESS */

/* ---- Driver and errors ---- */

/**
 * Find out whether a GPU is usable.
 *
 * Loads the driver and initialises it, which can take some hundred milliseconds, once. It
 * creates no context. With GPUEV_PASSIVE it only loads, and gives GPUEV_STATE_READY if someone
 * else has initialised the driver. A failure is remembered until a probe with GPUEV_RETRY. With
 * GPUEV_HIP it asks about AMD's runtime, which has a state of its own and cannot be started a
 * second time. Any other flag gives GPUEV_STATE_MISCONFIGURED, for that call alone.
 *
 * Any state but GPUEV_STATE_READY sets gpuev_last_error() and gpuev_last_driver_code().
 */
GPUEV_API gpuev_state gpuev_probe(unsigned flags);

/**
 * Probe in a child process.
 *
 * A driver that hangs or crashes cannot take the caller along, and the caller's own driver stays
 * uninitialised, so it can still fork GPU workers. The flags are as for gpuev_probe(), and the
 * timeout as for gpuev_event_wait(). A hang or a crash gives GPUEV_STATE_INIT_FAILED. Any failure
 * is remembered, so constructors fall back; GPUEV_STATE_READY is not, and the first use will
 * initialise the driver here.
 *
 * A state that this process knows already is returned as it is. So is a failure of its own cuInit,
 * even with GPUEV_RETRY, since a child could not try again.
 *
 * It calls fork, so the host's fork handlers run, and the host may get a SIGCHLD. It works whatever
 * the host does with that signal, and leaves no zombie. Windows has no fork, and there it is
 * gpuev_probe(), with no timeout. Since 0.2.0.
 */
GPUEV_API gpuev_state gpuev_probe_isolated(unsigned flags, int64_t timeout_ns);

/**
 * Tell whether a probe finds a usable GPU.
 *
 * True if gpuev_probe() with these flags gives GPUEV_STATE_READY.
 */
GPUEV_API bool gpuev_available(unsigned flags);

/**
 * Count the usable devices.
 *
 * Gives 0 unless gpuev_probe() with these flags gives GPUEV_STATE_READY.
 */
GPUEV_API int gpuev_device_count(unsigned flags);

/**
 * Name a driver state.
 *
 * Gives a static string such as "ready" or "no-driver", or "unknown" for any other value.
 */
GPUEV_API const char *gpuev_state_name(gpuev_state state);

/**
 * Explain the driver's state.
 *
 * Writes "STATE: CAUSE. Remedy: REMEDY." into buf; a ready driver has no remedy. Like snprintf,
 * it writes at most size bytes and returns the length of the whole text. Loads the driver, but
 * never initialises it.
 */
GPUEV_API size_t gpuev_describe(char *buf, size_t size);

/**
 * Explain either vendor's state.
 *
 * As gpuev_describe(). The flags of this and every other call that ends in "_for" are 0 for CUDA or
 * GPUEV_HIP; any other is an error. Since 0.2.0.
 */
GPUEV_API size_t gpuev_describe_for(unsigned flags, char *buf, size_t size);

/**
 * Give the cause of the driver's state.
 *
 * Probes as gpuev_probe() does with these flags, and writes the CAUSE of gpuev_describe(), as
 * snprintf would. Since 0.2.0.
 */
GPUEV_API size_t gpuev_driver_cause(unsigned flags, char *buf, size_t size);

/**
 * Give the remedy for the driver's state.
 *
 * As gpuev_driver_cause(), with the REMEDY, which is empty for a ready driver. Since 0.2.0.
 */
GPUEV_API size_t gpuev_driver_remedy(unsigned flags, char *buf, size_t size);

/**
 * Tell what the driver can do.
 *
 * Probes as gpuev_probe() does with these flags, and gives the GPUEV_FEATURE_ bits of the driver
 * that is loaded, even if it has no device; or 0 if this process can use none. Since 0.2.0.
 */
GPUEV_API unsigned gpuev_driver_features(unsigned flags);

/**
 * Name a feature.
 *
 * Gives a static string such as "timing" for one GPUEV_FEATURE_ bit, and NULL for any other value.
 * Since 0.2.0.
 */
GPUEV_API const char *gpuev_feature_name(unsigned feature);

/**
 * Name a device.
 *
 * Writes at most size bytes of the name, of which 256 always suffice. The device is an ordinal. It
 * probes, taking GPUEV_PASSIVE and GPUEV_HIP, and creates no context. With no usable GPU it gives
 * GPUEV_ERR_NO_GPU or GPUEV_ERR_FORKED. Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_name(int device, unsigned flags, char *buf, size_t size);

/**
 * Tell what a device can do.
 *
 * Stores the driver's GPUEV_FEATURE_ bits, less any that this device lacks. Otherwise as
 * gpuev_device_name(). Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_features(int device, unsigned flags, unsigned *features);

/**
 * Drop gpuev's reference to a device's primary context.
 *
 * Making an event for a device keeps that context, and all its memory, alive; with GPUEV_PASSIVE it
 * does so only on a driver that lacks GPUEV_FEATURE_RESET_GUARD. This drops that one reference and
 * no one else's. If it was the last, the effect is that of a reset: free the device's events first,
 * or they give GPUEV_ERR_LOST. With no reference, no GPU or GPUEV_DEVICE_HOST it does nothing.
 * Never loads the driver. Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_release(int device);

/**
 * Name the driver file that was loaded.
 *
 * Gives a string that lasts as long as the process, or NULL if no driver is loaded. Loads the
 * driver, but never initialises it.
 */
GPUEV_API const char *gpuev_driver_path(void);

/**
 * Name the file that was loaded for either vendor.
 *
 * As gpuev_driver_path(), with the flags of gpuev_describe_for(). Since 0.2.0.
 */
GPUEV_API const char *gpuev_driver_path_for(unsigned flags);

/**
 * Give the CUDA version that the driver supports.
 *
 * Gives 13000 for 13.0, or 0 with no driver. Loads the driver, but never initialises it.
 */
GPUEV_API int gpuev_driver_version(void);

/**
 * Give either vendor's version.
 *
 * As gpuev_driver_version(), with the flags of gpuev_describe_for(). HIP's is such as 60342134 for
 * 6.3, and is 0 until its state is ready, since asking would initialise it. Since 0.2.0.
 */
GPUEV_API int gpuev_driver_version_for(unsigned flags);

typedef void (*gpuev_fn)(void);

/**
 * Look up any driver function.
 *
 * The name is the exact exported one, such as "cuMemAlloc_v2". Gives NULL, and sets
 * gpuev_last_error(), if there is no driver or no such symbol. Cast the result to the function's
 * type; with cuda.h included, GPUEV_DRIVER_FN(cuMemAlloc) picks both the name and the type.
 * Loads the driver, but never initialises it.
 */
GPUEV_API gpuev_fn gpuev_driver_symbol(const char *name);

/**
 * Look up a function of either vendor.
 *
 * As gpuev_driver_symbol(), with the flags of gpuev_describe_for(). Since 0.2.0.
 */
GPUEV_API gpuev_fn gpuev_driver_symbol_for(unsigned flags, const char *name);

#define GPUEV__TEXT(name) #name
#define GPUEV_DRIVER_FN(name)                                                                      \
    GPUEV__CAST(GPUEV__TYPE_OF(&(name)), gpuev_driver_symbol(GPUEV__TEXT(name)))

/**
 * Give the version of the library.
 *
 * This is the library that is running; GPUEV_VERSION is the header that was compiled against.
 */
GPUEV_API const char *gpuev_version(void);

/**
 * Name a status.
 *
 * Gives the constant's name as a static string, or "unknown" for any other value.
 */
GPUEV_API const char *gpuev_status_name(gpuev_status status);

/**
 * Explain this thread's last failure, fallback or timeout.
 *
 * Gives the cause and the remedy, or "" if there has been none. The text belongs to the thread
 * and lasts until its next failure. Success does not clear it.
 */
GPUEV_API const char *gpuev_last_error(void);

/**
 * Give the driver's own code for this thread's last failure.
 *
 * Gives the CUresult or hipError_t behind gpuev_last_error(), or 0 if the driver did not report
 * that failure.
 */
GPUEV_API int gpuev_last_driver_code(void);

/* ---- Events ---- */

/**
 * Make an event for a device.
 *
 * The device is an ordinal, for its primary context, or GPUEV_DEVICE_CURRENT or
 * GPUEV_DEVICE_HOST. Takes any flag but GPUEV_RETRY. Initialises the driver and creates the
 * context if needed; with GPUEV_PASSIVE, a missing context gives GPUEV_ERR_CONTEXT instead. HIP has
 * no interprocess or external events, which give GPUEV_ERR_UNSUPPORTED. The event is ready until it
 * is recorded. Release it with gpuev_event_free().
 *
 * With no usable GPU it succeeds and gives the null event, unless a GPU is required or gpuev is
 * misconfigured (GPUEV_ERR_NO_GPU), or the GPU belongs to the parent process (GPUEV_ERR_FORKED).
 *
 * With GPUEV_HOST_CLOCK, any constructor that would give the null event gives a host event, so that
 * gpuev_event_elapsed() works on every host. It is always ready, unless a record has failed, and a
 * record notes the monotonic clock. It has no native handle, and must be freed. The flag needs
 * GPUEV_TIMING, and changes nothing about a GPU's event.
 *
 * A constructor that fails never leaves NULL, which would read as ready. It leaves a failed
 * event, on which every call repeats the status, and which needs no free.
 */
GPUEV_CHECKED gpuev_status gpuev_event_new(gpuev_event **out, int device, unsigned flags);

/**
 * Make an event that covers the work queued on a stream so far.
 *
 * As gpuev_event_new() in the stream's context, then gpuev_event_record(). GPUEV_STREAM_HOST
 * always gives the null event. With no usable GPU, so does a default stream, unless someone has
 * initialised a driver; that case, and any explicit stream, gives GPUEV_ERR_NO_GPU.
 *
 * In a thread with no context, a default stream is device 0's as long as no other context is known
 * to be in use. After that it gives GPUEV_ERR_CONTEXT.
 */
GPUEV_CHECKED gpuev_status gpuev_event_new_recorded(gpuev_event **out, struct CUstream_st *stream,
                                                    unsigned flags);

/**
 * Take ownership of a CUevent or cudaEvent_t.
 *
 * The flags tell how the handle was made. gpuev_event_free() destroys it; after a failure the
 * caller still owns it. A NULL handle gives the null event, and any other gives GPUEV_ERR_NO_GPU
 * with no usable GPU. The event is shared, so every query asks the driver, and it has no guard
 * against a reset, because its context is unknown.
 */
GPUEV_CHECKED gpuev_status gpuev_event_adopt(gpuev_event **out, struct CUevent_st *native,
                                             unsigned flags);

/**
 * Wrap a CUevent or cudaEvent_t that someone else owns.
 *
 * As gpuev_event_adopt(), but gpuev_event_free() leaves the handle alone. The handle must
 * outlive the event, and any queue entry for it.
 */
GPUEV_CHECKED gpuev_status gpuev_event_borrow(gpuev_event **out, struct CUevent_st *native,
                                              unsigned flags);

/**
 * Give an event's native handle.
 *
 * The event keeps ownership, and is shared from now on: every query asks the driver, and a pool
 * does not take it back. A null, host or failed event gives NULL.
 */
GPUEV_API struct CUevent_st *gpuev_event_native(gpuev_event *event);

/**
 * Free an event, but keep its native handle.
 *
 * The caller gets whatever ownership the event had. A null or failed event gives NULL. So do a host
 * event and one that a queue still holds; those stay as they were, and must still be freed.
 */
GPUEV_API struct CUevent_st *gpuev_event_detach(gpuev_event *event);

/**
 * Free an event.
 *
 * Never waits for the work and never disturbs it. Safe on a null or failed event, after a reset,
 * in a forked child and at exit. Leaves gpuev_last_error() and errno as they were, and is no
 * cancellation point; nor are the other frees.
 *
 * A graph crashes without its external events. So the native handle of a GPUEV_EXTERNAL event is
 * kept, until its context ends, once it has been used in a capture or anyone else has had it. To
 * destroy it sooner, take it with gpuev_event_detach() and do so after the graph's last launch.
 */
GPUEV_API void gpuev_event_free(gpuev_event *event);

/**
 * Make an event stand for the work queued on a stream so far.
 *
 * This replaces the event's earlier record. A default stream is that of the current context, or
 * of the event's context if the thread has none. A stream of another context gives
 * GPUEV_ERR_CONTEXT. So does a default stream that is in doubt: when the event's device 0 was only
 * a guess and another context is in use, or when a second copy of the driver is. GPUEV_STREAM_HOST
 * gives GPUEV_ERR_INVALID. After any failure, queries and waits repeat that failure until a record
 * succeeds.
 *
 * On the null event it does nothing, unless the stream may hold GPU work: an explicit stream, or
 * a default one once anyone has initialised the driver, gives GPUEV_ERR_NULL_EVENT. A host event
 * takes and refuses the same streams, GPUEV_STREAM_HOST among the first, and its failure sticks.
 */
GPUEV_CHECKED gpuev_status gpuev_event_record(gpuev_event *event, struct CUstream_st *stream);

/**
 * Record on a stream whose vendor is known.
 *
 * As gpuev_event_record(), where the stream must be of the event's vendor, and the null event has
 * to allow for both. With GPUEV_HIP here, a CUDA event gives GPUEV_ERR_INVALID, and the null event
 * considers HIP's work alone, as does a host event. With 0 the two calls are the same. Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_event_record_for(unsigned flags, gpuev_event *event,
                                                  struct CUstream_st *stream);

/**
 * Ask whether the recorded work has finished.
 *
 * Gives GPUEV_OK or GPUEV_PENDING without blocking. A null event and one never recorded are
 * ready. Once a record is seen finished, the answer is remembered until the next record, and the
 * driver is not asked again unless the event is shared.
 *
 * Fails with GPUEV_ERR_DRIVER after a kernel fault, GPUEV_ERR_LOST after a reset,
 * GPUEV_ERR_FORKED in a forked child, and GPUEV_ERR_CAPTURED if the last record went into a graph
 * capture. It never invalidates a capture, in any thread.
 */
GPUEV_CHECKED gpuev_status gpuev_event_query(gpuev_event *event);

/**
 * Block in the driver until the recorded work has finished.
 *
 * Spins on a core, or sleeps if the event has GPUEV_BLOCKING_SYNC. A HIP event is polled instead.
 * There is no timeout; see gpuev_event_wait(). A null event returns at once. Fails as
 * gpuev_event_query() does.
 */
GPUEV_CHECKED gpuev_status gpuev_event_sync(gpuev_event *event);

/**
 * Measure the time between two records.
 *
 * Stores nanoseconds, negative if end came first, on GPUEV_OK alone. Does not block: unfinished
 * events give GPUEV_PENDING. Fails as gpuev_event_query() does, and with GPUEV_ERR_NULL_EVENT,
 * GPUEV_ERR_NOT_TIMED, GPUEV_ERR_NOT_RECORDED, or GPUEV_ERR_CONTEXT across contexts that
 * share no clock. A green context and its primary one do.
 *
 * The time is the GPU's, or for two host events (see GPUEV_HOST_CLOCK) the host's. One event of
 * each kind gives GPUEV_ERR_CONTEXT.
 */
GPUEV_CHECKED gpuev_status gpuev_event_elapsed(gpuev_event *start, gpuev_event *end, int64_t *ns);

/**
 * Identify an event's latest record.
 *
 * Each record in the process has a different id, in no particular order. Gives 0 before the
 * first record, and for a null or failed event.
 */
GPUEV_API uint64_t gpuev_event_record_id(const gpuev_event *event);

/**
 * Tell what kind an event is.
 *
 * Gives those of GPUEV_TIMING, GPUEV_BLOCKING_SYNC, GPUEV_INTERPROCESS, GPUEV_EXTERNAL,
 * GPUEV_FRUGAL and GPUEV_HIP that it has, and 0 for a null or failed event. A host event gives
 * GPUEV_TIMING and GPUEV_HOST_CLOCK, and no other event has the second.
 */
GPUEV_API unsigned gpuev_event_flags(const gpuev_event *event);

/**
 * Make a stream's later work wait for an event.
 *
 * Does not block, except on GPUEV_STREAM_HOST, where it is gpuev_event_wait() for ever. The event
 * may be freed or recorded again right afterwards. A null or host event does nothing. For any
 * other, a default stream with no current context gives GPUEV_ERR_CONTEXT. The stream is taken to
 * be of the event's vendor. Passing the other's is the caller's error, which gpuev cannot detect
 * and which may crash.
 *
 * A capturing stream can wait for an event that was recorded in the capture, is external, or is
 * known to have finished. Any other gives GPUEV_ERR_CAPTURED and leaves the capture intact.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_wait(struct CUstream_st *stream, gpuev_event *event);

/**
 * Make a stream whose vendor or device is known wait for an event.
 *
 * Since 0.3.0.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_wait_for(unsigned flags, struct CUstream_st *stream,
                                                 gpuev_event *event);

/**
 * Make a stream's later work wait for the work queued on another so far.
 *
 * As gpuev_stream_wait() on a temporary event. Waiting for GPUEV_STREAM_HOST does nothing. Never
 * initialises the driver or creates a context. With no usable GPU it does nothing, unless either
 * stream may hold GPU work, which gives GPUEV_ERR_NO_GPU or GPUEV_ERR_FORKED.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_wait_stream(struct CUstream_st *stream,
                                                    struct CUstream_st *other);

/**
 * Make a stream of either vendor wait for another of the same.
 *
 * As gpuev_stream_wait_stream(), with the flags of gpuev_describe_for(). Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_wait_stream_for(unsigned flags, struct CUstream_st *stream,
                                                        struct CUstream_st *other);

/* ---- Between processes ---- */

/* The driver's own bytes: interchangeable with CUipcEventHandle and cudaIpcEventHandle_t. */
typedef struct gpuev_ipc_handle {
    unsigned char bytes[64];
} gpuev_ipc_handle;

/**
 * Make a handle with which another process can open an event.
 *
 * The event needs GPUEV_INTERPROCESS, or the call gives GPUEV_ERR_INVALID, and must outlive its
 * imports. A null event gives GPUEV_ERR_NULL_EVENT.
 */
GPUEV_CHECKED gpuev_status gpuev_event_export(gpuev_event *event, gpuev_ipc_handle *out);

/**
 * Open an event that another process exported.
 *
 * Either process may record it, and both see that record. The device and the flags are as for
 * gpuev_event_new(), but GPUEV_DEVICE_HOST and GPUEV_TIMING are invalid, and with no usable GPU
 * it gives GPUEV_ERR_NO_GPU. In the exporting process it gives GPUEV_ERR_CONTEXT.
 */
GPUEV_CHECKED gpuev_status gpuev_event_import(gpuev_event **out, const gpuev_ipc_handle *handle,
                                              int device, unsigned flags);

/* ---- Waiting ---- */

/**
 * Wait for an event, with a timeout, promptly and without burning a core.
 *
 * A timeout of 0 polls, and a negative one waits for ever. When it passes, the call gives
 * GPUEV_PENDING and the work goes on. It runs on the monotonic clock, and signals neither end nor
 * restart it. A null event returns at once. An error, as for gpuev_event_query(), ends the wait.
 *
 * The wait covers the record that is current when it begins. If that is replaced before it is
 * seen finished, the call gives GPUEV_ERR_SUPERSEDED.
 *
 * It learns how long each stream's jobs take, sleeps until just before the expected end and spins
 * across it. For an event with GPUEV_FRUGAL it never spins and its sleeps grow with the wait, so it
 * is some 100 microseconds or 3 percent late; the timeout stays exact. In a list, the most eager
 * pending event sets the pace.
 */
GPUEV_CHECKED gpuev_status gpuev_event_wait(gpuev_event *event, int64_t timeout_ns);

/**
 * Wait until every event of a list is ready.
 *
 * As gpuev_event_wait(), with one timeout for all. An error in any event ends the wait at once,
 * even behind a pending one. The list may be empty, and may hold null events.
 */
GPUEV_CHECKED gpuev_status gpuev_wait_all(gpuev_event *const *events, size_t count,
                                          int64_t timeout_ns);

/**
 * Wait until one event of a list is ready or has failed.
 *
 * As gpuev_event_wait(). Returns the status of the first such event in the list and stores its
 * index; otherwise it stores count. A null event is ready. An empty list is invalid.
 */
GPUEV_CHECKED gpuev_status gpuev_wait_any(gpuev_event *const *events, size_t count,
                                          int64_t timeout_ns, size_t *index);

/**
 * Wait in a way that the caller can end.
 *
 * Since 0.3.0.
 */
GPUEV_CHECKED gpuev_status gpuev_wait_interruptible(gpuev_event *const *events, size_t count,
                                                    int64_t timeout_ns, size_t *index,
                                                    bool (*stop)(void *user), void *user);

/**
 * Wait for the work that is on a stream now.
 *
 * Since 0.3.0.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_sync(struct CUstream_st *stream, unsigned flags,
                                             int64_t timeout_ns);

/* ---- Pool ---- */

/**
 * Make a pool of recycled events.
 *
 * The flags apply to every event of the pool; GPUEV_INTERPROCESS, GPUEV_EXTERNAL and GPUEV_RETRY
 * are invalid. One pool serves any number of threads and contexts. Touches no driver. Stores
 * NULL on failure. Release the pool with gpuev_pool_free().
 */
GPUEV_CHECKED gpuev_status gpuev_pool_new(gpuev_pool **out, unsigned flags);

/**
 * Take an event from a pool and record it.
 *
 * As gpuev_event_new_recorded(), but gpuev_event_free() gives the event back, with no driver
 * call, and a warm pool allocates nothing. It keeps as many events as its peak needed. A pool
 * inherited through fork gives GPUEV_ERR_FORKED.
 */
GPUEV_CHECKED gpuev_status gpuev_pool_record(gpuev_pool *pool, struct CUstream_st *stream,
                                             gpuev_event **out);

/**
 * Take an event for either vendor's stream from a pool.
 *
 * As gpuev_pool_record(), with the flags of gpuev_describe_for() added to the pool's own. So one
 * pool can serve both vendors. Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_pool_record_for(unsigned flags, gpuev_pool *pool,
                                                 struct CUstream_st *stream, gpuev_event **out);

/**
 * Free a pool and its idle events.
 *
 * Events that are still in use stay valid, as ordinary events. Accepts NULL.
 */
GPUEV_API void gpuev_pool_free(gpuev_pool *pool);

/* ---- Queue ---- */

typedef struct gpuev_completion {
    void *user;          /* as given to gpuev_queue_add() */
    gpuev_status status; /* GPUEV_OK, or the error that ended the entry */
    int driver_code;     /* the driver's code behind that error, or 0 */
} gpuev_completion;

/**
 * Make a queue that brings events into an event loop.
 *
 * It uses one descriptor or handle (two descriptors where there is only plain POSIX), and no thread
 * or host callback. Touches no driver. Stores NULL on failure; GPUEV_ERR_SYSTEM means that there
 * was no descriptor to be had. Release the queue with gpuev_queue_free(). In a forked child, an
 * inherited queue gives GPUEV_ERR_FORKED.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_new(gpuev_queue **out);

/**
 * Give the descriptor to watch for reading.
 *
 * Readable means "call gpuev_queue_drain() now", which may find nothing. It stays readable while
 * known completions remain, and is never readable while the queue is empty. It is close-on-exec
 * and belongs to the queue: do not read or close it. A NULL or inherited queue gives -1, and so
 * does any queue on Windows, which has gpuev_queue_handle().
 */
GPUEV_API int gpuev_queue_fd(const gpuev_queue *queue);

/**
 * Give the Windows handle to wait on.
 *
 * It is a HANDLE for WaitForMultipleObjects and its kin, signalled when the descriptor of
 * gpuev_queue_fd() would be readable. Waiting does not reset it. It belongs to the queue: do not
 * set or close it. A NULL queue gives NULL, and so does any queue on another system. Since 0.2.0.
 */
GPUEV_API void *gpuev_queue_handle(const gpuev_queue *queue);

/**
 * Count the entries that were added and not yet delivered.
 *
 * A NULL or inherited queue gives 0.
 */
GPUEV_API size_t gpuev_queue_size(const gpuev_queue *queue);

/**
 * Have a queue report an event's current record.
 *
 * The entry is delivered exactly once, with the status that gpuev_event_wait() would give; a
 * null event at the next drain. The queue takes its own reference, so the caller may free the
 * event right away. A failed event gives its failure and adds nothing, and so does
 * GPUEV_ERR_SYSTEM, if the queue's timer cannot be set.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_add(gpuev_queue *queue, gpuev_event *event, void *user);

/**
 * Have a queue report the work that is on a stream now.
 *
 * As gpuev_pool_record() and gpuev_queue_add() in one, on events that the queue recycles. The flags
 * are as for gpuev_pool_new(). A failure adds nothing. Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_add_stream(gpuev_queue *queue, struct CUstream_st *stream,
                                                  unsigned flags, void *user);

/**
 * Drop the undelivered entries that carry a user pointer.
 *
 * Returns how many there were. The GPU work goes on. Takes time in proportion to that number,
 * delays no other entry, and makes no driver call.
 */
GPUEV_API size_t gpuev_queue_forget(gpuev_queue *queue, void *user);

/**
 * Collect finished entries.
 *
 * Stores up to capacity completions, in no promised order, and their count. Gives GPUEV_OK if
 * there is at least one, even if it carries an error, or GPUEV_PENDING and a count of 0 when the
 * timeout, as for gpuev_event_wait(), passes. An event loop passes 0. A capacity of 0 is invalid.
 * If the queue's timer cannot be set and there is nothing to deliver, it gives GPUEV_ERR_SYSTEM.
 *
 * A poll that finds nothing makes at most 64 driver queries, however long the queue is, and every
 * entry is looked at within size / 16 + 1 polls.
 *
 * It makes no driver call that can stall behind another thread. So an event whose last reference it
 * drops is destroyed later: when any event is next made or destroyed, or a pool or a queue is
 * freed.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_drain(gpuev_queue *queue, gpuev_completion *out,
                                             size_t capacity, size_t *count, int64_t timeout_ns);

/**
 * Free a queue and drop its entries.
 *
 * Closes the descriptor, so stop watching it first. The GPU work goes on. Accepts NULL. In a
 * forked child the descriptor is left alone, since its number may by now be another file's.
 */
GPUEV_API void gpuev_queue_free(gpuev_queue *queue);

/* ---- Tracing ---- */

typedef enum gpuev_trace_kind {
    GPUEV_TRACE_NEW,
    GPUEV_TRACE_RECORD,
    GPUEV_TRACE_WAIT_BEGIN,
    GPUEV_TRACE_WAIT_END,
    GPUEV_TRACE_STREAM_WAIT,
    GPUEV_TRACE_FREE
} gpuev_trace_kind;

/* May grow at the end. */
typedef struct gpuev_trace {
    gpuev_trace_kind kind;
    gpuev_status status;        /* the outcome of a record, a wait or a stream-wait */
    const gpuev_event *event;   /* for identity: it may be gone once the hook returns */
    uint64_t record_id;         /* the record that was made or waited for */
    struct CUstream_st *stream; /* of a record or a stream-wait; otherwise NULL */
    int device; /* the event's ordinal, or negative if that is unknown; since 0.3.0 */
} gpuev_trace;

/**
 * Have a hook told of every record and wait.
 *
 * There is one hook, which belongs to the application and not to a plugin; NULL removes it. It
 * runs in the calling thread with no lock held, and never for a null or failed event.
 * gpuev_event_sync() and the waits give GPUEV_TRACE_WAIT_BEGIN and GPUEV_TRACE_WAIT_END for each
 * event, even a finished one. The end has the status of the record that the wait began with, which
 * is GPUEV_ERR_SUPERSEDED if a sync went on to cover its replacement. Queries, queue polls and
 * calls made inside the hook are not traced.
 *
 * The hook and user change as one pair. The old hook may still be running when this returns.
 */
GPUEV_API void gpuev_trace_set(void (*hook)(const gpuev_trace *notice, void *user), void *user);

#ifdef __cplusplus
}
#endif

/* Where the caller's NULL means the per-thread stream to CUDA, it does to gpuev too. The
 * calls that end in "_for" take their streams as they are. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) && !defined(GPUEV__BUILDING)
static inline struct CUstream_st *gpuev__own(struct CUstream_st *stream)
{
    return stream ? stream : GPUEV_STREAM_PER_THREAD;
}
#define gpuev_event_new_recorded(out, stream, flags)                                               \
    gpuev_event_new_recorded(out, gpuev__own(stream), flags)
#define gpuev_event_record(event, stream) gpuev_event_record(event, gpuev__own(stream))
#define gpuev_stream_wait(stream, event) gpuev_stream_wait(gpuev__own(stream), event)
#define gpuev_stream_wait_stream(stream, other)                                                    \
    gpuev_stream_wait_stream(gpuev__own(stream), gpuev__own(other))
#define gpuev_stream_sync(stream, flags, timeout_ns)                                               \
    gpuev_stream_sync(gpuev__own(stream), flags, timeout_ns)
#define gpuev_pool_record(pool, stream, out) gpuev_pool_record(pool, gpuev__own(stream), out)
#define gpuev_queue_add_stream(queue, stream, flags, user)                                         \
    gpuev_queue_add_stream(queue, gpuev__own(stream), flags, user)
#endif

#endif
