/* Describes a commit in its claim, judges it against the table's pointer, and sends it again. */
#include "work/origin/iceberg_commit.h"

#include <string.h>
#include <xxhash.h>

#include "catalog/compare.h"
#include "catalog/coverage.h"
#include "change/derive.h"
#include "classify/reply.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/zones.h"
#include "metastore/reader.h"
#include "work/restore.h"
#include "work/write_set.h"

#define POINTER TABLE_POINTER
#define BASE TABLE_PREVIOUS_POINTER
#define OVERRUN "an earlier commit landed late, over a later one"

static const Value *new_table(const Request *request)
{
    return request_value(request, request->method->table);
}

/* Trino's CREATE OR REPLACE MATERIALIZED VIEW starts a new history, and so names no base. */
static gboolean replaces_a_view(const Request *request)
{
    const Value *view = new_table(request);
    return table_has_type(view, TABLE_TYPE_VIEW) && table_parameter(view, BASE) == NULL &&
           !object_was_read(SKEP_OBJECT_TABLE, view);
}

static GBytes *new_image(const Request *request)
{
    g_autoptr(Value) table = value_copy(new_table(request));
    return image_make(SKEP_OBJECT_TABLE, table);
}

/* A saved copy of the table can equal the commit that made it. Only the call around it differs. */
static guint64 digest_call(const Request *request)
{
    const char *method = request->message->method;
    const Value *context = request_value(request, request->method->context);
    const Value *properties = value_field(context, CONTEXT_PROPERTIES);
    guint64 digest = XXH3_64bits(method, strlen(method));
    for (guint i = 0; i < value_count(properties); i++) {
        g_autofree char *pair = g_strconcat(value_text(value_key_at(properties, i)) ?: "", "=",
                                            value_text(value_at(properties, i)), NULL);
        digest += XXH3_64bits(pair, strlen(pair));
    }
    return digest;
}

static guint64 digest_request(const Request *request)
{
    g_autoptr(GBytes) image = new_image(request);
    g_autoptr(GBytes) content = image_comparable(SKEP_OBJECT_TABLE, image);
    skep_bytes bytes = bytes_view(content);
    return XXH3_64bits_withSeed(bytes.data, bytes.size, digest_call(request));
}

Value *commit_describe(const Submission *submission, const Ruleset *rules, const char *zone)
{
    const Request *request = submission->request;
    const char *pointer = table_parameter(new_table(request), POINTER);
    if (request->method->operation != OPERATION_ALTER_TABLE || request->subjects->len == 0 ||
        request_destination(request) != NULL || pointer == NULL || replaces_a_view(request))
        return NULL;
    Key key = request_table(request);
    g_autofree char *zones = coverage_table_zones(rules, zone, &key, new_table(request));
    if (!zones_include(zones, zone))
        return NULL;
    Value *groups = value_new_list(T_STRING);
    for (const char *const *group = submission->session.groups; group != NULL && *group != NULL;
         group++)
        value_append(groups, value_new_string(*group));
    return fields("vusvvu", key_encode(&key), (guint64)XXH3_64bits(pointer, strlen(pointer)), zones,
                  value_new_bytes(submission->bytes), groups, digest_request(request));
}

Commit commit_of(const Claim *claim, CommitHistory *commits)
{
    const Value *commit = value_field(claim->terms, CLAIM_COMMIT);
    if (commit == NULL)
        return (Commit){0};
    return (Commit){.is_commit = TRUE,
                    .is_inherited = claim->rank != claim->position,
                    .use = commit_history_find(commits, commit)};
}

Submission *commit_submission(const Value *terms, skep_protocol protocol)
{
    const Value *commit = value_field(terms, CLAIM_COMMIT);
    g_autoptr(GBytes) sent = value_dup_bytes(value_field(commit, COMMIT_REQUEST));
    g_autoptr(Request) request = sent != NULL ? request_parse(bytes_view(sent), NULL) : NULL;
    if (request == NULL || request->subjects->len == 0)
        return NULL;
    request->message->protocol = protocol;
    g_autoptr(GPtrArray) groups = value_dup_strings(value_field(commit, COMMIT_GROUPS));
    g_ptr_array_add(groups, NULL);
    skep_session session = {sizeof session, value_field_text(terms, CLAIM_USER),
                            .groups = (const char *const *)groups->pdata};
    return submission_encode(g_steal_pointer(&request), &session);
}

static gboolean points_at(const Value *table, const Request *request, const char *parameter)
{
    const char *pointer = table_parameter(table, POINTER);
    return pointer != NULL &&
           g_strcmp0(pointer, table_parameter(new_table(request), parameter)) == 0;
}

/* The metastore would refuse a repeat that still expects its base. */
static gboolean expects_its_base(const Request *request)
{
    const Value *context = request_value(request, request->method->context);
    const char *expected = value_text(request_value(request, request->method->expected_value))
                               ?: value_lookup_text(value_field(context, CONTEXT_PROPERTIES),
                                                    "expected_parameter_value");
    return expected != NULL && g_strcmp0(expected, table_parameter(new_table(request), BASE)) == 0;
}

/* Iceberg's clients try again on these words of Hive's, slip and all. */
static gboolean refuse_as_modified(Work *work, const char *pointer, const char *expected)
{
    return error_set(&work->error, SKEP_INVALID,
                     "The table has been modified. The parameter value for key '" POINTER
                     "' is '%s'. "
                     "The expected was value was '%s'",
                     pointer, expected != NULL ? expected : "");
}

/* On Hive's words a client would delete the pointer's files, which are in the table's history. */
static gboolean refuse_as_used(Work *work)
{
    return error_set(&work->error, SKEP_INVALID,
                     "its " POINTER " is that of an earlier commit. Read the table again; to roll "
                     "it back, also set " BASE " to its present " POINTER);
}

/* Whether `next` would give a replicated Iceberg table a pointer that does not follow its own. */
static gboolean loses_commits(const Work *work, const Key *key, const Value *table,
                              const Value *next)
{
    const char *pointer = table_parameter(table, POINTER);
    if (pointer == NULL || table_parameter(next, POINTER) == NULL ||
        strcmp(pointer, table_parameter(next, POINTER)) == 0 ||
        g_strcmp0(pointer, table_parameter(next, BASE)) == 0)
        return FALSE;
    g_autofree char *zones = coverage_table_zones(work->rules, work->zone, key, table);
    return zones_include(zones, work->zone);
}

/* A rename, for one, carries the whole table as its client last read it. */
static gboolean judge_other_write(WriteWork *work, ObjectSet *agreed)
{
    const Request *request = work->submission->request;
    if (request->method->operation != OPERATION_ALTER_TABLE || request->subjects->len == 0 ||
        table_parameter(new_table(request), POINTER) == NULL || replaces_a_view(request))
        return TRUE;
    Key key = request_table(request);
    g_autoptr(Value) table = object_set_open(agreed, key);
    return !loses_commits(&work->base, &key, table, new_table(request)) ||
           refuse_as_modified(&work->base, table_parameter(table, POINTER),
                              table_parameter(new_table(request), POINTER));
}

/* If a commit's request was not stored, its repeat may differ from the table in pointers alone. */
static gboolean is_repeat(const WriteWork *work, const Value *table)
{
    const Request *request = work->submission->request;
    if (work->commit.use == POINTER_OF_THIS_REQUEST)
        return TRUE;
    g_autoptr(Value) held = value_copy(table);
    const char *pointer = table_parameter(new_table(request), POINTER);
    const char *base = table_parameter(new_table(request), BASE);
    if (work->commit.use == POINTER_OF_UNKNOWN_REQUEST && request->method->context != NULL &&
        g_strcmp0(base, table_parameter(table, BASE)) != 0) {
        value_put_text(table_parameters_to_change(held), POINTER, pointer);
        value_put_text(table_parameters_to_change(held), BASE, base);
    }
    g_autoptr(GBytes) wanted = new_image(request);
    g_autoptr(GBytes) image = image_make(SKEP_OBJECT_TABLE, held);
    return image_matches(SKEP_OBJECT_TABLE, wanted, image);
}

gboolean commit_judge(WriteWork *work, ObjectSet *agreed)
{
    if (!work->commit.is_commit)
        return judge_other_write(work, agreed);
    const Request *request = work->submission->request;
    g_autoptr(Value) table = object_set_open(agreed, request_table(request));
    const char *pointer = table_parameter(table, POINTER);
    gboolean is_current = points_at(table, request, POINTER);
    if (pointer == NULL || points_at(table, request, BASE) ||
        (is_current && !expects_its_base(request)))
        return TRUE;
    if (is_repeat(work, table)) {
        work->reply = reply_success(request->message, NULL);
        return TRUE;
    }
    work->commit.is_stale = TRUE;
    return is_current || work->commit.use != POINTER_UNUSED
               ? refuse_as_used(&work->base)
               : refuse_as_modified(&work->base, pointer,
                                    table_parameter(new_table(request), BASE));
}

gboolean commit_push_forward(WriteWork *work, Metastore *metastore)
{
    const Submission *submission = work->submission;
    g_autoptr(Value) table = NULL;
    /* Its client may have seen it made in its own zone, so one exception must not end it. */
    gboolean must_insist = work->commit.is_inherited && !work_is_last_try(&work->base);
    if (must_insist && !write_was_accepted(work))
        g_clear_pointer(&work->reply, g_bytes_unref);
    if (work->reply != NULL)
        return TRUE;
    metastore_forget(metastore);
    if (!read_object(metastore, request_table(submission->request), &table, &work->base.error))
        return FALSE;
    if (!points_at(table, submission->request, BASE))
        return TRUE;
    g_autoptr(GBytes) reply = submission_forward(submission, metastore, &work->base.error);
    metastore_forget(metastore);
    /* An exception says nothing of the first call, so the client is not given it. */
    if (reply != NULL && reply_is_result(bytes_view(reply)))
        work->reply = g_bytes_ref(reply);
    if (reply == NULL || work->reply != NULL || !must_insist)
        return reply != NULL;
    work->base.refusals++;
    return error_set(&work->base.error, SKEP_UNAVAILABLE,
                     "the metastore refused an inherited commit");
}

static gboolean keeps_its_pointer(const WriteWork *work, const Value *table)
{
    g_autoptr(Value) before = object_set_open(work->base.progress.before->objects,
                                              request_table(work->submission->request));
    return g_strcmp0(table_parameter(before, POINTER), table_parameter(table, POINTER)) == 0;
}

static gboolean check_own_not_overrun(WriteWork *work, Metastore *metastore, ObjectSet *reading)
{
    const Submission *submission = work->submission;
    g_autoptr(Value) table = object_set_open(reading, request_table(submission->request));
    if (table == NULL || points_at(table, submission->request, POINTER))
        return TRUE;
    /* An older pointer is never published, whatever the reply: it would lose every later commit. */
    if (!keeps_its_pointer(work, table))
        return work_restore(&work->base, metastore, work->base.progress.before, OVERRUN, NULL) &&
               error_set(&work->base.error, SKEP_UNAVAILABLE, OVERRUN);
    if (!write_was_accepted(work))
        return TRUE;
    g_autoptr(GBytes) reply = submission_forward(submission, metastore, &work->base.error);
    return reply != NULL && error_set(&work->base.error, SKEP_CONFLICT, OVERRUN);
}

/* Adds the step that puts the table back as it was, under the name and place that it now has. */
static void undo_if_overrun(const WriteWork *work, const Step *step, Change *back)
{
    if (step_key(step)->kind != SKEP_OBJECT_TABLE)
        return;
    g_autoptr(Value) before = image_open(step->before.image);
    g_autoptr(Value) after = image_open(step->after.image);
    const Request *request = work->submission != NULL ? work->submission->request : NULL;
    if (!loses_commits(&work->base, step->before.key, before, after) ||
        (request != NULL && replaces_a_view(request) && points_at(after, request, POINTER)))
        return;
    if (step->files == FILES_MOVED)
        object_set_location(SKEP_OBJECT_TABLE, before, object_location(SKEP_OBJECT_TABLE, after));
    g_autoptr(GBytes) wanted = image_make(SKEP_OBJECT_TABLE, before);
    change_add(back, (Step){.before = step->after, .after = {step->after.key, wanted, NULL}});
}

gboolean commit_check_not_overrun(WriteWork *work, Metastore *metastore, ObjectSet *reading)
{
    if (work->base.in_doubt->len == 0)
        return TRUE;
    if (work->commit.is_commit && !check_own_not_overrun(work, metastore, reading))
        return FALSE;
    const ExpectedState *before = work->base.progress.before;
    g_autoptr(Change) change = change_between(before->objects, reading, before->effects);
    g_autoptr(Change) back = change_new();
    FOR_EACH (const Step, step, change)
        undo_if_overrun(work, step, back);
    if (back->len == 0)
        return TRUE;
    /* What the client put into the table's own fields is undone too, so its outcome is unknown. */
    if (!work->commit.is_commit && work->submission != NULL &&
        new_table(work->submission->request) != NULL)
        g_clear_pointer(&work->reply, g_bytes_unref);
    return work_go_back(&work->base, metastore, back, OVERRUN) &&
           error_set(&work->base.error, SKEP_UNAVAILABLE, OVERRUN);
}

gboolean commit_has_landed(const WriteWork *work, ObjectSet *reading)
{
    g_autoptr(Value) table = object_set_open(reading, request_table(work->submission->request));
    return points_at(table, work->submission->request, POINTER) && !keeps_its_pointer(work, table);
}
