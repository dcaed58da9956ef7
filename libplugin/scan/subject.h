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
} Subject;

/* `request` holds a command's clean arguments. */
Subject *subject_new(const json_t *request, const Ruleset *rules, GError **error);
Subject *subject_ref(const Subject *subject);
void subject_unref(Subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_unref)

/* With a NULL `table`, whether anything in the database may belong to the subject. */
gboolean subject_reaches(const Subject *subject, const char *database, const char *table);
/* Whether a database, function, table or partition belongs to it, or to its table. */
gboolean subject_includes(const Subject *subject, const Key *key);
/* Whether it is all that its rule covers, or every rule if it has none. */
gboolean subject_is_everything(const Subject *subject);

/* What to read with a database, function or table, leaving its partitions aside. */
guint subject_parts(const Subject *subject, skep_object_kind kind);
/* What a simple and a full comparison read with an object of that kind. */
guint parts_to_compare(skep_object_kind kind, gboolean is_simple);
/* A rule that gives `peer` some of the subject which `zone` lacks; or NULL. */
const HiveRule *subject_rule_beyond(const Subject *subject, const char *zone, const char *peer);
