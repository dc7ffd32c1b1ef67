/* SPDX-License-Identifier: MIT */
/* What is particular to Linux: epoll, close-on-exec and timer slack. */
#include "../support/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

FAKE_TEST(queue_has_a_descriptor_and_no_handle)
{
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));

    int fd = gpuev_queue_fd(queue);
    EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
    HOLDS(!gpuev_queue_handle(queue));
    SAYS("gpuev_queue_fd");
    gpuev_queue_free(queue);
    EQUAL(fcntl(fd, F_GETFD), -1);
}

/* A daemon may have closed its standard input. */
FAKE_TEST(queue_may_have_descriptor_zero)
{
    gpuev_queue *queue;

    close(0);
    OK(gpuev_queue_new(&queue));
    blank_last_error();
    EQUAL(gpuev_queue_fd(queue), 0);
    HOLDS(!said_why());
    gpuev_queue_free(queue);
    EQUAL(fcntl(0, F_GETFD), -1);
}

/* Counting the times that it gave up the CPU does not depend on the speed of the machine. */
FAKE_TEST(drain_sleeps_while_it_waits)
{
    struct rusage before, after;
    gpuev_completion done;
    gpuev_queue *queue;
    size_t count;

    OK(gpuev_queue_new(&queue));
    getrusage(RUSAGE_THREAD, &before);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 50 * MS), GPUEV_PENDING);
    getrusage(RUSAGE_THREAD, &after);
    HOLDS(after.ru_nvcsw > before.ru_nvcsw);
    gpuev_queue_free(queue);
}

FAKE_TEST(loop_that_reads_the_descriptor_is_woken_again)
{
    gpuev_queue *queue;
    uint64_t rings;

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, NULL, NULL));
    HOLDS(queue_is_ringing(queue, 5000));
    EQUAL(read(gpuev_queue_fd(queue), &rings, sizeof rings), sizeof rings);
    HOLDS(queue_is_ringing(queue, 5000));
    gpuev_queue_free(queue);
}

TEST(edge_triggered_loop_gets_every_entry)
{
    struct stream streams[2] = {start(), stream_new()};
    struct epoll_event watch = {.events = EPOLLIN | EPOLLET};
    int loop = epoll_create1(0);
    size_t delivered = 0, count;
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    EQUAL(epoll_ctl(loop, EPOLL_CTL_ADD, gpuev_queue_fd(queue), &watch), 0);
    for (int i = 0; i < 40; i++) {
        stream_run(&streams[i % 2], 200 * US);

        gpuev_event *event = recorded(&streams[i % 2], 0);
        OK(gpuev_queue_add(queue, event, NULL));
        gpuev_event_free(event);
    }
    for (gpuev_completion done[3]; gpuev_queue_size(queue) > 0; delivered += count) {
        EQUAL(epoll_wait(loop, &watch, 1, 30000), 1);
        HOLDS(gpuev_queue_drain(queue, done, 3, &count, 0) >= 0);
    }
    EQUAL(delivered, 40);
    gpuev_queue_free(queue);
}

FAKE_TEST(queue_with_no_loop_delivers_one_by_one_without_ringing_again)
{
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < 4; i++)
        OK(gpuev_queue_add(queue, NULL, NULL));
    simulation.now_ns = SECONDS;
    OK(drain_one(queue).status);
    EQUAL(simulation.alarm_ns, 0);

    HOLDS(queue_is_ringing(queue, 0));
    OK(drain_one(queue).status);
    HOLDS(simulation.alarm_ns >= SECONDS);
    gpuev_queue_free(queue);
}

static atomic_bool saw_no_slack;

static void note_slack(int number)
{
    (void)number;
    if (prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L) <= 1)
        saw_no_slack = true;
}

static void *interrupt_until_seen(void *sleeper)
{
    for (; !saw_no_slack; sleep_ns(MS))
        pthread_kill(*(pthread_t *)sleeper, SIGUSR1);
    return NULL;
}

/* The kernel may end a sleep late by the thread's slack, which a signal handler can read. */
FAKE_TEST(timer_slack_does_not_stretch_a_drains_timeout)
{
    pthread_t self = pthread_self();
    gpuev_completion done;
    gpuev_queue *queue;
    size_t count;

    OK(gpuev_queue_new(&queue));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_slack}, NULL);

    pthread_t thread = spawn(interrupt_until_seen, &self);
    for (int i = 0; i < 100 && !saw_no_slack; i++)
        GIVES(gpuev_queue_drain(queue, &done, 1, &count, 20 * MS), GPUEV_PENDING);
    HOLDS(saw_no_slack);
    join(thread);
    gpuev_queue_free(queue);
}

static bool note_slack_and_stop(void *slack)
{
    *(int *)slack = prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L);
    return true;
}

TEST(timer_slack_is_left_as_found)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    gpuev_queue *queue;
    gpuev_completion completion;
    size_t count;

    prctl(PR_SET_TIMERSLACK, 77777L, 0L, 0L, 0L);

    int slack = prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L), in_callback = 0;
    OK(gpuev_queue_new(&queue));
    GIVES(gpuev_event_wait(event, 2 * MS), GPUEV_PENDING);
    GIVES(gpuev_queue_drain(queue, &completion, 1, &count, 2 * MS), GPUEV_PENDING);
    GIVES(gpuev_wait_interruptible(&event, 1, AMPLE_NS, NULL, note_slack_and_stop, &in_callback),
          GPUEV_PENDING);
    EQUAL(in_callback, slack);
    EQUAL(prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L), slack);
    stream_finish(&stream);
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}
