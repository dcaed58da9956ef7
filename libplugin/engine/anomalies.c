/* Holds the zone's marks and in-doubt records, lends them to work, and takes in its results. */
#include "engine/anomalies.h"

#include "apply/marks.h"

enum { FIRST_CHECK_MS = 1000, LONGEST_CHECK_MS = 10000, MAX_RESTORED = 100, MAX_LISTED = 1000 };

struct Anomalies {
    GTree *marks; /* By the name that a scope has for the object, to the marks under it. */
    guint64 mark_count;
    char *table_names;   /* Made when asked for. */
    GTree *unsure_marks; /* As in Work, while no work has them. */
    GTree *in_doubt;
    GTree *dropped;   /* The claims of in-doubt records that may still be saved, as a set. */
    json_t *restored; /* The latest. */
};

static void set_mark(struct Anomalies *anomalies, const Key *key, const char *reason)
{
    g_autofree char *name = scope_name_of(key);
    GTree *marks = g_tree_lookup(anomalies->marks, name);
    if (marks == NULL)
        g_tree_insert(anomalies->marks, g_strdup(name), marks = marks_new());
    anomalies->mark_count -= (guint64)g_tree_nnodes(marks);
    g_clear_pointer(&anomalies->table_names, g_free);
    g_tree_remove(marks, key);
    if (reason != NULL)
        marks_add(marks, key, reason);
    anomalies->mark_count += (guint64)g_tree_nnodes(marks);
    if (g_tree_nnodes(marks) == 0)
        g_tree_remove(anomalies->marks, name);
}

static void restart_clock(Engine *engine, InDoubtRecord *record)
{
    record->settles_ms = engine_now(engine) + engine->runtime.options.settle_ms;
    record->backoff = (Backoff){.first = FIRST_CHECK_MS, .longest = LONGEST_CHECK_MS};
    guint64 delay_ms = backoff_next(&record->backoff);
    record->next_check_ms = MIN(engine_now(engine) + delay_ms, record->settles_ms);
    engine_wake_by(engine, record->next_check_ms);
}

struct Anomalies *anomalies_new(Engine *engine, Records *records)
{
    struct Anomalies *anomalies = g_new0(struct Anomalies, 1);
    anomalies->marks = g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)g_tree_unref);
    anomalies->unsure_marks = marks_new();
    anomalies->in_doubt = g_steal_pointer(&records->in_doubt);
    anomalies->dropped = number_tree_new(NULL);
    anomalies->restored = json_array();
    FOR_EACH_NODE (node, records->marks)
        set_mark(anomalies, g_tree_node_key(node), g_tree_node_value(node));
    FOR_EACH_NODE (node, anomalies->in_doubt) {
        InDoubtRecord *record = g_tree_node_value(node);
        /* Work that was cut short must finish before anyone takes its traces for a late call. */
        const Progress *progress = g_tree_lookup(records->progress, &record->holder);
        record->taken_by = progress != NULL && progress->stage != STAGE_DONE ? record->holder : 0;
        restart_clock(engine, record);
    }
    return anomalies;
}

void anomalies_free(struct Anomalies *anomalies)
{
    g_tree_unref(anomalies->marks);
    g_free(anomalies->table_names);
    g_tree_unref(anomalies->unsure_marks);
    g_tree_unref(anomalies->in_doubt);
    g_tree_unref(anomalies->dropped);
    json_decref(anomalies->restored);
    g_free(anomalies);
}

static void copy_marks_in_scope(const struct Anomalies *anomalies, Scope *scope, GTree *to)
{
    if (!scope_holds_any_contents(scope)) {
        FOR_EACH_NODE (name, scope) {
            if (scope_mode(name) == SCOPE_EXCLUSIVE)
                marks_add_all(to, g_tree_lookup(anomalies->marks, g_tree_node_key(name)));
        }
        return;
    }
    FOR_EACH_NODE (name, anomalies->marks) {
        GTree *marks = g_tree_node_value(name);
        if (scope_holds(scope, g_tree_node_key(g_tree_node_first(marks))))
            marks_add_all(to, marks);
    }
}

GTree *anomalies_find_marks(const Engine *engine, Scope *scope)
{
    GTree *marks = marks_new();
    copy_marks_in_scope(engine->anomalies, scope, marks);
    return marks;
}

static void lend_marks(struct Anomalies *anomalies, Scope *scope, Work *work)
{
    copy_marks_in_scope(anomalies, scope, work->saved_marks);
    FOR_EACH_NODE (node, anomalies->unsure_marks) {
        if (scope_holds(scope, g_tree_node_key(node)))
            marks_add(work->unsure_marks, g_tree_node_key(node), "");
    }
    FOR_EACH_NODE (node, work->unsure_marks)
        g_tree_remove(anomalies->unsure_marks, g_tree_node_key(node));
}

static void renew_marks(GTree **marks)
{
    g_clear_pointer(marks, g_tree_unref);
    *marks = marks_new();
}

/* The in-doubt records that touch the scope, those that touch these, and so on. */
static GPtrArray *find_entangled(const struct Anomalies *anomalies, Scope *scope)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i <= found->len; i++) {
        Scope *touched = i == 0 ? scope : ((const InDoubtRecord *)found->pdata[i - 1])->scope;
        FOR_EACH_NODE (node, anomalies->in_doubt) {
            InDoubtRecord *record = g_tree_node_value(node);
            if (scope_conflicts(touched, record->scope) && !g_ptr_array_find(found, record, NULL))
                g_ptr_array_add(found, record);
        }
    }
    return found;
}

gboolean anomalies_lend(Engine *engine, Work *work, guint64 taker)
{
    g_autoptr(GPtrArray) in_doubt = find_entangled(engine->anomalies, work->scope);
    FOR_EACH (const InDoubtRecord, record, in_doubt) {
        if (record->taken_by != 0 && record->taken_by != taker)
            return FALSE;
    }
    renew_marks(&work->saved_marks);
    renew_marks(&work->marks);
    renew_marks(&work->restored);
    renew_marks(&work->unsure_marks);
    lend_marks(engine->anomalies, work->scope, work);
    FOR_EACH (InDoubtRecord, record, in_doubt) {
        record->taken_by = taker;
        lend_marks(engine->anomalies, record->scope, work);
    }
    marks_add_all(work->marks, work->saved_marks);
    g_clear_pointer(&work->in_doubt, g_ptr_array_unref);
    work->in_doubt = g_steal_pointer(&in_doubt);
    return TRUE;
}

static json_t *describe(const Key *key, const char *reason)
{
    json_t *json = key_to_json(key);
    if (reason != NULL)
        json_object_set_new(json, "reason", json_text(reason));
    return json;
}

static void report(const Work *work, const Key *key, const char *what, const char *reason)
{
    g_autofree char *object = key_describe(key);
    runtime_log_write(work->runtime, SKEP_LOG_WARNING, work->claim, "%s %s: %s", object, what,
                      reason);
}

static void collect_marks(Engine *engine, const Work *work)
{
    FOR_EACH_NODE (node, work->saved_marks) {
        if (g_tree_lookup(work->stored_marks, g_tree_node_key(node)) == NULL)
            set_mark(engine->anomalies, g_tree_node_key(node), NULL);
    }
    FOR_EACH_NODE (node, work->stored_marks) {
        const char *saved = g_tree_lookup(work->saved_marks, g_tree_node_key(node));
        if (g_strcmp0(saved, g_tree_node_value(node)) == 0)
            continue;
        set_mark(engine->anomalies, g_tree_node_key(node), g_tree_node_value(node));
        report(work, g_tree_node_key(node), "has diverged", g_tree_node_value(node));
    }
}

static void note_fault(const Engine *engine, InDoubtRecord *record, const Work *work,
                       gboolean succeeded)
{
    if (!succeeded && work->faults == 0)
        return;
    if (record->fault == NULL)
        record->fault_since_ms = engine_now(engine);
    g_free(record->fault);
    record->fault = succeeded ? NULL : g_strdup(work->error->message);
}

void anomalies_collect(Engine *engine, Work *work, gboolean succeeded)
{
    struct Anomalies *anomalies = engine->anomalies;
    if (work->stored_marks != NULL)
        collect_marks(engine, work);
    g_clear_pointer(&work->stored_marks, g_tree_unref);
    marks_add_all(anomalies->unsure_marks, work->unsure_marks);
    FOR_EACH_NODE (node, work->restored) {
        report(work, g_tree_node_key(node), "is restored", g_tree_node_value(node));
        json_array_append_new(anomalies->restored,
                              describe(g_tree_node_key(node), g_tree_node_value(node)));
        if (json_array_size(anomalies->restored) > MAX_RESTORED)
            json_array_remove(anomalies->restored, 0);
    }
    FOR_EACH (InDoubtRecord, record, work->in_doubt) {
        record->refusals = succeeded ? 0 : MAX(record->refusals, work->refusals);
        note_fault(engine, record, work, succeeded);
        if (work->has_late_call)
            restart_clock(engine, record);
    }
    if (succeeded && work->new_record != NULL) {
        InDoubtRecord *record = g_steal_pointer(&work->new_record);
        g_tree_insert(anomalies->in_doubt, number_new(record->claim), record);
        restart_clock(engine, record);
    }
}

static void release(Engine *engine, InDoubtRecord *record)
{
    record->taken_by = 0;
    engine_wake_by(engine, record->next_check_ms);
}

gboolean anomalies_release(Engine *engine, guint64 taker)
{
    gboolean had_any = FALSE;
    FOR_EACH_NODE (node, engine->anomalies->in_doubt) {
        InDoubtRecord *record = g_tree_node_value(node);
        if (record->taken_by == taker) {
            release(engine, record);
            had_any = TRUE;
        }
    }
    return had_any;
}

void anomalies_release_orphans(Engine *engine, gboolean (*exists)(Engine *engine, guint64 taker))
{
    FOR_EACH_NODE (node, engine->anomalies->in_doubt) {
        InDoubtRecord *record = g_tree_node_value(node);
        if (record->taken_by != 0 && !exists(engine, record->taken_by))
            release(engine, record);
    }
}

gboolean anomalies_any_in_doubt(const Engine *engine)
{
    return g_tree_nnodes(engine->anomalies->in_doubt) > 0;
}

InDoubtRecord *anomalies_next_due(Engine *engine)
{
    guint64 now = engine_now(engine);
    FOR_EACH_NODE (node, engine->anomalies->in_doubt) {
        InDoubtRecord *record = g_tree_node_value(node);
        if (record->taken_by != 0)
            continue;
        gboolean is_due = record->next_check_ms <= now;
        if (is_due) {
            record->next_check_ms = now + backoff_next(&record->backoff);
            if (record->settles_ms > now)
                record->next_check_ms = MIN(record->next_check_ms, record->settles_ms);
        }
        engine_wake_by(engine, record->next_check_ms);
        if (is_due)
            return record;
    }
    return NULL;
}

void anomalies_end_record(Engine *engine, guint64 claim)
{
    g_tree_remove(engine->anomalies->in_doubt, &claim);
}

void anomalies_drop_past_records(Engine *engine)
{
    g_autoptr(GPtrArray) in_doubt = tree_values(engine->anomalies->in_doubt);
    FOR_EACH (const InDoubtRecord, record, in_doubt) {
        guint64 claim = record->claim;
        if (claim > engine->replicated->last.position ||
            g_tree_lookup(engine->replicated->claims, &claim) != NULL)
            continue;
        g_tree_insert(engine->anomalies->dropped, number_new(claim), NULL);
        anomalies_end_record(engine, claim);
    }
}

void anomalies_erase_dropped(const Engine *engine, RecordBatch *batch)
{
    FOR_EACH_NODE (node, engine->anomalies->dropped)
        batch_put_in_doubt(batch, number_key(node), NULL);
}

GPtrArray *anomalies_list_diverged(const Engine *engine)
{
    GPtrArray *keys = g_ptr_array_new();
    FOR_EACH_NODE (name, engine->anomalies->marks) {
        FOR_EACH_NODE (mark, g_tree_node_value(name))
            g_ptr_array_add(keys, g_tree_node_key(mark));
    }
    return keys;
}

guint64 anomalies_count_diverged(const Engine *engine)
{
    return engine->anomalies->mark_count;
}

const char *anomalies_name_tables(const Engine *engine)
{
    struct Anomalies *anomalies = engine->anomalies;
    if (anomalies->table_names != NULL || anomalies->mark_count == 0 ||
        g_tree_nnodes(anomalies->marks) > MAX_LISTED)
        return anomalies->table_names;
    g_autoptr(json_t) names = json_array();
    FOR_EACH_NODE (name, anomalies->marks) {
        const Key *key = g_tree_node_key(g_tree_node_first(g_tree_node_value(name)));
        if (key->table != NULL)
            json_array_append_new(names, json_pack("{s:o, s:o}", "dbName", json_text(key->database),
                                                   "tableName", json_text(key->table)));
    }
    return anomalies->table_names = json_to_text(names);
}

void anomalies_describe(const Engine *engine, json_t *status)
{
    json_t *diverged = json_array();
    FOR_EACH_NODE (name, engine->anomalies->marks) {
        FOR_EACH_NODE (mark, g_tree_node_value(name)) {
            if (json_array_size(diverged) == MAX_LISTED)
                break;
            json_array_append_new(diverged,
                                  describe(g_tree_node_key(mark), g_tree_node_value(mark)));
        }
    }
    json_t *in_doubt = json_array();
    FOR_EACH_NODE (node, engine->anomalies->in_doubt) {
        const InDoubtRecord *record = g_tree_node_value(node);
        FOR_EACH_NODE (selected, record->expected->read_set)
            json_array_append_new(in_doubt, describe(g_tree_node_key(selected), record->fault));
    }
    json_object_set_new(status, "diverged", diverged);
    json_object_set_new(status, "incomplete",
                        incomplete_describe(replicated_incomplete(engine->replicated)));
    json_object_set_new(status, "conflicts",
                        conflict_list_describe(engine->replicated->conflicts, NULL, NULL));
    json_object_set_new(status, "inDoubt", in_doubt);
    json_object_set_new(status, "restored", json_deep_copy(engine->anomalies->restored));
}
