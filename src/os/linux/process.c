/* SPDX-License-Identifier: MIT */
/* Noticing a fork, and a privileged program. */
#include "../posix.h"

#ifdef GPUEV__LINUX
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* Static, so that an unloaded plugin takes the page along. Only one word of it is ever touched. */
atomic_uint gpuev__wiped_area[GPUEV__LARGEST_PAGE / sizeof(atomic_uint) * 2];

/* Linux 4.14 brought MADV_WIPEONFORK. Older headers lack the name. */
enum { WIPE_ON_FORK = 18 };

static bool page_is_wiped(void)
{
    enum { UNASKED, WIPED, KEPT };
    static atomic_int answer; /* the first one stands, so that all threads count alike */
    int unasked = UNASKED;

    if (atomic_load(&answer) == UNASKED) {
        int error = errno;
        void *page = (void *)(uintptr_t)gpuev__wiped_page();
        /* An emulator that accepts nonsense may also accept real advice and ignore it. */
        bool wiped = madvise(page, GPUEV__LARGEST_PAGE, -1) != 0 &&
                     madvise(page, GPUEV__LARGEST_PAGE, WIPE_ON_FORK) == 0;

        atomic_compare_exchange_strong(&answer, &unasked, wiped ? WIPED : KEPT);
        errno = error;
    }
    return atomic_load(&answer) == WIPED;
}

/*
 * Not a fork handler: registering one waits for a fork that is under way, or is missed by it, and
 * the host's own handlers may run before it.
 */
unsigned gpuev__find_generation(void)
{
    static atomic_uint generations; /* a child goes on from its parent's count */
    unsigned none = 0;

    if (!page_is_wiped())
        return (unsigned)getpid();
    atomic_compare_exchange_strong(gpuev__wiped_page(), &none,
                                   atomic_fetch_add(&generations, 1) + 1);
    return atomic_load(gpuev__wiped_page());
}

/* The kernel keeps a flag for that, in the main thread's ninth field. See proc(5). */
bool gpuev__was_forked(void)
{
    enum { FORKED_WITHOUT_EXEC = 0x40 };
    char text[256];

    snprintf(text, sizeof text, "/proc/self/task/%d/stat", (int)getpid());

    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;

    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';

    const char *field = strrchr(text, ')'); /* ends the second, which may hold anything */
    for (int number = 2; field && number < 9; number++)
        field = strchr(field + 1, ' ');
    return field && (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}

bool gpuev__trusts_environment(void)
{
    return getauxval(AT_SECURE) == 0;
}
#endif
