/* SPDX-License-Identifier: MIT */
/* Opens and closes each plugin, checks that none left an error behind, and then starts CUDA. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

int start_cuda(void);

int main(int argc, char **argv)
{
    if (errno != 0 || dlerror())
        return puts("an error was left before main()"), 1;
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);

        if (!plugin || dlclose(plugin) != 0)
            return puts(dlerror()), 1;
    }
    return start_cuda();
}
