/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned missing_from(unsigned features)
{
    unsigned missing = 0;

    for (unsigned feature = 1; features && gpuev_feature_name(feature); feature <<= 1)
        missing |= feature & ~features;
    return missing;
}

static void examine_device(struct device *device, int ordinal, unsigned flags)
{
    unsigned features;

    if (gpuev_device_name(ordinal, flags, device->name, sizeof device->name) != GPUEV_OK)
        snprintf(device->name, sizeof device->name, "unnamed");
    if (gpuev_device_features(ordinal, flags, &features) == GPUEV_OK)
        device->lacks = gpuev_driver_features(flags) & ~features;
}

/* On the default stream, which needs more to be right than any other: see gpuev_event_record(). */
static void test_device(struct device *device, int ordinal, unsigned vendor)
{
    const int64_t timeout_ns = INT64_C(10000000000);
    unsigned flags = vendor | GPUEV_ON_DEVICE(ordinal);
    gpuev_event *event;

    if (gpuev_event_new_recorded(&event, NULL, flags | GPUEV_REQUIRE_GPU) != GPUEV_OK ||
        gpuev_event_wait(event, timeout_ns) != GPUEV_OK ||
        gpuev_stream_sync(NULL, flags, timeout_ns) != GPUEV_OK)
        snprintf(device->problem, sizeof device->problem, "%s", gpuev_last_error());
    gpuev_event_free(event);
}

bool gather(struct report *report, unsigned probe_flags, bool selftest, double timeout_s)
{
    /* A hang or a crash has no code. Anything else is safe to repeat here, for the details. */
    bool safe =
        gpuev_probe_isolated(probe_flags, (int64_t)(timeout_s * 1e9)) != GPUEV_STATE_INIT_FAILED ||
        gpuev_last_driver_code() != 0;

    *report = (struct report){.state = gpuev_probe(probe_flags | (safe ? GPUEV_RETRY : 0)),
                              .tested = selftest};
    report->driver_code = report->state == GPUEV_STATE_READY ? 0 : gpuev_last_driver_code();
    report->vendor = probe_flags & GPUEV_HIP;
    report->path = gpuev_driver_path_for(report->vendor);
    report->version = gpuev_driver_version_for(report->vendor);
    report->device_count = gpuev_device_count(probe_flags);
    report->missing = missing_from(gpuev_driver_features(probe_flags));
    gpuev_driver_cause(probe_flags, report->cause, sizeof report->cause);
    gpuev_driver_remedy(probe_flags, report->remedy, sizeof report->remedy);

    report->devices = calloc((size_t)report->device_count + 1, sizeof *report->devices);
    for (int i = 0; report->devices && i < report->device_count; i++) {
        examine_device(&report->devices[i], i, probe_flags);
        if (selftest)
            test_device(&report->devices[i], i, report->vendor);
        if (*report->devices[i].problem)
            report->test_failed = true;
    }
    return report->devices != NULL;
}

void gather_aside(struct aside *aside, unsigned probe_flags, double timeout_s)
{
    *aside = (struct aside){.state = gpuev_probe_isolated(probe_flags, (int64_t)(timeout_s * 1e9))};
    if (aside->state != GPUEV_STATE_READY && aside->state != GPUEV_STATE_UNINITIALIZED) {
        gpuev_driver_cause(probe_flags, aside->cause, sizeof aside->cause);
        gpuev_driver_remedy(probe_flags, aside->remedy, sizeof aside->remedy);
    }
}
