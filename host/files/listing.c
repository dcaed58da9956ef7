/* Lists the files in a folder of any store. */
#include "host/files/listing.h"

#include <string.h>

#include "common/error.h"
#include "common/json.h"
#include "host/files/copier.h"

/* Past this many, rclone's filter costs more than listing the whole folder. */
enum { MAX_PARTS = 100 };

typedef struct {
    Listing *files;
    gboolean is_garbled;
} Reading;

/* Stores keep times to different fractions of a second. */
static void take_file(void *argument, const char *line)
{
    Reading *reading = argument;
    json_auto_t *file = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
    const char *path = member_text(file, "Path");
    const char *spelt = member_text(file, "ModTime");
    g_autoptr(GDateTime) time = spelt != NULL ? g_date_time_new_from_iso8601(spelt, NULL) : NULL;
    if (path == NULL || time == NULL) {
        reading->is_garbled |= strstr(line, "\"Path\"") != NULL;
        return;
    }
    if (strpbrk(path, "\r\n") == NULL)
        g_hash_table_insert(reading->files, g_strdup(path),
                            g_strdup_printf("%" JSON_INTEGER_FORMAT " %" G_GINT64_FORMAT " %s",
                                            member_integer(file, "Size"), g_date_time_to_unix(time),
                                            path));
}

const json_t *listing_narrow(const json_t *parts)
{
    return json_array_size(parts) <= MAX_PARTS ? parts : NULL;
}

Listing *listing_read(const Access *access, const char *folder, const json_t *parts,
                      gboolean *is_absent, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "lsjson", folder, "--recursive", "--files-only",
                            "--no-mimetype", "--filter=- " OWN_FOLDER "/**", NULL);
    for (const char *const *pattern = copier_unfinished_patterns(); *pattern != NULL; pattern++) {
        g_autofree char *rule = g_strconcat("--filter=- ", *pattern, NULL);
        g_strv_builder_add(builder, rule);
    }
    g_autoptr(GRegex) special = g_regex_new("[\\\\*?\\[\\]{}]", 0, 0, NULL);
    for (gsize i = 0; i < json_array_size(parts); i++) {
        const char *part = json_string_value(json_array_get(parts, i));
        g_autofree char *literal = g_regex_replace(special, part, -1, 0, "\\\\\\0", 0, NULL);
        g_autofree char *rule = g_strconcat("--filter=+ ", literal, "/**", NULL);
        g_strv_builder_add(builder, rule);
    }
    if (parts != NULL)
        g_strv_builder_add(builder, "--filter=- **");
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autoptr(Listing) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Reading reading = {files, FALSE};
    RcloneResult result = {.take_output = take_file, .argument = &reading};
    gboolean is_read = access_run(access, (const char *const *)arguments, &result, error) &&
                       (!reading.is_garbled || FAIL(error, "rclone's listing cannot be read"));
    if (is_absent != NULL)
        *is_absent = result.found_nothing;
    return is_read ? g_steal_pointer(&files) : NULL;
}

char *listing_digest(Listing *listing)
{
    g_autoptr(GList) prints = g_list_sort(g_hash_table_get_values(listing), (GCompareFunc)strcmp);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const GList *print = prints; print != NULL; print = print->next)
        g_checksum_update(sum, print->data, (gssize)strlen(print->data) + 1);
    return g_strdup(g_checksum_get_string(sum));
}

const char *print_path(const char *print)
{
    const char *time = strchr(print, ' ');
    const char *path = time != NULL ? strchr(time + 1, ' ') : NULL;
    return path != NULL ? path + 1 : "";
}

char *print_move(const char *print, const char *from, const char *to)
{
    const char *path = print_path(print);
    g_autofree char *moved = g_strconcat(to, "/", path + strlen(from), NULL);
    return g_strdup_printf("%.*s%s", (int)(path - print), print, moved + 1);
}
