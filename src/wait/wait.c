/* SPDX-License-Identifier: MIT */
/* Waiting on the host, with a timeout, for one event, all of a list, or any. */
#include "watch.h"

#include "sleep.h"

#include <stdlib.h>

struct waiter {
    struct gpuev__watch *watches;
    size_t count;
    bool any;
    size_t index; /* of the watch that ended the wait */
    int64_t timeout_ns;
    gpuev_status status;
    struct gpuev__sleeper sleeper;
    bool allocated; /* the watches */
};

static gpuev_status poll_watches(struct waiter *waiter, int64_t due_ns)
{
    gpuev_status overall = GPUEV_OK;

    for (size_t i = 0; i < waiter->count; i++) {
        gpuev_status status = gpuev__watch_poll(&waiter->watches[i], due_ns);

        if (status == GPUEV_PENDING) {
            overall = GPUEV_PENDING;
        } else if (status != GPUEV_OK || waiter->any) {
            waiter->index = i;
            return status;
        }
    }
    return overall;
}

/* Any event can end a wait for any; a wait for all has no reason to hurry for an early one. */
static int64_t next_sleep(const struct waiter *waiter, int64_t began_ns, int64_t now_ns)
{
    int64_t sleep_ns = waiter->any ? GPUEV__LONGEST_SLEEP_NS : 0;

    for (size_t i = 0; i < waiter->count; i++) {
        if (waiter->watches[i].status != GPUEV_PENDING)
            continue;

        int64_t pace_ns = gpuev__watch_pace(&waiter->watches[i], began_ns, now_ns);
        sleep_ns = waiter->any ? gpuev__min(sleep_ns, pace_ns) : gpuev__max(sleep_ns, pace_ns);
    }
    return sleep_ns;
}

static gpuev_status poll_until(struct waiter *waiter, int64_t timeout_ns)
{
    gpuev_status status = poll_watches(waiter, 0);

    if (status != GPUEV_PENDING || timeout_ns == 0)
        return status;

    int64_t began_ns = gpuev__now_ns(), now_ns = began_ns;
    int64_t deadline_ns = gpuev__deadline(began_ns, timeout_ns);

    /* The last poll comes after the deadline, so work that ended in time is never missed. */
    while (status == GPUEV_PENDING && now_ns < deadline_ns) {
        int64_t sleep_ns = next_sleep(waiter, began_ns, now_ns);
        int64_t due_ns = gpuev__min(now_ns + sleep_ns, deadline_ns);

        if (sleep_ns > 0) {
            now_ns = gpuev__sleep(&waiter->sleeper, due_ns);
        } else {
            /* Here the system call is free; after the work has ended it would be a delay. */
            gpuev__sleeper_end(&waiter->sleeper);
            now_ns = gpuev__now_ns();
        }
        status = poll_watches(waiter, gpuev__min(due_ns, now_ns));
    }
    return status;
}

static void trace_watches(const struct waiter *waiter, gpuev_trace_kind kind)
{
    for (size_t i = 0; gpuev__tracing() && i < waiter->count; i++) {
        const struct gpuev__watch *watch = &waiter->watches[i];

        if (gpuev__is_real(watch->record.event))
            gpuev__trace(kind, kind == GPUEV_TRACE_WAIT_END ? watch->status : GPUEV_OK,
                         watch->record.event, watch->record.id, NULL);
    }
}

static void unfollow_all(struct waiter *waiter)
{
    for (size_t i = 0; i < waiter->count; i++)
        gpuev__unfollow(&waiter->watches[i].record);
}

static void run_wait(void *data)
{
    struct waiter *waiter = data;

    trace_watches(waiter, GPUEV_TRACE_WAIT_BEGIN);
    waiter->status = poll_until(waiter, waiter->timeout_ns);
    if (waiter->status == GPUEV_PENDING)
        gpuev__timed_out(waiter->timeout_ns);
    trace_watches(waiter, GPUEV_TRACE_WAIT_END);
}

static void end_wait(void *data)
{
    struct waiter *waiter = data;

    unfollow_all(waiter);
    gpuev__sleeper_end(&waiter->sleeper);
    if (waiter->allocated)
        free(waiter->watches);
}

/* Waits for any event if there is an index to store, and otherwise for all. */
static gpuev_status wait_for_list(gpuev_event *const *events, size_t count, int64_t timeout_ns,
                                  size_t *index)
{
    struct gpuev__watch few[32];
    struct waiter waiter = {few,   count,      index != NULL,
                            count, timeout_ns, .allocated = count > GPUEV__COUNT(few)};

    if (waiter.allocated)
        waiter.watches = calloc(count, sizeof *waiter.watches);
    if (!waiter.watches)
        return GPUEV__OUT_OF_MEMORY("a long list of events");
    for (size_t i = 0; i < count; i++)
        gpuev__watch_begin(&waiter.watches[i], events[i]);

    gpuev__run_then(run_wait, end_wait, &waiter);
    if (index)
        *index = waiter.index;
    return waiter.status;
}

gpuev_status gpuev_event_wait(gpuev_event *event, int64_t timeout_ns)
{
    return event ? wait_for_list(&event, 1, timeout_ns, NULL) : GPUEV_OK;
}

gpuev_status gpuev_wait_all(gpuev_event *const *events, size_t count, int64_t timeout_ns)
{
    if (!events && count > 0)
        return GPUEV__NULL_ARGUMENT(__func__, "events");
    return wait_for_list(events, count, timeout_ns, NULL);
}

gpuev_status gpuev_wait_any(gpuev_event *const *events, size_t count, int64_t timeout_ns,
                            size_t *index)
{
    if (!index)
        return GPUEV__NULL_ARGUMENT(__func__, "index");
    *index = count;
    if (count == 0)
        return GPUEV__FAIL(GPUEV_ERR_INVALID, "gpuev_wait_any: the list is empty, so the wait "
                                              "could never end; pass at least one event");
    if (!events)
        return GPUEV__NULL_ARGUMENT(__func__, "events");
    return wait_for_list(events, count, timeout_ns, index);
}
