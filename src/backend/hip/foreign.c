/* SPDX-License-Identifier: MIT */
/*
 * Two things that no call tells of someone else's event, and that would end a wait too soon: that
 * it is an interprocess one, and that it has been recorded again.
 */
#include "hip_backend.h"

#include <string.h>

/* An event is a C++ object, whose first word tells its class. */
static uintptr_t hip_class_of(gpuev__hip_event event)
{
    uintptr_t word;

    memcpy(&word, event, sizeof word);
    return word;
}

/* Gives 0 if no such event can be made. One that is never used takes nothing from the system. */
static uintptr_t hip_class_for(unsigned flags)
{
    gpuev__hip_event sample;

    if (gpuev__hip_api.hipEventCreateWithFlags(&sample, flags) != 0)
        return 0;

    uintptr_t word = hip_class_of(sample);
    gpuev__hip_api.hipEventDestroy(sample);
    return word;
}

/* Never true in a runtime whose first word does not tell the two kinds apart. */
static bool hip_has_interprocess_class(gpuev__hip_event event)
{
    static _Atomic uintptr_t known; /* or 0; orders nothing */
    uintptr_t word = gpuev__load_relaxed(&known);

    if (word == 0) {
        word = hip_class_for(GPUEV__HIP_EVENT_UNTIMED | GPUEV__HIP_EVENT_INTERPROCESS);
        if (word == 0 || word == hip_class_for(GPUEV__HIP_EVENT_UNTIMED))
            return false;
        gpuev__store_relaxed(&known, word);
    }
    return hip_class_of(event) == word;
}

/*
 * Only an interprocess event can be exported, so that is the proof. But an export makes this
 * process the event's owner, which may not open it again, so the class is looked at first.
 */
static gpuev__outcome hip_check_handle_call(gpuev__hip_event event)
{
    gpuev__hip_ipc_handle exported;

    if (!hip_has_interprocess_class(event) &&
        gpuev__hip_api.hipIpcGetEventHandle(&exported, event) != 0)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_UNSUPPORTED,
                          "the handle is an interprocess event, which HIP can call finished while "
                          "its work runs: use HIP's own calls for it");
}

gpuev__outcome gpuev__hip_check_handle(struct gpuev__native *native)
{
    GPUEV__HIP_RETURN_GUARDED(hip_check_handle_call(gpuev__hip_event_of(native)));
}

/*
 * A private stream that waited for the record would block a hardware queue that others share. But
 * an event points to the command of its record, which lives at least until it has finished. This
 * finds that word as the first that changes with two records in a row, or gives 0.
 */
static size_t hip_word_of_record(gpuev__hip_event sample, gpuev__hip_stream stream)
{
    enum { MOST_WORDS = 32 };
    const atomic_uintptr_t *words = (const void *)sample;

    for (size_t i = 1, changes = 0; i < MOST_WORDS; i += changes == 0) {
        uintptr_t before = gpuev__load_relaxed(&words[i]);

        if (gpuev__hip_api.hipEventRecord(sample, stream) != 0)
            break;
        changes = gpuev__load_relaxed(&words[i]) == before ? 0 : changes + 1;
        if (changes == 2)
            return i;
    }
    return 0;
}

static atomic_size_t hip_stamp_word; /* or 0; orders nothing */

/* Destroying the stream waits for its hardware queue, and few programs use those of low priority.
 */
static gpuev__outcome hip_learn_stamp_call(void)
{
    gpuev__hip_stream stream = NULL;
    gpuev__hip_event sample = NULL;
    gpuev__outcome outcome =
        GPUEV__HIP_CALL(hipStreamCreateWithPriority, &stream, GPUEV__HIP_STREAM_NON_BLOCKING,
                        GPUEV__HIP_LOW_PRIORITY);

    if (outcome.status != GPUEV_OK)
        return outcome;
    outcome = GPUEV__HIP_CALL(hipEventCreateWithFlags, &sample, 0);
    if (outcome.status == GPUEV_OK) {
        atomic_compare_exchange_strong(&hip_stamp_word, &(size_t){0},
                                       hip_word_of_record(sample, stream));
        gpuev__hip_api.hipEventDestroy(sample);
    }
    gpuev__hip_api.hipStreamDestroy(stream);
    if (outcome.status != GPUEV_OK || gpuev__load_relaxed(&hip_stamp_word) != 0)
        return outcome;
    return GPUEV__REFUSAL(GPUEV_ERR_UNSUPPORTED,
                          "this HIP runtime does not show whether others record an event again "
                          "during a wait: record an event of gpuev's, or query this one");
}

gpuev__outcome gpuev__hip_learn_stamp(void)
{
    GPUEV__HIP_RETURN_GUARDED(hip_learn_stamp_call());
}

const atomic_uintptr_t *gpuev__hip_stamp(const struct gpuev__native *native)
{
    size_t word = gpuev__load_relaxed(&hip_stamp_word);

    return word == 0 ? NULL : (const atomic_uintptr_t *)(const void *)native->handle + word;
}
