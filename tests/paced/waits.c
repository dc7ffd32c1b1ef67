/* SPDX-License-Identifier: MIT */
/* Each of the driver's waits, paced, and what its host may notice of that. */
#include "paced.h"

#if CAN_PACE
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/time.h>

enum { STREAM_SYNC, DEVICE_SYNC, EVENT_SYNC, COPY, FREE, FULL_QUEUE, OUR_EVENT_SYNC, KINDS };

TEST_CASES(ON_BOTH, every_kind_of_wait_sleeps_and_waits_in_full, 2 * KINDS)
{
    unsigned long long memory;
    gpuev__cu_event event;
    gpuev_event *ours = NULL;
    char pageable[4];

    if (variant % 2) {
        OK(gpuev_pace_driver(GPUEV_REQUIRE_GPU));
        EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    }

    struct stream stream = start_spinning();
    CU(cuMemAlloc_v2(&memory, 4));
    CU(cuEventCreate(&event, 0));
    OK(gpuev_pace_driver(GPUEV_CUDA));
    steady_the_clock();
    hold_for_a_long_wait(&stream);
    CU(cuEventRecord(event, stream.handle));

    gpuev_totals before = totals();
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    switch (variant / 2) {
    case STREAM_SYNC:
        CU(cuStreamSynchronize(stream.handle));
        break;
    case DEVICE_SYNC:
        CU(cuCtxSynchronize());
        break;
    case EVENT_SYNC:
        CU(cuEventSynchronize(event));
        break;
    case COPY:
        CU(cuMemcpyDtoHAsync_v2(pageable, memory, 4, stream.handle));
        break;
    case FREE:
        CU(cuMemFree_v2(memory));
        break;
    case FULL_QUEUE:
        while (stream_last(&stream) == 0)
            stream_run(&stream, 0);
        break;
    default:
        ours = recorded(&stream, 0);
        OK(gpuev_event_sync(ours));
    }
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;

    gpuev_totals after = totals();
    HOLDS(stream_last(&stream) >= 1 && after.waits > before.waits);
    HOLDS(after.waited_ns - before.waited_ns >= LONG_WAIT_NS && after.slept_ns > before.slept_ns);
    /* What is counted as slept took no CPU time. */
    HOLDS(is_slowed_down() || variant / 2 == FULL_QUEUE ||
          cpu_ns < after.waited_ns - before.waited_ns - (after.slept_ns - before.slept_ns) / 2);
    gpuev_event_free(ours);
}

TEST(wait_that_yields_in_each_turn_sleeps_too)
{
    enum { SCHEDULE_BY_YIELDING = 2 };
    gpuev__cu_context context;

    setenv("FAKE_CUDA_WAITS", "yield", 1);
    CU(cuInit(0));
    CU(cuCtxCreate_v2(&context, fake ? 0 : SCHEDULE_BY_YIELDING, 0));

    struct stream stream = stream_new();
    expect_paced_sync(&stream);
}

/* On a simulated clock, which counts the sleeps exactly. */
FAKE_TEST(frugal_waits_sleep_less_often_and_stay_frugal)
{
    struct stream stream = start_spinning();
    long sleeps[3];

    simulation.now_ns = SECONDS;
    for (int i = 0; i < 3; i++) {
        OK(gpuev_pace_driver(i == 1 ? GPUEV_FRUGAL : 0));
        hold_for_a_long_wait(&stream);
        /* Each outlasts the history, which then has no say in the later part. */
        OK(gpuev_pace_alarm(MS << (2 * i + 4), release_stream, &stream));
        sleeps[i] = -simulation.sleeps;
        CU(cuStreamSynchronize(stream.handle));
        sleeps[i] += simulation.sleeps;
    }
    HOLDS(sleeps[1] > 0 && sleeps[1] < sleeps[0] / 2 && sleeps[2] > 0 && sleeps[2] < sleeps[0] / 2);
}

TEST(calls_that_do_not_wait_never_sleep)
{
    struct stream stream = start_spinning();
    unsigned long long memory;
    gpuev__cu_event event;

    OK(gpuev_pace_driver(GPUEV_FRUGAL));
    CU(cuEventCreate(&event, 0));
    stream_run(&stream, 0);
    stream_finish(&stream);

    gpuev_totals before = totals();
    for (int i = 0; i < 1000; i++)
        CU(cuStreamSynchronize(stream.handle));
    stream_hold(&stream);
    for (int i = 0; i < 300; i++) {
        stream_run(&stream, 0);
        CU(cuEventRecord(event, stream.handle));
        EQUAL(cu.cuEventQuery(event), GPUEV__CU_PENDING);
        EQUAL(cu.cuStreamQuery(stream.handle), GPUEV__CU_PENDING);
        if (fake && i % 30 == 0)
            CU(cuMemAlloc_v2(&memory, 4));
    }
    EQUAL(totals().slept_ns, before.slept_ns);
    EQUAL(totals().waits, before.waits);
    stream_finish(&stream);
}

TEST(our_own_waits_are_not_paced_twice)
{
    struct stream stream = start_spinning();

    OK(gpuev_pace_driver(0));
    stream_run(&stream, 0);
    stream_finish(&stream);

    gpuev_event *event = held(&stream, 0);
    gpuev_totals before = totals();
    GIVES(gpuev_event_wait(event, 20 * MS), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(stream.handle, 0, 20 * MS), GPUEV_PENDING);
    GIVES(gpuev_device_sync(0, 0, 20 * MS), GPUEV_PENDING);

    pthread_t releaser = release_soon(&stream);
    OK(gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER));
    join(releaser);
    EQUAL(totals().slept_ns, before.slept_ns);
    gpuev_event_free(event);
}

TEST(kernel_fault_ends_a_paced_wait)
{
    struct stream stream = start_spinning();

    steady_the_clock();
    stream_fault(&stream);
    OK(gpuev_pace_alarm(LONG_WAIT_NS, release_stream, &stream));
    EQUAL(cu.cuStreamSynchronize(stream.handle), 700);
}

static struct stream shared_stream;
static atomic_int waiters_done;

static void *wait_in_driver(void *unused)
{
    gpu_start(0);
    CU(cuStreamSynchronize(shared_stream.handle));
    EQUAL(stream_last(&shared_stream), shared_stream.launched);
    waiters_done++;
    return unused;
}

/* Where a spin may go unrecognised, no alarm can be counted on. */
static void release_after_a_long_wait(void)
{
    OK(gpuev_pace_alarm(LONG_WAIT_NS, release_stream, &shared_stream));
    if (is_slowed_down())
        join(release_soon(&shared_stream));
}

TEST(wait_that_is_under_way_is_paced_from_then_on)
{
    shared_stream = start_spinning();
    stream_hold(&shared_stream);

    pthread_t waiter = spawn(wait_in_driver, NULL);
    sleep_ns(50 * MS);
    EQUAL(waiters_done, 0);
    release_after_a_long_wait();
    join(waiter);
    HOLDS(is_slowed_down() || totals().slept_ns > 0);
}

static void run_jobs(int index)
{
    gpu_start(0);

    struct stream stream = stream_new();
    OK(gpuev_pace_driver(index % 2 ? 0 : GPUEV_REQUIRE_GPU));
    for (int i = 0; i < 10; i++) {
        uint32_t number = stream_run(&stream, (1 + (i + index) % 5) * MS);

        CU(cuStreamSynchronize(stream.handle));
        EQUAL(stream_last(&stream), number);
    }
}

TEST(threads_may_ask_for_pacing_and_wait_all_at_once)
{
    start_spinning();
    in_threads(16, run_jobs);
    HOLDS(is_slowed_down() || totals().slept_ns > 0);
}

static void *wait_once(void *stream)
{
    gpu_start(0);
    expect_paced_sync(stream);
    return NULL;
}

/* There are fewer places for waits than this, so each must be given back. */
FAKE_TEST(threads_that_come_and_go_leave_nothing_behind)
{
    enum { THREADS = 1500, STACK = 256 << 10 };
    struct stream stream = start_spinning();
    char *stacks = aligned_alloc(65536, (THREADS << 12) / 65536 * 65536 + 65536 + 8 * STACK);
    pthread_attr_t attributes;
    pthread_t thread;

    simulation.now_ns = SECONDS;
    OK(gpuev_pace_driver(GPUEV_FRUGAL));
    pthread_attr_init(&attributes);
    for (int i = 0; i < (is_slowed_down() ? 3 : THREADS); i++) {
        /* A thread is known by an address in its stack, so each gets another. */
        EQUAL(pthread_attr_setstack(&attributes, stacks + (i << 12), (size_t)8 * STACK), 0);
        EQUAL(pthread_create(&thread, &attributes, wait_once, &stream), 0);
        join(thread);
    }
    pthread_attr_destroy(&attributes);
    free(stacks);
}

static atomic_int signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

TEST(signals_errno_and_timer_slack_are_left_alone)
{
    struct stream stream = start_spinning();

    OK(gpuev_pace_driver(0));
    prctl(PR_SET_TIMERSLACK, 77777L, 0L, 0L, 0L);

    int slack = prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    steady_the_clock();
    hold_for_a_long_wait(&stream);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    errno = EDOM;
    CU(cuStreamSynchronize(stream.handle));

    int error = errno;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    EQUAL(error, EDOM);
    EQUAL(prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L), slack);
    HOLDS(stream_last(&stream) == 1 && totals().slept_ns > 0 && (signals > 0 || is_slowed_down()));
}

static void *wait_with_cancellation_pending(void *stream)
{
    int state = -1;

    gpu_start(0);
    steady_the_clock();
    hold_for_a_long_wait(stream);
    pthread_cancel(pthread_self());
    if (cu.cuStreamSynchronize(((struct stream *)stream)->handle) == 0)
        waiters_done++;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    EQUAL(state, PTHREAD_CANCEL_ENABLE);
    return NULL;
}

TEST(sleep_in_the_driver_is_no_cancellation_point)
{
    struct stream stream = start_spinning();
    void *result = NULL;

    pthread_join(spawn(wait_with_cancellation_pending, &stream), &result);
    HOLDS(result != PTHREAD_CANCELED && waiters_done == 1 && totals().slept_ns > 0);
}

TEST(fork_beside_a_paced_wait_is_harmless)
{
    shared_stream = start_spinning();
    OK(gpuev_pace_driver(0));
    stream_hold(&shared_stream);

    pthread_t waiter = spawn(wait_in_driver, NULL);
    sleep_ns(20 * MS);
    for (int i = 0; i < 10; i++) {
        IN_CHILD
        {
            OK(gpuev_pace_driver(0));
            EQUAL(cu.cuInit(0), GPUEV__CU_NOT_INITIALIZED);
        }
    }
    EQUAL(waiters_done, 0);
    release_after_a_long_wait();
    join(waiter);
}
#endif
