/*
 * A ledger is for two zones, but a file that came from one may meet its copy in a third. Unless the
 * ledger for that one knows of it too, an overwrite looks like a clash, and a deleted file returns.
 */
#pragma once

#include "host/files/listing.h"

/* Notes `prints`, which both this zone and the request's now have, for each other zone. Blocks. */
gboolean third_zones_note(Access *access, const char *zone, const json_t *request,
                          const GPtrArray *prints, GError **error);
