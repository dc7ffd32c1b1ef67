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

bool gpuev__read_text(const char *path, char text[GPUEV__STAT_ROOM])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    ssize_t length = read(fd, text, GPUEV__STAT_ROOM - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

const char *gpuev__thread_field(int id, int number, char text[GPUEV__STAT_ROOM])
{
    snprintf(text, GPUEV__STAT_ROOM, "/proc/self/task/%d/stat", id);

    /* The bracket ends the second, which may hold anything. */
    const char *field = gpuev__read_text(text, text) ? strrchr(text, ')') : NULL;
    while (field && number-- > 2)
        field = strchr(field + 1, ' ');
    return field ? field + 1 : NULL;
}

/* The kernel keeps a flag for that, in the main thread's ninth field. */
bool gpuev__was_forked(void)
{
    enum { FORKED_WITHOUT_EXEC = 0x40 };
    char text[GPUEV__STAT_ROOM];
    const char *flags = gpuev__thread_field((int)getpid(), 9, text);

    return flags && (strtoul(flags, NULL, 10) & FORKED_WITHOUT_EXEC);
}

bool gpuev__trusts_environment(void)
{
    return getauxval(AT_SECURE) == 0;
}
#endif
