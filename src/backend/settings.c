/* SPDX-License-Identifier: MIT */
#include "settings.h"

#include <stdio.h>

/* Not strcasecmp: in a Turkish locale, that does not match "REQUIRED" with "required". */
static bool is_word(const char *text, const char *lower)
{
    for (; *lower; text++, lower++)
        if (*text != *lower && *text != *lower - 'a' + 'A')
            return false;
    return *text == '\0';
}

static void fill_settings(struct gpuev__settings *out, const char *file_variable)
{
    char mode[81];

    if (gpuev__variable("GPUEV_MODE", mode, sizeof mode) > 0) {
        out->off = is_word(mode, "off");
        out->required = is_word(mode, "required");
        if (!out->off && !out->required && !is_word(mode, "auto"))
            snprintf(out->problem, sizeof out->problem,
                     "GPUEV_MODE is \"%s\", which is not auto, off or required", mode);
    }

    size_t length = gpuev__variable(file_variable, out->file, sizeof out->file);
    bool absolute = gpuev__is_absolute_path(out->file);
    if (length > 0 && (!absolute || length >= sizeof out->file))
        snprintf(out->problem, sizeof out->problem, "%.30s is \"%.80s\", which is %s",
                 file_variable, out->file, absolute ? "too long" : "not an absolute path");
}

const struct gpuev__settings *gpuev__read_settings(struct gpuev__settings *settings,
                                                   const char *file_variable)
{
    static gpuev__spinlock lock;

    if (!atomic_load(&settings->known)) {
        gpuev__spin_lock(&lock);
        if (!atomic_load(&settings->known))
            fill_settings(settings, file_variable);
        atomic_store(&settings->known, true);
        gpuev__spin_unlock(&lock);
    }
    return settings;
}
