/* SPDX-License-Identifier: MIT */
/* The guard around every call into the runtime. */
#include "hip_backend.h"

/* Enough for the first use of a device, at which the runtime compiles kernels of its own. */
#define HIP_EXIT_WAIT_NS (2000 * GPUEV__MS)

/* Both are sequentially consistent, so either a call sees the exit or the exit sees the call. */
enum { HIP_RUNNING, HIP_EXITING, HIP_GONE };
static atomic_int hip_phase;
static atomic_uint hip_calls;

/*
 * The runtime is about to be taken apart, under any call that is still in it. A call that outlasts
 * our wait is waiting for a hung GPU, and does that in HSA, which one more user keeps alive.
 */
static void note_exit(void)
{
    if (gpuev__is_unloading() || gpuev__driver_inherited(&gpuev__hip_driver))
        return;

    int64_t until_ns = gpuev__now_ns() + HIP_EXIT_WAIT_NS;
    atomic_store(&hip_phase, HIP_EXITING);
    for (unsigned tries = 0; atomic_load(&hip_calls) > 0 && gpuev__now_ns() < until_ns; tries++)
        gpuev__back_off(tries);
    if (atomic_load(&hip_calls) > 0)
        gpuev__hip_api.hsa_init();
    atomic_store(&hip_phase, HIP_GONE);
}

/*
 * The runtime crashes once its own exit handlers have run, and gives no sign of that. Ours is
 * registered after them, so it runs before. Unloading this library runs it too, and drops it.
 */
bool gpuev__hip_watch_exit(void)
{
    return gpuev__at_exit(note_exit);
}

bool gpuev__hip_is_callable(void)
{
    return !gpuev__driver_inherited(&gpuev__hip_driver) && atomic_load(&hip_phase) == HIP_RUNNING;
}

gpuev__outcome gpuev__hip_enter(struct gpuev__hip_guard *guard)
{
    if (gpuev__driver_inherited(&gpuev__hip_driver))
        return gpuev__refuse_inherited();
    atomic_fetch_add(&hip_calls, 1);
    if (!gpuev__hip_is_callable()) {
        atomic_fetch_sub(&hip_calls, 1);
        return GPUEV__REFUSAL(GPUEV_ERR_LOST, "the HIP runtime is shutting down: finish GPU work "
                                              "before the process exits");
    }
    *guard =
        (struct gpuev__hip_guard){gpuev__hip_api.hipPeekAtLastError(), GPUEV__HIP_MODE_RELAXED, -1};
    gpuev__hip_api.hipThreadExchangeStreamCaptureMode(&guard->mode);
    return gpuev__just(GPUEV_OK);
}

/* Popping a context would not restore the device. */
gpuev__outcome gpuev__hip_switch_device(struct gpuev__hip_guard *guard, int device)
{
    gpuev__outcome outcome = gpuev__check_ordinal(&gpuev__hip_driver, device);
    int current = device;

    if (outcome.status == GPUEV_OK && device >= 0)
        outcome = gpuev__hip_outcome(gpuev__hip_api.hipGetDevice(&current), "hipGetDevice");
    if (outcome.status != GPUEV_OK || current == device)
        return outcome;
    guard->device = current;
    return gpuev__hip_outcome(gpuev__hip_api.hipSetDevice(device), "hipSetDevice");
}

/*
 * Before ROCm 7, each call overwrites the thread's last error, even with success. Nothing sets it,
 * so an error that we erased is provoked again: the same one if we can, and otherwise code 1, which
 * at least keeps it from passing unseen.
 */
void gpuev__hip_restore_error(gpuev__hip_code last_error)
{
    if (gpuev__hip_api.hipPeekAtLastError() == last_error)
        return;
    if (last_error == 0 || last_error == GPUEV__HIP_PENDING)
        gpuev__hip_api.hipGetLastError();
    else if (last_error == GPUEV__HIP_BAD_DEVICE)
        gpuev__hip_api.hipSetDevice(-1);
    else if (last_error == GPUEV__HIP_BAD_HANDLE)
        gpuev__hip_api.hipEventQuery(NULL);
    else
        gpuev__hip_api.hipGetDevice(NULL);
}

void gpuev__hip_leave(const struct gpuev__hip_guard *guard)
{
    gpuev__hip_capture_mode mode = guard->mode;

    if (atomic_load(&hip_phase) == HIP_GONE)
        return;
    if (guard->device >= 0)
        gpuev__hip_api.hipSetDevice(guard->device);
    if (mode != GPUEV__HIP_MODE_RELAXED)
        gpuev__hip_api.hipThreadExchangeStreamCaptureMode(&mode);
    gpuev__hip_restore_error(guard->last_error);
    atomic_fetch_sub(&hip_calls, 1);
}
