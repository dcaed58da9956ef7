/* Works out the change that lies between two readings of one metastore. */
#pragma once

#include "change/change.h"

/* Every difference, for use within the zone. */
Change *change_between(ObjectSet *before, ObjectSet *after, const Effects *effects);
/* What `zone` tells the others: only what the rules cover, with paths in the neutral form. */
Change *change_to_publish(ObjectSet *before, ObjectSet *after, const Effects *effects,
                          const Ruleset *rules, const char *zone);
