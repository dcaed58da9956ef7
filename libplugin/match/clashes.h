/* Roots that are one place, or nested, in some spelling, where they must be apart. */
#pragma once

#include "match/ruleset.h"

/* Whether no two of the rule's zones reach the same files by their roots, in any spelling. */
gboolean clashes_roots_are_apart(const PathRule *rule);
/* The same for the roots exactly as they are spelt, which is all that format 1 checks. */
gboolean clashes_roots_are_apart_as_spelt(const PathRule *rule);
/* Among the rule's own spellings. */
gboolean clashes_check_within(const PathRule *rule, GError **error);
/* Between them and those of the other rules. */
gboolean clashes_check_between(const Ruleset *rules, const PathRule *rule, GError **error);
