/* SPDX-License-Identifier: MIT */
#include "place.h"

enum { STAMPS_PER_WAIT = 16 };

struct gpuev__tally gpuev__tallies[1 << GPUEV__TALLY_BITS];

unsigned gpuev__thread_number(void)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned number;

    if (number == 0)
        number = atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) + 1;
    return number;
}

static uint64_t stream_key(gpuev__stream stream, const struct gpuev__context *context)
{
    if (!gpuev__is_default_stream(stream))
        return (uintptr_t)stream;

    /* Odd, as no handle is. Each context has default streams of its own, and so has each thread. */
    uint64_t thread = stream == GPUEV_STREAM_PER_THREAD ? gpuev__thread_number() : 0;
    return ((uintptr_t)context->handle + (thread << 40)) * 2 + 1;
}

void gpuev__note_place(struct gpuev__place *place, gpuev__stream stream,
                       const struct gpuev__context *context)
{
    uint64_t key = stream_key(stream, context);
    struct gpuev__tally *tally = gpuev__tally_of(key);
    unsigned sequence = gpuev__load_relaxed(&tally->sequence) + 1;
    unsigned wanted = gpuev__load_relaxed(&tally->stamps_wanted);

    gpuev__store_relaxed(&tally->sequence, sequence);
    gpuev__store_relaxed(&tally->last_key, key);
    if (wanted > 0)
        gpuev__store_relaxed(&tally->stamps_wanted, wanted - 1);
    gpuev__store_relaxed(&place->stream_key, key);
    gpuev__store_relaxed(&place->sequence, sequence);
    gpuev__store_relaxed(&place->recorded_ns, wanted > 0 ? gpuev__now_ns() : 0);
}

void gpuev__want_stamps(uint64_t stream_key)
{
    gpuev__store_relaxed(&gpuev__tally_of(stream_key)->stamps_wanted, STAMPS_PER_WAIT);
}

bool gpuev__has_work_behind(uint64_t stream_key, unsigned sequence)
{
    const struct gpuev__tally *tally = gpuev__tally_of(stream_key);

    return gpuev__load_relaxed(&tally->last_key) == stream_key &&
           gpuev__load_relaxed(&tally->sequence) != sequence;
}
