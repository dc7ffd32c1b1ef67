/* SPDX-License-Identifier: MIT */
/* A plugin with the library inside. It uses gpuev from its constructor on. */
#include "gpuev.h"

#include <stdlib.h>

static gpuev_state state_at_load;

__attribute__((constructor)) static void load(void)
{
    state_at_load = gpuev_probe(0);
}

bool guest_run(void);

bool guest_run(void)
{
    gpuev_pool *pool = NULL;
    gpuev_queue *queue = NULL;
    gpuev_event *event = NULL;
    gpuev_completion done;
    size_t count;

    /* The failing call touches the thread's error text, so that there is some to clean up. */
    bool worked = state_at_load == GPUEV_STATE_READY && gpuev_pool_new(NULL, 0) < 0 &&
                  gpuev_pool_new(&pool, 0) == GPUEV_OK && gpuev_queue_new(&queue) == GPUEV_OK &&
                  gpuev_pool_record(pool, NULL, &event) == GPUEV_OK && event &&
                  gpuev_queue_add(queue, event, NULL) == GPUEV_OK &&
                  gpuev_queue_drain(queue, &done, 1, &count, GPUEV_FOREVER) == GPUEV_OK;
    gpuev_event_free(event);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    return worked;
}

gpuev_status guest_sync(struct CUstream_st *stream, bool whole_device, int64_t timeout_ns);

/* It never calls gpuev_device_release(). */
gpuev_status guest_sync(struct CUstream_st *stream, bool whole_device, int64_t timeout_ns)
{
    return whole_device ? gpuev_device_sync(0, 0, timeout_ns)
                        : gpuev_stream_sync(stream, 0, timeout_ns);
}

static bool syncs_in_destructor;

static void last_sync(void)
{
    gpuev_status status = guest_sync(NULL, true, 400000000);

    if (status < 0 && status != GPUEV_ERR_LOST) /* at an exit, the driver has gone */
        abort();
}

__attribute__((destructor)) static void unload(void)
{
    if (syncs_in_destructor)
        last_sync();
}

void guest_sync_at_unload(bool in_exit_handler);

void guest_sync_at_unload(bool in_exit_handler)
{
    syncs_in_destructor = !in_exit_handler;
#ifdef __SANITIZE_THREAD__ /* whose atexit() knows of no plugins */
    syncs_in_destructor = true;
#endif
    if (!syncs_in_destructor)
        atexit(last_sync);
}
