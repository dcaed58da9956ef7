/* Plans which folders a drop may delete, deletes them, and says so in the change. */
#include "work/origin/file_guard.h"

#include <string.h>

#include "apply/folders.h"
#include "hive/ids.h"
#include "hive/purge.h"
#include "hive/table.h"
#include "match/path.h"
#include "match/zones.h"
#include "metastore/reader.h"
#include "work/origin/foreign_folders.h"
#include "work/write_set.h"

/* Effects.file_guard, which is stored. */
enum {
    GUARD_TABLES = 1,
    GUARD_DATABASE,
    GUARD_TO_DELETE,
    GUARD_TO_REMOVE_IF_EMPTY, /* The database's folders. Its location is the last. */
};
enum { SPARED_KEY = 1, SPARED_FOR_ZONES };

typedef struct {
    WriteWork *work;
    ObjectSet *reading;
    ForeignFolders found;
    Value *database_folders; /* Of the database that is being dropped, if one is. */
    Value *spared;
    Value *to_delete;
} Guard;

static void guard_clear(Guard *guard)
{
    foreign_folders_clear(&guard->found);
    value_free(guard->database_folders);
    value_free(guard->spared);
    value_free(guard->to_delete);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Guard, guard_clear)

static gboolean lies_in_any(const Value *folders, const char *path)
{
    FOR_EACH_VALUE (folder, folders) {
        if (path_below(value_text(folder), path) != NULL)
            return TRUE;
    }
    return FALSE;
}

static gboolean is_in_any_of(const ForeignFolder *foreign, const Value *folders)
{
    FOR_EACH_VALUE (folder, folders) {
        if (path_overlaps(value_text(folder), foreign->folder))
            return TRUE;
    }
    return FALSE;
}

static const ForeignFolder *find_foreign(const Guard *guard, const Value *folders)
{
    FOR_EACH (const ForeignFolder, foreign, guard->found.all) {
        if (is_in_any_of(foreign, folders))
            return foreign;
    }
    return NULL;
}

/* The table's folder and those of its partitions outside it: all, or those in the database's. */
static Value *list_folders(const Guard *guard, const Key *table, gboolean wants_all)
{
    Value *folders = value_new_list(T_STRING);
    g_autofree char *own =
        folder_of_image(&guard->work->base, table, g_tree_lookup(guard->reading, table));
    for (GTreeNode *node = g_tree_lower_bound(guard->reading, table);
         node != NULL && key_contains(table, g_tree_node_key(node));
         node = g_tree_node_next(node)) {
        const Key *key = g_tree_node_key(node);
        g_autofree char *folder = folder_of_image(&guard->work->base, key, g_tree_node_value(node));
        if (folder == NULL || (!wants_all && !lies_in_any(guard->database_folders, folder)))
            continue;
        if (key->kind == SKEP_OBJECT_TABLE || own == NULL || path_below(own, folder) == NULL)
            value_append(folders, value_new_string(folder));
    }
    return folders;
}

static void spare_table(const Guard *guard, const Key *table, const Value *folders,
                        const ForeignFolder *first)
{
    g_autofree char *zones = g_strdup(ZONES_NONE);
    FOR_EACH (const ForeignFolder, foreign, guard->found.all) {
        if (!key_equal(foreign->table, table) || !is_in_any_of(foreign, folders))
            continue;
        g_autofree char *fewer = zones;
        zones = zones_union(fewer, foreign->zone);
    }
    value_append(guard->spared, fields("vs", key_encode(table), zones));
    g_autofree char *ours = key_describe(table);
    g_autofree char *theirs = key_describe(first->table);
    work_log(&guard->work->base, SKEP_LOG_WARNING,
             "no files of %s are deleted, since zone %s has files of its own %s at %s", ours,
             first->zone, theirs, first->folder);
}

static void judge_dropped_table(const Guard *guard, const Key *table)
{
    g_autoptr(Value) object = object_set_open(guard->reading, *table);
    g_autoptr(Value) folders = list_folders(guard, table, !table_keeps_files(object));
    const ForeignFolder *foreign = find_foreign(guard, folders);
    if (foreign != NULL) {
        spare_table(guard, table, folders, foreign);
        return;
    }
    FOR_EACH_VALUE (folder, folders)
        value_append(guard->to_delete, value_copy(folder));
}

static void add_database_folder(const Guard *guard, const char *location)
{
    g_autofree char *folder = folder_spelling(&guard->work->base, location);
    if (folder != NULL)
        value_append(guard->database_folders, value_new_string(folder));
}

static gboolean may_hold_others_files(const Guard *guard, const Key *database)
{
    const Work *work = &guard->work->base;
    FOR_EACH_VALUE (database_folder, guard->database_folders) {
        if (!guard->found.is_complete &&
            !ruleset_is_private(work->rules, work->zone, value_text(database_folder)))
            return TRUE;
    }
    /* Hive 4 also deletes a folder of this name in its managed warehouse, which no call shows. */
    g_autofree char *managed = g_strconcat("/", database->database, ".db/", NULL);
    FOR_EACH (const ForeignFolder, foreign, guard->found.all) {
        if (is_in_any_of(foreign, guard->database_folders) ||
            strstr(foreign->folder, managed) != NULL)
            return TRUE;
    }
    return FALSE;
}

/* Hive's client drops the tables one by one, and leaves external ones' files to the last call. */
static void add_dropped_folders(const Guard *guard)
{
    FOR_EACH_VALUE (dropped, value_field(guard->work->inventories, INVENTORIES_DROPPED)) {
        g_autofree char *folder =
            folder_spelling(&guard->work->base, value_field_text(dropped, DROPPED_FOLDER));
        g_autoptr(Value) alone = value_new_list_of(value_new_string(folder ?: ""));
        if (folder != NULL && lies_in_any(guard->database_folders, folder) &&
            find_foreign(guard, alone) == NULL)
            value_append(guard->to_delete, value_new_string(folder));
    }
}

/* A table may lie at the database's own location, with every other table below it. */
static Value *list_to_delete(const Guard *guard)
{
    Value *folders = value_new_list(T_STRING);
    FOR_EACH_VALUE (folder, guard->to_delete) {
        gboolean holds_database = FALSE;
        FOR_EACH_VALUE (database_folder, guard->database_folders)
            holds_database |= path_below(value_text(folder), value_text(database_folder)) != NULL;
        if (!holds_database)
            value_append(folders, value_copy(folder));
    }
    return folders;
}

static Value *plan_database_drop(const Guard *guard, const Key *key)
{
    g_autoptr(Value) database = object_set_open(guard->reading, *key);
    add_database_folder(guard, value_field_text(database, DATABASE_MANAGED_LOCATION));
    add_database_folder(guard, value_field_text(database, DATABASE_LOCATION));
    if (guard->found.is_complete && guard->found.all->len == 0)
        return NULL;
    /* It is to be refused, but might land late, on a new database of that name. */
    if (value_count(guard->database_folders) == 0)
        return value_new_struct();
    FOR_EACH_NODE (node, guard->reading) {
        const Key *table = g_tree_node_key(node);
        if (table->kind == SKEP_OBJECT_TABLE && key_contains(key, table))
            judge_dropped_table(guard, table);
    }
    if (value_count(guard->spared) == 0 && !may_hold_others_files(guard, key))
        return NULL;
    const Request *request = guard->work->submission->request;
    if (guard->found.is_complete || request_flag(request, request->method->cascade))
        add_dropped_folders(guard);
    return fields("vvvv", value_copy(guard->spared), key_encode(key), list_to_delete(guard),
                  value_copy(guard->database_folders));
}

static gboolean moves_or_empties(const Guard *guard, const Key *table, const Effects *effects)
{
    Operation operation = guard->work->submission->request->method->operation;
    g_autoptr(Value) object = object_set_open(guard->reading, *table);
    if (operation == OPERATION_RENAME_PARTITION)
        return !table_is_external(object);
    if (operation != OPERATION_ALTER_TABLE)
        return TRUE;
    /* The request's own relocation comes before those of the in-doubt records. */
    return effects->relocations->len > 0 &&
           ((const Relocation *)effects->relocations->pdata[0])->moves_files;
}

static gboolean check_not_theirs(const Guard *guard, const Key *table, const Effects *effects)
{
    g_autoptr(Value) folders = list_folders(guard, table, TRUE);
    const ForeignFolder *foreign = find_foreign(guard, folders);
    if (foreign == NULL || !moves_or_empties(guard, table, effects))
        return TRUE;
    g_autofree char *theirs = key_describe(foreign->table);
    return error_set(&guard->work->base.error, SKEP_INVALID,
                     "it would take files from %s, where zone %s has its own %s, which is left "
                     "out or diverged. Drop, move or repair that table first",
                     foreign->folder, foreign->zone, theirs);
}

gboolean file_guard_plan(WriteWork *work, ExpectedState *before)
{
    if (work->inventories == NULL)
        return TRUE;
    const Request *request = work->submission->request;
    Key key = named_object_key(request->subjects->pdata[0]);
    g_auto(Guard) guard = {work,
                           before->objects,
                           foreign_folders_find(work, before->objects),
                           value_new_list(T_STRING),
                           value_new_list(T_STRUCT),
                           value_new_list(T_STRING)};
    Operation operation = request->method->operation;
    if (operation == OPERATION_DROP_DATABASE) {
        before->effects->file_guard = plan_database_drop(&guard, &key);
        return TRUE;
    }
    work->is_held_alike = operation == OPERATION_DROP_PARTITIONS && guard.found.is_complete &&
                          guard.found.all->len == 0;
    if (guard.found.all->len == 0)
        return TRUE;
    if (request->method->delete_data == NULL)
        return check_not_theirs(&guard, &key, before->effects);
    judge_dropped_table(&guard, &key);
    if (value_count(guard.spared) > 0) {
        before->effects->file_guard = fields("v", value_copy(guard.spared));
        before->effects->removal = FILES_KEPT;
    }
    return TRUE;
}

static const Value *saved_guard(const Work *work)
{
    return work->progress.before->effects->file_guard;
}

Submission *file_guard_submission(const WriteWork *work)
{
    if (saved_guard(&work->base) == NULL)
        return submission_ref(work->submission);
    Request *request = request_parse(bytes_view(work->submission->bytes), NULL);
    request_keep_files(request);
    return submission_encode(request, &work->submission->session);
}

/* Like Hive's own, the drop succeeds even if its folders cannot be deleted. */
static gboolean pass_over_refusal(Work *work, const Key *database)
{
    if (!metastore_error_is_exception(work->error))
        return FALSE;
    work_log(work, SKEP_LOG_WARNING, "some folders of database %s may stay: %s", database->database,
             work->error->message);
    g_clear_error(&work->error);
    return TRUE;
}

/* A late call may have dropped the database instead, and may have been one that keeps its files. */
static gboolean may_be_another_calls_drop(const WriteWork *work)
{
    return work->base.progress.before->effects->removal == FILES_KEPT && !write_was_accepted(work);
}

gboolean file_guard_finish(WriteWork *work, Metastore *metastore)
{
    const Value *saved = saved_guard(&work->base);
    g_autoptr(Key) key = key_decode(value_field(saved, GUARD_DATABASE));
    if (key == NULL || work->has_deleted_folders)
        return TRUE;
    g_autoptr(Value) database = NULL;
    if (!read_object(metastore, *key, &database, &work->base.error))
        return FALSE;
    /* Once the claim has ended, other zones may be using the folders again. */
    if (database != NULL || g_atomic_int_get(&work->base.abandoned) != 0 ||
        may_be_another_calls_drop(work))
        return file_guard_abandon(work, metastore);
    const skep_session *session = work->submission != NULL ? &work->submission->session : NULL;
    work->has_deleted_folders =
        folders_delete(metastore, session, key, value_field(saved, GUARD_TO_DELETE),
                       value_field(saved, GUARD_TO_REMOVE_IF_EMPTY), &work->base.error) ||
        pass_over_refusal(&work->base, key);
    return work->has_deleted_folders;
}

gboolean file_guard_abandon(WriteWork *work, Metastore *metastore)
{
    g_autoptr(Key) key = key_decode(value_field(saved_guard(&work->base), GUARD_DATABASE));
    return key == NULL || folders_stop_deleting(metastore, key, &work->base.error) ||
           pass_over_refusal(&work->base, key);
}

/* The zones that have files of their own there get a step of their own, and keep their table. */
static void split_removal(Change *change, Step *step, const char *spared_for)
{
    step->files = FILES_KEPT;
    g_autofree char *keeping = zones_intersection(step->before.zones, spared_for);
    if (strcmp(keeping, ZONES_NONE) == 0)
        return;
    g_autofree char *all = step->before.zones;
    step->before.zones = zones_without(all, keeping);
    change_add(change, (Step){.before = {step->before.key, step->before.image, keeping},
                              .files = FILES_SPARED});
}

void file_guard_amend(const WriteWork *work, Change *change)
{
    FOR_EACH_VALUE (spared, value_field(saved_guard(&work->base), GUARD_TABLES)) {
        g_autoptr(Key) key = key_decode(value_field(spared, SPARED_KEY));
        for (guint i = change->len; i-- > 0;) {
            Step *step = change->pdata[i];
            if (step->after.key == NULL && key_equal(step->before.key, key))
                split_removal(change, step, value_field_text(spared, SPARED_FOR_ZONES));
        }
    }
}
