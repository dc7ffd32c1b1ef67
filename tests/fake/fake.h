/* SPDX-License-Identifier: MIT */
/*
 * A fake libcuda.so.1 that behaves as docs/architecture.md says the real one does, crashes
 * included.
 *
 * It has no thread. Streams advance at the start of each call, under one lock, so work that nobody
 * has asked about has not yet left its mark in memory: a false "ready" cannot pass by luck.
 */
#ifndef FAKE_H
#define FAKE_H

#include "control.h"

#include <stdatomic.h>

typedef gpuev__cu_code result;

#ifdef _WIN32
#undef DLL_EXPORT /* libtool defines it, and pthread.h would then want its own DLL */
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#define FAKE_PROTOTYPE(name, required, parameters) EXPORTED result name parameters;
ALL_SYMBOLS(FAKE_PROTOTYPE)

/* Defines an exported call, whose value is that of the expression, evaluated under the lock. */
#define API(name, parameters, ...)                                                                 \
    result name parameters                                                                         \
    {                                                                                              \
        result refusal = fake_enter(CALL_##name);                                                  \
        return fake_leave(CALL_##name, refusal ? refusal : (result)(__VA_ARGS__));                 \
    }

#define TRY(expression)                                                                            \
    do {                                                                                           \
        result result_ = (expression);                                                             \
        if (result_)                                                                               \
            return result_;                                                                        \
    } while (0)

/* Reached when *counter gets to `value`. With no counter, always. */
struct mark {
    _Atomic uint64_t *counter;
    uint64_t value;
};

struct op {
    enum { KERNEL, COPY, RECORD, WAIT } kind;
    struct op *next;
    bool unseen; /* by a query or a sync of its stream */
    uint64_t serial;
    int64_t queued_ns;
    uint32_t *gate, *last, number; /* of a kernel */
    int64_t duration_ns;
    void *to, *from; /* of a copy */
    size_t size;
    struct CUevent_st *event;
    struct mark mark; /* what a record reaches, or a wait waits for */
};

enum { CONTEXTS = 320 };

struct CUctx_st {
    bool active, primary;
    int index, device;
    result fault;
    unsigned long long id;
    long events;
    struct CUctx_st *family; /* itself, or a green context's primary one */
    struct CUstream_st *legacy;
    struct CUstream_st *whole; /* covers every stream, and takes the records of the context */
};

struct CUgraph_st {
    bool capturing, invalid;
    unsigned mode;
    size_t count;
    struct op ops[32];
};

/* What a thread that holds the driver waits for. */
enum hold { UNTIL_IDLE, UNTIL_ROOM, HOLD_KINDS };

struct CUstream_st {
    struct CUctx_st *context;
    unsigned long long context_id, id;
    bool blocking, destroyed;
    struct op *first, *last;
    uint64_t queued;
    int kernels; /* that are queued */
    int holders[HOLD_KINDS], stalled_calls;
    _Atomic uint64_t finished;
    int64_t clock_ns;
    struct CUgraph_st *capture;
};

struct CUevent_st {
    struct CUctx_st *shown; /* first, as in the real one */
    bool alive, in_graph;
    unsigned flags;
    struct CUctx_st *context;
    unsigned long long context_id;
    struct mark mark;
    int64_t time_ns;
    struct CUgraph_st *capture;
    struct ipc_page {
        _Atomic uint64_t recorded, finished;
    } * ipc;
    gpuev_ipc_handle ipc_name;
    intptr_t ipc_owner; /* a descriptor or a handle */
    struct CUevent_st *next_free;
};

/* calls.c */
result fake_enter(enum fake_call call);
result fake_leave(enum fake_call call, result outcome);
enum { PAUSE_NS = 20000, STALL_PAUSE_NS = 500000 };
void fake_pause(long ns); /* lets other threads in, then advances the streams */
void fake_unlock_unseen(void), fake_relock(void); /* the two halves of that */
_Noreturn void fake_crash(const char *why);
void fake_call_host(void (*function)(void *), void *data);
extern int fake_devices;
extern bool fake_forked;

/* system.c */
void *fake_map(size_t size); /* not malloc, so that a test can see the heap stay flat */
bool fake_share(struct CUevent_st *event, const gpuev_ipc_handle *import);
void fake_unshare(struct CUevent_st *event); /* the page stays mapped for queued work */
bool fake_is_own_export(const gpuev_ipc_handle *handle);

/* context.c */
result fake_context_usable(const struct CUctx_st *context);
result fake_current(struct CUctx_st **out);
long fake_live_events(void);
int fake_context_depth(void);

/* stream.c */
extern struct CUstream_st fake_streams[];
extern size_t fake_streams_used;
#define EACH_STREAM(each)                                                                          \
    for (struct CUstream_st *each = fake_streams; each < fake_streams + fake_streams_used; each++)
bool fake_is_dead(const struct CUstream_st *stream);
result fake_stream(gpuev__cu_stream handle, struct CUstream_st **out);
result fake_whole(struct CUctx_st *context, struct CUstream_st **out);
result fake_new_stream(gpuev__cu_stream *out, struct CUctx_st *context, bool blocking);
void fake_leave_capture(const struct CUgraph_st *graph);
/* Whether the stream covers another one that is in a capture, which cannot allow that. */
bool fake_capture_conflict(const struct CUstream_st *stream, bool invalidate);

/* work.c */
extern uint64_t fake_submitted; /* the serial number of the latest operation */
/* Whether the work of `other` counts as the stream's own. */
bool fake_covers(const struct CUstream_st *stream, const struct CUstream_st *other);
/* Whether any such work is left, up to that serial number. */
bool fake_is_busy(const struct CUstream_st *stream, uint64_t submitted);
result fake_submit(struct CUstream_st *stream, struct op op); /* in the legacy stream's order */
bool fake_reached(struct mark mark);
void fake_advance(void);

/* spin.c */
int64_t fake_clock_ns(void);
void fake_start_habits(void);
void fake_wait(enum hold until, long pause_ns); /* a pause, in a wait where the real one spins */
void fake_end_wait(void);
void fake_manage_memory(void);

/* stall.c */
enum stall { STALL_HANDLE /* a create or a destroy, with no stream */, STALL_SUBMIT, STALL_QUERY };
void fake_hold(struct CUstream_st *stream, enum hold until);
void fake_stall(enum stall kind, struct CUstream_st *stream);
/* Lets the stalled calls that cover the stream go first. With no stream, all of the context's. */
void fake_keep_order(const struct CUctx_st *context, const struct CUstream_st *stream);
bool fake_queue_is_full(const struct CUstream_st *stream);
int fake_holders(void);
int fake_stalled_calls(void);

/* event.c */
void fake_hide_contexts(void);
result fake_record(struct CUevent_st *event, struct CUstream_st *stream);
struct mark fake_event_mark(const struct CUevent_st *event);

/* graph.c */
result fake_unsafe_call(void); /* fails, and invalidates a capture, as the thread's mode says */

#endif
