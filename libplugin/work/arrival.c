#include "work/arrival.h"

#include "hive/ids.h"
#include "hive/table.h"
#include "match/document.h"
#include "match/path.h"
#include "metastore/reader.h"

/* A rename moves the zone's own files, which a copy into the new place would prevent. */
static char *location_to_fill(const Step *step, gboolean is_repair)
{
    const Key *key = step->after.key;
    if (key == NULL || step_renames(step) || (is_repair && step->before.key != NULL) ||
        (key->kind != SKEP_OBJECT_TABLE && key->kind != SKEP_OBJECT_PARTITION))
        return NULL;
    g_autoptr(Value) object = image_open(step->after.image);
    gboolean has_own_files =
        key->kind == SKEP_OBJECT_PARTITION || step->files == FILES_WRITTEN ||
        (!table_has_type(object, TABLE_TYPE_VIEW) &&
         (is_repair || value_count(value_field(object, TABLE_PARTITION_KEYS)) == 0));
    return has_own_files ? path_normalize(object_data_location(key->kind, object)) : NULL;
}

static gboolean renames_a_table(const Change *change)
{
    FOR_EACH (const Step, step, change) {
        if (step_key(step)->kind == SKEP_OBJECT_TABLE && step_renames(step))
            return TRUE;
    }
    return FALSE;
}

/* `wanted` has a request for each folder. `part` is a path within it, or "" for all of it. */
static void want(const Work *work, json_t *wanted, const char *folder, const char *part,
                 const Step *step)
{
    const char *zone = work->site->host.zone;
    const PathRule *rule = ruleset_covering(work->rules, zone, folder);
    if (rule == NULL || !rule->copies_files || g_tree_lookup(rule->roots, work->origin) == NULL ||
        !ruleset_is_private(work->rules, zone, folder))
        return;
    if (json_object_get(wanted, folder) == NULL)
        json_object_set_new(
            wanted, folder,
            json_pack("{s:s, s:O, s:o, s:I, s:b, s:[], s:[]}", "zone", work->origin, "rule",
                      document_find(work->rules, rule->identity), "path",
                      json_text(path_below(g_tree_lookup(rule->roots, zone), folder)), "position",
                      (json_int_t)work->agreed_at, "isNew", TRUE, "within", "tables"));
    json_t *request = json_object_get(wanted, folder);
    json_t *tables = json_object_get(request, "tables");
    g_autoptr(json_t) table =
        json_pack("{s:o, s:o}", "dbName", json_text(step->after.key->database), "tableName",
                  json_text(step->after.key->table));
    if (!json_equal(table, json_array_get(tables, json_array_size(tables) - 1)))
        json_array_append(tables, table);
    if (step->before.key != NULL)
        json_object_set_new(request, "isNew", json_false());
    if (part[0] == '\0')
        json_object_del(request, "within");
    else
        json_array_append_new(json_object_get(request, "within"), json_text(part));
}

/* Any zone may think that this one has deleted the files. */
static void add_for_each_zone(json_t *list, const json_t *request, const char *own_zone)
{
    const char *zone = NULL;
    json_t *root = NULL;
    json_object_foreach (json_object_get(json_object_get(request, "rule"), "roots"), zone, root) {
        if (g_str_equal(zone, own_zone))
            continue;
        json_t *copy = json_copy((json_t *)request);
        json_object_update_new(copy, json_pack("{s:s, s:b}", "zone", zone, "isRepair", TRUE));
        json_array_append_new(list, copy);
    }
}

static json_t *list_wanted(Work *work, Metastore *metastore, const Change *change,
                           gboolean is_repair)
{
    g_autoptr(json_t) wanted = json_object();
    FOR_EACH (const Step, step, change) {
        g_autofree char *location = location_to_fill(step, is_repair);
        g_autoptr(Value) table = NULL;
        if (location == NULL)
            continue;
        if (step->after.key->kind == SKEP_OBJECT_PARTITION &&
            !read_object(metastore, key_of_table(step->after.key), &table, &work->error))
            return NULL;
        g_autofree char *folder = path_normalize(object_data_location(SKEP_OBJECT_TABLE, table));
        const char *part = folder != NULL ? path_below(folder, location) : NULL;
        want(work, wanted, part != NULL ? folder : location, part != NULL ? part : "", step);
    }
    json_t *list = json_array();
    const char *folder = NULL;
    json_t *request = NULL;
    json_object_foreach (wanted, folder, request) {
        if (is_repair)
            add_for_each_zone(list, request, work->site->host.zone);
        else
            json_array_append(list, request);
    }
    return list;
}

gboolean work_poll_files(Work *work)
{
    const skep_host *host = &work->site->host;
    if (work->wanted_files == NULL)
        return TRUE;
    work->awaits_files =
        host->fetch_files(host->context, work->claim, work->wanted_files) != SKEP_OK;
    if (work->awaits_files)
        return error_set(&work->error, SKEP_UNAVAILABLE, "its files have not arrived");
    g_clear_pointer(&work->wanted_files, g_free);
    return TRUE;
}

static gboolean ask_for_files(Work *work, Metastore *metastore, const Change *change,
                              gboolean is_repair)
{
    if (work->site->host.fetch_files == NULL || work->has_asked_for_files ||
        work->progress.stage == STAGE_APPLYING || !ruleset_copies_files(work->rules) ||
        renames_a_table(change))
        return TRUE;
    g_autoptr(json_t) wanted = list_wanted(work, metastore, change, is_repair);
    if (json_array_size(wanted) == 0)
        return wanted != NULL;
    work->wanted_files = json_to_text(wanted);
    work->has_asked_for_files = TRUE;
    return work_poll_files(work);
}

gboolean work_await_files(Work *work, Metastore *metastore, const Change *change)
{
    return ask_for_files(work, metastore, change, FALSE);
}

gboolean work_renew_files(Work *work, Metastore *metastore, const Change *repair)
{
    return ask_for_files(work, metastore, repair, TRUE);
}
