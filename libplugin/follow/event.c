/* Opens an event's message, whose objects are in Thrift's JSON protocol, and takes out names. */
#include "follow/event.h"

#include <string.h>
#include <xxhash.h>
#include <zlib.h>

#include "apply/files.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "metastore/event_log.h"

enum { MAX_MESSAGE_BYTES = 256 << 20, GZIP_WINDOW = 16 + MAX_WBITS, LIST_HEADER = 2 };
enum { STATISTICS_DESCRIPTION = 1, DESCRIPTION_PARTITION = 4, FUNCTION_NAME = 1 };

/* Each `part` is a part of an event's type, and the first that fits counts. */
static const struct {
    const char *part;
    skep_object_kind holder, detail;
    guint traits;
} TYPES[] = {
    {"PART_COL_STAT", SKEP_OBJECT_TABLE, SKEP_OBJECT_STATISTICS, EVENT_OF_PARTITIONS},
    {"PARTITION_COLUMN_STAT", SKEP_OBJECT_TABLE, SKEP_OBJECT_STATISTICS, EVENT_OF_PARTITIONS},
    {"_STAT", SKEP_OBJECT_TABLE, SKEP_OBJECT_STATISTICS, 0},
    {"CONSTRAINT", SKEP_OBJECT_TABLE, SKEP_OBJECT_CONSTRAINT, 0},
    {"KEY", SKEP_OBJECT_TABLE, SKEP_OBJECT_CONSTRAINT, 0},
    {"_PARTITION", SKEP_OBJECT_TABLE, SKEP_OBJECT_PARTITION, EVENT_OF_PARTITIONS},
    {"_TABLE", SKEP_OBJECT_TABLE, SKEP_OBJECT_TABLE, 0},
    {"INSERT", SKEP_OBJECT_TABLE, SKEP_OBJECT_TABLE, EVENT_INSERTS},
    {"_DATABASE", SKEP_OBJECT_DATABASE, SKEP_OBJECT_DATABASE, 0},
    {"_FUNCTION", SKEP_OBJECT_FUNCTION, SKEP_OBJECT_FUNCTION, 0},
};

static json_t *parse_zipped(const char *base64)
{
    gsize size = 0;
    g_autofree guchar *zipped = g_base64_decode(base64, &size);
    g_autoptr(GString) text = g_string_new(NULL);
    z_stream stream = {.next_in = zipped, .avail_in = (uInt)size};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (status == Z_OK && text->len < MAX_MESSAGE_BYTES) {
        char part[8192];
        stream.next_out = (Bytef *)part;
        stream.avail_out = sizeof part;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_append_len(text, part, (gssize)(sizeof part - stream.avail_out));
    }
    inflateEnd(&stream);
    return json_loadb(text->str, text->len, JSON_ALLOW_NUL, NULL);
}

static json_t *parse_text(const char *text)
{
    return json_loads(text ?: "", JSON_ALLOW_NUL, NULL);
}

/* A struct's field is an object whose one member has the name of its type. */
static json_t *field_of(const json_t *thrift, int id)
{
    char name[16];
    g_snprintf(name, sizeof name, "%d", id);
    return json_object_iter_value(json_object_iter(json_object_get(thrift, name)));
}

static const char *text_of(const json_t *thrift, int id)
{
    return json_string_value(field_of(thrift, id));
}

static Key *table_key_of(const char *database, const char *table)
{
    if (database == NULL || table == NULL)
        return NULL;
    g_autofree char *own_database = database_name_normalize(database);
    g_autofree char *own_table = name_normalize(table);
    return key_table(own_database, own_table);
}

/* `pairs` has the value of each partition key, in their order. */
static char *name_by_pairs(const json_t *pairs)
{
    g_autoptr(Value) keys = value_new_list(T_STRUCT);
    g_autoptr(Value) values = value_new_list(T_STRING);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach ((json_t *)pairs, name, value) {
        value_append(keys, fields("s", name));
        value_append(values, value_new_string(json_string_value(value) ?: ""));
    }
    return partition_name_make(keys, values);
}

/* `values` is a JSON list, of which those from `first` on count. */
static char *name_by_values(const json_t *message, json_t *values, gsize first)
{
    g_autoptr(json_t) table = parse_text(member_text(message, "tableObjJson"));
    const json_t *keys = field_of(table, TABLE_PARTITION_KEYS);
    g_autoptr(json_t) pairs = json_object();
    for (gsize i = first; i < json_array_size(values); i++)
        json_object_set(pairs, text_of(json_array_get(keys, LIST_HEADER + i - first), COLUMN_NAME),
                        json_array_get(values, i));
    return name_by_pairs(pairs);
}

static char *name_of_partition(const json_t *message, const char *member)
{
    g_autoptr(json_t) partition = parse_text(member_text(message, member));
    return partition != NULL
               ? name_by_values(message, field_of(partition, PARTITION_VALUES), LIST_HEADER)
               : NULL;
}

/* Takes `name`, which may be NULL. */
static void add_partition(Event *event, char *name)
{
    if (name != NULL)
        g_ptr_array_add(event->partitions, name);
}

static void find_partitions(Event *event, const json_t *message)
{
    FOR_EACH_ITEM (pairs, json_object_get(message, "partitions"))
        add_partition(event, name_by_pairs(pairs));
    add_partition(event, name_of_partition(message, "partitionObjAfterJson"));
    add_partition(event, name_of_partition(message, "ptnObjJson"));
    add_partition(event, name_by_pairs(json_object_get(message, "partKeyValues")));
    add_partition(event, g_strdup(member_text(message, "partName")));
    g_autoptr(json_t) statistics = parse_text(member_text(message, "colStatsJson"));
    add_partition(event, g_strdup(text_of(field_of(statistics, STATISTICS_DESCRIPTION),
                                          DESCRIPTION_PARTITION)));
    g_autofree char *former = name_of_partition(message, "partitionObjBeforeJson");
    if (event->partitions->len == 1 && g_strcmp0(former, event->partitions->pdata[0]) != 0)
        event->former_partition = g_steal_pointer(&former);
}

static void find_rename(Event *event, const json_t *message)
{
    g_autoptr(json_t) before = parse_text(member_text(message, "tableObjBeforeJson"));
    g_autoptr(Key) former =
        table_key_of(text_of(before, TABLE_DATABASE), text_of(before, TABLE_NAME));
    if (former == NULL || key_equal(former, event->holder) || files_is_staging(former))
        return;
    g_autoptr(json_t) after = parse_text(member_text(message, "tableObjAfterJson"));
    event->former = g_steal_pointer(&former);
    event->location = g_strdup(text_of(field_of(after, TABLE_STORAGE), STORAGE_LOCATION));
}

/* The row of a foreign key names its parent. */
static Key *find_holder(const Value *row, const json_t *message, skep_object_kind kind)
{
    g_autoptr(json_t) foreign_key = parse_text(
        json_string_value(json_array_get(json_object_get(message, "foreignKeyListJson"), 0)));
    if (foreign_key != NULL)
        return table_key_of(text_of(foreign_key, FOREIGN_KEY_DATABASE),
                            text_of(foreign_key, FOREIGN_KEY_TABLE));
    const char *given = value_field_text(row, EVENT_DATABASE);
    if (given == NULL || kind == SKEP_OBJECT_TABLE)
        return table_key_of(given, value_field_text(row, EVENT_TABLE));
    g_autoptr(json_t) function = parse_text(member_text(message, "functionObjJson"));
    g_autofree char *database = database_name_normalize(given);
    const char *given_name =
        text_of(function, FUNCTION_NAME) ?: member_text(message, "functionName");
    g_autofree char *name = given_name != NULL ? name_normalize(given_name) : NULL;
    return kind == SKEP_OBJECT_DATABASE || name != NULL
               ? key_new((Key){kind, database, .name = name})
               : NULL;
}

static void read_names(Event *event, const Value *row)
{
    const char *type = value_field_text(row, EVENT_TYPE) ?: "";
    const char *text = value_field_text(row, EVENT_MESSAGE) ?: "";
    guint i = 0;
    while (i < G_N_ELEMENTS(TYPES) && strstr(type, TYPES[i].part) == NULL)
        i++;
    if (i == G_N_ELEMENTS(TYPES) || catalog_is_other(value_field_text(row, EVENT_CATALOG)))
        return;
    g_autoptr(json_t) message = g_str_has_prefix(value_field_text(row, EVENT_FORMAT) ?: "", "gzip")
                                    ? parse_zipped(text)
                                    : parse_text(text);
    g_autoptr(Key) holder = find_holder(row, message, TYPES[i].holder);
    if (holder == NULL || files_is_staging(holder))
        return;
    event->holder = g_steal_pointer(&holder);
    event->detail = TYPES[i].detail;
    event->traits = TYPES[i].traits | (g_str_has_prefix(type, "DROP_") ? EVENT_REMOVES : 0) |
                    (g_str_has_prefix(type, "CREATE_") ? EVENT_CREATES : 0);
    find_partitions(event, message);
    find_rename(event, message);
}

static void event_free(Event *event)
{
    key_unref(event->holder);
    key_unref(event->former);
    g_ptr_array_unref(event->partitions);
    g_free(event->former_partition);
    g_free(event->location);
    g_free(event);
}

Events *events_parse(const Value *rows)
{
    Events *events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    FOR_EACH_VALUE (row, rows) {
        const char *text = value_field_text(row, EVENT_MESSAGE) ?: "";
        guint64 id = value_field_u64(row, EVENT_ID);
        Event *event = g_new(Event, 1);
        *event = (Event){id, XXH3_64bits_withSeed(text, strlen(text), id),
                         .partitions = g_ptr_array_new_with_free_func(g_free)};
        read_names(event, row);
        g_ptr_array_add(events, event);
    }
    return events;
}

gboolean event_takes_table(const Event *event)
{
    return event->holder != NULL && event->detail == SKEP_OBJECT_TABLE &&
           (event->former != NULL || (event->traits & EVENT_REMOVES) != 0);
}
