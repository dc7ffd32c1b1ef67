/* SPDX-License-Identifier: MIT */
/*
 * Which system this is, and every extension to C11 that the sources use. It comes before any
 * system header.
 */
#ifndef GPUEV_COMPILER_H
#define GPUEV_COMPILER_H

/* GPUEV_PORTABLE chooses plain POSIX where a richer layer exists, which is how it is tested. */
#if defined(_WIN32)
#define GPUEV__WINDOWS 1
#elif defined(__linux__) && !defined(__ANDROID__) && !defined(GPUEV_PORTABLE)
#define GPUEV__LINUX 1
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif
#else
#define GPUEV__PORTABLE 1
#if !defined(_POSIX_C_SOURCE) && !defined(_XOPEN_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif
#if defined(__APPLE__) && !defined(_DARWIN_C_SOURCE)
#define _DARWIN_C_SOURCE 1 /* for RTLD_NOLOAD */
#endif
#endif

#define GPUEV__BUILDING 1
#include "gpuev.h"

#include <stdatomic.h>

/* glibc decides what it declares at the first header, and a precompiled one has come too early. */
#if defined(GPUEV__LINUX) && defined(__GLIBC__) && !defined(__USE_GNU)
#error "a system header came before gpuev.c: compile it with -D_GNU_SOURCE, or with no such header"
#define GPUEV__ABANDONED 1
#endif

/*
 * GPUEV__PRIVATE: a name that files share. It stays inside the library whatever the flags.
 * GPUEV__OUT_OF_LINE: a slow path, kept apart so that the fast one beside it needs no stack frame.
 * GPUEV__INLINE: a step of a hot path, whose arguments are mostly constants.
 */
#if defined(__GNUC__) || defined(__clang__)
#ifdef GPUEV__WINDOWS
#define GPUEV__PRIVATE extern
#else
#define GPUEV__PRIVATE extern __attribute__((visibility("hidden")))
#endif
#define GPUEV__OUT_OF_LINE __attribute__((noinline))
#define GPUEV__INLINE static inline __attribute__((always_inline))
#define GPUEV__COLD __attribute__((cold))
#ifdef __clang__
#define GPUEV__PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define GPUEV__PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#endif
#define GPUEV__ELF_NOTE(name) __attribute__((used, section(name), aligned(4)))
#elif defined(_MSC_VER)
#define GPUEV__PRIVATE extern
#define GPUEV__OUT_OF_LINE __declspec(noinline)
#define GPUEV__INLINE static __forceinline
#define GPUEV__COLD
#define GPUEV__PRINTF(text, first)
#else
#define GPUEV__PRIVATE extern
#define GPUEV__OUT_OF_LINE
#define GPUEV__INLINE static inline
#define GPUEV__COLD
#define GPUEV__PRINTF(text, first)
#endif

/*
 * Functions that run when the library is unloaded or the process exits: among the others of the
 * same file, or after them and after its exit handlers. Only Linux lets them call a driver.
 */
#ifdef GPUEV__LINUX
#define GPUEV__DESTRUCTOR __attribute__((destructor))
#define GPUEV__LAST_DESTRUCTOR __attribute__((destructor(101)))
#elif defined(__GNUC__) || defined(__clang__)
#define GPUEV__LAST_DESTRUCTOR __attribute__((unused))
#else
#define GPUEV__LAST_DESTRUCTOR inline
#endif

/*
 * Where another library's imports can be redirected: the name of a kind of relocation, and a
 * number that stands for the caller of this function and for the depth of its stack.
 */
#if defined(GPUEV__LINUX) && defined(__LP64__) && defined(__x86_64__)
#define GPUEV__REDIRECTS(kind) R_X86_64_##kind
#elif defined(GPUEV__LINUX) && defined(__LP64__) && defined(__aarch64__)
#define GPUEV__REDIRECTS(kind) R_AARCH64_##kind
#endif
#ifdef GPUEV__REDIRECTS
#define GPUEV__CALL_SITE                                                                           \
    ((uintptr_t)__builtin_return_address(0) + ((uintptr_t)__builtin_frame_address(0) << 16))
#endif

/* How a driver's functions are called. */
#ifdef GPUEV__WINDOWS
#define GPUEV__DRIVER_CALL __stdcall
#else
#define GPUEV__DRIVER_CALL
#endif

#endif
