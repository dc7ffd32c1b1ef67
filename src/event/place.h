/* SPDX-License-Identifier: MIT */
/*
 * Where and when a record was made. All of this is a hint for polling, which no answer depends on,
 * so it is relaxed and may lose updates.
 */
#ifndef GPUEV_PLACE_H
#define GPUEV_PLACE_H

#include "../backend/backend.h"

struct gpuev__place {
    _Atomic uint64_t stream_key; /* stands for a stream in its context; 0 if that is unknown */
    _Atomic int64_t recorded_ns; /* 0 if the record read no clock */
    atomic_uint sequence;        /* grows along a stream */
};

/* What recent records on a stream have left behind. Streams whose keys collide share one. */
struct gpuev__tally {
    _Alignas(64) _Atomic uint64_t last_key;
    atomic_uint sequence;
    atomic_uint stamps_wanted; /* a record reads the clock only if a wait has come lately */
};

enum { GPUEV__TALLY_BITS = 8 };
GPUEV__PRIVATE struct gpuev__tally gpuev__tallies[1 << GPUEV__TALLY_BITS];

static inline struct gpuev__tally *gpuev__tally_of(uint64_t stream_key)
{
    return &gpuev__tallies[gpuev__hash(stream_key, GPUEV__TALLY_BITS)];
}

/* Threads are numbered from 1, as they first ask. */
GPUEV__PRIVATE unsigned gpuev__thread_number(void);

GPUEV__PRIVATE void gpuev__note_place(struct gpuev__place *place, gpuev__stream stream,
                                      const struct gpuev__context *context);

/* Has the stream's next few records note their times. */
GPUEV__PRIVATE void gpuev__want_stamps(uint64_t stream_key);

/* Whether another record has followed this one on its stream. */
GPUEV__PRIVATE bool gpuev__has_work_behind(uint64_t stream_key, unsigned sequence);

#endif
