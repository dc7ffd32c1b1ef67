/* SPDX-License-Identifier: MIT */
#include "spin.h"

enum {
    /* A spin is so many turns in a row, each this quick, in a loop that has lasted this long. */
    QUICK_TURNS = 3,
    QUICK_TURN_NS = 2000,
    SHORTEST_SPIN_NS = 5000,
    /* A budget for lateness earns a part of each wait, after a start too short to sleep in. */
    BUDGET_PARTS = 24,
    UNPAID_NS = 50000,
    MOST_SAVED_NS = 2000000,
    MOST_OWED_NS = 10000000,
    /* A longer turn means that the thread lost its processor, and then they count as scarce. */
    PREEMPTED_AFTER_NS = 500000,
    SCARCE_FOR_NS = 100000000,
    /* A full queue holds a thousand launches, or a few dozen if their arguments are very large. */
    FEWEST_QUEUED = 16,
    ROOM_SPIN_NS = 20000,
    ROOM_SLEEP_NS = 1000000,
    LONGEST_SLEEP_NS = 50000000,
    /* A longer time between two looks means that the process was stopped. */
    STOPPED_AFTER_NS = 250000000
};

/* Only a hint, as all that threads share here is. */
static _Atomic int64_t scarce_until_ns;

static void count_time_since_look(struct gpuev__spin *spin, int64_t now_ns)
{
    int64_t passed_ns = now_ns - spin->looked_ns;

    if (passed_ns >= STOPPED_AFTER_NS)
        return;
    spin->waited_ns += passed_ns;
    spin->slept_ns += gpuev__min(spin->sleep_ns, passed_ns);
}

static struct gpuev__moment last_look(const struct gpuev__spin *spin)
{
    return (struct gpuev__moment){spin->looked_ns - spin->began_ns, GPUEV__OVERSLEEP_NS,
                                  spin->frugal};
}

/* Work that ends in a sleep is taken to end halfway, so the truth is at most twice the charge. */
static void learn_from_loop(const struct gpuev__spin *spin, int64_t now_ns)
{
    int64_t done_ns = now_ns - spin->began_ns;
    struct gpuev__measurement measurement =
        gpuev__measure_job(&spin->forecast, last_look(spin), done_ns);
    int64_t late_ns = spin->sleep_ns > 0 ? now_ns - spin->looked_ns - spin->sleep_ns / 2 : 0;
    /* Where processors are scarce, a spin would be as late, and would make others later still. */
    int64_t least_ns = now_ns < gpuev__load_relaxed(&scarce_until_ns) ? 0 : -MOST_OWED_NS;

    measurement.budget_ns =
        gpuev__max(gpuev__min(spin->forecast.budget_ns - late_ns, MOST_SAVED_NS), least_ns);
    gpuev__learn(spin->history_key, spin->began_ns, spin->began_ns, measurement);
}

void gpuev__spin_end_loop(struct gpuev__spin *spin, int64_t now_ns)
{
    if (spin->looked_ns != 0)
        count_time_since_look(spin, now_ns);
    if (spin->looked_ns != 0 && spin->history_key != 0)
        learn_from_loop(spin, now_ns);
    spin->began_ns = now_ns;
    spin->looked_ns = spin->sleep_ns = spin->quick_turns = 0;
}

static int64_t earned_since_look_ns(const struct gpuev__spin *spin, int64_t now_ns)
{
    if (spin->frugal)
        return now_ns - spin->looked_ns;
    return gpuev__max(now_ns - gpuev__max(spin->looked_ns, spin->began_ns + UNPAID_NS), 0) /
           BUDGET_PARTS;
}

/* No sleep is longer than the budget could pay for, should the work end in it. */
static int64_t affordable_sleep_ns(const struct gpuev__spin *spin)
{
    int64_t most_ns = 2 * (spin->forecast.budget_ns - GPUEV__OVERSLEEP_NS);

    if (most_ns < gpuev__step_ns(last_look(spin)))
        return 0;
    return gpuev__min(gpuev__pace(&spin->forecast, last_look(spin)),
                      gpuev__min(most_ns, LONGEST_SLEEP_NS));
}

/* A streak is a time in which one thread keeps finding its queue full, alone in the driver. */
static _Atomic uintptr_t lone_thread; /* or 0 */
static _Atomic int64_t streak_began_ns, streak_ends_ns;

void gpuev__spin_note_progress(uintptr_t thread)
{
    uintptr_t lone = gpuev__load_relaxed(&lone_thread);

    if (lone != 0 && lone != thread)
        gpuev__store_relaxed(&lone_thread, 0);
}

/*
 * A wait for room may outlast the launch that it waits for, as long as the queue behind that one
 * keeps the GPU busy. The sleep that ends a streak may be a loss, to this thread or to another
 * whose calls it holds up, so none is more than a part of its streak.
 */
static int64_t room_sleep_ns(uintptr_t thread, int64_t age_ns, int64_t now_ns)
{
    if (gpuev__load_relaxed(&lone_thread) != thread ||
        now_ns > gpuev__load_relaxed(&streak_ends_ns)) {
        gpuev__store_relaxed(&streak_began_ns, now_ns);
        gpuev__store_relaxed(&lone_thread, thread);
    }

    int64_t sleep_ns = gpuev__min((now_ns - gpuev__load_relaxed(&streak_began_ns)) / BUDGET_PARTS,
                                  gpuev__min(age_ns * FEWEST_QUEUED, ROOM_SLEEP_NS));
    if (age_ns < ROOM_SPIN_NS || sleep_ns < GPUEV__OVERSLEEP_NS)
        sleep_ns = 0;
    gpuev__store_relaxed(&streak_ends_ns, now_ns + sleep_ns + ROOM_SLEEP_NS);
    return sleep_ns;
}

int64_t gpuev__spin_call(struct gpuev__spin *spin, enum gpuev__call call, uintptr_t thread,
                         uintptr_t place, int64_t now_ns, bool frugal)
{
    /* A wait for work reads the clock in each turn, and may yield too. One for room only yields. */
    bool is_turn = call == GPUEV__CLOCK || spin->latest == GPUEV__YIELD;
    int64_t turn_ns = now_ns - spin->returned_ns;

    spin->latest = call;
    if (place != spin->places[call]) {
        spin->places[call] = place;
        gpuev__spin_end_loop(spin, now_ns);
    }
    if (turn_ns > QUICK_TURN_NS)
        spin->quick_turns = 0;
    if (turn_ns > PREEMPTED_AFTER_NS && spin->looked_ns != 0)
        gpuev__store_relaxed(&scarce_until_ns, now_ns + SCARCE_FOR_NS);
    spin->quick_turns += is_turn && spin->quick_turns < QUICK_TURNS;
    if (!is_turn || spin->quick_turns < QUICK_TURNS || now_ns - spin->began_ns < SHORTEST_SPIN_NS)
        return -1;

    if (spin->looked_ns == 0) {
        spin->looked_ns = spin->began_ns;
        spin->frugal = frugal;
        spin->history_key = call == GPUEV__CLOCK ? place : 0;
        gpuev__recall(spin->history_key, now_ns, &spin->forecast);
    }
    count_time_since_look(spin, now_ns);
    spin->forecast.budget_ns += earned_since_look_ns(spin, now_ns);
    spin->looked_ns = now_ns;
    spin->sleep_ns = spin->history_key ? affordable_sleep_ns(spin)
                                       : room_sleep_ns(thread, now_ns - spin->began_ns, now_ns);
    if (spin->sleep_ns > 0)
        spin->quick_turns = 0;
    return spin->sleep_ns;
}
