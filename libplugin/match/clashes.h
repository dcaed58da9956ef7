/* Finds roots of path rules that must be separate, but are equal or nested in some spelling. */
#pragma once

#include "match/ruleset.h"

/* Whether no two of the rule's zones reach the same files by their roots, in any spelling. */
gboolean clashes_roots_are_apart(const PathRule *rule);
/* The same for the roots exactly as they are spelt, which is all that format 1 checks. */
gboolean clashes_roots_are_apart_as_spelt(const PathRule *rule);
/* Refuses a clash among the rule's own roots and aliases. */
gboolean clashes_check_within(const PathRule *rule, GError **error);
/* Refuses a clash between those and the roots and aliases of any other rule. */
gboolean clashes_check_between(const Ruleset *rules, const PathRule *rule, GError **error);
