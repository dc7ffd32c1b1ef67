/* SPDX-License-Identifier: MIT */
/* gpuev-info: why is my program on the CPU? */
#include "report.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: gpuev-info [--hip] [--json] [--quiet] [--passive] [--selftest] [--timeout SECONDS]\n"
    "Says whether programs that use gpuev get a GPU here, and if not, why.\n\n"
    "  --hip       report on AMD's HIP runtime in full, in place of NVIDIA's driver\n"
    "  --json      print one JSON object\n"
    "  --quiet     print nothing: the exit status is the answer\n"
    "  --passive   load the driver, but do not initialise it\n"
    "  --selftest  record and wait on each device's default stream, creating its context\n"
    "  --timeout   give up on a driver that hangs after this many seconds [30]\n"
    "  --help      print this text\n"
    "  --version   print the library's version\n\n"
    "Exit status: 0 a GPU is usable, 1 there is none, 2 something is broken, 64 bad usage.\n";

static int exit_status(const struct report *report)
{
    switch (report->state) {
    case GPUEV_STATE_READY:
        return report->test_failed ? EXIT_BROKEN : EXIT_USABLE;
    case GPUEV_STATE_UNINITIALIZED:
    case GPUEV_STATE_DISABLED:
    case GPUEV_STATE_NO_DRIVER:
    case GPUEV_STATE_STUB:
    case GPUEV_STATE_NO_DEVICE:
        return EXIT_NO_GPU;
    default:
        return EXIT_BROKEN;
    }
}

static int finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("gpuev-info: cannot write the output");
    return EXIT_BROKEN;
}

static bool read_timeout(const char *text, double *seconds)
{
    char *end;

    *seconds = strtod(text, &end);
    if (!*end && *seconds > 0 && *seconds <= 1e6)
        return true;
    fputs("gpuev-info: --timeout takes a number of seconds, above 0 and up to a million\n", stderr);
    return false;
}

int main(int argc, char **argv)
{
    int hip = 0, json = 0, quiet = 0, passive = 0, selftest = 0, option;
    const struct option options[] = {{"hip", no_argument, &hip, 1},
                                     {"json", no_argument, &json, 1},
                                     {"quiet", no_argument, &quiet, 1},
                                     {"passive", no_argument, &passive, 1},
                                     {"selftest", no_argument, &selftest, 1},
                                     {"timeout", required_argument, NULL, 't'},
                                     {"help", no_argument, NULL, 'h'},
                                     {"version", no_argument, NULL, 'v'},
                                     {NULL, 0, NULL, 0}};
    struct report report;
    double timeout_s = 30;

    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 0 ||
           (option == 't' && read_timeout(optarg, &timeout_s)))
        continue;
    if (option == 'h')
        return finish(fputs(usage, stdout) < 0);
    if (option == 'v')
        return finish(printf("gpuev-info %s\n", gpuev_version()) < 0);
    if (option != -1 || optind < argc) {
        if (option == -1)
            fprintf(stderr, "gpuev-info: unexpected argument '%s'\n", argv[optind]);
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    unsigned flags = (passive ? GPUEV_PASSIVE : 0) | (hip ? GPUEV_HIP : 0);
    struct aside aside;
    if (!hip && !quiet)
        gather_aside(&aside, flags | GPUEV_HIP, timeout_s);

    /* The extra second lets the isolated probe give its fuller account first. */
    give_up_after(timeout_s + 1, quiet);
    if (!gather(&report, flags, selftest, timeout_s)) {
        perror("gpuev-info");
        return EXIT_BROKEN;
    }
    report.hip = hip ? NULL : &aside;
    if (!quiet)
        (json ? print_json : print_text)(&report);
    free(report.devices);
    return finish(exit_status(&report));
}
