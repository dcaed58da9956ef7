/* Describes the zone and the order as JSON. */
#pragma once

#include "engine/core.h"

/* `is_cut_off`: the host has just failed to reach the order. */
json_t *status_describe(const Engine *engine, gboolean is_cut_off);
/* What the zone tells the others in a heartbeat. Its members' names are stored. */
json_t *status_report(const Engine *engine);
/* The rule document, with "active" in each rule. */
json_t *status_describe_rules(const Engine *engine);
/* "zone/proxy" for each proxy that has not stored that version of the rules. */
json_t *status_proxies_before(const Engine *engine, guint64 rules_version);
