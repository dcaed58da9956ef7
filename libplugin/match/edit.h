/* Adds, changes and removes one rule of the rule document. */
#pragma once

#include "match/document.h"

/* The rule with that identity, borrowed, or NULL. */
json_t *document_find(const Ruleset *rules, const char *identity);

/*
 * The next version. `edit` is one of {"add": "hiveRules" or "pathRules", "rule": {...}},
 * {"remove": identity} and {"update": identity, "rule": {fields to replace}}.
 */
Ruleset *document_edit(const Ruleset *rules, const json_t *edit, GError **error);
/* The first format that can hold it. */
Format document_format_of_edit(const json_t *edit);
/* These refuse what must not be proposed, although every zone would take it. */
gboolean document_check_edit(const json_t *edit, GError **error);
gboolean document_check_result(const Ruleset *edited, const json_t *edit, GError **error);
/* The identity of the rule that an edit is about, or NULL. */
const char *document_edited_identity(const json_t *edit);
