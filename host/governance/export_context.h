/* What an export and its import share: some databases, and a folder through which they pass. */
#pragma once

#include <jansson.h>

#include "host/base/error.h"
#include "host/files/folder.h"

typedef struct {
    const json_t *databases; /* Their names, in lower case. */
    const Folder *folder;

    /* For an import. */
    const skep_api *api;
    const json_t *roots; /* A list of [the source's, the target's]. */
    gboolean is_read_only;
    const char *owner_name;     /* Tells this rule or policy from others with the same target. */
    gboolean has_export_failed; /* Then what is in the folder is old. */
    const char *metastore_user; /* Who may write all the same. */

    json_t *counts; /* For the report. */
} ExportContext;

/* `*bytes` is NULL if there is no such file. */
gboolean export_context_read(const ExportContext *context, const char *name, GBytes **bytes,
                             GError **error);
void export_context_count(const ExportContext *context, const char *what, gint64 more);

/* Rewrites the source's paths as the target's. */
typedef struct PathMap PathMap;

PathMap *path_map_new(const ExportContext *context);
void path_map_free(PathMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathMap, path_map_free)
/* Changes a JSON string in place, if it is under one of the roots. */
void path_map_apply(const PathMap *map, json_t *path);

gboolean list_has_text(const json_t *list, const char *text);
/* Unless it is there. */
void list_add_text(json_t *list, const char *text);
