/* SPDX-License-Identifier: MIT */
/*
 * The whole library: cc -Iinclude -c src/gpuev.c
 *
 * This is the one list of the sources. It runs from the bottom up, and a file calls only those
 * above it in the list. Each system's files are empty on the other systems.
 */
#include "base/compiler.h"

#ifndef GPUEV__ABANDONED
/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/names.c"
#include "base/index.c"
#include "base/heap.c"
#include "base/error.c"
#include "base/trace.c"

#include "os/linux/process.c"
#include "os/posix.c"
#include "os/linux/clock.c"
#include "os/linux/objects.c"
#include "os/linux/library.c"
#include "os/linux/imports.c"
#include "os/linux/thread.c"
#include "os/linux/folders.c"
#include "os/linux/isolate.c"
#include "os/portable.c"
#include "os/windows/process.c"
#include "os/windows/clock.c"
#include "os/windows/library.c"
#include "os/windows/thread.c"
#include "os/plain.c"

#include "backend/settings.c"
#include "backend/search.c"
#include "backend/copies.c"
#include "backend/state.c"
#include "backend/describe.c"
#include "backend/isolated.c"
#include "backend/cuda/codes.c"
#include "backend/cuda/vendor.c"
#include "backend/cuda/features.c"
#include "backend/cuda/primary.c"
#include "backend/cuda/known.c"
#include "backend/cuda/context.c"
#include "backend/cuda/work.c"
#include "backend/cuda/operations.c"
#include "backend/hip/codes.c"
#include "backend/hip/guard.c"
#include "backend/hip/vendor.c"
#include "backend/hip/context.c"
#include "backend/hip/work.c"
#include "backend/hip/foreign.c"
#include "backend/hip/operations.c"
#include "backend/vendors.c"
#include "backend/flags.c"
#include "backend/fallback.c"
#include "backend/inquire.c"
#include "backend/observe.c"

#include "event/word.c"
#include "event/life.c"
#include "event/follow.c"
#include "event/host.c"
#include "event/record.c"
#include "event/query.c"
#include "event/elapsed.c"
#include "event/streams.c"
#include "event/pool.c"
#include "event/own.c"
#include "event/make.c"

#include "wait/pacing.c"
#include "wait/history.c"
#include "wait/spin.c"
#include "wait/paced.c"
#include "wait/task.c"
#include "wait/helpers.c"
#include "wait/snapshot.c"
#include "wait/watch.c"
#include "wait/lanes.c"
#include "wait/timeout.c"
#include "wait/wait.c"
#include "wait/event_sync.c"
#include "wait/stream_wait.c"
#include "wait/queue.c"

#include "sync/underway.c"
#include "sync/syncs.c"
#include "sync/unload.c"
/* NOLINTEND(bugprone-suspicious-include) */
/* clang-format on */
#endif
