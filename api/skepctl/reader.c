/* The catalog reader's commands: on this zone's metastore, or with no host on any other. */
#include "api/skepctl/compare.h"
#include "api/skepctl/fields.h"

#define DIRECT_OPTIONS "metastore " HOSTLESS_OPTIONS

static json_t *read_directly(Invocation *invocation, json_t *request, gboolean describes)
{
    const skep_api *api = read_timeout(invocation, request) ? open_library(invocation) : NULL;
    if (api == NULL)
        return NULL;
    if (!describes)
        json_object_set_new(request, "pageSize", json_integer(G_MAXINT32));
    g_autofree char *options = json_dumps(request, JSON_COMPACT);
    LibraryResult result = {0};
    skep_connector *connector =
        open_metastore(invocation, api, option_text(invocation, "metastore"), &result);
    if (connector != NULL) {
        if (describes)
            api->metastore_table(connector, options, &result.json, &result.message);
        else
            api->metastore_list(connector, options, g_get_real_time() / 1000, &result.json,
                                &result.message);
        api->connector_free(connector);
    }
    return take_result(api, result, &invocation->error);
}

static json_t *read_catalog(Invocation *invocation, gboolean describes)
{
    json_auto_t *request = fields_from_options(invocation, invocation->words[0]);
    if (request == NULL)
        return NULL;
    g_autofree char *database = g_strdup(member_text_or_empty(request, "dbName"));
    g_autofree char *table = g_strdup(member_text_or_empty(request, "tableName"));
    if (describes && *table == '\0')
        return FAIL_NULL(&invocation->error, "Name a table, as DB.TABLE");
    if (option_text(invocation, "metastore") != NULL)
        return read_directly(invocation, request, describes);
    if (refuse_options(invocation, HOSTLESS_OPTIONS, "is only for use with --metastore"))
        return NULL;
    json_object_del(request, "dbName");
    json_object_del(request, "tableName");
    const char *path = describes           ? "/databases/{}/tables/{}"
                       : *table != '\0'    ? "/databases/{}/tables/{}/partitions"
                       : *database != '\0' ? "/databases/{}/tables"
                                           : "/databases";
    return ask(invocation, &(Call){.path = path, .names = {database, table}, .query = request});
}

static void print_listing(const json_t *answer)
{
    static const Column tables[] = {{"TABLE", "name", NULL}, {"TYPE", "type", NULL}, {0}};
    static const Column partitions[] = {
        {"PARTITION", "name", NULL}, {"LOCATION", "location", NULL}, {0}};
    FOR_EACH_ITEM (name, json_object_get(answer, "databases"))
        say(STYLE_PLAIN, "%s", json_string_value(name));
    if (json_object_get(answer, "tables") != NULL)
        table_print(tables, json_object_get(answer, "tables"), NULL);
    if (json_object_get(answer, "partitions") != NULL)
        table_print(partitions, json_object_get(answer, "partitions"), NULL);
    g_autofree char *unparsed = describe_value(json_object_get(answer, "unparsed"));
    if (member_integer(answer, "unparsedTotal") > 0)
        note("Left out, as their values do not fit --dates (%" JSON_INTEGER_FORMAT "): %s",
             member_integer(answer, "unparsedTotal"), unparsed);
    if (*member_text_or_empty(answer, "warning") != '\0')
        note("Warning: %s, with --locations fetch", member_text_or_empty(answer, "warning"));
}

static Outcome run_list(Invocation *invocation)
{
    json_auto_t *answer = read_catalog(invocation, FALSE);
    return show(invocation, answer, print_listing);
}

static void add_columns(json_t *rows, const json_t *columns, const char *role)
{
    FOR_EACH_ITEM (column, columns) {
        json_t *row = json_pack("{ss}", "role", role);
        json_t *type = json_object_get(column, "type");
        g_autofree char *nested = json_is_object(type) ? json_dumps(type, 0) : NULL;
        json_object_set_new(row, "type", json_string(nested));
        json_object_update_missing(row, column);
        json_array_append_new(rows, row);
    }
}

static void print_table(const json_t *table)
{
    static const Column fields[] = {
        {"Type", "type", NULL},
        {"Location", "location", NULL},
        {"Format", "format", NULL},
        {"SerDe", "serde", NULL},
        {"Input format", "inputFormat", NULL},
        {"View", "viewText", NULL},
        {0},
    };
    static const Column columns[] = {{"NAME", "name", NULL},
                                     {"ROLE", "role", NULL},
                                     {"TYPE", "type", NULL},
                                     {"COMMENT", "comment", NULL},
                                     {0}};
    record_print(fields, table);
    json_auto_t *rows = json_array();
    add_columns(rows, json_object_get(table, "columns"), "column");
    add_columns(rows, json_object_get(table, "partitionKeys"), "partition key");
    say_blank_line();
    table_print(columns, rows, NULL);
}

static Outcome run_describe(Invocation *invocation)
{
    json_auto_t *answer = read_catalog(invocation, TRUE);
    return show(invocation, answer, print_table);
}

const Command *reader_commands(void)
{
    static const Command commands[] = {
        {"ls", "[DB[.TABLE]]", "List databases, the tables of one, or a table's partitions",
         .run = run_list, "views locations " FILTER_OPTIONS " " DIRECT_OPTIONS,
         "ls sales --views\nls sales.orders --dates day=yyyy-MM-dd --from today-7d\n"
         "ls sales.orders --values 'region=eu|us' --metastore thrift://a:9083,thrift://b:9083"},
        {"describe", "DB.TABLE", "Show a table's columns, types and file format",
         .run = run_describe, DIRECT_OPTIONS, "describe sales.orders"},
        {0},
    };
    return commands;
}
