/* SPDX-License-Identifier: MIT */
/*
 * The pending watches of one wait or queue, and when each is looked at.
 *
 * A stream finishes its work in order. So its watches form a lane, and only the first of a lane is
 * paced. A watch whose stream is unknown is a lane by itself. Lanes are only a good guess, since a
 * stream's handle can be reused, so each round also gives a few watches a turn, whatever their
 * lane.
 */
#ifndef GPUEV_LANES_H
#define GPUEV_LANES_H

#include "watch.h"

/* Beyond so many lanes, the time between looks grows with their number. */
enum { GPUEV__UNCROWDED_LANES = 32, GPUEV__CROWDING_NS_PER_LANE = 15000 };

/* It must not move. */
struct gpuev__lanes {
    struct gpuev__link watches; /* in the order of adding */
    struct gpuev__link *next_turn;
    size_t count;
    struct gpuev__index by_stream;
    struct gpuev__heap timers; /* one for each lane */
};

/* The looks of one wake-up. Each count is of the watches that may yet be found pending. */
struct gpuev__round {
    int64_t now_ns;
    int64_t rest_ns; /* the next round is this far off, so lanes that are due sooner are due now */
    size_t due_lanes, early_lanes, turns;
};

GPUEV__PRIVATE void gpuev__lanes_init(struct gpuev__lanes *lanes);
GPUEV__PRIVATE void gpuev__lanes_free(struct gpuev__lanes *lanes);

/* Adds a watch that has just been seen pending. False if memory ran out. */
GPUEV__PRIVATE bool gpuev__lanes_add(struct gpuev__lanes *lanes, struct gpuev__watch *watch);
GPUEV__PRIVATE void gpuev__lanes_remove(struct gpuev__lanes *lanes, struct gpuev__watch *watch);

/* Goes on with a round until it finds a watch that has ended, and removes that. NULL at its end. */
GPUEV__PRIVATE struct gpuev__watch *gpuev__lanes_next_ended(struct gpuev__lanes *lanes,
                                                            struct gpuev__round *round);

/* What keeps the looks at all lanes to a modest part of a core. */
static inline int64_t gpuev__crowding_ns(const struct gpuev__lanes *lanes)
{
    return ((int64_t)lanes->timers.count - GPUEV__UNCROWDED_LANES) * GPUEV__CROWDING_NS_PER_LANE;
}

#endif
