/* Keeps recent folders in two generations, and drops the older when the newer is full. */
#include "zone/recent_folders.h"

#include <string.h>

struct RecentFolders {
    guint per_generation;
    GTree *newer, *older;   /* A folder to its position. */
    guint64 older_through;  /* The position at which `newer` began. */
    guint64 complete_after; /* Up to this position, some may be missing. */
};

static GTree *generation_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, g_free);
}

RecentFolders *recent_folders_new(guint least)
{
    RecentFolders *folders = g_new(RecentFolders, 1);
    *folders = (RecentFolders){least, .newer = generation_new(), .older = generation_new()};
    return folders;
}

void recent_folders_free(RecentFolders *folders)
{
    g_tree_unref(folders->newer);
    g_tree_unref(folders->older);
    g_free(folders);
}

void recent_folders_add(RecentFolders *folders, const char *folder, guint64 position)
{
    if ((guint)g_tree_nnodes(folders->newer) >= folders->per_generation) {
        g_tree_unref(folders->older);
        folders->older = folders->newer;
        folders->newer = generation_new();
        recent_folders_miss(folders, folders->older_through);
        folders->older_through = position;
    }
    g_tree_insert(folders->newer, g_strdup(folder), number_new(position));
}

void recent_folders_miss(RecentFolders *folders, guint64 position)
{
    folders->complete_after = MAX(folders->complete_after, position);
}

static gboolean is_after(const guint64 *position, guint64 since)
{
    return position != NULL && *position > since;
}

static void find_parts(GTree *generation, const char *folder, guint64 since, json_t *parts)
{
    g_autofree char *above = g_strdup(folder);
    for (char *end = above + strlen(above); end != NULL; end = strrchr(above, '/')) {
        *end = '\0';
        if (is_after(g_tree_lookup(generation, above), since))
            json_array_append_new(parts, json_string(""));
    }
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    for (GTreeNode *node = g_tree_lower_bound(generation, prefix);
         node != NULL && g_str_has_prefix(g_tree_node_key(node), prefix);
         node = g_tree_node_next(node)) {
        if (is_after(g_tree_node_value(node), since))
            json_array_append_new(parts,
                                  json_text((const char *)g_tree_node_key(node) + strlen(folder)));
    }
}

json_t *recent_folders_find(const RecentFolders *folders, const char *folder, guint64 since)
{
    json_t *parts = json_array();
    find_parts(folders->older, folder, since, parts);
    find_parts(folders->newer, folder, since, parts);
    return parts;
}

gboolean recent_folders_are_complete(const RecentFolders *folders, guint64 since)
{
    return since >= folders->complete_after;
}
