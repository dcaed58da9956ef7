#include "scan/occupied_folders.h"

#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"

gboolean find_folder_owner(Metastore *metastore, const Value *database, Key table, char **owner,
                           GError **error)
{
    g_autoptr(Value) object = NULL;
    if (!read_object(metastore, table, &object, error))
        return FALSE;
    g_autofree char *home = path_normalize(object_location(SKEP_OBJECT_DATABASE, database));
    g_autofree char *location = path_normalize(object_data_location(SKEP_OBJECT_TABLE, object));
    if (home == NULL || location == NULL)
        return TRUE;
    /* By the name of the database's folder alone, since a root has several spellings. */
    g_autofree char *folder = g_path_get_basename(home);
    g_auto(GStrv) segments = g_strsplit(location, "/", -1);
    for (guint i = g_strv_length(segments); i-- > 1;) {
        if (!g_str_equal(segments[i - 1], folder))
            continue;
        if (g_ascii_strcasecmp(segments[i], table.table) != 0)
            *owner = g_ascii_strdown(segments[i], -1);
        break;
    }
    return TRUE;
}
