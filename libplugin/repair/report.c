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

void report_add(Report *report, json_t *row)
{
    const char *state = member_text(row, "state");
    member_set_u64(report->counts, state, member_u64(report->counts, state) + 1);
    RowTally *tally = json_object_get(row, "action") != NULL ? &report->actions : &report->problems;
    if (++tally->rows <= MAX_ROWS && tally->bytes < MAX_BYTES) {
        tally->bytes += json_dumpb(row, NULL, 0, JSON_COMPACT);
        json_array_append(report->rows, row);
    } else {
        report->is_truncated = TRUE;
    }
    json_decref(row);
}

guint64 report_count_failed(const Report *report)
{
    return member_u64(report->counts, "failed");
}

json_t *report_beyond_simple_check(void)
{
    return json_pack("[s, s, s, s]", "column statistics", "constraints", "grants",
                     "stored procedures and packages");
}

json_t *report_failure(const Key *key, const char *reason)
{
    json_t *row = key_to_json(key);
    json_object_set_new(row, "state", json_string("failed"));
    json_object_set_new(row, "reason", json_text(reason));
    return row;
}
