/* SPDX-License-Identifier: MIT */
#include "host.h"
#include "system.h"

#include <malloc.h>
#include <stdlib.h>
#include <windows.h>

/* Not clock_gettime(), which Check replaces here with one that stands still. */
int64_t now_ns(void)
{
    LARGE_INTEGER ticks, rate;

    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (int64_t)((long double)ticks.QuadPart * SECONDS / rate.QuadPart);
}

/* The tests run in the build folder. */
const char *fake_driver_path(void)
{
    static char path[MAX_PATH];

    return _fullpath(path, "tests\\fake\\.libs\\nvcuda.dll", sizeof path);
}

/* To the C library an empty value would mean "unset", so it holds a blank in its place. */
int setenv(const char *name, const char *value, int overwrite)
{
    (void)overwrite;
    _putenv_s(name, *value ? value : " ");
    return !SetEnvironmentVariableA(name, value);
}

int unsetenv(const char *name)
{
    return _putenv_s(name, "");
}

void *open_library(const char *path)
{
    return LoadLibraryA(path);
}

gpuev_fn library_symbol(void *library, const char *name)
{
    return (gpuev_fn)GetProcAddress(library, name);
}

size_t block_size(void *block)
{
    return block ? _msize(block) : 0;
}

bool queue_is_ringing(const gpuev_queue *queue, int timeout_ms)
{
    return WaitForSingleObject(gpuev_queue_handle(queue), (DWORD)timeout_ms) == WAIT_OBJECT_0;
}
