/* SPDX-License-Identifier: MIT */
#include "agenda.h"

#include <stdlib.h>

bool gpuev__agenda_reserve(struct gpuev__agenda *agenda)
{
    if (agenda->count < agenda->capacity)
        return true;

    size_t capacity = 2 * agenda->capacity + 16;
    struct gpuev__appointment **items = calloc(capacity, sizeof(struct gpuev__appointment *));
    if (!items)
        return false;
    for (size_t i = 0; i < agenda->count; i++)
        items[i] = agenda->items[i];
    free(agenda->items);
    *agenda = (struct gpuev__agenda){items, agenda->count, capacity};
    return true;
}

static void seat(struct gpuev__agenda *agenda, struct gpuev__appointment *item, size_t position)
{
    agenda->items[position] = item;
    item->position = position;
}

/* Puts an item into a gap, which first moves up or down to where the item belongs. */
static void fill_gap(struct gpuev__agenda *agenda, struct gpuev__appointment *item, size_t gap)
{
    struct gpuev__appointment **items = agenda->items;

    for (; gap > 0 && items[(gap - 1) / 2]->due_ns > item->due_ns; gap = (gap - 1) / 2)
        seat(agenda, items[(gap - 1) / 2], gap);
    for (size_t child; (child = 2 * gap + 1) < agenda->count; gap = child) {
        child += child + 1 < agenda->count && items[child + 1]->due_ns < items[child]->due_ns;
        if (items[child]->due_ns >= item->due_ns)
            break;
        seat(agenda, items[child], gap);
    }
    seat(agenda, item, gap);
}

void gpuev__agenda_add(struct gpuev__agenda *agenda, struct gpuev__appointment *item,
                       int64_t due_ns)
{
    item->due_ns = due_ns;
    fill_gap(agenda, item, agenda->count++);
}

void gpuev__agenda_remove(struct gpuev__agenda *agenda, struct gpuev__appointment *item)
{
    struct gpuev__appointment *last = agenda->items[--agenda->count];

    if (last != item)
        fill_gap(agenda, last, item->position);
}

void gpuev__agenda_free(struct gpuev__agenda *agenda)
{
    free(agenda->items);
}
