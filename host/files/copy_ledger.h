/*
 * What a zone knows of the files that it shares with one other zone in one folder. It is stored
 * under the zone's root, where the other reads it: a heading, and a line for each hash and mark.
 */
#pragma once

#include "host/files/listing.h"

typedef enum {
    MARK_NONE,
    MARK_COMING = '?', /* Of a file's print: it may have been put in place here. */
    MARK_SHARED = '=', /* Both zones have had it. */
    /* Of a part's path: a repair made its object anew, so what it lacks was not deleted here. */
    MARK_RENEWED = '*',
} Mark;

/* A hash to its Mark. */
typedef GHashTable CopyLedger;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CopyLedger, g_hash_table_unref)

/* An absent one is empty. */
CopyLedger *copy_ledger_read(const Access *access, const char *path, GError **error);
gboolean copy_ledger_write(CopyLedger *ledger, Access *access, const char *path, GError **error);

Mark copy_ledger_mark(CopyLedger *ledger, const char *print);
void copy_ledger_set(CopyLedger *ledger, const char *print, Mark mark);

/* `part` is such as "/day=1", or "" for the whole folder. */
void copy_ledger_renew(CopyLedger *ledger, const char *part);
/* Whether that file is in a renewed part. */
gboolean copy_ledger_renews(CopyLedger *ledger, const char *file);
/* Forgets the files that neither listing has, and the renewals unless they are to be kept. */
void copy_ledger_prune(CopyLedger *ledger, Listing *here, Listing *there, gboolean keeps_renewals);
