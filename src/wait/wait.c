/* SPDX-License-Identifier: MIT */
/* Waiting on the host, with a timeout, for one event, all of a list, or any. */
#include "wait.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    STOP_INTERVAL_NS = 20000000,
    CONFIRMING_NS_PER_EVENT = 1000 /* a driver takes at least this to say that one has finished */
};

struct waiter {
    size_t count;
    size_t *index;    /* NULL in a wait for all */
    int64_t began_ns; /* 0 until the first look, unless the caller has begun the wait */
    int64_t timeout_ns;
    bool (*stop)(void *user);
    void *user;

    struct gpuev__watch *watches;
    struct gpuev__watch **sorted; /* room for a pointer to each */
    struct gpuev__lanes lanes;
    size_t kept;            /* so many of the watches keep to their records */
    atomic_bool superseded; /* some record was since the last round, as its word shows by then */
    struct gpuev__sleeper sleeper;
    gpuev_status status;
};

static bool ends_the_wait(const struct waiter *waiter, gpuev_status status)
{
    return status < 0 || (status == GPUEV_OK && waiter->index);
}

/* Goes in the list's order, so it finds the first event that ends the wait. */
static gpuev_status look_at_all(struct waiter *waiter, int64_t now_ns)
{
    gpuev_status overall = GPUEV_OK;

    for (size_t i = 0; i < waiter->count; i++) {
        gpuev_status status = gpuev__watch_look(&waiter->watches[i], now_ns);

        if (ends_the_wait(waiter, status)) {
            if (waiter->index)
                *waiter->index = i;
            return status;
        }
        if (status == GPUEV_PENDING)
            overall = GPUEV_PENDING;
    }
    return overall;
}

static int compare_record_times(const void *left, const void *right)
{
    int64_t a_ns = (*(struct gpuev__watch *const *)left)->recorded_ns;
    int64_t b_ns = (*(struct gpuev__watch *const *)right)->recorded_ns;

    return (a_ns > b_ns) - (a_ns < b_ns);
}

/* A watch joins its stream's lane only behind older records, so the oldest go first. */
static bool form_lanes(struct waiter *waiter)
{
    size_t pending = 0;

    for (size_t i = 0; i < waiter->count; i++)
        if (waiter->watches[i].status == GPUEV_PENDING)
            waiter->sorted[pending++] = &waiter->watches[i];
    qsort(waiter->sorted, pending, sizeof(struct gpuev__watch *), compare_record_times);
    for (size_t i = 0; i < pending; i++)
        if (!gpuev__lanes_add(&waiter->lanes, waiter->sorted[i]))
            return false;
    return true;
}

/* It goes by counts alone, so neither a slow round nor a pause of the process lengthens it. */
static int64_t least_rest_ns(const struct waiter *waiter)
{
    /* A wait for all need not hurry: it cannot end until the driver has confirmed each event. */
    int64_t confirming_ns =
        waiter->index ? 0 : ((int64_t)waiter->lanes.count - GPUEV__FEW) * CONFIRMING_NS_PER_EVENT;

    return gpuev__max(gpuev__max(gpuev__crowding_ns(&waiter->lanes), 0),
                      gpuev__min(confirming_ns, GPUEV__LEAST_BOUND_NS - GPUEV__OVERSLEEP_NS));
}

static int64_t rest_until(struct waiter *waiter, int64_t due_ns)
{
    int64_t now_ns = gpuev__now_ns();

    if (due_ns > now_ns + 1) {
        gpuev__sleep_until(&waiter->sleeper, due_ns);
        return gpuev__now_ns();
    }
    /* In a spin this system call is free; after the work has ended it would be a delay. */
    gpuev__sleeper_end(&waiter->sleeper);
    return now_ns;
}

static gpuev_status run_round(struct waiter *waiter, int64_t now_ns, bool last)
{
    struct gpuev__round round = {now_ns, least_rest_ns(waiter), .due_lanes = SIZE_MAX,
                                 .turns = GPUEV__FEW};

    /* A lane's later events share its first one's errors, except that of being superseded. */
    if (last || (atomic_load(&waiter->superseded) && atomic_exchange(&waiter->superseded, false)))
        return look_at_all(waiter, now_ns);
    for (struct gpuev__watch *ended; (ended = gpuev__lanes_next_ended(&waiter->lanes, &round));)
        if (ends_the_wait(waiter, ended->status))
            return look_at_all(waiter, now_ns);
    return waiter->lanes.count > 0 ? GPUEV_PENDING : GPUEV_OK;
}

/* Tells of the oldest record that is pending, which is the likeliest to hold up the others. */
static gpuev_status report_timeout(const struct waiter *waiter)
{
    const struct gpuev__watch *watches = waiter->watches, *oldest = NULL;
    char name[96] = "the work";
    size_t pending = 0;

    for (const struct gpuev__watch *watch = watches; watch < watches + waiter->count; watch++) {
        if (watch->status != GPUEV_PENDING)
            continue;
        pending++;
        if (!oldest || watch->recorded_ns < oldest->recorded_ns)
            oldest = watch;
    }
    if (waiter->count > 1)
        snprintf(name, sizeof name, "item %llu of the list (%llu of %llu unfinished)",
                 (unsigned long long)(oldest - watches), (unsigned long long)pending,
                 (unsigned long long)waiter->count);
    return gpuev__timed_out(waiter->timeout_ns, name, oldest);
}

/*
 * Each watch gets one try. After that only the first that is left does, so a round stays cheap.
 * True if a try has ended a watch, and so the wait.
 */
static bool keep_records(struct waiter *waiter, bool try_all)
{
    const struct gpuev__watch *first = waiter->watches;

    for (size_t i = waiter->kept; i < waiter->count && (try_all || i == waiter->kept); i++) {
        struct gpuev__watch *watch = &waiter->watches[i];
        gpuev_status before = watch->status;

        /* Looking back past those that found nothing to share would take quadratic time. */
        if (!gpuev__watch_keep_record(watch, waiter->index ? watch : first))
            first = watch;
        else if (i == waiter->kept)
            waiter->kept++;
        if (watch->status != before)
            return true;
    }
    return false;
}

/* The last round comes after the deadline, so work that ended in time is never missed. */
static gpuev_status wait_in_rounds(struct waiter *waiter)
{
    int64_t deadline_ns = gpuev__deadline(waiter->began_ns, waiter->timeout_ns);
    int64_t stop_ns = waiter->stop ? waiter->began_ns + STOP_INTERVAL_NS : GPUEV__NEVER;

    if (!form_lanes(waiter))
        return GPUEV__OUT_OF_MEMORY("a long list of events");
    for (bool first_round = true;; first_round = false) {
        if (keep_records(waiter, first_round))
            return look_at_all(waiter, gpuev__now_ns());

        int64_t now_ns = rest_until(waiter, gpuev__min(gpuev__heap_due_ns(&waiter->lanes.timers),
                                                       gpuev__min(deadline_ns, stop_ns)));
        gpuev_status status = run_round(waiter, now_ns, now_ns >= deadline_ns);

        if (status != GPUEV_PENDING)
            return status;
        if (now_ns >= deadline_ns)
            return report_timeout(waiter);
        if (now_ns >= stop_ns) {
            gpuev__sleeper_end(&waiter->sleeper);
            if (waiter->stop(waiter->user))
                return GPUEV__FAIL(GPUEV_PENDING, "the wait was stopped by its callback: the work "
                                                  "goes on, so wait again if it is still wanted");
            stop_ns = gpuev__now_ns() + STOP_INTERVAL_NS;
        }
    }
}

static void trace_watches(const struct waiter *waiter, gpuev_trace_kind kind)
{
    for (size_t i = 0; gpuev__tracing() && i < waiter->count; i++) {
        const struct gpuev__watch *watch = &waiter->watches[i];

        if (gpuev__is_allocated(watch->record.event))
            gpuev__trace_event(kind, kind == GPUEV_TRACE_WAIT_END ? watch->status : GPUEV_OK,
                               watch->record.event, watch->record.id, NULL);
    }
}

static void run_wait(void *data)
{
    struct waiter *waiter = data;

    trace_watches(waiter, GPUEV_TRACE_WAIT_BEGIN);

    int64_t now_ns = gpuev__now_ns();
    if (waiter->began_ns == 0)
        waiter->began_ns = now_ns;
    waiter->status = look_at_all(waiter, now_ns);
    if (waiter->status == GPUEV_PENDING)
        waiter->status = waiter->timeout_ns == 0 ? report_timeout(waiter) : wait_in_rounds(waiter);
    trace_watches(waiter, GPUEV_TRACE_WAIT_END);
}

static void end_wait(void *data)
{
    struct waiter *waiter = data;

    for (size_t i = 0; i < waiter->count; i++)
        gpuev__watch_end(&waiter->watches[i]);
    gpuev__sleeper_end(&waiter->sleeper);
    gpuev__lanes_free(&waiter->lanes);
    if (waiter->count > GPUEV__FEW)
        free(waiter->watches);
}

static gpuev_status wait_for_list(const char *call, gpuev_event *const *events, size_t count,
                                  size_t *index, int64_t began_ns, int64_t timeout_ns,
                                  bool (*stop)(void *user), void *user)
{
    struct gpuev__watch few[GPUEV__FEW], *few_sorted[GPUEV__FEW];
    struct waiter waiter = {count, index, began_ns,       timeout_ns,
                            stop,  user,  .watches = few, .sorted = few_sorted};

    if (index)
        *index = count;
    if (index && count == 0)
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s: the list is empty, so a wait for any of it could never end; pass "
                           "at least one event",
                           call);
    if (!events && count > 0)
        return GPUEV__NULL_ARGUMENT(call, "events");
    if (count > GPUEV__FEW) {
        waiter.watches = calloc(count, sizeof *few + sizeof(struct gpuev__watch *));
        if (!waiter.watches)
            return GPUEV__OUT_OF_MEMORY("a long list of events");
        waiter.sorted = (void *)(waiter.watches + count);
    }
    gpuev__lanes_init(&waiter.lanes);
    for (size_t i = 0; i < count; i++)
        gpuev__watch_begin(&waiter.watches[i], events[i], &waiter.superseded);
    gpuev__run_then(run_wait, end_wait, &waiter);
    return waiter.status;
}

gpuev_status gpuev__wait_since(gpuev_event *event, int64_t began_ns, int64_t timeout_ns)
{
    return wait_for_list(__func__, &event, 1, NULL, began_ns, timeout_ns, NULL, NULL);
}

gpuev_status gpuev_event_wait(gpuev_event *event, int64_t timeout_ns)
{
    return event ? gpuev__wait_since(event, 0, timeout_ns) : GPUEV_OK;
}

gpuev_status gpuev_wait_all(gpuev_event *const *events, size_t count, int64_t timeout_ns)
{
    return wait_for_list(__func__, events, count, NULL, 0, timeout_ns, NULL, NULL);
}

gpuev_status gpuev_wait_any(gpuev_event *const *events, size_t count, int64_t timeout_ns,
                            size_t *index)
{
    if (!index)
        return GPUEV__NULL_ARGUMENT(__func__, "index");
    return wait_for_list(__func__, events, count, index, 0, timeout_ns, NULL, NULL);
}

gpuev_status gpuev_wait_interruptible(gpuev_event *const *events, size_t count, int64_t timeout_ns,
                                      size_t *index, bool (*stop)(void *user), void *user)
{
    return wait_for_list(__func__, events, count, index, 0, timeout_ns, stop, user);
}
