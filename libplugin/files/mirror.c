/* Names the places of a mirrored folder in each zone, and Skep's own places beside it. */
#include "files/mirror.h"

#include <string.h>

gboolean mirror_is_on(const skep_host *host, const Ruleset *rules)
{
    return host->storage != NULL && rules->format >= FORMAT_2 && ruleset_copies_files(rules);
}

char *mirror_locate(const Mirror *mirror, const char *zone, const char *path)
{
    return ruleset_map_path(mirror->rules, NULL, zone, path);
}

char *mirror_locate_here(const Mirror *mirror, const char *path)
{
    return mirror_locate(mirror, mirror->host->zone, path);
}

const char *mirror_below_root(const char *path)
{
    const char *rule = strstr(path, "://") + strlen("://");
    return rule + strcspn(rule, "/");
}

char *mirror_locate_own(const Mirror *mirror, const char *path, const char *own)
{
    g_autofree char *neutral =
        g_strdup_printf("%.*s/%s", (int)(mirror_below_root(path) - path), path, own);
    return mirror_locate(mirror, mirror->host->zone, neutral);
}

char *mirror_locate_trash(const Mirror *mirror, const char *path)
{
    g_autofree char *batch = trash_batch_folder(mirror->unix_ms, mirror->claim);
    g_autofree char *own = g_strconcat(batch, mirror_below_root(path), NULL);
    return mirror_locate_own(mirror, path, own);
}

char *mirror_locate_incoming(const Mirror *mirror, const char *path, guint64 id)
{
    g_autofree char *own = g_strdup_printf(INCOMING_FOLDER "/%016" G_GINT64_MODIFIER "x", id);
    return mirror_locate_own(mirror, path, own);
}

char *location_of_file(const char *folder, const char *name)
{
    return name[0] == '\0' ? g_strdup(folder) : g_build_path("/", folder, name, NULL);
}

void mirror_log(const Mirror *mirror, skep_log_level level, const char *format, ...)
{
    if (mirror->host->log == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    mirror->host->log(mirror->host->context, level, mirror->claim, message);
}
