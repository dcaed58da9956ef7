/* The routes that show what the rules cover in this zone's metastore. */
#include "api/router.h"

#define DIRECTORY_LIST "hiveReplicatedDirectoryDTOList"

static const Option database_filter[] = {{TEXT_OPTION("databaseFilter")}, {0}};
static const Option table_filter[] = {{TEXT_OPTION("tableFilter")}, {0}};
static const Option optional_path[] = {{TEXT_OPTION("path")}, {0}};
static const Option required_path[] = {{TEXT_OPTION("path"), .required = TRUE}, {0}};
static const Option object_name[] = {
    {TEXT_OPTION("dbName"), .required = TRUE},
    {TEXT_OPTION("tableName")},
    {0},
};
static const Option partition_page[] = {
    {TEXT_OPTION("containing")},
    {NUMBER_OPTION("page", "0")},
    {NUMBER_OPTION("pageSize", "1000"), .min = 1},
    {0},
};
static const Option patterns[] = {
    {TEXT_OPTION("dbNamePattern"), .required = TRUE},
    {TEXT_OPTION("tableNamePattern"), .required = TRUE},
    {0},
};

static gboolean check_covers(const json_t *check, const json_t *directory)
{
    static const char *const limits[] = {"ruleIdentity", "dbName", "tableName", "partName",
                                         "indexName"};
    for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
        const char *limit = member_text_or_empty(check, limits[i]);
        if (*limit != '\0' &&
            g_ascii_strcasecmp(limit, member_text_or_empty(directory, limits[i])) != 0)
            return FALSE;
    }
    return TRUE;
}

/* The newest check in that state that covers the whole table. */
static json_t *last_check(const json_t *checks, const json_t *directory, const char *state)
{
    FOR_EACH_ITEM (check, checks)
        if (member_is(check, "state", state) && check_covers(check, directory))
            return check;
    return NULL;
}

/* The set of "db.table" that a check found fault with; "db." stands for a whole database. */
static json_t *read_faults(const Request *request, const json_t *check)
{
    json_auto_t *arguments =
        json_pack("{ss}", "taskIdentity", member_text_or_empty(check, "taskIdentity"));
    g_auto(Reply) page = reply_from_command(request->commands, "task.diffs", arguments);
    json_t *faults = reply_failed(&page) ? json_null() : json_object();
    FOR_EACH_ITEM (diff, json_object_get(page.body, "diffs")) {
        gboolean lacks_database =
            member_is(diff, "kind", "database") && !member_is(diff, "state", "different");
        g_autofree char *name = g_strconcat(member_text_or_empty(diff, "db"), ".",
                                            member_text_or_empty(diff, "table"), NULL);
        if (lacks_database || *member_text_or_empty(diff, "table") != '\0')
            json_object_set_new(faults, name, json_true());
    }
    return faults;
}

static gboolean is_complete(const json_t *check)
{
    FOR_EACH_ITEM (zone, json_object_get(check, "zones"))
        if (!member_is(zone, "state", "checked"))
            return FALSE;
    return !member_flag(check, "truncated");
}

/* Keeps the check's faults in it, for the next directory. */
static const char *verdict(const Request *request, json_t *check, const json_t *directory)
{
    if (check == NULL)
        return "UNKNOWN";
    if (json_object_get(check, "faults") == NULL)
        json_object_set_new(check, "faults", read_faults(request, check));
    const json_t *faults = json_object_get(check, "faults");
    g_autofree char *database = g_strconcat(member_text_or_empty(directory, "dbName"), ".", NULL);
    g_autofree char *table =
        g_strconcat(database, member_text_or_empty(directory, "tableName"), NULL);
    if (json_object_get(faults, database) != NULL || json_object_get(faults, table) != NULL)
        return "INCONSISTENT";
    return json_is_object(faults) && is_complete(check) ? "CONSISTENT" : "UNKNOWN";
}

static json_t *describe_directory(const Request *request, const json_t *checks, json_t *directory)
{
    json_t *check = last_check(checks, directory, "done");
    return json_pack("{s{sssO} s{s{ssssssss}} ss ss sI sb}", "rd", "path",
                     member_text_or_empty(directory, "path"), "paths",
                     json_object_get(directory, "paths"), "propertiesDTO", "properties", "dbName",
                     member_text_or_empty(directory, "dbName"), "tableName",
                     member_text_or_empty(directory, "tableName"), "ruleIdentity",
                     member_text_or_empty(directory, "ruleIdentity"), "pathRuleIdentity",
                     member_text_or_empty(directory, "pathRuleIdentity"), "consistencyTaskId",
                     member_text_or_empty(check, "taskIdentity"), "consistencyStatus",
                     verdict(request, check, directory), "lastConsistencyCheck",
                     member_integer(check, "startedAt"), "consistencyPending",
                     last_check(checks, directory, "running") != NULL);
}

static Reply list_directories(const Request *request)
{
    Reply found = route_run_command(request);
    if (reply_failed(&found))
        return found;
    json_auto_t *answer = found.body;
    json_auto_t *arguments = json_pack("{ss}", "type", "check");
    Reply checks = reply_from_command(request->commands, "task.list", arguments);
    if (reply_failed(&checks))
        return checks;
    json_t *list = json_array();
    FOR_EACH_ITEM (directory, json_object_get(answer, "directories"))
        json_array_append_new(
            list, describe_directory(request, json_object_get(checks.body, "tasks"), directory));
    reply_clear(&checks);
    return reply_ok(json_pack("{so}", DIRECTORY_LIST, list));
}

const Route *catalog_routes(void)
{
    static const Route routes[] = {
        {"GET", "/hiveReplicatedDirectories", "getDirectories", list_directories, DIRECTORY_LIST,
         "catalog.directories", .parameters = optional_path},
        {"GET", "/hiveReplicatedDirectories/path", "getDirectoriesByPath", list_directories,
         DIRECTORY_LIST, "catalog.directories", .parameters = required_path},
        {"GET", "/hiveReplicatedDirectories/{regexRuleId}", "getDirectoriesByRule",
         list_directories, DIRECTORY_LIST, "catalog.directories", .parameters = optional_path},

        {"GET", "/hiveMetastore/{ruleId}/summary", "getRuleSummary", route_run_command, "summary",
         .command = "catalog.summary"},
        {"GET", "/hiveMetastore/{ruleId}/databases", "getDatabases", route_run_command, "databases",
         "catalog.databases", .parameters = database_filter},
        {"GET", "/hiveMetastore/{ruleId}/databases/{databaseName}", "getDatabase",
         route_run_command, "database", .command = "catalog.database"},
        {"GET", "/hiveMetastore/{ruleId}/{databaseName}/tables", "getTables", route_run_command,
         "tables", "catalog.tables", .parameters = table_filter},
        {"GET", "/hiveMetastore/{ruleId}/{databaseName}/tables/{tableName}", "getTable",
         route_run_command, "table", .command = "catalog.table"},
        {"GET", "/hiveMetastore/{ruleId}/{databaseName}/tables/{tableName}/partitions",
         "getPartitions", route_run_command, "partitionPage", "catalog.partitions",
         .parameters = partition_page},

        {"GET", "/preview", "previewRule", route_run_command, "preview", "catalog.preview",
         .parameters = patterns},
        {"GET", "/explain", "explain", route_run_command, "explanation", "explain",
         .parameters = object_name},
        {0},
    };
    return routes;
}
