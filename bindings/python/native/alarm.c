/* SPDX-License-Identifier: MIT */
/* A watchdog's native thread. It looks at the steps, and sees to it that each report gets out. */
#include "watch.h"

#include "../core/run/hang.h"

#include <signal.h>

#define ON_HANG_GRACE_NS SECOND_NS
#define SHORTEST_PAUSE_NS (SECOND_NS / 1000)
#define LONGEST_PAUSE_NS (SECOND_NS / 20)

enum {
    LOOKS_PER_TIMEOUT = 20,
    MOST_REPORTS = 1024, /* that are kept for an on_hang which does not return */
    OTHERS_SHOWN = 16,   /* as in a Hang's text; an abort shows all */
};

/* A pipe that nobody reads must not stop the watch or the abort. */
static bool write_line(const char *what, const char *ending)
{
    char line[PIPE_BUF];

    snprintf(line, sizeof line, "gpuev: %s%s", what, ending);
    return gpuev__run_write_soon(line);
}

/* Lets go of the lock meanwhile, and the report may be dropped then. */
static void write_report(struct watch *watch, struct report *report, const char *ending,
                         size_t most_others)
{
    const struct finding *other = report->findings->next;
    char text[PIPE_BUF - 100];
    size_t left_out = 0;

    report->references++;
    pthread_mutex_unlock(&watch->lock);
    describe_finding(report, report->findings, text, sizeof text);
    for (bool open = write_line(text, ending); other && open; other = other->next) {
        if (most_others == 0) {
            left_out++;
            continue;
        }
        most_others--;
        describe_finding(report, other, text, sizeof text);
        open = write_line("also, ", text);
    }
    if (left_out) {
        snprintf(text, sizeof text, "%zu more steps are unfinished", left_out);
        write_line("also, ", text);
    }
    pthread_mutex_lock(&watch->lock);
    release_report(watch, report);
}

static bool is_late(const struct report *report, int64_t grace_ns)
{
    return now_ns() - report->found_ns > grace_ns;
}

static void abort_if_due(struct watch *watch)
{
    struct report *first = watch->reports;

    if (watch->must_abort ||
        is_late(first, ON_HANG_GRACE_NS + (first->taken ? watch->timeout_ns : 0))) {
        gpuev__run_abort_soon();
        write_report(watch, first, "; aborting", SIZE_MAX);
#ifdef Py_GIL_DISABLED
        /* Here faulthandler prints only the stack of the thread that aborts, which has none. */
        gpuev__run_report_python_threads();
#endif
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
    write_report(watch, *link, "; on_hang is waiting for the GIL, or is slow", OTHERS_SHOWN);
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

#ifdef Py_GIL_DISABLED
    gpuev__run_find_python();
#endif
    /* The program's signals are for its own threads. abort() gets through all the same. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&watch->thread, NULL, keep_watch, watch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
