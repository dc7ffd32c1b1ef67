/* SPDX-License-Identifier: MIT */
/* Descriptors and memory that run out, system calls that are refused, and signals that never stop.
 */
#include "../support/harness.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

BARE_TEST(running_out_of_descriptors_is_explained_and_curable)
{
    struct rlimit limit;
    gpuev_queue *queue;

    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    EQUAL(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = 64;
    EQUAL(setrlimit(RLIMIT_NOFILE, &limit), 0);

    int first = dup(2), last = first;
    for (int fd = first; fd >= 0; fd = dup(2))
        last = fd;
    GIVES(gpuev_queue_new(&queue), GPUEV_ERR_SYSTEM);
    SAYS("descriptors");
    HOLDS(!queue && !heap_blocks());
    EQUAL(gpuev_probe(0), GPUEV_STATE_BAD_DRIVER);
    SAYS(strerror(EMFILE));

    HOLDS(close(first) == 0 && close(last) == 0);
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
}

TEST_CASES(ON_FAKE, refused_timer_is_explained_and_adds_no_entry, 7)
{
    static const struct {
        int error;
        const char *remedy;
    } cases[] = {{EPERM, "seccomp"},          {EACCES, "seccomp"},
                 {ENOSYS, "seccomp"},         {EBADF, "descriptor open"},
                 {EINVAL, "descriptor open"}, {ENOMEM, "free some memory"},
                 {EAGAIN, "free some memory"}};
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    simulation.alarm_error = cases[variant].error;
    GIVES(gpuev_queue_add(queue, NULL, NULL), GPUEV_ERR_SYSTEM);
    SAYS(cases[variant].remedy);
    EQUAL(gpuev_queue_size(queue), 0);
    simulation.alarm_error = 0;
    OK(gpuev_queue_add(queue, NULL, &queue));
    HOLDS(drain_one(queue).user == &queue && gpuev_queue_size(queue) == 0);
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
}

/* Each event is on a stream of its own, so every table has to grow. */
FAKE_TEST(long_lists_and_queues_survive_each_failed_allocation)
{
    enum { FEW = 8, MANY = 40 };
    struct stream streams[MANY];
    gpuev_event *events[MANY];
    gpuev_queue *queue;
    gpuev_status status;
    long nth, refusals = 0;

    for (int i = 0; i < MANY; i++)
        streams[i] = start();
    for (int i = 0; i < MANY; i++)
        events[i] = held(&streams[i], 0);

    long allocations = heap_allocations();
    GIVES(gpuev_wait_all(events, FEW, MS), GPUEV_PENDING);
    EQUAL(heap_allocations(), allocations);
    for (nth = 1; heap_fail_nth(nth), (status = gpuev_wait_all(events, MANY, MS)) < 0; nth++) {
        EQUAL(status, GPUEV_ERR_NO_MEMORY);
        EQUAL(heap_blocks(), MANY);
    }
    HOLDS(status == GPUEV_PENDING && nth > 3);
    heap_fail_nth(0);

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < MANY; i++) {
        for (nth = 1; heap_fail_nth(nth), (status = gpuev_queue_add(queue, events[i], NULL)) < 0;
             nth++) {
            EQUAL(status, GPUEV_ERR_NO_MEMORY);
            EQUAL(gpuev_queue_size(queue), i);
            refusals++;
        }
        heap_fail_nth(0);
        EQUAL(gpuev_queue_size(queue), i + 1);
    }
    HOLDS(refusals > MANY);
    for (int i = 0; i < MANY; i++) {
        stream_finish(&streams[i]);
        EQUAL(drain_one(queue).status, GPUEV_OK);
        gpuev_event_free(events[i]);
    }
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
}

static atomic_int signals;
static atomic_bool stop;

static void count_signal(int number)
{
    signals += number == SIGUSR1;
}

static void *rain(void *target)
{
    while (!stop) {
        pthread_kill(*(pthread_t *)target, SIGUSR1);
        sleep_ns(50 * US);
    }
    return NULL;
}

TEST(signals_neither_end_nor_restart_a_wait)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    gpuev_queue *queue;
    gpuev_completion done;
    size_t count;
    pthread_t self = pthread_self();

    OK(gpuev_queue_new(&queue));
    EQUAL(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL), 0);

    pthread_t cloud = spawn(rain, &self);
    while (signals < 100) {
        int64_t began_ns = now_ns();

        GIVES(gpuev_event_wait(event, 30 * MS), GPUEV_PENDING);
        HOLDS(now_ns() - began_ns >= 30 * MS);
        GIVES(gpuev_queue_drain(queue, &done, 1, &count, 30 * MS), GPUEV_PENDING);
        HOLDS(now_ns() - began_ns >= 60 * MS);
    }

    pthread_t releaser = release_soon(&stream);
    OK(gpuev_event_wait(event, GPUEV_FOREVER));
    EQUAL(stream_last(&stream), 1);
    stop = true;
    join(cloud);
    join(releaser);
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}

FAKE_TEST(drain_does_not_spin_when_it_cannot_poll)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, GPUEV_FRUGAL);
    gpuev_completion done;
    gpuev_queue *queue;
    struct rlimit before;
    size_t count;

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, event, NULL));
    getrlimit(RLIMIT_NOFILE, &before);
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}), 0);

    gpuev_status status = gpuev_queue_drain(queue, &done, 1, &count, 200 * MS);
    setrlimit(RLIMIT_NOFILE, &before);
    EQUAL(status, GPUEV_PENDING);
    HOLDS(fake->calls(CALL_cuEventQuery) < 2 * 2000L);
    stream_finish(&stream);
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}
