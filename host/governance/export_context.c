/* Reads and writes the files of an export, and maps its paths to the target. */
#include "host/governance/export_context.h"

#include "common/bytes.h"
#include "common/json.h"

gboolean export_context_read(const ExportContext *context, const char *name, GBytes **bytes,
                             GError **error)
{
    g_autoptr(GError) problem = NULL;
    *bytes = folder_read(context->folder, name, &problem);
    return problem == NULL || g_error_matches(problem, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           HOST_FAIL(error, FAILED, "%s", problem->message);
}

void export_context_count(const ExportContext *context, const char *what, gint64 more)
{
    member_set_u64(context->counts, what, member_u64(context->counts, what) + more);
}

/* A path rule for each pair of roots, so that spellings count as they do for tables. */
struct PathMap {
    const skep_api *api;
    GPtrArray *rules;
};

PathMap *path_map_new(const ExportContext *context)
{
    const skep_api *api = context->api;
    PathMap *map = g_new(PathMap, 1);
    *map = (PathMap){api, g_ptr_array_new_with_free_func((GDestroyNotify)api->rules_free)};
    FOR_EACH_ITEM (pair, context->roots) {
        json_auto_t *document =
            json_pack("{s[{ss s{sO sO}}]}", "pathRules", "ruleIdentity", "roots", "roots", "source",
                      json_array_get(pair, 0), "target", json_array_get(pair, 1));
        g_autofree char *text = json_dumps(document, JSON_COMPACT);
        skep_rules *rules = NULL;
        if (text != NULL && api->rules_parse(bytes_of_text(text), &rules, NULL) == SKEP_OK)
            g_ptr_array_add(map->rules, rules);
    }
    return map;
}

void path_map_free(PathMap *map)
{
    g_ptr_array_unref(map->rules);
    g_free(map);
}

void path_map_apply(const PathMap *map, json_t *path)
{
    char *mapped = NULL;
    for (guint i = 0; json_is_string(path) && mapped == NULL && i < map->rules->len; i++)
        mapped = map->api->rules_map_path(map->rules->pdata[i], "source", "target",
                                          json_string_value(path));
    if (mapped != NULL)
        json_string_set(path, mapped);
    map->api->release(mapped);
}

gboolean list_has_text(const json_t *list, const char *text)
{
    FOR_EACH_ITEM (item, list)
        if (g_strcmp0(json_string_value(item), text) == 0)
            return TRUE;
    return FALSE;
}

void list_add_text(json_t *list, const char *text)
{
    if (!list_has_text(list, text))
        json_array_append_new(list, json_string(text));
}
