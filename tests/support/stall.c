/* SPDX-License-Identifier: MIT */
#include "stall.h"

#include <stdatomic.h>

static enum situation chosen;
static struct stream hung;
static uint32_t hung_kernel;
static unsigned long long memory;
static pthread_t holder, witness;
static atomic_bool holder_began, holder_returned;
static atomic_long witness_calls;
static char pageable[1 << 20];

struct stream *stall_prepare(enum situation situation)
{
    chosen = situation;
    hung = situation < FREE_ON_OTHER ? stream_wrap(NULL) : stream_new();
    CU(cuMemAlloc_v2(&memory, sizeof pageable));
    return &hung;
}

static void *hold_the_driver(void *context)
{
    CU(cuCtxSetCurrent(context));
    holder_began = true;
    if (chosen == FREE_ON_LEGACY || chosen == FREE_ON_OTHER)
        CU(cuMemFree_v2(memory));
    else if (chosen == COPY_ON_LEGACY || chosen == COPY_ON_OTHER)
        CU(cuMemcpyDtoHAsync_v2(pageable, memory, sizeof pageable, hung.handle));
    else
        for (int i = 0; i < 2 * FAKE_QUEUE_DEPTH; i++)
            stream_run(&hung, 0);
    holder_returned = true;
    return NULL;
}

/* The real driver shows that it is held only by stalling someone. */
static void *make_events_until_stalled(void *context)
{
    CU(cuCtxSetCurrent(context));
    for (; !holder_returned; witness_calls++) {
        gpuev__cu_event event;

        CU(cuEventCreate(&event, 0));
        CU(cuEventDestroy_v2(event));
        sleep_ns(MS);
    }
    return NULL;
}

void stall_begin(void)
{
    hung_kernel = stream_hold(&hung);
    holder = spawn(hold_the_driver, current_context());
    EVENTUALLY(holder_began && (!fake || fake->holders() > 0));
    if (fake)
        return;
    witness = spawn(make_events_until_stalled, current_context());
    for (long calls = -1; calls != witness_calls; sleep_ns(100 * MS))
        calls = witness_calls;
}

void stall_end(void)
{
    HOLDS(!holder_returned && stream_last(&hung) < hung_kernel);
    stream_release_to(&hung, hung_kernel);
    join(holder);
    if (!fake)
        join(witness);
}

gpuev_status sync_on(gpuev__cu_stream stream, int64_t timeout_ns)
{
    return stream == EVERY_STREAM ? gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, timeout_ns)
                                  : gpuev_stream_sync(stream, 0, timeout_ns);
}

gpuev_status begin_on(gpuev_event **out, gpuev__cu_stream stream, int64_t timeout_ns)
{
    return stream == EVERY_STREAM ? gpuev_sync_begin(out, NULL, GPUEV_WHOLE_DEVICE, timeout_ns)
                                  : gpuev_sync_begin(out, stream, 0, timeout_ns);
}

void get_stalled_on(gpuev__cu_stream stream)
{
    do
        GIVES(sync_on(stream, 30 * MS), GPUEV_PENDING);
    while (fake && fake->stalled_calls() == 0);
    SAYS("stalled");
}

void expect_nothing_kept(void)
{
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0 &&
               (!fake || fake->live_events() == 0));
}

static enum fake_call call_to_pause;
static bool pause_after;
static atomic_bool armed, paused;

static void pause_hook(enum fake_call call, bool after)
{
    if (call != call_to_pause || after != pause_after || !atomic_exchange(&armed, false))
        return;
    for (paused = true; paused;)
        sleep_ns(MS);
}

void pause_next(enum fake_call call, bool after)
{
    call_to_pause = call;
    pause_after = after;
    armed = true;
    fake->set_hook(pause_hook);
}

bool is_paused(void)
{
    return paused;
}

void resume(void)
{
    paused = false;
}
