/* SPDX-License-Identifier: MIT */
/* The rules for a driver's spin, with a simulated driver on a simulated clock. */
#include "../support/harness.h"

#include "../../src/wait/spin.h"

enum { THREAD = 64, OTHER_THREAD = 128, ENTRY = 4096, LOOP = 8192, YIELDING = 12288 };

static struct gpuev__spin spin;
static int64_t clock_now_ns = SECONDS, asleep_ns, longest_sleep_ns, late_ns, worked_ns;
static long sleeps;
static unsigned dice = 1;

/* The driver's habits, and the system's. */
static int64_t turn_ns = 400, oversleep_ns = 8 * US;
static bool frugal, yields, unlocks = true;

/* Gives true if the thread slept. */
static bool call(enum gpuev__call kind, uintptr_t place)
{
    int64_t sleep_ns = gpuev__spin_call(&spin, kind, THREAD, place, clock_now_ns, frugal);

    if (sleep_ns > 0) {
        sleeps++;
        asleep_ns += sleep_ns;
        longest_sleep_ns = gpuev__max(longest_sleep_ns, sleep_ns);
        clock_now_ns += sleep_ns + oversleep_ns;
    }
    spin.returned_ns = clock_now_ns;
    /* The first turn after a sleep is slow. */
    clock_now_ns += sleep_ns > 0 ? 5 * US : turn_ns;
    return sleep_ns > 0;
}

static void unlock(void)
{
    gpuev__spin_note_progress(THREAD);
    gpuev__spin_end_loop(&spin, clock_now_ns);
    spin = (struct gpuev__spin){0};
}

/* Gives how late it ended. */
static int64_t wait_for(int64_t job_ns)
{
    int64_t end_ns = clock_now_ns + job_ns;

    for (int64_t entered_ns = 0; clock_now_ns < end_ns;) {
        if (clock_now_ns - entered_ns >= SECONDS) {
            entered_ns = clock_now_ns;
            HOLDS(!call(GPUEV__CLOCK, ENTRY));
        }
        HOLDS(!yields || !call(GPUEV__YIELD, YIELDING));
        call(GPUEV__CLOCK, LOOP);
    }

    int64_t own_late_ns = clock_now_ns - end_ns;
    if (unlocks)
        unlock();
    worked_ns += job_ns;
    late_ns += own_late_ns;
    clock_now_ns += 5 * US;
    return own_late_ns;
}

static void forget_figures(void)
{
    asleep_ns = longest_sleep_ns = late_ns = worked_ns = sleeps = 0;
}

static int64_t between(int64_t least_ns, int64_t most_ns)
{
    return least_ns + next_random(&dice) % (most_ns - least_ns + 1);
}

/* An adversary ends each job just as a sleep begins, once the job is this old. */
static void wait_for_adversary(int64_t age_ns)
{
    int64_t began_ns = clock_now_ns, looked_ns;

    call(GPUEV__CLOCK, ENTRY);
    do
        looked_ns = clock_now_ns;
    while ((!call(GPUEV__CLOCK, LOOP) || looked_ns < began_ns + age_ns) &&
           looked_ns < began_ns + 2 * age_ns);
    worked_ns += looked_ns - began_ns;
    late_ns += clock_now_ns - looked_ns;
    unlock();
}

TEST_CASES(ON_FAKE, lateness_keeps_within_its_share_of_any_programs_waiting, 2 * 3 * 6)
{
    static const int64_t usual_ns[] = {15 * US, 40 * US, 120 * US, 500 * US, 2 * MS, 6 * MS};
    int64_t job_ns = usual_ns[variant / 6];

    frugal = variant % 2;
    /* A system whose sleeps end very late is paid for too. */
    oversleep_ns = variant / 2 % 3 == 2 ? MS : 8 * US;
    while (worked_ns < 300 * MS) {
        /* Steady jobs first, which earn long sleeps. */
        for (int i = next_random(&dice) % 12; variant / 2 % 3 == 1 && i > 0; i--)
            wait_for(job_ns * 4);
        wait_for_adversary(between(job_ns / 2, job_ns * 3 / 2));
    }
    /* Even a spin is late by up to one turn. */
    int64_t spinning_ns = worked_ns / (job_ns / 2) * turn_ns;
    HOLDS(late_ns <= (frugal ? worked_ns * 2 : worked_ns / 12) + spinning_ns + 2 * oversleep_ns);
    /* A wait that is too short to sleep in earns nothing, and stays as it was. */
    EQUAL(sleeps > 0, frugal || job_ns * (variant / 2 % 3 == 1 ? 4 : 3) > 50 * US);
}

TEST_CASES(ON_FAKE, steady_jobs_are_slept_through_and_end_promptly, 6)
{
    int64_t job_ns = (int64_t[]){200 * US, 1500 * US, 20 * MS}[variant / 2];

    yields = variant % 2;
    for (int i = 0; i < 60; i++)
        wait_for(job_ns);
    forget_figures();
    for (int i = 0; i < 40; i++)
        wait_for(job_ns);
    HOLDS(late_ns < worked_ns / 100);
    HOLDS(asleep_ns > worked_ns * 7 / 10);
    HOLDS(sleeps <= 40L * (job_ns < MS ? 2 : 36));
}

FAKE_TEST(frugal_waits_spin_less)
{
    int64_t spun_ns[2];

    for (int i = 0; i < 2; i++) {
        frugal = i;
        forget_figures();
        for (int job = 0; job < 200; job++)
            wait_for(between(200 * US, 600 * US));
        spun_ns[i] = worked_ns + late_ns - asleep_ns;
    }
    HOLDS(spun_ns[1] < worked_ns / 4 && spun_ns[1] < spun_ns[0] / 2);
}

TEST_CASES(ON_FAKE, calls_that_are_no_spin_never_sleep, 4)
{
    frugal = true;
    for (int i = 0; i < 100000; i++) {
        /* Slow calls; quick pairs; quick calls from changing places; short loops. */
        turn_ns = variant == 0 || (variant == 1 && i % 2) ? 2500 : 400;
        HOLDS(gpuev__spin_call(&spin, GPUEV__CLOCK, THREAD, LOOP + (variant == 2 ? i / 5 % 2 : 0),
                               clock_now_ns, frugal) < 0);
        spin.returned_ns = clock_now_ns;
        clock_now_ns += turn_ns;
        EQUAL(spin.waited_ns, 0);
        if (variant == 3 && i % 10 == 0)
            unlock();
    }
}

FAKE_TEST(driver_that_marks_no_progress_is_not_slowed_either)
{
    unlocks = false;
    for (int i = 0; i < 10000; i++)
        wait_for(between(20 * US, 200 * US));
    HOLDS(late_ns <= worked_ns / 12 + 10000 * turn_ns);
}

TEST_CASES(ON_FAKE, long_wait_is_one_wait_with_short_sleeps, 2)
{
    frugal = variant;
    unlocks = false;
    HOLDS(wait_for(20 * SECONDS) <= 51 * MS);
    gpuev__spin_end_loop(&spin, clock_now_ns);
    HOLDS(longest_sleep_ns <= 50 * MS && sleeps < 5000);
    HOLDS(llabs(spin.waited_ns - worked_ns - late_ns) < MS);
    EQUAL(spin.slept_ns, asleep_ns);
    HOLDS(asleep_ns > worked_ns * 97 / 100);
}

FAKE_TEST(savings_from_long_waits_are_soon_spent)
{
    for (int i = 0; i < 10; i++)
        wait_for(100 * MS);
    forget_figures();
    for (int i = 0; i < 200; i++)
        wait_for_adversary(30 * US);
    HOLDS(late_ns <= 4 * MS + 200 * turn_ns);
}

FAKE_TEST(one_very_late_sleep_is_soon_forgiven)
{
    oversleep_ns = 200 * MS;
    wait_for(2 * MS);
    HOLDS(late_ns > 100 * MS);
    oversleep_ns = 8 * US;
    forget_figures();
    wait_for(200 * MS);
    EQUAL(sleeps, 0);
    wait_for(100 * MS);
    HOLDS(sleeps > 0);
}

TEST_CASES(ON_FAKE, late_sleeps_are_no_debt_while_processors_are_scarce, 3)
{
    for (int i = 0; i < 100; i++)
        HOLDS(!call(GPUEV__CLOCK, LOOP + 1));
    /* The thread is preempted in a spin: briefly, just before the late sleep, or long before. */
    clock_now_ns += variant == 0 ? 100 * US : 3 * MS;
    call(GPUEV__CLOCK, LOOP + 1);
    unlock();
    clock_now_ns += variant == 2 ? SECONDS : 0;
    oversleep_ns = 5 * MS;
    wait_for(2 * MS);
    forget_figures();
    wait_for(2 * MS);
    EQUAL(sleeps > 0, variant == 1);
}

FAKE_TEST(time_in_which_the_process_is_stopped_does_not_count)
{
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 100; i++)
            call(GPUEV__CLOCK, LOOP);
        clock_now_ns += 60 * SECONDS;
    }
    gpuev__spin_end_loop(&spin, clock_now_ns);
    HOLDS(spin.waited_ns > 0 && spin.waited_ns < 10 * SECONDS);
}

/* Launches kernels of 50 us into a queue of 1,000, beside another thread's calls. */
static void launch_for(int64_t duration_ns, int64_t others_interval_ns)
{
    int64_t end_ns = clock_now_ns + duration_ns, room_ns = clock_now_ns, other_ns = clock_now_ns;

    for (forget_figures(); clock_now_ns < end_ns; room_ns += 50 * US) {
        while (clock_now_ns < room_ns)
            call(GPUEV__YIELD, YIELDING);
        HOLDS(clock_now_ns - room_ns < 2 * MS);
        unlock();
        clock_now_ns += 3 * US;
        if (clock_now_ns - other_ns >= others_interval_ns) {
            gpuev__spin_note_progress(OTHER_THREAD);
            other_ns = clock_now_ns;
        }
    }
}

FAKE_TEST(full_queue_is_slept_on_as_long_as_it_holds_up_nobody)
{
    launch_for(SECONDS, 10 * SECONDS);
    HOLDS(asleep_ns > 800 * MS && longest_sleep_ns <= 400 * US);
    launch_for(10 * MS, 0);
    launch_for(SECONDS, 4 * MS);
    HOLDS(sleeps > 0 && longest_sleep_ns <= 4500 * US / 24);
    launch_for(10 * MS, 0);
    launch_for(SECONDS, 100 * US);
    EQUAL(sleeps, 0);
}

static void wait_for_room(int64_t wait_ns)
{
    int64_t end_ns = clock_now_ns + wait_ns;

    while (clock_now_ns < end_ns)
        call(GPUEV__YIELD, YIELDING);
    unlock();
    worked_ns += wait_ns;
    late_ns += clock_now_ns - end_ns;
}

/* Short kernels follow a long one, so the GPU runs dry as soon as a launch is late. */
FAKE_TEST(full_queue_that_empties_at_once_costs_little)
{
    for (int round = 0; round < 100; round++) {
        wait_for_room(2500 * US);
        clock_now_ns += 1100 * US;
    }
    HOLDS(late_ns <= worked_ns / 20 && asleep_ns > worked_ns / 2);
}

FAKE_TEST(full_queue_of_short_kernels_is_not_slept_on)
{
    for (int launch = 0; launch < 10000; launch++)
        wait_for_room(15 * US);
    EQUAL(sleeps, 0);
    wait_for_room(100 * MS);
    EQUAL(longest_sleep_ns, MS);
}
