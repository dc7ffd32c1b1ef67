/* SPDX-License-Identifier: MIT */
/* Threads, locks, the environment and text. There are no forks, and no thread is cancelled. */
#include "win32.h"

#ifdef GPUEV__WINDOWS
#include <errno.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(gpuev__mutex) == sizeof(SRWLOCK), "a mutex is a slim lock");

void gpuev__mutex_init(gpuev__mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)mutex);
}

void gpuev__mutex_lock(gpuev__mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool gpuev__mutex_try_lock(gpuev__mutex *mutex)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void gpuev__mutex_unlock(gpuev__mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void gpuev__mutex_destroy(gpuev__mutex *mutex)
{
    (void)mutex;
}

struct gpuev__no_cancel gpuev__no_cancel_begin(void)
{
    int last_error = (int)GetLastError();

    return (struct gpuev__no_cancel){errno, last_error};
}

void gpuev__no_cancel_end(struct gpuev__no_cancel saved)
{
    errno = saved.error;
    SetLastError((DWORD)saved.other);
}

void gpuev__run_then(void (*body)(void *), void (*finish)(void *), void *data)
{
    body(data);
    finish(data);
}

unsigned gpuev__find_generation(void)
{
    return 1;
}

char *gpuev__narrow(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = gpuev__win_alloc((size_t)size + 1);

    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

void gpuev__system_message(DWORD error, char *buf, size_t size)
{
    wchar_t wide[200] = L"";
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, error, 0, wide, GPUEV__COUNT(wide), NULL);

    while (length > 0 && (wide[length - 1] == L' ' || wide[length - 1] == L'.'))
        wide[--length] = L'\0';

    char *text = length > 0 ? gpuev__narrow(wide) : NULL;
    snprintf(buf, size, "Windows error %lu%s%s", error, text ? ": " : "", text ? text : "");
    gpuev__win_free(text);
}

bool gpuev__trusts_environment(void)
{
    return true;
}

size_t gpuev__variable(const char *name, char *buf, size_t size)
{
    wchar_t wide_name[64] = L"";

    MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, GPUEV__COUNT(wide_name) - 1);

    DWORD room = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *wide = room > 0 ? gpuev__win_alloc(room * sizeof *wide) : NULL;
    char *value =
        wide && GetEnvironmentVariableW(wide_name, wide, room) < room ? gpuev__narrow(wide) : NULL;
    /* A value that cannot be read must not pass for an unset variable. */
    int length = snprintf(buf, size, "%s", value ? value : room > 0 ? "(out of memory)" : "");
    gpuev__win_free(wide);
    gpuev__win_free(value);
    return (size_t)length;
}

static bool is_separator(char character)
{
    return character == '\\' || character == '/';
}

/* With a drive or a server. A single leading backslash depends on the current drive. */
bool gpuev__is_absolute_path(const char *path)
{
    if (is_separator(path[0]))
        return is_separator(path[1]);
    return path[0] != '\0' && path[1] == ':' && is_separator(path[2]);
}
#endif
