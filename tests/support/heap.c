/* SPDX-License-Identifier: MIT */
/* The tests' copy of the library is compiled with malloc, calloc and free renamed to these. */
#include "harness.h"

#include <stdatomic.h>

static atomic_long allocations, blocks, bytes, countdown;

void *counted_calloc(size_t count, size_t size)
{
    allocations++;
    if (countdown > 0 && --countdown == 0)
        return NULL;

    void *block = calloc(count, size);
    blocks++;
    bytes += (long)block_size(block);
    return block;
}

void *counted_malloc(size_t size)
{
    void *block = counted_calloc(1, size);

    return block ? memset(block, 0xa5, size) : NULL;
}

void counted_free(void *block)
{
    blocks -= block != NULL;
    bytes -= (long)block_size(block);
    free(block);
}

long heap_allocations(void)
{
    return allocations;
}

long heap_blocks(void)
{
    return blocks;
}

long heap_bytes(void)
{
    return bytes;
}

void heap_fail_nth(long nth)
{
    countdown = nth;
}
