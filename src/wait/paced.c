/* SPDX-License-Identifier: MIT */
/*
 * The paced driver. What the observer does runs inside the driver, perhaps under its locks. So it
 * takes none of its own, and uses no thread-local storage, whose first use can take the linker's.
 */
#include "../backend/choice.h"
#include "spin.h"

enum { MOST_ALARMS = 16, SPIN_SET_BITS = 8, SPIN_WAYS = 4 };

/* Every copy of gpuev in the process uses the first one's, so this layout may never change. */
struct paced_state {
    atomic_bool frugal;
    _Atomic uint64_t waits;
    _Atomic int64_t waited_ns, slept_ns;
    atomic_uint alarm_count; /* places that are taken. One is never given to another function. */
    struct paced_alarm {
        _Atomic int64_t after_ns;           /* 0 while it is off; publishes the rest */
        _Atomic(gpuev_alarm_fn *) function; /* publishes `user` */
        void *user;
    } alarms[MOST_ALARMS];
};

static struct paced_state own_state;
static struct gpuev__observer pacer;

static struct paced_state *paced_state(void)
{
    return atomic_load(&pacer.shared);
}

/* ---- Each thread's wait ---- */

/* A thread owns a place from its first call to the next unlock. Taking one orders its contents. */
static _Alignas(64) _Atomic uintptr_t wait_owners[1 << SPIN_SET_BITS][SPIN_WAYS];
static struct driver_wait {
    _Alignas(64) struct gpuev__spin spin;
    unsigned alarms_rung; /* a bit for each */
    atomic_bool entered;  /* so a call from a signal handler or an alarm is only passed on */
} driver_waits[1 << SPIN_SET_BITS][SPIN_WAYS];

/* Gives the first place of the set that has this owner, or SPIN_WAYS. */
static unsigned find_way(size_t set, uintptr_t owner)
{
    unsigned way = 0;

    while (way < SPIN_WAYS && gpuev__load_relaxed(&wait_owners[set][way]) != owner)
        way++;
    return way;
}

/* NULL if the thread's set is full, and then it spins as it always did. */
static struct driver_wait *take_wait(uintptr_t thread)
{
    size_t set = gpuev__hash(thread, SPIN_SET_BITS);
    unsigned way = find_way(set, thread);
    uintptr_t nobody = 0;

    if (way < SPIN_WAYS)
        return &driver_waits[set][way];
    way = find_way(set, nobody);
    if (way == SPIN_WAYS ||
        !atomic_compare_exchange_strong(&wait_owners[set][way], &nobody, thread))
        return NULL;
    return &driver_waits[set][way];
}

static void ring_alarms(struct driver_wait *wait, bool ended)
{
    struct paced_state *state = paced_state();

    for (unsigned i = 0; i < MOST_ALARMS && i < atomic_load(&state->alarm_count); i++) {
        struct paced_alarm *alarm = &state->alarms[i];
        int64_t after_ns = atomic_load(&alarm->after_ns);
        bool rung = wait->alarms_rung >> i & 1;

        if (after_ns == 0 || (ended ? !rung : rung || wait->spin.waited_ns < after_ns))
            continue;

        struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
        wait->alarms_rung |= 1u << i;
        atomic_load (&alarm->function)(wait->spin.waited_ns, ended, alarm->user);
        gpuev__no_cancel_end(saved);
    }
}

static void sleep_in_driver(int64_t due_ns)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    struct gpuev__sleeper sleeper = {0};

    gpuev__sleep_until(&sleeper, due_ns);
    gpuev__sleeper_end(&sleeper);
    gpuev__no_cancel_end(saved);
}

static void on_driver_call(enum gpuev__call call, uintptr_t thread, uintptr_t place,
                           int64_t called_ns)
{
    struct driver_wait *wait = take_wait(thread);

    if (!wait || atomic_exchange(&wait->entered, true))
        return;

    int64_t sleep_ns = gpuev__spin_call(&wait->spin, call, thread, place, called_ns,
                                        gpuev__load_relaxed(&paced_state()->frugal));
    if (sleep_ns >= 0)
        ring_alarms(wait, false);
    if (sleep_ns > 0)
        sleep_in_driver(called_ns + sleep_ns);
    wait->spin.returned_ns = gpuev__now_ns();
    atomic_store_explicit(&wait->entered, false, memory_order_release);
}

GPUEV__OUT_OF_LINE static void end_driver_wait(size_t set, unsigned way)
{
    struct driver_wait *wait = &driver_waits[set][way];
    struct paced_state *state = paced_state();

    if (atomic_exchange(&wait->entered, true))
        return;
    if (wait->spin.waited_ns > 0) {
        gpuev__spin_end_loop(&wait->spin, gpuev__now_ns());
        atomic_fetch_add(&state->waits, 1);
        atomic_fetch_add(&state->waited_ns, wait->spin.waited_ns);
        atomic_fetch_add(&state->slept_ns, wait->spin.slept_ns);
        ring_alarms(wait, true);
    }
    wait->spin = (struct gpuev__spin){0};
    wait->alarms_rung = 0;
    atomic_store_explicit(&wait->entered, false, memory_order_release);
    atomic_store_explicit(&wait_owners[set][way], 0, memory_order_release);
}

/* The driver releases no lock while it spins, and some in every launch and sync. */
static void on_driver_unlock(uintptr_t thread)
{
    size_t set = gpuev__hash(thread, SPIN_SET_BITS);
    unsigned way = find_way(set, thread);

    gpuev__spin_note_progress(thread);
    if (way < SPIN_WAYS)
        end_driver_wait(set, way);
}

static struct gpuev__observer pacer = {on_driver_call, on_driver_unlock, &own_state};

/* ---- The calls ---- */

static gpuev_status start_pacing(unsigned flags, bool *paced)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev_status status = gpuev__observe_driver(flags, &pacer, paced);

    gpuev__no_cancel_end(saved);
    return status;
}

gpuev_status gpuev_pace_driver(unsigned flags)
{
    bool paced = false;
    gpuev_status status = gpuev__accept_flags(
        __func__, flags, GPUEV_FRUGAL | GPUEV_REQUIRE_GPU | gpuev__backend_for(0)->flag);

    if (status == GPUEV_OK)
        status = start_pacing(flags, &paced);
    if (paced && (flags & GPUEV_FRUGAL))
        atomic_store(&paced_state()->frugal, true);
    return status;
}

gpuev_status gpuev_pace_totals(gpuev_totals *out)
{
    const struct paced_state *state = paced_state();

    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    /* In the reverse of the order in which they grow, so that no part exceeds its whole. */
    out->slept_ns = atomic_load(&state->slept_ns);
    out->waited_ns = atomic_load(&state->waited_ns);
    out->waits = atomic_load(&state->waits);
    return GPUEV_OK;
}

static struct paced_alarm *find_alarm(struct paced_state *state, gpuev_alarm_fn *function,
                                      void *user)
{
    for (struct paced_alarm *alarm = state->alarms; alarm < state->alarms + MOST_ALARMS; alarm++)
        if (atomic_load(&alarm->function) == function && alarm->user == user)
            return alarm;
    return NULL;
}

gpuev_status gpuev_pace_alarm(int64_t after_ns, gpuev_alarm_fn *function, void *user)
{
    bool paced = false;

    if (!function)
        return GPUEV__NULL_ARGUMENT(__func__, "function");

    gpuev_status status = after_ns < 0 ? GPUEV_OK : start_pacing(0, &paced);
    struct paced_state *state = paced_state();
    struct paced_alarm *alarm = find_alarm(state, function, user);

    if (!alarm && paced) {
        unsigned place = atomic_fetch_add(&state->alarm_count, 1);

        if (place >= MOST_ALARMS)
            return GPUEV__FAIL(GPUEV_ERR_NO_MEMORY,
                               "%s: a process can have %d alarms; set one again, with the same "
                               "function and user, instead of adding another",
                               __func__, MOST_ALARMS);
        gpuev__keep_loaded((gpuev_fn)function);
        alarm = &state->alarms[place];
        alarm->user = user;
        atomic_store(&alarm->function, function);
    }
    if (alarm)
        atomic_store(&alarm->after_ns, after_ns < 0 ? 0 : gpuev__max(after_ns, 1));
    return status;
}
