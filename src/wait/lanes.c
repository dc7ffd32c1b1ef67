/* SPDX-License-Identifier: MIT */
#include "lanes.h"

void gpuev__lanes_init(struct gpuev__lanes *lanes)
{
    gpuev__list_init(&lanes->watches);
    lanes->next_turn = &lanes->watches;
    lanes->count = 0;
    gpuev__index_init(&lanes->by_stream);
    gpuev__heap_init(&lanes->timers);
}

void gpuev__lanes_free(struct gpuev__lanes *lanes)
{
    gpuev__index_free(&lanes->by_stream);
    gpuev__heap_free(&lanes->timers);
}

/*
 * In a crowd, old jobs are looked at as rarely as the bound allows, so that young ones need not be.
 * Their times are rounded down to a grid, so that many share a wake-up.
 */
static int64_t next_look_ns(const struct gpuev__lanes *lanes, struct gpuev__watch *watch)
{
    int64_t sleep_ns = gpuev__max(gpuev__watch_pace(watch), 1), grid_ns = 1;
    int64_t crowded_ns = gpuev__min(gpuev__crowding_ns(lanes),
                                    (watch->looked_ns - watch->start_ns) / GPUEV__BOUND_PARTS);

    if (crowded_ns <= sleep_ns)
        return watch->looked_ns + sleep_ns;
    while (grid_ns < crowded_ns / 8)
        grid_ns *= 2;
    return (watch->looked_ns + crowded_ns) / grid_ns * grid_ns;
}

static void lead_lane(struct gpuev__lanes *lanes, struct gpuev__watch *watch, uint64_t key,
                      int64_t due_ns)
{
    watch->leads = true;
    watch->by_lane.key = key;
    if (key != 0)
        gpuev__index_add(&lanes->by_stream, &watch->by_lane, key);
    gpuev__heap_add(&lanes->timers, &watch->timer, due_ns);
}

bool gpuev__lanes_add(struct gpuev__lanes *lanes, struct gpuev__watch *watch)
{
    /* A frugal watch must not set the pace for another, so the two kinds have lanes apart. */
    uint64_t key = watch->frugal ? 0 - watch->stream_key : watch->stream_key;
    struct gpuev__node *found = gpuev__index_find(&lanes->by_stream, key, NULL);
    struct gpuev__link *lane = found ? &GPUEV__WATCH_OF(found, by_lane)->lane : NULL;

    if (lane && GPUEV__WATCH_OF(lane->previous, lane)->recorded_ns <= watch->recorded_ns) {
        watch->leads = false;
        gpuev__list_append(lane, &watch->lane);
    } else if (gpuev__index_reserve(&lanes->by_stream) && gpuev__heap_reserve(&lanes->timers)) {
        gpuev__list_init(&watch->lane);
        lead_lane(lanes, watch, lane ? 0 : key, next_look_ns(lanes, watch));
    } else {
        return false;
    }
    gpuev__list_append(&lanes->watches, &watch->listed);
    lanes->count++;
    return true;
}

/* The next of its lane inherits its timer; or, if its work has ended, is due at once. */
void gpuev__lanes_remove(struct gpuev__lanes *lanes, struct gpuev__watch *watch)
{
    if (lanes->next_turn == &watch->listed)
        lanes->next_turn = watch->listed.next;
    gpuev__list_remove(&watch->listed);
    lanes->count--;
    if (watch->leads) {
        if (watch->by_lane.key != 0)
            gpuev__index_remove(&lanes->by_stream, &watch->by_lane);
        gpuev__heap_remove(&lanes->timers, &watch->timer);
        if (!gpuev__list_empty(&watch->lane))
            lead_lane(lanes, GPUEV__WATCH_OF(watch->lane.next, lane), watch->by_lane.key,
                      watch->status == GPUEV_PENDING ? watch->timer.due_ns : watch->looked_ns);
    }
    gpuev__list_remove(&watch->lane);
}

/* Chooses the round's next watch, and the count that it is charged to if it is still pending. */
static struct gpuev__watch *choose_watch(struct gpuev__lanes *lanes, struct gpuev__round *round,
                                         size_t **count)
{
    struct gpuev__heap *timers = &lanes->timers;

    if (round->due_lanes > 0 && gpuev__heap_due_ns(timers) <= round->now_ns + round->rest_ns) {
        *count = &round->due_lanes;
        return GPUEV__WATCH_OF(timers->items[0], timer);
    }
    round->early_lanes = (size_t)gpuev__min((int64_t)round->early_lanes, (int64_t)timers->count);
    if (round->early_lanes > 0) {
        *count = &round->early_lanes;
        return GPUEV__WATCH_OF(timers->items[round->early_lanes - 1], timer);
    }
    round->turns = (size_t)gpuev__min((int64_t)round->turns, (int64_t)lanes->count);
    if (round->turns == 0)
        return NULL;

    struct gpuev__link *turn =
        lanes->next_turn == &lanes->watches ? lanes->watches.next : lanes->next_turn;
    lanes->next_turn = turn->next;
    *count = &round->turns;
    return GPUEV__WATCH_OF(turn, listed);
}

struct gpuev__watch *gpuev__lanes_next_ended(struct gpuev__lanes *lanes, struct gpuev__round *round)
{
    size_t *count;

    for (struct gpuev__watch *watch; (watch = choose_watch(lanes, round, &count)); --*count) {
        bool seen_this_round = watch->looked_ns == round->now_ns;

        if (!seen_this_round && gpuev__watch_look(watch, round->now_ns) != GPUEV_PENDING) {
            gpuev__lanes_remove(lanes, watch);
            return watch;
        }
        if (count == &round->due_lanes) {
            gpuev__heap_remove(&lanes->timers, &watch->timer);
            gpuev__heap_add(
                &lanes->timers, &watch->timer,
                gpuev__max(next_look_ns(lanes, watch), round->now_ns + round->rest_ns + 1));
        }
    }
    return NULL;
}
