/* Keeps the outcomes of writes by id, and forgets the oldest first. */
#include "engine/outcomes.h"

enum {
    MAX_BYTES = 4 << 20,
    MAX_BYTES_OF_ONE = MAX_BYTES / 4, /* So that one write does not push out all the others. */
    OVERHEAD_BYTES = 160,
};

struct Outcomes {
    GHashTable *by_id;
    GQueue oldest_first;
    gsize bytes;
};

static void outcome_free(void *data)
{
    Outcome *outcome = data;
    g_bytes_unref(outcome->answer);
    g_bytes_unref(outcome->change);
    g_free(outcome);
}

Outcomes *outcomes_new(void)
{
    Outcomes *outcomes = g_new0(Outcomes, 1);
    outcomes->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, outcome_free);
    return outcomes;
}

void outcomes_free(Outcomes *outcomes)
{
    g_queue_clear(&outcomes->oldest_first);
    g_hash_table_unref(outcomes->by_id);
    g_free(outcomes);
}

static gsize size_of(GBytes *bytes)
{
    return bytes != NULL ? g_bytes_get_size(bytes) : 0;
}

static void keep(Outcomes *outcomes, GBytes **place, GBytes *bytes)
{
    if (*place != NULL || bytes == NULL || size_of(bytes) > MAX_BYTES_OF_ONE)
        return;
    *place = g_bytes_ref(bytes);
    outcomes->bytes += size_of(bytes);
}

static void forget_oldest(Outcomes *outcomes)
{
    const Outcome *oldest = g_queue_pop_head(&outcomes->oldest_first);
    outcomes->bytes -= OVERHEAD_BYTES + size_of(oldest->answer) + size_of(oldest->change);
    g_hash_table_remove(outcomes->by_id, &oldest->write_id);
}

void outcomes_add(Outcomes *outcomes, Outcome outcome)
{
    if (outcome.write_id == 0)
        return;
    Outcome *known = g_hash_table_lookup(outcomes->by_id, &outcome.write_id);
    if (known == NULL) {
        known = g_memdup2(&(Outcome){.write_id = outcome.write_id}, sizeof *known);
        g_hash_table_insert(outcomes->by_id, &known->write_id, known);
        g_queue_push_tail(&outcomes->oldest_first, known);
        outcomes->bytes += OVERHEAD_BYTES;
    }
    if (known->answer == NULL)
        known->status = outcome.status;
    known->claim = MAX(known->claim, outcome.claim);
    if (known->change == NULL && outcome.change != NULL)
        known->changed_under = outcome.claim;
    keep(outcomes, &known->answer, outcome.answer);
    keep(outcomes, &known->change, outcome.change);
    while (outcomes->bytes > MAX_BYTES)
        forget_oldest(outcomes);
}

const Outcome *outcomes_find(const Outcomes *outcomes, guint64 write_id)
{
    return g_hash_table_lookup(outcomes->by_id, &write_id);
}
