/* What the heartbeats say is wrong in a zone, for `status` and `doctor`. */
#pragma once

#include "common/json.h"

#define CONFLICT_ADVICE                                                                            \
    "Look at the rows, write them again if they are wrong, and run skepctl files accept"

/*
 * A list of {"detail", "remedy"} for one of the status's "zones". Of the zone that was asked, it
 * has only the proxies, the files and the follower: the status itself tells the rest.
 */
json_t *zone_find_faults(const json_t *status, const json_t *zone);
/* A zone on an earlier release sends none, so nothing is known of its health. */
gboolean zone_lacks_heartbeats(const json_t *zone);
