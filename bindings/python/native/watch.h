/* SPDX-License-Identifier: MIT */
/*
 * A watchdog's state. steps.c decides what is overdue, report.c describes it, alarm.c is the native
 * thread, and watchdog.c has Python's calls.
 *
 * One lock guards all of it. No thread holds that lock while it waits for the GIL or makes a call
 * that can stall, so nothing that the program does can keep the native thread from its work.
 */
#ifndef WATCH_H
#define WATCH_H

#include "core.h"

#include <pthread.h>
#include <stdatomic.h>

/* Two frameworks' current streams, as they were at a block's start and at its end. */
enum { MOST_STREAMS = 4 };

#define STILL_OPEN UINT64_MAX

struct failure {
    gpuev_status status;
    int driver_code;
    char *text; /* NULL if there was no memory for it */
};

struct step {
    struct step *next, *previous; /* in its lane; `next` also serves the list of spent steps */
    struct lane *lane;            /* NULL once it is no longer watched */
    struct step *outer;
    size_t references, inner_steps;
    uint64_t began, ended; /* places in the order of all beginnings and ends */
    int64_t since_ns;      /* from when its time counts */
    int64_t timeout_ns;    /* 0 until it has begun, if it has none of its own */
    int64_t allowed_ns;    /* that, and the timeouts of the steps that it has replaced, added up */
    int64_t longest_ns;    /* the longest of those */
    bool queued;           /* an earlier step's work is still ahead of it */
    bool hang_reported, failure_reported;
    struct failure failure;
    gpuev_event *events[MOST_STREAMS];
    struct stream streams[MOST_STREAMS]; /* of those events */
    PyObject *about;                     /* for on_hang; only a thread with the GIL touches it */
    const char *thread;                  /* its name, which lies after the step's */
    char name[];
};

/* One stream's unfinished steps, in the order in which they began. */
struct lane {
    struct lane *next;
    unsigned long long key[2];
    struct step *first, *last, *last_ended, *last_finished;
    size_t ended_steps;
};

/* What a step is waiting for, in the order in which it is likely to be the cause of a hang. */
enum late { LATE_WORK, LATE_BLOCK, LATE_QUEUED, LATE_KINDS };

/* An unfinished step, as it was when a report was made. */
struct finding {
    struct finding *next;
    struct step *last_finished;
    unsigned long long stream;
    int64_t age_ns;
    enum late late;
    size_t depth;
    struct step *steps[]; /* the step, and then those around it */
};

struct report {
    struct report *next;
    struct finding *findings; /* the step that is reported, and then the others */
    struct step *cause;       /* the step that is overdue or failed: that one, or one around it */
    size_t references;
    int64_t found_ns;
    bool failed, taken, written;
};

struct watch {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* there is a report, one has been handled, or the watch has stopped */
    pthread_t thread;
    pid_t process;
    int64_t timeout_ns;
    int64_t looked_ns; /* when the last look began */
    bool abort, stopped;
    bool must_abort; /* on_hang has had its turn */
    gpuev_pool *pool;
    atomic_flag has_recorded; /* orders nothing, and needs no lock */
    struct lane *lanes;       /* the one in which a step began last is first */
    uint64_t order;
    struct step *spent; /* those with no reference left, which wait for a thread with the GIL */
    struct report *reports, **reports_end;
    size_t report_count;
};

/* steps.c. The caller holds the lock. */
bool begin_step(struct watch *watch, struct step *step, struct step *outer,
                const unsigned long long key[2]); /* false if there is no memory */
void end_step(struct watch *watch, struct step *step);
void unwatch_step(struct watch *watch, struct step *step);
struct step *retain_step(struct step *step);
void release_step(struct watch *watch, struct step *step);
void look_at_steps(struct watch *watch);
uint64_t last_unfinished_end(const struct watch *watch, uint64_t limit);
void unwatch_all_steps(struct watch *watch);
struct failure last_failure(gpuev_status status);

/* report.c. The caller holds the lock, except to describe a report, which never changes. */
bool add_report(struct watch *watch, struct step *cause, bool failed); /* false with no memory */
void drop_report(struct watch *watch, struct report **link);
void release_report(struct watch *watch, struct report *report);
const char *failure_text(const struct report *report);
void describe_finding(const struct report *report, const struct finding *finding, char *text,
                      size_t size);

/* alarm.c. It gives an errno. The thread ends when the watch has stopped and has no report left. */
int start_alarm(struct watch *watch);

#endif
