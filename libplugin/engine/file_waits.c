/* Paces the tries of a job that awaits files, and keeps a lost zone from stopping this one. */
#include "engine/file_waits.h"

#include "files/intake_options.h"

enum {
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 5000,
    GONE_WAIT_MS = 5000,   /* For the entry that says where a source file has gone. */
    CLIENT_WAIT_MS = 10000 /* Well within the time for which a client's write waits. */
};

void file_waits_take(Engine *engine, Job *job)
{
    Backoff *backoff = &job->file_backoff;
    runtime_log_write(&engine->runtime, SKEP_LOG_DEBUG, job->work->claim, "awaits files: %s",
                      job->work->error->message);
    *backoff = (Backoff){FIRST_PAUSE_MS, LONGEST_PAUSE_MS, backoff->last};
    job->files_due_ms = engine_now(engine) + backoff_next(backoff);
}

gboolean file_waits_is_due(Engine *engine, const Job *job)
{
    return engine_is_due(engine, job->files_due_ms);
}

static gboolean keeps_own_claim_waiting(const Engine *engine, const Job *job)
{
    FOR_EACH_NODE (node, engine->replicated->claims) {
        const Claim *claim = g_tree_node_value(node);
        if (engine_is_own_zone(engine, claim->zone) && !claim_is_of_finding(claim) &&
            (!claim_is_lease(claim) || lock_is_awaited(job->lock)) &&
            scope_conflicts(claim->scope, job->work->scope))
            return TRUE;
    }
    return FALSE;
}

guint file_waits_options(const Engine *engine, const Job *job)
{
    if (job->files_due_ms == 0)
        return 0;
    guint64 waited = engine_now(engine) - job->added_ms;
    const Member *origin = job->work->origin != NULL
                               ? g_tree_lookup(engine->replicated->members, job->work->origin)
                               : NULL;
    /* With its backlog full, the zone would not even see a claim of its own. */
    if ((origin != NULL && origin->evicted) || !ruleset_copies_files(engine->replicated->rules) ||
        (waited >= CLIENT_WAIT_MS && (engine->is_paused || keeps_own_claim_waiting(engine, job))))
        return INTAKE_LEAVES_UNREACHABLE;
    return waited >= GONE_WAIT_MS || (job->lock != NULL && lock_is_awaited(job->lock))
               ? INTAKE_LEAVES_GONE
               : 0;
}
