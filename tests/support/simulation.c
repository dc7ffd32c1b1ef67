/* SPDX-License-Identifier: MIT */
/* The library under test makes these system calls through us, so a test can play the kernel. */
#include "harness.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>

struct simulation simulation;

static int64_t ns_of(struct timespec time)
{
    return time.tv_sec * SECONDS + time.tv_nsec;
}

int simulated_clock_gettime(clockid_t clock, struct timespec *out);
int simulated_clock_gettime(clockid_t clock, struct timespec *out)
{
    if (clock < 0 && simulation.helpers_use_no_time) { /* a given thread's clock */
        *out = (struct timespec){0, 0};
        return 0;
    }
    if (simulation.now_ns == 0)
        return clock_gettime(clock, out);
    simulation.now_ns += 50;
    *out = (struct timespec){simulation.now_ns / SECONDS, simulation.now_ns % SECONDS};
    return 0;
}

void simulate_sleep(int64_t due_ns)
{
    if (due_ns <= simulation.now_ns)
        return;
    simulation.sleeps++;
    simulation.asleep_ns += due_ns - simulation.now_ns;
    simulation.now_ns = due_ns + SIMULATED_WAKE_NS;
}

int simulated_clock_nanosleep(clockid_t, int, const struct timespec *, struct timespec *);
int simulated_clock_nanosleep(clockid_t clock, int flags, const struct timespec *due,
                              struct timespec *left)
{
    if (simulation.now_ns == 0)
        return clock_nanosleep(clock, flags, due, left);
    simulate_sleep(ns_of(*due) + prctl(PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L));
    return 0;
}

int simulated_timerfd_settime(int, int, const struct itimerspec *, struct itimerspec *);
int simulated_timerfd_settime(int fd, int flags, const struct itimerspec *timer,
                              struct itimerspec *old)
{
    if (simulation.alarm_error != 0) {
        errno = simulation.alarm_error;
        return -1;
    }
    if (simulation.now_ns == 0)
        return timerfd_settime(fd, flags, timer, old);
    simulation.alarm_ns = ns_of(timer->it_value);
    return timerfd_settime(fd, flags, &(struct itimerspec){.it_value.tv_nsec = 1}, old);
}

pid_t simulated_getpid(void);
pid_t simulated_getpid(void)
{
    __atomic_fetch_add(&simulation.getpid_calls, 1, __ATOMIC_RELAXED);
    if (simulation.in_getpid)
        simulation.in_getpid();
    return getpid();
}

__typeof__(dl_iterate_phdr) simulated_dl_iterate_phdr;
int simulated_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
    __atomic_fetch_add(&simulation.walks_of_libraries, 1, __ATOMIC_RELAXED);
    return dl_iterate_phdr(visit, data);
}

int simulated_madvise(void *address, size_t size, int advice);
int simulated_madvise(void *address, size_t size, int advice)
{
    if (simulation.advice == ADVICE_TAKEN)
        return madvise(address, size, advice);
    errno = EINVAL;
    return simulation.advice == ADVICE_REFUSED ? -1 : 0;
}

static atomic_long probes;

ssize_t simulated_read(int fd, void *buffer, size_t size);
ssize_t simulated_read(int fd, void *buffer, size_t size)
{
    static const char name[] = "(gpuev-helper) ";
    ssize_t length = read(fd, buffer, size);
    char *found = length > 0 ? memmem(buffer, (size_t)length, name, strlen(name)) : NULL;

    if (!found)
        return length;
    probes++;
    if (simulation.in_thread_probe)
        simulation.in_thread_probe();
    if (simulation.helpers_look_awake)
        found[strlen(name)] = 'R';
    return simulation.helpers_are_hidden ? -1 : length;
}

long helper_probes(void)
{
    return probes;
}

static bool is_for_a_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGTRAP || number == SIGSYS;
}

static atomic_int started, alive, joined, open_to_signals;

struct helper {
    void *(*function)(void *);
    void *data;
};

static void count_end(void *unused)
{
    (void)unused;
    alive--;
}

static void *run_helper(void *data)
{
    struct helper helper = *(struct helper *)data;
    sigset_t blocked;
    int last = SIGRTMAX - (getenv("TEST_WRAPPER") ? 3 : 0); /* valgrind and qemu keep some */
    bool open = false;

    free(data);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number <= last; number++)
        open |= (number <= SIGSYS || number >= SIGRTMIN) && number != SIGKILL &&
                number != SIGSTOP && !is_for_a_fault(number) && !sigismember(&blocked, number);
    open_to_signals += open;
    pthread_cleanup_push(count_end, NULL);
    data = helper.function(helper.data);
    pthread_cleanup_pop(true);
    return data;
}

int simulated_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int simulated_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*function)(void *), void *data)
{
    struct helper *helper = simulation.thread_error ? NULL : malloc(sizeof *helper);

    if (!helper)
        return simulation.thread_error ? simulation.thread_error : EAGAIN;
    *helper = (struct helper){function, data};
    started++;
    alive++;
    EQUAL(pthread_create(thread, attributes, run_helper, helper), 0);
    return 0;
}

int simulated_pthread_join(pthread_t thread, void **result);
int simulated_pthread_join(pthread_t thread, void **result)
{
    EQUAL(pthread_join(thread, result), 0);
    joined++;
    return 0;
}

int helpers_joined(void)
{
    return joined;
}

int helpers_started(void)
{
    return started;
}

int helpers_alive(void)
{
    return alive;
}

int helpers_open_to_signals(void)
{
    return open_to_signals;
}
