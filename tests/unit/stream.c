/* SPDX-License-Identifier: MIT */
/* Streams that wait. */
#include "../support/harness.h"

/* Work behind the wait stays back until the producer is released, and then runs. */
static void expect_ordered(struct stream *producer, struct stream *consumer)
{
    uint32_t number = stream_run(consumer, 0);
    gpuev_event *after = recorded(consumer, 0);

    GIVES(gpuev_event_wait(after, 20 * MS), GPUEV_PENDING);
    EQUAL(stream_last(consumer), number - 1);
    stream_release(producer);
    OK(gpuev_event_wait(after, AMPLE_NS));
    EQUAL(stream_last(producer), producer->launched);
    gpuev_event_free(after);
}

TEST(stream_wait_holds_even_if_the_event_is_freed)
{
    struct stream producer = start(), consumer = stream_new();
    gpuev_event *event = held(&producer, 0);

    OK(gpuev_stream_wait(consumer.handle, event));
    gpuev_event_free(event);
    expect_ordered(&producer, &consumer);
}

TEST(stream_waits_for_another_stream)
{
    struct stream producer = start(), consumer = stream_new();

    stream_hold(&producer);
    OK(gpuev_stream_wait_stream(consumer.handle, producer.handle));
    EQUAL(heap_blocks(), 0);
    expect_ordered(&producer, &consumer);
}

TEST(two_streams_wait_for_one_event_across_contexts)
{
    struct stream producer = start(), near = stream_new();
    gpuev__cu_context primary = current_context(), other;

    CU(cuCtxCreate_v2(&other, 0, 0));

    struct stream far = stream_new();
    CU(cuCtxSetCurrent(primary));

    gpuev_event *event = held(&producer, 0);
    OK(gpuev_stream_wait(near.handle, event));
    OK(gpuev_stream_wait(far.handle, event));

    gpuev_event *after = recorded(&near, 0);
    GIVES(gpuev_event_wait(after, 20 * MS), GPUEV_PENDING);
    CU(cuCtxSetCurrent(other));
    expect_ordered(&producer, &far);
    OK(gpuev_event_wait(after, AMPLE_NS));
    gpuev_event_free(after);
    gpuev_event_free(event);
}

TEST(host_stream_waits_by_blocking)
{
    struct stream stream = start();

    stream_hold(&stream);

    pthread_t releaser = release_soon(&stream);
    OK(gpuev_stream_wait_stream(GPUEV_STREAM_HOST, stream.handle));
    EQUAL(stream_last(&stream), 1);
    join(releaser);
}
