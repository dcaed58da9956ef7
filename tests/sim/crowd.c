/* Knows a write by the tags of its partitions. */
#include "crowd.h"

#include "classify/reply.h"
#include "wire/select.h"

static const Value *partitions_of(const Message *request)
{
    return value_select_first(request->body, "1.3");
}

static gboolean skips_existing(const Message *request)
{
    return value_integer(value_select_first(request->body, "1.4")) != 0;
}

GPtrArray *crowd_find_writes(const Zone *zone, const Message *joined)
{
    GPtrArray *writes = g_ptr_array_new();
    const Value *all = partitions_of(joined);
    for (guint at = 0; at < value_count(all);) {
        const char *tag =
            value_lookup_text(value_field(value_at(all, at), PART_PARAMETERS), TAG_PARAMETER);
        ClientWrite *write = g_hash_table_lookup(
            zone->world->writes, GUINT_TO_POINTER(g_ascii_strtoull(tag + 1, NULL, 10)));
        FOR_EACH_VALUE (partition, partitions_of(write->request)) {
            if (value_compare(partition, value_at(all, at++)) != 0 ||
                skips_existing(write->request) != skips_existing(joined))
                scheduler_fail(scheduler_of(zone), "promise 2: w%u is not sent as it was asked",
                               write->id);
        }
        g_ptr_array_add(writes, write);
    }
    return writes;
}

static gboolean has_partition(const Stored *table, const Value *values)
{
    FOR_EACH_NODE (node, table->children) {
        const Stored *partition = g_tree_node_value(node);
        if (value_compare(value_field(partition->value, PART_VALUES), values) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean crowd_is_refused(const Model *model, const Message *joined)
{
    const Value *request = value_field(joined->body, 1);
    const Stored *table =
        model_table(model, value_field_text(request, 1), value_field_text(request, 2));
    FOR_EACH_VALUE (partition, partitions_of(joined)) {
        const Value *values = value_field(partition, PART_VALUES);
        if (table == NULL ||
            value_count(values) != value_count(value_field(table->value, TBL_KEYS)) ||
            (!skips_existing(joined) && has_partition(table, values)))
            return TRUE;
    }
    return FALSE;
}

GBytes *crowd_join_replies(const Message *joined, const GPtrArray *replies)
{
    g_autoptr(Value) added = value_new_list(T_STRUCT);
    FOR_EACH (GBytes, bytes, replies) {
        g_autoptr(Message) reply = message_decode(bytes_view(bytes), NULL);
        if (reply_exception(reply) != NULL)
            return model_failure(joined, "One of the partitions cannot be added");
        FOR_EACH_VALUE (partition, value_select_first(reply->body, "0.1"))
            value_append(added, value_copy(partition));
    }
    return reply_success(joined, added);
}

gboolean crowd_has_stored(const ClientWrite *write)
{
    g_autoptr(Message) reply =
        write->reply != NULL ? message_decode(bytes_view(write->reply), NULL) : NULL;
    return reply != NULL && value_count(value_select_first(reply->body, "0.1")) > 0;
}
