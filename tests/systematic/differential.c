/* SPDX-License-Identifier: MIT */
/*
 * Our syncs beside the driver's own, on random programs of gated kernels, records and stream-waits.
 *
 * A run opens the gates in a fixed order until the sync ends. A slow thread can make that count
 * too high, but never too low. So ours is too late only if it does not end with the driver's
 * count, and too early only if the driver's then does not end with ours: load cannot fail the test.
 */
#include "../support/harness.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { MOST_STEPS = 10, BLOCKING_SYNC = 1, UNTIMED = 2, NON_BLOCKING = 1 };

/* The blocking streams come first. */
enum { LEGACY, OWN, OTHERS, BLOCKING_A, BLOCKING_B, NON_BLOCKING_A, NON_BLOCKING_B, STREAMS };
static const char *const stream_names[] = {"legacy",        "per-thread", "other per-thread",
                                           "blocking A",    "blocking B", "non-blocking A",
                                           "non-blocking B"};

enum subject { STREAM, NATIVE, DEVICE, OLD_DEVICE };

#ifdef TEST_HIP
#define ON_HIP true
#define BEFORE_ROCM_6_3 (gpuev_driver_version_for(GPUEV_HIP) < 60300000)
#else
#define ON_HIP false
#define BEFORE_ROCM_6_3 false
#endif

enum way { DRIVERS, UNLIMITED, LIMITED, BEGUN_UNLIMITED, BEGUN_LIMITED, WAYS };
static const char *const way_names[] = {"the driver's sync", "our sync with no timeout",
                                        "our sync with a timeout", "a sync begun with no timeout",
                                        "a sync begun with a timeout"};

/* Step n owns gate n and event n. The last event is one that has finished. */
enum { FINISHED = MOST_STEPS };
static struct program {
    unsigned seed;
    struct step {
        enum { KERNEL, RECORD, WAIT } kind;
        int stream, event;
    } steps[MOST_STEPS];
    int step_count, gate_order[MOST_STEPS], gate_count;
    int target; /* a stream, or for NATIVE an event */
} program;

static enum subject subject;
static gpuev__cu_stream streams[STREAMS];
static gpuev__cu_event events[MOST_STEPS + 1];
static struct stream gates[MOST_STEPS], later_gate;

static unsigned event_flags(int event)
{
    static const unsigned kinds[] = {UNTIMED, UNTIMED, 0, UNTIMED, UNTIMED | BLOCKING_SYNC};

    return kinds[event % COUNT(kinds)];
}

/* ---- Programs ---- */

static bool is_blocking(int stream)
{
    return stream < NON_BLOCKING_A;
}

/* Only such a record is made, since any other would finish at a moment that differs by run. */
static bool record_would_wait(int stream)
{
    for (const struct step *step = program.steps; step < program.steps + program.step_count; step++)
        if (step->kind == KERNEL &&
            (step->stream == stream || (step->stream == LEGACY && is_blocking(stream)) ||
             (stream == LEGACY && is_blocking(step->stream))))
            return true;
    return false;
}

static void make_program(unsigned seed)
{
    unsigned state = seed * 2654435761u;
    int length = 2 + next_random(&state) % (MOST_STEPS - 1);
    int known_events[MOST_STEPS + 1] = {FINISHED}, known = 1;

    program = (struct program){.seed = seed};
    for (int i = 0; i < length; i = ++program.step_count) {
        /* The legacy stream is what ties the others together, so it comes up more often. */
        int stream = next_random(&state) % STREAMS, dice = next_random(&state) % 4;

        stream = next_random(&state) % 5 ? stream : LEGACY;
        if (dice == 0 && record_would_wait(stream)) {
            program.steps[i] = (struct step){RECORD, stream, i};
            known_events[known++] = i;
        } else if (dice == 1 && (known > 1 || next_random(&state) % 3 == 0)) {
            program.steps[i] =
                (struct step){WAIT, stream, known_events[next_random(&state) % known]};
        } else {
            int place = next_random(&state) % ++program.gate_count;

            program.steps[i] = (struct step){KERNEL, stream, 0};
            program.gate_order[program.gate_count - 1] = program.gate_order[place];
            program.gate_order[place] = i;
        }
    }
    program.target = next_random(&state) % 4 ? program.steps[next_random(&state) % length].stream
                                             : next_random(&state) % STREAMS;
    if (program.target == OTHERS)
        program.target = BLOCKING_A;
    if (subject == NATIVE)
        program.target = known_events[known - 1];
}

static void print_program(void)
{
    printf("TEST_SEED=%u:", program.seed);
    for (int i = 0; i < program.step_count; i++) {
        const struct step *step = &program.steps[i];

        if (step->kind == KERNEL)
            printf(" kernel %d", i);
        else if (step->kind == RECORD)
            printf(" record %d with flags %u", i, event_flags(i));
        else
            printf(" wait for %d", step->event);
        printf(" on %s;", stream_names[step->stream]);
    }
    if (subject == NATIVE)
        printf(" sync event %d; open", program.target);
    else
        printf(" sync %s; open", subject == STREAM ? stream_names[program.target] : "the device");
    for (int i = 0; i < program.gate_count; i++)
        printf(" %d", program.gate_order[i]);
    printf("\n");
    fflush(stdout);
}

/* ---- The thread that syncs. The test's own thread opens the gates. ---- */

static sem_t asked, answered;
static void (*request)(void);
static int step_number;
static enum way way;
static atomic_bool marked; /* our sync has settled which work it waits for */
static atomic_int opened, opened_at_end;

static void *serve_requests(void *context)
{
    CU(cuCtxSetCurrent(context));
    while (sem_wait(&asked) == 0 && request) {
        request();
        sem_post(&answered);
    }
    return NULL;
}

static void ask(void (*function)(void))
{
    request = function;
    sem_post(&asked);
}

static void take_step(void)
{
    const struct step *step = &program.steps[step_number];
    gpuev__cu_stream stream = streams[step->stream];

    gates[step_number].handle = stream;
    if (step->kind == KERNEL)
        stream_hold(&gates[step_number]);
    else if (step->kind == RECORD)
        CU(cuEventRecord(events[step->event], stream));
    else
        CU(cuStreamWaitEvent(stream, events[step->event], 0));
}

static void drivers_sync(void)
{
    if (subject == STREAM)
        CU(cuStreamSynchronize(streams[program.target]));
    else if (subject == NATIVE)
        CU(cuEventSynchronize(events[program.target]));
    else
        CU(cuCtxSynchronize());
}

static gpuev_status our_sync(void)
{
    int64_t timeout_ns = way == LIMITED || way == BEGUN_LIMITED ? 2 * AMPLE_NS : GPUEV_FOREVER;
    unsigned flags = program.seed % 4 ? 0 : GPUEV_FRUGAL;
    gpuev_event *event;

    if (subject == NATIVE)
        return gpuev_native_sync(events[program.target], flags, timeout_ns);

    gpuev__cu_stream stream = subject == STREAM ? streams[program.target] : NULL;
    if (way < BEGUN_UNLIMITED)
        return subject == STREAM ? gpuev_stream_sync(stream, flags, timeout_ns)
                                 : gpuev_device_sync(program.seed % 2 ? 0 : GPUEV_DEVICE_CURRENT,
                                                     flags, timeout_ns);

    gpuev_status status = gpuev_sync_begin(
        &event, stream, flags | (subject == STREAM ? 0 : GPUEV_WHOLE_DEVICE), timeout_ns);
    if (status != GPUEV_OK)
        return status;
    if (timeout_ns < 0)
        marked = true;
    status = gpuev_event_wait(event, 2 * AMPLE_NS);
    gpuev_event_free(event);
    return status;
}

static void sync_this_way(void)
{
    gpuev_status status = GPUEV_OK;

    if (way == DRIVERS)
        drivers_sync();
    else
        status = our_sync();
    if (status != GPUEV_OK)
        print_program();
    OK(status);
    opened_at_end = opened;
}

/* ---- Runs ---- */

static bool has_ended(void)
{
    return opened_at_end >= 0;
}

static bool ends_within(int64_t ns)
{
    for (int64_t end_ns = now_ns() + ns; !has_ended() && now_ns() < end_ns;)
        sleep_ns(100 * US);
    return has_ended();
}

static void notice_record(enum fake_call call, bool after)
{
    if (after && (call == CALL_cuEventRecord || call == CALL_cuCtxRecordEvent))
        marked = true;
}

static bool target_is_a_made_blocking_stream(void)
{
    return subject == STREAM && program.target >= BLOCKING_A && is_blocking(program.target);
}

/* Work is later only if the sync has begun, which not every way can show. */
static bool can_add_later_work(enum way ours)
{
    if (subject == OLD_DEVICE || (subject == DEVICE && !cu.cuCtxRecordEvent))
        return false;
    if (ON_HIP && target_is_a_made_blocking_stream()) /* which may only be queried */
        return false;
    return subject == NATIVE || (subject == STREAM && program.target == OWN) ||
           ours == BEGUN_UNLIMITED || fake;
}

static void add_later_work(void)
{
    if (subject == DEVICE || (subject == STREAM && program.target != OWN))
        EVENTUALLY(marked || has_ended());
    for (int i = 0; i < STREAMS; i++) {
        later_gate.handle = streams[i];
        stream_hold(&later_gate);
    }
}

/* Gives how many gates the sync needed, or -1 if `most` were not enough. */
static int run(enum way chosen, int most, bool later_work)
{
    for (step_number = 0; step_number < program.step_count; step_number++) {
        if (program.steps[step_number].stream == OWN) {
            ask(take_step);
            sem_wait(&answered);
        } else {
            take_step();
        }
    }
    way = chosen;
    marked = false;
    opened = 0;
    opened_at_end = -1;
    ask(sync_this_way);
    if (later_work)
        add_later_work();

    /* A sync that is too early gets the most time to show it before the last gate. */
    while (opened < most && !ends_within(way == DRIVERS || opened == most - 1 ? 2 * MS : 200 * US))
        stream_release(&gates[program.gate_order[opened++]]);
    if (!ends_within(setting("TEST_SECONDS", 60) * SECONDS / 3))
        return -1;
    sem_wait(&answered);
    for (int i = 0; i < MOST_STEPS; i++)
        stream_release(&gates[i]);
    stream_release(&later_gate);
    CU(cuCtxSynchronize());
    return opened_at_end;
}

static void require(bool holds, enum way ours, bool later_work, const char *fault, int gate_count)
{
    if (holds)
        return;
    print_program();
    ck_abort_msg("TEST_SEED=%u: %s%s %s with %d gates open", program.seed, way_names[ours],
                 later_work ? ", beside later work," : "", fault, gate_count);
}

/* Gives the driver's count, which may have been corrected. */
static int compare(enum way ours, int needed, bool later_work)
{
    /*
     * Later work hides the end of a blocking stream's own from a query, and on an old HIP so does
     * our record. That is then all that is left, and it also waits for the legacy stream's earlier
     * work.
     */
    bool hidden = target_is_a_made_blocking_stream() && (later_work || BEFORE_ROCM_6_3);
    int most = hidden ? program.gate_count : needed, count = run(ours, most, later_work);

    require(count >= 0, ours, later_work, "does not end", most);
    if (count >= needed)
        return needed;
    needed = run(DRIVERS, count, false);
    require(needed >= 0, ours, later_work, "ends before the driver's", count);
    return needed;
}

static void make_streams_and_events(void)
{
    streams[LEGACY] = NULL;
    streams[OWN] = streams[OTHERS] = GPUEV_STREAM_PER_THREAD;
    for (int i = BLOCKING_A; i < STREAMS; i++)
        CU(cuStreamCreate(&streams[i], is_blocking(i) ? 0 : NON_BLOCKING));
    for (int i = 0; i < COUNT(events); i++)
        CU(cuEventCreate(&events[i], event_flags(i)));
    CU(cuEventRecord(events[FINISHED], streams[NON_BLOCKING_A]));
    CU(cuEventSynchronize(events[FINISHED]));
    for (int i = 0; i < MOST_STEPS; i++)
        gates[i] = stream_wrap(NULL);
    later_gate = stream_wrap(NULL);
}

/* With TEST_VERBOSE it prints the driver's counts, to compare the fake with a GPU. */
TEST_CASES(ON_BOTH, our_syncs_need_the_gates_that_the_drivers_need, OLD_DEVICE + CAN_HIDE)
{
    long programs =
        4 + setting("TEST_OPERATIONS", 20000) / (variant == STREAM && !ON_HIP ? 200 : 1000);
    unsigned first_seed = (unsigned)setting("TEST_SEED", 1);
    int telling = 0;

    /* Streams that share a hardware queue would wait for each other's held kernels. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
    subject = (enum subject)variant;
    if (subject == OLD_DEVICE)
        hide_from_gpuev("cuCtxRecordEvent");
    HOLDS(sem_init(&asked, 0, 0) == 0 && sem_init(&answered, 0, 0) == 0);

    pthread_t syncer = spawn(serve_requests, gpu_start(0));
    make_streams_and_events();
    if (fake)
        fake->set_hook(notice_record);
    for (unsigned i = 0; i < (unsigned)programs; i++) {
        make_program(first_seed + i);

        int needed = run(DRIVERS, program.gate_count, false);
        require(needed >= 0, DRIVERS, false, "does not end", program.gate_count);
        for (int ours = UNLIMITED; ours < (subject == NATIVE ? BEGUN_UNLIMITED : WAYS); ours++) {
            needed = compare((enum way)ours, needed, false);
            if (can_add_later_work((enum way)ours))
                needed = compare((enum way)ours, needed, true);
        }
        telling += needed > 0;
        if (getenv("TEST_VERBOSE")) {
            printf("the driver needs %d gates: ", needed);
            print_program();
        }
    }
    ask(NULL);
    join(syncer);
    HOLDS(telling > 0);
    HOLDS(!fake || (fake->calls(CALL_cuCtxRecordEvent) > 0) == (subject == DEVICE));
}
