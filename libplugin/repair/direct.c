#include "repair/direct.h"

#include "catalog/held.h"
#include "change/plan.h"
#include "common/option.h"
#include "hive/table.h"
#include "match/edit.h"
#include "match/pattern.h"
#include "metastore/reader.h"
#include "repair/report.h"
#include "scan/listing.h"
#include "scan/selection.h"

enum { SIDES = 2 };
static const char *const SIDE_NAMES[SIDES] = {"truth", "other"};
static const char *const SIDE_TITLES[SIDES] = {"the first metastore", "the second metastore"};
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
    Metastore *sides[SIDES];
    const Ruleset *rules;
    GStrv databases;
    GStrv tables;
    gboolean is_simple;
    Report *report;
    json_t *unheld;
    guint64 objects;
} Comparison;

json_t *direct_describe(Metastore *metastore, const json_t *given, GError **error)
{
    g_autoptr(json_t) options =
        options_read(given, (const Option[]){{0}}, OPTIONS_OF_COMMAND, error);
    g_autoptr(Names) databases = options != NULL ? list_databases(metastore, error) : NULL;
    if (databases == NULL)
        return NULL;
    g_autoptr(Value) version = metastore_get_version(metastore, NULL);
    return json_pack("{s:i, s:o*}", "databases", (int)databases->len, "version",
                     version != NULL ? json_text(value_text(version)) : NULL);
}

static gboolean blame(guint side, GError **error)
{
    g_prefix_error(error, "%s: ", SIDE_TITLES[side]);
    return FALSE;
}

static Ruleset *rules_between(const Comparison *comparison, const json_t *options, GError **error)
{
    g_autoptr(json_t) roots = json_object();
    for (guint side = 0; side < SIDES; side++) {
        const char *root = member_text(options, ROOT_OPTIONS[side]);
        g_autoptr(Value) database = NULL;
        if (!read_object(comparison->sides[side],
                         (Key){SKEP_OBJECT_DATABASE, .database = "default"}, &database, error) ||
            !read_capabilities(comparison->sides[side], NULL, CAN_HOLD_ROUTINES, error)) {
            blame(side, error);
            return NULL;
        }
        root = root != NULL ? root : object_location(SKEP_OBJECT_DATABASE, database);
        if (root == NULL)
            return document_empty();
        json_object_set_new(roots, SIDE_NAMES[side], json_text(root));
    }
    g_autoptr(Ruleset) none = document_empty();
    g_autoptr(json_t) edit = json_pack("{s:s, s:{s:s, s:O}}", "add", DOCUMENT_PATH_RULES, "rule",
                                       DOCUMENT_IDENTITY, "warehouse", "roots", roots);
    return document_edit(none, edit, error);
}

static ObjectSet *read_side(const Comparison *comparison, guint side, ReadSet *read_set,
                            gboolean partitions_only, GError **error)
{
    g_autoptr(ObjectSet) read = read_objects(comparison->sides[side], read_set, error);
    if (read == NULL) {
        blame(side, error);
        return NULL;
    }
    Mapping mapping = {.rules = comparison->rules, .from = SIDE_NAMES[side]};
    ObjectSet *neutral = object_set_new();
    FOR_EACH_NODE (node, read) {
        const Key *key = g_tree_node_key(node);
        if (!partitions_only || key->partition != NULL)
            g_tree_insert(neutral, key_ref(key),
                          image_map_paths(key->kind, g_tree_node_value(node), &mapping));
    }
    held_set_aside(neutral, read, comparison->sides[!side]->capabilities, SIDE_TITLES[!side],
                   comparison->unheld);
    return neutral;
}

static gboolean compare_read_set(Comparison *comparison, ReadSet *read_set,
                                 gboolean partitions_only, GError **error)
{
    g_autoptr(ObjectSet) truth = read_side(comparison, 0, read_set, partitions_only, error);
    g_autoptr(ObjectSet) other =
        truth != NULL ? read_side(comparison, 1, read_set, partitions_only, error) : NULL;
    if (other == NULL)
        return FALSE;
    held_set_aside_remnants(truth, other, SIDE_TITLES[1], comparison->unheld);
    held_set_aside_remnants(other, truth, SIDE_TITLES[0], comparison->unheld);
    g_autoptr(Change) plan = plan_repair(truth, other, REPAIR_EVERYTHING);
    comparison->objects += (guint64)g_tree_nnodes(truth);
    FOR_EACH (const Step, step, plan)
        report_add(comparison->report, plan_describe_difference(step));
    return TRUE;
}

static gboolean compare_object(Comparison *comparison, Key key, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_select(read_set, key, parts_to_compare(key.kind, comparison->is_simple));
    return compare_read_set(comparison, read_set, FALSE, error);
}

/* The names of that kind that either side has in `holder`. */
static Names *list_both(const Comparison *comparison, skep_object_kind kind, const Key *holder,
                        GError **error)
{
    g_autoptr(Names) all = g_ptr_array_new();
    for (guint side = 0; side < SIDES; side++) {
        Metastore *metastore = comparison->sides[side];
        g_autoptr(Names) names =
            kind == SKEP_OBJECT_DATABASE   ? list_databases(metastore, error)
            : kind == SKEP_OBJECT_FUNCTION ? list_functions(metastore, holder->database, error)
            : kind == SKEP_OBJECT_TABLE    ? list_tables(metastore, holder->database, error)
                                           : list_partitions(metastore, holder, error);
        if (names == NULL) {
            blame(side, error);
            return NULL;
        }
        g_autoptr(Names) earlier = all;
        all = names_union(earlier, names);
    }
    return g_steal_pointer(&all);
}

static gboolean compare_table(Comparison *comparison, Key table, GError **error)
{
    for (guint side = 0; side < SIDES; side++)
        metastore_forget(comparison->sides[side]);
    g_autoptr(Names) names = list_both(comparison, SKEP_OBJECT_PARTITION, &table, error);
    if (names == NULL || !compare_object(comparison, table, error))
        return FALSE;
    for (guint next = 0; next < names->len;) {
        g_autoptr(ReadSet) read_set = read_set_new();
        Selector *selector = read_set_select(
            read_set, table, parts_to_compare(SKEP_OBJECT_PARTITION, comparison->is_simple));
        for (guint end = MIN(next + comparison->sides[0]->batch_size, names->len); next < end;)
            selector_add_partition(selector, names->pdata[next++]);
        if (!compare_read_set(comparison, read_set, TRUE, error))
            return FALSE;
    }
    return TRUE;
}

/* A table that a metastore cannot read is reported, and stops nothing. */
static gboolean compare_tables(Comparison *comparison, Key database, GError **error)
{
    g_autoptr(Names) names = list_both(comparison, SKEP_OBJECT_TABLE, &database, error);
    if (names == NULL)
        return FALSE;
    FOR_EACH (const char, name, names) {
        Key table = {SKEP_OBJECT_TABLE, database.database, .table = name};
        g_autoptr(GError) problem = NULL;
        if (!pattern_matches(comparison->tables, name) ||
            compare_table(comparison, table, &problem))
            continue;
        if (!metastore_error_is_exception(problem))
            return error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
        report_add(comparison->report, report_failure(&table, problem->message));
    }
    return TRUE;
}

static gboolean compare_database(Comparison *comparison, Key database, GError **error)
{
    g_autoptr(Names) functions = list_both(comparison, SKEP_OBJECT_FUNCTION, &database, error);
    if (functions == NULL || !compare_object(comparison, database, error))
        return FALSE;
    FOR_EACH (const char, name, functions) {
        if (!compare_object(comparison,
                            (Key){SKEP_OBJECT_FUNCTION, database.database, .name = name}, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean compare_all(Comparison *comparison, gboolean tables_only, GError **error)
{
    g_autoptr(Names) names = list_both(comparison, SKEP_OBJECT_DATABASE, NULL, error);
    if (names == NULL)
        return FALSE;
    FOR_EACH (const char, name, names) {
        Key database = {SKEP_OBJECT_DATABASE, .database = name};
        if (pattern_matches(comparison->databases, name) &&
            !((tables_only || compare_database(comparison, database, error)) &&
              compare_tables(comparison, database, error)))
            return FALSE;
    }
    return TRUE;
}

static GStrv pattern_option(const json_t *options, const char *name, GError **error)
{
    const char *text = member_text(options, name);
    return pattern_parse(text != NULL ? text : "*", error);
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
    if (json_array_size(comparison->unheld) > 0) {
        json_object_set(verdict, "notReplicated", comparison->unheld);
        member_set_u64(verdict, "notReplicatedCount", json_array_size(comparison->unheld));
    }
    if (comparison->is_simple)
        json_object_set_new(verdict, "notCompared", report_beyond_simple_check());
    return verdict;
}

json_t *direct_diff(Metastore *truth, Metastore *other, const json_t *given, GError **error)
{
    g_autoptr(json_t) options = options_read(given, OPTIONS, OPTIONS_OF_COMMAND, error);
    g_auto(GStrv) databases = options != NULL ? pattern_option(options, "dbName", error) : NULL;
    g_auto(GStrv) tables = databases != NULL ? pattern_option(options, "tableName", error) : NULL;
    g_auto(Report) report = report_new();
    g_autoptr(json_t) unheld = json_array();
    Comparison comparison = {.sides = {truth, other},
                             .databases = databases,
                             .tables = tables,
                             .is_simple = member_flag(options, "simpleCheck"),
                             .report = &report,
                             .unheld = unheld};
    g_autoptr(Ruleset) rules = tables != NULL ? rules_between(&comparison, options, error) : NULL;
    comparison.rules = rules;
    if (rules == NULL ||
        !compare_all(&comparison, member_text(options, "tableName") != NULL, error))
        return NULL;
    return conclude(&comparison);
}
