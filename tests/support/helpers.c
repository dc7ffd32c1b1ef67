/* SPDX-License-Identifier: MIT */
#include "harness.h"

#ifndef _WIN32
#include <sys/wait.h>
#endif

#define FAIL_AT(file, line, ...) _ck_assert_failed(file, line, "", __VA_ARGS__)

void check_that(bool holds, const char *text, const char *file, int line)
{
    if (!holds)
        FAIL_AT(file, line, "%s does not hold", text);
}

void check_equal(long long actual, long long expected, const char *text, const char *file, int line)
{
    char numbers[64];

    if (actual == expected)
        return;
    /* On Windows, Check's printf knows no long long. */
    snprintf(numbers, sizeof numbers, "%lld, not %lld", actual, expected);
    FAIL_AT(file, line, "%s is %s", text, numbers);
}

void blank_last_error(void)
{
    gpuev_driver_symbol(NULL);
}

bool said_why(void)
{
    return *gpuev_last_error() && !strstr(gpuev_last_error(), "gpuev_driver_symbol: name is NULL");
}

void check_status(gpuev_status actual, gpuev_status expected, const char *text, const char *file,
                  int line)
{
    if (actual != expected)
        FAIL_AT(file, line, "%s gave %s, not %s; last error: %s", text, gpuev_status_name(actual),
                gpuev_status_name(expected), gpuev_last_error());
    if (actual < 0 && !said_why())
        FAIL_AT(file, line, "%s failed without saying why", text);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        FAIL_AT(file, line, "\"%s\" lacks \"%s\"", text ? text : "(null)", part);
}

struct stream start(void)
{
    gpu_start(0);
    return stream_new();
}

gpuev_event *new_event(unsigned flags)
{
    gpuev_event *event;

    OK(gpuev_event_new(&event, GPUEV_DEVICE_CURRENT, flags));
    HOLDS(event != NULL);
    return event;
}

gpuev_event *recorded(const struct stream *stream, unsigned flags)
{
    gpuev_event *event;

    OK(gpuev_event_new_recorded(&event, stream->handle, flags));
    HOLDS(event != NULL);
    return event;
}

gpuev_event *held(struct stream *stream, unsigned flags)
{
    stream_hold(stream);
    return recorded(stream, flags);
}

void expect_failure(gpuev_event *event, gpuev_status status, int driver_code)
{
    size_t index;

    GIVES(gpuev_event_query(event), status);
    EQUAL(gpuev_last_driver_code(), driver_code);
    GIVES(gpuev_event_sync(event), status);
    GIVES(gpuev_event_wait(event, AMPLE_NS), status);
    GIVES(gpuev_wait_all(&event, 1, AMPLE_NS), status);
    GIVES(gpuev_wait_any(&event, 1, AMPLE_NS, &index), status);
    EQUAL(index, 0);
    GIVES(gpuev_stream_wait(GPUEV_STREAM_HOST, event), status);
    EQUAL(gpuev_last_driver_code(), driver_code);
}

gpuev_completion drain_one(gpuev_queue *queue)
{
    gpuev_completion completion;
    size_t count;

    OK(gpuev_queue_drain(queue, &completion, 1, &count, AMPLE_NS));
    EQUAL(count, 1);
    HOLDS(completion.status != GPUEV_OK || completion.driver_code == 0);
    return completion;
}

bool is_readable(const gpuev_queue *queue)
{
    return queue_is_ringing(queue, 0);
}

gpuev__cu_context current_context(void)
{
    gpuev__cu_context context;

    CU(cuCtxGetCurrent(&context));
    return context;
}

bool primary_is_active(int device)
{
    unsigned flags;
    int active;

    CU(cuDevicePrimaryCtxGetState(device, &flags, &active));
    return active;
}

const char *description(void)
{
    static char text[1024];

    HOLDS(gpuev_describe(text, sizeof text) < sizeof text);
    return text;
}

static void *release_after_a_while(void *stream)
{
    sleep_ns(20 * MS);
    stream_release(stream);
    return NULL;
}

pthread_t release_soon(struct stream *stream)
{
    return spawn(release_after_a_while, stream);
}

#ifndef _WIN32
bool child_or_reap(pid_t pid, const char *file, int line)
{
    int status = -1;

    if (pid == 0)
        return true;
    if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
        FAIL_AT(file, line, "the child ended with wait status 0x%x", (unsigned)status);
    return false;
}
#endif
