/*
 * Brings one folder the files that another zone has written in its own copy of it.
 *
 * Files flow both ways, so a file that only the other zone has may be one that was deleted here.
 * Each zone therefore keeps a ledger of the files that both have had, under its root, where the
 * other can read it. A file in either ledger is not copied again.
 */
#pragma once

#include <jansson.h>

#include "host/files/rclone.h"

typedef struct {
    const Settings *settings;
    GCancellable *stop;
    const char *zone;
    const json_t *request; /* One of those of skep_host.fetch_files. */
    /* Of the other zone's files at the last pull of the whole folder, or NULL. It is replaced. */
    char *digest;
    /*
     * Asked after the copying, and before the folder is touched. Gives a list of the parts to leave
     * alone, such as "/day=1", or "" for all of it.
     */
    json_t *(*find_displaced)(void *context, GError **error);
    void *context;
    gboolean may_have_changed; /* The folder. A pull sets it, also one that fails. */
} Pull;

/*
 * Blocks. Two pulls into one folder must not run at once. COMMON_DENIED is for a folder that is
 * never copied. It also takes the requests of notes.h.
 */
gboolean pull_files(Pull *pull, GError **error);
