/* SPDX-License-Identifier: MIT */
/* Reading a number of seconds. strtod follows the host's locale, and takes "nan" and "-1" too. */
#include "run.h"

#define LONGEST_S INT64_C(1000000000)

bool gpuev__run_parse_seconds(const char *text, int64_t *ns)
{
    int64_t whole = 0, fraction_ns = 0, unit_ns = 1000000000;
    bool has_digit = false, has_point = false;

    for (; *text; text++) {
        int digit = *text - '0';

        if (*text == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (digit < 0 || digit > 9)
            return false;
        has_digit = true;
        if (!has_point) {
            whole = whole < LONGEST_S / 10 ? whole * 10 + digit : LONGEST_S;
        } else {
            unit_ns = unit_ns > 1 ? unit_ns / 10 : 1; /* so that only zeros give 0 */
            fraction_ns += digit * unit_ns;
        }
    }
    *ns = whole * 1000000000 + fraction_ns;
    return has_digit;
}
