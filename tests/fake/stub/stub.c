/* SPDX-License-Identifier: MIT */
/* Like the toolkit's stub: it has the driver's soname, and gives 34 without setting any output. */
#include "../../support/driver_api.h"

gpuev__cu_code stub_answer(void);

gpuev__cu_code stub_answer(void)
{
    return GPUEV__CU_STUB;
}

#define STUB(name, required, parameters)                                                           \
    gpuev__cu_code name(void) __attribute__((alias("stub_answer")));
GPUEV__CU_SYMBOLS(STUB)
