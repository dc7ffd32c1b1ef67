/* SPDX-License-Identifier: MIT */
/*
 * Running a job in a process of its own. Our child is a supervisor, and its child does the job.
 * So we learn how it ended whatever the host does with SIGCHLD, and a job that is stuck in the
 * kernel, where no signal reaches it, is left to init and not to the host.
 */
#include "../posix.h"

#ifdef GPUEV__LINUX
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define DYING_TIME_NS (250 * GPUEV__MS)
#define LONGEST_NAP_NS (10 * GPUEV__MS)        /* that counts towards a timeout */
#define LONGEST_RETRYING_NS (3000 * GPUEV__MS) /* of children that never began the job */

/* Linux 5.9 brought the call, and gave it this number on every architecture but Alpha and MIPS. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* How long a child waits for a lock that it may have inherited. */
enum { LOCK_TIMEOUT_US = 10000 };

struct isolation {
    atomic_bool began;    /* until then, whatever goes wrong is none of the job's doing */
    atomic_bool finished; /* publishes the result */
    bool timed_out, reaped;
    int fork_error, wait_status;
    max_align_t result[];
};

/*
 * True once the child is gone, even if the host has reaped it; false once *spent_ns has grown to
 * the limit. A nap that lasts long means that we were stopped or frozen, and the child with us.
 * So the time is summed nap by nap, and not read from the clock.
 */
static bool reap_within(pid_t child, int *status, int64_t *spent_ns, int64_t limit_ns)
{
    for (int64_t last_ns = gpuev__now_ns(); waitpid(child, status, WNOHANG) == 0;) {
        if (*spent_ns >= limit_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = GPUEV__MS}, NULL);

        int64_t now_ns = gpuev__now_ns();
        *spent_ns += gpuev__min(now_ns - last_ns, LONGEST_NAP_NS);
        last_ns = now_ns;
    }
    return true;
}

/* Nothing of the host's may run or be written here: no handler, no buffered output, no core. */
static void leave_the_host(void)
{
    sigset_t none;

    prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    signal(SIGTSTP, SIG_IGN); /* the host may do so too, and go on waiting for us */
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (int fd = 0; fd < 3; fd++) {
        close(fd);
        open("/dev/null", O_RDWR);
    }
    syscall(SYS_close_range, 3u, ~0u, 0u);
}

static int visit_no_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    return 1;
}

static void do_nothing(void) {}

/*
 * The fork may have caught another thread inside the C library: with its list of libraries locked
 * or half changed, or its list of exit handlers locked. Loading a driver needs both, so this uses
 * them first. If one is broken, the process dies, by the timer or by glibc's own assertion.
 */
static void try_the_c_library(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = LOCK_TIMEOUT_US}, NULL);
    dl_iterate_phdr(visit_no_object, NULL);
    dlopen(NULL, RTLD_LAZY);
    atexit(do_nothing);
    signal(SIGALRM, SIG_IGN); /* which also drops one that an emulator has yet to deliver */
}

static _Noreturn void supervise(struct isolation *shared, gpuev__job *job, const void *input,
                                int64_t limit_ns)
{
    leave_the_host();
    try_the_c_library();

    pid_t worker = fork();
    if (worker == 0) {
        prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
        atomic_store(&shared->began, true);
        job(input, shared->result);
        atomic_store(&shared->finished, true);
    } else if (worker < 0) {
        shared->fork_error = errno;
    } else if (reap_within(worker, &shared->wait_status, &(int64_t){0}, limit_ns)) {
        shared->reaped = true;
    } else {
        shared->timed_out = true;
        kill(worker, SIGKILL);
        reap_within(worker, NULL, &(int64_t){0}, DYING_TIME_NS);
    }
    _exit(0);
}

/* Gives the time that it took. The job has the whole limit to itself, however slow the forks are.
 */
static int64_t fork_and_wait(struct isolation *shared, gpuev__job *job, const void *input,
                             int64_t limit_ns)
{
    int64_t began_ns = gpuev__now_ns();
    sigset_t all, old;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);

    pid_t supervisor = fork();
    if (supervisor == 0)
        supervise(shared, job, input, limit_ns);
    if (supervisor < 0)
        shared->fork_error = errno;
    pthread_sigmask(SIG_SETMASK, &old, NULL);

    /* The supervisor keeps the time, unless a fork handler of the host's hangs in it. */
    int64_t forking_ns = gpuev__now_ns() - began_ns, waiting_ns = 0;
    int64_t longest_ns = gpuev__deadline(4 * DYING_TIME_NS, limit_ns);
    bool gone = supervisor < 0 || reap_within(supervisor, NULL, &waiting_ns, longest_ns);

    if (!gone && atomic_load(&shared->began))
        gone = reap_within(supervisor, NULL, &(int64_t){0}, longest_ns);
    if (!gone) {
        kill(supervisor, SIGKILL);
        reap_within(supervisor, NULL, &waiting_ns, GPUEV__NEVER);
    }
    return forking_ns + waiting_ns;
}

enum gpuev__ending gpuev__run_isolated(gpuev__job *job, const void *input, void *result,
                                       size_t size, int64_t timeout_ns, char how[GPUEV__HOW_ROOM])
{
    struct isolation *shared = mmap(NULL, sizeof *shared + size, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    enum gpuev__ending ending = GPUEV__JOB_CRASHED;

    if (shared == MAP_FAILED) {
        snprintf(how, GPUEV__HOW_ROOM, "mmap: %s", strerror(errno));
        return GPUEV__JOB_NOT_STARTED;
    }

    int64_t limit_ns = gpuev__deadline(0, timeout_ns), spent_ns = 0;
    do
        spent_ns += fork_and_wait(shared, job, input, limit_ns);
    while (!atomic_load(&shared->began) && shared->fork_error == 0 &&
           spent_ns < gpuev__min(limit_ns, LONGEST_RETRYING_NS));
    if (atomic_load(&shared->finished)) {
        memcpy(result, shared->result, size);
        ending = GPUEV__JOB_FINISHED;
    } else if (shared->fork_error != 0) {
        snprintf(how, GPUEV__HOW_ROOM, "fork: %s", strerror(shared->fork_error));
        ending = GPUEV__JOB_NOT_STARTED;
    } else if (!atomic_load(&shared->began)) {
        snprintf(how, GPUEV__HOW_ROOM, "%s",
                 shared->timed_out
                     ? "the time ran out before the child reached the driver"
                     : "a lock or a fork handler of this program's held the child up");
        ending = GPUEV__JOB_NOT_STARTED;
    } else if (shared->timed_out) {
        ending = GPUEV__JOB_HUNG;
    } else if (!shared->reaped) {
        snprintf(how, GPUEV__HOW_ROOM, "something ended or held the child that watched it");
        ending = GPUEV__JOB_NOT_STARTED;
    } else if (WIFSIGNALED(shared->wait_status)) {
        snprintf(how, GPUEV__HOW_ROOM, "signal %d", WTERMSIG(shared->wait_status));
    } else {
        snprintf(how, GPUEV__HOW_ROOM, "exit status %d", WEXITSTATUS(shared->wait_status));
    }
    munmap(shared, sizeof *shared + size);
    return ending;
}
#endif
