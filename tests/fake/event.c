/* SPDX-License-Identifier: MIT */
/* Events, within a process and between two. */
#include "fake.h"

enum { UNTIMED = 2, INTERPROCESS = 4, EVENT_CHUNK = 4096 };

static struct CUevent_st *free_events;
static bool hides_contexts;

void fake_hide_contexts(void)
{
    hides_contexts = true;
}

/* Whether the handle may be used at all. */
static result check_handle(const struct CUevent_st *event)
{
    if (!event)
        return 400;
    if (!event->alive)
        fake_crash("an event was used after its destruction");

    bool dead = !event->context->active || event->context->id != event->context_id;
    if (dead && event->context->primary)
        fake_crash("an event was used after a reset");
    return dead ? 709 : event->context->family->fault;
}

static result new_event(gpuev__cu_event *out, unsigned flags, const gpuev_ipc_handle *import)
{
    struct CUctx_st *context;

    fake_stall(STALL_HANDLE, NULL);
    TRY(fake_current(&context));
    if (!free_events) {
        free_events = fake_map(EVENT_CHUNK * sizeof *free_events);
        for (size_t i = 1; i < EVENT_CHUNK; i++)
            free_events[i - 1].next_free = &free_events[i];
    }

    struct CUevent_st *event = *out = free_events;
    free_events = event->next_free;
    *event = (struct CUevent_st){.shown = hides_contexts ? (struct CUctx_st *)8 : context->family,
                                 .alive = true,
                                 .flags = flags,
                                 .context = context,
                                 .context_id = context->id};
    if ((flags & INTERPROCESS) && !fake_share(event, import))
        return 1;
    context->events++;
    return 0;
}

static result destroy(struct CUevent_st *event)
{
    fake_stall(STALL_HANDLE, NULL);
    TRY(check_handle(event));
    if (event->ipc)
        fake_unshare(event);
    event->alive = false;
    event->context->events--;
    if (!event->in_graph) {
        event->next_free = free_events;
        free_events = event;
    }
    return 0;
}

struct mark fake_event_mark(const struct CUevent_st *event)
{
    return event->ipc ? (struct mark){&event->ipc->finished, event->ipc->recorded} : event->mark;
}

result fake_record(struct CUevent_st *event, struct CUstream_st *stream)
{
    /* The plainest kind of record waits for the legacy stream, yet leaves its own stream idle. */
    struct op op = {.kind = RECORD, .event = event, .unseen = event->flags == UNTIMED};

    if (event->ipc)
        op.mark = (struct mark){&event->ipc->finished, ++event->ipc->recorded};
    event->capture = NULL;
    TRY(fake_submit(stream, op));
    event->mark = (struct mark){&stream->finished, stream->queued};
    return 0;
}

static result record(struct CUevent_st *event, gpuev__cu_stream stream, bool external)
{
    TRY(check_handle(event));
    TRY(fake_stream(stream, &stream));
    fake_stall(STALL_SUBMIT, stream);
    TRY(check_handle(event));
    if (stream->context->family != event->context->family)
        return 400;
    if (fake_capture_conflict(stream, true))
        return 906;
    if (!stream->capture)
        return external ? 401 : fake_record(event, stream);
    if (event->ipc)
        return 900;
    if (external)
        return fake_submit(stream, (struct op){.kind = RECORD, .event = event});
    event->capture = stream->capture;
    return stream->capture->invalid ? 901 : 0;
}

static result record_context(struct CUctx_st *context, struct CUevent_st *event)
{
    struct CUstream_st *whole;

    TRY(check_handle(event));
    TRY(fake_whole(context, &whole));
    fake_stall(STALL_SUBMIT, whole);
    TRY(check_handle(event));
    if (context->family != event->context->family)
        return 400;
    return fake_capture_conflict(whole, true) ? 900 : fake_record(event, whole);
}

static result invalidate(struct CUgraph_st *graph, result code)
{
    graph->invalid = true;
    return code;
}

static result stream_wait(gpuev__cu_stream stream, struct CUevent_st *event, bool external)
{
    TRY(check_handle(event));
    TRY(fake_stream(stream, &stream));
    if (fake_capture_conflict(stream, true))
        return 906;
    if (event->capture) {
        if (!event->capture->capturing)
            return 1;
        if (stream == stream->context->legacy)
            return invalidate(event->capture, 906);
        if (stream->capture && stream->capture != event->capture)
            return invalidate(stream->capture, invalidate(event->capture, 902));
        stream->capture = event->capture;
        return 0;
    }
    if (external && !stream->capture)
        return 401;
    if (!external && stream->capture)
        return invalidate(stream->capture, 905);

    struct mark mark = fake_event_mark(event);
    return fake_submit(stream, (struct op){.kind = WAIT,
                                           .event = event,
                                           .mark = mark,
                                           .unseen = !external && fake_reached(mark)});
}

static result query(struct CUevent_st *event)
{
    if (fake_forked)
        return 0;
    TRY(check_handle(event));
    if (event->capture)
        return event->capture->capturing ? invalidate(event->capture, 907) : 1;
    TRY(fake_unsafe_call());
    return fake_reached(fake_event_mark(event)) ? 0 : 600;
}

static result synchronize(struct CUevent_st *event)
{
    result first = query(event);

    if (first != 600)
        return first;
    for (struct mark mark = fake_event_mark(event); !fake_reached(mark);
         fake_wait(UNTIL_IDLE, PAUSE_NS))
        TRY(check_handle(event));
    return 0;
}

static result elapsed(float *ms, struct CUevent_st *start, struct CUevent_st *end)
{
    TRY(check_handle(start));
    TRY(check_handle(end));
    if ((start->capture && start->capture->capturing) || (end->capture && end->capture->capturing))
        return 907; /* and the capture is none the worse */
    if (((start->flags | end->flags) & UNTIMED) || !start->mark.counter || !end->mark.counter ||
        start->context->family != end->context->family)
        return 400;
    if (!fake_reached(start->mark) || !fake_reached(end->mark))
        return 600;
    *ms = (float)(end->time_ns - start->time_ns) / 1e6f;
    return 0;
}

static result export_event(gpuev_ipc_handle *out, struct CUevent_st *event)
{
    TRY(check_handle(event));
    if (!event->ipc)
        return 400;
    *out = event->ipc_name;
    return 0;
}

static result import_event(gpuev__cu_event *out, const gpuev_ipc_handle *handle)
{
    struct CUctx_st *context;

    TRY(fake_current(&context));
    return fake_is_own_export(handle) ? 201 : new_event(out, UNTIMED | INTERPROCESS, handle);
}

API(cuEventCreate, (gpuev__cu_event * out, unsigned flags),
    flags > 7 || (flags & (UNTIMED | INTERPROCESS)) == INTERPROCESS ? 1
                                                                    : new_event(out, flags, NULL))
API(cuEventDestroy_v2, (gpuev__cu_event event), destroy(event))
API(cuEventRecord, (gpuev__cu_event event, gpuev__cu_stream stream), record(event, stream, false))
API(cuEventRecordWithFlags, (gpuev__cu_event event, gpuev__cu_stream stream, unsigned flags),
    record(event, stream, flags == 1))
API(cuCtxRecordEvent, (gpuev__cu_context context, gpuev__cu_event event),
    record_context(context, event))
API(cuStreamWaitEvent, (gpuev__cu_stream stream, gpuev__cu_event event, unsigned flags),
    stream_wait(stream, event, flags == 1))
API(cuEventQuery, (gpuev__cu_event event), query(event))
API(cuEventSynchronize, (gpuev__cu_event event), synchronize(event))
API(cuEventElapsedTime, (float *ms, gpuev__cu_event start, gpuev__cu_event end),
    elapsed(ms, start, end))
API(cuEventElapsedTime_v2, (float *ms, gpuev__cu_event start, gpuev__cu_event end),
    elapsed(ms, start, end))
API(cuIpcGetEventHandle, (gpuev_ipc_handle * out, gpuev__cu_event event), export_event(out, event))
API(cuIpcOpenEventHandle, (gpuev__cu_event * out, gpuev_ipc_handle handle),
    import_event(out, &handle))
