/* SPDX-License-Identifier: MIT */
/*
 * Recognising a driver's spin from its calls to the C library, and deciding how long to sleep in
 * it. Nothing here reads a clock or sleeps. docs/architecture.md explains the rules.
 */
#ifndef GPUEV_SPIN_H
#define GPUEV_SPIN_H

#include "../os/os.h"
#include "history.h"

/* One thread's calls since the driver last released a lock. It starts as zeroes. */
struct gpuev__spin {
    int64_t returned_ns;         /* from the latest call; the caller of these functions stores it */
    int64_t waited_ns, slept_ns; /* so far. Both stay 0 unless a spin has been recognised. */

    /* A loop is a series of calls from one place. A long wait is several loops. */
    uintptr_t places[GPUEV__UNLOCK]; /* of the latest call of each kind */
    enum gpuev__call latest;
    unsigned quick_turns; /* in a row, since the last sleep */
    int64_t began_ns;
    int64_t looked_ns; /* when the work was last known to be pending; 0 until it is a spin */
    int64_t sleep_ns;  /* that followed */
    bool frugal;
    uintptr_t history_key; /* 0 in a wait for room in a queue */
    struct gpuev__forecast forecast;
};

/* Notes a call. Gives how long to sleep in it, or -1 unless it shows that the driver is waiting. */
GPUEV__PRIVATE int64_t gpuev__spin_call(struct gpuev__spin *spin, enum gpuev__call call,
                                        uintptr_t thread, uintptr_t place, int64_t now_ns,
                                        bool frugal);

GPUEV__PRIVATE void gpuev__spin_end_loop(struct gpuev__spin *spin, int64_t now_ns);

/* For each lock that any thread releases. */
GPUEV__PRIVATE void gpuev__spin_note_progress(uintptr_t thread);

#endif
