/* SPDX-License-Identifier: MIT */
/* The least that a plugin can be, for the checks of what one exports. */
#include "gpuev.h"

const char *plugin_finish(struct CUstream_st *stream);

/* Waits up to a second for the host's work on the stream, and says how that went. */
const char *plugin_finish(struct CUstream_st *stream)
{
    gpuev_event *done;
    gpuev_status status = gpuev_event_new_recorded(&done, stream, GPUEV_PASSIVE);
    const char *outcome = done ? "the GPU work is done" : "the host work is done";

    if (status == GPUEV_OK)
        status = gpuev_event_wait(done, 1000000000);
    gpuev_event_free(done);
    return status == GPUEV_OK ? outcome : gpuev_last_error();
}
