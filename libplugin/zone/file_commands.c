/* Holds and releases tables while the host copies files into them, and announces those files. */
#include "zone/file_commands.h"

#include "common/option.h"
#include "engine/background_jobs.h"
#include "engine/jobs.h"
#include "hive/names.h"
#include "notify/event_batch.h"

/* Gives a set of their keys. */
static GTree *read_tables(const json_t *arguments, GError **error)
{
    static const Option KNOWN[] = {{NAME_OPTION("dbName"), .required = TRUE},
                                   {NAME_OPTION("tableName"), .required = TRUE},
                                   {0}};
    g_autoptr(GTree) keys = key_tree_new(NULL);
    FOR_EACH_ITEM (given, json_object_get(arguments, "tables")) {
        g_autoptr(json_t) table = options_read(given, KNOWN, OPTIONS_OF_COMMAND, error);
        if (table == NULL)
            return NULL;
        g_tree_insert(
            keys, key_table(member_text(table, "dbName"), member_text(table, "tableName")), NULL);
    }
    return g_steal_pointer(&keys);
}

/* Its metastore may have displaced folders that no change has named yet. */
static gboolean may_remove_folders(const Engine *engine, const Claim *claim, const Hold *hold)
{
    return claim_removes_folders(claim) && claim->granted && claim->position <= hold->position &&
           scope_conflicts(claim->scope, hold->scope) &&
           jobs_state_of(engine, claim->position) != OWN_JOB_QUEUED;
}

json_t *run_hold_files(Engine *engine, const json_t *arguments, GError **error)
{
    g_autoptr(GTree) tables = read_tables(arguments, error);
    if (tables == NULL)
        return NULL;
    const Hold *hold = holds_add(jobs_holds(engine), member_text(arguments, "name"), tables,
                                 engine->replicated->last.position);
    gboolean is_settled = TRUE;
    FOR_EACH_NODE (node, engine->replicated->claims)
        is_settled &= !may_remove_folders(engine, g_tree_node_value(node), hold);
    return json_pack("{s:b, s:b}", "settled", is_settled, "paused", engine->is_paused);
}

json_t *run_release_files(Engine *engine, const json_t *arguments, GError **error G_GNUC_UNUSED)
{
    holds_end(jobs_holds(engine), member_text(arguments, "name"));
    engine_wake_by(engine, engine_now(engine));
    return json_object();
}

typedef struct {
    const skep_host *host;
    EventBatch *batch;
} Announcement;

static void announcement_free(gpointer announcement)
{
    json_decref(((Announcement *)announcement)->batch);
    g_free(announcement);
}

static gboolean announce(gpointer data, Metastore *metastore G_GNUC_UNUSED, GError **error)
{
    const Announcement *announcement = data;
    return event_batch_announce(announcement->batch, announcement->host, error);
}

static void on_announced(Engine *engine, gpointer command, gpointer *data G_GNUC_UNUSED,
                         const GError *error)
{
    command_finish(engine, command, error == NULL ? json_object() : NULL, error);
}

gboolean run_announce_files(Engine *engine, Command *command, GError **error)
{
    static const BackgroundJobKind ANNOUNCE = {announce, on_announced, announcement_free, TRUE};
    g_autoptr(GTree) tables = read_tables(command->arguments, error);
    if (tables == NULL)
        return FALSE;
    Announcement announcement = {&engine->runtime.host, event_batch_new()};
    FOR_EACH_NODE (node, tables)
        event_batch_add_new_files(announcement.batch, g_tree_node_key(node),
                                  member_text(command->arguments, "origin"));
    command->poll = command_keep_waiting;
    background_jobs_add(engine, &ANNOUNCE, command, g_memdup2(&announcement, sizeof announcement));
    return TRUE;
}
