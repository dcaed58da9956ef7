/* Sends a lookup, and refuses it where a diverged object may hide a partition. */
#include "work/origin/lookup.h"

#include <string.h>

#include "classify/lookup.h"
#include "work/origin/stale_read.h"

void lookup_work_clear(Work *base)
{
    LookupWork *work = (LookupWork *)base;
    submission_unref(work->submission);
    g_clear_pointer(&work->unseen.changes, g_ptr_array_unref);
    g_bytes_unref(work->reply);
    value_free(work->missing);
}

/* Whether another zone may have a partition that this one lacks, because of the mark on `key`. */
static gboolean may_hide_partition(const Request *lookup, const Value *missing, const Key *key)
{
    const NamedObject *table = lookup->subjects->pdata[0];
    if (strcmp(key->database, table->database) != 0 || g_strcmp0(key->table, table->name) != 0)
        return FALSE;
    return key->kind == SKEP_OBJECT_TABLE ||
           (key->kind == SKEP_OBJECT_PARTITION && lookup_lists(lookup, missing, key->partition));
}

gboolean work_look_up(Work *base, Metastore *metastore)
{
    LookupWork *work = (LookupWork *)base;
    const Request *lookup = work->submission->request;
    if (lookup->method->kind == SKEP_KIND_LOCK &&
        !stale_read_judge_lock(base, &work->unseen, work->submission->read.newest_ms))
        return FALSE;
    work->reply = submission_forward(work->submission, metastore, &base->error);
    if (work->reply == NULL)
        return FALSE;
    g_autoptr(Value) missing = lookup_find_missing(lookup, bytes_view(work->reply));
    if (value_count(missing) == 0)
        return TRUE;
    FOR_EACH_NODE (node, base->marks) {
        if (may_hide_partition(lookup, missing, g_tree_node_key(node)))
            return work_refuse_for_mark(base, node);
    }
    work->missing = g_steal_pointer(&missing);
    return TRUE;
}
