/* Reads and sets the fields of Hive's Table, Partition and Index structs, which may be NULL. */
#pragma once

#include "skep.h"
#include "wire/value.h"

#define TABLE_TYPE_MANAGED "MANAGED_TABLE"
#define TABLE_TYPE_VIEW "VIRTUAL_VIEW"
#define TABLE_TYPE_EXTERNAL "EXTERNAL_TABLE"
#define TABLE_TYPE_INDEX "INDEX_TABLE"

#define TABLE_POINTER "metadata_location"
#define TABLE_PREVIOUS_POINTER "previous_metadata_location"
#define DDL_TIME "transient_lastDdlTime"
#define STATISTICS_ACCURACY "COLUMN_STATS_ACCURATE"

#define TRANSLATION_MARK "TRANSLATED_TO_EXTERNAL" /* See translation.h. */
#define PARAMETER_EXTERNAL "EXTERNAL"
#define PARAMETER_PURGE "external.table.purge"
/* Before the value of one of those two, it keeps the metastore from acting on it: see purge.h. */
#define FLAG_DISABLED "DISABLED_BY_SKEP:"

/* Takes the two values. Its only parameter is the one that an external table needs. */
Value *table_new(const char *database, const char *name, const char *type, Value *storage,
                 Value *partition_keys);

const char *table_parameter(const Value *table, const char *key);
/* Adds the map if there is none. */
Value *table_parameters_to_change(Value *table);
/* Without regard to the case of the value. */
gboolean table_parameter_is(const Value *table, const char *key, const char *expected);
gboolean table_has_type(const Value *table, const char *type);
/* The parameter without FLAG_DISABLED. */
const char *table_flag(const Value *table, const char *key);
gboolean table_flag_is_true(const Value *table, const char *key);
/* Whether a rename leaves its files alone. Every version goes by the parameter, in any case. */
gboolean table_is_external(const Value *table);
/* Has the type follow that parameter, as Hive 2 does only if it is in capitals. */
void table_settle_type(Value *table);
gboolean table_is_acid(const Value *table);
gboolean table_is_iceberg(const Value *table);
/* Whether it commits by TABLE_POINTER, as Iceberg objects and Trino's materialized views do. */
gboolean table_has_pointer(const Value *table);
/* The path by which every zone must reach the files of such an object. */
const char *table_pointer_place(const Value *table);
/* Whether an alter from `old` to `new` gives an Iceberg table an earlier version, by no rollback.
 */
gboolean table_pointer_goes_back(const Value *old, const Value *new);
const Value *table_columns(const Value *table);
/* Whether any column of `old` is gone from its place in `new`, or has another type there. */
gboolean table_columns_are_revised(const Value *old, const Value *new);

/* Of a table or partition. */
const Value *object_columns(skep_object_kind kind, const Value *object);
Value *object_parameters(skep_object_kind kind, const Value *object);
/* Whether it has the times that a metastore assigns, so that its client did not make it up. */
gboolean object_was_read(skep_object_kind kind, const Value *object);
/* The location field of a database, table or partition. */
const char *object_location(skep_object_kind kind, const Value *object);
void object_set_location(skep_object_kind kind, Value *object, const char *location);
/* Spark gives some tables a made-up location, and puts the real one in the serde's `path`. */
gboolean location_is_placeholder(const char *location);
/* Where its files really are. */
const char *object_data_location(skep_object_kind kind, const Value *object);

/* The table that holds an index's data. FALSE if it has none. The caller frees the names. */
gboolean index_table_name(const Value *index, const char *index_database, char **database,
                          char **table);
