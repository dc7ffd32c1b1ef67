/* SPDX-License-Identifier: MIT */
/*
 * Comes before the tests' copy of the library, and sends these calls to simulation.c. The system's
 * headers go first, since with a 64-bit time_t on 32 bits they bind a name to a symbol of their
 * own.
 */
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

__typeof__(clock_gettime) simulated_clock_gettime;
__typeof__(clock_nanosleep) simulated_clock_nanosleep;
__typeof__(timerfd_settime) simulated_timerfd_settime;
__typeof__(read) simulated_read;

#define clock_gettime simulated_clock_gettime
#define clock_nanosleep simulated_clock_nanosleep
#define timerfd_settime simulated_timerfd_settime
#define dl_iterate_phdr simulated_dl_iterate_phdr
#define read(...) simulated_read(__VA_ARGS__)
