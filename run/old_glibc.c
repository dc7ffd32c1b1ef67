/* SPDX-License-Identifier: MIT */
/*
 * The functions that libgpuev-run.so calls and glibc 2.17 does not export. With them, and with no
 * symbol versions (see Makefile.am), a library that is built on a new system loads on an old one.
 */
#include "run.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__aarch64__)
/* On these two, the kernel's struct stat is the C library's. */
int stat(const char *restrict path, struct stat *restrict out)
{
    return (int)syscall(SYS_newfstatat, (long)AT_FDCWD, path, out, 0L);
}

int fstat(int fd, struct stat *out)
{
    return (int)syscall(SYS_fstat, (long)fd, out);
}

/* The headers of glibc 2.38 and later rename strtoul(). The two differ only in base 0 and base 2.
 */
unsigned long strtoul(const char *text, char **end, int base);
unsigned long __isoc23_strtoul(const char *text, char **end, int base);

unsigned long __isoc23_strtoul(const char *text, char **end, int base)
{
    return strtoul(text, end, base);
}
#endif
