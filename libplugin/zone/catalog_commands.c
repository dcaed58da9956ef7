#include "zone/catalog_commands.h"

#include "diagnose/hazards.h"
#include "diagnose/write_test.h"
#include "engine/background_jobs.h"
#include "hive/names.h"
#include "match/edit.h"
#include "scan/explain.h"

/* clang-format off */
#define ANY_RULE {TEXT_OPTION("ruleIdentity")}
#define DATABASE {NAME_OPTION("dbName"), .required = TRUE}
/* clang-format on */

typedef json_t *(*CatalogReader)(const CatalogQuery *query, GError **error);

typedef struct {
    CatalogReader reader;
    Selection *selection;
    const char *zone;
    json_t *arguments;
    json_t *answer;
} Lookup;

static void lookup_free(Lookup *lookup)
{
    selection_unref(lookup->selection);
    json_decref(lookup->arguments);
    json_decref(lookup->answer);
    g_free(lookup);
}

static gboolean look(gpointer data, Metastore *metastore, GError **error)
{
    Lookup *lookup = data;
    lookup->answer = lookup->reader(
        &(CatalogQuery){metastore, lookup->selection, lookup->zone, lookup->arguments}, error);
    return lookup->answer != NULL;
}

static void on_looked(Engine *engine, gpointer command, gpointer *data, const GError *error)
{
    Lookup *lookup = *data;
    if (error != NULL)
        command_answer_error(engine, command, error_status(error), error->message);
    else
        command_answer(engine, command, SKEP_OK, g_steal_pointer(&lookup->answer));
}

static gboolean browse_under(Engine *engine, Command *command, const Ruleset *rules,
                             CatalogReader reader, GError **error)
{
    static const BackgroundJobKind LOOK = {look, on_looked, (GDestroyNotify)lookup_free, TRUE};
    Lookup lookup = {reader, selection_new(command->arguments, rules, error),
                     engine->runtime.host.zone, command->arguments, NULL};
    if (lookup.selection == NULL)
        return FALSE;
    command->arguments = NULL;
    command->poll = command_keep_waiting;
    background_jobs_add(engine, &LOOK, command, g_memdup2(&lookup, sizeof lookup));
    return TRUE;
}

static gboolean browse(Engine *engine, Command *command, const Option *known, CatalogReader reader,
                       GError **error)
{
    return command_clean_arguments(command, known, error) &&
           browse_under(engine, command, engine->replicated->rules, reader, error);
}

gboolean run_list_databases(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {ANY_RULE, {TEXT_OPTION("databaseFilter")}, {0}};
    return browse(engine, command, KNOWN, query_databases, error);
}

gboolean run_get_database(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {ANY_RULE, DATABASE, {0}};
    return browse(engine, command, KNOWN, query_object, error);
}

gboolean run_list_tables(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {ANY_RULE, DATABASE, {TEXT_OPTION("tableFilter")}, {0}};
    return browse(engine, command, KNOWN, query_tables, error);
}

gboolean run_get_table(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {
        ANY_RULE, DATABASE, {NAME_OPTION("tableName"), .required = TRUE}, {0}};
    return browse(engine, command, KNOWN, query_object, error);
}

gboolean run_summarize(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {ANY_RULE, {0}};
    return browse(engine, command, KNOWN, query_summary, error);
}

gboolean run_list_directories(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {ANY_RULE, {TEXT_OPTION("path")}, {0}};
    return browse(engine, command, KNOWN, query_directories, error);
}

gboolean run_explain(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {DATABASE, {NAME_OPTION("tableName")}, {0}};
    return browse(engine, command, KNOWN, query_explanation, error);
}

gboolean run_diagnose_zone(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{TEXT_OPTION("databaseFilter")}, {0}};
    return browse(engine, command, KNOWN, query_zone_hazards, error);
}

gboolean run_diagnose_database(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {DATABASE, {0}};
    return browse(engine, command, KNOWN, query_database_hazards, error);
}

gboolean run_try_writing(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {DATABASE, {TEXT_OPTION("pathRule")}, {0}};
    return browse(engine, command, KNOWN, query_write_test, error);
}

gboolean run_list_partitions(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {
        ANY_RULE,
        DATABASE,
        {NAME_OPTION("tableName"), .required = TRUE},
        {TEXT_OPTION("containing")},
        {NUMBER_OPTION("page", "0")},
        {NUMBER_OPTION("pageSize", "1000")},
        {0},
    };
    return browse(engine, command, KNOWN, query_partitions, error);
}

/* Looks under the rules as they would be with one more, which nobody else sees. */
gboolean run_preview(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{TEXT_OPTION("dbNamePattern"), .required = TRUE},
                                   {TEXT_OPTION("tableNamePattern"), .required = TRUE},
                                   {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    const skep_host *host = &engine->runtime.host;
    json_object_set_new(command->arguments, DOCUMENT_IDENTITY,
                        json_sprintf("preview-%" G_GUINT64_FORMAT, host->random(host->context)));
    g_autoptr(json_t) edit = json_pack("{s:s, s:o}", "add", DOCUMENT_HIVE_RULES, "rule",
                                       json_deep_copy(command->arguments));
    g_autoptr(Ruleset) rules = document_edit(engine->replicated->rules, edit, error);
    return rules != NULL && browse_under(engine, command, rules, query_preview, error);
}
