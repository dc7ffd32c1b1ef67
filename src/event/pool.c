/* SPDX-License-Identifier: MIT */
/* Recycling events. */
#include "event.h"

#include <stdlib.h>
#include <string.h>

enum { SHELF_BITS = 4, SHELVES = 1 << SHELF_BITS, SHELF_SIZE = 128 };

/* Threads are spread over shelves so that they rarely share a lock. */
struct gpuev__shelf {
    gpuev_pool *pool;
    gpuev__latch latch;
    bool closed;
    atomic_size_t count;           /* changes under the latch; outside it, a hint */
    gpuev_event *idle[SHELF_SIZE]; /* oldest first */
};

struct gpuev_pool {
    unsigned flags;
    unsigned generation;
    atomic_size_t refs; /* the caller's, and one for each event; orders all use before the free */
    struct gpuev__shelf shelves[SHELVES];
};

static void release_pool(gpuev_pool *pool)
{
    if (atomic_fetch_sub(&pool->refs, 1) == 1) {
        struct gpuev__shield shield = gpuev__shield_up();

        free(pool);
        gpuev__shield_down(shield);
    }
}

static void discard(gpuev_pool *pool, gpuev_event *event)
{
    gpuev__destroy(event);
    release_pool(pool);
}

static gpuev_event *remove_idle(struct gpuev__shelf *shelf, size_t index)
{
    gpuev_event *event = shelf->idle[index];
    size_t count = gpuev__load_relaxed(&shelf->count) - 1;

    if (index < count)
        memmove(&shelf->idle[index], &shelf->idle[index + 1],
                (count - index) * sizeof(gpuev_event *));
    gpuev__store_relaxed(&shelf->count, count);
    return event;
}

void gpuev__pool_take_back(gpuev_event *event)
{
    struct gpuev__shelf *shelf = event->shelf;
    gpuev_pool *pool = shelf->pool;
    gpuev_event *surplus = event;

    if (pool->generation == gpuev__generation() && !gpuev__load_relaxed(&event->native.shared) &&
        !(gpuev__word(event) & GPUEV__FAILED)) {
        gpuev__latch_take(&shelf->latch);
        if (!shelf->closed) {
            /* The oldest goes, so that a dead context's events cannot clog the shelf. */
            surplus =
                gpuev__load_relaxed(&shelf->count) == SHELF_SIZE ? remove_idle(shelf, 0) : NULL;

            size_t count = gpuev__load_relaxed(&shelf->count);
            shelf->idle[count] = event;
            gpuev__store_relaxed(&shelf->count, count + 1);
        }
        gpuev__latch_drop(&shelf->latch);
    }
    if (surplus)
        discard(pool, surplus);
}

static gpuev_event *take_idle(struct gpuev__shelf *shelf, unsigned long long context_id)
{
    gpuev_event *event = NULL;

    if (gpuev__load_relaxed(&shelf->count) == 0)
        return NULL;
    gpuev__latch_take(&shelf->latch);
    for (size_t i = gpuev__load_relaxed(&shelf->count); i > 0 && !event; i--)
        if (shelf->idle[i - 1]->native.context.id == context_id)
            event = remove_idle(shelf, i - 1);
    gpuev__latch_drop(&shelf->latch);
    return event;
}

/* Threads get the shelves in turn. */
static size_t own_shelf(void)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned number;

    if (number == 0)
        number = atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) + 1;
    return number % SHELVES;
}

gpuev_status gpuev__pool_take(gpuev_pool *pool, gpuev_event **out,
                              const struct gpuev__backend *backend,
                              const struct gpuev__context *context, unsigned flags)
{
    /* Without an id, a handle from before a reset could not be told from a live one. */
    if (context->id == GPUEV__NO_ID)
        return gpuev__create(out, backend, context, flags, NULL);

    size_t own = own_shelf();
    for (size_t i = 0; i < SHELVES && !*out; i++)
        *out = take_idle(&pool->shelves[(own + i) % SHELVES], context->id);
    if (*out) {
        gpuev__store_relaxed(&(*out)->refs, 1);
        (*out)->native.context.guessed = context->guessed;
    } else {
        gpuev_status status = gpuev__create(out, backend, context, flags, NULL);

        if (status != GPUEV_OK)
            return status;
        atomic_fetch_add(&pool->refs, 1);
    }
    /* Whichever thread frees it, it returns to where this one will look first. */
    (*out)->shelf = &pool->shelves[own];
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
    if (!pool)
        return;
    for (size_t i = 0; i < SHELVES; i++) {
        struct gpuev__shelf *shelf = &pool->shelves[i];

        /* A shelf that a fork caught half changed is better leaked than walked. */
        if (gpuev__latch_inherited(&shelf->latch))
            continue;
        gpuev__latch_take(&shelf->latch);
        shelf->closed = true;
        gpuev__latch_drop(&shelf->latch);

        size_t count = gpuev__load_relaxed(&shelf->count);
        for (size_t j = 0; j < count; j++)
            gpuev__destroy(shelf->idle[j]);
        atomic_fetch_sub(&pool->refs, count);
    }
    release_pool(pool);
}
