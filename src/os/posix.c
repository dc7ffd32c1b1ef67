/* SPDX-License-Identifier: MIT */
#include "posix.h"

#ifndef GPUEV__WINDOWS
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Linux has better answers to these two. */
#ifdef GPUEV__PORTABLE
unsigned gpuev__find_generation(void)
{
    return (unsigned)getpid();
}

bool gpuev__trusts_environment(void)
{
    return getuid() == geteuid() && getgid() == getegid();
}
#endif

gpuev_status gpuev__system_failure(const char *call)
{
    int error = errno;
    const char *remedy = "";

    if (error == EMFILE || error == ENFILE)
        remedy = ": close descriptors, or raise their limit";
    else if (error == EPERM || error == EACCES || error == ENOSYS)
        remedy = ": allow that call in the sandbox or seccomp profile";
    else if (error == EBADF || error == EINVAL)
        remedy = ": leave the queue's descriptor open until the queue is freed";
    else if (error == ENOMEM || error == EAGAIN)
        remedy = ": free some memory, or raise the process's limits";
    return GPUEV__FAIL(GPUEV_ERR_SYSTEM, "%s failed (%s)%s", call, strerror(error), remedy);
}

int64_t gpuev__now_ns(void)
{
    return gpuev__read_clock_ns(CLOCK_MONOTONIC);
}

struct gpuev__no_cancel gpuev__no_cancel_begin(void)
{
    struct gpuev__no_cancel saved = {errno, 0};

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.other);
    return saved;
}

void gpuev__no_cancel_end(struct gpuev__no_cancel saved)
{
    pthread_setcancelstate(saved.other, &saved.other);
    errno = saved.error;
}

void gpuev__run_then(void (*body)(void *), void (*finish)(void *), void *data)
{
    pthread_cleanup_push(finish, data);
    body(data);
    pthread_cleanup_pop(1);
}

void gpuev__back_off(unsigned tries)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    /* Yielding alone would never let a thread of lower priority run. */
    if (tries < 16)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 50 * GPUEV__US}, NULL);
    gpuev__no_cancel_end(saved);
}

void gpuev__mutex_init(gpuev__mutex *mutex)
{
    pthread_mutex_init(mutex, NULL);
}

void gpuev__mutex_lock(gpuev__mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

bool gpuev__mutex_try_lock(gpuev__mutex *mutex)
{
    return pthread_mutex_trylock(mutex) == 0;
}

void gpuev__mutex_unlock(gpuev__mutex *mutex)
{
    GPUEV__ASSERT(!gpuev__mutex_try_lock(mutex));
    pthread_mutex_unlock(mutex);
}

void gpuev__mutex_destroy(gpuev__mutex *mutex)
{
    pthread_mutex_destroy(mutex);
}

size_t gpuev__variable(const char *name, char *buf, size_t size)
{
    const char *value = gpuev__trusts_environment() ? getenv(name) : NULL;

    return (size_t)snprintf(buf, size, "%s", value ? value : "");
}

bool gpuev__is_absolute_path(const char *path)
{
    return *path == '/';
}

void *gpuev__library_if_loaded(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);

    if (!library)
        dlerror(); /* or the host would take our error for its own */
    return library;
}

gpuev_fn gpuev__library_symbol(void *library, const char *name)
{
    void *address = dlsym(library, name);
    gpuev_fn function;

    if (!address)
        dlerror();
    memcpy(&function, &address, sizeof function);
    return function;
}

void gpuev__library_close(void *library)
{
    dlclose(library);
}
#endif
