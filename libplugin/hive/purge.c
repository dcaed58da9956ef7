/* Reads and writes the parameters that say whether a drop deletes an external table's files. */
#include "hive/purge.h"

#include "hive/ids.h"
#include "hive/table.h"

#define OBEYED "PURGED_BY_SKEP"
#define IGNORED "KEPT_BY_SKEP"

static gboolean is_disabled(const Value *table, const char *key)
{
    return table_parameter(table, key) != table_flag(table, key);
}

static void set_enabled(Value *table, const char *key, gboolean is_enabled)
{
    const char *flag = table_flag(table, key);
    if (flag == NULL || is_enabled != is_disabled(table, key))
        return;
    g_autofree char *text = g_strconcat(is_enabled ? "" : FLAG_DISABLED, flag, NULL);
    value_put_text(table_parameters_to_change(table), key, text);
}

gboolean table_asks_for_purge(const Value *table)
{
    return table_is_external(table) && table_flag_is_true(table, PARAMETER_PURGE);
}

Purge table_purge(const Value *table)
{
    if (!table_asks_for_purge(table))
        return PURGE_UNKNOWN;
    if (is_disabled(table, PARAMETER_PURGE) || table_parameter_is(table, TRANSLATION_MARK, IGNORED))
        return PURGE_IGNORED;
    return table_parameter_is(table, TRANSLATION_MARK, OBEYED) ? PURGE_OBEYED : PURGE_UNKNOWN;
}

gboolean table_keeps_files(const Value *table)
{
    return table_is_external(table) && table_purge(table) != PURGE_OBEYED;
}

void table_note_purge(Value *table, gboolean obeys)
{
    if (table_asks_for_purge(table)) {
        gboolean deletes =
            obeys ? !is_disabled(table, PARAMETER_PURGE) : table_purge(table) == PURGE_OBEYED;
        value_put_text(table_parameters_to_change(table), TRANSLATION_MARK,
                       deletes ? OBEYED : IGNORED);
    }
    set_enabled(table, PARAMETER_PURGE, TRUE);
}

void table_form_purge(Value *table, gboolean obeys)
{
    if (!table_asks_for_purge(table))
        return;
    gboolean deletes = table_purge(table) == PURGE_OBEYED;
    value_put_text(table_parameters_to_change(table), TRANSLATION_MARK,
                   deletes && !obeys ? OBEYED : NULL);
    set_enabled(table, PARAMETER_PURGE, deletes || !obeys);
}

void table_make_interim(Value *table)
{
    set_enabled(table, PARAMETER_EXTERNAL, FALSE);
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_MANAGED);
}

gboolean table_is_interim(const Value *table)
{
    return is_disabled(table, PARAMETER_EXTERNAL);
}

void table_end_interim(Value *table)
{
    set_enabled(table, PARAMETER_EXTERNAL, TRUE);
}
