/* Runs a hint's comparison as a job, with a claim or without, and takes in what it has found. */
#include "follow/watch.h"

#include "apply/marks.h"
#include "engine/background_claims.h"
#include "engine/jobs.h"
#include "follow/adoption.h"
#include "follow/comparison.h"

enum { WAIT_MS = 20, TRIES_IN_SCAN = 3, LOG_LOST_MS = 30000 };

Hint *watch_hint(Engine *engine, Watch *watch)
{
    if (watch->waiting == NULL) {
        watch->waiting = hint_new(watch->holder, engine_now(engine));
        watch->due_ms = engine_now(engine) + OWN_EVENTS_WAIT_MS;
    }
    engine->follower->has_news = TRUE;
    return watch->waiting;
}

static Watch *find_watch(const Engine *engine, const ComparisonWork *work)
{
    Watch *watch = g_tree_lookup(engine->follower->watches, work->hint->holder);
    return watch != NULL && watch->running == work->hint ? watch : NULL;
}

static gboolean is_of_scan(const Hint *hint)
{
    return hint != NULL && (hint->flags & HINT_IS_OF_SCAN) != 0;
}

/* A scan goes on without an object that keeps failing. An event's hint is never given up. */
static void try_again(Engine *engine, Watch *watch, const Hint *hint)
{
    Hint *again = watch_hint(engine, watch);
    hint_add_all(again, hint, TRUE);
    again->flags |= HINT_IS_DUE;
    if (!is_of_scan(again) || watch->failures < TRIES_IN_SCAN)
        return;
    engine->follower->scan.passed_over += g_tree_remove(engine->follower->scan.open, watch->holder);
    again->flags &= ~(guint)HINT_IS_OF_SCAN;
    if (again->first_event == 0)
        g_clear_pointer(&watch->waiting, hint_unref);
}

static void end(Engine *engine, void *owner, gboolean is_done)
{
    Watch *watch = owner;
    Follower *follower = engine->follower;
    g_autoptr(Hint) hint = g_steal_pointer(&watch->running);
    watch->look = 0;
    follower->comparing--;
    follower->has_news = TRUE;
    if (watch->waiting == NULL)
        watch->due_ms = engine_now(engine) + OWN_EVENTS_WAIT_MS;
    if (watch->failures > 0 || (is_done && watch->is_concluded))
        watch->checked_ms = watch->began_ms;
    if (!is_done || !watch->is_concluded) {
        try_again(engine, watch, hint);
        return;
    }
    if (watch->wanted_ms != 0)
        agreed_add_flags(engine->runtime.agreed, watch->holder, HOLDER_IS_CHECKED);
    if (is_of_scan(hint) && !is_of_scan(watch->waiting)) {
        agreed_add_flags(engine->runtime.agreed, watch->holder, HOLDER_IS_COMPLETE);
        follower->scan.compared += g_tree_remove(follower->scan.open, watch->holder);
    }
}

static void take_held(Engine *engine, const ComparisonWork *work)
{
    GTree *held = engine->follower->held;
    const Key *holder = work->hint->holder;
    g_autoptr(ReadSet) read_set = hint_read_set(work->hint);
    g_autoptr(GPtrArray) old = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    gboolean is_gone = !follower_knows(engine, holder);
    for (GTreeNode *node = g_tree_lower_bound(held, holder);
         node != NULL && key_contains(holder, g_tree_node_key(node));
         node = g_tree_node_next(node)) {
        const Key *key = g_tree_node_key(node);
        if ((is_gone || read_set_covers(read_set, key)) && g_tree_lookup(work->held, key) == NULL)
            g_ptr_array_add(old, key_ref(key));
    }
    FOR_EACH (const Key, key, old)
        g_tree_remove(held, key);
    gboolean is_told = FALSE;
    FOR_EACH_NODE (node, work->held) {
        g_autofree char *object = key_describe(g_tree_node_key(node));
        if (!is_told && g_tree_lookup(held, g_tree_node_key(node)) == NULL)
            runtime_log(&engine->runtime, SKEP_LOG_WARNING, "a change to %s is not published: %s",
                        object, (const char *)g_tree_node_value(node));
        is_told = TRUE;
    }
    marks_add_all(held, work->held);
}

static void take_partitions(Engine *engine, Watch *watch, const ComparisonWork *work)
{
    const Selector *listed = g_tree_lookup(work->listed, watch->holder);
    if (listed == NULL || g_tree_nnodes(listed->partitions) == 0)
        return;
    Hint *hint = watch_hint(engine, watch);
    hint_add_all(hint, work->hint, FALSE);
    hint->flags = (hint->flags | HINT_IS_DUE) & ~(guint)HINT_NEEDS_CLAIM;
    hint->parts |= PART_PARTITION_STATISTICS;
    FOR_EACH_NODE (node, listed->partitions)
        hint_add_partition(hint, g_tree_node_key(node), 0);
}

/* Before Hive 4 a statement stores its statistics after its last event. */
static void look_again_later(Engine *engine, Watch *watch, const Hint *published)
{
    Hint *hint = watch_hint(engine, watch);
    hint->parts |= PART_STATISTICS | PART_PARTITION_STATISTICS;
    FOR_EACH_NODE (node, published->partitions)
        hint_add_partition(hint, g_tree_node_key(node), 0);
}

static void take_findings(Engine *engine, Watch *watch, const ComparisonWork *work)
{
    Follower *follower = engine->follower;
    const Work *base = &work->write.base;
    if (work->adopted != NULL) {
        g_ptr_array_unref(
            agreed_note(engine->runtime.agreed, (Note){NOTE_ADOPTED, work->adopted, base->scope,
                                                       .event = work->last_event}));
        follower->last_adopted_event = MAX(follower->last_adopted_event, work->last_event);
    }
    if (work->is_left_out)
        g_tree_insert(follower->left_out, key_ref(watch->holder), NULL);
    else
        g_tree_remove(follower->left_out, watch->holder);
    take_held(engine, work);
    take_partitions(engine, watch, work);
    if (work->is_replaced && work->write.change != NULL) {
        Hint *successor = watch_hint(engine, watch);
        successor->flags |= HINT_IS_DUE;
        successor->parts |= PART_STATISTICS | PART_CONSTRAINTS | PART_GRANTS;
    }
    if (work->write.change != NULL && (work->hint->flags & HINT_IS_DIRECT) != 0 &&
        watch->holder->kind == SKEP_OBJECT_TABLE)
        look_again_later(engine, watch, work->hint);
}

static void take_result(Engine *engine, Watch *watch, const Job *job)
{
    const ComparisonWork *work = (ComparisonWork *)job->work;
    if (job->has_failed && watch->failures == 0) {
        g_autofree char *object = key_describe(watch->holder);
        runtime_log(&engine->runtime,
                    engine->follower->error == NULL ? SKEP_LOG_WARNING : SKEP_LOG_DEBUG,
                    "%s cannot be compared with the agreed catalog yet: %s", object,
                    job->work->error->message);
    }
    follower_set_error(&engine->follower->error, job->work->error);
    watch->failures = job->has_failed ? watch->failures + 1 : 0;
    if (job->has_failed) {
        watch->retry_ms = engine_now(engine) + backoff_next(&watch->backoff);
        return;
    }
    backoff_reset(&watch->backoff);
    if (work->must_wait) {
        watch->retry_ms = engine_now(engine) + WAIT_MS;
        engine->follower->log.is_wanted = TRUE;
    } else if (work->differs) {
        Hint *hint = watch_hint(engine, watch);
        hint->flags |= HINT_NEEDS_CLAIM;
        FOR_EACH_NODE (node, work->parents)
            g_tree_insert(hint->parents, key_ref(g_tree_node_key(node)), NULL);
    } else {
        watch->is_concluded = TRUE;
        take_findings(engine, watch, work);
    }
}

static void finish(Engine *engine, Job *job)
{
    const ComparisonWork *work = (ComparisonWork *)job->work;
    Watch *watch = find_watch(engine, work);
    if (watch != NULL)
        take_result(engine, watch, job);
    if (job->work->claim != 0) {
        const WriteWork *write = &work->write;
        background_claims_finish(
            engine, job,
            (ClaimResult){write->change, .gaps = write->gaps, .conflicts = write->conflicts},
            job->has_failed);
        return;
    }
    end(engine, watch, TRUE);
    jobs_end(engine, job);
}

/* It may have waited long for its lock. */
static void prepare(Engine *engine, Job *job)
{
    ComparisonWork *work = (ComparisonWork *)job->work;
    const Key *holder = work->hint->holder;
    const Watch *watch = find_watch(engine, work);
    if (job->work->claim == 0) {
        ruleset_unref(job->work->rules);
        job->work->rules = ruleset_ref(engine->replicated->rules);
    }
    guint flags = agreed_flags(engine->runtime.agreed, holder);
    work->adopts =
        flags != 0 ? (flags & HOLDER_IS_COMPLETE) == 0 : !adoption_covers(engine, holder);
    const Log *log = &engine->follower->log;
    /* Behind a poll that has just failed there may be a rename. */
    work->has_log = log->state == LOG_ON &&
                    (log->error == NULL ||
                     (log->drained_ms != 0 && engine_now(engine) < log->drained_ms + LOG_LOST_MS));
    work->polled = engine->follower->log.polled;
    work->must_wait =
        watch == NULL || !follower_may_work(engine) || watch->is_blocked(engine, holder);
}

static const JobKind LOOK = {
    .size = sizeof(ComparisonWork),
    .traits = JOB_IGNORES_BARRIER | JOB_NEVER_WAITS | JOB_LEAVES_TABLES,
    .run = work_compare,
    .finish = finish,
    .clear = comparison_work_clear,
    .prepare = prepare,
    .rewrites = job_never_rewrites,
};

static const JobKind PUBLISH = {
    .size = sizeof(ComparisonWork),
    .traits = JOB_HOLDS_CLAIM | JOB_NEVER_WAITS,
    .run = work_compare,
    .finish = finish,
    .clear = comparison_work_clear,
    .prepare = prepare,
};

static void fill(Job *job, const Watch *watch)
{
    ComparisonWork *work = (ComparisonWork *)job->work;
    work->hint = g_atomic_rc_box_acquire(watch->running);
    work->held = marks_new();
    work->parents = key_tree_new(NULL);
    work->listed = read_set_new();
}

static void add_job(Engine *engine, const Claim *claim, void *watch)
{
    fill(jobs_add(engine, &PUBLISH, claim), watch);
}

static const BackgroundClaimKind PUBLICATION = {CLAIM_METHOD_OF_FOLLOWER, add_job, end};

void watch_yield(Engine *engine, Watch *watch)
{
    if (watch->look != 0 && jobs_cancel(engine, watch->look))
        end(engine, watch, FALSE);
}

void watch_start(Engine *engine, Watch *watch)
{
    const Hint *hint = watch->running;
    const Key *holder = watch->holder;
    Ruleset *rules = engine->replicated->rules;
    gboolean is_known = follower_knows(engine, holder);
    engine->follower->comparing++;
    watch->began_ms = engine_now(engine);
    watch->is_concluded = FALSE;
    g_autoptr(Scope) scope = scope_new();
    scope_add_object(scope, holder);
    /* A table that stays in its zone must cost no agreement, so what is unknown gets a look first.
     */
    if (((hint->flags & HINT_NEEDS_CLAIM) == 0 &&
         !(is_known && (hint->flags & HINT_IS_DIRECT) != 0)) ||
        !ruleset_may_write(rules, engine->runtime.host.zone, holder->database, holder->table)) {
        Job *job = jobs_add_unclaimed(engine, &LOOK, scope, rules);
        watch->look = job->id;
        fill(job, watch);
        return;
    }
    gboolean removes = hint_may_remove_folders(hint);
    if (!is_known)
        scope_add_database_use(scope, holder->database);
    if (holder->kind == SKEP_OBJECT_DATABASE && removes)
        scope_add_contents(scope, holder->database);
    FOR_EACH_NODE (node, hint->parents)
        scope_add_object(scope, g_tree_node_key(node));
    background_claims_propose(engine, &PUBLICATION, watch, scope, removes);
}
