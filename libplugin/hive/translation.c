/* Converts between a managed table and the external one that Hive 4 stores for it. */
#include "hive/translation.h"

#include "hive/ids.h"
#include "hive/purge.h"
#include "hive/table.h"

#define MARK TRANSLATION_MARK
#define PAUSED "PAUSED_BY_SKEP"

static const char *const ADDED[] = {
#define TRANSLATION(key) key,
#include "rules/dialects.def"
};

static const char *const DROPPED[] = {
#define TRANSLATION_DROPS(key) key,
#include "rules/dialects.def"
};

static void put_all(Value *table, const char *const *keys, gsize count, const char *text)
{
    Value *parameters = value_field(table, TABLE_PARAMETERS);
    for (gsize i = 0; parameters != NULL && i < count; i++)
        value_put_text(parameters, keys[i], text);
}

gboolean table_has_translation_mark(const Value *table)
{
    return table_parameter_is(table, MARK, "true") || table_parameter_is(table, MARK, PAUSED);
}

void table_undo_translation(Value *table)
{
    /* The mark outlasts an alter that makes the table a managed one again. */
    if (table_has_type(table, TABLE_TYPE_MANAGED))
        value_put_text(value_field(table, TABLE_PARAMETERS), MARK, NULL);
    if (!table_has_translation_mark(table) || !table_has_type(table, TABLE_TYPE_EXTERNAL))
        return;
    /* Once told not to purge, it is an external table like any other. */
    for (gsize i = 0; i < G_N_ELEMENTS(ADDED); i++) {
        if (!table_parameter_is(table, ADDED[i], "true"))
            return;
    }
    put_all(table, ADDED, G_N_ELEMENTS(ADDED), NULL);
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_MANAGED);
}

static gboolean is_translatable(const Value *table)
{
    return table_has_type(table, TABLE_TYPE_MANAGED) && !table_is_external(table) &&
           !table_is_acid(table);
}

void table_drop_translatable_parameters(Value *table)
{
    if (!is_translatable(table))
        return;
    put_all(table, ADDED, G_N_ELEMENTS(ADDED), NULL);
    put_all(table, DROPPED, G_N_ELEMENTS(DROPPED), NULL);
}

static void copy_all(Value *table, const Value *from, const char *const *keys, gsize count)
{
    for (gsize i = 0; i < count; i++)
        value_put_text(table_parameters_to_change(table), keys[i], table_parameter(from, keys[i]));
}

void table_adopt_flags(Value *merged, const Value *before, const Value *after)
{
    if (is_translatable(before) && !is_translatable(after)) {
        copy_all(merged, after, ADDED, G_N_ELEMENTS(ADDED));
        copy_all(merged, after, DROPPED, G_N_ELEMENTS(DROPPED));
    }
    if (table_asks_for_purge(after) && !table_asks_for_purge(before))
        copy_all(merged, after, (const char *const[]){MARK}, 1);
}

void table_translate(Value *table, Translation translation)
{
    static const char *const MARKS[] = {[TRANSLATION_FULL] = "TRUE", [TRANSLATION_PAUSED] = PAUSED};
    table_end_interim(table);
    table_settle_type(table);
    if (table_purge(table) != PURGE_UNKNOWN)
        return;
    gboolean translates = translation != TRANSLATION_NONE && is_translatable(table);
    value_put_text(table_parameters_to_change(table), MARK, translates ? MARKS[translation] : NULL);
    if (!translates)
        return;
    put_all(table, ADDED, G_N_ELEMENTS(ADDED), "TRUE");
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_EXTERNAL);
}
