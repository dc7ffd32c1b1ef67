/* SPDX-License-Identifier: MIT */
/* Following one record of an event, and replacing it with another. */
#include "event.h"

/*
 * A follower joins the list and then reads the word; a recorder changes the word and then reads the
 * list. Both are sequentially consistent, so no follower of the old record is missed.
 */
void gpuev__follow(struct gpuev__follower *follower, gpuev_event *event, atomic_bool *superseded)
{
    uint64_t word = event ? gpuev__word(event) : 0;
    bool done = !event || gpuev__known_done(event, word);

    *follower = (struct gpuev__follower){.event = event,
                                         .id = gpuev__id(word),
                                         .status = done ? GPUEV_OK : GPUEV_PENDING,
                                         .superseded = superseded};
    /* In a child, the list may run through the stacks of threads that it does not have. */
    if (done || !gpuev__is_allocated(event) || gpuev__is_inherited(event))
        return;

    gpuev__spin_lock(&event->followers_lock);
    follower->next = gpuev__load_relaxed(&event->followers);
    if (follower->next)
        follower->next->previous = follower;
    atomic_store(&event->followers, follower);
    follower->id = gpuev__id(atomic_load(&event->word));
    gpuev__spin_unlock(&event->followers_lock);
}

/* The caller holds the lock. After the last store, the follower's owner may free it. */
static void dismiss(struct gpuev__follower *follower, gpuev_status status)
{
    if (follower->next)
        follower->next->previous = follower->previous;
    if (follower->previous)
        follower->previous->next = follower->next;
    else
        gpuev__store_relaxed(&follower->event->followers, follower->next);
    atomic_store_explicit(&follower->status, status, memory_order_release);
}

static gpuev_status known_status(const struct gpuev__follower *follower)
{
    return (gpuev_status)atomic_load_explicit(&follower->status, memory_order_acquire);
}

void gpuev__unfollow(struct gpuev__follower *follower)
{
    gpuev_event *event = follower->event;

    if (known_status(follower) != GPUEV_PENDING || !gpuev__is_allocated(event) ||
        gpuev__is_inherited(event))
        return;
    gpuev__spin_lock(&event->followers_lock);
    if (known_status(follower) == GPUEV_PENDING)
        dismiss(follower, GPUEV_ERR_SUPERSEDED);
    gpuev__spin_unlock(&event->followers_lock);
}

static void tell_followers(gpuev_event *event, uint64_t old_word)
{
    gpuev_status status = gpuev__known_done(event, old_word) ? GPUEV_OK : GPUEV_ERR_SUPERSEDED;

    gpuev__spin_lock(&event->followers_lock);
    for (struct gpuev__follower *follower = gpuev__load_relaxed(&event->followers), *next; follower;
         follower = next) {
        next = follower->next;
        if (follower->id != gpuev__id(old_word))
            continue;
        if (follower->superseded && status == GPUEV_ERR_SUPERSEDED)
            atomic_store(follower->superseded, true);
        dismiss(follower, status);
    }
    gpuev__spin_unlock(&event->followers_lock);
}

/* Events draw record ids in blocks, so that threads rarely meet at the counter. */
static uint64_t next_id(uint64_t id)
{
    enum { ID_BLOCK = 64 };
    static _Atomic uint64_t blocks_drawn;

    if (id % ID_BLOCK != 0)
        return id + 1;
    return atomic_fetch_add_explicit(&blocks_drawn, 1, memory_order_relaxed) * ID_BLOCK + 1;
}

uint64_t gpuev__replace_record(gpuev_event *event, unsigned bits)
{
    uint64_t word, id;

    do {
        word = gpuev__word_between_records(event);
        id = next_id(gpuev__id(word));
    } while (!atomic_compare_exchange_strong(&event->word, &word, id << GPUEV__ID_SHIFT | bits));
    if (atomic_load(&event->followers) && !gpuev__is_inherited(event))
        tell_followers(event, word);
    return id;
}

gpuev_status gpuev__followed_status(const struct gpuev__follower *follower)
{
    const gpuev_event *event = follower->event;

    if (known_status(follower) == GPUEV_PENDING && gpuev__id(gpuev__word(event)) == follower->id)
        return GPUEV_PENDING;
    /* The recorder is about to tell, before it calls the driver. */
    for (unsigned tries = 0; known_status(follower) == GPUEV_PENDING; tries++) {
        if (gpuev__is_inherited(event))
            return GPUEV_ERR_SUPERSEDED;
        gpuev__back_off(tries);
    }
    return known_status(follower);
}
