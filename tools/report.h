/* SPDX-License-Identifier: MIT */
/* What gpuev-info finds out, and the two ways of printing it. */
#ifndef REPORT_H
#define REPORT_H

#include "gpuev.h"

enum { EXIT_USABLE = 0, EXIT_NO_GPU = 1, EXIT_BROKEN = 2, EXIT_USAGE = 64 };

struct device {
    char name[256];
    unsigned lacks;    /* of the features that its driver has */
    char problem[768]; /* why the self-test failed, or empty */
};

/* A word on the other vendor. The cause and the remedy are empty unless something is amiss. */
struct aside {
    gpuev_state state;
    char cause[1024], remedy[1024];
};

struct report {
    unsigned vendor;         /* GPUEV_HIP, or 0 */
    const struct aside *hip; /* or NULL */
    gpuev_state state;
    int driver_code;
    char cause[1024], remedy[1024];
    const char *path;
    int version;
    unsigned missing; /* features */
    struct device *devices;
    int device_count;
    bool tested, test_failed;
};

/* False if memory ran out. The caller frees report->devices. */
bool gather(struct report *report, unsigned probe_flags, bool selftest, double timeout_s);

/* Never loads the runtime into this process, so that it cannot spoil the report. */
void gather_aside(struct aside *aside, unsigned probe_flags, double timeout_s);

/* Has the program end with EXIT_BROKEN once this much time, or a second more, has passed. */
void give_up_after(double seconds, bool quietly);

void print_text(const struct report *report);
void print_json(const struct report *report);

#endif
