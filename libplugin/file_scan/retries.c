/* Watches the board, and keeps a backoff for each folder that has a fault. */
#include "file_scan/retries.h"

#include "engine/anomalies.h"
#include "file_scan/visits.h"

enum {
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30000,
    MAX_RETRIED = 1000, /* Further folders wait for the next scan. */
};

typedef struct {
    Backoff backoff;
    guint64 due_ms;
} Retry;

GTree *retries_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, g_free);
}

Suspects *retries_list_all(const Engine *engine)
{
    guint total = 0;
    g_autoptr(GPtrArray) faults =
        folder_board_list_faults(engine->runtime.board, G_MAXUINT, &total);
    Suspects *suspects = suspects_new();
    FOR_EACH (const FolderFault, fault, faults)
        g_ptr_array_add(suspects, suspect_new(fault->key, fault->path));
    FOR_EACH_NODE (node, engine->file_scan->held)
        g_ptr_array_add(suspects, suspect_new(g_tree_node_value(node), g_tree_node_key(node)));
    return suspects;
}

/* Whether it is due. `earlier` has the retries of the last round. */
static gboolean carry_on(Engine *engine, GTree *earlier, const char *path)
{
    const Retry *known = g_tree_lookup(earlier, path);
    Retry retry =
        known != NULL ? *known : (Retry){.backoff = {FIRST_RETRY_MS, LONGEST_RETRY_MS, 0}};
    gboolean is_due = known != NULL && known->due_ms <= engine_now(engine);
    if (known == NULL || is_due)
        retry.due_ms = engine_now(engine) + backoff_next(&retry.backoff);
    g_tree_insert(engine->file_scan->retries, g_strdup(path), g_memdup2(&retry, sizeof retry));
    return is_due;
}

void retries_pump(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    if (folder_board_count_faults(engine->runtime.board) == 0) {
        g_tree_remove_all(scan->retries);
        return;
    }
    if (!engine_is_due(engine, scan->retries_due_ms))
        return;
    scan->retries_due_ms = engine_now(engine) + FIRST_RETRY_MS;
    engine_wake_by(engine, scan->retries_due_ms);
    /* The folders of a table that was in doubt have been passed over, and not tried. */
    if (scan->was_in_doubt && !anomalies_any_in_doubt(engine))
        g_tree_remove_all(scan->retries);
    scan->was_in_doubt = anomalies_any_in_doubt(engine);
    guint total = 0;
    g_autoptr(GPtrArray) faults =
        folder_board_list_faults(engine->runtime.board, MAX_RETRIED, &total);
    g_autoptr(GTree) earlier = scan->retries;
    scan->retries = retries_new();
    g_autoptr(Suspects) due = suspects_new();
    FOR_EACH (const FolderFault, fault, faults) {
        /* Those wait for a person. */
        if (fault->kind != FAULT_UNEQUAL && g_tree_lookup(scan->held, fault->path) == NULL &&
            carry_on(engine, earlier, fault->path))
            g_ptr_array_add(due, suspect_new(fault->key, fault->path));
    }
    visits_add(engine, due, FALSE);
}
