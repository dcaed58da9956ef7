/*
 * Restrictions that no copy can confine to one database, so the target must have them itself.
 * A need is {"policy"}, or for a policy of the tag service {"policy", "tag", "resources"}.
 */
#pragma once

#include "host/governance/export_context.h"
#include "host/governance/ranger_service.h"

/* Adds a need for each tag by which the tag service restricts something in the database. */
gboolean ranger_needs_add_tags(const RangerService *source, const char *database, json_t *needs,
                               GError **error);
/* Fails, saying what to make at the target, unless it meets the need. */
gboolean ranger_need_check(const RangerService *target, const json_t *need, const PathMap *paths,
                           GError **error);
