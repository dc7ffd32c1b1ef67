/* SPDX-License-Identifier: MIT */
/* Following one record of an event, which other records may replace. */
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
                                         .fate = done ? GPUEV_OK : GPUEV_PENDING,
                                         .superseded = superseded};
    /* In a child, the list may run through the stacks of threads that it does not have. */
    if (done || !event->backend || gpuev__driver_inherited(event->backend->driver))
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
static void dismiss(struct gpuev__follower *follower, gpuev_status fate)
{
    if (follower->next)
        follower->next->previous = follower->previous;
    if (follower->previous)
        follower->previous->next = follower->next;
    else
        gpuev__store_relaxed(&follower->event->followers, follower->next);
    atomic_store_explicit(&follower->fate, fate, memory_order_release);
}

static gpuev_status known_fate(const struct gpuev__follower *follower)
{
    return (gpuev_status)atomic_load_explicit(&follower->fate, memory_order_acquire);
}

void gpuev__unfollow(struct gpuev__follower *follower)
{
    gpuev_event *event = follower->event;

    if (known_fate(follower) != GPUEV_PENDING || !event->backend ||
        gpuev__driver_inherited(event->backend->driver))
        return;
    gpuev__spin_lock(&event->followers_lock);
    if (known_fate(follower) == GPUEV_PENDING)
        dismiss(follower, GPUEV_ERR_SUPERSEDED);
    gpuev__spin_unlock(&event->followers_lock);
}

void gpuev__tell_followers(gpuev_event *event, uint64_t old_word)
{
    gpuev_status fate = gpuev__known_done(event, old_word) ? GPUEV_OK : GPUEV_ERR_SUPERSEDED;

    if (gpuev__driver_inherited(event->backend->driver))
        return;
    gpuev__spin_lock(&event->followers_lock);
    for (struct gpuev__follower *follower = gpuev__load_relaxed(&event->followers), *next; follower;
         follower = next) {
        next = follower->next;
        if (follower->id != gpuev__id(old_word))
            continue;
        if (follower->superseded && fate == GPUEV_ERR_SUPERSEDED)
            atomic_store(follower->superseded, true);
        dismiss(follower, fate);
    }
    gpuev__spin_unlock(&event->followers_lock);
}

gpuev_status gpuev__fate(const struct gpuev__follower *follower)
{
    const gpuev_event *event = follower->event;

    if (known_fate(follower) == GPUEV_PENDING && gpuev__id(gpuev__word(event)) == follower->id)
        return GPUEV_PENDING;
    /* The recorder is about to tell, before it calls the driver. */
    for (unsigned tries = 0; known_fate(follower) == GPUEV_PENDING; tries++) {
        if (gpuev__driver_inherited(event->backend->driver))
            return GPUEV_ERR_SUPERSEDED;
        gpuev__back_off(tries);
    }
    return known_fate(follower);
}
