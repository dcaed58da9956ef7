/* One policy of a Hive service, as Ranger's API gives it. */
#pragma once

#include "host/governance/export_context.h"

/*
 * Skep's copies carry the label skep/ORIGIN/DATABASE, where ORIGIN is the guid of the source's
 * service or this word. No other policy is ever changed.
 */
#define RANGER_READ_ONLY "read-only"
/* They also carry skep/by/OWNER for each rule or policy of Skep's that follows them. */
#define RANGER_OWNER "by"

enum { RANGER_ACCESS, RANGER_MASK, RANGER_ROW_FILTER }; /* A policyType. */

char *ranger_label(const char *origin, const char *database);
gboolean ranger_label_is_from(const json_t *label, const char *origin);
gboolean ranger_policy_has_label(const json_t *policy, const char *label);
/* Whether it is Skep's copy from that origin, for any database. */
gboolean ranger_policy_is_from(const json_t *policy, const char *origin);
/* The database in that label, or an empty text. */
const char *ranger_policy_database(const json_t *policy);

/* A list of its `resources` and each of its `additionalResources`, which it shares. */
json_t *ranger_policy_sets(const json_t *policy);
/* A list of its items that deny, mask or filter, which it shares. */
json_t *ranger_policy_restrictions(const json_t *policy);
/* Whether it can take away what another policy grants. It may be NULL. */
gboolean ranger_policy_restricts(const json_t *policy);
/* A copy that only restricts, or NULL if that leaves nothing. */
json_t *ranger_policy_without_grants(const json_t *policy);

/* Makes a narrowed policy the target's. */
void ranger_policy_adopt(json_t *policy, const char *service, const char *label);
void ranger_policy_map_urls(json_t *policy, const PathMap *paths);
/* A list of the policies that deny every write to the database, but for `writer`'s. */
json_t *ranger_policies_denying_writes(const char *database, const char *writer);

/* Ranger allows one policy of each name, and one for each set of resources. */
gboolean ranger_policies_share_name(const json_t *a, const json_t *b);
gboolean ranger_policies_share_resources(const json_t *a, const json_t *b);
/* Whether they are equal in all but their names, labels, audits and grants. */
gboolean ranger_policies_restrict_alike(const json_t *a, const json_t *b);
/* Whether it denies, masks and filters just as the needed one does. */
gboolean ranger_policy_satisfies(const json_t *policy, const json_t *needed);
/* Whether the stored policy has all that is wanted. */
gboolean ranger_policy_matches(const json_t *stored, const json_t *wanted);
