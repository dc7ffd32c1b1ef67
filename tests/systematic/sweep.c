/* SPDX-License-Identifier: MIT */
/* One scenario that uses every public call, with each thing that can fail made to fail. */
#include "../support/harness.h"

#include <sys/mman.h>

static struct stream work, other;
static int errors;
static gpuev_status only_error; /* if not 0, no other may occur */

static gpuev_status note(gpuev_status status)
{
    if (status < 0) {
        errors++;
        ck_assert_msg(said_why(), "%s: %s", gpuev_status_name(status), gpuev_last_error());
        if (only_error)
            EQUAL(status, only_error);
    }
    if (status != GPUEV_OK)
        blank_last_error();
    return status;
}

static bool never_stop(void *user)
{
    (void)user;
    return false;
}

/* While the stream is held, nothing that was recorded on it may be ready. */
static void never_ready(gpuev_event *event, gpuev_queue *queue)
{
    gpuev_completion done;
    size_t index;

    HOLDS(note(gpuev_event_query(event)) != GPUEV_OK);
    HOLDS(note(gpuev_event_wait(event, 0)) != GPUEV_OK);
    HOLDS(note(gpuev_wait_any(&event, 1, 0, &index)) != GPUEV_OK);
    HOLDS(note(gpuev_wait_interruptible(&event, 1, 0, NULL, never_stop, NULL)) != GPUEV_OK);
    if (queue && note(gpuev_queue_add(queue, event, NULL)) == GPUEV_OK &&
        note(gpuev_queue_drain(queue, &done, 1, &index, 0)) == GPUEV_OK)
        HOLDS(note(done.status) < 0);
}

static void ignore(const gpuev_trace *notice, void *user)
{
    (void)notice, (void)user;
}

/* The calls that only ask. */
static void inquire(void)
{
    char text[1024];
    unsigned features;

    HOLDS(gpuev_available(0) || *gpuev_last_error());
    HOLDS(*description() && gpuev_driver_path() && gpuev_driver_symbol("cuInit"));
    HOLDS(gpuev_describe_for(GPUEV_CUDA, text, sizeof text) && gpuev_driver_path_for(GPUEV_CUDA));
    HOLDS(gpuev_driver_symbol_for(GPUEV_CUDA, "cuInit") && *gpuev_version());
    EQUAL(gpuev_driver_version_for(GPUEV_CUDA), gpuev_driver_version());
    HOLDS(*gpuev_state_name(gpuev_probe(0)) && gpuev_driver_cause(0, text, sizeof text));
    EQUAL(gpuev_driver_remedy(0, text, sizeof text) == 0, gpuev_device_count(0) > 0);
    HOLDS(gpuev_feature_name(gpuev_driver_features(0) & GPUEV_FEATURE_EVENTS));
    note(gpuev_device_name(0, 0, text, sizeof text));
    note(gpuev_device_features(0, 0, &features));
}

static void never_rings(int64_t waited_ns, bool ended, void *user)
{
    ck_abort_msg("an alarm rang after %d ms, with %d and %p", (int)(waited_ns / MS), ended, user);
}

/* No call of the driver's is needed for this, so it works wherever it can at all. */
static void pace(void)
{
    gpuev_status status = gpuev_pace_driver(0);
    gpuev_totals paced;

    HOLDS(status == GPUEV_OK || status == GPUEV_ERR_UNSUPPORTED);
    EQUAL(gpuev_pace_alarm(AMPLE_NS, never_rings, NULL), status);
    OK(gpuev_pace_totals(&paced));
}

/* The calls that name a vendor and a device. */
static void name_the_device(gpuev_pool *pool, gpuev_event *pending)
{
    const unsigned flags = GPUEV_CUDA | GPUEV_ON_DEVICE(0);
    gpuev_event *event = NULL;

    if (pool) {
        note(gpuev_pool_record_for(flags, pool, NULL, &event));
        note(gpuev_event_record_for(flags, event, NULL));
    }
    note(gpuev_stream_wait_for(flags, NULL, pending));
    note(gpuev_stream_wait_stream_for(flags, NULL, work.handle));
    gpuev_event_free(event);
}

static void scenario(gpuev__cu_event native, const gpuev_ipc_handle *foreign)
{
    gpuev_event *events[40] = {NULL}, *imported, *adopted;
    gpuev_pool *pool;
    gpuev_queue *queue;
    gpuev_ipc_handle handle;
    int64_t ns;

    gpuev_trace_set(ignore, NULL);
    inquire();
    pace();
    note(gpuev_pool_new(&pool, 0));
    note(gpuev_queue_new(&queue));
    note(gpuev_event_new(&events[0], 0, GPUEV_TIMING));
    /* If the driver failed to start, this event is null, and the record is what says so. */
    bool fell_back = note(gpuev_event_record(events[0], work.handle)) == GPUEV_ERR_NULL_EVENT;
    note(gpuev_event_new_recorded(&events[1], work.handle, GPUEV_TIMING));
    note(gpuev_event_new_recorded(&events[2], work.handle, GPUEV_INTERPROCESS | GPUEV_EXTERNAL));
    note(gpuev_event_borrow(&events[3], native, 0));
    for (int i = 0; pool && i < 2; i++) {
        gpuev_event_free(events[4]);
        note(gpuev_pool_record(pool, work.handle, &events[4]));
    }
    for (int i = fell_back; i < (pool ? 5 : 4); i++)
        never_ready(events[i], queue);
    note(gpuev_sync_begin(&events[5], work.handle, 0, 0));
    never_ready(events[5], queue);
    if (queue && note(gpuev_queue_add_stream(queue, work.handle, GPUEV_FRUGAL, NULL)) == GPUEV_OK)
        HOLDS(gpuev_queue_size(queue) > 0 && gpuev_queue_fd(queue) >= 0 &&
              !gpuev_queue_handle(queue));
    HOLDS(note(gpuev_stream_sync(work.handle, 0, 1)) != GPUEV_OK);
    HOLDS(note(gpuev_device_sync(0, 0, 1)) != GPUEV_OK);
    name_the_device(pool, events[0]);
    note(gpuev_stream_wait(other.handle, events[0]));
    note(gpuev_stream_wait_stream(other.handle, work.handle));
    note(gpuev_event_export(events[2], &handle));
    note(gpuev_event_import(&imported, foreign, 0, 0));
    note(gpuev_event_adopt(&adopted, native, 0));
    HOLDS(!gpuev_event_native(adopted) || gpuev_event_native(adopted) == native);
    HOLDS(gpuev_event_flags(adopted) == 0 && gpuev_event_record_id(adopted) == 0);
    gpuev_event_detach(adopted);

    stream_release(&work);
    note(gpuev_event_sync(events[1]));
    note(gpuev_wait_all(events, COUNT(events), AMPLE_NS));
    note(gpuev_stream_sync(NULL, GPUEV_ON_DEVICE(0), GPUEV_FOREVER));
    note(gpuev_stream_sync(work.handle, 0, GPUEV_FOREVER));
    note(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, GPUEV_FOREVER));
    note(gpuev_native_sync(native, 0, GPUEV_FOREVER));
    note(gpuev_event_elapsed(events[0], events[1], &ns));
    note(gpuev_event_record(events[1], NULL));
    gpuev_queue_forget(queue, NULL);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    gpuev_event_free(imported);
    for (int i = 0; i < COUNT(events); i++)
        gpuev_event_free(events[i]);
    note(gpuev_device_release(0));
}

static struct {
    long calls, allocations, unreported;
} * totals; /* shared with the children */

/* Runs the scenario in a thread that has no context. */
static void run(long failing_call, unsigned code, long failing_allocation)
{
    gpuev_ipc_handle foreign = {"/proc/self/fd/"};
    gpuev__cu_event native;
    gpuev__cu_context popped;

    snprintf((char *)foreign.bytes, sizeof foreign.bytes, "/proc/self/fd/%d",
             memfd_create("exported", 0));
    work = start();
    other = stream_new();
    stream_hold(&work);
    CU(cuEventCreate(&native, 0));
    CU(cuEventRecord(native, work.handle));
    CU(cuCtxPopCurrent_v2(&popped));

    long calls = fake->calls(ANY_CALL);
    fake->fail_nth(failing_call, code);
    heap_fail_nth(failing_allocation);
    scenario(native, &foreign);
    fake->fail_nth(0, 0);

    long made = fake->calls(ANY_CALL) - calls;
    if (totals && !failing_call && !failing_allocation) {
        totals->calls = made;
        totals->allocations = heap_allocations();
    }

    /* Nothing may be left over, unless the very call that would clean it up was refused. */
    enum fake_call failed = fake->failed_call();
    /* How often a sync looks depends on its helper, so a run may have fewer calls than the first.
     */
    HOLDS(!failing_call || failed != ANY_CALL || made < failing_call);
    /* A helper that was left in the driver gives its event back when it comes out. */
    for (int64_t began_ns = now_ns(); heap_blocks() > 0 && now_ns() - began_ns < AMPLE_NS;) {
        sleep_ns(MS);
        note(gpuev_device_release(0));
    }
    EQUAL(heap_blocks(), 0);
    if (failed != CALL_cuCtxPopCurrent_v2)
        EQUAL(fake->context_depth(), 0);
    if (failed != CALL_cuEventDestroy_v2 && failed != CALL_cuCtxGetId &&
        failed != CALL_cuThreadExchangeStreamCaptureMode)
        EQUAL(fake->live_events(), 1);
}

static void measure(void)
{
    totals = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    IN_CHILD
    {
        run(0, 0, 0);
        EQUAL(errors, 0);
    }
    HOLDS(totals->calls > 100 && totals->allocations > 10);
}

TEST_CASES(ON_FAKE, any_one_driver_call_may_fail, 4)
{
    static const unsigned codes[] = {999, 2, 801, 600};

    measure();
    for (long nth = 1; nth <= totals->calls; nth += setting("SWEEP_STEP", 1)) {
        IN_CHILD
        {
            run(nth, codes[variant], 0);
        }
    }
}

/* Only a process that has not started the driver asks a child, whose calls count from here. */
TEST_CASES(ON_FAKE, any_one_call_of_an_isolated_probe_may_fail, 12)
{
    fake->fail_nth(variant + 1, 999);

    gpuev_state state = gpuev_probe_isolated(0, AMPLE_NS);
    fake->fail_nth(0, 0);
    if (state != GPUEV_STATE_READY) {
        EQUAL(state, GPUEV_STATE_INIT_FAILED);
        EQUAL(gpuev_last_driver_code(), 999);
    }
    EQUAL(heap_allocations() + fake->calls(CALL_cuInit), 0);
    EQUAL(gpuev_probe_isolated(GPUEV_RETRY, AMPLE_NS), GPUEV_STATE_READY);
}

FAKE_TEST(any_one_allocation_may_fail)
{
    measure();
    for (long nth = 1; nth <= totals->allocations; nth++) {
        IN_CHILD
        {
            only_error = GPUEV_ERR_NO_MEMORY;
            run(0, 0, nth);
            totals->unreported += errors == 0;
        }
    }
    /* A sync can do without the event that its helper, or its side effects, would have used. */
    HOLDS(totals->unreported <= 4);
}

static const struct {
    const char *name;
    enum fake_call call;
    bool needed; /* by a feature that the scenario uses */
} optional[] = {
#define OPTIONAL(name, needed)                                                                     \
    {                                                                                              \
#name, CALL_##name, needed                                                                 \
    }
    OPTIONAL(cuDevicePrimaryCtxRelease_v2, true),
    OPTIONAL(cuDeviceGetName, false),
    OPTIONAL(cuDeviceGetAttribute, false),
    OPTIONAL(cuCtxGetId, false),
    OPTIONAL(cuCtxGetDevice, false),
    OPTIONAL(cuStreamQuery, true),
    OPTIONAL(cuStreamSynchronize, true),
    OPTIONAL(cuStreamGetFlags, false),
    OPTIONAL(cuCtxSynchronize, false),
    OPTIONAL(cuStreamGetCtx_v2, false),
    OPTIONAL(cuStreamGetId, false),
    OPTIONAL(cuStreamGetCtx, false),
    OPTIONAL(cuStreamIsCapturing, true),
    OPTIONAL(cuThreadExchangeStreamCaptureMode, false),
    OPTIONAL(cuEventRecordWithFlags, false),
    OPTIONAL(cuEventElapsedTime, false),
    OPTIONAL(cuEventElapsedTime_v2, false),
    OPTIONAL(cuIpcGetEventHandle, true),
    OPTIONAL(cuIpcOpenEventHandle, true),
    OPTIONAL(cuGetErrorName, false),
};

TEST_CASES(ON_NO_DRIVER, any_optional_call_may_be_missing_or_unsupported, 2 * COUNT(optional))
{
    bool missing = variant % 2;

    enter_scratch();
    open_fake(copy_library(FAKE_DRIVER, "old.so", missing ? optional[variant / 2].name : NULL));
    HOLDS(missing == !gpuev_driver_symbol(optional[variant / 2].name));
    fake->fail_all(optional[variant / 2].call, 801);
    only_error = GPUEV_ERR_UNSUPPORTED;
    run(0, 0, 0);
    EQUAL(errors > 0, optional[variant / 2].needed);
    if (optional[variant / 2].call == CALL_cuCtxGetId)
        HOLDS(fake->calls(CALL_cuEventCreate) >= 12); /* no pool recycled */
}
