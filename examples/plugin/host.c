/* SPDX-License-Identifier: MIT */
/*
 * A host that knows nothing of GPUs. It gives the plugin one job three times: a passive counter
 * finds the GPU unused and leaves it so, an active one starts it, and then a passive one shares it.
 *
 *     cc host.c -o host -ldl && ./host ./plugin.so
 */
#include "plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000 };

static struct counter *run(const struct plugin *plugin, const char *title, bool passive)
{
    static uint32_t numbers[COUNT];
    struct counter *counter = plugin->open(passive);
    unsigned long total = 0;
    unsigned longest = 0;

    if (!counter) {
        perror(title);
        exit(1);
    }
    for (unsigned i = 0; i < COUNT; i++)
        numbers[i] = i + 1;
    plugin->count_steps(counter, numbers, COUNT);
    for (unsigned i = 0; i < COUNT; i++) {
        total += numbers[i];
        if (numbers[i] > numbers[longest])
            longest = i;
    }

    const char *why = plugin->why_no_gpu(counter);
    printf("%s: %lu steps in all, the most from %u, on the %s%s\n", title, total, longest + 1,
           why ? "CPU: " : "GPU", why ? why : "");
    return counter;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: host PLUGIN\n");
        return 64;
    }

    void *library = dlopen(argv[1], RTLD_NOW);
    const struct plugin *plugin = library ? dlsym(library, "plugin_table") : NULL;
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }

    plugin->close(run(plugin, "passive, first", true));
    struct counter *active = run(plugin, "active", false);
    plugin->close(run(plugin, "passive, later", true));
    plugin->close(active);
    return dlclose(library) != 0;
}
