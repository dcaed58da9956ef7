/*
 * The removals that a plan approves. A plan is the report of a dry run, and a repair that names one
 * removes nothing else. approval.h is how each zone holds to that.
 */
#pragma once

#include "repair/unit.h"
#include "state/task_registry.h"

typedef struct {
    json_t *fingerprints; /* Lists of them, by their table, partition, function or database. */
    gboolean is_partial;
} ApprovedPlan;

/* The caller frees `fingerprints`: NULL if no plan is named, and empty if the plan is gone. */
ApprovedPlan approved_plan_read(const TaskRegistry *registry, const json_t *request);
/* Gives the repair unit the plan's fingerprints for its objects. */
void approved_plan_apply(const ApprovedPlan *approved, RepairUnit *unit);
