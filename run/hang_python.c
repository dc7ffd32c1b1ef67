/* SPDX-License-Identifier: MIT */
/*
 * The Python stack, in a process that has one.
 *
 * It is printed in a child of vfork, which shares our memory and has its own descriptors and signal
 * handlers. So the output can be collected and given our lines' prefix. And the frames of a thread
 * that is running can change under the reader, whose crash then ends only the child.
 */
#include "hang.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_TIMEOUT_S = 2, MOST_TRIES = 4, TEXT_ROOM = 256 << 10 };

/* ---- The child ---- */

/* A core dump of the child would end every process that shares its memory, on older kernels. */
static _Noreturn __attribute__((noinline)) void be_child(void (*print)(void), int pipe_end)
{
    static const int endings[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM};
    sigset_t unblocked;

    sigemptyset(&unblocked);
    for (size_t i = 0; i < sizeof endings / sizeof endings[0]; i++) {
        sigaction(endings[i], &(struct sigaction){.sa_handler = _exit}, NULL);
        sigaddset(&unblocked, endings[i]);
    }
    sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
    alarm(CHILD_TIMEOUT_S);
    if (dup2(pipe_end, STDERR_FILENO) >= 0)
        print();
    _exit(0);
}

/* The host's handlers must not run in the child. Gives the signal that ended it, or 0. */
static int run_child(void (*print)(void), int pipe_end)
{
    sigset_t all, before;
    int status = 0;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        be_child(print, pipe_end); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (child > 0)
        waitpid(child, &status, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return WEXITSTATUS(status);
}

/* ---- The text ---- */

static char text[TEXT_ROOM];

/* Gives true if the text has a frame. Whatever does not fit in the pipe is lost. */
static bool collect(void (*print)(void))
{
    int ends[2], ending = SIGSEGV;
    ssize_t length = 0;

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
#ifdef F_SETPIPE_SZ
    fcntl(ends[1], F_SETPIPE_SZ, TEXT_ROOM);
#endif
    for (int tries = 0; tries < MOST_TRIES && ending != 0 && ending != SIGALRM; tries++) {
        ending = run_child(print, ends[1]);
        length = read(ends[0], text, sizeof text - 1);
    }
    close(ends[0]);
    close(ends[1]);
    text[length > 0 ? length : 0] = '\0';
    return strstr(text, "File \"") != NULL;
}

static void tell_text(struct hang_output *output)
{
    for (const char *line = text; *(line += strspn(line, "\n")); line += strcspn(line, "\n"))
        gpuev__run_tell(output, "  %.*s", (int)strcspn(line, "\n"), line);
}

/* The threads of PyTorch's backward pass run no Python code, and their caller's line is wanted. */
void gpuev__run_tell_python_stack(struct hang_output *output)
{
    if (!gpuev__run_has_python())
        return;
    if (collect(gpuev__run_print_python_thread))
        gpuev__run_tell(output, "the Python stack of thread %ld:", syscall(SYS_gettid));
    else if (collect(gpuev__run_print_python_threads))
        gpuev__run_tell(output, "the Python stacks of the other threads:");
    else
        return;
    tell_text(output);
}
