/*
 * Reads, checks and edits the JSON form of the rules (docs/rules.md).
 *
 * Every zone must judge an edit alike, whatever its release. So what document_parse and
 * document_edit accept is part of the stored format: a new refusal goes into document_vet_edit.
 */
#pragma once

#include "match/ruleset.h"

#define DOCUMENT_HIVE_RULES "hiveRules"
#define DOCUMENT_PATH_RULES "pathRules"
#define DOCUMENT_IDENTITY "ruleIdentity"

Ruleset *document_parse(skep_bytes text, GError **error);
Ruleset *document_empty(void);
/* The rule with that identity, borrowed, or NULL. */
json_t *document_find(const Ruleset *rules, const char *identity);

/*
 * The next version. `edit` is one of {"add": "hiveRules" or "pathRules", "rule": {...}},
 * {"remove": identity} and {"update": identity, "rule": {fields to replace}}.
 */
Ruleset *document_edit(const Ruleset *rules, const json_t *edit, GError **error);
/* Refuses what must not be proposed, although every zone would take it. */
gboolean document_vet_edit(const json_t *edit, GError **error);
/* The identity of the rule that an edit is about, or NULL. */
const char *document_edited_identity(const json_t *edit);
