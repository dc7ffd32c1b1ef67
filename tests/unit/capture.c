/* SPDX-License-Identifier: MIT */
/* Graph captures, in this thread and in another. */
#include "../support/harness.h"

enum { GLOBAL_MODE = 0 };

static void begin_capture(const struct stream *stream)
{
    CU(cuStreamBeginCapture_v2(stream->handle, GLOBAL_MODE));
}

/* Fails if the capture was invalidated. */
static struct CUgraphExec_st *end_capture(const struct stream *stream, size_t expected_nodes)
{
    struct CUgraph_st *graph;
    struct CUgraphExec_st *executable;
    size_t nodes;

    CU(cuStreamEndCapture(stream->handle, &graph));
    CU(cuGraphGetNodes(graph, NULL, &nodes));
    EQUAL(nodes, expected_nodes);
    CU(cuGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

TEST(events_fork_and_join_a_capture)
{
    struct stream trunk = start(), branch = stream_new();
    gpuev_event *event = new_event(0);

    begin_capture(&trunk);
    OK(gpuev_event_record(event, trunk.handle));
    expect_failure(event, GPUEV_ERR_CAPTURED, 0);
    GIVES(gpuev_stream_wait(NULL, event), GPUEV_ERR_CAPTURED);
    OK(gpuev_stream_wait(branch.handle, event));
    stream_run(&branch, 0);
    OK(gpuev_stream_wait_stream(trunk.handle, branch.handle));
    stream_run(&trunk, 0);

    struct CUgraphExec_st *graph = end_capture(&trunk, 2);
    expect_failure(event, GPUEV_ERR_CAPTURED, 0);
    EQUAL(stream_last(&branch), 0);
    CU(cuGraphLaunch(graph, trunk.handle));
    OK(gpuev_event_record(event, trunk.handle));
    OK(gpuev_event_sync(event));
    HOLDS(stream_last(&branch) == 1 && stream_last(&trunk) == 1);
    gpuev_event_free(event);
}

TEST(capturing_stream_waits_only_for_what_is_known_finished)
{
    struct stream capturing = start(), outside = stream_new();
    gpuev_event *fresh = new_event(0), *event = held(&outside, 0);

    begin_capture(&capturing);
    OK(gpuev_stream_wait(capturing.handle, fresh));
    GIVES(gpuev_stream_wait(capturing.handle, event), GPUEV_ERR_CAPTURED);
    GIVES(gpuev_stream_wait_stream(capturing.handle, outside.handle), GPUEV_ERR_CAPTURED);
    stream_release(&outside);
    OK(gpuev_event_sync(event));
    OK(gpuev_stream_wait(capturing.handle, event));
    stream_run(&capturing, 0);
    end_capture(&capturing, 1);
    gpuev_event_free(fresh);
    gpuev_event_free(event);
}

TEST(legacy_stream_is_refused_while_a_blocking_stream_captures)
{
    struct stream outside = start();
    gpuev__cu_stream handle;

    CU(cuStreamCreate(&handle, 0));

    struct stream blocking = stream_wrap(handle);
    gpuev_event *event = held(&outside, 0);
    begin_capture(&blocking);
    GIVES(gpuev_stream_wait(NULL, event), GPUEV_ERR_CAPTURED);
    GIVES(gpuev_event_record(event, NULL), GPUEV_ERR_CAPTURED);
    stream_run(&blocking, 0);
    stream_release(&outside);
    end_capture(&blocking, 1);
    gpuev_event_free(event);
}

TEST(external_events_time_each_replay)
{
    struct stream stream = start();
    gpuev_event *first = new_event(GPUEV_EXTERNAL | GPUEV_TIMING);
    gpuev_event *second = recorded(&stream, GPUEV_EXTERNAL | GPUEV_TIMING);

    begin_capture(&stream);
    OK(gpuev_event_record(first, stream.handle));
    stream_run(&stream, 2 * MS);
    OK(gpuev_event_record(second, stream.handle));

    struct CUgraphExec_st *graph = end_capture(&stream, 3);
    for (int replay = 0; replay < 2; replay++) {
        int64_t ns;

        stream_hold(&stream);
        CU(cuGraphLaunch(graph, stream.handle));
        GIVES(gpuev_event_query(second), GPUEV_PENDING);
        stream_release(&stream);
        OK(gpuev_event_wait(second, AMPLE_NS));
        OK(gpuev_event_elapsed(first, second, &ns));
        HOLDS(ns >= MS);
    }
    gpuev_event_free(first);
    gpuev_event_free(second);
}

/* The second way, through a borrowed view of an ordinary event, is docs/guide.md's. */
TEST_CASES(ON_BOTH, wait_for_an_external_event_always_adds_a_node, 2)
{
    struct stream stream = start(), producer = stream_new();
    gpuev_event *event = new_event(variant ? 0 : GPUEV_EXTERNAL), *view = NULL;

    OK(gpuev_event_query(event));
    begin_capture(&stream);
    if (variant)
        OK(gpuev_event_borrow(&view, gpuev_event_native(event), GPUEV_EXTERNAL));
    OK(gpuev_stream_wait(stream.handle, variant ? view : event));
    gpuev_event_free(view);
    stream_run(&stream, 0);

    struct CUgraphExec_st *graph = end_capture(&stream, 2);
    stream_hold(&producer);
    OK(gpuev_event_record(event, producer.handle));
    CU(cuGraphLaunch(graph, stream.handle));

    gpuev_event *after = recorded(&stream, 0);
    GIVES(gpuev_event_wait(after, 20 * MS), GPUEV_PENDING);
    stream_release(&producer);
    OK(gpuev_event_wait(after, AMPLE_NS));
    gpuev_event_free(after);
    gpuev_event_free(event);
}

TEST_CASES(ON_BOTH, borrowed_event_joins_the_capture_that_its_owner_recorded_it_in, 2)
{
    struct stream trunk = start(), branch = stream_new();
    gpuev__cu_event native;
    gpuev_event *event;

    CU(cuEventCreate(&native, variant ? 0 : GPUEV__CU_EVENT_UNTIMED));
    OK(gpuev_event_borrow(&event, native, 0));
    CU(cuEventRecord(native, branch.handle));
    begin_capture(&trunk);
    CU(cuEventRecord(native, trunk.handle));
    OK(gpuev_stream_wait(branch.handle, event));
    stream_run(&branch, 0);
    CU(cuEventRecord(native, branch.handle));
    OK(gpuev_stream_wait(trunk.handle, event));
    end_capture(&trunk, 1);
    gpuev_event_free(event);
}

TEST_CASES(ON_BOTH, graph_outlives_its_external_event, 3)
{
    enum { RECORD, WAIT, BY_HAND };
    struct stream stream = start();
    gpuev_event *event = new_event(GPUEV_EXTERNAL);

    gpuev_event_free(recorded(&stream, GPUEV_EXTERNAL)); /* no graph can hold this one */
    HOLDS(!fake || fake->live_events() == 1);
    begin_capture(&stream);
    if (variant == BY_HAND)
        CU(cuEventRecordWithFlags(gpuev_event_native(event), stream.handle,
                                  GPUEV__CU_EXTERNAL_NODE));
    else
        OK(variant == RECORD ? gpuev_event_record(event, stream.handle)
                             : gpuev_stream_wait(stream.handle, event));
    stream_run(&stream, 0);
    gpuev_event_free(event);
    EQUAL(heap_blocks(), 0);
    CU(cuGraphLaunch(end_capture(&stream, 2), stream.handle));
    stream_finish(&stream);
    EQUAL(stream_last(&stream), 1);
}

TEST(wait_between_two_captures_is_explained)
{
    struct stream first = start(), second = stream_new();
    gpuev_event *event = new_event(0);

    begin_capture(&first);
    begin_capture(&second);
    OK(gpuev_event_record(event, first.handle));
    GIVES(gpuev_stream_wait(second.handle, event), GPUEV_ERR_CAPTURED);
    SAYS("merge");
    GIVES(gpuev_event_record(event, first.handle), GPUEV_ERR_CAPTURED);
    SAYS("invalidated");
    gpuev_event_free(event);
}

static struct stream bystander;

static void do_everything(int index)
{
    gpuev_event *event = recorded(&bystander, GPUEV_TIMING), *other;
    gpuev_queue *queue;
    gpuev_pool *pool;
    gpuev_ipc_handle handle;
    unsigned mode = GLOBAL_MODE;
    int64_t ns;

    (void)index;
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    GIVES(gpuev_event_wait(event, MS), GPUEV_PENDING);
    stream_release(&bystander);
    OK(gpuev_event_sync(event));
    OK(gpuev_event_elapsed(event, event, &ns));
    gpuev_event_free(event);

    OK(gpuev_queue_new(&queue));
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record(pool, bystander.handle, &event));
    OK(gpuev_queue_add(queue, event, NULL));
    gpuev_event_free(event);
    OK(drain_one(queue).status);
    gpuev_pool_free(pool);
    gpuev_queue_free(queue);

    OK(gpuev_event_new(&other, 0, CUDA_ONLY(GPUEV_INTERPROCESS)));
    GIVES(gpuev_event_export(other, &handle), CUDA_ONLY(true) ? GPUEV_OK : GPUEV_ERR_INVALID);
    gpuev_event_free(other);
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, GLOBAL_MODE);
}

TEST_CASES(ON_BOTH, global_capture_survives_every_call, 2)
{
    struct stream capturing = start();

    bystander = stream_new();
    stream_hold(&bystander);
    begin_capture(&capturing);
    if (variant)
        in_threads(1, do_everything);
    else
        do_everything(0);
    stream_run(&capturing, 0);
    end_capture(&capturing, 1);
}

FAKE_TEST(old_driver_refuses_an_external_record_and_keeps_the_capture)
{
    struct stream stream = start();
    gpuev_event *event = new_event(GPUEV_EXTERNAL);

    fake->fail_all(CALL_cuEventRecordWithFlags, 801);
    begin_capture(&stream);
    GIVES(gpuev_event_record(event, stream.handle), GPUEV_ERR_UNSUPPORTED);
    end_capture(&stream, 0);
    expect_failure(event, GPUEV_ERR_UNSUPPORTED, 801);
    gpuev_event_free(event);
}
