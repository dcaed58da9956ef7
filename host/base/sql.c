/* Opens SQLite files, and runs cached statements and transactions on them. */
#include "host/base/sql.h"

#include <errno.h>
#include <sys/file.h>

enum {
    LOCK_WAIT_US = 2 * G_USEC_PER_SEC,
    SHORT_SLEEPS = 200, /* Enough to outlast several commits. */
    SHORT_SLEEP_US = 50,
    LONG_SLEEP_US = 1000,
};

struct Sql {
    sqlite3 *db;
    char *path;
    GHashTable *statements; /* By the address of their text. */
    gint64 lock_deadline;
};

/* SQLite's own handler sleeps for up to 100 ms, where a commit takes a fraction of one. */
static int on_busy(void *argument, int tries)
{
    Sql *sql = argument;
    if (tries == 0)
        sql->lock_deadline = g_get_monotonic_time() + LOCK_WAIT_US;
    g_usleep(tries < SHORT_SLEEPS ? SHORT_SLEEP_US : LONG_SLEEP_US);
    return g_get_monotonic_time() < sql->lock_deadline;
}

static gboolean fail_as_locked(const Sql *sql, GError **error)
{
    return HOST_FAIL(error, UNAVAILABLE, "%s is locked by another process", sql->path);
}

static gboolean fail(Sql *sql, GError **error)
{
    if (sqlite3_errcode(sql->db) == SQLITE_BUSY)
        return fail_as_locked(sql, error);
    return HOST_FAIL(error, FAILED, "%s: %s", sql->path, sqlite3_errmsg(sql->db));
}

static int bind_value(sqlite3_stmt *statement, int index, const SqlValue *value)
{
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, (gint64)MIN(value->number, G_MAXINT64));
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    const void *data = value->data != NULL ? value->data : "";
    return sqlite3_bind_blob64(statement, index, data, value->number, SQLITE_STATIC);
}

static sqlite3_stmt *prepare(Sql *sql, const char *query, const SqlValue *values)
{
    sqlite3_stmt *statement = g_hash_table_lookup(sql->statements, query);
    if (statement == NULL) {
        if (sqlite3_prepare_v2(sql->db, query, -1, &statement, NULL) != SQLITE_OK)
            return NULL;
        g_hash_table_insert(sql->statements, (void *)query, statement);
    }
    for (int i = 0; values != NULL && i < sqlite3_bind_parameter_count(statement); i++)
        if (bind_value(statement, i + 1, &values[i]) != SQLITE_OK)
            return NULL;
    return statement;
}

gboolean sql_each(Sql *sql, const char *query, const SqlValue *values, SqlRowFn function,
                  void *argument, GError **error)
{
    sqlite3_stmt *statement = prepare(sql, query, values);
    if (statement == NULL)
        return fail(sql, error);
    int result = sqlite3_step(statement);
    while (result == SQLITE_ROW && (function == NULL || function(argument, statement)))
        result = sqlite3_step(statement);
    gboolean ok = result == SQLITE_ROW || result == SQLITE_DONE || fail(sql, error);
    sqlite3_reset(statement);
    return ok;
}

gboolean sql_run(Sql *sql, const char *query, const SqlValue *values, GError **error)
{
    return sql_each(sql, query, values, NULL, NULL, error);
}

static gboolean take_number(void *number, sqlite3_stmt *row)
{
    *(guint64 *)number = sqlite3_column_int64(row, 0);
    return FALSE;
}

gboolean sql_number(Sql *sql, const char *query, const SqlValue *values, guint64 *number,
                    GError **error)
{
    *number = 0;
    return sql_each(sql, query, values, take_number, number, error);
}

GBytes *sql_column_bytes(sqlite3_stmt *row, int column)
{
    const void *data = sqlite3_column_blob(row, column);
    return g_bytes_new(data, sqlite3_column_bytes(row, column));
}

gboolean sql_begin_read(Sql *sql, GError **error)
{
    return sql_run(sql, "BEGIN", NULL, error);
}

gboolean sql_lock_file(Sql *sql, int lock_fd, GError **error)
{
    for (int tries = 0; flock(lock_fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK)
            return HOST_FAIL(error, FAILED, "Cannot lock %s: %s", sql->path, g_strerror(errno));
        if (!on_busy(sql, tries))
            return fail_as_locked(sql, error);
    }
    return TRUE;
}

gboolean sql_begin_write(Sql *sql, GError **error)
{
    return sql_run(sql, "BEGIN IMMEDIATE", NULL, error);
}

gboolean sql_end(Sql *sql, gboolean ok, GError **error)
{
    if (ok && !sql_run(sql, "COMMIT", NULL, error)) {
        ok = FALSE;
        if (error != NULL)
            (*error)->code = HOST_ERROR_UNKNOWN;
    }
    if (!sqlite3_get_autocommit(sql->db))
        sql_run(sql, "ROLLBACK", NULL, NULL);
    return ok;
}

gboolean sql_has_moved(Sql *sql)
{
    int moved = 0;
    sqlite3_file_control(sql->db, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static gboolean check_format(Sql *sql, const SqlSchema *schema, gboolean *empty, GError **error)
{
    guint64 tables = 0, application = 0, format = 0;
    if (!sql_number(sql, "SELECT count(*) FROM sqlite_master", NULL, &tables, error) ||
        !sql_number(sql, "PRAGMA application_id", NULL, &application, error) ||
        !sql_number(sql, "PRAGMA user_version", NULL, &format, error))
        return FALSE;
    *empty = tables == 0;
    if (!*empty && application != (guint64)schema->application)
        return HOST_FAIL(error, FAILED, "%s is not %s", sql->path, schema->what);
    return format <= (guint64)schema->format ||
           HOST_FAIL(error, FAILED,
                     "%s has format %" G_GUINT64_FORMAT
                     ", and this release reads up to %d. Upgrade Skep",
                     sql->path, format, schema->format);
}

/* Asking for WAL fails at once, without the busy handler, while another process does the same. */
static gboolean enter_wal(Sql *sql, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + LOCK_WAIT_US;
    while (sqlite3_exec(sql->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) != SQLITE_OK) {
        if (sqlite3_errcode(sql->db) != SQLITE_BUSY || g_get_monotonic_time() > deadline)
            return fail(sql, error);
        g_usleep(LONG_SLEEP_US);
    }
    return TRUE;
}

static gboolean create_tables(Sql *sql, const SqlSchema *schema, GError **error)
{
    g_autofree char *script = g_strdup_printf("%s PRAGMA application_id = %d; "
                                              "PRAGMA user_version = %d;",
                                              schema->tables, schema->application, schema->format);
    gboolean empty = FALSE;
    gboolean ok = sql_begin_write(sql, error) && check_format(sql, schema, &empty, error);
    if (ok && empty && sqlite3_exec(sql->db, script, NULL, NULL, NULL) != SQLITE_OK)
        ok = fail(sql, error);
    return sql_end(sql, ok, error);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Sql *sql_open(const char *path, const SqlSchema *schema, GError **error)
{
    g_autoptr(Sql) sql = g_new0(Sql, 1);
    sql->path = g_strdup(path);
    sql->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (sqlite3_open(path, &sql->db) != SQLITE_OK) {
        fail(sql, error);
        return NULL;
    }
    sqlite3_busy_handler(sql->db, on_busy, sql);
    gboolean empty = FALSE;
    if (!check_format(sql, schema, &empty, error) || !enter_wal(sql, error) ||
        !sql_run(sql, "PRAGMA synchronous = FULL", NULL, error) ||
        !sql_run(sql, "PRAGMA journal_size_limit = 16777216", NULL, error) ||
        (empty && !create_tables(sql, schema, error)))
        return NULL;
    return g_steal_pointer(&sql);
}

void sql_free(Sql *sql)
{
    g_hash_table_unref(sql->statements);
    sqlite3_close(sql->db);
    g_free(sql->path);
    g_free(sql);
}
