#include "host/files/landing.h"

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

static void count_line(void *count, const char *line G_GNUC_UNUSED)
{
    ++*(guint *)count;
}

gboolean landing_stage(const Landing *landing, const char *source, const Paths *paths,
                       GError **error)
{
    if (paths->len == 0)
        return TRUE;
    g_autofree char *chosen = choose(landing, paths, error);
    const char *copy[] = {"copy", source, landing->incoming, chosen, "--no-traverse", NULL};
    /* rclone passes over a named file that is away. Marked as shared, it would look deleted. */
    const char *list[] = {"lsf", landing->incoming, chosen, "--recursive", "--files-only", NULL};
    guint came = 0;
    RcloneResult result = {.take_output = count_line, .argument = &came};
    return chosen != NULL && access_transfer(landing->access, copy, error) &&
           access_run(landing->access, list, &result, error) &&
           (came == paths->len ||
            FAIL(error, "a file of %s went away before it was copied", source));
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
