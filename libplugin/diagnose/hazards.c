/* Reads the settings that turn on the event log, ACID by default and partition discovery. */
#include "diagnose/hazards.h"

#include <string.h>

#include "catalog/coverage.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/pattern.h"
#include "metastore/event_log.h"
#include "metastore/reader.h"

#define MANAGEMENT "metastore.partition.management."
#define DISCOVERY_FILTER "hive_filter_field_params__discover__partitions like \"true\""

enum { DATABASE_PARAMETERS = 4, MAX_TABLES_READ = 50 };

/* Hive answers with its default for a setting that it knows, and else with the one that we give. */
typedef struct {
    Metastore *metastore;
    GPtrArray *answers;
    GError *error; /* The first. After it, every setting is empty. */
} Config;

static Config config_open(Metastore *metastore)
{
    return (Config){metastore, g_ptr_array_new_with_free_func(g_free), NULL};
}

/* Takes `answer`, and returns it unless there was an error. */
static json_t *config_close(Config *config, json_t *answer, GError **error)
{
    g_ptr_array_unref(config->answers);
    if (config->error == NULL)
        return answer;
    json_decref(answer);
    g_propagate_error(error, config->error);
    return NULL;
}

/* Trimmed and in lower case. Hive 2 hides each setting whose name begins with "metastore". */
static const char *setting(Config *config, const char *name)
{
    g_autoptr(Value) value = config->error == NULL
                                 ? metastore_find_setting(config->metastore, name, &config->error)
                                 : NULL;
    char *text = g_strstrip(g_ascii_strdown(value_text(value) ?: "", -1));
    g_ptr_array_add(config->answers, text);
    return text;
}

static gboolean setting_is(Config *config, const char *name, const char *expected)
{
    return strcmp(setting(config, name), expected) == 0;
}

/* ---- The event log ---- */

static void try_event_log(Metastore *metastore, json_t *log)
{
    g_autoptr(GError) error = NULL;
    guint64 last = 0;
    g_autoptr(Value) events = metastore_last_event(metastore, &last, &error)
                                  ? metastore_read_events(metastore, last, 1, &error)
                                  : NULL;
    if (events != NULL)
        member_set_u64(log, "lastEvent", last);
    else
        json_object_set_new(log, "error", json_text(error->message));
}

static json_t *describe_event_log(Config *config)
{
    /* Hive 2 lacks this setting, and lets anyone read. */
    gboolean is_guarded =
        setting_is(config, "hive.metastore.event.db.notification.api.auth", "true");
    gboolean is_on = FALSE;
    if (config->error != NULL ||
        !metastore_keeps_event_log(config->metastore, &is_on, &config->error))
        return NULL;
    json_t *log = json_pack("{s:b, s:b, s:s, s:s}", "isOn", is_on, "isGuarded", is_guarded,
                            "setting", EVENT_LOG_SETTING, "listener", EVENT_LOG_LISTENER);
    if (is_on)
        try_event_log(config->metastore, log);
    return log;
}

/* ---- ACID by default ---- */

static json_t *list_acid_settings(Config *config)
{
    json_t *names = json_array();
    const char *as_acid = setting(config, "metastore.create.as.acid");
    if (strcmp(as_acid, "true") == 0)
        json_array_append_new(names, json_string("metastore.create.as.acid (hive.create.as.acid)"));
    /* HiveServer2 acts on the others, and mostly reads the same file. */
    if (*as_acid != '\0' && setting_is(config, "hive.create.as.insert.only", "true") &&
        !setting_is(config, "hive.create.as.external.legacy", "true"))
        json_array_append_new(names, json_string("hive.create.as.insert.only"));
    if (strstr(setting(config, "hive.table.parameters.default"), "transactional=true") != NULL)
        json_array_append_new(names, json_string("hive.table.parameters.default"));
    return names;
}

json_t *query_zone_hazards(const CatalogQuery *query, GError **error)
{
    g_auto(GStrv) pattern =
        pattern_parse(member_text(query->arguments, "databaseFilter") ?: "*", error);
    g_autoptr(Names) names =
        pattern != NULL ? list_names(query->metastore, SKEP_OBJECT_DATABASE, NULL, error) : NULL;
    if (names == NULL)
        return NULL;
    json_t *databases = json_array();
    FOR_EACH (const char, name, names) {
        if (pattern_matches(pattern, name) &&
            ruleset_matches_name(query->selection->rules, query->zone, name, NULL))
            json_array_append_new(databases, json_text(name));
    }
    Config config = config_open(query->metastore);
    json_t *acid = list_acid_settings(&config);
    json_t *answer = json_pack("{s:o, s:o, s:o*}", "databases", databases, "acidSettings", acid,
                               "eventLog", describe_event_log(&config));
    return config_close(&config, answer, error);
}

/* ---- Partition discovery ---- */

typedef struct {
    const char *listed_in; /* The setting that names the task. */
    gboolean runs;         /* Else only a metastore with housekeeping threads would run it. */
    const char *table_pattern, *table_types;
} Discovery;

static gboolean lists_task(Config *config, const char *name)
{
    return strstr(setting(config, name), ".partitionmanagementtask") != NULL;
}

static gboolean matches(const char *pattern, const char *name)
{
    g_auto(GStrv) choices = pattern_parse(*pattern != '\0' ? pattern : "*", NULL);
    return choices != NULL && pattern_matches(choices, name);
}

/* FALSE if no metastore with these settings would look into that database. */
static gboolean find_discovery(Config *config, const char *database, Discovery *discovery)
{
    static const char ALWAYS[] = "metastore.task.threads.always";
    static const char REMOTE[] = "metastore.task.threads.remote";
    gboolean is_always = lists_task(config, ALWAYS);
    if (!is_always && !lists_task(config, REMOTE))
        return FALSE;
    *discovery = (Discovery){
        is_always ? ALWAYS : REMOTE,
        is_always || !setting_is(config, "metastore.housekeeping.threads.on", "false"),
        setting(config, MANAGEMENT "table.pattern"),
        setting(config, MANAGEMENT "table.types"),
    };
    const char *catalog = setting(config, MANAGEMENT "catalog.name");
    return g_ascii_strtoll(setting(config, MANAGEMENT "task.frequency"), NULL, 10) > 0 &&
           setting_is(config, "metastore.catalog.default", catalog) &&
           matches(setting(config, MANAGEMENT "database.pattern"), database);
}

/*
 * Hive 4's task uses this filter. Earlier builds with the task may not know it, but they give every
 * partitioned external table the property, so the first tables will show it.
 */
static Names *list_candidates(Metastore *metastore, const char *database, GError **error)
{
    g_autoptr(Value) found = metastore_filter_tables(metastore, database, DISCOVERY_FILTER, NULL);
    return value_count(found) > 0
               ? value_dup_strings(found)
               : list_names(metastore, SKEP_OBJECT_TABLE,
                            &(Key){SKEP_OBJECT_DATABASE, .database = database}, error);
}

static gboolean is_discovered(const CatalogQuery *query, const Discovery *discovery,
                              const Value *table)
{
    g_autofree char *type = g_ascii_strdown(value_field_text(table, TABLE_TYPE) ?: "?", -1);
    return table_parameter_is(table, "discover.partitions", "true") &&
           value_count(value_field(table, TABLE_PARTITION_KEYS)) > 0 &&
           strstr(discovery->table_types, type) != NULL &&
           coverage_table_obstacle(query->selection->rules, query->zone, table) == NULL;
}

static json_t *list_discovered(const CatalogQuery *query, const Discovery *discovery,
                               GError **error)
{
    const char *database = query->selection->database;
    g_autoptr(Names) names = list_candidates(query->metastore, database, error);
    g_autoptr(json_t) tables = names != NULL ? json_array() : NULL;
    for (guint i = 0, read = 0; names != NULL && i < names->len && read < MAX_TABLES_READ; i++) {
        const char *name = names->pdata[i];
        if (!matches(discovery->table_pattern, name) ||
            !ruleset_matches_name(query->selection->rules, query->zone, database, name))
            continue;
        read++;
        g_autoptr(Value) table = NULL;
        if (!read_object(query->metastore, (Key){SKEP_OBJECT_TABLE, database, .table = name},
                         &table, error))
            return NULL;
        const char *period = table_parameter(table, "partition.retention.period") ?: "";
        if (is_discovered(query, discovery, table))
            json_array_append_new(tables, json_pack("{s:o, s:b}", "tableName", json_text(name),
                                                    "hasRetention", *period != '\0'));
    }
    return g_steal_pointer(&tables);
}

json_t *query_database_hazards(const CatalogQuery *query, GError **error)
{
    const char *name = query->selection->database;
    g_autoptr(Value) database = query_read_existing(query, error);
    if (database == NULL)
        return NULL;
    const char *type =
        value_lookup_text(value_field(database, DATABASE_PARAMETERS), "defaultTableType") ?: "";
    json_t *answer = json_pack("{s:s, s:b}", "dbName", name, "acidByDefault",
                               g_ascii_strcasecmp(type, "acid") == 0);
    Config config = config_open(query->metastore);
    Discovery discovery = {0};
    if (find_discovery(&config, name, &discovery) && config.error == NULL)
        json_object_set_new(answer, "partitionDiscovery",
                            json_pack("{s:s, s:b, s:o}", "setting", discovery.listed_in, "runs",
                                      discovery.runs, "tables",
                                      list_discovered(query, &discovery, &config.error)));
    return config_close(&config, answer, error);
}
