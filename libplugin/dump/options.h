/* The options of a dump or a load, checked. Each takes all of them, and heeds its own. */
#pragma once

#include "catalog/key.h"
#include "filter/filter.h"

/* Which objects, by name. */
typedef struct {
    GStrv databases, tables;
    GStrv excluded_databases, excluded_tables; /* May be NULL. */
} NamePatterns;

/* Reads dbName, tableName, excludeDbName and excludeTableName. */
gboolean name_patterns_read(NamePatterns *selection, const json_t *options, GError **error);
void name_patterns_clear(NamePatterns *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NamePatterns, name_patterns_clear)
gboolean name_patterns_include(const NamePatterns *selection, const Key *key);

typedef struct {
    json_t *json;    /* Clean, with their defaults. */
    json_t *touched; /* As the command touched.since gives it, or NULL. */
    NamePatterns selection;
    Filter *filter;
} DumpOptions;

DumpOptions *dump_options_new(const json_t *given, guint64 unix_ms, GError **error);
void dump_options_free(DumpOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DumpOptions, dump_options_free)

gboolean dump_options_filter_partitions(const DumpOptions *options);
/* The options that decide what a dump holds. */
json_t *dump_options_for_manifest(const DumpOptions *options);
