/* Makes, reads, changes and orders values. */
#include "wire/value.h"

#include <string.h>

/* A container's first room is part of its node. From the second on, it doubles. */
enum { FIRST_ROOM = 4, SECOND_ROOM = 16 };

static gboolean is_container(const Value *value)
{
    return value != NULL && (value->type == T_STRUCT || value->type == T_LIST ||
                             value->type == T_SET || value->type == T_MAP);
}

static gboolean has_type(const Value *value, ThriftType type)
{
    return value != NULL && value->type == type;
}

static Value *new_value(ThriftType type)
{
    Value *value = g_new(Value, 1); /* calloc passes by glibc's cache. */
    *value = (Value){.type = (guint8)type};
    return value;
}

static Value **first_room(Value *container)
{
    return (Value **)(container + 1);
}

static Value *new_container(ThriftType type)
{
    Value *container = g_malloc(sizeof(Value) + sizeof(Value *[FIRST_ROOM]));
    *container = (Value){.type = (guint8)type, .items = first_room(container)};
    return container;
}

/* A GPtrArray for each container would double the cost of decoding. */
static void insert_item(Value *container, guint index, Value *item)
{
    guint count = container->count;
    if (count == FIRST_ROOM && container->items == first_room(container))
        container->items =
            memcpy(g_new(Value *, SECOND_ROOM), first_room(container), sizeof(Value *[FIRST_ROOM]));
    else if (count >= SECOND_ROOM && (count & (count - 1)) == 0)
        container->items = g_renew(Value *, container->items, 2 * (gsize)count);
    for (guint i = container->count++; i > index; i--)
        container->items[i] = container->items[i - 1];
    container->items[index] = item;
}

static Value *steal_item(Value *container, guint index)
{
    Value *item = container->items[index];
    container->count--;
    for (guint i = index; i < container->count; i++)
        container->items[i] = container->items[i + 1];
    return item;
}

Value *value_new_integer(ThriftType type, gint64 integer)
{
    Value *value = new_value(type);
    value->integer = integer;
    return value;
}

Value *value_new_double(double real)
{
    Value *value = new_value(T_DOUBLE);
    value->real = real;
    return value;
}

Value *value_new_binary(const void *data, gsize size)
{
    /* One allocation holds the node and its text. */
    Value *value = g_malloc(sizeof(Value) + size + 1);
    *value = (Value){.type = T_STRING, .size = (guint32)size, .text = (char *)(value + 1)};
    if (size > 0)
        memcpy(value->text, data, size);
    value->text[size] = '\0';
    return value;
}

Value *value_borrow_bytes(GBytes *bytes)
{
    if (bytes == NULL || g_bytes_get_size(bytes) == 0)
        return value_new_bytes(bytes);
    Value value = {T_STRING, .size = (guint32)g_bytes_get_size(bytes),
                   .text = (char *)g_bytes_get_data(bytes, NULL)};
    return g_memdup2(&value, sizeof value);
}

Value *value_new_sealed(const void *data, gsize size, guint8 protocol)
{
    char *text = g_atomic_rc_box_alloc(size + 1);
    memcpy(text, data, size);
    text[size] = '\0';
    Value value = {T_STRING, protocol, .is_sealed = TRUE, .size = (guint32)size, .text = text};
    return g_memdup2(&value, sizeof value);
}

Value *value_new_string(const char *text)
{
    return text == NULL ? NULL : value_new_binary(text, strlen(text));
}

Value *value_new_bytes(GBytes *bytes)
{
    if (bytes == NULL)
        return NULL;
    return value_new_binary(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

Value *value_new_struct(void)
{
    return new_container(T_STRUCT);
}

Value *value_new_list(ThriftType element_type)
{
    Value *list = new_container(T_LIST);
    list->element_type = (guint8)element_type;
    return list;
}

Value *value_new_list_of(Value *element)
{
    Value *list = value_new_list(element->type);
    value_append(list, element);
    return list;
}

Value *value_new_map(ThriftType key_type, ThriftType value_type)
{
    Value *map = new_container(T_MAP);
    map->key_type = (guint8)key_type;
    map->element_type = (guint8)value_type;
    return map;
}

Value *value_copy(const Value *value)
{
    if (value == NULL)
        return NULL;
    if (value->is_sealed) {
        (void)g_atomic_rc_box_acquire(value->text);
    } else if (value->type == T_STRING) {
        Value *text = value_new_binary(value->text, value->size);
        text->id = value->id;
        return text;
    }
    if (!is_container(value))
        return g_memdup2(value, sizeof *value);
    Value *copy = new_container(value->type);
    copy->key_type = value->key_type;
    copy->element_type = value->element_type;
    copy->id = value->id;
    for (guint i = 0; i < value->count; i++)
        insert_item(copy, i, value_copy(value->items[i]));
    return copy;
}

void value_free(Value *value)
{
    if (is_container(value)) {
        for (guint i = 0; i < value->count; i++)
            value_free(value->items[i]);
        if (value->items != first_room(value))
            g_free((void *)value->items);
    } else if (value != NULL && value->is_sealed) {
        g_atomic_rc_box_release(value->text);
    }
    g_free(value);
}

const char *value_text(const Value *value)
{
    return has_type(value, T_STRING) ? value->text : NULL;
}

gint64 value_integer(const Value *value)
{
    if (value == NULL || is_container(value) || value->type == T_STRING || value->type == T_DOUBLE)
        return 0;
    return value->integer;
}

guint value_count(const Value *container)
{
    if (!is_container(container))
        return 0;
    return container->type == T_MAP ? container->count / 2 : container->count;
}

Value *value_at(const Value *container, guint index)
{
    if (index >= value_count(container))
        return NULL;
    return container->items[container->type == T_MAP ? 2 * (gsize)index + 1 : index];
}

Value **value_elements(const Value *list)
{
    return has_type(list, T_LIST) ? list->items : NULL;
}

Value *value_key_at(const Value *map, guint index)
{
    if (!has_type(map, T_MAP) || index >= value_count(map))
        return NULL;
    return map->items[2 * (gsize)index];
}

/* Where the field is, or where it would go. */
static guint field_position(const Value *parent, int id)
{
    guint low = 0;
    guint high = parent->count;
    if (high == 0 || parent->items[high - 1]->id < id) /* Fields mostly come in order. */
        return high;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (parent->items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Value *value_field(const Value *parent, int id)
{
    if (!has_type(parent, T_STRUCT))
        return NULL;
    Value *field = value_at(parent, field_position(parent, id));
    return field != NULL && field->id == id ? field : NULL;
}

const char *value_field_text(const Value *parent, int id)
{
    return value_text(value_field(parent, id));
}

gint64 value_field_integer(const Value *parent, int id)
{
    return value_integer(value_field(parent, id));
}

guint64 value_field_u64(const Value *parent, int id)
{
    return (guint64)value_field_integer(parent, id);
}

/* The last pair with that key, as in Java, or -1. */
static int pair_position(const Value *map, const char *key)
{
    for (int i = (int)value_count(map) - 1; i >= 0; i--) {
        const Value *candidate = value_key_at(map, (guint)i);
        if (g_strcmp0(value_text(candidate), key) == 0 && candidate->size == strlen(key))
            return i;
    }
    return -1;
}

Value *value_lookup(const Value *map, const char *key)
{
    int position = pair_position(map, key);
    return position < 0 ? NULL : value_at(map, (guint)position);
}

const char *value_lookup_text(const Value *map, const char *key)
{
    return value_text(value_lookup(map, key));
}

GBytes *value_dup_bytes(const Value *value)
{
    return has_type(value, T_STRING) ? g_bytes_new(value->text, value->size) : NULL;
}

GPtrArray *value_dup_strings(const Value *list)
{
    GPtrArray *strings = g_ptr_array_new_full(value_count(list), g_free);
    for (guint i = 0; i < value_count(list); i++) {
        const char *text = value_text(value_at(list, i));
        if (text != NULL)
            g_ptr_array_add(strings, g_strdup(text));
    }
    return strings;
}

Value *value_steal(Value *parent, int id)
{
    if (value_field(parent, id) == NULL)
        return NULL;
    return steal_item(parent, field_position(parent, id));
}

void value_set(Value *parent, int id, Value *child)
{
    if (!has_type(parent, T_STRUCT)) {
        value_free(child);
        return;
    }
    guint position = field_position(parent, id);
    if (position < parent->count && parent->items[position]->id == id)
        value_free(steal_item(parent, position));
    if (child == NULL)
        return;
    child->id = (gint16)id;
    insert_item(parent, position, child);
}

void value_set_text(Value *parent, int id, const char *text)
{
    value_set(parent, id, value_new_string(text));
}

void value_set_bool(Value *parent, int id, gboolean flag)
{
    value_set(parent, id, value_new_integer(T_BOOL, flag != FALSE));
}

void value_set_i32(Value *parent, int id, gint32 number)
{
    value_set(parent, id, value_new_integer(T_I32, number));
}

void value_set_u64(Value *parent, int id, guint64 number)
{
    value_set(parent, id, value_new_integer(T_I64, (gint64)number));
}

Value *fields(const char *format, ...)
{
    Value *value = value_new_struct();
    va_list given;
    va_start(given, format);
    for (int id = 1; format[id - 1] != '\0'; id++) {
        char letter = format[id - 1];
        if (letter == 's')
            value_set_text(value, id, va_arg(given, const char *));
        else if (letter == 'v')
            value_set(value, id, va_arg(given, Value *));
        else if (letter == 'b')
            value_set_bool(value, id, va_arg(given, gboolean));
        else if (letter == 'u')
            value_set_u64(value, id, va_arg(given, guint64));
        else if (letter != '-')
            value_set(value, id,
                      value_new_integer(letter == 'h' ? T_I16 : T_I32, va_arg(given, int)));
    }
    va_end(given);
    return value;
}

void value_append(Value *list, Value *element)
{
    element->id = 0;
    insert_item(list, list->count, element);
}

Value *value_add_struct(Value *list)
{
    Value *element = value_new_struct();
    value_append(list, element);
    return element;
}

void value_append_pair(Value *map, Value *key, Value *value)
{
    /* The compact protocol gives an empty map no types. */
    map->key_type = key->type;
    map->element_type = value->type;
    value_append(map, key);
    value_append(map, value);
}

void value_replace_at(Value *map, guint index, Value *value)
{
    if (value == NULL) {
        value_free(steal_item(map, 2 * index + 1));
        value_free(steal_item(map, 2 * index));
        return;
    }
    value_free(value_at(map, index));
    value->id = 0;
    map->items[2 * (gsize)index + 1] = value;
}

void value_put_text(Value *map, const char *key, const char *text)
{
    if (!has_type(map, T_MAP))
        return;
    Value *value = value_new_string(text);
    int position = pair_position(map, key);
    if (position >= 0)
        value_replace_at(map, (guint)position, NULL);
    if (value != NULL)
        value_append_pair(map, value_new_string(key), value);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_items(const Value *a, const Value *b)
{
    for (guint i = 0; i < MIN(a->count, b->count); i++) {
        const Value *left = a->items[i];
        const Value *right = b->items[i];
        int order =
            left->id != right->id ? COMPARE(left->id, right->id) : value_compare(left, right);
        if (order != 0)
            return order;
    }
    return COMPARE(a->count, b->count);
}

int value_compare(const Value *a, const Value *b)
{
    if (a == NULL || b == NULL)
        return COMPARE(a != NULL, b != NULL);
    if (a->type != b->type)
        return COMPARE(a->type, b->type);
    if (is_container(a))
        return compare_items(a, b);
    if (a->type == T_STRING) {
        int order = memcmp(a->text, b->text, MIN(a->size, b->size));
        return order != 0 ? order : COMPARE(a->size, b->size);
    }
    /* Doubles compare by their bits, so that a NaN equals itself. */
    return COMPARE(a->integer, b->integer);
}

static int compare_pairs(const void *a, const void *b)
{
    return value_compare(*(Value *const *)a, *(Value *const *)b);
}

void value_sort(Value *list, GCompareDataFunc compare, gconstpointer data)
{
    g_qsort_with_data((void *)list->items, (gint)list->count, sizeof(Value *), compare,
                      (gpointer)data);
}

void value_sort_maps(Value *value)
{
    if (!is_container(value))
        return;
    for (guint i = 0; i < value->count; i++)
        value_sort_maps(value->items[i]);
    if (value->type == T_MAP && value_count(value) > 1)
        qsort(value->items, value_count(value), 2 * sizeof(Value *), compare_pairs);
}
