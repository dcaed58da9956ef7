/* The follower's part of the status, and its commands. */
#pragma once

#include "engine/core.h"

/* With `is_brief`, for a heartbeat. */
json_t *follower_describe(const Engine *engine, gboolean is_brief);

/* The first has a scan of the catalog begin. Each answers with how that scan stands. */
json_t *run_scan_catalog(Engine *engine, const json_t *arguments, GError **error);
json_t *run_get_catalog_scan(Engine *engine, const json_t *arguments, GError **error);
/* Has the held differences within a database or table published, or all. */
json_t *run_confirm_held(Engine *engine, const json_t *arguments, GError **error);
