/* SPDX-License-Identifier: MIT */
/*
 * Waiting on the host, with a timeout, for one event, all of a list, or any.
 *
 * A stream finishes its work in order, so the first pending record of each lane sets the pace. Of a
 * long list, those are also the only ones polled at each wake-up: they share their context's errors
 * with the rest, and a replaced record raises a flag. A verdict other than "all ready" always comes
 * from a poll of the whole list.
 */
#include "watch.h"

#include "sleep.h"

#include <stdlib.h>

enum {
    SHORT_LIST = 16,
    /* For a long list: a sleep, and the whole list's rest, as multiples of the polling's time. */
    SLEEP_PER_POLLING = 20,
    REST_PER_WHOLE_POLL = 64,
    /* No event of a long list is seen finished in less than this, so sleeps need be no finer. */
    ALL_NS_PER_EVENT = 1000,
    ANY_NS_PER_EVENT = 20
};

struct item {
    struct gpuev__watch watch;
    struct item *behind; /* the next of its lane */
};

struct waiter {
    struct item *items;
    struct item **heads; /* the first pending item of each lane */
    size_t count, head_count, pending_count;
    bool any, frugal;
    int64_t timeout_ns;
    atomic_bool replaced; /* some record was; orders nothing */
    struct gpuev__sleeper sleeper;

    gpuev_status status;
    size_t index; /* of the item that ended the wait */
};

static gpuev_status poll_whole_list(struct waiter *waiter, int64_t now_ns)
{
    gpuev_status overall = GPUEV_OK;

    waiter->frugal = true;
    for (size_t i = 0; i < waiter->count; i++) {
        gpuev_status status = gpuev__watch_poll(&waiter->items[i].watch, now_ns);

        if (status == GPUEV_PENDING) {
            overall = GPUEV_PENDING;
            waiter->frugal &= waiter->items[i].watch.frugal;
        } else if (status != GPUEV_OK || waiter->any) {
            waiter->index = i;
            return status;
        }
    }
    return overall;
}

/* True if it finds something that ends the wait. */
static bool poll_heads(struct waiter *waiter, int64_t now_ns)
{
    for (size_t i = 0; i < waiter->head_count; i++)
        for (struct item *item = waiter->heads[i];
             item && gpuev__watch_poll(&item->watch, now_ns) != GPUEV_PENDING; item = item->behind)
            if (waiter->any || item->watch.status != GPUEV_OK)
                return true;
    return false;
}

static void advance_heads(struct waiter *waiter)
{
    size_t kept = 0;

    for (size_t i = 0; i < waiter->head_count; i++) {
        struct item *item = waiter->heads[i];

        for (; item && item->watch.status != GPUEV_PENDING; item = item->behind)
            waiter->pending_count--;
        if (item)
            waiter->heads[kept++] = item;
    }
    waiter->head_count = kept;
}

static int compare_places(const void *left, const void *right)
{
    const struct gpuev__watch *a = &(*(struct item *const *)left)->watch;
    const struct gpuev__watch *b = &(*(struct item *const *)right)->watch;

    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void form_lanes(struct waiter *waiter)
{
    struct item **sorted = waiter->heads, *previous = NULL;

    for (size_t i = 0; i < waiter->count; i++)
        if (waiter->items[i].watch.status == GPUEV_PENDING)
            sorted[waiter->pending_count++] = &waiter->items[i];
    if (waiter->pending_count > 1)
        qsort(sorted, waiter->pending_count, sizeof(struct item *), compare_places);
    for (size_t i = 0; i < waiter->pending_count; i++) {
        struct item *item = sorted[i];

        item->behind = NULL;
        if (previous && previous->watch.lane == item->watch.lane)
            previous->behind = item;
        else
            waiter->heads[waiter->head_count++] = item;
        previous = item;
    }
}

/* Any event can end a wait for any; a wait for all has no reason to hurry for an early one. */
static int64_t next_sleep(struct waiter *waiter, int64_t now_ns, int64_t polling_ns)
{
    int64_t sleep_ns = waiter->any ? GPUEV__NEVER : 0;

    for (size_t i = 0; i < waiter->head_count; i++) {
        int64_t pace_ns = gpuev__watch_pace(&waiter->heads[i]->watch, waiter->frugal, now_ns);

        sleep_ns = waiter->any ? gpuev__min(sleep_ns, pace_ns) : gpuev__max(sleep_ns, pace_ns);
    }
    if (waiter->pending_count <= SHORT_LIST)
        return sleep_ns;

    int64_t least_ns =
        (int64_t)waiter->pending_count * (waiter->any ? ANY_NS_PER_EVENT : ALL_NS_PER_EVENT);
    sleep_ns = gpuev__max(sleep_ns, gpuev__min(least_ns, GPUEV__MS));
    return waiter->head_count > SHORT_LIST ? gpuev__max(sleep_ns, SLEEP_PER_POLLING * polling_ns)
                                           : sleep_ns;
}

static int64_t rest_until(struct waiter *waiter, int64_t now_ns, int64_t due_ns)
{
    if (due_ns > now_ns)
        return gpuev__sleep(&waiter->sleeper, due_ns);
    /* Here the system call is free; after the work has ended it would be a delay. */
    gpuev__sleeper_end(&waiter->sleeper);
    return gpuev__now_ns();
}

/* The last poll comes after the deadline, so work that ended in time is never missed. */
static gpuev_status poll_until_timeout(struct waiter *waiter)
{
    int64_t now_ns = gpuev__now_ns(), deadline_ns = gpuev__deadline(now_ns, waiter->timeout_ns);
    int64_t polling_ns = 0, whole_due_ns = now_ns + 10 * GPUEV__MS;

    form_lanes(waiter);
    for (;;) {
        int64_t sleep_ns = next_sleep(waiter, now_ns, polling_ns);
        int64_t woke_ns = rest_until(waiter, now_ns, gpuev__min(now_ns + sleep_ns, deadline_ns));
        bool is_long = waiter->pending_count > SHORT_LIST;
        /* Lanes are a guess, so now and then even a long list is polled whole. */
        bool whole = !is_long || woke_ns >= gpuev__min(deadline_ns, whole_due_ns) ||
                     atomic_exchange(&waiter->replaced, false) || poll_heads(waiter, woke_ns);
        gpuev_status status = whole ? poll_whole_list(waiter, woke_ns) : GPUEV_PENDING;

        if (status != GPUEV_PENDING || woke_ns >= deadline_ns)
            return status;
        advance_heads(waiter);
        if (waiter->head_count == 0)
            return poll_whole_list(waiter, woke_ns);

        now_ns = is_long ? gpuev__now_ns() : woke_ns;
        if (whole)
            whole_due_ns = now_ns + REST_PER_WHOLE_POLL * (now_ns - woke_ns);
        else
            polling_ns = now_ns - woke_ns;
    }
}

static void trace_items(const struct waiter *waiter, gpuev_trace_kind kind)
{
    for (size_t i = 0; gpuev__tracing() && i < waiter->count; i++) {
        const struct gpuev__watch *watch = &waiter->items[i].watch;

        if (gpuev__is_real(watch->record.event))
            gpuev__trace(kind, kind == GPUEV_TRACE_WAIT_END ? watch->status : GPUEV_OK,
                         watch->record.event, watch->record.id, NULL);
    }
}

static void run_wait(void *data)
{
    struct waiter *waiter = data;

    trace_items(waiter, GPUEV_TRACE_WAIT_BEGIN);
    waiter->status = poll_whole_list(waiter, 0);
    if (waiter->status == GPUEV_PENDING && waiter->timeout_ns != 0)
        waiter->status = poll_until_timeout(waiter);
    if (waiter->status == GPUEV_PENDING)
        gpuev__timed_out(waiter->timeout_ns);
    trace_items(waiter, GPUEV_TRACE_WAIT_END);
}

static void end_wait(void *data)
{
    struct waiter *waiter = data;

    for (size_t i = 0; i < waiter->count; i++)
        gpuev__unfollow(&waiter->items[i].watch.record);
    gpuev__sleeper_end(&waiter->sleeper);
    if (waiter->count > SHORT_LIST)
        free(waiter->items);
}

/* Waits for any event if there is an index to store, and otherwise for all. */
static gpuev_status wait_for_list(gpuev_event *const *events, size_t count, int64_t timeout_ns,
                                  size_t *index)
{
    struct item few[SHORT_LIST], *few_heads[SHORT_LIST];
    struct waiter waiter = {
        few, few_heads, count, .any = index != NULL, .timeout_ns = timeout_ns, .index = count};

    if (count > SHORT_LIST) {
        waiter.items = calloc(count, sizeof(struct item) + sizeof(struct item *));
        if (!waiter.items)
            return GPUEV__OUT_OF_MEMORY("a long list of events");
        waiter.heads = (void *)(waiter.items + count);
    }
    for (size_t i = 0; i < count; i++)
        gpuev__watch_begin(&waiter.items[i].watch, events[i], &waiter.replaced);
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
