/* Builds the table of RPCs from rules/methods.def, and looks methods up in it. */
#include "classify/method.h"

#include <string.h>

#define ROW(method, id, ...) {.name = method, .meta_exception_id = id, __VA_ARGS__},
#define CALL(method, id, ...) ROW(#method, id, .kind = SKEP_KIND_##__VA_ARGS__)
#define WRITE(method, id, ...)                                                                     \
    ROW(#method, id, .kind = SKEP_KIND_WRITE, .operation = OPERATION_##__VA_ARGS__)

static const Method METHODS[] = {
#include "rules/methods.def"
};

static const Method PLAIN_READ = {.kind = SKEP_KIND_READ};
static const Method UNKNOWN = {.kind = SKEP_KIND_UNKNOWN};

static int compare_name(const void *key, const void *row)
{
    const skep_bytes *name = key;
    const char *known = ((const Method *)row)->name;
    gsize length = strlen(known);
    int order = memcmp(name->data, known, MIN(name->size, length));
    return order != 0 ? order : (name->size > length) - (name->size < length);
}

/* Some of Hive's own get_ calls take a lock or hand out secrets, so those words disqualify. */
static gboolean is_plainly_a_read(skep_bytes name)
{
    static const char *const VERBS[] = {"get_", "list_", "fetch_", "show_"};
    static const char *const DISQUALIFIERS[] = {"lock", "token", "master_key", "_or_", "_and_"};
    for (guint i = 0; i < G_N_ELEMENTS(DISQUALIFIERS); i++) {
        if (memmem(name.data, name.size, DISQUALIFIERS[i], strlen(DISQUALIFIERS[i])) != NULL)
            return FALSE;
    }
    for (guint i = 0; i < G_N_ELEMENTS(VERBS); i++) {
        if (name.size > strlen(VERBS[i]) && memcmp(name.data, VERBS[i], strlen(VERBS[i])) == 0)
            return TRUE;
    }
    return FALSE;
}

const Method *method_find(skep_bytes name)
{
    if (name.size == 0)
        return &UNKNOWN;
    const Method *method =
        bsearch(&name, METHODS, G_N_ELEMENTS(METHODS), sizeof *METHODS, compare_name);
    if (method != NULL)
        return method;
    return is_plainly_a_read(name) ? &PLAIN_READ : &UNKNOWN;
}

const Method *method_named(const char *name)
{
    return method_find(bytes_of_text(name));
}

skep_object_kind method_replaced_kind(const Method *method)
{
    Operation operation = method->operation;
    return operation == OPERATION_ALTER_DATABASE   ? SKEP_OBJECT_DATABASE
           : operation == OPERATION_ALTER_FUNCTION ? SKEP_OBJECT_FUNCTION
           : operation == OPERATION_ALTER_TABLE    ? SKEP_OBJECT_TABLE
                                                   : SKEP_OBJECT_PARTITION;
}

guint32 method_traits(skep_bytes name)
{
    const Method *method = method_find(name);
    skep_kind kind = method->kind;
    gboolean stays_in_zone = kind == SKEP_KIND_READ || kind == SKEP_KIND_LOCAL ||
                             kind == SKEP_KIND_LOCK || kind == SKEP_KIND_TRANSACTION;
    gboolean streams =
        stays_in_zone && method->subject.database == NULL && method->asked_setting == NULL;
    gboolean repeats = kind == SKEP_KIND_READ || kind == SKEP_KIND_SESSION;
    return (streams ? SKEP_METHOD_STREAMS : 0) | (method->oneway ? SKEP_METHOD_ONEWAY : 0) |
           (repeats ? SKEP_METHOD_REPEATS : 0);
}
