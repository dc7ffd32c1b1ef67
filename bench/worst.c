/* SPDX-License-Identifier: MIT */
/* Work that defeats a wait which trusts history: what each way adds to the jobs' time. */
#include "bench.h"

static struct row run_case(const struct worst_case *worst, enum way way)
{
    static struct results results;
    struct pattern before = worst->pattern;
    struct waiter waiter;
    int warm_up = way > ORACLE ? worst->warm_up : 0, all = worst->warm_up + worst->jobs;

    before.work_ns = worst->before_ns ? worst->before_ns : before.work_ns;
    waiter_open(&waiter, way);
    results.count = 0;
    run_jobs(&waiter, &before, 0, warm_up, all, &results);
    results = (struct results){.count = 0};
    run_jobs(&waiter, &worst->pattern, worst->warm_up, all, all, &results);
    waiter_close(&waiter);
    return lateness(worst->pattern.name, way, &results);
}

void bench_worst(void)
{
    begin_observing();
    for (int i = 0; i < COUNT(worst_cases); i++) {
        double blocking_percent = 0;

        EACH_WAY(way, 1u << BLOCK | 1u << POLL | 1u << NEW | 1u << FRUGAL) {
            struct row row = run_case(&worst_cases[i], way);

            if (way == BLOCK)
                blocking_percent = row.added_percent;
            if (way > POLL && blocking_percent > 0)
                row.max_added_percent = blocking_percent + (way == FRUGAL ? 3 : 0.5);
            report(row);
        }
    }
    end_observing();
}
