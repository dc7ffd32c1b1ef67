/* SPDX-License-Identifier: MIT */
#include "heap.h"

#include <stdlib.h>

void gpuev__heap_init(struct gpuev__heap *heap)
{
    *heap = (struct gpuev__heap){.items = heap->few, .capacity = GPUEV__FEW};
}

bool gpuev__heap_reserve(struct gpuev__heap *heap)
{
    if (heap->count < heap->capacity)
        return true;

    struct gpuev__timer **items = calloc(2 * heap->capacity, sizeof(struct gpuev__timer *));
    if (!items)
        return false;
    for (size_t i = 0; i < heap->count; i++)
        items[i] = heap->items[i];
    gpuev__heap_free(heap);
    heap->items = items;
    heap->capacity *= 2;
    return true;
}

static void store_at(struct gpuev__heap *heap, struct gpuev__timer *item, size_t position)
{
    heap->items[position] = item;
    item->position = position;
}

/* Puts an item into a gap, which first moves up or down to where the item belongs. */
static void fill_gap(struct gpuev__heap *heap, struct gpuev__timer *item, size_t gap)
{
    struct gpuev__timer **items = heap->items;

    for (; gap > 0 && items[(gap - 1) / 2]->due_ns > item->due_ns; gap = (gap - 1) / 2)
        store_at(heap, items[(gap - 1) / 2], gap);
    for (size_t child; (child = 2 * gap + 1) < heap->count; gap = child) {
        child += child + 1 < heap->count && items[child + 1]->due_ns < items[child]->due_ns;
        if (items[child]->due_ns >= item->due_ns)
            break;
        store_at(heap, items[child], gap);
    }
    store_at(heap, item, gap);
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
    if (heap->items != heap->few)
        free(heap->items);
}
