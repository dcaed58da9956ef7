/* Finds and removes a table that the metastore has made transactional by itself. */
#include "work/origin/acid.h"

#include "classify/reply.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "work/restore.h"

#define REASON "the metastore made it transactional (ACID), and such tables do not replicate"

static GBytes *make_refusal(const Request *request, const Key *table)
{
    g_autofree char *text = g_strdup_printf(
        "Skep: the write failed and was undone: %s.%s is under a rule, but " REASON
        ". Create it as an external table or with 'transactional'='false', turn "
        "metastore.create.as.acid off, or set block.txn.services=false to keep it in this zone",
        table->database, table->table);
    return reply_error(request->message, text);
}

/* After a crash there is no request, and a create is known only by what it leaves. */
static gboolean may_have_created(const WriteWork *work)
{
    if ((work->base.runtime->options.flags & SKEP_ALLOW_TRANSACTIONS) != 0)
        return FALSE;
    return work->submission == NULL ||
           work->submission->request->method->operation == OPERATION_CREATE_TABLE;
}

/* `*found` stays NULL if there is none. The reading back finds the tables in the Metastore. */
static gboolean find_new_acid_table(Work *work, Metastore *metastore, const Key **found)
{
    const ExpectedState *before = work->progress.before;
    FOR_EACH_NODE (node, before->read_set) {
        const Key *key = g_tree_node_key(node);
        g_autoptr(Value) table = NULL;
        if (key->kind != SKEP_OBJECT_TABLE || g_tree_lookup(before->objects, key) != NULL ||
            !work_rules_match(work, key))
            continue;
        if (!read_object(metastore, *key, &table, &work->error))
            return FALSE;
        if (table_is_acid(table))
            *found = key;
    }
    return TRUE;
}

/* FALSE if the metastore refused the create: then the table is somebody else's. */
static gboolean replace_reply(WriteWork *work, const Key *table)
{
    g_autoptr(GBytes) refusal = make_refusal(work->submission->request, table);
    if (!write_was_accepted(work))
        return g_bytes_equal(work->reply, refusal);
    g_bytes_unref(work->reply);
    work->reply = g_steal_pointer(&refusal);
    return TRUE;
}

gboolean acid_undo_create(WriteWork *work, Metastore *metastore)
{
    const Key *table = NULL;
    if (may_have_created(work) && !find_new_acid_table(&work->base, metastore, &table))
        return FALSE;
    /* The reply first, so that no later try can acknowledge a table that this one has dropped. */
    if (table == NULL || (work->reply != NULL && !replace_reply(work, table)))
        return TRUE;
    return work_restore(&work->base, metastore, work->base.progress.before, REASON, NULL);
}
