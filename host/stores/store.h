/*
 * The driver of one kind of store. stores.c chooses it by the location, and adds all that the kinds
 * share: threads, checking a copy's source, keeping a target that is there already, and the limit.
 *
 * Every function blocks, and runs on several threads at once. It ends soon after the `stop` that
 * the driver was made with is cancelled. Errors are of STORE_ERROR; any other counts as
 * SKEP_UNAVAILABLE. SKEP_NOT_FOUND is only for a store that has answered that the path is missing.
 */
#pragma once

#include <gio/gio.h>

#include "host/stores/location.h"

/* As in skep_file. */
typedef struct {
    guint64 bytes, modified_ms;
    char version[128], tag[64];
    gboolean is_folder;
} FileFacts;

/* `name` is as in skep_file. */
typedef void (*StoreFileFn)(void *argument, const char *name, const FileFacts *facts);
/* Takes the next bytes of a file. FALSE, with an error, ends the reading. */
typedef gboolean (*StoreBytesFn)(void *argument, const void *data, gsize size, GError **error);

typedef struct Store Store;
typedef struct Feeder Feeder;
typedef struct Meter Meter;

/* One file on its way, or one file or folder that is moved. */
typedef struct {
    Store *source, *target; /* The same for a move. */
    Location *from, *to;
    gboolean is_move;
    FileFacts facts;    /* Of a copy's source, before the copy. */
    gboolean is_placed; /* The bytes are written, or the move is made. */
    GError *error;
    void *pending; /* The target's own, from `put` until `commit`. */

    /* For file_transfer.c. */
    Meter *meter;
    gboolean is_live;
    guint64 counted;
    Feeder *feeder;
} FileTransfer;

/* A driver's own struct begins with this one. */
struct Store {
    /* The first driver that says so gets the location. It does no I/O. */
    gboolean (*serves)(Store *store, const Location *location);
    /* As in skep_storage. It does not give the folder itself. */
    gboolean (*list)(Store *store, const Location *location, StoreFileFn take, void *argument,
                     GError **error);
    /* Gives the same facts as `list`. A store without real folders may give NOT_FOUND for one. */
    gboolean (*stat)(Store *store, const Location *location, FileFacts *facts, GError **error);
    /* Gives `length` bytes from `offset`, or as many as there are. G_MAXUINT64 is the rest. */
    gboolean (*read)(Store *store, const Location *location, guint64 offset, guint64 length,
                     StoreBytesFn take, void *argument, GError **error);
    /*
     * Writes the file `to`, whole or not at all, in place of any that is there, and makes missing
     * parents. It gets the bytes from file_transfer_read, whichever driver the source has. If it
     * knows a shorter way from that source, it calls file_transfer_count and file_transfer_verify
     * itself.
     */
    gboolean (*put)(Store *store, FileTransfer *transfer, GError **error);
    /* As in skep_storage, of one. */
    gboolean (*move)(Store *store, const Location *from, const Location *to, GError **error);
    /*
     * Completes, and makes durable, an array of the FileTransfers that `put` or `move` has placed.
     * It sets the error of each that fails. Optional.
     */
    void (*commit)(Store *store, const GPtrArray *transfers);
    /* As in skep_storage. `model` is NULL unless this driver serves it too. */
    gboolean (*make_folder)(Store *store, const Location *location, const Location *model,
                            GError **error);
    gboolean (*remove)(Store *store, const Location *location, gboolean only_folders,
                       GError **error);
    void (*free)(Store *store);

    /* -- For DistCp. -- */

    /*
     * Optional. Makes a whole copy that something else has left at `copy`, in this store, the
     * transfer's target, as `put` would have left it. Without this, it is only moved.
     */
    gboolean (*place_copy)(Store *store, const FileTransfer *transfer, const Location *copy,
                           GError **error);
    /* Optional. Another location of that file, which ends in a name that no other file has. */
    Location *(*locate_by_id)(const Location *location, const FileFacts *facts);
};

/* ---- For a driver's `put` ---- */

/*
 * Gives the source's next bytes, 0 at its end, or -1. It counts them, and keeps to the limit. It
 * gives the last byte only once file_transfer_verify has passed.
 */
gssize file_transfer_read(FileTransfer *transfer, void *buffer, gsize size, GError **error);
/* Counts bytes that went another way, and waits as the limit requires. Fails once stopped. */
gboolean file_transfer_count(FileTransfer *transfer, guint64 bytes, GError **error);
/* Whether a limit applies, so that bytes must be counted in small steps, as they go. */
gboolean file_transfer_is_limited(const FileTransfer *transfer);
/* SKEP_NOT_FOUND unless the source is still as in `facts`. */
gboolean file_transfer_verify(const FileTransfer *transfer, GError **error);

/*
 * Something that copies many files at once, such as DistCp. For SKEP_COPY_BULK, it is offered an
 * array of the FileTransfers whose sources are right and whose targets are missing. It sets
 * `is_placed` on those that it has copied whole, or their `error`, and may count bytes. Their
 * sources are verified afterwards. The rest go through `put`.
 */
typedef struct BulkCopier BulkCopier;
struct BulkCopier {
    void (*copy)(BulkCopier *copier, const GPtrArray *transfers);
    void (*free)(BulkCopier *copier);
};
