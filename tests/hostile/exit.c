/* SPDX-License-Identifier: MIT */
/* Events that are used while the process or a thread is ending. */
#include "../support/harness.h"

static gpuev_event *survivor;
static gpuev_pool *pool;
static gpuev_queue *queue;
static int witness = -1;

static void make_survivors(void)
{
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_queue_new(&queue));
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream); /* so that the queue does not see it finished yet */
    OK(gpuev_pool_record(pool, NULL, &survivor));
    HOLDS(survivor != NULL);
    OK(gpuev_queue_add(queue, survivor, NULL));
    stream_finish(&stream);
}

static void use_survivors(gpuev_status expected)
{
    gpuev_event *event;

    GIVES(gpuev_event_wait(survivor, AMPLE_NS), expected);
    GIVES(gpuev_event_sync(survivor), expected);
    EQUAL(drain_one(queue).status, expected);
    GIVES(gpuev_event_record(survivor, NULL), expected);
    GIVES(gpuev_pool_record(pool, NULL, &event), expected);
    gpuev_event_free(event);
    gpuev_event_free(survivor);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
    EQUAL(write(witness, "", 1), 1);
}

static void before_the_driver_ends(void)
{
    use_survivors(GPUEV_OK);
}

static void after_the_driver_ends(void)
{
    use_survivors(GPUEV_ERR_LOST);
    EQUAL(gpuev_last_driver_code(), 4);
}

static bool use_in_destructor;

__attribute__((destructor)) static void elf_destructor(void)
{
    if (use_in_destructor)
        after_the_driver_ends();
}

static pthread_key_t key;

static void key_destructor(void *value)
{
    (void)value;
    before_the_driver_ends();
}

static void live_and_end(int index)
{
    (void)index;
    make_survivors();
    EQUAL(pthread_setspecific(key, &key), 0);
}

TEST_CASES(ON_BOTH, events_can_be_used_and_freed_at_the_end, 5)
{
    int ends[2];
    char byte;

    EQUAL(pipe(ends), 0);
    witness = ends[1];
    IN_CHILD
    {
        if (variant == 0)
            atexit(after_the_driver_ends);
        if (variant == 4)
            HOLDS(gpuev_available(0));
        if (variant >= 3) {
            EQUAL(pthread_key_create(&key, key_destructor), 0);
            in_threads(1, live_and_end);
        } else {
            make_survivors();
        }
        if (variant == 1)
            atexit(before_the_driver_ends);
        use_in_destructor = variant == 2;
        exit(0);
    }
    close(witness);
    EQUAL(read(ends[0], &byte, 1), 1);
}
