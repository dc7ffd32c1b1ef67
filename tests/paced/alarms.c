/* SPDX-License-Identifier: MIT */
/* Alarms: functions that are called when one of the driver's waits lasts too long. */
#include "paced.h"

static struct heard {
    int late, ended;
    int64_t late_ns, ended_ns, simulated_ns;
    pthread_t thread;
} heard[17];

static void hear(int64_t waited_ns, bool ended, void *user)
{
    struct heard *own = user;

    ++*(ended ? &own->ended : &own->late);
    *(ended ? &own->ended_ns : &own->late_ns) = waited_ns;
    if (!ended)
        own->simulated_ns = simulation.now_ns - SECONDS;
    own->thread = pthread_self();
}

BARE_TEST(alarm_needs_a_function_and_no_driver)
{
    GIVES(gpuev_pace_alarm(SECONDS, NULL, NULL), GPUEV_ERR_INVALID);
    for (int i = 0; i < COUNT(heard); i++)
        OK(gpuev_pace_alarm(SECONDS, hear, &heard[i]));
}

#if CAN_PACE
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

TEST(each_alarm_rings_once_in_the_waiting_thread_and_again_at_the_end)
{
    struct stream stream = start_spinning();

    stream_run(&stream, 0);
    stream_finish(&stream);
    OK(gpuev_pace_alarm(0, hear, &heard[0]));
    OK(gpuev_pace_alarm(AMPLE_NS, hear, &heard[1]));
    OK(gpuev_pace_alarm(LONG_WAIT_NS / 2, hear, &heard[1]));
    OK(gpuev_pace_alarm(AMPLE_NS, hear, &heard[2]));
    OK(gpuev_pace_alarm(MS, hear, &heard[3]));
    OK(gpuev_pace_alarm(GPUEV_FOREVER, hear, &heard[3]));
    OK(gpuev_pace_alarm(GPUEV_FOREVER, hear, &heard[4]));
    for (int round = 1; round <= 2; round++) {
        expect_paced_sync(&stream);
        for (int i = 0; i < 5; i++) {
            EQUAL(heard[i].late, i < 2 ? round : 0);
            EQUAL(heard[i].ended, i < 2 ? round : 0);
        }
    }
    HOLDS(pthread_equal(heard[1].thread, pthread_self()));
    HOLDS(heard[1].late_ns >= LONG_WAIT_NS / 2 && heard[1].ended_ns >= LONG_WAIT_NS);
}

TEST_CASES(ON_FAKE, alarm_rings_within_a_tenth_of_a_second, 2)
{
    struct stream stream = start_spinning();

    simulation.now_ns = SECONDS;
    OK(gpuev_pace_driver(variant ? GPUEV_FRUGAL : 0));
    OK(gpuev_pace_alarm(600 * SECONDS, hear, &heard[0]));
    OK(gpuev_pace_alarm(600 * SECONDS, release_stream, &stream));
    stream_hold(&stream);
    CU(cuStreamSynchronize(stream.handle));
    EQUAL(heard[0].late, 1);
    HOLDS(heard[0].late_ns >= 600 * SECONDS && heard[0].simulated_ns >= heard[0].late_ns);
    HOLDS(heard[0].simulated_ns < 600 * SECONDS + 100 * MS);
}

TEST(progress_rings_no_alarm)
{
    struct stream stream = start_spinning();

    OK(gpuev_pace_alarm(SECONDS, hear, &heard[0]));
    /* Back-to-back waits, and then a full queue that moves. */
    for (int64_t end_ns = now_ns() + 1100 * MS; now_ns() < end_ns;) {
        stream_run(&stream, 20 * MS);
        CU(cuStreamSynchronize(stream.handle));
    }
    for (int64_t end_ns = now_ns() + 1200 * MS; now_ns() < end_ns;)
        stream_run(&stream, 100 * US);
    HOLDS(is_slowed_down() || totals().waited_ns > SECONDS / 10);
    stream_finish(&stream);
    EQUAL(heard[0].late, 0);
}

static void stop_the_process(int64_t waited_ns, bool ended, void *unused)
{
    (void)waited_ns, (void)unused;
    if (!ended)
        raise(SIGSTOP);
}

TEST(stopped_process_rings_no_alarm)
{
    int status = 0;

    if (is_slowed_down())
        return; /* the rule itself is tested in spin.c */

    pid_t child = fork();
    if (child == 0) {
        struct stream stream = start_spinning();

        OK(gpuev_pace_alarm(LONG_WAIT_NS / 2, stop_the_process, NULL));
        OK(gpuev_pace_alarm(SECONDS, hear, &heard[0]));
        hold_for_a_long_wait(&stream);
        CU(cuStreamSynchronize(stream.handle));
        _exit(heard[0].late);
    }
    while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
        heard[0].late++;
        sleep_ns(1100 * MS);
        kill(child, SIGCONT);
    }
    HOLDS(heard[0].late > 0 && status == 0);
}

static struct stream other_stream;

static void misbehave(int64_t waited_ns, bool ended, void *user)
{
    long sleeps = simulation.sleeps;

    hear(waited_ns, ended, user);
    stream_run(&other_stream, 30 * MS);
    CU(cuStreamSynchronize(other_stream.handle));
    EQUAL(simulation.sleeps, sleeps);
    errno = EIO;
}

FAKE_TEST(what_an_alarm_does_is_no_part_of_the_wait)
{
    struct stream stream = start_spinning();

    other_stream = stream_new();
    OK(gpuev_pace_alarm(MS, misbehave, &heard[0]));
    expect_paced_sync(&stream);
    HOLDS(heard[0].late == 1 && heard[0].ended == 1);
    hold_for_a_long_wait(&stream);
    errno = 0;
    CU(cuStreamSynchronize(stream.handle));
    EQUAL(errno, 0);
}

FAKE_TEST(sixteen_alarms_fit)
{
    struct stream stream = start_spinning();

    hold_for_a_long_wait(&stream);
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 15; i++)
            OK(gpuev_pace_alarm(MS, hear, &heard[i]));
    GIVES(gpuev_pace_alarm(MS, hear, &heard[15]), GPUEV_ERR_NO_MEMORY);
    SAYS("16 alarms");
    expect_paced_sync(&stream);
    HOLDS(heard[14].ended == 1 && heard[15].late == 0);
}
#endif
