/* Reads, writes and lists the files under a local folder. */
#include "host/files/folder.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

enum { MAX_OPEN_FOLDERS = 16 };

static gboolean fail_with_errno(const char *what, const char *path, GError **error)
{
    int code = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "Cannot %s %s: %s", what, path,
                g_strerror(code));
    return FALSE;
}

static gboolean is_absent(const GError *error)
{
    return g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
}

GBytes *folder_read(const Folder *folder, const char *name, GError **error)
{
    g_autofree char *own = g_build_filename(folder->path, name, NULL);
    g_autofree char *path = folder->underlay != NULL && !g_file_test(own, G_FILE_TEST_EXISTS)
                                ? g_build_filename(folder->underlay, name, NULL)
                                : g_strdup(own);
    char *data = NULL;
    gsize size = 0;
    return g_file_get_contents(path, &data, &size, error) ? g_bytes_new_take(data, size) : NULL;
}

gboolean folder_write(const Folder *folder, const char *name, skep_bytes bytes, GError **error)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return fail_with_errno("make", parent, error);
    return g_file_set_contents_full(path, bytes.data, (gssize)bytes.size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0666, error);
}

static gboolean add_names(GHashTable *names, const char *root, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &problem);
    for (const char *each; directory != NULL && (each = g_dir_read_name(directory)) != NULL;)
        g_hash_table_add(names, g_strdup(each));
    if (directory != NULL || is_absent(problem))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

GStrv folder_list(const Folder *folder, const char *name, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!add_names(names, folder->path, name, error) ||
        (folder->underlay != NULL && !add_names(names, folder->underlay, name, error)))
        return NULL;
    g_autofree gpointer *keys = g_hash_table_get_keys_as_array(names, NULL);
    return g_strdupv((char **)keys);
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
                      int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

gboolean folder_remove(const Folder *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    return nftw(path, remove_one, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           fail_with_errno("remove", path, error);
}

void report_outcome(const GError *error, skep_result_fn result, void *argument)
{
    if (error == NULL)
        result(argument, SKEP_OK, (skep_bytes){0});
    else
        result(argument, SKEP_UNAVAILABLE, (skep_bytes){error->message, strlen(error->message)});
}

static void get(void *folder, const char *name, skep_result_fn result, void *argument)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = folder_read(folder, name, &error);
    if (bytes != NULL)
        result(argument, SKEP_OK,
               (skep_bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)});
    else if (is_absent(error))
        result(argument, SKEP_NOT_FOUND, (skep_bytes){error->message, strlen(error->message)});
    else
        report_outcome(error, result, argument);
}

static void put(void *folder, const char *name, skep_bytes bytes, skep_result_fn result,
                void *argument)
{
    g_autoptr(GError) error = NULL;
    folder_write(folder, name, bytes, &error);
    report_outcome(error, result, argument);
}

static void list(void *folder, const char *name, skep_result_fn result, void *argument)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = folder_list(folder, name, &error);
    g_autofree char *text = names != NULL ? g_strjoinv("/", names) : NULL;
    if (text != NULL)
        result(argument, SKEP_OK, (skep_bytes){text, strlen(text)});
    else
        report_outcome(error, result, argument);
}

static void discard(void *folder, const char *name, skep_result_fn result, void *argument)
{
    g_autoptr(GError) error = NULL;
    folder_remove(folder, name, &error);
    report_outcome(error, result, argument);
}

Folder *folder_new(const char *path, const char *underlay)
{
    Folder *folder = g_new(Folder, 1);
    *folder = (Folder){
        g_strdup(path), g_strdup(underlay), {sizeof(skep_store), folder, get, put, list, discard}};
    return folder;
}

void folder_free(Folder *folder)
{
    if (folder == NULL)
        return;
    g_free(folder->path);
    g_free(folder->underlay);
    g_free(folder);
}
