#include "engine/jobs.h"

#include "engine/applied.h"
#include "engine/fence.h"
#include "engine/findings.h"
#include "engine/folder_claims.h"
#include "engine/journal.h"
#include "engine/outbox.h"
#include "engine/polls.h"
#include "engine/waits.h"
#include "repair/unit.h"
#include "work/commit.h"

enum {
    FIRST_BACKOFF_MS = 50,
    LONGEST_BACKOFF_MS = 1000,
    WRITES_PER_WORKER = 8, /* Clients wait for writes, so more of them may run at once. */
    MAX_FOLLOWERS = 256,
    READING_KEEPS_MS = 500, /* Writes that take no claim may change what was read ahead. */
    JOB_WEIGHT = 1024,      /* Roughly what a queued job takes besides its change. */
};

/* Ids of jobs that have no claim count down from here. */
#define FIRST_UNCLAIMED_ID G_MAXUINT64

typedef struct {
    GQueue ready;
    guint running;
} Pool;

struct Jobs {
    GTree *all; /* By id. */
    LockQueue *lock_queue;
    Pool writes;
    Pool others;
    Pool retries;   /* Of the jobs that wait: a refusal may take the metastore long. */
    GQueue resting; /* Those, between their tries. */
    GQueue held;    /* Their turn has come, but they wait for something else. */
    GPtrArray *running;
    GQueue owed; /* By position. */
    guint64 backlog_bytes;
    guint64 backoff_until_ms; /* After a failure, only clients' writes start until then. */
    Backoff backoff;
    guint64 next_unclaimed_id;
    GTree *saved; /* Claim to the Progress that was loaded, or to one of STAGE_NONE. */
    FolderClaims *folder_claims;
    Holds *holds;
    struct Waits *waits;
    guint64 added; /* How many jobs there have been. */
    OwnWriteListener listener;
};

static Pool *pool_of(struct Jobs *jobs, const Job *job)
{
    if (job_is_waiting(job))
        return &jobs->retries;
    gboolean is_awaited =
        job->kind == JOB_EXECUTE || job->kind == JOB_READ_AHEAD || job->kind == JOB_TELL_HOLDINGS;
    return is_awaited ? &jobs->writes : &jobs->others;
}

static void move_to(Job *job, GQueue *queue)
{
    if (job->queue != NULL)
        g_queue_unlink(job->queue, &job->link);
    job->queue = queue;
    if (queue != NULL)
        g_queue_push_tail_link(queue, &job->link);
}

static void make_ready(void *context, void *owner)
{
    struct Jobs *jobs = ((Engine *)context)->jobs;
    move_to(owner, &pool_of(jobs, owner)->ready);
}

static void release_held(Engine *engine)
{
    Job *job = NULL;
    while ((job = g_queue_peek_head(&engine->jobs->held)) != NULL)
        make_ready(engine, job);
}

struct Jobs *jobs_new(Engine *engine, Records *records, OwnWriteListener listener)
{
    struct Jobs *jobs = g_new0(struct Jobs, 1);
    jobs->all = number_tree_new((GDestroyNotify)job_free);
    jobs->lock_queue = lock_queue_new(make_ready, engine);
    jobs->running = g_ptr_array_new();
    jobs->backoff = (Backoff){.first = FIRST_BACKOFF_MS, .longest = LONGEST_BACKOFF_MS};
    jobs->next_unclaimed_id = FIRST_UNCLAIMED_ID;
    jobs->saved = g_steal_pointer(&records->progress);
    jobs->folder_claims = folder_claims_new();
    jobs->holds = holds_new();
    jobs->listener = listener;
    jobs->waits = waits_new();
    return jobs;
}

void jobs_free(struct Jobs *jobs)
{
    lock_queue_free(jobs->lock_queue);
    g_tree_unref(jobs->all);
    g_ptr_array_unref(jobs->running);
    g_tree_unref(jobs->saved);
    g_tree_unref(jobs->folder_claims);
    g_tree_unref(jobs->holds);
    g_free(jobs->waits);
    g_free(jobs);
}

static Job *find_job(const Engine *engine, guint64 id)
{
    return g_tree_lookup(engine->jobs->all, &id);
}

static void finish_try(Engine *engine, skep_task *task);

static Job *add_job(Engine *engine, guint64 id, JobKind kind, Scope *scope)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.task = {job_run, finish_try},
                 .id = id,
                 .kind = kind,
                 .known_head = engine->head,
                 .added_ms = engine_now(engine),
                 .work = {.runtime = &engine->runtime, .scope = g_tree_ref(scope)},
                 .link = {.data = job},
                 .owed_link = {.data = job}};
    g_tree_insert(engine->jobs->all, number_new(id), job);
    engine->jobs->added++;
    return job;
}

static Job *add_claim_job(Engine *engine, const Claim *claim, JobKind kind)
{
    Job *job = add_job(engine, claim->position, kind, claim->scope);
    job->displaces = replicated_claim_endangers_files(engine->replicated, claim);
    job->task_id = value_field_u64(claim->terms, CLAIM_TASK);
    job->work.claim = claim->position;
    job->work.rules = ruleset_ref(claim->rules);
    Progress *saved = g_tree_lookup(engine->jobs->saved, &claim->position);
    if (saved != NULL && saved->stage != STAGE_NONE) {
        /* An earlier host may have died with a call on its way. */
        job->work.progress =
            (Progress){saved->stage, g_steal_pointer(&saved->before), saved->joined,
                       g_steal_pointer(&saved->statistics), g_steal_pointer(&saved->repairs)};
        job->work.has_late_call = TRUE;
        job->has_begun = TRUE;
        saved->stage = STAGE_NONE;
    }
    job->lock = lock_request(engine->jobs->lock_queue, claim->scope, job);
    return job;
}

static gboolean is_of_another_zone(const Job *job)
{
    return job->kind == JOB_APPLY || job->kind == JOB_RECONCILE;
}

static void owe(Engine *engine, Job *job)
{
    job->owed_since = engine->replicated->last.position;
    job->weight = JOB_WEIGHT + (is_of_another_zone(job) ? g_bytes_get_size(job->work.change) : 0);
    engine->jobs->backlog_bytes += job->weight;
    g_queue_push_tail_link(&engine->jobs->owed, &job->owed_link);
}

static void release_doubts(Engine *engine, const Job *job)
{
    if (findings_release(engine, job->id))
        release_held(engine);
}

static void end_job(Engine *engine, Job *job)
{
    struct Jobs *jobs = engine->jobs;
    move_to(job, NULL);
    waits_release(engine, job, jobs->all);
    if (job->owed_since != 0) {
        g_queue_unlink(&jobs->owed, &job->owed_link);
        jobs->backlog_bytes -= job->weight;
    }
    release_doubts(engine, job);
    if (job->lock != NULL)
        lock_release(jobs->lock_queue, job->lock);
    guint64 id = job->id;
    g_tree_remove(jobs->all, &id);
}

static Stage saved_stage(const Engine *engine, guint64 claim)
{
    const Progress *saved = g_tree_lookup(engine->jobs->saved, &claim);
    return saved != NULL ? saved->stage : STAGE_NONE;
}

/* Takes `submission`. */
static void add_own_job(Engine *engine, const Claim *claim, JobKind kind, Submission *submission)
{
    Work *work = &add_claim_job(engine, claim, kind)->work;
    work->submission = submission;
    if (submission != NULL)
        work->commit = commit_of(claim, engine->replicated->pointers);
}

void jobs_read_ahead(Engine *engine, Scope *scope, Submission *submission)
{
    struct Jobs *jobs = engine->jobs;
    /* A doubt may be kept for a job that is yet to be queued, and that would wait behind this. */
    if (g_tree_nnodes(jobs->all) > 0 || findings_have_doubts(engine))
        return;
    Job *job = add_job(engine, jobs->next_unclaimed_id--, JOB_READ_AHEAD, scope);
    job->work.submission = submission_ref(submission);
    job->work.rules = ruleset_ref(engine->replicated->rules);
    job->lock = lock_request(jobs->lock_queue, scope, job);
    submission->ahead.job_number = jobs->added;
    submission->ahead.rules_version = engine->replicated->rules->version;
    submission->ahead.began_ms = engine_now(engine);
    jobs_pump(engine);
}

void jobs_execute(Engine *engine, const Claim *claim, Submission *submission)
{
    const ReadAhead *ahead = &submission->ahead;
    gboolean is_fresh = ahead->job_number == engine->jobs->added &&
                        ahead->rules_version == claim->rules->version &&
                        engine_now(engine) < ahead->began_ms + READING_KEEPS_MS;
    add_own_job(engine, claim, JOB_EXECUTE, submission_ref(submission));
    find_job(engine, claim->position)->work.may_use_ahead = is_fresh;
}

void jobs_read_reference(Engine *engine, const Claim *claim, Value *unit, ReferenceRead made)
{
    Job *job = add_claim_job(engine, claim, JOB_READ_REFERENCE);
    job->work.unit = unit;
    job->work.lacking = incomplete_list_missing(engine->replicated->incomplete, claim->scope,
                                                engine->runtime.host.zone);
    job->reference_read = made;
}

void jobs_tell_holdings(Engine *engine, const Claim *claim)
{
    Job *job = add_job(engine, engine->jobs->next_unclaimed_id--, JOB_TELL_HOLDINGS, claim->scope);
    job->asked_by = claim->position;
    job->work.question = value_copy(value_field(claim->terms, CLAIM_QUESTION));
    job->work.rules = ruleset_ref(claim->rules);
    job->lock = lock_request(engine->jobs->lock_queue, claim->scope, job);
}

void jobs_recover(Engine *engine, const Claim *claim)
{
    Submission *commit = commit_submission(claim->terms, engine->runtime.host.connector->protocol);
    Stage stage = saved_stage(engine, claim->position);
    if (stage == STAGE_EXECUTING)
        add_own_job(engine, claim, JOB_PUBLISH, commit);
    else if (stage == STAGE_NONE && commit != NULL && claim->rank != claim->position &&
             find_job(engine, claim->position) == NULL)
        add_own_job(engine, claim, JOB_EXECUTE, commit);
    else
        submission_unref(commit);
}

gboolean jobs_cancel(Engine *engine, guint64 claim)
{
    Job *job = find_job(engine, claim);
    if (job != NULL && job->has_begun)
        return FALSE;
    if (job != NULL)
        end_job(engine, job);
    return TRUE;
}

/* For the job of a claim of this zone's that has ended, once it is not running. */
static void conclude_own(Engine *engine, Job *job)
{
    if (job->claim_state != CLAIM_EXPIRED || job->work.progress.stage != STAGE_EXECUTING) {
        end_job(engine, job);
        return;
    }
    gboolean has_lock = job->queue != NULL || job->has_run;
    job->kind = JOB_UNDO;
    if (has_lock)
        make_ready(engine, job);
}

void jobs_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state, GBytes *change)
{
    Job *job = find_job(engine, claim->position);
    if (job != NULL) {
        job->claim_state = state;
        g_atomic_int_set(&job->work.abandoned, 1);
        if (state == CLAIM_EXPIRED)
            owe(engine, job);
        if (!job->is_running)
            conclude_own(engine, job);
    } else if (change != NULL && saved_stage(engine, claim->position) != STAGE_DONE) {
        gboolean is_reference = value_field(claim->terms, CLAIM_TASK) != NULL;
        if (is_reference && engine_is_own_zone(engine, claim->zone))
            return;
        job = add_claim_job(engine, claim, is_reference ? JOB_RECONCILE : JOB_APPLY);
        job->work.change = g_bytes_ref(change);
        job->work.origin = g_strdup(claim->zone);
        job->work.agreed_at = engine->replicated->last.position;
        owe(engine, job);
    } else if (change != NULL && value_field(claim->terms, CLAIM_TASK) == NULL) {
        applied_add(engine, claim->scope, claim->rules, change, 0);
    }
}

/* Entries that it has not taken yet may hold such a claim too. */
static gboolean is_contested(const Engine *engine, const Job *job)
{
    return folder_claims_follow(engine->jobs->folder_claims, job->id, job->work.scope) ||
           engine->is_paused || engine->replicated->last.position < engine->head;
}

void jobs_on_displacing_claim(Engine *engine, const Claim *claim)
{
    folder_claims_add(engine->jobs->folder_claims, claim);
    FOR_EACH (Job, job, engine->jobs->running) {
        if (scope_conflicts(job->work.scope, claim->scope))
            g_atomic_int_set(&job->work.contested, 1);
    }
}

static gboolean job_exists(Engine *engine, guint64 id)
{
    return find_job(engine, id) != NULL;
}

void jobs_on_jump(Engine *engine)
{
    g_autoptr(GPtrArray) all = tree_values(engine->jobs->all);
    FOR_EACH (Job, job, all) {
        gboolean is_own = job->kind == JOB_EXECUTE || job->kind == JOB_PUBLISH;
        if (!is_own || job->claim_state != CLAIM_OPEN ||
            g_tree_lookup(engine->replicated->claims, &job->id) != NULL)
            continue;
        job->claim_state = CLAIM_LOST;
        g_atomic_int_set(&job->work.abandoned, 1);
        if (!job->is_running)
            end_job(engine, job);
    }
    findings_release_orphans(engine, job_exists);
    release_held(engine);
}

void jobs_drop_backlog(Engine *engine)
{
    g_autoptr(GPtrArray) all = tree_values(engine->jobs->all);
    FOR_EACH (Job, job, all) {
        if (job->owed_since != 0 && !job->has_run)
            end_job(engine, job);
    }
}

static void rest(Engine *engine, Job *job)
{
    struct Jobs *jobs = engine->jobs;
    gboolean waits = waits_take(engine, job);
    move_to(job, waits ? &jobs->resting : &jobs->held);
    if (waits || jobs->backoff_until_ms != 0)
        return;
    runtime_log_write(&engine->runtime, jobs->backoff.last == 0 ? SKEP_LOG_WARNING : SKEP_LOG_DEBUG,
                      job->work.claim, "will try again: %s", job->work.error->message);
    jobs->backoff_until_ms = engine_now(engine) + backoff_next(&jobs->backoff);
    engine_wake_by(engine, jobs->backoff_until_ms);
}

/* The job keeps its turn until its claim ends, for its write may yet have to be undone. */
static void finish_own_try(Engine *engine, Job *job)
{
    const OwnWriteListener *listener = &engine->jobs->listener;
    if (job->has_failed && job->work.was_sent)
        job->kind = JOB_PUBLISH;
    gboolean must_go_on =
        job->kind == JOB_PUBLISH || (job->work.commit.is_inherited && !job->work.commit.is_stale);
    if (job->has_failed && must_go_on) {
        listener->stalled(engine, &job->work);
        if (job->claim_state == CLAIM_OPEN)
            rest(engine, job);
    } else {
        waits_release(engine, job, engine->jobs->all);
        if (job->claim_state == CLAIM_OPEN)
            release_doubts(engine, job);
        (job->has_failed ? listener->refused : listener->published)(engine, &job->work);
        job->has_failed = FALSE;
    }
    if (job->claim_state != CLAIM_OPEN)
        conclude_own(engine, job);
}

static void note_saved(struct Jobs *jobs, guint64 claim)
{
    if (g_tree_lookup(jobs->saved, &claim) == NULL)
        g_tree_insert(jobs->saved, number_new(claim), g_new0(Progress, 1));
}

/* What a transfer only adds was in nobody's read, and would crowd out the rest. */
static gboolean has_replaced_any(const Work *repair)
{
    if (repair->progress.repairs == NULL || repair->first_plan == NULL)
        return FALSE;
    FOR_EACH (const Step, step, repair->first_plan) {
        if (step->before.key != NULL)
            return TRUE;
    }
    return FALSE;
}

static void note_applied(Engine *engine, const Job *job)
{
    if (job->kind == JOB_RECONCILE && has_replaced_any(&job->work))
        applied_add(engine, job->work.scope, job->work.rules, job->work.progress.repairs,
                    job->first_began_ms);
    for (guint64 i = 0; job->kind == JOB_APPLY && i <= job->work.progress.joined; i++) {
        const Work *work = i == 0 ? &job->work : job->work.followers->pdata[i - 1];
        applied_add(engine, work->scope, work->rules, work->change, job->first_began_ms);
    }
}

/* The last first, so that none of them gets its turn on the way. */
static void end_followers(Engine *engine, const Job *job)
{
    for (guint64 i = job->work.progress.joined; i-- > 0;) {
        guint64 claim = ((const Work *)job->work.followers->pdata[i])->claim;
        note_saved(engine->jobs, claim);
        end_job(engine, find_job(engine, claim));
    }
}

static void propose_answer(Engine *engine, const Job *job, GBytes *answer)
{
    outbox_propose(engine, PROPOSAL_ANSWER,
                   fields("uvvv", job->asked_by ?: job->id, value_new_bytes(answer),
                          value_copy(job->work.gaps), value_new_bytes(job->work.actions)),
                   NULL, NULL);
}

static void finish_try(Engine *engine, skep_task *task)
{
    struct Jobs *jobs = engine->jobs;
    Job *job = (Job *)task;
    job->is_running = FALSE;
    pool_of(jobs, job)->running--;
    g_ptr_array_remove_fast(jobs->running, job);
    job->has_failed = job->work.error != NULL;
    waits_count_refusal(engine, job);
    journal_take(engine, g_steal_pointer(&job->touched));
    engine->is_unreachable = job->work.is_unreachable;
    if (!job->has_failed && job->kind != JOB_EXECUTE)
        backoff_reset(&jobs->backoff);
    fence_on_try_ended(engine, job);
    findings_collect(engine, &job->work, !job->has_failed);

    if (job->kind == JOB_EXECUTE || job->kind == JOB_PUBLISH) {
        finish_own_try(engine, job);
    } else if (job->kind == JOB_READ_REFERENCE) {
        job->reference_read(engine, &job->work);
        end_job(engine, job);
    } else if (job->kind == JOB_TELL_HOLDINGS && !job->work.is_unreachable) {
        propose_answer(engine, job, job->work.answer);
        end_job(engine, job);
    } else if (job->work.awaits_files || job->work.awaits_fence || job->kind == JOB_TELL_HOLDINGS) {
        move_to(job, &jobs->held);
        engine_wake_soon(engine);
    } else if (job->has_failed && error_status(job->work.error) == SKEP_INVALID) {
        engine_halt(engine, "the change of claim %" G_GUINT64_FORMAT " cannot be read: %s", job->id,
                    job->work.error->message);
    } else if (job->has_failed && job->kind != JOB_LOOK) {
        rest(engine, job);
    } else {
        guint64 ended = job->has_failed ? 0 : job->ending_doubt;
        if (job->work.answer != NULL)
            propose_answer(engine, job, job->work.answer);
        note_applied(engine, job);
        end_followers(engine, job);
        end_job(engine, job);
        findings_end_doubt(engine, ended);
    }
}

static void lend_followers(Job *job)
{
    g_clear_pointer(&job->work.followers, g_ptr_array_unref);
    job->work.followers = g_ptr_array_new();
    g_autoptr(GPtrArray) next = lock_followers(job->lock, MAX_FOLLOWERS);
    FOR_EACH (Job, follower, next) {
        /* Each change waits for its own files. */
        if (follower->kind != JOB_APPLY || ruleset_copies_files(job->work.rules) ||
            follower->work.rules->version != job->work.rules->version ||
            follower->work.rules->format != job->work.rules->format)
            break;
        g_ptr_array_add(job->work.followers, &follower->work);
    }
}

static void start(Engine *engine, Job *job)
{
    struct Jobs *jobs = engine->jobs;
    move_to(job, NULL);
    if (!job->has_begun)
        job->first_began_ms = engine_now(engine);
    job->is_running = job->has_begun = job->has_run = TRUE;
    pool_of(jobs, job)->running++;
    g_ptr_array_add(jobs->running, job);
    if (job->work.claim != 0)
        note_saved(jobs, job->id);
    if (job->kind == JOB_APPLY)
        lend_followers(job);
    if (job->kind == JOB_EXECUTE)
        applied_lend(engine, &job->work);
    g_clear_error(&job->work.error);
    job->touched = journal_lend(engine);
    job->began_ms = engine_now(engine);
    job->work.gives_up |= job->wait.gives_up_before != 0;
    job->work.fingerprint = engine->replicated->last;
    job->work.turnover = fence_turnover(engine);
    job->work.awaits_fence = FALSE;
    job->work.is_stale = engine->stale_reason != NULL;
    g_atomic_int_set(&job->work.contested, is_contested(engine, job));
    engine->runtime.host.run(engine->runtime.host.context, &job->task);
}

static void pump_pool(Engine *engine, Pool *pool, guint limit)
{
    Job *job = NULL;
    while (pool->running < limit && (job = g_queue_peek_head(&pool->ready)) != NULL) {
        /* Until the zone has joined, an earlier host's change for the claim may still land. */
        gboolean is_own = job->kind == JOB_EXECUTE || job->kind == JOB_PUBLISH;
        gboolean is_held = job->displaces && !job->has_begun &&
                           holds_conflict(engine->jobs->holds, job->work.scope);
        if (job->asked_by != 0 && g_tree_lookup(engine->replicated->claims, &job->asked_by) == NULL)
            end_job(engine, job);
        else if ((is_own && !engine->has_joined) || is_held || fence_holds(engine, job) ||
                 (job->kind == JOB_EXECUTE && !polls_conclude(engine, &job->work)) ||
                 !findings_lend(engine, &job->work, job->id))
            move_to(job, &engine->jobs->held);
        else
            start(engine, job);
    }
}

void jobs_pump(Engine *engine)
{
    struct Jobs *jobs = engine->jobs;
    if (!engine_may_work(engine))
        return;
    pump_pool(engine, &jobs->writes, engine->runtime.options.workers * WRITES_PER_WORKER);
    if (jobs->backoff_until_ms != 0)
        return;
    pump_pool(engine, &jobs->others, engine->runtime.options.workers);
    pump_pool(engine, &jobs->retries, (engine->runtime.options.workers + 1) / 2);
}

/* A look needs no turn: whoever works on a doubt's objects has the doubt, and keeps it true. */
static void look_at_doubts(Engine *engine)
{
    const Doubt *doubt = NULL;
    while ((doubt = findings_next_due(engine)) != NULL) {
        Job *job = add_job(engine, engine->jobs->next_unclaimed_id--, JOB_LOOK, doubt->scope);
        job->ending_doubt = doubt->settles_ms <= engine_now(engine) ? doubt->claim : 0;
        job->work.refusals = doubt->refusals;
        job->work.gives_up = doubt->fault != NULL && engine_now(engine) - doubt->fault_since_ms >=
                                                         engine->runtime.options.patience_ms;
        job->work.rules = ruleset_ref(engine->replicated->rules);
        if (engine_may_work(engine) && findings_lend(engine, &job->work, job->id))
            start(engine, job);
        else
            end_job(engine, job);
    }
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

/* Another zone's repair unit keeps its place all the same: only its own try can save that it is
 * done. */
static void fail_unit(Engine *engine, Job *job)
{
    g_autofree char *delay = jobs_explain_delay(engine, job->id);
    g_autoptr(GError) error = NULL;
    error_set(&error, SKEP_CONFLICT, "%s", delay);
    if (job->kind == JOB_RECONCILE) {
        g_autoptr(GBytes) answer = answer_with_error(error);
        propose_answer(engine, job, answer);
        return;
    }
    job->work.error = g_steal_pointer(&error);
    job->has_begun = TRUE; /* So that its round does not cancel it. */
    job->reference_read(engine, &job->work);
    end_job(engine, job);
}

static void tend_waiting(Engine *engine)
{
    g_autoptr(GPtrArray) units = waits_review(engine, engine->jobs->all);
    FOR_EACH (Job, unit, units)
        fail_unit(engine, unit);
    for (GList *link = engine->jobs->resting.head, *next = NULL; link != NULL; link = next) {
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
    tend_waiting(engine);
    release_held(engine);
    look_at_doubts(engine);
    forget_old_folder_claims(engine);
}

OwnJobState jobs_state_of(const Engine *engine, guint64 claim)
{
    const Job *job = find_job(engine, claim);
    if (job == NULL)
        return OWN_JOB_NONE;
    return !job->has_begun ? OWN_JOB_QUEUED : job->has_failed ? OWN_JOB_STALLED : OWN_JOB_WORKING;
}

char *jobs_explain_delay(const Engine *engine, guint64 claim)
{
    const Job *job = find_job(engine, claim);
    const Job *ahead = job != NULL ? find_job(engine, job->behind) : NULL;
    return ahead != NULL && job_is_waiting(ahead) ? waits_explain(engine, ahead) : NULL;
}

gboolean jobs_only_wait(const Engine *engine)
{
    return engine->jobs->others.running + engine->jobs->others.ready.length == 0;
}

guint64 jobs_count_owed(const Engine *engine)
{
    guint64 count = engine->jobs->owed.length;
    FOR_EACH_NODE (node, engine->replicated->claims) {
        const Job *job = find_job(engine, number_key(node));
        count += job != NULL && job->kind == JOB_PUBLISH ? 1 : 0;
    }
    return count;
}

guint64 jobs_owed_ms(const Engine *engine)
{
    const Job *oldest = g_queue_peek_head(&engine->jobs->owed);
    return oldest != NULL ? engine_now(engine) - oldest->added_ms : 0;
}

guint64 jobs_backlog_bytes(const Engine *engine)
{
    return engine->jobs->backlog_bytes;
}

gboolean jobs_done_through(const Engine *engine, guint64 position)
{
    const Job *oldest = g_queue_peek_head(&engine->jobs->owed);
    return oldest == NULL || oldest->owed_since > position;
}

Holds *jobs_holds(const Engine *engine)
{
    return engine->jobs->holds;
}

struct Waits *jobs_waits(const Engine *engine)
{
    return engine->jobs->waits;
}

GTree *jobs_saved_progress(const Engine *engine)
{
    return engine->jobs->saved;
}
