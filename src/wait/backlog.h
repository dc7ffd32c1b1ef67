/* SPDX-License-Identifier: MIT */
/* A queue's entries, and the order in which they are polled. The queue's lock covers all of it. */
#ifndef GPUEV_BACKLOG_H
#define GPUEV_BACKLOG_H

#include "../base/list.h"
#include "watch.h"

enum { GPUEV__LANES = 32 };

struct gpuev__entry {
    struct gpuev__link turn; /* in `pending` or `finished` */
    struct gpuev__link lane; /* while it is pending */
    struct gpuev__watch watch;
    int64_t added_ns;
    void *user;
    unsigned polled; /* the last poll that asked about it */
};

/*
 * A stream finishes its work in order, so each poll asks about the oldest entry of each stream's
 * lane. That is only a good guess, so it also takes a few turns round all pending entries.
 */
struct gpuev__backlog {
    struct gpuev__link pending, finished;
    struct gpuev__link lanes[GPUEV__LANES];
    uintptr_t lane_keys[GPUEV__LANES];
    size_t pending_count, finished_count;
    unsigned polls;
};

GPUEV__PRIVATE void gpuev__backlog_init(struct gpuev__backlog *backlog);
GPUEV__PRIVATE void gpuev__backlog_add(struct gpuev__backlog *backlog, struct gpuev__entry *entry);

/* Moves entries to `finished`. It follows a finishing stream until `wanted` are there. */
GPUEV__PRIVATE void gpuev__backlog_poll(struct gpuev__backlog *backlog, size_t wanted,
                                        int64_t due_ns);

/* How long to sleep before the next poll, if any entry is pending. */
GPUEV__PRIVATE int64_t gpuev__backlog_pace(const struct gpuev__backlog *backlog, int64_t now_ns);

/* Removes the oldest finished entry, or gives NULL. The caller frees it. */
GPUEV__PRIVATE struct gpuev__entry *gpuev__backlog_take(struct gpuev__backlog *backlog);

/* Frees the entries that carry *user, or all if user is NULL, and counts them. */
GPUEV__PRIVATE size_t gpuev__backlog_drop(struct gpuev__backlog *backlog, void *const *user);

GPUEV__PRIVATE void gpuev__entry_free(struct gpuev__entry *entry);

#endif
