/* SPDX-License-Identifier: MIT */
/* Pacing the driver as the environment asks, and telling at exit what came of it. */
#include "hang.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPTION_NAME(name, word, variable, help) name,
enum option { RUN_OPTIONS(OPTION_NAME) OPTION_COUNT };

#define OPTION_VARIABLE(name, word, variable, help) variable,
static const char *const variables[] = {RUN_OPTIONS(OPTION_VARIABLE)};

enum { VALUE_ROOM = 41, SENTENCE_ROOM = 1024 };

static struct {
    bool on;
    char nonsense[VALUE_ROOM]; /* a value that is neither on nor off */
} options[OPTION_COUNT];

static unsigned pace_flags;
static char why_unpaced[SENTENCE_ROOM];

/* Set only if there is something to print, and last: it publishes all of the above. */
static bool (*_Atomic ask_at_exit)(void);

#define SAY(format, ...)                                                                           \
    gpuev__run_say("gpuev: %.200s[%d]: " format, program_invocation_short_name, (int)getpid(),     \
                   __VA_ARGS__)

/* Gives false if a value makes no sense. That option is then off. */
static bool read_options(void)
{
    bool sensible = true;

    for (int i = 0; i < OPTION_COUNT; i++) {
        const char *value = secure_getenv(variables[i]);

        if (!value || !*value || strcmp(value, "0") == 0)
            continue;
        options[i].on = strcmp(value, "1") == 0;
        if (!options[i].on) {
            snprintf(options[i].nonsense, VALUE_ROOM, "%s", value);
            sensible = false;
        }
    }
    return sensible;
}

/* A job that hangs never exits, so a mistake is told at once. One copy does this for all. */
static void set_alarm(enum hang_action action, const char *variable)
{
    const char *value = secure_getenv(variable);
    int64_t after_ns;

    if (!value || !*value || !gpuev__run_is_first_copy())
        return;
    if (!gpuev__run_parse_seconds(value, &after_ns))
        SAY("%s is \"%.40s\", which is no number of seconds, so it is off", variable, value);
    else if (gpuev__run_on_hang(action, after_ns) != GPUEV_OK)
        SAY("%s has no effect: %s", variable, gpuev_last_error());
}

#define SET_ALARM(name, word, variable, help) set_alarm(name, variable);

bool gpuev__run_pace(bool (*used_cuda)(void))
{
    bool sensible = read_options();

    pace_flags = GPUEV_REQUIRE_GPU | (options[FRUGAL].on ? GPUEV_FRUGAL : 0);
    if (gpuev_pace_driver(pace_flags) != GPUEV_OK)
        snprintf(why_unpaced, sizeof why_unpaced, "%s", gpuev_last_error());
    RUN_TIMES(SET_ALARM)
    if (!options[REPORT].on && sensible)
        return false;
    gpuev__run_stay_loaded();
    atomic_store(&ask_at_exit, used_cuda);
    return true;
}

/* The figures are whole numbers, since the host's locale decides how a fraction is printed. */
static void report_waits(void)
{
    const char *paced = pace_flags & GPUEV_FRUGAL ? "paced frugally" : "paced";
    gpuev_totals totals;

    if (gpuev_pace_totals(&totals) != GPUEV_OK || totals.waited_ns <= 0) {
        if (*why_unpaced)
            SAY("not paced: %s", why_unpaced);
        else
            SAY("%s, but no wait spun, as when all are short or the program chose blocking waits",
                paced);
        return;
    }

    int64_t waited_ms = (totals.waited_ns + 500000) / 1000000;
    int64_t slept_ms = (totals.slept_ns + 500000) / 1000000;
    SAY("%s: %" PRIu64 " %s took %" PRId64 ".%03d s, and slept for %" PRId64 ".%03d s (%d%%)",
        paced, totals.waits, totals.waits == 1 ? "wait" : "waits", waited_ms / 1000,
        (int)(waited_ms % 1000), slept_ms / 1000, (int)(slept_ms % 1000),
        (int)(100.0 * (double)totals.slept_ns / (double)totals.waited_ns));
}

/* A destructor runs after the program's exit handlers, so their waits are counted. */
__attribute__((destructor)) static void report_at_exit(void)
{
    bool (*used_cuda)(void) = atomic_load(&ask_at_exit);

    if (!used_cuda || !used_cuda() || !gpuev__run_is_last_copy())
        return;
    for (int i = 0; i < OPTION_COUNT; i++)
        if (*options[i].nonsense)
            SAY("%s is \"%s\", which is neither 0 nor 1, so it was off", variables[i],
                options[i].nonsense);
    if (options[REPORT].on)
        report_waits();
}
