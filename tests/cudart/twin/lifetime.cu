/* SPDX-License-Identifier: MIT */
/* Waits at the edges of a context's life. */
#include "twin.h"

#include <cstdlib>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static void observe_all(const char *situation, const target &at)
{
    for (const way &how : ways)
        observe(situation, how, at);
}

/* This one needs no GPU. */
void nothing_made(const way &how)
{
    static char bytes[256];
    static const target at = {0, nullptr, bytes};

    atexit([] { observe_all("at exit", at); });
    observe("the first call", how, at);
    observe("the second call", how, at);
    std::thread([&] { observe("a new thread's first call", how, at); }).join();
}

void after_reset(const way &how)
{
    static char bytes[256];
    job work;
    target at = make_target(0);

    occupy(at, work, 10);
    observe("before a reset", how, at, &work);
    MUST(cudaDeviceReset());
    observe("the first call after a reset", how, {0, nullptr, bytes});

    job more;
    at = make_target(0);
    occupy(at, more, 10);
    observe("new work after a reset", how, at, &more);

    if (fork() == 0) {
        observe("in a forked child", how, at);
        _exit(0);
    }
    int status;
    wait(&status);
    printf("the child ends with %d\n", status);
}

void after_fault(const way &how)
{
    job work;
    target at = make_target(0);

    occupy(at, work, 20, true);
    observe("a fault during the wait", how, at, &work);
    observe_all("after a fault", at);
    std::thread([&] { observe_all("a new thread after a fault", at); }).join();
}
