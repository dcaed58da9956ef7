/* Turns a change's steps into requests for skep_host.fetch_files. */
#include "work/file_copy.h"

#include "apply/marks.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "match/edit.h"
#include "match/path.h"
#include "metastore/reader.h"

typedef enum { NEED_FILES, NEED_RENEWAL, NEED_MOVES } Need;

/* A rename moves the zone's own files, which a copy into the new place would prevent. */
static gboolean has_need(const Step *step, Need need)
{
    const Key *key = step->after.key;
    if (key == NULL || (key->kind != SKEP_OBJECT_TABLE && key->kind != SKEP_OBJECT_PARTITION))
        return FALSE;
    if (step_renames(step) || need == NEED_MOVES)
        return step_renames(step) && need == NEED_MOVES && step->files == FILES_MOVED;
    if (need == NEED_RENEWAL && step->before.key != NULL)
        return FALSE;
    if (key->kind == SKEP_OBJECT_PARTITION || step->files == FILES_WRITTEN)
        return TRUE;
    g_autoptr(Value) table = image_outline(key->kind, step->after.image);
    return !table_has_type(table, TABLE_TYPE_VIEW) &&
           (need == NEED_RENEWAL || value_count(value_field(table, TABLE_PARTITION_KEYS)) == 0);
}

static gboolean renames_a_table(const Change *change)
{
    FOR_EACH (const Step, step, change) {
        if (step_key(step)->kind == SKEP_OBJECT_TABLE && step_renames(step))
            return TRUE;
    }
    return FALSE;
}

/* Where an object's files lie: within their table's folder, or else in a folder of their own. */
typedef struct {
    char *folder;
    char *part; /* A path within it, or "" for all of it. */
} FileLocation;

static void file_location_clear(const FileLocation *where)
{
    g_free(where->folder);
    g_free(where->part);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileLocation, file_location_clear)

/* Normalized and unwrapped, with its root spelt as the rule spells it. */
static char *folder_of(const Work *work, skep_object_kind kind, const Value *object)
{
    const char *zone = work->zone;
    const char *location = object_data_location(kind, object);
    g_autofree char *wrapped = nested_path_unwrap(location);
    char *archive = wrapped != NULL ? strstr(wrapped, ".har/") : NULL;
    if (archive != NULL) /* What follows is within its files. */
        archive[strlen(".har")] = '\0';
    g_autofree char *folder = ruleset_map_path(work->rules, zone, zone, wrapped ?: location);
    return path_normalize(folder ?: location);
}

/* Leaves `where` empty if the object has no location. */
static gboolean locate_files(Work *work, Metastore *metastore, const Side *side,
                             FileLocation *where)
{
    g_autoptr(Value) object = image_outline(side->key->kind, side->image);
    g_autofree char *location = folder_of(work, side->key->kind, object);
    g_autoptr(Value) table = NULL;
    if (location == NULL)
        return TRUE;
    if (side->key->kind == SKEP_OBJECT_PARTITION &&
        !read_object(metastore, key_of_table(side->key), &table, &work->error))
        return FALSE;
    g_autofree char *folder = folder_of(work, SKEP_OBJECT_TABLE, table);
    const char *part = folder != NULL ? path_below(folder, location) : NULL;
    *where = (FileLocation){g_strdup(part != NULL ? folder : location), g_strdup(part ?: "")};
    return TRUE;
}

/* NULL unless that folder's files are copied. */
static const PathRule *rule_that_copies(const Work *work, const char *folder)
{
    const char *zone = work->zone;
    const PathRule *rule = folder != NULL ? ruleset_covering(work->rules, zone, folder) : NULL;
    return rule != NULL && rule->copies_files && g_tree_lookup(rule->roots, work->origin) != NULL &&
                   ruleset_is_private(work->rules, zone, folder)
               ? rule
               : NULL;
}

static json_t *below_root(const Work *work, const PathRule *rule, const char *folder)
{
    return json_text(path_below(g_tree_lookup(rule->roots, work->zone), folder));
}

/* Lends the request that `wanted` has under `name`, which it makes if there is none. */
static json_t *request_for(const Work *work, json_t *wanted, const char *name, const PathRule *rule,
                           const char *folder, const Key *key)
{
    if (json_object_get(wanted, name) == NULL)
        json_object_set_new(wanted, name,
                            json_pack("{s:s, s:O, s:o, s:I, s:[]}", "zone", work->origin, "rule",
                                      document_find(work->rules, rule->identity), "path",
                                      below_root(work, rule, folder), "position",
                                      (json_int_t)work->agreed_at, "tables"));
    json_t *request = json_object_get(wanted, name);
    json_t *tables = json_object_get(request, "tables");
    g_autoptr(json_t) table = json_pack("{s:o, s:o}", "dbName", json_text(key->database),
                                        "tableName", json_text(key->table));
    if (!json_equal(table, json_array_get(tables, json_array_size(tables) - 1)))
        json_array_append(tables, table);
    return request;
}

static gboolean want_files(Work *work, Metastore *metastore, const Step *step, json_t *wanted)
{
    g_auto(FileLocation) where = {0};
    if (!locate_files(work, metastore, &step->after, &where))
        return FALSE;
    const PathRule *rule = rule_that_copies(work, where.folder);
    if (rule == NULL)
        return TRUE;
    json_t *request = request_for(work, wanted, where.folder, rule, where.folder, step->after.key);
    if (json_object_get(request, "isNew") == NULL)
        json_object_update_new(request, json_pack("{s:b, s:[]}", "isNew", TRUE, "within"));
    if (step->before.key != NULL)
        json_object_set_new(request, "isNew", json_false());
    if (where.part[0] == '\0')
        json_object_del(request, "within");
    else
        json_array_append_new(json_object_get(request, "within"), json_text(where.part));
    return TRUE;
}

static gboolean add_move(Work *work, Metastore *metastore, const Step *step, json_t *wanted)
{
    g_auto(FileLocation) from = {0};
    g_auto(FileLocation) to = {0};
    if (!locate_files(work, metastore, &step->before, &from) ||
        !locate_files(work, metastore, &step->after, &to))
        return FALSE;
    const PathRule *rule = rule_that_copies(work, to.folder);
    if (rule == NULL || rule != rule_that_copies(work, from.folder))
        return TRUE;
    g_autofree char *name = g_strconcat(from.folder, "\n", to.folder, NULL);
    json_t *request = request_for(work, wanted, name, rule, to.folder, step->after.key);
    if (json_object_get(request, "moves") == NULL)
        json_object_update_new(request, json_pack("{s:o, s:[]}", "movedFrom",
                                                  below_root(work, rule, from.folder), "moves"));
    json_array_append_new(
        json_object_get(request, "moves"),
        json_pack("{s:o, s:o}", "from", json_text(from.part), "to", json_text(to.part)));
    return TRUE;
}

/* A move or a repair concerns the copies from every other zone, and not from the origin alone. */
static void add_for_each_zone(json_t *list, json_t *request, const char *own_zone)
{
    const char *zone = NULL;
    json_t *root = NULL;
    json_object_foreach (json_object_get(json_object_get(request, "rule"), "roots"), zone, root) {
        if (g_str_equal(zone, own_zone))
            continue;
        json_t *copy = json_copy(request);
        json_object_set_new(copy, "zone", json_string(zone));
        json_array_append_new(list, copy);
    }
}

/* No file of a diverged object is touched, except by its repair. */
static gboolean is_diverged(const Work *work, const Step *step, Need need)
{
    return need == NEED_FILES && (g_tree_lookup(work->marks, step->after.key) != NULL ||
                                  marks_have_holder(work->marks, step->after.key));
}

static json_t *list_requests(Work *work, Metastore *metastore, const Change *change, Need need)
{
    g_autoptr(json_t) wanted = json_object();
    FOR_EACH (const Step, step, change) {
        if (has_need(step, need) && !is_diverged(work, step, need) &&
            !(need == NEED_MOVES ? add_move : want_files)(work, metastore, step, wanted))
            return NULL;
    }
    json_t *list = json_array();
    const char *name = NULL;
    json_t *request = NULL;
    json_object_foreach (wanted, name, request) {
        if (need == NEED_RENEWAL)
            json_object_set_new(request, "isRepair", json_true());
        if (need == NEED_FILES)
            json_array_append(list, request);
        else
            add_for_each_zone(list, request, work->zone);
    }
    return list;
}

gboolean file_copy_poll(Work *work, FileRequests *files)
{
    const skep_host *host = &work->runtime->host;
    if (files->pending == NULL)
        return TRUE;
    work->awaits_files = host->fetch_files(host->context, work->claim, files->pending) != SKEP_OK;
    if (work->awaits_files)
        return error_set(&work->error, SKEP_UNAVAILABLE, "its files have not arrived");
    g_clear_pointer(&files->pending, g_free);
    return TRUE;
}

/* Asks only once, and notes that in `has_asked`. */
static gboolean ask(Work *work, FileRequests *files, Metastore *metastore, const Change *change,
                    Need need, gboolean *has_asked)
{
    if (work->runtime->host.fetch_files == NULL || *has_asked || !ruleset_copies_files(work->rules))
        return TRUE;
    g_autoptr(json_t) requests = list_requests(work, metastore, change, need);
    if (json_array_size(requests) == 0)
        return requests != NULL;
    files->pending = json_to_text(requests);
    *has_asked = TRUE;
    return file_copy_poll(work, files);
}

gboolean file_copy_await(Work *work, FileRequests *files, Metastore *metastore,
                         const Change *change)
{
    return work->progress.stage == STAGE_APPLYING || renames_a_table(change) ||
           ask(work, files, metastore, change, NEED_FILES, &files->has_asked);
}

gboolean file_copy_await_again(Work *work, FileRequests *files, Metastore *metastore,
                               const Change *change)
{
    files->has_asked = FALSE;
    return ask(work, files, metastore, change, NEED_FILES, &files->has_asked);
}

gboolean file_copy_note_repair(Work *work, FileRequests *files, Metastore *metastore,
                               const Change *repair)
{
    return work->progress.stage == STAGE_APPLYING ||
           ask(work, files, metastore, repair, NEED_RENEWAL, &files->has_asked);
}

gboolean file_copy_note_moves(Work *work, FileRequests *files, Metastore *metastore,
                              const Change *change)
{
    return ask(work, files, metastore, change, NEED_MOVES, &files->has_told_of_moves);
}
