/* SPDX-License-Identifier: MIT */
/* What only Linux has a way, or a reason, to do. */
#include "os.h"

#ifndef GPUEV__LINUX
#include <stdlib.h>

bool gpuev__was_forked(void)
{
    return false;
}

bool gpuev__visit_library_folders(const char *name, gpuev__folder_visitor *visit, void *data)
{
    (void)name, (void)visit, (void)data;
    return false;
}

bool gpuev__next_older(const char *folder, const char *prefix, char name[GPUEV__NAME_ROOM])
{
    (void)folder, (void)prefix;
    *name = '\0';
    return false;
}

uint64_t gpuev__stem_changes(const char *stem)
{
    (void)stem;
    return gpuev__library_changes();
}

bool gpuev__is_another_file(const char *path, const char *than)
{
    (void)path, (void)than;
    return false;
}

enum gpuev__ending gpuev__run_isolated(gpuev__job *job, const void *input, void *result,
                                       size_t size, int64_t timeout_ns, char how[GPUEV__HOW_ROOM])
{
    (void)job, (void)input, (void)result, (void)size, (void)timeout_ns, (void)how;
    return GPUEV__CANNOT_ISOLATE;
}

/* A thread inherits nothing and holds our code open itself, and nothing is done at an unload. */

uint64_t gpuev__thread_scheduling(void)
{
    return 0;
}

void gpuev__thread_reap(uintptr_t handle, bool wait)
{
    (void)handle, (void)wait;
}

bool gpuev__thread_starter_lives(const struct gpuev__thread *thread)
{
    (void)thread;
    return false;
}

void gpuev__pin_own_code(void) {}

bool gpuev__at_exit(void (*handler)(void))
{
    return atexit(handler) == 0;
}

void gpuev__watch_for_unload(void) {}

bool gpuev__is_unloading(void)
{
    return false;
}

void gpuev__keep_loaded(gpuev_fn function)
{
    (void)function;
}
#endif

#ifndef GPUEV__REDIRECTS
gpuev_status gpuev__observe(void *library, const char *marker, struct gpuev__observer *observer)
{
    (void)library, (void)marker, (void)observer;
    return GPUEV__FAIL(GPUEV_ERR_UNSUPPORTED,
                       "a driver can be paced only on Linux, with x86-64 or aarch64: here, wait "
                       "with gpuev's own syncs instead");
}
#endif
