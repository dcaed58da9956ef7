#include "engine/job.h"

#include "apply/refusal.h"
#include "repair/target.h"
#include "repair/truth.h"
#include "work/holdings.h"

void job_free(Job *job)
{
    work_clear(&job->work);
    g_clear_pointer(&job->touched, g_tree_unref);
    g_free(job->wait.reason);
    key_unref(job->wait.object);
    g_free(job);
}

static gboolean do_work(Job *job, Metastore *metastore)
{
    switch (job->kind) {
    case JOB_READ_AHEAD:
        return work_read_ahead(&job->work, metastore);
    case JOB_EXECUTE:
        return job->work.submission->request->method->is_lookup
                   ? work_look_up(&job->work, metastore)
                   : work_execute(&job->work, metastore);
    case JOB_PUBLISH:
        return work_publish(&job->work, metastore);
    case JOB_UNDO:
        return work_undo(&job->work, metastore);
    case JOB_APPLY:
        return work_apply(&job->work, metastore);
    case JOB_READ_REFERENCE:
        return work_read_reference(&job->work, metastore);
    case JOB_RECONCILE:
        return work_reconcile(&job->work, metastore);
    case JOB_TELL_HOLDINGS:
        return work_tell_holdings(&job->work, metastore);
    default:
        return work_settle(&job->work, metastore, job->ending_doubt);
    }
}

/* Hive hangs up on a read whose result it cannot encode, and so on the same read each time. */
static gboolean silence_may_be_the_objects_fault(const Job *job, const Metastore *metastore)
{
    return (job->kind == JOB_PUBLISH || job->kind == JOB_UNDO) && !metastore->has_late_call &&
           metastore->unanswered != 0 && metastore->unanswered == job->unanswered;
}

static Refusal find_refusal(const Job *job, const Metastore *metastore)
{
    if (silence_may_be_the_objects_fault(job, metastore))
        return REFUSAL_SILENT;
    if (!metastore_error_is_exception(job->work.error))
        return REFUSAL_NONE;
    return refusal_is_lasting(job->work.error) ? REFUSAL_LASTING : REFUSAL_MAY_PASS;
}

void job_run(skep_task *task)
{
    Job *job = (Job *)task;
    Work *work = &job->work;
    g_auto(Metastore) metastore =
        metastore_open(work->runtime->host.connector, &work->runtime->options);
    metastore.touched = job->touched;
    metastore.translation_credit = (gint *)&work->runtime->translation_credit;
    gboolean succeeded = do_work(job, &metastore);
    work->has_late_call |= metastore.has_late_call;
    work->is_unreachable = metastore.unanswered != 0;
    job->refusal = succeeded ? REFUSAL_NONE : find_refusal(job, &metastore);
    job->unanswered = metastore.unanswered;
    if (job->refusal != REFUSAL_NONE)
        work->is_unreachable = !metastore_is_healthy(&metastore);
    if (work->is_unreachable)
        job->refusal = REFUSAL_NONE;
}
