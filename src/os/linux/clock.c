/* SPDX-License-Identifier: MIT */
/* Accurate sleeps, and the queue's alarm, which is a timerfd. */
#include "../posix.h"

#ifdef GPUEV__LINUX
#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

int64_t gpuev__rough_now_ns(void)
{
    return gpuev__read_clock_ns(CLOCK_MONOTONIC_COARSE);
}

/* The default timer slack of 50 us would dominate a short wait. A sleeper keeps the old value. */
static void lower_slack(struct gpuev__sleeper *sleeper)
{
    if (sleeper->borrowed != 0)
        return;
    /* prctl() would cut the value to an int. A real-time thread has none to lower. */
    sleeper->borrowed = syscall(SYS_prctl, PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L);
    if (sleeper->borrowed > 1)
        prctl(PR_SET_TIMERSLACK, 1L, 0L, 0L, 0L);
    else
        sleeper->borrowed = 1;
}

void gpuev__sleeper_end(struct gpuev__sleeper *sleeper)
{
    if (sleeper->borrowed > 1)
        prctl(PR_SET_TIMERSLACK, (long)sleeper->borrowed, 0L, 0L, 0L);
    sleeper->borrowed = 0;
}

void gpuev__sleep_until(struct gpuev__sleeper *sleeper, int64_t due_ns)
{
    struct timespec due = gpuev__timespec(due_ns);

    lower_slack(sleeper);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

gpuev_status gpuev__alarm_open(struct gpuev__alarm *alarm)
{
    *alarm =
        (struct gpuev__alarm){.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
    return alarm->fd < 0 ? gpuev__system_failure("timerfd_create") : GPUEV_OK;
}

/* Setting the timer also makes it unreadable, so it never has to be read. */
gpuev_status gpuev__alarm_set(struct gpuev__alarm *alarm, int64_t due_ns)
{
    struct itimerspec timer = {0};

    if (due_ns != GPUEV__NEVER) {
        timer.it_value = gpuev__timespec(due_ns);
        /* It repeats only if it is read, as some event loops do regardless. */
        timer.it_interval = gpuev__timespec(GPUEV__MS);
    }
    if (timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME, &timer, NULL) != 0)
        return gpuev__system_failure("timerfd_settime");
    return GPUEV_OK;
}

/* Even a timer that is set in the past needs an interrupt to fire, so this waits for that. */
gpuev_status gpuev__alarm_ring(struct gpuev__alarm *alarm)
{
    struct pollfd timer = {.fd = alarm->fd, .events = POLLIN};
    gpuev_status status = gpuev__alarm_set(alarm, gpuev__now_ns());
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    while (status == GPUEV_OK && poll(&timer, 1, 10) < 0 && errno == EINTR)
        continue;
    gpuev__no_cancel_end(saved);
    return status;
}

void gpuev__alarm_await(const struct gpuev__alarm *alarm, struct gpuev__sleeper *sleeper,
                        int64_t deadline_ns)
{
    struct pollfd timer = {.fd = alarm->fd, .events = POLLIN};
    struct timespec left = gpuev__timespec(gpuev__max(deadline_ns - gpuev__now_ns(), 0));

    if (deadline_ns != GPUEV__NEVER)
        lower_slack(sleeper);
    if (ppoll(&timer, 1, deadline_ns == GPUEV__NEVER ? NULL : &left, NULL) < 0 ||
        (timer.revents & POLLNVAL))
        gpuev__sleep_unwatched(sleeper, deadline_ns);
}

void gpuev__alarm_close(struct gpuev__alarm *alarm)
{
    close(alarm->fd);
}
#endif
