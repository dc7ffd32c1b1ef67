/* SPDX-License-Identifier: MIT */
#include "bench.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

const char *const way_names[WAYS] = {"spinning sync",
                                     "blocking sync",
                                     "query, usleep(50)",
                                     "host function, eventfd",
                                     "oracle: sleep, then spin",
                                     "wait, kept event",
                                     "wait, new event",
                                     "wait, pooled event",
                                     "frugal, new event",
                                     "gpuev_stream_sync",
                                     "gpuev_queue, epoll",
                                     "blocking flag",
                                     "stream sync, timeout",
                                     "stream sync, frugal",
                                     "spinning device sync",
                                     "gpuev_device_sync",
                                     "gpuev_native_sync",
                                     "wait, borrowed event"};

unsigned allowed_ways = EVERY_WAY;

static gpuev_pool *pool;

static unsigned flags_of(enum way way)
{
    return GPUEV_REQUIRE_GPU | (way == FRUGAL ? GPUEV_FRUGAL : 0);
}

void choose_way(enum way way)
{
    enum { SCHEDULE_AUTO = 0, SCHEDULE_BLOCKING_SYNC = 4 };
    gpuev__cu_code (*set_flags)(int, unsigned) =
        (gpuev__cu_code(*)(int, unsigned))gpuev_driver_symbol("cuDevicePrimaryCtxSetFlags_v2");

    gpu_require(!set_flags ||
                    set_flags(0, way == BLOCKING_FLAG ? SCHEDULE_BLOCKING_SYNC : SCHEDULE_AUTO),
                "setting the context's flags");
}

void sync_stream(enum way way, gpuev__cu_stream stream)
{
    if (way == SPIN || way == BLOCKING_FLAG) {
        CU(cuStreamSynchronize(stream));
    } else if (way == POLL) {
        while (cu.cuStreamQuery(stream) == GPUEV__CU_PENDING)
            usleep(50);
    } else if (way == CONTEXT_SPIN) {
        CU(cuCtxSynchronize());
    } else if (way == DEVICE_SYNC) {
        OK(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, GPUEV_FOREVER));
    } else {
        OK(gpuev_stream_sync(stream, way == FRUGAL_SYNC ? GPUEV_FRUGAL : 0,
                             way == TIMED_SYNC ? 10 * SECONDS : GPUEV_FOREVER));
    }
}

static bool needs_no_event(enum way way)
{
    return way == STREAM_SYNC || (way >= BLOCKING_FLAG && way <= DEVICE_SYNC);
}

void waiter_open(struct waiter *waiter, enum way way)
{
    *waiter =
        (struct waiter){way, .loop_fd = epoll_create1(0), .signal_fd = eventfd(0, EFD_SEMAPHORE)};
    CU(cuStreamCreate(&waiter->handle, 1));
    if (!pool)
        OK(gpuev_pool_new(&pool, GPUEV_REQUIRE_GPU));
    OK(gpuev_event_new(&waiter->second, 0, GPUEV_REQUIRE_GPU));
    for (int i = 0; i < MOST_IN_FLIGHT; i++) {
        CU(cuEventCreate(&waiter->natives[i],
                         GPUEV__CU_EVENT_UNTIMED | (way == BLOCK ? GPUEV__CU_EVENT_BLOCKING : 0u)));
        if (way == KEPT)
            OK(gpuev_event_new(&waiter->events[i], 0, flags_of(way)));
        if (way == BORROWED_EVENT)
            OK(gpuev_event_borrow(&waiter->events[i], waiter->natives[i], flags_of(way)));
    }
    OK(gpuev_queue_new(&waiter->queue));
    if (epoll_ctl(waiter->loop_fd, EPOLL_CTL_ADD,
                  way == QUEUE ? gpuev_queue_fd(waiter->queue) : waiter->signal_fd,
                  &(struct epoll_event){.events = EPOLLIN}) != 0) {
        perror("gpuev-bench: epoll");
        exit(2);
    }
}

static void signal_done(void *waiter)
{
    eventfd_write(((struct waiter *)waiter)->signal_fd, 1);
}

/* A program's own handle has a history only if it is used again, so those ways keep to one. */
static unsigned slot_of(const struct waiter *waiter, unsigned job)
{
    return waiter->way == NATIVE_SYNC || waiter->way == BORROWED_EVENT ? 0 : job % MOST_IN_FLIGHT;
}

void waiter_mark(struct waiter *waiter)
{
    unsigned slot = slot_of(waiter, waiter->marked++);
    enum way way = waiter->way;

    if (way == HOST_FUNCTION)
        CU(cuLaunchHostFunc(waiter->handle, signal_done, waiter));
    else if (way <= ORACLE || way == NATIVE_SYNC || way == BORROWED_EVENT)
        CU(cuEventRecord(waiter->natives[slot], waiter->handle));
    else if (way == KEPT)
        OK(gpuev_event_record(waiter->events[slot], waiter->handle));
    else if (way == QUEUE)
        OK(gpuev_queue_add_stream(waiter->queue, waiter->handle, flags_of(way), NULL));
    else if (!needs_no_event(way)) {
        /* The event before it is freed here, where a program's next step would do so. */
        gpuev_event_free(waiter->events[slot]);
        OK(way != POOLED
               ? gpuev_event_new_recorded(&waiter->events[slot], waiter->handle, flags_of(way))
               : gpuev_pool_record(pool, waiter->handle, &waiter->events[slot]));
    }
}

void waiter_mark_again(struct waiter *waiter)
{
    OK(gpuev_event_record(waiter->second, waiter->handle));
}

void waiter_await(struct waiter *waiter, int64_t end_ns)
{
    unsigned slot = slot_of(waiter, waiter->awaited++);
    struct epoll_event ready;
    gpuev_completion done = {0};
    size_t count = 0;
    eventfd_t value;

    if (waiter->way == ORACLE) {
        int64_t left_ns = end_ns - now_ns();

        sleep_ns(left_ns > MS / 2 ? left_ns - MS * 3 / 10 : left_ns / 4);
    }
    if (waiter->way == HOST_FUNCTION) {
        epoll_wait(waiter->loop_fd, &ready, 1, -1);
        eventfd_read(waiter->signal_fd, &value);
    } else if (waiter->way == POLL) {
        while (cu.cuEventQuery(waiter->natives[slot]) == GPUEV__CU_PENDING)
            usleep(50);
    } else if (needs_no_event(waiter->way)) {
        sync_stream(waiter->way, waiter->handle);
    } else if (waiter->way == NATIVE_SYNC) {
        OK(gpuev_native_sync(waiter->natives[slot], 0, GPUEV_FOREVER));
    } else if (waiter->way <= ORACLE) {
        CU(cuEventSynchronize(waiter->natives[slot]));
    } else if (waiter->way == QUEUE) {
        do
            epoll_wait(waiter->loop_fd, &ready, 1, -1);
        while (gpuev_queue_drain(waiter->queue, &done, 1, &count, 0) == GPUEV_PENDING);
        OK(count ? done.status : GPUEV_ERR_INVALID);
    } else {
        OK(gpuev_event_wait(waiter->events[slot], GPUEV_FOREVER));
    }
}

/* The stream is kept, so that no later one gets its handle and its history. */
void waiter_close(struct waiter *waiter)
{
    for (int i = 0; i < MOST_IN_FLIGHT; i++) {
        gpuev_event_free(waiter->events[i]);
        CU(cuEventDestroy_v2(waiter->natives[i]));
    }
    gpuev_event_free(waiter->second);
    gpuev_queue_free(waiter->queue);
    close(waiter->loop_fd);
    close(waiter->signal_fd);
}
