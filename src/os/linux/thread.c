/* SPDX-License-Identifier: MIT */
/* Threads of our own, and keeping their code in memory for as long as they run it. */
#include "../posix.h"

#ifdef GPUEV__LINUX
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

static void renew_exit_handler(void);

/* ---- Pins ---- */

/* Its destructor is dlclose() itself, so the C library drops a pin after our code has returned. */
static pthread_key_t pin_key;
static atomic_bool has_pin_key;

static void make_pin_key(void)
{
    atomic_store(&has_pin_key,
                 pthread_key_create(&pin_key, (void (*)(void *))(gpuev_fn)dlclose) == 0);
}

void *gpuev__pin_own_code(void)
{
    Dl_info self;

    if (gpuev__is_unloading() || !dladdr(&pin_key, &self))
        return NULL;
    renew_exit_handler();
    return gpuev__library_if_loaded(self.dli_fname);
}

static void leave_with_pin(const struct gpuev__thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_pin_key);
    /* Failing that, the code stays for good. */
    if (atomic_load(&has_pin_key))
        pthread_setspecific(pin_key, thread->pin);
}

/* ---- Threads ---- */

static void *enter_thread(void *body)
{
    struct gpuev__thread thread = {.id = pthread_self()};

    sem_init(&thread.bell, 0, 0);
    prctl(PR_SET_NAME, "gpuev-helper", 0L, 0L, 0L);
    (*(gpuev__thread_body *const *)body)(&thread);
    if (thread.detached)
        pthread_detach(thread.id);
    if (thread.pin)
        leave_with_pin(&thread);
    return NULL;
}

gpuev_status gpuev__thread_start(gpuev__thread_body *const *body)
{
    sigset_t all, before;
    pthread_t id;

    renew_exit_handler();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&id, NULL, enter_thread, (void *)(uintptr_t)body);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0)
        return GPUEV_OK;
    errno = error;
    return gpuev__system_failure("starting the thread that a timeout needs");
}

bool gpuev__thread_park(struct gpuev__thread *thread)
{
    struct timespec until;

    timespec_get(&until, TIME_UTC);
    until.tv_sec++;
    return sem_timedwait(&thread->bell, &until) == 0;
}

void gpuev__thread_ring(struct gpuev__thread *thread)
{
    sem_post(&thread->bell);
}

void gpuev__thread_join(const struct gpuev__thread *thread)
{
    pthread_join(thread->id, NULL);
}

/* ---- Telling an unload from an exit ---- */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
GPUEV__PRIVATE void *__dso_handle;
int __cxa_atexit(void (*handler)(void *), void *data, void *owner);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* ThreadSanitizer's atexit() would keep a plugin's handler after the plugin has gone. */
bool gpuev__at_exit(void (*handler)(void))
{
    return __cxa_atexit((void (*)(void *))handler, NULL, &__dso_handle) == 0;
}

/* An exit runs the exit handlers and then the destructors. An unload runs them the other way. */
enum { UNWATCHED, WATCHED, EXITING, UNLOADING, TOO_LATE_TO_TELL };
static atomic_int departure;

static bool advance_departure(int from, int to)
{
    return atomic_compare_exchange_strong(&departure, &from, to);
}

static void on_exit_handlers(void)
{
    advance_departure(WATCHED, EXITING);
}

/*
 * A handler that was set before main() runs after the destructors, so the exit would wait for a
 * stalled helper. A later one cures that. Each takes memory, so there are only a few.
 */
static void renew_exit_handler(void)
{
    static atomic_int renewals;

    if (atomic_load(&departure) == WATCHED && atomic_load(&renewals) < 16 &&
        gpuev__at_exit(on_exit_handlers))
        atomic_fetch_add(&renewals, 1);
}

GPUEV__DESTRUCTOR static void on_destructors(void)
{
    /* No thread that holds a pin is left at an unload, but for the one that has caused it. */
    if (advance_departure(WATCHED, UNLOADING) && atomic_exchange(&has_pin_key, false))
        pthread_key_delete(pin_key);
    advance_departure(UNWATCHED, TOO_LATE_TO_TELL);
}

/* A first use among the destructors counts as an unload, since at an exit the driver has gone. */
void gpuev__watch_for_unload(void)
{
    int seen = gpuev__load_relaxed(&departure);

    if (seen == TOO_LATE_TO_TELL)
        atomic_store(&departure, UNLOADING);
    if (seen == UNWATCHED && advance_departure(UNWATCHED, WATCHED) &&
        !gpuev__at_exit(on_exit_handlers))
        atomic_store(&departure, UNWATCHED);
}

bool gpuev__is_unloading(void)
{
    return atomic_load(&departure) == UNLOADING;
}
#endif
