/* SPDX-License-Identifier: MIT */
/* What the syncs rely on in the driver, without gpuev. A GPU proves it, and the fake must agree. */
#include "../support/stall.h"

#include <stdatomic.h>

enum { UNTIMED = 2, PENDING = 600 };

static gpuev__cu_event raw_event(unsigned flags)
{
    gpuev__cu_event event;

    CU(cuEventCreate(&event, flags));
    return event;
}

TEST(driver_orders_blocking_streams_with_the_legacy_one)
{
    struct stream apart = start(), legacy = stream_wrap(NULL), blocking = stream_wrap(NULL);
    gpuev__cu_event plain = raw_event(UNTIMED), timed = raw_event(0);
    unsigned flags;

    CU(cuStreamCreate(&blocking.handle, 0));
    HOLDS(cu.cuStreamGetFlags(blocking.handle, &flags) == 0 && flags == 0);
    HOLDS(cu.cuStreamGetFlags(apart.handle, &flags) == 0 && flags == 1);
    stream_hold(&legacy);
    CU(cuEventRecord(plain, blocking.handle));
    EQUAL(cu.cuEventQuery(plain), PENDING);
    CU(cuStreamQuery(blocking.handle));
    CU(cuStreamQuery(GPUEV_STREAM_PER_THREAD));
    CU(cuEventRecord(timed, blocking.handle));
    EQUAL(cu.cuStreamQuery(blocking.handle), PENDING);
    stream_run(&apart, 0);
    stream_finish(&apart);
    stream_finish(&legacy);

    /* A record on the legacy stream joins the blocking streams, even one that is gone. */
    stream_hold(&blocking);
    CU(cuStreamDestroy_v2(blocking.handle));
    EQUAL(cu.cuStreamQuery(NULL), PENDING);
    CU(cuEventRecord(plain, NULL));
    legacy.handle = GPUEV_STREAM_PER_THREAD;
    CU(cuStreamQuery(legacy.handle));
    stream_run(&legacy, 0);
    sleep_ns(10 * MS);
    EQUAL(cu.cuStreamQuery(legacy.handle), PENDING);
    stream_release(&blocking);
    stream_finish(&legacy);
}

enum probe {
    CREATE_EVENT,
    DESTROY_EVENT,
    CREATE_STREAM,
    RECORD_THERE,
    RECORD_ELSEWHERE,
    LAUNCH_ELSEWHERE,
    RECORD_CONTEXT,
    QUERY_THERE,
    QUERY_ELSEWHERE,
    GET_FLAGS,
    PROBES
};

static gpuev__cu_context context;
static gpuev__cu_stream there;
static struct stream elsewhere;
static gpuev__cu_event events[PROBES];
static atomic_bool returned[PROBES];

static void *make_call(void *which)
{
    enum probe probe = (enum probe)(intptr_t)which;

    CU(cuCtxSetCurrent(context));
    if (probe == CREATE_EVENT)
        raw_event(0);
    else if (probe == DESTROY_EVENT)
        CU(cuEventDestroy_v2(events[probe]));
    else if (probe == CREATE_STREAM)
        CU(cuStreamCreate(&(gpuev__cu_stream){NULL}, 0));
    else if (probe == RECORD_THERE || probe == RECORD_ELSEWHERE)
        CU(cuEventRecord(events[probe], probe == RECORD_THERE ? there : elsewhere.handle));
    else if (probe == LAUNCH_ELSEWHERE)
        stream_run(&elsewhere, 0);
    else if (probe == RECORD_CONTEXT && cu.cuCtxRecordEvent)
        CU(cuCtxRecordEvent(context, events[probe]));
    else if (probe == QUERY_THERE || probe == QUERY_ELSEWHERE)
        EQUAL(cu.cuStreamQuery(probe == QUERY_THERE ? there : elsewhere.handle) % PENDING, 0);
    else
        CU(cuStreamGetFlags(there, &(unsigned){0}));
    returned[probe] = true;
    return NULL;
}

static bool stalls(enum probe probe, enum situation situation)
{
    if (probe == QUERY_THERE)
        return situation == FULL_ON_LEGACY || situation == FULL_ON_OTHER;
    if (probe == RECORD_CONTEXT && !cu.cuCtxRecordEvent)
        return false;
    return probe <= RECORD_THERE || (probe <= RECORD_CONTEXT && situation <= FREE_ON_OTHER);
}

TEST_CASES(ON_BOTH, driver_stalls_these_calls_and_no_others, SITUATIONS)
{
    enum situation situation = (enum situation)variant;
    pthread_t threads[PROBES];

    elsewhere = start();
    context = current_context();
    there = stall_prepare(situation)->handle;
    for (int probe = 0; probe < PROBES; probe++)
        events[probe] = raw_event(UNTIMED);
    stall_begin();
    for (intptr_t probe = 0; probe < PROBES; probe++) {
        threads[probe] = spawn(make_call, (void *)probe);
        sleep_ns(5 * MS);
    }
    for (int probe = 0; probe < PROBES; probe++)
        EVENTUALLY(returned[probe] || stalls((enum probe)probe, situation));
    for (int probe = 0; probe < PROBES; probe++)
        ck_assert_msg(returned[probe] != stalls((enum probe)probe, situation),
                      "call %d does not stall", probe);
    stall_end();
    for (int probe = 0; probe < PROBES; probe++)
        join(threads[probe]);
}
