/* SPDX-License-Identifier: MIT */
/* Waits in and beside graph captures. */
#include "twin.h"

#include <string>
#include <thread>

enum place { ON_IT, BESIDE_IT, ON_THE_DEFAULT, IN_ANOTHER_THREAD, PLACES };
static const char *const place_names[] = {"on its stream", "beside it", "on the default stream",
                                          "in another thread"};

static void try_capture(const std::string &situation, cudaStream_t capturing,
                        cudaStreamCaptureMode mode, place where, const way &how, target at,
                        job &work)
{
    auto wait = [&] { observe(situation.c_str(), how, at); };
    cudaGraph_t graph = nullptr;
    size_t nodes = 0;

    if (where == ON_THE_DEFAULT)
        at.stream = 0;
    occupy(at, work, 3);
    MUST(cudaStreamBeginCapture(capturing, mode));
    MUST(cudaMemsetAsync(at.device, 0, 1, capturing));
    if (where == ON_IT) {
        at.stream = capturing;
        MUST(cudaEventRecord(at.event, capturing));
    }
    if (where == IN_ANOTHER_THREAD)
        std::thread(wait).join();
    else
        wait();

    /* The thread's capture mode is the default one, unless a wait has left another behind. */
    cudaStreamCaptureMode own = cudaStreamCaptureModeGlobal;
    MUST(cudaThreadExchangeStreamCaptureMode(&own));
    cudaError_t end = cudaStreamEndCapture(capturing, &graph);
    if (end == cudaSuccess) {
        MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
        MUST(cudaGraphDestroy(graph));
    }
    printf("the capture ends with %d and %zu nodes, in thread mode %d\n", end, nodes, own);
    work.finish();
}

void in_captures()
{
    job work;
    target at = make_target(new_stream());

    for (unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking}) {
        cudaStream_t capturing = new_stream(flags);
        for (auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
                          cudaStreamCaptureModeRelaxed})
            for (int where = 0; where < PLACES; where++)
                for (const way &how : ways)
                    try_capture(std::string(flags ? "a non-blocking" : "a blocking") +
                                    " capture in mode " + std::to_string(mode) + ", " +
                                    place_names[where],
                                capturing, mode, place(where), how, at, work);
    }
}
