/* SPDX-License-Identifier: MIT */
/* An imitation of WSL's libcuda.so.1, which passes each call to the file in FORWARD_TO. */
#include "../../support/driver_api.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Every argument that is forwarded in a test is a word, and no call has more than eleven. */
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k

#define FORWARD(name, required, parameters)                                                        \
    unsigned name(WORDS(uintptr_t))                                                                \
    {                                                                                              \
        void *function = dlsym(dlopen(getenv("FORWARD_TO"), RTLD_NOW), #name);                     \
        return ((unsigned (*)(WORDS(uintptr_t)))function)(a, b, c, d, e, f, g, h, i, j, k);        \
    }
ALL_SYMBOLS(FORWARD)
