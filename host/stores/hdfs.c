/* Puts the parts of the HDFS driver together as a Store. */
#include "host/stores/hdfs.h"

#include "host/stores/hdfs_files.h"
#include "host/stores/hdfs_listing.h"

typedef struct {
    Store store;
    Hdfs hdfs;
} HdfsStore;

static const Hdfs *hdfs_of(const Store *store)
{
    return &((const HdfsStore *)store)->hdfs;
}

static gboolean serves(Store *store, const Location *location)
{
    return webhdfs_serves(hdfs_of(store)->web, location);
}

static gboolean list(Store *store, const Location *location, StoreFileFn take, void *argument,
                     GError **error)
{
    return hdfs_list(hdfs_of(store)->web, location, take, argument, error);
}

static gboolean stat_file(Store *store, const Location *location, FileFacts *facts, GError **error)
{
    g_autoptr(json_t) status = webhdfs_status(hdfs_of(store)->web, location, error);
    *facts = status_facts(status);
    return status != NULL;
}

/* HDFS refuses to read from the end of a file, or beyond it. */
static gboolean read_file(Store *store, const Location *location, guint64 offset, guint64 length,
                          StoreBytesFn take, void *argument, GError **error)
{
    FileFacts facts = {.bytes = G_MAXUINT64};
    if ((offset > 0 || length == 0) && !stat_file(store, location, &facts, error))
        return FALSE;
    return offset >= facts.bytes || length == 0 ||
           webhdfs_read(hdfs_of(store)->web, location, offset, length, take, argument, error);
}

static gboolean put(Store *store, FileTransfer *transfer, GError **error)
{
    return hdfs_put(hdfs_of(store), transfer, error);
}

static gboolean place_copy(Store *store, const FileTransfer *transfer, const Location *copy,
                           GError **error)
{
    return hdfs_place_copy(hdfs_of(store), transfer, copy, error);
}

static Location *locate_by_id(const Location *location, const FileFacts *facts)
{
    return webhdfs_locate_by_id(location, facts_file_id(facts));
}

static gboolean move(Store *store, const Location *from, const Location *to, GError **error)
{
    return hdfs_move(hdfs_of(store), from, to, error);
}

static gboolean make_folder(Store *store, const Location *location, const Location *model,
                            GError **error)
{
    return hdfs_make_folder(hdfs_of(store), location, model, error);
}

static gboolean remove_path(Store *store, const Location *location, gboolean only_folders,
                            GError **error)
{
    return hdfs_remove(hdfs_of(store), location, only_folders, error);
}

static void free_store(Store *store)
{
    webhdfs_free(hdfs_of(store)->web);
    g_free(store);
}

Store *hdfs_store_new(const Settings *settings, GCancellable *stop, GError **error)
{
    WebHdfs *web = webhdfs_new(settings, stop, error);
    if (web == NULL)
        return NULL;
    HdfsStore *self = g_new(HdfsStore, 1);
    self->store = (Store){
        .serves = serves,
        .list = list,
        .stat = stat_file,
        .read = read_file,
        .put = put,
        .place_copy = place_copy,
        .locate_by_id = locate_by_id,
        .move = move,
        .make_folder = make_folder,
        .remove = remove_path,
        .free = free_store,
    };
    self->hdfs = (Hdfs){web, settings_flag(settings, "skep.hdfs.keep.owners")};
    return &self->store;
}
