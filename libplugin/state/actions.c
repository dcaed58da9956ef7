/* Counts and stores the rows of what a task changed, compressed in batches. */
#include "state/actions.h"

#include <string.h>

#include "wire/pack.h"

enum { MAX_ROWS = 10000, MAX_BYTES = 4 << 20, BYTES_TO_PACK = 16 << 10 };
enum { ACTIONS_PACKED = 1, ACTIONS_RECENT, ACTIONS_COUNTS, ACTIONS_TAKEN };

static GBytes *pack_text(const char *text)
{
    g_autoptr(Value) value = fields("s", text);
    return pack(value);
}

GBytes *rows_pack(const json_t *rows)
{
    g_autofree char *text = json_to_text(rows);
    return pack_text(text);
}

json_t *rows_unpack(GBytes *packed)
{
    g_autoptr(Value) value = unpack(bytes_view(packed), NULL);
    return json_loads(value_text(value_at(value, 0)), 0, NULL);
}

Actions actions_new(void)
{
    return (Actions){g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                     g_string_new(NULL), json_object(), json_object()};
}

void actions_clear(Actions *actions)
{
    g_ptr_array_unref(actions->packed);
    g_string_free(actions->recent, TRUE);
    json_decref(actions->counts);
    json_decref(actions->taken);
}

static guint64 add_to(json_t *counts, const char *name, guint64 amount)
{
    member_set_u64(counts, name, member_u64(counts, name) + amount);
    return member_u64(counts, name);
}

/* Removals have room of their own, so that additions cannot crowd them out. */
static gboolean take_room(Actions *actions, const json_t *row, gsize size)
{
    gboolean removes = member_is(row, "action", "remove");
    gboolean fits = add_to(actions->taken, removes ? "removalRows" : "rows", 1) <= MAX_ROWS &&
                    add_to(actions->taken, removes ? "removalBytes" : "bytes", size) <= MAX_BYTES;
    if (!fits)
        json_object_set_new(actions->taken, "truncated", json_true());
    return fits;
}

static GBytes *pack_recent(const Actions *actions)
{
    g_autofree char *text = g_strconcat("[", actions->recent->str, "]", NULL);
    return pack_text(text);
}

void actions_add(Actions *actions, GBytes *packed)
{
    g_autoptr(json_t) rows = rows_unpack(packed);
    FOR_EACH_ITEM (row, rows) {
        if (member_text(row, "state") == NULL)
            continue;
        g_autofree char *text = json_to_text(row);
        add_to(actions->counts, member_text(row, "state"), 1);
        if (take_room(actions, row, strlen(text)))
            g_string_append_printf(actions->recent, "%s%s", actions->recent->len > 0 ? "," : "",
                                   text);
    }
    if (actions->recent->len < BYTES_TO_PACK)
        return;
    g_ptr_array_add(actions->packed, pack_recent(actions));
    g_string_free(actions->recent, TRUE);
    actions->recent = g_string_new(NULL);
}

void actions_list(const Actions *actions, GPtrArray *list)
{
    FOR_EACH (GBytes, rows, actions->packed)
        g_ptr_array_add(list, g_bytes_ref(rows));
    g_ptr_array_add(list, pack_recent(actions));
}

gsize actions_size(const Actions *actions)
{
    gsize size = actions->recent->len;
    FOR_EACH (GBytes, rows, actions->packed)
        size += g_bytes_get_size(rows);
    return size;
}

gboolean actions_are_truncated(const Actions *actions)
{
    return member_flag(actions->taken, "truncated");
}

Value *actions_encode(const Actions *actions)
{
    if (json_object_size(actions->counts) == 0)
        return NULL;
    Value *packed = value_new_list(T_STRING);
    FOR_EACH (GBytes, rows, actions->packed)
        value_append(packed, value_new_bytes(rows));
    return fields("vsvv", packed, actions->recent->str, value_new_json(actions->counts),
                  value_new_json(actions->taken));
}

void actions_restore(Actions *actions, const Value *value)
{
    FOR_EACH_VALUE (rows, value_field(value, ACTIONS_PACKED)) {
        if (value_text(rows) != NULL)
            g_ptr_array_add(actions->packed, value_dup_bytes(rows));
    }
    g_string_assign(actions->recent, value_field_text(value, ACTIONS_RECENT) ?: "");
    json_object_update_new(actions->counts, value_field_json(value, ACTIONS_COUNTS));
    json_object_update_new(actions->taken, value_field_json(value, ACTIONS_TAKEN));
}
