/* SPDX-License-Identifier: MIT */
/* A wait for a shared handle keeps to its record, though the handle's owner records it again. */
#include "../support/stall.h"

#include <errno.h>
#include <stdatomic.h>

#ifdef _WIN32 /* where neither the fake nor the relay passes for NVIDIA's own driver */
enum { SHOWS_CONTEXTS = false };
#else
enum { SHOWS_CONTEXTS = true };
#endif

enum way { TIMED_SYNC, UNTIMED_SYNC, BORROWED, ADOPTED, GIVEN_OUT, IN_A_LIST, IN_A_QUEUE, WAYS };
enum { UNTIMED = 2 };

static struct stream first, second;
static gpuev__cu_event native;
static gpuev_event *event;
static atomic_bool began, ended;
static unsigned named; /* the flag for the handle's device, if any */

static void record_behind_a_held_kernel(enum way way)
{
    if (way == GIVEN_OUT)
        native = gpuev_event_native(event = new_event(0));
    else
        CU(cuEventCreate(&native, UNTIMED));
    if (way > UNTIMED_SYNC && way != GIVEN_OUT)
        OK((way == ADOPTED ? gpuev_event_adopt : gpuev_event_borrow)(&event, native, 0));
    stream_hold(&first);
    CU(cuEventRecord(native, first.handle));
}

static void note_beginning(const gpuev_trace *notice, void *user)
{
    (void)user;
    if (notice->kind == GPUEV_TRACE_WAIT_BEGIN)
        began = true;
}

static void *wait_this_way(void *data)
{
    enum way way = *(enum way *)data;
    gpuev_queue *queue;

    if (way <= UNTIMED_SYNC) {
        OK(gpuev_native_sync(native, named, way == TIMED_SYNC ? AMPLE_NS : GPUEV_FOREVER));
    } else if (way == IN_A_LIST) {
        OK(gpuev_wait_all((gpuev_event *[]){NULL, event, event}, 3, GPUEV_FOREVER));
    } else if (way == IN_A_QUEUE) {
        OK(gpuev_queue_new(&queue));
        OK(gpuev_queue_add(queue, event, NULL));
        began = true;
        OK(drain_one(queue).status);
        gpuev_queue_free(queue);
    } else {
        OK(gpuev_event_wait(event, AMPLE_NS));
    }
    HOLDS(stream_last(&first) >= 1);
    ended = true;
    return NULL;
}

/* A sync with no timeout whose helper is slow uses the driver's sync instead of a stream. */
static long records_kept(void)
{
    return fake ? fake->calls(CALL_cuStreamWaitEvent) + fake->calls(CALL_cuEventSynchronize) : 0;
}

static pthread_t begin_waiting(enum way *way)
{
    long kept = records_kept() + (*way == IN_A_LIST ? 2 : 1);

    gpuev_trace_set(note_beginning, NULL);

    pthread_t waiter = spawn(wait_this_way, way);
    EVENTUALLY(began && (!fake || records_kept() == kept));
    sleep_ns(fake ? 20 * MS : 200 * MS);
    return waiter;
}

static void expect_it_to_outlast_a_new_record(pthread_t waiter)
{
    CU(cuEventRecord(native, second.handle));
    EVENTUALLY(cu.cuEventQuery(native) == 0);
    sleep_ns(30 * MS);
    HOLDS(!ended);
    stream_release(&first);
    join(waiter);
}

/* Otherwise a sync with no timeout gets one only if its helper is prompt. */
static void leave_a_stream_idle(void)
{
    stream_hold(&second);
    CU(cuEventCreate(&native, UNTIMED));
    CU(cuEventRecord(native, second.handle));
    do
        GIVES(gpuev_native_sync(native, 0, MS), GPUEV_PENDING);
    while (heap_blocks() == 0);
    stream_release(&second);
    EVENTUALLY(cu.cuEventQuery(native) == 0);
}

/* The new record finishes at once on another stream, or never on the same one. */
TEST_CASES(ON_BOTH, wait_keeps_to_its_record_when_the_owner_records_again, 2 * WAYS)
{
    enum way way = (enum way)(variant % WAYS);

    first = start();
    second = stream_new();
    if (way == UNTIMED_SYNC)
        leave_a_stream_idle();
    record_behind_a_held_kernel(way);

    pthread_t waiter = begin_waiting(&way);
    if (variant >= WAYS)
        stream_hold(&first);
    CU(cuEventRecord(native, variant >= WAYS ? first.handle : second.handle));
    EVENTUALLY(cu.cuEventQuery(native) == (variant >= WAYS ? 600u : 0u));
    sleep_ns(30 * MS);
    HOLDS(!ended);
    stream_release_to(&first, 1);
    join(waiter);
    EQUAL(stream_last(&first), 1);

    stream_finish(&first);
    gpuev_event_free(event);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
    HOLDS(!fake || fake->calls(CALL_cuStreamDestroy_v2) == fake->calls(CALL_cuStreamCreate) - 2);
    HOLDS(!fake || fake->calls(CALL_cuEventSynchronize) == 0);
    HOLDS(!fake || fake->calls(CALL_cuStreamSynchronize) == 1 + (way == UNTIMED_SYNC));
}

TEST(wait_that_timed_out_does_not_hold_up_the_next)
{
    enum way way = TIMED_SYNC;

    second = start();
    first = stream_new();
    stream_hold(&second);
    CU(cuEventCreate(&native, UNTIMED));
    CU(cuEventRecord(native, second.handle));
    for (int i = 0; i < 2; i++)
        GIVES(gpuev_native_sync(native, 0, MS), GPUEV_PENDING);

    record_behind_a_held_kernel(way);
    pthread_t waiter = begin_waiting(&way);
    stream_release(&first);
    join(waiter);
    stream_finish(&second);
}

enum { LONG_LIST = 30 };
static gpuev_event *long_list[LONG_LIST];

static void *wait_for_the_long_list(void *unused)
{
    OK(gpuev_wait_all(long_list, LONG_LIST, AMPLE_NS));
    ended = true;
    return unused;
}

/* One item is late. Its new record finishes at once; or every item gets one that never does. */
TEST_CASES(ON_BOTH, wait_for_all_keeps_to_each_record_of_a_long_list, 4)
{
    int late = variant % 2 ? LONG_LIST - 1 : 0;
    gpuev__cu_event handles[LONG_LIST];

    first = start();
    second = stream_new();
    stream_hold(&first);
    stream_hold(&second);
    for (int i = 0; i < LONG_LIST; i++) {
        CU(cuEventCreate(&handles[i], UNTIMED));
        CU(cuEventRecord(handles[i], i == late ? first.handle : second.handle));
        OK(gpuev_event_borrow(&long_list[i], handles[i], 0));
    }
    gpuev_trace_set(note_beginning, NULL);

    pthread_t waiter = spawn(wait_for_the_long_list, NULL);
    EVENTUALLY(began && (!fake || fake->calls(CALL_cuStreamWaitEvent) == LONG_LIST));
    sleep_ns(fake ? 20 * MS : 200 * MS);
    if (variant >= 2)
        stream_hold(&second);
    for (int i = 0; i < LONG_LIST; i++)
        CU(cuEventRecord(handles[i], second.handle));
    stream_release_to(&second, 1);
    sleep_ns(60 * MS);
    HOLDS(!ended);
    stream_release(&first);
    join(waiter);
    HOLDS(!fake || fake->calls(CALL_cuStreamCreate) == 2 + 1);

    stream_finish(&second);
    for (int i = 0; i < LONG_LIST; i++)
        gpuev_event_free(long_list[i]);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
}

TEST(timeout_counts_only_the_unfinished_of_those_that_share_a_stream)
{
    first = start();
    second = stream_new();
    stream_hold(&first);
    stream_hold(&second);
    for (int i = 0; i < 3; i++) {
        long_list[i] = recorded(i == 1 ? &first : &second, 0);
        HOLDS(gpuev_event_native(long_list[i]) != NULL);
    }

    pthread_t releaser = release_soon(&second);
    GIVES(gpuev_wait_all(long_list, 3, 500 * MS), GPUEV_PENDING);
    SAYS("item 1 of the list (1 of 3 unfinished)");
    join(releaser);
    stream_finish(&first);
    for (int i = 0; i < 3; i++)
        gpuev_event_free(long_list[i]);
}

TEST(sync_with_no_timeout_keeps_to_its_record_when_timeouts_have_left_its_streams_busy)
{
    first = start();
    second = stream_new();
    record_behind_a_held_kernel(UNTIMED_SYNC);
    for (int i = 0; i < 5; i++)
        GIVES(gpuev_native_sync(native, 0, 30 * MS), GPUEV_PENDING);
    expect_it_to_outlast_a_new_record(begin_waiting(&(enum way){UNTIMED_SYNC}));
    HOLDS(!fake || fake->calls(CALL_cuEventSynchronize) == 1);
}

static gpuev_event *without_a_stream;

static void *wait_behind_it(void *for_any)
{
    gpuev_event *list[] = {without_a_stream, event};

    OK(for_any ? gpuev_wait_any(list, 2, AMPLE_NS, &(size_t){0})
               : gpuev_wait_all(list, 2, AMPLE_NS));
    ended = true;
    return NULL;
}

/* Timeouts have left busy all the streams that the first item gets. */
TEST_CASES(ON_BOTH, item_keeps_to_its_record_behind_one_that_gets_no_stream, 2)
{
    struct stream hung = start();

    first = stream_new();
    second = stream_new();
    HOLDS(gpuev_event_native(without_a_stream = held(&hung, 0)) != NULL);
    for (int i = 0; i < 5; i++)
        GIVES(gpuev_event_wait(without_a_stream, 30 * MS), GPUEV_PENDING);
    record_behind_a_held_kernel(BORROWED);

    pthread_t waiter = spawn(wait_behind_it, variant ? &hung : NULL);
    EVENTUALLY(!fake || records_kept() == 3 + 1);
    sleep_ns(200 * MS);
    CU(cuEventRecord(native, second.handle));
    if (!variant)
        stream_release(&hung);
    expect_it_to_outlast_a_new_record(waiter);
    stream_finish(&hung);
    gpuev_event_free(without_a_stream);
    gpuev_event_free(event);
}

/* The losers of a wait for any have left every stream busy. */
TEST(wait_keeps_to_its_record_once_a_stream_is_free)
{
    gpuev_event *list[8];

    first = start();
    second = stream_new();
    stream_hold(&second);
    for (int i = 0; i < COUNT(list); i++)
        HOLDS(gpuev_event_native(list[i] = recorded(&second, 0)) != NULL);
    GIVES(gpuev_wait_any(list, COUNT(list), MS, &(size_t){0}), GPUEV_PENDING);
    record_behind_a_held_kernel(BORROWED);

    pthread_t waiter = spawn(wait_this_way, &(enum way){BORROWED});
    sleep_ns(50 * MS);
    HOLDS(!fake || records_kept() == COUNT(list));
    stream_release(&second);
    EVENTUALLY(!fake || records_kept() == COUNT(list) + 1);
    sleep_ns(200 * MS);
    expect_it_to_outlast_a_new_record(waiter);
    for (int i = 0; i < COUNT(list); i++)
        gpuev_event_free(list[i]);
    gpuev_event_free(event);
}

/* The driver puts each record of an interprocess event behind the one before it. */
TEST_CASES(ON_GPU, new_record_of_an_interprocess_event_cannot_end_a_wait_early, 1)
{
    first = start();
    second = stream_new();
    event = held(&first, GPUEV_INTERPROCESS);
    CU(cuEventRecord(gpuev_event_native(event), second.handle));
    GIVES(gpuev_event_wait(event, 60 * MS), GPUEV_PENDING);
    stream_release(&first);
    OK(gpuev_event_wait(event, AMPLE_NS));
    gpuev_event_free(event);
}

TEST(kept_stream_serves_while_the_driver_is_held)
{
    enum way way = TIMED_SYNC;

    first = start();
    second = stream_new();
    stall_prepare(COPY_ON_OTHER);
    leave_a_stream_idle();
    record_behind_a_held_kernel(way);
    stall_begin();
    expect_it_to_outlast_a_new_record(begin_waiting(&way));
    stall_end();
}

/* A stream that waited for it would hold up the frees and the syncs of its own context. */
TEST_CASES(ON_BOTH, wait_keeps_to_its_record_and_holds_up_no_other_context, 2)
{
    enum way way = variant ? BORROWED : TIMED_SYNC;
    gpuev__cu_context other, own;

    first = start();
    second = stream_new();
    own = current_context();
    CU(cuCtxCreate_v2(&other, 0, 0));
    gpuev_event_free(new_event(0));
    CU(cuCtxSetCurrent(own));
    record_behind_a_held_kernel(TIMED_SYNC);
    CU(cuCtxSetCurrent(other));
    OK(gpuev_event_borrow(&event, native, 0));
    if (SHOWS_CONTEXTS) {
        pthread_t waiter = begin_waiting(&way);

        CU(cuCtxSynchronize());
        expect_it_to_outlast_a_new_record(waiter);
        CU(cuCtxDestroy_v2(other));
        OK(gpuev_event_query(event));
    } else {
        GIVES(gpuev_event_wait(event, MS), GPUEV_PENDING);
        CU(cuCtxSynchronize());
        stream_finish(&first);
    }
    gpuev_event_free(event);
}

FAKE_TEST(wait_that_cannot_tell_the_context_holds_up_none)
{
    gpuev__cu_context other;

    first = start();
    fake->hide_contexts();
    record_behind_a_held_kernel(BORROWED);
    CU(cuCtxCreate_v2(&other, 0, 0));
    GIVES(gpuev_native_sync(native, 0, 30 * MS), GPUEV_PENDING);
    EQUAL(fake->calls(CALL_cuStreamWaitEvent), 0);

    pthread_t releaser = release_soon(&first);
    OK(gpuev_native_sync(native, 0, AMPLE_NS));
    join(releaser);
    gpuev_event_free(event);
}

/* A driver from before CUDA 12, one that shows no contexts, and a process with no thread to spare.
 */
TEST_CASES(ON_FAKE, wait_keeps_to_its_record_with_less_help, 3 * WAYS)
{
    enum way way = (enum way)(variant % WAYS);

    if (variant / WAYS == 0)
        fake->fail_all(CALL_cuCtxGetId, 801);
    if (variant / WAYS == 1)
        fake->hide_contexts();
#ifdef __linux__
    simulation.thread_error = variant / WAYS == 2 ? EAGAIN : 0;
#endif
    first = start();
    second = stream_new();
    record_behind_a_held_kernel(way);
    expect_it_to_outlast_a_new_record(begin_waiting(&way));
    gpuev_event_free(event);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
    EQUAL(fake->calls(CALL_cuStreamDestroy_v2), fake->calls(CALL_cuStreamCreate) - 2);
}

/* No stream can be made meanwhile. */
TEST(first_wait_in_a_stalled_driver_keeps_to_its_record_once_that_goes_on)
{
    enum way way = BORROWED;

    first = start();
    second = stream_new();
    stall_prepare(COPY_ON_OTHER);
    record_behind_a_held_kernel(way);
    stall_begin();
    GIVES(gpuev_event_wait(event, MS), GPUEV_PENDING);

    pthread_t waiter = spawn(wait_this_way, &way);
    sleep_ns(100 * MS);
    stall_end();
    EVENTUALLY(!fake || fake->calls(CALL_cuStreamWaitEvent) == 1);
    sleep_ns(200 * MS);
    expect_it_to_outlast_a_new_record(waiter);
    gpuev_event_free(event);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
}

/* Only that device's context may be held up, and only its reset matters. */
TEST_CASES(ON_FAKE, wait_keeps_to_its_record_among_several_gpus_if_its_device_is_named, 16)
{
    int device = variant / 2 % 2, other = 1 - device;
    gpuev__cu_context bystander;

    start();
    if (variant >= 8)
        fake->hide_contexts();
    gpu_start(other);
    gpu_start(device);
    first = stream_new();
    second = stream_new();
    record_behind_a_held_kernel(TIMED_SYNC);
    gpu_start(other);
    if (variant & 4)
        CU(cuCtxCreate_v2(&bystander, 0, other));
    named = GPUEV_ON_DEVICE(device);
    OK(gpuev_event_borrow(&event, native, named));
    EQUAL(gpuev_event_flags(event), 0);

    enum way way = variant % 2 ? BORROWED : TIMED_SYNC;
    pthread_t waiter = begin_waiting(&way);
    CU(cuCtxSynchronize());
    CU(cuDevicePrimaryCtxReset_v2(other));
    gpu_start(device);
    expect_it_to_outlast_a_new_record(waiter);
    CU(cuDevicePrimaryCtxReset_v2(device));
    GIVES(gpuev_event_query(event), GPUEV_ERR_LOST);
    gpuev_event_free(event);
}

TEST(device_of_a_handle_must_exist)
{
    unsigned absent = GPUEV_ON_DEVICE(200);

    first = start();
    record_behind_a_held_kernel(TIMED_SYNC);
    GIVES(gpuev_native_sync(native, absent, 0), GPUEV_ERR_INVALID);
    SAYS("no device 200");
    GIVES(gpuev_event_adopt(&event, native, absent), GPUEV_ERR_INVALID);
    GIVES(gpuev_native_sync(native, GPUEV_ON_DEVICE(0) | GPUEV_PREFER_CURRENT, MS), GPUEV_PENDING);
    stream_finish(&first);
    CU(cuEventQuery(native));
}

TEST_CASES(ON_FAKE, device_of_a_handle_must_have_its_context, 2)
{
    first = start();
    if (variant)
        fake->hide_contexts();
    record_behind_a_held_kernel(TIMED_SYNC);
    GIVES(gpuev_native_sync(native, GPUEV_ON_DEVICE(1), MS), GPUEV_ERR_CONTEXT);
    SAYS(variant || !SHOWS_CONTEXTS ? "no context on device 1" : "not of device 1");
    GIVES(gpuev_event_adopt(&event, native, GPUEV_ON_DEVICE(1)), GPUEV_ERR_CONTEXT);
    stream_finish(&first);
    CU(cuEventQuery(native));
}

static void *wait_by_device_with_no_context(void *unused)
{
    gpuev__cu_context current = NULL;

    named = GPUEV_ON_DEVICE(0);
    wait_this_way(&(enum way){TIMED_SYNC});
    CU(cuCtxGetCurrent(&current));
    HOLDS(current == NULL);
    return unused;
}

TEST(naming_the_device_of_a_handle_leaves_the_thread_without_a_context)
{
    first = start();
    record_behind_a_held_kernel(TIMED_SYNC);

    pthread_t waiter = spawn(wait_by_device_with_no_context, NULL);
    sleep_ns(30 * MS);
    stream_release(&first);
    join(waiter);
}

FAKE_TEST(wait_for_an_interprocess_event_puts_no_wait_on_the_gpu)
{
    first = start();
    event = held(&first, GPUEV_INTERPROCESS);
    GIVES(gpuev_event_wait(event, MS), GPUEV_PENDING);
    EQUAL(fake->calls(CALL_cuStreamWaitEvent), 0);
    gpuev_event_free(event);
}

/* No snapshot can be taken, and the other context's end is none of the sync's business. */
FAKE_TEST(sync_with_no_timeout_keeps_to_its_record_beside_another_context)
{
    gpuev__cu_context bystander;

    first = start();
    second = stream_new();
    fake->hide_contexts();
    record_behind_a_held_kernel(UNTIMED_SYNC);
    CU(cuCtxCreate_v2(&bystander, 0, 0));
    OK(gpuev_stream_sync(NULL, 0, 0));

    pthread_t waiter = spawn(wait_this_way, &(enum way){UNTIMED_SYNC});
    EVENTUALLY(fake->calls(CALL_cuEventSynchronize) > 0);
    sleep_ns(100 * MS);
    CU(cuCtxDestroy_v2(bystander));
    expect_it_to_outlast_a_new_record(waiter);
}

static void record_through_gpuev(enum fake_call call, bool after)
{
    if (call == CALL_cuStreamWaitEvent && !after)
        OK(gpuev_event_record(event, second.handle));
}

FAKE_TEST(record_of_ours_that_slips_in_before_the_snapshot_is_not_taken_for_the_awaited_one)
{
    first = start();
    second = stream_new();
    record_behind_a_held_kernel(BORROWED);
    fake->set_hook(record_through_gpuev);
    GIVES(gpuev_event_wait(event, AMPLE_NS), GPUEV_ERR_SUPERSEDED);
    gpuev_event_free(event);
}

static void *record_on_the_first(void *unused)
{
    OK(gpuev_event_record(event, first.handle));
    return unused;
}

static void *wait_for_both(void *earlier)
{
    OK(gpuev_wait_all((gpuev_event *[]){earlier, event}, 2, AMPLE_NS));
    ended = true;
    return NULL;
}

/* By the time that the second has its record, the first has ended and answers for nobody. */
FAKE_TEST(item_that_gets_its_snapshot_late_keeps_to_its_record)
{
    first = start();
    second = stream_new();

    gpuev_event *earlier = held(&second, 0);
    HOLDS(gpuev_event_native(earlier) != NULL);
    native = gpuev_event_native(event = recorded(&first, 0));
    stream_hold(&first);
    pause_next(CALL_cuEventRecord, false);

    pthread_t recorder = spawn(record_on_the_first, NULL);
    EVENTUALLY(is_paused());

    pthread_t waiter = spawn(wait_for_both, earlier);
    EVENTUALLY(records_kept() == 1);
    stream_finish(&second);
    sleep_ns(50 * MS);
    resume();
    join(recorder);
    EVENTUALLY(records_kept() == 2);
    sleep_ns(20 * MS);
    expect_it_to_outlast_a_new_record(waiter);
    gpuev_event_free(earlier);
    gpuev_event_free(event);
}

FAKE_TEST(wait_that_begins_during_a_record_does_not_keep_to_the_one_before)
{
    first = start();
    second = stream_new();
    event = recorded(&first, 0);
    native = gpuev_event_native(event);
    stream_hold(&first);
    pause_next(CALL_cuEventRecord, false);

    pthread_t recorder = spawn(record_on_the_first, NULL);
    EVENTUALLY(is_paused());
    GIVES(gpuev_event_wait(event, 20 * MS), GPUEV_PENDING);

    pthread_t waiter = spawn(wait_this_way, &(enum way){GIVEN_OUT});
    sleep_ns(20 * MS);
    EQUAL(records_kept(), 0);
    resume();
    join(recorder);
    EVENTUALLY(records_kept() == 1);
    sleep_ns(20 * MS);
    expect_it_to_outlast_a_new_record(waiter);
    gpuev_event_free(event);
}
