/* SPDX-License-Identifier: MIT */
/*
 * gpuev-run: sets the environment so that the driver loads libgpuev-run.so, and becomes the
 * command. The build gives RUN_BINDIR and RUN_LIBDIR, the absolute folders in which it installs the
 * two.
 */
#include "run.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libgpuev-run.so"
#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FAIL(status, ...) (gpuev__run_say("gpuev-run: " __VA_ARGS__), exit(status))

/* As in env(1). */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

#define OPTION_ROW(name, word, variable, help) {word, variable, help},
static const struct {
    const char *word, *variable, *help;
} options[] = {RUN_OPTIONS(OPTION_ROW)}, times[] = {RUN_TIMES(OPTION_ROW)};

/* ---- The library ---- */

static bool has_library(const char *folder, char library[PATH_MAX])
{
    char path[PATH_MAX];

    return snprintf(path, sizeof path, "%s/" LIBRARY, folder) < PATH_MAX &&
           access(path, R_OK) == 0 && realpath(path, library);
}

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');

    if (slash)
        *slash = '\0';
}

/* Turns the launcher's folder into the library's, by the way from RUN_BINDIR to RUN_LIBDIR. */
static void go_to_libdir(char folder[PATH_MAX])
{
    const char *from = RUN_BINDIR "/", *to = RUN_LIBDIR "/";

    for (;;) {
        from += strspn(from, "/");
        to += strspn(to, "/");

        size_t length = strcspn(from, "/") + 1;
        if (!*from || strncmp(from, to, length) != 0)
            break;
        from += length;
        to += length;
    }
    for (; *from; from++)
        if (from[0] != '/' && from[1] == '/')
            cut_last_name(folder);

    size_t used = strlen(folder);
    snprintf(folder + used, PATH_MAX - used, "/%s", to);
}

static void find_library(char library[PATH_MAX])
{
    char folder[PATH_MAX];

    if (realpath("/proc/self/exe", folder)) {
        cut_last_name(folder);
        if (has_library(folder, library))
            return;
        go_to_libdir(folder);
        if (has_library(folder, library))
            return;
    } else {
        snprintf(folder, sizeof folder, "%s/", RUN_LIBDIR);
    }
    if (!has_library(RUN_LIBDIR, library))
        FAIL(EXIT_OWN_FAILURE,
             "cannot read " LIBRARY " in %s or beside gpuev-run: put it in either", folder);
}

/* ---- The environment ---- */

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        FAIL(EXIT_OWN_FAILURE, "cannot set %s: %s", name, strerror(errno));
}

/* The library of an outer gpuev-run is no other tool, and the one that it has moved stays there. */
static const char *other_tool(void)
{
    const char *present = getenv(INJECTION_VARIABLE);

    return present && *present && strcmp(basename(present), LIBRARY) != 0 ? present : NULL;
}

static void inject(const char *library)
{
    if (other_tool())
        set_variable(OTHER_TOOL_VARIABLE, other_tool());
    set_variable(INJECTION_VARIABLE, library);
}

/* Nsight Compute ends a program that has any injected library. It sets this variable in each. */
static bool meets_nsight_compute(const char *command)
{
    return getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") || strcmp(basename(command), "ncu") == 0;
}

static void make_way_for_nsight_compute(void)
{
    const char *report = getenv("GPUEV_REPORT");
    bool would_speak = report && strcmp(report, "1") == 0;
    int64_t ns;

    if (!other_tool())
        unsetenv(INJECTION_VARIABLE);
    for (size_t i = 0; i < COUNT(times); i++) {
        const char *seconds = getenv(times[i].variable);

        would_speak |= seconds && gpuev__run_parse_seconds(seconds, &ns) && ns > 0;
    }
    if (would_speak)
        gpuev__run_say("gpuev-run: not paced: Nsight Compute allows no library beside its own");
}

/* ---- The command line ---- */

static void print_help(void)
{
    fputs("usage: gpuev-run", stdout);
    for (size_t i = 0; i < COUNT(options); i++)
        printf(" [%s]", options[i].word);
    for (size_t i = 0; i < COUNT(times); i++)
        printf(" [%s SECONDS]", times[i].word);
    puts("\n                 [--] COMMAND [ARGUMENT...]\n"
         "Runs the command, and has the NVIDIA driver's waits in it and in its children sleep\n"
         "instead of spinning.\n");
    for (size_t i = 0; i < COUNT(options); i++)
        printf("  %-15s%s\n", options[i].word, options[i].help);
    for (size_t i = 0; i < COUNT(times); i++)
        printf("  %-15s%s\n", times[i].word, times[i].help);
    puts("  --help         print this text\n"
         "  --version      print the version\n\n"
         "A time of 0 is off. A wait that blocks or polls, as JAX's does, is not seen: for that,\n"
         "use gpuev.Watchdog in Python or a wait with a timeout.\n\n"
         "Exit status: the command's; or 125 gpuev-run failed, 126 the command cannot be run,\n"
         "127 it was not found.");
}

static _Noreturn void exit_after_printing(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        FAIL(EXIT_OWN_FAILURE, "cannot write the output: %s", strerror(errno));
    exit(EXIT_SUCCESS);
}

/* The seconds follow an equals sign, or are the next word. Gives the count of words that it took.
 */
static int take_time(char *const *words)
{
    size_t length = strcspn(words[0], "=");
    bool joined = words[0][length] == '=';
    const char *seconds = joined ? words[0] + length + 1 : words[1];
    int64_t ns;

    for (size_t i = 0; i < COUNT(times); i++) {
        if (strlen(times[i].word) != length || strncmp(words[0], times[i].word, length) != 0)
            continue;
        if (!seconds || !gpuev__run_parse_seconds(seconds, &ns))
            FAIL(EXIT_OWN_FAILURE, "%s takes a number of seconds such as 30 or 0.5, not '%s'",
                 times[i].word, seconds ? seconds : "");
        set_variable(times[i].variable, seconds);
        return joined ? 1 : 2;
    }
    return 0;
}

static void take_option(const char *word)
{
    for (size_t i = 0; i < COUNT(options); i++) {
        if (strcmp(word, options[i].word) == 0) {
            set_variable(options[i].variable, "1");
            return;
        }
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        print_help();
    else if (strcmp(word, "--version") == 0)
        puts("gpuev-run " GPUEV_VERSION);
    else
        FAIL(EXIT_OWN_FAILURE, "there is no option '%s': see gpuev-run --help", word);
    exit_after_printing();
}

int main(int argc, char **argv)
{
    char library[PATH_MAX];
    int next = 1;

    while (next < argc && argv[next][0] == '-' && argv[next][1] != '\0') {
        int taken = take_time(argv + next);
        const char *word = argv[next];

        next += taken ? taken : 1;
        if (strcmp(word, "--") == 0)
            break;
        if (!taken)
            take_option(word);
    }
    if (next >= argc)
        FAIL(EXIT_OWN_FAILURE, "no command was given: see gpuev-run --help");

    find_library(library);
    if (meets_nsight_compute(argv[next]))
        make_way_for_nsight_compute();
    else
        inject(library);
    execvp(argv[next], argv + next);

    int error = errno;
    FAIL(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run '%s': %s", argv[next],
         strerror(error));
}
