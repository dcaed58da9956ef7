/* Finds the partitions that a lookup asked for and did not get. */
#include "classify/lookup.h"

#include <xxhash.h>

#include "classify/reply.h"
#include "hive/names.h"
#include "wire/select.h"

#define VALUES_OF_PARTITIONS "0.1.1"

/* The same in every zone, whether a call gives the partition's values or its name. */
static guint64 digest_of(const NamedObject *table, const Value *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s.%s", table->database, table->name);
    FOR_EACH_VALUE (value, values) {
        g_string_append_c(text, '\0');
        g_string_append(text, value_text(value) ?: "");
    }
    return XXH3_64bits(text->str, text->len);
}

static guint64 digest_of_name(const NamedObject *table, const char *name)
{
    g_autoptr(Value) values = partition_name_values(name ?: "");
    return digest_of(table, values);
}

static void add_missing_by_name(Value *missing, const NamedObject *table, const Message *reply)
{
    g_autoptr(GPtrArray) given = value_select(reply->body, VALUES_OF_PARTITIONS);
    g_autoptr(GTree) found = number_tree_new(NULL);
    FOR_EACH (const Value, values, given)
        g_tree_insert(found, number_new(digest_of(table, values)), NULL);
    FOR_EACH (const Value, name, table->partition_names) {
        guint64 digest = digest_of_name(table, value_text(name));
        if (g_tree_lookup_node(found, &digest) == NULL)
            value_append(missing, value_new_integer(T_I64, (gint64)digest));
    }
}

Value *lookup_find_missing(const Request *lookup, skep_bytes reply)
{
    Value *missing = value_new_list(T_I64);
    g_autoptr(Message) decoded = message_decode(reply, NULL);
    if (decoded == NULL || decoded->type != T_REPLY || !lookup->method->is_lookup ||
        lookup->subjects->len == 0)
        return missing;
    const NamedObject *table = lookup->subjects->pdata[0];
    const Value *exception = reply_exception(decoded);
    if (exception == NULL) {
        add_missing_by_name(missing, table, decoded);
    } else if (exception->id != lookup->method->meta_exception_id) {
        FOR_EACH (const Value, values, table->partition_values)
            value_append(missing, value_new_integer(T_I64, (gint64)digest_of(table, values)));
    }
    return missing;
}

gboolean lookup_lists(const Request *lookup, const Value *missing, const char *partition)
{
    guint64 digest = digest_of_name(lookup->subjects->pdata[0], partition);
    FOR_EACH_VALUE (listed, missing) {
        if ((guint64)value_integer(listed) == digest)
            return TRUE;
    }
    return FALSE;
}

static char *in_lower_case(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);
    return g_utf8_strdown(valid, -1);
}

static gboolean are_alike(const Value *values, const Value *others)
{
    for (guint i = 0; i < value_count(values); i++) {
        g_autofree char *left = in_lower_case(value_text(value_at(values, i)));
        g_autofree char *right = in_lower_case(value_text(value_at(others, i)));
        if (!g_str_equal(left, right))
            return FALSE;
    }
    return TRUE;
}

gboolean lookup_names_in_any_case(const Request *lookup, const char *partition)
{
    const NamedObject *table = lookup->subjects->pdata[0];
    g_autoptr(Value) wanted = partition_name_values(partition);
    FOR_EACH (const Value, values, table->partition_values) {
        if (are_alike(wanted, values))
            return TRUE;
    }
    FOR_EACH (const Value, name, table->partition_names) {
        g_autoptr(Value) values = partition_name_values(value_text(name) ?: "");
        if (are_alike(wanted, values))
            return TRUE;
    }
    return FALSE;
}

guint64 lookup_digest(const Request *lookup)
{
    const NamedObject *table = lookup->subjects->pdata[0];
    guint64 sum = 0;
    FOR_EACH (const Value, values, table->partition_values)
        sum += digest_of(table, values);
    FOR_EACH (const Value, name, table->partition_names)
        sum += digest_of_name(table, value_text(name));
    return sum;
}
