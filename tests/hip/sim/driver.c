/* SPDX-License-Identifier: MIT */
/* The device nodes, the topology files, libdrm, and the driver's requests. */
#include "sim.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static const char *redirect(const char *path, char buffer[PATH_MAX])
{
    static const char topology[] = "/sys/devices/virtual/kfd/kfd/topology";

    if (strncmp(path, topology, sizeof topology - 1) != 0)
        return path;
    snprintf(buffer, PATH_MAX, "%s%s", getenv("KFD_TOPOLOGY"), path + sizeof topology - 1);
    return buffer;
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    char buffer[PATH_MAX];

    return REAL(fopen)(redirect(path, buffer), mode);
}

EXPORTED DIR *opendir(const char *path)
{
    char buffer[PATH_MAX];

    return REAL(opendir)(redirect(path, buffer));
}

/* One sparse file backs every device node, and so all of the GPUs' memory. */
static int memory_fd = -1;
static pid_t owner;

static int open_node(void)
{
    if (memory_fd < 0) {
        memory_fd = memfd_create("kfd", MFD_CLOEXEC);
        owner = getpid();
        if (ftruncate(memory_fd, (off_t)1 << 44) != 0)
            abort();
    }
    return dup(memory_fd);
}

EXPORTED int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    if (strcmp(path, "/dev/kfd") == 0 || strstr(path, "/dev/dri/renderD") == path)
        return open_node();
    return REAL(open)(path, flags, mode);
}

/* ---- libdrm ---- */

EXPORTED int drmOpenRender(int minor)
{
    (void)minor;
    return open_node();
}

EXPORTED int drmClose(int fd)
{
    return close(fd);
}

EXPORTED int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor, void **device)
{
    (void)fd;
    *major = 3;
    *minor = 57;
    *device = &memory_fd;
    return 0;
}

EXPORTED int amdgpu_device_deinitialize(void *device)
{
    (void)device;
    return 0;
}

EXPORTED int amdgpu_device_get_fd(void *device)
{
    (void)device;
    return open_node();
}

EXPORTED const char *amdgpu_get_marketing_name(void *device)
{
    (void)device;
    return "Simulated GPU";
}

EXPORTED int amdgpu_query_gpu_info(void *device, uint32_t *info)
{
    enum { SIZE = 416, FAMILY = 3, COUNTER_KHZ = 15 };

    (void)device;
    memset(info, 0, SIZE);
    info[FAMILY] = 141;
    info[COUNTER_KHZ] = 100000;
    return 0;
}

/* ---- Requests ---- */

static void read_clocks(struct kfd_ioctl_get_clock_counters_args *request)
{
    request->gpu_clock_counter = request->cpu_clock_counter = request->system_clock_counter =
        sim_clock_ns();
    request->system_clock_freq = 1000000000;
}

static void list_apertures(struct kfd_ioctl_get_process_apertures_new_args *request)
{
    struct kfd_process_device_apertures *list = (void *)request->kfd_process_device_apertures_ptr;

    for (unsigned i = 0; list && i < GPUS; i++)
        list[i] = (struct kfd_process_device_apertures){.lds_base = 1ull << 48,
                                                        .lds_limit = (1ull << 48) + UINT32_MAX,
                                                        .scratch_base = 2ull << 48,
                                                        .scratch_limit = (2ull << 48) + UINT32_MAX,
                                                        .gpuvm_base = 1ull << 24,
                                                        .gpuvm_limit = (1ull << 47) - 1,
                                                        .gpu_id = FIRST_GPU_ID + i};
    request->num_of_nodes = GPUS;
}

/* The start of the file is left for the doorbells and the events' page. */
static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request)
{
    static _Atomic uint64_t handles, next_offset = 1 << 20;

    request->handle = (uint64_t)request->gpu_id << 32 | ++handles;
    if (!(request->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR))
        request->mmap_offset =
            atomic_fetch_add(&next_offset, (request->size + 0xffff) & ~0xffffull);
}

#define AS(type) ((struct kfd_ioctl_##type##_args *)request)

/* Any other request succeeds and does nothing. */
static int serve(unsigned number, void *request)
{
    switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *AS(get_version) = (struct kfd_ioctl_get_version_args){1, getenv("KFD_OLD") ? 8 : 11};
        break;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        read_clocks(request);
        break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        list_apertures(request);
        break;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        allocate(request);
        break;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
        AS(map_memory_to_gpu)->n_success = AS(map_memory_to_gpu)->n_devices;
        break;
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
        AS(unmap_memory_from_gpu)->n_success = AS(unmap_memory_from_gpu)->n_devices;
        break;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
        AS(set_xnack_mode)->xnack_enabled = 0;
        break;
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
        AS(get_available_memory)->available = 1ull << 32;
        return getenv("KFD_OLD") ? EINVAL : 0;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        return sim_create_event(request);
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
        sim_destroy_event(AS(destroy_event)->event_id);
        break;
    case _IOC_NR(AMDKFD_IOC_SET_EVENT):
        sim_set_event(AS(set_event)->event_id);
        break;
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT):
        sim_reset_event(AS(reset_event)->event_id);
        break;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        sim_wait_for_events(request);
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
        return sim_create_queue(request);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
        sim_destroy_queue(AS(destroy_queue)->queue_id);
        break;
    }
    return 0;
}

EXPORTED int ioctl(int fd, unsigned long code, void *request)
{
    if (_IOC_TYPE(code) != AMDKFD_IOCTL_BASE)
        return REAL(ioctl)(fd, code, request);

    /* The driver serves only the process that opened it. */
    int error = getpid() == owner ? serve(_IOC_NR(code), request) : EBADF;
    if (error != 0)
        errno = error;
    return error != 0 ? -1 : 0;
}
