/* SPDX-License-Identifier: MIT */
#include "heap.h"

#include <stdlib.h>

bool gpuev__heap_reserve(struct gpuev__heap *heap)
{
    if (heap->count < heap->capacity)
        return true;

    size_t capacity = 2 * heap->capacity + 16;
    struct gpuev__timer **items = calloc(capacity, sizeof(struct gpuev__timer *));
    if (!items)
        return false;
    for (size_t i = 0; i < heap->count; i++)
        items[i] = heap->items[i];
    free(heap->items);
    *heap = (struct gpuev__heap){items, heap->count, capacity};
    return true;
}

static void seat(struct gpuev__heap *heap, struct gpuev__timer *item, size_t position)
{
    heap->items[position] = item;
    item->position = position;
}

/* Puts an item into a gap, which first moves up or down to where the item belongs. */
static void fill_gap(struct gpuev__heap *heap, struct gpuev__timer *item, size_t gap)
{
    struct gpuev__timer **items = heap->items;

    for (; gap > 0 && items[(gap - 1) / 2]->due_ns > item->due_ns; gap = (gap - 1) / 2)
        seat(heap, items[(gap - 1) / 2], gap);
    for (size_t child; (child = 2 * gap + 1) < heap->count; gap = child) {
        child += child + 1 < heap->count && items[child + 1]->due_ns < items[child]->due_ns;
        if (items[child]->due_ns >= item->due_ns)
            break;
        seat(heap, items[child], gap);
    }
    seat(heap, item, gap);
}

void gpuev__heap_add(struct gpuev__heap *heap, struct gpuev__timer *item, int64_t due_ns)
{
    item->due_ns = due_ns;
    fill_gap(heap, item, heap->count++);
}

void gpuev__heap_remove(struct gpuev__heap *heap, struct gpuev__timer *item)
{
    struct gpuev__timer *last = heap->items[--heap->count];

    if (last != item)
        fill_gap(heap, last, item->position);
}

void gpuev__heap_free(struct gpuev__heap *heap)
{
    free(heap->items);
}
