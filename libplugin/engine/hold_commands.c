#include "engine/hold_commands.h"

#include "engine/jobs.h"

static Scope *read_tables(const json_t *tables, GError **error)
{
    static const Argument KNOWN[] = {
        {"dbName", ARGUMENT_NAME, TRUE, 0}, {"tableName", ARGUMENT_NAME, TRUE, 0}, {0}};
    g_autoptr(Scope) scope = scope_new();
    for (size_t i = 0; i < json_array_size(tables); i++) {
        g_autoptr(json_t) table = arguments_clean(json_array_get(tables, i), KNOWN, error);
        if (table == NULL)
            return NULL;
        scope_add_object(scope, &(Key){SKEP_OBJECT_TABLE, member_text(table, "dbName"),
                                       .table = member_text(table, "tableName")});
    }
    return g_steal_pointer(&scope);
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
    static const Argument KNOWN[] = {
        {"name", ARGUMENT_TEXT, TRUE, 0}, {"tables", ARGUMENT_LIST, TRUE, 0}, {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    g_autoptr(Scope) scope = read_tables(json_object_get(command->arguments, "tables"), error);
    if (scope == NULL)
        return FALSE;
    const Hold *hold = holds_open(jobs_holds(engine), member_text(command->arguments, "name"),
                                  engine->ledger->last.position);
    scope_add_all(hold->scope, scope);
    gboolean is_settled = TRUE;
    FOR_EACH_NODE (node, engine->ledger->claims)
        is_settled &= !may_be_displacing(engine, g_tree_node_value(node), hold);
    command_answer(engine, command, SKEP_OK,
                   json_pack("{s:b, s:b}", "settled", is_settled, "paused", engine->is_paused));
    return TRUE;
}

gboolean run_release_files(Engine *engine, Command *command, GError **error)
{
    static const Argument KNOWN[] = {{"name", ARGUMENT_TEXT, TRUE, 0}, {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    holds_end(jobs_holds(engine), member_text(command->arguments, "name"));
    engine_wake_by(engine, engine_now(engine));
    command_answer(engine, command, SKEP_OK, json_object());
    return TRUE;
}
