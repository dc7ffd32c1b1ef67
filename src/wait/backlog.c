/* SPDX-License-Identifier: MIT */
#include "backlog.h"

enum {
    LANES_PER_POLL = 48,
    TURNS_PER_POLL = 16,
    /* Beyond so many lanes, each adds to the time between the polls of any one. */
    UNCROWDED_LANES = 32,
    CROWDING_NS_PER_LANE = 4000
};
_Static_assert(LANES_PER_POLL + TURNS_PER_POLL <= 64, "the promised cost of an empty poll");

void gpuev__backlog_init(struct gpuev__backlog *backlog)
{
    *backlog = (struct gpuev__backlog){.polls = 0};
    gpuev__list_init(&backlog->pending);
    gpuev__list_init(&backlog->finished);
}

/* In a crowd, old entries are polled more rarely and in batches, so that young ones need not be. */
static int64_t next_poll_ns(const struct gpuev__backlog *backlog, struct gpuev__watch *watch,
                            int64_t now_ns)
{
    int64_t sleep_ns = gpuev__max(gpuev__watch_pace(watch, watch->frugal, now_ns), 1);
    int64_t crowd_ns = ((int64_t)backlog->lanes.count - UNCROWDED_LANES) * CROWDING_NS_PER_LANE;
    int64_t least_ns = gpuev__min(crowd_ns, (now_ns - watch->paced_ns) / 8), grid_ns = 1;

    if (least_ns <= sleep_ns)
        return now_ns + sleep_ns;
    while (grid_ns < least_ns / 8)
        grid_ns *= 2;
    return (now_ns + least_ns) / grid_ns * grid_ns;
}

static void lead_lane(struct gpuev__backlog *backlog, struct gpuev__entry *entry, int64_t due_ns)
{
    entry->first = true;
    gpuev__index_add(&backlog->lanes, &entry->by_lane, entry->watch.lane);
    gpuev__heap_add(&backlog->polls_due, &entry->poll, due_ns);
}

static bool join_lane(struct gpuev__backlog *backlog, struct gpuev__entry *entry, int64_t now_ns)
{
    struct gpuev__node *first = gpuev__index_find(&backlog->lanes, entry->watch.lane, NULL);

    entry->first = false;
    if (first) {
        gpuev__list_append(&GPUEV__ENTRY_OF(first, by_lane)->lane, &entry->lane);
        return true;
    }
    if (!gpuev__index_reserve(&backlog->lanes) || !gpuev__heap_reserve(&backlog->polls_due))
        return false;
    gpuev__list_init(&entry->lane);
    lead_lane(backlog, entry, next_poll_ns(backlog, &entry->watch, now_ns));
    return true;
}

/* If the entry led its lane, the next one does, and is polled by due_ns at the latest. */
static void leave_pending(struct gpuev__backlog *backlog, struct gpuev__entry *entry,
                          int64_t due_ns)
{
    gpuev__list_remove(&entry->turn);
    backlog->pending_count--;
    if (entry->first) {
        gpuev__index_remove(&backlog->lanes, &entry->by_lane);
        gpuev__heap_remove(&backlog->polls_due, &entry->poll);
        if (!gpuev__list_empty(&entry->lane))
            lead_lane(backlog, GPUEV__ENTRY_OF(entry->lane.next, lane), due_ns);
    }
    gpuev__list_remove(&entry->lane);
}

bool gpuev__backlog_add(struct gpuev__backlog *backlog, struct gpuev__entry *entry, void *user,
                        int64_t now_ns)
{
    bool pending = entry->watch.status == GPUEV_PENDING;

    if (!gpuev__index_reserve(&backlog->users) || (pending && !join_lane(backlog, entry, now_ns)))
        return false;
    entry->polled = backlog->polls;
    gpuev__index_add(&backlog->users, &entry->by_user, (uintptr_t)user);
    gpuev__list_append(pending ? &backlog->pending : &backlog->finished, &entry->turn);
    ++*(pending ? &backlog->pending_count : &backlog->finished_count);
    return true;
}

/* Asks, unless this poll has done so already. True if the entry has moved to `finished`. */
static bool poll_entry(struct gpuev__backlog *backlog, struct gpuev__entry *entry, int64_t now_ns)
{
    bool asked = entry->polled == backlog->polls;

    entry->polled = backlog->polls;
    if (!asked && gpuev__watch_poll(&entry->watch, now_ns) != GPUEV_PENDING) {
        leave_pending(backlog, entry, now_ns);
        gpuev__list_append(&backlog->finished, &entry->turn);
        backlog->finished_count++;
        return true;
    }
    if (entry->first && (!asked || entry->poll.due_ns <= now_ns)) {
        gpuev__heap_remove(&backlog->polls_due, &entry->poll);
        gpuev__heap_add(&backlog->polls_due, &entry->poll,
                        next_poll_ns(backlog, &entry->watch, now_ns));
    }
    return false;
}

static void poll_due_lanes(struct gpuev__backlog *backlog, size_t wanted, int64_t now_ns)
{
    size_t misses = 0;

    while (misses < LANES_PER_POLL && backlog->finished_count < wanted &&
           gpuev__heap_due_ns(&backlog->polls_due) <= now_ns)
        misses += !poll_entry(backlog, GPUEV__ENTRY_OF(backlog->polls_due.items[0], poll), now_ns);
}

/* A caller who comes before any lane is due may know better than the alarm. */
static void poll_early_lanes(struct gpuev__backlog *backlog, int64_t now_ns)
{
    struct gpuev__timer *soonest[LANES_PER_POLL];
    size_t count = 0;

    for (; count < LANES_PER_POLL && count < backlog->polls_due.count; count++)
        soonest[count] = backlog->polls_due.items[count];
    for (size_t i = 0; i < count; i++)
        poll_entry(backlog, GPUEV__ENTRY_OF(soonest[i], poll), now_ns);
}

void gpuev__backlog_poll(struct gpuev__backlog *backlog, size_t wanted, int64_t now_ns)
{
    backlog->polls++;

    if (gpuev__heap_due_ns(&backlog->polls_due) <= now_ns)
        poll_due_lanes(backlog, wanted, now_ns);
    else if (backlog->finished_count == 0)
        poll_early_lanes(backlog, now_ns);

    /* A run of finished entries is followed beyond the usual turns. */
    bool found = false;
    for (size_t turn = 0, count = backlog->pending_count;
         turn < count && (turn < TURNS_PER_POLL || (found && backlog->finished_count < wanted));
         turn++) {
        struct gpuev__link *link = backlog->pending.next;

        found = poll_entry(backlog, GPUEV__ENTRY_OF(link, turn), now_ns);
        if (!found) {
            gpuev__list_remove(link);
            gpuev__list_append(&backlog->pending, link);
        }
    }
    if (backlog->finished_count > 0)
        poll_due_lanes(backlog, wanted, now_ns);
}

void gpuev__backlog_remove(struct gpuev__backlog *backlog, struct gpuev__entry *entry,
                           struct gpuev__link *out)
{
    if (entry->watch.status == GPUEV_PENDING) {
        leave_pending(backlog, entry, entry->first ? entry->poll.due_ns : 0);
    } else {
        gpuev__list_remove(&entry->turn);
        backlog->finished_count--;
    }
    gpuev__index_remove(&backlog->users, &entry->by_user);
    gpuev__list_append(out, &entry->turn);
}

size_t gpuev__backlog_forget(struct gpuev__backlog *backlog, void *user, struct gpuev__link *out)
{
    struct gpuev__node *node = gpuev__index_find(&backlog->users, (uintptr_t)user, NULL), *next;
    size_t count = 0;

    for (; node; node = next, count++) {
        next = gpuev__index_find(&backlog->users, (uintptr_t)user, node);
        gpuev__backlog_remove(backlog, GPUEV__ENTRY_OF(node, by_user), out);
    }
    return count;
}

void gpuev__backlog_end(struct gpuev__backlog *backlog, struct gpuev__link *out)
{
    while (backlog->pending_count > 0)
        gpuev__backlog_remove(backlog, GPUEV__ENTRY_OF(backlog->pending.next, turn), out);
    while (backlog->finished_count > 0)
        gpuev__backlog_remove(backlog, GPUEV__ENTRY_OF(backlog->finished.next, turn), out);
    gpuev__index_free(&backlog->users);
    gpuev__index_free(&backlog->lanes);
    gpuev__heap_free(&backlog->polls_due);
}
