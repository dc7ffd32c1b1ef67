// SPDX-License-Identifier: MIT
// usage: host PLUGIN. Recognises the plugin's error, and then unloads it.
#include <gpuev.hpp>

#include <cstdio>
#include <dlfcn.h>

int main(int, char **argv)
{
    void *const plugin = dlopen(argv[1], RTLD_NOW);

    if (!plugin)
        return std::puts(dlerror()), 1;
    try {
        reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_fail"))();
    } catch (const gpuev::error &error) {
        if (error.code() == GPUEV_ERR_NO_GPU && error.code() != GPUEV_ERR_LOST)
            std::puts("the status matches");
        if (error.code().category() == gpuev::category())
            std::puts("the category is shared");
    }
    dlclose(plugin);
    if (!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
        std::puts("the plugin is gone");
}
