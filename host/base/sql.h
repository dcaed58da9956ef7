/* A durable SQLite database that several processes may share. One thread at a time uses an Sql. */
#pragma once

#include <sqlite3.h>

#include "host/base/error.h"

typedef struct Sql Sql;

typedef struct {
    const char *what; /* For messages. */
    int application;  /* Tells this kind of file from any other. */
    int format;
    const char *tables;
} SqlSchema;

/* Makes the file if it is missing. Refuses one of another kind or of a newer format. */
Sql *sql_open(const char *path, const SqlSchema *schema, GError **error);
void sql_free(Sql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sql, sql_free)

typedef struct {
    int type;
    guint64 number;
    const void *data;
} SqlValue;

#define SQL_NUMBER(value) ((SqlValue){SQLITE_INTEGER, (value), NULL})
#define SQL_TEXT(value) ((SqlValue){SQLITE_TEXT, 0, (value)})
#define SQL_BLOB(data, size) ((SqlValue){SQLITE_BLOB, (size), (data)})
#define SQL_BYTES(bytes) SQL_BLOB(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
#define SQL_VALUES(...) ((const SqlValue[]){__VA_ARGS__})

/* Returns whether it wants more rows. */
typedef gboolean (*SqlRowFn)(void *argument, sqlite3_stmt *row);

/* `query` is a literal, with one of `values` for each parameter. */
gboolean sql_each(Sql *sql, const char *query, const SqlValue *values, SqlRowFn function,
                  void *argument, GError **error);
gboolean sql_run(Sql *sql, const char *query, const SqlValue *values, GError **error);
/* The first column of the first row, or 0. */
gboolean sql_number(Sql *sql, const char *query, const SqlValue *values, guint64 *number,
                    GError **error);
GBytes *sql_column_bytes(sqlite3_stmt *row, int column);

gboolean sql_begin_read(Sql *sql, GError **error);
/*
 * Where several connections write, each holds a flock on one file from before its transaction until
 * sql_end returns. A commit checkpoints after it has given up SQLite's own lock, and SQLite before
 * 3.51.3 can lose what others commit meanwhile. Waits as long as sql_begin_write.
 */
gboolean sql_lock_file(Sql *sql, int lock_fd, GError **error);
/* UNAVAILABLE when another process holds the write lock for 2 s. */
gboolean sql_begin_write(Sql *sql, GError **error);
/* Commits if `ok`, else rolls back. A commit that fails is UNKNOWN. */
gboolean sql_end(Sql *sql, gboolean ok, GError **error);

/* Whether the path no longer names the file that is open. */
gboolean sql_has_moved(Sql *sql);
