#include "zone/file_commands.h"

#include "engine/background_jobs.h"
#include "engine/jobs.h"
#include "hive/names.h"
#include "notify/event_batch.h"

/* Gives a set of their keys. */
static GTree *read_tables(const Command *command, GError **error)
{
    static const Option KNOWN[] = {{NAME_OPTION("dbName"), .required = TRUE},
                                   {NAME_OPTION("tableName"), .required = TRUE},
                                   {0}};
    const json_t *tables = json_object_get(command->arguments, "tables");
    g_autoptr(GTree) keys = key_tree_new(NULL);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        g_autoptr(json_t) table =
            options_read(json_array_get(tables, i), KNOWN, OPTIONS_OF_COMMAND, error);
        if (table == NULL)
            return NULL;
        g_tree_insert(
            keys, key_table(member_text(table, "dbName"), member_text(table, "tableName")), NULL);
    }
    return g_steal_pointer(&keys);
}

/* Its metastore may have displaced folders that no change has named yet. */
static gboolean may_be_displacing(const Engine *engine, const Claim *claim, const Hold *hold)
{
    return claim_displaces(claim) && claim->granted && claim->position <= hold->position &&
           scope_conflicts(claim->scope, hold->scope) &&
           jobs_state_of(engine, claim->position) != OWN_JOB_QUEUED;
}

gboolean run_hold_files(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{TEXT_OPTION("name"), .required = TRUE},
                                   {"tables", .type = OPTION_LIST, .required = TRUE},
                                   {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    g_autoptr(GTree) tables = read_tables(command, error);
    if (tables == NULL)
        return FALSE;
    const Hold *hold = holds_add(jobs_holds(engine), member_text(command->arguments, "name"),
                                 tables, engine->replicated->last.position);
    gboolean is_settled = TRUE;
    FOR_EACH_NODE (node, engine->replicated->claims)
        is_settled &= !may_be_displacing(engine, g_tree_node_value(node), hold);
    command_answer(engine, command, SKEP_OK,
                   json_pack("{s:b, s:b}", "settled", is_settled, "paused", engine->is_paused));
    return TRUE;
}

gboolean run_release_files(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{TEXT_OPTION("name"), .required = TRUE}, {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    holds_end(jobs_holds(engine), member_text(command->arguments, "name"));
    engine_wake_by(engine, engine_now(engine));
    command_answer(engine, command, SKEP_OK, json_object());
    return TRUE;
}

typedef struct {
    const skep_host *host;
    EventBatch *batch;
} Announcement;

static void announcement_free(gpointer announcement)
{
    event_batch_free(((Announcement *)announcement)->batch);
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
    if (error != NULL)
        command_answer_error(engine, command, error_status(error), error->message);
    else
        command_answer(engine, command, SKEP_OK, json_object());
}

gboolean run_announce_files(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{TEXT_OPTION("origin"), .required = TRUE},
                                   {"tables", .type = OPTION_LIST, .required = TRUE},
                                   {0}};
    static const BackgroundJobKind ANNOUNCE = {announce, on_announced, announcement_free, TRUE};
    g_autoptr(GTree) tables =
        command_clean_arguments(command, KNOWN, error) ? read_tables(command, error) : NULL;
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
