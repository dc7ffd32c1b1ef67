/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

TEST(elapsed_time_matches_a_known_delay)
{
    struct stream stream = start();
    int64_t began_ns = now_ns(), ns, swapped;
    gpuev_event *first = recorded(&stream, GPUEV_TIMING);

    stream_run(&stream, 20 * MS);

    gpuev_event *second = recorded(&stream, GPUEV_TIMING);
    OK(gpuev_event_sync(second));
    OK(gpuev_event_elapsed(first, second, &ns));
    HOLDS(ns >= 19 * MS && ns <= now_ns() - began_ns + MS);
    OK(gpuev_event_elapsed(second, first, &swapped));
    EQUAL(swapped, -ns);
    OK(gpuev_event_elapsed(first, first, &ns));
    EQUAL(ns, 0);
    gpuev_event_free(first);
    gpuev_event_free(second);
}

TEST(each_obstacle_to_timing_has_its_own_answer)
{
    struct stream stream = start();
    gpuev_event *good = recorded(&stream, GPUEV_TIMING), *untimed = recorded(&stream, 0);
    gpuev_event *unrecorded = new_event(GPUEV_TIMING), *pending = held(&stream, GPUEV_TIMING);
    gpuev__cu_context other;
    int64_t ns = 42;

    OK(gpuev_event_sync(good));
    GIVES(gpuev_event_elapsed(good, untimed, &ns), GPUEV_ERR_NOT_TIMED);
    GIVES(gpuev_event_elapsed(untimed, good, &ns), GPUEV_ERR_NOT_TIMED);
    GIVES(gpuev_event_elapsed(good, unrecorded, &ns), GPUEV_ERR_NOT_RECORDED);
    GIVES(gpuev_event_elapsed(unrecorded, good, &ns), GPUEV_ERR_NOT_RECORDED);
    SAYS("record both events first");
    HOLDS(gpuev_event_native(unrecorded) != NULL);
    GIVES(gpuev_event_elapsed(unrecorded, good, &ns), GPUEV_ERR_NOT_RECORDED);
    GIVES(gpuev_event_elapsed(good, pending, &ns), GPUEV_PENDING);
    GIVES(gpuev_event_elapsed(good, NULL, &ns), GPUEV_ERR_NULL_EVENT);
    stream_finish(&stream);
    GIVES(gpuev_event_record(pending, GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_elapsed(good, pending, &ns), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_elapsed(pending, good, &ns), GPUEV_ERR_INVALID);

    CU(cuCtxCreate_v2(&other, 0, 0));
    stream = stream_new();

    gpuev_event *foreign = recorded(&stream, GPUEV_TIMING);
    OK(gpuev_event_sync(foreign));
    GIVES(gpuev_event_elapsed(good, foreign, &ns), GPUEV_ERR_CONTEXT);
    EQUAL(ns, 42);

    gpuev_event *all[] = {good, untimed, unrecorded, pending, foreign};
    for (int i = 0; i < COUNT(all); i++)
        gpuev_event_free(all[i]);
}
