/* Takes this zone's own file steps into its indexes, once they are agreed. */
#include "engine/job_kinds.h"

#include "engine/jobs.h"
#include "work/replica/files.h"

typedef struct {
    Work base;
    FileSteps *steps;
} OwnFilesWork;

static gboolean run(Work *work, Metastore *metastore G_GNUC_UNUSED)
{
    return work_record_own_files(work, ((OwnFilesWork *)work)->steps) && work_save_done(work, NULL);
}

static void finish(Engine *engine, Job *job)
{
    if (!jobs_retry_if_failed(engine, job))
        jobs_end(engine, job);
}

static void clear(Work *work)
{
    g_ptr_array_unref(((OwnFilesWork *)work)->steps);
}

/* The zone's next write to the table waits for it. */
static const JobKind OWN_FILES = {
    .size = sizeof(OwnFilesWork),
    .traits = JOB_LEAVES_TABLES | JOB_IS_AWAITED | JOB_IGNORES_BARRIER | JOB_NEVER_WAITS,
    .run = run,
    .finish = finish,
    .clear = clear,
    .rewrites = job_never_rewrites,
};

static FileSteps *open_steps(const Engine *engine, const Claim *claim, GBytes *change)
{
    const Work work = {&engine->runtime, claim->zone, .rules = claim->rules,
                       .claim = claim->position, .origin = claim->zone};
    return work_open_file_steps(&work, change, NULL);
}

void job_own_files_add(Engine *engine, const Claim *claim, GBytes *change)
{
    g_autoptr(FileSteps) steps = open_steps(engine, claim, change);
    Job *job = steps != NULL && steps->len > 0 && !jobs_has(engine, claim->position)
                   ? jobs_add_incoming(engine, &OWN_FILES, claim, change)
                   : NULL;
    if (job == NULL)
        return;
    /* What the write has left to do is done. */
    progress_clear(&job->work->progress);
    job->work->progress = (Progress){STAGE_NONE};
    job->work->has_late_call = FALSE;
    ((OwnFilesWork *)job->work)->steps = g_steal_pointer(&steps);
}
