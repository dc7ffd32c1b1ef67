/* SPDX-License-Identifier: MIT */
/*
 * A stream's work has finished once a record behind it has, or once the stream is idle. Each can be
 * late, the record behind a stall or the legacy stream, and the stream for work that others add.
 * Neither can be early, so the first to come ends the sync.
 */
#include "underway.h"

#include "../wait/pacing.h"

#include <stdlib.h>

enum { ASK_PARTS = 16, LAST_ANSWER_NS = 1000000 };

static struct gpuev__underway *underway_of(struct gpuev__native *native)
{
    return GPUEV__ITEM_OF(native, struct gpuev__underway, event.native);
}

static bool is_of_device(const struct gpuev__underway *sync)
{
    return sync->unhelped[0].work.stream == GPUEV__EVERY_STREAM;
}

/* ---- Looking ---- */

/* A failed errand is a failed record, which no wait outwaits. */
static gpuev__outcome look_at_errand(struct gpuev__underway *sync, struct gpuev__errand *errand)
{
    enum gpuev__step step = gpuev__next_step(errand);

    if (step < GPUEV__MARKED) {
        gpuev_status status = sync->helped ? gpuev__send(errand) : GPUEV_OK;

        return gpuev__just(status == GPUEV_OK ? GPUEV_PENDING : status);
    }

    gpuev__outcome outcome = gpuev__errand_answer(errand);
    if (step == GPUEV__ENDED && outcome.status != GPUEV_OK) {
        gpuev__store_relaxed(&sync->event.failure, gpuev__failure_of(outcome));
        atomic_fetch_or(&sync->event.word, GPUEV__FAILED);
    }
    return outcome;
}

static bool record_may_be_late(const struct gpuev__underway *sync)
{
    enum gpuev__step step = gpuev__next_step(sync->errands[0]);

    return step == GPUEV__MARKED
               ? !sync->errands[0]->exact
               : step == GPUEV__TAKE || step == GPUEV__MARK || step == GPUEV__PUT_OFF;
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

/* Of the threads that look at once, one does this. */
static void resume_if_put_off(struct gpuev__underway *sync)
{
    int step = GPUEV__PUT_OFF;

    if (!atomic_compare_exchange_strong(&sync->errands[0]->step, &step, GPUEV__MARK))
        return;
    if (sync->helped)
        gpuev__send(sync->errands[0]); /* if this fails, so does the next look */
    else
        gpuev__take_step(sync->errands[0]);
}

static gpuev__outcome look_at_stream(struct gpuev__underway *sync)
{
    struct gpuev__errand *again = sync->errands[1];

    if (gpuev__next_step(again) == GPUEV__ENDED)
        return gpuev__just(GPUEV_OK);

    gpuev__outcome outcome = look_at_errand(sync, sync->errands[0]);
    if (outcome.status != GPUEV_PENDING || !record_may_be_late(sync) || !is_time_to_ask(sync))
        return outcome;
    resume_if_put_off(sync);
    if (sync->helped)
        return look_at_errand(sync, again);
    if (again->backend->query_stream(&again->work, sync->settles).status == GPUEV_OK)
        return gpuev__just(GPUEV_OK);
    return outcome;
}

static gpuev__outcome look_at_device(struct gpuev__underway *sync)
{
    gpuev__outcome first = look_at_errand(sync, sync->errands[0]);

    if (first.status < 0)
        return first;

    gpuev__outcome second = look_at_errand(sync, sync->errands[1]);
    return second.status == GPUEV_OK ? first : second;
}

/* Nobody else can feed this stream, so it needs no record, and a question to it cannot stall. */
static gpuev__outcome look_at_own_stream(struct gpuev__underway *sync)
{
    if (sync->thread != gpuev__thread_number())
        return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                              "the sync is of another thread's per-thread stream: wait for it in "
                              "that thread, or record an event there");
    return sync->errands[0]->backend->query_stream(&sync->errands[0]->work, false);
}

static bool is_stalled(const struct gpuev__errand *errand)
{
    enum gpuev__step step = gpuev__next_step(errand);

    return step == GPUEV__ASK || step == GPUEV__TAKE || step == GPUEV__MARK;
}

static gpuev__outcome underway_query(struct gpuev__native *native)
{
    struct gpuev__underway *sync = underway_of(native);

    if (gpuev__is_inherited(&sync->event))
        return gpuev__refuse_inherited();
    if (sync->thread != 0)
        return look_at_own_stream(sync);
    if (sync->helped)
        gpuev__store_relaxed(&sync->event.held,
                             is_stalled(sync->errands[0]) || is_stalled(sync->errands[1]));
    return is_of_device(sync) ? look_at_device(sync) : look_at_stream(sync);
}

bool gpuev__underway_ask_last(struct gpuev__underway *sync)
{
    struct gpuev__errand *again = sync->errands[1];
    int64_t since_ns = gpuev__now_ns();

    if (!sync->helped || is_of_device(sync) || !record_may_be_late(sync))
        return false;

    unsigned asked = atomic_load(&again->busy_answers);
    while (gpuev__next_step(again) != GPUEV__ENDED && atomic_load(&again->busy_answers) == asked &&
           gpuev__now_ns() - since_ns < LAST_ANSWER_NS && gpuev__send(again) == GPUEV_OK)
        gpuev__pause_for_helper(since_ns);
    return gpuev__next_step(again) == GPUEV__ENDED;
}

/* ---- The side effects of the driver's sync, once the work has finished ---- */

/* Only a sync of the context gives all of them, and that must not meet later work. */
static bool sync_idle_context(const struct gpuev__errand *done)
{
    struct gpuev__errand probe = {
        .backend = done->backend, .work = done->work, .step = GPUEV__TAKE};

    while (gpuev__take_step(&probe))
        continue;

    bool idle = gpuev__errand_answer(&probe).status == GPUEV_OK;
    gpuev__drop_mark(&probe);
    return idle && done->backend->sync_device(&done->work.context).status == GPUEV_OK;
}

static bool sync_finished_mark(struct gpuev__errand *errand)
{
    const struct gpuev__backend *backend = errand->backend;

    if (!atomic_load(&errand->finished))
        return false;
    if (backend->sync)
        return backend->sync(&errand->event->native).status == GPUEV_OK;
    backend->settle(&errand->event->native);
    return true;
}

static void underway_settle(struct gpuev__native *native)
{
    struct gpuev__underway *sync = underway_of(native);
    struct gpuev__errand *first = sync->errands[0];

    if (gpuev__is_inherited(&sync->event))
        return;
    if (is_of_device(sync)) {
        for (size_t i = 0; i < GPUEV__COUNT(sync->errands); i++)
            if (atomic_load(&sync->errands[i]->finished) &&
                (sync->helped || !sync_idle_context(sync->errands[i])))
                sync_finished_mark(sync->errands[i]);
    } else if (!sync_finished_mark(first) &&
               (sync->thread == 0 || sync->thread == gpuev__thread_number())) {
        first->backend->query_stream(&first->work, true);
    }
}

/* ---- The event ---- */

static gpuev__outcome refuse_underway(void)
{
    return GPUEV__REFUSAL(GPUEV_ERR_INVALID,
                          "the event stands for a sync, which can only be waited for on the host: "
                          "make an ordinary event for this");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the interface's */
static gpuev__outcome underway_record(struct gpuev__native *native, gpuev__stream stream,
                                      unsigned flags, bool *captured)
{
    (void)native, (void)stream, (void)flags, (void)captured;
    return refuse_underway();
}

static gpuev__outcome underway_stream_wait(struct gpuev__native *native, gpuev__stream stream,
                                           unsigned flags, bool captured)
{
    (void)native, (void)stream, (void)flags, (void)captured;
    return refuse_underway();
}

static void underway_destroy(struct gpuev__native *native)
{
    gpuev__underway_end(underway_of(native));
}

static void init_errand(struct gpuev__errand *errand, const struct gpuev__backend *backend,
                        struct gpuev__work work, enum gpuev__step step)
{
    *errand = (struct gpuev__errand){.backend = backend, .work = work, .step = (int)step};
}

void gpuev__underway_init(struct gpuev__underway *sync, const struct gpuev__sync_request *request)
{
    const struct gpuev__backend *backend = request->backend;
    struct gpuev__work work = {request->stream, request->contexts[0]};

    sync->face = (struct gpuev__backend){
        .flag = backend->flag,
        .vendor = backend->vendor,
        .driver = backend->driver,
        .check_default_stream = backend->check_default_stream,
        .destroy = underway_destroy,
        .record = underway_record,
        .query = underway_query,
        .settle = underway_settle,
        .stream_wait = underway_stream_wait,
    };
    gpuev__event_init(&sync->event, &sync->face, &GPUEV__NO_CONTEXT, request->flags);
    sync->event.native.device = gpuev__named_device(
        work.stream == GPUEV__EVERY_STREAM ? NULL : work.stream, request->flags);
    gpuev__store_relaxed(&sync->event.native.stream, work.stream);
    gpuev__store_relaxed(&sync->event.stream_key, gpuev__stream_key(work.stream, &work.context));
    gpuev__store_relaxed(&sync->event.recorded_ns, request->began_ns);
    gpuev__replace_record(&sync->event, 0);

    sync->helped = request->helped;
    sync->settles = request->settles;
    sync->thread = work.stream == GPUEV_STREAM_PER_THREAD ? gpuev__thread_number() : 0;
    gpuev__store_relaxed(&sync->next_ask_ns, request->began_ns + GPUEV__LEAST_BOUND_NS);
    for (size_t i = 0; i < GPUEV__COUNT(sync->errands); i++) {
        enum gpuev__step step = i > 0 ? GPUEV__ASK_AGAIN : sync->helped ? GPUEV__ASK : GPUEV__TAKE;

        if (work.stream == GPUEV__EVERY_STREAM) {
            work.context = request->contexts[i];
            step = work.context.handle ? GPUEV__TAKE : GPUEV__ENDED;
        }
        init_errand(&sync->unhelped[i], backend, work, step);
        sync->errands[i] = &sync->unhelped[i];
    }
}

/* A helper may outlive the sync, so its errands must not be a part of that. */
static gpuev_status start_helped(struct gpuev__underway *sync, int64_t deadline_ns)
{
    int64_t began_ns = gpuev__load_relaxed(&sync->event.recorded_ns);

    for (size_t i = 0; i < GPUEV__COUNT(sync->errands); i++) {
        struct gpuev__errand *errand = malloc(sizeof *errand), *model = &sync->unhelped[i];

        if (!errand)
            return GPUEV__OUT_OF_MEMORY("a sync");
        init_errand(errand, model->backend, model->work, gpuev__next_step(model));
        sync->errands[i] = errand;
    }
    for (;;) {
        enum gpuev__step step = gpuev__next_step(sync->errands[0]);
        bool marked = step >= GPUEV__MARKED &&
                      (!is_of_device(sync) || gpuev__next_step(sync->errands[1]) >= GPUEV__MARKED);
        bool answered = !is_of_device(sync) && step != GPUEV__ASK;
        int64_t now_ns = gpuev__now_ns();
        gpuev_status status = gpuev_event_query(&sync->event);

        if (status != GPUEV_PENDING || marked || (answered && now_ns >= deadline_ns))
            return status;
        if (now_ns - began_ns >= (answered ? gpuev__patience_ns() : GPUEV__PATIENCE_NS) ||
            gpuev__is_hopeless(sync->errands[0]))
            return status;
        gpuev__pause_for_helper(began_ns);
    }
}

gpuev_status gpuev__underway_start(struct gpuev__underway *sync, int64_t deadline_ns)
{
    if (sync->thread != 0)
        return GPUEV_PENDING;
    if (sync->helped) {
        gpuev_status status = start_helped(sync, deadline_ns);

        /* The wait that follows outwaits a capture that only keeps the record from answering. */
        return status == GPUEV_ERR_CAPTURED && !(gpuev__word(&sync->event) & GPUEV__FAILED)
                   ? GPUEV_PENDING
                   : status;
    }
    for (size_t i = 0; i < (is_of_device(sync) ? 2u : 1u); i++) {
        while (gpuev__take_step(sync->errands[i]))
            continue;
        if (gpuev__next_step(sync->errands[i]) == GPUEV__ENDED &&
            sync->errands[i]->outcome.status != GPUEV_OK)
            return sync->errands[i]->outcome.status;
    }
    return GPUEV_PENDING;
}

void gpuev__underway_end(struct gpuev__underway *sync)
{
    for (size_t i = 0; i < GPUEV__COUNT(sync->errands); i++) {
        if (sync->errands[i] == &sync->unhelped[i])
            gpuev__drop_mark(sync->errands[i]);
        else
            gpuev__end_errand(sync->errands[i]);
    }
}
