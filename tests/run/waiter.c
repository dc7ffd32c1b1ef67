/* SPDX-License-Identifier: MIT */
/* usage: waiter STEP... A CUDA program that knows nothing of gpuev. The steps are listed below. */
#include "../support/gpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(bool holds, const char *what)
{
    if (!holds) {
        printf("waiter: failed to %s\n", what);
        exit(1);
    }
}

static void start(void)
{
    require(gpu_open("libcuda.so.1"), "load the driver");
    gpu_start(0);
}

static void wait_for_kernels(void)
{
    struct stream stream = stream_new();

    for (int i = 0; i < 5; i++) {
        uint32_t number = stream_run(&stream, 30 * MS);

        CU(cuStreamSynchronize(stream.handle));
        require(stream_last(&stream) == number, "wait to the end");
    }
    printf("%u kernels finished\n", stream_last(&stream));
}

static _Thread_local bool is_waiting;

/* Reports name this function. */
static __attribute__((noinline)) void wait_too_long(int64_t duration_ns)
{
    struct stream stream = stream_new();

    require(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0, "forbid a core file");
    stream_run(&stream, duration_ns);
    is_waiting = true;
    CU(cuStreamSynchronize(stream.handle));
    printf("%u long kernel finished\n", stream_last(&stream));
}

static void linger(void)
{
    wait_too_long(1500 * MS);
}

static void hang(void)
{
    wait_too_long(30000 * MS);
}

static void *hang_as_worker(void *unused)
{
    prctl(PR_SET_NAME, "work\033er");
    gpu_start(0);
    hang();
    return unused;
}

static void hang_in_thread(void)
{
    pthread_t thread;

    require(pthread_create(&thread, NULL, hang_as_worker, NULL) == 0, "start a thread");
    pthread_join(thread, NULL);
}

static void block_for_ever(int number)
{
    static const char text[] = "SIGABRT came to the waiting thread\n";

    if (number == SIGABRT && is_waiting && write(STDOUT_FILENO, text, sizeof text - 1) > 0)
        for (;;)
            pause();
}

static void catch_abort(void)
{
    struct sigaction action = {.sa_handler = block_for_ever};

    sigfillset(&action.sa_mask);
    require(sigaction(SIGABRT, &action, NULL) == 0, "handle SIGABRT");
}

static void block_signals_too(int number)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    block_for_ever(number);
}

static void trap_abort(void)
{
    require(signal(SIGABRT, block_signals_too) != SIG_ERR, "handle SIGABRT");
}

static void wait_at_exit(void)
{
    atexit(wait_for_kernels);
}

/* The child takes the steps that are left. */
static void go_on_in_child(void)
{
    int status;

    fflush(stdout);

    pid_t child = fork();
    if (child == 0)
        return;
    require(waitpid(child, &status, 0) == child && status == 0, "see the child succeed");
    exit(0);
}

static void print_pid(void)
{
    printf("pid %d\n", (int)getpid());
}

/* As the driver does, but with an eye on all that comes back. */
static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;

    require(library, "load the injected library");

    int (*initialize)(void) = (int (*)(void))library_symbol(library, "InitializeInjection");
    errno = EDOM;

    int result = initialize();
    require(errno == EDOM, "keep errno");
    require(!dlerror(), "keep dlerror() empty");
    dlclose(library);
    fprintf(stderr, "the result is %d\n", result);
}

static void close_stderr(void)
{
    close(STDERR_FILENO);
}

static void break_stderr(void)
{
    int ends[2];

    require(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0, "make a pipe");
    close(ends[0]);
}

/* Makes it a full pipe, which nobody reads. */
static void jam_stderr(void)
{
    int ends[2];

    require(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], STDERR_FILENO) >= 0, "make a pipe");
    while (write(STDERR_FILENO, "jam", 3) > 0)
        continue;
    require(fcntl(STDERR_FILENO, F_SETFL, 0) == 0, "make the pipe block");
}

/* Standard error must be a file. */
static void fill_stderr(void)
{
    fflush(stdout);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0, "limit the files");
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {{"start", start},
             {"wait", wait_for_kernels},
             {"wait-at-exit", wait_at_exit},
             {"fork", go_on_in_child},
             {"pid", print_pid},
             {"inject", inject},
             {"close", close_stderr},
             {"break", break_stderr},
             {"fill", fill_stderr},
             {"jam", jam_stderr},
             {"linger", linger},
             {"hang", hang},
             {"hang-in-thread", hang_in_thread},
             {"catch", catch_abort},
             {"trap", trap_abort}};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        int step = 0;

        while (strcmp(argv[i], steps[step].name) != 0)
            require(++step < COUNT(steps), "know a step");
        steps[step].take();
    }
    return 0;
}
