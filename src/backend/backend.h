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
};
#define GPUEV__NO_ID (~0ull)
#define GPUEV__NO_CONTEXT ((struct gpuev__context){.id = GPUEV__NO_ID})

/* The driver's event, and what a backend must know to use it safely. */
struct gpuev__native {
    struct CUevent_st *handle;
    struct gpuev__context context;
    _Atomic(gpuev__stream) stream; /* of the last record that gpuev made */
    int device;                    /* its ordinal, or -1 if that is unknown */
    uint16_t flags;                /* gpuev's */
    atomic_bool shared;   /* others can record it, so only the driver knows; never cleared */
    atomic_bool in_graph; /* a graph may hold the handle, and would crash without it */
};

struct gpuev__symbol {
    const char *name;
    bool required;
};

enum { GPUEV__MOST_SYMBOLS = 32 };

/* A library's functions, in the order of its backend's `symbols`. */
struct gpuev__functions {
    gpuev_fn in_order[GPUEV__MOST_SYMBOLS];
};

/* What a start gives if the backend itself finds a fork. It is never reported as a code. */
enum { GPUEV__FOUND_A_FORK = -2 };

/* How to find a vendor's library, and how to speak of it. */
struct gpuev__vendor {
    const char *api;           /* "CUDA", as in "CUDA error 100" */
    const char *product;       /* "the NVIDIA driver" */
    const char *stem;          /* how the library's name begins */
    const char *const *names;  /* of its file, the best first, and then NULL */
    const char *last_resort;   /* a name to try after all else, or NULL */
    const char *variable;      /* which names the file */
    const char *root_variable; /* which names a folder whose lib/ is to be searched, or NULL */
    bool linux_only;
    const char *oldest;  /* the oldest release that has the required symbols */
    const char *folders; /* to search after the system's, with colons between */
    const struct gpuev__symbol *symbols;
    size_t symbol_count;
    int fork_code; /* what a start gives, among other times, in a child of the driver's user */

    /* Gives the code by which a library shows that it is a stub, or 0 and its version. */
    int (*identify)(const struct gpuev__functions *functions, int *version);
    /* Whether anyone has initialised that library, and it has a device. Initialises nothing. */
    bool (*in_use)(const struct gpuev__functions *functions);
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

/* All but `features` need a READY driver, and an ordinal must be one of its devices'. */
struct gpuev__backend {
    const struct gpuev__vendor *vendor;
    struct gpuev__driver *driver;

    /* The kinds of event that it lacks, and why. */
    unsigned refused_flags;
    const char *refusal;

    unsigned (*features)(void);
    gpuev__outcome (*device_info)(int ordinal, struct gpuev__device_info *out);

    /* Neither changes the thread's context. Only GPUEV_PASSIVE matters among the flags. */
    gpuev__outcome (*device_context)(int device, unsigned flags, struct gpuev__context *out);
    gpuev__outcome (*stream_context)(gpuev__stream stream, unsigned flags,
                                     struct gpuev__context *out);
    gpuev__outcome (*release_device)(int ordinal); /* NULL if it holds no references */
    bool (*is_lost)(const struct gpuev__context *context);
    /* Fails unless it is clear which default stream the calling thread means. */
    gpuev__outcome (*check_default_stream)(void);

    /*
     * GPUEV_OK if the stream is idle, as a default stream is that has no context; otherwise
     * GPUEV_PENDING. With `sync_if_idle`, GPUEV_OK brings the side effects of the driver's sync.
     */
    gpuev__outcome (*query_stream)(gpuev__stream stream, unsigned flags, bool sync_if_idle);

    /* Makes the handle: a new one, or with `import`, another process's. */
    gpuev__outcome (*create)(struct gpuev__native *native, const gpuev_ipc_handle *import);
    /* Silent, and harmless whatever has become of the handle's context. */
    void (*destroy)(struct gpuev__native *native);
    /* Sets *captured if the record went into a graph capture. */
    gpuev__outcome (*record)(struct gpuev__native *native, gpuev__stream stream, bool *captured);
    gpuev__outcome (*query)(struct gpuev__native *native);
    gpuev__outcome (*sync)(struct gpuev__native *native); /* NULL if it must be polled instead */
    gpuev__outcome (*stream_wait)(struct gpuev__native *native, gpuev__stream stream,
                                  bool captured);
    /* Gives GPUEV_ERR_NOT_RECORDED for whatever is wrong with the pair that we could not check. */
    gpuev__outcome (*elapsed)(struct gpuev__native *start, struct gpuev__native *end, float *ms);
    gpuev__outcome (*export_handle)(struct gpuev__native *native, gpuev_ipc_handle *out);
};

static inline gpuev__outcome gpuev__stream_is_capturing(void)
{
    return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED, "the stream is in a graph capture, where no work "
                                              "runs: wait for it before the capture or after it");
}

#endif
