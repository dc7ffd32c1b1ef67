/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for AMD's kernel driver and two GPUs, on which the real HIP runtime runs. Preload it,
 * with KFD_TOPOLOGY naming a folder that topology.sh has filled and with HSA_ENABLE_SDMA=0.
 *
 * It knows nothing of HIP and executes no GPU instruction. It is not hardware: it says nothing of
 * timing, of when memory becomes visible, or of faults.
 */
#ifndef SIM_H
#define SIM_H

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define STORE(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

enum { FIRST_GPU_ID = 1001, GPUS = 2 };

/* Those that give an int give 0 or an errno. */

/* events.c */
int sim_create_event(struct kfd_ioctl_create_event_args *request);
void sim_destroy_event(unsigned id);
void sim_set_event(unsigned id);
void sim_reset_event(unsigned id);
void sim_wait_for_events(struct kfd_ioctl_wait_events_args *request);

/* queues.c */
uint64_t sim_clock_ns(void);
int sim_create_queue(struct kfd_ioctl_create_queue_args *request);
void sim_destroy_queue(unsigned id);

#endif
