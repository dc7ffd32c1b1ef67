/* SPDX-License-Identifier: MIT */
#include "host.h"
#include "system.h"

#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>

int64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECONDS + now.tv_nsec;
}

int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

void *open_library(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

gpuev_fn library_symbol(void *library, const char *name)
{
    return (gpuev_fn)dlsym(library, name);
}

size_t block_size(void *block)
{
    return malloc_usable_size(block);
}

bool queue_is_ringing(const gpuev_queue *queue, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = gpuev_queue_fd(queue), .events = POLLIN}, 1, timeout_ms) ==
           1;
}
