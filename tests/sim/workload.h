/* Random statements over a few names, so that they clash often. */
#pragma once

#include "world.h"

/* What a run dwells on. Narrow runs reach deeper states than broad ones. */
typedef struct {
    guint databases; /* How many of sales, hr and home it uses. */
    guint tables;    /* In each. */
    guint families;  /* A mask of the kinds of statement. */
    gboolean nested; /* Whether partitioned tables have two keys. */
    gboolean late_rule_active;
} Workload;

Workload workload_choose(Scheduler *scheduler);
/* Mostly one that suits what the zone's metastore holds now. */
char *workload_next(const Workload *workload, const Zone *zone);
/* Another client's statement that comes with that one, or NULL. */
char *workload_next_companion(const Workload *workload, const Zone *zone, const char *statement);
