/* SPDX-License-Identifier: MIT */
#include "index.h"

#include <stdlib.h>

void gpuev__index_init(struct gpuev__index *index)
{
    *index = (struct gpuev__index){.buckets = index->few, .bits = GPUEV__FEW_BITS};
}

void gpuev__index_add(struct gpuev__index *index, struct gpuev__node *node, uint64_t key)
{
    struct gpuev__node **bucket = &index->buckets[gpuev__hash(key, index->bits)];

    *node = (struct gpuev__node){*bucket, bucket, key};
    if (node->next)
        node->next->link = &node->next;
    *bucket = node;
    index->count++;
}

void gpuev__index_remove(struct gpuev__index *index, struct gpuev__node *node)
{
    *node->link = node->next;
    if (node->next)
        node->next->link = node->link;
    index->count--;
}

bool gpuev__index_reserve(struct gpuev__index *index)
{
    size_t size = (size_t)1 << index->bits;

    if (index->count < size)
        return true;

    struct gpuev__index larger = {.bits = index->bits + 1};
    larger.buckets = calloc((size_t)1 << larger.bits, sizeof(struct gpuev__node *));
    if (!larger.buckets)
        return false;
    for (size_t i = 0; i < size; i++) {
        for (struct gpuev__node *node = index->buckets[i], *next; node; node = next) {
            next = node->next;
            gpuev__index_add(&larger, node, node->key);
        }
    }
    gpuev__index_free(index);
    *index = larger;
    return true;
}

struct gpuev__node *gpuev__index_find(const struct gpuev__index *index, uint64_t key,
                                      const struct gpuev__node *previous)
{
    struct gpuev__node *node =
        previous ? previous->next : index->buckets[gpuev__hash(key, index->bits)];

    while (node && node->key != key)
        node = node->next;
    return node;
}

void gpuev__index_free(struct gpuev__index *index)
{
    if (index->buckets != index->few)
        free(index->buckets);
}
