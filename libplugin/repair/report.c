/* Adds rows to a report, within its limits on rows and bytes. */
#include "repair/report.h"

enum { MAX_ROWS = 10000, MAX_BYTES = 4 << 20 };

Report report_new(void)
{
    return (Report){.rows = json_array(),
                    .counts = json_pack("{s:i, s:i, s:i, s:i}", "missing", 0, "extra", 0,
                                        "different", 0, "failed", 0)};
}

void report_clear(Report *report)
{
    json_decref(report->rows);
    json_decref(report->counts);
}

void counts_add(json_t *counts, const char *name, guint64 amount)
{
    member_set_u64(counts, name, member_u64(counts, name) + amount);
}

void report_add(Report *report, json_t *row)
{
    counts_add(report->counts, member_text(row, "state"), 1);
    RowTally *tally = json_object_get(row, "action") != NULL ? &report->actions : &report->problems;
    if (++tally->rows <= MAX_ROWS && tally->bytes < MAX_BYTES) {
        tally->bytes += json_dumpb(row, NULL, 0, JSON_COMPACT);
        json_array_append(report->rows, row);
    } else {
        report->is_truncated = TRUE;
    }
    json_decref(row);
}

json_t *report_beyond_simple_check(void)
{
    return json_pack("[s, s, s, s]", "column statistics", "constraints", "grants",
                     "stored procedures and packages");
}

json_t *report_row(const Key *key, const char *state, const char *reason)
{
    json_t *row = key_to_json(key);
    json_object_set_new(row, "state", json_string(state));
    json_object_set_new(row, "reason", json_text(reason));
    return row;
}
