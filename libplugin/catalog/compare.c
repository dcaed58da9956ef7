/* Compares, describes and merges images, field by field. */
#include "catalog/compare.h"

#include "catalog/newer.h"
#include "catalog/shape.h"
#include "common/redact.h"
#include "hive/constraint.h"
#include "hive/ids.h"
#include "hive/purge.h"
#include "hive/statistics.h"
#include "hive/table.h"
#include "hive/translation.h"
#include "match/path.h"
#include "wire/codec.h"

enum { MAX_FIELDS_IN_MESSAGE = 8 };

/* What is compared beyond the usual. */
enum {
    WITH_NEWER_FIELDS = 1 << 0,
    WITH_PURGE = 1 << 1,
    WITH_INTERIM = 1 << 2,
    THOROUGH = WITH_NEWER_FIELDS | WITH_PURGE | WITH_INTERIM,
};

static Value *neutralize(Role role, Value *value, gconstpointer data)
{
    gboolean is_newer = role == ROLE_NEWER || role == ROLE_NEWER_PATH;
    if (role == ROLE_ASSIGNED || (is_newer && (*(const guint *)data & WITH_NEWER_FIELDS) == 0))
        return NULL;
    gboolean is_path = role == ROLE_PATH || role == ROLE_NEWER_PATH;
    g_autofree char *path = is_path ? path_normalize(value_text(value)) : NULL;
    return path != NULL ? value_new_string(path) : value;
}

static void make_flags_comparable(Value *table, guint extent)
{
    if ((extent & WITH_INTERIM) == 0)
        table_end_interim(table);
    /* No metastore stores this pair, but a caller's own catalog may mean it. */
    if (!table_has_type(table, TABLE_TYPE_EXTERNAL) ||
        table_parameter(table, PARAMETER_EXTERNAL) != NULL)
        table_settle_type(table);
    table_drop_translatable_parameters(table);
    if ((extent & WITH_PURGE) != 0)
        table_form_purge(table, TRUE);
    else
        table_note_purge(table, TRUE);
    /* A parameter that was put anew is last. */
    if (table_parameter(table, PARAMETER_EXTERNAL) != NULL)
        value_sort_maps(value_field(table, TABLE_PARAMETERS));
}

static gboolean is_empty(const Value *value)
{
    if (value->type == T_STRING)
        return value->size == 0;
    return value->type != T_DOUBLE && value_count(value) == 0 && value_integer(value) == 0;
}

/* One metastore gives null or empty for the same object, by the call and by its database. */
static void prune_empty_fields(Value *value)
{
    for (guint i = value_count(value); i-- > 0;) {
        Value *child = value_at(value, i);
        prune_empty_fields(child);
        if (value->type == T_STRUCT && is_empty(child))
            value_set(value, child->id, NULL);
    }
}

/* Takes `object`, which may be NULL. */
static Value *make_comparable(skep_object_kind kind, Value *object, guint extent)
{
    if (object == NULL)
        return value_new_struct();
    if (kind == SKEP_OBJECT_TABLE)
        make_flags_comparable(object, extent);
    if (kind == SKEP_OBJECT_STATISTICS)
        statistics_form_timestamps(object, FALSE);
    shape_rewrite((Shape)kind, object, neutralize, &extent);
    prune_empty_fields(object);
    return object;
}

GBytes *image_comparable(skep_object_kind kind, GBytes *image)
{
    g_autoptr(Value) object = make_comparable(kind, image_open(image), 0);
    return struct_encode(SKEP_PROTOCOL_COMPACT, object);
}

GBytes *image_comparable_thoroughly(skep_object_kind kind, GBytes *image)
{
    g_autoptr(Value) object = make_comparable(kind, image_open(image), THOROUGH);
    /* Or else no table of an older zone would pass for that of a newer one. */
    newer_drop_default(kind, object);
    return struct_encode(SKEP_PROTOCOL_COMPACT, object);
}

GBytes *image_comparable_coarsely(skep_object_kind kind, GBytes *image)
{
    g_autoptr(Value) column = kind == SKEP_OBJECT_STATISTICS ? image_open(image) : NULL;
    if (!statistics_coarsen(column))
        return NULL;
    return struct_encode(SKEP_PROTOCOL_COMPACT, make_comparable(kind, column, THOROUGH));
}

typedef struct {
    Value *left, *right;
} DecodedPair;

static void decoded_pair_clear(DecodedPair *decoded)
{
    value_free(decoded->left);
    value_free(decoded->right);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DecodedPair, decoded_pair_clear)

/* Columns whose bytes are equal stay sealed. */
static DecodedPair open_both(skep_object_kind kind, GBytes *a, GBytes *b)
{
    DecodedPair outlines = {image_outline(kind, a), image_outline(kind, b)};
    if ((kind != SKEP_OBJECT_TABLE && kind != SKEP_OBJECT_PARTITION) ||
        value_compare(object_columns(kind, outlines.left), object_columns(kind, outlines.right)) ==
            0)
        return outlines;
    decoded_pair_clear(&outlines);
    return (DecodedPair){image_open(a), image_open(b)};
}

static DecodedPair open_comparable(skep_object_kind kind, GBytes *a, GBytes *b, guint extent)
{
    DecodedPair decoded = open_both(kind, a, b);
    if (kind == SKEP_OBJECT_CONSTRAINT)
        constraint_drop_forgotten_columns(decoded.left, decoded.right);
    if (kind == SKEP_OBJECT_STATISTICS)
        statistics_reconcile(decoded.left, decoded.right);
    if (kind == SKEP_OBJECT_TABLE &&
        (table_purge(decoded.left) == PURGE_UNKNOWN || table_purge(decoded.right) == PURGE_UNKNOWN))
        extent &= ~(guint)WITH_PURGE;
    decoded = (DecodedPair){make_comparable(kind, decoded.left, extent),
                            make_comparable(kind, decoded.right, extent)};
    if ((extent & WITH_NEWER_FIELDS) != 0) {
        newer_drop_unheld(kind, decoded.left, decoded.right);
        newer_drop_unheld(kind, decoded.right, decoded.left);
        prune_empty_fields(decoded.left);
        prune_empty_fields(decoded.right);
    }
    return decoded;
}

static gboolean match(skep_object_kind kind, GBytes *a, GBytes *b, guint extent)
{
    if (image_identical(a, b))
        return TRUE;
    if (a == NULL || b == NULL)
        return FALSE;
    g_auto(DecodedPair) decoded = open_comparable(kind, a, b, extent);
    return value_compare(decoded.left, decoded.right) == 0;
}

gboolean image_matches(skep_object_kind kind, GBytes *a, GBytes *b)
{
    return match(kind, a, b, 0);
}

gboolean image_matches_thoroughly(skep_object_kind kind, GBytes *a, GBytes *b)
{
    return match(kind, a, b, THOROUGH);
}

/* A field of a struct, or a pair of a map. */
static const Value *label_at(const Value *container, guint index)
{
    return value_key_at(container, index) ?: value_at(container, index);
}

/* Steps through two structs, or two sorted maps, side by side. Either may be NULL. */
typedef struct {
    const Value *containers[2];
    guint next[2];
    const Value *label; /* The field, for its id; or the map's key. */
    const Value *values[2];
} Pairing;

static gboolean pairing_advance(Pairing *pairing)
{
    const Value *labels[] = {label_at(pairing->containers[0], pairing->next[0]),
                             label_at(pairing->containers[1], pairing->next[1])};
    if (labels[0] == NULL && labels[1] == NULL)
        return FALSE;
    int order = labels[0] == NULL                       ? 1
                : labels[1] == NULL                     ? -1
                : pairing->containers[0]->type == T_MAP ? value_compare(labels[0], labels[1])
                                                        : labels[0]->id - labels[1]->id;
    pairing->label = labels[order > 0];
    pairing->values[0] = order <= 0 ? value_at(pairing->containers[0], pairing->next[0]++) : NULL;
    pairing->values[1] = order >= 0 ? value_at(pairing->containers[1], pairing->next[1]++) : NULL;
    return TRUE;
}

static char *field_name(Shape shape, int id)
{
    const Field *field = shape_field(shape, id);
    return field != NULL ? g_strdup(field->name) : g_strdup_printf("%d", id);
}

static Shape field_shape(Shape shape, int id)
{
    const Field *field = shape_field(shape, id);
    return field != NULL ? field->holds : SHAPE_OPAQUE;
}

static json_t *to_json(Shape shape, const Value *value);

static char *key_text(const Value *key)
{
    g_autoptr(json_t) json = to_json(SHAPE_OPAQUE, key);
    return json_to_plain_text(json);
}

/* Reports and pages show that a secret is there, or differs, and never what it is. */
static json_t *member_to_json(Shape shape, const char *name, const Value *value)
{
    return value_text(value) != NULL && redact_is_secret(name) ? json_string(REDACTED)
                                                               : to_json(shape, value);
}

static json_t *members_to_json(Shape shape, const Value *value)
{
    json_t *json = json_object();
    for (guint i = 0; i < value_count(value); i++) {
        const Value *member = value_at(value, i);
        g_autofree char *name =
            value->type == T_MAP ? key_text(value_key_at(value, i)) : field_name(shape, member->id);
        json_object_set_new(json, name,
                            member_to_json(field_shape(shape, member->id), name, member));
    }
    return json;
}

static json_t *to_json(Shape shape, const Value *value)
{
    if (value == NULL)
        return json_null();
    if (value->type == T_STRUCT || value->type == T_MAP)
        return members_to_json(shape, value);
    if (value->type == T_LIST || value->type == T_SET) {
        json_t *json = json_array();
        for (guint i = 0; i < value_count(value); i++)
            json_array_append_new(json, to_json(shape, value_at(value, i)));
        return json;
    }
    if (value->type == T_DOUBLE)
        return json_real(value->real) ?: json_null(); /* JSON has no NaN. */
    if (value->type == T_STRING) {
        g_autofree char *hidden = redact_text(value->text);
        return json_text(hidden);
    }
    return value->type == T_BOOL ? json_boolean(value->integer) : json_integer(value->integer);
}

json_t *image_to_json(const Key *key, GBytes *image)
{
    g_autoptr(Value) object = image_to_object(key, image);
    return to_json((Shape)key->kind, object);
}

static gboolean have_members(const Value *a, const Value *b)
{
    const Value *some = a != NULL ? a : b;
    return some != NULL && (some->type == T_STRUCT || some->type == T_MAP) &&
           (a == NULL || b == NULL || a->type == b->type);
}

static void list_differences(Shape shape, const char *place, const Value *expected,
                             const Value *found, json_t *list)
{
    if (value_compare(expected, found) == 0)
        return;
    if (!have_members(expected, found)) {
        json_array_append_new(list, json_pack("{s:o, s:o, s:o}", "field", json_text(place),
                                              "expected", member_to_json(shape, place, expected),
                                              "found", member_to_json(shape, place, found)));
        return;
    }
    gboolean is_map = (expected != NULL ? expected : found)->type == T_MAP;
    for (Pairing pair = {.containers = {expected, found}}; pairing_advance(&pair);) {
        g_autofree char *name = is_map ? key_text(pair.label) : field_name(shape, pair.label->id);
        g_autofree char *inner = g_strconcat(place, place[0] != '\0' ? "." : "", name, NULL);
        list_differences(is_map ? SHAPE_OPAQUE : field_shape(shape, pair.label->id), inner,
                         pair.values[0], pair.values[1], list);
    }
}

json_t *image_differences(skep_object_kind kind, GBytes *expected, GBytes *found)
{
    g_auto(DecodedPair) decoded = open_comparable(kind, expected, found, THOROUGH);
    json_t *list = json_array();
    list_differences((Shape)kind, "", decoded.left, decoded.right, list);
    return list;
}

json_t *image_all_differences(skep_object_kind kind, GBytes *expected, GBytes *found)
{
    g_auto(DecodedPair) decoded = open_both(kind, expected, found);
    prune_empty_fields(decoded.left);
    prune_empty_fields(decoded.right);
    json_t *list = json_array();
    list_differences((Shape)kind, "", decoded.left, decoded.right, list);
    return list;
}

char *image_differing_fields(skep_object_kind kind, GBytes *expected, GBytes *found)
{
    g_autoptr(json_t) list = image_differences(kind, expected, found);
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_array_size(list), MAX_FIELDS_IN_MESSAGE); i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "",
                               member_text(json_array_get(list, i), "field"));
    if (json_array_size(list) > MAX_FIELDS_IN_MESSAGE)
        g_string_append(names, " and more");
    return g_string_free(names, FALSE);
}

static Value *merge(const Value *local, const Value *before, const Value *after);

static void add_member(Value *container, const Value *label, Value *member)
{
    if (container->type == T_STRUCT)
        value_set(container, label->id, member);
    else if (member != NULL)
        value_append_pair(container, value_copy(label), member);
}

static Value *new_like(const Value *container)
{
    return container->type == T_STRUCT
               ? value_new_struct()
               : value_new_map(container->key_type, container->element_type);
}

/* A container with each label that either has, in order. */
static Value *all_labels(const Value *a, const Value *b)
{
    Value *labels = new_like(a);
    for (Pairing pair = {.containers = {a, b}}; pairing_advance(&pair);)
        add_member(labels, pair.label, value_new_integer(T_BOOL, TRUE));
    return labels;
}

static Value *merge_members(const Value *local, const Value *before, const Value *after)
{
    g_autoptr(Value) two = all_labels(before, after);
    g_autoptr(Value) labels = all_labels(two, local);
    Pairing sides[] = {{.containers = {labels, local}},
                       {.containers = {labels, before}},
                       {.containers = {labels, after}}};
    Value *merged = new_like(after);
    while (pairing_advance(&sides[0]) && pairing_advance(&sides[1]) && pairing_advance(&sides[2]))
        add_member(merged, sides[0].label,
                   merge(sides[0].values[1], sides[1].values[1], sides[2].values[1]));
    return merged;
}

static Value *merge(const Value *local, const Value *before, const Value *after)
{
    if (value_compare(before, after) == 0)
        return value_copy(local);
    if (local == NULL || before == NULL || after == NULL || !have_members(before, after) ||
        local->type != after->type)
        return value_copy(after);
    return merge_members(local, before, after);
}

GBytes *image_merge(GBytes *local, GBytes *before, GBytes *after)
{
    g_autoptr(Value) mine = image_open(local);
    g_autoptr(Value) old = image_open(before);
    g_autoptr(Value) new = image_open(after);
    g_autoptr(Value) merged = merge(mine, old, new);
    /* No other kind of object has the fields that this looks for. */
    table_adopt_flags(merged, old, new);
    value_sort_maps(merged);
    return struct_encode(SKEP_PROTOCOL_COMPACT, merged);
}
