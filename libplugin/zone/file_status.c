/* Reads the jobs, the board and the scan. */
#include "zone/file_status.h"

#include "engine/jobs.h"
#include "file_scan/file_scan.h"

enum { MAX_LISTED = 1000, MAX_REPORTED = 20 };

static json_t *describe_fault(const Engine *engine, const FolderFault *fault)
{
    static const char *const KINDS[FAULT_KINDS] = {[FAULT_UNPUBLISHED] = "unpublished",
                                                   [FAULT_UNLANDED] = "unlanded",
                                                   [FAULT_UNEQUAL] = "unequal"};
    g_autofree char *location =
        ruleset_map_path(engine->replicated->rules, NULL, engine->runtime.host.zone, fault->path);
    json_t *json = key_to_json(fault->key);
    json_object_set_new(json, "path", json_text(location ?: fault->path));
    json_object_update_new(json,
                           json_pack("{s:s, s:s, s:o}", "zone", engine->runtime.host.zone, "fault",
                                     KINDS[fault->kind], "error", json_text(fault->reason)));
    return json;
}

static json_t *describe(const Engine *engine, const CopyingJobs *copying, guint limit)
{
    guint total = 0;
    g_autoptr(GPtrArray) faults = folder_board_list_faults(engine->runtime.board, limit, &total);
    json_t *failing = json_array();
    FOR_EACH (const FolderFault, fault, faults)
        json_array_append_new(failing, describe_fault(engine, fault));
    gboolean is_on = mirror_is_on(&engine->runtime.host, engine->replicated->rules);
    return json_pack("{s:I, s:I, s:I, s:o, s:o*}", "waitingFiles", (json_int_t)copying->files,
                     "waitingBytes", (json_int_t)copying->bytes, "faults", (json_int_t)total,
                     "failing", failing, "scan", is_on ? file_scan_describe(engine) : NULL);
}

json_t *file_status_describe(const Engine *engine)
{
    CopyingJobs all = jobs_count_copying(engine, FALSE);
    CopyingJobs running = jobs_count_copying(engine, TRUE);
    FileTotals totals = folder_board_totals(engine->runtime.board);
    json_t *status = describe(engine, &all, MAX_LISTED);
    member_set_u64(status, "waitingChanges", all.jobs);
    member_set_u64(status, "running", running.jobs);
    member_set_u64(status, "runningFiles", running.files);
    member_set_u64(status, "runningBytes", running.bytes);
    member_set_u64(status, "landedFiles", totals.fetched_files);
    member_set_u64(status, "landedBytes", totals.fetched_bytes);
    member_set_u64(status, "adoptedFiles", totals.adopted_files);
    member_set_u64(status, "trashedFiles", totals.trashed_files);
    member_set_u64(status, "conflicts", totals.conflicts);
    return status;
}

json_t *file_status_report(const Engine *engine)
{
    CopyingJobs all = jobs_count_copying(engine, FALSE);
    return mirror_is_on(&engine->runtime.host, engine->replicated->rules)
               ? describe(engine, &all, MAX_REPORTED)
               : NULL;
}
