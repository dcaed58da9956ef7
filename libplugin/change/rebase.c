/* A three-way merge of an alter's object, which also says when no merge is safe. */
#include "change/rebase.h"

#include "catalog/compare.h"
#include "catalog/shape.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/path.h"

/* Each of these is the start of a parameter's key. */
static const char *const COUNTS[] = {"numFiles", "numRows", "totalSize", "rawDataSize", NULL};
static const char *const NOTES[] = {
    DDL_TIME,  "last_modified_",          STATISTICS_ACCURACY,     "spark.sql.statistics.",
    "impala_", "impala.lastComputeStats", "impala.events.catalog", "TRANSLATED_TO_EXTERNAL",
    NULL};
static const char *const SCHEMAS[] = {"spark.sql.sources.schema", "avro.schema.literal",
                                      "flink.schema.", NULL};

static gboolean starts_with_any(const char *key, const char *const *starts)
{
    while (*starts != NULL && !g_str_has_prefix(key, *starts))
        starts++;
    return *starts != NULL;
}

gboolean parameter_counts_rows(const char *key)
{
    return starts_with_any(key, COUNTS);
}

gboolean parameter_is_kept_by_engines(const char *key)
{
    return starts_with_any(key, COUNTS) || starts_with_any(key, NOTES);
}

static gboolean is_empty(const Value *value)
{
    return value == NULL || ((value->type == T_LIST || value->type == T_MAP) && value->count == 0);
}

static gboolean is_same(const Value *a, const Value *b)
{
    if (is_empty(a) || is_empty(b))
        return is_empty(a) && is_empty(b);
    return value_compare(a, b) == 0 || (value_text(a) != NULL && value_text(b) != NULL &&
                                        path_is_equivalent(value_text(a), value_text(b)));
}

/* One field or parameter, as each has it. */
typedef struct {
    const Value *mine, *before, *after, *current;
} Versions;

static gboolean is_contested(Versions versions)
{
    return !is_same(versions.before, versions.after) && !is_same(versions.mine, versions.current);
}

static void rebase_parameter(Value *map, const char *key, Versions maps, Rebase *found)
{
    Versions texts = {value_lookup(map, key), value_lookup(maps.before, key),
                      value_lookup(maps.after, key), value_lookup(maps.current, key)};
    if (starts_with_any(key, COUNTS)) {
        found->rows_changed |= !is_same(texts.before, texts.after);
        return;
    }
    if (starts_with_any(key, NOTES) || !is_contested(texts))
        return;
    if (!is_same(texts.mine, texts.before)) {
        found->schemas_differ |= starts_with_any(key, SCHEMAS) && !is_same(texts.mine, texts.after);
        return;
    }
    found->undoes = TRUE;
    /* Versions differ in what these do to files, so the same text may not have the same effect. */
    found->cannot_merge |=
        g_str_equal(key, PARAMETER_EXTERNAL) || g_str_equal(key, PARAMETER_PURGE);
    value_put_text(map, key, value_text(texts.current));
}

static void rebase_parameters(Value *parent, int id, Versions maps, Rebase *found)
{
    if (maps.mine == NULL || maps.mine->type != T_MAP)
        value_set(parent, id, value_new_map(T_STRING, T_STRING));
    const Value *sides[] = {maps.before, maps.after};
    for (guint side = 0; side < G_N_ELEMENTS(sides); side++) {
        for (guint i = 0; i < value_count(sides[side]); i++)
            rebase_parameter(value_field(parent, id), value_text(value_key_at(sides[side], i)),
                             maps, found);
    }
}

/* From each column's name to the column. */
static GHashTable *index_columns(const Value *columns)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_VALUE (column, columns)
        g_hash_table_insert(index, (char *)(value_field_text(column, COLUMN_NAME) ?: ""), column);
    return index;
}

/* The names of the columns that every version has, in the order of `columns`. */
static char *order_of(const Value *columns, GHashTable *const versions[4])
{
    GString *order = g_string_new(NULL);
    FOR_EACH_VALUE (column, columns) {
        const char *name = value_field_text(column, COLUMN_NAME) ?: "";
        guint holders = 0;
        while (holders < 4 && g_hash_table_contains(versions[holders], name))
            holders++;
        if (holders == 4)
            g_string_append_printf(order, "%s,", name);
    }
    return g_string_free(order, FALSE);
}

static gboolean undoes_an_order(Versions lists, GHashTable *const versions[4])
{
    g_autofree char *mine = order_of(lists.mine, versions);
    g_autofree char *before = order_of(lists.before, versions);
    g_autofree char *after = order_of(lists.after, versions);
    g_autofree char *current = order_of(lists.current, versions);
    return g_str_equal(mine, before) && !g_str_equal(before, after) && !g_str_equal(mine, current);
}

/* For two lists that have each been changed. */
static gboolean undoes_a_column(Versions lists)
{
    g_autoptr(GHashTable) mine = index_columns(lists.mine);
    g_autoptr(GHashTable) before = index_columns(lists.before);
    g_autoptr(GHashTable) after = index_columns(lists.after);
    g_autoptr(GHashTable) current = index_columns(lists.current);
    const Value *sides[] = {lists.before, lists.after};
    for (guint side = 0; side < G_N_ELEMENTS(sides); side++) {
        FOR_EACH_VALUE (column, sides[side]) {
            const char *name = value_field_text(column, COLUMN_NAME) ?: "";
            Versions one = {g_hash_table_lookup(mine, name), g_hash_table_lookup(before, name),
                            g_hash_table_lookup(after, name), g_hash_table_lookup(current, name)};
            if (is_contested(one) && is_same(one.mine, one.before))
                return TRUE;
        }
    }
    return undoes_an_order(lists, (GHashTable *[]){mine, before, after, current});
}

/*
 * An insert has already written its files, in the place and format that it read. And versions
 * differ in what goes with a table's type, which decides whether a drop deletes files.
 */
static gboolean concerns_files(Shape shape, int id)
{
    if (shape == SHAPE_STORAGE)
        return id == STORAGE_LOCATION || id == STORAGE_INPUT_FORMAT || id == STORAGE_OUTPUT_FORMAT;
    return (shape == SHAPE_SERDE && id == SERDE_LIBRARY) ||
           (shape == SHAPE_TABLE && id == TABLE_TYPE);
}

static void rebase_struct(Shape shape, Value *object, Versions structs, Rebase *found);

static void rebase_field(Shape shape, Value *parent, int id, Versions structs, Rebase *found)
{
    const Field *field = shape_field(shape, id);
    Value *mine = value_field(parent, id);
    Versions values = {mine, value_field(structs.before, id), value_field(structs.after, id),
                       value_field(structs.current, id)};
    if (field == NULL || field->role == ROLE_ASSIGNED || is_same(values.before, values.after))
        return;
    /* Hive 4's clients may leave a partition's columns out. */
    gboolean is_left_out = field->holds == SHAPE_COLUMN && is_empty(mine);
    if (field->role == ROLE_PARAMETERS) {
        rebase_parameters(parent, id, values, found);
    } else if (mine != NULL && mine->type == T_STRUCT) {
        rebase_struct(field->holds, mine, values, found);
    } else if (is_left_out || !is_contested(values)) {
        return;
    } else if (is_same(mine, values.before)) {
        found->undoes = TRUE;
        found->cannot_merge |= concerns_files(shape, id);
        value_set(parent, id, value_copy(values.current));
    } else if (field->holds == SHAPE_COLUMN && undoes_a_column(values)) {
        found->undoes = found->cannot_merge = TRUE;
    }
}

static void rebase_struct(Shape shape, Value *object, Versions structs, Rebase *found)
{
    const Value *sides[] = {structs.before, structs.after};
    for (guint side = 0; side < G_N_ELEMENTS(sides); side++) {
        for (guint i = 0; i < value_count(sides[side]); i++) {
            int id = value_at(sides[side], i)->id;
            if (side == 0 || value_field(structs.before, id) == NULL)
                rebase_field(shape, object, id, structs, found);
        }
    }
}

void rebase_object(skep_object_kind kind, Value *object, const Value *before, const Value *after,
                   const Value *current, Rebase *found)
{
    rebase_struct((Shape)kind, object, (Versions){object, before, after, current}, found);
}

static GBytes *image_without_notes(skep_object_kind kind, const Value *object)
{
    g_autoptr(Value) copy = value_copy(object);
    const Value *parameters = object_parameters(kind, object);
    for (guint i = 0; i < value_count(parameters); i++) {
        const char *key = value_text(value_key_at(parameters, i));
        if (key != NULL && starts_with_any(key, NOTES))
            value_put_text(object_parameters(kind, copy), key, NULL);
    }
    return image_make(kind, copy);
}

gboolean rebase_leaves_a_change(skep_object_kind kind, const Value *object, const Value *current)
{
    g_autoptr(GBytes) wanted = image_without_notes(kind, object);
    g_autoptr(GBytes) held = image_without_notes(kind, current);
    if (!image_matches(kind, wanted, held))
        return TRUE;
    for (const char *const *count = COUNTS; *count != NULL; count++) {
        const Value *mine = value_lookup(object_parameters(kind, object), *count);
        if (mine != NULL && !is_same(mine, value_lookup(object_parameters(kind, current), *count)))
            return TRUE;
    }
    return FALSE;
}

static gboolean differs_in_files(Shape shape, const Value *before, const Value *after)
{
    for (guint i = 0; i < value_count(after); i++) {
        const Value *field = value_at(after, i);
        if (concerns_files(shape, field->id) && !is_same(field, value_field(before, field->id)))
            return TRUE;
    }
    return FALSE;
}

gboolean rebase_changes_layout(const Value *before, const Value *after)
{
    const Value *old = value_field(before, TABLE_STORAGE);
    const Value *new = value_field(after, TABLE_STORAGE);
    return differs_in_files(SHAPE_STORAGE, old, new) ||
           differs_in_files(SHAPE_SERDE, value_field(old, STORAGE_SERDE),
                            value_field(new, STORAGE_SERDE));
}
