/*
 *   1. Read the hint's objects, and their records.
 *   2. Make the two readings alike wherever nothing is to be published.
 *   3. Under a claim, publish what still differs.
 */
#include "follow/comparison.h"

#include "apply/applier.h"
#include "apply/marks.h"
#include "catalog/accuracy.h"
#include "catalog/compare.h"
#include "catalog/coverage.h"
#include "catalog/unsupported.h"
#include "change/merge.h"
#include "files/folder.h"
#include "hive/constraint.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/zones.h"
#include "metastore/event_log.h"
#include "metastore/reader.h"
#include "scan/listing.h"
#include "work/in_doubt.h"
#include "work/origin/write.h"

#define CONFIRM "; confirm that, or repair it from another zone"
#define HELD_REMOVAL "it is gone from this zone's metastore, and no event says why" CONFIRM
#define HELD_REVERT "it is older here than the zones have agreed, as after a restore" CONFIRM
#define POINTER_WENT_BACK                                                                          \
    "a client set its pointer back past the proxy, which would lose commits; repair it"

enum { MAX_NEWER_EVENTS = 1000 };

typedef struct {
    ComparisonWork *work;
    Work *base;
    const Hint *hint;
    GTree *records;
    ObjectSet *before, *after;
    Change *adopted;
} Comparison;

gboolean held_awaits_confirmation(const char *reason)
{
    return g_str_has_suffix(reason, CONFIRM);
}

void comparison_work_clear(Work *base)
{
    ComparisonWork *work = (ComparisonWork *)base;
    write_work_clear(base);
    hint_unref(work->hint);
    g_bytes_unref(work->adopted);
    g_clear_pointer(&work->held, g_tree_unref);
    g_clear_pointer(&work->parents, g_tree_unref);
    g_clear_pointer(&work->listed, g_tree_unref);
}

static gboolean has_flag(const Comparison *comparison, guint flags)
{
    return (comparison->hint->flags & flags) != 0;
}

static gboolean is_named(const Comparison *comparison, const Key *key)
{
    return (hint_flags_of(comparison->hint, key) & HINT_NAMED) != 0;
}

static gboolean is_confirmed(const Comparison *comparison, const Key *key)
{
    return g_tree_lookup_node(comparison->hint->confirmed, key) != NULL;
}

static gboolean holds_others(const Work *work, const Key *key)
{
    g_autoptr(GPtrArray) holders =
        key->kind == SKEP_OBJECT_DATABASE ? agreed_list_holders(work->runtime->agreed, key) : NULL;
    return holders != NULL && holders->len > 1;
}

static gboolean may_go(const Comparison *comparison, const Key *key)
{
    if (holds_others(comparison->base, key))
        return FALSE;
    if (key->kind == SKEP_OBJECT_STATISTICS || is_confirmed(comparison, key) ||
        (hint_flags_of(comparison->hint, key) & HINT_MAY_GO) != 0)
        return TRUE;
    /* Hive may drop a constraint with its column. */
    if (key->kind == SKEP_OBJECT_CONSTRAINT &&
        (has_flag(comparison, HINT_CONSTRAINTS_MAY_GO) || is_named(comparison, key)))
        return TRUE;
    return has_flag(comparison, HINT_CONTENTS_MAY_GO) && !key_equal(key, comparison->hint->holder);
}

static void hold(const Comparison *comparison, const Key *key, GBytes *agreed, const char *reason)
{
    marks_add(comparison->work->held, key, reason);
    object_set_put(comparison->after, *key, agreed);
}

/* `gone` is the last object that was missing. What it held shares its fate. */
static void judge_removal(const Comparison *comparison, const Key *key, GBytes *agreed,
                          const Key **gone)
{
    if (*gone != NULL && key_contains(*gone, key)) {
        object_set_put(comparison->after, *key,
                       g_tree_lookup(comparison->after, *gone) != NULL ? agreed : NULL);
        return;
    }
    *gone = key;
    if (may_go(comparison, key))
        return;
    /* This version of Hive may be unable to hold it. */
    if (unsupported_needs(key->kind, agreed) != 0)
        object_set_put(comparison->after, *key, agreed);
    else
        hold(comparison, key, agreed, HELD_REMOVAL);
}

static gint64 ddl_time_of(skep_object_kind kind, const Value *object)
{
    return g_ascii_strtoll(value_lookup_text(object_parameters(kind, object), DDL_TIME) ?: "0",
                           NULL, 10);
}

/* Gives the image that the object is published as having had. */
static GBytes *judge_update(const Comparison *comparison, const Key *key, GBytes *agreed,
                            GBytes *now)
{
    Work *base = comparison->base;
    const Applier applier = {.zone = base->zone, .rules = base->rules};
    if (applier_fits(&applier, &(Step){.after.key = (Key *)key}, now, agreed)) {
        /* Zones may differ in the rest, so only a client's own change to that is published. */
        gboolean counts = has_flag(comparison, HINT_IS_DIRECT) && is_named(comparison, key) &&
                          image_matches(key->kind, now, agreed) &&
                          !image_matches_thoroughly(key->kind, now, agreed);
        return g_bytes_ref(counts ? agreed : now);
    }
    gboolean has_times = key->kind == SKEP_OBJECT_TABLE || key->kind == SKEP_OBJECT_PARTITION;
    g_autoptr(Value) old = has_times ? image_outline(key->kind, agreed) : NULL;
    g_autoptr(Value) new = has_times ? image_outline(key->kind, now) : NULL;
    if (key->kind == SKEP_OBJECT_TABLE && table_pointer_goes_back(old, new)) {
        marks_add(base->marks, key, POINTER_WENT_BACK);
        return g_bytes_ref(now);
    }
    if (has_times && !is_named(comparison, key) && comparison->hint->first_event == 0 &&
        !is_confirmed(comparison, key) && ddl_time_of(key->kind, new) != 0 &&
        ddl_time_of(key->kind, new) < ddl_time_of(key->kind, old)) {
        hold(comparison, key, agreed, HELD_REVERT);
        return g_bytes_ref(agreed);
    }
    return image_revert(key->kind, now, agreed);
}

/* An adopted record may already show the very event that names it. */
static gboolean is_in_doubt(const Comparison *comparison, const Key *key)
{
    const Record *record = g_tree_lookup(comparison->records, key);
    return has_flag(comparison, HINT_DOUBTS_ADOPTION) && is_named(comparison, key) &&
           record->position == 0 && record->event >= comparison->hint->first_event;
}

static void judge_recorded(const Comparison *comparison, ObjectSet *agreed)
{
    const Key *gone = NULL;
    FOR_EACH_NODE (node, agreed) {
        const Key *key = g_tree_node_key(node);
        GBytes *now = g_tree_lookup(comparison->after, key);
        g_autoptr(GBytes) before = NULL;
        if (work_is_diverged(comparison->base, key)) {
            before = image_ref(now);
        } else if (now == NULL) {
            before = g_bytes_ref(g_tree_node_value(node));
            judge_removal(comparison, key, before, &gone);
        } else if (!is_in_doubt(comparison, key)) {
            before = judge_update(comparison, key, g_tree_node_value(node), now);
        }
        object_set_put(comparison->before, *key, before);
    }
}

/* Whether the zone vouches for other statistics than was agreed, in a way that must be published.
 */
static gboolean has_new_accuracy(const Comparison *comparison, const Key *key, GBytes *agreed)
{
    GBytes *now = g_tree_lookup(comparison->after, key);
    if ((key->kind != SKEP_OBJECT_TABLE && key->kind != SKEP_OBJECT_PARTITION) || now == NULL ||
        agreed == NULL || image_identical(agreed, now))
        return FALSE;
    g_autofree char *old = accuracy_of(key->kind, agreed);
    g_autofree char *new = accuracy_of(key->kind, now);
    /* A metastore also rewrites it by itself. Zones come to rest if it then only ever shrinks. */
    return g_strcmp0(old, new) != 0 &&
           (accuracy_count(new) < accuracy_count(old) ||
            (has_flag(comparison, HINT_IS_DIRECT) && is_named(comparison, key)) ||
            !image_identical(g_tree_lookup(comparison->before, key), now));
}

/* No comparison minds that parameter, but engines answer queries by it. */
static void judge_accuracy(const Comparison *comparison, ObjectSet *agreed)
{
    FOR_EACH_NODE (node, comparison->after) {
        const Key *key = g_tree_node_key(node);
        gboolean is_statistics = key->kind == SKEP_OBJECT_STATISTICS;
        Key owner = is_statistics ? key_of_owner(key) : *key;
        GBytes *before = g_tree_lookup(comparison->before, &owner);
        if (before == NULL || work_is_diverged(comparison->base, key) ||
            (is_statistics
                 ? image_identical(g_tree_lookup(comparison->before, key), g_tree_node_value(node))
                 : !has_new_accuracy(comparison, key, g_tree_lookup(agreed, key))))
            continue;
        g_autoptr(GBytes) obscured = accuracy_obscure(owner.kind, before);
        object_set_put(comparison->before, owner, obscured);
    }
}

/* Other zones can make a foreign key only after its parent, so the claim must have that too. */
static gboolean awaits_parent(const Comparison *comparison, const Key *key, GBytes *image)
{
    g_autoptr(Value) constraint = key->kind == SKEP_OBJECT_CONSTRAINT ? image_open(image) : NULL;
    const Value *row = value_at(value_field(constraint, CONSTRAINT_FOREIGN_KEY), 0);
    Key parent = {SKEP_OBJECT_TABLE, value_field_text(row, FOREIGN_KEY_PARENT_DATABASE),
                  .table = value_field_text(row, FOREIGN_KEY_PARENT_TABLE)};
    if (parent.database == NULL || parent.table == NULL || key_contains(&parent, key))
        return FALSE;
    if (agreed_flags(comparison->base->runtime->agreed, &parent) == 0)
        return TRUE;
    if (!scope_holds(comparison->base->scope, &parent))
        g_tree_insert(comparison->work->parents, key_new(parent), NULL);
    return FALSE;
}

static void judge_unrecorded(const Comparison *comparison, ObjectSet *agreed, ObjectSet *reading)
{
    Work *base = comparison->base;
    g_autoptr(Coverage) coverage = coverage_new(base->rules, base->zone, reading);
    FOR_EACH_NODE (node, reading) {
        Key *key = g_tree_node_key(node);
        GBytes *image = g_tree_node_value(node);
        gboolean is_covered = !g_str_equal(coverage_zones(coverage, key), ZONES_NONE);
        if (key_equal(key, comparison->hint->holder))
            comparison->work->is_left_out = !is_covered;
        if (g_tree_lookup(agreed, key) != NULL || !is_covered)
            continue;
        gboolean is_old = comparison->work->adopts && !is_named(comparison, key) &&
                          (comparison->hint->holder_flags & HINT_NAMED) == 0;
        if (is_old)
            change_add(comparison->adopted, (Step){.after = {key, image, NULL}});
        if (is_old || work_is_diverged(base, key) || awaits_parent(comparison, key, image))
            object_set_put(comparison->before, *key, image);
    }
}

/* Events may have come since the follower last read the log. */
static gboolean check_newer_events(const Comparison *comparison, Metastore *metastore)
{
    ComparisonWork *work = comparison->work;
    const Key *holder = comparison->hint->holder;
    g_autoptr(Value) rows =
        metastore_read_events(metastore, work->polled, MAX_NEWER_EVENTS, &comparison->base->error);
    g_autoptr(Events) events = events_parse(rows);
    work->must_wait |= events->len == MAX_NEWER_EVENTS;
    work->last_event = work->polled;
    FOR_EACH (const Event, event, events) {
        work->last_event = event->id;
        if (!key_equal(event->holder, holder) && !key_equal(event->former, holder))
            continue;
        work->must_wait |= event_takes_table(event);
        if ((event->traits & EVENT_REMOVES) != 0 || event->former_partition != NULL)
            g_tree_remove_all(work->held);
    }
    return rows != NULL;
}

/* A change of columns may have cascaded, with no event for any partition. */
static gboolean must_list_partitions(const Comparison *comparison)
{
    const Key *key = comparison->hint->holder;
    if (key->kind != SKEP_OBJECT_TABLE || comparison->work->is_left_out ||
        g_tree_lookup(comparison->work->held, key) != NULL)
        return FALSE;
    GBytes *before = g_tree_lookup(comparison->before, key);
    GBytes *after = g_tree_lookup(comparison->after, key);
    gboolean is_asked = has_flag(comparison, HINT_LISTS_PARTITIONS);
    if (after == NULL || (!is_asked && image_identical(before, after)))
        return FALSE;
    g_autoptr(Value) old = image_open(before);
    g_autoptr(Value) new = image_open(after);
    return value_count(value_field(new, TABLE_PARTITION_KEYS)) > 0 &&
           (is_asked || old == NULL || value_compare(table_columns(old), table_columns(new)) != 0);
}

static gboolean list_partitions(const Comparison *comparison, Metastore *metastore)
{
    Work *base = comparison->base;
    const Key *table = comparison->hint->holder;
    g_autoptr(Names) names = list_names(metastore, SKEP_OBJECT_PARTITION, table, &base->error);
    if (names == NULL)
        return FALSE;
    Selector *listed = read_set_select(comparison->work->listed, *table, 0);
    FOR_EACH (const char, name, names)
        selector_add_partition(listed, name);
    return agreed_list_partitions(base->runtime->agreed, table, listed, &base->error);
}

/*
 * Hive logs an exchange as a drop, and the folder has then only moved. So a partition's files go
 * only where they are mirrored, and can come again.
 */
static gboolean has_lost_its_files(const Comparison *comparison, const Step *step)
{
    const Work *base = comparison->base;
    const Key *key = step->before.key;
    if (key->kind != SKEP_OBJECT_PARTITION ||
        ((hint_flags_of(comparison->hint, key) & HINT_MAY_GO) == 0 &&
         !has_flag(comparison, HINT_CONTENTS_MAY_GO)))
        return FALSE;
    g_autoptr(Value) partition = object_set_open(comparison->before, *key);
    g_autofree char *path =
        folder_path_of(base->rules, base->zone, object_data_location(key->kind, partition));
    return path != NULL && finding_folder_is_gone(base, &step->before);
}

static void add_effects(const Comparison *comparison, Effects *effects)
{
    const Key *table = comparison->hint->holder;
    g_autoptr(Value) found = object_set_open(comparison->after, *table);
    effects->writes_files =
        has_flag(comparison, HINT_INSERTS) && has_flag(comparison, HINT_IS_DIRECT);
    FOR_EACH_NODE (node, comparison->hint->renames) {
        Key from = {SKEP_OBJECT_PARTITION, table->database, table->table, g_tree_node_key(node),
                    NULL};
        Key to = from;
        to.partition = g_tree_node_value(node);
        effects_add(effects, (Relocation){&from, &to, FALSE, !table_is_external(found)});
    }
}

static gboolean publish(const Comparison *comparison, Change *change)
{
    Work *base = comparison->base;
    FOR_EACH (Step, step, change) {
        if (step->files == FILES_DELETED && !has_lost_its_files(comparison, step))
            step->files = FILES_KEPT;
    }
    /* Or the undoing of a late call would set back what is published now. */
    FOR_EACH (const InDoubtRecord, record, base->in_doubt)
        expected_state_set(record->expected, base->progress.before->read_set, comparison->after);
    return (base->in_doubt->len == 0 || work_save(base, FALSE)) &&
           finding_publish(&comparison->work->write, comparison->after, change);
}

static gboolean conclude(const Comparison *comparison, Metastore *metastore)
{
    ComparisonWork *work = comparison->work;
    Work *base = comparison->base;
    const Key *holder = comparison->hint->holder;
    g_autoptr(Change) change = finding_derive(&work->write, comparison->after);
    if (!ruleset_may_write(base->rules, base->zone, holder->database, holder->table)) {
        g_autoptr(GTree) held = g_steal_pointer(&work->held);
        work->held = marks_new();
        FOR_EACH_NODE (node, held)
            marks_add(work->held, g_tree_node_key(node), NOT_A_WRITERS_WRITE);
        FOR_EACH (const Step, step, change)
            marks_add(work->held, step_key(step), NOT_A_WRITERS_WRITE);
        g_ptr_array_set_size(change, 0);
    }
    work->differs = change->len > 0 && (base->claim == 0 || g_tree_nnodes(work->parents) > 0);
    if (work->differs)
        return TRUE;
    gboolean has_news =
        base->claim != 0 || comparison->adopted->len > 0 || g_tree_nnodes(work->held) > 0;
    if (has_news && work->has_log && !check_newer_events(comparison, metastore))
        return FALSE;
    if (work->must_wait)
        return TRUE;
    work->adopted = comparison->adopted->len > 0 ? change_pack(comparison->adopted) : NULL;
    return (!must_list_partitions(comparison) || list_partitions(comparison, metastore)) &&
           (base->claim == 0 || publish(comparison, change));
}

/* An index is made with its table in one call, which no reading shows how to repeat. */
static gboolean is_index_table(const Key *holder, ObjectSet *reading)
{
    g_autoptr(Value) table = holder->kind == SKEP_OBJECT_TABLE
                                 ? image_outline(holder->kind, g_tree_lookup(reading, holder))
                                 : NULL;
    return table_has_type(table, TABLE_TYPE_INDEX);
}

/* No alter changes the names of a table's partition keys, so it was dropped and made again. */
static gboolean is_another_table(const Key *holder, ObjectSet *agreed, ObjectSet *reading)
{
    GBytes *before = g_tree_lookup(agreed, holder);
    GBytes *now = g_tree_lookup(reading, holder);
    if (holder->kind != SKEP_OBJECT_TABLE || before == NULL || now == NULL)
        return FALSE;
    g_autoptr(Value) old = image_open(before);
    g_autoptr(Value) new = image_open(now);
    const Value *old_keys = value_field(old, TABLE_PARTITION_KEYS);
    const Value *new_keys = value_field(new, TABLE_PARTITION_KEYS);
    for (guint i = 0; i < MAX(value_count(old_keys), value_count(new_keys)); i++) {
        if (g_strcmp0(value_field_text(value_at(old_keys, i), COLUMN_NAME),
                      value_field_text(value_at(new_keys, i), COLUMN_NAME)) != 0)
            return !table_has_type(old, TABLE_TYPE_VIEW);
    }
    return FALSE;
}

gboolean work_compare(Work *base, Metastore *metastore)
{
    ComparisonWork *work = (ComparisonWork *)base;
    const Hint *hint = work->hint;
    if (work->must_wait || work_is_diverged(base, hint->holder))
        return TRUE;
    gboolean has_landed = FALSE;
    if (base->claim != 0 &&
        (!in_doubt_check(base, metastore, &has_landed) || (has_landed && !work_save(base, FALSE))))
        return FALSE;
    ExpectedState *before = base->progress.before = expected_state_new();
    g_tree_unref(before->read_set);
    before->read_set = hint_read_set(hint);
    g_autoptr(ObjectSet) reading = read_objects(metastore, before->read_set, &base->error);
    g_autoptr(GTree) records =
        reading != NULL ? agreed_read(base->runtime->agreed, before->read_set, &base->error) : NULL;
    if (records == NULL || (work->is_left_out = is_index_table(hint->holder, reading)))
        return records != NULL;
    g_autoptr(ObjectSet) agreed = records_list_images(records, before->read_set);
    work->is_replaced = is_another_table(hint->holder, agreed, reading);
    if (work->is_replaced)
        g_tree_remove_all(reading);
    g_autoptr(Change) adopted = change_new();
    const Comparison comparison = {work, base, hint, records, before->objects, reading, adopted};
    int marked = g_tree_nnodes(base->marks);
    judge_unrecorded(&comparison, agreed, reading);
    judge_recorded(&comparison, agreed);
    judge_accuracy(&comparison, agreed);
    if (g_tree_nnodes(base->marks) > marked)
        return work_save(base, FALSE);
    add_effects(&comparison, before->effects);
    return conclude(&comparison, metastore);
}
