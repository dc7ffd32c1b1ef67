/* SPDX-License-Identifier: MIT */
/* Recycling events. A pool makes one only when none is idle, so it keeps what its peak needed. */
#include "event.h"

#include <stdlib.h>

enum { SHARDS = 16 };

/*
 * Threads are spread over shards so that they rarely share a lock. A shard has a free list of idle
 * events for each context and kind, the most recently used first.
 */
struct gpuev__shard {
    gpuev_pool *pool;
    _Atomic(gpuev_event *) free_lists; /* changes under the lock; outside it, a hint */
    gpuev__spinlock lock;
    bool closed;
    char apart[104]; /* from the next shard's cache line */
};

struct gpuev_pool {
    unsigned flags;
    unsigned generation;
    atomic_size_t refs; /* the caller's, and one for each event; orders all use before the free */
    char apart[64];
    struct gpuev__shard shards[SHARDS];
};

/* What the events of one free list have in common. */
struct kind {
    const struct gpuev__backend *backend;
    unsigned long long context_id;
    unsigned flags;
};

static struct kind kind_of(const gpuev_event *event)
{
    return (struct kind){event->backend, event->native.context.id, event->native.flags};
}

static void release_pool(gpuev_pool *pool, size_t refs)
{
    if (atomic_fetch_sub(&pool->refs, refs) == refs) {
        struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

        free(pool);
        gpuev__no_cancel_end(saved);
    }
}

/* The caller holds the lock for these two. */
GPUEV__INLINE gpuev_event *remove_list(struct gpuev__shard *shard, struct kind kind)
{
    gpuev_event *list = gpuev__load_relaxed(&shard->free_lists), *before = NULL;

    for (; list; before = list, list = list->next_list)
        if (list->native.context.id == kind.context_id && list->native.flags == kind.flags &&
            list->backend == kind.backend)
            break;
    if (list && before)
        before->next_list = list->next_list;
    else if (list)
        gpuev__store_relaxed(&shard->free_lists, list->next_list);
    return list;
}

GPUEV__INLINE void add_list(struct gpuev__shard *shard, gpuev_event *list)
{
    list->next_list = gpuev__load_relaxed(&shard->free_lists);
    gpuev__store_relaxed(&shard->free_lists, list);
}

void gpuev__pool_take_back(gpuev_event *event, bool may_stall)
{
    struct gpuev__shard *shard = event->shard;
    gpuev_pool *pool = shard->pool;

    if (pool->generation != gpuev__generation()) {
        gpuev__destroy(event);
        release_pool(pool, 1);
        return;
    }

    /* Without an id, a handle from before a reset could not be told from a live one. */
    bool reusable = event->native.context.id != GPUEV__NO_ID &&
                    !gpuev__load_relaxed(&event->native.shared) &&
                    !(gpuev__word(event) & GPUEV__FAILED);
    gpuev__spin_lock(&shard->lock);
    bool open = !shard->closed;
    if (open && reusable) {
        event->next_idle = remove_list(shard, kind_of(event));
        add_list(shard, event);
    } else if (open) {
        gpuev__destroy_later(event); /* under the lock, so that the pool's free finds it */
    }
    gpuev__spin_unlock(&shard->lock);

    if (!open)
        (may_stall ? gpuev__destroy : gpuev__destroy_later)(event);
    if (!open || !reusable)
        release_pool(pool, 1);
}

GPUEV__INLINE gpuev_event *take_idle(struct gpuev__shard *shard, struct kind kind)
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
static size_t destroy_list(gpuev_event *list)
{
    size_t count = 0;

    for (gpuev_event *next; list; list = next, count++) {
        next = list->next_idle;
        gpuev__destroy(list);
    }
    return count;
}

/* A dead context's free list is never used again, so it sinks to the end. */
static void drop_dead_list(struct gpuev__shard *shard)
{
    gpuev__spin_lock(&shard->lock);
    const gpuev_event *last = gpuev__load_relaxed(&shard->free_lists);
    while (last && last->next_list)
        last = last->next_list;
    struct kind kind = last ? kind_of(last) : (struct kind){0};
    struct gpuev__context context = last ? last->native.context : (struct gpuev__context){0};
    gpuev__spin_unlock(&shard->lock);

    if (!kind.backend || !kind.backend->is_lost(&context))
        return;
    gpuev__spin_lock(&shard->lock);
    gpuev_event *list = remove_list(shard, kind);
    gpuev__spin_unlock(&shard->lock);
    atomic_fetch_sub(&shard->pool->refs, destroy_list(list));
}

GPUEV__OUT_OF_LINE static gpuev_status take_or_make(gpuev_pool *pool, gpuev_event **out,
                                                    const struct gpuev__context *context,
                                                    struct kind kind)
{
    for (size_t i = 0; i < SHARDS && !*out; i++) {
        *out = take_idle(&pool->shards[i], kind);
        if (!*out && gpuev__load_relaxed(&pool->shards[i].free_lists))
            drop_dead_list(&pool->shards[i]);
    }
    if (*out)
        return GPUEV_OK;

    gpuev_status status = gpuev__create(out, kind.backend, context, kind.flags, NULL);
    if (status == GPUEV_OK)
        atomic_fetch_add(&pool->refs, 1);
    return status;
}

gpuev_status gpuev__pool_take(gpuev_pool *pool, gpuev_event **out,
                              const struct gpuev__backend *backend,
                              const struct gpuev__context *context, unsigned flags)
{
    struct kind kind = {backend, context->id, flags & GPUEV__KIND_FLAGS};
    struct gpuev__shard *own = &pool->shards[gpuev__thread_number() % SHARDS];

    *out = take_idle(own, kind);

    gpuev_status status = *out ? GPUEV_OK : take_or_make(pool, out, context, kind);
    if (!*out)
        return status;
    gpuev__store_relaxed(&(*out)->refs, 1);
    (*out)->native.context.guessed = context->guessed;
    (*out)->shard = own; /* whichever thread frees it, it returns to where this one looks first */
    return GPUEV_OK;
}

gpuev_status gpuev__check_pool(const gpuev_pool *pool, unsigned *flags)
{
    if (!pool)
        return GPUEV__NULL_ARGUMENT("gpuev_pool_record", "pool");
    if (pool->generation != gpuev__generation())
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

    gpuev_status status = gpuev__check_flags(__func__, flags, GPUEV__POOL_FLAGS);
    if (status != GPUEV_OK)
        return status;

    gpuev_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return GPUEV__OUT_OF_MEMORY("a pool");
    pool->flags = flags;
    pool->generation = gpuev__generation();
    gpuev__store_relaxed(&pool->refs, 1);
    for (size_t i = 0; i < SHARDS; i++)
        pool->shards[i].pool = pool;
    *out = pool;
    return GPUEV_OK;
}

void gpuev_pool_free(gpuev_pool *pool)
{
    size_t refs = 1;

    if (!pool)
        return;
    for (struct gpuev__shard *shard = pool->shards; shard < pool->shards + SHARDS; shard++) {
        /* A shard that a fork caught half changed is better leaked than walked. */
        if (gpuev__spinlock_inherited(&shard->lock))
            continue;
        gpuev__spin_lock(&shard->lock);
        shard->closed = true;
        gpuev__spin_unlock(&shard->lock);
        for (gpuev_event *list = gpuev__load_relaxed(&shard->free_lists), *next; list;
             list = next) {
            next = list->next_list;
            refs += destroy_list(list);
        }
    }
    for (size_t i = 0; i < GPUEV__BACKENDS; i++)
        gpuev__destroy_leftovers(gpuev__backend_at(i));
    release_pool(pool, refs);
}
