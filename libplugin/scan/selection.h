/* Which objects a check or repair is about, by their names. Counted, and shared by threads. */
#pragma once

#include "match/ruleset.h"
#include "metastore/read_set.h"

typedef struct {
    Ruleset *rules;
    const HiveRule *rule; /* NULL for all of them. */
    char *database;       /* Each of these is NULL unless it was named. */
    char *table;
    char *partition;
    char *index;
    gboolean is_recursive;
    gboolean is_simple;
} Selection;

/* `request` holds a command's clean arguments. */
Selection *selection_new(const json_t *request, const Ruleset *rules, GError **error);
Selection *selection_ref(const Selection *selection);
void selection_unref(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_unref)

/* With a NULL `table`, whether anything in the database may belong to the selection. */
gboolean selection_reaches(const Selection *selection, const char *database, const char *table);
/* Whether a database, function, table or partition belongs to it, or to its table. */
gboolean selection_includes(const Selection *selection, const Key *key);
/* Whether it is all that its rule covers, or every rule if it has none. */
gboolean selection_is_everything(const Selection *selection);

/* What to read with a database, function or table, leaving its partitions aside. */
guint selection_parts(const Selection *selection, skep_object_kind kind);
/* What a simple and a full comparison read with an object of that kind. */
guint parts_to_compare(skep_object_kind kind, gboolean is_simple);
/* A rule that gives `peer` some of the selection which `zone` lacks; or NULL. */
const HiveRule *selection_rule_beyond(const Selection *selection, const char *zone,
                                      const char *peer);
