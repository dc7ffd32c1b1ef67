/* SPDX-License-Identifier: MIT */
/* The Windows API, and text in its encoding. Ours is UTF-8. */
#ifndef GPUEV_WIN32_H
#define GPUEV_WIN32_H

#include "../os.h"

#ifdef GPUEV__WINDOWS
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#if defined(_M_ARM64) || defined(__aarch64__)
#define GPUEV__NEXT_INSTRUCTION Pc
#elif defined(_WIN64)
#define GPUEV__NEXT_INSTRUCTION Rip
#else
#define GPUEV__NEXT_INSTRUCTION Eip
#endif

/* The longest path or variable, in wide characters. That is too much for a stack. */
enum { GPUEV__WIDE_ROOM = 32768 };

static inline void *gpuev__win_alloc(size_t size)
{
    return HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size);
}

static inline void gpuev__win_free(void *block)
{
    HeapFree(GetProcessHeap(), 0, block);
}

/* Gives a string from gpuev__win_alloc(), or NULL. */
GPUEV__PRIVATE char *gpuev__narrow(const wchar_t *text);

/* Writes the system's sentence for an error, with its number. */
GPUEV__PRIVATE void gpuev__system_message(DWORD error, char *buf, size_t size);
#endif

#endif
