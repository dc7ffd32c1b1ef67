/* SPDX-License-Identifier: MIT */
/* Which calls each wrapper makes, and whose answer it gives. twins.sh has the real runtime. */
#include "stand_in.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define STREAM ((rt_stream)7)
#define EVENT ((rt_event)8)

static int passed, failed;
static int pageable = RT_PAGEABLE, pinned = RT_PINNED, device = RT_DEVICE, managed = RT_MANAGED;
static int unheard_of = 4, symbol = 9;

static void check(int line, bool holds, const char *seen)
{
    if (holds) {
        passed++;
    } else {
        failed++;
        printf("FAIL: rules.c:%d: %s\n", line, seen);
    }
}

/* Whatever a wrapper does, the thread is as it was. */
static const char *after_call(int line, int code, int wanted_code)
{
    const char *made = take_calls();
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    check(line, errno == EDOM && state == PTHREAD_CANCEL_ENABLE && capture_mode == 0,
          "the thread has changed");
    check(line, code == wanted_code, "the wrong code");
    return made;
}

static void expect_calls(int line, const char *made, const char *wanted)
{
    check(line, strcmp(made, wanted) == 0, made);
}

#define CALL(call, code) after_call(__LINE__, (errno = EDOM, call), code)
#define EXPECT(call, code, wanted) expect_calls(__LINE__, CALL(call, code), wanted)
#define PASSES_ON(call, wanted) EXPECT(call, RUNTIME_ANSWER, wanted)
#define WAITS(call) (strstr(CALL(call, RUNTIME_ANSWER), "gpuev") != NULL)
#define NO_WAIT(call) check(__LINE__, !WAITS(call), "it waits")

static void syncs_that_gpuev_sees_finish_end_there(void)
{
    world = (struct world){0};
    EXPECT(cudaStreamSynchronize(STREAM), RT_SUCCESS, "query(7) gpuev-stream(7)");
    EXPECT(cudaStreamSynchronize(NULL), RT_SUCCESS, "query(1) gpuev-stream(1)");
    EXPECT(cudaStreamSynchronize_ptsz(STREAM), RT_SUCCESS, "query(7) gpuev-stream(7)");
    EXPECT(cudaStreamSynchronize_ptsz(NULL), RT_SUCCESS, "query(2) gpuev-stream(2)");
    EXPECT(cudaEventSynchronize(EVENT), RT_SUCCESS, "event-query(8) gpuev-native(8)");
    EXPECT(cudaDeviceSynchronize(), RT_SUCCESS, "capturing(1) gpuev-device(-2)");
}

static void other_syncs_are_the_runtimes(void)
{
    world = (struct world){.idle = true};
    PASSES_ON(cudaStreamSynchronize(NULL), "query(1) cudaStreamSynchronize(0)");
    PASSES_ON(cudaStreamSynchronize_ptsz(NULL), "query(2) cudaStreamSynchronize_ptsz(0)");
    PASSES_ON(cudaEventSynchronize(EVENT), "event-query(8) cudaEventSynchronize(8)");

    world = (struct world){.no_driver = true};
    PASSES_ON(cudaStreamSynchronize(STREAM), "query(7) cudaStreamSynchronize(7)");
    PASSES_ON(cudaEventSynchronize(EVENT), "event-query(8) cudaEventSynchronize(8)");
    PASSES_ON(cudaDeviceSynchronize(), "capturing(1) cudaDeviceSynchronize");

    world = (struct world){.wait_fails = true};
    PASSES_ON(cudaStreamSynchronize(STREAM), "query(7) gpuev-stream(7) cudaStreamSynchronize(7)");
    PASSES_ON(cudaEventSynchronize(EVENT),
              "event-query(8) gpuev-native(8) cudaEventSynchronize(8)");
    PASSES_ON(cudaDeviceSynchronize(), "capturing(1) gpuev-device(-2) cudaDeviceSynchronize");

    world = (struct world){.failing = "cudaStreamQuery"};
    EXPECT(cudaStreamSynchronize(STREAM), FAULT, "query(7)");
    world = (struct world){.failing = "cudaEventQuery"};
    EXPECT(cudaEventSynchronize(EVENT), FAULT, "event-query(8)");
    world = (struct world){.failing = "cudaStreamIsCapturing"};
    PASSES_ON(cudaDeviceSynchronize(), "capturing(1) cudaDeviceSynchronize");
}

#define ASKS(n) "capturing(" #n ") relaxed-query(" #n ") "
#define WAIT_ON(n) "memory memory " ASKS(n) "gpuev-record(" #n ") free "
#define SYMBOL_WAIT_ON(n) "memory " ASKS(n) "symbol(9) gpuev-record(" #n ") free "
#define COPIES(call, wanted, values)                                                               \
    (PASSES_ON(call, wanted), expect_calls(__LINE__, arguments, values))

static void each_copy_waits_on_its_stream_and_is_passed_on(void)
{
    void *host = &pageable;

    world = (struct world){0};
    COPIES(cudaMemcpy(host, &device, 5, 4), WAIT_ON(1) "cudaMemcpy", "0 2 5 4");
    COPIES(cudaMemcpy_ptds(host, &device, 5, 4), WAIT_ON(2) "cudaMemcpy_ptds", "0 2 5 4");
    COPIES(cudaMemcpy2D(host, 8, &device, 7, 6, 9, 4), WAIT_ON(1) "cudaMemcpy2D", "0 8 2 7 6 9 4");
    COPIES(cudaMemcpy2D_ptds(host, 8, &device, 7, 6, 9, 4), WAIT_ON(2) "cudaMemcpy2D_ptds",
           "0 8 2 7 6 9 4");
    COPIES(cudaMemcpyToSymbol(&symbol, host, 5, 95, 1), SYMBOL_WAIT_ON(1) "cudaMemcpyToSymbol",
           "9 0 5 95 1");
    COPIES(cudaMemcpyToSymbol_ptds(&symbol, host, 5, 6, 1),
           SYMBOL_WAIT_ON(2) "cudaMemcpyToSymbol_ptds", "9 0 5 6 1");
    COPIES(cudaMemcpyFromSymbol(host, &symbol, 5, 6, 2), SYMBOL_WAIT_ON(1) "cudaMemcpyFromSymbol",
           "0 9 5 6 2");
    COPIES(cudaMemcpyFromSymbol_ptds(host, &symbol, 5, 6, 2),
           SYMBOL_WAIT_ON(2) "cudaMemcpyFromSymbol_ptds", "0 9 5 6 2");

    COPIES(cudaMemcpyAsync(host, &device, 5, 4, STREAM), WAIT_ON(7) "cudaMemcpyAsync(7)",
           "0 2 5 4");
    COPIES(cudaMemcpyAsync(host, &device, 5, 4, NULL), WAIT_ON(1) "cudaMemcpyAsync(0)", "0 2 5 4");
    COPIES(cudaMemcpyAsync_ptsz(host, &device, 5, 4, NULL), WAIT_ON(2) "cudaMemcpyAsync_ptsz(0)",
           "0 2 5 4");
    COPIES(cudaMemcpy2DAsync(host, 8, &device, 7, 6, 9, 4, NULL), WAIT_ON(1) "cudaMemcpy2DAsync(0)",
           "0 8 2 7 6 9 4");
    COPIES(cudaMemcpy2DAsync_ptsz(host, 8, &device, 7, 6, 9, 4, NULL),
           WAIT_ON(2) "cudaMemcpy2DAsync_ptsz(0)", "0 8 2 7 6 9 4");
    COPIES(cudaMemcpyFromSymbolAsync(host, &symbol, 5, 6, 2, NULL),
           SYMBOL_WAIT_ON(1) "cudaMemcpyFromSymbolAsync(0)", "0 9 5 6 2");
    COPIES(cudaMemcpyFromSymbolAsync_ptsz(host, &symbol, 5, 6, 2, NULL),
           SYMBOL_WAIT_ON(2) "cudaMemcpyFromSymbolAsync_ptsz(0)", "0 9 5 6 2");
}

/* What an H200 does: a row for each source and a column for each destination, as in `kinds`. */
static void copies_wait_where_the_runtime_was_seen_to(void)
{
    static const char *const sync_waits[] = {"WWWW", "WWWW", "WW.W", "WWWW"};
    static const char *const async_waits[] = {"WW..", "WW..", "W...", "W..."};
    int *const kinds[] = {&pageable, &pinned, &device, &managed};

    world = (struct world){0};
    for (int from = 0; from < 4; from++)
        for (int to = 0; to < 4; to++)
            for (int kind = -1; kind <= RT_INFERRED + 1; kind++) {
                bool fits = kind == RT_INFERRED || kind == (from / 2) * 2 + to / 2;
                bool sync = WAITS(cudaMemcpy(kinds[to], kinds[from], 1, kind));
                bool async = WAITS(cudaMemcpyAsync(kinds[to], kinds[from], 1, kind, STREAM));

                check(__LINE__, sync == (fits && sync_waits[from][to] == 'W'), arguments);
                check(__LINE__, async == (fits && async_waits[from][to] == 'W'), arguments);
            }
    PASSES_ON(cudaMemcpyAsync(&device, &pinned, 1, RT_HOST_TO_DEVICE, STREAM),
              "cudaMemcpyAsync(7)");
    PASSES_ON(cudaMemcpyAsync(&device, &device, 1, RT_DEVICE_TO_DEVICE, STREAM),
              "cudaMemcpyAsync(7)");
}

static void copies_that_the_runtime_refuses_do_not_wait(void)
{
    world = (struct world){0};
    PASSES_ON(cudaMemcpy(&pageable, &device, 0, 4), "cudaMemcpy");
    PASSES_ON(cudaMemcpy(NULL, &device, 1, 4), "cudaMemcpy");
    PASSES_ON(cudaMemcpy(&pageable, NULL, 1, 4), "cudaMemcpy");
    PASSES_ON(cudaMemcpy2D(&pageable, 8, &device, 8, 8, 0, 4), "cudaMemcpy2D");
    PASSES_ON(cudaMemcpy2D(&pageable, 7, &device, 8, 8, 2, 4), "cudaMemcpy2D");
    PASSES_ON(cudaMemcpy2D(&pageable, 8, &device, 7, 8, 2, 4), "cudaMemcpy2D");
    NO_WAIT(cudaMemcpyFromSymbol(&pageable, &symbol, 6, SYMBOL_SIZE - 5, 4));
    NO_WAIT(cudaMemcpyToSymbol(&symbol, &pageable, 2, SIZE_MAX, 4));
    NO_WAIT(cudaMemcpyToSymbol(&symbol, &pageable, 1, 0, RT_DEVICE_TO_HOST));
}

static void in_doubt_a_copy_is_the_runtimes_alone(void)
{
    static const char *const questions[] = {
        "cudaRuntimeGetVersion", "cudaPointerGetAttributes",
        "cudaStreamIsCapturing", "cudaThreadExchangeStreamCaptureMode",
        "cudaStreamQuery",       "cudaGetSymbolSize"};

    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        world = (struct world){.failing = questions[i]};
        NO_WAIT(cudaMemcpyFromSymbol(&pageable, &symbol, 1, 0, 4));
    }
    world = (struct world){0};
    NO_WAIT(cudaMemcpy(&pageable, &unheard_of, 1, 4));
    world = (struct world){.old_runtime = true};
    PASSES_ON(cudaMemcpy(&pageable, &device, 1, 4), "cudaMemcpy");
    world = (struct world){.capturing = true};
    PASSES_ON(cudaMemcpyAsync(&pageable, &device, 1, 4, STREAM),
              "memory memory capturing(7) cudaMemcpyAsync(7)");
    world = (struct world){.idle = true};
    PASSES_ON(cudaMemcpy(&pageable, &device, 1, 4), "memory memory " ASKS(1) "cudaMemcpy");
    world = (struct world){.no_driver = true};
    PASSES_ON(cudaMemcpy(&pageable, &device, 1, 4), "memory memory " ASKS(1) "cudaMemcpy");
    world = (struct world){.record_fails = true};
    PASSES_ON(cudaMemcpy(&pageable, &device, 1, 4), "memory memory " ASKS(1) "free cudaMemcpy");
    world = (struct world){.wait_fails = true};
    PASSES_ON(cudaMemcpy(&pageable, &device, 1, 4), WAIT_ON(1) "cudaMemcpy");
}

static void a_thread_that_forbade_cancelling_still_does(void)
{
    int state;

    world = (struct world){0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    cudaDeviceSynchronize();
    pthread_setcancelstate(state, &state);
    check(__LINE__, state == PTHREAD_CANCEL_DISABLE, take_calls());
}

int main(void)
{
    syncs_that_gpuev_sees_finish_end_there();
    other_syncs_are_the_runtimes();
    each_copy_waits_on_its_stream_and_is_passed_on();
    copies_wait_where_the_runtime_was_seen_to();
    copies_that_the_runtime_refuses_do_not_wait();
    in_doubt_a_copy_is_the_runtimes_alone();
    a_thread_that_forbade_cancelling_still_does();
    if (failed == 0)
        printf("all %d checks hold\n", passed);
    return failed > 0;
}
