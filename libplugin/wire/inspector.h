/*
 * Follows the scanner through a request, and refuses one that the metastore's Java would parse in
 * another way. Such a request could name other objects than Skep saw, or hide a second call.
 */
#pragma once

#include "wire/layout.h"

typedef struct Inspector Inspector;

/* One step of the scanner. */
typedef struct {
    skep_bytes bytes;
    guint depth; /* Before it, from 1. */
    gboolean in_struct;
    gboolean is_map_value;
    guint8 entered;  /* T_STRUCT, T_LIST or T_MAP if it began one, else T_STOP. */
    guint8 items[2]; /* Their declared types, as the protocol writes them; 0 with no items. */
} ScanStep;

/* Release it with g_free. */
Inspector *inspector_new(skep_protocol protocol, guint max_depth, guint64 max_values);
void inspector_begin(Inspector *inspector, skep_bytes method);
/* Both give SKEP_SCAN_MORE if all is well. */
skep_scan inspector_check_value(Inspector *inspector, const ScanStep *scanned);
skep_scan inspector_check_end(Inspector *inspector, const ScanStep *scanned);
