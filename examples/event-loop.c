/* SPDX-License-Identifier: MIT */
/* GPU completions in a libuv loop, with no thread and no host callback. */
#define _GNU_SOURCE 1 /* for uv.h, under -std=c11 */

#include "busy.h"

#include <uv.h>

static void on_readable(uv_poll_t *watcher, int error, int events)
{
    gpuev_queue *queue = watcher->data;
    gpuev_completion done[16];
    size_t count;
    gpuev_status status = gpuev_queue_drain(queue, done, 16, &count, 0);

    (void)error, (void)events;
    if (status != GPUEV_PENDING) /* readable only means that it is time to look */
        check(status);
    for (size_t i = 0; i < count; i++)
        printf("%s: %s\n", (const char *)done[i].user, gpuev_status_name(done[i].status));
    if (gpuev_queue_size(queue) == 0)
        uv_close((uv_handle_t *)watcher, NULL);
}

int main(void)
{
    static struct {
        char name[8];
        int ms;
    } jobs[] = {{"slow", 90}, {"medium", 50}, {"quick", 10}};
    gpuev_queue *queue;
    uv_poll_t watcher;

    check(gpuev_queue_new(&queue));
    for (int i = 0; i < 3; i++) {
        struct CUstream_st *stream = busy_stream();

        busy(stream, jobs[i].ms);
        check(gpuev_queue_add_stream(queue, stream, 0, jobs[i].name));
    }

    int error = uv_poll_init(uv_default_loop(), &watcher, gpuev_queue_fd(queue));
    watcher.data = queue;
    if (error || (error = uv_poll_start(&watcher, UV_READABLE, on_readable))) {
        fprintf(stderr, "libuv: %s\n", uv_strerror(error));
        return 1;
    }
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    gpuev_queue_free(queue);
    return uv_loop_close(uv_default_loop()) != 0;
}
