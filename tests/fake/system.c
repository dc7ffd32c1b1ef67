/* SPDX-License-Identifier: MIT */
/* What the fake needs of the operating system: memory of its own, and pages for two processes. */
#include "fake.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>

void *fake_map(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

bool fake_share(struct CUevent_st *event, const gpuev_ipc_handle *import)
{
    static int shared;
    char *name = (char *)event->ipc_name.bytes;

    if (import)
        event->ipc_name = *import;
    else
        snprintf(name, sizeof event->ipc_name, "fake-%d-%d", getpid(), shared++);

    HANDLE mapping = import ? OpenFileMappingA(FILE_MAP_WRITE, FALSE, name)
                            : CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                                 sizeof *event->ipc, name);
    event->ipc = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    event->ipc_owner = (intptr_t)mapping;
    return event->ipc != NULL;
}

void fake_unshare(struct CUevent_st *event)
{
    CloseHandle((HANDLE)event->ipc_owner);
}

bool fake_is_own_export(const gpuev_ipc_handle *handle)
{
    char own[32];

    return memcmp(own, handle->bytes, (size_t)snprintf(own, sizeof own, "fake-%d-", getpid())) == 0;
}
#else
#include <fcntl.h>
#include <sys/mman.h>

void *fake_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        fake_crash("out of memory");
    return memory;
}

bool fake_share(struct CUevent_st *event, const gpuev_ipc_handle *import)
{
    int fd = import ? open((const char *)import->bytes, O_RDWR | O_CLOEXEC)
                    : memfd_create("fake-event", MFD_CLOEXEC);

    if (fd < 0 || ftruncate(fd, sizeof *event->ipc) != 0)
        return false;
    event->ipc = mmap(NULL, sizeof *event->ipc, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    event->ipc_owner = fd;
    snprintf((char *)event->ipc_name.bytes, sizeof event->ipc_name, "/proc/%d/fd/%d", getpid(), fd);
    return true;
}

void fake_unshare(struct CUevent_st *event)
{
    close((int)event->ipc_owner);
}

bool fake_is_own_export(const gpuev_ipc_handle *handle)
{
    char own[32];

    return memcmp(own, handle->bytes, (size_t)snprintf(own, sizeof own, "/proc/%d/", getpid())) ==
           0;
}
#endif
