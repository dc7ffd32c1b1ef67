/* SPDX-License-Identifier: MIT */
/*
 * A queue's entries, and when each is polled. The queue's lock covers all of it.
 *
 * A stream finishes its work in order, so its entries form a lane, and only the first is polled,
 * at a pace of its own. An entry whose stream is unknown is a lane by itself. Lanes are only a good
 * guess, so each poll also takes a few turns round all pending entries.
 */
#ifndef GPUEV_BACKLOG_H
#define GPUEV_BACKLOG_H

#include "../base/heap.h"
#include "../base/index.h"
#include "../base/list.h"
#include "watch.h"

struct gpuev__entry {
    struct gpuev__link turn;    /* in `pending` or `finished` */
    struct gpuev__node by_user; /* its key is the user's pointer */
    struct gpuev__link lane;    /* a ring of pending entries, with no head of its own */
    bool first;                 /* of its lane; then it has the next two */
    struct gpuev__node by_lane;
    struct gpuev__timer poll;
    unsigned polled; /* the last poll that asked about it */
    struct gpuev__watch watch;
};

struct gpuev__backlog {
    struct gpuev__link pending, finished;
    size_t pending_count, finished_count;
    struct gpuev__index users, lanes;
    struct gpuev__heap polls_due;
    unsigned polls;
};

GPUEV__PRIVATE void gpuev__backlog_init(struct gpuev__backlog *backlog);

/* False if memory ran out. */
GPUEV__PRIVATE bool gpuev__backlog_add(struct gpuev__backlog *backlog, struct gpuev__entry *entry,
                                       void *user, int64_t now_ns);

/* Moves entries to `finished`. It follows a finishing lane until `wanted` are there. */
GPUEV__PRIVATE void gpuev__backlog_poll(struct gpuev__backlog *backlog, size_t wanted,
                                        int64_t now_ns);

/* Each of these moves entries to the caller's list, `out`, by their `turn`. */
GPUEV__PRIVATE void gpuev__backlog_remove(struct gpuev__backlog *backlog,
                                          struct gpuev__entry *entry, struct gpuev__link *out);
GPUEV__PRIVATE size_t gpuev__backlog_forget(struct gpuev__backlog *backlog, void *user,
                                            struct gpuev__link *out);
GPUEV__PRIVATE void gpuev__backlog_end(struct gpuev__backlog *backlog, struct gpuev__link *out);

#define GPUEV__ENTRY_OF(link, member) GPUEV__ITEM_OF(link, struct gpuev__entry, member)

#endif
