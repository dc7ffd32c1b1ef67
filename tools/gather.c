/* SPDX-License-Identifier: MIT */
#define _GNU_SOURCE 1
#include "report.h"

#include "../src/backend/cuda/cuda_backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The description is "state: cause. Remedy: remedy.", and only the cause can hold a path. */
static void split_description(struct report *report)
{
    static const char marker[] = ". Remedy: ";
    char *last = NULL;

    gpuev_describe(report->text, sizeof report->text);
    report->text[strlen(report->text) - 1] = '\0';
    report->cause = strchr(report->text, ' ') + 1;
    for (char *at = report->text; (at = strstr(at, marker)); at++)
        last = at;
    if (last) {
        *last = '\0';
        report->remedy = last + strlen(marker);
    }
}

/*
 * A call may be absent, or present and unsupported. This thread has no context and passes null
 * handles, so trying each one is harmless.
 */
static void find_missing(struct report *report)
{
    struct gpuev__cu_functions cu;
    unsigned long long id;
    unsigned mode = 0, capturing;
    gpuev__cu_context context;
    gpuev__cu_event native;
    gpuev_ipc_handle handle = {{0}};
    float ms;

#define BIND(name, required, parameters)                                                           \
    cu.name = (gpuev__cu_code(*) parameters)gpuev_driver_symbol(#name);
    GPUEV__CU_SYMBOLS(BIND)
    if (!cu.cuInit)
        return;

#define LACKS(name, ...) (GPUEV__CU_TRY(cu.name, __VA_ARGS__) == GPUEV__CU_UNSUPPORTED)
    const struct {
        const char *name;
        bool missing;
    } features[] = {
        {"reset-guard", LACKS(cuCtxGetId, NULL, &id)},
        {"stream-context", LACKS(cuStreamGetCtx, NULL, &context)},
        {"capture-guard", LACKS(cuStreamIsCapturing, NULL, &capturing) ||
                              LACKS(cuThreadExchangeStreamCaptureMode, &mode)},
        {"external-events", LACKS(cuEventRecordWithFlags, NULL, NULL, 0)},
        {"timing", LACKS(cuEventElapsedTime_v2, &ms, NULL, NULL) &&
                       LACKS(cuEventElapsedTime, &ms, NULL, NULL)},
        {"interprocess",
         LACKS(cuIpcGetEventHandle, &handle, NULL) || LACKS(cuIpcOpenEventHandle, &native, handle)},
    };
    for (size_t i = 0; i < sizeof features / sizeof features[0]; i++)
        if (features[i].missing)
            report->missing[report->missing_count++] = features[i].name;
}

static void name_device(struct device *device, int ordinal)
{
    gpuev__cu_code (*get)(int *, int) =
        (gpuev__cu_code(*)(int *, int))gpuev_driver_symbol("cuDeviceGet");
    gpuev__cu_code (*get_name)(char *, int, int) =
        (gpuev__cu_code(*)(char *, int, int))gpuev_driver_symbol("cuDeviceGetName");
    int handle;

    if (get(&handle, ordinal) != 0 ||
        GPUEV__CU_TRY(get_name, device->name, (int)sizeof device->name - 1, handle) != 0)
        snprintf(device->name, sizeof device->name, "unnamed");
}

static void test_device(struct device *device, int ordinal)
{
    gpuev_event *event;

    if (gpuev_event_new(&event, ordinal, GPUEV_REQUIRE_GPU) != GPUEV_OK ||
        gpuev_event_record(event, NULL) != GPUEV_OK ||
        gpuev_event_wait(event, INT64_C(10000000000)) != GPUEV_OK)
        snprintf(device->problem, sizeof device->problem, "%s", gpuev_last_error());
    gpuev_event_free(event);
}

bool gather(struct report *report, unsigned probe_flags, bool selftest)
{
    *report = (struct report){.state = gpuev_probe(probe_flags), .tested = selftest};
    report->driver_code = gpuev_last_driver_code();
    report->path = gpuev_driver_path();
    report->version = gpuev_driver_version();
    report->device_count = gpuev_device_count(probe_flags);
    split_description(report);
    find_missing(report);

    report->devices = calloc((size_t)report->device_count + 1, sizeof *report->devices);
    for (int i = 0; report->devices && i < report->device_count; i++) {
        name_device(&report->devices[i], i);
        if (selftest)
            test_device(&report->devices[i], i);
        if (*report->devices[i].problem)
            report->test_failed = true;
    }
    return report->devices != NULL;
}
