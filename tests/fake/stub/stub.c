/* SPDX-License-Identifier: MIT */
/*
 * Like the toolkit's stub: it has the driver's soname, and gives 34 without setting any output.
 * With FAKE_STUB_CODE set it gives -1, as old ones do.
 */
#include "../../support/driver_api.h"

#include <stdlib.h>

gpuev__cu_code stub_answer(void);

gpuev__cu_code stub_answer(void)
{
    return (gpuev__cu_code)(getenv("FAKE_STUB_CODE") ? GPUEV__CU_OLD_STUB : GPUEV__CU_STUB);
}

#define STUB(name, required, parameters)                                                           \
    gpuev__cu_code name(void) __attribute__((alias("stub_answer")));
GPUEV__CU_SYMBOLS(STUB)
