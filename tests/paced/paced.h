/* SPDX-License-Identifier: MIT */
/* What the tests of the paced driver have in common. */
#ifndef PACED_H
#define PACED_H

#include "../support/harness.h"

#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define CAN_PACE 1
#else
#define CAN_PACE 0
#endif

/* valgrind and qemu can make each turn of a spin too slow to be taken for one. */
static inline bool is_slowed_down(void)
{
    return getenv("TEST_WRAPPER") != NULL;
}

/* Starts a driver that spins. */
static inline struct stream start_spinning(void)
{
    setenv("FAKE_CUDA_WAITS", "spin", 0);
    return start();
}

/* For a test with one thread: has a spin be recognised however slow the machine is. */
static inline void steady_the_clock(void)
{
    if (is_slowed_down() && simulation.now_ns == 0)
        simulation.now_ns = SECONDS;
}

static inline gpuev_totals totals(void)
{
    gpuev_totals now;

    OK(gpuev_pace_totals(&now));
    HOLDS(now.slept_ns <= now.waited_ns);
    return now;
}

static inline void release_stream(int64_t waited_ns, bool ended, void *stream)
{
    (void)waited_ns;
    if (!ended)
        stream_release(stream);
}

enum { LONG_WAIT_NS = 100000000 };

/* Holds the stream until one of the driver's waits has been seen to last long. */
static inline void hold_for_a_long_wait(struct stream *stream)
{
    stream_hold(stream);
    OK(gpuev_pace_alarm(LONG_WAIT_NS, release_stream, stream));
}

/* One such wait must be counted, and partly slept. */
static inline void expect_paced_sync(struct stream *stream)
{
    gpuev_totals before = totals();

    /* On a busy machine, a real sleep that ends late can leave the next wait nothing to spend. */
    if (fake && simulation.now_ns == 0)
        simulation.now_ns = SECONDS;
    hold_for_a_long_wait(stream);
    CU(cuStreamSynchronize(stream->handle));
    EQUAL(stream_last(stream), stream->launched);

    gpuev_totals after = totals();
    EQUAL(after.waits - before.waits, 1);
    HOLDS(after.waited_ns - before.waited_ns >= LONG_WAIT_NS && after.slept_ns > before.slept_ns);
}

#endif
