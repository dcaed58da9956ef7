/*
 * What a zone knows of the files that it shares with one other zone in one folder. It is stored
 * under the zone's root, where the other reads it: a heading, and then lines of a mark, a space
 * and what it marks.
 */
#pragma once

#include "host/files/listing.h"

typedef enum {
    MARK_NONE,
    MARK_COMING = '?', /* Of a file's print: it may have been put in place here. */
    MARK_HAD = '+',    /* This zone has had it; whether the other has is not known. */
    MARK_SHARED = '=', /* Both zones have had it. */
    /* Of a part: a repair made its object anew, so what it lacks was not deleted here. */
    MARK_RENEWED = '*',
} Mark;

/* A print, or a part with a slash after it, to its Mark. */
typedef GHashTable CopyLedger;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CopyLedger, g_hash_table_unref)

CopyLedger *copy_ledger_new(void);
/* An absent one is empty. */
CopyLedger *copy_ledger_read(const Access *access, const char *path, GError **error);
gboolean copy_ledger_write(CopyLedger *ledger, Access *access, const char *path, GError **error);

Mark copy_ledger_mark(CopyLedger *ledger, const char *print);
void copy_ledger_set(CopyLedger *ledger, const char *print, Mark mark);

void copy_ledger_renew(CopyLedger *ledger, const char *part);
/* Whether that file is in a renewed part. */
gboolean copy_ledger_renews(CopyLedger *ledger, const char *file);
/* Forgets the files that neither listing has, and every renewal. */
void copy_ledger_prune(CopyLedger *ledger, Listing *here, Listing *there);
