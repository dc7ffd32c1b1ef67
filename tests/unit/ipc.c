/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

#include <sys/socket.h>

static void tell(int peer)
{
    EQUAL(write(peer, "", 1), 1);
}

static void hear(int peer)
{
    char byte;

    EQUAL(read(peer, &byte, 1), 1);
}

/* Records behind held work, and finishes it once the peer has seen the event pending. */
static void produce(gpuev_event *event, struct stream *stream, int peer)
{
    stream_hold(stream);
    OK(gpuev_event_record(event, stream->handle));
    tell(peer);
    hear(peer);
    stream_finish(stream);
    hear(peer);
}

static void consume(gpuev_event *event, struct stream *stream, int peer)
{
    hear(peer);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    OK(gpuev_stream_wait(stream->handle, event));

    uint32_t number = stream_run(stream, 0);
    gpuev_event *after = recorded(stream, 0);
    GIVES(gpuev_event_wait(after, 20 * MS), GPUEV_PENDING);
    tell(peer);
    OK(gpuev_event_wait(event, AMPLE_NS));
    OK(gpuev_event_wait(after, AMPLE_NS));
    EQUAL(stream_last(stream), number);
    gpuev_event_free(after);
    tell(peer);
}

TEST(either_process_records_and_the_other_sees_it)
{
    gpuev_ipc_handle handle;
    gpuev_event *event;
    int ends[2];

    EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);

    pid_t importer = fork();
    int peer = ends[importer == 0];
    close(ends[importer != 0]);

    struct stream stream = start();
    if (importer == 0) {
        EQUAL(read(peer, &handle, sizeof handle), sizeof handle);
        OK(gpuev_event_import(&event, &handle, 0, 0));
        EQUAL(gpuev_event_flags(event), GPUEV_INTERPROCESS);
        consume(event, &stream, peer);
        produce(event, &stream, peer);
        gpuev_event_free(event);
        _exit(0);
    }
    event = new_event(GPUEV_INTERPROCESS);
    OK(gpuev_event_export(event, &handle));
    EQUAL(write(peer, &handle, sizeof handle), sizeof handle);
    produce(event, &stream, peer);
    consume(event, &stream, peer);
    child_or_reap(importer, __FILE__, __LINE__);
    gpuev_event_free(event);
}

TEST(misuse_of_ipc_is_explained)
{
    gpuev_event *ordinary = new_event(0), *exported = new_event(GPUEV_INTERPROCESS), *imported;
    gpuev_ipc_handle handle;

    GIVES(gpuev_event_export(ordinary, &handle), GPUEV_ERR_INVALID);
    SAYS("GPUEV_INTERPROCESS");
    OK(gpuev_event_export(exported, &handle));
    GIVES(gpuev_event_import(&imported, &handle, 0, 0), GPUEV_ERR_CONTEXT);
    SAYS("its own event");
    EQUAL(gpuev_last_driver_code(), 201);
    gpuev_event_free(ordinary);
    gpuev_event_free(exported);
    EQUAL(heap_blocks(), 0);
}
