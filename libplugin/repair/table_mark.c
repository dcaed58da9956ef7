/* Rewords and removes a partitioned table's mark as its repair goes on. */
#include "repair/table_mark.h"

#include "apply/marks.h"
#include "hive/ids.h"
#include "match/zones.h"

gboolean table_mark_covers_partitions(const RepairUnit *unit, const Key *key, ObjectSet *truth)
{
    g_autoptr(Value) table = key->kind == SKEP_OBJECT_TABLE && key_equal(key, unit->key)
                                 ? object_set_open(truth, *key)
                                 : NULL;
    return value_count(value_field(table, TABLE_PARTITION_KEYS)) > 0;
}

static char *pending_reason(const RepairUnit *unit)
{
    return g_strdup_printf(MARK_PARTITIONS_PENDING "%" G_GUINT64_FORMAT
                                                   " has repaired only the table; if that task "
                                                   "has ended, repair it again",
                           unit->task);
}

gboolean table_mark_is_pending(GTree *marks, const RepairUnit *unit)
{
    Key table = key_of_table(unit->key);
    g_autofree char *reason = pending_reason(unit);
    return table.table != NULL && g_strcmp0(g_tree_lookup(marks, &table), reason) == 0;
}

gboolean table_mark_advance(GTree *marks, const RepairUnit *unit, const char *zone)
{
    if ((unit->flags & UNIT_PARTITIONS_FOLLOW) == 0)
        return FALSE;
    /* A truth zone that reads only format 1 does not come back to the table. */
    if (unit->task == 0)
        return g_tree_remove(marks, unit->key);
    if (table_mark_is_pending(marks, unit))
        return unit->repaired_zones != NULL && zones_include(unit->repaired_zones, zone) &&
               g_tree_remove(marks, unit->key);
    /* A later task has taken the mark over. */
    if (unit->repaired_zones != NULL && mark_lets_changes_in(g_tree_lookup(marks, unit->key)))
        return FALSE;
    g_tree_insert(marks, key_ref(unit->key), pending_reason(unit));
    return TRUE;
}
