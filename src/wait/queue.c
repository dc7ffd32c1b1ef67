/* SPDX-License-Identifier: MIT */
/* The completion queue: its entries, and an alarm that says when to look at them. */
#include "wait.h"

#include <stdio.h>
#include <stdlib.h>

enum { LANES_PER_POLL = 48, TURNS_PER_POLL = 16 };
_Static_assert(LANES_PER_POLL + TURNS_PER_POLL <= 64, "the promised cost of an empty poll");

struct entry {
    struct gpuev__watch watch;  /* in the lanes while it is pending, and then in `ended` */
    struct gpuev__node by_user; /* its key is the user's pointer */
};

#define ENTRY_OF(link, member) GPUEV__ITEM_OF(link, struct entry, member)

struct gpuev_queue {
    struct gpuev__alarm alarm;
    unsigned generation;
    gpuev_pool *pool;     /* for the records that the queue makes itself */
    atomic_size_t size;   /* changes under the lock; orders nothing */
    atomic_bool has_loop; /* someone has asked for its descriptor; orders nothing */

    gpuev__mutex lock; /* covers the rest */
    int64_t due_ns;    /* when the alarm rings: RINGING, a time, or GPUEV__NEVER */
    struct gpuev__lanes lanes;
    struct gpuev__link ended;
    struct gpuev__index users; /* has every entry */
};

enum { RINGING = 0 };

static gpuev_status check_queue(const char *call, const gpuev_queue *queue)
{
    if (!queue)
        return GPUEV__NULL_ARGUMENT(call, "queue");
    if (queue->generation != gpuev__generation())
        return GPUEV__FAIL(GPUEV_ERR_FORKED,
                           "the queue belongs to the parent process: make another in the child");
    return GPUEV_OK;
}

/*
 * Brings the size and the alarm up to date. After a poll the alarm is set afresh even for the same
 * time, which gives an edge-triggered loop its next edge. Ringing costs far more than a delivery,
 * so a queue with no loop is left ringing.
 */
static gpuev_status reschedule(gpuev_queue *queue, bool polled)
{
    int64_t due_ns =
        gpuev__list_empty(&queue->ended) ? gpuev__heap_due_ns(&queue->lanes.timers) : RINGING;
    bool needs_edge =
        due_ns == RINGING ? gpuev__load_relaxed(&queue->has_loop) : due_ns != GPUEV__NEVER;

    gpuev__store_relaxed(&queue->size, queue->users.count);
    if (due_ns == queue->due_ns && !(polled && needs_edge))
        return GPUEV_OK;
    /* Without a poll, an alarm that is early stays as it is: setting it would silence it. */
    if (!polled && due_ns > queue->due_ns && due_ns != GPUEV__NEVER)
        return GPUEV_OK;

    gpuev_status status = due_ns == RINGING ? gpuev__alarm_ring(&queue->alarm)
                                            : gpuev__alarm_set(&queue->alarm, due_ns);
    if (status == GPUEV_OK)
        queue->due_ns = due_ns;
    return status;
}

/* False if memory ran out. */
static bool add_entry(gpuev_queue *queue, struct entry *entry, void *user)
{
    if (!gpuev__index_reserve(&queue->users))
        return false;
    if (entry->watch.status != GPUEV_PENDING)
        gpuev__list_append(&queue->ended, &entry->watch.listed);
    else if (!gpuev__lanes_add(&queue->lanes, &entry->watch))
        return false;
    gpuev__index_add(&queue->users, &entry->by_user, (uintptr_t)user);
    return true;
}

static void move_entry(gpuev_queue *queue, struct entry *entry, struct gpuev__link *to)
{
    if (entry->watch.status == GPUEV_PENDING)
        gpuev__lanes_remove(&queue->lanes, &entry->watch);
    else
        gpuev__list_remove(&entry->watch.listed);
    gpuev__index_remove(&queue->users, &entry->by_user);
    gpuev__list_append(to, &entry->watch.listed);
}

/* Never under the lock. Destroying an event can stall behind another thread, so that is put off. */
static void free_entries(struct gpuev__link *entries)
{
    for (struct gpuev__link *link = entries->next; link != entries;) {
        struct entry *entry = ENTRY_OF(link, watch.listed);

        link = link->next;
        gpuev__watch_end(&entry->watch);
        if (entry->watch.record.event)
            gpuev__release(entry->watch.record.event, false);
        free(entry);
    }
}

gpuev_status gpuev_queue_new(gpuev_queue **out)
{
    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    *out = NULL;

    gpuev_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return GPUEV__OUT_OF_MEMORY("a queue");

    gpuev_status status = gpuev_pool_new(&queue->pool, 0);
    if (status == GPUEV_OK)
        status = gpuev__alarm_open(&queue->alarm);
    if (status != GPUEV_OK) {
        gpuev_pool_free(queue->pool);
        free(queue);
        return status;
    }
    queue->generation = gpuev__generation();
    queue->due_ns = GPUEV__NEVER;
    gpuev__mutex_init(&queue->lock);
    gpuev__lanes_init(&queue->lanes);
    gpuev__list_init(&queue->ended);
    gpuev__index_init(&queue->users);
    *out = queue;
    return GPUEV_OK;
}

int gpuev_queue_fd(const gpuev_queue *queue)
{
    if (check_queue(__func__, queue) != GPUEV_OK)
        return -1;
    gpuev__store_relaxed(&((gpuev_queue *)(uintptr_t)queue)->has_loop, true);
    if (queue->alarm.fd < 0)
        gpuev__set_error(0, "a queue has no descriptor on this system: use gpuev_queue_handle()");
    return queue->alarm.fd;
}

void *gpuev_queue_handle(const gpuev_queue *queue)
{
    if (check_queue(__func__, queue) != GPUEV_OK)
        return NULL;
    if (!queue->alarm.handle)
        gpuev__set_error(0, "a queue has no handle on this system: use gpuev_queue_fd()");
    return queue->alarm.handle;
}

size_t gpuev_queue_size(const gpuev_queue *queue)
{
    return check_queue(__func__, queue) == GPUEV_OK ? gpuev__load_relaxed(&queue->size) : 0;
}

gpuev_status gpuev_queue_add(gpuev_queue *queue, gpuev_event *event, void *user)
{
    gpuev_status status = check_queue(__func__, queue);
    struct gpuev__link refused;

    if (status == GPUEV_OK)
        status = gpuev__check_made(event);
    if (status != GPUEV_OK)
        return status;

    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return GPUEV__OUT_OF_MEMORY("a queue entry");
    if (event)
        atomic_fetch_add_explicit(&event->refs, 1, memory_order_relaxed);
    gpuev__watch_begin(&entry->watch, event, NULL);
    /* A driver that shares its GPU with a display may hold work back until it is first asked. */
    gpuev__watch_look(&entry->watch, gpuev__now_ns());
    gpuev__watch_keep_record(&entry->watch, &entry->watch);

    gpuev__list_init(&refused);
    gpuev__mutex_lock(&queue->lock);
    if (!add_entry(queue, entry, user)) {
        status = GPUEV__OUT_OF_MEMORY("a queue's tables");
        gpuev__list_append(&refused, &entry->watch.listed);
    } else if ((status = reschedule(queue, false)) != GPUEV_OK) {
        move_entry(queue, entry, &refused);
        atomic_fetch_sub_explicit(&queue->size, 1, memory_order_relaxed);
    }
    gpuev__mutex_unlock(&queue->lock);
    free_entries(&refused);
    return status;
}

gpuev_status gpuev_queue_add_stream(gpuev_queue *queue, gpuev__stream stream, unsigned flags,
                                    void *user)
{
    gpuev_status status = check_queue(__func__, queue);
    gpuev_event *event = NULL;

    if (status == GPUEV_OK)
        status = gpuev__accept_flags(__func__, flags, GPUEV__POOL_FLAGS);
    if (status == GPUEV_OK)
        status = gpuev__record_pooled(queue->pool, stream, flags, &event);
    if (status == GPUEV_OK)
        status = gpuev_queue_add(queue, event, user);
    gpuev_event_free(event);
    return status;
}

size_t gpuev_queue_forget(gpuev_queue *queue, void *user)
{
    struct gpuev__link dropped;

    if (check_queue(__func__, queue) != GPUEV_OK)
        return 0;
    gpuev__list_init(&dropped);
    gpuev__mutex_lock(&queue->lock);

    size_t count = 0;
    for (struct gpuev__node *node = gpuev__index_find(&queue->users, (uintptr_t)user, NULL), *next;
         node; node = next, count++) {
        next = gpuev__index_find(&queue->users, (uintptr_t)user, node);
        move_entry(queue, ENTRY_OF(node, by_user), &dropped);
    }
    reschedule(queue, false);
    gpuev__mutex_unlock(&queue->lock);
    free_entries(&dropped);
    return count;
}

/* It finds one more than is wanted if it can, so that the alarm goes on ringing for that one. */
static void find_ended_entries(gpuev_queue *queue, size_t wanted, int64_t now_ns)
{
    struct gpuev__lanes *lanes = &queue->lanes;
    struct gpuev__round round = {now_ns, .due_lanes = LANES_PER_POLL, .turns = TURNS_PER_POLL};

    /* A caller who comes before any lane is due may know better than the alarm. */
    if (gpuev__list_empty(&queue->ended) && gpuev__heap_due_ns(&lanes->timers) > now_ns)
        round.early_lanes = LANES_PER_POLL;
    for (struct gpuev__watch *watch; (watch = gpuev__lanes_next_ended(lanes, &round));) {
        gpuev__list_append(&queue->ended, &watch->listed);
        /* With enough found, only the promised turns are left, and each find uses one up. */
        if (queue->users.count - lanes->count > wanted) {
            round.turns -= round.due_lanes == 0 && round.turns > 0;
            round.due_lanes = round.early_lanes = 0;
        }
    }
}

/* Gives the status of the alarm. */
static gpuev_status poll_queue(gpuev_queue *queue, gpuev_completion *out, size_t capacity,
                               size_t *count, int64_t now_ns)
{
    struct gpuev__link delivered;

    gpuev__list_init(&delivered);
    gpuev__mutex_lock(&queue->lock);
    find_ended_entries(queue, capacity, now_ns);
    for (; *count < capacity && !gpuev__list_empty(&queue->ended); ++*count) {
        struct entry *entry = ENTRY_OF(queue->ended.next, watch.listed);

        out[*count] = (gpuev_completion){(void *)(uintptr_t)entry->by_user.key, entry->watch.status,
                                         entry->watch.driver_code};
        move_entry(queue, entry, &delivered);
    }

    gpuev_status status = reschedule(queue, true);
    gpuev__mutex_unlock(&queue->lock);
    free_entries(&delivered);
    return status;
}

/* An event loop's poll is no timeout to explain, and comes too often to pay for that. */
static gpuev_status report_empty_drain(gpuev_queue *queue, int64_t timeout_ns)
{
    char name[96];

    if (timeout_ns == 0)
        return GPUEV__FAIL(GPUEV_PENDING, "the timeout of 0 ns passed with no entry finished: "
                                          "drain again when the queue is readable");
    gpuev__mutex_lock(&queue->lock);
    if (queue->lanes.count > 0) {
        const struct entry *oldest = ENTRY_OF(queue->lanes.watches.next, watch.listed);

        snprintf(name, sizeof name, "the oldest entry of %llu (user pointer 0x%llx)",
                 (unsigned long long)queue->lanes.count, (unsigned long long)oldest->by_user.key);
        gpuev__timed_out(timeout_ns, name, &oldest->watch);
    } else {
        gpuev__set_error(0, "the timeout of %lld ns passed with no entry pending: add one",
                         (long long)timeout_ns);
    }
    gpuev__mutex_unlock(&queue->lock);
    return GPUEV_PENDING;
}

gpuev_status gpuev_queue_drain(gpuev_queue *queue, gpuev_completion *out, size_t capacity,
                               size_t *count, int64_t timeout_ns)
{
    if (!count)
        return GPUEV__NULL_ARGUMENT(__func__, "count");
    *count = 0;
    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    if (capacity == 0)
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "gpuev_queue_drain: the capacity is 0; make room for a completion");

    gpuev_status status = check_queue(__func__, queue);
    if (status != GPUEV_OK)
        return status;

    int64_t now_ns = gpuev__now_ns(), deadline_ns = gpuev__deadline(now_ns, timeout_ns);
    struct gpuev__sleeper sleeper = {0};
    /* Sleeping on the alarm, as an event loop would, lets another thread's add wake us. */
    while ((status = poll_queue(queue, out, capacity, count, now_ns)) == GPUEV_OK && *count == 0 &&
           now_ns < deadline_ns) {
        gpuev__alarm_await(&queue->alarm, &sleeper, deadline_ns);
        now_ns = gpuev__now_ns();
    }
    gpuev__sleeper_end(&sleeper);
    if (*count > 0)
        return GPUEV_OK;
    return status == GPUEV_OK ? report_empty_drain(queue, timeout_ns) : status;
}

void gpuev_queue_free(gpuev_queue *queue)
{
    struct gpuev__link dropped;

    if (!queue)
        return;

    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev__list_init(&dropped);
    /* Only a child can find the lock held. The entries are then better leaked than walked. */
    if (gpuev__mutex_try_lock(&queue->lock)) {
        while (queue->users.count > 0) {
            struct gpuev__link *list =
                queue->lanes.count > 0 ? &queue->lanes.watches : &queue->ended;

            move_entry(queue, ENTRY_OF(list->next, watch.listed), &dropped);
        }
        gpuev__lanes_free(&queue->lanes);
        gpuev__index_free(&queue->users);
        gpuev__mutex_unlock(&queue->lock);
        gpuev__mutex_destroy(&queue->lock);
    }
    free_entries(&dropped);
    gpuev_pool_free(queue->pool); /* which destroys what the entries left, too */
    /* A child may have closed the descriptor as a daemon does, and opened a file in its place. */
    if (queue->generation == gpuev__generation())
        gpuev__alarm_close(&queue->alarm);
    free(queue);
    gpuev__no_cancel_end(saved);
}
