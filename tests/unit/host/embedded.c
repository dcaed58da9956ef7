/* Tests the embedded order, with the conformance suite and with cases of its own. */
#include "host/order/embedded.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/wait.h>

#include "tests/unit/host/conformance.h"
#include "tests/unit/host/support.h"

static Order *open_named(const char *name, guint64 retention_bytes, GError **error)
{
    g_autofree char *path = scratch_path(name);
    return embedded_order_open(path, retention_bytes, error);
}

static Order *open_log(const char *name)
{
    Order *order = NULL;
    assert_ok(order = open_named(name, G_MAXINT64, &error));
    return order;
}

static sqlite3 *run_behind_its_back(const char *name, const char *script)
{
    g_autofree char *path = scratch_path(name);
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, script, NULL, NULL, NULL), SQLITE_OK);
    return db;
}

static gboolean try_append(Order *order, GError **error)
{
    g_autoptr(GArray) entries = order_entries_new();
    order_entries_add(entries, 0, noise(1, 10));
    guint64 previous = 0;
    return order->append(order, entries, &previous, error);
}

static void a_writer_that_hangs_fails_others_for_certain_and_lets_them_read(void **state)
{
    (void)state;
    g_autoptr(Order) order = open_log("hung");
    append_text(order, "before");
    sqlite3 *hung = run_behind_its_back("hung", "BEGIN IMMEDIATE");
    assert_fails(try_append(order, &error), UNAVAILABLE, "locked by another process");
    assert_int_equal(head_of(order), 1);
    sqlite3_close(hung);
    assert_int_equal(append_text(order, "after"), 2);
}

/* Commits as a host does, once the follower is asleep, and dies before it can do more. */
static int commit_and_die(const char *path)
{
    g_autofree char *wake = g_strconcat(path, "-wake", NULL);
    sqlite3 *db = NULL;
    g_usleep(200 * 1000);
    open(wake, O_WRONLY);
    sqlite3_open(path, &db);
    sqlite3_exec(db, "INSERT INTO entries VALUES (2, 'last words')", NULL, NULL, NULL);
    return raise(SIGKILL);
}

static void a_writer_that_dies_after_its_commit_still_wakes_followers(void **state)
{
    (void)state;
    g_autoptr(Order) order = open_log("dying");
    append_text(order, "first");
    g_autofree char *path = scratch_path("dying");
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    GPid child = 0;
    assert_ok(g_spawn_async(NULL, (char *[]){program, path, NULL}, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                            NULL, NULL, &child, &error));
    g_autoptr(GArray) read = read_entries(order, 2, 1);
    assert_memory_equal(g_bytes_get_data(ORDER_ENTRY(read, 0)->bytes, NULL), "last words", 10);
    int status = 0;
    waitpid(child, &status, 0);
    assert_int_equal(WTERMSIG(status), SIGKILL);
}

static void *open_on_thread(void *name)
{
    return open_log(name);
}

static void hosts_that_start_together_make_one_log(void **state)
{
    (void)state;
    for (int round = 0; round < 10; round++) {
        g_autofree char *name = g_strdup_printf("together%d", round);
        GThread *thread = g_thread_new("host", open_on_thread, name);
        g_autoptr(Order) one = open_log(name);
        g_autoptr(Order) two = g_thread_join(thread);
        assert_string_equal(one->identity, two->identity);
    }
}

static void a_newer_or_foreign_file_is_refused(void **state)
{
    (void)state;
    order_free(open_log("newer"));
    sqlite3_close(run_behind_its_back("newer", "PRAGMA user_version = 2"));
    assert_fails(open_named("newer", 1, &error), FAILED, "has format 2");
    sqlite3_close(run_behind_its_back("foreign", "CREATE TABLE accounts (name)"));
    assert_fails(open_named("foreign", 1, &error), FAILED, "is not a Skep log");
}

static void a_log_that_is_removed_under_a_host_is_noticed(void **state)
{
    (void)state;
    g_autoptr(Order) order = open_log("removed");
    g_autofree char *path = scratch_path("removed");
    unlink(path);
    assert_fails(try_append(order, &error), REPLACED, "removed or replaced");
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return commit_and_die(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_that_hangs_fails_others_for_certain_and_lets_them_read),
        cmocka_unit_test(a_writer_that_dies_after_its_commit_still_wakes_followers),
        cmocka_unit_test(hosts_that_start_together_make_one_log),
        cmocka_unit_test(a_newer_or_foreign_file_is_refused),
        cmocka_unit_test(a_log_that_is_removed_under_a_host_is_noticed),
    };
    return conformance_run("embedded", open_named) + cmocka_run_group_tests(tests, NULL, NULL);
}
