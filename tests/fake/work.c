/* SPDX-License-Identifier: MIT */
/* The work in streams, its order, and the one kernel: "work", from tests/support/gpu.c. */
#include "fake.h"

#include <string.h>

enum { OP_CHUNK = 4096 };

static struct op *free_ops;
uint64_t fake_submitted;

bool fake_reached(struct mark mark)
{
    return !mark.counter || *mark.counter >= mark.value;
}

bool fake_covers(const struct CUstream_st *stream, const struct CUstream_st *other)
{
    const struct CUctx_st *context = stream->context;

    if (fake_is_dead(other))
        return false;
    if (stream == context->whole)
        return other->context == context || other->context->family == context;
    return other == stream ||
           (stream == context->legacy && other->blocking && other->context == context);
}

bool fake_is_busy(const struct CUstream_st *stream, uint64_t submitted)
{
    EACH_STREAM(other) {
        const struct op *op = fake_covers(stream, other) ? other->first : NULL;

        while (op && op->unseen)
            op = op->next;
        if (op && op->serial <= submitted)
            return true;
    }
    return false;
}

static void append(struct CUstream_st *stream, struct op op)
{
    if (!free_ops) {
        free_ops = fake_map(OP_CHUNK * sizeof *free_ops);
        for (size_t i = 1; i < OP_CHUNK; i++)
            free_ops[i - 1].next = &free_ops[i];
    }

    struct op *queued = free_ops;
    free_ops = queued->next;
    *queued = op;
    queued->next = NULL;
    queued->serial = ++fake_submitted;
    queued->queued_ns = fake_clock_ns();
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
    stream->queued++;
    stream->kernels += op.kind == KERNEL;
}

static void follow(struct CUstream_st *stream, struct CUstream_st *other, bool unseen)
{
    if (other && other != stream && other->first)
        append(
            stream,
            (struct op){.kind = WAIT, .unseen = unseen, .mark = {&other->finished, other->queued}});
}

result fake_submit(struct CUstream_st *stream, struct op op)
{
    if (stream->capture) {
        if (stream->capture->invalid)
            return 901;
        if (op.event)
            op.event->in_graph = true;
        stream->capture->ops[stream->capture->count++] = op;
        return 0;
    }
    if (stream == stream->context->legacy || stream == stream->context->whole) {
        EACH_STREAM(other) {
            if (fake_covers(stream, other))
                follow(stream, other, op.unseen);
        }
    } else if (stream->blocking && op.kind != WAIT) {
        follow(stream, stream->context->legacy, op.unseen);
    }
    append(stream, op);
    return 0;
}

static bool run_kernel(struct CUstream_st *stream, struct op *op)
{
    if (op->gate) {
        if (__atomic_load_n(op->gate, __ATOMIC_SEQ_CST) < op->number)
            return false;
        op->gate = NULL;
        stream->clock_ns = fake_clock_ns();
    }
    if (op->duration_ns > 0 && fake_clock_ns() < stream->clock_ns + op->duration_ns)
        return false;
    if (!op->last) {
        stream->context->family->fault = 700;
        return false;
    }
    stream->clock_ns += op->duration_ns;
    __atomic_store_n(op->last, op->number, __ATOMIC_SEQ_CST);
    return true;
}

/* True if the operation is over. */
static bool run_op(struct CUstream_st *stream, struct op *op)
{
    if (stream->clock_ns < op->queued_ns)
        stream->clock_ns = op->queued_ns;
    switch (op->kind) {
    case KERNEL:
        return run_kernel(stream, op);
    case COPY:
        memcpy(op->to, op->from, op->size);
        return true;
    case RECORD:
        if (op->event->mark.counter == &stream->finished &&
            op->event->mark.value == stream->finished + 1)
            op->event->time_ns = stream->clock_ns;
        if (!fake_reached(op->mark))
            *op->mark.counter = op->mark.value;
        return true;
    default:
        return fake_reached(op->mark);
    }
}

void fake_advance(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        EACH_STREAM(stream) {
            while (stream->first && !fake_is_dead(stream) && !stream->context->family->fault &&
                   run_op(stream, stream->first)) {
                struct op *op = stream->first;

                stream->first = op->next;
                stream->finished++;
                stream->kernels -= op->kind == KERNEL;
                op->next = free_ops;
                free_ops = op;
                moved = true;
            }
        }
    }
}
