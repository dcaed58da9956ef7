/* Checks each alter against the columns that were acknowledged. */
#include "stale_reads.h"

#include <string.h>

#include "model/call.h"

static const Value *columns_of(const Value *table)
{
    return value_field(value_field(table, TBL_SD), SD_COLUMNS);
}

static const char *tag_of(const Value *table)
{
    return value_lookup_text(value_field(table, TBL_PARAMETERS), TAG_PARAMETER);
}

static gboolean has_column(const Value *table, const Value *wanted)
{
    FOR_EACH_VALUE (column, columns_of(table)) {
        if (value_compare(value_field(column, COLUMN_NAME), value_field(wanted, COLUMN_NAME)) == 0)
            return TRUE;
    }
    return FALSE;
}

void stale_reads_check(const Zone *zone, const Message *request)
{
    if (!g_str_has_prefix(request->method, "alter_table"))
        return;
    const Value *sent = value_field(request->body, 3);
    const Stored *stored = model_table(zone->model, value_field_text(request->body, 1),
                                       value_field_text(request->body, 2));
    if (stored == NULL || g_strcmp0(tag_of(stored->value), tag_of(sent)) != 0)
        return;
    FOR_EACH_VALUE (column, columns_of(stored->value)) {
        /* An added column is named after its write. */
        const char *name = value_field_text(column, COLUMN_NAME);
        const ClientWrite *adder = g_hash_table_lookup(
            zone->world->writes, GUINT_TO_POINTER(g_ascii_strtoull(name + 1, NULL, 10)));
        if (adder != NULL && adder->zone != zone->index && adder->succeeded &&
            !has_column(sent, column))
            scheduler_fail(scheduler_of(zone),
                           "promise 1: w%d erases the column of %s, in another zone",
                           request->sequence, name);
    }
}
