/* Brings such a run to rest, and hands what the zones report to its history. */
#include "bypass.h"

#include "bypass_history.h"

enum { SCAN_MS = 20000 };

void bypass_plan(Plan *plan, gboolean has_log)
{
    plan->follows = plan->unchecked = TRUE;
    plan->options.flags &= ~(guint32)SKEP_EXCLUSIVE;
    plan->options.catalog_scan_ms = has_log ? 0 : SCAN_MS;
    for (guint i = 0; i < plan->zones; i++)
        plan->event_logs[i] = has_log;
}

void bypass_scan(World *world)
{
    sim_settle(world);
    for (guint i = 0; i < world->plan.zones; i++) {
        g_autoptr(json_t) scan = sim_command(&world->zones[i], "follower.scan", "{}");
        if (scan == NULL)
            scheduler_fail(&world->scheduler, "progress: %s does not scan", world->zones[i].name);
    }
    sim_settle(world);
}

json_t *bypass_list_reports(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    json_t *reports = json_array();
    json_array_extend(reports, json_object_get(status, "diverged"));
    json_array_extend(reports, json_object_get(json_object_get(status, "follower"), "held"));
    FOR_EACH_ITEM (report, reports)
        scheduler_note(scheduler_of(zone), zone->name, "REPORTS %s: %s",
                       member_text(report, "object"), member_text(report, "reason"));
    return reports;
}

const char *bypass_finish(World *world, gboolean may_report)
{
    bypass_scan(world);
    g_autoptr(json_t) all = json_array();
    for (guint i = 0; i < world->plan.zones; i++) {
        g_autoptr(json_t) reports = bypass_list_reports(&world->zones[i]);
        const json_t *first = json_array_get(reports, 0);
        if (first != NULL && !may_report)
            scheduler_fail(&world->scheduler, "bypass: nothing clashed, yet %s reports %s: %s",
                           world->zones[i].name, member_text(first, "object"),
                           member_text(first, "reason"));
        json_array_extend(all, reports);
    }
    world->met_report = json_array_size(all) > 0;
    bypass_history_verify(world->bypass_history, all);
    return world->scheduler.failure;
}
