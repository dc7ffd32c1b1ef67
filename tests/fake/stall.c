/* SPDX-License-Identifier: MIT */
/* Threads that wait in the driver behind a kernel, and the calls that stall meanwhile. */
#include "fake.h"

static atomic_int holders, stalled_calls;
static int total_holders; /* those that stall the launches and records of every stream */

int fake_holders(void)
{
    return holders;
}

int fake_stalled_calls(void)
{
    return stalled_calls;
}

bool fake_queue_is_full(const struct CUstream_st *stream)
{
    return stream->kernels >= FAKE_QUEUE_DEPTH;
}

void fake_hold(struct CUstream_st *stream, enum hold until)
{
    bool total = stream == stream->context->legacy || stream == stream->context->whole;
    uint64_t submitted = fake_submitted;

    holders++;
    total_holders += total;
    stream->holders[until]++;
    while (!fake_is_dead(stream) && !stream->context->family->fault &&
           (until == UNTIL_ROOM ? fake_queue_is_full(stream) : fake_is_busy(stream, submitted)))
        fake_wait(until, STALL_PAUSE_NS);
    stream->holders[until]--;
    total_holders -= total;
    holders--;
}

static bool must_stall(enum stall kind, const struct CUstream_st *stream)
{
    if (!stream)
        return holders;
    return stream->holders[UNTIL_ROOM] ||
           (kind == STALL_SUBMIT && (total_holders || stream->holders[UNTIL_IDLE]));
}

void fake_stall(enum stall kind, struct CUstream_st *stream)
{
    if (!must_stall(kind, stream))
        return;
    stalled_calls++;
    if (stream)
        stream->stalled_calls++;
    while (must_stall(kind, stream))
        fake_pause(STALL_PAUSE_NS);
    if (stream)
        stream->stalled_calls--;
    stalled_calls--;
}

static bool has_stalled_call(const struct CUctx_st *context, const struct CUstream_st *stream)
{
    EACH_STREAM(other) {
        if (other->stalled_calls &&
            (stream ? fake_covers(other, stream) : other->context->family == context))
            return true;
    }
    return false;
}

void fake_keep_order(const struct CUctx_st *context, const struct CUstream_st *stream)
{
    while (has_stalled_call(context, stream))
        fake_pause(STALL_PAUSE_NS);
}
