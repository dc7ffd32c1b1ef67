/* SPDX-License-Identifier: MIT */
/* Probing in a child process. */
#include "../support/harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

static void expect_no_child(void)
{
    HOLDS(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

TEST(isolated_probe_leaves_the_caller_free_to_fork)
{
    gpuev__cu_context context;

    EQUAL(gpuev_probe_isolated(GPUEV_PASSIVE, AMPLE_NS), GPUEV_STATE_UNINITIALIZED);
    EQUAL(gpuev_probe_isolated(0, GPUEV_FOREVER), GPUEV_STATE_READY);
    EQUAL(cu.cuCtxGetCurrent(&context), 3);
    expect_no_child();
    IN_CHILD
    {
        gpuev_event_free(new_event(0));
    }
    EQUAL(gpuev_probe_isolated(GPUEV_TIMING, AMPLE_NS), GPUEV_STATE_MISCONFIGURED);

    /* What the process knows needs no child, and so no time. */
    CU(cuInit(0));
    EQUAL(gpuev_probe_isolated(0, 0), GPUEV_STATE_READY);
    IN_CHILD
    {
        EQUAL(gpuev_probe_isolated(0, 0), GPUEV_STATE_FORKED);
    }
}

TEST(isolated_failure_is_remembered_until_a_retry)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    EQUAL(gpuev_probe_isolated(0, AMPLE_NS), GPUEV_STATE_NO_DEVICE);
    EQUAL(gpuev_last_driver_code(), 100);
    unsetenv("CUDA_VISIBLE_DEVICES");
    EQUAL(gpuev_probe_isolated(0, 0), GPUEV_STATE_NO_DEVICE);
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    SAYS("CUDA_VISIBLE_DEVICES");
    EQUAL(gpuev_probe_isolated(GPUEV_RETRY, AMPLE_NS), GPUEV_STATE_READY);
    gpuev_event_free(new_event(0));
}

TEST(child_of_someone_elses_cuda_is_told_in_isolation_too)
{
    CU(cuInit(0));
    IN_CHILD
    {
        EQUAL(gpuev_probe_isolated(0, AMPLE_NS), GPUEV_STATE_FORKED);
    }
}

static void reap_everything(int number)
{
    int error = errno;

    (void)number;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = error;
}

static void must_not_run(int number)
{
    (void)number;
    _exit(0);
}

TEST_CASES(ON_NO_DRIVER, driver_that_hangs_or_crashes_takes_nobody_along, 9)
{
    static const char *const ways[][2] = {{"hang", "had not started after 0.200 s"},
                                          {"crash", "(signal 11). Remedy: reinstall"},
                                          {"exit", "status 7"}};
    void (*const on_child[])(int) = {SIG_DFL, SIG_IGN, reap_everything};
    gpuev_event *event;

    signal(SIGCHLD, on_child[variant / 3]);
    signal(SIGSEGV, must_not_run);
    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    setenv("FAKE_CUDA_INIT", ways[variant % 3][0], 1);
    EQUAL(gpuev_probe_isolated(0, variant % 3 ? AMPLE_NS : 200 * MS), GPUEV_STATE_INIT_FAILED);
    SAYS(ways[variant % 3][1]);
    expect_no_child();

    OK(gpuev_event_new_recorded(&event, NULL, 0));
    HOLDS(!event && !gpuev_driver_path());
    CONTAINS(description(), ways[variant % 3][1]);
    unsetenv("FAKE_CUDA_INIT");
    EQUAL(gpuev_probe_isolated(GPUEV_RETRY, AMPLE_NS), GPUEV_STATE_READY);
    signal(SIGSEGV, SIG_DFL);
}

TEST_CASES(ON_NO_DRIVER, isolated_probe_finds_what_the_ordinary_one_would, 4)
{
    static const gpuev_state states[] = {GPUEV_STATE_NO_DRIVER, GPUEV_STATE_STUB,
                                         GPUEV_STATE_DISABLED, GPUEV_STATE_INIT_FAILED};

    setenv("GPUEV_DRIVER", variant == 0 ? "" : variant == 1 ? STUB_DRIVER : FAKE_DRIVER, 1);
    setenv("GPUEV_MODE", variant == 2 ? "off" : "", 1);
    setenv("FAKE_CUDA_INIT", "3", 1);
    EQUAL(gpuev_probe_isolated(0, AMPLE_NS), states[variant]);
    SAYS("Remedy");
}

static void hang(void)
{
    for (;;)
        pause();
}

FAKE_TEST(hosts_fork_handler_that_hangs_does_not_outlast_the_timeout)
{
    EQUAL(pthread_atfork(NULL, NULL, hang), 0);
    EQUAL(gpuev_probe_isolated(0, MS), GPUEV_STATE_INIT_FAILED);
    SAYS("fork handler");
    expect_no_child();
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
}

/* The supervisor is the first child, and the one that is to try the driver is its own. */
static void hang_in_a_grandchild(void)
{
    static int depth;

    if (++depth == 2)
        hang();
}

FAKE_TEST(timeout_that_ends_before_the_driver_is_reached_does_not_condemn_it)
{
    EQUAL(pthread_atfork(NULL, NULL, hang_in_a_grandchild), 0);
    /* On a slow machine the supervisor may be the one that is late. */
    EVENTUALLY(gpuev_probe_isolated(0, 100 * MS) == GPUEV_STATE_INIT_FAILED &&
               strstr(gpuev_last_error(), "the time ran out before the child reached the driver"));
    expect_no_child();
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
}

static pid_t host;

static void end_the_supervisor(void)
{
    if (getpid() != host) {
        sleep_ns(200 * MS);
        _exit(0);
    }
}

FAKE_TEST(supervisor_that_dies_does_not_condemn_the_driver)
{
    host = getpid();
    setenv("FAKE_CUDA_INIT", "hang", 1);
    EQUAL(pthread_atfork(NULL, end_the_supervisor, NULL), 0);
    EQUAL(gpuev_probe_isolated(0, AMPLE_NS), GPUEV_STATE_INIT_FAILED);
    SAYS("try again");
    unsetenv("FAKE_CUDA_INIT");
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
}

static int64_t fork_ns;
static int slow_forks;

/* As in a process with much memory. */
static void fork_slowly(void)
{
    slow_forks++;
    sleep_ns(fork_ns);
}

static void die_at_once(void)
{
    raise(SIGKILL);
}

TEST_CASES(ON_FAKE, blocked_children_are_replaced_for_a_time_and_not_a_count, 2)
{
    fork_ns = variant ? SECONDS : 50 * MS;
    EQUAL(pthread_atfork(fork_slowly, NULL, die_at_once), 0);
    EQUAL(gpuev_probe_isolated(0, variant ? GPUEV_FOREVER : 100 * MS), GPUEV_STATE_INIT_FAILED);
    SAYS("held the child up");
    HOLDS(slow_forks <= (variant ? 3 : 2));
    expect_no_child();
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
}

static int stopping_signal;

static void start_slowly(enum fake_call call, bool after)
{
    if (call != CALL_cuInit || after)
        return;
    if (stopping_signal)
        kill(0, stopping_signal);
    sleep_ns(50 * MS);
}

#define SLOW_START_LIMIT_NS (1500 * MS) /* for start_slowly() */

FAKE_TEST(slow_forks_do_not_use_up_the_drivers_time)
{
    fork_ns = SLOW_START_LIMIT_NS;
    fake->set_hook(start_slowly);
    EQUAL(pthread_atfork(fork_slowly, NULL, NULL), 0);
    EQUAL(gpuev_probe_isolated(0, SLOW_START_LIMIT_NS), GPUEV_STATE_READY);
}

/* A process group of its own is stopped for longer than the timeout, or ignores Ctrl-Z. */
TEST_CASES(ON_FAKE, stop_during_a_probe_does_not_condemn_the_driver, 2)
{
    pid_t job = fork();
    int status;

    if (job == 0) {
        EQUAL(setpgid(0, 0), 0);
        signal(SIGTSTP, SIG_IGN);
        stopping_signal = variant ? SIGTSTP : SIGSTOP;
        fake->set_hook(start_slowly);
        EQUAL(gpuev_probe_isolated(0, SLOW_START_LIMIT_NS), GPUEV_STATE_READY);
        _exit(0);
    }
    if (!variant) {
        HOLDS(waitpid(job, &status, WUNTRACED) == job && WIFSTOPPED(status));
        sleep_ns(SLOW_START_LIMIT_NS);
        EQUAL(kill(-job, SIGCONT), 0);
    }
    HOLDS(waitpid(job, &status, 0) == job && status == 0);
}

/* The sanitizers keep locks of their own, which a child inherits too. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static atomic_bool probing = true;
static atomic_long forks;

static int linger(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    sleep_ns(100 * US);
    return 1;
}

static void *use_the_linker(void *library)
{
    for (; probing; sleep_ns(library ? 1 : 50 * US)) {
        if (library)
            dlclose(dlopen(library, RTLD_NOW));
        else
            dl_iterate_phdr(linger, NULL);
    }
    return NULL;
}

static void count_fork(void)
{
    forks++;
}

TEST_CASES(ON_NO_DRIVER, hosts_own_locks_never_condemn_the_driver, 2)
{
    long probes = 0;

    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    EQUAL(gpuev_probe_isolated(0, AMPLE_NS), GPUEV_STATE_READY);
    setenv("GPUEV_MODE", "off", 1); /* for the plugin, or it would start the driver */
    EQUAL(pthread_atfork(NULL, count_fork, NULL), 0);

    pthread_t thread = spawn(use_the_linker, variant ? GUEST_PLUGIN : NULL);
    for (; probes < (getenv("TEST_WRAPPER") ? 3 : 100); probes++)
        EQUAL(gpuev_probe_isolated(0, AMPLE_NS), GPUEV_STATE_READY);
    probing = false;
    join(thread);
#ifdef __GLIBC__
    HOLDS(variant || probes < 100 || forks > probes); /* some child did inherit the lock */
#endif
}
#endif
