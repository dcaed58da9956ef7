/* Finds what a metastore is set to do that does not suit replicated tables. */
#pragma once

#include "scan/views.h"

/* The databases that replicate in this zone, and the settings that make new tables ACID. */
json_t *view_zone_hazards(const View *view, GError **error);
/* Of the subject's database: its default table type, and tables under partition discovery. */
json_t *view_database_hazards(const View *view, GError **error);
