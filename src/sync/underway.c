/* SPDX-License-Identifier: MIT */
/*
 * A stream's work has finished once a record behind it has, or once the stream is idle. Each can be
 * late, the record behind a stall or the legacy stream, and the stream for work that others add.
 * Neither can be early, so the first to come ends the sync.
 */
#include "underway.h"

#include "../base/list.h"
#include "../wait/pacing.h"

/* In a stalled driver each look wakes a helper, so more syncs make for longer pauses. */
enum { ASK_PARTS = 16, STALLED_PAUSE_US = 250, STALLED_PAUSE_US_PER_SYNC = 20 };
static atomic_uint syncs_underway; /* orders nothing */

static struct gpuev__underway *underway_of(struct gpuev__native *native)
{
    return GPUEV__ITEM_OF(native, struct gpuev__underway, event.native);
}

static bool is_of_device(const struct gpuev__underway *sync)
{
    return sync->tasks[0].plan.work.stream == GPUEV__EVERY_STREAM;
}

/* A sync with no timeout can do without a helper. */
static gpuev_status advance_task(struct gpuev__underway *sync, struct gpuev__task *task)
{
    gpuev_status status = gpuev__task_offer(task);

    if (status == GPUEV_OK || !sync->event.owes_side_effects)
        return status;
    gpuev__task_run_here(task);
    return GPUEV_OK;
}

/* Of the threads that look at once, one does this. */
static struct gpuev__task *resumed(struct gpuev__task *task)
{
    atomic_compare_exchange_strong(&task->step, &(int){GPUEV__PUT_OFF}, (int)task->plan.last_step);
    return task;
}

/* ---- Looking ---- */

/* A failed task is a failed record, which ends any wait at once. */
static gpuev__outcome look_at_task(struct gpuev__underway *sync, struct gpuev__task *task)
{
    gpuev_status status = advance_task(sync, task);
    enum gpuev__step step = gpuev__next_step(task);

    /* With no timeout, the first looks come while the helper is still waking. */
    if (step <= GPUEV__MARK && (!sync->event.owes_side_effects ||
                                gpuev__now_ns() >= gpuev__load_relaxed(&sync->next_ask_ns)))
        gpuev__store_relaxed(&sync->event.stalled_pause_us,
                             STALLED_PAUSE_US +
                                 STALLED_PAUSE_US_PER_SYNC * gpuev__load_relaxed(&syncs_underway));
    if (step == GPUEV__MADE)
        return task->plan.backend->query(&task->result.event->native);
    if (step != GPUEV__ENDED)
        return gpuev__just(status == GPUEV_OK ? GPUEV_PENDING : status);

    gpuev__outcome outcome = gpuev__task_outcome(task);
    if (outcome.status != GPUEV_OK) {
        gpuev__store_relaxed(&sync->event.failure, gpuev__failure_of(outcome));
        atomic_fetch_or(&sync->event.word, GPUEV__FAILED);
    }
    return outcome;
}

static bool record_may_be_late(const struct gpuev__underway *sync)
{
    enum gpuev__step step = gpuev__next_step(&sync->tasks[0]);

    return step == GPUEV__MADE ? !sync->tasks[0].result.exact
                               : step != GPUEV__ASK && step != GPUEV__ENDED;
}

/* Each question is a chance to stall, or to meet a new capture, so they are few. */
static bool is_time_to_ask(struct gpuev__underway *sync)
{
    int64_t now_ns = gpuev__now_ns();
    int64_t age_ns = now_ns - gpuev__load_relaxed(&sync->event.recorded_ns);

    if (now_ns < gpuev__load_relaxed(&sync->next_ask_ns))
        return false;
    gpuev__store_relaxed(&sync->next_ask_ns,
                         now_ns + gpuev__max(age_ns / ASK_PARTS, GPUEV__LEAST_BOUND_NS));
    return true;
}

/* For a sync that may stall, or a stream that cannot. An idle one brings the side effects. */
static gpuev__outcome ask_here(struct gpuev__underway *sync)
{
    const struct gpuev__plan *plan = &sync->tasks[0].plan;
    gpuev__outcome outcome =
        plan->backend->query_stream(&plan->work, sync->event.owes_side_effects);

    if (outcome.status == GPUEV_OK && sync->event.owes_side_effects)
        sync->event.owes_side_effects = false;
    return outcome;
}

static gpuev__outcome look_at_stream(struct gpuev__underway *sync)
{
    struct gpuev__task *mark = &sync->tasks[0], *ask = &sync->tasks[1];

    if (gpuev__next_step(ask) == GPUEV__ENDED)
        return gpuev__just(GPUEV_OK);

    gpuev__outcome outcome = look_at_task(sync, mark);
    if (outcome.status != GPUEV_PENDING || !record_may_be_late(sync))
        return outcome;
    /* A short job can end before a helper is awake. */
    if (sync->event.owes_side_effects && gpuev__next_step(mark) <= GPUEV__MARK)
        return ask_here(sync).status == GPUEV_OK ? gpuev__just(GPUEV_OK) : outcome;
    /* If no helper can be had, the record still ends the sync. */
    if (is_time_to_ask(sync)) {
        advance_task(sync, resumed(mark));
        advance_task(sync, resumed(ask));
    }
    return outcome;
}

static gpuev__outcome underway_query(struct gpuev__native *native)
{
    struct gpuev__underway *sync = underway_of(native);

    if (gpuev__is_inherited(&sync->event))
        return gpuev__refuse_inherited();
    /* Nobody else can feed this stream, so it needs no record, and a question cannot stall. */
    if (sync->thread != 0)
        return sync->thread == gpuev__thread_number()
                   ? ask_here(sync)
                   : GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                                    "the sync is of another thread's per-thread stream: wait for "
                                    "it in that thread, or record an event there");
    gpuev__store_relaxed(&sync->event.stalled_pause_us, 0);
    if (!is_of_device(sync))
        return look_at_stream(sync);

    gpuev__outcome first = look_at_task(sync, &sync->tasks[0]);
    gpuev__outcome second = first.status < 0 ? first : look_at_task(sync, &sync->tasks[1]);
    return second.status == GPUEV_OK ? first : second;
}

bool gpuev__underway_ask_last(struct gpuev__underway *sync)
{
    if (sync->thread != 0 || is_of_device(sync) || !record_may_be_late(sync))
        return false;

    struct gpuev__error timeout = gpuev__last_error;
    gpuev__task_await(resumed(&sync->tasks[1]));
    gpuev__last_error = timeout;
    return gpuev__next_step(&sync->tasks[1]) == GPUEV__ENDED;
}

/* ---- The event ---- */

/* The side effects of the driver's sync. That of a finished record cannot wait for later work. */
static void underway_side_effects(struct gpuev__native *native)
{
    struct gpuev__underway *sync = underway_of(native);
    const struct gpuev__backend *backend = sync->tasks[0].plan.backend;
    bool brought = is_of_device(sync);
    /* If the stream was found idle, the record may have been made behind later work. */
    bool unsure = !brought && gpuev__next_step(&sync->tasks[1]) == GPUEV__ENDED;

    if (gpuev__is_inherited(&sync->event))
        return;
    for (struct gpuev__task *task = sync->tasks; task < sync->tasks + 2; task++) {
        if (gpuev__next_step(task) != GPUEV__MADE ||
            (unsure && backend->query(&task->result.event->native).status != GPUEV_OK))
            continue;
        gpuev__bring_side_effects(task->result.event);
        brought = true;
    }
    if (!brought && (sync->thread == 0 || sync->thread == gpuev__thread_number()))
        backend->query_stream(&sync->tasks[0].plan.work, true);
}

static bool underway_destroy(struct gpuev__native *native)
{
    gpuev__task_end(&underway_of(native)->tasks[0]);
    gpuev__task_end(&underway_of(native)->tasks[1]);
    atomic_fetch_sub(&syncs_underway, 1);
    return true;
}

static void underway_init(struct gpuev__underway *sync, const struct gpuev__sync_request *request,
                          bool blocking)
{
    const struct gpuev__backend *backend = request->backend;
    gpuev__stream stream = request->stream;
    bool of_device = stream == GPUEV__EVERY_STREAM;

    *sync = (struct gpuev__underway){
        .operations = {backend->flag, backend->vendor, backend->driver, .destroy = underway_destroy,
                       .query = underway_query, .side_effects = underway_side_effects},
        .thread = stream == GPUEV_STREAM_PER_THREAD ? gpuev__thread_number() : 0,
        .next_ask_ns = request->began_ns + GPUEV__LEAST_BOUND_NS};
    gpuev__event_init(&sync->event, &sync->operations, &GPUEV__NO_CONTEXT, request->flags);
    sync->event.owes_side_effects = blocking && request->timeout_ns < 0;
    sync->event.native.device = gpuev__named_device(of_device ? NULL : stream, request->flags);
    gpuev__store_relaxed(&sync->event.native.stream, stream);
    gpuev__store_relaxed(&sync->event.stream_key, gpuev__stream_key(stream, request->contexts));
    gpuev__store_relaxed(&sync->event.recorded_ns, request->began_ns);
    gpuev__replace_record(&sync->event, 0);
    atomic_fetch_add(&syncs_underway, 1);

    for (size_t i = 0; i < GPUEV__COUNT(sync->tasks); i++) {
        struct gpuev__plan plan = {backend,
                                   {stream, request->contexts[of_device ? i : 0], NULL},
                                   of_device ? GPUEV__BLOCK : GPUEV__MARK};
        /* With no timeout, the caller has asked the stream. */
        enum gpuev__step step = of_device || request->timeout_ns < 0 ? GPUEV__TAKE : GPUEV__ASK;

        if (!plan.work.context.handle || sync->thread != 0) {
            step = GPUEV__ENDED;
        } else if (i > 0 && !of_device) {
            plan.last_step = GPUEV__ASK;
            step = GPUEV__PUT_OFF;
        }
        sync->tasks[i].plan = plan;
        atomic_store(&sync->tasks[i].step, (int)step);
    }
}

gpuev_status gpuev__underway_start(struct gpuev__underway *sync,
                                   const struct gpuev__sync_request *request, bool blocking)
{
    underway_init(sync, request, blocking);

    /* Whatever stalls a device's record waits for work that its sync must wait for too. */
    bool here = sync->event.owes_side_effects && is_of_device(sync);
    /* A stream that is known to be busy can be waited for while its helper wakes. */
    if (sync->thread != 0 || (sync->event.owes_side_effects && !here && !gpuev__tracing()))
        return GPUEV_PENDING;
    if (!here)
        gpuev__task_offer(&sync->tasks[1]);
    for (struct gpuev__task *task = sync->tasks; task < sync->tasks + 2; task++) {
        if (!here && gpuev__task_await(task) == GPUEV_OK)
            continue;
        if (request->timeout_ns >= 0)
            return GPUEV_ERR_SYSTEM;
        gpuev__task_run_here(task);
    }
    /* A record's errors are left to the wait, which waits out a capture. */
    return gpuev__next_step(sync->tasks) == GPUEV__ENDED ? gpuev_event_query(&sync->event)
                                                         : GPUEV_PENDING;
}
