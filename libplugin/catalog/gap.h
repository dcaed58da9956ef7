/*
 * A gap is a partition that some of its table's zones do not get, because no path rule maps its
 * location to them. The table is then incomplete. A gap is a struct of these stored field ids.
 */
#pragma once

#include "catalog/image.h"

enum {
    GAP_KEY = 1,
    GAP_ZONE,    /* The zone that saw it, and whose spelling the location has. */
    GAP_HOLDERS, /* Sets of zones. */
    GAP_MISSING_IN,
    GAP_LOCATION,
    GAP_SEEN_AT, /* These three are for state/incomplete.h. */
    GAP_RENAMED_TO,
    GAP_UNSEEN_SINCE,
};

/* A list of the gaps among one zone's partitions, in key order; NULL if there is none. */
Value *gaps_find(const Ruleset *rules, const char *zone, ObjectSet *objects);
/* Why the partition stays behind, and which path rule would cover it. */
char *gap_explain(const Ruleset *rules, const Value *gap);

/* One of two zones that are compared. */
typedef struct {
    const char *zone;
    const Value *gaps;
    ObjectSet *shared; /* What the rules give to both. */
} GapSide;

/* Adds a row to a check's report for each gap between the two that their plan does not list. */
void gaps_report(const Ruleset *rules, GapSide truth, GapSide other, json_t *rows);
