/* The origin's work: executing a client's write, publishing what it did, and undoing it. */
#include <string.h>

#include "apply/files.h"
#include "apply/interim.h"
#include "apply/marks.h"
#include "catalog/coverage.h"
#include "change/derive.h"
#include "classify/lookup.h"
#include "classify/reply.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "notify/event_batch.h"
#include "work/acid.h"
#include "work/commit.h"
#include "work/lost_reply.h"
#include "work/sparing.h"
#include "work/stale_read.h"
#include "work/steps.h"
#include "work/write_set.h"

enum { TRIES_BEFORE_UNREADABLE = 15 };

/*
 * A late call that lands during this write must be read whole, or half of a rename would be
 * published as a drop. The readings cannot tell which call removed an object, so no files go,
 * unless the late call is this very request.
 */
static void include_doubts(const Work *work, ExpectedState *expected)
{
    FOR_EACH (const Doubt, doubt, work->doubts) {
        read_set_add_all(expected->read_set, doubt->expected->read_set);
        effects_add_all(expected->effects, doubt->expected->effects);
        if (doubt->claim != work->submission->first_try)
            expected->effects->removal = FILES_KEPT;
    }
    if (work->doubts->len > 0)
        expected_state_span_renames(expected);
    /* A staging view that lands meanwhile is to be undone, never published. */
    FOR_EACH (const Doubt, doubt, work->doubts) {
        FOR_EACH_NODE (node, doubt->expected->read_set) {
            if (files_is_staging(g_tree_node_key(node)))
                g_tree_remove(expected->read_set, g_tree_node_key(node));
        }
    }
}

static gboolean check_scope(Work *work, ReadSet *read_set)
{
    gboolean is_enough = TRUE;
    FOR_EACH_NODE (node, read_set) {
        const Key *key = g_tree_node_key(node);
        guint parts = ((const Selector *)g_tree_node_value(node))->parts;
        is_enough &= (parts & PART_CONTENTS) != 0 ? scope_holds_contents(work->scope, key->database)
                                                  : scope_holds(work->scope, key);
    }
    if (is_enough)
        return TRUE;
    work->wider_scope = read_set_scope(read_set);
    scope_add_all(work->wider_scope, work->scope);
    return error_set(&work->error, SKEP_INVALID, "it touches more than it has claimed");
}

static ExpectedState *read_before(Work *work, Metastore *metastore)
{
    g_autoptr(ExpectedState) expected = expected_state_new();
    WriteSet set = {work->submission->request, metastore,          work->rules,
                    work->runtime->host.zone,  expected->read_set, expected->effects};
    if (!write_set_find(&set, &work->error))
        return NULL;
    if (!work->commit.is_inherited) /* Its claim cannot be widened. */
        include_doubts(work, expected);
    if (!check_scope(work, expected->read_set))
        return NULL;
    gboolean adds = set.request->method->operation == OPERATION_ADD_PARTITIONS;
    g_autoptr(ObjectSet) reading = (adds ? read_objects_before_adding : read_objects)(
        metastore, expected->read_set, &work->error);
    if (reading == NULL)
        return NULL;
    g_tree_unref(expected->objects);
    expected->objects = g_steal_pointer(&reading);
    return g_steal_pointer(&expected);
}

gboolean work_read_ahead(Work *work, Metastore *metastore)
{
    ReadAhead *ahead = &work->submission->ahead;
    ahead->expected = read_before(work, metastore);
    ahead->tables = g_tree_ref(metastore->tables);
    ahead->capabilities = metastore->capabilities;
    g_clear_error(&work->error);
    return TRUE;
}

static ExpectedState *take_reading_ahead(Work *work, Metastore *metastore)
{
    ReadAhead *ahead = &work->submission->ahead;
    g_tree_unref(metastore->tables);
    metastore->tables = g_steal_pointer(&ahead->tables);
    metastore->capabilities = ahead->capabilities;
    return g_steal_pointer(&ahead->expected);
}

static ExpectedState *read_agreed_state(Work *work, Metastore *metastore)
{
    if (work->may_use_ahead && work->submission->ahead.expected != NULL && work->doubts->len == 0)
        return take_reading_ahead(work, metastore);
    for (int i = 0; i < MAX_READINGS; i++) {
        g_autoptr(ExpectedState) before = read_before(work, metastore);
        gboolean is_agreed = FALSE;
        if (before == NULL ||
            !work_vet_reading(work, metastore, before->read_set, before->objects, &is_agreed))
            return NULL;
        if (is_agreed)
            return g_steal_pointer(&before);
    }
    error_set(&work->error, SKEP_UNAVAILABLE, "its objects keep changing behind the proxy");
    return NULL;
}

static gboolean refuse_for_mark(Work *work, GTreeNode *mark)
{
    g_autofree char *object = key_describe(g_tree_node_key(mark));
    return error_set(&work->error, SKEP_INVALID,
                     "%s has diverged in zone %s, and must be repaired: %s", object,
                     work->runtime->host.zone, (const char *)g_tree_node_value(mark));
}

static gboolean check_marks(Work *work, ReadSet *read_set)
{
    FOR_EACH_NODE (node, work->marks) {
        if (read_set_covers(read_set, g_tree_node_key(node)))
            return refuse_for_mark(work, node);
    }
    return TRUE;
}

/* Why an object stays in this zone although a Hive rule matches it; NULL if it does not. */
static const char *find_obstacle(const Work *work, ObjectSet *object_set, const Key *key)
{
    const char *zone = work->runtime->host.zone;
    gboolean has_location = key->kind == SKEP_OBJECT_DATABASE || key->kind == SKEP_OBJECT_TABLE ||
                            key->kind == SKEP_OBJECT_PARTITION;
    g_autoptr(Value) object =
        has_location && ruleset_matches_name(work->rules, zone, key->database, key->table)
            ? object_set_open(object_set, *key)
            : NULL;
    return object != NULL ? coverage_obstacle(work->rules, zone, key->kind, object) : NULL;
}

/* Names the first object that the write made, or moved, out of the other zones' sight. */
static void warn_if_staying(const Work *work, ObjectSet *before, ObjectSet *after,
                            const Change *published)
{
    g_autoptr(GTree) leaving = key_tree_new(NULL);
    FOR_EACH (const Step, step, published) {
        if (step->after.key != NULL)
            g_tree_insert(leaving, key_ref(step->after.key), leaving);
    }
    FOR_EACH_NODE (node, after) {
        const Key *key = g_tree_node_key(node);
        if (g_tree_lookup(leaving, key) != NULL ||
            image_identical(g_tree_node_value(node), g_tree_lookup(before, key)))
            continue;
        Key table = key_of_table(key);
        const char *obstacle = find_obstacle(work, after, key);
        if (obstacle == NULL || find_obstacle(work, before, key) != NULL ||
            (key->kind == SKEP_OBJECT_PARTITION && find_obstacle(work, after, &table) != NULL))
            continue;
        g_autofree char *object = key_describe(key);
        runtime_log_write(work->runtime, SKEP_LOG_WARNING, work->claim, "%s is not replicated: %s",
                          object, obstacle);
        return;
    }
}

static gboolean check_not_abandoned(Work *work)
{
    return g_atomic_int_get(&work->abandoned) == 0 ||
           error_set(&work->error, SKEP_UNAVAILABLE, "its claim ended before it could start");
}

static GBytes *forward(const Submission *submission, Metastore *metastore, GError **error)
{
    return metastore_forward(metastore, &submission->session, submission->bytes,
                             submission->request, error);
}

static gboolean send_request(Work *work, Metastore *metastore)
{
    g_autoptr(Submission) submission = sparing_submission(work);
    g_autoptr(GError) problem = NULL;
    work->reply = forward(submission, metastore, &problem);
    /* A metastore that answers Skep and takes nothing from the client has refused its login. */
    if (work->reply == NULL && error_status(problem) == SKEP_UNAVAILABLE &&
        metastore_is_healthy(metastore)) {
        g_clear_error(&problem);
        work->reply = forward(submission, metastore, &problem);
        metastore->unanswered = 0;
    }
    if (work->reply == NULL && error_status(problem) == SKEP_UNAVAILABLE) {
        work->error = g_steal_pointer(&problem);
        return FALSE;
    }
    work->was_sent = TRUE;
    if (problem != NULL)
        runtime_log_write(work->runtime, SKEP_LOG_WARNING, work->claim, "%s got no answer: %s",
                          submission->request->message->method, problem->message);
    if (!request_spares_tables(submission->request))
        metastore_forget(metastore);
    return TRUE;
}

static gboolean may_delete_files(const Work *work)
{
    return work->progress.before->effects->removal != FILES_KEPT;
}

static gboolean end_interims(const Work *work, Metastore *metastore, GError **error)
{
    return !may_delete_files(work) ||
           interims_end(metastore, work->progress.before->objects, error);
}

/* A drop deletes what it would in the zone that the table came from. */
static gboolean send_in_interim(Work *work, Metastore *metastore)
{
    if ((!may_delete_files(work) ||
         interims_begin_for_drop(metastore, work->progress.before->objects, &work->error)) &&
        send_request(work, metastore))
        return TRUE;
    end_interims(work, metastore, NULL);
    return FALSE;
}

gboolean work_execute(Work *work, Metastore *metastore)
{
    g_autoptr(ExpectedState) before = read_agreed_state(work, metastore);
    if (before == NULL)
        return FALSE;
    work->reply = lost_reply_rebuild(work, work->submission->first_change);
    if (work->reply == NULL &&
        (!check_marks(work, before->read_set) || !commit_judge(work, before->objects) ||
         !sparing_plan(work, before) || !check_not_abandoned(work)))
        return FALSE;
    if (work->reply != NULL)
        return TRUE;
    if (!stale_read_judge(work, before->objects))
        return FALSE;
    expected_state_free(work->progress.before);
    work->progress = (Progress){.stage = STAGE_EXECUTING, .before = g_steal_pointer(&before)};
    return work_save(work, TRUE) && check_not_abandoned(work) && send_in_interim(work, metastore) &&
           work_publish(work, metastore);
}

/* Whether another zone may have a partition that this one lacks, because of the mark on `key`. */
static gboolean may_hide_partition(const Request *lookup, const Value *missing, const Key *key)
{
    const Target *table = lookup->subjects->pdata[0];
    if (strcmp(key->database, table->database) != 0 || g_strcmp0(key->table, table->name) != 0)
        return FALSE;
    return key->kind == SKEP_OBJECT_TABLE ||
           (key->kind == SKEP_OBJECT_PARTITION && lookup_lists(lookup, missing, key->partition));
}

gboolean work_look_up(Work *work, Metastore *metastore)
{
    const Request *lookup = work->submission->request;
    if (lookup->method->kind == SKEP_KIND_LOCK && !stale_read_judge_lock(work))
        return FALSE;
    work->reply = forward(work->submission, metastore, &work->error);
    if (work->reply == NULL)
        return FALSE;
    g_autoptr(Value) missing = lookup_find_missing(lookup, bytes_view(work->reply));
    if (value_count(missing) == 0)
        return TRUE;
    FOR_EACH_NODE (node, work->marks) {
        if (may_hide_partition(lookup, missing, g_tree_node_key(node)))
            return refuse_for_mark(work, node);
    }
    work->missing = g_steal_pointer(&missing);
    return TRUE;
}

/* Has every doubt expect `reading`, and starts one if this claim's own call may still land. */
static gboolean update_doubts(Work *work, Metastore *metastore, ObjectSet *reading)
{
    const ExpectedState *before = work->progress.before;
    if ((work->has_late_call || metastore->has_late_call) &&
        !work_begin_doubt(work, metastore, before->read_set, before->effects))
        return FALSE;
    g_autoptr(GPtrArray) doubts = work_all_doubts(work);
    FOR_EACH (const Doubt, doubt, doubts)
        expected_state_set(doubt->expected, before->read_set, reading);
    return TRUE;
}

/*
 * Hive stores some things that it cannot read again. To keep trying would stop this zone's
 * changes to these objects, and its checkpoints, for good.
 */
static gboolean give_up_reading(Work *work)
{
    if ((work->refusals < TRIES_BEFORE_UNREADABLE && !work->gives_up) || work->commit.is_commit)
        return FALSE;
    g_autofree char *reason =
        g_strconcat("what a write did to it cannot be read: ", work->error->message, NULL);
    g_clear_error(&work->error);
    FOR_EACH_NODE (node, work->progress.before->read_set)
        marks_add(work->marks, g_tree_node_key(node), reason);
    return TRUE;
}

/*
 * A name that no rule matches takes no claim. So a table may come to a rename's old name after the
 * first reading, or leave its new name before the second.
 */
static void add_unseen_departures(const Work *work, ObjectSet *after, Change *change)
{
    const ExpectedState *before = work->progress.before;
    FOR_EACH (const Relocation, relocation, before->effects->relocations) {
        GBytes *left = g_tree_lookup(before->objects, relocation->from);
        GBytes *arrived = g_tree_lookup(after, relocation->to);
        Key *unseen = left == NULL ? relocation->from : relocation->to;
        if (unseen->kind == SKEP_OBJECT_TABLE && (left == NULL) != (arrived == NULL) &&
            g_tree_lookup(before->objects, relocation->to) == NULL &&
            g_tree_lookup(after, relocation->from) == NULL &&
            !ruleset_matches_name(work->rules, work->runtime->host.zone, unseen->database,
                                  unseen->table))
            change_add(change, (Step){.before = {unseen, left ?: arrived, NULL}});
    }
}

/* Of all that it changed, also what stays in this zone. */
static gboolean announce_own(Work *work, ObjectSet *after)
{
    const ExpectedState *before = work->progress.before;
    g_autoptr(Change) change = change_between(before->objects, after, before->effects);
    add_unseen_departures(work, after, change);
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_change(batch, change, work->runtime->host.zone);
    return event_batch_announce(batch, &work->runtime->host, &work->error);
}

/* The rename that the metastore has told the client it made, or NULL. */
static const Relocation *confirmed_rename(const Work *work)
{
    const GPtrArray *relocations = work->progress.before->effects->relocations;
    if (work->reply == NULL || !reply_is_result(bytes_view(work->reply)) || relocations->len == 0)
        return NULL;
    const Request *request = work->submission->request;
    Operation operation = request->method->operation;
    gboolean renames = operation == OPERATION_RENAME_PARTITION ||
                       (operation == OPERATION_ALTER_TABLE && request_destination(request) != NULL);
    return renames ? relocations->pdata[0] : NULL; /* The doubts' come after the request's. */
}

/* With its old name taken again, a rename would be published as an alteration and a create. */
static gboolean check_vacated(Work *work, Metastore *metastore, ObjectSet *reading)
{
    gboolean had_any = FALSE;
    return work->doubts->len == 0 ||
           (work_remove_intruders(work, metastore, work->progress.before, reading,
                                  confirmed_rename(work), &had_any) &&
            (!had_any || error_set(&work->error, SKEP_UNAVAILABLE,
                                   "a call that landed late took a renamed object's old name")));
}

/* The metastore may have refused a write because its first try landed just before. */
static void reconsider_refusal(Work *work)
{
    if (work->submission == NULL || work->submission->first_try == 0 || work->reply == NULL ||
        reply_is_result(bytes_view(work->reply)))
        return;
    g_bytes_unref(work->reply);
    work->reply = lost_reply_rebuild(work, work->change);
}

gboolean work_publish(Work *work, Metastore *metastore)
{
    const ExpectedState *before = work->progress.before;
    if (work->commit.is_commit && !commit_push_forward(work, metastore))
        return FALSE;
    if (!end_interims(work, metastore, &work->error) || !acid_undo_create(work, metastore) ||
        !sparing_finish(work, metastore))
        return give_up_reading(work) && work_save(work, FALSE);
    gboolean is_doubtful = work->has_late_call || metastore->has_late_call || work->doubts->len > 0;
    g_autoptr(ObjectSet) after = (is_doubtful ? read_objects_steadily : read_objects)(
        metastore, before->read_set, &work->error);
    if (after == NULL)
        return give_up_reading(work) && work_save(work, FALSE);
    if (!check_vacated(work, metastore, after) ||
        !commit_check_not_overrun(work, metastore, after) ||
        (is_doubtful && (!update_doubts(work, metastore, after) || !work_save(work, FALSE))))
        return FALSE;
    g_autoptr(Change) change = change_to_publish(before->objects, after, before->effects,
                                                 work->rules, work->runtime->host.zone);
    sparing_amend(work, change);
    g_autoptr(GBytes) packed = change->len > 0 ? change_pack(change) : NULL;
    /* Last, so that writes whose events share a commit also share an append. */
    if (!announce_own(work, after))
        return FALSE;
    work->commit.has_landed = work->commit.is_commit && commit_has_landed(work, after);
    warn_if_staying(work, before->objects, after, change);
    value_free(work->gaps);
    work->gaps = incomplete_news_of_write(work->rules, work->runtime->host.zone, before->objects,
                                          after, change);
    work->change = g_steal_pointer(&packed);
    reconsider_refusal(work);
    return TRUE;
}

/* What is not put back, such as a name that no rule matches, has had no event for the write. */
static gboolean is_all_announced(const Work *work)
{
    FOR_EACH_NODE (node, work->progress.before->read_set) {
        const Key *key = g_tree_node_key(node);
        if (!ruleset_matches_name(work->rules, work->runtime->host.zone, key->database, key->table))
            return FALSE;
    }
    return g_tree_nnodes(work->marks) == 0;
}

gboolean work_undo(Work *work, Metastore *metastore)
{
    gboolean was_needed = FALSE;
    const ExpectedState *before = work->progress.before;
    if (work->doubts->len > 0 && !work_save(work, TRUE))
        return FALSE;
    if (!end_interims(work, metastore, &work->error) || !sparing_abandon(work, metastore) ||
        !work_restore(work, metastore, before,
                      "a write outlasted its claim, and was undone; any files that it deleted "
                      "are gone",
                      &was_needed))
        return give_up_reading(work) && work_save_done(work);
    return update_doubts(work, metastore, before->objects) &&
           ((was_needed && is_all_announced(work)) ||
            work_announce_restored(work, before->read_set)) &&
           work_save_done(work);
}
