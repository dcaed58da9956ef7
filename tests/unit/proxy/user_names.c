/* Tests the mapping of Kerberos principals to user names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "proxy/secure/user_names.h"

static void principals_become_users_as_in_hadoop(void **state G_GNUC_UNUSED)
{
    g_autoptr(UserNames) names = user_names_parse("RULE:[2:$1@$0](nn@.*)s/.*/hdfs/\r\n"
                                                  "  RULE:[1:$1@$0](.*@AD.TEST)s/@.*///L\n"
                                                  "RULE:[2:$1.$2](a.*)s/(\\w)\\./$1_/g\n"
                                                  "RULE:[1:$1@$0](.*@KEPT.TEST) DEFAULT\n",
                                                  "HOME.TEST", NULL);
    static const char *const cases[][2] = {
        {"nn/box@OTHER.TEST", "hdfs"}, {"Ann@AD.TEST", "ann"},       {"a/b.c@X", "a_b_c"},
        {"bob@HOME.TEST", "bob"},      {"bob/box@HOME.TEST", "bob"}, {"plain", "plain"},
        {"bob@OTHER.TEST", NULL},      {"xnn/box@OTHER.TEST", NULL}, {"bob@KEPT.TEST", NULL},
        {"Ann@AD.TEST.EVIL", NULL},    {"a/b/c@HOME.TEST", NULL},    {"@HOME.TEST", NULL},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *user = user_names_map(names, cases[i][0]);
        assert_string_equal(user ?: "(none)", cases[i][1] ?: "(none)");
    }
}

static void a_bad_rule_is_refused(void **state G_GNUC_UNUSED)
{
    static const char *const rules[] = {"default", "RULE:[1:$2]", "RULE:[1:$1]([)", "DEFAULT x"};
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(user_names_parse(rules[i], NULL, &error));
        assert_non_null(error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(principals_become_users_as_in_hadoop),
        cmocka_unit_test(a_bad_rule_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
