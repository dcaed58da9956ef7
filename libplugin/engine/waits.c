/* Keeps the jobs that wait, and decides when each tries again or gives up. */
#include "engine/waits.h"

#include <string.h>

enum {
    FIRST_BACKOFF_MS = 50,
    LONGEST_BACKOFF_MS = 3000,
    REVIEW_MS = 500,
    /* Nothing that is queued behind a shorter wait is told of it, or ends it. */
    GRACE_MS = 5000,
    GRACE_TRIES = 5,
    REMINDER_MS = 300000,
    MAX_LOGGED = 10,
    MAX_LISTED = 1000,
};

struct Waits {
    GTree *all;  /* Every job, by id, borrowed. */
    GQueue jobs; /* The longest wait first. */
    guint64 review_ms;
    guint64 reminder_ms;
    guint64 stored_ms; /* When the last try began that changed the metastore. */
};

struct Waits *waits_new(GTree *all_jobs)
{
    return g_memdup2(&(struct Waits){.all = all_jobs}, sizeof(struct Waits));
}

void waits_count_refusal(const Engine *engine, Job *job)
{
    /* A read that times out may be waiting for a lock. */
    if (job->refusal == REFUSAL_SILENT &&
        engine_now(engine) - job->began_ms >= engine->runtime.options.read_timeout_ms)
        job->refusal = REFUSAL_MAY_PASS;
    if (job->refusal == REFUSAL_MAY_PASS)
        job->work->faults++;
    else if (job->refusal != REFUSAL_NONE)
        job->work->refusals++;
}

/* Only between tries: a running one may replace what this reads. */
static const Key *last_object(const Work *work)
{
    const ExpectedState *before = work->progress.before;
    GTreeNode *first = before != NULL ? g_tree_node_first(before->read_set) : NULL;
    return work->object ?: (first != NULL ? g_tree_node_key(first) : NULL);
}

static char *name_of(const Job *job)
{
    return job->wait.object != NULL ? key_describe(job->wait.object)
                                    : scope_describe(job->work->scope);
}

static guint64 waited_ms(const Engine *engine, const Job *job)
{
    return engine_now(engine) - job->wait.since_ms;
}

char *waits_explain(const Engine *engine, const Job *job)
{
    g_autofree char *name = name_of(job);
    return g_strdup_printf("a change to %s has waited for %" G_GUINT64_FORMAT " s in zone %s: %s",
                           name, waited_ms(engine, job) / 1000, engine->runtime.host.zone,
                           job->wait.reason);
}

/* Hive may add a Java stack. */
static char *shorten(const char *message)
{
    const char *stack = strstr(message, "\n\tat ");
    return g_strdelimit(stack != NULL ? g_strndup(message, (gsize)(stack - message))
                                      : g_strdup(message),
                        "\n", ' ');
}

static void begin(Engine *engine, Job *job)
{
    struct Waits *waits = engine->waits;
    guint64 now = engine_now(engine);
    job->wait.since_ms = job->wait.tried_ms = now;
    job->wait.backoff = (Backoff){.first = FIRST_BACKOFF_MS, .longest = LONGEST_BACKOFF_MS};
    job->wait.link.data = job;
    if (waits->jobs.length == 0)
        waits->reminder_ms = now + REMINDER_MS;
    g_queue_push_tail_link(&waits->jobs, &job->wait.link);
    g_autofree char *name = name_of(job);
    runtime_log_write(
        &engine->runtime, waits->jobs.length <= MAX_LOGGED ? SKEP_LOG_WARNING : SKEP_LOG_DEBUG,
        job->id, "a change to %s is waiting, and will be tried again: %s", name, job->wait.reason);
}

gboolean waits_take(Engine *engine, Job *job)
{
    Wait *wait = &job->wait;
    if (job_has_trait(job, JOB_NEVER_WAITS) ||
        (job->refusal != REFUSAL_MAY_PASS && !job_is_waiting(job)))
        return FALSE;
    key_unref(wait->object);
    wait->object = key_ref(last_object(job->work));
    g_autofree char *earlier = wait->reason;
    wait->reason = shorten(job->work->error->message);
    if (earlier == NULL)
        begin(engine, job);
    if (job->refusal != REFUSAL_NONE) { /* A metastore that is away says nothing of the change. */
        wait->refused_ms += engine_now(engine) - wait->tried_ms;
        wait->tries++;
    }
    wait->tried_ms = engine_now(engine);
    gboolean is_lasting = job->refusal == REFUSAL_LASTING && !work_is_last_try(job->work);
    guint64 delay_ms = backoff_next(&wait->backoff);
    wait->next_try_ms = engine_now(engine) + (is_lasting ? FIRST_BACKOFF_MS : delay_ms);
    engine_wake_by(engine, MIN(wait->next_try_ms, engine_now(engine) + REVIEW_MS));
    return TRUE;
}

/* Else each of the changes that have queued up would wait as long again. */
static void pass_on_giving_up(const Job *job, GTree *jobs)
{
    FOR_EACH_NODE (node, jobs) {
        Job *later = g_tree_node_value(node);
        if (later->behind == job->id && job_has_trait(later, JOB_APPLIES_CHANGE) &&
            !later->has_run && later->id < job->wait.gives_up_before)
            later->wait.gives_up_before = job->wait.gives_up_before;
    }
}

void waits_release(Engine *engine, Job *job)
{
    gboolean has_succeeded = job->has_run && !job->has_failed;
    if (has_succeeded && job->kind->has_stored != NULL && job->kind->has_stored(job->work))
        engine->waits->stored_ms = MAX(engine->waits->stored_ms, job->began_ms);
    if (!job_is_waiting(job))
        return;
    if (has_succeeded && job->work->gives_up && g_tree_nnodes(job->work->marks) > 0)
        pass_on_giving_up(job, engine->waits->all);
    g_queue_unlink(&engine->waits->jobs, &job->wait.link);
    g_clear_pointer(&job->wait.reason, g_free);
    if (engine->waits->jobs.length == 0)
        runtime_log(&engine->runtime, SKEP_LOG_INFO, "no change is waiting any more");
}

void waits_give_up(Engine *engine, Job *job, guint64 before, const char *why)
{
    if (job->wait.gives_up_before != 0)
        return;
    job->wait.gives_up_before = before;
    job->wait.next_try_ms = engine_now(engine);
    g_autofree char *name = name_of(job);
    runtime_log_write(&engine->runtime, SKEP_LOG_WARNING, job->id,
                      "a change to %s gets its last try, since %s", name, why);
}

/* Whether `later` is now to report that it is held up. */
static gboolean note_held_up(Engine *engine, Job *ahead, Job *later)
{
    const JobKind *kind = later->kind;
    if (kind->end_wait_ahead != NULL && kind->end_wait_ahead(engine, later, ahead))
        return FALSE;
    gboolean is_news = kind->report_delay != NULL && !later->has_reported_delay && !later->has_run;
    later->has_reported_delay |= is_news;
    return is_news;
}

/* From a name to the waiting job that holds it up, by its own lock or by that of a job behind it.
 */
typedef struct {
    GHashTable *exclusive; /* The names that are locked exclusively. */
    GHashTable *any;
} HeldNames;

static Job *find_ahead(const HeldNames *held, Scope *scope)
{
    FOR_EACH_NODE (name, scope) {
        Job *job =
            g_hash_table_lookup(scope_mode(name) == SCOPE_EXCLUSIVE ? held->any : held->exclusive,
                                g_tree_node_key(name));
        if (job != NULL)
            return job;
    }
    return NULL;
}

static void hold_up(const HeldNames *held, Scope *scope, Job *job)
{
    FOR_EACH_NODE (name, scope) {
        g_hash_table_insert(held->any, g_tree_node_key(name), job);
        if (scope_mode(name) == SCOPE_EXCLUSIVE)
            g_hash_table_insert(held->exclusive, g_tree_node_key(name), job);
    }
}

/* The time that it spent behind another wait counts too. */
static gboolean is_past_grace(const Engine *engine, const Job *job)
{
    return engine_now(engine) - job->added_ms >= GRACE_MS && job->wait.tries >= GRACE_TRIES;
}

/* Jobs with a name in common get their locks in the order of their claims. */
static void find_held_up(Engine *engine, GTree *jobs, GPtrArray *delayed)
{
    g_autoptr(GHashTable) exclusive = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) any = g_hash_table_new(g_str_hash, g_str_equal);
    HeldNames held = {exclusive, any};
    FOR_EACH_NODE (node, jobs) {
        Job *job = g_tree_node_value(node);
        Job *ahead = job_is_waiting(job) ? job : NULL;
        if (ahead == NULL && !job->has_run)
            ahead = find_ahead(&held, job->work->scope);
        job->behind = ahead != NULL && ahead != job ? ahead->id : 0;
        if (ahead != NULL)
            hold_up(&held, job->work->scope, ahead);
        if (job->behind != 0 && is_past_grace(engine, ahead) && note_held_up(engine, ahead, job))
            g_ptr_array_add(delayed, job);
    }
}

enum { TRIES_BEFORE_RELIEF = 3 }; /* A host that has hung may have waited long, and tried once. */

/*
 * A full backlog stops every table. That is the lesser harm while the metastore stores nothing
 * anyway, as when its database is read-only.
 */
static void relieve_backlog(Engine *engine, gboolean only_waits)
{
    const struct Waits *waits = engine->waits;
    Job *oldest = waits->jobs.head->data;
    if (engine->is_paused && waited_ms(engine, oldest) >= GRACE_MS &&
        oldest->wait.tries >= TRIES_BEFORE_RELIEF && !engine->is_unreachable && only_waits &&
        (waits->jobs.length == 1 || waits->stored_ms > oldest->wait.since_ms))
        waits_give_up(engine, oldest, G_MAXUINT64,
                      "the backlog is full, and holds up other tables");
}

static void give_up_overdue(Engine *engine)
{
    for (const GList *link = engine->waits->jobs.head; link != NULL; link = link->next) {
        Job *job = link->data;
        if (job->wait.refused_ms >= engine->runtime.options.patience_ms)
            waits_give_up(engine, job, G_MAXUINT64, "it has been refused for too long");
    }
}

static void remind(Engine *engine)
{
    struct Waits *waits = engine->waits;
    if (engine_now(engine) < waits->reminder_ms)
        return;
    waits->reminder_ms = engine_now(engine) + REMINDER_MS;
    g_autofree char *longest = waits_explain(engine, waits->jobs.head->data);
    runtime_log(&engine->runtime, SKEP_LOG_WARNING, "%s (changes that wait: %u)", longest,
                waits->jobs.length);
}

GPtrArray *waits_review(Engine *engine, gboolean only_waits)
{
    struct Waits *waits = engine->waits;
    GPtrArray *delayed = g_ptr_array_new();
    if (waits->jobs.length == 0)
        return delayed;
    if (engine_now(engine) >= waits->review_ms) {
        waits->review_ms = engine_now(engine) + REVIEW_MS;
        find_held_up(engine, waits->all, delayed);
        give_up_overdue(engine);
        relieve_backlog(engine, only_waits);
        remind(engine);
    }
    engine_wake_by(engine, waits->review_ms);
    return delayed;
}

void waits_describe(const Engine *engine, json_t *status)
{
    json_t *list = json_array();
    for (const GList *link = engine->waits->jobs.head;
         link != NULL && json_array_size(list) < MAX_LISTED; link = link->next) {
        const Job *job = link->data;
        g_autofree char *name = name_of(job);
        json_t *item = job->wait.object != NULL ? key_to_json(job->wait.object) : json_object();
        json_object_update_new(item, json_pack("{s:o, s:o, s:I}", "object", json_text(name),
                                               "reason", json_text(job->wait.reason), "waitedMs",
                                               (json_int_t)waited_ms(engine, job)));
        json_array_append_new(list, item);
    }
    json_object_set_new(status, "waiting", list);
}
