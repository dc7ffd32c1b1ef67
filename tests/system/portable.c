/* SPDX-License-Identifier: MIT */
/* The layer for systems that have no driver, built with GPUEV_PORTABLE. */
#include "../support/harness.h"

#include <fcntl.h>

FAKE_TEST(state_says_that_the_system_has_no_driver)
{
    gpuev_event *event;
    gpuev_pool *pool;

    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_NO_DRIVER);
    SAYS("this operating system has no GPU driver");
    HOLDS(!gpuev_driver_path() && !gpuev_driver_features(0) && !gpuev_driver_symbol("cuInit"));
    EQUAL(gpuev_probe_isolated(GPUEV_HIP, 0), GPUEV_STATE_NO_DRIVER);
    SAYS("HIP runtime on Linux alone");
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record(pool, NULL, &event));
    HOLDS(!event);
    gpuev_pool_free(pool);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    OK(gpuev_event_record(event, GPUEV_STREAM_PER_THREAD));
    OK(gpuev_wait_all(&event, 1, GPUEV_FOREVER));
    GIVES(gpuev_event_new_recorded(&event, (gpuev__cu_stream)&event, 0), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_new(&event, 0, GPUEV_REQUIRE_GPU), GPUEV_ERR_NO_GPU);
    EQUAL(fake->calls(CALL_cuInit), 0);
}

#ifdef __GLIBC__ /* musl does not know a library by its soname if it was opened by its path */
FAKE_TEST(driver_that_the_program_uses_is_not_taken_for_none)
{
    gpuev_event *event;

    gpu_start(0);
    GIVES(gpuev_stream_sync(NULL, 0, GPUEV_FOREVER), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, GPUEV_FOREVER), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_new_recorded(&event, NULL, 0), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
}
#endif

FAKE_TEST(queue_leaves_no_descriptor_and_survives_a_stray_read)
{
    int descriptors = count_entries("/proc/self/fd");
    gpuev_queue *queue;
    char byte;

    OK(gpuev_queue_new(&queue));
    EQUAL(fcntl(gpuev_queue_fd(queue), F_GETFD), FD_CLOEXEC);
    for (int i = 0; i < 2; i++)
        OK(gpuev_queue_add(queue, NULL, NULL));
    EQUAL(read(gpuev_queue_fd(queue), &byte, 1), 1);
    drain_one(queue);
    HOLDS(is_readable(queue));
    gpuev_queue_free(queue);
    EQUAL(count_entries("/proc/self/fd"), descriptors);
}

FAKE_TEST(child_leaves_its_parents_queue_alone)
{
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, NULL, NULL));
    IN_CHILD
    {
        GIVES(gpuev_queue_add(queue, NULL, NULL), GPUEV_ERR_FORKED);
        gpuev_queue_free(queue);
    }
    HOLDS(is_readable(queue));
    gpuev_queue_free(queue);
}
