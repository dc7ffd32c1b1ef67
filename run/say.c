/* SPDX-License-Identifier: MIT */
/* Printing from inside someone else's process, whose stdio and signals are not ours to use. */
#include "run.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The controls from 0x80 to 0x9f count too, alone or in UTF-8, but not inside other characters. */
static void replace_controls(unsigned char *text)
{
    for (unsigned char before = 0; *text; before = *text++) {
        bool high_control = *text >= 0x80 && *text <= 0x9f;

        if (high_control && before == 0xc2)
            text[-1] = '?';
        if (*text < ' ' || *text == 0x7f || (high_control && (before < 0x80 || before == 0xc2)))
            *text = '?';
    }
}

/* A pipe with no reader raises SIGPIPE, and a file at its size limit SIGXFSZ. */
static int write_without_signals(int file, const char *line, size_t length)
{
    sigset_t fatal, before;
    int error;

    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    do
        error = write(file, line, length) < 0 ? errno : 0;
    while (error == EINTR);
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int gpuev__run_write_line(int file, char *line)
{
    size_t length = strlen(line);

    replace_controls((unsigned char *)line);
    line[length] = '\n';

    int error = write_without_signals(file, line, length + 1);
    line[length] = '\0';
    return error;
}

void gpuev__run_say(const char *format, ...)
{
    char line[PIPE_BUF]; /* so that the lines of several processes do not mix */
    int error = errno, cancel_state;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gpuev__run_write_line(STDERR_FILENO, line);
    pthread_setcancelstate(cancel_state, &cancel_state);
    errno = error;
}
