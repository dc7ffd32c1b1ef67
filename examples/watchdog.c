/* SPDX-License-Identifier: MIT */
/*
 * A thread that names the GPU step which overruns. The working thread marks the end of each step,
 * and the watchdog waits for those marks. To learn only that a stream is hung, gpuev_stream_sync()
 * will do. With no GPU, each step is over by the time it is recorded, so none is late.
 */
#include "busy.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#define pipe(ends) _pipe(ends, 4096, _O_BINARY)
#define THREAD_RESULT DWORD WINAPI
#define start_thread(thread, body) (*(thread) = CreateThread(NULL, 0, body, NULL, 0, NULL))
#define join_thread(thread) WaitForSingleObject(thread, INFINITE)
typedef HANDLE thread_handle;
#else
#include <pthread.h>
#include <unistd.h>
#define THREAD_RESULT void *
#define start_thread(thread, body) (pthread_create(thread, NULL, body, NULL) == 0)
#define join_thread(thread) pthread_join(thread, NULL)
typedef pthread_t thread_handle;
#endif

enum { LIMIT_MS = 100 };

struct step {
    const char *name;
    gpuev_event *done;
};

static int steps[2]; /* a pipe, from the working thread to the watchdog */

static THREAD_RESULT watch(void *unused)
{
    (void)unused;
    for (struct step step; read(steps[0], &step, sizeof step) == sizeof step;) {
        gpuev_status status;

        /* A real service would give up after a few warnings, and have itself restarted. */
        while ((status = gpuev_event_wait(step.done, LIMIT_MS * INT64_C(1000000))) == GPUEV_PENDING)
            printf("%s is late: %s\n", step.name, gpuev_last_error());
        printf("%s: %s\n", step.name, status == GPUEV_OK ? "done" : gpuev_last_error());
        gpuev_event_free(step.done); /* a pool's event goes back with no driver call */
    }
    return 0;
}

static void run_step(gpuev_pool *pool, struct CUstream_st *stream, const char *name, int ms)
{
    struct step step = {name, NULL};

    busy(stream, ms);
    check(gpuev_pool_record(pool, stream, &step.done));
    if (write(steps[1], &step, sizeof step) != sizeof step)
        exit(1);
}

int main(void)
{
    struct CUstream_st *stream = busy_stream();
    thread_handle watchdog;
    gpuev_pool *pool;

    check(gpuev_pool_new(&pool, 0));
    if (pipe(steps) != 0 || !start_thread(&watchdog, watch))
        return 1;

    run_step(pool, stream, "load", 10);
    run_step(pool, stream, "forward", 20);
    run_step(pool, stream, "all-reduce", 350);
    run_step(pool, stream, "update", 10);

    close(steps[1]);
    join_thread(watchdog);
    gpuev_pool_free(pool);
    return 0;
}
