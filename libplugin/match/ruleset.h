/* One version of the rules, parsed: which names and paths replicate. Immutable and refcounted. */
#pragma once

#include "base/base.h"
#include "base/format.h"

typedef struct {
    char *identity;
    GStrv databases;
    GStrv tables;
    char *zones;
    char *writers; /* ZONES_ALL unless the rule is one-way. */
} HiveRule;

typedef enum { STORAGE_AUTO, STORAGE_SHARED, STORAGE_SEPARATE, STORAGE_REACHABLE } Storage;

typedef struct {
    char *identity;
    GTree *roots;     /* Zone to normalized path. */
    GTree *spellings; /* Zone to a GStrv of its root, and then its aliases. */
    char *zones;
    Storage storage;
    gboolean copies_files;
    gboolean is_copying_withheld; /* It asks for copies between spellings of one place. */
} PathRule;

typedef struct skep_rules {
    guint64 version;
    Format format;    /* By which paths are judged. In format 1 a root has one spelling. */
    json_t *document; /* Cleaned, with defaults filled in. */
    GPtrArray *hive_rules;
    GPtrArray *path_rules;
} Ruleset;

Ruleset *ruleset_new(void);
Ruleset *ruleset_ref(const Ruleset *rules);
void ruleset_unref(Ruleset *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ruleset, ruleset_unref)

/* Names are in lower case. A NULL `table` asks about the database and its functions. */
gboolean hive_rule_matches(const HiveRule *rule, const char *database, const char *table);
gboolean ruleset_matches_name(const Ruleset *rules, const char *zone, const char *database,
                              const char *table);
char *ruleset_zones_by_name(const Ruleset *rules, const char *database, const char *table);
/* The zones that may write it, of those that hold it. docs/rules.md says how rules combine. */
char *ruleset_writers(const Ruleset *rules, const char *database, const char *table);
/* Whether `zone` is one of those, or no rule gives it the object. */
gboolean ruleset_may_write(const Ruleset *rules, const char *zone, const char *database,
                           const char *table);
/* The same, with an error that says where to write. */
gboolean ruleset_check_writer(const Ruleset *rules, const char *zone, const char *database,
                              const char *table, GError **error);
/* Whether the rules give a root to `zone`, or a Hive rule lists it. */
gboolean ruleset_names_zone(const Ruleset *rules, const char *zone);

/* The path rule with that identity, or NULL. Takes NULL. */
const PathRule *ruleset_path_rule(const Ruleset *rules, const char *identity);
/* The rule whose root in `zone` holds `path`, in any spelling, or NULL. */
const PathRule *ruleset_covering(const Ruleset *rules, const char *zone, const char *path);
/* The rule all of whose zones, `zone` among them, reach the same files by `path`; or NULL. */
const PathRule *ruleset_sharing(const Ruleset *rules, const char *zone, const char *path);
gboolean ruleset_copies_files(const Ruleset *rules);
/* Whether files are mirrored to and from any root of `zone`. In format 1 none are. */
gboolean ruleset_mirrors_zone(const Ruleset *rules, const char *zone);
/* Whether `location` is under a root of `zone` that no other zone can reach. */
gboolean ruleset_is_private(const Ruleset *rules, const char *zone, const char *location);
/* Whether any root of `zone` may hold another zone's files too. */
gboolean ruleset_shares_storage(const Ruleset *rules, const char *zone);

/*
 * Rewrites a path from one zone's root to another's; NULL if no rule has both. A NULL zone means
 * the neutral form, skep://RULE/rest, which is not used where all the rule's roots are equal. Every
 * spelling of a path gives the same result, with the root spelt as in the rule.
 */
char *ruleset_map_path(const Ruleset *rules, const char *from_zone, const char *to_zone,
                       const char *path);
/* A path under any zone's root, as it would be under this zone's. NULL for any other path. */
char *ruleset_adopt_path(const Ruleset *rules, const char *zone, const char *path);
/* `path` under its root and under each alias; NULL if no rule covers it. */
GStrv ruleset_spellings_of(const Ruleset *rules, const char *zone, const char *path);
/* `path` with its root spelt as in `model`; or a copy, unless they have one root. Takes NULL. */
char *ruleset_spell_like(const Ruleset *rules, const char *zone, const char *path,
                         const char *model);
