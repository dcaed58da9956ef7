/* Reads, writes and moves files through rclone, and puts the driver's parts together. */
#include "host/stores/remote.h"

#include "common/containers.h"
#include "host/stores/local_tree.h"
#include "host/stores/remote_download.h"
#include "host/stores/remote_folders.h"
#include "host/stores/remote_listing.h"

/* S3 takes 10,000 parts, and rclone cannot know how long a stream will be. */
enum { MAX_PARTS = 9000, MEBIBYTE = 1024 * 1024, USUAL_PART_MEBIBYTES = 4 };

typedef struct {
    Store store;
    Rclone *rclone;
    Places *places;
} RemoteStore;

static Place *find_place(const Store *store, const Location *location, GError **error)
{
    return places_find(((const RemoteStore *)store)->places, location, error);
}

/* rclone's "not found" may be of a bucket, or of something else that it met on its way. */
static gboolean doubt_absence(GError **error)
{
    if (error != NULL && STORE_ERROR_IS(*error, NOT_FOUND))
        (*error)->code = SKEP_UNAVAILABLE;
    return FALSE;
}

static gboolean serves(Store *store G_GNUC_UNUSED, const Location *location)
{
    return !location_is_local(location);
}

/* ---- Reading ---- */

static gboolean list(Store *store, const Location *location, StoreFileFn take, void *argument,
                     GError **error)
{
    g_autoptr(Place) place = find_place(store, location, error);
    return place != NULL && remote_list(place, take, argument, error);
}

static gboolean stat_path(Store *store, const Location *location, FileFacts *facts, GError **error)
{
    g_autoptr(Place) place = find_place(store, location, error);
    return place != NULL && remote_stat(place, facts, error);
}

/* After a failure with `file` as the source: SKEP_NOT_FOUND only if the store says it is gone. */
static gboolean blame_source(const Place *file, const char *verb, GError **error)
{
    doubt_absence(error);
    Found found = remote_find(file, FALSE, NULL);
    if (error != NULL && (found == FOUND_NOTHING || found == FOUND_FOLDER))
        (*error)->code = SKEP_NOT_FOUND;
    return place_fail(file, verb, error);
}

static gboolean read_file(Store *store, const Location *location, guint64 offset, guint64 length,
                          StoreBytesFn take, void *argument, GError **error)
{
    g_autoptr(Place) place = find_place(store, location, error);
    if (place == NULL)
        return FALSE;
    FileFacts facts = {0};
    gboolean needs_size =
        offset > 0 || length == 0 || (length >= REMOTE_LARGE_BYTES && length != G_MAXUINT64);
    if (needs_size && remote_find_object(place, &facts, NULL) == FOUND_FILE) {
        length = MIN(length, facts.bytes - MIN(offset, facts.bytes));
        if (length == 0)
            return TRUE;
    }
    return remote_download(place, offset, length, take, argument, error) ||
           blame_source(place, "read", error);
}

/* ---- Writing ---- */

static json_t *pair_arguments(const Place *from, const Place *to)
{
    return json_pack("{ssssssss}", "srcFs", from->fs, "srcRemote", from->path, "dstFs", to->fs,
                     "dstRemote", to->path);
}

static gboolean upload(const Place *place, FileTransfer *transfer, GError **error)
{
    guint part = transfer->facts.bytes / MAX_PARTS / MEBIBYTE + 1;
    int name_length = (int)strcspn(place->fs, ":");
    g_autofree char *fs = part > USUAL_PART_MEBIBYTES
                              ? g_strdup_printf("%.*s,chunk_size=%uM%s", name_length, place->fs,
                                                part, place->fs + name_length)
                              : g_strdup(place->fs);
    if (rclone_upload(place->rclone, fs, place->path, transfer, error))
        return TRUE;
    if (error != NULL && STORE_ERROR_IS(*error, NOT_FOUND) && file_transfer_verify(transfer, NULL))
        doubt_absence(error);
    return place_fail(place, "write", error);
}

/* Where a file shows while it is written. */
static gboolean upload_and_rename(const Place *place, FileTransfer *transfer, GError **error)
{
    g_autoptr(Place) parent = place_parent(place);
    g_autofree char *name = file_unfinished_name(location_name(transfer->to));
    g_autoptr(Place) unfinished =
        place_with_path(place, g_build_path("/", parent->path, name, NULL));
    if (upload(unfinished, transfer, error)) {
        if (rclone_call(place->rclone, "operations/movefile", pair_arguments(unfinished, place),
                        NULL, error))
            return TRUE;
        doubt_absence(error);
        place_fail(place, "write", error);
    }
    rclone_call(place->rclone, "operations/deletefile", place_arguments(unfinished), NULL, NULL);
    return FALSE;
}

/* The store copies, and no byte comes to this machine. */
static gboolean copy_within(const Place *from, const Place *to, FileTransfer *transfer,
                            GError **error)
{
    if (!rclone_call_for(to->rclone, transfer, "operations/copyfile", pair_arguments(from, to),
                         error))
        return blame_source(from, "copy", error);
    if (file_transfer_verify(transfer, error))
        return TRUE;
    rclone_call(to->rclone, "operations/deletefile", place_arguments(to), NULL, NULL);
    return FALSE;
}

static gboolean share_remote(const Place *a, const Place *b)
{
    return strncmp(a->fs, b->fs, strcspn(a->fs, ":") + 1) == 0;
}

static gboolean put(Store *store, FileTransfer *transfer, GError **error)
{
    g_autoptr(Place) to = find_place(store, transfer->to, error);
    if (to == NULL)
        return FALSE;
    if (to->folders == FOLDERS_ARE_REAL)
        return upload_and_rename(to, transfer, error);
    g_autoptr(Place) from = transfer->source == store && !file_transfer_is_limited(transfer)
                                ? find_place(store, transfer->from, NULL)
                                : NULL;
    return from != NULL && share_remote(from, to) ? copy_within(from, to, transfer, error)
                                                  : upload(to, transfer, error);
}

static gboolean move(Store *store, const Location *source, const Location *target, GError **error)
{
    g_autoptr(Place) from = find_place(store, source, error);
    g_autoptr(Place) to = from != NULL ? find_place(store, target, error) : NULL;
    Found moved = to != NULL ? remote_find(from, TRUE, error) : FOUND_FAULT;
    if (moved == FOUND_NOTHING)
        return STORE_FAIL(error, NOT_FOUND, "%s is not there", from->text);
    Found met = moved != FOUND_FAULT ? remote_find(to, moved == FOUND_FOLDER, error) : FOUND_FAULT;
    if (met != FOUND_NOTHING)
        return met != FOUND_FAULT && STORE_FAIL(error, CONFLICT, "%s is there already", to->text);
    if (moved == FOUND_FOLDER)
        return remote_move_folder(from, to, error) || doubt_absence(error);
    return rclone_call(to->rclone, "operations/movefile", pair_arguments(from, to), NULL, error) ||
           blame_source(from, "move", error);
}

/* NULL for one in Skep's own folder, where no engine looks. */
static Place *find_public_parent(const Store *store, const Location *location)
{
    g_autoptr(Location) parent = location_parent(location);
    return parent != NULL && !location_is_private(location) ? find_place(store, parent, NULL)
                                                            : NULL;
}

/* Once for each folder, and not for each file. */
static void commit(Store *store, const GPtrArray *transfers)
{
    g_autoptr(GHashTable) filled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (FileTransfer, transfer, transfers) {
        g_autoptr(Place) folder = find_public_parent(store, transfer->to);
        if (folder != NULL)
            remote_unmark(folder, filled);
    }
    FOR_EACH (FileTransfer, transfer, transfers) {
        g_autoptr(Place) left =
            transfer->is_move ? find_public_parent(store, transfer->from) : NULL;
        if (left != NULL && g_hash_table_add(filled, place_as_fs(left)) &&
            !remote_keep_folder(left, &transfer->error))
            transfer->error->code = SKEP_UNKNOWN;
    }
}

static gboolean make_folder(Store *store, const Location *location,
                            const Location *model G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Place) place = find_place(store, location, error);
    return place != NULL && (remote_make_folder(place, error) || doubt_absence(error));
}

static gboolean remove_file(const Place *place, gboolean only_folders, GError **error)
{
    if (only_folders)
        return STORE_FAIL(error, CONFLICT, "%s is a file", place->text);
    return rclone_call(place->rclone, "operations/deletefile", place_arguments(place), NULL,
                       error) ||
           place_fail(place, "remove", error);
}

static gboolean remove_path(Store *store, const Location *location, gboolean only_folders,
                            GError **error)
{
    g_autoptr(Place) place = find_place(store, location, error);
    Found found = place != NULL ? remote_find(place, TRUE, error) : FOUND_FAULT;
    if (found == FOUND_FAULT || found == FOUND_NOTHING)
        return found == FOUND_NOTHING;
    g_autoptr(Place) parent = find_public_parent(store, location);
    return ((found == FOUND_FILE ? remove_file : remote_remove_folder)(place, only_folders,
                                                                       error) &&
            (parent == NULL || remote_keep_folder(parent, error))) ||
           doubt_absence(error);
}

static void free_remote(Store *store)
{
    g_autofree RemoteStore *remote = (RemoteStore *)store;
    places_free(remote->places);
    rclone_free(remote->rclone);
}

Store *remote_store_new(const Settings *settings, GCancellable *stop)
{
    RemoteStore *remote = g_new(RemoteStore, 1);
    remote->store = (Store){
        .serves = serves,
        .list = list,
        .stat = stat_path,
        .read = read_file,
        .put = put,
        .move = move,
        .commit = commit,
        .make_folder = make_folder,
        .remove = remove_path,
        .free = free_remote,
    };
    remote->rclone = rclone_new(settings, stop);
    remote->places = places_new(settings, remote->rclone);
    return &remote->store;
}
