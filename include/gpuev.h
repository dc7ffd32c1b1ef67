/* SPDX-License-Identifier: MIT */
/*
 * gpuev: GPU events with no link-time CUDA dependency.
 *
 * To stop a program's CUDA waits from spinning, call gpuev_pace_driver(). For a wait with a
 * timeout, or in a plugin that must leave the process as it is, there are three syncs, which also
 * sleep:
 *
 *     gpuev_stream_sync()         waits for a stream
 *     gpuev_device_sync()         waits for a device
 *     gpuev_native_sync()         waits for an event that someone else owns
 *
 * An event stands for the work that was queued on a stream when the event was recorded. Beyond the
 * syncs, most programs need only these:
 *
 *     gpuev_event_new_recorded()  makes an event for the work that is on a stream now
 *     gpuev_event_query()         asks whether that work has finished
 *     gpuev_event_wait()          waits for it, with a timeout
 *     gpuev_stream_wait()         has another stream wait for it
 *     gpuev_event_free()          lets the event go
 *     gpuev_available()           tells whether there is a GPU
 *     gpuev_last_error()          says why a call failed or timed out
 *
 * No GPU. The NVIDIA driver is opened at first use. Where there is no usable GPU, constructors give
 * the null event, a NULL pointer that is always ready, and the same calls go on working.
 *
 * Vendors. GPUEV_CUDA in a call's flags means NVIDIA's driver, and GPUEV_HIP means AMD's runtime
 * and its streams and handles; gpuev_hip.h spares the casts. A call that has neither is about the
 * vendor of its event, if it has a GPU event, and otherwise about CUDA. If HIP is in use and CUDA
 * is not, such a call does not report a default stream or a device as idle. It fails instead,
 * because HIP's work may be there. A runtime is in use once someone has started it. HIP support has
 * been tested on AMD's runtime with a simulated device, never on AMD hardware.
 *
 * Threads. Any call may run in any thread, beside any other call on the same object. There are two
 * exceptions: a free or a detach must be the last use of its object, and no call on an event may
 * overlap a record of it into a graph capture.
 *
 * Stalls. While one thread is blocked in the driver, as in a pageable copy behind a long kernel,
 * other threads' calls can stall: they do not return until that kernel ends. Every call that makes,
 * records or destroys an event can stall, as a launch can. Queries and waits for a record that
 * exists cannot. Nor can a sync with a positive timeout, which leaves such calls to a helper
 * thread. But starting a helper waits while another thread loads a library or pins host memory.
 *
 * Errors. Unknown flags, flags that do not fit a call and NULL output pointers give
 * GPUEV_ERR_INVALID, with or without a GPU. Any call that reaches the driver can also return the
 * driver's errors. After any failure, gpuev_last_error() says why.
 *
 * The manual pages of section 3 are generated from the comments on the calls below. Every call
 * exists since 0.1.0 unless its comment says otherwise.
 */
#ifndef GPUEV_H
#define GPUEV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPUEV_VERSION "0.5.0"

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

/* Flags. Bits 0 to 3 stay unused, so that CUDA's own flags, passed by mistake, are refused. */
#define GPUEV_TIMING (1u << 4)        /* keep timestamps; makes a record several times slower */
#define GPUEV_BLOCKING_SYNC (1u << 5) /* gpuev_event_sync() sleeps instead of spinning */
#define GPUEV_INTERPROCESS (1u << 6)  /* may be exported; not with GPUEV_TIMING */
#define GPUEV_EXTERNAL (1u << 7)      /* in a capture, records and waits become external nodes */
#define GPUEV_REQUIRE_GPU (1u << 8)   /* GPUEV_ERR_NO_GPU instead of the null event */
#define GPUEV_PASSIVE (1u << 9)       /* never call cuInit, never create a context */
#define GPUEV_RETRY (1u << 10)        /* probes only: forget an earlier failure and try again */

/* Since 0.2.0. */
#define GPUEV_FRUGAL (1u << 11)     /* waits use less CPU time, and end later */
#define GPUEV_HOST_CLOCK (1u << 12) /* a host event, not the null one; needs GPUEV_TIMING */
#define GPUEV_HIP (1u << 13)        /* the call is about AMD's HIP runtime, not CUDA */

/* Since 0.3.0. */
#define GPUEV_CUDA (1u << 14) /* the call is about CUDA: refuse what is HIP's */

/* Since 0.4.0. */
#define GPUEV_WHOLE_DEVICE (1u << 15)   /* gpuev_sync_begin() only: every stream of the device */
#define GPUEV_PREFER_CURRENT (1u << 25) /* see GPUEV_ON_DEVICE() */

/*
 * A flag which says that a default stream is that of device n's primary context, whatever context
 * is current; with GPUEV_PREFER_CURRENT, unless the current one is on that device, which is what a
 * framework means by it. An explicit stream ignores it. Pools take it, and so does every call that
 * has both flags and a stream. The ordinal n is from 0 to 254, and is evaluated once. Since 0.3.0.
 * With someone else's event handle, it says which device that is of; see gpuev_event_adopt().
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

/* ---- The paced driver ---- */

/**
 * Have the NVIDIA driver's own waits sleep instead of spinning.
 *
 * From now on this holds in every thread of the process, whoever calls the driver: for its syncs,
 * for the copies and frees that block, and for a launch into a full queue. The driver still makes
 * each wait, so no result changes. It cannot be undone, so it is a choice for the application.
 *
 * It loads the driver, but never initialises it. It may be called before or after cuInit, while
 * other threads are in the driver, and again. The flags may be GPUEV_FRUGAL, GPUEV_REQUIRE_GPU and
 * GPUEV_CUDA. Once any call has given GPUEV_FRUGAL, the waits stay frugal.
 *
 * Added up over any pattern of jobs, the syncs, copies and frees end late by at most a twelfth of
 * their time, plus any delay of the system's. With GPUEV_FRUGAL they use less CPU time, and at
 * worst take three times as long.
 *
 * It works by redirecting three of the driver's calls to the C library, and rests on habits of the
 * driver that NVIDIA does not document. A wait in which it does not recognise them spins as before.
 * Two copies of gpuev in one process pace the driver once. The library or plugin that has the first
 * copy stays in memory for good, even after dlclose.
 *
 * Returns GPUEV_OK. With no driver, or with GPUEV_MODE=off, it does nothing and returns GPUEV_OK
 * too, or GPUEV_ERR_NO_GPU if a GPU is required. A driver that cannot be paced gives
 * GPUEV_ERR_UNSUPPORTED. Pacing needs Linux on x86-64 or aarch64. A system that forbids the change
 * gives GPUEV_ERR_SYSTEM.
 *
 * Since 0.5.0.
 */
GPUEV_API gpuev_status gpuev_pace_driver(unsigned flags);

typedef struct gpuev_totals {
    uint64_t waits;    /* in which the driver was seen to spin, and which have ended */
    int64_t waited_ns; /* their lengths, added up over all threads */
    int64_t slept_ns;  /* the part of that which was slept */
} gpuev_totals;

/**
 * Tell what the paced driver has done so far.
 *
 * The totals are those of the whole process, whichever copy of gpuev paced the driver. A wait that
 * ends within 5 microseconds is not counted. It never loads the driver.
 *
 * Returns GPUEV_OK. The totals are all 0 until this copy has called gpuev_pace_driver() and found a
 * driver, even under gpuev-run.
 *
 * Since 0.5.0.
 */
GPUEV_CHECKED gpuev_status gpuev_pace_totals(gpuev_totals *out);

typedef void gpuev_alarm_fn(int64_t waited_ns, bool ended, void *user);

/**
 * Have a function called when one of the driver's waits lasts too long.
 *
 * It paces the driver, as gpuev_pace_driver(0) does. Once a single wait has lasted after_ns, the
 * waiting thread calls the function, within 0.1 seconds. If that wait ends after all, the thread
 * calls it once more, with ended true. A stop of the process does not count, unless it is shorter
 * than a quarter of a second.
 *
 * Only a wait that spins in the driver is seen. One that blocks, as with a blocking-sync flag, is
 * not. Nor is one that polls, as gpuev's own waits do; those have a timeout instead.
 *
 * The function runs inside the driver, which may hold its locks. So it must not use a GPU, nor wait
 * for a thread that does. It may print, take the thread's stack or abort, and it delays the wait
 * and its other alarms meanwhile. It must not leave by longjmp or an exception. The library or
 * plugin that contains it stays in memory for good.
 *
 * Each pair of function and user is an alarm of its own, and a process can have 16 in its life. A
 * later call for the same pair changes its time. A negative time turns it off, for the end of a
 * wait too, though the function may still be running when this returns.
 *
 * Returns what gpuev_pace_driver() would, or GPUEV_ERR_NO_MEMORY for a 17th alarm.
 *
 * Since 0.5.0.
 */
GPUEV_CHECKED gpuev_status gpuev_pace_alarm(int64_t after_ns, gpuev_alarm_fn *function, void *user);

/* ---- The syncs ---- */

/**
 * Wait for the work that is on a stream now.
 *
 * It waits for the same work as cudaStreamSynchronize: not for what other threads add later, nor
 * for what came later on the legacy stream. Unlike that call it records an event on a busy stream,
 * and a record on the legacy stream makes later work on every blocking stream wait for it. It
 * sleeps as gpuev_event_wait() does. Any number of threads may call it on one stream, which must
 * live until they return. The flags may be GPUEV_FRUGAL, GPUEV_REQUIRE_GPU, GPUEV_PASSIVE, a vendor
 * and GPUEV_ON_DEVICE(). It never initialises a driver or creates a context. A default stream that
 * has no context is idle.
 *
 * A helper thread makes each call that can stall. So the sync ends when the work does, and a
 * positive timeout holds, while other threads are blocked in the driver. The call does not return
 * until its helper has answered or is seen to be stalled, so an idle stream is called busy only if
 * the driver stalls the question. Noticing a stall takes about 20 ms, however short the timeout,
 * plus any time that the helper waits for a processor.
 *
 * A helper has its caller's priority and processors, and blocks all signals except those of its own
 * faults. For each such setting, one stays for as long as the thread that started it, and the
 * others end within two seconds of their last use. The per-thread stream needs none.
 *
 * A timeout of 0 is the driver's plain query, which uses no helper and stalls while another
 * thread's launch waits for room on that stream. A sync with a negative timeout makes that query
 * too, so an idle stream needs no helper. If none can be started, it makes the other calls itself.
 *
 * With a negative timeout, GPUEV_OK also brings the side effects of CUDA's sync: the output of
 * device printf is flushed, and memory freed by cudaFreeAsync goes back to the system. No wait with
 * a timeout promises them.
 *
 * A capture that has begun is refused, and stays valid. But as with CUDA's own query and sync, no
 * thread may begin one during the call: on this stream, or on any blocking stream if this is the
 * legacy one. That can invalidate the capture, and crash the driver.
 *
 * The syncs keep as many native events as there have been calls at one time, until
 * gpuev_device_release() or until the library is unloaded.
 *
 * Returns GPUEV_OK, GPUEV_PENDING when the timeout passes, or an error of gpuev_event_query(). A
 * capturing stream gives GPUEV_ERR_CAPTURED, and a positive timeout gives GPUEV_ERR_SYSTEM if no
 * helper can be started. With no usable GPU it returns GPUEV_OK, unless the stream may hold GPU
 * work or a GPU is required, which gives GPUEV_ERR_NO_GPU or GPUEV_ERR_FORKED. A driver that nobody
 * has started is no failure.
 *
 * Since 0.3.0.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_sync(struct CUstream_st *stream, unsigned flags,
                                             int64_t timeout_ns);

/**
 * Wait for the work that is on every stream of a device now.
 *
 * It waits for the same work as cudaDeviceSynchronize. GPUEV_DEVICE_CURRENT means the thread's
 * context, or in a thread that has none, the one that a default stream would mean. An ordinal means
 * that device's primary context, and the thread's own too if it is on that device. A device that
 * has no context is idle, and so is GPUEV_DEVICE_HOST.
 *
 * The timeout and the flags are those of gpuev_stream_sync(), except GPUEV_ON_DEVICE(). No driver
 * has a query of a device, so a timeout of 0 uses a helper too. A negative timeout uses none, and
 * GPUEV_OK then also flushes device printf. It does not promise to give back memory freed by
 * cudaFreeAsync. Before CUDA 12.5, and with HIP, the wait is the driver's own sync, which may spin.
 * The timeout still holds.
 *
 * Like CUDA's call, it fails while any thread captures in that context, and invalidates the
 * capture. Nor may a thread begin one during the call.
 *
 * Returns what gpuev_stream_sync() would, or GPUEV_ERR_INVALID if there is no such device.
 *
 * Since 0.4.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_sync(int device, unsigned flags, int64_t timeout_ns);

/**
 * Wait for an event that someone else owns.
 *
 * It waits as gpuev_event_wait() does for a borrowed event, and so keeps to the record that it
 * began with as far as gpuev_event_adopt() says. With a negative timeout on CUDA, none of the
 * exceptions there applies: if it has no private stream after half a millisecond, it uses the
 * driver's own sync, which may spin. NULL is ready, and so is an event that was never recorded.
 *
 * The side effects and the flags are those of gpuev_stream_sync(), but GPUEV_ON_DEVICE() names the
 * handle's device, as for gpuev_event_adopt(). The timeout holds while other threads are blocked in
 * the driver.
 *
 * Returns what gpuev_event_wait() would for a borrowed event, or GPUEV_ERR_NO_GPU for a handle with
 * no usable GPU. With a positive timeout, a reset between two of its queries gives GPUEV_ERR_LOST.
 * Any other reset during the call can crash the driver. So can any reset of the handle's context,
 * if that is none of the contexts that gpuev_event_adopt() lists.
 *
 * Since 0.4.0.
 */
GPUEV_CHECKED gpuev_status gpuev_native_sync(struct CUevent_st *native, unsigned flags,
                                             int64_t timeout_ns);

/**
 * Begin a sync, and get an event for its end.
 *
 * The event becomes ready when gpuev_stream_sync() with these arguments would give GPUEV_OK. With
 * GPUEV_WHOLE_DEVICE and a NULL stream it stands for gpuev_device_sync() instead, of the current
 * device or of the one in GPUEV_ON_DEVICE(). So a sync can be interrupted, or be part of a list or
 * a queue. Where there is no work, the event may be the null one.
 *
 * Helper threads make each call that can stall. So this call returns as soon as gpuev_stream_sync()
 * would with the shortest timeout, and no query, wait or free of the event stalls. If a helper's
 * record stalls, the event may also cover work that is added afterwards. Only the timeout's sign
 * matters. With a negative one this call queries the stream itself, and does the rest too if no
 * helper can be started, so it can stall.
 *
 * The sync lasts until the event is freed and no queue holds it, and the rules of
 * gpuev_stream_sync() for the stream's life and for captures hold until then. gpuev_event_sync()
 * also flushes device printf. The event cannot be recorded, timed or waited for by a stream, and
 * has no native handle. For a per-thread stream, only the calling thread can ask about the event,
 * which also covers the work that this thread adds later.
 *
 * Returns GPUEV_OK, or else stores a failed event and returns an error of those two calls.
 *
 * Since 0.4.0.
 */
GPUEV_CHECKED gpuev_status gpuev_sync_begin(gpuev_event **out, struct CUstream_st *stream,
                                            unsigned flags, int64_t timeout_ns);

/* ---- Errors ---- */

/**
 * Explain this thread's last failure, fallback or timeout.
 *
 * The text has the cause and the remedy. It belongs to the thread, and lasts until the thread's
 * next failure. Success does not clear it.
 *
 * Returns the text, or "" if there has been no failure.
 */
GPUEV_API const char *gpuev_last_error(void);

/**
 * Give the driver's own code for this thread's last failure.
 *
 * Many failures are found by gpuev and not by the driver. Their code is 0, which the driver uses
 * for success, so test the status and never this code alone.
 *
 * Returns the CUresult or hipError_t behind gpuev_last_error(), or 0.
 */
GPUEV_API int gpuev_last_driver_code(void);

/**
 * Name a status.
 *
 * The name is that of the constant, such as "GPUEV_PENDING".
 *
 * Returns a static string, which is "unknown" for a value that is no status.
 */
GPUEV_API const char *gpuev_status_name(gpuev_status status);

/* ---- Events ---- */

/**
 * Make an event that stands for the work queued on a stream so far.
 *
 * This is gpuev_event_new() in the stream's context, and then gpuev_event_record(). It also takes
 * GPUEV_ON_DEVICE(). For GPUEV_STREAM_HOST it stores the null event. With no usable GPU it does so
 * for a default stream too, unless someone in the process has initialised a driver.
 *
 * In a thread with no current context, a default stream is that of device 0, as long as no other
 * context is known to be in use.
 *
 * Returns what those two calls would. It returns GPUEV_ERR_NO_GPU if no GPU is usable and yet the
 * stream may hold GPU work, as any explicit stream may. It returns GPUEV_ERR_CONTEXT if a default
 * stream could be that of more than one context.
 */
GPUEV_CHECKED gpuev_status gpuev_event_new_recorded(gpuev_event **out, struct CUstream_st *stream,
                                                    unsigned flags);

/**
 * Make an event for a device.
 *
 * The device is an ordinal, which means that device's primary context, or GPUEV_DEVICE_CURRENT or
 * GPUEV_DEVICE_HOST. Any flag may be given except GPUEV_RETRY, GPUEV_WHOLE_DEVICE,
 * GPUEV_ON_DEVICE() and GPUEV_PREFER_CURRENT. Unless the flags have GPUEV_PASSIVE, it initialises
 * the driver and creates the context if that is needed. The event is ready until it is recorded.
 * Release it with gpuev_event_free().
 *
 * With no usable GPU it stores the null event. With GPUEV_HOST_CLOCK and GPUEV_TIMING, this and
 * every other constructor stores a host event instead, so that gpuev_event_elapsed() works on every
 * host. A record of a host event notes the monotonic clock. A host event is ready unless its record
 * has failed, has no native handle, and must be freed. The flag changes nothing about a GPU's
 * event.
 *
 * Returns GPUEV_OK, also for the null event. With no usable GPU it returns GPUEV_ERR_NO_GPU if a
 * GPU is required or gpuev is misconfigured, and GPUEV_ERR_FORKED if the GPU belongs to the parent
 * process. With GPUEV_PASSIVE, a missing context gives GPUEV_ERR_CONTEXT. HIP has no interprocess
 * or external events, and asking for one gives GPUEV_ERR_UNSUPPORTED.
 *
 * A constructor that fails never stores NULL, which would read as ready. It stores a failed event,
 * on which every call repeats the status, and which needs no free.
 */
GPUEV_CHECKED gpuev_status gpuev_event_new(gpuev_event **out, int device, unsigned flags);

/**
 * Make an event stand for the work queued on a stream so far.
 *
 * This replaces the event's earlier record, and it can stall. A default stream is that of the
 * current context, or of the event's context if the thread has none. The stream is taken to be of
 * the event's vendor.
 *
 * A null or host event takes only a stream that cannot hold GPU work: GPUEV_STREAM_HOST, or a
 * default stream while nobody has initialised a driver.
 *
 * gpuev_event_record_for() also takes flags: the stream's vendor, which gives GPUEV_ERR_INVALID
 * unless it is the event's, and GPUEV_ON_DEVICE(). A null or host event refuses a default stream
 * while CUDA or HIP is in use, and with a vendor's flag only that vendor counts. Its NULL is always
 * the legacy stream.
 *
 * Returns GPUEV_OK, or an error that queries and waits then repeat until a record succeeds. The
 * null event has nowhere to keep an error, so check this status.
 *
 * A stream of another context gives GPUEV_ERR_CONTEXT. So does a default stream if a second copy of
 * the driver is in use. It also does if the event got device 0 only because its thread had no
 * context, and another context is in use. A GPU event on GPUEV_STREAM_HOST gives GPUEV_ERR_INVALID.
 * A null or host event on a stream that may hold GPU work gives GPUEV_ERR_NULL_EVENT.
 *
 * Since 0.1.0, and gpuev_event_record_for() since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_event_record(gpuev_event *event, struct CUstream_st *stream);
GPUEV_CHECKED gpuev_status gpuev_event_record_for(unsigned flags, gpuev_event *event,
                                                  struct CUstream_st *stream);

/**
 * Ask whether the recorded work has finished.
 *
 * It neither blocks nor stalls. It never invalidates a graph capture in any thread, unless others
 * have recorded the event's handle in that capture. The null event is ready, and so is one that was
 * never recorded. Once a record is seen finished, the answer is remembered until the next record,
 * unless others can record the event's handle.
 *
 * The NVIDIA driver crashes on a query while the process's CUDA state is checkpointed. Make no
 * query, wait or drain between a checkpoint and its restore.
 *
 * Returns GPUEV_OK or GPUEV_PENDING. It returns GPUEV_ERR_DRIVER after a kernel fault,
 * GPUEV_ERR_LOST after a reset, GPUEV_ERR_FORKED in a forked child, and GPUEV_ERR_CAPTURED if the
 * last record went into a graph capture.
 */
GPUEV_CHECKED gpuev_status gpuev_event_query(gpuev_event *event);

/**
 * Measure the time between two records.
 *
 * It stores nanoseconds, which are negative if end came first. The time is the GPU's, or the host's
 * for two host events (see GPUEV_HOST_CLOCK). It does not block.
 *
 * Returns GPUEV_OK, and only then stores the time. It returns GPUEV_PENDING while either event is
 * unfinished or is being recorded. Its errors are those of gpuev_event_query(), and
 * GPUEV_ERR_NULL_EVENT, GPUEV_ERR_NOT_TIMED and GPUEV_ERR_NOT_RECORDED.
 *
 * Events that share no clock give GPUEV_ERR_CONTEXT: a host event and a GPU's, or events of two
 * contexts. A green context does share the clock of its primary one.
 */
GPUEV_CHECKED gpuev_status gpuev_event_elapsed(gpuev_event *start, gpuev_event *end, int64_t *ns);

/**
 * Free an event.
 *
 * It never waits for the event's work, and never disturbs it. It can stall, unless the event is a
 * pool's. It is safe on a null or failed event, after a reset, in a forked child, in a host
 * function and at exit. Like the other frees, it leaves gpuev_last_error() and errno as they were,
 * and is no cancellation point.
 *
 * A graph crashes without its external events. So once a GPUEV_EXTERNAL event has been used in a
 * capture, or anyone else has had its handle, the handle is kept until its context ends. To destroy
 * it sooner, take it with gpuev_event_detach() and destroy it after the graph's last launch.
 */
GPUEV_API void gpuev_event_free(gpuev_event *event);

/**
 * Identify an event's latest record.
 *
 * Each record in the process has a different id, in no particular order.
 *
 * Returns the id. That is 0 before the first record, and for a null or failed event.
 */
GPUEV_API uint64_t gpuev_event_record_id(const gpuev_event *event);

/**
 * Tell what kind an event is.
 *
 * An event keeps GPUEV_TIMING, GPUEV_BLOCKING_SYNC, GPUEV_INTERPROCESS, GPUEV_EXTERNAL,
 * GPUEV_FRUGAL and GPUEV_HIP. It does not keep GPUEV_CUDA.
 *
 * Returns those of them that the event has, or 0 for a null or failed event. A host event gives
 * GPUEV_TIMING and GPUEV_HOST_CLOCK, and no other event has the second.
 */
GPUEV_API unsigned gpuev_event_flags(const gpuev_event *event);

/* ---- Waits ---- */

/**
 * Wait for an event, with a timeout, promptly and without burning a core.
 *
 * A timeout of 0 polls, and a negative one, such as GPUEV_FOREVER, never passes. It runs on the
 * monotonic clock, and signals neither end nor restart it. The wait covers the record that is
 * current when it begins; gpuev_event_adopt() has the limits of that for a handle that others can
 * record. It never stalls, and the null event returns at once.
 *
 * It learns how long each stream's jobs take, sleeps while no end is likely, and spins across a
 * regular one. Whatever it has learnt, no sleep between two queries is longer than an eighth of the
 * job's age or 0.5 ms, whichever is longer. With GPUEV_FRUGAL on the event it never spins, and a
 * sleep may be twice as long. The system may add a delay of its own to a sleep.
 *
 * Returns GPUEV_OK, or GPUEV_PENDING when the timeout passes. The work then goes on, and
 * gpuev_last_error() tells what is unfinished: its stream, for how long it has been pending, and
 * how long that stream's jobs usually take, as far as those are known.
 *
 * An error of gpuev_event_query() ends the wait. If the event is recorded again before the awaited
 * record is seen finished, the wait returns GPUEV_ERR_SUPERSEDED. If the driver cannot answer
 * during a graph capture that the record is no part of, the wait goes on. It returns
 * GPUEV_ERR_CAPTURED if that lasts 10 seconds.
 */
GPUEV_CHECKED gpuev_status gpuev_event_wait(gpuev_event *event, int64_t timeout_ns);

/**
 * Wait until every event of a list is ready.
 *
 * This is gpuev_event_wait() with one timeout for all. The list may be empty, and may hold null
 * events.
 *
 * The bound on the time between queries holds for the oldest pending event of each stream, on up to
 * 64 streams. An event whose stream is unknown, such as a borrowed one, counts as a stream. With
 * more, the time between queries grows to 15 microseconds for each stream beyond 32.
 *
 * Returns GPUEV_OK, or GPUEV_PENDING when the timeout passes, and gpuev_last_error() then names the
 * oldest pending item. An error in any event ends the wait, even behind a pending one.
 */
GPUEV_CHECKED gpuev_status gpuev_wait_all(gpuev_event *const *events, size_t count,
                                          int64_t timeout_ns);

/**
 * Wait until one event of a list is ready or has failed.
 *
 * It waits as gpuev_wait_all() does. A null event is ready, and an empty list is invalid.
 *
 * Returns the status of the first such event in the list, and stores its index. Otherwise it stores
 * count, and returns GPUEV_PENDING for the timeout or an error for the call itself.
 */
GPUEV_CHECKED gpuev_status gpuev_wait_any(gpuev_event *const *events, size_t count,
                                          int64_t timeout_ns, size_t *index);

/**
 * Wait in a way that the caller can end.
 *
 * With an index this is gpuev_wait_any(), and with NULL it is gpuev_wait_all(). While it waits, it
 * calls stop(user) about every 20 ms, in the calling thread and with no lock held. For Ctrl-C, have
 * stop read a flag that the signal handler sets.
 *
 * It is one wait throughout, and covers the records that it began with. The function stop may be
 * NULL, may call gpuev, and may end its thread. It must not leave by longjmp or an exception.
 *
 * Returns what those two calls would, or GPUEV_PENDING once stop has returned true.
 *
 * Since 0.3.0.
 */
GPUEV_CHECKED gpuev_status gpuev_wait_interruptible(gpuev_event *const *events, size_t count,
                                                    int64_t timeout_ns, size_t *index,
                                                    bool (*stop)(void *user), void *user);

/**
 * Block in the driver until the recorded work has finished.
 *
 * The driver spins on a core, or sleeps if the event has GPUEV_BLOCKING_SYNC. A HIP event is polled
 * instead. There is no timeout; gpuev_event_wait() has one. If another thread is recording the
 * event, it waits for that record.
 *
 * An event that is already known to have finished returns at once, with no driver call. So do not
 * count on the side effects of the driver's sync, which gpuev_stream_sync() has.
 *
 * Returns GPUEV_OK, or an error of gpuev_event_query(). A HIP event that is recorded again
 * meanwhile gives GPUEV_ERR_SUPERSEDED.
 */
GPUEV_CHECKED gpuev_status gpuev_event_sync(gpuev_event *event);

/**
 * Make a stream's later work wait for an event.
 *
 * The caller does not wait for the event's work, except on GPUEV_STREAM_HOST, where this is
 * gpuev_event_wait() with no timeout. If another thread is recording the event, it waits until that
 * record is made. The event may be freed or recorded again right afterwards. A null or host event
 * does nothing.
 *
 * The stream is taken to be of the event's vendor. A stream of the other vendor may crash, or order
 * nothing. gpuev_hip.h and gpuev.hpp refuse one.
 *
 * A capturing stream can wait for an event that was recorded in the capture, is external, or is
 * known to have finished.
 *
 * gpuev_stream_wait_for() also takes flags: the stream's vendor, which gives GPUEV_ERR_INVALID
 * unless it is the event's, and GPUEV_ON_DEVICE(). Its NULL is always the legacy stream.
 *
 * Returns GPUEV_OK, or an error of gpuev_event_query(). For a GPU event, a default stream that
 * could be that of more than one context gives GPUEV_ERR_CONTEXT. A capturing stream and any other
 * event give GPUEV_ERR_CAPTURED, and the capture stays intact unless others have the event's
 * handle.
 *
 * Since 0.1.0, and gpuev_stream_wait_for() since 0.3.0.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_wait(struct CUstream_st *stream, gpuev_event *event);
GPUEV_CHECKED gpuev_status gpuev_stream_wait_for(unsigned flags, struct CUstream_st *stream,
                                                 gpuev_event *event);

/**
 * Make a stream's later work wait for the work queued on another so far.
 *
 * This is gpuev_stream_wait() on a temporary event, so it can stall. Waiting for GPUEV_STREAM_HOST
 * does nothing. It never initialises the driver or creates a context.
 *
 * gpuev_stream_wait_stream_for() also takes flags: the vendor of both streams, GPUEV_ON_DEVICE(),
 * GPUEV_REQUIRE_GPU and GPUEV_PASSIVE. Its NULL is always the legacy stream.
 *
 * Returns what gpuev_stream_wait() would. With no usable GPU it returns GPUEV_OK, unless either
 * stream may hold GPU work, which gives GPUEV_ERR_NO_GPU or GPUEV_ERR_FORKED.
 *
 * Since 0.1.0, and gpuev_stream_wait_stream_for() since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_stream_wait_stream(struct CUstream_st *stream,
                                                    struct CUstream_st *other);
GPUEV_CHECKED gpuev_status gpuev_stream_wait_stream_for(unsigned flags, struct CUstream_st *stream,
                                                        struct CUstream_st *other);

/* ---- Pools ---- */

/**
 * Make a pool of recycled events.
 *
 * The flags apply to every event of the pool. They are those of gpuev_event_new_recorded(), except
 * GPUEV_INTERPROCESS and GPUEV_EXTERNAL. One pool serves any number of threads and contexts. Making
 * it touches no driver. Release it with gpuev_pool_free().
 *
 * Returns GPUEV_OK, or else stores NULL and returns GPUEV_ERR_INVALID or GPUEV_ERR_NO_MEMORY.
 */
GPUEV_CHECKED gpuev_status gpuev_pool_new(gpuev_pool **out, unsigned flags);

/**
 * Take an event from a pool and record it.
 *
 * This is gpuev_event_new_recorded(), except that gpuev_event_free() gives the event back to the
 * pool, with no driver call. A warm pool allocates nothing. It keeps as many events as its peak
 * needed, and drops those of dead contexts.
 *
 * gpuev_pool_record_for() also takes flags: the stream's vendor, and GPUEV_ON_DEVICE() in place of
 * the pool's. A pool that was made with no vendor's flag serves both, and one that names the other
 * gives GPUEV_ERR_INVALID. Its NULL is always the legacy stream.
 *
 * Returns what gpuev_event_new_recorded() would, or GPUEV_ERR_FORKED for a pool that was inherited
 * through fork.
 *
 * Since 0.1.0, and gpuev_pool_record_for() since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_pool_record(gpuev_pool *pool, struct CUstream_st *stream,
                                             gpuev_event **out);
GPUEV_CHECKED gpuev_status gpuev_pool_record_for(unsigned flags, gpuev_pool *pool,
                                                 struct CUstream_st *stream, gpuev_event **out);

/**
 * Free a pool and its idle events.
 *
 * Events that are still in use stay valid, as ordinary events. It accepts NULL, and it can stall.
 */
GPUEV_API void gpuev_pool_free(gpuev_pool *pool);

/* ---- Queues ---- */

typedef struct gpuev_completion {
    void *user;          /* as given to gpuev_queue_add() */
    gpuev_status status; /* GPUEV_OK, or the error that ended the entry */
    int driver_code;     /* the driver's code behind that error, or 0 */
} gpuev_completion;

/**
 * Make a queue that brings events into an event loop.
 *
 * A queue uses one descriptor or handle, or two descriptors where there is only plain POSIX. It has
 * no thread and no host callback, and making it touches no driver. Release it with
 * gpuev_queue_free(). In a forked child, an inherited queue gives GPUEV_ERR_FORKED.
 *
 * Returns GPUEV_OK, or else stores NULL and returns GPUEV_ERR_NO_MEMORY, or GPUEV_ERR_SYSTEM if
 * there was no descriptor to be had.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_new(gpuev_queue **out);

/**
 * Give the descriptor to watch for reading.
 *
 * When it is readable, call gpuev_queue_drain(), which may find nothing. It stays readable while
 * known completions remain, and is never readable while the queue is empty. It is close-on-exec and
 * belongs to the queue: do not read or close it.
 *
 * Returns the descriptor, or -1 for a NULL or inherited queue. On Windows it always returns -1; use
 * gpuev_queue_handle() there.
 */
GPUEV_API int gpuev_queue_fd(const gpuev_queue *queue);

/**
 * Give the Windows handle to wait on.
 *
 * It is a HANDLE for WaitForMultipleObjects and its kin, and is signalled when the descriptor of
 * gpuev_queue_fd() would be readable. Waiting does not reset it. It belongs to the queue: do not
 * set or close it.
 *
 * Returns the handle, or NULL for a NULL queue and on any other system.
 *
 * Since 0.2.0.
 */
GPUEV_API void *gpuev_queue_handle(const gpuev_queue *queue);

/**
 * Count a queue's entries.
 *
 * An entry counts from when it is added until it is delivered or forgotten.
 *
 * Returns the count, which is 0 for a NULL or inherited queue.
 */
GPUEV_API size_t gpuev_queue_size(const gpuev_queue *queue);

/**
 * Have a queue report an event's current record.
 *
 * The entry is delivered exactly once, with the status that gpuev_event_wait() would give. A null
 * event is delivered at the next drain. The queue takes its own reference, so the caller may free
 * the event right away. It queries the event once, since a driver may not start the work until
 * then. For a handle that others can record, it may wait for a helper thread; see
 * gpuev_event_adopt().
 *
 * Returns GPUEV_OK, or an error, and then adds nothing. A failed event gives its own failure, and
 * GPUEV_ERR_SYSTEM means that the queue's timer could not be set.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_add(gpuev_queue *queue, gpuev_event *event, void *user);

/**
 * Have a queue report the work that is on a stream now.
 *
 * This is gpuev_pool_record() and gpuev_queue_add() in one, on events that the queue recycles, so
 * it can stall. The flags are as for gpuev_pool_new().
 *
 * Returns GPUEV_OK, or an error of those calls, and then adds nothing.
 *
 * Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_add_stream(gpuev_queue *queue, struct CUstream_st *stream,
                                                  unsigned flags, void *user);

/**
 * Drop the undelivered entries that carry a user pointer.
 *
 * The GPU work goes on. It takes time in proportion to the number dropped, and delays no other
 * entry. It lets go of their events as gpuev_queue_drain() does.
 *
 * Returns how many entries it dropped.
 */
GPUEV_API size_t gpuev_queue_forget(gpuev_queue *queue, void *user);

/**
 * Collect finished entries.
 *
 * It stores up to capacity completions, in no promised order, and their count. The timeout is as
 * for gpuev_event_wait(), and an event loop passes 0.
 *
 * The queue asks to be drained often enough to keep the bound of gpuev_event_wait(), for the oldest
 * entry of each stream. A drain with a timeout of 0 that finds nothing queries no more than 64
 * entries, however long the queue is. Every entry is queried within size / 16 + 1 such drains.
 *
 * A drain does not stall. So if it drops the last reference to an event, the handle is destroyed
 * later: when any event is next made or destroyed, or a pool or a queue is freed. The exception is
 * a handle that a reset could kill unnoticed: an adopted one that does not show its context, or any
 * on a driver that lacks GPUEV_FEATURE_RESET_GUARD. That is destroyed at once, which can stall.
 *
 * Returns GPUEV_OK if there is at least one completion, even one that carries an error. When the
 * timeout passes, it returns GPUEV_PENDING and a count of 0. A capacity of 0 is invalid. If the
 * queue's timer cannot be set and there is nothing to deliver, it returns GPUEV_ERR_SYSTEM.
 */
GPUEV_CHECKED gpuev_status gpuev_queue_drain(gpuev_queue *queue, gpuev_completion *out,
                                             size_t capacity, size_t *count, int64_t timeout_ns);

/**
 * Free a queue and drop its entries.
 *
 * It closes the descriptor, so stop watching that first. In a forked child it leaves the descriptor
 * alone, since its number may by now be another file's. The GPU work goes on. It accepts NULL, and
 * it can stall.
 */
GPUEV_API void gpuev_queue_free(gpuev_queue *queue);

/* ---- Native handles, and other processes ---- */

/**
 * Take ownership of a CUevent or cudaEvent_t.
 *
 * The flags are those of gpuev_event_new(), and tell how the handle was made. gpuev_event_free()
 * destroys the handle, but after a failure the caller still owns it. For a NULL handle it stores
 * the null event.
 *
 * Others may record the handle, so every query asks the driver about its newest record. On HIP, a
 * new record ends a wait or a queue entry with GPUEV_ERR_SUPERSEDED. On CUDA, they keep to the
 * record that they began with, by having a private stream wait for it. A helper thread makes such
 * streams, which can delay a short timeout as in gpuev_stream_sync(). They are kept as the syncs'
 * events are. Making a stream now and then stalls the context's launches until its kernels end.
 *
 * Until a wait has its stream, it follows the newest record. If that is on another stream, the wait
 * can end before the record that it began with. It has none until a helper has made one, which a
 * stalled driver puts off; while eight of its context are taken, or three by this handle; or if the
 * handle could be of several contexts. A wait keeps trying, and a queue entry tries once.
 *
 * A stream is taken until its work ends, even if its wait has ended. A wait for all of a list takes
 * one for each context; a wait for any, and a queue, take one for each handle. gpuev_event_sync()
 * needs none to keep to its record. An interprocess event gets none, but its records finish in
 * order, so a new one can only prolong a wait.
 *
 * No call of the driver tells the handle's context. gpuev knows the thread's, the primary ones, and
 * those in which it has made events, and a handle of NVIDIA's own driver shows which of them it is
 * of. Once that context has been reset or destroyed, the event gives GPUEV_ERR_LOST, and a free
 * leaves the handle alone.
 *
 * A handle that shows none of them could be of any, and is lost with any. If it is really of none,
 * a wait can hold up another context's frees and syncs, a reset goes unnoticed, and the next call
 * on the event can then crash the driver. So make such a context current for this call.
 *
 * Since 0.5.0, GPUEV_ON_DEVICE() names the handle's device, which rules out the others' contexts.
 * On CUDA, this call gives GPUEV_ERR_CONTEXT if that leaves none.
 *
 * gpuev cannot see whether others have recorded the handle in a graph capture. As with the
 * driver's own calls, a query or a wait then invalidates that capture, and so does a capturing
 * stream's wait for a record from outside it.
 *
 * Returns GPUEV_OK, or GPUEV_ERR_NO_GPU for a handle when no GPU is usable. An interprocess handle
 * of HIP's gives GPUEV_ERR_UNSUPPORTED, since HIP can report it finished too early.
 */
GPUEV_CHECKED gpuev_status gpuev_event_adopt(gpuev_event **out, struct CUevent_st *native,
                                             unsigned flags);

/**
 * Wrap a CUevent or cudaEvent_t that someone else owns.
 *
 * This is gpuev_event_adopt(), except that gpuev_event_free() leaves the handle alone. The handle
 * must outlive the event, and any queue entry for it.
 *
 * Returns what gpuev_event_adopt() would.
 */
GPUEV_CHECKED gpuev_status gpuev_event_borrow(gpuev_event **out, struct CUevent_st *native,
                                              unsigned flags);

/**
 * Give an event's native handle.
 *
 * The event still owns the handle. Since others can now record it, every query asks the driver from
 * now on, waits are as gpuev_event_adopt() says, and a pool does not take the event back.
 *
 * Returns the handle, or NULL for a null, host or failed event.
 */
GPUEV_API struct CUevent_st *gpuev_event_native(gpuev_event *event);

/**
 * Free an event, but keep its native handle.
 *
 * If the event owned the handle, the caller now does.
 *
 * Returns the handle, or NULL for a null or failed event. It also returns NULL for a host event,
 * and for an event that a queue still holds. Those two stay as they were, and must still be freed.
 */
GPUEV_API struct CUevent_st *gpuev_event_detach(gpuev_event *event);

/* The driver's own bytes: interchangeable with CUipcEventHandle and cudaIpcEventHandle_t. */
typedef struct gpuev_ipc_handle {
    unsigned char bytes[64];
} gpuev_ipc_handle;

/**
 * Make a handle with which another process can open an event.
 *
 * The event needs GPUEV_INTERPROCESS, and must outlive its imports.
 *
 * Returns GPUEV_OK, GPUEV_ERR_INVALID for an event without that flag, or GPUEV_ERR_NULL_EVENT.
 */
GPUEV_CHECKED gpuev_status gpuev_event_export(gpuev_event *event, gpuev_ipc_handle *out);

/**
 * Open an event that another process exported.
 *
 * Either process may record it, and both see that record. The device and the flags are as for
 * gpuev_event_new(), but GPUEV_DEVICE_HOST and GPUEV_TIMING are invalid.
 *
 * Returns what gpuev_event_new() would with GPUEV_REQUIRE_GPU. In the exporting process it returns
 * GPUEV_ERR_CONTEXT.
 */
GPUEV_CHECKED gpuev_status gpuev_event_import(gpuev_event **out, const gpuev_ipc_handle *handle,
                                              int device, unsigned flags);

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
 * There is one hook, which belongs to the application and not to a plugin, and NULL removes it. It
 * runs in the calling thread with no lock held, and never for a null or failed event.
 *
 * gpuev_event_sync() and the waits give GPUEV_TRACE_WAIT_BEGIN and GPUEV_TRACE_WAIT_END for each
 * event, even a finished one. The end has the status of the record that the wait began with. That
 * is GPUEV_ERR_SUPERSEDED if the record was replaced, even where a sync took the new
 * one. Queries, drains and calls made inside the hook are not traced.
 *
 * The hook and user change as one pair. The old hook may still be running when this returns.
 */
GPUEV_API void gpuev_trace_set(void (*hook)(const gpuev_trace *notice, void *user), void *user);

/* ---- Devices ---- */

/**
 * Tell whether a GPU is usable.
 *
 * This is gpuev_probe() for a caller that wants a yes or a no.
 *
 * Returns true if the state is GPUEV_STATE_READY. After false, gpuev_last_error() says why.
 */
GPUEV_API bool gpuev_available(unsigned flags);

/**
 * Count the usable devices.
 *
 * It probes as gpuev_probe() does with these flags.
 *
 * Returns the count, which is 0 unless the state is GPUEV_STATE_READY.
 */
GPUEV_API int gpuev_device_count(unsigned flags);

/**
 * Name a device.
 *
 * The device is an ordinal. It writes at most size bytes of the name, and 256 always suffice. It
 * probes first, and creates no context. The flags may be GPUEV_PASSIVE and a vendor.
 *
 * Returns GPUEV_OK, or GPUEV_ERR_INVALID if there is no such device. With no usable GPU it returns
 * GPUEV_ERR_NO_GPU or GPUEV_ERR_FORKED.
 *
 * Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_name(int device, unsigned flags, char *buf, size_t size);

/* What a driver or a device can do. Since 0.2.0. */
#define GPUEV_FEATURE_EVENTS (1u << 0)          /* all that is not listed below */
#define GPUEV_FEATURE_RESET_GUARD (1u << 1)     /* a device reset gives GPUEV_ERR_LOST */
#define GPUEV_FEATURE_STREAM_CONTEXT (1u << 2)  /* a stream's own context is found */
#define GPUEV_FEATURE_CAPTURE_GUARD (1u << 3)   /* no call invalidates a graph capture */
#define GPUEV_FEATURE_EXTERNAL_EVENTS (1u << 4) /* GPUEV_EXTERNAL */
#define GPUEV_FEATURE_TIMING (1u << 5)          /* GPUEV_TIMING */
#define GPUEV_FEATURE_INTERPROCESS (1u << 6)    /* GPUEV_INTERPROCESS */

/**
 * Tell what a device can do.
 *
 * It stores the driver's GPUEV_FEATURE_ bits, without any that this device lacks.
 *
 * Returns what gpuev_device_name() would for this device and these flags.
 *
 * Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_features(int device, unsigned flags, unsigned *features);

/**
 * Drop all that gpuev keeps of a device.
 *
 * Making an event for a CUDA device takes one reference to its primary context, which keeps that
 * context and all its memory alive. A call with GPUEV_PASSIVE takes none, unless the driver lacks
 * GPUEV_FEATURE_RESET_GUARD. This drops gpuev's reference and no one else's. If it was the last,
 * the effect is that of a reset: free the device's events first, or they give GPUEV_ERR_LOST.
 *
 * It also destroys the idle events and streams that the syncs and waits keep for that ordinal, of
 * either vendor. It never loads the driver. On Linux, unloading the library does all this for every
 * device.
 *
 * Returns GPUEV_OK, also with no reference, no GPU or GPUEV_DEVICE_HOST. It returns
 * GPUEV_ERR_INVALID if there is no such device.
 *
 * Since 0.2.0.
 */
GPUEV_CHECKED gpuev_status gpuev_device_release(int device);

/* ---- The driver ---- */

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

/**
 * Find out whether a GPU is usable.
 *
 * The first call loads the driver and initialises it, which can take some hundred milliseconds. It
 * creates no context. A failure is remembered until a probe with GPUEV_RETRY.
 *
 * With GPUEV_PASSIVE it loads the driver but does not initialise it, so the state is ready only if
 * someone else has. With GPUEV_HIP it asks about AMD's runtime, which has a state of its own and
 * cannot be started a second time.
 *
 * Returns the state. Any state but GPUEV_STATE_READY sets gpuev_last_error() and
 * gpuev_last_driver_code(). A flag other than these and GPUEV_CUDA gives GPUEV_STATE_MISCONFIGURED,
 * for that call alone.
 */
GPUEV_API gpuev_state gpuev_probe(unsigned flags);

/**
 * Probe in a child process.
 *
 * A driver that hangs or crashes cannot take the caller along. The caller's own driver stays
 * uninitialised, so the caller can still fork GPU workers. The flags are as for gpuev_probe(), and
 * the timeout as for gpuev_event_wait().
 *
 * A failure is remembered, so constructors fall back to the null event. Success is not, and the
 * first use of a GPU initialises the driver in this process. No child is made if this process knows
 * its state already. Nor is one made once this process has called cuInit, even with GPUEV_RETRY,
 * since a child could not call it again.
 *
 * It calls fork, so the host's fork handlers run, and the host may get a SIGCHLD. It works whatever
 * the host does with that signal, and leaves no zombie. Windows has no fork, and there this is
 * gpuev_probe(), with no timeout.
 *
 * Only the driver's own time counts against the timeout. The forks do not count, nor does a wait
 * for another thread's dlopen, and a stop of the process counts as 10 ms at most. If a child
 * inherits a held lock of the C library, gpuev forks another. It keeps trying for as long as the
 * timeout, and for three seconds at most. If no child gets as far as the driver, the failure is not
 * remembered.
 *
 * Returns the state, as gpuev_probe() does. A hang or a crash gives GPUEV_STATE_INIT_FAILED.
 *
 * Since 0.2.0.
 */
GPUEV_API gpuev_state gpuev_probe_isolated(unsigned flags, int64_t timeout_ns);

/**
 * Name a driver state.
 *
 * The names are those that gpuev-info prints, such as "ready" and "no-driver".
 *
 * Returns a static string, which is "unknown" for a value that is no state.
 */
GPUEV_API const char *gpuev_state_name(gpuev_state state);

/**
 * Explain the driver's state.
 *
 * It writes "STATE: CAUSE. Remedy: REMEDY." into buf, using at most size bytes. A ready driver has
 * no remedy. It loads the driver, but never initialises it. So until someone has, the state of a
 * driver that loads is "uninitialized"; call gpuev_available() first to learn whether it works.
 *
 * gpuev_describe_for() is about the vendor that its flags name. With any other flag, the text says
 * that the flags are wrong.
 *
 * Returns the length of the whole text, as snprintf does.
 *
 * Since 0.1.0, and gpuev_describe_for() since 0.2.0.
 */
GPUEV_API size_t gpuev_describe(char *buf, size_t size);
GPUEV_API size_t gpuev_describe_for(unsigned flags, char *buf, size_t size);

/**
 * Give the cause of the driver's state.
 *
 * It probes as gpuev_probe() does with these flags, and writes the CAUSE of gpuev_describe().
 *
 * Returns the length of the whole text, as snprintf does.
 *
 * Since 0.2.0.
 */
GPUEV_API size_t gpuev_driver_cause(unsigned flags, char *buf, size_t size);

/**
 * Give the remedy for the driver's state.
 *
 * It probes as gpuev_probe() does with these flags, and writes the REMEDY of gpuev_describe().
 *
 * Returns the length of the whole text, as snprintf does. That is 0 for a ready driver.
 *
 * Since 0.2.0.
 */
GPUEV_API size_t gpuev_driver_remedy(unsigned flags, char *buf, size_t size);

/**
 * Tell what the driver can do.
 *
 * It probes as gpuev_probe() does with these flags. A driver has features even if it has no device.
 *
 * Returns the GPUEV_FEATURE_ bits of the loaded driver, or 0 if this process can use none.
 *
 * Since 0.2.0.
 */
GPUEV_API unsigned gpuev_driver_features(unsigned flags);

/**
 * Name a feature.
 *
 * The feature is one GPUEV_FEATURE_ bit.
 *
 * Returns a static string such as "timing", or NULL for any other value.
 *
 * Since 0.2.0.
 */
GPUEV_API const char *gpuev_feature_name(unsigned feature);

/**
 * Name the driver file that was loaded.
 *
 * It loads the driver, but never initialises it.
 *
 * gpuev_driver_path_for() is about the vendor that its flags name, and gives NULL for any other
 * flag.
 *
 * Returns a string that lasts as long as the process, or NULL if no driver is loaded.
 *
 * Since 0.1.0, and gpuev_driver_path_for() since 0.2.0.
 */
GPUEV_API const char *gpuev_driver_path(void);
GPUEV_API const char *gpuev_driver_path_for(unsigned flags);

/**
 * Give the CUDA version that the driver supports.
 *
 * It loads the driver, but never initialises it.
 *
 * gpuev_driver_version_for() is about the vendor that its flags name. HIP's version is a number
 * such as 60342134 for 6.3. It is 0 until HIP's state is ready, since asking would initialise the
 * runtime.
 *
 * Returns a number such as 13000 for 13.0, or 0 with no driver.
 *
 * Since 0.1.0, and gpuev_driver_version_for() since 0.2.0.
 */
GPUEV_API int gpuev_driver_version(void);
GPUEV_API int gpuev_driver_version_for(unsigned flags);

typedef void (*gpuev_fn)(void);

/**
 * Look up any driver function.
 *
 * The name is the exact exported one, such as "cuMemAlloc_v2". Cast the result to the function's
 * type. With cuda.h included, GPUEV_DRIVER_FN(cuMemAlloc) picks both the name and the type. It
 * loads the driver, but never initialises it.
 *
 * gpuev_driver_symbol_for() looks in the library of the vendor that its flags name.
 *
 * Returns the function. With no driver or no such symbol, it returns NULL and sets
 * gpuev_last_error().
 *
 * Since 0.1.0, and gpuev_driver_symbol_for() since 0.2.0.
 */
GPUEV_API gpuev_fn gpuev_driver_symbol(const char *name);
GPUEV_API gpuev_fn gpuev_driver_symbol_for(unsigned flags, const char *name);

#define GPUEV__TEXT(name) #name
#define GPUEV_DRIVER_FN(name)                                                                      \
    GPUEV__CAST(GPUEV__TYPE_OF(&(name)), gpuev_driver_symbol(GPUEV__TEXT(name)))

/**
 * Give the version of the library.
 *
 * This is the library that is running, whereas GPUEV_VERSION is the header that was compiled
 * against.
 *
 * Returns a static string of three numbers with dots between them.
 */
GPUEV_API const char *gpuev_version(void);

#ifdef __cplusplus
}
#endif

/*
 * Where the caller's NULL means the per-thread stream to CUDA, it does to gpuev too. The calls that
 * end in "_for" take their streams as they are.
 */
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
#define gpuev_sync_begin(out, stream, flags, timeout_ns)                                           \
    gpuev_sync_begin(out, gpuev__own(stream), flags, timeout_ns)
#define gpuev_pool_record(pool, stream, out) gpuev_pool_record(pool, gpuev__own(stream), out)
#define gpuev_queue_add_stream(queue, stream, flags, user)                                         \
    gpuev_queue_add_stream(queue, gpuev__own(stream), flags, user)
#endif

#endif
