/* Follows each folder from the first reading to the second, and lists those that the write names.
 */
#include "work/origin/file_steps.h"

#include "files/difference.h"
#include "files/left_behind.h"
#include "files/upgrade.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/path.h"
#include "match/zones.h"
#include "work/write_set.h"

enum { FEW_FOLDERS = 100 }; /* A client may be kept waiting for a listing of each. */

typedef struct {
    const WriteWork *work;
    Mirror mirror;
    GTree *before, *after; /* Of Folder. */
    GTree *steps_from;     /* A key of the first reading to its Step. */
    GTree *earlier;        /* A key of the second reading to its Folder in the first. */
    FileSteps *found;
} Finder;

static const Step *table_step_of(const Finder *finder, const Key *key)
{
    Key table = key_of_table(key);
    return g_tree_lookup(finder->steps_from, &table);
}

static Key key_afterwards(const Finder *finder, const Key *key)
{
    const Step *own = g_tree_lookup(finder->steps_from, key);
    const Step *table = table_step_of(finder, key);
    if (own != NULL && own->after.key != NULL)
        return *own->after.key;
    return table != NULL && table->after.key != NULL ? key_under_table(key, table->after.key)
                                                     : *key;
}

/* What follows the folder of its table in the path of a partition's, or NULL. */
static const char *below_table(GTree *folders, const Folder *folder)
{
    Key key = key_of_table(folder->key);
    const Folder *table =
        folder->key->kind == SKEP_OBJECT_PARTITION ? g_tree_lookup(folders, &key) : NULL;
    return table != NULL ? path_below_as_spelt(table->path, folder->path) : NULL;
}

static gboolean is_gone(const Finder *finder, const Folder *folder)
{
    g_autofree char *location =
        mirror_locate(&finder->mirror, finder->work->base.zone, folder->path);
    gboolean is_there = TRUE;
    return storage_list(finder->mirror.host->storage, location, NULL, NULL, &is_there, NULL) &&
           !is_there;
}

/* A dropped database's folder takes along the external tables that lie in it. */
static gboolean went_with_database(const Finder *finder, const Folder *folder)
{
    Key key = key_of_database(folder->key);
    const Step *database = g_tree_lookup(finder->steps_from, &key);
    return database != NULL && database->after.key == NULL &&
           finder->work->base.progress.before->effects->removal != FILES_KEPT &&
           is_gone(finder, folder);
}

static gboolean has_asked_to_delete(const WriteWork *work, const Key *key)
{
    const Request *request = work->submission != NULL ? work->submission->request : NULL;
    if (request == NULL || request->method->operation != OPERATION_DROP_TABLE ||
        !request_flag(request, request->method->delete_data) || !write_was_accepted(work))
        return FALSE;
    const NamedObject *table = request->subjects->pdata[0];
    return g_strcmp0(table->database, key->database) == 0 &&
           g_strcmp0(table->name, key->table) == 0;
}

/* Where a late call may have made the drop, the change does not say whether it deleted the files.
 */
static gboolean went_in_doubt(const Finder *finder, const Folder *folder)
{
    return finder->work->base.in_doubt->len > 0 && folder->is_managed &&
           (has_asked_to_delete(finder->work, folder->key) || is_gone(finder, folder));
}

static void note_gone(const Finder *finder, const Folder *folder)
{
    const Step *table = table_step_of(finder, folder->key);
    gboolean is_table_gone = table != NULL && table->after.key == NULL;
    if (is_table_gone && below_table(finder->before, folder) != NULL)
        return;
    const Step *step = is_table_gone ? table : g_tree_lookup(finder->steps_from, folder->key);
    gboolean is_asked =
        step != NULL && (step->files == FILES_DELETED || step->files == FILES_PURGED);
    /* Once its client has the answer, what is left could be a new object's. */
    gboolean is_quick =
        folder->key->kind == SKEP_OBJECT_TABLE || g_tree_nnodes(finder->before) <= FEW_FOLDERS;
    if (is_asked && is_quick && finder->work->submission != NULL)
        left_behind_clear(&finder->mirror, folder, FALSE, NULL);
    gboolean is_deleted =
        is_asked || went_with_database(finder, folder) || went_in_doubt(finder, folder);
    g_ptr_array_add(finder->found,
                    file_step_new(folder, is_deleted ? STEP_DELETES : STEP_ABANDONS));
}

/* Hive's client drops the tables first, and leaves the files of external ones to this call. */
static void note_database_gone(const Finder *finder, const Step *step)
{
    const Work *work = &finder->work->base;
    const Key *key = step->before.key;
    if (step->files != FILES_DELETED || key->kind != SKEP_OBJECT_DATABASE)
        return;
    g_autoptr(Value) database = object_set_open(work->progress.before->objects, *key);
    g_autofree char *path =
        folder_path_of(work->rules, work->zone, value_field_text(database, DATABASE_LOCATION));
    const Folder folder = {(Key *)key, path, step->before.zones, .is_parent = TRUE};
    if (path != NULL)
        g_ptr_array_add(finder->found, file_step_new(&folder, STEP_DELETES));
}

/* Whether the metastore has moved it, alone or with its table. */
static gboolean note_move(const Finder *finder, const Folder *from, const Folder *to)
{
    const Step *own = g_tree_lookup(finder->steps_from, from->key);
    const Step *table = table_step_of(finder, from->key);
    const char *within = below_table(finder->before, from);
    if (table != NULL && table->files == FILES_MOVED && within != NULL &&
        g_strcmp0(within, below_table(finder->after, to)) == 0)
        return TRUE;
    if (own == NULL || own->files != FILES_MOVED)
        return FALSE;
    FileStep *step = file_step_new(to, 0);
    step->moved_from = g_strdup(from->path);
    g_free(step->folder.zones);
    step->folder.zones = zones_intersection(from->zones, to->zones);
    g_ptr_array_add(finder->found, step);
    return TRUE;
}

static void find_difference(const Finder *finder, Folder folder, guint flags)
{
    /* Only a table that is made now can be sure that other files in its folder are leftovers. */
    folder.is_managed &=
        g_tree_lookup(finder->work->base.progress.before->objects, folder.key) == NULL &&
        g_tree_lookup(finder->earlier, folder.key) == NULL;
    FileStep *step = NULL;
    /* If that fails, the scan brings the files. A new folder needs its index, and no leftovers. */
    gboolean starts_empty = folder.is_managed && folder.key->kind == SKEP_OBJECT_TABLE;
    if (!difference_find(&finder->mirror, &folder, flags, &step, NULL, NULL) &&
        (flags & STEP_IS_NEW) != 0)
        step = file_step_new(&folder, starts_empty ? flags : STEP_IS_UNLISTED);
    if (step != NULL)
        g_ptr_array_add(finder->found, step);
}

/* A write that reads all of a table's partitions seldom has new files for any. */
static gboolean is_named(const Finder *finder, const Key *key)
{
    const Submission *submission = finder->work->submission;
    Key table = key_of_table(key);
    const Selector *selector = g_tree_lookup(finder->work->base.progress.before->read_set, &table);
    return key->kind == SKEP_OBJECT_TABLE || submission == NULL ||
           submission->request->method->operation == OPERATION_TRUNCATE ||
           (selector != NULL && g_tree_lookup_node(selector->partitions, key->partition) != NULL);
}

static void follow(const Finder *finder, const Folder *now)
{
    const Folder *earlier = g_tree_lookup(finder->earlier, now->key);
    gboolean is_in_place = earlier != NULL && g_str_equal(earlier->path, now->path);
    gboolean is_moved = earlier != NULL && !is_in_place && note_move(finder, earlier, now);
    if (earlier != NULL && !is_in_place && !is_moved && !earlier->is_parent)
        g_ptr_array_add(finder->found, file_step_new(earlier, STEP_ABANDONS));
    const Step *own = g_tree_lookup(finder->steps_from, now->key);
    if (own != NULL && own->files == FILES_EMPTIED)
        left_behind_by_truncation(&finder->mirror, now, NULL);
    if (!(is_in_place || is_moved) || !g_str_equal(earlier->zones, now->zones))
        find_difference(finder, *now, STEP_IS_WHOLE | STEP_IS_NEW);
    else if (is_in_place && is_named(finder, now->key))
        find_difference(finder, *now, 0);
}

FileSteps *write_find_file_steps(const WriteWork *work, ObjectSet *after, const Change *change)
{
    const Work *base = &work->base;
    const Mirror mirror = work_mirror(base);
    upgrade_note_moves(&mirror, change);
    if (!mirror_is_on(&base->runtime->host, base->rules))
        return file_steps_new();
    g_autoptr(GTree) old = folders_find(base->rules, base->zone, base->progress.before->objects);
    g_autoptr(GTree) new = folders_find(base->rules, base->zone, after);
    g_autoptr(GTree) steps_from = key_tree_new(NULL);
    g_autoptr(GTree) earlier = key_tree_new(NULL);
    g_autoptr(FileSteps) found = file_steps_new();
    const Finder finder = {work, mirror, old, new, steps_from, earlier, found};
    FOR_EACH (Step, step, change) {
        if (step->before.key != NULL)
            g_tree_insert(steps_from, key_ref(step->before.key), step);
    }
    FOR_EACH_NODE (node, old) {
        Folder *folder = g_tree_node_value(node);
        Key key = key_afterwards(&finder, folder->key);
        const Folder *now = g_tree_lookup(new, &key);
        if (now != NULL)
            g_tree_insert(earlier, key_ref(now->key), folder);
        else
            note_gone(&finder, folder);
    }
    FOR_EACH_NODE (node, new)
        follow(&finder, g_tree_node_value(node));
    FOR_EACH (const Step, step, change)
        note_database_gone(&finder, step);
    return g_steal_pointer(&found);
}

/* `names` is the set of partitions that the call names, or NULL for all. */
static gboolean is_truncated(GHashTable *names, const Key *key, GBytes *image)
{
    if (key->kind == SKEP_OBJECT_TABLE) {
        g_autoptr(Value) table = image_outline(key->kind, image);
        return names == NULL && value_count(value_field(table, TABLE_PARTITION_KEYS)) == 0;
    }
    return key->kind == SKEP_OBJECT_PARTITION &&
           (names == NULL || g_hash_table_contains(names, key->partition));
}

static GHashTable *find_partition_names(const Request *request)
{
    const Value *list = request_value(request, request->method->subject.names);
    if (list == NULL)
        return NULL;
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_VALUE (name, list)
        g_hash_table_add(names, (gpointer)(value_text(name) ?: ""));
    return names;
}

GTree *write_find_emptied(const WriteWork *work, ObjectSet *after)
{
    const Request *request = work->submission != NULL ? work->submission->request : NULL;
    if (request == NULL || request->method->operation != OPERATION_TRUNCATE ||
        work->base.rules->format < FORMAT_2 || !write_was_accepted(work) ||
        request_context_is_true(request, "truncateSkipDataDeletion"))
        return NULL;
    Key table = request_table(request);
    g_autoptr(GHashTable) names = find_partition_names(request);
    GTree *emptied = key_tree_new(NULL);
    FOR_EACH_NODE (node, after) {
        Key *key = g_tree_node_key(node);
        if (key_contains(&table, key) && is_truncated(names, key, g_tree_node_value(node)))
            g_tree_insert(emptied, key_ref(key), key);
    }
    return emptied;
}
