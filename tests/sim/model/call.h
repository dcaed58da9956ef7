/* What the model's handlers share. */
#pragma once

#include "model/model.h"

/* The letters that the table of methods uses. */
typedef enum {
    THROW_NOTHING = 0,
    THROW_EXISTS = 'A',
    THROW_INVALID_OBJECT = 'I',
    THROW_INTERNAL = 'X', /* No method declares it. */
    THROW_META = 'M',
    THROW_MISSING = 'N',
    THROW_INVALID_OPERATION = 'O'
} Thrown;

typedef struct {
    Model *model;
    Value *arguments;
    gint32 seconds;
    Thrown thrown;
    char *why;
} ModelCall;

/* Gives the result, or NULL for none. */
typedef Value *ModelHandler(ModelCall *call);

/* Returns NULL, so that a handler can end with it. */
void *model_throw(ModelCall *call, Thrown thrown, const char *format, ...) G_GNUC_PRINTF(3, 4);

static inline Value *argument(const ModelCall *call, int id)
{
    return value_field(call->arguments, id);
}

static inline const char *argument_text(const ModelCall *call, int id)
{
    return value_field_text(call->arguments, id);
}

/* The table that the first two fields of `names` name. If there is none, it throws `thrown`. */
Stored *model_need_table(ModelCall *call, const Value *names, Thrown thrown);
/* Whether an EnvironmentContext sets `key` to "true". */
gboolean model_context_has(const Value *context, const char *key);

Stored *stored_new(Value *value);
void stored_free(Stored *stored);
void stored_replace(Stored *stored, Value *value);
/* In any letter case. */
Stored *stored_find(GTree *tree, const char *name);
void stored_move(GTree *from, const char *old_name, GTree *to, const char *new_name);
Value *stored_names(GTree *tree);
gboolean stored_is_external(const Stored *table);
gboolean stored_is_view(const Stored *table);

/* Hive keeps only some fields, and gives others a default. These copy what it would keep. */
Value *keep_database(const Value *database);
Value *keep_function(const Value *function);
Value *keep_table(const Value *table);
Value *keep_partition(const Value *partition);

gboolean model_is_valid_name(const char *name);
/* Puts the location of a table or partition in Hadoop's form. Tells whether it has one. */
gboolean model_qualify_location(Value *object);
void model_set_location(Value *object, const char *location);
/* Of a table or partition; made if absent. */
Value *model_parameters(Value *object);
void model_stamp(const ModelCall *call, Value *object);
gboolean model_has_file_counts(Value *object);
void model_count_files(const ModelCall *call, Value *object);
/* Forgets the statistics of columns that `sd` lacks. */
void model_prune_statistics(Stored *stored, const Value *sd);
void model_delete_table_files(Model *model, const Stored *table);

/* These add an event, if the model keeps a log. A new table has no `before`, a dropped no `after`.
 */
void log_database(const ModelCall *call, const char *type, const char *name);
void log_function(const ModelCall *call, const char *type, const Value *function);
void log_table(const ModelCall *call, const Value *before, const Value *after);
void log_partitions(const ModelCall *call, const char *type, const Value *table,
                    const Value *partitions);
void log_altered_partition(const ModelCall *call, const Value *before, const Value *after);
void log_insert(const ModelCall *call, const Value *table, const Value *values);

ModelHandler hive_get_config_value, hive_get_current_event, hive_get_next_events;
ModelHandler hive_get_all_databases, hive_get_database, hive_create_database, hive_alter_database,
    hive_drop_database;
ModelHandler hive_get_functions, hive_get_function, hive_create_function, hive_alter_function,
    hive_drop_function;
ModelHandler hive_get_all_tables, hive_get_table, hive_create_table, hive_alter_table,
    hive_drop_table, hive_truncate_table;
ModelHandler hive_get_partition_names, hive_get_partition_names_ps, hive_get_partitions,
    hive_get_partitions_by_names, hive_get_partition_with_auth, hive_get_partition_by_name,
    hive_add_partitions, hive_add_partitions_req, hive_alter_partitions, hive_rename_partition,
    hive_drop_partition, hive_drop_partitions_req, hive_exchange_partitions;
ModelHandler hive_get_table_statistics, hive_get_partitions_statistics, hive_update_statistics,
    hive_set_statistics, hive_delete_table_statistics, hive_delete_partition_statistics;
ModelHandler hive_list_privileges, hive_grant, hive_revoke, hive_grant_or_revoke;
