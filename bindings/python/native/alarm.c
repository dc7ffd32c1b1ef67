/* SPDX-License-Identifier: MIT */
/* A watchdog's native thread. It looks at the steps, and sees to it that each report gets out. */
#include "watch.h"

#include <poll.h>
#include <signal.h>

#define ON_HANG_GRACE_NS SECOND_NS
#define SHORTEST_PAUSE_NS (SECOND_NS / 1000)
#define LONGEST_PAUSE_NS (SECOND_NS / 20)

enum {
    LOOKS_PER_TIMEOUT = 20,
    MOST_REPORTS = 1024, /* that are kept for an on_hang which does not return */
    STDERR_PATIENCE_MS = 1000,
    ABORT_PATIENCE_S = 5
};

/* Lets go of the lock meanwhile. A pipe that nobody reads must not stop the watch or the abort. */
static void write_report(struct watch *watch, const struct report *report, const char *ending)
{
    const struct failure *failure = &report->cause->failure;
    struct pollfd output = {STDERR_FILENO, POLLOUT, 0};
    char what[1024], line[2048];

    if (report->failed)
        snprintf(what, sizeof what, "failed: %s",
                 failure->text ? failure->text : gpuev_status_name(failure->status));
    else
        snprintf(what, sizeof what, "is unfinished after %.3f s", (double)report->age_ns / 1e9);
    snprintf(line, sizeof line, "gpuev: step %.400s %s; the last step to finish was %.400s; %s\n",
             report->step->name, what, report->last_finished ? report->last_finished->name : "None",
             ending);

    pthread_mutex_unlock(&watch->lock);
    if (poll(&output, 1, STDERR_PATIENCE_MS) > 0)
        (void)!write(STDERR_FILENO, line, strlen(line));
    pthread_mutex_lock(&watch->lock);
}

static bool is_late(const struct report *report, int64_t grace_ns)
{
    return now_ns() - report->found_ns > grace_ns;
}

/* SIGABRT's handler can block for ever, as faulthandler's does on a pipe that nobody reads. */
static void *abort_past_the_handler(void *unused)
{
    (void)unused;
    sleep(ABORT_PATIENCE_S);
    signal(SIGABRT, SIG_DFL);
    abort();
}

static void abort_if_due(struct watch *watch)
{
    struct report *first = watch->reports;

    if (watch->must_abort ||
        is_late(first, ON_HANG_GRACE_NS + (first->taken ? watch->timeout_ns : 0))) {
        pthread_t backstop;

        if (pthread_create(&backstop, NULL, abort_past_the_handler, NULL) != 0)
            signal(SIGABRT, SIG_DFL);
        write_report(watch, first, "aborting");
        abort();
    }
}

/* Reports come and go while one is being written, so each search starts afresh. */
static bool write_a_late_report(struct watch *watch)
{
    struct report **link = &watch->reports;

    if (watch->report_count > MOST_REPORTS && *link && (*link)->next->written)
        drop_report(watch, &(*link)->next);
    while (*link && (*link)->written)
        link = &(*link)->next;
    if (!*link || !is_late(*link, ON_HANG_GRACE_NS))
        return false;
    (*link)->written = true;
    write_report(watch, *link, "on_hang is waiting for the GIL, or is slow");
    return true;
}

static void pause_between_looks(struct watch *watch)
{
    int64_t pause_ns = watch->timeout_ns / LOOKS_PER_TIMEOUT;

    pause_ns = pause_ns < SHORTEST_PAUSE_NS ? SHORTEST_PAUSE_NS : pause_ns;
    pause_ns = pause_ns > LONGEST_PAUSE_NS ? LONGEST_PAUSE_NS : pause_ns;

    int64_t until_ns = now_ns() + pause_ns;
    struct timespec until = {(time_t)(until_ns / SECOND_NS), (long)(until_ns % SECOND_NS)};
    pthread_cond_timedwait(&watch->changed, &watch->lock, &until);
}

static void *keep_watch(void *data)
{
    struct watch *watch = data;

    pthread_mutex_lock(&watch->lock);
    while (!watch->stopped || watch->reports) {
        pause_between_looks(watch);
        look_at_steps(watch);
        do
            if (watch->abort && watch->reports)
                abort_if_due(watch);
        while (write_a_late_report(watch));
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

int start_alarm(struct watch *watch)
{
    sigset_t all, before;

    /* The program's signals are for its own threads. abort() gets through all the same. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&watch->thread, NULL, keep_watch, watch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
