/* SPDX-License-Identifier: MIT */
/*
 * Redirecting three of a library's imports. A slot is the word of its import table through which it
 * calls a function. Each hook tells the observer, and calls what was in the slot.
 */
#include "../posix.h"
#include "objects.h"

#ifdef GPUEV__REDIRECTS
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef _Atomic(gpuev_fn) import_slot;
/* Beside its slot, each import may have a second one for calls that pass no stub, or NULL. */
enum { IMPORTS = GPUEV__UNLOCK + 1, SLOTS = 2 * IMPORTS, MOST_REDIRECTED = 4 };
static const char *const import_names[IMPORTS] = {"clock_gettime", "sched_yield",
                                                  "pthread_mutex_unlock"};

/* No kernel has this clock. A hook answers it with its shared state, through any other tool's. */
enum { ASK_FOR_GPUEV = 0x67707565 };

/* All are stored before the slots that lead to them. */
static _Atomic(struct gpuev__observer *) current_observer;
static _Atomic(gpuev_fn) originals[IMPORTS];
static import_slot *redirected[MOST_REDIRECTED][SLOTS];
static atomic_uint redirected_count; /* publishes that list */

static _Atomic(import_slot *) latest_clock_slot;

static void restore_hooks(void);

/* ---- The hooks ---- */

static int hook_clock(clockid_t clock, struct timespec *out)
{
    struct gpuev__observer *observer = atomic_load(&current_observer);

    if (clock == ASK_FOR_GPUEV) {
        out->tv_sec = (time_t)(intptr_t)atomic_load(&observer->shared);
        return 0;
    }
    restore_hooks();
    observer->called(GPUEV__CLOCK, (uintptr_t)pthread_self(), GPUEV__CALL_SITE, gpuev__now_ns());
    return ((int (*)(clockid_t, struct timespec *))atomic_load(&originals[GPUEV__CLOCK]))(clock,
                                                                                          out);
}

static int hook_yield(void)
{
    int64_t called_ns = gpuev__now_ns();
    int result = ((int (*)(void))atomic_load(&originals[GPUEV__YIELD]))();

    atomic_load(&current_observer)
        ->called(GPUEV__YIELD, (uintptr_t)pthread_self(), GPUEV__CALL_SITE, called_ns);
    return result;
}

static int hook_unlock(pthread_mutex_t *mutex)
{
    int result = ((int (*)(pthread_mutex_t *))atomic_load(&originals[GPUEV__UNLOCK]))(mutex);

    /* A launch makes dozens of these calls, so all else is left to the clock's hook. */
    if (atomic_load(atomic_load(&latest_clock_slot)) == atomic_load(&originals[GPUEV__CLOCK]))
        restore_hooks();
    atomic_load(&current_observer)->unlocked((uintptr_t)pthread_self());
    return result;
}

static const gpuev_fn hooks[IMPORTS] = {(gpuev_fn)hook_clock, (gpuev_fn)hook_yield,
                                        (gpuev_fn)hook_unlock};

/* ---- Writing a slot ---- */

/* Changes the slot if it holds `from`, and leaves its page as it was. False if that is forbidden.
 */
static bool replace_slot(import_slot *slot, gpuev_fn from, gpuev_fn to)
{
    /* This futex call adds 0 to the word, and so tells whether it can be written. */
    enum { WAKE_OP_PRIVATE = 133, ADD_ZERO = 1 << 28 };
    bool read_only = syscall(SYS_futex, &(int){0}, WAKE_OP_PRIVATE, 0, NULL, slot, ADD_ZERO) < 0;
    size_t size = (size_t)getpagesize();
    void *page = (void *)((uintptr_t)slot / size * size);

    if (read_only && (errno != EFAULT || mprotect(page, size, PROT_READ | PROT_WRITE) != 0))
        return false;
    atomic_compare_exchange_strong(slot, &from, to);
    if (read_only)
        mprotect(page, size, PROT_READ);
    return true;
}

/* A thread that was binding a slot lazily may store the original after we have stored the hook. */
GPUEV__OUT_OF_LINE static void restore_hooks(void)
{
    for (unsigned library = atomic_load(&redirected_count); library-- > 0;) {
        for (int i = 0; i < IMPORTS; i++) {
            gpuev_fn original = gpuev__load_relaxed(&originals[i]);

            if (gpuev__load_relaxed(redirected[library][i]) != original)
                continue;

            int error = errno;
            replace_slot(redirected[library][i], original, hooks[i]);
            errno = error;
        }
    }
}

/* Nothing keeps a plugin in memory that first asks for that in its own destructor. */
GPUEV__LAST_DESTRUCTOR static void remove_hooks(void)
{
    for (unsigned library = atomic_exchange(&redirected_count, 0); library-- > 0;)
        for (int i = 0; i < SLOTS; i++)
            if (redirected[library][i])
                replace_slot(redirected[library][i], hooks[i % IMPORTS],
                             atomic_load(&originals[i % IMPORTS]));
}

/* ---- Finding the slots ---- */

struct import_table {
    uintptr_t inside; /* any address in the library */
    import_slot *slots[SLOTS];
    gpuev_fn seen[IMPORTS];    /* in them */
    gpuev_fn targets[IMPORTS]; /* where that leads, once it is bound */
    gpuev_status status;
};

static void find_slots_among(const struct gpuev__object *object, long table_tag, long size_tag,
                             struct import_table *table)
{
    const Elf64_Sym *symbols = gpuev__object_table(object, DT_SYMTAB);
    const char *names = gpuev__object_table(object, DT_STRTAB);
    const Elf64_Rela *entry = gpuev__object_table(object, table_tag);

    for (size_t left = gpuev__object_value(object, size_tag) / sizeof *entry; left-- > 0; entry++) {
        uint64_t type = ELF64_R_TYPE(entry->r_info);

        if (type != GPUEV__REDIRECTS(GLOB_DAT) && type != GPUEV__REDIRECTS(JUMP_SLOT))
            continue;
        for (int i = 0; i < IMPORTS; i++) {
            if (strcmp(names + symbols[ELF64_R_SYM(entry->r_info)].st_name, import_names[i]) != 0)
                continue;
            table->slots[IMPORTS + i] = table->slots[i];
            table->slots[i] = (import_slot *)(object->base + entry->r_offset);
        }
    }
}

static bool find_slots(const struct gpuev__object *object, void *data)
{
    struct import_table *table = data;
    bool complete = true;

    if (!gpuev__object_segment(object, table->inside))
        return false;
    find_slots_among(object, DT_RELA, DT_RELASZ, table);
    find_slots_among(object, DT_JMPREL, DT_PLTRELSZ, table);
    for (int i = 0; i < IMPORTS && (complete = table->slots[i]); i++) {
        table->seen[i] = atomic_load(table->slots[i]);
        /* An unbound slot leads to the library's own stub, which would bind it over the hook. */
        if (!gpuev__object_segment(object, (uintptr_t)table->seen[i]))
            table->targets[i] = table->seen[i];
    }
    return complete;
}

/* ---- Redirecting ---- */

static gpuev_status install_hooks(const struct import_table *table)
{
    unsigned count = atomic_load(&redirected_count);

    for (int i = 0; i < IMPORTS; i++) {
        if (atomic_load(table->slots[i]) != table->seen[i])
            return GPUEV_PENDING;
        if (count == MOST_REDIRECTED || (count > 0 && table->targets[i] != originals[i]))
            return GPUEV__FAIL(GPUEV_ERR_UNSUPPORTED,
                               "a further copy of the driver is loaded, and cannot be paced beside "
                               "the first: load only one");
    }
    atomic_store(&latest_clock_slot, table->slots[GPUEV__CLOCK]);
    /* The clock's slot goes last, since others take it for the sign that all is done. */
    for (int slot = SLOTS - 1; slot >= 0; slot--) {
        int i = slot % IMPORTS;

        redirected[count][slot] = table->slots[slot];
        /* A hook may be there from an attempt that a failure or a fork cut short. */
        if (!table->slots[slot] || table->seen[i] == hooks[i])
            continue;
        atomic_store(&originals[i], table->targets[i]);
        if (!replace_slot(table->slots[slot], slot == i ? table->seen[i] : table->targets[i],
                          hooks[i]))
            return gpuev__system_failure("changing the driver's import table with mprotect");
    }
    atomic_store(&redirected_count, count + 1);
    restore_hooks();
    return GPUEV_OK;
}

/* glibc holds a lock during a visit, which keeps two copies of gpuev from doing this at once. */
static bool install_hooks_alone(const struct gpuev__object *object, void *data)
{
    static gpuev__spinlock lock;
    struct import_table *table = data;

    (void)object;
    gpuev__spin_lock(&lock);
    table->status = install_hooks(table);
    gpuev__spin_unlock(&lock);
    return true;
}

gpuev_status gpuev__observe(void *library, const char *marker, struct gpuev__observer *observer)
{
    struct import_table table;

    atomic_store(&current_observer, observer);
    do {
        struct timespec answer;

        restore_hooks();
        table = (struct import_table){.inside = (uintptr_t)gpuev__library_symbol(library, marker)};
        for (int i = 0; i < IMPORTS; i++)
            table.targets[i] = gpuev__library_symbol(RTLD_DEFAULT, import_names[i]);
        if (!table.inside || !gpuev__visit_objects(find_slots, &table))
            return GPUEV_PENDING;
        if (((int (*)(clockid_t, struct timespec *))table.targets[GPUEV__CLOCK])(ASK_FOR_GPUEV,
                                                                                 &answer) == 0) {
            atomic_store(&observer->shared, (void *)(intptr_t)answer.tv_sec);
            return GPUEV_OK;
        }
        gpuev__keep_loaded((gpuev_fn)table.inside);
        gpuev__keep_loaded(hooks[0]);
        gpuev__visit_objects(install_hooks_alone, &table);
    } while (table.status == GPUEV_PENDING);
    return table.status;
}
#endif
