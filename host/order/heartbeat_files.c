/* Reads every zone's heartbeat file, and replaces this zone's. */
#include "host/order/heartbeat_files.h"

#include <errno.h>
#include <stdio.h>

/* No zone's name has it. */
#define DRAFT_SUFFIX "~"

static gboolean read_all(const char *prefix, skep_record_fn record, void *argument, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(prefix);
    g_autofree char *start = g_path_get_basename(prefix);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (listing == NULL)
        return FALSE;
    for (const char *name = NULL; (name = g_dir_read_name(listing)) != NULL;) {
        if (!g_str_has_prefix(name, start) || g_str_has_suffix(name, DRAFT_SUFFIX))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *bytes = NULL;
        gsize size = 0;
        if (!g_file_get_contents(path, &bytes, &size, error))
            return FALSE;
        record(argument, name + strlen(start), (skep_bytes){bytes, size});
    }
    return TRUE;
}

gboolean heartbeat_files_exchange(const char *prefix, const char *zone, skep_bytes heartbeat,
                                  skep_record_fn record, void *argument, GError **error)
{
    g_autofree char *path = g_strconcat(prefix, zone, NULL);
    g_autofree char *draft = g_strconcat(path, DRAFT_SUFFIX, NULL);
    g_autoptr(GError) unread = NULL;
    g_autoptr(GError) unwritten = NULL;
    /* The others are to hear of this zone even if it cannot read theirs. */
    read_all(prefix, record, argument, &unread);
    if (!g_file_set_contents_full(draft, heartbeat.data, (gssize)heartbeat.size,
                                  G_FILE_SET_CONTENTS_NONE, 0666, &unwritten))
        return HOST_FAIL(error, FAILED, "%s", unwritten->message);
    if (rename(draft, path) != 0)
        return HOST_FAIL(error, FAILED, "%s: %s", path, g_strerror(errno));
    return unread == NULL || HOST_FAIL(error, FAILED, "%s", unread->message);
}
