/* Queues background jobs, and runs a few at a time on the host's workers. */
#include "engine/background_jobs.h"

typedef struct {
    skep_task task;
    const Runtime *runtime;
    const BackgroundJobKind *kind;
    gpointer owner; /* NULL once it is forgotten. */
    gpointer data;
    GError *error;
} BackgroundJob;

struct BackgroundJobs {
    GPtrArray *waiting;
    GPtrArray *running;
};

static void background_job_free(BackgroundJob *job)
{
    if (job->data != NULL)
        job->kind->free_data(job->data);
    g_clear_error(&job->error);
    g_free(job);
}

struct BackgroundJobs *background_jobs_new(void)
{
    struct BackgroundJobs *background = g_new(struct BackgroundJobs, 1);
    *background = (struct BackgroundJobs){
        g_ptr_array_new_with_free_func((GDestroyNotify)background_job_free),
        g_ptr_array_new_with_free_func((GDestroyNotify)background_job_free)};
    return background;
}

void background_jobs_free(struct BackgroundJobs *background)
{
    g_ptr_array_unref(background->waiting);
    g_ptr_array_unref(background->running);
    g_free(background);
}

static void run_job(skep_task *task)
{
    BackgroundJob *job = (BackgroundJob *)task;
    g_auto(Metastore) metastore =
        metastore_open(job->runtime->host.connector, &job->runtime->options);
    if (job->kind->run(job->data, &metastore, &job->error))
        return;
    /* A read that got no answer has changed nothing. */
    if (error_status(job->error) == SKEP_UNKNOWN ||
        (metastore_error_is_exception(job->error) && !metastore_is_healthy(&metastore)))
        job->error->code = SKEP_UNAVAILABLE;
}

static void finish_job(Engine *engine, skep_task *task)
{
    BackgroundJob *job = (BackgroundJob *)task;
    if (job->owner != NULL)
        job->kind->done(engine, job->owner, &job->data, job->error);
    g_ptr_array_remove_fast(engine->background->running, job);
}

void background_jobs_add(Engine *engine, const BackgroundJobKind *kind, gpointer owner,
                         gpointer data)
{
    BackgroundJob *job = g_new(BackgroundJob, 1);
    *job = (BackgroundJob){{run_job, finish_job}, &engine->runtime, kind, owner, data, NULL};
    g_ptr_array_insert(engine->background->waiting, kind->is_urgent ? 0 : -1, job);
}

void background_jobs_forget(Engine *engine, gconstpointer owner)
{
    GPtrArray *waiting = engine->background->waiting;
    for (guint i = waiting->len; i-- > 0;) {
        if (((const BackgroundJob *)waiting->pdata[i])->owner == owner)
            g_ptr_array_remove_index(waiting, i);
    }
    FOR_EACH (BackgroundJob, job, engine->background->running) {
        if (job->owner == owner)
            job->owner = NULL;
    }
}

/* Scans get half as many workers as replication does, which they must not starve. */
void background_jobs_pump(Engine *engine)
{
    struct BackgroundJobs *background = engine->background;
    guint workers = engine->runtime.options.workers;
    while (background->waiting->len > 0) {
        BackgroundJob *job = background->waiting->pdata[0];
        if (background->running->len >= (job->kind->is_urgent ? workers : (workers + 1) / 2))
            return;
        g_ptr_array_add(background->running, g_ptr_array_steal_index(background->waiting, 0));
        engine->runtime.host.run(engine->runtime.host.context, &job->task);
    }
}
