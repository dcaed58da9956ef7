/* Gives the library a staging area as a skep_store. */
#include "host/files/staging.h"

#include "common/error.h"

#define FILES "files/"

char *staging_clean_uri(const char *text, GError **error)
{
    g_autofree char *uri = g_strconcat(text[0] == '/' ? "file:" : "", text, NULL);
    g_autofree char *path = rclone_path(uri, error);
    if (path == NULL)
        return NULL;
    if (path[0] == '/') {
        g_autofree char *clean = g_canonicalize_filename(path + strspn(path, "/"), "/");
        return g_strconcat("file:", clean, NULL);
    }
    for (char *end = uri + strlen(uri); end[-1] == '/';)
        *--end = '\0';
    return g_steal_pointer(&uri);
}

static gboolean run(const Staging *staging, const char *const *arguments, GError **error)
{
    if (rclone_run(staging->copier->settings, arguments, staging->copier->stop, NULL, error))
        return TRUE;
    g_prefix_error(error, "The staging area %s: ", staging->uri);
    return FALSE;
}

/* The other side writes here too, and a link would lead to this machine's own files. */
static gboolean check_no_link(const Staging *staging, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(staging->folder->path, name, NULL);
    gsize root = strlen(staging->folder->path);
    for (char *end = path + strlen(path); end >= path + root; end = strrchr(path, '/')) {
        *end = '\0';
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            return FAIL(error, "%s is a symbolic link, which a staging area may not hold", path);
    }
    return TRUE;
}

/* The folder's store; or NULL, once the caller has been told why not. */
static const skep_store *store_for(const Staging *staging, const char *name, skep_result_fn result,
                                   void *argument)
{
    g_autoptr(GError) error = NULL;
    if (check_no_link(staging, name, &error))
        return &staging->folder->store;
    report_outcome(error, result, argument);
    return NULL;
}

static gboolean remove_name(const Staging *staging, const char *name, GError **error)
{
    if (!check_no_link(staging, name, error))
        return FALSE;
    if (staging->remote == NULL || !g_str_has_prefix(name, FILES))
        return folder_remove(staging->folder, name, error);
    g_autofree char *path = g_strconcat(staging->remote, "/", name, NULL);
    return staging->copier->is_dry_run ||
           run(staging, (const char *[]){"delete", "--rmdirs", path, NULL}, error);
}

static void get(void *context, const char *name, skep_result_fn result, void *argument)
{
    const skep_store *store = store_for(context, name, result, argument);
    if (store != NULL)
        store->get(store->context, name, result, argument);
}

static void put(void *context, const char *name, skep_bytes bytes, skep_result_fn result,
                void *argument)
{
    const skep_store *store = store_for(context, name, result, argument);
    if (store != NULL)
        store->put(store->context, name, bytes, result, argument);
}

static void list(void *context, const char *name, skep_result_fn result, void *argument)
{
    const skep_store *store = store_for(context, name, result, argument);
    if (store != NULL)
        store->list(store->context, name, result, argument);
}

static void discard(void *staging, const char *name, skep_result_fn result, void *argument)
{
    g_autoptr(GError) error = NULL;
    remove_name(staging, name, &error);
    report_outcome(error, result, argument);
}

Staging *staging_new(const char *uri, const char *mirror, const char *scratch, Copier *copier)
{
    g_autofree char *path = rclone_path(uri, NULL);
    gboolean is_local = path[0] == '/';
    const char *local = is_local ? path : mirror;
    Staging *staging = g_new(Staging, 1);
    *staging = (Staging){g_strdup(uri),
                         is_local ? NULL : g_strdup(path),
                         scratch != NULL ? folder_new(scratch, local) : folder_new(local, NULL),
                         {sizeof(skep_store), staging, get, put, list, discard},
                         copier};
    return staging;
}

void staging_free(Staging *staging)
{
    if (staging == NULL)
        return;
    g_free(staging->uri);
    g_free(staging->remote);
    folder_free(staging->folder);
    g_free(staging);
}

static const char *mirror_of(const Staging *staging)
{
    return staging->folder->underlay != NULL ? staging->folder->underlay : staging->folder->path;
}

/*
 * A dump's files never change. The others do, and where a store has no hashes, as in HDFS, a
 * checksum compares only sizes.
 */
#define IF_DIFFERENT "--checksum"
#define ALWAYS "--ignore-times"

static gboolean pull(const Staging *staging, const char *when, const char *filter, GError **error)
{
    return staging->remote == NULL ||
           run(staging,
               (const char *[]){"sync", staging->remote, mirror_of(staging), when, filter, NULL},
               error);
}

static gboolean pull_all(const Staging *staging, GError **error)
{
    return pull(staging, IF_DIFFERENT, "--include=/dumps/**", error) &&
           pull(staging, ALWAYS, "--include=/{acks,extras,markers}/**", error);
}

/* The mirror may hold a dump that an earlier run could not upload. */
gboolean staging_before_dump(const Staging *staging, GError **error)
{
    g_autofree char *dumps = g_build_filename(mirror_of(staging), "dumps", NULL);
    return g_file_test(dumps, G_FILE_TEST_EXISTS)
               ? pull(staging, ALWAYS, "--include=/{acks,markers}/**", error)
               : pull_all(staging, error);
}

static gboolean push(const Staging *staging, const char *how, const char *when, const char *filter,
                     GError **error)
{
    return staging->remote == NULL || staging->copier->is_dry_run ||
           run(staging,
               (const char *[]){how, staging->folder->path, staging->remote, when, filter, NULL},
               error);
}

/* A manifest makes its dump whole, so it goes last. */
gboolean staging_after_dump(const Staging *staging, GError **error)
{
    return push(staging, "sync", ALWAYS, "--include=/extras/**", error) &&
           push(staging, "copy", IF_DIFFERENT, "--include=/dumps/*/*.zst", error) &&
           push(staging, "sync", IF_DIFFERENT, "--include=/dumps/**", error);
}

gboolean staging_before_load(const Staging *staging, GError **error)
{
    return pull_all(staging, error);
}

gboolean staging_after_load(const Staging *staging, const char *zone, GError **error)
{
    g_autofree char *own = g_strdup_printf("--include=/{acks/%s.json,markers/**}", zone);
    return push(staging, "copy", ALWAYS, own, error);
}

static char *locate(const Staging *staging, const char *place)
{
    return g_str_has_prefix(place, FILES) ? g_strconcat(staging->uri, "/", place, NULL)
                                          : g_strdup(place);
}

static gboolean stage(const Staging *staging, const char *from, const char *name,
                      CopyOutcome *outcome, GError **error)
{
    g_autofree char *target = locate(staging, name);
    g_autofree char *local = g_build_filename(mirror_of(staging), name, NULL);
    gboolean is_first = staging->remote == NULL && !g_file_test(local, G_FILE_TEST_EXISTS);
    if (!check_no_link(staging, name, error) ||
        !copier_copy(staging->copier, from, target, is_first ? COPY_ADDING : COPY_EXACTLY, outcome,
                     error))
        return FALSE;
    /* A load fails a table whose staged files are gone, so only those that were seen count. */
    if (outcome->source == SOURCE_UNSEEN)
        outcome->source = SOURCE_EMPTY;
    return outcome->source != SOURCE_ABSENT || remove_name(staging, name, error);
}

/* An object store lists a lost folder as an empty one, so only a source with files deletes any. */
gboolean staging_copy(const Staging *staging, const char *from, const char *to, CopyMode mode,
                      CopyOutcome *outcome, GError **error)
{
    if (g_str_has_prefix(to, FILES))
        return stage(staging, from, to, outcome, error);
    g_autofree char *source = locate(staging, from);
    if ((g_str_has_prefix(from, FILES) && !check_no_link(staging, from, error)) ||
        !copier_copy(staging->copier, source, to, COPY_ADDING, outcome, error))
        return FALSE;
    return mode == COPY_ADDING || outcome->source != SOURCE_HAS_FILES ||
           staging->copier->is_dry_run ||
           copier_copy(staging->copier, source, to, COPY_EXACTLY, outcome, error);
}
