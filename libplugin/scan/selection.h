/*
 * Which objects a check, repair, comparison, dump or query is about, by their names. An object is
 * selected if it meets every condition that is not NULL. Reference counted, and shared by threads.
 */
#pragma once

#include "match/ruleset.h"
#include "metastore/read_set.h"

typedef struct {
    Ruleset *rules;                             /* One of their Hive rules must match the name. */
    const HiveRule *rule;                       /* It must be this one. */
    char *database, *table, *partition, *index; /* Exact names. */
    GStrv databases, tables;                    /* Patterns. */
    GStrv excluded_databases, excluded_tables;
    gboolean is_recursive; /* FALSE leaves out what the named database or table contains. */
    gboolean is_simple;    /* Leaves out statistics, constraints, grants and routines. */
} Selection;

/* Reads a command's checked arguments. With NULL for them and for `rules`, it selects all. */
Selection *selection_new(const json_t *request, const Ruleset *rules, GError **error);
Selection *selection_ref(const Selection *selection);
void selection_unref(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_unref)

/* Whether that table is selected. With a NULL `table`, whether anything in the database may be. */
gboolean selection_reaches(const Selection *selection, const char *database, const char *table);
/* Whether a database, function or table is selected. A partition goes with its table. */
gboolean selection_includes(const Selection *selection, const Key *key);
/* Whether it is all that its rule covers, or all that any rule covers if it names none. */
gboolean selection_is_everything(const Selection *selection);
/* The parts to read with an object of that kind. A table's do not include its partitions. */
guint selection_parts(const Selection *selection, skep_object_kind kind);
/* A rule that gives `peer` selected objects which `zone` does not get; or NULL. */
const HiveRule *selection_rule_beyond(const Selection *selection, const char *zone,
                                      const char *peer);
