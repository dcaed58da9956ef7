/* For each database the source writes extras/atlas/NAME.zip, and the target markers/NAME.atlas. */
#include "host/governance/atlas.h"

#include "common/bytes.h"
#include "common/json.h"
#include "host/governance/atlas_archive.h"

#define API "/api/atlas/admin"

static char *file_name(const char *folder, const char *database, const char *extension)
{
    g_autofree char *escaped = g_uri_escape_string(database, NULL, FALSE);
    return g_strconcat(folder, escaped, extension, NULL);
}

/* A marker that is missing or damaged reads as 0, which asks for everything. */
static gboolean read_marker(const ExportContext *context, const char *database, gint64 *marker,
                            GError **error)
{
    g_autofree char *name = file_name("markers/", database, ".atlas");
    g_autoptr(GBytes) bytes = NULL;
    if (!export_context_read(context, name, &bytes, error))
        return FALSE;
    json_auto_t *number = bytes != NULL ? json_loadb(g_bytes_get_data(bytes, NULL),
                                                     g_bytes_get_size(bytes), JSON_DECODE_ANY, NULL)
                                        : NULL;
    *marker = json_integer_value(number);
    return TRUE;
}

static gboolean write_marker(const ExportContext *context, const char *database, gint64 marker,
                             GError **error)
{
    g_autofree char *name = file_name("markers/", database, ".atlas");
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT "\n", marker);
    return folder_write(context->folder, name, bytes_of_text(text), error);
}

static gboolean export_database(const Endpoint *source, const ExportContext *context,
                                const char *database, GError **error)
{
    gint64 marker = 0;
    if (!read_marker(context, database, &marker, error))
        return FALSE;
    json_auto_t *request = json_pack(
        "{s[{ss s{so}}] s{ss sI sb}}", "itemsToExport", "typeName", "hive_db", "uniqueAttributes",
        "qualifiedName", json_sprintf("%s@%s", database, source->name), "options", "fetchType",
        "incremental", "changeMarker", (json_int_t)marker, "skipLineage", TRUE);
    g_autoptr(GBytes) archive =
        endpoint_call(source, &(Exchange){"POST", API "/export", .body = request}, error);
    g_auto(ArchiveSummary) summary = {0};
    g_autofree char *name = file_name("extras/atlas/", database, ".zip");
    if (archive == NULL || !archive_summarize(archive, &summary, error) ||
        !folder_write(context->folder, name, bytes_view(archive), error))
        return FALSE;
    export_context_count(context, "exported", (gint64)summary.entities);
    return TRUE;
}

/* Atlas defines the classification if it is new. Its name is a letter, then word characters. */
static json_t *import_request(const char *source_cluster)
{
    g_autofree char *word =
        g_strcanon(g_strdup(source_cluster), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    json_auto_t *transformers =
        json_pack("[{s{ss} s{so}}]", "conditions", "__entity", "ALL: ", "action", "__entity",
                  json_sprintf("ADD_CLASSIFICATION: %s%s_replicated",
                               g_ascii_isalpha(*word) ? "" : "cluster_", word));
    g_autofree char *text = json_dumps(transformers, JSON_COMPACT);
    return json_pack("{s{ss ss}}", "options", "transformers", text, "replicatedFrom",
                     source_cluster);
}

static gboolean upload(const Endpoint *target, const ExportContext *context, GBytes *archive,
                       const char *source_cluster, GError **error)
{
    g_autoptr(PathMap) paths = path_map_new(context);
    g_autoptr(GBytes) rewritten =
        archive_rewrite(archive, source_cluster, target->name, paths, error);
    if (rewritten == NULL)
        return FALSE;
    json_auto_t *request = import_request(source_cluster);
    json_auto_t *result = endpoint_ask(
        target, &(Exchange){"POST", API "/import", request, rewritten}, JSON_OBJECT, error);
    return result != NULL &&
           (member_is(result, "operationStatus", "SUCCESS") ||
            HOST_FAIL(error, FAILED, "%s did not import all of it; its log says why", target->url));
}

static gboolean import_database(const Endpoint *target, const ExportContext *context,
                                const char *database, GError **error)
{
    g_autofree char *name = file_name("extras/atlas/", database, ".zip");
    g_autoptr(GBytes) archive = NULL;
    g_auto(ArchiveSummary) summary = {0};
    gint64 imported = 0;
    if (!export_context_read(context, name, &archive, error))
        return FALSE;
    if (archive == NULL)
        return HOST_FAIL(error, FAILED, "the source has exported no entities");
    if (!archive_summarize(archive, &summary, error) ||
        !read_marker(context, database, &imported, error))
        return FALSE;
    if (summary.since > imported)
        return HOST_FAIL(
            error, FAILED,
            "the export is an increment on one that the target lacks; the next will be whole");
    /* If the marker has not moved, the next export holds these entities again. */
    gboolean is_due = summary.entities > 0 && summary.marker > imported;
    if (is_due && !upload(target, context, archive, summary.cluster, error))
        return FALSE;
    export_context_count(context, "imported", is_due ? (gint64)summary.entities : 0);
    return summary.marker <= imported || write_marker(context, database, summary.marker, error);
}

typedef gboolean (*DatabaseStep)(const Endpoint *, const ExportContext *, const char *, GError **);

static gboolean for_each_database(DatabaseStep step, const Endpoint *atlas,
                                  const ExportContext *context, GError **error)
{
    g_autoptr(GError) failure = NULL;
    FOR_EACH_ITEM (name, context->databases) {
        g_autoptr(GError) problem = NULL;
        if (HOST_ERROR_IS(failure, UNKNOWN) ||
            step(atlas, context, json_string_value(name), &problem))
            continue;
        g_clear_error(&failure);
        g_propagate_prefixed_error(&failure, g_steal_pointer(&problem),
                                   "database %s: ", json_string_value(name));
    }
    if (failure == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gboolean atlas_export(const Endpoint *source, const ExportContext *context, GError **error)
{
    return for_each_database(export_database, source, context, error);
}

gboolean atlas_import(const Endpoint *target, const ExportContext *context, GError **error)
{
    return for_each_database(import_database, target, context, error);
}
