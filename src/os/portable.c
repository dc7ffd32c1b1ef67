/* SPDX-License-Identifier: MIT */
/*
 * Plain POSIX, for systems where gpuev uses no GPU driver: macOS, the BSDs and the rest. Every
 * event is a null or host event, so no work is ever pending, and the alarm need not keep time.
 */
#include "posix.h"

#ifdef GPUEV__PORTABLE
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

int64_t gpuev__rough_now_ns(void)
{
    return gpuev__read_clock_ns(CLOCK_MONOTONIC);
}

void gpuev__sleep_until(struct gpuev__sleeper *sleeper, int64_t due_ns)
{
    struct timespec left = gpuev__timespec(gpuev__max(due_ns - gpuev__now_ns(), 0));

    (void)sleeper;
    nanosleep(&left, NULL);
}

void gpuev__sleeper_end(struct gpuev__sleeper *sleeper)
{
    (void)sleeper;
}

/* ---- The alarm: a pipe that holds one byte while it rings ---- */

gpuev_status gpuev__alarm_open(struct gpuev__alarm *alarm)
{
    int ends[2];

    if (pipe(ends) != 0)
        return gpuev__system_failure("pipe");
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        fcntl(ends[i], F_SETFL, O_NONBLOCK);
    }
    *alarm = (struct gpuev__alarm){.fd = ends[0], .writing_fd = ends[1]};
    return GPUEV_OK;
}

gpuev_status gpuev__alarm_set(struct gpuev__alarm *alarm, int64_t due_ns)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev_status status = GPUEV_OK;
    char byte = 0;

    /* Some event loops read the byte regardless, so the pipe is emptied and filled afresh. */
    while (read(alarm->fd, &byte, 1) == 1)
        continue;
    if (due_ns != GPUEV__NEVER && write(alarm->writing_fd, &byte, 1) != 1)
        status = gpuev__system_failure("write");
    gpuev__no_cancel_end(saved);
    return status;
}

gpuev_status gpuev__alarm_ring(struct gpuev__alarm *alarm)
{
    return gpuev__alarm_set(alarm, 0);
}

void gpuev__alarm_await(const struct gpuev__alarm *alarm, struct gpuev__sleeper *sleeper,
                        int64_t deadline_ns)
{
    int64_t left_ms = (deadline_ns - gpuev__now_ns()) / GPUEV__MS;
    struct pollfd reader = {.fd = alarm->fd, .events = POLLIN};

    /* poll() counts in milliseconds, so the last fraction of one is slept. */
    if (left_ms <= 0 || poll(&reader, 1, (int)gpuev__min(left_ms, INT_MAX)) < 0 ||
        (reader.revents & POLLNVAL))
        gpuev__sleep_unwatched(sleeper, deadline_ns);
}

void gpuev__alarm_close(struct gpuev__alarm *alarm)
{
    close(alarm->fd);
    close(alarm->writing_fd);
}

/* ---- Threads: with no driver, none is ever wanted ---- */

gpuev_status gpuev__thread_start(struct gpuev__thread *thread)
{
    (void)thread;
    return GPUEV__FAIL(GPUEV_ERR_UNSUPPORTED, "gpuev starts no thread on this system");
}

enum gpuev__activity gpuev__thread_activity(const struct gpuev__thread *thread, int64_t *cpu_ns)
{
    (void)thread, (void)cpu_ns;
    return GPUEV__UNTOLD;
}

void gpuev__sleep_on(atomic_uint *word, unsigned seen, int64_t due_ns)
{
    (void)word, (void)seen, (void)due_ns;
}

void gpuev__wake_all(atomic_uint *word)
{
    (void)word;
}

/* ---- Libraries: none is loaded, but one that is in use must not pass for no GPU ---- */

bool gpuev__cannot_load(struct gpuev__reason *why)
{
    gpuev__set_reason(why, "run the program on Linux or Windows to use a GPU",
                      "this operating system has no GPU driver that gpuev supports");
    return true;
}

void *gpuev__library_open(const char *name, char *error, size_t size)
{
    (void)name, (void)size;
    *error = '\0';
    return NULL;
}

void *gpuev__library_next_loaded(const char *stem, unsigned *position)
{
    static const char *const endings[] = {".so.1", ".so", ".dylib"};
    void *library = NULL;
    char name[64];

    while (!library && *position < GPUEV__COUNT(endings)) {
        snprintf(name, sizeof name, "%s%s", stem, endings[(*position)++]);
        library = gpuev__library_if_loaded(name);
    }
    return library;
}

void *gpuev__library_defining(const char *symbol)
{
    (void)symbol;
    return NULL;
}

/* Nothing tells of a load here, so there may always have been one. */
uint64_t gpuev__library_changes(void)
{
    return (uint64_t)gpuev__now_ns() + 1;
}

const char *gpuev__library_path(void *library)
{
    (void)library;
    return "";
}
#endif
