#include "scan/browse.h"

#include <string.h>

#include "catalog/compare.h"
#include "filter/filter.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"
#include "scan/column_types.h"
#include "scan/listing.h"

enum { SAMPLE_SIZE = 32, MAX_UNPARSED_SHOWN = 100 };

static const Option LIST_ARGUMENTS[] = {
    {NAME_OPTION("dbName")},
    {NAME_OPTION("tableName")},
    {FLAG_OPTION("includeViews", "false")},
    {NAME_OPTION("locations")},
    {NUMBER_OPTION("page", "0")},
    {NUMBER_OPTION("pageSize", "10000")},
    FILTER_ARGUMENTS,
    {0},
};
static const Option TABLE_ARGUMENTS[] = {
    {NAME_OPTION("dbName"), .required = TRUE},
    {NAME_OPTION("tableName"), .required = TRUE},
    {0},
};

static Value *read_existing(Metastore *metastore, Key key, GError **error)
{
    Value *object = NULL;
    if (read_object(metastore, key, &object, error) && object == NULL) {
        g_autofree char *name = key_describe(&key);
        error_set(error, SKEP_NOT_FOUND, "there is no %s", name);
    }
    return object;
}

static json_t *databases_of(Metastore *metastore, GError **error)
{
    g_autoptr(Names) names = list_databases(metastore, error);
    if (names == NULL)
        return NULL;
    json_t *rows = json_array();
    FOR_EACH (const char, name, names)
        json_array_append_new(rows, json_text(name));
    return json_pack("{s:o}", "databases", rows);
}

/* get_table_meta takes a pattern, so it may also give the tables of other databases. */
static json_t *tables_of(Metastore *metastore, Key database, gboolean with_views, GError **error)
{
    enum { META_DATABASE = 1, META_NAME, META_TYPE };
    g_autoptr(Value) object = read_existing(metastore, database, error);
    g_autoptr(Value) all =
        object != NULL ? metastore_list_table_meta(metastore, database.database, error) : NULL;
    if (all == NULL)
        return NULL;
    g_autoptr(GTree) types = g_tree_new_full(compare_strings, NULL, NULL, NULL);
    FOR_EACH_VALUE (meta, all) {
        const char *type = value_field_text(meta, META_TYPE);
        if (g_strcmp0(value_field_text(meta, META_DATABASE), database.database) == 0 &&
            value_field_text(meta, META_NAME) != NULL &&
            (with_views || type == NULL || !g_str_has_suffix(type, "_VIEW")))
            g_tree_insert(types, (char *)value_field_text(meta, META_NAME), (char *)type);
    }
    json_t *rows = json_array();
    FOR_EACH_NODE (node, types)
        json_array_append_new(rows,
                              json_pack("{s:o, s:o}", "name", json_text(g_tree_node_key(node)),
                                        "type", json_text(g_tree_node_value(node))));
    return json_pack("{s:o}", "tables", rows);
}

typedef struct {
    Metastore *metastore;
    Key key;
    const Value *table;
    GPtrArray *names; /* Those of this page. */
    json_t *rows;     /* One for each. */
} Page;

static gboolean check_keys(const Filter *filter, const Value *table, GError **error)
{
    g_autoptr(GList) wanted = filter_keys(filter);
    for (const GList *each = wanted; each != NULL; each = each->next) {
        gboolean is_there = FALSE;
        FOR_EACH_VALUE (key, value_field(table, TABLE_PARTITION_KEYS)) {
            g_autofree char *name = name_normalize(value_field_text(key, COLUMN_NAME));
            is_there |= g_strcmp0(name, each->data) == 0;
        }
        if (!is_there)
            return error_set(error, SKEP_INVALID, "the table has no partition key %s",
                             (const char *)each->data);
    }
    return TRUE;
}

static json_t *describe_partition(const Value *table, const char *name)
{
    g_autoptr(Value) values = partition_name_parse(value_field(table, TABLE_PARTITION_KEYS), name);
    json_t *texts = json_array();
    FOR_EACH_VALUE (value, values)
        json_array_append_new(texts, json_text(value_text(value)));
    const char *root = object_data_location(SKEP_OBJECT_TABLE, table);
    g_autofree char *rest = g_strconcat("/", name, NULL);
    g_autofree char *location = root != NULL ? path_join(root, rest) : NULL;
    return json_pack("{s:o, s:o, s:o}", "name", json_text(name), "values", texts, "location",
                     json_text(location));
}

/* Gives the rows at those indexes their real locations, and lists those that had wrong ones. */
static gboolean fetch_locations(const Page *page, const guint *indexes, guint count, json_t *wrong,
                                GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, page->key, 0);
    for (guint i = 0; i < count; i++)
        selector_add_partition(selector, page->names->pdata[indexes[i]]);
    g_autoptr(ObjectSet) found = read_objects(page->metastore, read_set, error);
    for (guint i = 0; found != NULL && i < count; i++) {
        json_t *row = json_array_get(page->rows, indexes[i]);
        g_autoptr(Value) partition =
            object_set_open(found, (Key){SKEP_OBJECT_PARTITION, page->key.database, page->key.table,
                                         page->names->pdata[indexes[i]], NULL});
        const char *location = object_location(SKEP_OBJECT_PARTITION, partition);
        if (location != NULL && !path_equal(location, member_text(row, "location")))
            json_array_append(wrong, json_object_get(row, "name"));
        json_object_set_new(row, "location", json_text(location));
    }
    return found != NULL;
}

/* A sample has the first and the last partition, and is spread evenly between them. */
static gboolean locate(const Page *page, gboolean fetches, json_t *answer, GError **error)
{
    guint total = page->names->len;
    guint count = fetches ? total : MIN(total, SAMPLE_SIZE);
    g_autofree guint *indexes = g_new(guint, count);
    for (guint i = 0; i < count; i++)
        indexes[i] = (guint)((guint64)i * (total - 1) / MAX(count - 1, 1));
    g_autoptr(json_t) wrong = json_array();
    for (guint start = 0; start < count; start += page->metastore->batch_size) {
        if (!fetch_locations(page, indexes + start, MIN(count - start, page->metastore->batch_size),
                             wrong, error))
            return FALSE;
    }
    if (!fetches && json_array_size(wrong) > 0)
        json_object_set_new(answer, "warning",
                            json_sprintf("computed locations are wrong for %zu of %u sampled "
                                         "partitions, such as %s: fetch them instead",
                                         json_array_size(wrong), count,
                                         json_string_value(json_array_get(wrong, 0))));
    return TRUE;
}

static json_t *partitions_of(Metastore *metastore, Key key, const json_t *arguments,
                             const Filter *filter, GError **error)
{
    g_autoptr(Value) table = read_existing(metastore, key, error);
    g_autoptr(Names) all = table != NULL && check_keys(filter, table, error)
                               ? list_partitions(metastore, &key, error)
                               : NULL;
    if (all == NULL)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    Page page = {metastore, key, table, names, json_array()};
    json_t *unparsed = json_array();
    guint64 size = member_u64(arguments, "pageSize");
    guint64 first = member_u64(arguments, "page") * size;
    guint64 counts[] = {[SKEP_CHOSEN] = 0, [SKEP_NOT_CHOSEN] = 0, [SKEP_UNPARSED] = 0};
    FOR_EACH (const char, name, all) {
        skep_choice choice = filter_choose(filter, name);
        guint64 index = counts[choice]++;
        if (choice == SKEP_UNPARSED && index < MAX_UNPARSED_SHOWN)
            json_array_append_new(unparsed, json_text(name));
        if (choice == SKEP_CHOSEN && index >= first && names->len < size) {
            g_ptr_array_add(names, (char *)name);
            json_array_append_new(page.rows, describe_partition(table, name));
        }
    }
    g_autoptr(json_t) answer =
        json_pack("{s:I, s:I, s:o, s:o}", "total", (json_int_t)counts[SKEP_CHOSEN], "unparsedTotal",
                  (json_int_t)counts[SKEP_UNPARSED], "unparsed", unparsed, "partitions", page.rows);
    gboolean fetches = g_strcmp0(member_text(arguments, "locations"), "fetch") == 0;
    return locate(&page, fetches, answer, error) ? g_steal_pointer(&answer) : NULL;
}

static gboolean check_listing(const json_t *arguments, GError **error)
{
    const char *locations = member_text(arguments, "locations");
    gboolean has_table = member_text(arguments, "tableName") != NULL;
    if (locations != NULL && !g_str_equal(locations, "fetch") && !g_str_equal(locations, "compute"))
        return error_set(error, SKEP_INVALID, "locations: expected compute or fetch");
    if (has_table && member_text(arguments, "dbName") == NULL)
        return error_set(error, SKEP_INVALID, "tableName: it needs a dbName");
    return has_table ||
           (member_text(arguments, "partitionValues") == NULL &&
            member_text(arguments, "datePatterns") == NULL) ||
           error_set(error, SKEP_INVALID, "tableName: a filter on partitions needs it");
}

json_t *browse_list(Metastore *metastore, const json_t *given, guint64 unix_ms, GError **error)
{
    g_autoptr(json_t) arguments = options_read(given, LIST_ARGUMENTS, OPTIONS_OF_COMMAND, error);
    g_autoptr(Filter) filter = arguments != NULL && check_listing(arguments, error)
                                   ? filter_new(arguments, unix_ms, error)
                                   : NULL;
    if (filter == NULL)
        return NULL;
    Key key = {SKEP_OBJECT_TABLE, member_text(arguments, "dbName"),
               .table = member_text(arguments, "tableName")};
    if (key.database == NULL)
        return databases_of(metastore, error);
    if (key.table == NULL)
        return tables_of(metastore, key_of_database(&key), member_flag(arguments, "includeViews"),
                         error);
    return partitions_of(metastore, key, arguments, filter, error);
}

static const char *format_of(const Value *table, const json_t *storage)
{
    static const char *const FORMATS[][2] = {
        {"org.apache.hadoop.mapred.TextInputFormat", "TEXTFILE"},
        {"org.apache.hadoop.mapred.SequenceFileInputFormat", "SEQUENCEFILE"},
        {"org.apache.hadoop.hive.ql.io.RCFileInputFormat", "RCFILE"},
        {"org.apache.hadoop.hive.ql.io.orc.OrcInputFormat", "ORC"},
        {"org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat", "PARQUET"},
        {"org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat", "AVRO"},
    };
    if (table_has_type(table, TABLE_TYPE_VIEW))
        return NULL;
    if (table_is_iceberg(table))
        return "ICEBERG";
    /* Spark labels a table that Hive cannot read as a sequence file, whatever it is. */
    const char *provider = table_parameter(table, "spark.sql.sources.provider");
    if (provider != NULL && g_ascii_strcasecmp(provider, "hive") != 0)
        return provider;
    for (guint i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (g_strcmp0(member_text(storage, "inputFormat"), FORMATS[i][0]) == 0)
            return FORMATS[i][1];
    }
    return "CUSTOM";
}

static json_t *describe_columns(const json_t *columns)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        json_array_append_new(rows, json_pack("{s:O?, s:o, s:O?}", "name",
                                              json_object_get(column, "name"), "type",
                                              type_to_json(member_text(column, "type")), "comment",
                                              json_object_get(column, "comment")));
    }
    return rows;
}

json_t *browse_table(Metastore *metastore, const json_t *given, GError **error)
{
    g_autoptr(json_t) arguments = options_read(given, TABLE_ARGUMENTS, OPTIONS_OF_COMMAND, error);
    Key key = {SKEP_OBJECT_TABLE, member_text(arguments, "dbName"),
               .table = member_text(arguments, "tableName")};
    g_autoptr(Value) table = arguments != NULL ? read_existing(metastore, key, error) : NULL;
    if (table == NULL)
        return NULL;
    g_autoptr(GBytes) image = image_make(key.kind, table);
    g_autoptr(json_t) named = image_to_json(&key, image);
    const json_t *storage = json_object_get(named, "sd");
    const char *format = format_of(table, storage);
    g_autofree char *label = format != NULL ? g_ascii_strup(format, -1) : NULL;
    return json_pack("{s:s, s:s, s:O?, s:o, s:o, s:O?, s:O?, s:O?, s:O?, s:o, s:o}", "dbName",
                     key.database, "tableName", key.table, "type",
                     json_object_get(named, "tableType"), "location",
                     json_text(object_data_location(key.kind, table)), "format", json_text(label),
                     "inputFormat", json_object_get(storage, "inputFormat"), "outputFormat",
                     json_object_get(storage, "outputFormat"), "serde",
                     json_object_get(json_object_get(storage, "serdeInfo"), "serializationLib"),
                     "viewText", json_object_get(named, "viewOriginalText"), "columns",
                     describe_columns(json_object_get(storage, "cols")), "partitionKeys",
                     describe_columns(json_object_get(named, "partitionKeys")));
}
