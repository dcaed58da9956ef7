/* Remembers the digests of each Iceberg table's last commits. */
#include "state/commit_history.h"

#include "state/entry.h"

enum { COMMITS_KEPT = 100 };
enum { RECENT_TABLE = 1, RECENT_POINTERS, RECENT_REQUESTS };

typedef struct {
    guint64 pointer;
    guint64 request; /* 0 for a commit that was stored without it. */
} CommitDigests;

CommitHistory *commit_history_new(void)
{
    return key_tree_new((GDestroyNotify)g_array_unref);
}

static void add_digests(CommitHistory *history, const Value *table, CommitDigests added)
{
    g_autoptr(Key) key = key_decode(table);
    if (key == NULL)
        return;
    GArray *commits = g_tree_lookup(history, key);
    if (commits == NULL)
        g_tree_insert(history, key_ref(key), commits = g_array_new(FALSE, FALSE, sizeof added));
    if (commits->len == COMMITS_KEPT)
        g_array_remove_index(commits, 0);
    g_array_append_val(commits, added);
}

static CommitDigests digests_of(const Value *commit)
{
    return (CommitDigests){value_field_u64(commit, COMMIT_DIGEST),
                           value_field_u64(commit, COMMIT_REQUEST_DIGEST)};
}

void commit_history_add(CommitHistory *history, const Value *commit)
{
    if (commit_history_find(history, commit) != POINTER_OF_THIS_REQUEST)
        add_digests(history, value_field(commit, COMMIT_TABLE), digests_of(commit));
}

PointerUse commit_history_find(CommitHistory *history, const Value *commit)
{
    g_autoptr(Key) key = key_decode(value_field(commit, COMMIT_TABLE));
    const GArray *commits = key != NULL ? g_tree_lookup(history, key) : NULL;
    CommitDigests sought = digests_of(commit);
    PointerUse use = POINTER_UNUSED;
    for (guint i = 0; commits != NULL && i < commits->len; i++) {
        CommitDigests known = g_array_index(commits, CommitDigests, i);
        if (known.pointer == sought.pointer && known.request == sought.request)
            return POINTER_OF_THIS_REQUEST;
        if (known.pointer == sought.pointer)
            use = known.request == 0 ? POINTER_OF_UNKNOWN_REQUEST : POINTER_OF_OTHER_REQUEST;
    }
    return use;
}

void commit_history_forget(CommitHistory *history, Scope *scope)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    FOR_EACH_NODE (node, history) {
        if (scope_holds(scope, g_tree_node_key(node)))
            g_ptr_array_add(gone, g_tree_node_key(node));
    }
    FOR_EACH (const Key, key, gone)
        g_tree_remove(history, key);
}

Value *commit_history_encode(CommitHistory *history)
{
    Value *list = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, history) {
        const GArray *commits = g_tree_node_value(node);
        Value *used = value_new_list(T_I64);
        Value *requests = value_new_list(T_I64);
        for (guint i = 0; i < commits->len; i++) {
            CommitDigests commit = g_array_index(commits, CommitDigests, i);
            value_append(used, value_new_integer(T_I64, (gint64)commit.pointer));
            value_append(requests, value_new_integer(T_I64, (gint64)commit.request));
        }
        value_append(list, fields("vvv", key_encode(g_tree_node_key(node)), used, requests));
    }
    return list;
}

void commit_history_decode(CommitHistory *history, const Value *value)
{
    FOR_EACH_VALUE (item, value) {
        const Value *used = value_field(item, RECENT_POINTERS);
        const Value *requests = value_field(item, RECENT_REQUESTS);
        for (guint i = 0; i < value_count(used); i++)
            add_digests(history, value_field(item, RECENT_TABLE),
                        (CommitDigests){(guint64)value_integer(value_at(used, i)),
                                        (guint64)value_integer(value_at(requests, i))});
    }
}
