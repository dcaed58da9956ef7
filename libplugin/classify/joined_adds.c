/* Knows the four calls that add whole Partitions, and what each of them returns. */
#include "classify/joined_adds.h"

#include <string.h>

#include "classify/reply.h"
#include "hive/ids.h"
#include "wire/select.h"

enum { ADD_DATABASE = 1, ADD_TABLE, ADD_PARTITIONS, ADD_IF_ABSENT, ADD_NEEDS_RESULT, ADD_CATALOG };
enum { PARTITION_DATABASE = 2, PARTITION_TABLE, PARTITION_PRIVILEGES = 8, PARTITION_CATALOG };

#define JOINED_METHOD "add_partitions_req"

struct JoinedAdds {
    GTree *values; /* Of each partition, as a set. */
    guint most_partitions;
    gsize bytes_left;
};

struct JoinedReply {
    Value *partitions;
    GTree *by_values; /* To the partition's index, plus 1. */
};

static int compare_values(gconstpointer a, gconstpointer b)
{
    return value_compare(a, b);
}

/* Its AddPartitionsRequest, or NULL for the older calls. */
static const Value *options_of(const Request *request)
{
    return g_str_equal(request->message->method, JOINED_METHOD)
               ? value_field(request->message->body, 1)
               : NULL;
}

static GPtrArray *partitions_of(const Request *request)
{
    return value_select_elements(request->message->body, options_of(request) != NULL ? "1.3" : "1");
}

gboolean joined_adds_skip_existing(const Request *request)
{
    return value_field_integer(options_of(request), ADD_IF_ABSENT) != 0;
}

/* Newer clients send fields with the values that mean nothing: false, an empty struct or -1. */
static gboolean says_nothing_after(const Value *parent, int last_id)
{
    for (guint i = 0; i < value_count(parent); i++) {
        const Value *field = value_at(parent, i);
        gboolean is_container =
            field->type == T_STRUCT || field->type == T_MAP || field->type == T_LIST;
        if (field->id > last_id && !(field->type == T_BOOL && field->integer == 0) &&
            !(field->type == T_I64 && field->integer == -1) &&
            !(is_container && value_count(field) == 0) &&
            !(field->type == T_STRUCT && says_nothing_after(field, 0)))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_field(const Value *parent, int id, ThriftType type)
{
    return value_field(parent, id) != NULL && value_field(parent, id)->type == type;
}

static gboolean is_plain(const Request *request)
{
    const char *method = request->message->method;
    const Value *options = options_of(request);
    if (options != NULL)
        return has_field(options, ADD_IF_ABSENT, T_BOOL) &&
               says_nothing_after(options, ADD_CATALOG);
    return (g_str_equal(method, "add_partition") || g_str_equal(method, "add_partitions") ||
            g_str_equal(method, "add_partition_with_environment_context")) &&
           says_nothing_after(request->message->body, 1);
}

static gboolean have_same(const Value *a, int a_id, const Value *b, int b_id)
{
    return g_strcmp0(value_field_text(a, a_id), value_field_text(b, b_id)) == 0;
}

static gboolean fits(const Value *partition, const Value *first)
{
    return value_count(value_field(partition, PARTITION_VALUES)) > 0 &&
           have_same(partition, PARTITION_DATABASE, first, PARTITION_DATABASE) &&
           have_same(partition, PARTITION_TABLE, first, PARTITION_TABLE) &&
           have_same(partition, PARTITION_CATALOG, first, PARTITION_CATALOG) &&
           value_field(partition, PARTITION_PRIVILEGES) == NULL &&
           says_nothing_after(partition, PARTITION_CATALOG);
}

/* Metastores differ on names that are spelt unlike each other, so those are never joined. */
char *joined_adds_target(const Request *request)
{
    if (request->method->operation != OPERATION_ADD_PARTITIONS || request->subjects->len != 1 ||
        request->has_odd_text || !is_plain(request))
        return NULL;
    g_autoptr(GPtrArray) partitions = partitions_of(request);
    const Value *first = partitions->len > 0 ? partitions->pdata[0] : NULL;
    const Value *options = options_of(request);
    FOR_EACH (const Value, partition, partitions) {
        if (!fits(partition, first))
            return NULL;
    }
    const char *database = value_field_text(first, PARTITION_DATABASE);
    const char *table = value_field_text(first, PARTITION_TABLE);
    if (database == NULL || table == NULL ||
        (options != NULL && !(have_same(options, ADD_DATABASE, first, PARTITION_DATABASE) &&
                              have_same(options, ADD_TABLE, first, PARTITION_TABLE))))
        return NULL;
    return g_strdup_printf("%zu:%s%zu:%s %s %s %d ", strlen(database), database, strlen(table),
                           table, value_field_text(first, PARTITION_CATALOG) ?: "",
                           value_field_text(options, ADD_CATALOG) ?: "",
                           joined_adds_skip_existing(request));
}

JoinedAdds *joined_adds_new(guint most_partitions, gsize most_bytes)
{
    JoinedAdds *adds = g_new(JoinedAdds, 1);
    *adds = (JoinedAdds){g_tree_new(compare_values), most_partitions, most_bytes};
    return adds;
}

void joined_adds_free(JoinedAdds *adds)
{
    g_tree_unref(adds->values);
    g_free(adds);
}

gboolean joined_adds_include(JoinedAdds *adds, const Request *request, gsize bytes)
{
    const GPtrArray *named = ((const NamedObject *)request->subjects->pdata[0])->partition_values;
    guint before = (guint)g_tree_nnodes(adds->values);
    if (bytes > adds->bytes_left || before + named->len > adds->most_partitions)
        return FALSE;
    for (guint i = 0; i < named->len; i++) {
        if (g_tree_lookup(adds->values, named->pdata[i]) == NULL) {
            g_tree_insert(adds->values, named->pdata[i], adds);
            continue;
        }
        while (i-- > 0)
            g_tree_remove(adds->values, named->pdata[i]);
        return FALSE;
    }
    adds->bytes_left -= bytes;
    return TRUE;
}

GBytes *joined_adds_call(const GPtrArray *requests)
{
    const Request *first = requests->pdata[0];
    Value *all = value_new_list(T_STRUCT);
    FOR_EACH (const Request, request, requests) {
        g_autoptr(GPtrArray) partitions = partitions_of(request);
        FOR_EACH (const Value, partition, partitions)
            value_append(all, value_copy(partition));
    }
    const Value *one = value_at(all, 0);
    const char *catalog = options_of(first) != NULL
                              ? value_field_text(options_of(first), ADD_CATALOG)
                              : value_field_text(one, PARTITION_CATALOG);
    g_autoptr(Value) body = fields("v", fields("ssvbbs", value_field_text(one, PARTITION_DATABASE),
                                               value_field_text(one, PARTITION_TABLE), all,
                                               joined_adds_skip_existing(first), TRUE, catalog));
    return message_encode(&(Message){first->message->protocol, T_CALL, first->message->sequence,
                                     (char *)JOINED_METHOD, body});
}

JoinedReply *joined_reply_new(Value *partitions)
{
    JoinedReply *reply = g_new(JoinedReply, 1);
    *reply = (JoinedReply){partitions, g_tree_new(compare_values)};
    for (guint i = 0; i < value_count(partitions); i++)
        g_tree_insert(reply->by_values, value_field(value_at(partitions, i), PARTITION_VALUES),
                      GUINT_TO_POINTER(i + 1));
    return reply;
}

JoinedReply *joined_reply_open(GBytes *reply)
{
    g_autoptr(Message) message = message_decode(bytes_view(reply), NULL);
    Value *result =
        message != NULL && reply_exception(message) == NULL ? value_field(message->body, 0) : NULL;
    return result != NULL ? joined_reply_new(value_steal(result, 1)) : NULL;
}

void joined_reply_free(JoinedReply *reply)
{
    g_tree_unref(reply->by_values);
    value_free(reply->partitions);
    g_free(reply);
}

Value *joined_reply_select(const JoinedReply *reply, const Request *request)
{
    const NamedObject *subject = request->subjects->pdata[0];
    g_autoptr(GTree) indexes = number_tree_new(NULL); /* The metastore's order stays. */
    FOR_EACH (const Value, values, subject->partition_values) {
        guint found = GPOINTER_TO_UINT(g_tree_lookup(reply->by_values, values));
        if (found != 0)
            g_tree_insert(indexes, number_new(found - 1), NULL);
    }
    Value *own = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, indexes)
        value_append(own, value_copy(value_at(reply->partitions, (guint)number_key(node))));
    return own;
}

GBytes *joined_reply_for(const JoinedReply *reply, const Request *request)
{
    const NamedObject *subject = request->subjects->pdata[0];
    g_autoptr(Value) own = joined_reply_select(reply, request);
    const Value *needs_result = value_field(options_of(request), ADD_NEEDS_RESULT);
    if (value_count(own) < subject->partition_values->len && !joined_adds_skip_existing(request))
        return NULL;
    if (needs_result != NULL && value_integer(needs_result) == 0)
        return reply_with_field(request->message, 0, value_new_struct());
    return reply_success(request->message, own);
}
