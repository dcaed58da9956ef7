/*
 * A gap is a partition that some of its table's zones do not get, because of where it lies. The
 * table is incomplete there. Gaps travel as lists of structs, and every number here is stored.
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

/* Those among the partitions of one zone's reading, in their order; NULL if there is none. */
Value *gaps_find(const Ruleset *rules, const char *zone, ObjectSet *objects);
/* Why the partition stays behind, and which path rule would cover it. */
char *gap_explain(const Ruleset *rules, const Value *gap);

/* One of two zones that are compared. */
typedef struct {
    const char *zone;
    const Value *gaps;
    ObjectSet *shared; /* What the rules give to both. */
} GapSide;

/* Adds a row to a report for each gap between the two that no step of their plan stands for. */
void gaps_report(const Ruleset *rules, GapSide truth, GapSide other, json_t *rows);
