/* SPDX-License-Identifier: MIT */
/* A queue of null events, whose descriptor or handle behaves alike on every system. */
#include "../support/harness.h"

static gpuev_queue *queue;

FAKE_TEST(queue_rings_exactly_while_completions_remain)
{
    char users[3];
    gpuev_completion done;
    size_t count;

    OK(gpuev_queue_new(&queue));
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < COUNT(users); i++)
            OK(gpuev_queue_add(queue, NULL, &users[i]));
        for (int i = 0; i < COUNT(users); i++) {
            HOLDS(is_readable(queue));
            EQUAL(gpuev_queue_size(queue), COUNT(users) - i);
            HOLDS(drain_one(queue).user == &users[i]);
        }
        HOLDS(!is_readable(queue));
    }
    OK(gpuev_queue_add(queue, NULL, NULL));
    EQUAL(gpuev_queue_forget(queue, NULL), 1);

    int64_t began_ns = now_ns();
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 3500 * US), GPUEV_PENDING);
    HOLDS(count == 0 && now_ns() - began_ns >= 3500 * US);
    HOLDS(!is_readable(queue) && !fake->calls(ANY_CALL));
    gpuev_queue_free(queue);
}

static void *add_after_a_while(void *user)
{
    sleep_ns(20 * MS);
    OK(gpuev_queue_add(queue, NULL, user));
    return NULL;
}

TEST_CASES(ON_FAKE, add_wakes_a_drain_in_another_thread, 2)
{
    gpuev_completion done;
    size_t count;

    OK(gpuev_queue_new(&queue));

    pthread_t adder = spawn(add_after_a_while, &queue);
    OK(gpuev_queue_drain(queue, &done, 1, &count, variant ? GPUEV_FOREVER : 100 * SECONDS));
    HOLDS(done.user == &queue);
    join(adder);
    gpuev_queue_free(queue);
}
