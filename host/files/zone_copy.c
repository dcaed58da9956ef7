/* Finds a zone's copy of a folder, and the record of its files. */
#include "host/files/zone_copy.h"

#include "common/json.h"
#include "host/files/guard.h"

gboolean zone_copy_locate(ZoneCopy *copy, const Access *access, const json_t *rule,
                          const char *path, const char *zone, const char *partner, GError **error)
{
    copy->root = rclone_path(member_text(json_object_get(rule, "roots"), zone), error);
    if (copy->root == NULL)
        return FALSE;
    g_autofree char *name = own_folder_name(path);
    copy->folder = g_build_path("/", copy->root, path, NULL);
    copy->ledger_path = g_build_path("/", copy->root, OWN_FOLDER, "ledgers", partner, name, NULL);
    return guard_check_folder(access->settings, copy->folder, error);
}

void zone_copy_clear(ZoneCopy *copy)
{
    g_free(copy->root);
    g_free(copy->folder);
    g_free(copy->ledger_path);
    g_clear_pointer(&copy->files, g_hash_table_unref);
    g_clear_pointer(&copy->ledger, g_hash_table_unref);
}

gboolean zone_copy_list(ZoneCopy *copy, const Access *access, const json_t *parts, GError **error)
{
    copy->files = listing_read(access, copy->folder, parts, &copy->is_absent, error);
    return copy->files != NULL;
}

gboolean zone_copy_read_ledger(ZoneCopy *copy, const Access *access, GError **error)
{
    copy->ledger = copy_ledger_read(access, copy->ledger_path, error);
    return copy->ledger != NULL;
}

gboolean zone_copy_open_ledger(ZoneCopy *copy, const Access *access, const json_t *request,
                               const char *field, const char *zone, const char *partner,
                               GError **error)
{
    return zone_copy_locate(copy, access, json_object_get(request, "rule"),
                            member_text(request, field), zone, partner, error) &&
           zone_copy_read_ledger(copy, access, error);
}

gboolean zone_copy_write_ledger(const ZoneCopy *copy, Access *access, GError **error)
{
    return copy_ledger_write(copy->ledger, access, copy->ledger_path, error);
}
