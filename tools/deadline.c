/* SPDX-License-Identifier: MIT */
/* Ends the program if the driver hangs at a point that the isolated probe did not reach. */
#ifndef _WIN32
#define _POSIX_C_SOURCE 200809L
#endif

#include "report.h"

#include <stdlib.h>

static const char complaint[] = "gpuev-info: gave up: the driver did not answer within --timeout\n";
static bool silent;

#ifdef _WIN32
#include <windows.h>

static DWORD WINAPI give_up(void *milliseconds)
{
    DWORD written;

    Sleep((DWORD)(uintptr_t)milliseconds);
    if (!silent)
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), complaint, sizeof complaint - 1, &written, NULL);
    /* A normal exit would wait for the driver's own clean-up. */
    return (DWORD)TerminateProcess(GetCurrentProcess(), EXIT_BROKEN);
}

void give_up_after(double seconds, bool quietly)
{
    silent = quietly;
    CreateThread(NULL, 0, give_up, (void *)(uintptr_t)(seconds * 1000), 0, NULL);
}
#else
#include <signal.h>
#include <unistd.h>

static void give_up(int number)
{
    (void)number;
    if (!silent && write(STDERR_FILENO, complaint, sizeof complaint - 1) < 0)
        silent = true;
    _exit(EXIT_BROKEN);
}

void give_up_after(double seconds, bool quietly)
{
    silent = quietly;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    alarm((unsigned)seconds + 1);
}
#endif
