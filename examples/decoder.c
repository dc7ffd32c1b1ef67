/* SPDX-License-Identifier: MIT */
/*
 * The loop of a token decoder: each token must be finished before the next can start. It waits with
 * gpuev_stream_sync() where cudaStreamSynchronize would spin, and prints what that cost.
 */
#include "clocks.h"

#include "busy.h"

enum { TOKENS = 100, TOKEN_MS = 5 };

int main(void)
{
    struct CUstream_st *stream = busy_stream();
    double began = wall_seconds(), cpu_began = cpu_seconds();

    for (int token = 0; token < TOKENS; token++) {
        busy(stream, TOKEN_MS);
        check(gpuev_stream_sync(stream, 0, GPUEV_FOREVER));
    }

    double seconds = wall_seconds() - began, cpu = cpu_seconds() - cpu_began;
    printf("%d tokens on the %s: %.3f ms each, at %.0f%% of a core\n", TOKENS,
           stream == GPUEV_STREAM_HOST ? "CPU" : "GPU", seconds * 1e3 / TOKENS,
           100 * cpu / seconds);
    return 0;
}
