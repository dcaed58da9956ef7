/* Says which zones hold each object of one zone's object set, by the rules. */
#pragma once

#include "catalog/image.h"

typedef struct Coverage Coverage;

/* Borrows its arguments. `objects` must have each object's table, and its partition if any. */
Coverage *coverage_new(const Ruleset *rules, const char *zone, ObjectSet *objects);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

/* A set as in match/zones.h, borrowed. It is empty if the object is absent or stays in its zone. */
const char *coverage_zones(Coverage *coverage, const Key *key);

/* Why a table stays in `zone` even if a Hive rule matches its name, or NULL if it does not. */
const char *coverage_table_obstacle(const Ruleset *rules, const char *zone, const Value *table);
/* The same for a database, a table or a partition. */
const char *coverage_obstacle(const Ruleset *rules, const char *zone, skep_object_kind kind,
                              const Value *object);
/* The zones that would hold `table` under that name. */
char *coverage_table_zones(const Ruleset *rules, const char *zone, const Key *key,
                           const Value *table);
