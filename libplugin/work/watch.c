#include "work/watch.h"

#include "apply/marks.h"
#include "catalog/compare.h"
#include "change/derive.h"
#include "hive/ids.h"
#include "hive/table.h"

enum { WATCH_PROBE = 1, WATCH_EFFECTS, WATCH_EXPECTED };

Watch *watch_new(void)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){probe_new(), effects_new(), snapshot_new()};
    return watch;
}

void watch_free(Watch *watch)
{
    if (watch == NULL)
        return;
    g_tree_unref(watch->probe);
    effects_free(watch->effects);
    g_tree_unref(watch->expected);
    g_free(watch);
}

typedef gboolean (*KeyTest)(GTree *subject, const Key *key);

/* Expects `reading` for the keys that pass the test. */
static void replace_where(Watch *watch, KeyTest test, GTree *subject, Snapshot *reading)
{
    Snapshot *next = snapshot_new();
    FOR_EACH_NODE (node, watch->expected) {
        const Key *key = g_tree_node_key(node);
        if (!test(subject, key))
            snapshot_put(next, *key, g_tree_node_value(node));
    }
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        if (test(subject, key) && probe_covers(watch->probe, key))
            snapshot_put(next, *key, g_tree_node_value(node));
    }
    g_tree_unref(watch->expected);
    watch->expected = next;
}

void watch_expect(Watch *watch, Probe *probe, Snapshot *reading)
{
    replace_where(watch, probe_covers, probe, reading);
}

/* A foreign key changes with its parent's name, so no constraint is held to its old image. */
static gboolean is_brought_along(GTree *holders, const Key *key)
{
    return marks_have_holder(holders, key) ||
           (key->kind == SKEP_OBJECT_CONSTRAINT && g_tree_nnodes(holders) > 0);
}

static gboolean step_diverged(const Step *step, GTree *marks)
{
    return g_tree_lookup(marks, step_key(step)) != NULL || marks_have_holder(marks, step_key(step));
}

void watch_follow(Watch *watch, const Change *change, Snapshot *reading, GTree *marks)
{
    g_autoptr(GTree) holders = marks_new();
    FOR_EACH (const Step, step, change) {
        skep_object_kind kind = step_key(step)->kind;
        if (step->before.key == NULL)
            continue; /* What a new object holds has steps of its own. */
        if (kind == SKEP_OBJECT_PARTITION ||
            (kind == SKEP_OBJECT_TABLE && !key_equal(step->before.key, step->after.key)))
            marks_add_step(holders, step, "");
    }
    replace_where(watch, is_brought_along, holders, reading);
    FOR_EACH (const Step, step, change) {
        const Side *sides[] = {&step->before, &step->after};
        for (guint i = 0; i < G_N_ELEMENTS(sides); i++) {
            const Key *key = sides[i]->key;
            GBytes *left = sides[i] == &step->after ? step->after.image : NULL;
            if (key != NULL && probe_covers(watch->probe, key))
                snapshot_put(watch->expected, *key,
                             step_diverged(step, marks) ? g_tree_lookup(reading, key) : left);
        }
    }
}

static void copy_selection(Probe *source, const Key *from, Probe *probe, const Key *to,
                           guint facets)
{
    const Selector *old = g_tree_lookup(source, from);
    if (old == NULL || from->kind != SKEP_OBJECT_TABLE || key_equal(from, to))
        return;
    Selector *selector = probe_select(probe, *to, old->facets & facets);
    FOR_EACH_NODE (partition, old->partitions)
        selector_add_partition(selector, g_tree_node_key(partition));
}

void watch_span_renames(Watch *watch)
{
    FOR_EACH (const Relocation, relocation, watch->effects->relocations) {
        if (!relocation->exchange)
            copy_selection(watch->probe, relocation->from, watch->probe, relocation->to, G_MAXUINT);
    }
}

Watch *watch_brought_along(const Watch *watch, const Step *rename, const Change *change)
{
    const Key *from = rename->before.key;
    const Key *to = rename->after.key;
    if (from->kind != SKEP_OBJECT_TABLE || g_tree_lookup(watch->expected, from) == NULL)
        return NULL;
    Watch *along = watch_new();
    /* The rest Hive may itself change or hide in a rename, with no step to say so. */
    copy_selection(watch->probe, from, along->probe, to,
                   FACET_ALL_PARTITIONS | FACET_STATISTICS | FACET_GRANTS);
    FOR_EACH_NODE (node, watch->expected) {
        const Key *old = g_tree_node_key(node);
        Key key = key_under_table(old, to);
        if (key_contains(from, old) && probe_covers(along->probe, &key))
            snapshot_put(along->expected, key, g_tree_node_value(node));
    }
    FOR_EACH (const Step, step, change) {
        const Key *named = step_key(step);
        Key key = key_under_table(named, to);
        if ((key_contains(from, named) || key_contains(to, named)) &&
            probe_covers(along->probe, &key))
            snapshot_put(along->expected, key, step->after.image);
    }
    return along;
}

static gint64 creation_time(const Key *key, GBytes *image)
{
    g_autoptr(Value) object = image_open(image);
    return value_field_integer(object, key->kind == SKEP_OBJECT_TABLE ? TABLE_CREATE_TIME
                                                                      : PARTITION_CREATE_TIME);
}

static gboolean is_intruded_on(const Watch *watch, Snapshot *reading, const Key *from,
                               const Key *to, gboolean is_confirmed)
{
    GBytes *original = g_tree_lookup(watch->expected, from);
    GBytes *occupant = g_tree_lookup(reading, from);
    GBytes *moved = g_tree_lookup(reading, to);
    if (original == NULL || occupant == NULL || moved == NULL ||
        g_tree_lookup(watch->expected, to) != NULL)
        return FALSE;
    /* An object keeps its time of creation through a rename. */
    gint64 created = creation_time(from, original);
    return is_confirmed ||
           (creation_time(to, moved) == created && creation_time(from, occupant) != created);
}

Change *watch_intruders(const Watch *watch, Snapshot *reading, const Relocation *confirmed)
{
    Change *removals = change_new();
    FOR_EACH (const Relocation, relocation, watch->effects->relocations) {
        Key *from = relocation->from;
        if (!relocation->exchange && from->table != NULL &&
            is_intruded_on(watch, reading, from, relocation->to, relocation == confirmed))
            change_add(removals, (Step){.before = {from, g_tree_lookup(reading, from), NULL}});
    }
    return removals;
}

/* Where the metastore moves a table's files, it names the directory after the table, escaped. */
static gboolean may_have_been_moved(const Side *side)
{
    if (side->key->kind != SKEP_OBJECT_TABLE)
        return TRUE;
    g_autoptr(Value) table = image_open(side->image);
    const char *location = object_location(SKEP_OBJECT_TABLE, table);
    g_autofree char *last = g_path_get_basename(location != NULL ? location : "");
    gboolean is_plain = g_regex_match_simple("^[a-z0-9_]+$", side->key->table, 0, 0);
    return !is_plain || g_ascii_strcasecmp(last, side->key->table) == 0;
}

/* What is read only under the name that a rename gave its table is not new for all that. */
static gboolean came_along_unwatched(const Watch *watch, const GPtrArray *renames, const Step *step)
{
    FOR_EACH (const Step, rename, renames) {
        if (step->after.key != NULL || !key_contains(rename->before.key, step->before.key))
            continue;
        Key former = key_under_table(step->before.key, rename->after.key);
        return !probe_covers(watch->probe, &former);
    }
    return FALSE;
}

Change *watch_way_back(const Watch *watch, Snapshot *reading)
{
    g_autoptr(Effects) back = effects_reversed(watch->effects);
    g_autoptr(Change) all = change_between(reading, watch->expected, back);
    g_autoptr(GPtrArray) renames = g_ptr_array_new();
    FOR_EACH (Step, step, all) {
        if (step_renames(step) && step->before.key->kind == SKEP_OBJECT_TABLE)
            g_ptr_array_add(renames, step);
    }
    Change *needed = change_new();
    FOR_EACH (Step, step, all) {
        if (came_along_unwatched(watch, renames, step))
            continue;
        if (step->files == FILES_MOVED && !may_have_been_moved(&step->before))
            step->files = FILES_KEPT;
        if (step_renames(step) ||
            !image_matches(step_key(step)->kind, step->before.image, step->after.image))
            change_add(needed, *step);
    }
    return needed;
}

Value *watch_encode(const Watch *watch)
{
    return fields("vvv", probe_encode(watch->probe), effects_encode(watch->effects),
                  snapshot_encode(watch->expected));
}

Watch *watch_decode(const Value *value)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){probe_decode(value_field(value, WATCH_PROBE)),
                     effects_decode(value_field(value, WATCH_EFFECTS)),
                     snapshot_decode(value_field(value, WATCH_EXPECTED))};
    return watch;
}
