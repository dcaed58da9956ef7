/* Creates the engine's parts, and passes each event from the host to those it concerns. */
#include "zone/entry_points.h"

#include <string.h>

#include "engine/anomalies.h"
#include "engine/background_claims.h"
#include "engine/background_jobs.h"
#include "engine/checkpoint.h"
#include "engine/claims.h"
#include "engine/freshness.h"
#include "engine/heartbeats.h"
#include "engine/inventory_requests.h"
#include "engine/job_kinds.h"
#include "engine/jobs.h"
#include "engine/journal.h"
#include "engine/known_tables.h"
#include "engine/leases.h"
#include "engine/missed_entries.h"
#include "engine/outbox.h"
#include "engine/recent_changes.h"
#include "engine/replay_barrier.h"
#include "engine/reservations.h"
#include "engine/writes.h"
#include "file_scan/file_scan.h"
#include "follow/follower.h"
#include "match/document.h"
#include "repair/tasks.h"
#include "state/snapshot.h"
#include "zone/commands.h"
#include "zone/health.h"
#include "zone/lag.h"
#include "zone/status.h"

#define RESTORED_LOG                                                                               \
    "the order's log is not the one that this zone has followed; it was restored or swapped"

static void on_claim_leased(void *context, Claim *claim)
{
    Engine *engine = context;
    claim->leased_ms = engine_now(engine);
    engine_wake_soon(engine);
    leases_on_claim_made(engine, claim);
    if (claim_removes_folders(claim))
        jobs_on_folder_claim(engine, claim);
    if (engine_is_own_zone(engine, claim->zone))
        writes_on_claim_leased(engine, claim);
    else
        claim->is_being_ended = FALSE; /* A renewal voids the expiry that was proposed. */
}

static void on_claim_granted(void *context, Claim *claim)
{
    Engine *engine = context;
    job_inventory_add_if_asked(engine, claim);
    if (!engine_is_own_zone(engine, claim->zone))
        return;
    missed_entries_on_transition(engine, claim, CLAIM_OPEN);
    if (writes_await(engine, claim->position))
        job_write_start(engine, claim);
    else if (!leases_on_claim_granted(engine, claim) && !tasks_on_claim_granted(engine, claim) &&
             !background_claims_on_granted(engine, claim))
        job_write_recover(engine, claim);
}

static void log_claim_end(const Engine *engine, const Claim *claim, ClaimState state,
                          GBytes *change)
{
    const char *method = value_field_text(claim->terms, CLAIM_METHOD);
    if (method == NULL || value_field(claim->terms, CLAIM_TASK) != NULL ||
        (state == CLAIM_CHANGED && change == NULL))
        return;
    g_autofree char *names = scope_describe(claim->scope);
    runtime_log_write(&engine->runtime, SKEP_LOG_INFO, claim->position, "%s: %s of %s, in zone %s",
                      state == CLAIM_CHANGED ? "agreed" : "expired", method, names, claim->zone);
    if (state == CLAIM_EXPIRED && claim->granted && !engine_is_own_zone(engine, claim->zone) &&
        claim_removes_folders(claim))
        runtime_log_write(
            &engine->runtime, SKEP_LOG_WARNING, claim->position,
            "zone %s may have moved or deleted files of %s; only it can move them back",
            claim->zone, names);
}

static void add_job_for_change(Engine *engine, const Claim *claim, gboolean had_job, GBytes *change)
{
    if (change != NULL && value_field(claim->terms, CLAIM_TASK) != NULL)
        tasks_on_reference(engine, claim, change);
    else if (change != NULL &&
             (had_job || (claim_is_of_follower(claim) && engine_is_own_zone(engine, claim->zone))))
        job_own_files_add(engine, claim, change);
    else if (change != NULL)
        job_apply_add(engine, claim, change);
    if (!jobs_has(engine, claim->position))
        folder_board_release(engine->runtime.board, claim->position);
}

static void on_claim_ended(void *context, const Claim *claim, ClaimState state, GBytes *change)
{
    if (state == CLAIM_EXPIRED)
        missed_entries_on_transition(context, claim, state);
    freshness_on_claim_ended(context, claim, change);
    reservations_on_claim_ended(context, claim);
    inventory_requests_on_claim_ended(context, claim, change);
    add_job_for_change(context, claim, jobs_on_claim_ended(context, claim, state), change);
    writes_on_claim_ended(context, claim, state, change);
    follower_on_claim_ended(context, claim, change);
    background_claims_on_ended(context, claim, change);
    log_claim_end(context, claim, state, change); /* Last, as a client waits for its answer. */
}

static void become_stale(Engine *engine, const char *cause)
{
    if (engine->stale_reason != NULL)
        return;
    engine->stale_reason = g_strdup_printf(
        "zone %s %s, so it may have missed changes; repair each "
        "of its rules from another zone, or make it equal some other way and resume it",
        engine->runtime.host.zone, cause);
    runtime_log(&engine->runtime, SKEP_LOG_ERROR, "%s", engine->stale_reason);
    checkpoints_request(engine);
}

/* The metastore is ahead of the state, so an old drop or in-doubt record could undo newer work. */
static void drop_old_work(Engine *engine)
{
    jobs_drop_backlog(engine);
    anomalies_drop_past_records(engine);
}

static void on_zone_joined(void *context, const char *zone, guint64 earlier_incarnation)
{
    Engine *engine = context;
    heartbeats_on_zone_joined(engine, zone);
    const char *fault =
        engine_is_own_zone(engine, zone) ? freshness_on_joined(engine, earlier_incarnation) : NULL;
    if (fault == NULL)
        return;
    drop_old_work(engine);
    become_stale(engine, fault);
}

static void on_proposal_taken(void *context, const Entry *entry, const GError *error)
{
    Engine *engine = context;
    if (engine_is_own_zone(engine, entry->zone) &&
        entry->incarnation == engine->runtime.host.incarnation)
        outbox_on_taken(engine, entry->ticket, error);
}

static void on_message_received(void *context, const char *zone, ProposalKind kind,
                                const Value *body)
{
    if (kind == PROPOSAL_ANSWER)
        inventory_requests_on_answer(context, zone, body);
    if (kind == PROPOSAL_RENEW)
        reservations_on_renewal(context, zone, body);
    else
        tasks_on_message(context, zone, kind, body);
}

static gboolean admits(void *context, const Entry *entry)
{
    return missed_entries_admit(context, entry);
}

static ReplicatedState *new_replicated_state(Engine *engine)
{
    return replicated_new((StateListener){engine, on_claim_leased, on_claim_granted, on_claim_ended,
                                          on_zone_joined, on_proposal_taken, on_message_received,
                                          admits});
}

static void check_membership(Engine *engine)
{
    const Member *member = g_tree_lookup(engine->replicated->members, engine->runtime.host.zone);
    if (member == NULL || member->incarnation < engine->runtime.host.incarnation)
        return;
    if (engine->unproven.position != 0) {
        engine_halt(engine, RESTORED_LOG);
    } else if (member->incarnation > engine->runtime.host.incarnation) {
        engine_halt(engine, "another host has taken over this zone");
    } else if (freshness_has_lost_memory(engine)) {
        engine_halt(engine, "its host was restored from a snapshot with its memory; restart it");
    } else if (member->evicted) {
        engine_halt(engine, "the zone was evicted; restart its host to join again");
    } else if (!engine->has_joined) {
        engine->has_joined = TRUE;
        engine->may_be_outdated = FALSE;
        engine_wake_by(engine, engine_now(engine));
    } else {
        barrier_on_told(engine, member->generation);
    }
}

static void regulate_delivery(Engine *engine)
{
    guint64 limit = engine->runtime.options.max_backlog_bytes;
    if (!engine_may_work(engine))
        return;
    if (!engine->is_paused && jobs_backlog_bytes(engine) > limit) {
        engine->is_paused = TRUE;
        engine->runtime.host.pause(engine->runtime.host.context);
    } else if (engine->is_paused && jobs_backlog_bytes(engine) <= limit / 2) {
        engine->is_paused = FALSE;
        engine_read_on(engine);
    }
}

/* Not while replaying: proxies must never go back to older rules. */
static void announce_rules(Engine *engine)
{
    const skep_host *host = &engine->runtime.host;
    const Ruleset *rules = engine->replicated->rules;
    if (!engine->has_joined || host->rules_changed == NULL ||
        (engine->announced_rules == rules->version && engine->announced_format == rules->format))
        return;
    engine->announced_rules = rules->version;
    engine->announced_format = rules->format;
    g_autoptr(json_t) document = document_for_proxies(rules);
    g_autofree char *text = json_to_text(document);
    host->rules_changed(host->context, rules->version, text);
}

/* Ends every entry point: starts whatever has become possible. */
static void pump(Engine *engine)
{
    regulate_delivery(engine);
    outbox_start_format(engine);
    leases_pump(engine);
    tasks_pump(engine);
    background_claims_pump(engine);
    file_scan_pump(engine);
    follower_pump(engine);
    background_jobs_pump(engine);
    jobs_pump(engine);
    barrier_pump(engine);
    checkpoints_pump(engine);
    announce_rules(engine);
    lag_pump(engine);
    health_pump(engine);
    heartbeats_pump(engine, status_report);
    commands_pump(engine);
}

static gboolean check_records(const skep_host *host, const Records *records, GError **error)
{
    if (records->zone == NULL)
        return TRUE;
    if (strcmp(records->zone, host->zone) != 0)
        return error_set(error, SKEP_CONFLICT, "the saved state is that of zone %s, not of %s",
                         records->zone, host->zone);
    if (g_strcmp0(records->log_identity, host->log_identity) != 0 ||
        host->head < records->fingerprint.position)
        return error_set(error, SKEP_CONFLICT, RESTORED_LOG);
    return TRUE;
}

static void on_state_rebuilt(Engine *engine, skep_bytes snapshot, gboolean is_whole);

static Engine *assemble(const skep_host *host, const skep_engine_options *options, Records *records)
{
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){
        .runtime = {*host, *options, folder_board_new(), left_out_folders_new()},
        .identity = {records->zone != NULL ? records->first_incarnation : host->incarnation,
                     g_steal_pointer(&records->incarnations), 0},
        .head = host->head,
        .unproven = records->fingerprint,
        .may_be_outdated = TRUE,
        .missed = missed_entries_new(on_state_rebuilt),
        .freshness = freshness_new(),
        .barrier = barrier_new(),
        .stale_reason = g_steal_pointer(&records->stale_reason),
        .announced_rules = G_MAXUINT64,
        .outbox = outbox_new(),
        .writes = writes_new(),
        .leases = leases_new(),
        .known_tables = known_tables_new(),
        .recent_changes = recent_changes_new(),
        .reservations = reservations_new(),
        .inventories = inventory_requests_new(),
        .checkpoints = checkpoints_new(),
        .commands = g_ptr_array_new(),
        .journal = journal_new(),
        .background = background_jobs_new(),
        .heartbeats = heartbeats_new(),
        .health = health_new(),
        .lag_times = lag_times_new(),
        .background_claims = background_claims_new(),
        .agreed_through = G_MAXUINT64,
        .file_scan = file_scan_new(),
        .tasks = tasks_new()};
    engine->runtime.host.zone = g_strdup(host->zone);
    engine->runtime.host.log_identity = g_strdup(host->log_identity);
    engine->replicated = new_replicated_state(engine);
    engine->anomalies = anomalies_new(engine, records);
    engine->jobs = jobs_new(engine, records);
    return engine;
}

Engine *engine_new(const skep_host *host, const skep_engine_options *options, GError **error)
{
    g_auto(Records) records = {0};
    if (!records_load(host, &records, error) || !check_records(host, &records, error))
        return NULL;
    Engine *engine = assemble(host, options, &records);
    if (records.checkpoint != NULL &&
        !replicated_restore(engine->replicated, bytes_view(records.checkpoint), error)) {
        g_prefix_error(error, "the zone's checkpoint cannot be read: ");
        engine_free(engine);
        return NULL;
    }
    if (!freshness_begin(engine, error) || !follower_begin(engine, error)) {
        engine_free(engine);
        return NULL;
    }
    checkpoints_on_loaded(engine);
    missed_entries_on_snapshot(engine);
    if (engine->unproven.position < engine->replicated->last.position)
        engine->unproven = engine->replicated->last;
    engine_read_on(engine);
    outbox_join(engine);
    return engine;
}

void engine_free(Engine *engine)
{
    if (engine == NULL)
        return;
    writes_free(engine);
    leases_free(engine->leases);
    g_tree_unref(engine->known_tables);
    commands_free(engine);
    tasks_free(engine);
    file_scan_free(engine->file_scan);
    background_jobs_free(engine->background);
    g_ptr_array_unref(engine->background_claims);
    follower_free(engine);
    heartbeats_free(engine->heartbeats);
    health_free(engine->health);
    g_array_unref(engine->lag_times);
    jobs_free(engine->jobs);
    g_free(engine->waits);
    journal_free(engine->journal);
    checkpoints_free(engine->checkpoints);
    anomalies_free(engine->anomalies);
    recent_changes_free(engine->recent_changes);
    reservations_free(engine->reservations);
    inventory_requests_free(engine->inventories);
    outbox_free(engine->outbox);
    replicated_free(engine->replicated);
    barrier_free(engine->barrier);
    freshness_free(engine->freshness);
    missed_entries_free(engine->missed);
    folder_board_free(engine->runtime.board);
    left_out_folders_free(engine->runtime.left_out);
    g_tree_unref(engine->identity.incarnations);
    g_free(engine->stale_reason);
    g_free(engine->halt_reason);
    g_free((char *)engine->runtime.host.zone);
    g_free((char *)engine->runtime.host.log_identity);
    g_free(engine);
}

void engine_write(Engine *engine, const skep_session *session, skep_bytes request,
                  skep_result_fn done, void *argument)
{
    writes_submit(engine, session, request, done, argument);
    follower_on_write(engine);
}

void engine_command(Engine *engine, const char *command, const char *arguments, skep_result_fn done,
                    void *argument)
{
    commands_submit(engine, command, arguments, done, argument);
    pump(engine);
}

void engine_proposed(Engine *engine, uint64_t id, skep_status outcome)
{
    if (outcome == SKEP_OK) /* A zone whose backlog is full would not read its own entry. */
        barrier_on_told(engine, outbox_generation_of(engine, id));
    outbox_on_outcome(engine, id, outcome);
}

static gboolean contradicts(LogFingerprint known, LogFingerprint seen)
{
    return known.position == seen.position && known.digest != seen.digest;
}

static gboolean is_the_same_log(Engine *engine, LogFingerprint seen)
{
    if (contradicts(engine->replicated->last, seen) || contradicts(engine->unproven, seen) ||
        (engine->unproven.position != 0 && seen.position > engine->unproven.position))
        return FALSE;
    if (seen.position == engine->unproven.position)
        engine->unproven = (LogFingerprint){0};
    return TRUE;
}

static void take_entry(Engine *engine, guint64 position, skep_bytes entry)
{
    g_autoptr(GError) error = NULL;
    if (!replicated_take(engine->replicated, position, entry, &error))
        engine_halt(engine, "the entry at position %" G_GUINT64_FORMAT " cannot be read: %s",
                    position, error->message);
    if (engine->replicated->last.position != position)
        return;
    missed_entries_on_taken(engine);
    checkpoints_on_entry(engine, entry.size);
    check_membership(engine);
}

void engine_deliver(Engine *engine, uint64_t position, skep_bytes entry, uint64_t head)
{
    if (engine->halt_reason != NULL || engine->is_paused)
        return;
    engine->head = MAX(engine->head, MAX(head, position));
    if (!is_the_same_log(engine, log_fingerprint_of(position, entry)))
        engine_halt(engine, RESTORED_LOG);
    else if (!missed_entries_take_entry(engine, position, entry) &&
             position > engine->replicated->last.position &&
             !freshness_scan_log(engine, position, entry))
        take_entry(engine, position, entry);
    /* Once it knows the entries that are about to come, a job need not guard against them. */
    if (position < engine->head &&
        jobs_backlog_bytes(engine) <= engine->runtime.options.max_backlog_bytes)
        engine_wake_soon(engine);
    else
        pump(engine);
}

/* A zone that is here for the first time, and that no rule names, has missed nothing. */
static gboolean may_have_missed_changes(const Engine *engine, guint64 position_before)
{
    const skep_host *host = &engine->runtime.host;
    const Member *member = g_tree_lookup(engine->replicated->members, host->zone);
    gboolean joined_earlier =
        member != NULL && (member->incarnation != host->incarnation || !freshness_is_new(engine));
    return position_before > 0 || joined_earlier ||
           ruleset_names_zone(engine->replicated->rules, host->zone);
}

static gboolean replace_replicated_state(Engine *engine, skep_bytes snapshot)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ReplicatedState) old = engine->replicated;
    engine->replicated = new_replicated_state(engine);
    if (replicated_restore(engine->replicated, snapshot, &error))
        return TRUE;
    engine_halt(engine, "the order's snapshot cannot be read: %s", error->message);
    return FALSE;
}

static void go_on_after_snapshot(Engine *engine)
{
    missed_entries_on_snapshot(engine);
    outbox_on_snapshot(engine);
    jobs_on_snapshot(engine);
    leases_end_all(engine);
    writes_tick(engine); /* The snapshot may have granted a claim, after changes that it skips. */
    tasks_on_snapshot(engine);
    check_membership(engine);
    engine_read_on(engine);
    pump(engine);
}

static void on_state_rebuilt(Engine *engine, skep_bytes snapshot, gboolean is_whole)
{
    if (!replace_replicated_state(engine, snapshot))
        return;
    if (!is_whole)
        become_stale(engine, "was not given an entry of the order by its host");
    checkpoints_replace(engine);
    go_on_after_snapshot(engine);
}

void engine_compacted(Engine *engine, skep_bytes snapshot)
{
    if (engine->halt_reason != NULL || engine->is_paused ||
        missed_entries_take_snapshot(engine, snapshot))
        return;
    guint64 before = engine->replicated->last.position;
    if (!replace_replicated_state(engine, snapshot))
        return;
    LogFingerprint at = engine->replicated->last;
    if (at.position <= before) {
        engine_halt(engine, RESTORED_LOG);
        return;
    }
    if (engine->unproven.position < at.position)
        engine->unproven = (LogFingerprint){0};
    engine->head = MAX(engine->head, at.position);
    if (freshness_on_snapshot(engine))
        drop_old_work(engine);
    if (may_have_missed_changes(engine, before))
        become_stale(engine, "has lagged past the log's retention");
    checkpoints_request(engine);
    go_on_after_snapshot(engine);
}

static gboolean is_awaited_here(const Engine *engine, guint64 claim)
{
    return writes_await(engine, claim) || leases_has(engine, claim) || tasks_await(engine, claim) ||
           background_claims_owner(engine, claim) != NULL;
}

void engine_tick(Engine *engine)
{
    engine->wake_ms = 0;
    writes_tick(engine);
    if (engine->halt_reason == NULL) {
        missed_entries_tick(engine);
        outbox_tick(engine);
        claims_tick(engine, is_awaited_here);
        jobs_tick(engine);
        job_in_doubt_tick(engine);
        reservations_tick(engine);
        checkpoints_tick(engine);
    }
    pump(engine);
}

void task_run(skep_task *task)
{
    task->run(task);
}

void engine_task_done(Engine *engine, skep_task *task)
{
    task->finish(engine, task);
    pump(engine);
}
