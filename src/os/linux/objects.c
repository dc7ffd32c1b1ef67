/* SPDX-License-Identifier: MIT */
#include "objects.h"

#ifdef GPUEV__LINUX

struct object_visit {
    bool (*visit)(const struct gpuev__object *, void *);
    void *data;
};

static int visit_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct object_visit *visit = data;
    struct gpuev__object object = {info->dlpi_name, info->dlpi_addr, NULL,
                                   info->dlpi_adds, info->dlpi_phdr, info->dlpi_phnum};

    (void)size;
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return visit->visit(&object, visit->data);
}

bool gpuev__visit_objects(bool (*visit)(const struct gpuev__object *, void *), void *data)
{
    /* The generation of the threads that are visiting, above their count. */
    static _Atomic uint64_t visitors;
    uint64_t own = (uint64_t)gpuev__generation() << 32, seen = atomic_load(&visitors);

    do {
#ifdef __GLIBC__
        /*
         * Forked during a visit, a child has glibc's list locked for ever. Nobody can change it
         * then, so it is read without the lock. With no count of loads, the clock stands in.
         */
        if ((uint32_t)seen != 0 && seen >> 32 != own >> 32) {
            const struct link_map *map = _r_debug.r_map;

            while (map && !visit(&(struct gpuev__object){map->l_name, map->l_addr, map->l_ld,
                                                         (uint64_t)gpuev__now_ns(), NULL, 0},
                                 data))
                map = map->l_next;
            return map != NULL;
        }
#endif
    } while (!atomic_compare_exchange_weak(&visitors, &seen, own | ((uint32_t)seen + 1)));

    bool found = dl_iterate_phdr(visit_object, &(struct object_visit){visit, data}) != 0;
    atomic_fetch_sub(&visitors, 1);
    return found;
}

const char *gpuev__object_text(const struct gpuev__object *object, long tag)
{
    const ElfW(Dyn) *wanted = NULL;
    uintptr_t strings = 0;

    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            wanted = entry;
    }
    if (!wanted || strings == 0)
        return "";
    /* glibc mostly relocates the entry, and musl never does. */
    return (const char *)(strings + (strings < object->base ? object->base : 0) +
                          wanted->d_un.d_val);
}
#endif
