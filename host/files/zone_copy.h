/* One zone's copy of a folder under a path rule. */
#pragma once

#include "host/files/copy_ledger.h"

typedef struct {
    char *root, *folder; /* As rclone spells them. */
    char *ledger_path;
    /* These are NULL until they are read. */
    Listing *files;
    CopyLedger *ledger;
    gboolean is_absent; /* When it was listed. */
} ZoneCopy;

/* `path` is below the rule's roots, and the ledger is that for `partner`. */
gboolean zone_copy_locate(ZoneCopy *copy, const Access *access, const json_t *rule,
                          const char *path, const char *zone, const char *partner, GError **error);
void zone_copy_clear(ZoneCopy *copy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZoneCopy, zone_copy_clear)

gboolean zone_copy_list(ZoneCopy *copy, const Access *access, const json_t *parts, GError **error);
gboolean zone_copy_read_ledger(ZoneCopy *copy, const Access *access, GError **error);
/* Locates the folder that a request has in `field`, and reads its ledger. */
gboolean zone_copy_open_ledger(ZoneCopy *copy, const Access *access, const json_t *request,
                               const char *field, const char *zone, const char *partner,
                               GError **error);
gboolean zone_copy_write_ledger(const ZoneCopy *copy, Access *access, GError **error);
