/* SPDX-License-Identifier: MIT */
/* A binary heap of timers, with the earliest at hand. It must not move. */
#ifndef GPUEV_HEAP_H
#define GPUEV_HEAP_H

#include "common.h"

struct gpuev__timer {
    int64_t due_ns;
    size_t position;
};

struct gpuev__heap {
    struct gpuev__timer **items; /* the earliest first, and the rest roughly in order */
    size_t count, capacity;
    struct gpuev__timer *few[GPUEV__FEW];
};

GPUEV__PRIVATE void gpuev__heap_init(struct gpuev__heap *heap);
/* Makes room for one more. False if memory ran out. */
GPUEV__PRIVATE bool gpuev__heap_reserve(struct gpuev__heap *heap);
GPUEV__PRIVATE void gpuev__heap_add(struct gpuev__heap *heap, struct gpuev__timer *item,
                                    int64_t due_ns);
GPUEV__PRIVATE void gpuev__heap_remove(struct gpuev__heap *heap, struct gpuev__timer *item);
GPUEV__PRIVATE void gpuev__heap_free(struct gpuev__heap *heap);

static inline int64_t gpuev__heap_due_ns(const struct gpuev__heap *heap)
{
    return heap->count > 0 ? heap->items[0]->due_ns : GPUEV__NEVER;
}

#endif
