/* SPDX-License-Identifier: MIT */
/* Circular lists whose links are inside their items. */
#ifndef GPUEV_LIST_H
#define GPUEV_LIST_H

#include "common.h"

/* A list, or a place in one. */
struct gpuev__link {
    struct gpuev__link *next, *previous;
};

#define GPUEV__ITEM_OF(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

static inline void gpuev__list_init(struct gpuev__link *list)
{
    list->next = list->previous = list;
}

static inline bool gpuev__list_empty(const struct gpuev__link *list)
{
    return list->next == list;
}

static inline void gpuev__list_append(struct gpuev__link *list, struct gpuev__link *link)
{
    *link = (struct gpuev__link){list, list->previous};
    list->previous->next = link;
    list->previous = link;
}

static inline void gpuev__list_remove(struct gpuev__link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

#endif
