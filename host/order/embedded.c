/*
 * Keeps the order in an SQLite file, and wakes the hosts that follow it.
 *
 * A writer holds the file PATH-wake open for the length of its transaction, and followers
 * wait for inotify to say that it was closed. The kernel closes it for a writer that dies, so no
 * commit goes unannounced. Writers also take turns by locking that file.
 */
#include "host/order/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "host/base/sql.h"
#include "host/order/heartbeat_files.h"

static const SqlSchema schema = {
    .what = "a Skep log",
    .application = 0x536b4c67,
    .format = 1,
    .tables = "CREATE TABLE log (identity TEXT NOT NULL, floor INTEGER NOT NULL,"
              "                  sealed INTEGER NOT NULL);"
              "INSERT INTO log VALUES (lower(hex(randomblob(16))), 0, 0);"
              "CREATE TABLE entries (position INTEGER PRIMARY KEY, bytes BLOB NOT NULL);"
              "CREATE TABLE snapshot (position INTEGER PRIMARY KEY, bytes BLOB NOT NULL);"
              "CREATE TABLE incarnations (zone TEXT PRIMARY KEY, last INTEGER NOT NULL);",
};

typedef struct {
    Order order;
    char *path, *wake_path, *heartbeat_prefix, *identity;
    guint64 retention_bytes;
    gboolean moving;

    GMutex read_lock, write_lock;
    Sql *reader, *writer;
    int wake_fd; /* During a write. */
} Embedded;

static gboolean check_current(const Embedded *log, Sql *sql, GError **error)
{
    if (sql_has_moved(sql))
        return HOST_FAIL(error, REPLACED, "The log %s was removed or replaced", log->path);
    guint64 sealed = 0;
    if (!sql_number(sql, "SELECT sealed FROM log", NULL, &sealed, error))
        return FALSE;
    return !sealed || log->moving ||
           HOST_FAIL(error, REPLACED, "The log %s was moved to etcd. Set skep.order to etcd",
                     log->path);
}

/* Each begin_* needs its end_*, also when it fails. */
static gboolean begin_read(Embedded *log, GError **error)
{
    g_mutex_lock(&log->read_lock);
    return sql_begin_read(log->reader, error) && check_current(log, log->reader, error);
}

static gboolean end_read(Embedded *log, gboolean ok, GError **error)
{
    ok = sql_end(log->reader, ok, error);
    g_mutex_unlock(&log->read_lock);
    return ok;
}

static gboolean begin_write(Embedded *log, GError **error)
{
    g_mutex_lock(&log->write_lock);
    log->wake_fd = open(log->wake_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (log->wake_fd < 0)
        return HOST_FAIL(error, FAILED, "%s: %s", log->wake_path, g_strerror(errno));
    return sql_lock_file(log->writer, log->wake_fd, error) && sql_begin_write(log->writer, error) &&
           check_current(log, log->writer, error);
}

static gboolean end_write(Embedded *log, gboolean ok, GError **error)
{
    ok = sql_end(log->writer, ok, error);
    if (log->wake_fd >= 0) {
        flock(log->wake_fd, LOCK_UN); /* A child between fork and exec shares the descriptor. */
        close(log->wake_fd);
    }
    g_mutex_unlock(&log->write_lock);
    return ok;
}

static gboolean select_head(Sql *sql, guint64 *head, GError **error)
{
    return sql_number(sql, "SELECT max(position) FROM entries", NULL, head, error);
}

static gboolean select_floor(Sql *sql, guint64 *floor, GError **error)
{
    return sql_number(sql, "SELECT floor FROM log", NULL, floor, error);
}

static gboolean append(Order *order, GArray *entries, guint64 *previous, GError **error)
{
    Embedded *log = (Embedded *)order;
    gboolean ok = begin_write(log, error) && select_head(log->writer, previous, error);
    for (guint i = 0; ok && i < entries->len; i++) {
        OrderEntry *entry = ORDER_ENTRY(entries, i);
        entry->position = *previous + 1 + i;
        ok = sql_run(log->writer, "INSERT INTO entries VALUES (?, ?)",
                     SQL_VALUES(SQL_NUMBER(entry->position), SQL_BYTES(entry->bytes)), error);
    }
    return end_write(log, ok, error);
}

static gboolean read_head(Order *order, guint64 *head, GError **error)
{
    Embedded *log = (Embedded *)order;
    return end_read(log, begin_read(log, error) && select_head(log->reader, head, error), error);
}

typedef struct {
    GArray *entries;
    gsize bytes;
    guint64 head;
} Page;

static gboolean add_to_page(void *argument, sqlite3_stmt *row)
{
    Page *page = argument;
    order_entries_add(page->entries, sqlite3_column_int64(row, 0), sql_column_bytes(row, 1));
    page->bytes += sqlite3_column_bytes(row, 1);
    return page->entries->len < ORDER_MAX_BATCH_ENTRIES &&
           page->bytes + ORDER_MAX_ENTRY_BYTES <= ORDER_MAX_BATCH_BYTES;
}

static gboolean read_page(Embedded *log, guint64 position, Page *page, GError **error)
{
    guint64 floor = 0;
    gboolean ok = begin_read(log, error) && select_floor(log->reader, &floor, error) &&
                  select_head(log->reader, &page->head, error) &&
                  order_check_position(position, floor, page->head, error) &&
                  sql_each(log->reader, "SELECT * FROM entries WHERE position >= ? ORDER BY 1",
                           SQL_VALUES(SQL_NUMBER(position)), add_to_page, page, error);
    return end_read(log, ok, error);
}

static void wait_for_writer(int watch, GCancellable *stop)
{
    struct pollfd fds[] = {{watch, POLLIN, 0}, {g_cancellable_get_fd(stop), POLLIN, 0}};
    poll(fds, G_N_ELEMENTS(fds), -1);
    g_cancellable_release_fd(stop);
    char events[4096];
    while (read(watch, events, sizeof events) == sizeof events)
        continue;
}

static gboolean follow(Order *order, guint64 position, OrderPageFn function, void *argument,
                       GCancellable *stop, GError **error)
{
    Embedded *log = (Embedded *)order;
    /* Watching the folder rather than the file survives the file's removal. */
    g_autofree char *folder = g_path_get_dirname(log->wake_path);
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    gboolean ok = (watch >= 0 && inotify_add_watch(watch, folder, IN_CLOSE_WRITE) >= 0) ||
                  HOST_FAIL(error, FAILED, "Cannot watch %s: %s", folder, g_strerror(errno));
    while (ok && !g_cancellable_is_cancelled(stop)) {
        g_autoptr(GArray) entries = order_entries_new();
        Page page = {.entries = entries};
        ok = read_page(log, position, &page, error);
        if (ok && entries->len > 0) {
            position = ORDER_ENTRY(entries, entries->len - 1)->position + 1;
            function(argument, entries, page.head);
        }
        if (ok && position > page.head)
            wait_for_writer(watch, stop);
    }
    if (watch >= 0)
        close(watch);
    return ok;
}

static gboolean next_incarnation(Order *order, const char *zone, guint64 *incarnation,
                                 GError **error)
{
    Embedded *log = (Embedded *)order;
    gboolean ok = begin_write(log, error) &&
                  sql_number(log->writer,
                             "INSERT INTO incarnations VALUES (?, 1) "
                             "ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last",
                             SQL_VALUES(SQL_TEXT(zone)), incarnation, error);
    return end_write(log, ok, error);
}

typedef struct {
    guint64 room, floor;
} Retention;

static gboolean retain(void *argument, sqlite3_stmt *row)
{
    Retention *retention = argument;
    guint64 size = sqlite3_column_int64(row, 1);
    if (size > retention->room) {
        retention->floor = sqlite3_column_int64(row, 0) + 1;
        return FALSE;
    }
    retention->room -= size;
    return TRUE;
}

/* Raises `*floor` until what is kept fits the retention. This scan holds up no writer. */
static gboolean apply_retention(Embedded *log, guint64 *floor, GError **error)
{
    Retention retention = {log->retention_bytes, *floor};
    gboolean ok = begin_read(log, error) &&
                  sql_each(log->reader,
                           "SELECT position, length(bytes) FROM entries WHERE position >= ? "
                           "ORDER BY 1 DESC",
                           SQL_VALUES(SQL_NUMBER(*floor)), retain, &retention, error);
    *floor = retention.floor;
    return end_read(log, ok, error);
}

static gboolean store_snapshot(Sql *sql, guint64 position, GBytes *snapshot, GError **error)
{
    return sql_run(sql, "DELETE FROM snapshot WHERE position < ?", SQL_VALUES(SQL_NUMBER(position)),
                   error) &&
           sql_run(sql,
                   "INSERT INTO snapshot SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM snapshot)",
                   SQL_VALUES(SQL_NUMBER(position), SQL_BYTES(snapshot)), error);
}

static gboolean trim(Sql *sql, guint64 floor, GError **error)
{
    return sql_run(sql,
                   "UPDATE log SET floor = max(floor, min(?, (SELECT position FROM snapshot),"
                   "  (SELECT coalesce(max(position), 0) FROM entries)))",
                   SQL_VALUES(SQL_NUMBER(floor)), error) &&
           sql_run(sql, "DELETE FROM entries WHERE position < (SELECT floor FROM log)", NULL,
                   error);
}

static gboolean save_snapshot(Order *order, guint64 position, GBytes *snapshot, guint64 trim_before,
                              GError **error)
{
    Embedded *log = (Embedded *)order;
    if (!apply_retention(log, &trim_before, error))
        return FALSE;
    gboolean ok = begin_write(log, error) &&
                  store_snapshot(log->writer, position, snapshot, error) &&
                  trim(log->writer, trim_before, error);
    return end_write(log, ok, error);
}

static gboolean take_snapshot(void *argument, sqlite3_stmt *row)
{
    OrderSummary *summary = argument;
    summary->snapshot_position = sqlite3_column_int64(row, 0);
    summary->snapshot = sql_column_bytes(row, 1);
    return FALSE;
}

static gboolean select_snapshot(Sql *sql, OrderSummary *summary, GError **error)
{
    return sql_each(sql, "SELECT * FROM snapshot", NULL, take_snapshot, summary, error);
}

static GBytes *load_snapshot(Order *order, GError **error)
{
    Embedded *log = (Embedded *)order;
    g_auto(OrderSummary) summary = {0};
    gboolean ok = begin_read(log, error) && select_snapshot(log->reader, &summary, error) &&
                  (summary.snapshot != NULL || HOST_FAIL(error, FAILED, "The log has no snapshot"));
    return end_read(log, ok, error) ? g_steal_pointer(&summary.snapshot) : NULL;
}

static gboolean exchange_heartbeats(Order *order, const char *zone, skep_bytes heartbeat,
                                    skep_record_fn record, void *argument, GError **error)
{
    Embedded *log = (Embedded *)order;
    return end_read(log, begin_read(log, error), error) &&
           heartbeat_files_exchange(log->heartbeat_prefix, zone, heartbeat, record, argument,
                                    error);
}

static void free_log(Order *order)
{
    Embedded *log = (Embedded *)order;
    g_clear_pointer(&log->reader, sql_free);
    g_clear_pointer(&log->writer, sql_free);
    g_mutex_clear(&log->read_lock);
    g_mutex_clear(&log->write_lock);
    g_free(log->path);
    g_free(log->wake_path);
    g_free(log->heartbeat_prefix);
    g_free(log->identity);
    g_free(log);
}

static gboolean take_identity(void *argument, sqlite3_stmt *row)
{
    Embedded *log = argument;
    log->order.identity = log->identity = g_strdup((const char *)sqlite3_column_text(row, 0));
    return FALSE;
}

static gboolean connect_to_file(Embedded *log, GError **error)
{
    log->writer = sql_open(log->path, &schema, error);
    if (log->writer == NULL)
        return FALSE;
    /* SQLite resolves links, so hosts that spell the path differently still wake each other. */
    g_autofree char *real_path = realpath(log->path, NULL);
    log->wake_path = g_strconcat(real_path ?: log->path, "-wake", NULL);
    log->heartbeat_prefix = g_strconcat(real_path ?: log->path, "-heartbeat-", NULL);
    log->reader = sql_open(log->path, &schema, error);
    return log->reader != NULL && check_current(log, log->reader, error) &&
           sql_each(log->reader, "SELECT identity FROM log", NULL, take_identity, log, error);
}

static Order *open_log(const char *path, guint64 retention_bytes, gboolean moving, GError **error)
{
    Embedded *log = g_new0(Embedded, 1);
    g_autoptr(Order) order = &log->order;
    *order = (Order){
        .append = append,
        .follow = follow,
        .head = read_head,
        .next_incarnation = next_incarnation,
        .save_snapshot = save_snapshot,
        .load_snapshot = load_snapshot,
        .exchange_heartbeats = exchange_heartbeats,
        .free = free_log,
    };
    log->path = g_strdup(path);
    log->retention_bytes = retention_bytes;
    log->moving = moving;
    g_mutex_init(&log->read_lock);
    g_mutex_init(&log->write_lock);
    return connect_to_file(log, error) ? g_steal_pointer(&order) : NULL;
}

Order *embedded_order_open(const char *path, guint64 retention_bytes, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0770) != 0)
        return HOST_FAIL_NULL(error, FAILED, "Cannot make %s: %s", folder, g_strerror(errno));
    return open_log(path, retention_bytes, FALSE, error);
}

Order *embedded_order_open_to_move(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return HOST_FAIL_NULL(error, FAILED, "There is no log at %s", path);
    return open_log(path, G_MAXUINT64, TRUE, error);
}

static gboolean take_incarnation(void *incarnations, sqlite3_stmt *row)
{
    guint64 last = sqlite3_column_int64(row, 1);
    g_hash_table_insert(incarnations, g_strdup((const char *)sqlite3_column_text(row, 0)),
                        g_memdup2(&last, sizeof last));
    return TRUE;
}

gboolean embedded_order_seal(Order *order, OrderSummary *summary, GError **error)
{
    Embedded *log = (Embedded *)order;
    summary->incarnations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    gboolean ok = begin_write(log, error) &&
                  sql_run(log->writer, "UPDATE log SET sealed = 1", NULL, error) &&
                  select_floor(log->writer, &summary->floor, error) &&
                  select_head(log->writer, &summary->head, error) &&
                  select_snapshot(log->writer, summary, error) &&
                  sql_each(log->writer, "SELECT * FROM incarnations", NULL, take_incarnation,
                           summary->incarnations, error);
    return end_write(log, ok, error);
}

void order_summary_clear(OrderSummary *summary)
{
    g_clear_pointer(&summary->incarnations, g_hash_table_unref);
    g_clear_pointer(&summary->snapshot, g_bytes_unref);
}
