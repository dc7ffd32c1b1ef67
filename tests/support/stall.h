/* SPDX-License-Identifier: MIT */
/*
 * A thread that waits in the driver behind a held kernel, as one does in a hung process. Only the
 * test can end that, so a call that stalled behind it would hang the test.
 */
#ifndef STALL_H
#define STALL_H

#include "harness.h"

/* What the thread is in, and which stream has the kernel. */
enum situation {
    FREE_ON_LEGACY,
    COPY_ON_LEGACY,
    FULL_ON_LEGACY,
    FREE_ON_OTHER,
    COPY_ON_OTHER,
    FULL_ON_OTHER,
    SITUATIONS
};

/* Gives the stream that will hang. It loads a module, so no kernel may be held yet. */
struct stream *stall_prepare(enum situation situation);
void stall_begin(void); /* returns once the driver is held */
void stall_end(void);   /* checks that it still was, and releases the kernel */

/* These take a stream, or this for the current device. */
#define EVERY_STREAM ((gpuev__cu_stream)3)
gpuev_status sync_on(gpuev__cu_stream stream, int64_t timeout_ns);
gpuev_status begin_on(gpuev_event **out, gpuev__cu_stream stream, int64_t timeout_ns);

/* Times out until the fake has stalled one of our helpers. */
void get_stalled_on(gpuev__cu_stream stream);

/* Once the helpers are out of the driver, a release leaves neither memory nor events. */
void expect_nothing_kept(void);

/* On the fake: the next such call stops, before or after it takes effect, until it is resumed. */
void pause_next(enum fake_call call, bool after);
bool is_paused(void);
void resume(void);

#endif
