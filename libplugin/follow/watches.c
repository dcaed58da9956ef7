/* Weighs each holder's events against Skep's own writes, and decides when its hint is compared. */
#include "follow/watches.h"

#include "engine/jobs.h"
#include "follow/watch.h"

enum {
    FIRST_RETRY_MS = 200,
    LONGEST_RETRY_MS = 30000,
    /* An event may come before the end of the job that caused it. */
    RUNNING_JOB_WAIT_MS = 1000,
    RUNNING_JOB_POLL_MS = 10,
};

static void watch_free(Watch *watch)
{
    key_unref(watch->holder);
    hint_unref(watch->waiting);
    hint_unref(watch->running);
    g_tree_unref(watch->balance);
    g_free(watch);
}

GTree *watches_new(void)
{
    return key_tree_new((GDestroyNotify)watch_free);
}

static Watch *watch_of(Engine *engine, const Key *holder)
{
    Follower *follower = engine->follower;
    Watch *watch = g_tree_lookup(follower->watches, holder);
    if (watch != NULL)
        return watch;
    watch = g_new(Watch, 1);
    *watch = (Watch){key_new(*holder), .balance = key_tree_new(NULL),
                     .due_ms = engine_now(engine) + OWN_EVENTS_WAIT_MS,
                     .backoff = {FIRST_RETRY_MS, LONGEST_RETRY_MS, 0}};
    g_tree_insert(follower->watches, key_ref(watch->holder), watch);
    follower->watches_due_ms = MIN(follower->watches_due_ms, watch->due_ms);
    return watch;
}

Hint *watches_hint(Engine *engine, const Key *holder)
{
    return watch_hint(engine, watch_of(engine, holder));
}

static void count(Engine *engine, Watch *watch, Key subject, int change)
{
    int old = GPOINTER_TO_INT(g_tree_lookup(watch->balance, &subject));
    if (old + change == 0)
        g_tree_remove(watch->balance, &subject);
    else
        g_tree_insert(watch->balance, key_new(subject), GINT_TO_POINTER(old + change));
    if (watch->unexplained == 0)
        watch->unexplained_ms = engine_now(engine);
    watch->unexplained += (guint)((old + change > 0) - (old > 0));
}

/* All the statistics of a table or partition count as one object, and so do its constraints. */
static Key subject_of(const Key *holder, const char *partition, skep_object_kind kind)
{
    gboolean is_detail = kind == SKEP_OBJECT_STATISTICS || kind == SKEP_OBJECT_CONSTRAINT;
    return (Key){kind, holder->database, holder->table, partition, is_detail ? "" : holder->name};
}

void watches_add_event(Engine *engine, const Event *event)
{
    Watch *watch = watch_of(engine, event->holder);
    hint_add_event(watch_hint(engine, watch), event);
    if (event->partitions->len == 0 || (event->traits & EVENT_INSERTS) != 0) {
        count(engine, watch, subject_of(event->holder, NULL, event->detail), 1);
        return;
    }
    FOR_EACH (const char, name, event->partitions)
        count(engine, watch, subject_of(event->holder, name, event->detail), 1);
}

void watches_expect(Engine *engine, const Change *change)
{
    g_autoptr(GTree) counted = key_tree_new(NULL);
    FOR_EACH (const Step, step, change) {
        const Key *key = step_key(step);
        Key holder = key_of_holder(key);
        Key subject = subject_of(&holder, key->partition, key->kind);
        gboolean takes_table = key->kind == SKEP_OBJECT_TABLE && step->before.key != NULL &&
                               !key_equal(step->before.key, step->after.key);
        if (takes_table || key->kind == SKEP_OBJECT_GRANT ||
            g_tree_lookup_node(counted, &subject) != NULL)
            continue;
        g_tree_insert(counted, key_new(subject), NULL);
        count(engine, watch_of(engine, &holder), subject, -1);
    }
}

gboolean watches_check_since(Engine *engine, const Key *holder, guint64 since_ms)
{
    Watch *watch = watch_of(engine, holder);
    if (watch->checked_ms >= since_ms)
        return TRUE;
    if (watch->wanted_ms < since_ms) {
        watch->wanted_ms = since_ms;
        watch_hint(engine, watch)->flags |= HINT_IS_DUE;
        engine->follower->log.is_wanted = TRUE;
    }
    return FALSE;
}

static gboolean is_prompt(const Watch *watch)
{
    return watch->running != NULL ||
           (watch->waiting != NULL &&
            (watch->unexplained > 0 || (watch->waiting->flags & HINT_IS_DUE) != 0));
}

gboolean watches_is_busy(const Engine *engine, const Key *holder)
{
    const Watch *watch = g_tree_lookup(engine->follower->watches, holder);
    return watch != NULL && is_prompt(watch);
}

gboolean watches_await_database(Engine *engine, const Key *holder, guint64 since_ms)
{
    Key database = key_of_database(holder);
    if (follower_knows(engine, &database))
        return FALSE;
    /* The log may have lost its event. */
    return (engine->follower->log.state == LOG_ON && follower_covers(engine, &database) &&
            !watches_check_since(engine, &database, since_ms)) ||
           watches_is_busy(engine, &database);
}

gboolean watches_has_direct_removal(const Engine *engine, const Key *partition)
{
    Key table = key_of_table(partition);
    const Watch *watch = g_tree_lookup(engine->follower->watches, &table);
    if (watch == NULL)
        return FALSE;
    gboolean is_unexplained = GPOINTER_TO_INT(g_tree_lookup(watch->balance, partition)) > 0;
    const Hint *hints[] = {watch->running, watch->waiting};
    for (guint i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (hints[i] != NULL && (hint_flags_of(hints[i], partition) & HINT_MAY_GO) != 0 &&
            (is_unexplained || (hint_flags_of(hints[i], partition) & HINT_IS_UNEXPLAINED) != 0))
            return TRUE;
    }
    return FALSE;
}

gboolean watches_is_running(const Engine *engine, const Key *holder)
{
    const Watch *watch = g_tree_lookup(engine->follower->watches, holder);
    return watch != NULL && watch->running != NULL;
}

static guint64 least(guint64 a, guint64 b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

WatchTotals watches_count(const Engine *engine)
{
    WatchTotals totals = {0};
    FOR_EACH_NODE (node, engine->follower->watches) {
        const Watch *watch = g_tree_node_value(node);
        const Hint *hints[] = {watch->running, watch->waiting};
        for (guint i = 0; i < G_N_ELEMENTS(hints); i++)
            totals.first_event =
                least(totals.first_event, hints[i] != NULL ? hints[i]->first_event : 0);
        const Hint *hint = watch->running ?: watch->waiting;
        gboolean is_direct =
            hint != NULL && (hint->flags & (HINT_IS_DIRECT | HINT_NEEDS_CLAIM)) != 0;
        if (is_direct || watch->unexplained > 0) {
            totals.count++;
            totals.since_ms =
                least(totals.since_ms, is_direct ? hint->since_ms : watch->unexplained_ms);
        }
    }
    return totals;
}

/* A database is made before what it holds, and dropped after. */
static gboolean awaits_others(Engine *engine, const Watch *watch)
{
    Key database = key_of_database(watch->holder);
    if (watch->holder->kind != SKEP_OBJECT_DATABASE)
        return watches_await_database(engine, watch->holder, watch->waiting->since_ms);
    if (!follower_knows(engine, &database) || !hint_may_remove_folders(watch->waiting))
        return FALSE;
    for (GTreeNode *node = g_tree_upper_bound(engine->follower->watches, &database);
         node != NULL && key_contains(&database, g_tree_node_key(node));
         node = g_tree_node_next(node)) {
        if (is_prompt(g_tree_node_value(node)) && follower_knows(engine, g_tree_node_key(node)))
            return TRUE;
    }
    return FALSE;
}

/* When its waiting hint is to start. */
static guint64 find_start_ms(const Engine *engine, const Watch *watch)
{
    guint64 now = engine_now(engine);
    if ((watch->waiting->flags & HINT_IS_DUE) != 0)
        return watch->retry_ms;
    if (watch->unexplained == 0)
        return MAX(watch->due_ms, watch->retry_ms);
    g_autoptr(Scope) scope = scope_new();
    scope_add_object(scope, watch->holder);
    gboolean may_be_own =
        now < watch->unexplained_ms + RUNNING_JOB_WAIT_MS && jobs_are_on(engine, scope);
    return MAX(may_be_own ? now + RUNNING_JOB_POLL_MS : 0, watch->retry_ms);
}

static void start(Engine *engine, Watch *watch)
{
    Hint *hint = watch->waiting;
    if (watch->unexplained > 0) {
        hint->flags |= HINT_IS_DIRECT;
        hint->since_ms = MAX(hint->since_ms, watch->unexplained_ms);
    }
    if (hint->first_event != 0 && hint->first_event <= engine->follower->last_adopted_event)
        hint->flags |= HINT_DOUBTS_ADOPTION;
    FOR_EACH_NODE (node, watch->balance) {
        const Key *subject = g_tree_node_key(node);
        if (subject->kind == SKEP_OBJECT_PARTITION && subject->partition != NULL &&
            GPOINTER_TO_INT(g_tree_node_value(node)) > 0)
            hint_add_partition(hint, subject->partition, HINT_IS_UNEXPLAINED);
    }
    g_tree_remove_all(watch->balance);
    watch->unexplained = 0;
    watch->running = hint_take_batch(&watch->waiting, engine->runtime.options.batch_size);
    watch_start(engine, watch);
}

/* When it next needs a look. G_MAXUINT64 if it waits for news. */
static guint64 advance(Engine *engine, Watch *watch)
{
    Follower *follower = engine->follower;
    if (watch->running != NULL)
        return G_MAXUINT64;
    if (watch->waiting == NULL && engine_now(engine) < watch->due_ms)
        return watch->due_ms;
    if (watch->waiting == NULL || !follower_covers(engine, watch->holder)) {
        g_tree_remove(follower->scan.open, watch->holder);
        g_tree_remove(follower->watches, watch->holder);
        return G_MAXUINT64;
    }
    if (follower->comparing >= engine->runtime.options.workers)
        return G_MAXUINT64;
    guint64 start_ms = find_start_ms(engine, watch);
    if (start_ms > engine_now(engine))
        return start_ms;
    gboolean awaits_log =
        follower->log.state != LOG_OFF && follower->log.answered_ms < watch->wanted_ms;
    if (!awaits_log && !watch->is_blocked(engine, watch->holder) && !awaits_others(engine, watch))
        start(engine, watch);
    return G_MAXUINT64;
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    guint64 left = (*(Watch *const *)a)->began_ms;
    guint64 right = (*(Watch *const *)b)->began_ms;
    return (left > right) - (left < right);
}

void watches_pump(Engine *engine, BlockTest is_blocked)
{
    Follower *follower = engine->follower;
    /* The backlog may be queued behind a look, and that behind a write that awaits the order. */
    if (engine->is_paused) {
        FOR_EACH_NODE (node, follower->watches)
            watch_yield(engine, g_tree_node_value(node));
        return;
    }
    if (follower->has_news || engine_now(engine) >= follower->watches_due_ms) {
        follower->has_news = FALSE;
        follower->watches_due_ms = G_MAXUINT64;
        g_autoptr(GPtrArray) watches = tree_values(follower->watches);
        g_ptr_array_sort(watches, compare_starts); /* So that busy tables keep no other waiting. */
        FOR_EACH (Watch, watch, watches) {
            watch->is_blocked = is_blocked;
            guint64 next_ms = advance(engine, watch);
            follower->watches_due_ms = MIN(follower->watches_due_ms, next_ms);
        }
    }
    if (follower->watches_due_ms != G_MAXUINT64)
        engine_wake_by(engine, follower->watches_due_ms);
}

void watches_clear(Engine *engine)
{
    FOR_EACH_NODE (node, engine->follower->watches) {
        Watch *watch = g_tree_node_value(node);
        g_clear_pointer(&watch->waiting, hint_unref);
        g_tree_remove_all(watch->balance);
        watch->unexplained = 0;
    }
}
