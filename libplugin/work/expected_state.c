/* Keeps an expected state in step with changes, and finds the way back to it. */
#include "work/expected_state.h"

#include "apply/marks.h"
#include "catalog/compare.h"
#include "change/derive.h"
#include "hive/ids.h"
#include "hive/table.h"

enum { EXPECTED_READ_SET = 1, EXPECTED_EFFECTS, EXPECTED_OBJECTS };

ExpectedState *expected_state_new(void)
{
    ExpectedState *expected = g_new(ExpectedState, 1);
    *expected = (ExpectedState){read_set_new(), effects_new(), object_set_new()};
    return expected;
}

void expected_state_free(ExpectedState *expected)
{
    if (expected == NULL)
        return;
    g_tree_unref(expected->read_set);
    effects_free(expected->effects);
    g_tree_unref(expected->objects);
    g_free(expected);
}

typedef gboolean (*KeyTest)(GTree *tree, const Key *key);

/* Expects `reading` for the keys that pass the test. */
static void replace_where(ExpectedState *expected, KeyTest test, GTree *tree, ObjectSet *reading)
{
    ObjectSet *next = object_set_new();
    FOR_EACH_NODE (node, expected->objects) {
        const Key *key = g_tree_node_key(node);
        if (!test(tree, key))
            object_set_put(next, *key, g_tree_node_value(node));
    }
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        if (test(tree, key) && read_set_covers(expected->read_set, key))
            object_set_put(next, *key, g_tree_node_value(node));
    }
    g_tree_unref(expected->objects);
    expected->objects = next;
}

void expected_state_set(ExpectedState *expected, ReadSet *read_set, ObjectSet *reading)
{
    replace_where(expected, read_set_covers, read_set, reading);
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

void expected_state_follow(ExpectedState *expected, const Change *change, ObjectSet *reading,
                           GTree *marks)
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
    replace_where(expected, is_brought_along, holders, reading);
    FOR_EACH (const Step, step, change) {
        const Side *sides[] = {&step->before, &step->after};
        for (guint i = 0; i < G_N_ELEMENTS(sides); i++) {
            const Key *key = sides[i]->key;
            GBytes *left = sides[i] == &step->after ? step->after.image : NULL;
            if (key != NULL && read_set_covers(expected->read_set, key))
                object_set_put(expected->objects, *key,
                               step_diverged(step, marks) ? g_tree_lookup(reading, key) : left);
        }
    }
}

static void copy_selection(ReadSet *source, const Key *from, ReadSet *read_set, const Key *to,
                           guint parts)
{
    const Selector *old = g_tree_lookup(source, from);
    if (old == NULL || from->kind != SKEP_OBJECT_TABLE || key_equal(from, to))
        return;
    Selector *selector = read_set_select(read_set, *to, old->parts & parts);
    FOR_EACH_NODE (partition, old->partitions)
        selector_add_partition(selector, g_tree_node_key(partition));
}

void expected_state_span_renames(ExpectedState *expected)
{
    FOR_EACH (const Relocation, relocation, expected->effects->relocations) {
        if (!relocation->exchange)
            copy_selection(expected->read_set, relocation->from, expected->read_set, relocation->to,
                           G_MAXUINT);
    }
}

ExpectedState *expected_state_brought_along(const ExpectedState *expected, const Step *rename,
                                            const Change *change)
{
    const Key *from = rename->before.key;
    const Key *to = rename->after.key;
    if (from->kind != SKEP_OBJECT_TABLE || g_tree_lookup(expected->objects, from) == NULL)
        return NULL;
    ExpectedState *along = expected_state_new();
    /* The rest Hive may itself change or hide in a rename, with no step to say so. */
    copy_selection(expected->read_set, from, along->read_set, to,
                   PART_ALL_PARTITIONS | PART_STATISTICS | PART_GRANTS);
    FOR_EACH_NODE (node, expected->objects) {
        const Key *old = g_tree_node_key(node);
        Key key = key_under_table(old, to);
        if (key_contains(from, old) && read_set_covers(along->read_set, &key))
            object_set_put(along->objects, key, g_tree_node_value(node));
    }
    FOR_EACH (const Step, step, change) {
        const Key *named = step_key(step);
        Key key = key_under_table(named, to);
        if ((key_contains(from, named) || key_contains(to, named)) &&
            read_set_covers(along->read_set, &key))
            object_set_put(along->objects, key, step->after.image);
    }
    return along;
}

static gint64 creation_time(const Key *key, GBytes *image)
{
    g_autoptr(Value) object = image_open(image);
    return value_field_integer(object, key->kind == SKEP_OBJECT_TABLE ? TABLE_CREATE_TIME
                                                                      : PARTITION_CREATE_TIME);
}

static gboolean is_name_reused(const ExpectedState *expected, ObjectSet *reading, const Key *from,
                               const Key *to, gboolean is_confirmed)
{
    GBytes *original = g_tree_lookup(expected->objects, from);
    GBytes *occupant = g_tree_lookup(reading, from);
    GBytes *moved = g_tree_lookup(reading, to);
    if (original == NULL || occupant == NULL || moved == NULL ||
        g_tree_lookup(expected->objects, to) != NULL)
        return FALSE;
    /* An object keeps its time of creation through a rename. */
    gint64 created = creation_time(from, original);
    return is_confirmed ||
           (creation_time(to, moved) == created && creation_time(from, occupant) != created);
}

Change *expected_state_name_reuses(const ExpectedState *expected, ObjectSet *reading,
                                   const Relocation *confirmed)
{
    Change *removals = change_new();
    FOR_EACH (const Relocation, relocation, expected->effects->relocations) {
        Key *from = relocation->from;
        if (!relocation->exchange && from->table != NULL &&
            is_name_reused(expected, reading, from, relocation->to, relocation == confirmed))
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
static gboolean came_along_untracked(const ExpectedState *expected, const GPtrArray *renames,
                                     const Step *step)
{
    FOR_EACH (const Step, rename, renames) {
        if (step->after.key != NULL || !key_contains(rename->before.key, step->before.key))
            continue;
        Key former = key_under_table(step->before.key, rename->after.key);
        return !read_set_covers(expected->read_set, &former);
    }
    return FALSE;
}

Change *expected_state_way_back(const ExpectedState *expected, ObjectSet *reading)
{
    g_autoptr(Effects) back = effects_reversed(expected->effects);
    g_autoptr(Change) all = change_between(reading, expected->objects, back);
    g_autoptr(GPtrArray) renames = g_ptr_array_new();
    FOR_EACH (Step, step, all) {
        if (step_renames(step) && step->before.key->kind == SKEP_OBJECT_TABLE)
            g_ptr_array_add(renames, step);
    }
    Change *needed = change_new();
    FOR_EACH (Step, step, all) {
        if (came_along_untracked(expected, renames, step))
            continue;
        if (step->files == FILES_MOVED && !may_have_been_moved(&step->before))
            step->files = FILES_KEPT;
        if (step_renames(step) ||
            !image_matches(step_key(step)->kind, step->before.image, step->after.image))
            change_add(needed, *step);
    }
    return needed;
}

Value *expected_state_encode(const ExpectedState *expected)
{
    return fields("vvv", read_set_encode(expected->read_set), effects_encode(expected->effects),
                  object_set_encode(expected->objects));
}

ExpectedState *expected_state_decode(const Value *value)
{
    ExpectedState *expected = g_new(ExpectedState, 1);
    *expected = (ExpectedState){read_set_decode(value_field(value, EXPECTED_READ_SET)),
                                effects_decode(value_field(value, EXPECTED_EFFECTS)),
                                object_set_decode(value_field(value, EXPECTED_OBJECTS))};
    return expected;
}
