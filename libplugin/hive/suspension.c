/* Turns a table into a marked view, and back. */
#include "hive/suspension.h"

#include "hive/ids.h"
#include "hive/table.h"

#define MARK "skep.suspended"

void table_suspend(Value *table)
{
    value_put_text(table_parameters_to_change(table), MARK, value_field_text(table, TABLE_TYPE));
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_VIEW);
}

gboolean table_is_suspended(const Value *table)
{
    return table_has_type(table, TABLE_TYPE_VIEW) && table_parameter(table, MARK) != NULL;
}

void table_resume(Value *table)
{
    if (!table_is_suspended(table))
        return;
    value_set_text(table, TABLE_TYPE, table_parameter(table, MARK));
    value_put_text(table_parameters_to_change(table), MARK, NULL);
}
