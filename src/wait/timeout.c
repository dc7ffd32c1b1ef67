/* SPDX-License-Identifier: MIT */
/* Saying what a timeout found unfinished. */
#include "wait.h"

#include <stdio.h>

/* One or two lengths may be flukes. */
enum { JOBS_TO_TELL_THE_USUAL = 3 };

struct phrase {
    char text[80];
};

static struct phrase duration_phrase(const char *before, int64_t ns)
{
    struct phrase phrase;
    bool brief = ns < 10 * GPUEV__MS;

    snprintf(phrase.text, sizeof phrase.text, "%s %lld %s", before,
             (long long)(ns / (brief ? GPUEV__US : GPUEV__MS)), brief ? "us" : "ms");
    return phrase;
}

static struct phrase stream_phrase(gpuev__stream stream)
{
    struct phrase phrase = {" on the default stream"};

    if (stream == GPUEV__EVERY_STREAM)
        return (struct phrase){" on the device"};
    if (stream == GPUEV_STREAM_PER_THREAD)
        return (struct phrase){" on a per-thread default stream"};
    if (!gpuev__is_default_stream(stream))
        snprintf(phrase.text, sizeof phrase.text, " on stream 0x%llx",
                 (unsigned long long)(uintptr_t)stream);
    return phrase;
}

gpuev_status gpuev__timed_out(int64_t timeout_ns, const char *name,
                              const struct gpuev__watch *pending)
{
    struct phrase passed = {""}, where = {""}, state, usual = {""};
    struct gpuev__forecast forecast;
    const gpuev_event *event = pending->record.event;
    /* A sync, which has no handle, begins at any time after its work has. */
    bool age_known = pending->stream_key != 0 && event->native.handle;

    if (pending->stream_key != 0) {
        where = stream_phrase(pending->stream);
        gpuev__recall(pending->history_key, pending->recorded_ns, &forecast);
        if (forecast.count >= JOBS_TO_TELL_THE_USUAL)
            usual = duration_phrase(pending->stream == GPUEV__EVERY_STREAM
                                        ? ", where its jobs usually take"
                                        : ", where that stream's jobs usually take",
                                    forecast.lengths_us[forecast.count / 2] * GPUEV__US);
    }
    if (pending->unanswered_ns != 0)
        state = (struct phrase){"cannot be asked about until a graph capture ends"};
    else
        state =
            duration_phrase(age_known ? "has been pending for" : "has been pending for at least",
                            gpuev__now_ns() - pending->recorded_ns);
    if (timeout_ns != 0)
        snprintf(passed.text, sizeof passed.text, "the timeout of %lld ns passed, and ",
                 (long long)timeout_ns);
    return GPUEV__FAIL(
        GPUEV_PENDING,
        "%s%s%s %s%s%s: the work goes on, so wait "
        "again, or treat the GPU as hung",
        passed.text, name, where.text, state.text, usual.text,
        gpuev__load_relaxed(&event->stalled_pause_us)
            ? ", and the driver was stalled, as it is while another thread is blocked "
              "in a free, a pageable copy or a launch"
            : "");
}

gpuev_status gpuev__stream_is_busy(gpuev__stream stream)
{
    return GPUEV__FAIL(GPUEV_PENDING,
                       "the work%s is unfinished: it goes on, so "
                       "wait again",
                       stream_phrase(stream).text);
}
