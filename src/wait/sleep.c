/* SPDX-License-Identifier: MIT */
#include "sleep.h"

/* The cap keeps an overloaded machine from answering its late wake-ups with more spinning. */
enum { OVERSLEEP_STEP_NS = 500, OVERSLEEP_CAP_NS = 100000 };
static _Atomic int64_t usual_oversleep_ns = 20000; /* a hint: updates may be lost */

int64_t gpuev__sleep(struct gpuev__sleeper *sleeper, int64_t due_ns)
{
    bool whole = gpuev__sleep_until(sleeper, due_ns);
    int64_t now_ns = gpuev__now_ns(), estimate = gpuev__oversleep_ns();

    /* Three steps up for one down settles on the upper quartile, and ignores outliers. */
    if (whole && now_ns - due_ns <= estimate)
        gpuev__store_relaxed(&usual_oversleep_ns, estimate - OVERSLEEP_STEP_NS);
    else if (whole && estimate < OVERSLEEP_CAP_NS)
        gpuev__store_relaxed(&usual_oversleep_ns, estimate + (int64_t)3 * OVERSLEEP_STEP_NS);
    return now_ns;
}

int64_t gpuev__oversleep_ns(void)
{
    return gpuev__load_relaxed(&usual_oversleep_ns);
}
