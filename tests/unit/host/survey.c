/* Which folders a round compares, and which tables it holds for each. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/json.h"
#include "host/files/survey.h"

/* `tables` has a name and a location for each. Gives a line for each request. */
static char *survey(const char *root, const char *const *tables)
{
    json_auto_t *rules = json_pack("{s{s{ssss}}}", "main", "roots", "a", root, "b", "file:/b");
    json_auto_t *directories = json_array();
    for (; *tables != NULL; tables += 2)
        json_array_append_new(directories, json_pack("{sssssss{ssss}}", "pathRuleIdentity", "main",
                                                     "dbName", "d", "tableName", tables[0], "paths",
                                                     "a", tables[1], "b", "any"));
    json_auto_t *requests = survey_folders(directories, rules, "a", 7);
    GString *lines = g_string_new(NULL);
    for (gsize i = 0; i < json_array_size(requests); i++) {
        const json_t *request = json_array_get(requests, i);
        const json_t *held = json_object_get(request, "tables");
        g_string_append_printf(lines, "%s %s:", member_text(request, "zone"),
                               member_text(request, "path"));
        for (gsize j = 0; j < json_array_size(held); j++)
            g_string_append_printf(lines, " %s", member_text(json_array_get(held, j), "tableName"));
        g_string_append_c(lines, '\n');
    }
    return g_string_free(lines, FALSE);
}

static void a_path_is_spelt_as_a_changes_is_whatever_the_root(void **state G_GNUC_UNUSED)
{
    const char *const cases[][3] = {
        {"s3a://bucket/", "s3a://bucket/d.db/t", "b /d.db/t: t\n"},
        {"s3a://bucket/", "s3a://bucket/", "b : t\n"},
        {"file:/a", "file:/a/d.db/t/", "b /d.db/t: t\n"},
        {"file:/a", "file:/a", "b : t\n"},
        {"file:/a", "file:/elsewhere/t", ""},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *lines = survey(cases[i][0], (const char *[]){"t", cases[i][1], NULL});
        assert_string_equal(lines, cases[i][2]);
    }
}

static void a_folder_holds_the_tables_at_above_and_within_it(void **state G_GNUC_UNUSED)
{
    g_autofree char *lines =
        survey("file:/a", (const char *[]){"inner", "file:/a/t/x/y", "t", "file:/a/t", "twin",
                                           "file:/a/t", "apart", "file:/a/t2", NULL});
    assert_string_equal(lines, "b /t/x/y: t twin inner\nb /t: inner t twin\nb /t2: apart\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_is_spelt_as_a_changes_is_whatever_the_root),
        cmocka_unit_test(a_folder_holds_the_tables_at_above_and_within_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
