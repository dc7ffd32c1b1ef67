/* SPDX-License-Identifier: MIT */
/* An imitation of WSL's libcuda.so.1, which passes each call to the file in FORWARD_TO. */
#include "../../support/driver_api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* With FORWARD_LATE it is like a layer that fills its table in the calls that programs begin with.
 */
static void *find(const char *name)
{
    static _Atomic bool filled;
    static void *_Atomic target; /* kept, since musl opens nothing once an exit has begun */

    if (strcmp(name, "cuInit") == 0 || strcmp(name, "cuDriverGetVersion") == 0)
        filled = true;
    if (!filled && getenv("FORWARD_LATE"))
        abort();
    if (!target)
        target = dlopen(getenv("FORWARD_TO"), RTLD_NOW);
    return dlsym(target, name);
}

/* Every argument that is forwarded in a test is a word, and no call has more than eleven. */
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k

#define FORWARD(name, required, parameters)                                                        \
    unsigned name(WORDS(uintptr_t))                                                                \
    {                                                                                              \
        void *function = find(#name);                                                              \
        return ((unsigned (*)(WORDS(uintptr_t)))function)(a, b, c, d, e, f, g, h, i, j, k);        \
    }
ALL_SYMBOLS(FORWARD)
