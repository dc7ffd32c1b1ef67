/* SPDX-License-Identifier: MIT */
/*
 * A trace hook that writes a timeline for Perfetto, with an arrow from each record to every wait
 * for it. Null events are not traced, so with no GPU the timeline is empty.
 *
 *     ./timeline > timeline.json
 */
#define _GNU_SOURCE 1

#include "clocks.h"

#include "busy.h"

#include <inttypes.h>

#ifdef _WIN32
#define process_id() (long)GetCurrentProcessId()
#define thread_id() (long)GetCurrentThreadId()
#else
#include <sys/syscall.h>
#include <unistd.h>
#define process_id() (long)getpid()
#define thread_id() syscall(SYS_gettid)
#endif

static void write_notice(const gpuev_trace *notice, void *file)
{
    /* Slices that share a bind_id are linked, from the flow_out to each flow_in. */
    static const char *const slices[] = {
        [GPUEV_TRACE_RECORD] = "\"name\":\"record\",\"ph\":\"X\",\"dur\":0.1,\"flow_out\":true",
        [GPUEV_TRACE_WAIT_BEGIN] = "\"name\":\"wait\",\"ph\":\"B\",\"flow_in\":true",
        [GPUEV_TRACE_WAIT_END] = "\"name\":\"wait\",\"ph\":\"E\"",
        [GPUEV_TRACE_STREAM_WAIT] =
            "\"name\":\"stream wait\",\"ph\":\"X\",\"dur\":0.1,\"flow_in\":true"};

    if (notice->kind > GPUEV_TRACE_STREAM_WAIT || !slices[notice->kind])
        return;
    /* One call for each line, since any thread may come here. */
    fprintf(file,
            ",\n{%s,\"cat\":\"gpuev\",\"bind_id\":\"0x%" PRIx64 "\",\"ts\":%.3f,\"pid\":%ld,"
            "\"tid\":%ld,\"args\":{\"status\":\"%s\"}}",
            slices[notice->kind], notice->record_id, wall_seconds() * 1e6, process_id(),
            thread_id(), gpuev_status_name(notice->status));
}

int main(void)
{
    struct CUstream_st *producer = busy_stream(), *consumer = busy_stream();

    printf("[{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%ld,\"args\":{\"name\":\"timeline\"}}",
           process_id());
    gpuev_trace_set(write_notice, stdout);
    for (int i = 0; i < 3; i++) {
        gpuev_event *produced, *consumed;

        busy(producer, 3);
        check(gpuev_event_new_recorded(&produced, producer, 0));
        check(gpuev_stream_wait(consumer, produced));
        busy(consumer, 2);
        check(gpuev_event_new_recorded(&consumed, consumer, 0));
        check(gpuev_event_wait(produced, GPUEV_FOREVER));
        check(gpuev_event_sync(consumed));
        gpuev_event_free(produced);
        gpuev_event_free(consumed);
    }
    gpuev_trace_set(NULL, NULL);
    return puts("]") < 0 || fflush(stdout) != 0;
}
