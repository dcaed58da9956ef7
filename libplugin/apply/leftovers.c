/* Decides whether a leftover is discarded or kept, and writes the mark that says why. */
#include "apply/leftovers.h"

#include <string.h>

#include "apply/folders.h"
#include "apply/marks.h"
#include "apply/spelling.h"
#include "catalog/compare.h"
#include "catalog/coverage.h"
#include "hive/purge.h"
#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"

/* Marks are stored, and a leftover's is known by these words. */
#define DROPPED "the origin has dropped it, but "
/* The folder that it keeps is remembered between these. */
#define BEFORE_FOLDER DROPPED "it had diverged here, so any files at "
#define AFTER_FOLDER " are kept; move that folder away, and repair it"

/* What the zone has under the name. */
typedef struct {
    const Key *key;
    ObjectSet *objects; /* With its table, or its partitions. */
    Value *object;      /* NULL if it is missing. */
} LocalObject;

static void local_object_clear(LocalObject *local)
{
    g_clear_pointer(&local->objects, g_tree_unref);
    value_free(local->object);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LocalObject, local_object_clear)

static gboolean read_local_object(const Applier *applier, const Key *key, LocalObject *local,
                                  GError **error)
{
    guint parts = key->kind == SKEP_OBJECT_TABLE      ? PART_ALL_PARTITIONS
                  : key->kind == SKEP_OBJECT_DATABASE ? PART_GRANTS
                                                      : 0;
    *local = (LocalObject){key, read_object_with(applier->metastore, key, parts, error), NULL};
    if (local->objects != NULL)
        local->object = object_set_open(local->objects, *key);
    return local->objects != NULL;
}

static gboolean is_leftover(GTree *marks, const Key *key)
{
    const char *reason = key != NULL ? g_tree_lookup(marks, key) : NULL;
    return reason != NULL && g_str_has_prefix(reason, DROPPED);
}

gboolean leftover_is_unknown_to_others(GTree *marks, const Key *key)
{
    const char *reason = g_tree_lookup(marks, key);
    return is_leftover(marks, key) || (reason != NULL && g_str_has_suffix(reason, NAME_WAS_TAKEN));
}

static gboolean names_a_folder(const char *reason)
{
    return reason != NULL && g_str_has_prefix(reason, BEFORE_FOLDER) &&
           g_str_has_suffix(reason, AFTER_FOLDER);
}

/* NULL if the object's mark names none. */
static char *kept_folder(GTree *marks, const Key *key)
{
    const char *reason = g_tree_lookup(marks, key);
    return names_a_folder(reason) ? g_strndup(reason + strlen(BEFORE_FOLDER),
                                              strlen(reason) - strlen(BEFORE_FOLDER AFTER_FOLDER))
                                  : NULL;
}

/* No other reason replaces one that names a folder. */
G_GNUC_PRINTF(3, 4) static void mark(GTree *marks, const Key *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!names_a_folder(g_tree_lookup(marks, key)))
        g_tree_insert(marks, key_new(*key), g_strconcat(DROPPED, why, NULL));
}

static void mark_with_folder(GTree *marks, const Key *key, const char *folder)
{
    g_tree_insert(marks, key_new(*key), g_strconcat(BEFORE_FOLDER, folder, AFTER_FOLDER, NULL));
}

/* Why the zone's object does not replicate, or NULL if it does. */
static const char *find_obstacle(const Applier *applier, const LocalObject *local)
{
    skep_object_kind kind = local->key->kind;
    if (local->object == NULL || kind == SKEP_OBJECT_FUNCTION)
        return NULL;
    if (kind == SKEP_OBJECT_TABLE)
        return coverage_table_obstacle(applier->rules, applier->zone, local->object);
    const char *location = object_location(kind, local->object);
    return location != NULL && ruleset_covering(applier->rules, applier->zone, location) == NULL
               ? "no path rule covers its location"
               : NULL;
}

static gboolean may_have_files(const Key *key)
{
    return key->kind == SKEP_OBJECT_TABLE || key->kind == SKEP_OBJECT_PARTITION;
}

static char *folder_of(const Key *key, GBytes *image)
{
    if (!may_have_files(key))
        return NULL;
    g_autoptr(Value) object = image_outline(key->kind, image);
    gboolean is_view = key->kind == SKEP_OBJECT_TABLE && table_has_type(object, TABLE_TYPE_VIEW);
    return is_view ? NULL : path_normalize(object_data_location(key->kind, object));
}

/* This zone's own copy of the folder that the origin deleted with the removal; or NULL. */
static char *folder_at_risk(const Applier *applier, const Step *removal)
{
    if (removal->files != FILES_DELETED && removal->files != FILES_PURGED)
        return NULL;
    g_autofree char *folder = folder_of(removal->before.key, removal->before.image);
    return folder != NULL && ruleset_is_private(applier->rules, applier->zone, folder)
               ? g_steal_pointer(&folder)
               : NULL;
}

gboolean leftover_would_stay(const Applier *applier, const Step *removal)
{
    g_autofree char *folder = folder_at_risk(applier, removal);
    return folder != NULL;
}

/* A managed object's files outside `agreed`, which may be NULL, would be left to nobody. */
static gboolean has_files_elsewhere(const Applier *applier, const LocalObject *local,
                                    const char *agreed)
{
    g_autoptr(Value) table = object_set_open(local->objects, key_of_table(local->key));
    if (table == NULL || table_keeps_files(table))
        return FALSE;
    FOR_EACH_NODE (node, local->objects) {
        const Key *key = g_tree_node_key(node);
        g_autofree char *folder =
            key_contains(local->key, key) ? folder_of(key, g_tree_node_value(node)) : NULL;
        if (folder == NULL || spelling_is_within(applier, folder, agreed))
            continue;
        mark(applier->marks, local->key,
             "it had diverged here, and may have files at %s, which is outside the origin's folder "
             "for it; repair it",
             folder);
        return TRUE;
    }
    return FALSE;
}

static gboolean is_left_alone(const Applier *applier, const LocalObject *local)
{
    const char *obstacle = find_obstacle(applier, local);
    if (obstacle != NULL)
        mark(applier->marks, local->key,
             "this zone's own object of that name is left alone, since %s; rename or drop that in "
             "this zone's metastore, and repair",
             obstacle);
    return obstacle != NULL;
}

static gboolean may_hold_direct_writes(const Applier *applier, const LocalObject *local)
{
    if (!applier->leftovers.has_direct_writers || local->object == NULL ||
        !may_have_files(local->key))
        return FALSE;
    mark(applier->marks, local->key,
         "here it may hold writes that bypassed the proxy; "
         "repair it from the zone that is right");
    return TRUE;
}

/* Names no values, for parameters may hold secrets. `agreed` may be NULL. */
static void announce_discard(const Applier *applier, const LocalObject *local, GBytes *agreed)
{
    const Key *key = local->key;
    GBytes *found = g_tree_lookup(local->objects, key);
    g_autoptr(GString) description = g_string_new("it had diverged here");
    if (agreed != NULL && !image_matches(key->kind, agreed, found)) {
        g_autofree char *differing = image_differing_fields(key->kind, agreed, found);
        g_string_append_printf(description, ", and differed in %s", differing);
    }
    if (key->kind == SKEP_OBJECT_TABLE && g_tree_nnodes(local->objects) > 1)
        g_string_append_printf(description, "; partitions that go with it: %d",
                               g_tree_nnodes(local->objects) - 1);
    g_autofree char *folder = folder_of(key, found);
    if (folder != NULL)
        g_string_append_printf(description, "; nothing at %s is deleted", folder);
    applier->leftovers.on_discard(applier->listener, key, description->str);
}

/* A partition's folder need not lie in its table's. The object's own has been proven empty. */
static void clear_marks(const Applier *applier, const Key *key)
{
    g_autofree char *absent = kept_folder(applier->marks, key);
    g_autoptr(GTree) outlasting = leftovers_outlasting(applier->marks, key);
    g_free(marks_clear_within(applier->marks, key));
    FOR_EACH_NODE (node, outlasting) {
        g_autofree char *folder = kept_folder(outlasting, g_tree_node_key(node));
        if (!spelling_is_within(applier, folder, absent))
            marks_add(applier->marks, g_tree_node_key(node), g_tree_node_value(node));
    }
}

void leftover_note_removal(const Applier *applier, const Key *key, const char *failure)
{
    if (failure != NULL)
        mark(applier->marks, key, "%s", failure);
    else if (key->kind == SKEP_OBJECT_DATABASE)
        g_tree_remove(applier->marks, key);
    else
        clear_marks(applier, key);
}

/* Those of the zone's objects that lie within `folder`, spelt like it. */
static GPtrArray *list_subfolders(const Applier *applier, const LocalObject *local,
                                  const char *folder)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_NODE (node, local->objects) {
        g_autofree char *each = folder_of(g_tree_node_key(node), g_tree_node_value(node));
        if (each != NULL && spelling_is_within(applier, each, folder))
            g_ptr_array_add(found, spelling_like(applier, each, folder));
    }
    return found;
}

/* A table or partition gives way only to one in the very folder that it keeps, if that is empty. */
static gboolean plan_discard(const Applier *applier, const Side *successor, Change **steps,
                             GError **error)
{
    Key *key = successor->key;
    g_autofree char *kept = kept_folder(applier->marks, key);
    g_autofree char *wanted = folder_of(key, successor->image);
    if (may_have_files(key) &&
        (kept == NULL || wanted == NULL || !spelling_is_same(applier, kept, wanted)))
        return TRUE;
    g_auto(LocalObject) local = {0};
    if (!read_local_object(applier, key, &local, error))
        return FALSE;
    if (is_left_alone(applier, &local) || has_files_elsewhere(applier, &local, kept) ||
        may_hold_direct_writes(applier, &local))
        return TRUE;
    gboolean is_safe = kept == NULL;
    g_autoptr(GPtrArray) subfolders = list_subfolders(applier, &local, wanted);
    if (kept != NULL && !folder_prove_empty(applier, key, wanted, subfolders, &is_safe, error))
        return FALSE;
    GBytes *found = g_tree_lookup(local.objects, key);
    *steps = is_safe ? change_new() : NULL;
    if (is_safe && found != NULL) {
        announce_discard(applier, &local, successor->image);
        change_add(*steps, (Step){.before = {key, found, NULL}});
    }
    return TRUE;
}

/* It stays for what only this zone has in it, so it is altered into the new one. */
static gboolean plan_database_renewal(const Applier *applier, const Step *creation, Change **steps,
                                      GError **error)
{
    g_auto(LocalObject) local = {0};
    if (!read_local_object(applier, creation->after.key, &local, error))
        return FALSE;
    if (is_left_alone(applier, &local))
        return TRUE;
    *steps = change_new();
    FOR_EACH_NODE (node, local.objects) {
        Side old = {g_tree_node_key(node), g_tree_node_value(node), NULL};
        gboolean is_grant = old.key->kind == SKEP_OBJECT_GRANT;
        change_add(*steps, (Step){.before = old, .after = is_grant ? (Side){0} : creation->after});
    }
    if (local.object != NULL)
        announce_discard(applier, &local, creation->after.image);
    return TRUE;
}

gboolean leftover_plan_removal(const Applier *applier, const Step *step, Change **steps,
                               GError **error)
{
    const Key *key = step->after.key;
    if (step->before.key != NULL || !is_leftover(applier->marks, key) ||
        marks_have_holder(applier->marks, key))
        return TRUE;
    return key->kind == SKEP_OBJECT_DATABASE ? plan_database_renewal(applier, step, steps, error)
                                             : plan_discard(applier, &step->after, steps, error);
}

/* One that this zone merely lacks has no files to keep. */
static gboolean has_diverged_partition(GTree *marks, const LocalObject *table)
{
    for (GTreeNode *node = g_tree_upper_bound(marks, table->key);
         node != NULL && key_contains(table->key, g_tree_node_key(node));
         node = g_tree_node_next(node)) {
        const Key *key = g_tree_node_key(node);
        if (key->kind == SKEP_OBJECT_PARTITION &&
            (is_leftover(marks, key) || g_tree_lookup(table->objects, key) != NULL))
            return TRUE;
    }
    return FALSE;
}

/* Without its table, the files of the zone's own namesake would go with the database's folder. */
static gboolean owns_shared_files(const Applier *applier, const Step *step,
                                  const LocalObject *local)
{
    if (local->object == NULL)
        return FALSE;
    if (step->files != FILES_KEPT || local->key->kind != SKEP_OBJECT_TABLE)
        return step->files == FILES_SPARED;
    g_autofree char *folder = folder_of(local->key, g_tree_lookup(local->objects, local->key));
    return folder != NULL && !ruleset_is_private(applier->rules, applier->zone, folder) &&
           !table_keeps_files(local->object) &&
           leftover_is_unknown_to_others(applier->marks, local->key);
}

/*
 * An object that keeps a folder which the origin has deleted stays until its name is made again:
 * a rename to that name must not find it gone, for the folder would keep the files from moving.
 */
static Disposition judge_diverged(const Applier *applier, const Step *step,
                                  const LocalObject *local)
{
    if (is_left_alone(applier, local))
        return DISPOSITION_KEEP;
    if (owns_shared_files(applier, step, local)) {
        mark(
            applier->marks, local->key,
            "this zone has files of its own in its shared folder, so the origin deleted none; move "
            "or delete them, and repair it");
        return DISPOSITION_KEEP;
    }
    g_autofree char *at_risk = folder_at_risk(applier, step);
    if (at_risk != NULL) {
        mark_with_folder(applier->marks, local->key, at_risk);
        return DISPOSITION_KEEP;
    }
    g_autofree char *agreed = folder_of(local->key, step->before.image);
    if (has_files_elsewhere(applier, local, agreed) || may_hold_direct_writes(applier, local))
        return DISPOSITION_KEEP;
    if (local->object != NULL)
        announce_discard(applier, local, step->before.image);
    g_tree_remove(applier->marks, local->key);
    return local->object != NULL ? DISPOSITION_DISCARD : DISPOSITION_AS_USUAL;
}

static gboolean can_be_leftover(const Key *key, GBytes *image)
{
    g_autoptr(Value) table =
        key->kind == SKEP_OBJECT_TABLE ? image_outline(key->kind, image) : NULL;
    return (key->name == NULL || key->kind == SKEP_OBJECT_FUNCTION) &&
           !table_has_type(table, TABLE_TYPE_INDEX);
}

gboolean leftover_judge(const Applier *applier, const Step *step, GBytes *found, gboolean fits,
                        Disposition *disposition, GError **error)
{
    const Key *key = step->before.key;
    GTree *marks = applier->marks;
    /* The step is then about a successor that this zone never made, or was judged before. */
    if (may_have_files(key) && is_leftover(marks, key)) {
        *disposition = DISPOSITION_KEEP;
        return TRUE;
    }
    gboolean differs = found != NULL && !fits;
    gboolean is_diverged = (step->files == FILES_SPARED && found != NULL) ||
                           g_tree_lookup(marks, key) != NULL ||
                           (differs && !applier->leftovers.if_marked_only);
    if ((!is_diverged && !marks_have_any_within(marks, key)) || marks_have_holder(marks, key) ||
        !can_be_leftover(key, step->before.image))
        return TRUE;
    g_auto(LocalObject) local = {0};
    if (!read_local_object(applier, key, &local, error))
        return FALSE;
    if (is_diverged || (key->kind == SKEP_OBJECT_TABLE && has_diverged_partition(marks, &local)))
        *disposition = judge_diverged(applier, step, &local);
    else if (fits && key->kind != SKEP_OBJECT_DATABASE)
        applier->leftovers.on_discard(applier->listener, key, "some of what it held had diverged");
    return TRUE;
}

GPtrArray *leftovers_list_risky(const Applier *applier, const Change *change)
{
    GPtrArray *removals = g_ptr_array_new();
    FOR_EACH (Step, step, change) {
        const Key *key = step->before.key;
        g_autofree char *folder = step->after.key == NULL ? folder_at_risk(applier, step) : NULL;
        if (folder != NULL && can_be_leftover(key, step->before.image) &&
            !is_leftover(applier->marks, key) && !marks_have_holder(applier->marks, key))
            g_ptr_array_add(removals, step);
    }
    return removals;
}

void leftovers_note_missing(const Applier *applier, const GPtrArray *removals)
{
    FOR_EACH (const Step, step, removals) {
        g_autofree char *folder = folder_at_risk(applier, step);
        mark_with_folder(applier->marks, step->before.key, folder);
    }
}

void leftovers_note(GTree *marks, const Change *change)
{
    FOR_EACH (const Step, step, change) {
        const Key *key = step->before.key;
        const char *reason = step->after.key == NULL ? g_tree_lookup(marks, key) : NULL;
        if (reason != NULL && !is_leftover(marks, key) && can_be_leftover(key, step->before.image))
            mark(marks, key, "%s", reason);
    }
}

gboolean leftover_is_in_the_way(GTree *marks, const Step *step)
{
    if (step->after.key == NULL ||
        (!is_leftover(marks, step->before.key) && !is_leftover(marks, step->after.key)))
        return FALSE;
    marks_add_step(marks, step, "it was renamed from or to a name that had diverged");
    return TRUE;
}

GTree *leftovers_outlasting(GTree *marks, const Key *gone)
{
    GTree *outlasting = marks_new();
    for (GTreeNode *node = g_tree_lower_bound(marks, gone);
         node != NULL && key_contains(gone, g_tree_node_key(node)); node = g_tree_node_next(node)) {
        const Key *key = g_tree_node_key(node);
        if (names_a_folder(g_tree_node_value(node)) ||
            (gone->kind == SKEP_OBJECT_DATABASE && key->kind == SKEP_OBJECT_TABLE &&
             is_leftover(marks, key)))
            marks_add(outlasting, key, g_tree_node_value(node));
    }
    return outlasting;
}

const char *leftover_reason_after_rename(const char *reason)
{
    return g_str_has_prefix(reason, DROPPED)
               ? "it was renamed while this zone kept a partition of it that the origin had dropped"
               : reason;
}
