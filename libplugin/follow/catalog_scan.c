/* Lists the names on a worker, and then feeds them to the watches. */
#include "follow/catalog_scan.h"

#include "apply/files.h"
#include "engine/background_jobs.h"
#include "follow/adoption.h"
#include "follow/watches.h"
#include "scan/walker.h"

enum {
    HOLDERS_AT_ONCE = 2,
    REST_PER_WORK = 9, /* So that scanning takes at most a tenth of the time. */
    RETRY_MS = 5000,
    SOON_MS = 1000,
};

typedef struct {
    Ruleset *rules;
    GTree *keys;
} Listing;

static void listing_free(void *data)
{
    ruleset_unref(((Listing *)data)->rules);
    g_tree_unref(((Listing *)data)->keys);
    g_free(data);
}

static gboolean collect(void *keys, const Key *key, GError **error G_GNUC_UNUSED)
{
    if (!files_is_staging(key))
        g_tree_insert(keys, key_new(*key), NULL);
    return TRUE;
}

static gboolean list_all(void *data, Metastore *metastore, GError **error)
{
    Listing *listing = data;
    g_autoptr(Selection) selection = selection_new(NULL, listing->rules, error);
    const Walker walker = {{metastore}, selection, listing->keys, collect, collect, collect};
    return selection != NULL && walk_catalog(&walker, error);
}

static gboolean is_included(const Engine *engine, const Key *key)
{
    return follower_covers(engine, key) &&
           !(engine->follower->scan.is_first &&
             (adoption_covers(engine, key) ||
              (agreed_flags(engine->runtime.agreed, key) & HOLDER_IS_COMPLETE) != 0));
}

static void on_listed(Engine *engine, void *owner, void **data, const GError *error)
{
    CatalogScan *scan = owner;
    GTree *keys = ((Listing *)*data)->keys;
    scan->is_listing = FALSE;
    if (error != NULL && g_strcmp0(error->message, scan->error) != 0)
        runtime_log(&engine->runtime, SKEP_LOG_WARNING, "the catalog cannot be scanned: %s",
                    error->message);
    follower_set_error(&scan->error, error);
    if (error != NULL) {
        scan->is_running = FALSE;
        scan->ended = scan->begun;
        scan->next_ms = engine_now(engine) + RETRY_MS;
        return;
    }
    g_autoptr(GPtrArray) known = agreed_list_holders(engine->runtime.agreed, NULL);
    FOR_EACH (const Key, key, known)
        g_tree_insert(keys, key_ref(key), NULL);
    FOR_EACH_NODE (node, engine->follower->held)
        g_tree_insert(keys, key_new(key_of_holder(g_tree_node_key(node))), NULL);
    for (GTreeNode *node = g_tree_node_last(keys); node != NULL; node = g_tree_node_previous(node))
        g_ptr_array_add(scan->holders, key_ref(g_tree_node_key(node)));
}

static const BackgroundJobKind LIST = {list_all, on_listed, listing_free, FALSE};

void catalog_scan_stop(Engine *engine)
{
    CatalogScan *scan = &engine->follower->scan;
    background_jobs_forget(engine, scan);
    g_ptr_array_set_size(scan->holders, 0);
    g_tree_remove_all(scan->open);
    scan->is_wanted |= scan->is_running && !scan->is_first;
    scan->is_running = scan->is_listing = FALSE;
}

static void begin(Engine *engine, gboolean is_first)
{
    CatalogScan *scan = &engine->follower->scan;
    scan->is_running = scan->is_listing = TRUE;
    scan->is_first = is_first;
    scan->is_wanted &= is_first;
    scan->is_urgent &= is_first;
    scan->begun += is_first ? 0 : 1;
    scan->began_ms = engine_now(engine);
    scan->compared = scan->passed_over = 0;
    Listing listing = {ruleset_ref(engine->replicated->rules), key_tree_new(NULL)};
    background_jobs_add(engine, &LIST, scan, g_memdup2(&listing, sizeof listing));
}

static void end(Engine *engine)
{
    CatalogScan *scan = &engine->follower->scan;
    guint64 now = engine_now(engine);
    scan->is_running = FALSE;
    if (scan->is_first) {
        adoption_note_done(engine);
        scan->must_adopt = FALSE;
        return;
    }
    scan->ended = scan->begun;
    scan->ended_ms = now;
    scan->took_ms = now - scan->began_ms;
    scan->last_compared = scan->compared;
    scan->last_passed_over = scan->passed_over;
    scan->next_ms =
        now + MAX(engine->runtime.options.catalog_scan_ms, REST_PER_WORK * scan->took_ms);
}

static void feed(Engine *engine)
{
    CatalogScan *scan = &engine->follower->scan;
    while (scan->holders->len > 0 && g_tree_nnodes(scan->open) < HOLDERS_AT_ONCE) {
        g_autoptr(Key) key = g_ptr_array_steal_index(scan->holders, scan->holders->len - 1);
        if (!is_included(engine, key))
            continue;
        Hint *hint = watches_hint(engine, key);
        hint->flags |= HINT_IS_OF_SCAN | HINT_IS_DUE | HINT_LISTS_PARTITIONS;
        hint->parts |=
            (PARTS_OF_TABLE & ~(guint)(PART_ALL_PARTITIONS | PART_INDEXES)) | PART_ROUTINES;
        g_tree_insert(scan->open, key_ref(key), NULL);
    }
    if (g_tree_nnodes(scan->open) == 0)
        end(engine);
}

/* It would publish the partitions that a transfer has yet to bring. */
static gboolean any_repair_runs(const Engine *engine)
{
    FOR_EACH_NODE (node, engine->replicated->registry->tasks) {
        const Task *task = g_tree_node_value(node);
        if (task_is_running(task) && !member_is(task->request, "type", "check"))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_due(Engine *engine)
{
    const CatalogScan *scan = &engine->follower->scan;
    guint64 soon_ms = scan->ended_ms + MAX(SOON_MS, REST_PER_WORK * scan->took_ms);
    return scan->is_urgent ||
           engine_is_due(engine, scan->is_wanted && scan->error == NULL ? soon_ms : scan->next_ms);
}

void catalog_scan_pump(Engine *engine)
{
    CatalogScan *scan = &engine->follower->scan;
    const Log *log = &engine->follower->log;
    if (scan->rules_version != engine->replicated->rules->version) {
        scan->rules_version = engine->replicated->rules->version;
        adoption_follow_rules(engine);
        scan->must_adopt = adoption_is_due(engine);
        if (scan->must_adopt)
            catalog_scan_stop(engine);
    }
    /* The log must be followed from before the first look, or a write might fall between. */
    if (log->state == LOG_UNKNOWN ||
        (log->state == LOG_ON && !log->has_position && log->error == NULL))
        return;
    if (scan->is_running && !scan->is_listing && (scan->is_first || !any_repair_runs(engine)))
        feed(engine);
    if (scan->is_running)
        return;
    if (scan->must_adopt ? scan->error == NULL || engine_is_due(engine, scan->next_ms)
                         : is_due(engine))
        begin(engine, scan->must_adopt);
}
