/* Reads an Atlas export's summary, and rewrites its entities for another cluster. */
#include "host/governance/atlas_archive.h"

#include <zip.h>

#include "common/json.h"

#define OWN_FILES "atlas-" /* The rest are entities, named by their guids. */

enum { MAX_UNPACKED_MIB = 1024 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_t, zip_discard)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_file_t, zip_fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_source_t, zip_source_free)

static zip_t *open_archive(GBytes *bytes, GError **error)
{
    zip_source_t *source =
        zip_source_buffer_create(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
    g_autoptr(zip_t) zip = zip_open_from_source(source, ZIP_RDONLY, NULL);
    if (zip == NULL) {
        zip_source_free(source);
        (void)HOST_FAIL(error, FAILED, "the export is not a whole ZIP file");
        return NULL;
    }
    zip_uint64_t room = (zip_uint64_t)MAX_UNPACKED_MIB << 20;
    zip_stat_t entry;
    for (zip_uint64_t i = 0; zip_stat_index(zip, i, 0, &entry) == 0; i++) {
        if (entry.size > room)
            return HOST_FAIL_NULL(error, FAILED, "the export unpacks to more than %d MiB",
                                  MAX_UNPACKED_MIB);
        room -= entry.size;
    }
    return g_steal_pointer(&zip);
}

/* NULL if it is missing or damaged. */
static json_t *read_entry(zip_t *zip, const char *name)
{
    zip_stat_t entry;
    g_autoptr(zip_file_t) file = zip_fopen(zip, name, 0);
    if (file == NULL || zip_stat(zip, name, 0, &entry) != 0)
        return NULL;
    g_autofree char *text = g_malloc(entry.size + 1);
    /* The checksum is tested on reading past the end. */
    if (zip_fread(file, text, entry.size) != (zip_int64_t)entry.size ||
        zip_fread(file, text + entry.size, 1) != 0)
        return NULL;
    return json_loadb(text, entry.size, JSON_ALLOW_NUL, NULL);
}

void archive_summary_clear(ArchiveSummary *summary)
{
    g_free(summary->cluster);
}

gboolean archive_summarize(GBytes *archive, ArchiveSummary *summary, GError **error)
{
    g_autoptr(zip_t) zip = open_archive(archive, error);
    if (zip == NULL)
        return FALSE;
    json_auto_t *info = read_entry(zip, OWN_FILES "export-info.json");
    json_auto_t *order = read_entry(zip, OWN_FILES "export-order.json");
    const json_t *items = json_object_get(json_object_get(info, "request"), "itemsToExport");
    const char *name = member_text_or_empty(
        json_object_get(json_array_get(items, 0), "uniqueAttributes"), "qualifiedName");
    if (!json_is_array(order) || strchr(name, '@') == NULL)
        return HOST_FAIL(error, UNAVAILABLE, "Atlas broke off the export; its log says why");
    if (!member_is(info, "operationStatus", "SUCCESS"))
        return HOST_FAIL(error, FAILED, "Atlas could not export the hive_db %s, or has none", name);
    const json_t *options = json_object_get(json_object_get(info, "request"), "options");
    *summary = (ArchiveSummary){member_integer(options, "changeMarker"),
                                member_integer(info, "changeMarker"), json_array_size(order),
                                g_strdup(strrchr(name, '@') + 1)};
    return TRUE;
}

typedef struct {
    const char *from, *to;
    const PathMap *paths;
} Move;

/* It is NAME@CLUSTER, which a storage descriptor follows with "_storage", and a DDL with ":TIME".
 */
static void move_name(const Move *move, json_t *qualified_name)
{
    const char *name = json_string_value(qualified_name);
    const char *at = strrchr(name, '@');
    if (at == NULL || !g_str_has_prefix(at + 1, move->from))
        return;
    const char *rest = at + 1 + strlen(move->from);
    if (*rest != '\0' && *rest != ':' && !g_str_equal(rest, "_storage"))
        return;
    g_autofree char *moved = g_strdup_printf("%.*s@%s%s", (int)(at - name), name, move->to, rest);
    json_string_set(qualified_name, moved);
}

static void move_within(const Move *move, json_t *value)
{
    static const char *const paths[] = {"location", "locationUri", "path", NULL};
    FOR_EACH_ITEM (item, value)
        move_within(move, item);
    /* They point at entities for servers, which only the source has. */
    json_object_del(value, "replicatedTo");
    json_object_del(value, "replicatedFrom");
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        if (!json_is_string(member))
            move_within(move, member);
        else if (g_str_equal(key, "qualifiedName"))
            move_name(move, member);
        else if (g_str_equal(key, "clusterName") &&
                 g_str_equal(json_string_value(member), move->from))
            json_string_set(member, move->to);
        else if (g_strv_contains(paths, key))
            path_map_apply(move->paths, member);
    }
}

static gboolean copy_entry(zip_t *from, const char *name, const Move *move, zip_t *to)
{
    json_auto_t *entry = name != NULL ? read_entry(from, name) : NULL;
    if (entry == NULL)
        return FALSE;
    if (!g_str_has_prefix(name, OWN_FILES))
        move_within(move, entry);
    char *text = json_dumps(entry, JSON_COMPACT);
    zip_source_t *source = zip_source_buffer(to, text, strlen(text), TRUE);
    if (zip_file_add(to, name, source, 0) >= 0)
        return TRUE;
    zip_source_free(source);
    return FALSE;
}

static GBytes *read_source(zip_source_t *source)
{
    zip_stat_t whole;
    if (zip_source_stat(source, &whole) != 0 || zip_source_open(source) != 0)
        return NULL;
    char *data = g_malloc(whole.size);
    zip_source_read(source, data, whole.size);
    zip_source_close(source);
    return g_bytes_new_take(data, whole.size);
}

GBytes *archive_rewrite(GBytes *archive, const char *from_cluster, const char *to_cluster,
                        const PathMap *paths, GError **error)
{
    g_autoptr(zip_t) from = open_archive(archive, error);
    if (from == NULL)
        return NULL;
    g_autoptr(zip_source_t) memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *to = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    zip_source_keep(memory);
    gboolean ok = TRUE;
    for (zip_int64_t i = 0; ok && i < zip_get_num_entries(from, 0); i++)
        ok = copy_entry(from, zip_get_name(from, i, 0), &(Move){from_cluster, to_cluster, paths},
                        to);
    ok = ok && zip_close(to) == 0;
    if (!ok)
        zip_discard(to);
    GBytes *rewritten = ok ? read_source(memory) : NULL;
    if (rewritten == NULL)
        (void)HOST_FAIL(error, FAILED, "an entity in the export is damaged");
    return rewritten;
}
