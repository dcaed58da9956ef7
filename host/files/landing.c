/* Moves copied files into place, and replaced ones to the trash. */
#include "host/files/landing.h"

#include <unistd.h>

#include "common/error.h"

Landing landing_open(Access *access, const char *root, const char *path)
{
    char *folder = g_build_path("/", root, path, NULL);
    g_autofree char *name = own_folder_name(folder);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    /* Hive uses the same few names for its files again and again. */
    g_autofree char *moment = g_date_time_format(now, "%F/%H%M%S.%f");
    return (Landing){access, folder, g_build_path("/", root, OWN_FOLDER, "incoming", name, NULL),
                     g_build_path("/", root, OWN_FOLDER, "trash", moment, path, NULL),
                     path[0] == '\0' || g_str_equal(path, "/")};
}

void landing_clear(Landing *landing)
{
    g_free(landing->folder);
    g_free(landing->incoming);
    g_free(landing->trash);
}

/* Gives rclone's option that chooses those paths. */
static char *choose(const Landing *landing, const Paths *paths, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)paths->pdata[i]);
    g_autofree char *list = access_write_scratch(landing->access, text, error);
    return list != NULL ? g_strconcat("--files-from-raw=", list, NULL) : NULL;
}

Listing *landing_list_staged(const Landing *landing, GError **error)
{
    return listing_read(landing->access, landing->incoming, NULL, NULL, error);
}

gboolean landing_hides(const Landing *landing, const char *path)
{
    g_autofree char *place = g_build_path("/", landing->folder, path, NULL);
    return place[0] == '/' && g_file_test(place, G_FILE_TEST_EXISTS);
}

static gboolean clear_leftovers(const Landing *landing, Listing *staged, const Paths *wanted,
                                GError **error)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < wanted->len; i++)
        g_hash_table_add(kept, wanted->pdata[i]);
    g_autoptr(Paths) leftovers = g_ptr_array_new();
    GHashTableIter each;
    gpointer path = NULL;
    for (g_hash_table_iter_init(&each, staged); g_hash_table_iter_next(&each, &path, NULL);)
        if (!g_hash_table_contains(kept, path))
            g_ptr_array_add(leftovers, path);
    return landing_unstage(landing, leftovers, error);
}

gboolean landing_stage(const Landing *landing, const char *source, Listing *listed,
                       const Paths *paths, GError **error)
{
    if (paths->len == 0)
        return TRUE;
    g_autofree char *chosen = choose(landing, paths, error);
    if (chosen == NULL)
        return FALSE;
    const char *copy[] = {"copy", source, landing->incoming, chosen, "--no-traverse", NULL};
    g_autoptr(GError) problem = NULL;
    gboolean is_copied = access_transfer(landing->access, copy, &problem);
    g_autoptr(Listing) staged = landing_list_staged(landing, error);
    if (staged == NULL || !clear_leftovers(landing, staged, paths, error))
        return FALSE;
    if (!is_copied)
        return FAIL(error, "%s", problem->message);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const char *print = g_hash_table_lookup(staged, path);
        if (print == NULL) /* rclone passes over it. Marked as shared, it would look deleted. */
            return FAIL(error, "%s/%s went away before it was copied", source, path);
        g_hash_table_insert(listed, g_strdup(path), g_strdup(print));
    }
    return TRUE;
}

gboolean landing_unstage(const Landing *landing, const Paths *paths, GError **error)
{
    if (paths->len == 0)
        return TRUE;
    g_autofree char *chosen = choose(landing, paths, error);
    const char *arguments[] = {"delete", landing->incoming, chosen, "--rmdirs", NULL};
    return chosen != NULL && access_run(landing->access, arguments, NULL, error);
}

/* Gives rclone's option for a file that is in the way. Without a `trash`, it stays. */
static char *on_clash(const char *trash)
{
    return trash != NULL ? g_strconcat("--backup-dir=", trash, NULL)
                         : g_strdup("--ignore-existing");
}

/* rclone moves no folder's files into a folder above it. */
static gboolean move_singly(const Landing *landing, const char *path, gboolean replaces,
                            GError **error)
{
    g_autofree char *from = g_build_path("/", landing->incoming, path, NULL);
    g_autofree char *to = g_build_path("/", landing->folder, path, NULL);
    g_autofree char *trashed = g_build_path("/", landing->trash, path, NULL);
    g_autofree char *trash = replaces ? g_path_get_dirname(trashed) : NULL;
    g_autofree char *option = on_clash(trash);
    return access_transfer(landing->access, (const char *[]){"moveto", from, to, option, NULL},
                           error);
}

static gboolean move_in(const Landing *landing, const Paths *paths, gboolean replaces,
                        GError **error)
{
    for (guint i = 0; landing->is_root && i < paths->len; i++) {
        if (!move_singly(landing, paths->pdata[i], replaces, error))
            return FALSE;
    }
    if (landing->is_root || paths->len == 0)
        return TRUE;
    g_autofree char *chosen = choose(landing, paths, error);
    g_autofree char *option = on_clash(replaces ? landing->trash : NULL);
    const char *arguments[] = {"move", landing->incoming, landing->folder,           chosen,
                               option, "--no-traverse",   "--delete-empty-src-dirs", NULL};
    return chosen != NULL && access_transfer(landing->access, arguments, error);
}

gboolean landing_add(const Landing *landing, const Paths *paths, GError **error)
{
    /* No listing shows an empty folder that has a file's name. */
    for (guint i = 0; landing->folder[0] == '/' && i < paths->len; i++) {
        g_autofree char *place = g_build_path("/", landing->folder, paths->pdata[i], NULL);
        rmdir(place);
    }
    return move_in(landing, paths, FALSE, error);
}

gboolean landing_replace(const Landing *landing, const Paths *paths, GError **error)
{
    return move_in(landing, paths, TRUE, error);
}

gboolean landing_discard(const Landing *landing, const Paths *paths, GError **error)
{
    if (paths->len == 0)
        return TRUE;
    g_autofree char *chosen = choose(landing, paths, error);
    const char *arguments[] = {"move", landing->folder, landing->trash,
                               chosen, "--no-traverse", NULL};
    return chosen != NULL && access_transfer(landing->access, arguments, error);
}
