/* A zone's record of one folder: its agreed file set, and how far the storage has followed. */
#pragma once

#include "files/listing.h"

/* The values are stored. */
typedef enum {
    FILE_PRESENT,  /* Published or landed. If the storage lacks it, a client has removed it. */
    FILE_WANTED,   /* Agreed, and still to be fetched. */
    FILE_LANDING,  /* Fetched, and perhaps moved to `name` already. */
    FILE_UNWANTED, /* Its removal is agreed, and it is still to go to the trash. */
} FileState;

typedef struct {
    guint64 id;
    FileState state;
    guint64 bytes;
    /* In this zone. A present file whose `version` is "" is to be published as removed. */
    char *name, *version, *tag;
    /* While it is wanted or landing. A NULL `source_tag` stands for any. */
    char *source_zone, *source_name, *source_tag;
    /* It is of an overwrite, and no listing has yet shown all of that in place. */
    gboolean replaces;
    /* The same for a file that lands in a folder without rows, where an overwrite leaves no sign.
     */
    gboolean fills;
    /* While it is unwanted. */
    gboolean goes_first; /* Even from a table with a history, it goes before others land. */
    char *trash;         /* Where it may have been moved to already, or NULL. */
    /* It came while a client's overwrite was yet to be published, and keeps its `source_zone`. */
    gboolean follows_overwrite;
} IndexedFile;

/* The values are stored. */
enum {
    INDEX_IS_PARTIAL = 1 << 0,   /* It was lost, so the zone's next step gives the whole set. */
    INDEX_IS_ABANDONED = 1 << 1, /* No object is known to have the folder. */
    INDEX_IS_UNEQUAL = 1 << 2,   /* The last step from another zone had another base. */
    INDEX_HAS_HISTORY = 1 << 3,  /* See Listing. */
    INDEX_IS_UNMADE = 1 << 4,    /* The folder may be missing, and is to be made. */
    /* A client's overwrite, still to be published, has removed what another zone's step removes. */
    INDEX_IS_OVERWRITTEN = 1 << 5,
    /* Old rows may have gone, while those of the overwrite that removes them have not all come. */
    INDEX_IS_BEING_REPLACED = 1 << 6,
    INDEX_HAS_LEFTOVERS = 1 << 7, /* The files that go first are of no table, and wait for none. */
    /* A client removed the rows that an awaited overwrite replaces, and may yet write its own. */
    INDEX_IS_EMPTIED = 1 << 8,
    INDEX_IS_DISOWNED = 1 << 9, /* A repair has removed its object, so its files are leftovers. */
    INDEX_IS_MOVING = 1 << 10,  /* Skep has tried to move the folder, and may have moved a part. */
    /* Other zones may hold its unknown files too, as when a whole set has lacked agreed ones. */
    INDEX_HAS_FORGOTTEN = 1 << 11,
};

typedef struct {
    char *path;
    guint flags;
    GArray *claims;   /* Those whose steps it took last, which a second try must not take again. */
    GTree *files;     /* Id to IndexedFile. */
    guint64 new_rows; /* While it is being replaced: a digest of clients' unpublished files. */
    guint conflicts;  /* Each ConflictKind that is yet to be published. */

    /* Not stored. */
    gboolean is_stored, is_changed;
} FileIndex;

FileIndex *file_index_new(const char *path);
void file_index_free(FileIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileIndex, file_index_free)

/* Copies `file`, in place of any with its id, and lends the copy. */
IndexedFile *file_index_put(FileIndex *index, IndexedFile file);
/* Has a listed file that the index does not know go to the trash. */
IndexedFile *file_index_discard(FileIndex *index, const StoredFile *file);
/* Records that `file` is `stored`; or, with NULL, that it is to be published as removed. */
void file_index_settle(FileIndex *index, IndexedFile *file, const StoredFile *stored);
void file_index_remove(FileIndex *index, guint64 id);
void file_index_set_flag(FileIndex *index, guint flag, gboolean is_set);
/* Equal in zones that have taken the same steps. */
guint64 file_index_digest(const FileIndex *index);
/* Changes whenever a file does. It is stored, in sums. */
guint64 file_stamp(const char *name, guint64 bytes, const char *version);
/* Whether it has yet to get a whole set, so that the folder may hold agreed files unknown to it. */
gboolean file_index_is_partial(const FileIndex *index);
/* Whether any file is still to come or to go. */
gboolean file_index_is_pending(const FileIndex *index);
/* Whether the storage should hold any of its files. */
gboolean file_index_expects_files(const FileIndex *index);
/* Whether it is of no table, and waits for nothing before it goes to the trash. */
gboolean indexed_file_is_leftover(const FileIndex *index, const IndexedFile *file);
/* The listed file that is this very one, unchanged; or NULL. */
const StoredFile *indexed_file_find(const IndexedFile *file, const Listing *listing);
/* Its name below `top`, which is the path of its folder or of one that holds that. */
char *indexed_file_name_below(const char *top, const FileIndex *index, const IndexedFile *file);
/* The set of the listed files that the index knows. It borrows them. */
GHashTable *file_index_find_listed(const FileIndex *index, const Listing *listing);
/* The listed files that the index does not know, by name. The array borrows them. */
GPtrArray *file_index_find_unknown(const FileIndex *index, const Listing *listing);

/* Whether `name` lies in another object's folder, within that of `path`. `seen` is a cache. */
gboolean file_is_nested(const Mirror *mirror, const char *path, const char *name, GHashTable *seen,
                        gboolean *is_nested, GError **error);
/* As file_index_find_unknown, without the nested ones. */
GPtrArray *file_index_find_new(const Mirror *mirror, const FileIndex *index, const Listing *listing,
                               GError **error);

/* One that is absent or damaged is given empty, and not `is_stored`. */
FileIndex *file_index_load(const Mirror *mirror, const char *path, GError **error);
/* An array of those of the folder and of all folders within it. */
GPtrArray *file_indexes_load_within(const Mirror *mirror, const char *path, GError **error);
/* Only the unsettled ones, one at a time. `take` owns each, and must not use the storage. */
typedef void (*IndexTaker)(void *argument, FileIndex *index);
gboolean file_indexes_visit_unsettled(const Mirror *mirror, const char *path, IndexTaker take,
                                      void *argument, GError **error);

/* What can be read of a stored index without decoding its files. */
typedef struct {
    guint64 stamps;        /* The sum of file_stamp over them. */
    gboolean is_unsettled; /* It is pending, partial or unequal, or has conflicts. */
} IndexSummary;
typedef void (*SummaryTaker)(void *argument, const char *path, IndexSummary summary);
gboolean file_indexes_summarize_within(const Mirror *mirror, const char *path, SummaryTaker take,
                                       void *argument, GError **error);

/* Saves those of an array that are changed. */
gboolean file_indexes_save(const Mirror *mirror, const GPtrArray *indexes, GError **error);
gboolean file_indexes_erase(const Mirror *mirror, const GPtrArray *indexes, GError **error);
