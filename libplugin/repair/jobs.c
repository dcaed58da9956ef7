/* Plugs the work in truth.c and reconcile.c into the engine's scheduler. */
#include "repair/jobs.h"

#include "engine/claims.h"
#include "engine/job_kinds.h"
#include "engine/recent_changes.h"
#include "engine/waits.h"
#include "repair/reconcile.h"
#include "repair/unit.h"
#include "work/replica/files.h"

typedef struct {
    ReferenceWork work;
    ReferenceRead on_read;
} ReferenceJob;

static void finish_reference(Engine *engine, Job *job)
{
    const ReferenceJob *reference = (ReferenceJob *)job->work;
    reference->on_read(engine, &reference->work);
    jobs_end(engine, job);
}

static void fail_reference(Engine *engine, Job *job, const GError *cause)
{
    job->work->error = g_error_copy(cause);
    job->has_begun = TRUE; /* So that its round does not cancel it. */
    finish_reference(engine, job);
}

static const JobKind REFERENCE = {
    .size = sizeof(ReferenceJob),
    .run = work_read_reference,
    .finish = finish_reference,
    .clear = reference_work_clear,
    .report_delay = fail_reference,
};

void job_reference_add(Engine *engine, const Claim *claim, Value *unit, ReferenceRead on_read)
{
    ReferenceJob *job = (ReferenceJob *)jobs_add(engine, &REFERENCE, claim)->work;
    job->work.unit = unit;
    job->work.lacking = incomplete_list_missing(engine->replicated->incomplete, claim->scope,
                                                engine->runtime.host.zone);
    job->on_read = on_read;
}

/* What a transfer only adds was in nobody's read, and would crowd out the rest. */
static gboolean has_replaced_any(const ReconcileWork *repair)
{
    if (repair->base.progress.repairs == NULL || repair->first_plan == NULL)
        return FALSE;
    FOR_EACH (const Step, step, repair->first_plan) {
        if (step->before.key != NULL)
            return TRUE;
    }
    return FALSE;
}

static void note_repaired(Engine *engine, const ReconcileWork *work)
{
    if (engine->follower_hooks == NULL || work->base.progress.repairs == NULL ||
        work->first_plan == NULL)
        return;
    g_autoptr(Change) made = change_new();
    FOR_EACH (const Step, step, work->first_plan) {
        if (applied_steps_has_made(&work->applied, step))
            change_add(made, *step);
    }
    g_autoptr(GBytes) packed = change_pack(made);
    const Work *base = &work->base;
    engine_note_made(engine, (Note){NOTE_AGREED, packed, base->scope, base->rules, base->origin,
                                    .position = base->claim});
}

static void finish_reconcile(Engine *engine, Job *job)
{
    ReconcileWork *work = (ReconcileWork *)job->work;
    /* A zone whose tries fail must not keep its task waiting. */
    g_clear_pointer(&work->working, copy_meter_end_work);
    if (jobs_retry_if_failed(engine, job))
        return;
    if (work->answer != NULL)
        claims_answer(engine, job->id, work->answer, work->gaps, work->actions);
    note_repaired(engine, work);
    if (has_replaced_any(work))
        recent_changes_add(engine, work->base.scope, work->base.rules, work->base.progress.repairs,
                           job->first_began_ms);
    jobs_end(engine, job);
}

static gboolean rewrites(const Work *work)
{
    return work->in_doubt->len > 0 || work->progress.stage == STAGE_APPLYING;
}

static gboolean end_wait_if_repairing(Engine *engine, const Job *job, Job *ahead)
{
    const ReconcileWork *work = (ReconcileWork *)job->work;
    const Task *task = registry_find(engine->replicated->registry, work->task);
    if (task == NULL || member_is(task->request, "type", "check") ||
        member_flag(task->request, "dryRun"))
        return FALSE;
    waits_give_up(engine, ahead, job->id, "a repair needs the object");
    return TRUE;
}

/* The job keeps its place all the same: only its own try can save that it is done. */
static void answer_with_delay(Engine *engine, Job *job, const GError *cause)
{
    g_autoptr(GBytes) answer = answer_with_error(cause);
    g_clear_pointer(&((ReconcileWork *)job->work)->working, copy_meter_end_work);
    claims_answer(engine, job->id, answer, NULL, NULL);
}

static const JobKind RECONCILE = {
    .size = sizeof(ReconcileWork),
    .traits = JOB_NEVER_WAITS, /* It is soon given up, and its task says why. */
    .run = work_reconcile,
    .finish = finish_reconcile,
    .clear = reconcile_work_clear,
    .rewrites = rewrites,
    .end_wait_ahead = end_wait_if_repairing,
    .report_delay = answer_with_delay,
};

/* The reference copy, if its repair unit may compare files; or NULL. */
static Value *open_if_of_files(const Engine *engine, const Claim *claim, GBytes *reference)
{
    if (engine->runtime.host.storage == NULL || claim->rules->format < FORMAT_2)
        return NULL;
    const Task *task =
        registry_find(engine->replicated->registry, value_field_u64(claim->terms, CLAIM_TASK));
    gboolean may_compare = ruleset_copies_files(claim->rules) ||
                           (task != NULL && member_flag(task->request, "withFiles"));
    return may_compare ? unpack(bytes_view(reference), NULL) : NULL;
}

static void note_copied(Engine *engine, const Claim *claim, GBytes *reference)
{
    g_autoptr(Value) opened =
        engine->follower_hooks != NULL ? unpack(bytes_view(reference), NULL) : NULL;
    g_autoptr(RepairUnit) unit = repair_unit_decode(value_field(opened, REFERENCE_UNIT));
    g_autoptr(GBytes) objects = value_dup_bytes(value_field(opened, REFERENCE_OBJECTS));
    if (unit != NULL && unit->purpose == UNIT_REPAIR && objects != NULL)
        engine_note_made(engine, (Note){NOTE_COPIED, objects, claim->scope, .rules = claim->rules});
}

void job_reconcile_add(Engine *engine, const Claim *claim, GBytes *reference, CopyMeter *meter)
{
    g_autoptr(Value) opened = open_if_of_files(engine, claim, reference);
    g_autoptr(GBytes) objects = value_dup_bytes(value_field(opened, REFERENCE_OBJECTS));
    if (engine_is_own_zone(engine, claim->zone)) {
        note_copied(engine, claim, reference);
        if (objects != NULL)
            job_own_files_add(engine, claim, objects);
        return;
    }
    Job *job = jobs_add_incoming(engine, &RECONCILE, claim, reference);
    if (job == NULL)
        return;
    ReconcileWork *work = (ReconcileWork *)job->work;
    work->reference = g_bytes_ref(reference);
    work->task = value_field_u64(claim->terms, CLAIM_TASK);
    work->meter = meter != NULL ? copy_meter_ref(meter) : copy_meter_new();
    g_autoptr(FileSteps) steps =
        objects != NULL ? work_open_file_steps(job->work, objects, NULL) : NULL;
    if (steps != NULL)
        jobs_set_copying(engine, job, steps);
    if (value_count(value_field(opened, REFERENCE_FOLDERS)) > 0) {
        work->working = copy_meter_begin_work(work->meter);
        jobs_set_bulk(engine, job);
    }
}
