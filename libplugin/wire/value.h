/* A Thrift value of any type. It keeps every field, known or not, and keeps absent ones absent. */
#pragma once

#include <glib.h>
#include <thrift/c_glib/protocol/thrift_protocol.h>

#define VALUE_MAX_DEPTH 64

typedef struct Value {
    guint8 type;         /* A ThriftType. */
    guint8 key_type;     /* Of a map; or the skep_protocol of a sealed string. */
    guint8 element_type; /* Of a list or set, or of a map's values. */
    guint8 is_sealed;    /* Of a string: see struct_decode_around. */
    gint16 id;           /* Its field id, while it is in a struct. */
    guint32 size;        /* Of a string. */
    guint32 count;       /* Of items. */
    union {
        gint64 integer;
        double real;
        char *text;           /* Ends in a NUL that `size` does not count. */
        struct Value **items; /* Fields by rising id, elements, or keys and values in turn. */
    };
} Value;

Value *value_new_integer(ThriftType type, gint64 integer);
Value *value_new_double(double real);
Value *value_new_string(const char *text); /* NULL gives NULL, which value_set leaves absent. */
Value *value_new_binary(const void *data, gsize size);
Value *value_new_bytes(GBytes *bytes); /* NULL gives NULL. */
/* Only to be encoded while the bytes last: it has no copy of them, and no NUL. NULL gives NULL. */
Value *value_borrow_bytes(GBytes *bytes);
Value *value_new_sealed(const void *data, gsize size,
                        guint8 protocol); /* Copies share the bytes. */
Value *value_new_struct(void);
Value *value_new_list(ThriftType element_type);
Value *value_new_list_of(Value *element); /* Takes its one element. */
Value *value_new_map(ThriftType key_type, ThriftType value_type);
Value *value_copy(const Value *value);
void value_free(Value *value);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Value, value_free)

/* Getters borrow. Given NULL or another type, they return NULL or zero. */
const char *value_text(const Value *value);
gint64 value_integer(const Value *value);
guint value_count(const Value *container);            /* Fields, elements or pairs. */
Value *value_at(const Value *container, guint index); /* In a map, the pair's value. */
Value *value_key_at(const Value *map, guint index);
Value *value_field(const Value *parent, int id);
const char *value_field_text(const Value *parent, int id);
gint64 value_field_integer(const Value *parent, int id);
guint64 value_field_u64(const Value *parent, int id);
Value *value_lookup(const Value *map, const char *key);
const char *value_lookup_text(const Value *map, const char *key);

/* Visits the elements of a list. Anything else has none. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name. */
#define FOR_EACH_VALUE(item, list)                                                                 \
    for (Value *item = NULL, **item##_at = value_elements(list), **item##_first = item##_at;       \
         item##_at != NULL && item##_at - item##_first < (gssize)value_count(list) &&              \
         (item = *item##_at, TRUE);                                                                \
         item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */
Value **value_elements(const Value *list);

/* These return copies. */
GBytes *value_dup_bytes(const Value *value);     /* NULL unless it is a string. */
GPtrArray *value_dup_strings(const Value *list); /* Never NULL. */

/*
 * A struct of fields 1, 2 and so on, one for each letter: `s` text, `b` bool, `h` i16, `i` i32,
 * `u` guint64, `v` a Value, which it takes, and `-` none. NULL leaves a field absent.
 */
Value *fields(const char *format, ...);

/* Setters take the child. A NULL child removes what was there. */
void value_set(Value *parent, int id, Value *child);
void value_set_text(Value *parent, int id, const char *text);
void value_set_bool(Value *parent, int id, gboolean flag);
void value_set_i32(Value *parent, int id, gint32 number);
void value_set_u64(Value *parent, int id, guint64 number); /* Stored as an i64. */
void value_append(Value *list, Value *element);
Value *value_add_struct(Value *list); /* Appends an empty struct, and lends it. */
void value_append_pair(Value *map, Value *key, Value *value);
void value_put_text(Value *map, const char *key, const char *text);
void value_replace_at(Value *map, guint index, Value *value);
Value *value_steal(Value *parent, int id);

/* A total order. Maps compare pair by pair, so sort them first. */
int value_compare(const Value *a, const Value *b);
/* `compare` gets the addresses of two elements. Equal ones keep their order. */
void value_sort(Value *list, GCompareDataFunc compare, gconstpointer data);
/* Orders every map within `value` by key, so that equal values encode to equal bytes. */
void value_sort_maps(Value *value);
