/* SPDX-License-Identifier: MIT */
/* usage: waiter STEP... A CUDA program that knows nothing of gpuev. The steps are listed below. */
#include "../support/gpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Standard error must be a file. */
static void fill_stderr(void)
{
    fflush(stdout);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0, "limit the files");
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {{"start", start},         {"wait", wait_for_kernels}, {"wait-at-exit", wait_at_exit},
             {"fork", go_on_in_child}, {"pid", print_pid},         {"inject", inject},
             {"close", close_stderr},  {"break", break_stderr},    {"fill", fill_stderr}};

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
