/* SPDX-License-Identifier: MIT */
#include "backlog.h"

#include <stdlib.h>

enum { TURNS_PER_POLL = 16 };
_Static_assert(GPUEV__LANES + TURNS_PER_POLL <= 64, "the promised cost of an empty poll");

#define ENTRY_OF(link, member) GPUEV__ITEM_OF(link, struct gpuev__entry, member)

void gpuev__backlog_init(struct gpuev__backlog *backlog)
{
    *backlog = (struct gpuev__backlog){0};
    gpuev__list_init(&backlog->pending);
    gpuev__list_init(&backlog->finished);
    for (size_t i = 0; i < GPUEV__LANES; i++)
        gpuev__list_init(&backlog->lanes[i]);
}

/* The stream's own lane, or else a vacant one, or else one to share. */
static struct gpuev__link *choose_lane(struct gpuev__backlog *backlog, const gpuev_event *event)
{
    uintptr_t key =
        (uintptr_t)gpuev__load_relaxed(&event->stream) + (uintptr_t)event->native.context.handle;
    size_t vacant = GPUEV__LANES;

    for (size_t i = 0; i < GPUEV__LANES; i++) {
        if (backlog->lane_keys[i] == key)
            return &backlog->lanes[i];
        if (vacant == GPUEV__LANES && gpuev__list_empty(&backlog->lanes[i]))
            vacant = i;
    }
    if (vacant == GPUEV__LANES)
        return &backlog->lanes[key % (GPUEV__LANES - 1)]; /* an odd modulus, for aligned keys */
    backlog->lane_keys[vacant] = key;
    return &backlog->lanes[vacant];
}

void gpuev__backlog_add(struct gpuev__backlog *backlog, struct gpuev__entry *entry)
{
    if (entry->watch.status != GPUEV_PENDING) {
        gpuev__list_append(&backlog->finished, &entry->turn);
        backlog->finished_count++;
        return;
    }
    entry->polled = backlog->polls;
    gpuev__list_append(&backlog->pending, &entry->turn);
    gpuev__list_append(choose_lane(backlog, entry->watch.record.event), &entry->lane);
    backlog->pending_count++;
}

static void unlink_pending(struct gpuev__backlog *backlog, struct gpuev__entry *entry)
{
    gpuev__list_remove(&entry->turn);
    gpuev__list_remove(&entry->lane);
    backlog->pending_count--;
}

/* True if the entry has moved to `finished`. */
static bool poll_entry(struct gpuev__backlog *backlog, struct gpuev__entry *entry, int64_t due_ns)
{
    if (entry->polled == backlog->polls)
        return false;
    entry->polled = backlog->polls;
    if (gpuev__watch_poll(&entry->watch, due_ns) == GPUEV_PENDING)
        return false;
    unlink_pending(backlog, entry);
    gpuev__backlog_add(backlog, entry);
    return true;
}

void gpuev__backlog_poll(struct gpuev__backlog *backlog, size_t wanted, int64_t due_ns)
{
    backlog->polls++;
    for (size_t i = 0; i < GPUEV__LANES; i++) {
        struct gpuev__link *lane = &backlog->lanes[i];

        while (!gpuev__list_empty(lane) && poll_entry(backlog, ENTRY_OF(lane->next, lane), due_ns))
            if (backlog->finished_count >= wanted)
                break;
    }

    size_t turns = (size_t)gpuev__min((int64_t)backlog->pending_count, TURNS_PER_POLL);
    for (size_t i = 0; i < turns; i++) {
        struct gpuev__link *turn = backlog->pending.next;

        if (!poll_entry(backlog, ENTRY_OF(turn, turn), due_ns)) {
            gpuev__list_remove(turn);
            gpuev__list_append(&backlog->pending, turn);
        }
    }
}

int64_t gpuev__backlog_pace(const struct gpuev__backlog *backlog, int64_t now_ns)
{
    int64_t sleep_ns = GPUEV__LONGEST_SLEEP_NS;

    for (size_t i = 0; i < GPUEV__LANES; i++) {
        if (gpuev__list_empty(&backlog->lanes[i]))
            continue;

        const struct gpuev__entry *oldest = ENTRY_OF(backlog->lanes[i].next, lane);
        sleep_ns =
            gpuev__min(sleep_ns, gpuev__watch_pace(&oldest->watch, oldest->added_ns, now_ns));
    }
    return sleep_ns;
}

static void unlink_entry(struct gpuev__backlog *backlog, struct gpuev__entry *entry)
{
    if (entry->watch.status == GPUEV_PENDING) {
        unlink_pending(backlog, entry);
    } else {
        gpuev__list_remove(&entry->turn);
        backlog->finished_count--;
    }
}

struct gpuev__entry *gpuev__backlog_take(struct gpuev__backlog *backlog)
{
    if (gpuev__list_empty(&backlog->finished))
        return NULL;

    struct gpuev__entry *entry = ENTRY_OF(backlog->finished.next, turn);
    unlink_entry(backlog, entry);
    return entry;
}

void gpuev__entry_free(struct gpuev__entry *entry)
{
    gpuev__unfollow(&entry->watch.record);
    if (entry->watch.record.event)
        gpuev__release(entry->watch.record.event);
    free(entry);
}

size_t gpuev__backlog_drop(struct gpuev__backlog *backlog, void *const *user)
{
    struct gpuev__link *const lists[] = {&backlog->pending, &backlog->finished};
    size_t dropped = 0;

    for (size_t i = 0; i < GPUEV__COUNT(lists); i++) {
        for (struct gpuev__link *link = lists[i]->next; link != lists[i];) {
            struct gpuev__entry *entry = ENTRY_OF(link, turn);

            link = link->next;
            if (!user || entry->user == *user) {
                unlink_entry(backlog, entry);
                gpuev__entry_free(entry);
                dropped++;
            }
        }
    }
    return dropped;
}
