/*
 * SQLite before 3.51.3 loses commits if one connection restarts the WAL just after another has read
 * its header for a checkpoint. Two file methods are wrapped here, to append at those very moments.
 */
#include <sqlite3.h>

#include "host/order/embedded.h"
#include "tests/unit/host/support.h"

enum { CHECKPOINT_LOCK = 1, ENTRY_BYTES = 64 * 1024, ENTRIES_TO_CHECKPOINT = 70 };

static sqlite3_vfs *real_vfs;
static const sqlite3_io_methods *real_methods;
static sqlite3_io_methods methods;

static Order *rival;
static GArray *acknowledged;
static enum { BEFORE_CHECKPOINT, RIVAL_APPENDS, IN_CHECKPOINT, AFTER_CHECKPOINT } moment;

static gboolean append_noise(Order *order)
{
    static guint32 seed;
    g_autoptr(GBytes) bytes = noise(++seed, ENTRY_BYTES);
    g_autoptr(GArray) entries = order_entries_new();
    order_entries_add(entries, 0, g_bytes_ref(bytes));
    g_autoptr(GError) error = NULL;
    guint64 previous = 0;
    if (order->append(order, entries, &previous, &error))
        order_entries_add(acknowledged, previous + 1, g_bytes_ref(bytes));
    else if (!HOST_ERROR_IS(error, UNAVAILABLE))
        fail_msg("After %u entries: %s", acknowledged->len, error->message);
    return error == NULL;
}

/* The rival's own checkpoint empties the WAL, so that its next append restarts it. */
static int lock_wal(sqlite3_file *file, int offset, int count, int flags)
{
    if (moment == BEFORE_CHECKPOINT && offset == CHECKPOINT_LOCK &&
        flags == (SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE)) {
        moment = RIVAL_APPENDS;
        moment = append_noise(rival) ? IN_CHECKPOINT : AFTER_CHECKPOINT;
    }
    return real_methods->xShmLock(file, offset, count, flags);
}

/* A checkpoint calls this once it has read a header that another connection changed. */
static int unfetch(sqlite3_file *file, sqlite3_int64 offset, void *page)
{
    if (moment == IN_CHECKPOINT) {
        moment = AFTER_CHECKPOINT;
        append_noise(rival);
    }
    return real_methods->xUnfetch(file, offset, page);
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *opened)
{
    (void)vfs;
    int result = real_vfs->xOpen(real_vfs, name, file, flags, opened);
    if (result == SQLITE_OK && (flags & SQLITE_OPEN_MAIN_DB)) {
        real_methods = file->pMethods;
        methods = *real_methods;
        methods.xShmLock = lock_wal;
        methods.xUnfetch = unfetch;
        file->pMethods = &methods;
    }
    return result;
}

static void wrap_files(void)
{
    static sqlite3_vfs vfs;
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "racing";
    vfs.xOpen = open_file;
    assert_int_equal(sqlite3_vfs_register(&vfs, TRUE), SQLITE_OK);
}

static Order *open_log(void)
{
    g_autofree char *path = scratch_path("raced");
    Order *order = NULL;
    assert_ok(order = embedded_order_open(path, G_MAXINT64, &error));
    return order;
}

static void an_append_during_another_hosts_checkpoint_is_kept_or_refused(void **state)
{
    (void)state;
    wrap_files();
    moment = AFTER_CHECKPOINT;
    Order *order = open_log();
    rival = open_log();
    acknowledged = order_entries_new();

    moment = BEFORE_CHECKPOINT;
    for (int i = 0; i < 2 * ENTRIES_TO_CHECKPOINT; i++)
        assert_true(append_noise(order));
    assert_int_equal(moment, AFTER_CHECKPOINT);
    assert_true(append_noise(rival));
    order_free(order);
    order_free(rival);

    g_autoptr(Order) reopened = open_log();
    assert_int_equal(head_of(reopened), acknowledged->len);
    g_autoptr(GArray) stored = read_entries(reopened, 1, acknowledged->len);
    assert_same_entries(stored, acknowledged, 0);
    g_array_unref(acknowledged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_append_during_another_hosts_checkpoint_is_kept_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
