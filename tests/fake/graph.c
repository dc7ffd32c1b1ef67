/* SPDX-License-Identifier: MIT */
/* Stream capture. A graph replays on one stream, in the order of capture. */
#include "fake.h"

enum { GRAPHS = 64, RELAXED = 2 };

static struct CUgraph_st graphs[GRAPHS];
static size_t graphs_used;
static _Thread_local unsigned thread_mode;

result fake_unsafe_call(void)
{
    result outcome = 0;

    for (size_t i = 0; thread_mode != RELAXED && i < graphs_used; i++) {
        if (graphs[i].capturing && graphs[i].mode != RELAXED) {
            graphs[i].invalid = true;
            outcome = 900;
        }
    }
    return outcome;
}

static result exchange_mode(unsigned *mode)
{
    unsigned previous = thread_mode;

    thread_mode = *mode;
    *mode = previous;
    return 0;
}

static result begin_capture(gpuev__cu_stream stream, unsigned mode)
{
    TRY(fake_stream(stream, &stream));
    fake_keep_order(stream->context, stream);
    if (graphs_used == GRAPHS)
        return 2;
    stream->capture = &graphs[graphs_used++];
    stream->capture->capturing = true;
    stream->capture->mode = mode;
    return 0;
}

static result end_capture(gpuev__cu_stream stream, struct CUgraph_st **out)
{
    TRY(fake_stream(stream, &stream));

    struct CUgraph_st *graph = *out = stream->capture;
    if (!graph)
        return 401;
    graph->capturing = false;
    fake_leave_capture(graph);
    return graph->invalid ? 901 : 0;
}

static result is_capturing(gpuev__cu_stream stream, unsigned *status)
{
    TRY(fake_stream(stream, &stream));
    if (fake_capture_conflict(stream, false))
        return 906;
    *status = stream->capture ? 1u + stream->capture->invalid : 0;
    return 0;
}

static void touch_events(const struct CUgraph_st *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        if (graph->ops[i].event && !graph->ops[i].event->alive)
            fake_crash("a graph's event was destroyed");
}

static result replay(const struct CUgraph_st *graph, gpuev__cu_stream stream)
{
    touch_events(graph);
    TRY(fake_stream(stream, &stream));
    fake_stall(STALL_SUBMIT, stream);
    for (size_t i = 0; i < graph->count; i++) {
        struct op op = graph->ops[i];

        if (op.kind == WAIT)
            op.mark = fake_event_mark(op.event);
        TRY(op.kind == RECORD ? fake_record(op.event, stream) : fake_submit(stream, op));
    }
    return 0;
}

API(cuThreadExchangeStreamCaptureMode, (unsigned *mode), exchange_mode(mode))
API(cuStreamBeginCapture_v2, (gpuev__cu_stream stream, unsigned mode), begin_capture(stream, mode))
API(cuStreamEndCapture, (gpuev__cu_stream stream, struct CUgraph_st **out),
    end_capture(stream, out))
API(cuStreamIsCapturing, (gpuev__cu_stream stream, unsigned *status), is_capturing(stream, status))
API(cuGraphGetNodes, (struct CUgraph_st * graph, struct CUgraphNode_st **nodes, size_t *count),
    *count = graph->count, nodes != NULL)
API(cuGraphInstantiateWithFlags,
    (struct CUgraphExec_st * *out, struct CUgraph_st *graph, unsigned long long flags),
    *out = (struct CUgraphExec_st *)graph, touch_events(graph), flags != 0)
API(cuGraphLaunch, (struct CUgraphExec_st * graph, gpuev__cu_stream stream),
    replay((struct CUgraph_st *)graph, stream))
