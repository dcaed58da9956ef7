/* Adds, runs and ends jobs, and decides when each is tried again. */
#include "engine/jobs.h"

#include "engine/anomalies.h"
#include "engine/file_waits.h"
#include "engine/job_queues.h"
#include "engine/journal.h"
#include "engine/known_tables.h"
#include "engine/replay_barrier.h"
#include "engine/waits.h"

enum {
    FIRST_BACKOFF_MS = 50,
    LONGEST_BACKOFF_MS = 1000,
    JOB_WEIGHT = 1024, /* Roughly what a queued job takes besides its change. */
};

/* Ids of jobs that have no claim count down from here. */
#define FIRST_UNCLAIMED_ID G_MAXUINT64

static void make_ready(void *context, void *owner)
{
    struct Jobs *jobs = ((Engine *)context)->jobs;
    job_move_to(owner, &job_pool_of(jobs, owner)->ready);
}

static void release_held(Engine *engine)
{
    Job *job = NULL;
    while ((job = g_queue_peek_head(&engine->jobs->held)) != NULL)
        make_ready(engine, job);
}

struct Jobs *jobs_new(Engine *engine, Records *records)
{
    struct Jobs *jobs = g_new0(struct Jobs, 1);
    jobs->all = number_tree_new((GDestroyNotify)job_free);
    engine->waits = waits_new(jobs->all);
    jobs->lock_queue = lock_queue_new(make_ready, engine);
    jobs->running = g_ptr_array_new();
    jobs->backoff = (Backoff){.first = FIRST_BACKOFF_MS, .longest = LONGEST_BACKOFF_MS};
    jobs->next_unclaimed_id = FIRST_UNCLAIMED_ID;
    jobs->saved = g_steal_pointer(&records->progress);
    jobs->folder_claims = folder_claims_new();
    return jobs;
}

void jobs_free(struct Jobs *jobs)
{
    lock_queue_free(jobs->lock_queue);
    g_tree_unref(jobs->all);
    g_ptr_array_unref(jobs->running);
    g_tree_unref(jobs->saved);
    g_tree_unref(jobs->folder_claims);
    g_free(jobs);
}

static void finish_try(Engine *engine, skep_task *task);

static Job *add_job(Engine *engine, guint64 id, const JobKind *kind, Scope *scope, Ruleset *rules)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.task = {job_run, finish_try},
                 .id = id,
                 .kind = kind,
                 .work = g_malloc0(kind->size),
                 .known_head = engine->head,
                 .added_ms = engine_now(engine),
                 .link = {.data = job},
                 .backlog_link = {.data = job}};
    *job->work = (Work){&engine->runtime, engine->runtime.host.zone, g_tree_ref(scope),
                        .rules = ruleset_ref(rules)};
    g_tree_insert(engine->jobs->all, number_new(id), job);
    engine->jobs->added++;
    if (!job_has_trait(job, JOB_IS_UNQUEUED))
        job->lock = lock_request(engine->jobs->lock_queue, scope, job);
    return job;
}

Job *jobs_add_unclaimed(Engine *engine, const JobKind *kind, Scope *scope, Ruleset *rules)
{
    return add_job(engine, engine->jobs->next_unclaimed_id--, kind, scope, rules);
}

Job *jobs_add(Engine *engine, const JobKind *kind, const Claim *claim)
{
    Job *job = add_job(engine, claim->position, kind, claim->scope, claim->rules);
    job->removes_folders = replicated_claim_endangers_files(engine->replicated, claim);
    job->work->claim = claim->position;
    Progress *saved = g_tree_lookup(engine->jobs->saved, &claim->position);
    if (saved != NULL && saved->stage != STAGE_NONE) {
        job->work->progress = *saved;
        *saved = (Progress){STAGE_NONE};
        /* An earlier host may have died with a call on its way. */
        job->work->has_late_call = job->has_begun = TRUE;
    }
    return job;
}

static void add_to_backlog(Engine *engine, Job *job, gsize size)
{
    job->backlog_position = engine->replicated->last.position;
    job->weight = JOB_WEIGHT + size;
    engine->jobs->backlog_bytes += job->weight;
    g_queue_push_tail_link(&engine->jobs->backlog, &job->backlog_link);
}

Job *jobs_add_incoming(Engine *engine, const JobKind *kind, const Claim *claim, GBytes *change)
{
    if (jobs_saved_stage(engine, claim->position) == STAGE_DONE)
        return NULL;
    Job *job = jobs_add(engine, kind, claim);
    job->work->origin = g_strdup(claim->zone);
    job->work->agreed_at = engine->replicated->last.position;
    add_to_backlog(engine, job, g_bytes_get_size(change));
    return job;
}

void jobs_set_copying(Engine *engine, Job *job, const FileSteps *steps)
{
    FOR_EACH (const FileStep, step, steps) {
        job->waiting_files += step->added->len;
        FOR_EACH (const StepFile, file, step->added)
            job->waiting_bytes += file->bytes;
    }
    copying_jobs_add(&engine->jobs->copying, job, 1);
    job->copies_files = steps->len > 0;
    if (job->queue != NULL)
        make_ready(engine, job);
}

void jobs_set_bulk(Engine *engine, Job *job)
{
    job->copies_files = job->is_bulk = TRUE;
    if (job->queue != NULL)
        make_ready(engine, job);
}

void jobs_release_records(Engine *engine, const Job *job)
{
    if (anomalies_release(engine, job->id))
        release_held(engine);
}

void jobs_end(Engine *engine, Job *job)
{
    struct Jobs *jobs = engine->jobs;
    job_move_to(job, NULL);
    waits_release(engine, job);
    if (job->backlog_position != 0) {
        g_queue_unlink(&jobs->backlog, &job->backlog_link);
        jobs->backlog_bytes -= job->weight;
    }
    copying_jobs_add(&jobs->copying, job, -1);
    if (g_tree_lookup(engine->replicated->claims, &job->id) == NULL)
        folder_board_release(engine->runtime.board, job->id);
    jobs_release_records(engine, job);
    if (job->lock != NULL)
        lock_release(jobs->lock_queue, job->lock);
    guint64 id = job->id;
    g_tree_remove(jobs->all, &id);
}

Stage jobs_saved_stage(const Engine *engine, guint64 claim)
{
    const Progress *saved = g_tree_lookup(engine->jobs->saved, &claim);
    return saved != NULL ? saved->stage : STAGE_NONE;
}

gboolean jobs_cancel(Engine *engine, guint64 claim)
{
    Job *job = jobs_find(engine, claim);
    if (job != NULL && job->has_begun)
        return FALSE;
    if (job != NULL)
        jobs_end(engine, job);
    return TRUE;
}

gboolean jobs_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state)
{
    Job *job = jobs_find(engine, claim->position);
    if (job == NULL)
        return FALSE;
    job->claim_state = state;
    g_atomic_int_set(&job->work->abandoned, 1);
    if (state == CLAIM_EXPIRED)
        add_to_backlog(engine, job, 0);
    if (!job->is_running)
        (job->kind->on_claim_ended ?: jobs_end)(engine, job);
    return TRUE;
}

/* Whether a later claim may move or delete its folders. Entries yet to be taken may hold one. */
static gboolean is_contested(const Engine *engine, const Job *job)
{
    return folder_claims_follow(engine->jobs->folder_claims, job->id, job->work->scope) ||
           engine->is_paused || engine->replicated->last.position < engine->head;
}

void jobs_on_folder_claim(Engine *engine, const Claim *claim)
{
    folder_claims_add(engine->jobs->folder_claims, claim);
    FOR_EACH (Job, job, engine->jobs->running) {
        if (scope_conflicts(job->work->scope, claim->scope))
            g_atomic_int_set(&job->work->contested, 1);
    }
}

static gboolean job_exists(Engine *engine, guint64 id)
{
    return jobs_find(engine, id) != NULL;
}

void jobs_on_snapshot(Engine *engine)
{
    g_autoptr(GPtrArray) all = tree_values(engine->jobs->all);
    FOR_EACH (Job, job, all) {
        if (!job_has_trait(job, JOB_HOLDS_CLAIM) || job->claim_state != CLAIM_OPEN ||
            g_tree_lookup(engine->replicated->claims, &job->id) != NULL)
            continue;
        job->claim_state = CLAIM_LOST;
        g_atomic_int_set(&job->work->abandoned, 1);
        if (!job->is_running)
            jobs_end(engine, job);
    }
    anomalies_release_orphans(engine, job_exists);
    release_held(engine);
}

void jobs_drop_backlog(Engine *engine)
{
    g_autoptr(GPtrArray) all = tree_values(engine->jobs->all);
    FOR_EACH (Job, job, all) {
        if (job->backlog_position != 0 && !job->has_run)
            jobs_end(engine, job);
    }
}

void jobs_back_off(Engine *engine, Job *job)
{
    struct Jobs *jobs = engine->jobs;
    gboolean waits = waits_take(engine, job);
    job_move_to(job, waits ? &jobs->backing_off : &jobs->held);
    if (waits || jobs->backoff_until_ms != 0)
        return;
    runtime_log_write(&engine->runtime, jobs->backoff.last == 0 ? SKEP_LOG_WARNING : SKEP_LOG_DEBUG,
                      job->work->claim, "will try again: %s", job->work->error->message);
    jobs->backoff_until_ms = engine_now(engine) + backoff_next(&jobs->backoff);
    engine_wake_by(engine, jobs->backoff_until_ms);
}

static void note_saved(struct Jobs *jobs, guint64 claim)
{
    if (g_tree_lookup(jobs->saved, &claim) == NULL)
        g_tree_insert(jobs->saved, number_new(claim), g_new0(Progress, 1));
}

/* The last first, so that none of them gets its locks on the way. */
void jobs_end_followers(Engine *engine, const Job *job)
{
    for (guint64 i = job->work->progress.joined; i-- > 0;) {
        guint64 claim = ((const Work *)job->work->followers->pdata[i])->claim;
        note_saved(engine->jobs, claim);
        jobs_end(engine, jobs_find(engine, claim));
    }
}

void jobs_hold(Engine *engine, Job *job)
{
    job_move_to(job, &engine->jobs->held);
    engine_wake_soon(engine);
}

void jobs_requeue(Engine *engine, Job *job)
{
    if (job->queue != NULL || job->has_run)
        make_ready(engine, job);
}

gboolean jobs_retry_if_failed(Engine *engine, Job *job)
{
    if (job->work->awaits_files)
        file_waits_take(engine, job);
    if (job->work->awaits_files || job->work->awaits_barrier)
        jobs_hold(engine, job);
    else if (job->has_failed && error_status(job->work->error) == SKEP_INVALID)
        engine_halt(engine, "the change of claim %" G_GUINT64_FORMAT " cannot be read: %s", job->id,
                    job->work->error->message);
    else if (job->has_failed && !job_has_trait(job, JOB_IS_UNQUEUED))
        jobs_back_off(engine, job);
    else
        return FALSE;
    return TRUE;
}

static void tell_barrier(Engine *engine, const Job *job)
{
    const Work *work = job->work;
    if (work->awaits_barrier)
        barrier_await(engine);
    if (job->has_failed)
        return;
    /* An old in-doubt record would take what has been done since for a late call. */
    if (job->kind->rewrites != NULL ? job->kind->rewrites(work) : work->in_doubt->len > 0)
        barrier_on_rewritten(engine, work->scope, work->in_doubt);
    else if (job_has_trait(job, JOB_APPLIES_CHANGE))
        barrier_on_applied(engine, work->scope, job->removes_folders);
}

static void finish_try(Engine *engine, skep_task *task)
{
    struct Jobs *jobs = engine->jobs;
    Job *job = (Job *)task;
    job->is_running = FALSE;
    job_pool_of(jobs, job)->running--;
    g_ptr_array_remove_fast(jobs->running, job);
    job->has_failed = job->work->error != NULL;
    waits_count_refusal(engine, job);
    journal_take(engine, g_steal_pointer(&job->touched));
    engine->is_unreachable = job->work->is_unreachable;
    if (!job->has_failed && !job_has_trait(job, JOB_SENDS_REQUEST))
        backoff_reset(&jobs->backoff);
    tell_barrier(engine, job);
    anomalies_collect(engine, job->work, !job->has_failed);
    job->kind->finish(engine, job);
}

gboolean jobs_start(Engine *engine, Job *job)
{
    struct Jobs *jobs = engine->jobs;
    if (!anomalies_lend(engine, job->work, job->id))
        return FALSE;
    job_move_to(job, NULL);
    if (!job->has_begun)
        job->first_began_ms = engine_now(engine);
    job->is_running = job->has_begun = job->has_run = TRUE;
    job_pool_of(jobs, job)->running++;
    g_ptr_array_add(jobs->running, job);
    if (job->work->claim != 0)
        note_saved(jobs, job->id);
    if (job->kind->prepare != NULL)
        job->kind->prepare(engine, job);
    if (!job_has_trait(job, JOB_LEAVES_TABLES))
        known_tables_forget(engine, job->work->scope);
    g_clear_error(&job->work->error);
    job->touched = journal_lend(engine);
    job->began_ms = engine_now(engine);
    job->work->gives_up |= job->wait.gives_up_before != 0;
    job->work->fingerprint = engine->replicated->last;
    job->work->awaits_barrier = job->work->awaits_files = FALSE;
    job->work->file_options = file_waits_options(engine, job);
    const skep_host *host = &engine->runtime.host;
    job->work->unix_ms = host->unix_ms != NULL ? host->unix_ms(host->context) : 0;
    job->work->has_direct_writers = engine->has_direct_writers;
    job->work->is_stale = engine->stale_reason != NULL;
    g_atomic_int_set(&job->work->contested, is_contested(engine, job));
    engine->runtime.host.run(engine->runtime.host.context, &job->task);
    return TRUE;
}

static void forget_old_folder_claims(Engine *engine)
{
    guint64 oldest = G_MAXUINT64;
    GTree *holders[] = {engine->jobs->all, engine->replicated->claims};
    for (guint i = 0; i < G_N_ELEMENTS(holders); i++) {
        if (g_tree_nnodes(holders[i]) > 0)
            oldest = MIN(oldest, number_key(g_tree_node_first(holders[i])));
    }
    folder_claims_forget_through(engine->jobs->folder_claims, oldest);
}

static gboolean is_idle(const Pool *pool)
{
    return pool->running + pool->ready.length == 0;
}

static void review_waiting(Engine *engine)
{
    const struct Jobs *jobs = engine->jobs;
    g_autoptr(GPtrArray) delayed = waits_review(
        engine, is_idle(&jobs->others) && is_idle(&jobs->copies) && is_idle(&jobs->bulk));
    FOR_EACH (Job, job, delayed) {
        g_autofree char *delay = jobs_explain_delay(engine, job->id);
        g_autoptr(GError) cause = NULL;
        error_set(&cause, SKEP_CONFLICT, "%s", delay);
        job->kind->report_delay(engine, job, cause);
    }
    for (GList *link = engine->jobs->backing_off.head, *next = NULL; link != NULL; link = next) {
        Job *job = link->data;
        next = link->next;
        if (job->wait.next_try_ms <= engine_now(engine))
            make_ready(engine, job);
        else
            engine_wake_by(engine, job->wait.next_try_ms);
    }
}

void jobs_tick(Engine *engine)
{
    struct Jobs *jobs = engine->jobs;
    if (jobs->backoff_until_ms > engine_now(engine))
        engine_wake_by(engine, jobs->backoff_until_ms);
    else
        jobs->backoff_until_ms = 0;
    review_waiting(engine);
    release_held(engine);
    forget_old_folder_claims(engine);
}

gboolean jobs_has(const Engine *engine, guint64 claim)
{
    return jobs_find(engine, claim) != NULL;
}

GTree *jobs_saved_progress(const Engine *engine)
{
    return engine->jobs->saved;
}
