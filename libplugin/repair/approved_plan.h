/* Binds a repair to a plan, which is the report of a dry run. See repair/approval.h. */
#pragma once

#include "engine/core.h"
#include "repair/unit.h"

/* Whether the request names no plan, or one that it can be bound to. */
gboolean approved_plan_check(const Engine *engine, const json_t *request, GError **error);

typedef struct {
    json_t *fingerprints; /* Lists of them, by their table, partition, function or database. */
    gboolean is_partial;
} ApprovedPlan;

/* NULL if the request names no plan. One that is gone approves nothing. */
ApprovedPlan *approved_plan_new(const TaskRegistry *registry, const json_t *request);
void approved_plan_free(ApprovedPlan *approved);
/* Gives the repair unit the plan's fingerprints for its objects. */
void approved_plan_apply(const ApprovedPlan *approved, RepairUnit *unit);
