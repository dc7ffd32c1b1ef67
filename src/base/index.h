/* SPDX-License-Identifier: MIT */
/* A hash table whose nodes are inside their items. Keys may repeat. It must not move. */
#ifndef GPUEV_INDEX_H
#define GPUEV_INDEX_H

#include "common.h"

struct gpuev__node {
    struct gpuev__node *next, **link; /* `link` is whatever points to this node */
    uint64_t key;
};

struct gpuev__index {
    struct gpuev__node **buckets;
    unsigned bits;
    size_t count;
    struct gpuev__node *few[GPUEV__FEW];
};

GPUEV__PRIVATE void gpuev__index_init(struct gpuev__index *index);
/* Makes room for one more node. False if memory ran out. */
GPUEV__PRIVATE bool gpuev__index_reserve(struct gpuev__index *index);
GPUEV__PRIVATE void gpuev__index_add(struct gpuev__index *index, struct gpuev__node *node,
                                     uint64_t key);
GPUEV__PRIVATE void gpuev__index_remove(struct gpuev__index *index, struct gpuev__node *node);

/* The next node with the key after `previous`, or the first if that is NULL. */
GPUEV__PRIVATE struct gpuev__node *gpuev__index_find(const struct gpuev__index *index, uint64_t key,
                                                     const struct gpuev__node *previous);

GPUEV__PRIVATE void gpuev__index_free(struct gpuev__index *index);

#endif
