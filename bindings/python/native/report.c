/* SPDX-License-Identifier: MIT */
/*
 * A watchdog's reports. A step that is stuck in the driver can stall those of other threads, and
 * one of them may be overdue first. So a report also lists every other step that is unfinished.
 */
#include "watch.h"

#include <stdarg.h>

/* Behind an on_hang that does not return, any further report names only its own step. */
enum { MOST_FULL_REPORTS = 64 };

static enum late lateness_of(const struct step *step)
{
    return step->ended == STILL_OPEN ? LATE_BLOCK : step->queued ? LATE_QUEUED : LATE_WORK;
}

static struct finding *new_finding(struct step *step, int64_t age_ns)
{
    size_t depth = 0;

    for (const struct step *each = step; each; each = each->outer)
        depth++;

    struct finding *finding = malloc(sizeof *finding + depth * sizeof(struct step *));
    if (!finding)
        return NULL;
    *finding = (struct finding){.last_finished = retain_step(step->lane->last_finished),
                                .stream = step->lane->key[0],
                                .age_ns = age_ns,
                                .late = lateness_of(step)};
    for (; step; step = step->outer)
        finding->steps[finding->depth++] = retain_step(step);
    return finding;
}

/* A step with an unfinished one inside it appears as one of those around that. */
static void add_the_others(const struct watch *watch, struct report *report)
{
    const struct step *reported = report->findings->steps[0];
    struct finding **end = &report->findings->next;

    for (enum late late = 0; late < LATE_KINDS; late++)
        for (struct lane *lane = watch->lanes; lane; lane = lane->next)
            for (struct step *step = lane->first; step; step = step->next)
                if (step != reported && !step->inner_steps && lateness_of(step) == late &&
                    (*end = new_finding(step, report->found_ns - step->since_ns)))
                    end = &(*end)->next;
}

/* The oldest unfinished step inside another. One that shares a failure has ended on its stream. */
static struct step *oldest_inner(const struct watch *watch, const struct step *outer, bool failed)
{
    struct step *oldest = NULL;

    for (struct lane *lane = watch->lanes; lane && outer->inner_steps; lane = lane->next)
        for (struct step *step = lane->first; step; step = step->next)
            if (step->outer == outer && (!oldest || step->began < oldest->began) &&
                (!failed || (lane == outer->lane && step->ended != STILL_OPEN)))
                oldest = step;
    return oldest;
}

bool add_report(struct watch *watch, struct step *cause, bool failed)
{
    struct report *report = malloc(sizeof *report);
    struct step *step = cause, *inner;
    int64_t found_ns = now_ns();

    while ((inner = oldest_inner(watch, step, failed)))
        step = inner;

    struct finding *finding = report ? new_finding(step, found_ns - cause->since_ns) : NULL;
    if (!finding) {
        free(report);
        return false;
    }
    *report = (struct report){.findings = finding,
                              .cause = retain_step(cause),
                              .references = 1,
                              .found_ns = found_ns,
                              .failed = failed};
    if (watch->report_count < MOST_FULL_REPORTS)
        add_the_others(watch, report);
    for (; step; step = step->outer)
        *(failed ? &step->failure_reported : &step->hang_reported) = true;
    *watch->reports_end = report;
    watch->reports_end = &report->next;
    watch->report_count++;
    pthread_cond_broadcast(&watch->changed);
    return true;
}

void release_report(struct watch *watch, struct report *report)
{
    if (--report->references > 0)
        return;
    for (struct finding *finding = report->findings, *next; finding; finding = next) {
        next = finding->next;
        for (size_t i = 0; i < finding->depth; i++)
            release_step(watch, finding->steps[i]);
        release_step(watch, finding->last_finished);
        free(finding);
    }
    release_step(watch, report->cause);
    free(report);
}

void drop_report(struct watch *watch, struct report **link)
{
    struct report *report = *link;

    *link = report->next;
    if (!report->next)
        watch->reports_end = link;
    watch->report_count--;
    release_report(watch, report);
}

const char *failure_text(const struct report *report)
{
    const struct failure *failure = &report->cause->failure;

    return failure->text ? failure->text : gpuev_status_name(failure->status);
}

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
                                                         const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

void describe_finding(const struct report *report, const struct finding *finding, char *text,
                      size_t size)
{
    static const char *const late[] = {[LATE_WORK] = "its GPU work has not ended",
                                       [LATE_BLOCK] = "its block has not ended",
                                       [LATE_QUEUED] = "its GPU work is behind an earlier step's"};

    snprintf(text, size, "step %.400s ", finding->steps[0]->name);
    if (report->failed && finding == report->findings)
        append(text, size, "failed: %s", failure_text(report));
    else
        append(text, size, "is unfinished after %.3f s: %s", (double)finding->age_ns / 1e9,
               late[finding->late]);
    append(text, size, "; it began in thread %.100s", finding->steps[0]->thread);
    for (size_t i = 1; i < finding->depth; i++)
        append(text, size, ", inside %.400s", finding->steps[i]->name);
    append(text, size, "; the last step to finish on stream 0x%llx was %.400s", finding->stream,
           finding->last_finished ? finding->last_finished->name : "None");
}
