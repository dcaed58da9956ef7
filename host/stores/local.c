/* Drives this machine's file systems. It knows only plain files and folders. */
#include "host/stores/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/containers.h"
#include "host/stores/local_tree.h"

enum { BUFFER_BYTES = 256 * 1024, STEP_BYTES = 8 * 1024 * 1024, LIMITED_STEP_BYTES = 64 * 1024 };

typedef struct {
    Store store;
    const Settings *settings;
    GCancellable *stop;
} Local;

static const Settings *settings_of(const Store *store)
{
    return ((const Local *)store)->settings;
}

static gboolean serves(Store *store G_GNUC_UNUSED, const Location *location)
{
    return location_is_local(location);
}

/* ---- Reading ---- */

static guint64 nanoseconds(struct timespec time)
{
    return (guint64)time.tv_sec * 1000000000 + time.tv_nsec;
}

static FileFacts facts_of(const struct stat *found)
{
    FileFacts facts = {.is_folder = S_ISDIR(found->st_mode)};
    guint64 modified = nanoseconds(found->st_mtim);
    facts.modified_ms = found->st_mtim.tv_sec > 0 ? modified / 1000000 : 0;
    if (facts.is_folder)
        return facts;
    facts.bytes = found->st_size;
    g_snprintf(facts.tag, sizeof facts.tag, "%" G_GINT64_MODIFIER "x", modified);
    g_snprintf(facts.version, sizeof facts.version, "%s-%" G_GINT64_MODIFIER "x", facts.tag,
               nanoseconds(found->st_ctim));
    return facts;
}

static gboolean stat_path(Store *store, const Location *location, FileFacts *facts, GError **error)
{
    g_auto(Descriptor) parent = local_open_parent(settings_of(store), location->path, error);
    struct stat found;
    if (parent < 0)
        return FALSE;
    if (fstatat(parent, location_name(location), &found, AT_SYMLINK_NOFOLLOW) != 0)
        return local_fail("find", location->path, error);
    struct stat behind;
    if (S_ISLNK(found.st_mode) && local_link_is_trusted(&found) &&
        fstatat(parent, location_name(location), &behind, 0) == 0 && S_ISDIR(behind.st_mode))
        found = behind;
    *facts = facts_of(&found);
    return S_ISREG(found.st_mode) || facts->is_folder ||
           STORE_FAIL(error, INVALID, "%s is a link or a special file", location->path);
}

typedef struct {
    const Local *local;
    GString *path;
    gsize name_at; /* Where in it the names that are given begin. */
    StoreFileFn take;
    void *argument;
} Walker;

static gboolean list_folder(Walker *walker, DIR *folder, GError **error);

/* What vanishes meanwhile is left out. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, and each level holds a descriptor. */
static gboolean list_entry(Walker *walker, int parent, const char *name, GError **error)
{
    struct stat found;
    if (fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || local_fail("find", walker->path->str, error);
    if (!S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode))
        return TRUE;
    g_autoptr(DIR) folder = S_ISDIR(found.st_mode) ? tree_open(parent, name) : NULL;
    if (S_ISDIR(found.st_mode) && folder == NULL)
        return errno == ENOENT || (local_fail("list", walker->path->str, error));
    const FileFacts facts = facts_of(&found);
    walker->take(walker->argument, walker->path->str + walker->name_at, &facts);
    return folder == NULL || list_folder(walker, folder, error);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static gboolean list_folder(Walker *walker, DIR *folder, GError **error)
{
    if (g_cancellable_set_error_if_cancelled(walker->local->stop, error))
        return FALSE;
    gsize length = walker->path->len;
    for (const struct dirent *entry; (entry = tree_next(folder)) != NULL;) {
        g_string_append(g_string_append_c(walker->path, '/'), entry->d_name);
        if (!list_entry(walker, dirfd(folder), entry->d_name, error))
            return FALSE;
        g_string_truncate(walker->path, length);
    }
    return errno == 0 || local_fail("list", walker->path->str, error);
}

/* Whether it lies in its place still. One that was deleted meanwhile would seem to be emptied. */
static gboolean check_still_there(DIR *folder, const char *path, GError **error)
{
    struct stat opened, named;
    return (fstat(dirfd(folder), &opened) == 0 && stat(path, &named) == 0 &&
            opened.st_ino == named.st_ino) ||
           STORE_FAIL(error, UNAVAILABLE, "%s was moved or deleted as it was listed", path);
}

static gboolean list(Store *store, const Location *location, StoreFileFn take, void *argument,
                     GError **error)
{
    FileFacts facts = {0};
    if (!stat_path(store, location, &facts, error))
        return FALSE;
    if (!facts.is_folder) {
        take(argument, "", &facts);
        return TRUE;
    }
    g_auto(Descriptor) fd = local_open_folder(settings_of(store), location->path, error);
    g_autoptr(DIR) folder = fd >= 0 ? tree_open(fd, ".") : NULL;
    if (folder == NULL)
        return fd >= 0 && local_fail("list", location->path, error);
    g_autoptr(GString) path = g_string_new(location->path);
    if (list_folder(&(Walker){(Local *)store, path, path->len + 1, take, argument}, folder, error))
        return check_still_there(folder, location->path, error);
    if (error != NULL && STORE_ERROR_IS(*error, NOT_FOUND)) /* Only of something within it. */
        (*error)->code = SKEP_UNAVAILABLE;
    return FALSE;
}

static int open_file(const Store *store, const Location *location, GError **error)
{
    g_auto(Descriptor) parent = local_open_parent(settings_of(store), location->path, error);
    if (parent < 0)
        return -1;
    g_auto(Descriptor) fd =
        openat(parent, location_name(location), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat found;
    if (fd >= 0 && fstat(fd, &found) == 0 && S_ISREG(found.st_mode))
        return g_steal_fd(&fd);
    if (fd < 0 && errno != ELOOP)
        local_fail("read", location->path, error);
    else
        (void)STORE_FAIL(error, NOT_FOUND, "%s is not a plain file", location->path);
    return -1;
}

static gboolean read_file(Store *store, const Location *location, guint64 offset, guint64 length,
                          StoreBytesFn take, void *argument, GError **error)
{
    g_auto(Descriptor) fd = open_file(store, location, error);
    if (fd < 0)
        return FALSE;
    g_autofree char *buffer = g_malloc(MIN(length, BUFFER_BYTES));
    for (guint64 done = 0; done < length;) {
        gssize got = TEMP_FAILURE_RETRY(
            pread(fd, buffer, MIN(length - done, BUFFER_BYTES), (off_t)(offset + done)));
        if (got <= 0)
            return got == 0 || local_fail("read", location->path, error);
        if (!take(argument, buffer, got, error))
            return FALSE;
        done += got;
    }
    return TRUE;
}

/* ---- Writing ---- */

static gboolean fail_to_write(const Location *location, GError **error)
{
    return STORE_FAIL(error, UNAVAILABLE, "cannot write %s: %s", location->path, g_strerror(errno));
}

/* The disk works while the copy goes on, so that the sync has little left to wait for. */
static void start_writing_back(int fd)
{
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static gboolean fill_from_local(FileTransfer *transfer, int target, GError **error)
{
    g_auto(Descriptor) source = open_file(transfer->source, transfer->from, error);
    if (source < 0)
        return FALSE;
    gsize step = file_transfer_is_limited(transfer) ? LIMITED_STEP_BYTES : STEP_BYTES;
    for (guint64 left = transfer->facts.bytes; left > 0;) {
        gssize done = file_copy_some(source, target, MIN(left, step));
        if (done < 0)
            return fail_to_write(transfer->to, error);
        if (done == 0)
            return file_transfer_verify(transfer, error) &&
                   STORE_FAIL(error, UNAVAILABLE, "%s ended early", transfer->from->path);
        left -= done;
        if (done == STEP_BYTES)
            start_writing_back(target);
        if (!file_transfer_count(transfer, done, error))
            return FALSE;
    }
    return (file_make_like(source, target) || fail_to_write(transfer->to, error)) &&
           file_transfer_verify(transfer, error);
}

static gboolean fill_from_other(FileTransfer *transfer, int target, GError **error)
{
    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    gssize got;
    while ((got = file_transfer_read(transfer, buffer, BUFFER_BYTES, error)) > 0)
        if (!file_write_all(target, buffer, got))
            return fail_to_write(transfer->to, error);
    guint64 ms = transfer->facts.modified_ms;
    const struct timespec time = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};
    return got == 0 && (futimens(target, (struct timespec[]){time, time}) == 0 ||
                        fail_to_write(transfer->to, error));
}

/* A file that is written, but has neither its sync nor its name yet. */
typedef struct {
    ino_t inode;
} Unfinished;

static gboolean put(Store *store, FileTransfer *transfer, GError **error)
{
    g_auto(Descriptor) parent = local_make_parent(settings_of(store), transfer->to->path, error);
    if (parent < 0)
        return FALSE;
    gboolean is_from_local = transfer->source == store;
    g_autofree char *name = file_unfinished_name(location_name(transfer->to));
    g_auto(Descriptor) fd =
        file_create(parent, name, is_from_local ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    struct stat made;
    if (fd < 0 || fstat(fd, &made) != 0)
        return fail_to_write(transfer->to, error);
    if (!(is_from_local ? fill_from_local : fill_from_other)(transfer, fd, error)) {
        unlinkat(parent, name, 0);
        return FALSE;
    }
    start_writing_back(fd);
    transfer->pending = g_memdup2(&(Unfinished){made.st_ino}, sizeof(Unfinished));
    return TRUE;
}

static gboolean sync_unfinished(const Store *store, const FileTransfer *transfer, GError **error)
{
    g_auto(Descriptor) parent = local_make_parent(settings_of(store), transfer->to->path, error);
    g_autofree char *name = file_unfinished_name(location_name(transfer->to));
    return parent >= 0 && (local_sync(parent, name) || fail_to_write(transfer->to, error));
}

static gboolean name_unfinished(const Store *store, const FileTransfer *transfer, GError **error)
{
    g_auto(Descriptor) parent = local_make_parent(settings_of(store), transfer->to->path, error);
    g_autofree char *name = file_unfinished_name(location_name(transfer->to));
    struct stat found;
    if (parent < 0)
        return FALSE;
    if (fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
        found.st_ino != ((const Unfinished *)transfer->pending)->inode)
        return STORE_FAIL(error, UNAVAILABLE, "another copy is writing %s", transfer->to->path);
    return renameat(parent, name, parent, location_name(transfer->to)) == 0 ||
           fail_to_write(transfer->to, error);
}

/* `synced` has the paths of the folders that need no more. */
static gboolean sync_parent(const Store *store, const Location *location, GHashTable *synced,
                            GError **error)
{
    g_autofree char *path = g_path_get_dirname(location->path);
    if (g_hash_table_contains(synced, path))
        return TRUE;
    g_auto(Descriptor) parent = local_open_parent(settings_of(store), location->path, NULL);
    if (parent >= 0 && !local_sync(parent, "."))
        return STORE_FAIL(error, UNKNOWN, "cannot sync %s: %s", path, g_strerror(errno));
    return g_hash_table_add(synced, g_steal_pointer(&path));
}

/* One kind of step at a time: the first sync commits the journal for all, and the rest are quick.
 */
static void commit(Store *store, const GPtrArray *transfers)
{
    FOR_EACH (FileTransfer, transfer, transfers)
        if (transfer->pending != NULL)
            sync_unfinished(store, transfer, &transfer->error);
    FOR_EACH (FileTransfer, transfer, transfers)
        if (transfer->pending != NULL && transfer->error == NULL)
            name_unfinished(store, transfer, &transfer->error);
    g_autoptr(GHashTable) synced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (FileTransfer, transfer, transfers) {
        if (transfer->error == NULL && sync_parent(store, transfer->to, synced, &transfer->error) &&
            transfer->is_move)
            sync_parent(store, transfer->from, synced, &transfer->error);
        g_clear_pointer(&transfer->pending, g_free);
    }
}

static gboolean move(Store *store, const Location *from, const Location *to, GError **error)
{
    g_auto(Descriptor) source = local_open_parent(settings_of(store), from->path, error);
    struct stat found;
    if (source < 0)
        return FALSE;
    if (fstatat(source, location_name(from), &found, AT_SYMLINK_NOFOLLOW) != 0)
        return local_fail("move", from->path, error);
    g_auto(Descriptor) target = local_make_parent(settings_of(store), to->path, error);
    if (target < 0)
        return FALSE;
    if (tree_move(source, location_name(from), target, location_name(to)))
        return TRUE;
    if (errno == EEXIST || errno == ENOTEMPTY)
        return STORE_FAIL(error, CONFLICT, "%s is there already", to->path);
    if (errno == ENOENT && fstatat(source, location_name(from), &found, AT_SYMLINK_NOFOLLOW) == 0)
        return STORE_FAIL(error, UNAVAILABLE, "the folder of %s has vanished", to->path);
    return local_fail("move", from->path, error);
}

static gboolean make_folder(Store *store, const Location *location, const Location *model,
                            GError **error)
{
    g_auto(Descriptor) fd = local_make_folder(settings_of(store), location->path,
                                              model != NULL ? model->path : NULL, error);
    return fd >= 0;
}

static gboolean remove_path(Store *store, const Location *location, gboolean only_folders,
                            GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(Descriptor) parent = local_open_parent(settings_of(store), location->path, &problem);
    if (STORE_ERROR_IS(problem, NOT_FOUND))
        return TRUE;
    if (parent < 0) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return FALSE;
    }
    return (tree_remove(parent, location_name(location), only_folders) &&
            local_sync(parent, ".")) ||
           local_fail("remove", location->path, error);
}

static void free_local(Store *store)
{
    g_free(store);
}

Store *local_store_new(const Settings *settings, GCancellable *stop)
{
    Local *local = g_new(Local, 1);
    *local = (Local){
        {serves, list, stat_path, read_file, put, move, commit, make_folder, remove_path,
         .free = free_local},
        settings,
        stop,
    };
    return &local->store;
}
