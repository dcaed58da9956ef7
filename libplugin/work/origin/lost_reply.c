/* Rebuilds a write's reply from the steps of its change. */
#include "work/origin/lost_reply.h"

#include "change/change.h"
#include "classify/joined_adds.h"
#include "classify/reply.h"

/* A metastore makes each of these in one transaction, so a part of the change proves the whole. */
static const struct {
    Operation operation;
    skep_object_kind kind;
} PROOFS[] = {
    {OPERATION_CREATE_DATABASE, SKEP_OBJECT_DATABASE},
    {OPERATION_ALTER_DATABASE, SKEP_OBJECT_DATABASE},
    {OPERATION_DROP_DATABASE, SKEP_OBJECT_DATABASE},
    {OPERATION_CREATE_FUNCTION, SKEP_OBJECT_FUNCTION},
    {OPERATION_ALTER_FUNCTION, SKEP_OBJECT_FUNCTION},
    {OPERATION_DROP_FUNCTION, SKEP_OBJECT_FUNCTION},
    {OPERATION_CREATE_TABLE, SKEP_OBJECT_TABLE},
    {OPERATION_ALTER_TABLE, SKEP_OBJECT_TABLE},
    {OPERATION_DROP_TABLE, SKEP_OBJECT_TABLE},
    {OPERATION_ADD_PARTITIONS, SKEP_OBJECT_PARTITION},
    {OPERATION_ALTER_PARTITIONS, SKEP_OBJECT_PARTITION},
    {OPERATION_DROP_PARTITIONS, SKEP_OBJECT_PARTITION},
    {OPERATION_RENAME_PARTITION, SKEP_OBJECT_PARTITION},
    {OPERATION_EXCHANGE_PARTITIONS, SKEP_OBJECT_PARTITION},
    {OPERATION_CONSTRAINTS, SKEP_OBJECT_CONSTRAINT},
    {OPERATION_GRANTS, SKEP_OBJECT_GRANT},
};

static gboolean is_of_its_kind(const Step *step, Operation operation)
{
    for (guint i = 0; i < G_N_ELEMENTS(PROOFS); i++) {
        if (PROOFS[i].operation == operation)
            return PROOFS[i].kind == step_key(step)->kind;
    }
    return FALSE;
}

static gboolean may_be_another_calls(const WriteWork *work, const Step *step)
{
    FOR_EACH (const InDoubtRecord, record, work->base.in_doubt) {
        if (record->claim != work->submission->first_try &&
            record->claim != work->submission->changed_under &&
            read_set_covers(record->expected->read_set, step_key(step)))
            return TRUE;
    }
    return FALSE;
}

static gboolean names_table(const NamedObject *named, const Key *key)
{
    if (named == NULL || key == NULL)
        return named == NULL && key == NULL;
    return key_equal(key, &(Key){SKEP_OBJECT_TABLE, named->database, .table = named->name});
}

/* Whichever call made such a step, the client has what it asked for. */
static gboolean drops_or_renames_as_asked(const Request *request, const Step *step)
{
    const NamedObject *destination = request_destination(request);
    return (request->method->operation == OPERATION_DROP_TABLE || destination != NULL) &&
           request->subjects->len > 0 &&
           names_table(request->subjects->pdata[0], step->before.key) &&
           names_table(destination, step->after.key);
}

static gboolean is_proof(const WriteWork *work, const Step *step)
{
    const Request *request = work->submission->request;
    return is_of_its_kind(step, request->method->operation) &&
           (!may_be_another_calls(work, step) || drops_or_renames_as_asked(request, step));
}

GBytes *lost_reply_rebuild(const WriteWork *work, GBytes *change)
{
    g_autoptr(Change) steps = change != NULL ? change_unpack(change, NULL) : NULL;
    if (steps == NULL)
        return NULL;
    const char *zone = work->base.zone;
    change_map_paths(steps, &(Mapping){work->base.rules, NULL, zone, zone});
    g_autoptr(Value) objects = value_new_list(T_STRUCT);
    FOR_EACH (const Step, step, steps) {
        const Side *side = step->after.key != NULL ? &step->after : &step->before;
        if (is_proof(work, step))
            value_append(objects, image_to_object(side->key, side->image));
    }
    const Request *request = work->submission->request;
    g_autofree char *target = joined_adds_target(request);
    if (target != NULL) { /* The change may be that of several clients. */
        g_autoptr(JoinedReply) all = joined_reply_new(g_steal_pointer(&objects));
        objects = joined_reply_select(all, request);
    }
    return value_count(objects) > 0 ? reply_success(request->message, objects) : NULL;
}

void lost_reply_reconsider(WriteWork *work)
{
    if (work->submission == NULL || work->submission->first_try == 0 || work->reply == NULL ||
        write_was_accepted(work))
        return;
    g_bytes_unref(work->reply);
    work->reply = lost_reply_rebuild(work, work->change);
}
