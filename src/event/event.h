/* SPDX-License-Identifier: MIT */
/* The event: its structure, and what the layers above may do with it. */
#ifndef GPUEV_EVENT_H
#define GPUEV_EVENT_H

#include "../backend/choice.h"
#include "../base/trace.h"

/* The flags that an event keeps, those that a constructor takes, and those that a pool takes. */
#define GPUEV__KIND_FLAGS                                                                          \
    (GPUEV_TIMING | GPUEV_BLOCKING_SYNC | GPUEV_INTERPROCESS | GPUEV_EXTERNAL | GPUEV_FRUGAL)
#define GPUEV__NEW_FLAGS                                                                           \
    (GPUEV__KIND_FLAGS | GPUEV__VENDOR_FLAGS | GPUEV_REQUIRE_GPU | GPUEV_PASSIVE | GPUEV_HOST_CLOCK)
#define GPUEV__POOL_FLAGS                                                                          \
    ((GPUEV__NEW_FLAGS | GPUEV__DEVICE_FLAGS) & ~(GPUEV_INTERPROCESS | GPUEV_EXTERNAL))

/*
 * An event's word holds the id of its latest record above these bits. Because both change in one
 * step, an answer from the driver can be attached to no record but the one it was about.
 */
enum {
    GPUEV__DONE = 1,      /* seen finished, or never recorded; ignored if the event is shared */
    GPUEV__RECORDING = 2, /* a record is under way; also the lock that serialises records */
    GPUEV__FAILED = 4,    /* the record failed: see `failure` */
    GPUEV__CAPTURED = 8,  /* the record went into a graph capture */
    GPUEV__ID_SHIFT = 4
};

/* A wait's or a queue entry's hold on one record. It must not move while it follows. */
struct gpuev__follower {
    gpuev_event *event;
    uint64_t id;
    atomic_int status;       /* GPUEV_PENDING while it is in the event's list */
    atomic_bool *superseded; /* to set if that becomes its status, or NULL */
    struct gpuev__follower *next, *previous;
};

struct gpuev_event {
    /* Stored with release and loaded with acquire: "done" carries the work's results with it. */
    _Atomic uint64_t word;
    atomic_uint refs; /* the caller's and the queues'; orders all use before destruction */
    gpuev__spinlock followers_lock;
    const struct gpuev__backend *backend; /* NULL in a host event and in a failed one */
    struct gpuev__native native;
    gpuev_pool *pool;       /* that takes it back, or NULL */
    unsigned shard;         /* of that pool */
    bool owned;             /* the native handle is ours to destroy */
    bool owes_side_effects; /* it stands for a blocking sync that has no timeout */
    /* If a sync's record or question is stalled: the time between looks. */
    atomic_uint stalled_pause_us;

    _Atomic uint64_t failure; /* the driver's code << 32, and the status negated; see `word` */

    _Atomic(struct gpuev__follower *) followers;

    /* Where and when the last record was made. `word` publishes them. */
    _Atomic uint64_t stream_key; /* stands for a stream in its context; 0 if that is unknown */
    _Atomic int64_t recorded_ns;

    /* Once it has no references: in a pool's free list, or among the leftovers. */
    gpuev_event *next_idle, *next_list;
};

static inline uint64_t gpuev__word(const gpuev_event *event)
{
    return atomic_load_explicit(&event->word, memory_order_acquire);
}

static inline uint64_t gpuev__id(uint64_t word)
{
    return word >> GPUEV__ID_SHIFT;
}

static inline bool gpuev__known_done(const gpuev_event *event, uint64_t word)
{
    return (word & GPUEV__DONE) && !gpuev__load_relaxed(&event->native.shared);
}

/* What an event of a backend keeps of these flags. With no backend, it is a host event. */
static inline unsigned gpuev__kind(const struct gpuev__backend *backend, unsigned flags)
{
    return backend ? flags & (GPUEV__KIND_FLAGS | GPUEV__SNAPSHOT)
                   : GPUEV_TIMING | GPUEV_HOST_CLOCK;
}

static inline bool gpuev__is_host(const gpuev_event *event)
{
    return event->native.flags & GPUEV_HOST_CLOCK;
}

/* A GPU event or a host event: neither the null event nor a failed one. */
static inline bool gpuev__is_allocated(const gpuev_event *event)
{
    return event && (event->backend || gpuev__is_host(event));
}

/* One whose device is unknown may be of any. None is of a negative one. */
static inline bool gpuev__is_of_device(const gpuev_event *event, int device)
{
    return device >= 0 && (event->native.device == device || event->native.device < 0);
}

/* Whether this process is a child, and the event's driver its parent's. */
static inline bool gpuev__is_inherited(const gpuev_event *event)
{
    return event->backend && gpuev__driver_inherited(event->backend->driver);
}

/* A sync's event has a backend of its own, which can only answer. */
static inline gpuev_status gpuev__check_not_a_sync(const gpuev_event *event)
{
    if (event->native.handle)
        return GPUEV_OK;
    return GPUEV__FAIL(GPUEV_ERR_INVALID,
                       "the event stands for a sync, which can only be waited for on the host: "
                       "make an ordinary event for this");
}

/* Brings the side effects of the driver's sync, for an event whose record has finished. */
static inline void gpuev__bring_side_effects(gpuev_event *event)
{
    if (event->backend->sync)
        event->backend->sync(&event->native);
    else
        event->backend->side_effects(&event->native);
}

/* Refuses flags which say that a stream is not of a GPU event's vendor. */
static inline gpuev_status gpuev__check_vendor(unsigned flags, const gpuev_event *event)
{
    if (!(flags & GPUEV__VENDOR_FLAGS & ~event->backend->flag))
        return GPUEV_OK;
    return GPUEV__FAIL(GPUEV_ERR_INVALID,
                       "the stream is %s's and the event %s's, which are different vendors: make "
                       "an event for the stream's vendor, or wait for this one on the host",
                       gpuev__backend_for(flags)->vendor->api, event->backend->vendor->api);
}

static inline void gpuev__trace_event(gpuev_trace_kind kind, gpuev_status status,
                                      const gpuev_event *event, uint64_t id, gpuev__stream stream)
{
    gpuev__trace(kind, status, event, id, stream, event->native.device);
}

/* word.c: what the word says. */

static inline uint64_t gpuev__failure_of(gpuev__outcome outcome)
{
    return (uint64_t)(uint32_t)outcome.code << 32 | (uint32_t)-outcome.status;
}

/* Gives the word once no record is under way. */
GPUEV__PRIVATE uint64_t gpuev__word_between_records(const gpuev_event *event);
/* The failure or the capture that a word tells of, as the last error; or else GPUEV_OK. */
GPUEV__PRIVATE gpuev__outcome gpuev__word_error(const gpuev_event *event, uint64_t word);
/* What a constructor leaves when it fails with this status. No call writes to it. */
GPUEV__PRIVATE gpuev_event *gpuev__failed_event(gpuev_status status);

/* Repeats a failed constructor's status; GPUEV_OK for any other event, and for the null one. */
static inline gpuev_status gpuev__check_made(const gpuev_event *event)
{
    return event && !gpuev__is_allocated(event) ? gpuev__word_error(event, GPUEV__FAILED).status
                                                : GPUEV_OK;
}

/* life.c: an event's memory and its handle. */

/* Makes an event with no handle yet: in the caller's memory, or in new memory if there is any. */
GPUEV__PRIVATE void gpuev__event_init(gpuev_event *event, const struct gpuev__backend *backend,
                                      const struct gpuev__context *context, unsigned flags);
GPUEV__PRIVATE gpuev_event *gpuev__allocate(const struct gpuev__backend *backend,
                                            const struct gpuev__context *context, unsigned flags);
/* Makes an event: a new one, or with `import`, another process's. */
GPUEV__PRIVATE gpuev_status gpuev__create(gpuev_event **out, const struct gpuev__backend *backend,
                                          const struct gpuev__context *context, unsigned flags,
                                          const gpuev_ipc_handle *import);
GPUEV__PRIVATE void gpuev__destroy(gpuev_event *event);
/*
 * Destroying a handle can stall behind another thread, so this leaves it among its driver's
 * leftovers. One whose context is unknown could not be told to be alive later, and goes at once.
 */
GPUEV__PRIVATE void gpuev__destroy_later(gpuev_event *event);
/* For a caller that has just made or destroyed a handle, and so has paid that price anyway. */
GPUEV__PRIVATE void gpuev__destroy_leftovers(const struct gpuev__backend *backend);
/* Gives a new event someone else's handle, whose device the flags may name. */
GPUEV__PRIVATE gpuev_status gpuev__wrap(gpuev_event *event, gpuev__handle handle, unsigned flags,
                                        bool owned);
/* Notes that others have the handle. */
GPUEV__PRIVATE void gpuev__share(gpuev_event *event);

/* follow.c: replacing a record, and what then becomes of it. */

/* Follows the current record of any event, even the null one, until gpuev__unfollow(). */
GPUEV__PRIVATE void gpuev__follow(struct gpuev__follower *follower, gpuev_event *event,
                                  atomic_bool *superseded);
GPUEV__PRIVATE void gpuev__unfollow(struct gpuev__follower *follower);
/* GPUEV_PENDING while the record is the current one; then GPUEV_OK or GPUEV_ERR_SUPERSEDED. */
GPUEV__PRIVATE gpuev_status gpuev__followed_status(const struct gpuev__follower *follower);

/* Waits until no record is under way, stores a new id with these bits, and gives that id. */
GPUEV__PRIVATE uint64_t gpuev__replace_record(gpuev_event *event, unsigned bits);

/* host.c and record.c: recording. `status` is what the caller found of its own arguments. */

/* For the null event or a host event. */
GPUEV__PRIVATE gpuev_status gpuev__record_on_host(gpuev_event *event, gpuev__stream stream,
                                                  unsigned flags, gpuev_status status);
/* For a GPU event. */
GPUEV__PRIVATE gpuev_status gpuev__record_on_gpu(gpuev_event *event, gpuev__stream stream,
                                                 unsigned flags, gpuev_status status);
/* Stands for a stream in its context, or for all of them. Never 0. */
GPUEV__PRIVATE uint64_t gpuev__stream_key(gpuev__stream stream,
                                          const struct gpuev__context *context);
/* Threads are numbered from 1, as they first ask. */
GPUEV__PRIVATE unsigned gpuev__thread_number(void);

/* query.c: finding out. */

/* Answers for the record that `word` describes, from the word itself if it can. */
GPUEV__PRIVATE gpuev__outcome gpuev__answer(gpuev_event *event, uint64_t word, bool block);
GPUEV__PRIVATE gpuev__outcome gpuev__refuse_superseded(void);
/* For the driver's "ready", which may be about a record that has slipped in. */
GPUEV__PRIVATE gpuev__outcome gpuev__unless_superseded(const struct gpuev__follower *follower);
/* As a query, about the one record that is followed. */
GPUEV__PRIVATE gpuev__outcome gpuev__poll(const struct gpuev__follower *follower);

/* pool.c: recycling. */

/* Fails for a pool that a call cannot use; otherwise stores its flags. */
GPUEV__PRIVATE gpuev_status gpuev__check_pool(const gpuev_pool *pool, unsigned *flags);
/* As gpuev__create(), but from the idle events if one fits. */
GPUEV__PRIVATE gpuev_status gpuev__pool_take(gpuev_pool *pool, gpuev_event **out,
                                             const struct gpuev__backend *backend,
                                             const struct gpuev__context *context, unsigned flags);
GPUEV__PRIVATE void gpuev__pool_take_back(gpuev_event *event, bool may_stall);
/* The pool of the syncs, for a backend that is ready in this process. */
GPUEV__PRIVATE gpuev_pool *gpuev__kept_pool(const struct gpuev__backend *backend);
/* Destroys the idle events that those pools keep for a device, and its private streams. */
GPUEV__PRIVATE void gpuev__drop_kept_events(int device);

/* streams.c: private streams. The first two give a reference. */

GPUEV__PRIVATE gpuev_status gpuev__make_stream(gpuev_event **out,
                                               const struct gpuev__backend *backend,
                                               const struct gpuev__context *context);
/* The next that nobody holds, after one that the caller does, or else the first. NULL at the end.
 */
GPUEV__PRIVATE gpuev_event *gpuev__next_stream(gpuev_event *previous);
/* Counts those of a context that are kept, held or not. */
GPUEV__PRIVATE int gpuev__count_streams(const struct gpuev__context *context);
/* Destroys those that nobody holds, of a device or of a dead context. */
GPUEV__PRIVATE void gpuev__drop_streams(int device);

/* own.c: references. */

GPUEV__PRIVATE void gpuev__release(gpuev_event *event, bool may_stall);

/* make.c: constructors. */

/* As gpuev_pool_record(), with flags of the caller's that are known to fit a pool. */
GPUEV__PRIVATE gpuev_status gpuev__record_pooled(gpuev_pool *pool, gpuev__stream stream,
                                                 unsigned flags, gpuev_event **out);

#endif
