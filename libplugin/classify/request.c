/* Decodes a request, and finds the names in it by its method's row. */
#include "classify/request.h"

#include <string.h>

#include "classify/outline.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "wire/select.h"

enum { FUNCTION_NAME = 1, REQUEST_TRANSACTION = 2, COMPONENT_TYPE = 1, COMPONENT_OPERATION = 6 };
enum { DATA_OPERATION_INSERT = 2 };

static void named_object_free(NamedObject *named)
{
    g_free(named->database);
    g_free(named->name);
    g_ptr_array_unref(named->partition_values);
    g_ptr_array_unref(named->partition_names);
    g_ptr_array_unref(named->columns);
    g_free(named);
}

static void note_odd_text(Request *request, const Value *value)
{
    if (value_text(value) != NULL && !g_utf8_validate_len(value->text, value->size, NULL))
        request->has_odd_text = TRUE;
    for (guint i = 0; i < value_count(value); i++)
        note_odd_text(request, value_at(value, i));
}

static const char *text_at(Request *request, const Value *root, const char *place)
{
    const Value *value = value_select_first(root, place);
    note_odd_text(request, value);
    return value_text(value);
}

/* Takes `found`. */
static void gather(Request *request, GPtrArray *into, GPtrArray *found)
{
    FOR_EACH (const Value, value, found)
        note_odd_text(request, value);
    g_ptr_array_extend_and_steal(into, found);
}

static skep_object_kind kind_of(Operation operation, const char *name)
{
    if (name == NULL)
        return SKEP_OBJECT_DATABASE;
    gboolean function = operation == OPERATION_CREATE_FUNCTION ||
                        operation == OPERATION_ALTER_FUNCTION ||
                        operation == OPERATION_DROP_FUNCTION;
    return function ? SKEP_OBJECT_FUNCTION : SKEP_OBJECT_TABLE;
}

typedef struct {
    Request *request;
    GPtrArray *named_objects;
    GHashTable *by_name;
} NameCollector;

static NamedObject *find_target(const NameCollector *collector, const char *database,
                                const char *name)
{
    g_autofree char *key = g_strdup_printf("%zu:%s%c%s", strlen(database), database,
                                           name != NULL ? '.' : ' ', name != NULL ? name : "");
    NamedObject *named = g_hash_table_lookup(collector->by_name, key);
    if (named != NULL)
        return named;
    named = g_new(NamedObject, 1);
    *named = (NamedObject){.kind = kind_of(collector->request->method->operation, name),
                           .database = g_strdup(database),
                           .name = g_strdup(name),
                           .partition_values = g_ptr_array_new(),
                           .partition_names = g_ptr_array_new(),
                           .columns = g_ptr_array_new()};
    g_ptr_array_add(collector->named_objects, named);
    g_hash_table_insert(collector->by_name, g_steal_pointer(&key), named);
    return named;
}

/* Where a field and a prefix disagree, the call may reach the default catalog. */
static void note_catalog(Request *request, const NamePlaces *places, const Value *root)
{
    g_autofree char *prefix = name_dup_catalog(text_at(request, root, places->database));
    gboolean is_other = places->catalog == NULL
                            ? catalog_is_other(prefix)
                            : catalog_is_other(text_at(request, root, places->catalog)) &&
                                  (prefix == NULL || catalog_is_other(prefix));
    request->names_other_catalog |= is_other;
    request->names_default_catalog |= !is_other;
}

static void add_target(const NameCollector *collector, const NamePlaces *places, const Value *root)
{
    Request *request = collector->request;
    gint64 level = value_integer(value_select_first(root, places->level));
    gboolean has_table = places->table != NULL && level != LEVEL_DATABASE;
    g_autofree char *database = database_name_normalize(text_at(request, root, places->database));
    g_autofree char *name =
        has_table ? name_normalize(text_at(request, root, places->table)) : NULL;
    /* With a name missing, the metastore will refuse the call. */
    if (level == LEVEL_GLOBAL || database == NULL || (has_table && name == NULL))
        return;
    if (places == &request->method->subject)
        note_catalog(request, places, root);
    NamedObject *named = find_target(collector, database, name);
    gather(request, named->partition_values, value_select(root, places->values));
    gather(request, named->partition_names, value_select_elements(root, places->names));
    gather(request, named->columns, value_select(root, places->column));
}

/*
 * Hive takes a statement's locks after it has planned the statement, and before it touches a file.
 * That is the last moment at which a plan from a stale read, or a write in a read-only zone, can be
 * stopped. So a lock for writing counts as a lookup (lookup.h). Iceberg's locks, which have no
 * transaction, do not: one of those that was made twice would never be released.
 */
static gboolean lock_is_for_writing(const Value *arguments, const Value *component)
{
    return value_field_integer(value_field(arguments, 1), REQUEST_TRANSACTION) > 0 &&
           (value_field_integer(component, COMPONENT_TYPE) != LOCK_SHARED_READ ||
            value_field_integer(component, COMPONENT_OPERATION) == DATA_OPERATION_INSERT);
}

static GPtrArray *find_targets(Request *request, const NamePlaces *first, guint count)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    NameCollector collector = {
        request, g_ptr_array_new_with_free_func((GDestroyNotify)named_object_free), by_name};
    for (const NamePlaces *places = first; places < first + count; places++) {
        if (places->database == NULL)
            continue;
        g_autoptr(GPtrArray) roots =
            value_select_elements(request->message->body, places->each ?: "");
        FOR_EACH (const Value, root, roots) {
            if (request->method->kind != SKEP_KIND_LOCK ||
                lock_is_for_writing(request->message->body, root))
                add_target(&collector, places, root);
        }
    }
    return collector.named_objects;
}

/* Takes `message`, which may be NULL. */
static Request *request_new(Message *message)
{
    if (message == NULL)
        return NULL;
    Request *request = g_new0(Request, 1);
    request->message = message;
    const Method *method = request->method = method_named(message->method);
    request->subjects = find_targets(request, &method->subject, 1);
    request->others = find_targets(request, method->others, G_N_ELEMENTS(method->others));
    return request;
}

Request *request_parse(skep_bytes bytes, GError **error)
{
    return request_new(message_decode(bytes, error));
}

Request *request_outline(skep_bytes bytes, GError **error)
{
    return request_new(message_outline(bytes, error));
}

void request_free(Request *request)
{
    if (request == NULL)
        return;
    g_ptr_array_unref(request->subjects);
    g_ptr_array_unref(request->others);
    message_free(request->message);
    g_free(request);
}

const Value *request_value(const Request *request, const char *place)
{
    return value_select_first(request->message->body, place);
}

/* The metastore skips a field of another type, and so takes the flag as false. */
gboolean request_flag(const Request *request, const char *place)
{
    const Value *flag = request_value(request, place);
    return flag != NULL && flag->type == T_BOOL && value_integer(flag) != 0;
}

void request_keep_files(Request *request)
{
    if (request_flag(request, request->method->delete_data))
        ((Value *)request_value(request, request->method->delete_data))->integer = FALSE;
}

gboolean request_context_is_true(const Request *request, const char *key)
{
    const Value *context = request_value(request, request->method->context);
    const char *value = value_lookup_text(value_field(context, CONTEXT_PROPERTIES), key);
    return value != NULL && g_ascii_strcasecmp(value, "true") == 0;
}

gboolean request_normalize(Request *request)
{
    if (request->method->operation != OPERATION_CREATE_FUNCTION || request->subjects->len == 0)
        return FALSE;
    const char *name = ((const NamedObject *)request->subjects->pdata[0])->name;
    Value *function = value_field(request->message->body, 1);
    if (g_strcmp0(value_field_text(function, FUNCTION_NAME), name) == 0)
        return FALSE;
    value_set_text(function, FUNCTION_NAME, name);
    return TRUE;
}

gboolean request_has_newer_constraints(const Request *request)
{
    g_autoptr(GPtrArray) constraints =
        value_select_elements(request->message->body, request->method->newer_constraints);
    return constraints->len > 0;
}

const NamedObject *request_destination(const Request *request)
{
    if (request->subjects->len == 0 || request->others->len == 0)
        return NULL;
    const NamedObject *subject = request->subjects->pdata[0];
    const NamedObject *other = request->others->pdata[0];
    gboolean same = strcmp(subject->database, other->database) == 0 &&
                    g_strcmp0(subject->name, other->name) == 0;
    return same ? NULL : other;
}
