/* SPDX-License-Identifier: MIT */
/* An event's life, and native handles. */
#include "../support/harness.h"

static gpuev__cu_event new_native(void)
{
    gpuev__cu_event native;

    CU(cuEventCreate(&native, GPUEV__CU_EVENT_UNTIMED));
    return native;
}

TEST(new_event_is_real_and_ready)
{
    gpuev_event *event = new_event(0);

    OK(gpuev_event_query(event));
    OK(gpuev_event_sync(event));
    OK(gpuev_event_wait(event, 0));
    EQUAL(gpuev_event_record_id(event), 0);
    HOLDS(heap_bytes() <= 192);
    gpuev_event_free(event);
    EQUAL(heap_blocks(), 0);
}

TEST(flags_combine_and_read_back)
{
    static const unsigned kinds[][2] = {{0, 2},
                                        {GPUEV_TIMING, 0},
                                        {GPUEV_BLOCKING_SYNC, 3},
                                        {GPUEV_TIMING | GPUEV_BLOCKING_SYNC, 1},
                                        {GPUEV_INTERPROCESS, 6},
                                        {GPUEV_EXTERNAL, 2}};
    struct stream stream = start();

    for (int i = 0; i < COUNT(kinds); i++) {
        gpuev_event *event = recorded(&stream, kinds[i][0] | GPUEV_REQUIRE_GPU | GPUEV_PASSIVE);

        EQUAL(gpuev_event_flags(event), kinds[i][0]);
        OK(gpuev_event_sync(event));
        if (fake)
            EQUAL(fake->event_flags(gpuev_event_native(event)), kinds[i][1]);
        gpuev_event_free(event);
    }
}

TEST(borrowed_handle_works_and_stays_its_owners)
{
    struct stream stream = start();
    gpuev__cu_event native = new_native();
    gpuev_event *event;

    OK(gpuev_event_borrow(&event, native, 0));
    HOLDS(gpuev_event_native(event) == native);
    stream_hold(&stream);
    OK(gpuev_event_record(event, stream.handle));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
    CU(cuEventQuery(native));
    CU(cuEventDestroy_v2(native));
}

TEST(adopted_handle_can_be_given_up_or_destroyed)
{
    start();

    gpuev__cu_event native = new_native();
    gpuev_event *event;

    OK(gpuev_event_adopt(&event, NULL, 0));
    HOLDS(!event);
    GIVES(gpuev_event_adopt(&event, native, 1), GPUEV_ERR_INVALID);
    OK(gpuev_event_adopt(&event, native, 0));
    HOLDS(gpuev_event_detach(event) == native);
    CU(cuEventQuery(native));
    OK(gpuev_event_adopt(&event, native, 0));
    gpuev_event_free(event);
    EQUAL(heap_blocks(), 0);
    if (fake)
        EQUAL(fake->live_events(), 0);
}

TEST_CASES(ON_BOTH, shared_event_sees_records_made_behind_its_back, 2)
{
    struct stream stream = start();
    gpuev_event *event;

    if (variant) {
        OK(gpuev_event_adopt(&event, new_native(), 0));
    } else {
        event = recorded(&stream, 0);
        OK(gpuev_event_sync(event));
    }

    gpuev__cu_event native = gpuev_event_native(event);
    OK(gpuev_event_query(event));
    stream_hold(&stream);
    CU(cuEventRecord(native, stream.handle));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    GIVES(gpuev_event_wait(event, MS), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_wait(event, AMPLE_NS));
    gpuev_event_free(event);
}

TEST(freeing_a_pending_event_neither_waits_nor_disturbs)
{
    struct stream stream = start();

    gpuev_event_free(held(&stream, 0));
    EQUAL(stream_last(&stream), 0);
    stream_run(&stream, 0);
    stream_finish(&stream);
    EQUAL(stream_last(&stream), 2);
}

FAKE_TEST(failing_destroy_is_silent)
{
    gpuev_event *event = new_event(0);

    fake->fail_all(CALL_cuEventDestroy_v2, 999);
    gpuev_event_free(event);
    HOLDS(!*gpuev_last_error() && !heap_blocks());
}
