/* Joins queued changes into one apply, and gives up a waiting change that a drop makes needless. */
#include "engine/job_kinds.h"

#include "apply/folder_actions.h"
#include "apply/leftovers.h"
#include "apply/marks.h"
#include "engine/anomalies.h"
#include "engine/inventory_requests.h"
#include "engine/jobs.h"
#include "engine/recent_changes.h"
#include "engine/replay_barrier.h"
#include "engine/waits.h"
#include "work/replica/apply.h"
#include "work/replica/files.h"

#define TAKEN_TWICE                                                                                \
    "another zone has dropped or renamed it, and so has a client past the proxy here"

enum { MAX_FOLLOWERS = 256, LOG_WAIT_MS = 2 };

static Change *open_change(const ApplyWork *work)
{
    return work_open_change(&work->base, work->change, NULL) ?: change_new();
}

/* A drop by name must not hit what a direct writer has since put under that name. */
static gboolean must_consult_follower(const Engine *engine, const Job *job)
{
    return engine->follower_hooks != NULL && job->removes_folders &&
           job->work->progress.stage != STAGE_APPLYING &&
           !engine_is_own_zone(engine, job->work->origin);
}

static gboolean may_start(Engine *engine, Job *job)
{
    ApplyWork *work = (ApplyWork *)job->work;
    if (!must_consult_follower(engine, job))
        return TRUE;
    work->ready_ms = work->ready_ms ?: engine_now(engine) + 1;
    if (engine->follower_hooks->has_read_log(engine, work->ready_ms))
        return TRUE;
    engine_wake_by(engine, engine_now(engine) + LOG_WAIT_MS);
    return FALSE;
}

static void find_taken(Engine *engine, Job *job)
{
    ApplyWork *work = (ApplyWork *)job->work;
    g_clear_pointer(&work->taken, g_tree_unref);
    work->ready_ms = 0;
    if (!must_consult_follower(engine, job))
        return;
    work->taken = marks_new();
    g_autoptr(Change) change = open_change(work);
    FOR_EACH (const Step, step, change) {
        const Key *key = step->before.key;
        if (key != NULL && !key_equal(key, step->after.key) &&
            (key->kind == SKEP_OBJECT_TABLE || key->kind == SKEP_OBJECT_PARTITION) &&
            engine->follower_hooks->is_taken(engine, key))
            marks_add(work->taken, key, TAKEN_TWICE);
    }
}

static void prepare(Engine *engine, Job *job)
{
    find_taken(engine, job);
    ((ApplyWork *)job->work)->replay_guard = barrier_replay_guard(engine);
    inventory_requests_recall_folder_actions(engine, (ApplyWork *)job->work);
    g_clear_pointer(&job->work->followers, g_ptr_array_unref);
    job->work->followers = g_ptr_array_new();
    g_autoptr(GPtrArray) next = lock_followers(job->lock, MAX_FOLLOWERS);
    FOR_EACH (Job, follower, next) {
        if (follower->kind != job->kind ||
            (engine->has_direct_writers && follower->removes_folders) ||
            follower->work->rules->version != job->work->rules->version ||
            follower->work->rules->format != job->work->rules->format)
            break;
        g_ptr_array_add(job->work->followers, follower->work);
    }
}

/* The zone's own changes are noted as their claims end. */
static void note_applied(Engine *engine, Note note)
{
    if (!engine_is_own_zone(engine, note.origin))
        engine_note_made(engine, note);
}

static void finish(Engine *engine, Job *job)
{
    if (jobs_retry_if_failed(engine, job))
        return;
    for (guint64 i = 0; i <= job->work->progress.joined; i++) {
        const ApplyWork *each = i == 0 ? (void *)job->work : job->work->followers->pdata[i - 1];
        recent_changes_add(engine, each->base.scope, each->base.rules, each->change,
                           job->first_began_ms);
        note_applied(engine, (Note){NOTE_AGREED, each->change, each->base.scope, each->base.rules,
                                    each->base.origin, job->work->marks, each->base.claim, 0});
    }
    inventory_requests_on_applied(engine, (ApplyWork *)job->work);
    jobs_end_followers(engine, job);
    jobs_end(engine, job);
}

static gboolean has_stored(const Work *work)
{
    return work->progress.stage == STAGE_APPLYING && g_tree_nnodes(work->marks) == 0;
}

static gboolean removes(const Change *change, const Key *key)
{
    FOR_EACH (const Step, step, change) {
        if (step->after.key == NULL && key_contains(step->before.key, key))
            return TRUE;
    }
    return FALSE;
}

/* A table or partition that has missed an update would no longer be the one that is dropped. */
static gboolean is_made_needless(const Change *waiting, const Change *later)
{
    FOR_EACH (const Step, step, waiting) {
        const Key *key = step_key(step);
        gboolean is_detail = key->table != NULL && key->name != NULL;
        if ((step->before.key != NULL && !is_detail) || !removes(later, key))
            return FALSE;
    }
    return TRUE;
}

static gboolean renames_any(const Change *change)
{
    FOR_EACH (const Step, step, change) {
        if (step_renames(step))
            return TRUE;
    }
    return FALSE;
}

/* Whether `later` drops what `waiting` makes, in a way that leaves it diverged if it is missing. */
static gboolean needs_it_made(const Work *work, const Change *waiting, Change *later)
{
    const Applier applier = {.zone = work->zone, .rules = work->rules};
    change_map_paths(later, &(Mapping){work->rules, NULL, work->zone, work->origin});
    g_autoptr(GTree) made = marks_new();
    FOR_EACH (const Step, step, waiting) {
        if (step->before.key == NULL)
            marks_add(made, step->after.key, "");
    }
    FOR_EACH (const Step, step, later) {
        if (step->after.key != NULL)
            continue;
        Key database = key_of_database(step->before.key);
        gboolean is_made = g_tree_lookup(made, step->before.key) != NULL ||
                           marks_have_holder(made, step->before.key) ||
                           g_tree_lookup(made, &database) != NULL;
        if (is_made && leftover_would_stay(&applier, step))
            return TRUE;
    }
    return FALSE;
}

/* Files that were copied for a change go only with their object, so that must be made. */
static gboolean end_wait_if_dropped(Engine *engine, const Job *job, Job *ahead)
{
    if (!job->removes_folders || ahead->kind != job->kind || ahead->is_running)
        return FALSE;
    ApplyWork *work = (ApplyWork *)ahead->work;
    if (ahead->copies_files || job->id <= work->examined)
        return FALSE;
    g_autoptr(Change) waiting = open_change(work);
    for (guint i = 0; i < work->base.progress.joined && work->base.followers != NULL; i++)
        g_ptr_array_extend_and_steal(waiting, open_change(work->base.followers->pdata[i]));
    g_autoptr(Change) change = open_change((ApplyWork *)job->work);
    /* After a rename, a drop of the same name is about another object. */
    gboolean must_wait = renames_any(change) || needs_it_made(job->work, waiting, change);
    work->examined = must_wait ? G_MAXUINT64 : job->id;
    if (must_wait || !is_made_needless(waiting, change))
        return FALSE;
    waits_give_up(engine, ahead, ahead->id, "what it makes has been dropped");
    return TRUE;
}

static const JobKind APPLY = {
    .size = sizeof(ApplyWork),
    .traits = JOB_APPLIES_CHANGE,
    .run = work_apply,
    .finish = finish,
    .clear = apply_work_clear,
    .may_start = may_start,
    .prepare = prepare,
    .has_stored = has_stored,
    .end_wait_ahead = end_wait_if_dropped,
};

static char *find_dropped_database(const Claim *claim, const ApplyWork *work)
{
    const char *method = value_field_text(claim->terms, CLAIM_METHOD);
    if (method_named(method ?: "")->operation != OPERATION_DROP_DATABASE)
        return NULL;
    g_autoptr(Change) change = open_change(work);
    return change->len > 0 ? g_strdup(step_key(change->pdata[0])->database) : NULL;
}

void job_apply_add(Engine *engine, const Claim *claim, GBytes *change)
{
    Job *job = jobs_add_incoming(engine, &APPLY, claim, change);
    if (job == NULL) {
        recent_changes_add(engine, claim->scope, claim->rules, change, 0);
        g_autoptr(GTree) marks = anomalies_find_marks(engine, claim->scope);
        note_applied(engine, (Note){NOTE_AGREED, change, claim->scope, claim->rules, claim->zone,
                                    marks, claim->position, 0});
        return;
    }
    ApplyWork *work = (ApplyWork *)job->work;
    work->change = g_bytes_ref(change);
    work->folder_actions = folder_actions_new();
    work->earlier_folder_actions = folder_actions_new();
    work->dropped_database = find_dropped_database(claim, work);
    g_autoptr(FileSteps) files = work_open_file_steps(job->work, change, NULL);
    if (files != NULL && !engine_is_own_zone(engine, claim->zone))
        jobs_set_copying(engine, job, files);
}
