/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

static void use_the_gpu(void)
{
    gpuev_event *event = new_event(0);

    OK(gpuev_event_record(event, NULL));
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
}

static void expect_no_silent_fallback(void)
{
    gpuev_event *event;

    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_FORKED);
    SAYS("exec in the child");
    GIVES(gpuev_event_new(&event, 0, GPUEV_REQUIRE_GPU), GPUEV_ERR_FORKED);
    GIVES(gpuev_event_new_recorded(&event, NULL, GPUEV_PASSIVE), GPUEV_ERR_FORKED);
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
    GIVES(gpuev_stream_wait_stream(NULL, NULL), GPUEV_ERR_FORKED);
    OK(gpuev_event_new(&event, GPUEV_DEVICE_HOST, 0));
}

TEST_CASES(ON_BOTH, child_gets_the_gpu_if_the_parent_was_passive, 2)
{
    if (variant)
        EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    IN_CHILD
    {
        use_the_gpu();
    }
    use_the_gpu();
}

TEST_CASES(ON_BOTH, child_of_a_gpu_user_is_told, 2)
{
    if (variant)
        CU(cuInit(0));
    EQUAL(gpuev_probe(variant ? GPUEV_PASSIVE : 0), GPUEV_STATE_READY);
    IN_CHILD
    {
        expect_no_silent_fallback();
        IN_CHILD
        {
            expect_no_silent_fallback();
        }
    }
    use_the_gpu();
}

TEST(child_of_someone_elses_cuda_is_told_by_the_driver)
{
    CU(cuInit(0));
    IN_CHILD
    {
        int descriptors = count_entries("/proc/self/fd");

        EQUAL(gpuev_probe(0), GPUEV_STATE_FORKED);
        EQUAL(gpuev_last_driver_code(), 3);
        EQUAL(count_entries("/proc/self/fd"), descriptors);
        expect_no_silent_fallback();
    }
}

TEST(child_keeps_its_parents_failure)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    unsetenv("CUDA_VISIBLE_DEVICES");
    EQUAL(gpuev_probe(GPUEV_PASSIVE | GPUEV_RETRY), GPUEV_STATE_UNINITIALIZED);
    IN_CHILD
    {
        EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_NO_DEVICE);
        OK(gpuev_event_record(NULL, NULL));
    }
}

static struct stream stream;
static gpuev_event *pending;
static gpuev_pool *pool;
static gpuev_queue *queue;

static void make_objects(void)
{
    stream = start();
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_queue_new(&queue));
    stream_hold(&stream);
    OK(gpuev_pool_record(pool, stream.handle, &pending));
    OK(gpuev_queue_add(queue, pending, NULL));
}

static void free_objects(void)
{
    gpuev_queue_free(queue);
    gpuev_event_free(pending);
    gpuev_pool_free(pool);
}

static void refuse_inherited_objects(void)
{
    gpuev_event *event;
    gpuev_completion done;
    size_t count;

    expect_failure(pending, GPUEV_ERR_FORKED, 0);
    GIVES(gpuev_stream_wait(stream.handle, pending), GPUEV_ERR_FORKED);
    GIVES(gpuev_event_record(pending, stream.handle), GPUEV_ERR_FORKED);
    GIVES(gpuev_pool_record(pool, stream.handle, &event), GPUEV_ERR_FORKED);
    GIVES(gpuev_queue_add(queue, NULL, NULL), GPUEV_ERR_FORKED);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, GPUEV_FOREVER), GPUEV_ERR_FORKED);
    HOLDS(gpuev_queue_fd(queue) == -1 && gpuev_queue_forget(queue, NULL) == 0);
    free_objects();
}

TEST(inherited_objects_fail_and_the_parents_go_on)
{
    gpuev_event *seen = new_event(0);

    OK(gpuev_event_record(seen, NULL));
    OK(gpuev_event_sync(seen));
    make_objects();
    OK(gpuev_queue_add(queue, NULL, &queue));
    IN_CHILD
    {
        long calls = fake ? fake->calls(ANY_CALL) : 0;

        OK(gpuev_event_query(seen));
        GIVES(gpuev_event_record(seen, NULL), GPUEV_ERR_FORKED);
        GIVES(gpuev_event_query(seen), GPUEV_ERR_FORKED);
        gpuev_event_free(seen);
        refuse_inherited_objects();
        HOLDS(!heap_blocks() && (!fake || fake->calls(ANY_CALL) == calls));
    }
    HOLDS(is_readable(queue));
    HOLDS(drain_one(queue).user == &queue);
    stream_release(&stream);
    OK(drain_one(queue).status);
    gpuev_event_free(seen);
    free_objects();
}

TEST_CASES(ON_FAKE, fork_is_noticed_where_the_kernel_wipes_no_page, 2)
{
    simulation.advice = variant ? ADVICE_IGNORED : ADVICE_REFUSED;
    make_objects();
    IN_CHILD
    {
        refuse_inherited_objects();
    }
    HOLDS(simulation.getpid_calls > 0);
    GIVES(gpuev_event_query(pending), GPUEV_PENDING);
    free_objects();
}

FAKE_TEST(watching_for_a_fork_costs_no_system_call)
{
    enum { WIPE_ON_FORK = 18 };
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool wipes = madvise(page, 1, -1) != 0 && madvise(page, 1, WIPE_ON_FORK) == 0;

    make_objects();

    long before = simulation.getpid_calls;
    OK(gpuev_event_record(pending, stream.handle));
    GIVES(gpuev_event_query(pending), GPUEV_PENDING);
    EQUAL(simulation.getpid_calls == before, wipes);
    free_objects();
}

/* A thread is parked inside one driver call, with whatever gpuev holds around it. */
static enum fake_call parking_place;
static sem_t parked, forked;

static void park(enum fake_call call, bool after)
{
    if (call == parking_place && !after) {
        fake->set_hook(NULL);
        sem_post(&parked);
        sem_wait(&forked);
    }
}

static void *run_into_the_driver(void *unused)
{
    gpuev_completion done;
    size_t count;

    if (parking_place == CALL_cuEventRecord)
        OK(gpuev_event_record(pending, stream.handle));
    else if (parking_place == CALL_cuEventQuery)
        GIVES(gpuev_queue_drain(queue, &done, 1, &count, 0), GPUEV_PENDING);
    else
        use_the_gpu();
    return unused;
}

static pthread_t park_thread(enum fake_call place)
{
    parking_place = place;
    HOLDS(sem_init(&parked, 0, 0) == 0 && sem_init(&forked, 0, 0) == 0);
    fake->set_hook(park);

    pthread_t thread = spawn(run_into_the_driver, NULL);
    sem_wait(&parked);
    return thread;
}

TEST_CASES(ON_FAKE, fork_while_another_thread_is_inside_gpuev, 4)
{
    static const enum fake_call places[] = {CALL_cuDriverGetVersion, CALL_cuInit,
                                            CALL_cuEventRecord, CALL_cuEventQuery};

    if (variant >= 2)
        make_objects();

    pthread_t thread = park_thread(places[variant]);
    IN_CHILD
    {
        if (variant == 0)
            use_the_gpu();
        else
            expect_no_silent_fallback();
        if (variant >= 2)
            refuse_inherited_objects();
    }
    sem_post(&forked);
    join(thread);
    free_objects();
}

FAKE_TEST(fork_during_a_retry_is_not_taken_for_the_earlier_failure)
{
    fake->fail_all(CALL_cuInit, 100);
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    fake->fail_all(CALL_cuInit, 0);
    EQUAL(gpuev_probe(GPUEV_PASSIVE | GPUEV_RETRY), GPUEV_STATE_UNINITIALIZED);

    pthread_t thread = park_thread(CALL_cuInit);
    IN_CHILD
    {
        expect_no_silent_fallback();
    }
    sem_post(&forked);
    join(thread);
}

FAKE_TEST(child_does_not_put_an_event_back_on_the_parents_shelf)
{
    make_objects();
    gpuev_queue_free(queue);
    queue = NULL;
    IN_CHILD
    {
        gpuev_event_free(pending);
        EQUAL(heap_blocks(), 1);
    }
    free_objects();
}

static atomic_bool stop;

/* Keeps taking the locks that no driver call runs under: the pool's and the process's. */
static void *churn(void *unused)
{
    while (!stop) {
        gpuev_event *event = NULL;

        if (pool)
            OK(gpuev_pool_record(pool, stream.handle, &event));
        else
            OK(gpuev_event_record(NULL, NULL));
        gpuev_event_free(event);
    }
    return unused;
}

/*
 * With no GPU, a child can inherit glibc's list of libraries locked. gpuev reads it without the
 * lock then, but ThreadSanitizer takes that lock inside every dlopen().
 */
#ifdef __SANITIZE_THREAD__
enum { WAYS_TO_CHURN = 1 };
#else
enum { WAYS_TO_CHURN = 2 };
#endif

TEST_CASES(ON_NO_DRIVER, forks_during_constant_locking_never_hang, WAYS_TO_CHURN)
{
    gpuev_event *event = NULL;

    if (variant == 0) {
        open_fake(FAKE_DRIVER);
        make_objects();
        CU(cuStreamCreate(&stream.handle, 1));
        OK(gpuev_pool_record(pool, stream.handle, &event));
    } else {
        setenv("GPUEV_MODE", "off", 1);
        OK(gpuev_event_record(NULL, NULL));
    }
    gpuev_event_free(event);

    pthread_t thread = spawn(churn, NULL);
    for (long i = setting("TEST_OPERATIONS", 20000) / 200; i > 0; i--) {
        IN_CHILD
        {
            CONTAINS(description(), pool ? "forked" : "disabled");
            if (pool)
                refuse_inherited_objects();
            else
                OK(gpuev_event_record(NULL, NULL));
        }
    }
    stop = true;
    join(thread);
    free_objects();
}

static void describe_in_handler(void)
{
    HOLDS(*description());
}

FAKE_TEST(hosts_own_fork_handlers_may_call_gpuev)
{
    EQUAL(pthread_atfork(describe_in_handler, NULL, NULL), 0);
    setenv("GPUEV_MODE", "off", 1);
    HOLDS(!gpuev_available(0));
    IN_CHILD
    {
        describe_in_handler();
    }
}

static gpuev_status answer_in_handler;

static void query_in_handler(void)
{
    answer_in_handler = gpuev_event_query(pending);
}

TEST(child_handler_that_runs_before_ours_is_told_too)
{
    EQUAL(pthread_atfork(NULL, query_in_handler, query_in_handler), 0);
    make_objects();
    IN_CHILD
    {
        EQUAL(answer_in_handler, GPUEV_ERR_FORKED);
    }
    GIVES(answer_in_handler, GPUEV_PENDING);
    stream_finish(&stream);
    free_objects();
}
