/*
 * The agreed catalog is a zone's copy of its replicated objects, as the zones have agreed on them.
 * Whatever its metastore shows beyond that, a client has written past the proxy.
 *
 * It lies in the host's index. Notes are saved a moment late, and before any checkpoint passes
 * them, so that a restart gets the rest from the order. Only the names of the holders (databases,
 * functions and tables) are in memory. Any thread may use it.
 */
#pragma once

#include "agreed/record_view.h"

/* Of a holder. The values are stored. */
enum {
    HOLDER_IS_KNOWN = 1 << 0,
    HOLDER_IS_COMPLETE = 1 << 1, /* What it holds and has no record is new. */
    HOLDER_IS_CHECKED = 1 << 2,  /* It was agreed on, or has been compared before a write. */
};

typedef struct AgreedCatalog AgreedCatalog;

/*
 * Blocks. It begins empty if it has missed the changes up to the zone's `checkpoint`. Otherwise
 * `*attachment` is what was saved with it last, or NULL. `host` must outlive it.
 */
AgreedCatalog *agreed_open(const skep_host *host, guint64 checkpoint, Value **attachment,
                           GError **error);
void agreed_free(AgreedCatalog *agreed);
void agreed_forget_all(AgreedCatalog *agreed);

/* Copies the note, and gives its steps, whose paths are not mapped. */
Change *agreed_note(AgreedCatalog *agreed, Note note);
guint agreed_flags(AgreedCatalog *agreed, const Key *holder);
/* Does nothing to a holder that is not known. */
void agreed_add_flags(AgreedCatalog *agreed, const Key *holder, guint flags);
/* An array of the keys of the holders within a database, and its own; or with NULL of all. */
GPtrArray *agreed_list_holders(AgreedCatalog *agreed, const Key *database);

/* These block. The caller has the locks of the objects. The result is a key tree of Record. */
GTree *agreed_read(AgreedCatalog *agreed, ReadSet *read_set, GError **error);
gboolean agreed_list_partitions(AgreedCatalog *agreed, const Key *table, Selector *names,
                                GError **error);

/* Saving, one at a time: the first and last are quick, and the second blocks. */
typedef struct AgreedSave AgreedSave;
gboolean agreed_has_news(AgreedCatalog *agreed);
/* It has every change up to the position `through`. Takes `attachment`. */
AgreedSave *agreed_save_begin(AgreedCatalog *agreed, guint64 through, Value *attachment);
gboolean agreed_save_run(AgreedSave *save, GError **error);
void agreed_save_end(AgreedSave *save);
