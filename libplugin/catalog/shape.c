/* Builds the table of fields from rules/fields.def, and walks an object by it. */
#include "catalog/shape.h"

#include <string.h>

enum { FIELD_ID_LIMIT = 32 };

static const Field FIELDS[SHAPE_OPAQUE][FIELD_ID_LIMIT] = {
#define FIELD(shape, id, name, role) [SHAPE_##shape][id] = {#name, ROLE_##role, SHAPE_OPAQUE},
#define NESTED(shape, id, name, holds) [SHAPE_##shape][id] = {#name, ROLE_PLAIN, SHAPE_##holds},
#define PARAMETER(key, role)
#include "rules/fields.def"
#undef FIELD
#undef NESTED
#undef PARAMETER
};

static const struct {
    const char *key;
    gsize length;
    Role role;
} PARAMETERS[] = {
#define FIELD(shape, id, name, role)
#define NESTED(shape, id, name, holds)
#define PARAMETER(key, role) {key, sizeof(key) - 1, ROLE_##role},
#include "rules/fields.def"
};

const Field *shape_field(Shape shape, int id)
{
    if (shape == SHAPE_OPAQUE || id < 0 || id >= FIELD_ID_LIMIT || FIELDS[shape][id].name == NULL)
        return NULL;
    return &FIELDS[shape][id];
}

/* Spark's data source options, `path` among them, may be typed in any case. */
static Role parameter_role(const char *key)
{
    gsize length = key != NULL ? strlen(key) : 0;
    for (guint i = 0; key != NULL && i < G_N_ELEMENTS(PARAMETERS); i++) {
        const char *known = PARAMETERS[i].key;
        gsize size = PARAMETERS[i].length;
        if (known[0] == '*'
                ? length >= size && g_ascii_strcasecmp(known + 1, key + length - size + 1) == 0
                : length == size && g_ascii_strcasecmp(known, key) == 0)
            return PARAMETERS[i].role;
    }
    return ROLE_PLAIN;
}

static void rewrite_map(Role map_role, Value *map, Rewriter rewrite, gconstpointer data)
{
    if (map == NULL || map->type != T_MAP)
        return;
    for (guint i = value_count(map); i-- > 0;) {
        Role role = map_role == ROLE_PATH_MAP ? ROLE_PATH
                                              : parameter_role(value_text(value_key_at(map, i)));
        Value *value = value_at(map, i);
        Value *next = role == ROLE_PLAIN ? value : rewrite(role, value, data);
        if (next != value)
            value_replace_at(map, i, next);
    }
}

static void rewrite_field(const Field *field, Value *object, int id, Rewriter rewrite,
                          gconstpointer data)
{
    Value *value = value_field(object, id);
    if (field->role == ROLE_PLAIN) {
        shape_rewrite(field->holds, value, rewrite, data);
    } else if (field->role == ROLE_PARAMETERS || field->role == ROLE_PATH_MAP) {
        rewrite_map(field->role, value, rewrite, data);
    } else {
        Value *next = rewrite(field->role, value, data);
        if (next != value)
            value_set(object, id, next);
    }
}

/* The first id from `id` on whose field may be rewritten, or FIELD_ID_LIMIT. */
static int next_with_role(Shape shape, int id)
{
    for (; id < FIELD_ID_LIMIT; id++) {
        const Field *field = &FIELDS[shape][id];
        if (field->name != NULL && (field->role != ROLE_PLAIN || field->holds != SHAPE_OPAQUE))
            break;
    }
    return id;
}

void shape_rewrite(Shape shape, Value *object, Rewriter rewrite, gconstpointer data)
{
    if (object == NULL || shape == SHAPE_OPAQUE)
        return;
    int id = next_with_role(shape, 0);
    if (object->type != T_LIST) {
        for (; id < FIELD_ID_LIMIT; id = next_with_role(shape, id + 1))
            rewrite_field(&FIELDS[shape][id], object, id, rewrite, data);
    } else if (id < FIELD_ID_LIMIT) { /* Columns have none, and are most of a table. */
        FOR_EACH_VALUE (element, object)
            shape_rewrite(shape, element, rewrite, data);
    }
}
