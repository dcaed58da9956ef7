#include "engine/findings.h"

#include "apply/marks.h"

enum { FIRST_LOOK_MS = 1000, LONGEST_LOOK_MS = 10000, MAX_RESTORED = 100, MAX_LISTED = 1000 };

struct Findings {
    GTree *marks; /* By the name that a scope has for the object, to the marks under it. */
    guint64 mark_count;
    char *table_names;   /* Made when asked for. */
    GTree *unsure_marks; /* As in Work, while no work has them. */
    GTree *doubts;
    GTree *dropped;   /* The claims of doubts that may still be saved, as a set. */
    json_t *restored; /* The latest. */
};

static void set_mark(struct Findings *findings, const Key *key, const char *reason)
{
    g_autofree char *name = scope_name_of(key);
    GTree *marks = g_tree_lookup(findings->marks, name);
    if (marks == NULL)
        g_tree_insert(findings->marks, g_strdup(name), marks = marks_new());
    findings->mark_count -= (guint64)g_tree_nnodes(marks);
    g_clear_pointer(&findings->table_names, g_free);
    g_tree_remove(marks, key);
    if (reason != NULL)
        marks_add(marks, key, reason);
    findings->mark_count += (guint64)g_tree_nnodes(marks);
    if (g_tree_nnodes(marks) == 0)
        g_tree_remove(findings->marks, name);
}

static void restart_clock(Engine *engine, Doubt *doubt)
{
    doubt->settles_ms = engine_now(engine) + engine->runtime.options.settle_ms;
    doubt->backoff = (Backoff){.first = FIRST_LOOK_MS, .longest = LONGEST_LOOK_MS};
    guint64 delay_ms = backoff_next(&doubt->backoff);
    doubt->next_look_ms = MIN(engine_now(engine) + delay_ms, doubt->settles_ms);
    engine_wake_by(engine, doubt->next_look_ms);
}

struct Findings *findings_new(Engine *engine, Records *records)
{
    struct Findings *findings = g_new0(struct Findings, 1);
    findings->marks = g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)g_tree_unref);
    findings->unsure_marks = marks_new();
    findings->doubts = g_steal_pointer(&records->doubts);
    findings->dropped = number_tree_new(NULL);
    findings->restored = json_array();
    FOR_EACH_NODE (node, records->marks)
        set_mark(findings, g_tree_node_key(node), g_tree_node_value(node));
    FOR_EACH_NODE (node, findings->doubts) {
        Doubt *doubt = g_tree_node_value(node);
        /* Work that was cut short must finish before anyone takes its traces for a late call. */
        const Progress *progress = g_tree_lookup(records->progress, &doubt->holder);
        doubt->taken_by = progress != NULL && progress->stage != STAGE_DONE ? doubt->holder : 0;
        restart_clock(engine, doubt);
    }
    return findings;
}

void findings_free(struct Findings *findings)
{
    g_tree_unref(findings->marks);
    g_free(findings->table_names);
    g_tree_unref(findings->unsure_marks);
    g_tree_unref(findings->doubts);
    g_tree_unref(findings->dropped);
    json_decref(findings->restored);
    g_free(findings);
}

static void copy_marks_in_scope(const struct Findings *findings, Scope *scope, GTree *to)
{
    if (!scope_holds_any_contents(scope)) {
        FOR_EACH_NODE (name, scope) {
            if (scope_mode(name) == SCOPE_ALONE)
                marks_add_all(to, g_tree_lookup(findings->marks, g_tree_node_key(name)));
        }
        return;
    }
    FOR_EACH_NODE (name, findings->marks) {
        GTree *marks = g_tree_node_value(name);
        if (scope_holds(scope, g_tree_node_key(g_tree_node_first(marks))))
            marks_add_all(to, marks);
    }
}

static void lend_marks(struct Findings *findings, Scope *scope, Work *work)
{
    copy_marks_in_scope(findings, scope, work->saved_marks);
    FOR_EACH_NODE (node, findings->unsure_marks) {
        if (scope_holds(scope, g_tree_node_key(node)))
            marks_add(work->unsure_marks, g_tree_node_key(node), "");
    }
    FOR_EACH_NODE (node, work->unsure_marks)
        g_tree_remove(findings->unsure_marks, g_tree_node_key(node));
}

static void renew_marks(GTree **marks)
{
    g_clear_pointer(marks, g_tree_unref);
    *marks = marks_new();
}

/* The doubts that touch the scope, those that touch these, and so on. */
static GPtrArray *find_entangled(const struct Findings *findings, Scope *scope)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i <= found->len; i++) {
        Scope *touched = i == 0 ? scope : ((const Doubt *)found->pdata[i - 1])->scope;
        FOR_EACH_NODE (node, findings->doubts) {
            Doubt *doubt = g_tree_node_value(node);
            if (scope_conflicts(touched, doubt->scope) && !g_ptr_array_find(found, doubt, NULL))
                g_ptr_array_add(found, doubt);
        }
    }
    return found;
}

gboolean findings_lend(Engine *engine, Work *work, guint64 taker)
{
    g_autoptr(GPtrArray) doubts = find_entangled(engine->findings, work->scope);
    FOR_EACH (const Doubt, doubt, doubts) {
        if (doubt->taken_by != 0 && doubt->taken_by != taker)
            return FALSE;
    }
    renew_marks(&work->saved_marks);
    renew_marks(&work->marks);
    renew_marks(&work->restored);
    renew_marks(&work->unsure_marks);
    lend_marks(engine->findings, work->scope, work);
    FOR_EACH (Doubt, doubt, doubts) {
        doubt->taken_by = taker;
        lend_marks(engine->findings, doubt->scope, work);
    }
    marks_add_all(work->marks, work->saved_marks);
    g_clear_pointer(&work->doubts, g_ptr_array_unref);
    work->doubts = g_steal_pointer(&doubts);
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
            set_mark(engine->findings, g_tree_node_key(node), NULL);
    }
    FOR_EACH_NODE (node, work->stored_marks) {
        const char *saved = g_tree_lookup(work->saved_marks, g_tree_node_key(node));
        if (g_strcmp0(saved, g_tree_node_value(node)) == 0)
            continue;
        set_mark(engine->findings, g_tree_node_key(node), g_tree_node_value(node));
        report(work, g_tree_node_key(node), "has diverged", g_tree_node_value(node));
    }
}

static void note_fault(const Engine *engine, Doubt *doubt, const Work *work, gboolean succeeded)
{
    if (!succeeded && work->faults == 0)
        return;
    if (doubt->fault == NULL)
        doubt->fault_since_ms = engine_now(engine);
    g_free(doubt->fault);
    doubt->fault = succeeded ? NULL : g_strdup(work->error->message);
}

void findings_collect(Engine *engine, Work *work, gboolean succeeded)
{
    struct Findings *findings = engine->findings;
    if (work->stored_marks != NULL)
        collect_marks(engine, work);
    g_clear_pointer(&work->stored_marks, g_tree_unref);
    marks_add_all(findings->unsure_marks, work->unsure_marks);
    FOR_EACH_NODE (node, work->restored) {
        report(work, g_tree_node_key(node), "is restored", g_tree_node_value(node));
        json_array_append_new(findings->restored,
                              describe(g_tree_node_key(node), g_tree_node_value(node)));
        if (json_array_size(findings->restored) > MAX_RESTORED)
            json_array_remove(findings->restored, 0);
    }
    FOR_EACH (Doubt, doubt, work->doubts) {
        doubt->refusals = succeeded ? 0 : MAX(doubt->refusals, work->refusals);
        note_fault(engine, doubt, work, succeeded);
        if (work->has_late_call)
            restart_clock(engine, doubt);
    }
    if (succeeded && work->new_doubt != NULL) {
        Doubt *doubt = g_steal_pointer(&work->new_doubt);
        g_tree_insert(findings->doubts, number_new(doubt->claim), doubt);
        restart_clock(engine, doubt);
    }
}

static void release(Engine *engine, Doubt *doubt)
{
    doubt->taken_by = 0;
    engine_wake_by(engine, doubt->next_look_ms);
}

gboolean findings_release(Engine *engine, guint64 taker)
{
    gboolean had_any = FALSE;
    FOR_EACH_NODE (node, engine->findings->doubts) {
        Doubt *doubt = g_tree_node_value(node);
        if (doubt->taken_by == taker) {
            release(engine, doubt);
            had_any = TRUE;
        }
    }
    return had_any;
}

void findings_release_orphans(Engine *engine, gboolean (*exists)(Engine *engine, guint64 taker))
{
    FOR_EACH_NODE (node, engine->findings->doubts) {
        Doubt *doubt = g_tree_node_value(node);
        if (doubt->taken_by != 0 && !exists(engine, doubt->taken_by))
            release(engine, doubt);
    }
}

gboolean findings_have_doubts(const Engine *engine)
{
    return g_tree_nnodes(engine->findings->doubts) > 0;
}

Doubt *findings_next_due(Engine *engine)
{
    guint64 now = engine_now(engine);
    FOR_EACH_NODE (node, engine->findings->doubts) {
        Doubt *doubt = g_tree_node_value(node);
        if (doubt->taken_by != 0)
            continue;
        gboolean is_due = doubt->next_look_ms <= now;
        if (is_due) {
            doubt->next_look_ms = now + backoff_next(&doubt->backoff);
            if (doubt->settles_ms > now)
                doubt->next_look_ms = MIN(doubt->next_look_ms, doubt->settles_ms);
        }
        engine_wake_by(engine, doubt->next_look_ms);
        if (is_due)
            return doubt;
    }
    return NULL;
}

void findings_end_doubt(Engine *engine, guint64 claim)
{
    g_tree_remove(engine->findings->doubts, &claim);
}

void findings_drop_past_doubts(Engine *engine)
{
    g_autoptr(GPtrArray) doubts = tree_values(engine->findings->doubts);
    FOR_EACH (const Doubt, doubt, doubts) {
        guint64 claim = doubt->claim;
        if (claim > engine->replicated->last.position ||
            g_tree_lookup(engine->replicated->claims, &claim) != NULL)
            continue;
        g_tree_insert(engine->findings->dropped, number_new(claim), NULL);
        findings_end_doubt(engine, claim);
    }
}

void findings_erase_dropped(const Engine *engine, RecordBatch *batch)
{
    FOR_EACH_NODE (node, engine->findings->dropped)
        batch_put_doubt(batch, number_key(node), NULL);
}

GPtrArray *findings_list_diverged(const Engine *engine)
{
    GPtrArray *keys = g_ptr_array_new();
    FOR_EACH_NODE (name, engine->findings->marks) {
        FOR_EACH_NODE (mark, g_tree_node_value(name))
            g_ptr_array_add(keys, g_tree_node_key(mark));
    }
    return keys;
}

guint64 findings_count_diverged(const Engine *engine)
{
    return engine->findings->mark_count;
}

const char *findings_name_tables(const Engine *engine)
{
    struct Findings *findings = engine->findings;
    if (findings->table_names != NULL || findings->mark_count == 0 ||
        g_tree_nnodes(findings->marks) > MAX_LISTED)
        return findings->table_names;
    g_autoptr(json_t) names = json_array();
    FOR_EACH_NODE (name, findings->marks) {
        const Key *key = g_tree_node_key(g_tree_node_first(g_tree_node_value(name)));
        if (key->table != NULL)
            json_array_append_new(names, json_pack("{s:o, s:o}", "dbName", json_text(key->database),
                                                   "tableName", json_text(key->table)));
    }
    return findings->table_names = json_to_text(names);
}

void findings_describe(const Engine *engine, json_t *status)
{
    json_t *diverged = json_array();
    FOR_EACH_NODE (name, engine->findings->marks) {
        FOR_EACH_NODE (mark, g_tree_node_value(name)) {
            if (json_array_size(diverged) == MAX_LISTED)
                break;
            json_array_append_new(diverged,
                                  describe(g_tree_node_key(mark), g_tree_node_value(mark)));
        }
    }
    json_t *in_doubt = json_array();
    FOR_EACH_NODE (node, engine->findings->doubts) {
        const Doubt *doubt = g_tree_node_value(node);
        FOR_EACH_NODE (selected, doubt->expected->read_set)
            json_array_append_new(in_doubt, describe(g_tree_node_key(selected), doubt->fault));
    }
    json_object_set_new(status, "diverged", diverged);
    json_object_set_new(status, "incomplete",
                        incomplete_describe(replicated_incomplete(engine->replicated)));
    json_object_set_new(status, "inDoubt", in_doubt);
    json_object_set_new(status, "restored", json_deep_copy(engine->findings->restored));
}
