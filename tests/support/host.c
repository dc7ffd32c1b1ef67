/* SPDX-License-Identifier: MIT */
#include "host.h"

#include <malloc.h>
#include <stdlib.h>

void sleep_ns(int64_t ns)
{
    nanosleep(&(struct timespec){ns / SECONDS, (long)(ns % SECONDS)}, NULL);
}

int next_random(unsigned *state)
{
    unsigned value = *state += 0x9e3779b9u;

    value = (value ^ value >> 16) * 0x85ebca6bu;
    value = (value ^ value >> 13) * 0xc2b2ae35u;
    return (int)((value ^ value >> 16) >> 1);
}

size_t heap_in_use(void)
{
#if __GLIBC_MINOR__ >= 33
    return mallinfo2().uordblks;
#else
    return 0;
#endif
}

pthread_t spawn(void *(*function)(void *), void *data)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, function, data) != 0)
        abort();
    return thread;
}

void join(pthread_t thread)
{
    if (pthread_join(thread, NULL) != 0)
        abort();
}

struct worker {
    pthread_t thread;
    pthread_barrier_t *line;
    void (*function)(int index);
    int index;
};

static void *run_worker(void *data)
{
    struct worker *worker = data;

    pthread_barrier_wait(worker->line);
    worker->function(worker->index);
    return NULL;
}

void in_threads(int count, void (*function)(int index))
{
    struct worker workers[count];
    pthread_barrier_t line;

    pthread_barrier_init(&line, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        workers[i] = (struct worker){.line = &line, .function = function, .index = i};
        workers[i].thread = spawn(run_worker, &workers[i]);
    }
    for (int i = 0; i < count; i++)
        join(workers[i].thread);
}
