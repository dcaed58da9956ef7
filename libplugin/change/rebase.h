/* Carries another zone's change over into an object that a client has made from an older read. */
#pragma once

#include "catalog/image.h"

typedef struct {
    gboolean undoes;       /* The object has some of what the change replaced. */
    gboolean cannot_merge; /* And that cannot be put right without guessing at its client's wish. */
    gboolean schemas_differ; /* Each has set an engine's own schema, to another text. */
    gboolean rows_changed;   /* By the change, so the object's counts of them may be wrong. */
} Rebase;

/*
 * Wherever `before` and `after` differ and `object` is as `before`, makes it as `current`. Leaves
 * alone the statistics and times that engines keep in parameters. Adds to `found`.
 */
void rebase_object(skep_object_kind kind, Value *object, const Value *before, const Value *after,
                   const Value *current, Rebase *found);
/* Whether storing `object` would change more than times, and the accuracy of statistics. */
gboolean rebase_leaves_a_change(skep_object_kind kind, const Value *object, const Value *current);
/* Whether a table has another location or file format after than before. */
gboolean rebase_changes_layout(const Value *before, const Value *after);

/* Whether a parameter counts rows, files or bytes; and whether it does that, or is a mere note. */
gboolean parameter_counts_rows(const char *key);
gboolean parameter_is_kept_by_engines(const char *key);
