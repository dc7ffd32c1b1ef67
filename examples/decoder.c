/* SPDX-License-Identifier: MIT */
/*
 * The loop of a token decoder: each token must be finished before the next can start. It waits with
 * gpuev_stream_sync() where cudaStreamSynchronize would spin, and prints what that cost.
 */
#include "busy.h"

#include <time.h>

enum { TOKENS = 100, TOKEN_MS = 5 };

static double wall_seconds(void)
{
    struct timespec now;

    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void)
{
    struct CUstream_st *stream = busy_stream();
    double began = wall_seconds();
    clock_t cpu_began = clock();

    for (int token = 0; token < TOKENS; token++) {
        busy(stream, TOKEN_MS);
        check(gpuev_stream_sync(stream, 0, GPUEV_FOREVER));
    }

    double seconds = wall_seconds() - began, cpu = (double)(clock() - cpu_began) / CLOCKS_PER_SEC;
    printf("%d tokens on the %s: %.3f ms each, at %.0f%% of a core\n", TOKENS,
           stream == GPUEV_STREAM_HOST ? "CPU" : "GPU", seconds * 1e3 / TOKENS,
           100 * cpu / seconds);
    return 0;
}
