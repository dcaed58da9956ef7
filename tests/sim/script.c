/* The statements and assertions that scripted runs share. */
#include "script.h"

World *start(guint zones, gboolean shared)
{
    Plan plan = sim_plan(zones, shared);
    return sim_new(&plan, 1, TRUE);
}

World *start_mirroring(guint zones)
{
    Plan plan = sim_plan(zones, SEPARATE);
    plan.mirrors = TRUE;
    plan.stores[1] = STORE_S3;
    return sim_new(&plan, 1, TRUE);
}

void expect(const World *world, gboolean holds, const char *what)
{
    if (holds && world->scheduler.failure == NULL)
        return;
    g_printerr("%s", world->scheduler.trace->str);
    fail_msg("%s", world->scheduler.failure != NULL ? world->scheduler.failure : what);
}

void run(Zone *zone, const char *script)
{
    g_auto(GStrv) statements = g_strsplit(script, "; ", -1);
    for (char **statement = statements; *statement != NULL; statement++)
        expect(zone->world, sim_write(zone, *statement)->succeeded, *statement);
}

void finish(World *world)
{
    EXPECT(world, sim_finish(world) == NULL);
}

gboolean has_table(const Zone *zone, const char *name)
{
    return model_table(zone->model, "sales", name) != NULL;
}

gboolean has_path(const Zone *zone, const char *path)
{
    g_autofree char *location = g_strconcat(zone->model->warehouse, "/sales.db/", path, NULL);
    return files_exist(zone->model->files, location);
}

void put_file(Zone *zone, const char *path, const char *rows)
{
    g_autofree char *location = g_strconcat(zone->model->warehouse, "/sales.db/", path, NULL);
    scheduler_note(scheduler_of(zone), zone->name, "CLIENT WRITES %s: %s", path, rows ?: "nothing");
    files_delete(zone->model->files, location);
    if (rows != NULL)
        files_write(zone->model->files, location, rows);
}

gboolean reads(const Zone *zone, const char *name, const char *rows)
{
    g_autofree char *qualified = g_strconcat("sales.", name, NULL);
    g_autofree char *found = rows_of(zone, qualified);
    scheduler_note(scheduler_of(zone), zone->name, "%s reads: %s", name, found ?: "no such table");
    return g_strcmp0(found, rows) == 0;
}

gboolean is_in_state(Zone *zone, const char *state)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return member_is(status, "state", state);
}

guint count_in_trace(const World *world, gsize since, const char *text)
{
    guint count = 0;
    for (const char *at = world->scheduler.trace->str + since; (at = strstr(at, text)) != NULL;
         at++)
        count++;
    return count;
}

gsize count_in_status(Zone *zone, const char *list)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return json_array_size(json_object_get(status, list));
}

const ClientWrite *write_until_landed(Zone *zone, const char *statement)
{
    const ClientWrite *write = sim_submit(zone, statement);
    guint64 deadline = scheduler_of(zone)->now + 60000;
    while (write->landed_at == 0 && scheduler_step(scheduler_of(zone), deadline))
        continue;
    EXPECT(zone->world, write->landed_at != 0);
    return write;
}

void run_until_before_landing(World *world, guint lead_ms)
{
    EXPECT(world, world->calm_from > world->scheduler.now + lead_ms);
    scheduler_run(&world->scheduler, (guint)(world->calm_from - world->scheduler.now) - lead_ms);
}
