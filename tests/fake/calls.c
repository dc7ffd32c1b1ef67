/* SPDX-License-Identifier: MIT */
/* What every call goes through: counts, hooks, injected failures, and the driver's lifetime. */
#include "fake.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int fake_devices = 2;
bool fake_forked;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialised, init_failed;
static atomic_bool shut_down;
static atomic_long counts[ANY_CALL + 1], countdown;
static atomic_uint failures[ANY_CALL], countdown_code, counted_out = ANY_CALL;
static _Atomic(fake_hook *) current_hook;

void fake_crash(const char *why)
{
    if (!getenv("FAKE_CUDA_QUIET"))
        fprintf(stderr, "fake driver: %s\n", why);
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
    abort(); /* in a thread that blocks signals */
}

static _Thread_local bool in_host_function;

void fake_call_host(void (*function)(void *), void *data)
{
    pthread_mutex_unlock(&lock);
    in_host_function = true;
    function(data);
    in_host_function = false;
    pthread_mutex_lock(&lock);
}

static void misbehave(const char *way)
{
    while (strcmp(way, "hang") == 0)
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    if (strcmp(way, "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(way, "exit") == 0)
        _Exit(7);
}

static result lifetime_error(enum fake_call call)
{
    if (call == CALL_cuDriverGetVersion || call == CALL_cuGetErrorName)
        return 0;
    if (shut_down)
        return 4;
    if (in_host_function && call != CALL_cuEventDestroy_v2)
        return 800;
    if (fake_forked && init_failed && call == CALL_cuInit)
        fake_crash("cuInit in the child of a process where it failed");
    if (fake_forked && call == CALL_cuEventQuery)
        return 0; /* it answers, though nothing runs in a child */
    return fake_forked || (!initialised && call != CALL_cuInit) ? 3 : 0;
}

result fake_enter(enum fake_call call)
{
    fake_hook *hook = current_hook;
    result injected = failures[call];

    counts[call]++;
    counts[ANY_CALL]++;
    if (hook)
        hook(call, false);
    if ((call == CALL_cuEventRecord || call == CALL_cuCtxRecordEvent) && injected &&
        getenv("FAKE_CUDA_BROKEN"))
        misbehave(getenv("FAKE_CUDA_BROKEN"));
    pthread_mutex_lock(&lock);
    if (countdown > 0 && --countdown == 0) {
        counted_out = call;
        injected = countdown_code;
    }
    if (!fake_forked)
        fake_advance();

    result error = lifetime_error(call);
    return error ? error : injected;
}

result fake_leave(enum fake_call call, result outcome)
{
    fake_hook *hook = current_hook;

    if (call == CALL_cuInit && !initialised)
        init_failed = true;
    fake_end_wait();
    pthread_mutex_unlock(&lock);
    if (hook)
        hook(call, true);
    return outcome;
}

/* The real driver releases no lock while it waits, so this does not go through the import table. */
void fake_unlock_unseen(void)
{
    static int (*volatile unlock)(pthread_mutex_t *) = pthread_mutex_unlock;

    unlock(&lock);
}

void fake_relock(void)
{
    pthread_mutex_lock(&lock);
    fake_advance();
}

void fake_pause(long ns)
{
    fake_unlock_unseen();
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
    fake_relock();
}

#ifndef _WIN32
static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    fake_forked = initialised || init_failed;
    after_fork();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
#endif

/* It takes no lock: Windows ends the other threads first, and one of them may have had it. */
static void shut_driver_down(void)
{
    shut_down = true;
}

static result initialise(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *code = getenv("FAKE_CUDA_INIT");

    fake_start_habits();
    if (initialised)
        return 0;
    if (code) {
        misbehave(code);
        return (result)strtol(code, NULL, 10);
    }
    if (visible && (!*visible || *visible == ' '))
        return 100;
    if (getenv("FAKE_CUDA_BROKEN"))
        failures[CALL_cuEventRecord] = failures[CALL_cuCtxRecordEvent] = 999;
    initialised = true;
    init_failed = false;
    atexit(shut_driver_down);
    return 0;
}

API(cuInit, (unsigned flags), flags ? 1 : initialise())
API(cuDriverGetVersion, (int *version), *version = 13000, 0)
API(cuGetErrorName, (result code, const char **name),
    *name = code == 700 ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL, *name ? 0 : 1)

static long calls(enum fake_call call)
{
    return counts[call];
}

static void fail_all(enum fake_call call, unsigned code)
{
    failures[call] = code;
}

static void fail_nth(long nth, unsigned code)
{
    if (nth > 0)
        counted_out = ANY_CALL;
    countdown_code = code;
    countdown = nth;
}

static enum fake_call failed_call(void)
{
    return (enum fake_call)counted_out;
}

static void set_hook(fake_hook *hook)
{
    current_hook = hook;
}

static void set_devices(int count)
{
    fake_devices = count;
}

static long live_events(void)
{
    pthread_mutex_lock(&lock);

    long events = fake_live_events();
    pthread_mutex_unlock(&lock);
    return events;
}

static unsigned event_flags(gpuev__cu_event event)
{
    return event->flags;
}

EXPORTED const struct fake_control fake_control = {
    calls,       fail_all,     fail_nth,           failed_call,
    set_hook,    set_devices,  live_events,        fake_context_depth,
    event_flags, fake_holders, fake_stalled_calls, fake_hide_contexts};
