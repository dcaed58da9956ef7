/* Schedules and throttles a task's rounds, and sends its notes and its verdict. */
#include "repair/coordinator.h"

#include "apply/marks.h"
#include "engine/jobs.h"
#include "engine/outbox.h"
#include "repair/exclusions.h"
#include "repair/planner.h"
#include "repair/request.h"
#include "repair/rounds.h"
#include "repair/table_progress.h"
#include "repair/unfinished.h"

enum {
    NOTE_INTERVAL_MS = 3000,
    /* One is read while the other is applied. More would only keep clients' writes waiting. */
    UNITS_PER_TABLE = 2,
};

static guint flags_of(const json_t *request)
{
    static const struct {
        const char *name;
        guint flag;
    } FLAGS[] = {
        {"addMissing", SKEP_REPAIR_ADD_MISSING},
        {"removeExtra", SKEP_REPAIR_REMOVE_EXTRA | UNIT_REMOVES_FILES},
        {"updateDifferent", SKEP_REPAIR_UPDATE_DIFFERENT},
        {"deleteFiles", UNIT_DELETE_FILES},
        {"confirm", UNIT_CONFIRMED},
    };
    if (task_request_is(request, "check"))
        return REPAIR_EVERYTHING;
    if (task_request_is(request, "transfer"))
        return SKEP_REPAIR_ADD_MISSING | SKEP_REPAIR_UPDATE_DIFFERENT | UNIT_PARTITIONS_FOLLOW |
               UNIT_REMOVES_FILES;
    guint flags = 0;
    for (guint i = 0; i < G_N_ELEMENTS(FLAGS); i++)
        flags |= member_flag(request, FLAGS[i].name) ? FLAGS[i].flag : 0;
    gboolean is_whole =
        (flags & REPAIR_EVERYTHING) == REPAIR_EVERYTHING && member_flag(request, "recursive");
    return flags | (is_whole ? UNIT_PARTITIONS_FOLLOW : 0);
}

static Purpose purpose_of(const json_t *request)
{
    if (task_request_is(request, "check"))
        return UNIT_CHECK;
    return member_flag(request, "dryRun") ? UNIT_DRY_RUN : UNIT_REPAIR;
}

static void add_peers(Coordinator *coordinator)
{
    const json_t *zones = json_object_get(coordinator->request, "zones");
    coordinator->peers = g_new0(Peer, json_array_size(zones) + 1);
    coordinator->peer_names = g_new0(const char *, json_array_size(zones) + 1);
    for (guint i = 0; json_is_string(json_array_get(zones, i)); i++, coordinator->peer_count++)
        coordinator->peer_names[i] = coordinator->peers[i].name =
            json_string_value(json_array_get(zones, i));
}

Coordinator *coordinator_new(Engine *engine, const Task *task, const Selection *selection)
{
    Coordinator *coordinator = g_new(Coordinator, 1);
    *coordinator = (Coordinator){
        .engine = engine,
        .task = task->id,
        .request = json_incref(task->request),
        .selection = selection_ref(selection),
        .listings = listing_cache_new(),
        .purpose = purpose_of(task->request),
        .flags = flags_of(task->request),
        .approved = approved_plan_read(engine->replicated->registry, task->request),
        .tables = table_progress_new(),
        .seeks_occupied = member_flag(task->request, "deleteFiles") &&
                          engine->replicated->rules->format >= FORMAT_2,
        .occupied = marks_new(),
        .active = g_ptr_array_new_with_free_func((GDestroyNotify)round_free),
        .report = report_new(),
        .failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .started_ms = engine_now(engine) - member_u64(task->status, "elapsedMs"),
        .catches_up_until_ms = engine_now(engine) + engine->runtime.options.claim_lease_ms,
        .note_ms = engine_now(engine) + NOTE_INTERVAL_MS};
    add_peers(coordinator);
    planner_begin(coordinator);
    return coordinator;
}

static void drop_rounds(Coordinator *coordinator)
{
    g_ptr_array_set_size(coordinator->active, 0);
    for (guint phase = 0; phase < PHASE_COUNT; phase++)
        g_queue_clear_full(&coordinator->queues[phase], (GDestroyNotify)round_free);
}

void coordinator_free(Coordinator *coordinator)
{
    if (coordinator == NULL)
        return;
    drop_rounds(coordinator);
    outbox_abandon(coordinator->engine, coordinator->note_ticket);
    for (guint i = 0; i < coordinator->peer_count; i++)
        g_free(coordinator->peers[i].failure);
    g_free(coordinator->peers);
    g_free((gpointer)coordinator->peer_names);
    json_decref(coordinator->request);
    selection_unref(coordinator->selection);
    listing_cache_unref(coordinator->listings);
    json_decref(coordinator->approved.fingerprints);
    g_tree_unref(coordinator->tables);
    g_tree_unref(coordinator->occupied);
    g_ptr_array_unref(coordinator->active);
    report_clear(&coordinator->report);
    g_hash_table_unref(coordinator->failed);
    exclusions_free(coordinator->exclusions);
    g_free(coordinator->failure);
    g_free(coordinator->refusal);
    g_free(coordinator);
}

/* Zones are compared only with the truth zone, in what it holds too. Gives a reason, or NULL. */
static json_t *find_rule_beyond_truth(const Coordinator *coordinator, const Peer *peer)
{
    const char *truth = coordinator->engine->runtime.host.zone;
    const HiveRule *rule = selection_rule_beyond(coordinator->selection, truth, peer->name);
    return rule != NULL ? json_sprintf("rule %s leaves zone %s out; check it from one of its zones",
                                       rule->identity, truth)
                        : NULL;
}

/* From each zone that is unchecked to the reason. */
static json_t *list_unchecked(const Coordinator *coordinator)
{
    json_t *unchecked = json_object();
    if (coordinator->failure != NULL)
        json_object_set_new(unchecked, coordinator->engine->runtime.host.zone,
                            json_text(coordinator->failure));
    for (const Peer *peer = coordinator->peers; peer->name != NULL; peer++) {
        if (peer->failure != NULL)
            json_object_set_new(unchecked, peer->name, json_text(peer->failure));
        else if (task_request_is(coordinator->request, "check"))
            json_object_set_new(unchecked, peer->name, find_rule_beyond_truth(coordinator, peer));
    }
    return unchecked;
}

static char *find_failure(const Coordinator *coordinator, json_t *unchecked)
{
    if (coordinator->is_cancelled)
        return g_strdup(TASK_CANCELLED);
    if (task_request_is(coordinator->request, "check"))
        return NULL;
    void *first = json_object_iter(unchecked);
    if (first != NULL)
        return g_strdup_printf("zone %s is unchecked: %s", json_object_iter_key(first),
                               json_string_value(json_object_iter_value(first)));
    if (coordinator->purpose == UNIT_DRY_RUN)
        return NULL;
    guint64 failed = member_u64(coordinator->report.counts, "failed");
    if (coordinator->refusal != NULL || failed == 0)
        return g_strdup(coordinator->refusal);
    return g_strdup_printf("the report names %" G_GUINT64_FORMAT " that could not be repaired",
                           failed);
}

/* Whether, if nothing went wrong, every other zone now has what this one has and no more. */
static gboolean has_made_equal(const Coordinator *coordinator)
{
    return !task_request_is(coordinator->request, "check") &&
           coordinator->purpose != UNIT_DRY_RUN &&
           (coordinator->flags & REPAIR_EVERYTHING) == REPAIR_EVERYTHING &&
           selection_is_everything(coordinator->selection) &&
           coordinator->engine->stale_reason == NULL && !coordinator->began_behind;
}

static void add_verdict(const Coordinator *coordinator, json_t *status)
{
    g_autoptr(json_t) unchecked = list_unchecked(coordinator);
    g_autofree char *failure = find_failure(coordinator, unchecked);
    gboolean is_clean = failure == NULL && json_object_size(unchecked) == 0 &&
                        coordinator->report.problems.rows == 0;
    operation_end(status, failure);
    if (json_object_size(unchecked) > 0)
        json_object_set(status, "unchecked", unchecked);
    if (coordinator->refusal != NULL)
        json_object_set_new(status, "needsConfirmation", json_true());
    if (!task_request_is(coordinator->request, "repair"))
        json_object_set_new(status, "consistent", json_boolean(is_clean));
    if (is_clean && exclusions_found_nothing(coordinator))
        json_object_set_new(status, "absent", json_true());
    if (is_clean && has_made_equal(coordinator))
        json_object_set_new(status, "levelled", json_true());
}

/* The zones know only the files of the units that have begun, so the steps' pace counts too. */
static void add_pace(const Coordinator *coordinator, CopyTally all, json_t *numbers)
{
    double seconds = (double)(engine_now(coordinator->engine) - coordinator->scanned_ms) / 1000;
    if (seconds <= 0 || all.bytes == 0)
        return;
    guint64 steps = coordinator->done - coordinator->scanned_steps;
    double by_bytes =
        (double)(all.total_bytes - MIN(all.bytes, all.total_bytes)) / (double)all.bytes;
    double by_steps =
        steps > 0 ? (double)(coordinator->total - coordinator->done) / (double)steps : 0;
    json_array_append_new(numbers, json_integer((json_int_t)((double)all.bytes / seconds)));
    json_array_append_new(numbers,
                          json_integer((json_int_t)(seconds * MAX(by_bytes, by_steps)) + 1));
}

/* Only once there are files to copy. */
static void add_copy_progress(const Coordinator *coordinator, gboolean is_repairing,
                              json_t *numbers)
{
    CopyTally all = {0};
    for (const Peer *peer = coordinator->peers; peer->name != NULL; peer++)
        copy_tally_add(&all, peer->copied);
    guint64 counts[] = {all.files, all.total_files, all.bytes, all.total_bytes};
    for (guint i = 0; i < G_N_ELEMENTS(counts) && all.total_files > 0; i++)
        json_array_append_new(numbers, json_integer((json_int_t)counts[i]));
    if (is_repairing && all.total_files > 0)
        add_pace(coordinator, all, numbers);
}

void coordinator_on_working(Coordinator *coordinator, const char *zone, const Value *tally)
{
    for (Peer *peer = coordinator->peers; peer->name != NULL; peer++) {
        if (!g_str_equal(peer->name, zone))
            continue;
        peer->answered_ms = engine_now(coordinator->engine);
        planner_take_tally(peer, tally);
    }
}

json_t *coordinator_status(const Coordinator *coordinator)
{
    gboolean is_repairing = coordinator->purpose == UNIT_REPAIR &&
                            (coordinator->phase != PHASE_SCAN || coordinator->mark_rounds > 0);
    json_t *status =
        json_pack("{s:I, s:[b, I, I, I]}", "elapsedMs",
                  (json_int_t)(engine_now(coordinator->engine) - coordinator->started_ms),
                  "progress", is_repairing, (json_int_t)coordinator->done,
                  (json_int_t)coordinator->total, (json_int_t)coordinator->objects);
    add_copy_progress(coordinator, is_repairing, json_object_get(status, "progress"));
    if (coordinator->report.actions.rows + coordinator->report.problems.rows > 0)
        json_object_set_new(status, "counts", json_deep_copy(coordinator->report.counts));
    if (coordinator->is_cancelled)
        json_object_set_new(status, "cancelled", json_true());
    if (coordinator->report.is_truncated)
        json_object_set_new(status, "truncated", json_true());
    return status;
}

/* One at a time, so that they arrive in order. */
static void send_note(Coordinator *coordinator, gboolean is_last)
{
    Engine *engine = coordinator->engine;
    if (outbox_is_pending(engine, coordinator->note_ticket) ||
        (!is_last && !engine_is_due(engine, coordinator->note_ms)))
        return;
    g_autoptr(json_t) status = coordinator_status(coordinator);
    if (is_last)
        add_verdict(coordinator, status);
    Value *gaps = is_last ? exclusions_conclude(coordinator, status) : NULL;
    const json_t *rows = coordinator->report.rows;
    g_autoptr(GBytes) packed = json_array_size(rows) > 0 ? rows_pack(rows) : NULL;
    json_array_clear(coordinator->report.rows);
    Value *note = fields("uvvb", coordinator->task, value_new_json(status), value_new_bytes(packed),
                         coordinator->note_ticket == 0);
    value_set(note, NOTE_GAPS, gaps);
    coordinator->note_ticket = outbox_propose(engine, PROPOSAL_NOTE, note, NULL, NULL);
    coordinator->note_ms = engine_now(engine) + NOTE_INTERVAL_MS;
}

static gboolean is_of_a_table(const Round *round)
{
    return round->unit != NULL && round->unit->key->kind == SKEP_OBJECT_TABLE;
}

/* A table is repaired before what it holds, even if its repair unit has to claim again. */
static gboolean awaits_its_table(const Round *round, const GPtrArray *others)
{
    FOR_EACH (const Round, other, others) {
        if (is_of_a_table(other) && key_contains(other->unit->key, round->unit->key))
            return round->unit->purpose == UNIT_REPAIR;
    }
    return FALSE;
}

static gboolean may_start(const Coordinator *coordinator, const Round *round,
                          const GPtrArray *passed_over)
{
    if (round->unit == NULL)
        return TRUE;
    if (!engine_is_due(coordinator->engine, round->due_ms) ||
        awaits_its_table(round, coordinator->active) || awaits_its_table(round, passed_over))
        return FALSE;
    guint rivals = 0;
    FOR_EACH (const Round, other, coordinator->active)
        rivals += other->unit != NULL && scope_conflicts(other->scope, round->scope) ? 1 : 0;
    return rivals < UNITS_PER_TABLE;
}

static gboolean passes_throttle(Coordinator *coordinator, const Round *round)
{
    guint64 rate = member_u64(coordinator->request, "objectsPerSecond");
    guint64 now_us = engine_now(coordinator->engine) * 1000;
    if (rate == 0 || round->unit == NULL)
        return TRUE;
    if (now_us + 1000 <= coordinator->resume_us) {
        engine_wake_by(coordinator->engine, coordinator->resume_us / 1000);
        return FALSE;
    }
    coordinator->resume_us =
        MAX(now_us, coordinator->resume_us) + (guint64)round->size * G_USEC_PER_SEC / rate;
    return TRUE;
}

/*
 * A repair unit whose files the peers are copying leaves its worker to the next. The copies of many
 * tables then overlap, and a host can make one batch of them.
 */
static gboolean has_room(const Coordinator *coordinator)
{
    guint workers = coordinator->engine->runtime.options.workers;
    guint busy = 0;
    FOR_EACH (const Round, round, coordinator->active)
        busy += round->brings_files && round->state == ROUND_ASKED ? 0 : 1;
    return busy < workers && coordinator->active->len < workers * COPIES_PER_WORKER;
}

static void start_rounds(Coordinator *coordinator)
{
    GQueue *queue = &coordinator->queues[coordinator->phase];
    g_autoptr(GPtrArray) passed_over = g_ptr_array_new();
    GList *next = NULL;
    for (GList *link = queue->head; link != NULL && has_room(coordinator); link = next) {
        Round *round = link->data;
        next = link->next;
        if (!may_start(coordinator, round, passed_over)) {
            if (is_of_a_table(round))
                g_ptr_array_add(passed_over, round);
            continue;
        }
        if (!passes_throttle(coordinator, round))
            return;
        g_queue_delete_link(queue, link);
        round_start(round);
    }
}

static gboolean has_peers_left(const Coordinator *coordinator)
{
    for (const Peer *peer = coordinator->peers; peer->name != NULL; peer++) {
        if (peer->failure == NULL)
            return TRUE;
    }
    return FALSE;
}

/* Reports a round that will not finish. A check's unchecked zone, or a refusal, says enough. */
static void leave_undone(const Round *round)
{
    Coordinator *coordinator = round->coordinator;
    const Key *key = round->unit != NULL ? round->unit->key : round->range->holder;
    if (key != NULL && key->table != NULL)
        table_progress_note_uncopied(coordinator, key_of_table(key),
                                     coordinator->engine->runtime.host.zone);
    gboolean has_begun = coordinator->phase != PHASE_SCAN || coordinator->mark_rounds > 0;
    gboolean is_cut_short =
        coordinator->purpose == UNIT_REPAIR && (has_begun || coordinator->refusal == NULL);
    if ((coordinator->is_cancelled || is_cut_short) &&
        (round->unit == NULL || round->unit->repaired_zones == NULL))
        unfinished_add_round(round);
}

static gboolean awaits_actions(const Coordinator *coordinator)
{
    for (const Peer *peer = coordinator->peers; peer->name != NULL; peer++) {
        if (peer->failure == NULL && registry_task_awaits(coordinator->engine->replicated->registry,
                                                          coordinator->task, peer->name))
            return TRUE;
    }
    return FALSE;
}

/* Lets the repairs that are under way end, and drops all else. TRUE once the report is whole. */
static gboolean shut_down(Coordinator *coordinator)
{
    Engine *engine = coordinator->engine;
    coordinator->ended_ms = coordinator->ended_ms ?: engine_now(engine);
    guint64 deadline = coordinator->ended_ms +
                       SHUTDOWN_TIMEOUTS * (guint64)engine->runtime.options.order_timeout_ms;
    gboolean is_late = engine_now(engine) >= deadline;
    for (guint i = coordinator->active->len; i-- > 0;) {
        const Round *round = coordinator->active->pdata[i];
        if (round_may_change_zones(round) && !is_late)
            continue;
        leave_undone(round);
        g_ptr_array_remove_index(coordinator->active, i);
    }
    if (!is_late && (coordinator->active->len > 0 || awaits_actions(coordinator))) {
        engine_wake_by(engine, deadline);
        return FALSE;
    }
    for (guint phase = 0; phase < PHASE_COUNT; phase++) {
        for (const GList *link = coordinator->queues[phase].head; link != NULL; link = link->next)
            leave_undone(link->data);
    }
    drop_rounds(coordinator);
    return engine_is_due(engine, coordinator->verdict_ms);
}

/* A stale zone would look equal to this one in a change that it has missed, and this has yet to
 * apply. */
static gboolean is_catching_up(Coordinator *coordinator)
{
    if (coordinator->catches_up_until_ms == 0)
        return FALSE;
    gboolean is_behind = !jobs_done_through(coordinator->engine, coordinator->task);
    if (is_behind && has_made_equal(coordinator) &&
        !engine_is_due(coordinator->engine, coordinator->catches_up_until_ms))
        return TRUE;
    coordinator->catches_up_until_ms = 0;
    coordinator->began_behind = is_behind;
    return FALSE;
}

void coordinator_pump(Coordinator *coordinator)
{
    const Task *task = registry_find(coordinator->engine->replicated->registry, coordinator->task);
    coordinator->is_cancelled = member_flag(task->status, "cancelled");
    coordinator->has_ended |= coordinator->is_cancelled;
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    g_ptr_array_extend(active, coordinator->active, NULL, NULL);
    FOR_EACH (Round, round, active)
        round_advance(round);
    coordinator->has_ended |= !has_peers_left(coordinator);
    while (!coordinator->has_ended && coordinator->active->len == 0 &&
           g_queue_is_empty(&coordinator->queues[coordinator->phase]))
        planner_end_phase(coordinator);
    if (!coordinator->has_ended && !is_catching_up(coordinator))
        start_rounds(coordinator);
    send_note(coordinator, coordinator->has_ended && shut_down(coordinator));
}
