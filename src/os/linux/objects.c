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

const ElfW(Phdr) * gpuev__object_segment(const struct gpuev__object *object, uintptr_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];

        if (segment->p_type == PT_LOAD &&
            address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

uintptr_t gpuev__object_value(const struct gpuev__object *object, long tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static uintptr_t distance_between(uintptr_t a, uintptr_t b)
{
    return a > b ? a - b : b - a;
}

/*
 * glibc mostly adds the base to such an entry, and musl never does. The entry's size does not tell,
 * since an object can be linked at any address, as gVisor's vDSO is at the very top. What tells is
 * that the table lies in the object or, if its segments are unknown, near its dynamic section.
 */
const void *gpuev__object_table(const struct gpuev__object *object, long tag)
{
    uintptr_t value = gpuev__object_value(object, tag), dynamic = (uintptr_t)object->dynamic;
    bool has_base = object->segments ? gpuev__object_segment(object, value) != NULL
                                     : distance_between(value, dynamic) <
                                           distance_between(value + object->base, dynamic);

    return (const void *)(value == 0 || has_base ? value : value + object->base);
}

const char *gpuev__object_text(const struct gpuev__object *object, long tag)
{
    const char *strings = gpuev__object_table(object, DT_STRTAB);

    /* A table of strings begins with an empty one. */
    return strings ? strings + gpuev__object_value(object, tag) : "";
}
#endif
