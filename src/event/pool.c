/* SPDX-License-Identifier: MIT */
/* Recycling events. A pool makes one only when none is idle, so it keeps what its peak needed. */
#include "event.h"

#include <stdlib.h>

enum { SHELVES = 16 };

/*
 * Threads are spread over shelves so that they rarely share a latch. A shelf has a pile of idle
 * events for each context and kind, the most recently used pile first.
 */
struct gpuev__shelf {
    gpuev_pool *pool;
    _Atomic(gpuev_event *) piles; /* changes under the latch; outside it, a hint */
    gpuev__latch latch;
    bool closed;
    char apart[104]; /* from the next shelf's cache line */
};

struct gpuev_pool {
    unsigned flags;
    unsigned generation;
    atomic_size_t refs; /* the caller's, and one for each event; orders all use before the free */
    char apart[64];
    struct gpuev__shelf shelves[SHELVES];
};

/* What the events of one pile have in common. */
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
        struct gpuev__shield shield = gpuev__shield_up();

        free(pool);
        gpuev__shield_down(shield);
    }
}

/* The caller holds the latch for these two. */
GPUEV__INLINE gpuev_event *remove_pile(struct gpuev__shelf *shelf, struct kind kind)
{
    gpuev_event *pile = gpuev__load_relaxed(&shelf->piles), *before = NULL;

    for (; pile; before = pile, pile = pile->next_pile)
        if (pile->native.context.id == kind.context_id && pile->native.flags == kind.flags &&
            pile->backend == kind.backend)
            break;
    if (pile && before)
        before->next_pile = pile->next_pile;
    else if (pile)
        gpuev__store_relaxed(&shelf->piles, pile->next_pile);
    return pile;
}

GPUEV__INLINE void add_pile(struct gpuev__shelf *shelf, gpuev_event *pile)
{
    pile->next_pile = gpuev__load_relaxed(&shelf->piles);
    gpuev__store_relaxed(&shelf->piles, pile);
}

void gpuev__pool_take_back(gpuev_event *event, bool may_stall)
{
    struct gpuev__shelf *shelf = event->shelf;
    gpuev_pool *pool = shelf->pool;

    if (pool->generation != gpuev__generation()) {
        gpuev__destroy(event);
        release_pool(pool, 1);
        return;
    }

    /* Without an id, a handle from before a reset could not be told from a live one. */
    bool reusable = event->native.context.id != GPUEV__NO_ID &&
                    !gpuev__load_relaxed(&event->native.shared) &&
                    !(gpuev__word(event) & GPUEV__FAILED);
    gpuev__latch_take(&shelf->latch);
    bool open = !shelf->closed;
    if (open && reusable) {
        event->next_idle = remove_pile(shelf, kind_of(event));
        add_pile(shelf, event);
    } else if (open) {
        gpuev__destroy_later(event); /* under the latch, so that the pool's free finds it */
    }
    gpuev__latch_drop(&shelf->latch);

    if (!open)
        (may_stall ? gpuev__destroy : gpuev__destroy_later)(event);
    if (!open || !reusable)
        release_pool(pool, 1);
}

GPUEV__INLINE gpuev_event *take_idle(struct gpuev__shelf *shelf, struct kind kind)
{
    if (!gpuev__load_relaxed(&shelf->piles))
        return NULL;
    gpuev__latch_take(&shelf->latch);

    gpuev_event *event = remove_pile(shelf, kind);
    if (event && event->next_idle)
        add_pile(shelf, event->next_idle);
    gpuev__latch_drop(&shelf->latch);
    return event;
}

/* Gives how many there were. */
static size_t destroy_pile(gpuev_event *pile)
{
    size_t count = 0;

    for (gpuev_event *next; pile; pile = next, count++) {
        next = pile->next_idle;
        gpuev__destroy(pile);
    }
    return count;
}

/* A dead context's pile is never used again, so it sinks to the end. */
static void drop_dead_pile(struct gpuev__shelf *shelf)
{
    gpuev__latch_take(&shelf->latch);
    const gpuev_event *last = gpuev__load_relaxed(&shelf->piles);
    while (last && last->next_pile)
        last = last->next_pile;
    struct kind kind = last ? kind_of(last) : (struct kind){0};
    struct gpuev__context context = last ? last->native.context : (struct gpuev__context){0};
    gpuev__latch_drop(&shelf->latch);

    if (!kind.backend || !kind.backend->is_lost(&context))
        return;
    gpuev__latch_take(&shelf->latch);
    gpuev_event *pile = remove_pile(shelf, kind);
    gpuev__latch_drop(&shelf->latch);
    atomic_fetch_sub(&shelf->pool->refs, destroy_pile(pile));
}

GPUEV__OUT_OF_LINE static gpuev_status take_or_make(gpuev_pool *pool, gpuev_event **out,
                                                    const struct gpuev__context *context,
                                                    struct kind kind)
{
    for (size_t i = 0; i < SHELVES && !*out; i++) {
        *out = take_idle(&pool->shelves[i], kind);
        if (!*out && gpuev__load_relaxed(&pool->shelves[i].piles))
            drop_dead_pile(&pool->shelves[i]);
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
    struct gpuev__shelf *own = &pool->shelves[gpuev__thread_number() % SHELVES];

    *out = take_idle(own, kind);

    gpuev_status status = *out ? GPUEV_OK : take_or_make(pool, out, context, kind);
    if (!*out)
        return status;
    gpuev__store_relaxed(&(*out)->refs, 1);
    (*out)->native.context.guessed = context->guessed;
    (*out)->shelf = own; /* whichever thread frees it, it returns to where this one looks first */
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
    for (size_t i = 0; i < SHELVES; i++)
        pool->shelves[i].pool = pool;
    *out = pool;
    return GPUEV_OK;
}

void gpuev_pool_free(gpuev_pool *pool)
{
    size_t refs = 1;

    if (!pool)
        return;
    for (struct gpuev__shelf *shelf = pool->shelves; shelf < pool->shelves + SHELVES; shelf++) {
        /* A shelf that a fork caught half changed is better leaked than walked. */
        if (gpuev__latch_inherited(&shelf->latch))
            continue;
        gpuev__latch_take(&shelf->latch);
        shelf->closed = true;
        gpuev__latch_drop(&shelf->latch);
        for (gpuev_event *pile = gpuev__load_relaxed(&shelf->piles), *next; pile; pile = next) {
            next = pile->next_pile;
            refs += destroy_pile(pile);
        }
    }
    for (size_t i = 0; i < GPUEV__BACKENDS; i++)
        gpuev__destroy_leftovers(gpuev__backend_at(i));
    release_pool(pool, refs);
}
