/* SPDX-License-Identifier: MIT */
/*
 * How a test steers the fake driver. A program that cannot reach this has the environment:
 * CUDA_VISIBLE_DEVICES="" hides the devices, FAKE_CUDA_INIT is what cuInit gives (or "hang",
 * "crash" or "exit"), FAKE_CUDA_NAME is the devices' name, FAKE_CUDA_BROKEN makes every record fail
 * (or "hang"), and with FAKE_CUDA_ONE_SHARES only device 0 says that it has interprocess events.
 * Its waits sleep, unless FAKE_CUDA_WAITS is "spin" or "yield" at cuInit, which also loads the
 * library in CUDA_INJECTION64_PATH.
 */
#ifndef FAKE_CONTROL_H
#define FAKE_CONTROL_H

#include "../support/driver_api.h"

#define FAKE_ENUMERATOR(name, required, parameters) CALL_##name,
enum fake_call { ALL_SYMBOLS(FAKE_ENUMERATOR) ANY_CALL };

enum { FAKE_QUEUE_DEPTH = 1020 }; /* kernels in one stream */

/* Runs with no lock held, before the call takes effect and again after. */
typedef void fake_hook(enum fake_call call, bool after);

struct fake_control {
    long (*calls)(enum fake_call call);
    /* Every such call fails from now on; a code of 0 cures it. */
    void (*fail_all)(enum fake_call call, unsigned code);
    /* The nth call from now, of any kind, fails. 0 cancels that. */
    void (*fail_nth)(long nth, unsigned code);
    /* Which call that was, or ANY_CALL if it has not come. */
    enum fake_call (*failed_call)(void);
    void (*set_hook)(fake_hook *hook);
    /* Any beyond the second are other ordinals for the first. */
    void (*set_devices)(int count);
    long (*live_events)(void);
    int (*context_depth)(void); /* of the calling thread's stack */
    unsigned (*event_flags)(gpuev__cu_event event);
    /* Threads in a free, a pageable copy or a full queue; and the calls that they stall. */
    int (*holders)(void);
    int (*stalled_calls)(void);
    void (*hide_contexts)(void); /* later events begin with a pointer to nowhere */
};

#endif
