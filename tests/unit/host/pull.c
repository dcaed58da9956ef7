/* Two zones' copies of one folder, with real rclone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <utime.h>

#include <cmocka.h>

#include "host/files/folder.h"
#include "host/files/pull.h"

typedef struct {
    Folder *folder;
    Settings *settings;
    const char *displaced; /* A part of the folder, or NULL. */
} Zones;

static void put(const Zones *zones, const char *name, const char *text)
{
    assert_true(folder_write(zones->folder, name, (skep_bytes){text, strlen(text)}, NULL));
}

static int set_up(void **state)
{
    g_autofree char *path = g_dir_make_tmp("skep-pull-test-XXXXXX", NULL);
    g_autofree char *site = g_build_filename(path, "site.xml", NULL);
    Zones *zones = g_new0(Zones, 1);
    zones->folder = folder_new(path, NULL);
    put(zones, "site.xml", "<configuration/>");
    zones->settings = settings_load(site, NULL);
    *state = zones;
    return zones->settings == NULL;
}

static int tear_down(void **state)
{
    g_autofree Zones *zones = *state;
    folder_remove(zones->folder, "", NULL);
    folder_free(zones->folder);
    settings_free(zones->settings);
    return 0;
}

static json_t *find_displaced(void *zones, GError **error G_GNUC_UNUSED)
{
    return json_pack("[s*]", ((const Zones *)zones)->displaced);
}

/* The zones are a and b, and the folder is t. */
static gboolean try_pull(const Zones *zones, const char *zone, const char *files, const char *part,
                         GError **error)
{
    json_auto_t *request =
        json_pack("{sssss{sss{soso}}}", "zone", zone[0] == 'a' ? "b" : "a", "path", "/t", "rule",
                  "files", files, "roots", "a", json_sprintf("file:%s/a", zones->folder->path), "b",
                  json_sprintf("file:%s/b", zones->folder->path));
    if (part != NULL)
        json_object_set_new(request, "within", json_pack("[s]", part));
    Pull pull = {zones->settings, NULL, zone, request, NULL, find_displaced, (void *)zones};
    gboolean is_pulled = pull_files(&pull, error);
    g_free(pull.digest);
    return is_pulled;
}

static void pull_into(const Zones *zones, const char *zone, const char *files, const char *part)
{
    g_autoptr(GError) error = NULL;
    if (!try_pull(zones, zone, files, part, &error))
        fail_msg("%s", error->message);
}

/* NULL for a file that must be absent. */
static void expect(const Zones *zones, const char *name, const char *text)
{
    g_autoptr(GBytes) found = folder_read(zones->folder, name, NULL);
    g_autofree char *content =
        found != NULL ? g_strndup(g_bytes_get_data(found, NULL), g_bytes_get_size(found)) : NULL;
    if (g_strcmp0(content, text) != 0)
        fail_msg("%s holds %s", name, content != NULL ? content : "nothing");
}

static void files_flow_both_ways_and_no_deleted_one_returns(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/old", "1");
    put(zones, "a/t/same", "1");
    put(zones, "a/t/_temporary/half", "1");
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "b/t/_temporary/half", NULL);

    folder_remove(zones->folder, "a/t/old", NULL);
    put(zones, "b/t/same", "22");
    put(zones, "a/t/both", "a");
    put(zones, "b/t/both", "bb");
    pull_into(zones, "a", "copy", NULL);
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "a/t/old", NULL);
    expect(zones, "b/t/old", "1");
    expect(zones, "a/t/same", "22");
    expect(zones, "b/t/same", "22");
    expect(zones, "a/t/both", "a");
    expect(zones, "b/t/both", "bb");
}

static void a_mirror_deletes_what_both_had_within_the_part_that_is_asked_for(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/p={*]/ old#", "1");
    put(zones, "a/t/q/old", "1");
    pull_into(zones, "b", "mirror", NULL);
    folder_remove(zones->folder, "a/t", NULL);
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/p={*]/ old#", "1");

    put(zones, "a/t/p={*]/new", "2");
    put(zones, "a/t/q/new", "2");
    put(zones, "b/t/p={*]/own", "3");
    pull_into(zones, "b", "mirror", "/p={*]");
    expect(zones, "b/t/p={*]/ old#", NULL);
    expect(zones, "b/t/p={*]/new", "2");
    expect(zones, "b/t/p={*]/own", "3");
    expect(zones, "b/t/q/old", "1");
    expect(zones, "b/t/q/new", NULL);
}

static void a_file_that_is_away_during_its_copy_comes_later(void **state)
{
    const Zones *zones = *state;
    const char *home = zones->folder->path;
    g_autofree char *program = g_build_filename(home, "hiding", NULL);
    g_autofree char *site = g_build_filename(home, "hiding.xml", NULL);
    g_autofree char *script =
        g_strdup_printf("#!/bin/sh\ncd %s\n[ $1 = copy ] || exec rclone \"$@\"\n"
                        "mv a/t/shy . && rclone \"$@\" && mv shy a/t/\n",
                        home);
    g_autofree char *xml =
        g_strdup_printf("<configuration><property><name>skep.rclone.program</name>"
                        "<value>%s</value></property></configuration>",
                        program);
    assert_true(g_file_set_contents_full(program, script, -1, 0, 0700, NULL));
    put(zones, "hiding.xml", xml);
    put(zones, "a/t/shy", "1");
    put(zones, "a/t/other", "2");

    g_autoptr(Settings) hiding = settings_load(site, NULL);
    assert_false(try_pull(&(Zones){zones->folder, hiding, NULL}, "b", "mirror", NULL, NULL));
    pull_into(zones, "b", "mirror", NULL);
    pull_into(zones, "a", "mirror", NULL);
    expect(zones, "a/t/shy", "1");
    expect(zones, "b/t/shy", "1");
}

static void a_displaced_part_is_left_alone_until_a_later_pull(void **state)
{
    Zones *zones = *state;
    put(zones, "a/t/p=1/old", "1");
    pull_into(zones, "b", "mirror", NULL);
    folder_remove(zones->folder, "a/t/p=1/old", NULL);
    put(zones, "a/t/p=1/q=1/new", "2");
    put(zones, "a/t/p=10/new", "3");

    zones->displaced = "/p=1";
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/p=1/old", "1");
    expect(zones, "b/t/p=1/q=1/new", NULL);
    expect(zones, "b/t/p=10/new", "3");

    zones->displaced = NULL;
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/p=1/old", NULL);
    expect(zones, "b/t/p=1/q=1/new", "2");
}

/* Format 1, as it is stored: the file "gone", of one byte and that time, was in both zones. */
static void a_stored_ledger_is_obeyed_and_a_newer_one_refused(void **state)
{
    const Zones *zones = *state;
    const char *ledger = "b/_skep/ledgers/a/599c83a04aedc485a8e62fcd";
    g_autofree char *gone = g_build_filename(zones->folder->path, "a/t/gone", NULL);
    put(zones, "a/t/gone", "1");
    assert_int_equal(utime(gone, &(struct utimbuf){1800000000, 1800000000}), 0);
    put(zones, "a/t/new", "2");

    put(zones, ledger, "skep ledger 2\n");
    g_autoptr(GError) error = NULL;
    assert_false(try_pull(zones, "b", "copy", NULL, &error));
    assert_non_null(strstr(error->message, "newer format"));
    expect(zones, ledger, "skep ledger 2\n");

    put(zones, ledger, "skep ledger 1\ndb16d2c45e014c55eb6c54f2 =\n");
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "b/t/gone", NULL);
    expect(zones, "b/t/new", "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(files_flow_both_ways_and_no_deleted_one_returns, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_mirror_deletes_what_both_had_within_the_part_that_is_asked_for, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_that_is_away_during_its_copy_comes_later, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_displaced_part_is_left_alone_until_a_later_pull, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_stored_ledger_is_obeyed_and_a_newer_one_refused, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
