/* Gives copies their rights and their places, also across the borders of encryption zones. */
#include "host/stores/hdfs_files.h"

#include "host/stores/hdfs_listing.h"

/*
 * The mode of a private copy whose source has no owners. It takes the rights of the folder that it
 * is later moved to. On a file, the sticky bit means nothing else.
 */
enum { MODE_OWNERLESS = MODE_STICKY | 0600 };
enum { PIECE_BYTES = 16 << 20 };

static gboolean make_parent(const Hdfs *hdfs, const Location *location, const Location *model,
                            GError **error)
{
    g_autoptr(Location) parent = location_parent(location);
    g_autoptr(Location) model_parent = model != NULL ? location_parent(model) : NULL;
    return parent != NULL ? hdfs_make_folder(hdfs, parent, model_parent, error)
                          : STORE_FAIL(error, INVALID, "%s is a root", location->text);
}

static Rights *inherit_at(const Hdfs *hdfs, const Location *location, GError **error)
{
    g_autoptr(Location) parent = location_parent(location);
    return location_is_private(location) ? rights_new(NULL, MODE_OWNERLESS)
                                         : rights_inherit(hdfs->web, parent, FALSE, error);
}

/* Gives a whole copy the rights and time of its source, and then its name. */
static gboolean settle(const Hdfs *hdfs, const Location *copy, const FileFacts *source,
                       const Rights *rights, const Location *to, gboolean replaces, GError **error)
{
    g_autoptr(json_t) status = webhdfs_status(hdfs->web, copy, error);
    if (status == NULL)
        return FALSE;
    if (member_u64(status, "length") != source->bytes)
        return STORE_FAIL(error, UNAVAILABLE, "%s was not written whole", to->text);
    g_autofree char *time = g_strdup_printf("%" G_GUINT64_FORMAT, source->modified_ms);
    return is_answered(webhdfs_ask(hdfs->web, "PUT", copy, error, "SETTIMES", "modificationtime",
                                   time, NULL)) &&
           hdfs_give_rights(hdfs, copy, status, rights, error) &&
           hdfs_rename(hdfs, copy, status, to, replaces, error);
}

/* ---- Copies ---- */

static const Location *model_of(const Hdfs *hdfs, const FileTransfer *transfer)
{
    return hdfs->keeps_owners && transfer->source == transfer->target ? transfer->from : NULL;
}

gboolean hdfs_place_copy(const Hdfs *hdfs, const FileTransfer *transfer, const Location *copy,
                         GError **error)
{
    g_autoptr(Rights) rights = model_of(hdfs, transfer) != NULL
                                   ? rights_read(hdfs->web, transfer->from, error)
                                   : inherit_at(hdfs, transfer->to, error);
    return rights != NULL &&
           settle(hdfs, copy, &transfer->facts, rights, transfer->to, TRUE, error);
}

static gssize read_transfer(void *transfer, void *buffer, gsize size, GError **error)
{
    return file_transfer_read(transfer, buffer, size, error);
}

gboolean hdfs_put(const Hdfs *hdfs, FileTransfer *transfer, GError **error)
{
    if (!make_parent(hdfs, transfer->to, model_of(hdfs, transfer), error))
        return FALSE;
    g_autoptr(Location) copy = hdfs_passing_name(transfer->to);
    Upload upload = {transfer->facts.bytes, read_transfer, transfer};
    g_autoptr(GError) problem = NULL;
    /* Nothing reads an empty source, and so nothing else would verify it. */
    if (webhdfs_write(hdfs->web, copy, &upload, &problem) &&
        (upload.bytes > 0 || file_transfer_verify(transfer, &problem)) &&
        hdfs_place_copy(hdfs, transfer, copy, &problem))
        return TRUE;
    hdfs_discard(hdfs, copy);
    /* SKEP_NOT_FOUND would say that the source is gone, where it may be the copy that is. */
    if (STORE_ERROR_IS(problem, NOT_FOUND) && !file_transfer_verify(transfer, error))
        return FALSE;
    gboolean is_final = STORE_ERROR_IS(problem, INVALID) || STORE_ERROR_IS(problem, CONFLICT);
    g_set_error_literal(error, STORE_ERROR, is_final ? problem->code : SKEP_UNAVAILABLE,
                        problem->message);
    return FALSE;
}

/* ---- Moves that HDFS refuses, from one encryption zone to another ---- */

typedef struct {
    WebHdfs *web;
    const Location *file;
    guint64 offset;
    GByteArray *piece;
    gsize used;
} Rereading;

static gboolean add_to_piece(void *piece, const void *data, gsize size,
                             GError **error G_GNUC_UNUSED)
{
    g_byte_array_append(piece, data, size);
    return TRUE;
}

static gssize reread(void *argument, void *buffer, gsize size, GError **error)
{
    Rereading *reading = argument;
    if (reading->used == reading->piece->len) {
        reading->used = 0;
        if (!webhdfs_read(reading->web, reading->file, reading->offset, PIECE_BYTES, add_to_piece,
                          g_byte_array_set_size(reading->piece, 0), error))
            return -1;
        reading->offset += reading->piece->len;
    }
    gsize count = MIN(size, reading->piece->len - reading->used);
    memcpy(buffer, reading->piece->data + reading->used, count);
    reading->used += count;
    return (gssize)count;
}

/* A client may have written the file anew while it was copied. */
static gboolean check_unchanged(const Hdfs *hdfs, const Location *file, const FileFacts *before,
                                GError **error)
{
    g_autoptr(json_t) status = webhdfs_status(hdfs->web, file, error);
    FileFacts now = status_facts(status);
    return status != NULL &&
           (g_str_equal(now.version, before->version) ||
            STORE_FAIL(error, UNAVAILABLE, "%s changed while it was moved", file->text));
}

static gboolean rewrite_file(const Hdfs *hdfs, const Location *from, const json_t *status,
                             const Location *to, GError **error)
{
    FileFacts facts = status_facts(status);
    g_autoptr(Location) pinned = webhdfs_locate_by_id(from, facts_file_id(&facts));
    g_autoptr(Location) copy = hdfs_passing_name(to);
    g_autoptr(GByteArray) piece = g_byte_array_sized_new(1);
    Upload upload = {facts.bytes, reread, &(Rereading){hdfs->web, pinned, .piece = piece}};
    g_autoptr(Rights) rights = rights_read(hdfs->web, from, error);
    if (rights != NULL && webhdfs_write(hdfs->web, copy, &upload, error) &&
        check_unchanged(hdfs, from, &facts, error) &&
        settle(hdfs, copy, &facts, rights, to, FALSE, error))
        return is_answered(webhdfs_ask(hdfs->web, "DELETE", pinned, error, "DELETE", NULL));
    hdfs_discard(hdfs, copy);
    return FALSE;
}

static void collect_child(void *names, const char *name, const FileFacts *facts G_GNUC_UNUSED)
{
    if (strchr(name, '/') == NULL)
        g_ptr_array_add(names, g_strdup(name));
}

// NOLINTBEGIN(misc-no-recursion): as deep as the folders are.
static gboolean rewrite_folder(const Hdfs *hdfs, const Location *from, const Location *to,
                               GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Rights) rights = rights_read(hdfs->web, from, error);
    g_autoptr(json_t) made = NULL;
    if (rights == NULL || !hdfs_list(hdfs->web, from, collect_child, names, error) ||
        !hdfs_make_folder(hdfs, to, from, error) ||
        (made = webhdfs_status(hdfs->web, to, error)) == NULL ||
        !hdfs_give_rights(hdfs, to, made, rights, error))
        return FALSE;
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(Location) old = location_child(from, names->pdata[i]);
        g_autoptr(Location) new = location_child(to, names->pdata[i]);
        if (!hdfs_move(hdfs, old, new, error))
            return FALSE;
    }
    return hdfs_remove(hdfs, from, TRUE, error);
}

static gboolean move_across_zones(const Hdfs *hdfs, const Location *from, const json_t *status,
                                  const Location *to, GError **error)
{
    g_autoptr(Location) parent = location_parent(to);
    g_autoptr(json_t) target = webhdfs_status(hdfs->web, parent, error);
    if (target == NULL)
        return FALSE;
    if (!member_flag(target, "encBit"))
        return STORE_FAIL(error, UNAVAILABLE,
                          "%s is encrypted, and would not be at %s; make the root's " PRIVATE_FOLDER
                          " an encryption zone",
                          from->text, to->text);
    return status_is_folder(status) ? rewrite_folder(hdfs, from, to, error)
                                    : rewrite_file(hdfs, from, status, to, error);
}

/* ---- Moves ---- */

/* The rights come first, as a file that has landed is not touched again. */
static gboolean adopt_if_ownerless(const Hdfs *hdfs, const Location *from, const json_t *status,
                                   const Location *to, GError **error)
{
    if (status_is_folder(status) || status_mode(status) != MODE_OWNERLESS ||
        !location_is_private(from))
        return TRUE;
    g_autoptr(Rights) rights = inherit_at(hdfs, to, error);
    return rights != NULL && hdfs_give_rights(hdfs, from, status, rights, error);
}

gboolean hdfs_move(const Hdfs *hdfs, const Location *from, const Location *to, GError **error)
{
    g_autoptr(json_t) status = webhdfs_status(hdfs->web, from, error);
    if (status == NULL || !make_parent(hdfs, to, location_is_private(from) ? NULL : from, error) ||
        !adopt_if_ownerless(hdfs, from, status, to, error))
        return FALSE;
    g_autoptr(GError) refusal = NULL;
    if (hdfs_rename(hdfs, from, status, to, FALSE, &refusal))
        return TRUE;
    if (g_regex_match_simple("can't be moved (into|from) (an )?encryption zone", refusal->message,
                             0, 0))
        return move_across_zones(hdfs, from, status, to, error);
    g_propagate_error(error, g_steal_pointer(&refusal));
    return FALSE;
}
// NOLINTEND(misc-no-recursion)

/* ---- Removing ---- */

typedef struct {
    GPtrArray *folders; /* Each comes before those within it. */
    gboolean has_file;
} Tree;

static void add_to_tree(void *argument, const char *name, const FileFacts *facts)
{
    Tree *tree = argument;
    tree->has_file |= !facts->is_folder;
    if (facts->is_folder)
        g_ptr_array_add(tree->folders, g_strdup(name));
}

/* Each goes by itself, so that HDFS refuses if a client has just written a file in it. */
static gboolean remove_folders(WebHdfs *web, const Location *location, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    Tree tree = {folders, FALSE};
    g_autoptr(GError) problem = NULL;
    if (!hdfs_list(web, location, add_to_tree, &tree, &problem))
        return STORE_ERROR_IS(problem, NOT_FOUND) ||
               STORE_FAIL(error, UNAVAILABLE, "%s", problem->message);
    if (tree.has_file)
        return STORE_FAIL(error, CONFLICT, "%s holds a file", location->text);
    for (guint i = folders->len; i > 0; i--) {
        g_autoptr(Location) folder = location_child(location, folders->pdata[i - 1]);
        if (!is_answered(webhdfs_ask(web, "DELETE", folder, error, "DELETE", NULL)))
            return FALSE;
    }
    return is_answered(webhdfs_ask(web, "DELETE", location, error, "DELETE", NULL));
}

gboolean hdfs_remove(const Hdfs *hdfs, const Location *location, gboolean only_folders,
                     GError **error)
{
    if (g_str_equal(location->path, "/"))
        return STORE_FAIL(error, INVALID, "%s is a root", location->text);
    return only_folders ? remove_folders(hdfs->web, location, error)
                        : is_answered(webhdfs_ask(hdfs->web, "DELETE", location, error, "DELETE",
                                                  "recursive", "true", NULL));
}
