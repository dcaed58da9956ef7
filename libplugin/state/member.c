/* Joins a zone's chunks into proposals, drops repeats, and encodes the member. */
#include "state/member.h"

enum {
    MEMBER_INCARNATION = 1,
    MEMBER_EVICTED,
    MEMBER_NEWEST_FORMAT,
    MEMBER_FLOOR,
    MEMBER_APPLIED,
    MEMBER_CHECKPOINT,
    MEMBER_DIVERGED,
    MEMBER_TICKETS,
    MEMBER_PROXIES,
    MEMBER_DIVERGED_TABLES,
    MEMBER_SENDS_HEARTBEATS,
    MEMBER_GENERATION,
};
enum { TICKET_NUMBER = 1, TICKET_CHUNKS };
enum { CHUNK_NUMBER = 1, CHUNK_PAYLOAD };

static void chunks_free(GTree *chunks)
{
    if (chunks != NULL)
        g_tree_unref(chunks);
}

static GTree *chunks_new(void)
{
    return number_tree_new((GDestroyNotify)g_bytes_unref);
}

Member *member_new(void)
{
    Member *member = g_new0(Member, 1);
    member->tickets = number_tree_new((GDestroyNotify)chunks_free);
    member->proxies = g_tree_new_full(compare_strings, NULL, g_free, g_free);
    return member;
}

void member_free(Member *member)
{
    g_tree_unref(member->tickets);
    g_tree_unref(member->proxies);
    g_free(member->diverged_tables);
    g_free(member);
}

void member_begin_incarnation(Member *member, guint64 incarnation)
{
    member->incarnation = incarnation;
    member->evicted = FALSE;
    member->floor = 0;
    g_tree_remove_all(member->tickets);
}

void member_note_proxy(Member *member, const char *name, guint64 rules_version)
{
    const guint64 *known = g_tree_lookup(member->proxies, name);
    if (known == NULL || *known < rules_version)
        g_tree_insert(member->proxies, g_strdup(name), number_new(rules_version));
}

gboolean member_is_done_with(Member *member, guint64 ticket)
{
    gpointer chunks = NULL;
    return ticket < member->floor ||
           (g_tree_lookup_extended(member->tickets, &ticket, NULL, &chunks) && chunks == NULL);
}

guint64 member_last_ticket(const Member *member)
{
    GTreeNode *last = g_tree_node_last(member->tickets);
    return last != NULL ? number_key(last) : 0;
}

static void raise_floor(Member *member, guint64 floor)
{
    member->floor = MAX(member->floor, floor);
    GTreeNode *lowest = NULL;
    while ((lowest = g_tree_node_first(member->tickets)) != NULL &&
           number_key(lowest) < member->floor)
        g_tree_remove(member->tickets, g_tree_node_key(lowest));
}

GBytes *member_take_entry(Member *member, const Entry *entry)
{
    raise_floor(member, entry->floor);
    if (member_is_done_with(member, entry->ticket))
        return NULL;
    GTree *chunks = g_tree_lookup(member->tickets, &entry->ticket);
    if (chunks == NULL)
        g_tree_insert(member->tickets, number_new(entry->ticket), chunks = chunks_new());
    g_tree_insert(chunks, number_new(entry->chunk),
                  g_bytes_new(entry->payload.data, entry->payload.size));
    if ((guint32)g_tree_nnodes(chunks) < entry->chunks)
        return NULL;

    GByteArray *whole = g_byte_array_new();
    FOR_EACH_NODE (node, chunks) {
        skep_bytes chunk = bytes_view(g_tree_node_value(node));
        g_byte_array_append(whole, chunk.data, (guint)chunk.size);
    }
    g_tree_insert(member->tickets, number_new(entry->ticket), NULL);
    return g_byte_array_free_to_bytes(whole);
}

static Value *chunks_encode(GTree *chunks)
{
    if (chunks == NULL)
        return NULL;
    Value *list = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, chunks)
        value_append(list,
                     fields("uv", number_key(node), value_new_bytes(g_tree_node_value(node))));
    return list;
}

static GTree *chunks_decode(const Value *list)
{
    GTree *chunks = list != NULL ? chunks_new() : NULL;
    FOR_EACH_VALUE (chunk, list)
        g_tree_insert(chunks, number_new(value_field_u64(chunk, CHUNK_NUMBER)),
                      value_dup_bytes(value_field(chunk, CHUNK_PAYLOAD)));
    return chunks;
}

Value *member_encode(const Member *member)
{
    Value *tickets = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, member->tickets)
        value_append(tickets,
                     fields("uv", number_key(node), chunks_encode(g_tree_node_value(node))));
    Value *proxies = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, member->proxies)
        value_append(proxies,
                     fields("su", g_tree_node_key(node), *(guint64 *)g_tree_node_value(node)));
    return fields("ubuuuuuvvsbu", member->incarnation, member->evicted, member->newest_format,
                  member->floor, member->applied, member->checkpoint, member->diverged, tickets,
                  proxies, member->diverged_tables, member->sends_heartbeats, member->generation);
}

Member *member_decode(const Value *value)
{
    Member *member = member_new();
    member->incarnation = value_field_u64(value, MEMBER_INCARNATION);
    member->generation = value_field_u64(value, MEMBER_GENERATION);
    member->evicted = value_field_integer(value, MEMBER_EVICTED) != 0;
    member->newest_format = value_field_u64(value, MEMBER_NEWEST_FORMAT);
    member->sends_heartbeats = value_field_integer(value, MEMBER_SENDS_HEARTBEATS) != 0;
    member->floor = value_field_u64(value, MEMBER_FLOOR);
    member->applied = value_field_u64(value, MEMBER_APPLIED);
    member->checkpoint = value_field_u64(value, MEMBER_CHECKPOINT);
    member->diverged = value_field_u64(value, MEMBER_DIVERGED);
    member->diverged_tables = g_strdup(value_field_text(value, MEMBER_DIVERGED_TABLES));
    FOR_EACH_VALUE (ticket, value_field(value, MEMBER_TICKETS))
        g_tree_insert(member->tickets, number_new(value_field_u64(ticket, TICKET_NUMBER)),
                      chunks_decode(value_field(ticket, TICKET_CHUNKS)));
    FOR_EACH_VALUE (proxy, value_field(value, MEMBER_PROXIES)) {
        if (value_field_text(proxy, PROXY_NAME) != NULL)
            member_note_proxy(member, value_field_text(proxy, PROXY_NAME),
                              value_field_u64(proxy, PROXY_RULES_VERSION));
    }
    return member;
}
