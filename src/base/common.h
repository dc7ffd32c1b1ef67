/* SPDX-License-Identifier: MIT */
/* The small things that every layer uses. */
#ifndef GPUEV_COMMON_H
#define GPUEV_COMMON_H

#include "compiler.h"

#define GPUEV__COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Only the tests' build checks these, since a library must not end its host. */
#ifdef GPUEV__CHECKED
#include <assert.h>
#define GPUEV__ASSERT(condition) assert(condition)
#else
#define GPUEV__ASSERT(condition) ((void)0)
#endif

/* For a value that orders nothing: a hint, or one that another atomic publishes. */
#define gpuev__load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define gpuev__store_relaxed(object, value)                                                        \
    atomic_store_explicit(object, value, memory_order_relaxed)

#define GPUEV__US INT64_C(1000)
#define GPUEV__MS INT64_C(1000000)
#define GPUEV__SECOND INT64_C(1000000000)
#define GPUEV__NEVER INT64_MAX

/* A table or a list of up to this many items allocates nothing. */
enum { GPUEV__FEW_BITS = 3, GPUEV__FEW = 1 << GPUEV__FEW_BITS };

typedef struct CUstream_st *gpuev__stream;
typedef struct CUevent_st *gpuev__handle;

static inline bool gpuev__is_default_stream(gpuev__stream stream)
{
    return (uintptr_t)stream <= (uintptr_t)GPUEV_STREAM_PER_THREAD;
}

static inline int64_t gpuev__min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gpuev__max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* When a timeout that starts now ends: GPUEV__NEVER if it is negative or out of range. */
static inline int64_t gpuev__deadline(int64_t now_ns, int64_t timeout_ns)
{
    return timeout_ns < 0 || timeout_ns > GPUEV__NEVER - now_ns ? GPUEV__NEVER
                                                                : now_ns + timeout_ns;
}

/* Spreads keys, such as aligned pointers, over the numbers of `bits` bits. */
static inline size_t gpuev__hash(uint64_t key, unsigned bits)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

#endif
