/* SPDX-License-Identifier: MIT */
/* What the host and the plugin agree on. It names neither gpuev nor CUDA. */
#ifndef PLUGIN_H
#define PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct counter; /* for one thread at a time */

struct plugin {
    /* A passive counter uses the GPU only if the process does already. NULL means no memory. */
    struct counter *(*open)(bool passive);
    /* Replaces each number with the count of Collatz steps that take it to 1. */
    void (*count_steps)(struct counter *counter, uint32_t *numbers, size_t count);
    /* Gives NULL while the counter uses the GPU. */
    const char *(*why_no_gpu)(const struct counter *counter);
    void (*close)(struct counter *counter);
};

extern const struct plugin plugin_table;

#endif
