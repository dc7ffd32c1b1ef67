/* SPDX-License-Identifier: MIT */
/*
 * What a GPU vendor's backend offers: whole operations, with their guards inside. An operation that
 * fails sets the last error, and gives its status and the driver's code as a value.
 */
#ifndef GPUEV_BACKEND_H
#define GPUEV_BACKEND_H

#include "../os/spinlock.h"

/* A reset keeps the handle and changes the id. */
struct gpuev__context {
    void *handle;          /* NULL if unknown */
    unsigned long long id; /* GPUEV__NO_ID if unknown: then there is no reset guard */
    bool guessed;          /* it is device 0's only because the thread had none */
    /* If it is unknown: those that it may be, from malloc(), and then one with no handle; or NULL.
     */
    struct gpuev__context *owners;
};
#define GPUEV__NO_ID (~0ull)
#define GPUEV__NO_CONTEXT ((struct gpuev__context){.id = GPUEV__NO_ID})

/* The driver's event, and what a backend must know to use it safely. */
struct gpuev__native {
    gpuev__handle handle;
    struct gpuev__context context;
    _Atomic(gpuev__stream) stream; /* of the last record that gpuev made */
    _Atomic uint64_t stream_id;    /* tells that from others that have had its handle, or is 0 */
    int device;                    /* its ordinal, or -1 if that is unknown */
    uint16_t flags;                /* gpuev's */
    atomic_bool shared;   /* others can record it, so only the driver knows; never cleared */
    atomic_bool in_graph; /* a graph may hold the handle, and would crash without it */
};

/* What a sync waits for: a stream of a context, or all of them. */
struct gpuev__work {
    gpuev__stream stream;
    struct gpuev__context context;
    const atomic_bool *withdrawn; /* or NULL; once it is set, the stream may be destroyed */
};
#define GPUEV__EVERY_STREAM GPUEV__STREAM(-2)

/* A backend asks this right before each call on the work, with nothing between that can sleep. */
static inline bool gpuev__is_withdrawn(const struct gpuev__work *work)
{
    return work->withdrawn && atomic_load(work->withdrawn);
}

/* A flag of our own. The handle of such an event is a non-blocking stream. */
#define GPUEV__SNAPSHOT 1u

struct gpuev__symbol {
    const char *name;
    bool required;
};

enum { GPUEV__MOST_SYMBOLS = 40 };

/* A library's functions, in the order of its backend's `symbols`. */
struct gpuev__functions {
    gpuev_fn in_order[GPUEV__MOST_SYMBOLS];
};

/* What a start gives if the backend itself finds a fork. It is never reported as a code. */
enum { GPUEV__FOUND_A_FORK = -2 };

/* How to find a vendor's library, and how to speak of it. */
struct gpuev__vendor {
    const char *api;           /* as in "API error 100" */
    const char *product;       /* as in "install PRODUCT" */
    const char *stem;          /* how the library's name begins */
    const char *const *names;  /* of its file, the best first, and then NULL */
    const char *last_resort;   /* a name to try after all else, or NULL */
    const char *variable;      /* which names the file */
    const char *root_variable; /* which names a folder whose lib/ is to be searched, or NULL */
    bool unsupported;          /* on this system, since gpuev has it on Linux alone */
    const char *oldest;        /* the oldest release that has the required symbols */
    const char *folders;       /* to search after the system's, with colons between */
    const char *usual_root;    /* with root_variable: the folder that it most often names */
    const char *release_stem;  /* likewise: how a root's folders for single releases begin */
    const char *marker;        /* a function that the real library has and no layer, or NULL */
    const struct gpuev__symbol *symbols;
    size_t symbol_count;
    int fork_code; /* what a start gives, among other times, in a child of the driver's user */

    /* Gives the code by which a library shows that it is a stub, or 0 and its version. */
    int (*identify)(const struct gpuev__functions *functions, int *version);
    /* Whether anyone has initialised that library, and it has a device. Initialises nothing. */
    bool (*in_use)(const struct gpuev__functions *functions);
    /* Swaps the thread's capture mode in a library, or for NULL the bound one. True if it did. */
    bool (*exchange_mode)(const struct gpuev__functions *functions, unsigned *mode);
    /* Makes a library the one that the operations call. */
    void (*bind)(const struct gpuev__functions *functions);

    /* The rest are about the bound library. */
    bool (*is_initialised)(void);
    /* Initialises it if told to, and gives the driver's code. It may learn the version only now. */
    int (*start)(bool initialise, int *devices, int *version);
    /* The state that a failure to start means. A code of 0 stands for no devices. */
    gpuev_state (*diagnose)(int code, struct gpuev__reason *why);
};

/* All zeroes at first. */
struct gpuev__device_info {
    char name[256];
    unsigned lacks; /* of the driver's features */
};

#define GPUEV__DEVICE_FLAGS (0xffu << 16 | GPUEV_PREFER_CURRENT)

/* The device that GPUEV_ON_DEVICE() names for this stream, or -1. */
static inline int gpuev__named_device(gpuev__stream stream, unsigned flags)
{
    return gpuev__is_default_stream(stream) ? (int)(flags >> 16 & 0xffu) - 1 : -1;
}

/*
 * All but `features` need a READY driver. Of the flags that they take, only GPUEV_PASSIVE and
 * GPUEV_ON_DEVICE() matter. None changes the thread's context.
 */
struct gpuev__backend {
    unsigned flag; /* that names it */
    const struct gpuev__vendor *vendor;
    struct gpuev__driver *driver;

    /* The kinds of event that it lacks, and why. */
    unsigned refused_flags;
    const char *refusal;

    unsigned (*features)(void);
    gpuev__outcome (*device_info)(int ordinal, struct gpuev__device_info *out);

    gpuev__outcome (*device_context)(int device, unsigned flags, struct gpuev__context *out);
    gpuev__outcome (*stream_context)(gpuev__stream stream, unsigned flags,
                                     struct gpuev__context *out);
    gpuev__outcome (*release_device)(int ordinal);         /* drops what it holds of it */
    bool (*is_lost)(const struct gpuev__context *context); /* NULL if none ever is */
    /* Fails unless it is clear which default stream the calling thread means. */
    gpuev__outcome (*check_default_stream)(unsigned flags);

    /*
     * Finds the contexts whose work a sync means, and cannot stall. Both come with no handle, and
     * one that stays so has no work. Only GPUEV__EVERY_STREAM can have a second.
     */
    gpuev__outcome (*find_work)(gpuev__stream stream, unsigned flags, struct gpuev__context out[2]);
    /*
     * These three mean the same in any thread, except on a per-thread stream, and never call the
     * dynamic linker. With `sync_if_idle`, GPUEV_OK brings the side effects of the driver's sync.
     */
    gpuev__outcome (*query_stream)(const struct gpuev__work *work, bool sync_if_idle);
    /*
     * Records outside any capture. Clears *exact if the record may wait for more than the work. If
     * every stream cannot be marked, it gives GPUEV_ERR_UNSUPPORTED and sets no error. It gives
     * GPUEV_PENDING if a record now would delay the stream itself.
     */
    gpuev__outcome (*mark)(const struct gpuev__work *work, struct gpuev__native *native,
                           bool *exact);
    gpuev__outcome (*sync_device)(const struct gpuev__work *work);

    /* Makes the handle: a new one, or with `import`, another process's. */
    gpuev__outcome (*create)(struct gpuev__native *native, const gpuev_ipc_handle *import);
    /* Learns what it can of someone else's handle, or refuses one that it cannot answer for. */
    gpuev__outcome (*wrap)(struct gpuev__native *native);
    /*
     * Gives a word that changes when the handle's unfinished record is replaced; or NULL until its
     * place has been learnt, which can stall. Neither exists if a private stream can be used.
     */
    const atomic_uintptr_t *(*stamp)(const struct gpuev__native *native);
    gpuev__outcome (*learn_stamp)(void);
    /* Silent, and harmless whatever has become of the context. False if this thread may not. */
    bool (*destroy)(struct gpuev__native *native);
    /* Sets *captured if the record went into a graph capture. */
    gpuev__outcome (*record)(struct gpuev__native *native, gpuev__stream stream, unsigned flags,
                             bool *captured);
    gpuev__outcome (*query)(struct gpuev__native *native);
    gpuev__outcome (*sync)(struct gpuev__native *native); /* NULL if it must be polled instead */
    /* In that case, what follows the polling, for the side effects of the driver's sync. */
    void (*side_effects)(struct gpuev__native *native);
    gpuev__outcome (*stream_wait)(struct gpuev__native *native, gpuev__stream stream,
                                  unsigned flags, bool captured);
    /* Gives GPUEV_ERR_NOT_RECORDED for whatever is wrong with the pair that we could not check. */
    gpuev__outcome (*elapsed)(struct gpuev__native *start, struct gpuev__native *end, float *ms);
    gpuev__outcome (*export_handle)(struct gpuev__native *native, gpuev_ipc_handle *out);
};

/* Refusals that every backend has. */

static inline gpuev__outcome gpuev__refuse_inherited(void)
{
    return GPUEV__REFUSAL(
        GPUEV_ERR_FORKED,
        "the event belongs to the parent process: use it there, or exec in the child");
}

static inline gpuev__outcome gpuev__refuse_capturing_stream(void)
{
    return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED, "the stream is in a graph capture, where no work "
                                              "runs: wait for it before the capture or after it");
}

#endif
