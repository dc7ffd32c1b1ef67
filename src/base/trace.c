/* SPDX-License-Identifier: MIT */
#include "trace.h"

#include "error.h"

#include <errno.h>

typedef void hook_fn(const gpuev_trace *notice, void *user);

/*
 * A hook and its user pointer change as one, with no lock that a fork could leave held: a setter
 * fills a spare pair and then publishes its ticket. All of this is sequentially consistent.
 */
enum { HOOK_PAIRS = 16 };
static struct hook_pair {
    atomic_bool taken;
    _Atomic(hook_fn *) hook;
    _Atomic(void *) user;
} hook_pairs[HOOK_PAIRS];

_Atomic uint64_t gpuev__hook_ticket;

void gpuev_trace_set(void (*hook)(const gpuev_trace *notice, void *user), void *user)
{
    static _Atomic uint64_t tickets_drawn;
    uint64_t ticket = 0;

    if (hook) {
        do
            ticket = atomic_fetch_add(&tickets_drawn, 1) + 1;
        while (atomic_exchange(&hook_pairs[ticket % HOOK_PAIRS].taken, true));
        atomic_store(&hook_pairs[ticket % HOOK_PAIRS].hook, hook);
        atomic_store(&hook_pairs[ticket % HOOK_PAIRS].user, user);
    }

    uint64_t replaced = atomic_exchange(&gpuev__hook_ticket, ticket);
    if (replaced != 0)
        atomic_store(&hook_pairs[replaced % HOOK_PAIRS].taken, false);
}

static hook_fn *read_hook(void **user)
{
    for (uint64_t ticket; (ticket = atomic_load(&gpuev__hook_ticket)) != 0;) {
        hook_fn *hook = atomic_load(&hook_pairs[ticket % HOOK_PAIRS].hook);

        *user = atomic_load(&hook_pairs[ticket % HOOK_PAIRS].user);
        if (ticket == atomic_load(&gpuev__hook_ticket))
            return hook;
    }
    return NULL;
}

void gpuev__call_hook(const gpuev_trace *notice)
{
    static _Thread_local bool in_hook;
    void *user = NULL;
    hook_fn *hook = read_hook(&user);

    if (!hook || in_hook)
        return;

    /* A call that fails inside the hook must not replace the error of the call being traced. */
    struct gpuev__error error = gpuev__last_error;
    int system_error = errno;
    in_hook = true;
    hook(notice, user);
    in_hook = false;
    errno = system_error;
    gpuev__last_error = error;
}
