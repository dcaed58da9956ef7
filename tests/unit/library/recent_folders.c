/* Tests the bounded memory of recent folders. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "zone/recent_folders.h"

enum { LEAST = 5, NAMES = 30, ADDITIONS = 300 };

static gboolean is_found(const RecentFolders *folders, int name, guint64 since)
{
    g_autofree char *folder = g_strdup_printf("rule/t%d", name);
    g_autoptr(json_t) parts = recent_folders_find(folders, folder, since);
    return json_array_size(parts) > 0;
}

/* Several additions share a position, as the steps of one change do. */
static void a_complete_answer_is_exact_and_the_last_few_are_complete(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    RecentFolders *folders = recent_folders_new(LEAST);
    guint64 last_added[NAMES] = {0}, positions[ADDITIONS], position = 1;
    for (int i = 0; i < ADDITIONS; i++) {
        int name = g_rand_int_range(rand, 0, NAMES);
        g_autofree char *folder = g_strdup_printf("rule/t%d", name);
        positions[i] = last_added[name] = position += g_rand_boolean(rand);
        recent_folders_add(folders, folder, position);
        for (guint64 since = 0; since <= position; since++) {
            for (int each = 0; each < NAMES && recent_folders_are_complete(folders, since); each++)
                assert_int_equal(is_found(folders, each, since), last_added[each] > since);
        }
        assert_true(recent_folders_are_complete(folders, i >= LEAST ? positions[i - LEAST] : 0));
    }
    int kept = 0;
    for (int name = 0; name < NAMES; name++)
        kept += is_found(folders, name, 0);
    assert_in_range(kept, LEAST, 2 * LEAST);
    recent_folders_free(folders);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_complete_answer_is_exact_and_the_last_few_are_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
