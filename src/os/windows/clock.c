/* SPDX-License-Identifier: MIT */
/* The clock, and sleeps and the queue's alarm, which are both waitable timers. */
#include "win32.h"

#ifdef GPUEV__WINDOWS

int64_t gpuev__now_ns(void)
{
    LARGE_INTEGER ticks, rate;

    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * GPUEV__SECOND +
           ticks.QuadPart % rate.QuadPart * GPUEV__SECOND / rate.QuadPart;
}

/* The system's own rough clock ticks each 15.6 ms, which is too rare. */
int64_t gpuev__rough_now_ns(void)
{
    return gpuev__now_ns();
}

void gpuev__back_off(unsigned tries)
{
    Sleep(tries < 16 ? 0 : 1);
}

/* Windows 10 brought the high resolution in version 1803. Before it, timers tick each 15.6 ms. */
static HANDLE new_timer(void)
{
    enum { MANUAL_RESET = 1, HIGH_RESOLUTION = 2 };
    HANDLE timer =
        CreateWaitableTimerExW(NULL, NULL, MANUAL_RESET | HIGH_RESOLUTION, TIMER_ALL_ACCESS);

    return timer ? timer : CreateWaitableTimerExW(NULL, NULL, MANUAL_RESET, TIMER_ALL_ACCESS);
}

/* Setting a timer also resets it. A negative time is relative, in units of 100 ns. */
static bool start_timer(HANDLE timer, int64_t due_ns)
{
    LARGE_INTEGER due = {.QuadPart = -(gpuev__max(due_ns - gpuev__now_ns(), 0) / 100 + 1)};

    return SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE);
}

/* Sleeps until the deadline, or until `other` is signalled if there is one. */
static void sleep_on_timer(struct gpuev__sleeper *sleeper, int64_t due_ns, HANDLE other)
{
    if (sleeper->borrowed == 0)
        sleeper->borrowed = (intptr_t)new_timer();

    HANDLE handles[] = {(HANDLE)sleeper->borrowed, other};
    if (!handles[0] || !start_timer(handles[0], due_ns))
        Sleep(1);
    else
        WaitForMultipleObjects(other ? 2 : 1, handles, FALSE, INFINITE);
}

void gpuev__sleep_until(struct gpuev__sleeper *sleeper, int64_t due_ns)
{
    sleep_on_timer(sleeper, due_ns, NULL);
}

void gpuev__sleeper_end(struct gpuev__sleeper *sleeper)
{
    if (sleeper->borrowed != 0)
        CloseHandle((HANDLE)sleeper->borrowed);
    sleeper->borrowed = 0;
}

static gpuev_status timer_failure(const char *call, const char *remedy)
{
    char message[256];

    gpuev__system_message(GetLastError(), message, sizeof message);
    return GPUEV__FAIL(GPUEV_ERR_SYSTEM, "%s failed (%s): %s", call, message, remedy);
}

gpuev_status gpuev__alarm_open(struct gpuev__alarm *alarm)
{
    *alarm = (struct gpuev__alarm){.fd = -1, .handle = new_timer()};
    return alarm->handle ? GPUEV_OK : timer_failure("CreateWaitableTimerEx", "close some handles");
}

gpuev_status gpuev__alarm_set(struct gpuev__alarm *alarm, int64_t due_ns)
{
    /* Cancelling alone would leave it signalled. */
    if (!start_timer(alarm->handle,
                     due_ns == GPUEV__NEVER ? gpuev__now_ns() + 3600 * GPUEV__SECOND : due_ns))
        return timer_failure("SetWaitableTimer",
                             "leave the queue's handle open until the queue is freed");
    if (due_ns == GPUEV__NEVER)
        CancelWaitableTimer(alarm->handle);
    return GPUEV_OK;
}

gpuev_status gpuev__alarm_ring(struct gpuev__alarm *alarm)
{
    gpuev_status status = gpuev__alarm_set(alarm, 0);

    if (status == GPUEV_OK)
        WaitForSingleObject(alarm->handle, 100);
    return status;
}

void gpuev__alarm_await(const struct gpuev__alarm *alarm, struct gpuev__sleeper *sleeper,
                        int64_t deadline_ns)
{
    if (deadline_ns == GPUEV__NEVER)
        WaitForSingleObject(alarm->handle, INFINITE);
    else
        sleep_on_timer(sleeper, deadline_ns, alarm->handle);
}

void gpuev__alarm_close(struct gpuev__alarm *alarm)
{
    CloseHandle(alarm->handle);
}
#endif
