/* SPDX-License-Identifier: MIT */
/* Things that fall due, with the earliest at hand: a binary heap. It starts as zeroes. */
#ifndef GPUEV_AGENDA_H
#define GPUEV_AGENDA_H

#include "common.h"

struct gpuev__appointment {
    int64_t due_ns;
    size_t position;
};

struct gpuev__agenda {
    struct gpuev__appointment **items; /* the earliest first, and the rest roughly in order */
    size_t count, capacity;
};

/* Makes room for one more. False if memory ran out. */
GPUEV__PRIVATE bool gpuev__agenda_reserve(struct gpuev__agenda *agenda);
GPUEV__PRIVATE void gpuev__agenda_add(struct gpuev__agenda *agenda, struct gpuev__appointment *item,
                                      int64_t due_ns);
GPUEV__PRIVATE void gpuev__agenda_remove(struct gpuev__agenda *agenda,
                                         struct gpuev__appointment *item);
GPUEV__PRIVATE void gpuev__agenda_free(struct gpuev__agenda *agenda);

static inline int64_t gpuev__agenda_due_ns(const struct gpuev__agenda *agenda)
{
    return agenda->count > 0 ? agenda->items[0]->due_ns : GPUEV__NEVER;
}

#endif
