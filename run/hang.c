/* SPDX-License-Identifier: MIT */
/* The alarms on the paced driver: what they say, and how they end the process. */
#include "hang.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OUTPUT_TIMEOUT_MS = 1000, TURN_TIMEOUT_MS = 3000, ABORT_TIMEOUT_S = 5 };
enum { LINE_ROOM = 1024, THREAD_NAME_ROOM = 17 };

/* ---- The output ---- */

/*
 * A pipe that polls as writable can still block: another writer may be quicker, and gVisor says so
 * of one free byte. Opening it anew gives a descriptor whose mode is ours to choose.
 */
static int open_without_blocking(void)
{
    struct stat status;

    if (fstat(STDERR_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode))
        return -1;
    return open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

bool gpuev__run_write_soon(char *line)
{
    int own = open_without_blocking(), error = EAGAIN;
    struct pollfd output = {own >= 0 ? own : STDERR_FILENO, POLLOUT, 0};

    for (int waited_ms = 0; waited_ms < OUTPUT_TIMEOUT_MS && error == EAGAIN; waited_ms += 10) {
        if (poll(&output, 1, 0) > 0)
            error = gpuev__run_write_line(output.fd, line);
        if (error == EAGAIN)
            poll(NULL, 0, 10);
    }
    if (own >= 0)
        close(own);
    return error == 0;
}

/* Each line names the process, since all the workers of a job hang at once. */
void gpuev__run_tell(struct hang_output *output, const char *format, ...)
{
    char line[LINE_ROOM];
    va_list arguments;

    if (output->given_up)
        return;

    int used = snprintf(line, sizeof line, "gpuev: %.200s[%d]: ", program_invocation_short_name,
                        (int)getpid());
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - (size_t)used, format, arguments);
    va_end(arguments);
    output->given_up = !gpuev__run_write_soon(line);
}

/* The process in which a thread is telling its stack, or 0. It orders the stacks' buffers. */
static _Atomic pid_t turn;

static bool take_turn(void)
{
    pid_t process = getpid();

    for (int waited_ms = 0; waited_ms < TURN_TIMEOUT_MS; waited_ms++) {
        if (atomic_exchange(&turn, process) != process)
            return true;
        poll(NULL, 0, 1);
    }
    return false;
}

static void end_turn(void)
{
    atomic_store(&turn, 0);
}

/* ---- The report ---- */

/* It is read at each report, since a worker often sets its own. torchrun under Slurm has two. */
static const char *find_rank(void)
{
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};

    for (size_t i = 0; i < sizeof variables / sizeof variables[0]; i++) {
        const char *rank = secure_getenv(variables[i]);

        if (rank && *rank)
            return rank;
    }
    return NULL;
}

/* The figures are whole numbers, since the host's locale decides how a fraction is printed. */
static void tell_wait(struct hang_output *output, const char *verb, int64_t waited_ns,
                      const char *ending)
{
    char name[THREAD_NAME_ROOM] = "";
    const char *rank = find_rank();
    int64_t waited_ms = waited_ns / 1000000;

    prctl(PR_GET_NAME, name);
    gpuev__run_tell(output, "thread %ld (%s)%s%.20s %s %" PRId64 ".%03d s%s", syscall(SYS_gettid),
                    name, rank ? " of rank " : "", rank ? rank : "", verb, waited_ms / 1000,
                    (int)(waited_ms % 1000), ending);
}

/* The first line is on time. Any other thread that hangs then waits its turn for its stack. */
static void report_hang(enum hang_action action, int64_t waited_ns, const void *first_frame)
{
    struct hang_output output = {0};

    tell_wait(&output, "has waited", waited_ns,
              action == HANG_ABORT ? " for the GPU; aborting" : " for the GPU");
    if (output.given_up || !take_turn())
        return;
    gpuev__run_tell_python_stack(&output);
    gpuev__run_tell_native_stack(&output, first_frame);
    if (action != HANG_ABORT)
        end_turn();
}

void gpuev__run_report_python_threads(void)
{
    struct hang_output output = {0};

    if (take_turn()) {
        gpuev__run_tell_python_stack(&output);
        end_turn();
    }
}

/* ---- The abort ---- */

static pthread_t aborting_thread; /* set before the handler below is */

/* If that thread's handler has blocked every signal, another thread's abort has to do. */
static void abort_past_the_handler(int number)
{
    if (!pthread_equal(pthread_self(), aborting_thread)) {
        pthread_kill(aborting_thread, number);
        sleep(1);
    }
    signal(SIGABRT, SIG_DFL);
    abort();
}

/* A timer, since starting a thread takes the dynamic linker's lock. */
void gpuev__run_abort_soon(void)
{
    static _Atomic pid_t aborting_process; /* orders nothing */
    struct sigaction action;
    sigset_t timer;

    if (atomic_exchange(&aborting_process, getpid()) == getpid())
        return;
    if (sigaction(SIGABRT, NULL, &action) == 0) {
        sigdelset(&action.sa_mask, SIGALRM);
        sigaction(SIGABRT, &action, NULL);
    }
    aborting_thread = pthread_self();
    alarm(ABORT_TIMEOUT_S);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = abort_past_the_handler}, NULL);
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
}

/* ---- The alarms ---- */

static void warn_of_hang(int64_t waited_ns, bool ended, void *unused)
{
    (void)unused;
    if (ended)
        tell_wait(&(struct hang_output){0}, "has stopped waiting, after", waited_ns, "");
    else
        report_hang(HANG_WARN, waited_ns, __builtin_return_address(0));
}

static void abort_for_hang(int64_t waited_ns, bool ended, void *unused)
{
    (void)ended, (void)unused;
    gpuev__run_abort_soon();
    report_hang(HANG_ABORT, waited_ns, __builtin_return_address(0));
    abort();
}

gpuev_status gpuev__run_on_hang(enum hang_action action, int64_t after_ns)
{
    if (after_ns > 0) {
        gpuev__run_load_unwinder();
        gpuev__run_find_python();
    }
    return gpuev_pace_alarm(after_ns > 0 ? after_ns : -1,
                            action == HANG_ABORT ? abort_for_hang : warn_of_hang, NULL);
}
