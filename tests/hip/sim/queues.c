/* SPDX-License-Identifier: MIT */
/* A thread for each queue, which does what a GPU's packet processor would. */
#include "sim.h"

#include "../kernel.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { QUEUES = 256, IDLE_US = 100 };
enum packet_type { VENDOR, INVALID, DISPATCH, BARRIER };

struct signal {
    int64_t kind, value;
    uint64_t mailbox;
    uint32_t event_id, unused;
    uint64_t start_ns, end_ns;
};

struct packet {
    uint16_t header; /* its low byte is the type */
    uint8_t vendor_type, unused[5];
    union {
        struct signal *dependencies[5];
        struct {
            struct signal *signal;
            int64_t value, mask;
            uint32_t condition;
        } comparison;
        struct {
            uint64_t sizes_and_code[4];
            const struct work_arguments *arguments;
        } dispatch;
    };
    uint64_t reserved;
    struct signal *completion;
};
_Static_assert(sizeof(struct packet) == 64, "an AQL packet");

static struct queue {
    struct packet *ring;
    uint64_t size, *read_index;
    atomic_bool stop;
    pthread_t thread;
} queues[QUEUES];

uint64_t sim_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool comparison_holds(const struct packet *packet)
{
    enum { EQUAL, UNEQUAL, LESS };
    int64_t value = LOAD(&packet->comparison.signal->value) & packet->comparison.mask;

    switch (packet->comparison.condition) {
    case EQUAL:
        return value == packet->comparison.value;
    case UNEQUAL:
        return value != packet->comparison.value;
    case LESS:
        return value < packet->comparison.value;
    default:
        return value >= packet->comparison.value;
    }
}

static bool can_run(const struct packet *packet, enum packet_type type)
{
    enum { BARRIER_ON_VALUE = 2 };

    for (int i = 0; type == BARRIER && i < 5; i++)
        if (packet->dependencies[i] && LOAD(&packet->dependencies[i]->value) != 0)
            return false;
    if (type == VENDOR && packet->vendor_type == BARRIER_ON_VALUE && packet->comparison.signal)
        return comparison_holds(packet);
    return type != INVALID && LOAD((const uint64_t *)packet) != 0;
}

/* Acts out the tests' one kernel from its arguments. Any other takes no time and does nothing. */
static void run_kernel(struct queue *queue, const struct work_arguments *work)
{
    if (!work || work->signature != WORK_SIGNATURE)
        return;
    while (work->gate && LOAD(work->gate) < work->number && !queue->stop)
        usleep(IDLE_US);
    if (work->duration_ns > 0)
        usleep((unsigned)(work->duration_ns / 1000));
    STORE(work->last, work->number);
}

static void complete(struct signal *signal, uint64_t start_ns)
{
    bool has_mailbox = signal->mailbox != 0; /* once its value changes, it may be freed */
    unsigned event_id = signal->event_id;

    signal->start_ns = start_ns;
    signal->end_ns = sim_clock_ns();
    __atomic_fetch_sub(&signal->value, 1, __ATOMIC_SEQ_CST);
    if (has_mailbox)
        sim_set_event(event_id);
}

static void *process_packets(void *data)
{
    for (struct queue *queue = data; !queue->stop;) {
        struct packet *packet = &queue->ring[*queue->read_index % queue->size];
        enum packet_type type = LOAD(&packet->header) & 0xff;

        if (!can_run(packet, type)) {
            usleep(IDLE_US);
            continue;
        }

        struct signal *completion = packet->completion;
        uint64_t start_ns = sim_clock_ns();
        if (type == DISPATCH)
            run_kernel(queue, packet->dispatch.arguments);
        if (queue->stop)
            break; /* a destroyed queue finishes nothing */
        STORE(&packet->header, INVALID);
        STORE(queue->read_index, *queue->read_index + 1);
        if (completion)
            complete(completion, start_ns);
    }
    return NULL;
}

/* There are no copy engines, and doorbells go unheard: each queue looks for itself. */
int sim_create_queue(struct kfd_ioctl_create_queue_args *request)
{
    static atomic_uint created;
    unsigned id = created++;

    if (id >= QUEUES || request->queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL)
        return EINVAL;
    request->queue_id = id;
    request->doorbell_offset = id * sizeof(uint64_t);
    queues[id].ring = (struct packet *)request->ring_base_address;
    queues[id].size = request->ring_size / sizeof(struct packet);
    queues[id].read_index = (uint64_t *)request->read_pointer_address;
    return pthread_create(&queues[id].thread, NULL, process_packets, &queues[id]);
}

void sim_destroy_queue(unsigned id)
{
    queues[id].stop = true;
    pthread_join(queues[id].thread, NULL);
}
