/* Tests the loading and checking of settings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <unistd.h>

#include "common/log.h"
#include "common/setting_table.h"
#include "common/settings.h"
#include "common/socket.h"

#define PROPERTY(name, value) "<property><name>" name "</name><value>" value "</value></property>"
#define SITE(properties) "<configuration>" properties "</configuration>"
#define URIS "live.hive.proxy.remote.thrift.uris"

static char *write_temporary(const char *text)
{
    char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static Settings *load(const char *text, GError **error)
{
    g_autofree char *path = write_temporary(text);
    Settings *settings = settings_load(path, error);
    unlink(path);
    return settings;
}

static void a_file_as_people_type_it_is_read(void **state G_GNUC_UNUSED)
{
    g_autoptr(Settings) settings = load(
        "\xef\xbb\xbf\r\n <?xml version=\"1.0\"?>\r\n<!-- note -->\r\n<configuration>\r\n"
        "<property><name> Block.Txn.Services </name><value>\r\n FALSE\xc2\xa0</value></property>"
        "<property><name>skep.order</name><value>etcd</value></property>"
        "<property><name>skep.order</name><value/></property>"
        "<property><name>hive.exec.parallel</name><value>anything</value></property>"
        "<property><name>skep.state.dir</name><value>state</value></property>"
        "<property><name>" URIS "</name><value>THRIFT://a:1 ,\r\n thrift://[::1]:2/,</value>"
        "</property></configuration>",
        NULL);
    assert_non_null(settings);
    assert_false(settings_flag(settings, "block.txn.services"));
    assert_true(settings_is(settings, "skep.order", "embedded"));
    assert_int_equal(settings_number(settings, "live.hive.proxy.thrift.port"), 9090);
    assert_false(settings_require(settings, "skep.zone.name", NULL));
    g_autofree char *path = settings_dup_path(settings, "skep.state.dir");
    g_autofree char *beside = g_canonicalize_filename("state", g_get_tmp_dir());
    assert_string_equal(path, beside);
    g_autoptr(GPtrArray) addresses = settings_dup_addresses(settings, URIS);
    assert_int_equal(addresses->len, 2);
    assert_string_equal(((Address *)addresses->pdata[1])->text, "[::1]:2");
}

static void errors_name_their_cause(void **state G_GNUC_UNUSED)
{
    const char *const cases[][2] = {
        {SITE(PROPERTY("skep.zone", "a")), "did you mean skep.zone.name?"},
        {SITE(PROPERTY("block.txn.service", "a")), "did you mean block.txn.services?"},
        {SITE(PROPERTY("skep.zone.name", "a b")), "skep.zone.name: \"a b\""},
        {SITE(PROPERTY("skep.audit.file", "${user.name}.log")), "${variables} are not"},
        {SITE(PROPERTY("skep.api.port", "65536")), "skep.api.port: \"65536\""},
        {SITE(PROPERTY("skep.claim.wait.ms", "5s")), "skep.claim.wait.ms: \"5s\""},
        {SITE(PROPERTY("block.txn.services", "yes")), "one of: true, false"},
        {SITE(PROPERTY(URIS, "hms:9083")), "thrift://HOST:PORT"},
        {SITE(PROPERTY(URIS, "thrift://me:secret@hms:1")), "\"...@hms:1\""},
        {SITE("<property><name>skep.order</name></property>"), "skep.order has no <value>"},
        {SITE("\n\n<property></proper>"), ":3: not well-formed XML"},
        {"<!DOCTYPE c [<!ENTITY e SYSTEM \"other.xml\">]>" SITE(PROPERTY("skep.zone.name", "&e;")),
         "entity declarations"},
        {"\n\n<?xml version=\"1.0\"?>" SITE(PROPERTY("skep.zone", "a")), ":3: skep.zone is not"},
        {"", "empty"},
        {SITE(PROPERTY("a.password", "a&sesame;")), ":1: not well-formed XML: a stray &"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(load(cases[i][0], &error));
        assert_null(strstr(error->message, "sesame"));
        if (strstr(error->message, cases[i][1]) == NULL)
            fail_msg("no '%s' in: %s", cases[i][1], error->message);
    }
}

static void tokens_are_trimmed_or_refused(void **state G_GNUC_UNUSED)
{
    const char *const cases[][2] = {{"\xef\xbb\xbf sesame\r\n\r\n", "sesame"},
                                    {" \n", NULL},
                                    {"a\nb", NULL},
                                    {"\xff\xfes", NULL}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = write_temporary(cases[i][0]);
        g_autofree char *site = g_strdup_printf(SITE(PROPERTY("skep.link.token.file", "%s")), path);
        g_autoptr(Settings) settings = load(site, NULL);
        g_autofree char *token = settings_read_token(settings, "skep.link.token.file", NULL);
        unlink(path);
        assert_int_equal(g_strcmp0(token, cases[i][1]), 0);
    }
}

static void the_manual_has_every_setting_and_default(void **state G_GNUC_UNUSED)
{
    g_autofree char *manual = NULL;
    assert_true(g_file_get_contents(SETTINGS_MANUAL, &manual, NULL, NULL));
    for (const Setting *setting = setting_table(); setting->name != NULL; setting++) {
        g_autofree char *row =
            g_strconcat("| `", setting->name, "` | ", setting->default_text ? "`" : NULL,
                        setting->default_text, "`", NULL);
        if (strstr(manual, row) == NULL)
            fail_msg("the manual lacks: %s", row);
    }
}

static void users_text_stays_on_its_log_line(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) line = g_string_new(NULL);
    log_append_escaped(line, "é\n\r\x1b[0m\\\xff\xe2\x80\xa8");
    assert_string_equal(line->str, "é\\n\\x0d\\x1b[0m\\\\\\xff\\xe2\\x80\\xa8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_as_people_type_it_is_read),
        cmocka_unit_test(errors_name_their_cause),
        cmocka_unit_test(tokens_are_trimmed_or_refused),
        cmocka_unit_test(the_manual_has_every_setting_and_default),
        cmocka_unit_test(users_text_stays_on_its_log_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
