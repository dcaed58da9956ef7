/* Lists the folders of the tables whose files are copied. */
#include "host/files/survey.h"

#include <string.h>

#include "common/json.h"

/* The folder's path below its rule's root; or NULL if the rule does not copy it. */
static char *path_of(const json_t *directory, const json_t *rule, const char *zone)
{
    const char *root = member_text(json_object_get(rule, "roots"), zone);
    const char *own = member_text(json_object_get(directory, "paths"), zone);
    if (root == NULL || own == NULL || !g_str_has_prefix(own, root))
        return NULL;
    /* Only the top of a bucket or file system ends in a slash. */
    const char *path = own + strlen(root) - (g_str_has_suffix(root, "/") ? 1 : 0);
    return g_strndup(path, strlen(path) - (g_str_has_suffix(path, "/") ? 1 : 0));
}

/* `folders` are by their rule's identity and their path. */
static void add_directory(json_t *folders, const json_t *directory, json_t *rules, const char *zone)
{
    const char *identity = member_text(directory, "pathRuleIdentity");
    json_t *rule = json_object_get(rules, identity);
    g_autofree char *path = path_of(directory, rule, zone);
    if (path == NULL)
        return;
    g_autofree char *key = g_strconcat(identity, path, NULL);
    if (json_object_get(folders, key) == NULL)
        json_object_set_new(folders, key,
                            json_pack("{sOsss{}s[]s[]}", "rule", rule, "path", path, "zones",
                                      "tables", "neighbours"));
    json_t *folder = json_object_get(folders, key);
    json_object_update(json_object_get(folder, "zones"), json_object_get(directory, "paths"));
    json_array_append_new(json_object_get(folder, "tables"),
                          json_pack("{ssss}", "dbName", member_text(directory, "dbName"),
                                    "tableName", member_text(directory, "tableName")));
}

/* To drop a table takes files from any other whose folder is above or within its own. */
static void find_neighbours(json_t *folders)
{
    const char *key = NULL;
    json_t *folder = NULL;
    json_object_foreach (folders, key, folder) {
        g_autofree char *above = g_strdup(key);
        for (char *slash = NULL; (slash = strrchr(above, '/')) != NULL;) {
            *slash = '\0';
            json_t *outer = json_object_get(folders, above);
            if (outer == NULL)
                continue;
            json_array_extend(json_object_get(outer, "neighbours"),
                              json_object_get(folder, "tables"));
            json_array_extend(json_object_get(folder, "neighbours"),
                              json_object_get(outer, "tables"));
        }
    }
}

static void add_requests(json_t *requests, const json_t *folder, const char *zone,
                         json_int_t position)
{
    json_t *tables = json_object_get(folder, "neighbours");
    json_array_extend(tables, json_object_get(folder, "tables"));
    const char *partner = NULL;
    json_t *location = NULL;
    json_object_foreach (json_object_get(folder, "zones"), partner, location) {
        if (!g_str_equal(partner, zone))
            json_array_append_new(requests, json_pack("{sssOsOsIsO}", "zone", partner, "rule",
                                                      json_object_get(folder, "rule"), "path",
                                                      json_object_get(folder, "path"), "position",
                                                      position, "tables", tables));
    }
}

json_t *survey_folders(const json_t *directories, json_t *rules, const char *zone,
                       json_int_t position)
{
    json_auto_t *folders = json_object();
    for (gsize i = 0; i < json_array_size(directories); i++)
        add_directory(folders, json_array_get(directories, i), rules, zone);
    find_neighbours(folders);
    json_t *requests = json_array();
    const char *key = NULL;
    json_t *folder = NULL;
    json_object_foreach (folders, key, folder)
        add_requests(requests, folder, zone, position);
    return requests;
}
