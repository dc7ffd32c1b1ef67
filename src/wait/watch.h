/* SPDX-License-Identifier: MIT */
/* A watch is a wait's or a queue entry's interest in one record of one event. */
#ifndef GPUEV_WATCH_H
#define GPUEV_WATCH_H

#include "../base/heap.h"
#include "../base/index.h"
#include "../base/list.h"
#include "../event/event.h"
#include "history.h"

struct gpuev__watch {
    struct gpuev__follower record;
    gpuev_status status; /* final once it is not GPUEV_PENDING */
    int driver_code;

    /* If others can record the event, it has one of these two once it keeps to its record. */
    gpuev_event *snapshot;
    const atomic_uintptr_t *stamp;
    uintptr_t first_stamp;

    /* The rest only decides when to look, and what a timeout says. */
    gpuev__stream stream;
    uint64_t stream_key;   /* 0 if the stream is unknown */
    uint64_t history_key;  /* the stream's, or a shared event's own; 0 for none */
    int64_t recorded_ns;   /* or, if the stream is unknown, when the first look came */
    int64_t looked_ns;     /* when it was last seen pending */
    int64_t start_ns;      /* of its job; 0 until it has been paced and has a forecast */
    int64_t unanswered_ns; /* since when a capture has kept the driver from answering, or 0 */
    struct gpuev__forecast forecast;
    bool frugal;

    /* For lanes.c. */
    bool leads;                 /* it is the first of its lane, and has a timer */
    struct gpuev__timer timer;  /* for the next look */
    struct gpuev__node by_lane; /* its key is 0 unless others may join it */
    struct gpuev__link lane;    /* a ring, with no head of its own */
    struct gpuev__link listed;  /* among all that are pending; after that, for its owner's use */
};

#define GPUEV__WATCH_OF(link, member) GPUEV__ITEM_OF(link, struct gpuev__watch, member)

/* Fixes the record. Makes no driver call, and must be ended by gpuev__watch_end(). */
GPUEV__PRIVATE void gpuev__watch_begin(struct gpuev__watch *watch, gpuev_event *event,
                                       atomic_bool *superseded);
GPUEV__PRIVATE void gpuev__watch_end(struct gpuev__watch *watch);

/*
 * After the first look: keeps to the record, though others record the event. That may make the
 * status final. False if it cannot be done yet. The watch may share a snapshot with those from
 * `first` up to itself, which must be of one wait for all.
 */
GPUEV__PRIVATE bool gpuev__watch_keep_record(struct gpuev__watch *watch,
                                             const struct gpuev__watch *first);

/* Asks the driver, unless the status is final. */
GPUEV__PRIVATE gpuev_status gpuev__watch_look(struct gpuev__watch *watch, int64_t now_ns);

/* How long to sleep before the next look at a watch that has just been seen pending. */
GPUEV__PRIVATE int64_t gpuev__watch_pace(struct gpuev__watch *watch);

/* snapshot.c. With none to be had, the first gives GPUEV_PENDING, or ends a sync with no timeout.
 */
GPUEV__PRIVATE gpuev__outcome gpuev__snapshot_take(struct gpuev__watch *watch,
                                                   const struct gpuev__watch *first);
GPUEV__PRIVATE gpuev__outcome gpuev__snapshot_look(struct gpuev__watch *watch, bool event_is_ready);
GPUEV__PRIVATE void gpuev__snapshot_drop(struct gpuev__watch *watch);

#endif
