/* Walks two metastores side by side, and reports how the second differs from the first. */
#include "repair/direct.h"

#include "catalog/unsupported.h"
#include "change/plan.h"
#include "common/option.h"
#include "hive/table.h"
#include "match/edit.h"
#include "match/pattern.h"
#include "metastore/reader.h"
#include "repair/report.h"
#include "scan/walker.h"

enum { SIDES = 2 };
static const char *const SIDE_NAMES[SIDES] = {"truth", "other"};
static const char *const ROOT_OPTIONS[SIDES] = {"truthRoot", "otherRoot"};

static const Option OPTIONS[] = {
    {TEXT_OPTION("dbName")},
    {TEXT_OPTION("tableName")},
    {TEXT_OPTION("truthRoot")},
    {TEXT_OPTION("otherRoot")},
    {FLAG_OPTION("simpleCheck", "false")},
    {0},
};

typedef struct {
    Walker walker;
    const Ruleset *rules; /* One path rule, which joins the two warehouses. */
    Report *report;
    json_t *not_replicated;
    guint64 objects;
} Comparison;

json_t *direct_describe(Metastore *metastore, const json_t *given, GError **error)
{
    if (!options_check(given, NULL, OPTIONS_OF_COMMAND, error))
        return NULL;
    g_autoptr(Names) databases = list_names(metastore, SKEP_OBJECT_DATABASE, NULL, error);
    if (databases == NULL)
        return NULL;
    g_autoptr(Value) version = metastore_get_version(metastore, NULL);
    return json_pack("{s:i, s:o*}", "databases", (int)databases->len, "version",
                     version != NULL ? json_text(value_text(version)) : NULL);
}

static Ruleset *rules_between(const Comparison *comparison, const json_t *options, GError **error)
{
    g_autoptr(json_t) roots = json_object();
    for (guint side = 0; side < SIDES; side++) {
        const char *root = member_text(options, ROOT_OPTIONS[side]);
        g_autoptr(Value) database = NULL;
        if (!read_object(comparison->walker.metastores[side],
                         (Key){SKEP_OBJECT_DATABASE, .database = "default"}, &database, error) ||
            !read_capabilities(comparison->walker.metastores[side], NULL, CAN_HOLD_ROUTINES,
                               error)) {
            g_prefix_error(error, "%s: ", METASTORE_TITLES[side]);
            return NULL;
        }
        root = root ?: object_location(SKEP_OBJECT_DATABASE, database);
        if (root == NULL)
            return document_empty();
        json_object_set_new(roots, SIDE_NAMES[side], json_text(root));
    }
    g_autoptr(Ruleset) none = document_empty();
    g_autoptr(json_t) edit = json_pack("{s:s, s:{s:s, s:O}}", "add", DOCUMENT_PATH_RULES, "rule",
                                       DOCUMENT_IDENTITY, "warehouse", "roots", roots);
    return document_edit(none, edit, error);
}

/* Reads the object, or only that batch of its partitions, with paths relative to the warehouse. */
static ObjectSet *read_side(const Comparison *comparison, guint side, const Key *object,
                            NameSlice batch, GError **error)
{
    guint parts = selection_parts(comparison->walker.selection,
                                  batch.count > 0 ? SKEP_OBJECT_PARTITION : object->kind);
    g_autoptr(ObjectSet) read =
        read_with_partitions(comparison->walker.metastores[side], object, parts, batch, error);
    if (read == NULL) {
        g_prefix_error(error, "%s: ", METASTORE_TITLES[side]);
        return NULL;
    }
    Mapping mapping = {.rules = comparison->rules, .from = SIDE_NAMES[side]};
    ObjectSet *neutral = object_set_new();
    FOR_EACH_NODE (node, read) {
        const Key *key = g_tree_node_key(node);
        if (batch.count == 0 || key->partition != NULL)
            g_tree_insert(neutral, key_ref(key),
                          image_map_paths(key->kind, g_tree_node_value(node), &mapping));
    }
    unsupported_set_aside(neutral, read, comparison->walker.metastores[!side]->capabilities,
                          METASTORE_TITLES[!side], comparison->not_replicated);
    return neutral;
}

static gboolean compare(Comparison *comparison, const Key *key, NameSlice batch, GError **error)
{
    g_autoptr(ObjectSet) truth = read_side(comparison, 0, key, batch, error);
    g_autoptr(ObjectSet) other = truth != NULL ? read_side(comparison, 1, key, batch, error) : NULL;
    if (other == NULL)
        return FALSE;
    unsupported_set_aside_remnants(truth, other, METASTORE_TITLES[1], comparison->not_replicated);
    unsupported_set_aside_remnants(other, truth, METASTORE_TITLES[0], comparison->not_replicated);
    g_autoptr(Change) plan = plan_repair(truth, other, REPAIR_EVERYTHING);
    comparison->objects += (guint64)g_tree_nnodes(truth);
    FOR_EACH (const Step, step, plan)
        report_add(comparison->report, plan_describe_difference(step));
    return TRUE;
}

static gboolean compare_object(void *comparison, const Key *key, GError **error)
{
    return compare(comparison, key, NO_NAMES, error);
}

static gboolean compare_with_partitions(Comparison *comparison, const Key *table, GError **error)
{
    const Walker *walker = &comparison->walker;
    for (guint side = 0; side < SIDES; side++)
        metastore_forget(walker->metastores[side]);
    g_autoptr(Names) names = walker_list(walker, SKEP_OBJECT_PARTITION, table, error);
    if (names == NULL || !compare_object(comparison, table, error))
        return FALSE;
    for (NameSlice rest = slice_of(names); rest.count > 0;) {
        if (!compare(comparison, table, slice_take(&rest, walker->metastores[0]->batch_size),
                     error))
            return FALSE;
    }
    return TRUE;
}

/* A table that a metastore cannot read is reported, and stops nothing. */
static gboolean compare_table(void *context, const Key *table, GError **error)
{
    Comparison *comparison = context;
    g_autoptr(GError) problem = NULL;
    if (compare_with_partitions(comparison, table, &problem))
        return TRUE;
    if (!metastore_error_is_exception(problem))
        return error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
    report_add(comparison->report, report_row(table, "failed", problem->message));
    return TRUE;
}

static json_t *conclude(const Comparison *comparison)
{
    const Report *report = comparison->report;
    gboolean is_absent = comparison->objects == 0 && report->problems.rows == 0;
    json_t *verdict = json_pack("{s:b, s:I, s:O, s:b, s:O}", "consistent",
                                report->problems.rows == 0 && !is_absent, "objects",
                                (json_int_t)comparison->objects, "counts", report->counts,
                                "truncated", report->is_truncated, "diffs", report->rows);
    if (is_absent)
        json_object_set_new(verdict, "absent", json_true());
    if (json_array_size(comparison->not_replicated) > 0) {
        json_object_set(verdict, "notReplicated", comparison->not_replicated);
        member_set_u64(verdict, "notReplicatedCount", json_array_size(comparison->not_replicated));
    }
    if (comparison->walker.selection->is_simple)
        json_object_set_new(verdict, "notCompared", report_beyond_simple_check());
    return verdict;
}

json_t *direct_diff(Metastore *truth, Metastore *other, const json_t *given, GError **error)
{
    g_autoptr(json_t) options = options_read(given, OPTIONS, OPTIONS_OF_COMMAND, error);
    if (options == NULL)
        return NULL;
    g_autoptr(Selection) selection = selection_new(NULL, NULL, NULL);
    selection->is_simple = member_flag(options, "simpleCheck");
    const char *tables = member_text(options, "tableName");
    selection->databases = pattern_parse(member_text(options, "dbName") ?: "*", error);
    selection->tables = selection->databases != NULL ? pattern_parse(tables ?: "*", error) : NULL;
    if (selection->tables == NULL)
        return NULL;
    g_auto(Report) report = report_new();
    g_autoptr(json_t) not_replicated = json_array();
    Comparison comparison = {.report = &report, .not_replicated = not_replicated};
    Visitor on_others = tables == NULL ? compare_object : NULL;
    comparison.walker =
        (Walker){{truth, other}, selection, &comparison, on_others, on_others, compare_table};
    g_autoptr(Ruleset) rules = rules_between(&comparison, options, error);
    comparison.rules = rules;
    return rules != NULL && walk_catalog(&comparison.walker, error) ? conclude(&comparison) : NULL;
}
