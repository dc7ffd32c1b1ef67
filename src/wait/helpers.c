/* SPDX-License-Identifier: MIT */
/*
 * The threads that take tasks from a queue, so that their owners need not enter the driver.
 *
 * 1. A helper serves only callers that the system schedules like the one that started it.
 * 2. A step does not begin while a slow one like it is in the driver, since it would only stall
 *    behind that one. So a hang costs a few threads, however long it lasts.
 * 3. A task's owner does not return during a step, unless the system shows that the helper is
 *    waiting in the driver. The driver puts what the owner does next behind that call.
 *
 * Every static function here is called with the lock, unless it takes it.
 */
#include "task.h"

enum {
    SLOW_NS = 1000000,     /* a step takes microseconds, unless something holds it up */
    STALLED_NS = 9000000,  /* a shorter wait in the driver may be for an ordinary lock */
    SPINNING_NS = 2000000, /* of CPU time, which is far more than our own code uses in a step */
    SPIN_FOR_IDLE_NS = 150000,
    CROWDING_NS_PER_CALLER = 50000,
    MOST_MARKS = 16, /* at once: the driver may stall those of every stream */
    MOST_HELPERS = 1024
};

/* Static, so that an unloaded copy leaks nothing. */
static struct gpuev__helper {
    struct gpuev__thread thread;
    uint64_t scheduling;
    struct gpuev__task *task; /* NULL once its owner has gone */
    enum { UNUSED, IDLE, AWAKE, IN_STEP } state;
    atomic_uint wakeup;

    /* The step that it is in. */
    struct gpuev__plan plan;
    int64_t since_ns, next_probe_ns, first_cpu_ns;
    enum gpuev__step step;
    atomic_bool withdrawn; /* the owner has gone, or is about to */
    atomic_bool unlocked;  /* it is not waiting for our lock, so any wait is someone else's doing */
    bool stalled;
} helpers[MOST_HELPERS];

static gpuev__mutex helpers_lock;
static struct gpuev__link task_queue;
static struct gpuev__helper *helpers_end = helpers; /* of those that were ever used */
static atomic_uint helpers_generation;
static atomic_uintptr_t last_ended; /* a thread to be joined, which has joined the one before it */
static bool closing;

/* A child has none of its parent's threads, and one of those may have had the lock. */
static void lock_helpers(void)
{
    static gpuev__spinlock starting_afresh;

    if (atomic_load(&helpers_generation) != gpuev__generation()) {
        gpuev__spin_lock(&starting_afresh);
        if (atomic_load(&helpers_generation) != gpuev__generation()) {
            gpuev__mutex_init(&helpers_lock);
            gpuev__list_init(&task_queue);
            helpers_end = helpers;
            atomic_store(&last_ended, 0);
            atomic_store(&helpers_generation, gpuev__generation());
        }
        gpuev__spin_unlock(&starting_afresh);
    }
    gpuev__mutex_lock(&helpers_lock);
}

/* A wakeup is a condition variable for one thread, which can spin first and needs no making. */
enum { UNSENT, SENT, SLEEPING };

static void await_wakeup(atomic_uint *wakeup, int64_t spin_until_ns, int64_t due_ns)
{
    atomic_store(wakeup, UNSENT);
    gpuev__mutex_unlock(&helpers_lock);
    while (atomic_load(wakeup) == UNSENT && gpuev__now_ns() < spin_until_ns)
        gpuev__back_off(0);
    if (atomic_exchange(wakeup, SLEEPING) == UNSENT)
        gpuev__sleep_on(wakeup, SLEEPING, due_ns);
    atomic_store(wakeup, SENT);
    gpuev__mutex_lock(&helpers_lock);
}

/* Both drop the lock meanwhile. Waking is slow, and harmless if the wakeup has gone by then. */
static void send_wakeup(atomic_uint *wakeup)
{
    if (atomic_exchange(wakeup, SENT) != SLEEPING)
        return;
    gpuev__mutex_unlock(&helpers_lock);
    gpuev__wake_all(wakeup);
    gpuev__mutex_lock(&helpers_lock);
}

static bool marks_a_stream(enum gpuev__step step, const struct gpuev__plan *plan)
{
    return (step == GPUEV__TAKE || step == GPUEV__MARK) && plan->work.stream != GPUEV__EVERY_STREAM;
}

/* Rule 2. Gives a helper whose step must end before the task's next one begins, or NULL. */
static struct gpuev__helper *find_obstacle(const struct gpuev__task *task)
{
    enum gpuev__step step = gpuev__next_step(task);
    int64_t slow_ns = gpuev__now_ns() - SLOW_NS;
    unsigned marks = 0;

    for (struct gpuev__helper *other = helpers; other < helpers_end; other++) {
        if (other->state != IN_STEP || (other->scheduling != task->scheduling && !other->stalled))
            continue;
        if (other->step == step && step != GPUEV__DROP && other->since_ns < slow_ns &&
            other->plan.work.stream == task->plan.work.stream &&
            other->plan.work.context.handle == task->plan.work.context.handle)
            return other;
        if (marks_a_stream(step, &task->plan) && marks_a_stream(other->step, &other->plan) &&
            ++marks == MOST_MARKS)
            return other;
    }
    return NULL;
}

static void forget_evidence(struct gpuev__helper *helper)
{
    helper->first_cpu_ns = GPUEV__NEVER;
    helper->next_probe_ns = helper->since_ns + STALLED_NS;
}

/*
 * Rule 3. A helper that has only lost its processor is neither asleep nor using CPU time. Where the
 * system does not tell, as when no descriptor is left, a whole second must do instead.
 */
static bool is_stalled(struct gpuev__helper *helper)
{
    int64_t now_ns = gpuev__now_ns(), cpu_ns = GPUEV__NEVER;

    if (now_ns < helper->next_probe_ns)
        return helper->stalled;

    enum gpuev__activity activity = gpuev__thread_activity(&helper->thread, &cpu_ns);
    helper->next_probe_ns = now_ns + SLOW_NS;
    helper->first_cpu_ns = gpuev__min(helper->first_cpu_ns, cpu_ns);
    helper->stalled = atomic_load(&helper->unlocked) &&
                      (activity == GPUEV__ASLEEP || cpu_ns - helper->first_cpu_ns > SPINNING_NS ||
                       (activity == GPUEV__UNTOLD && now_ns - helper->since_ns > GPUEV__SECOND));
    return helper->stalled;
}

static void dequeue(struct gpuev__task *task)
{
    if (task->queued.next)
        gpuev__list_remove(&task->queued);
    task->queued.next = NULL;
}

/* ---- In a helper ---- */

static void unlock_for_the_driver(struct gpuev__helper *self)
{
    atomic_store(&self->unlocked, true);
    gpuev__mutex_unlock(&helpers_lock);
}

static void lock_again(struct gpuev__helper *self)
{
    atomic_store(&self->unlocked, false);
    gpuev__mutex_lock(&helpers_lock);
    self->stalled = false;
}

static void take_next_step(struct gpuev__helper *self)
{
    struct gpuev__result result = self->task->result;

    self->state = IN_STEP;
    self->plan = self->task->plan;
    self->plan.work.withdrawn = &self->withdrawn;
    self->step = gpuev__next_step(self->task);
    self->since_ns = gpuev__now_ns();
    forget_evidence(self);
    unlock_for_the_driver(self);

    enum gpuev__step next = gpuev__take_step(&self->plan, self->step, &result);
    lock_again(self);
    if (self->task) {
        gpuev__publish_step(self->task, next, result);
    } else if (result.event) {
        unlock_for_the_driver(self);
        gpuev__release(result.event, false);
        lock_again(self);
    }
    self->state = AWAKE;
    self->next_probe_ns = GPUEV__NEVER;
}

/* False if the queue has no task for it. */
static bool run_a_task(struct gpuev__helper *self)
{
    for (struct gpuev__link *link = task_queue.next; link != &task_queue; link = link->next) {
        struct gpuev__task *task = GPUEV__ITEM_OF(link, struct gpuev__task, queued);

        if (task->scheduling != self->scheduling)
            continue;
        dequeue(task);
        task->helper = self;
        self->task = task;
        atomic_store(&self->withdrawn, false);
        while (!atomic_load(&self->withdrawn) && gpuev__next_step(task) < GPUEV__PUT_OFF &&
               !find_obstacle(task))
            take_next_step(self);
        if (self->task) {
            task->helper = NULL;
            send_wakeup(&task->wakeup);
        }
        return true;
    }
    return false;
}

/* Starting a thread waits for any load of a library, so one idle helper is worth keeping. */
static bool is_worth_keeping(const struct gpuev__helper *self)
{
    for (const struct gpuev__helper *other = helpers; other < self; other++)
        if (other->state == IDLE && other->scheduling == self->scheduling)
            return false;
    return gpuev__thread_starter_lives(&self->thread);
}

static void serve_tasks(struct gpuev__thread *thread)
{
    struct gpuev__helper *self = GPUEV__ITEM_OF(thread, struct gpuev__helper, thread);

    lock_again(self);
    do {
        while (self->state == AWAKE && run_a_task(self))
            continue;
        self->state = IDLE;
        for (int64_t until_ns = gpuev__now_ns() + GPUEV__SECOND;
             self->state == IDLE && !closing && gpuev__now_ns() < until_ns;)
            await_wakeup(&self->wakeup, 0, until_ns);
    } while (self->state == AWAKE || (!closing && is_worth_keeping(self)));

    uintptr_t previous = atomic_exchange(&last_ended, thread->handle);
    self->state = UNUSED;
    gpuev__mutex_unlock(&helpers_lock);
    gpuev__thread_reap(previous, true);
}

/* ---- In a task's owner ---- */

/* Drops the lock meanwhile. */
static bool start_helper(uint64_t scheduling)
{
    struct gpuev__helper *helper = helpers;

    while (helper < helpers_end && helper->state != UNUSED)
        helper++;
    if (helper == helpers + MOST_HELPERS)
        return GPUEV__FAIL(false, "%d helper threads are in use: use fewer threads", MOST_HELPERS);
    if (helper == helpers_end)
        helpers_end++;
    *helper = (struct gpuev__helper){.thread.body = serve_tasks,
                                     .scheduling = scheduling,
                                     .state = AWAKE,
                                     .unlocked = true,
                                     .since_ns = gpuev__now_ns()};
    forget_evidence(helper);
    gpuev__mutex_unlock(&helpers_lock);

    bool started = gpuev__thread_start(&helper->thread) == GPUEV_OK;
    gpuev__mutex_lock(&helpers_lock);
    if (!started)
        helper->state = UNUSED;
    return started;
}

/* Gives one that will soon look at the queue, or else an idle one. `any` is the last resort. */
static struct gpuev__helper *find_helper(uint64_t scheduling, bool any)
{
    int64_t slow_ns = gpuev__now_ns() - SLOW_NS;
    struct gpuev__helper *found = NULL;

    for (struct gpuev__helper *helper = helpers; helper < helpers_end; helper++) {
        if (helper->state == UNUSED || (helper->scheduling != scheduling && !any))
            continue;
        if (helper->state == AWAKE || (helper->state == IN_STEP && helper->since_ns >= slow_ns))
            return helper;
        /* The first idle one is preferred, so that the others can end. */
        if (helper->state == IDLE ? !found || found->state != IDLE
                                  : any && !found && !helper->stalled)
            found = helper;
    }
    return found;
}

/* Gives the helper that the task depends on. NULL if no step is left, or no helper is to be had. */
static struct gpuev__helper *assign(struct gpuev__task *task, uint64_t scheduling)
{
    for (bool failed = false; !task->helper && gpuev__next_step(task) < GPUEV__PUT_OFF;) {
        task->scheduling = scheduling;

        struct gpuev__helper *obstacle = find_obstacle(task);
        struct gpuev__helper *helper = find_helper(scheduling, failed);
        if (obstacle || (failed && !helper)) {
            dequeue(task);
            return obstacle;
        }
        if (!task->queued.next)
            gpuev__list_append(&task_queue, &task->queued);
        if (!helper) {
            failed = !start_helper(scheduling);
            continue;
        }
        task->scheduling = helper->scheduling;
        if (helper->state != IDLE)
            return helper;
        helper->state = AWAKE;
        send_wakeup(&helper->wakeup);
    }
    return task->helper;
}

/*
 * The wakeup tells of the task's end. Whether a helper is slow or stalled has to be looked at, and
 * in a crowd, one caller's look serves the others.
 */
static void await_helper(struct gpuev__task *task, int64_t began_ns, int64_t spin_ns)
{
    static int waiting;
    int64_t now_ns = gpuev__now_ns(), crowded_ns = ++waiting * (int64_t)CROWDING_NS_PER_CALLER;

    await_wakeup(&task->wakeup, began_ns + spin_ns,
                 now_ns + gpuev__max((now_ns - began_ns) / 4, SLOW_NS + crowded_ns));
    waiting--;
}

/* Takes the lock. */
static gpuev_status offer_task(struct gpuev__task *task, bool await)
{
    /* A stream that was idle is likely to be so again, and a sleep would double the call's time. */
    static _Thread_local bool last_was_idle;

    if (gpuev__next_step(task) >= GPUEV__PUT_OFF)
        return GPUEV_OK;

    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    uint64_t scheduling = gpuev__thread_scheduling();
    int64_t began_ns = gpuev__now_ns();
    struct gpuev__helper *helper;

    gpuev__store_relaxed(&task->offered, true);
    lock_helpers();
    while ((helper = assign(task, scheduling)) && await && !is_stalled(helper))
        await_helper(task, began_ns, last_was_idle ? SPIN_FOR_IDLE_NS : 0);

    enum gpuev__step step = gpuev__next_step(task);
    gpuev__mutex_unlock(&helpers_lock);
    gpuev__no_cancel_end(saved);
    if (await)
        last_was_idle = step == GPUEV__ENDED;
    return helper || step >= GPUEV__PUT_OFF ? GPUEV_OK : GPUEV_ERR_SYSTEM;
}

gpuev_status gpuev__task_offer(struct gpuev__task *task)
{
    return offer_task(task, false);
}

gpuev_status gpuev__task_await(struct gpuev__task *task)
{
    return offer_task(task, true);
}

/*
 * Takes the lock. The evidence must be newer than `withdrawn`, which a backend reads right before
 * each call. So a helper that is left behind is in its last call, and it then keeps the event.
 */
static void withdraw(struct gpuev__task *task)
{
    lock_helpers();
    dequeue(task);
    if (task->helper) {
        atomic_store(&task->helper->withdrawn, true);
        forget_evidence(task->helper);
    }
    for (int64_t began_ns = gpuev__now_ns(); task->helper && !is_stalled(task->helper);)
        await_helper(task, began_ns, 0);

    struct gpuev__helper *left_behind = task->helper;
    if (left_behind)
        left_behind->task = NULL;
    task->helper = NULL;
    gpuev__mutex_unlock(&helpers_lock);
    if (left_behind) {
        task->result.event = NULL;
        gpuev__pin_own_code();
    }
}

void gpuev__task_end(struct gpuev__task *task)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    if (gpuev__load_relaxed(&task->offered) &&
        !gpuev__driver_inherited(task->plan.backend->driver)) {
        withdraw(task);
        /* An event whose context has no id cannot be kept, and destroying it can stall. */
        if (task->result.event && task->plan.work.context.id == GPUEV__NO_ID) {
            atomic_store(&task->step, GPUEV__DROP);
            gpuev__task_await(task);
            withdraw(task);
        }
    }
    if (task->result.event)
        gpuev__release(task->result.event, false);
    gpuev__no_cancel_end(saved);
}

/* An exit may come from a signal handler, in a thread that has the lock. */
void gpuev__end_helpers(bool unloading)
{
    if (atomic_load(&helpers_generation) != gpuev__generation())
        return;
    if (unloading) {
        atomic_uint never_sent = UNSENT;

        lock_helpers();
        closing = true;
        for (struct gpuev__helper *helper = helpers; helper < helpers_end; helper++) {
            for (send_wakeup(&helper->wakeup); helper->state != UNUSED;)
                await_wakeup(&never_sent, 0, gpuev__now_ns() + SLOW_NS / 10);
        }
        gpuev__mutex_unlock(&helpers_lock);
    }
    gpuev__thread_reap(atomic_exchange(&last_ended, 0), unloading);
}
