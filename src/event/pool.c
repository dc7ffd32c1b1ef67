/* SPDX-License-Identifier: MIT */
/* Recycling events. A pool makes one only when none is idle, so it keeps what its peak needed. */
#include "event.h"

#include <stdlib.h>

enum { SHARDS = 16 };

/*
 * Threads are spread over shards so that they rarely share a lock. A shard has a free list for each
 * kind of event, the most recently used first. A list is known by its first event.
 */
struct shard {
    _Atomic(gpuev_event *) free_lists; /* changes under the lock; outside it, a hint */
    gpuev__spinlock lock;
    bool closed;
    char apart[112]; /* from the next shard's cache line */
};

struct gpuev_pool {
    unsigned flags;
    atomic_uint generation; /* orders nothing */
    /* Its events, and one less once it is freed: it ends at -1. Orders all use before that. */
    atomic_ptrdiff_t events;
    char apart[64];
    struct shard shards[SHARDS];
};

/* What the events of one free list have in common. */
struct kind {
    const struct gpuev__backend *backend;
    struct gpuev__context context;
    unsigned flags;
};

static struct kind kind_of(const gpuev_event *event)
{
    return (struct kind){event->backend, event->native.context, event->native.flags};
}

static bool is_inherited(const gpuev_pool *pool)
{
    return gpuev__load_relaxed(&pool->generation) != gpuev__generation();
}

static void count_down(gpuev_pool *pool, ptrdiff_t events)
{
    if (atomic_fetch_sub(&pool->events, events) - events < 0) {
        struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

        free(pool);
        gpuev__no_cancel_end(saved);
    }
}

/* The caller holds the lock for these two. */
GPUEV__INLINE gpuev_event *remove_list(struct shard *shard, struct kind kind)
{
    gpuev_event *list = gpuev__load_relaxed(&shard->free_lists), *before = NULL;

    for (; list; before = list, list = list->next_list)
        if (list->native.context.id == kind.context.id && list->native.flags == kind.flags &&
            list->backend == kind.backend)
            break;
    if (list && before)
        before->next_list = list->next_list;
    else if (list)
        gpuev__store_relaxed(&shard->free_lists, list->next_list);
    return list;
}

GPUEV__INLINE void add_list(struct shard *shard, gpuev_event *list)
{
    list->next_list = gpuev__load_relaxed(&shard->free_lists);
    gpuev__store_relaxed(&shard->free_lists, list);
}

void gpuev__pool_take_back(gpuev_event *event, bool may_stall)
{
    gpuev_pool *pool = event->pool;
    struct shard *shard = &pool->shards[event->shard];
    /* Without an id, a handle from before a reset could not be told from a live one. */
    bool reusable = event->native.context.id != GPUEV__NO_ID &&
                    !gpuev__load_relaxed(&event->native.shared) &&
                    !(gpuev__word(event) & GPUEV__FAILED);
    bool open = false;

    if (!is_inherited(pool)) {
        gpuev__spin_lock(&shard->lock);
        open = !shard->closed;
        if (open && reusable) {
            event->next_idle = remove_list(shard, kind_of(event));
            add_list(shard, event);
        }
        gpuev__spin_unlock(&shard->lock);
    }
    if (open && reusable)
        return;
    (may_stall && !open ? gpuev__destroy : gpuev__destroy_later)(event);
    count_down(pool, 1);
}

GPUEV__INLINE gpuev_event *take_idle(struct shard *shard, struct kind kind)
{
    if (!gpuev__load_relaxed(&shard->free_lists))
        return NULL;
    gpuev__spin_lock(&shard->lock);

    gpuev_event *event = remove_list(shard, kind);
    if (event && event->next_idle)
        add_list(shard, event->next_idle);
    gpuev__spin_unlock(&shard->lock);
    return event;
}

/* Gives how many there were. */
static ptrdiff_t destroy_list(gpuev_event *list)
{
    ptrdiff_t count = 0;

    for (gpuev_event *next; list; list = next, count++) {
        next = list->next_idle;
        gpuev__destroy(list);
    }
    return count;
}

/*
 * Destroys the free lists of dead contexts; and with an ordinal, those of that device and of
 * unknown ones. No driver is called under the lock, so each list is found afresh by its position.
 */
static void drop_lists(gpuev_pool *pool, struct shard *shard, int device)
{
    for (size_t position = 0; gpuev__load_relaxed(&shard->free_lists);) {
        gpuev__spin_lock(&shard->lock);
        gpuev_event *list = gpuev__load_relaxed(&shard->free_lists);
        for (size_t i = 0; list && i < position; i++)
            list = list->next_list;
        struct kind kind = list ? kind_of(list) : (struct kind){.backend = NULL};
        bool named = list && gpuev__is_of_device(list, device);
        gpuev__spin_unlock(&shard->lock);

        if (!list)
            return;
        if (!named &&
            !(kind.backend && kind.backend->is_lost && kind.backend->is_lost(&kind.context))) {
            position++;
            continue;
        }
        gpuev__spin_lock(&shard->lock);
        list = remove_list(shard, kind);
        gpuev__spin_unlock(&shard->lock);
        atomic_fetch_sub(&pool->events, destroy_list(list));
    }
}

/* Each new context brings a miss, so that is the time to drop what dead ones have left. */
GPUEV__OUT_OF_LINE static gpuev_status take_or_make(gpuev_pool *pool, gpuev_event **out,
                                                    struct kind kind)
{
    for (size_t i = 0; i < SHARDS && !*out; i++)
        *out = take_idle(&pool->shards[i], kind);
    if (*out)
        return GPUEV_OK;
    for (size_t i = 0; i < SHARDS; i++)
        drop_lists(pool, &pool->shards[i], -1);

    gpuev_status status = gpuev__create(out, kind.backend, &kind.context, kind.flags, NULL);
    if (status == GPUEV_OK)
        atomic_fetch_add(&pool->events, 1);
    return status;
}

gpuev_status gpuev__pool_take(gpuev_pool *pool, gpuev_event **out,
                              const struct gpuev__backend *backend,
                              const struct gpuev__context *context, unsigned flags)
{
    struct kind kind = {backend, *context, gpuev__kind(backend, flags)};
    unsigned own = gpuev__thread_number() % SHARDS;

    *out = take_idle(&pool->shards[own], kind);

    gpuev_status status = *out ? GPUEV_OK : take_or_make(pool, out, kind);
    if (status != GPUEV_OK)
        return status;
    gpuev__store_relaxed(&(*out)->refs, 1);
    (*out)->native.context.guessed = context->guessed;
    (*out)->pool = pool;
    (*out)->shard = own; /* whichever thread frees it, it returns to where this one looks first */
    return GPUEV_OK;
}

gpuev_status gpuev__check_pool(const gpuev_pool *pool, unsigned *flags)
{
    if (!pool)
        return GPUEV__NULL_ARGUMENT("gpuev_pool_record", "pool");
    if (is_inherited(pool))
        return GPUEV__FAIL(GPUEV_ERR_FORKED,
                           "the pool belongs to the parent process: make another in the child");
    *flags = pool->flags;
    return GPUEV_OK;
}

gpuev_status gpuev_pool_new(gpuev_pool **out, unsigned flags)
{
    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    *out = NULL;

    gpuev_status status = gpuev__accept_flags(__func__, flags, GPUEV__POOL_FLAGS);
    if (status != GPUEV_OK)
        return status;

    gpuev_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return GPUEV__OUT_OF_MEMORY("a pool");
    pool->flags = flags;
    gpuev__store_relaxed(&pool->generation, gpuev__generation());
    *out = pool;
    return GPUEV_OK;
}

void gpuev_pool_free(gpuev_pool *pool)
{
    ptrdiff_t destroyed = 0;

    if (!pool)
        return;
    for (struct shard *shard = pool->shards; shard < pool->shards + SHARDS; shard++) {
        /* A shard that a fork caught half changed is better leaked than walked. */
        if (gpuev__spinlock_inherited(&shard->lock))
            continue;
        gpuev__spin_lock(&shard->lock);
        shard->closed = true;
        gpuev__spin_unlock(&shard->lock);
        for (gpuev_event *list = gpuev__load_relaxed(&shard->free_lists), *next; list;
             list = next) {
            next = list->next_list;
            destroyed += destroy_list(list);
        }
    }
    for (size_t i = 0; i < GPUEV__BACKENDS; i++)
        gpuev__destroy_leftovers(gpuev__backends[i]);
    count_down(pool, destroyed + 1);
}

/* A child cannot use a driver that its parent has used, so each of these serves one process. */
static gpuev_pool kept_pools[GPUEV__BACKENDS];

gpuev_pool *gpuev__kept_pool(const struct gpuev__backend *backend)
{
    size_t index = 0;

    gpuev__watch_for_unload();
    while (gpuev__backends[index] != backend)
        index++;
    if (is_inherited(&kept_pools[index]))
        gpuev__store_relaxed(&kept_pools[index].generation, gpuev__generation());
    return &kept_pools[index];
}

void gpuev__drop_kept_events(int device)
{
    gpuev__drop_streams(device);
    for (size_t i = 0; i < GPUEV__BACKENDS; i++) {
        for (size_t shard = 0; shard < SHARDS && !is_inherited(&kept_pools[i]); shard++)
            drop_lists(&kept_pools[i], &kept_pools[i].shards[shard], device);
        gpuev__destroy_leftovers(gpuev__backends[i]);
    }
}
