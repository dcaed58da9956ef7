/* Names and writes a statement's files, makes its call, and watches every zone. */
#include "engines.h"

#include <string.h>

#include "model/call.h"
#include "rows.h"

/* "VERB TABLE [VALUE] +FLAG…", taken apart. */
typedef struct {
    Engines *engines;
    Zone *zone;
    char **words;
    const char *value; /* Of the partition, or NULL. */
    char *folder;
    Deed *deed;
} Job;

static gboolean has_flag(const Job *job, const char *flag)
{
    return g_strv_contains((const char *const *)job->words, flag);
}

static char *choose_path(const Job *job, guint task)
{
    if (has_flag(job, "+spark"))
        return g_strdup_printf("%s/part-%05u-j%03u-c000", job->folder, task,
                               job->engines->last_job);
    char *path = g_strdup_printf("%s/%06u_0", job->folder, task);
    for (guint copy = 1; files_exist(job->zone->model->files, path); copy++) {
        g_free(path);
        path = g_strdup_printf("%s/%06u_0_copy_%u", job->folder, task, copy);
    }
    return path;
}

/* Hive leaves hidden files. Spark deletes the folder, and makes it again. */
static void clear_folder(const Job *job)
{
    Files *files = job->zone->model->files;
    g_autoptr(GPtrArray) paths = visible_files(job->zone, job->folder);
    FOR_EACH (const char, path, paths)
        row_history_remove(job->engines->history, job->deed, path);
    if (has_flag(job, "+spark"))
        files_delete(files, job->folder);
    files_make_directory(files, job->folder);
}

/* NULL `rows` stand for a new one in each file. */
static void write_files(const Job *job, const char *rows)
{
    Engines *engines = job->engines;
    engines->last_job++;
    for (guint task = 0; task < (has_flag(job, "+buckets") ? 2U : 1U); task++) {
        engines->last_row += rows == NULL && !has_flag(job, "+again") ? 1 : 0;
        g_autofree char *row = g_strdup_printf("r%03u", engines->last_row);
        g_autofree char *path = choose_path(job, task);
        row_history_write(engines->history, job->deed, path, rows ?: row);
    }
    g_autofree char *marker = g_strconcat(job->folder, "/_SUCCESS", NULL);
    if (has_flag(job, "+spark"))
        files_write(job->zone->model->files, marker, "");
}

static void change_files(Job *job, const Stored *object)
{
    const char *verb = job->words[0];
    gboolean replaces = object != NULL && !g_str_equal(verb, "insert");
    g_autofree char *rows = g_str_equal(verb, "compact") ? rows_at(job->zone, job->folder) : NULL;
    job->deed = row_history_begin(job->engines->history, job->zone, object,
                                  rows != NULL ? INTENT_COMPACT
                                  : replaces   ? INTENT_OVERWRITE
                                               : INTENT_INSERT);
    if (replaces)
        clear_folder(job);
    if (!g_str_equal(verb, "empty") && g_strcmp0(rows, "") != 0)
        write_files(job, rows);
    zone_has_changed(job->zone);
}

static char *choose_call(const Job *job, const Stored *object)
{
    const char *table = job->words[1];
    if (object == NULL)
        return job->value != NULL ? g_strjoin(" ", "add-partitions", table, job->value, NULL)
                                  : g_strjoin(" ", "create", table, NULL);
    const char *verb = has_flag(job, "+event") ? "announce"
                       : job->value != NULL    ? "alter-partitions"
                                               : "alter";
    return has_flag(job, "+silent") ? NULL : g_strjoin(" ", verb, table, job->value, NULL);
}

/* A missing table or partition is made after its files, as by CREATE TABLE AS SELECT. */
static const ClientWrite *write_rows(Job *job)
{
    const char *table_name = job->words[1];
    g_autofree char *name = g_strjoin("/p=", table_name, job->value, NULL);
    const Stored *table = find_object(job->zone, table_name);
    const Stored *object = find_object(job->zone, name);
    if (table == NULL && job->value != NULL)
        return NULL;
    g_autofree char *folder =
        object != NULL  ? g_strdup(model_location(object->value))
        : table != NULL ? g_strconcat(model_location(table->value), "/p=", job->value, NULL)
                        : g_strconcat(job->zone->model->warehouse, "/sales.db/",
                                      strchr(table_name, '.') + 1, NULL);
    job->folder = folder;
    change_files(job, object);
    g_autofree char *call = choose_call(job, object);
    return call != NULL ? sim_submit(job->zone, call) : NULL;
}

static const ClientWrite *write_delta(const Job *job)
{
    if (find_object(job->zone, DELTA_TABLE) == NULL)
        return NULL;
    if (g_str_equal(job->words[0], "compact"))
        delta_vacuum(job->engines->delta, job->zone);
    else
        delta_commit(job->engines->delta, job->zone, !g_str_equal(job->words[0], "insert"));
    return has_flag(job, "+silent") ? NULL : sim_submit(job->zone, "announce " DELTA_TABLE);
}

const ClientWrite *engines_submit(Engines *engines, Zone *zone, const char *statement)
{
    static const char *const VERBS[] = {"insert", "overwrite", "compact", "empty", NULL};
    g_auto(GStrv) words = g_strsplit(statement, " ", -1);
    if (!g_strv_contains(VERBS, words[0]))
        return sim_submit(zone, statement);
    scheduler_note(scheduler_of(zone), zone->name, "CLIENT RUNS %s", statement);
    Job job = {engines, zone, words, .value = words[2] && *words[2] != '+' ? words[2] : NULL};
    return g_str_equal(words[1], DELTA_TABLE) ? write_delta(&job) : write_rows(&job);
}

/* ---- Checks ---- */

static Zone *last_zone(const Engines *engines)
{
    return &engines->world->zones[engines->world->plan.zones - 1];
}

static char *describe_left_out(const Zone *zone)
{
    g_autofree char *folder = g_strconcat(zone->model->warehouse, "/sales.db/x", NULL);
    g_autoptr(GPtrArray) paths = files_list(zone->model->files, folder);
    GString *text = g_string_new(NULL);
    FOR_EACH (const char, path, paths) {
        const FileEntry *entry = files_find(zone->model->files, path);
        g_string_append_printf(text, "%s %u ", path, entry != NULL ? entry->serial : 0);
    }
    return g_string_free(text, FALSE);
}

void engines_add_left_out_table(Engines *engines)
{
    Zone *zone = last_zone(engines);
    sim_bypass(zone, "create " LEFT_OUT_TABLE " +acid");
    g_autofree char *path = g_strconcat(zone->model->warehouse, "/sales.db/x/000000_0", NULL);
    files_write(zone->model->files, path, "acid");
    engines->left_out = describe_left_out(zone);
}

static void watch(void *watcher, Zone *zone)
{
    Engines *engines = watcher;
    row_history_look(engines->history, zone);
    delta_look(engines->delta, zone);
    g_autofree char *left_out =
        engines->left_out != NULL && zone == last_zone(engines) ? describe_left_out(zone) : NULL;
    if (left_out != NULL && !g_str_equal(left_out, engines->left_out))
        scheduler_fail(scheduler_of(zone), "promise 12: %s touches a table that is left out: %s",
                       zone->name, left_out);
}

static void announce_all(World *world)
{
    for (guint i = 0; i < world->plan.zones; i++) {
        Zone *zone = &world->zones[i];
        g_autoptr(GPtrArray) holders = list_holders(zone);
        FOR_EACH (const Holder, holder, holders) {
            g_autoptr(GString) call = g_string_new(holder->name);
            g_string_replace(call, "/p=", " ", 1);
            g_string_prepend(call, "announce ");
            sim_write(zone, call->str);
        }
        if (find_object(zone, DELTA_TABLE) != NULL)
            sim_write(zone, "announce " DELTA_TABLE);
    }
}

static void check_nothing_diverged(const Engines *engines, Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    FOR_EACH_ITEM (mark, json_object_get(status, "diverged")) {
        const char *object = member_text(mark, "object");
        if (engines->left_out == NULL ||
            !(strstr(object, LEFT_OUT_TABLE) || strstr(object, RENAMED_NAMESAKE)))
            scheduler_fail(scheduler_of(zone), "promise 8: %s is diverged in %s: %s", object,
                           zone->name, member_text(mark, "reason"));
    }
}

const char *engines_finish(Engines *engines)
{
    World *world = engines->world;
    for (guint round = 0; round < 2; round++) {
        sim_settle(world);
        announce_all(world);
    }
    sim_settle(world);
    if (world->met_unmovable)
        return world->scheduler.failure;
    for (guint i = 0; i < world->plan.zones; i++)
        check_nothing_diverged(engines, &world->zones[i]);
    row_history_verify(engines->history);
    delta_verify(engines->delta);
    return world->scheduler.failure;
}

Engines *engines_new(World *world)
{
    Engines *engines = g_new(Engines, 1);
    *engines = (Engines){world, row_history_new(world), .delta = delta_new(world)};
    world->watch = watch;
    world->watcher = engines;
    return engines;
}

void engines_free(Engines *engines)
{
    engines->world->watch = NULL;
    row_history_free(engines->history);
    delta_free(engines->delta);
    g_free(engines->left_out);
    g_free(engines);
}
