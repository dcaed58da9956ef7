/* A model of the Hive 2.3.10 metastore. tests/e2e/test_model.py holds it to the real one. */
#pragma once

#include "model/fields.h"
#include "model/files.h"
#include "wire/codec.h"

/* A database, function, table or partition. Its trees are keyed by name. */
typedef struct {
    Value *value;
    GTree *children;   /* Stored: a database's tables, or a table's partitions. */
    GTree *functions;  /* Stored. */
    GTree *statistics; /* ColumnStatisticsObj. */
    GTree *grants;     /* HiveObjectPrivilege, without its object. */
} Stored;

typedef struct {
    GTree *databases; /* Stored. */
    Files *files;     /* Borrowed: zones may share it. */
    char *warehouse;
    gboolean counts_no_new_table; /* As with hive.stats.autogather off. */
    gboolean keeps_log;
    GPtrArray *events; /* The rows of the event log that have not been purged. */
    guint64 last_event;
} Model;

Model *model_new(Files *files, const char *warehouse);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* Runs a call at `seconds` since 1970 and gives the reply. Like Hive, it may alter the request. */
GBytes *model_call(Model *model, Message *request, gint32 seconds);
/* The reply of a metastore whose own database failed. */
GBytes *model_failure(const Message *request, const char *text);
gboolean model_is_write(const char *method);
/* As Hive's cleaner does, which tells nobody. */
void model_purge_log(Model *model);

/* These give NULL when it, or what holds it, is missing. */
Stored *model_database(const Model *model, const char *name);
Stored *model_table(const Model *model, const char *database, const char *name);
/* Of a table or a partition. */
const char *model_location(const Value *object);
