/* SPDX-License-Identifier: MIT */
/* What a library could do to its host, and gpuev must not. */
#include "../support/harness.h"

#include "../../src/os/spinlock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <sys/resource.h>

/* ---- The primary context ---- */

TEST_CASES(ON_BOTH, passive_guest_does_not_keep_the_hosts_context_alive, 2)
{
    gpuev__cu_context context;
    gpuev_event *event;

    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    OK(gpuev_event_new_recorded(&event, NULL, GPUEV_PASSIVE));
    if (variant)
        OK(gpuev_device_release(0)); /* it has none to drop */
    HOLDS(primary_is_active(0));
    CU(cuDevicePrimaryCtxRelease_v2(0));
    HOLDS(!primary_is_active(0));
    GIVES(gpuev_event_query(event), GPUEV_ERR_LOST);
    gpuev_event_free(event);
}

FAKE_TEST(passive_guest_with_no_reset_guard_keeps_the_context)
{
    gpu_start(0);
    fake->fail_all(CALL_cuCtxGetId, 801);

    gpuev_event *event;
    OK(gpuev_event_new(&event, 0, GPUEV_PASSIVE));
    CU(cuDevicePrimaryCtxRelease_v2(0));
    OK(gpuev_event_record(event, NULL));
    gpuev_event_free(event);
    OK(gpuev_device_release(0));
    HOLDS(!primary_is_active(0));
}

static void make_for_device(int index)
{
    gpuev_event *event;

    (void)index;
    OK(gpuev_event_new(&event, 0, 0));
    gpuev_event_free(event);
}

TEST(release_drops_our_one_reference_and_no_other)
{
    gpuev__cu_context context;
    gpuev_event *event;

    OK(gpuev_device_release(7));
    in_threads(4, make_for_device);
    CU(cuDevicePrimaryCtxReset_v2(0));
    make_for_device(0);
    OK(gpuev_device_release(0));
    HOLDS(!primary_is_active(0));

    /* A passive event first, so that the context is known and yet not held. */
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    OK(gpuev_event_new(&event, 0, GPUEV_PASSIVE));
    gpuev_event_free(event);
    make_for_device(0);
    CU(cuDevicePrimaryCtxRelease_v2(0));
    HOLDS(primary_is_active(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    for (int i = 0; i < 2; i++)
        OK(gpuev_device_release(0));
    HOLDS(primary_is_active(0));

    OK(gpuev_device_release(GPUEV_DEVICE_HOST));
    GIVES(gpuev_device_release(GPUEV_DEVICE_CURRENT), GPUEV_ERR_INVALID);
    GIVES(gpuev_device_release(1000), GPUEV_ERR_INVALID);
    IN_CHILD
    {
        GIVES(gpuev_device_release(0), GPUEV_ERR_FORKED);
    }
}

static void retain_during_a_release_that_fails(enum fake_call call, bool after)
{
    if (call == CALL_cuDevicePrimaryCtxRelease_v2 && after) {
        fake->set_hook(NULL);
        fake->fail_all(call, 0);
        make_for_device(0);
    }
}

FAKE_TEST(failed_release_leaves_one_reference_whatever_overlaps_it)
{
    make_for_device(0);
    fake->fail_all(CALL_cuDevicePrimaryCtxRelease_v2, 999);
    fake->set_hook(retain_during_a_release_that_fails);
    GIVES(gpuev_device_release(0), GPUEV_ERR_DRIVER);
    HOLDS(primary_is_active(0));
    OK(gpuev_device_release(0));
    HOLDS(!primary_is_active(0));
}

/* ---- Priorities ---- */

static gpuev__spinlock contended;
static atomic_long times_asleep;

static void *contend(void *unused)
{
    struct rusage before, after;

    getrusage(RUSAGE_THREAD, &before);
    gpuev__spin_lock(&contended);
    getrusage(RUSAGE_THREAD, &after);
    times_asleep = after.ru_nvcsw - before.ru_nvcsw;
    gpuev__spin_unlock(&contended);
    return unused;
}

/* A real-time thread that only spun or yielded would keep the holder off its core for ever. */
BARE_TEST(thread_that_waits_long_for_a_lock_sleeps)
{
    for (int i = 0; i < 50 && times_asleep < 10; i++) {
        gpuev__spin_lock(&contended);

        pthread_t thread = spawn(contend, NULL);
        sleep_ns(50 * MS);
        gpuev__spin_unlock(&contended);
        join(thread);
    }
    HOLDS(times_asleep >= 10);
}

/* ---- Forks ---- */

static pthread_mutex_t logger = PTHREAD_MUTEX_INITIALIZER;
static sem_t logging, forking, forked;

static void lock_logger(void)
{
    sem_post(&forking);
    pthread_mutex_lock(&logger);
}

static void unlock_logger(void)
{
    pthread_mutex_unlock(&logger);
}

static gpuev_queue *made_during_the_fork;

static void *log_with_gpuev(void *unused)
{
    gpuev_event *event;

    pthread_mutex_lock(&logger);
    sem_post(&logging);
    sem_wait(&forking);
    HOLDS(*description());
    gpuev_trace_set(NULL, NULL);
    OK(gpuev_queue_new(&made_during_the_fork));
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    pthread_mutex_unlock(&logger);
    sem_wait(&forked);
    return unused;
}

/* The call during the fork may be gpuev's very first. */
TEST_CASES(ON_NO_DRIVER, no_call_waits_for_a_fork, 2)
{
    HOLDS(sem_init(&logging, 0, 0) == 0 && sem_init(&forking, 0, 0) == 0 &&
          sem_init(&forked, 0, 0) == 0);
    EQUAL(pthread_atfork(lock_logger, unlock_logger, unlock_logger), 0);
    setenv("GPUEV_MODE", "off", 1);
    if (variant)
        HOLDS(*description());

    pthread_t thread = spawn(log_with_gpuev, NULL);
    sem_wait(&logging);
    IN_CHILD
    {
        GIVES(gpuev_queue_add(made_during_the_fork, NULL, NULL), GPUEV_ERR_FORKED);
    }
    sem_post(&forked);
    join(thread);
    gpuev_queue_free(made_during_the_fork);
}

FAKE_TEST(daemon_keeps_the_file_that_took_the_queues_number)
{
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));

    int fd = gpuev_queue_fd(queue);
    IN_CHILD
    {
        EQUAL(dup2(STDERR_FILENO, fd), fd);
        gpuev_queue_free(queue);
        HOLDS(fcntl(fd, F_GETFD) >= 0);
    }
    gpuev_queue_free(queue);
}

/* ---- The calling thread ---- */

static void *use_for_the_first_time(void *gpu)
{
    gpuev_event *event;

    OK(gpuev_event_new_recorded(&event, NULL, 0));
    HOLDS(!event == !gpu && *description());
    OK(gpuev_event_wait(event, AMPLE_NS));
    gpuev_event_free(event);
    return NULL;
}

static void use_on_a_small_stack(bool gpu)
{
    pthread_attr_t attributes;
    pthread_t thread;

    /* The sanitizers, and some processors, need more. */
    pthread_attr_init(&attributes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    EQUAL(pthread_attr_setstacksize(&attributes,
                                    PTHREAD_STACK_MIN > 16384 ? PTHREAD_STACK_MIN : 16384),
          0);
#endif
    EQUAL(pthread_create(&thread, &attributes, use_for_the_first_time, gpu ? &thread : NULL), 0);
    join(thread);
}

TEST(first_use_in_a_gpu_program_fits_a_small_stack)
{
    gpu_start(0);
    use_on_a_small_stack(true);
}

TEST_CASES(ON_NO_DRIVER, search_fits_a_small_stack, 2)
{
    if (variant)
        setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    use_on_a_small_stack(variant);
}

static void change_errno_and_test_cancel(enum fake_call call, bool after)
{
    if (call == CALL_cuEventDestroy_v2 && !after) {
        errno = EIO;
        pthread_testcancel();
    }
}

static void *free_everything_though_cancelled(void *finished)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0), *pooled;
    gpuev_pool *pool;
    gpuev_queue *queue;

    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_queue_new(&queue));
    OK(gpuev_pool_record(pool, stream.handle, &pooled));
    OK(gpuev_queue_add(queue, NULL, NULL));
    OK(gpuev_queue_add(queue, event, &queue));
    fake->set_hook(change_errno_and_test_cancel);
    pthread_cancel(pthread_self());
    EQUAL(gpuev_queue_forget(queue, &queue), 1);

    errno = EDOM;
    gpuev_event_free(event);
    gpuev_event_free(pooled);
    gpuev_pool_free(pool);
    gpuev_queue_free(queue);
    *(bool *)finished = errno == EDOM;
    return NULL;
}

FAKE_TEST(frees_keep_errno_and_are_no_cancellation_points)
{
    bool finished = false;

    join(spawn(free_everything_though_cancelled, &finished));
    HOLDS(finished && !heap_blocks());
}

/* The sanitizers lose track of a thread that is unwound. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static void *wait_until_cancelled(void *event)
{
    gpuev_event *events[40] = {event};

    pthread_cancel(pthread_self());
    OK(gpuev_wait_all(events, COUNT(events), GPUEV_FOREVER));
    return NULL;
}

FAKE_TEST(cancelled_wait_leaves_nothing_behind)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);

    join(spawn(wait_until_cancelled, event));
    EQUAL(heap_blocks(), 1);
    OK(gpuev_event_record(event, stream.handle));
    gpuev_event_free(event);
}
#endif

/* To the library, a descriptor that is no timer looks as a sandbox's refusal does. */
FAKE_TEST(timer_that_cannot_be_set_is_an_error_and_no_stall)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    gpuev_queue *queue, *empty;
    gpuev_completion done;
    size_t count;
    int ends[2];

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_new(&empty));
    OK(gpuev_queue_add(queue, event, NULL));
    HOLDS(pipe(ends) == 0 && dup2(ends[0], gpuev_queue_fd(queue)) >= 0 &&
          dup2(ends[0], gpuev_queue_fd(empty)) >= 0);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, GPUEV_FOREVER), GPUEV_ERR_SYSTEM);
    SAYS("timerfd_settime");
    SAYS("leave the queue's descriptor open");
    GIVES(gpuev_queue_add(empty, event, NULL), GPUEV_ERR_SYSTEM);
    GIVES(gpuev_queue_add(empty, NULL, NULL), GPUEV_ERR_SYSTEM);
    EQUAL(gpuev_queue_size(empty), 0);
    stream_release(&stream);
    OK(drain_one(queue).status);
    gpuev_queue_free(queue);
    gpuev_queue_free(empty);
    gpuev_event_free(event);
    EQUAL(heap_blocks(), 0);
}
