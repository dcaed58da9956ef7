/* Threads that commit side by side, over a commit that sometimes fails. */
#include "host/state/group_commit.h"
#include "support.h"

enum { THREADS = 8, JOINS = 200, FAILS_EVERY = 3 };

typedef struct {
    guint commit; /* The number of the one that had it. */
    guint times;
} Item;

typedef struct {
    GroupCommit *group;
    guint commits, items;
    gint running, faults;
} Trial;

static gboolean commit(void *context, const GPtrArray *items, GError **error)
{
    Trial *trial = context;
    g_atomic_int_add(&trial->faults, g_atomic_int_add(&trial->running, 1));
    guint number = ++trial->commits;
    trial->items += items->len;
    g_usleep(100); /* So that other threads gather meanwhile. */
    for (guint i = 0; i < items->len; i++) {
        Item *item = items->pdata[i];
        *item = (Item){number, item->times + 1};
    }
    g_atomic_int_add(&trial->running, -1);
    return number % FAILS_EVERY != 0 || HOST_FAIL(error, UNKNOWN, "%u", number);
}

static void *join_many(void *argument)
{
    Trial *trial = argument;
    for (int i = 0; i < JOINS; i++) {
        Item item = {0};
        g_autoptr(GError) error = NULL;
        gboolean ok = group_commit_join(trial->group, &item, &error);
        gboolean is_own_outcome = ok ? item.commit % FAILS_EVERY != 0 && error == NULL
                                     : g_ascii_strtoull(error->message, NULL, 10) == item.commit;
        g_atomic_int_add(&trial->faults, item.times != 1 || !is_own_outcome);
    }
    return NULL;
}

static void each_item_is_committed_once_and_hears_its_own_outcome(void **state G_GNUC_UNUSED)
{
    Trial trial = {.group = group_commit_new(commit, &trial)};
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new(NULL, join_many, &trial);
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
    group_commit_free(trial.group);
    assert_int_equal(trial.faults, 0);
    assert_int_equal(trial.items, THREADS * JOINS);
    assert_true(trial.commits < trial.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_is_committed_once_and_hears_its_own_outcome),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
