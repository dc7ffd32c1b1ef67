/* SPDX-License-Identifier: MIT */
/* Rows, as a table or as JSON. */
#include "bench.h"

enum figure {
    MEDIAN,
    MEAN,
    P99,
    WORST,
    ADDED,
    CPU,
    RATIO,
    MEAN_RATIO,
    CPU_RATIO,
    MAX_RATIO,
    MIN_RATIO,
    MAX_MEAN_RATIO,
    MAX_CPU_RATIO,
    MAX_MEDIAN,
    MAX_CPU,
    MAX_ADDED,
    MAX_WORST,
    FIGURES
};
enum { FIRST_TARGET = MAX_RATIO, MOST_ROWS = 512 };

static const struct {
    const char *key;
    int width, decimals;
    enum figure limits; /* if it is a target */
} columns[FIGURES] = {{"median", 10, 1, 0},
                      {"mean", 9, 1, 0},
                      {"p99", 9, 1, 0},
                      {"worst", 9, 1, 0},
                      {"added_percent", 7, 2, 0},
                      {"cpu_percent", 6, 1, 0},
                      {"ratio", 8, 3, 0},
                      {"mean_ratio", 6, 3, 0},
                      {"cpu_ratio", 6, 2, 0},
                      {"max_ratio", 0, 0, RATIO},
                      {"min_ratio", 0, 0, RATIO},
                      {"max_mean_ratio", 0, 0, MEAN_RATIO},
                      {"max_cpu_ratio", 0, 0, CPU_RATIO},
                      {"max_median", 0, 0, MEDIAN},
                      {"max_cpu_percent", 0, 0, CPU},
                      {"max_added_percent", 0, 0, ADDED},
                      {"max_worst", 0, 0, WORST}};

static bool as_json, printing;
static int runs, rows, missed;

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *samples, int count, double fraction)
{
    qsort(samples, (size_t)count, sizeof *samples, compare);
    return samples[(int)(fraction * (count - 1) + 0.5)];
}

struct row summary(const char *name, const char *method, const char *unit, double *samples,
                   int count)
{
    struct row row = {name,
                      method,
                      unit,
                      .median = quantile(samples, count, 0.5),
                      .p99 = quantile(samples, count, 0.99),
                      .worst = quantile(samples, count, 1)};

    for (int i = 0; i < count; i++)
        row.mean += samples[i] / count;
    return row;
}

void begin_report(bool json, const char *device)
{
    as_json = json;
    if (json)
        printf("{\"device\": \"%s\", \"driver_version\": %d, \"rows\": [", device,
               gpuev_driver_version());
    else
        printf("device: %s\n%-32s %-26s %-7s %10s %9s %9s %9s %7s %6s %8s %6s %6s  target\n",
               device, "case", "method", "unit", "median", "mean", "p99", "worst", "added %",
               "CPU %", "ratio", "mean", "CPU");
}

void begin_run(bool last)
{
    printing = last;
    runs++;
    rows = 0;
}

static void print_figure(enum figure figure, double value)
{
    if (as_json && value != 0)
        printf(", \"%s\": %.5g", columns[figure].key, value);
    else if (as_json)
        printf(", \"%s\": null", columns[figure].key);
    else if ((int)figure >= FIRST_TARGET && value != 0)
        printf("  %s %.3g", columns[figure].key, value);
    else if (value != 0)
        printf(" %*.*f", columns[figure].width,
               figure == RATIO && value < 0.01 ? 5 : columns[figure].decimals, value);
    else if ((int)figure < FIRST_TARGET)
        printf(" %*s", columns[figure].width, "");
}

static void print_row(const struct row *row, const double figures[FIGURES])
{
    bool misses = false;

    if (as_json)
        printf("%s\n{\"case\": \"%s\", \"method\": \"%s\", \"unit\": \"%s\"", rows ? "," : "",
               row->name, row->method, row->unit);
    else
        printf("%-32s %-26s %-7s", row->name, row->method, row->unit);
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        double value = figures[figure], limited = figures[columns[figure].limits];

        print_figure(figure, value);
        if ((int)figure >= FIRST_TARGET && value != 0)
            misses |= figure == MIN_RATIO ? limited < value : limited > value;
    }
    if (as_json)
        printf(", \"missed\": %s}", misses ? "true" : "false");
    else
        printf("%s\n", misses ? "  MISSED" : "");
    missed += misses;
    fflush(stdout);
}

static double ratio(double value, double baseline)
{
    return baseline != 0 ? value / baseline : 0;
}

void report(struct row row)
{
    static double kept[MOST_ROWS][FIGURES][MOST_RUNS];
    double figures[FIGURES] = {row.median,
                               row.mean,
                               row.p99,
                               row.worst,
                               row.added_percent,
                               row.cpu_percent,
                               ratio(row.median, row.baseline),
                               ratio(row.mean, row.mean_baseline),
                               ratio(row.cpu_percent, row.cpu_baseline),
                               row.max_ratio,
                               row.min_ratio,
                               row.max_mean_ratio,
                               row.max_cpu_ratio,
                               row.max_median,
                               row.max_cpu_percent,
                               row.max_added_percent,
                               row.max_worst};

    gpu_require(rows == MOST_ROWS, "keeping another row");
    for (int i = 0; i < FIGURES; i++) {
        kept[rows][i][runs - 1] = figures[i];
        figures[i] = quantile(kept[rows][i], runs, 0.5);
    }
    if (printing)
        print_row(&row, figures);
    rows++;
}

void end_report(const char *not_run)
{
    if (as_json) {
        printf("\n], \"runs\": %d, \"missed\": %d, \"not_run\": ", runs, missed);
        printf(not_run ? "\"%s\"}\n" : "null}\n", not_run);
        return;
    }
    if (not_run)
        printf("The GPU cases were not run: the state is %s.\n", not_run);
    printf("Targets missed: %d.\n", missed);
}
