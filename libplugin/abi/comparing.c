/* Compares two catalogs in memory, and gives the differences or a plan as JSON. */
#include "abi/functions.h"

#include "catalog/catalog.h"
#include "catalog/gap.h"
#include "change/plan.h"
#include "scan/left_out.h"

typedef struct {
    const Catalog *truth;
    const Catalog *other;
    ObjectSet *expected; /* What the rules give to both. */
    ObjectSet *found;
} Pair;

static Pair pair_of(const Catalog *truth, const Catalog *other)
{
    return (Pair){truth, other, catalog_shared_with(truth, other->zone),
                  catalog_shared_with(other, truth->zone)};
}

static void pair_clear(const Pair *pair)
{
    g_tree_unref(pair->expected);
    g_tree_unref(pair->found);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, pair_clear)

static json_t *list_steps(const Pair *pair, guint flags, json_t *(*describe)(const Step *step))
{
    g_autoptr(Change) plan = plan_repair(pair->expected, pair->found, flags);
    json_t *rows = json_array();
    FOR_EACH (const Step, step, plan)
        json_array_append_new(rows, describe(step));
    return rows;
}

/* Rules that name no zone at all cannot tell. */
static gboolean has_unknown_zone(const Catalog *catalog)
{
    return catalog->rules->path_rules->len > 0 &&
           !ruleset_names_zone(catalog->rules, catalog->zone);
}

static void list_left_out(const Catalog *catalog, const Catalog *partner, json_t *items)
{
    LeftOut left_out = {catalog->rules, catalog->zone, (const char *[]){partner->zone, NULL},
                        items};
    FOR_EACH_NODE (node, catalog->objects)
        left_out_note_object(&left_out, catalog->objects, g_tree_node_key(node));
}

static char *find_fault(const Pair *pair, int compared, int skipped)
{
    const Catalog *suspect = has_unknown_zone(pair->truth) ? pair->truth : pair->other;
    if (has_unknown_zone(suspect))
        return g_strconcat("the rules name no zone ", suspect->zone, NULL);
    if (compared == 0 && skipped > 0)
        return g_strdup("the rules give none of the objects to both zones");
    return NULL;
}

/* Says how much of the two catalogs the answer is about, and why that is none, if it is. */
static json_t *describe_extent(const Pair *pair)
{
    int compared = g_tree_nnodes(pair->expected) + g_tree_nnodes(pair->found);
    int skipped =
        g_tree_nnodes(pair->truth->objects) + g_tree_nnodes(pair->other->objects) - compared;
    g_autofree char *error = find_fault(pair, compared, skipped);
    json_t *extent = json_pack("{s:i, s:i, s:o*}", "compared", compared, "skipped", skipped,
                               "error", error != NULL ? json_text(error) : NULL);
    g_autoptr(json_t) items = json_array();
    list_left_out(pair->truth, pair->other, items);
    list_left_out(pair->other, pair->truth, items);
    FOR_EACH_ITEM (item, items)
        json_object_del(item, LEFT_OUT_UNCOMPARED);
    if (json_array_size(items) > 0)
        json_object_set(extent, "notReplicated", items);
    return extent;
}

char *abi_catalog_diff(const skep_catalog *truth, const skep_catalog *other)
{
    g_auto(Pair) pair = pair_of(truth, other);
    json_t *rows = list_steps(&pair, REPAIR_EVERYTHING, plan_describe_difference);
    g_autoptr(Value) truth_gaps = gaps_find(truth->rules, truth->zone, truth->objects);
    g_autoptr(Value) other_gaps = gaps_find(other->rules, other->zone, other->objects);
    gaps_report(truth->rules, (GapSide){truth->zone, truth_gaps, pair.expected},
                (GapSide){other->zone, other_gaps, pair.found}, rows);
    json_t *extent = describe_extent(&pair);
    gboolean is_consistent = json_array_size(rows) == 0 && member_text(extent, "error") == NULL;
    g_autoptr(json_t) answer =
        json_pack("{s:b, s:o}", "consistent", is_consistent, "differences", rows);
    json_object_update_new(answer, extent);
    return json_to_text(answer);
}

char *abi_catalog_plan(const skep_catalog *truth, const skep_catalog *other, uint32_t flags)
{
    g_auto(Pair) pair = pair_of(truth, other);
    g_autoptr(json_t) answer =
        json_pack("{s:o}", "steps", list_steps(&pair, flags, plan_describe_step));
    json_object_update_new(answer, describe_extent(&pair));
    return json_to_text(answer);
}
