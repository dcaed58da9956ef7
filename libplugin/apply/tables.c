/* Applies steps to tables, views and indexes. */
#include "apply/action.h"
#include "apply/files.h"
#include "apply/folder_actions.h"
#include "apply/folders.h"
#include "apply/interim.h"
#include "apply/spelling.h"
#include "apply/statistics.h"
#include "catalog/compare.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/path.h"
#include "metastore/alter.h"
#include "metastore/reader.h"

#define PLACEHOLDER "skep.stands.in"

static Value *table_to_store(const Action *action, Translation translation)
{
    Value *table = action_object(action);
    table_translate(table, translation);
    return table;
}

/* No later change would remove it, so a failure that may pass earns another try. */
static gboolean drop_view(const Applier *applier, const Key *staged, GError **error)
{
    g_autoptr(GError) problem = NULL;
    return scratch_table_drop(applier->metastore, staged, &problem) ||
           (metastore_error_is_exception(problem) && refusal_is_lasting(problem)) ||
           error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
}

/* The metastore makes no directory for a view, and moves none when it renames one. */
static gboolean create_without_directory(const Applier *applier, const Action *action,
                                         GError **error)
{
    const Key *key = action->step->after.key;
    g_autofree char *name = files_staging_name(action->step);
    g_autoptr(Value) translated = table_to_store(action, TRANSLATION_FULL);
    gboolean translates = FALSE;
    if (table_has_translation_mark(translated) &&
        !metastore_would_translate(applier->metastore, key,
                                   table_to_store(action, TRANSLATION_NONE), &translates, error))
        return FALSE;
    Value *view = table_to_store(action, TRANSLATION_NONE);
    value_set_text(view, TABLE_NAME, name);
    value_set_text(view, TABLE_TYPE, TABLE_TYPE_VIEW);
    /* The event listener would list the folder, and fail. */
    object_set_location(SKEP_OBJECT_TABLE, view, NULL);
    g_autoptr(GError) problem = NULL;
    if (!metastore_create_scratch_table(applier->metastore, view, &problem) &&
        !(applier->resumed && metastore_error_is_exception(problem)))
        return error_pass_on(error, &problem);
    Key staged = {SKEP_OBJECT_TABLE, key->database, .table = name};
    Value *table = table_to_store(action, translates ? TRANSLATION_FULL : TRANSLATION_NONE);
    g_clear_error(&problem);
    if (metastore_alter_table(applier->metastore, &staged, table, &problem))
        return TRUE;
    /* If a direct writer has taken the name, the next try does not come this far. */
    gboolean may_be_last = applier_takes_as_final(applier, problem) ||
                           (applier->refit != NULL && metastore_error_is_exception(problem));
    return (!may_be_last || drop_view(applier, &staged, error)) && error_pass_on(error, &problem);
}

static gboolean create_table(const Applier *applier, const Action *action, GError **error)
{
    g_autoptr(Value) table = table_to_store(action, TRANSLATION_NONE);
    const char *location = object_location(SKEP_OBJECT_TABLE, table);
    gboolean is_view = table_has_type(table, TABLE_TYPE_VIEW);
    if (!is_view && (location_is_placeholder(location) || files_must_not_make(applier, location)))
        return create_without_directory(applier, action, error);
    return metastore_create_table(applier->metastore, action->step->after.key,
                                  g_steal_pointer(&table), error);
}

static gboolean is_default_location(const Applier *applier, const Key *key, const char *location,
                                    gboolean *is_default, GError **error)
{
    g_autoptr(Value) database = NULL;
    if (!read_object(applier->metastore, key_of_database(key), &database, error))
        return FALSE;
    /* Hive compares the last segment without regard to case. */
    g_autofree char *parent = g_path_get_dirname(location);
    g_autofree char *last = g_path_get_basename(location);
    *is_default =
        g_ascii_strcasecmp(last, key->table) == 0 &&
        spelling_is_same(applier, parent, object_location(SKEP_OBJECT_DATABASE, database));
    return TRUE;
}

/* TRUE if the metastore renamed it, files and all. FALSE with no error if it cannot. */
static gboolean try_moving(const Applier *applier, const Key *old, Value *table, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (metastore_alter_table(applier->metastore, old, table, &problem))
        return TRUE;
    /* It refuses when the destination exists, as after a copy of the origin's files. */
    if (!files_cannot_move(applier, problem))
        g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

/*
 * Hive 4 moves such a table's files to the new name's default place, whatever the locations. An
 * earlier metastore moves them only as a managed table's. Returns as try_moving does.
 */
static gboolean try_moving_translated(const Applier *applier, const Action *action,
                                      const char *from, GError **error)
{
    const Key *old = action->step->before.key;
    g_autoptr(Value) wanted = table_to_store(action, TRANSLATION_FULL);
    gboolean untranslates = FALSE;
    gboolean movable = FALSE;
    if (!translation_bars_moves(applier->metastore, action->source, &untranslates, error))
        return FALSE;
    if (!untranslates)
        return spelling_align(applier, old, key_of_database(action->step->after.key), error) &&
               try_moving(applier, old, g_steal_pointer(&wanted), error);
    g_autofree char *aligned = NULL;
    if (!is_default_location(applier, old, from, &movable, error) || !movable ||
        !spelling_prepare_move(applier, action->step, from, &aligned, error) || aligned == NULL)
        return FALSE;
    Value *managed = table_untranslated(old, action->source);
    object_set_location(SKEP_OBJECT_TABLE, managed, aligned);
    object_set_location(SKEP_OBJECT_TABLE, wanted, aligned);
    return try_moving(applier, old, managed, error) &&
           try_moving(applier, old, g_steal_pointer(&wanted), error);
}

static gboolean rename_translated(const Applier *applier, const Action *action, const char *from,
                                  const char *to, GError **error)
{
    const Key *old = action->step->before.key;
    const Key *new = action->step->after.key;
    gboolean lands_at_default = FALSE;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Value) wanted = table_to_store(action, TRANSLATION_FULL);
    if (to != NULL && table_has_translation_mark(wanted) &&
        files_may_move(applier, action->step, from, to) &&
        is_default_location(applier, new, to, &lands_at_default, &problem) && lands_at_default &&
        try_moving_translated(applier, action, from, &problem))
        return TRUE;
    if (problem != NULL)
        return error_pass_on(error, &problem);
    return files_left_behind(applier, action->step, from, error) &&
           metastore_alter_table(applier->metastore, old,
                                 table_to_store(action, TRANSLATION_PAUSED), error) &&
           metastore_alter_table(applier->metastore, new, g_steal_pointer(&wanted), error);
}

/* The default place for a managed table may be in a root that no call shows. */
static gboolean may_be_managed_location(const Applier *applier, const Key *key,
                                        const char *location)
{
    g_autofree char *last = g_path_get_basename(location);
    return metastore_can(applier->metastore, CAN_RESERVE_MANAGED) &&
           g_ascii_strcasecmp(last, key->table) == 0;
}

/*
 * The metastore moves the files of a managed table at its default place if, and only if, the
 * rename leaves its location as it is.
 */
static gboolean rename_table(const Applier *applier, const Action *action, GError **error)
{
    const Step *step = action->step;
    const Key *old = step->before.key;
    g_autoptr(Value) source = image_open(action->source);
    g_autoptr(Value) wanted = table_to_store(action, TRANSLATION_NONE);
    const char *from = object_location(SKEP_OBJECT_TABLE, source);
    const char *to = object_location(SKEP_OBJECT_TABLE, wanted);
    gboolean is_managed =
        from != NULL && !table_is_external(source) && !table_has_type(source, TABLE_TYPE_VIEW);
    if (is_managed && translation_of(applier->metastore, action->source) != TRANSLATION_NONE)
        return rename_translated(applier, action, from, to, error);
    /* Hive throws when a table loses its location in a rename, but not when a view does. */
    if (table_has_type(wanted, TABLE_TYPE_VIEW) && to == NULL && from != NULL &&
        applier->rules == NULL)
        return metastore_alter_table(applier->metastore, old, image_to_object(old, action->wanted),
                                     error) &&
               metastore_alter_table(applier->metastore, old, g_steal_pointer(&wanted), error);
    gboolean movable = FALSE;
    gboolean lands_at_default = FALSE;
    if (is_managed && (!is_default_location(applier, old, from, &movable, error) ||
                       (to != NULL && !is_default_location(applier, step->after.key, to,
                                                           &lands_at_default, error))))
        return FALSE;

    g_autofree char *aligned = NULL;
    if (movable && lands_at_default && files_may_move(applier, step, from, to) &&
        !spelling_prepare_move(applier, step, from, &aligned, error))
        return FALSE;
    if (aligned != NULL) {
        Value *moving = value_copy(wanted);
        object_set_location(SKEP_OBJECT_TABLE, moving, aligned);
        g_autoptr(GError) problem = NULL;
        if (try_moving(applier, old, moving, &problem))
            return TRUE;
        if (problem != NULL)
            return error_pass_on(error, &problem);
    }
    movable |= is_managed && may_be_managed_location(applier, old, from);
    if (!files_left_behind(applier, step, from, error))
        return FALSE;
    /* The plain call would move files that the origin left in place. */
    if (movable && (to == NULL || path_equal(from, to)))
        return alter_suspended(applier->metastore, old, action->source, g_steal_pointer(&wanted),
                               error);
    return metastore_alter_table(applier->metastore, old, g_steal_pointer(&wanted), error);
}

/* Whether the table has that column with another type than its statistics are of. */
static gboolean is_of_former_type(const Value *table, const Key *key, GBytes *image)
{
    g_autoptr(Value) statistics = image_open(image);
    FOR_EACH_VALUE (column, table_columns(table)) {
        if (g_strcmp0(value_field_text(column, COLUMN_NAME), key->name) == 0)
            return value_compare(value_field(column, COLUMN_TYPE),
                                 value_field(statistics, STATISTICS_TYPE)) != 0;
    }
    return FALSE;
}

/* Of the partitions: all in a rename, and else those that the new columns would make stale. */
static gboolean read_statistics_at_risk(const Applier *applier, const Action *action,
                                        Change *statistics, GError **error)
{
    const Step *step = action->step;
    g_autoptr(ObjectSet) read =
        read_object_with(applier->metastore, step->before.key,
                         PART_ALL_PARTITIONS | PART_PARTITION_STATISTICS, error);
    if (read == NULL)
        return FALSE;
    g_autoptr(Value) wanted = image_open(action->wanted);
    FOR_EACH_NODE (node, read) {
        Key *old = g_tree_node_key(node);
        GBytes *image = g_tree_node_value(node);
        if (old->kind != SKEP_OBJECT_STATISTICS ||
            (!step_renames(step) && !is_of_former_type(wanted, old, image)))
            continue;
        g_autoptr(Key) new = key_new(key_under_table(old, step->after.key));
        change_add(statistics, (Step){.before = {old, image, NULL}, .after = {new, image, NULL}});
    }
    return TRUE;
}

/* Earlier steps have removed the statistics that the origin lost, so all that remain are kept. */
static gboolean keeping_statistics(const Applier *applier, const Action *action, Actor alter,
                                   GError **error)
{
    g_autoptr(Change) statistics = change_new();
    if (!read_statistics_at_risk(applier, action, statistics, error))
        return FALSE;
    if (statistics->len == 0)
        return alter(applier, action, error);
    /* Those that Hive loses sight of stay in its database, and would make a later drop fail. */
    g_autoptr(GError) problem = NULL;
    if (statistics_set_aside(applier, statistics, &problem))
        alter(applier, action, &problem);
    g_autoptr(GError) unstored = NULL;
    /* Not passed on as a refusal, which a step that shows as made would excuse. */
    if ((problem == NULL || metastore_error_is_exception(problem)) &&
        !statistics_restore(applier, statistics, &unstored))
        return error_set(error, SKEP_UNAVAILABLE, "a table's statistics are not yet back: %s",
                         unstored->message);
    return problem == NULL || error_pass_on(error, &problem);
}

static gboolean revises_columns(GBytes *before, GBytes *after)
{
    g_autoptr(Value) old = image_open(before);
    g_autoptr(Value) new = image_open(after);
    return table_columns_are_revised(old, new);
}

static gboolean store_columns(const Applier *applier, const Action *action, GError **error)
{
    return alter_columns(applier->metastore, action->step->before.key, action->source,
                         table_to_store(action, translation_of(applier->metastore, action->source)),
                         error);
}

static gboolean update_table(const Applier *applier, const Action *action, GError **error)
{
    if (metastore_can(applier->metastore, CAN_REVISE_STATISTICS) &&
        revises_columns(action->source, action->wanted))
        return keeping_statistics(applier, action, store_columns, error);
    return store_columns(applier, action, error);
}

static GBytes *with_columns_of(GBytes *image, GBytes *other)
{
    g_autoptr(Value) table = image_open(image);
    g_autoptr(Value) giver = image_open(other);
    if (value_field(table, TABLE_STORAGE) != NULL)
        value_set(value_field(table, TABLE_STORAGE), STORAGE_COLUMNS,
                  value_copy(table_columns(giver)));
    return image_make(SKEP_OBJECT_TABLE, table);
}

/* Columns that may be refused go first, since the call that moves files cannot be a view's. */
static gboolean rename_with_columns(const Applier *applier, const Action *action, GError **error)
{
    const Side *old = &action->step->before;
    g_autoptr(GBytes) halfway = NULL;
    Action rename = *action;
    if (revises_columns(action->source, action->wanted)) {
        rename.source = halfway = with_columns_of(action->source, action->wanted);
        Step update = {.before = *old, .after = {old->key, halfway, NULL}};
        if (!update_table(applier, &(Action){&update, action->source, action->source, halfway},
                          error))
            return FALSE;
        metastore_forget(applier->metastore);
    }
    /* A rename can lose the statistics. An origin that gives an owner's type has kept them. */
    g_autoptr(Value) table = image_outline(SKEP_OBJECT_TABLE, action->step->after.image);
    return value_field(table, TABLE_OWNER_TYPE) != NULL
               ? keeping_statistics(applier, &rename, rename_table, error)
               : rename_table(applier, &rename, error);
}

GBytes *table_before_first_call(const Applier *applier, const Action *action)
{
    const Step *step = action->step;
    g_autoptr(GBytes) resumed = table_image_resumed(applier->metastore, action->source);
    if (resumed == NULL || !step_renames(step) ||
        !revises_columns(step->before.image, step->after.image))
        return g_steal_pointer(&resumed);
    g_autoptr(GBytes) halfway = with_columns_of(resumed, step->after.image);
    return image_matches(SKEP_OBJECT_TABLE, resumed, halfway)
               ? with_columns_of(resumed, step->before.image)
               : g_steal_pointer(&resumed);
}

static gboolean drop_index(const Applier *applier, const Key *key, GBytes *image, Files files,
                           GError **error)
{
    g_autoptr(Value) index = image_open(image);
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    gboolean delete_data = FALSE;
    if (index_table_name(index, key->database, &database, &table) &&
        !files_may_delete_table(applier, files, (Key){SKEP_OBJECT_TABLE, database, .table = table},
                                &delete_data, error))
        return FALSE;
    return metastore_drop_index(applier->metastore, key, files_drop_flags(files, delete_data),
                                error);
}

/* Left to drop_table, they would lose their files whatever it is told. */
static gboolean drop_indexes(const Applier *applier, const Step *step, GError **error)
{
    g_autoptr(ObjectSet) objects =
        read_object_with(applier->metastore, step->before.key, PART_INDEXES, error);
    if (objects == NULL)
        return FALSE;
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (key->kind == SKEP_OBJECT_INDEX &&
            !drop_index(applier, key, g_tree_node_value(node), step->files, error))
            return FALSE;
    }
    return TRUE;
}

static void note_dropped(const Applier *applier, const Action *action, gboolean is_deleted)
{
    g_autoptr(Value) table = image_outline(SKEP_OBJECT_TABLE, action->source);
    /* A leftover's step is Skep's own, and so names no zones. */
    gboolean is_agreed = action->step->before.zones != NULL;
    if (is_deleted || (is_agreed && table_is_external(table) && !table_has_pointer(table)))
        folder_actions_note_step(applier, is_deleted ? FOLDER_DELETE : FOLDER_LEAVE, action->step,
                                 action->source);
}

static gboolean drop_table(const Applier *applier, const Action *action, GError **error)
{
    const Step *step = action->step;
    const Key *key = step->before.key;
    gboolean delete_data = FALSE;
    if (!drop_indexes(applier, step, error) ||
        !files_may_delete_table(applier, step->files, *key, &delete_data, error) ||
        (delete_data && !interim_begin_for_drop(applier->metastore, key, error)))
        return FALSE;
    if (metastore_drop_table(applier->metastore, NULL, key,
                             files_drop_flags(step->files, delete_data), error)) {
        note_dropped(applier, action, delete_data);
        return TRUE;
    }
    interim_end(applier->metastore, key, NULL);
    return FALSE;
}

/* A late call may have made a view into a table with other keys, which only a view can change. */
static gboolean allow_new_partition_keys(const Applier *applier, const Action *action,
                                         GError **error)
{
    if (applier->rules != NULL)
        return TRUE;
    const Key *key = action->step->before.key;
    g_autoptr(Value) wanted = image_open(action->wanted);
    g_autoptr(Value) table = image_to_object(key, action->source);
    if (!table_has_type(wanted, TABLE_TYPE_VIEW) || table_has_type(table, TABLE_TYPE_VIEW) ||
        value_compare(value_field(table, TABLE_PARTITION_KEYS),
                      value_field(wanted, TABLE_PARTITION_KEYS)) == 0)
        return TRUE;
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_VIEW);
    return metastore_alter_table(applier->metastore, key, g_steal_pointer(&table), error);
}

static gboolean change_table(const Applier *applier, const Action *action, GError **error)
{
    /* An earlier try may have left it suspended, and a repair then finds it so. */
    const Step *step = action->step;
    g_autoptr(GBytes) source = table_image_resumed(applier->metastore, action->source);
    g_autoptr(GBytes) before = table_image_resumed(applier->metastore, step->before.image);
    g_autoptr(GBytes) wanted = source != action->source
                                   ? image_merge(source, before, step->after.image)
                                   : g_bytes_ref(action->wanted);
    Action resumed = {step, source, action->target, wanted};
    Actor alter = step_renames(step) ? rename_with_columns : update_table;
    if (source == action->source)
        return alter(applier, &resumed, error);
    g_autoptr(GError) problem = NULL;
    return alter(applier, &resumed, &problem) ||
           alter_resume_after(applier->metastore, step->before.key, source, problem, error);
}

gboolean act_on_table(const Applier *applier, const Action *action, GError **error)
{
    if (action->wanted == NULL)
        return drop_table(applier, action, error);
    if (action->source != NULL)
        return allow_new_partition_keys(applier, action, error) &&
               change_table(applier, action, error);
    if (action->target == NULL)
        return create_table(applier, action, error);
    return metastore_alter_table(
        applier->metastore, action->step->after.key,
        table_to_store(action, translation_of(applier->metastore, action->target)), error);
}

gboolean table_is_placeholder(GBytes *image)
{
    g_autoptr(Value) table = image_open(image);
    return table_has_type(table, TABLE_TYPE_VIEW) && table_parameter(table, PLACEHOLDER) != NULL;
}

/* The call must create the index's table. A view stands in, until that table's own step. */
static gboolean add_index(const Applier *applier, const Action *action, GError **error)
{
    g_autoptr(Value) index = action_object(action);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (!index_table_name(index, action->step->after.key->database, &database, &name))
        return error_set(error, SKEP_CONFLICT, "the index names no table");
    Value *storage = value_copy(value_field(index, INDEX_STORAGE));
    Value *view = table_new(database, name, TABLE_TYPE_VIEW, storage, NULL);
    value_put_text(table_parameters_to_change(view), PLACEHOLDER, "true");
    return metastore_add_index(applier->metastore, g_steal_pointer(&index), view, error);
}

gboolean act_on_index(const Applier *applier, const Action *action, GError **error)
{
    const Key *key = step_key(action->step);
    if (action->wanted == NULL)
        return drop_index(applier, key, action->source, action->step->files, error);
    if (action->target == NULL)
        return add_index(applier, action, error);
    return metastore_alter_index(applier->metastore, key, action_object(action), error);
}
