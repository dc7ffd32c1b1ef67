/* SPDX-License-Identifier: MIT */
/* The tests' one kernel on HIP. An AMD GPU runs its source; the simulated one reads its arguments.
 */
#ifndef KERNEL_H
#define KERNEL_H

#include <stdint.h>

#define WORK_SIGNATURE INT64_C(0x6770756576)

struct work_arguments {
    uint32_t *gate, *last, number;
    int64_t duration_ns, signature;
};

/* As "work" in tests/support/gpu.c. The clock is taken to run at 100 MHz. */
#define WORK_SOURCE                                                                                \
    "extern \"C\" __global__ void work(unsigned *gate, unsigned *last, unsigned number,\n"         \
    "                                  long long ns, long long signature) {\n"                     \
    "  while (gate && __atomic_load_n(gate, __ATOMIC_ACQUIRE) < number) {}\n"                      \
    "  for (long long end = wall_clock64() + ns / 10; (long long)wall_clock64() < end;) {}\n"      \
    "  __atomic_store_n(last, number, __ATOMIC_RELEASE);\n"                                        \
    "}\n"

#endif
