/* SPDX-License-Identifier: MIT */
/* Random calls, checked against what the streams have really finished. TEST_SEED repeats a run. */
#include "../support/harness.h"

enum { STREAMS = 4, SLOTS = 12, ENTRIES = 48, QUEUES = 2 };

/* What a record stands for: the kernels of one stream up to a number. */
struct claim {
    int stream;
    uint32_t number;
    gpuev_status failure;
};

static struct stream streams[STREAMS];
static gpuev_pool *pool;
static gpuev_queue *queues[QUEUES];

static struct slot {
    gpuev_event *event;
    struct claim claim;
    bool seen_finished, shared;
} slots[SLOTS];

static struct entry {
    gpuev_queue *queue; /* NULL while the entry is unused */
    gpuev_event *event;
    struct claim claim;
    /* What a later record has made of it. A queue's own polls are hidden, so some are open. */
    enum { CURRENT, FINISHED, SUPERSEDED, EITHER } fate;
} entries[ENTRIES];

static unsigned seed, random_state;
static long step;

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("TEST_SEED=%u, step %ld: %s", seed, step, #condition);                    \
    } while (0)

static int pick(int limit)
{
    return next_random(&random_state) / 16 % limit;
}

/* Call it after the question: it is exact, since each call into the fake catches the streams up. */
static gpuev_status truth(struct claim claim)
{
    if (claim.failure)
        return claim.failure;
    return stream_last(&streams[claim.stream]) >= claim.number ? GPUEV_OK : GPUEV_PENDING;
}

static void check_answer(gpuev_status answer, struct claim claim)
{
    EXPECT(answer == truth(claim));
}

static void check_slot(gpuev_status answer, struct slot *slot)
{
    check_answer(answer, slot->claim);
    slot->seen_finished |= answer == GPUEV_OK;
}

static struct claim claim_on(int stream)
{
    return (struct claim){stream, streams[stream].launched, GPUEV_OK};
}

static void renew(struct slot *slot, int stream)
{
    int way = pick(4);

    gpuev_event_free(slot->event);
    slot->claim = way < 2 ? claim_on(stream) : (struct claim){0};
    slot->seen_finished = way >= 2;
    slot->shared = false;
    if (way == 0)
        EXPECT(gpuev_pool_record(pool, streams[stream].handle, &slot->event) == GPUEV_OK);
    else if (way == 1)
        EXPECT(gpuev_event_new_recorded(&slot->event, streams[stream].handle, 0) == GPUEV_OK);
    else
        EXPECT(gpuev_event_new(&slot->event, way == 2 ? 0 : GPUEV_DEVICE_HOST, 0) == GPUEV_OK);
}

static void record(struct slot *slot, int stream)
{
    bool sabotaged = pick(16) == 0;

    if (!slot->event) {
        EXPECT(gpuev_event_record(NULL, streams[stream].handle) == GPUEV_ERR_NULL_EVENT);
        return;
    }
    for (struct entry *entry = entries; entry < entries + ENTRIES; entry++) {
        if (entry->event != slot->event || entry->fate != CURRENT)
            continue;
        entry->fate = truth(entry->claim) == GPUEV_PENDING ? SUPERSEDED : EITHER;
        if (slot->seen_finished && !slot->shared)
            entry->fate = FINISHED;
    }
    slot->seen_finished = false;
    slot->claim = claim_on(stream);
    slot->claim.failure = sabotaged ? GPUEV_ERR_DRIVER : GPUEV_OK;
    fake->fail_all(CALL_cuEventRecord, sabotaged ? 999 : 0);
    EXPECT(gpuev_event_record(slot->event, streams[stream].handle) == slot->claim.failure);
    fake->fail_all(CALL_cuEventRecord, 0);
}

static void record_natively(struct slot *slot, int stream)
{
    for (int i = 0; i < ENTRIES; i++)
        if (entries[i].queue && entries[i].event == slot->event)
            return; /* an entry cannot know of a record that it never saw */
    if (slot->event && !slot->claim.failure) {
        CU(cuEventRecord(gpuev_event_native(slot->event), streams[stream].handle));
        slot->claim = claim_on(stream);
        slot->shared = true;
    }
}

static void wait_for_two(const struct slot *a, const struct slot *b)
{
    gpuev_event *events[] = {a->event, b->event};
    size_t index;
    gpuev_status any = gpuev_wait_any(events, 2, 0, &index), all = gpuev_wait_all(events, 2, 0);
    gpuev_status first = truth(a->claim), second = truth(b->claim);

    EXPECT(any == (first != GPUEV_PENDING ? first : second));
    EXPECT(index == (first != GPUEV_PENDING ? 0u : second != GPUEV_PENDING ? 1u : 2u));
    EXPECT(all == (first < 0 || second == GPUEV_OK ? first : second));
}

/* Only a later stream waits for an earlier one, so releasing them in order finishes all. */
static void chain(const struct slot *slot, int stream)
{
    if (slot->claim.stream >= stream || slot->claim.failure)
        return;
    EXPECT(gpuev_stream_wait(streams[stream].handle, slot->event) == GPUEV_OK);

    gpuev_event *after = recorded(&streams[stream], 0);
    if (gpuev_event_query(after) == GPUEV_OK)
        EXPECT(truth(slot->claim) == GPUEV_OK);
    gpuev_event_free(after);
    stream_run(&streams[stream], 0); /* so that the stream's number covers the wait */
}

static void add_or_forget(struct entry *entry, const struct slot *slot, gpuev_queue *queue)
{
    if (!entry->queue) {
        *entry = (struct entry){queue, slot->event, slot->claim, CURRENT};
        EXPECT(gpuev_queue_add(queue, slot->event, entry) == GPUEV_OK);
    } else if (pick(4) == 0) {
        EXPECT(gpuev_queue_forget(entry->queue, entry) == 1);
        entry->queue = NULL;
    }
}

static void drain(gpuev_queue *queue)
{
    gpuev_completion done[4];
    size_t count, left = 0;
    gpuev_status status = gpuev_queue_drain(queue, done, 1 + (size_t)pick(4), &count, 0);

    EXPECT(status == (count ? GPUEV_OK : GPUEV_PENDING));
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = done[i].user;

        EXPECT(entry->queue == queue && done[i].status != GPUEV_PENDING);
        if (done[i].status == GPUEV_ERR_SUPERSEDED)
            EXPECT(entry->fate == SUPERSEDED || entry->fate == EITHER);
        else
            EXPECT(entry->fate != SUPERSEDED && done[i].status == truth(entry->claim));
        entry->queue = NULL;
    }
    for (int i = 0; i < ENTRIES; i++)
        left += entries[i].queue == queue;
    EXPECT(gpuev_queue_size(queue) == left);
    EXPECT(left > 0 || !is_readable(queue));
}

static void take_step(void)
{
    struct slot *slot = &slots[pick(SLOTS)];
    int stream = pick(STREAMS);
    struct stream *chosen = &streams[stream];

    switch (pick(13)) {
    case 0:
        stream_hold(chosen);
        break;
    case 1:
        if (*chosen->gate < chosen->launched)
            stream_release_to(chosen, chosen->launched - (uint32_t)pick(2));
        current_context(); /* any call lets the streams catch up */
        break;
    case 2:
        renew(slot, stream);
        break;
    case 3:
        record(slot, stream);
        break;
    case 4:
        record_natively(slot, stream);
        break;
    case 5:
        check_slot(gpuev_event_query(slot->event), slot);
        break;
    case 6:
        check_slot(truth(slot->claim) == GPUEV_PENDING ? gpuev_event_wait(slot->event, 0)
                                                       : gpuev_event_sync(slot->event),
                   slot);
        break;
    case 7:
        wait_for_two(slot, &slots[pick(SLOTS)]);
        break;
    case 8:
        chain(slot, stream);
        break;
    case 9:
        drain(queues[pick(QUEUES)]);
        break;
    default:
        add_or_forget(&entries[pick(ENTRIES)], slot, queues[pick(QUEUES)]);
    }
    if (pick(2000) == 0) {
        gpuev_pool_free(pool);
        EXPECT(gpuev_pool_new(&pool, 0) == GPUEV_OK);
    }
}

TEST_CASES(ON_FAKE, random_calls_agree_with_the_streams, 3)
{
    random_state = seed = (unsigned)(setting("TEST_SEED", 1) + variant);
    for (int i = 0; i < STREAMS; i++)
        streams[i] = start();
    OK(gpuev_pool_new(&pool, 0));
    for (int i = 0; i < QUEUES; i++)
        OK(gpuev_queue_new(&queues[i]));

    long steps = setting("TEST_OPERATIONS", 20000);
    for (step = 0; step < steps; step++)
        take_step();

    for (int i = 0; i < STREAMS; i++)
        stream_finish(&streams[i]);
    for (int i = 0; i < QUEUES; i++) {
        for (int polls = 0; polls < ENTRIES; polls++)
            drain(queues[i]);
        EXPECT(gpuev_queue_size(queues[i]) == 0);
        gpuev_queue_free(queues[i]);
    }
    for (int i = 0; i < SLOTS; i++)
        gpuev_event_free(slots[i].event);
    gpuev_pool_free(pool);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
    EXPECT(fake->live_events() == 0);
}
