/*
 * Unlike a hint, such an event cannot always be checked against the metastore: swapping two tables
 * twice leaves no trace. So each is matched with the change that stands for it, and counts once.
 */
#include "follow/table_events.h"

#include "engine/background_claims.h"
#include "engine/jobs.h"
#include "follow/table_event.h"

enum { SAVED_SETTLED = 1, SAVED_OWN };
enum { OWN_FROM = 1, OWN_TO };
enum { FIRST_RETRY_MS = 200, LONGEST_RETRY_MS = 30000, RUNNING_JOB_WAIT_MS = 1000, POLL_MS = 10 };

typedef struct {
    guint64 id;
    Key *from, *to; /* `to` is NULL for a drop. */
    char *location;
    guint64 since_ms, retry_ms;
    Backoff backoff;
    gboolean is_running, is_made;
    gboolean
        is_logged;    /* Of an own change: the metastore will have logged it, if it took a call. */
    gboolean clashes; /* As in a TableEventWork. */
} TableEvent;

static void table_event_free(TableEvent *event)
{
    key_unref(event->from);
    key_unref(event->to);
    g_free(event->location);
    g_free(event);
}

GPtrArray *table_events_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)table_event_free);
}

static TableEvent *table_event_new(const Engine *engine, const Key *from, const Key *to)
{
    TableEvent event = {.from = key_ref(from),
                        .to = key_ref(to),
                        .since_ms = engine_now(engine),
                        .backoff = {FIRST_RETRY_MS, LONGEST_RETRY_MS, 0}};
    return g_memdup2(&event, sizeof event);
}

/* To this zone's change, a rename to a name that no rule matches is a drop. */
static TableEvent *find_alike(const Engine *engine, const GPtrArray *events,
                              const TableEvent *wanted)
{
    const Key *to = follower_covers(engine, wanted->to) ? wanted->to : NULL;
    FOR_EACH (TableEvent, event, events) {
        if (!event->is_made && key_equal(event->from, wanted->from) &&
            key_equal(follower_covers(engine, event->to) ? event->to : NULL, to))
            return event;
    }
    return NULL;
}

/* A rename that comes where the event of Skep's own drop should has taken the table from that. */
static void note_clash(const Engine *engine, TableEvent *event, const TableEvent *own)
{
    event->clashes |= own->is_logged && own->to == NULL && key_equal(own->from, event->from) &&
                      follower_covers(engine, event->to);
}

static void add_hint(Engine *engine, const TableEvent *event, const Key *table, guint flags,
                     guint holder_flags)
{
    if (!follower_covers(engine, table))
        return;
    Hint *hint = watches_hint(engine, table);
    hint->flags |= flags | HINT_LISTS_PARTITIONS;
    hint->holder_flags |= holder_flags;
    hint->parts |= PART_STATISTICS | PART_CONSTRAINTS;
    hint->first_event = MIN(hint->first_event ?: event->id, event->id);
}

/* Whatever else has become of its names, comparing them finds. */
static void settle(Engine *engine, const TableEvent *event, gboolean is_own)
{
    guint flags = is_own ? 0 : HINT_IS_DUE | HINT_IS_DIRECT | HINT_CONTENTS_MAY_GO;
    guint named = is_own ? 0 : HINT_NAMED;
    g_tree_insert(engine->follower->settled, number_new(event->id), NULL);
    g_tree_remove(engine->follower->left_out, event->from);
    if (event->to != NULL)
        g_tree_remove(engine->follower->left_out, event->to);
    add_hint(engine, event, event->from, flags, is_own || event->is_made ? 0 : named | HINT_MAY_GO);
    add_hint(engine, event, event->to, flags, named);
}

void table_events_add(Engine *engine, const Event *logged)
{
    Follower *follower = engine->follower;
    TableEvent *event = table_event_new(engine, logged->former ?: logged->holder,
                                        logged->former != NULL ? logged->holder : NULL);
    event->id = logged->id;
    event->location = g_strdup(logged->location);
    /* Hive 2.3 may give a new event the id of one that is settled in this very run. */
    gboolean is_old = logged->id <= follower->last_settled_before_start &&
                      g_tree_lookup_node(follower->settled, &event->id) != NULL;
    TableEvent *own = is_old ? NULL : find_alike(engine, follower->own_events, event);
    if (own == NULL && !is_old) {
        FOR_EACH (const TableEvent, other, follower->own_events)
            note_clash(engine, event, other);
        g_ptr_array_add(follower->table_events, event);
        return;
    }
    g_ptr_array_remove(follower->own_events, own);
    event->is_made = TRUE;
    settle(engine, event, !is_old);
    table_event_free(event);
}

void table_events_on_made(Engine *engine, const Change *change, gboolean has_events)
{
    Follower *follower = engine->follower;
    FOR_EACH (const Step, step, change) {
        const Key *from = step->before.key;
        if (from == NULL || from->kind != SKEP_OBJECT_TABLE || key_equal(from, step->after.key))
            continue;
        TableEvent *made = table_event_new(engine, from, step->after.key);
        TableEvent *logged = find_alike(engine, follower->table_events, made);
        if (logged == NULL) {
            made->is_logged = has_events;
            FOR_EACH (TableEvent, event, follower->table_events)
                note_clash(engine, event, made);
            g_ptr_array_add(follower->own_events, made);
            continue;
        }
        table_event_free(made);
        logged->is_made = TRUE;
        g_tree_insert(follower->settled, number_new(logged->id), NULL);
        if (!logged->is_running) {
            settle(engine, logged, TRUE);
            g_ptr_array_remove(follower->table_events, logged);
        }
    }
}

static gboolean names(const TableEvent *event, const Key *holder)
{
    return holder != NULL && (key_contains(holder, event->from) ||
                              (event->to != NULL && key_contains(holder, event->to)));
}

gboolean table_events_block(const Engine *engine, const Key *holder)
{
    if (holder->kind == SKEP_OBJECT_DATABASE && !follower_knows(engine, holder))
        return FALSE;
    FOR_EACH (const TableEvent, event, engine->follower->table_events) {
        if (names(event, holder))
            return TRUE;
    }
    return FALSE;
}

void table_events_count(const Engine *engine, WatchTotals *totals)
{
    FOR_EACH (const TableEvent, event, engine->follower->table_events) {
        totals->first_event = MIN(totals->first_event ?: event->id, event->id);
        totals->since_ms = MIN(totals->since_ms ?: event->since_ms, event->since_ms);
        totals->count++;
    }
}

/* ---- Publishing ---- */

static void end(Engine *engine, void *owner, gboolean is_done)
{
    TableEvent *event = owner;
    event->is_running = FALSE;
    engine->follower->comparing--;
    engine->follower->has_news = TRUE;
    if (!is_done && !event->is_made) {
        event->retry_ms = engine_now(engine) + backoff_next(&event->backoff);
        return;
    }
    settle(engine, event, FALSE);
    g_ptr_array_remove(engine->follower->table_events, event);
}

static void finish(Engine *engine, Job *job)
{
    const WriteWork *work = (WriteWork *)job->work;
    follower_set_error(&engine->follower->error, job->work->error);
    background_claims_finish(
        engine, job, (ClaimResult){work->change, .gaps = work->gaps, .conflicts = work->conflicts},
        job->has_failed);
}

/* The next event that has that name, after `event`. */
static const TableEvent *find_next(const Engine *engine, const TableEvent *event, const Key *name)
{
    gboolean is_later = FALSE;
    FOR_EACH (const TableEvent, other, engine->follower->table_events) {
        if (is_later && names(other, name))
            return other;
        is_later |= other == event;
    }
    return NULL;
}

static void prepare(Engine *engine, Job *job)
{
    TableEventWork *work = (TableEventWork *)job->work;
    const TableEvent *event = background_claims_owner(engine, job->id);
    work->is_obsolete = event == NULL || event->is_made || !follower_may_work(engine);
    work->clashes = event != NULL && event->clashes;
    const TableEvent *next = event != NULL ? find_next(engine, event, event->from) : NULL;
    work->is_replaced = next != NULL && key_equal(next->to, work->from);
    work->replaced_at = work->is_replaced ? g_strdup(next->location) : NULL;
}

static const JobKind PUBLISH = {
    .size = sizeof(TableEventWork),
    .traits = JOB_HOLDS_CLAIM | JOB_NEVER_WAITS,
    .run = work_publish_table_event,
    .finish = finish,
    .clear = table_event_work_clear,
    .prepare = prepare,
};

static void add_job(Engine *engine, const Claim *claim, void *owner)
{
    const TableEvent *event = owner;
    TableEventWork *work = (TableEventWork *)jobs_add(engine, &PUBLISH, claim)->work;
    work->from = key_ref(event->from);
    work->to = key_ref(event->to);
    work->location = g_strdup(event->location);
}

static const BackgroundClaimKind PUBLICATION = {CLAIM_METHOD_OF_FOLLOWER, add_job, end};

static gboolean awaits_watch(Engine *engine, const TableEvent *event)
{
    return watches_is_running(engine, event->from) ||
           (event->to != NULL && watches_is_running(engine, event->to)) ||
           watches_await_database(engine, event->to ?: event->from, event->since_ms);
}

static void start_if_due(Engine *engine, TableEvent *event)
{
    if (awaits_watch(engine, event) || !engine_is_due(engine, event->retry_ms))
        return;
    g_autoptr(Scope) scope = scope_new();
    scope_add_object(scope, event->from);
    if (event->to != NULL) {
        scope_add_object(scope, event->to);
        scope_add_database_use(scope, event->to->database);
    }
    /* An event may come before the end of the job that caused it. */
    gboolean may_be_own = jobs_are_on(engine, scope);
    if (may_be_own && engine_now(engine) < event->since_ms + RUNNING_JOB_WAIT_MS) {
        engine_wake_by(engine, engine_now(engine) + POLL_MS);
        return;
    }
    engine->follower->comparing++;
    event->is_running = TRUE;
    if (may_be_own || event->clashes || follower_knows(engine, event->from))
        background_claims_propose(engine, &PUBLICATION, event, scope, TRUE);
    else
        end(engine, event, TRUE);
}

/* A change whose event has not shown by a poll that began after it has none. */
static void forget_own(Follower *follower)
{
    while (follower->own_events->len > 0 &&
           ((const TableEvent *)follower->own_events->pdata[0])->since_ms <
               follower->log.drained_ms)
        g_ptr_array_remove_index(follower->own_events, 0);
}

void table_events_pump(Engine *engine)
{
    Follower *follower = engine->follower;
    forget_own(follower);
    if (follower->table_events->len == 0)
        return;
    g_autoptr(GTree) taken = key_tree_new(NULL);
    for (guint i = 0; i < follower->table_events->len &&
                      follower->comparing < engine->runtime.options.workers;) {
        TableEvent *event = follower->table_events->pdata[i];
        g_autoptr(Key) from = key_ref(event->from);
        g_autoptr(Key) to = key_ref(event->to ?: event->from);
        guint count = follower->table_events->len;
        if (!event->is_running && g_tree_lookup_node(taken, from) == NULL &&
            g_tree_lookup_node(taken, to) == NULL)
            start_if_due(engine, event);
        if (follower->table_events->len < count)
            continue;
        g_tree_insert(taken, key_ref(from), NULL);
        g_tree_insert(taken, key_ref(to), NULL);
        i++;
    }
}

void table_events_clear(Engine *engine)
{
    Follower *follower = engine->follower;
    for (guint i = follower->table_events->len; i-- > 0;) {
        TableEvent *event = follower->table_events->pdata[i];
        event->is_made = TRUE;
        if (!event->is_running)
            g_ptr_array_remove_index(follower->table_events, i);
    }
    g_ptr_array_set_size(follower->own_events, 0);
    g_tree_remove_all(follower->settled);
}

Value *table_events_encode(Engine *engine, guint64 cursor)
{
    Follower *follower = engine->follower;
    GTreeNode *first = NULL;
    while ((first = g_tree_node_first(follower->settled)) != NULL && number_key(first) <= cursor)
        g_tree_remove(follower->settled, g_tree_node_key(first));
    Value *settled = value_new_list(T_I64);
    FOR_EACH_NODE (node, follower->settled)
        value_append(settled, value_new_integer(T_I64, (gint64)number_key(node)));
    Value *own = value_new_list(T_STRUCT);
    FOR_EACH (const TableEvent, event, follower->own_events)
        value_append(own, fields("vv", key_encode(event->from), key_encode(event->to)));
    return fields("vv", settled, own);
}

void table_events_decode(Engine *engine, const Value *value)
{
    Follower *follower = engine->follower;
    FOR_EACH_VALUE (id, value_field(value, SAVED_SETTLED)) {
        follower->last_settled_before_start = (guint64)value_integer(id);
        g_tree_insert(follower->settled, number_new((guint64)value_integer(id)), NULL);
    }
    FOR_EACH_VALUE (item, value_field(value, SAVED_OWN)) {
        g_autoptr(Key) from = key_decode(value_field(item, OWN_FROM));
        g_autoptr(Key) to = key_decode(value_field(item, OWN_TO));
        if (from != NULL)
            g_ptr_array_add(follower->own_events, table_event_new(engine, from, to));
    }
}
