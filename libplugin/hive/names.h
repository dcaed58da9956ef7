/* Spells names as the metastore stores them. */
#pragma once

#include "common/option.h"
#include "wire/value.h"

/* The only catalog that replicates. */
#define DEFAULT_CATALOG "hive"

/* Trimmed and in lower case. NULL gives NULL. */
char *name_normalize(const char *name);
/* For a table of options (common/option.h): text that is normalized so. */
#define NAME_OPTION(key) TEXT_OPTION(key), .normalize = name_normalize
/* As name_normalize, without the "@catalog#" that clients put first from Hive 3 on. */
char *database_name_normalize(const char *name);

/* The parts of "@catalog#database", and the whole. Each takes NULL, and a name with no catalog. */
const char *name_without_catalog(const char *name);
char *name_dup_catalog(const char *name);
char *name_with_catalog(const char *catalog, const char *database);
/* Whether it names a catalog, and not the default one. Takes NULL. */
gboolean catalog_is_other(const char *catalog);

/* "k=v/k2=v2", escaped. `keys` lists FieldSchemas. NULL unless there is one value for each. */
char *partition_name_make(const Value *keys, const Value *values);
/* The values that a name gives for `keys`, whatever their order and case. NULL if one is absent. */
Value *partition_name_parse(const Value *keys, const char *name);
/* The values of a name as the metastore lists it, in their order. */
Value *partition_name_values(const char *name);
