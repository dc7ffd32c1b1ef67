/* SPDX-License-Identifier: MIT */
/* The kernel driver's events, on which the runtime's threads sleep. */
#include "sim.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

enum { EVENTS = 4096, EVENT_PAGE_OFFSET = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct event {
    bool used, set, auto_reset;
    unsigned times_set, waiters;
} events[EVENTS];

/* Running out is no disaster: the runtime goes on with signals that it polls. */
int sim_create_event(struct kfd_ioctl_create_event_args *request)
{
    unsigned id = 1;

    pthread_mutex_lock(&lock);
    while (id < EVENTS && events[id].used)
        id++;
    if (id < EVENTS) {
        events[id].used = true;
        events[id].set = false;
        events[id].auto_reset = request->auto_reset;
        request->event_id = request->event_slot_index = request->event_trigger_data = id;
        request->event_page_offset = EVENT_PAGE_OFFSET;
    }
    pthread_mutex_unlock(&lock);
    return id < EVENTS ? 0 : ENOSPC;
}

void sim_destroy_event(unsigned id)
{
    pthread_mutex_lock(&lock);
    events[id].used = false;
    pthread_mutex_unlock(&lock);
}

/* Every present waiter wakes. An auto-reset event stays set only if there was none. */
void sim_set_event(unsigned id)
{
    pthread_mutex_lock(&lock);
    events[id].times_set++;
    events[id].set = !events[id].auto_reset || events[id].waiters == 0;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void sim_reset_event(unsigned id)
{
    pthread_mutex_lock(&lock);
    events[id].set = false;
    pthread_mutex_unlock(&lock);
}

static bool is_over(const struct kfd_ioctl_wait_events_args *request, const unsigned *times_before)
{
    const struct kfd_event_data *list = (void *)request->events_ptr;
    unsigned set = 0;

    for (unsigned i = 0; i < request->num_events; i++)
        set += events[list[i].event_id].times_set != times_before[i];
    return request->wait_for_all ? set == request->num_events : set > 0;
}

void sim_wait_for_events(struct kfd_ioctl_wait_events_args *request)
{
    const struct kfd_event_data *list = (void *)request->events_ptr;
    unsigned times_before[request->num_events + 1];
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);

    uint64_t ns = (uint64_t)deadline.tv_nsec + request->timeout * UINT64_C(1000000);
    deadline.tv_sec += (time_t)(ns / 1000000000);
    deadline.tv_nsec = (long)(ns % 1000000000);

    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < request->num_events; i++) {
        struct event *event = &events[list[i].event_id];

        times_before[i] = event->times_set - event->set;
        event->waiters++;
        event->set &= !event->auto_reset;
    }
    while (!is_over(request, times_before) &&
           pthread_cond_timedwait(&changed, &lock, &deadline) == 0)
        continue;
    request->wait_result =
        is_over(request, times_before) ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
    for (unsigned i = 0; i < request->num_events; i++)
        events[list[i].event_id].waiters--;
    pthread_mutex_unlock(&lock);
}
