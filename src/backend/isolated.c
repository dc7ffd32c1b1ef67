/* SPDX-License-Identifier: MIT */
/* Trying the driver in another process. */
#include "state.h"

#include <stdio.h>

struct trial {
    const struct gpuev__backend *backend;
    bool passive;
};

struct trial_result {
    struct gpuev__finding found;
    int code, devices; /* if it was started */
};

/* The child keeps no state, so the parent draws the conclusions. */
static void run_trial(const void *input, void *output)
{
    const struct trial *trial = input;
    const struct gpuev__vendor *vendor = trial->backend->vendor;
    struct trial_result *result = output;

    gpuev__search(vendor, &trial->backend->driver->settings, &result->found);
    if (!result->found.library.usable || trial->passive)
        return;
    vendor->bind(&result->found.functions);
    result->code = vendor->start(true, &result->devices, &result->found.library.version);
    if (result->code != 0 || result->devices <= 0) {
        result->found.state = vendor->diagnose(result->code, &result->found.reason);
        if (result->found.state == GPUEV_STATE_NO_DEVICE)
            gpuev__name_hidden_driver(vendor, result->found.library.path, &result->found.reason);
    }
}

static gpuev__state_word conclude(const struct trial *trial, const struct trial_result *result)
{
    const struct gpuev__backend *backend = trial->backend;
    const struct gpuev__finding *found = &result->found;

    if (!found->library.usable)
        return gpuev__publish_state(
            backend->driver, gpuev__state_word_of(found->state, found->code), &found->reason);
    if (trial->passive || (result->code == 0 && result->devices > 0)) {
        gpuev__forget_failure(backend->driver);
        return gpuev__state_word_of(trial->passive ? GPUEV_STATE_UNINITIALIZED : GPUEV_STATE_READY,
                                    0);
    }
    /* Another thread may have started the driver here just before the fork. */
    if (result->code == GPUEV__FOUND_A_FORK ||
        gpuev__copy_in_use(backend->vendor, &backend->driver->copies, NULL))
        return gpuev__decide(backend, GPUEV_PASSIVE | GPUEV_RETRY);

    struct gpuev__library own = gpuev__copy_library(backend->driver);
    if (!own.usable)
        own = (struct gpuev__library){.was_loaded = found->library.was_loaded,
                                      .finder = gpuev__generation()};

    bool forked = gpuev__blames_a_fork(backend, &own, result->code);
    return gpuev__publish_state(
        backend->driver,
        gpuev__state_word_of(forked ? GPUEV_STATE_FORKED : found->state, result->code),
        &found->reason);
}

static gpuev_state probe_apart(const struct gpuev__backend *backend, unsigned flags,
                               int64_t timeout_ns)
{
    const struct trial trial = {backend, flags & GPUEV_PASSIVE};
    struct trial_result result;
    struct gpuev__reason *reason = &result.found.reason;
    char how[GPUEV__HOW_ROOM] = "";

    switch (gpuev__run_isolated(run_trial, &trial, &result, sizeof result, timeout_ns, how)) {
    case GPUEV__JOB_FINISHED:
        return gpuev__report(backend, conclude(&trial, &result));
    case GPUEV__CANNOT_ISOLATE:
        return gpuev__probe(backend, flags);
    case GPUEV__JOB_NOT_STARTED:
        return GPUEV__FAIL(GPUEV_STATE_INIT_FAILED,
                           "init-failed: there is no process for an isolated probe (%s). Remedy: "
                           "try again with more time, raise the limits on processes and memory, or "
                           "probe without isolation.",
                           how);
    case GPUEV__JOB_HUNG:
        gpuev__set_reason(reason,
                          "allow more time; if the GPU's own tools hang too, read the kernel's log "
                          "and reset the GPU or reboot",
                          "the driver had not started after %.3f s", (double)timeout_ns / 1e9);
        break;
    case GPUEV__JOB_CRASHED:
        gpuev__set_reason(reason, "", "the driver crashed as it started (%s)", how);
        snprintf(reason->remedy, sizeof reason->remedy,
                 "reinstall %s, whose files may be cut short or of mixed versions",
                 backend->vendor->product);
    }
    return gpuev__report(
        backend, gpuev__publish_state(backend->driver,
                                      gpuev__state_word_of(GPUEV_STATE_INIT_FAILED, 0), reason));
}

gpuev_state gpuev__probe_isolated(const struct gpuev__backend *backend, unsigned flags,
                                  int64_t timeout_ns)
{
    struct gpuev__driver *driver = backend->driver;
    const struct gpuev__settings *settings =
        gpuev__read_settings(&driver->settings, backend->vendor->variable);
    gpuev__state_word known = atomic_load(&driver->state);
    bool failed = known != 0 && gpuev__state_in(known) != GPUEV_STATE_UNINITIALIZED;

    /* Once we have tried to start the driver here, a child could only crash or be refused. */
    if (atomic_load(&driver->owner) != 0 || gpuev__state_in(known) == GPUEV_STATE_FORKED ||
        (failed && !(flags & GPUEV_RETRY)) || settings->off || *settings->problem)
        return gpuev__probe(backend, GPUEV_PASSIVE);
    if (gpuev__copy_in_use(backend->vendor, &driver->copies, NULL))
        return gpuev__probe(backend, flags | GPUEV_PASSIVE);

    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev_state state = probe_apart(backend, flags, timeout_ns);
    gpuev__no_cancel_end(saved);
    return state;
}
