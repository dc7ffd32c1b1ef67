/* SPDX-License-Identifier: MIT */
#include "bench.h"

#include <sched.h>
#include <string.h>

void expect(gpuev_status status, gpuev_status expected)
{
    if (status != expected) {
        fprintf(stderr, "gpuev-bench: got %s: %s\n", gpuev_status_name(status), gpuev_last_error());
        exit(2);
    }
}

void hold_to_cores(int count)
{
    static cpu_set_t all;
    cpu_set_t chosen;

    if (CPU_COUNT(&all) == 0)
        sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&chosen);
    for (size_t i = 0; i < CPU_SETSIZE && (count == 0 || CPU_COUNT(&chosen) < count); i++)
        if (CPU_ISSET(i, &all))
            CPU_SET(i, &chosen);
    if (sched_setaffinity(0, sizeof chosen, &chosen) != 0) {
        perror("gpuev-bench: sched_setaffinity");
        exit(2);
    }
}

static const struct section {
    const char *name;
    void (*run)(void);
} sections[] = {{"null", bench_null},   {"calls", bench_calls},     {"latency", bench_latency},
                {"long", bench_long},   {"worst", bench_worst},     {"decoder", bench_decoder},
                {"syncs", bench_syncs}, {"device", bench_device},   {"stalls", bench_stalls},
                {"crowd", bench_crowd}, {"lists", bench_lists},     {"queue", bench_queue},
                {"lanes", bench_lanes}, {"threads", bench_threads}, {"pipeline", bench_pipeline}};

int main(int argc, char **argv)
{
    bool json = false;
    long runs = 1;
    unsigned chosen = 0;
    char device[256] = "none";

    for (int i = 1; i < argc; i++) {
        int section = 0;

        while (section < COUNT(sections) && strcmp(argv[i], sections[section].name) != 0)
            section++;
        if (section < COUNT(sections)) {
            chosen |= 1u << section;
        } else if (strcmp(argv[i], "--json") == 0) {
            json = true;
        } else if (strcmp(argv[i], "--few") == 0) {
            allowed_ways = 1u << NEW | 1u << FRUGAL | 1u << STREAM_SYNC | 1u << FRUGAL_SYNC;
        } else if (strcmp(argv[i], "--runs") == 0 && i + 1 < argc &&
                   (runs = strtol(argv[++i], NULL, 10)) >= 1 && runs <= MOST_RUNS) {
            continue;
        } else {
            bool help = strcmp(argv[i], "--help") == 0;

            fputs("usage: gpuev-bench [--json] [--few] [--runs 1..9] [SECTION...]\n"
                  "Sections: null calls latency long worst decoder syncs device stalls crowd "
                  "lists queue lanes threads pipeline\n"
                  "With --few, of the ways of waiting only gpuev's default and frugal ones are "
                  "run.\n",
                  help ? stdout : stderr);
            return help ? 0 : 64;
        }
    }

    gpuev_state state = gpuev_probe(0);
    bool gpu = state == GPUEV_STATE_READY;
    if (gpu) {
        gpu_open(gpuev_driver_path());
        gpu_start(0);
        CU(cuDeviceGetName(device, sizeof device, 0));
    }
    begin_report(json, device);
    for (long run = 1; run <= runs; run++) {
        begin_run(run == runs);
        for (int i = 0; i < (gpu ? COUNT(sections) : 1); i++)
            if (!chosen || (chosen & 1u << i))
                sections[i].run();
    }
    end_report(gpu ? NULL : gpuev_state_name(state));
    return 0;
}
