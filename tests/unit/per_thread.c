/* SPDX-License-Identifier: MIT */
/* The header, as a program that is built for the per-thread default stream sees it. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1
#include "../support/harness.h"

static void expect_per_thread(const gpuev_trace *notice, void *count)
{
    if (notice->kind == GPUEV_TRACE_RECORD || notice->kind == GPUEV_TRACE_STREAM_WAIT) {
        HOLDS(notice->stream == GPUEV_STREAM_PER_THREAD);
        ++*(int *)count;
    }
}

TEST(null_means_the_per_thread_stream)
{
    gpuev_event *event;
    gpuev_pool *pool;
    gpuev_queue *queue;
    int count = 0;

    gpu_start(0);
    gpuev_trace_set(expect_per_thread, &count);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    OK(gpuev_event_record(event, NULL));
    OK(gpuev_stream_wait(NULL, event));
    OK(gpuev_stream_wait_stream(NULL, NULL));
    gpuev_event_free(event);
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record(pool, NULL, &event));
    gpuev_event_free(event);
    gpuev_pool_free(pool);
    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add_stream(queue, NULL, 0, NULL));
    gpuev_queue_free(queue);
    EQUAL(count, 7);
}

TEST(sync_of_null_waits_for_the_per_thread_stream)
{
    struct stream stream = start();

    stream.handle = GPUEV_STREAM_PER_THREAD;
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, MS), GPUEV_PENDING);
    SAYS("per-thread default stream");
    stream_release(&stream);
    OK(gpuev_stream_sync(NULL, 0, AMPLE_NS));
}
