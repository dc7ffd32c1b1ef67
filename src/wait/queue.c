/* SPDX-License-Identifier: MIT */
/* The completion queue: a backlog of entries, and a timer that says when to poll it. */
#include "backlog.h"

#include <stdlib.h>

struct gpuev_queue {
    struct gpuev__alarm alarm;
    unsigned generation;
    atomic_size_t size; /* changes under the lock; orders nothing */
    gpuev__mutex lock;
    int64_t due_ns; /* when the descriptor becomes readable, or GPUEV__NEVER */
    struct gpuev__backlog backlog;
};

static gpuev_status check_queue(const char *call, const gpuev_queue *queue)
{
    if (!queue)
        return GPUEV__NULL_ARGUMENT(call, "queue");
    if (queue->generation != gpuev__generation())
        return GPUEV__FAIL(GPUEV_ERR_FORKED,
                           "the queue belongs to the parent process: make another in the child");
    return GPUEV_OK;
}

static gpuev_status set_timer(gpuev_queue *queue, int64_t due_ns)
{
    bool idle = due_ns == GPUEV__NEVER && queue->due_ns == GPUEV__NEVER;
    gpuev_status status = idle ? GPUEV_OK : gpuev__alarm_set(&queue->alarm, due_ns);

    if (status == GPUEV_OK)
        queue->due_ns = due_ns;
    return status;
}

static gpuev_status make_readable(gpuev_queue *queue, int64_t now_ns)
{
    gpuev_status status = gpuev__alarm_ring(&queue->alarm);

    if (status == GPUEV_OK)
        queue->due_ns = now_ns;
    return status;
}

/* Brings the size and the timer up to date after entries have left. */
static gpuev_status reschedule(gpuev_queue *queue)
{
    const struct gpuev__backlog *backlog = &queue->backlog;
    int64_t now_ns = gpuev__now_ns();

    gpuev__store_relaxed(&queue->size, backlog->pending_count + backlog->finished_count);
    if (backlog->finished_count > 0)
        return make_readable(queue, now_ns);
    return set_timer(queue, backlog->pending_count > 0
                                ? now_ns + gpuev__backlog_pace(backlog, now_ns)
                                : GPUEV__NEVER);
}

gpuev_status gpuev_queue_new(gpuev_queue **out)
{
    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    *out = NULL;

    gpuev_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return GPUEV__OUT_OF_MEMORY("a queue");
    if (gpuev__alarm_open(&queue->alarm) != GPUEV_OK) {
        free(queue);
        return GPUEV_ERR_SYSTEM;
    }
    queue->generation = gpuev__generation();
    queue->due_ns = GPUEV__NEVER;
    gpuev__mutex_init(&queue->lock);
    gpuev__backlog_init(&queue->backlog);
    *out = queue;
    return GPUEV_OK;
}

int gpuev_queue_fd(const gpuev_queue *queue)
{
    if (check_queue(__func__, queue) != GPUEV_OK)
        return -1;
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

    if (status == GPUEV_OK)
        status = gpuev__check_made(event);
    if (status != GPUEV_OK)
        return status;

    struct gpuev__entry *entry = malloc(sizeof *entry);
    if (!entry)
        return GPUEV__OUT_OF_MEMORY("a queue entry");

    int64_t now_ns = gpuev__now_ns();
    *entry = (struct gpuev__entry){.added_ns = now_ns, .user = user};
    if (event)
        atomic_fetch_add_explicit(&event->refs, 1, memory_order_relaxed);
    gpuev__watch_begin(&entry->watch, event);

    gpuev__mutex_lock(&queue->lock);
    if (entry->watch.status == GPUEV_PENDING) {
        int64_t due_ns = now_ns + gpuev__watch_pace(&entry->watch, now_ns, now_ns);

        if (due_ns < queue->due_ns && queue->backlog.finished_count == 0)
            status = set_timer(queue, due_ns);
    } else if (queue->backlog.finished_count == 0) {
        status = make_readable(queue, now_ns);
    }
    if (status == GPUEV_OK) {
        gpuev__backlog_add(&queue->backlog, entry);
        gpuev__store_relaxed(&queue->size, gpuev__load_relaxed(&queue->size) + 1);
    }
    gpuev__mutex_unlock(&queue->lock);
    if (status != GPUEV_OK)
        gpuev__entry_free(entry);
    return status;
}

size_t gpuev_queue_forget(gpuev_queue *queue, void *user)
{
    if (check_queue(__func__, queue) != GPUEV_OK)
        return 0;
    gpuev__mutex_lock(&queue->lock);

    size_t dropped = gpuev__backlog_drop(&queue->backlog, &user);
    if (dropped > 0)
        reschedule(queue);
    gpuev__mutex_unlock(&queue->lock);
    return dropped;
}

static size_t poll_queue(gpuev_queue *queue, gpuev_completion *out, size_t capacity, int64_t now_ns,
                         gpuev_status *status)
{
    size_t count = 0;

    gpuev__mutex_lock(&queue->lock);
    gpuev__backlog_poll(&queue->backlog, capacity, gpuev__min(queue->due_ns, now_ns));
    for (; count < capacity; count++) {
        struct gpuev__entry *entry = gpuev__backlog_take(&queue->backlog);

        if (!entry)
            break;
        out[count] = (gpuev_completion){entry->user, entry->watch.status, entry->watch.driver_code};
        gpuev__entry_free(entry);
    }
    *status = reschedule(queue);
    gpuev__mutex_unlock(&queue->lock);
    return count;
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
    /* Sleeping on the descriptor, as an event loop would, lets another thread's add wake us. */
    while ((*count = poll_queue(queue, out, capacity, now_ns, &status)) == 0 &&
           status == GPUEV_OK && now_ns < deadline_ns) {
        gpuev__alarm_await(&queue->alarm, &sleeper, deadline_ns);
        now_ns = gpuev__now_ns();
    }
    gpuev__sleeper_end(&sleeper);
    if (*count > 0)
        return GPUEV_OK;
    return status == GPUEV_OK ? gpuev__timed_out(timeout_ns) : status;
}

void gpuev_queue_free(gpuev_queue *queue)
{
    if (!queue)
        return;

    struct gpuev__shield shield = gpuev__shield_up();
    /* Only a child can find the lock held. The entries are then better leaked than walked. */
    if (gpuev__mutex_try_lock(&queue->lock)) {
        gpuev__backlog_drop(&queue->backlog, NULL);
        gpuev__mutex_unlock(&queue->lock);
        gpuev__mutex_destroy(&queue->lock);
    }
    /* A child may have closed the descriptor as a daemon does, and opened a file in its place. */
    if (queue->generation == gpuev__generation())
        gpuev__alarm_close(&queue->alarm);
    free(queue);
    gpuev__shield_down(shield);
}
