/* Two zones' copies of one folder, with real rclone. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
#include <utime.h>

#include <cmocka.h>

#include "common/error.h"
#include "host/files/folder.h"
#include "host/files/pull.h"

typedef struct {
    Folder *folder;
    Settings *settings;
    const char *displaced; /* A part of the folder, or NULL. */
    const char *written;   /* A file that a client writes during the copy, or NULL. */
    gboolean has_third;    /* Zone c. */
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

static json_t *find_displaced(void *context, GError **error G_GNUC_UNUSED)
{
    const Zones *zones = context;
    if (zones->written != NULL)
        put(zones, zones->written, "a client's");
    return json_pack("[s*]", zones->displaced);
}

/* The zones are a and b, and the folder is t. Takes `more` of the request. */
static gboolean try_request(const Zones *zones, const char *zone, const char *files, json_t *more,
                            GError **error)
{
    json_auto_t *request =
        json_pack("{sssss{sss{soso}}}", "zone", zone[0] == 'a' ? "b" : "a", "path", "/t", "rule",
                  "files", files, "roots", "a", json_sprintf("file:%s/a", zones->folder->path), "b",
                  json_sprintf("file:%s/b", zones->folder->path));
    json_object_update_new(request, more);
    if (zones->has_third)
        json_object_set_new(json_object_get(json_object_get(request, "rule"), "roots"), "c",
                            json_sprintf("file:%s/c", zones->folder->path));
    Pull pull = {zones->settings,         NULL, zone, request, .find_displaced = find_displaced,
                 .context = (void *)zones};
    gboolean is_pulled = pull_files(&pull, error);
    g_free(pull.digest);
    return is_pulled;
}

static void pull_with(const Zones *zones, const char *zone, const char *files, json_t *more)
{
    g_autoptr(GError) error = NULL;
    if (!try_request(zones, zone, files, more, &error))
        fail_msg("%s", error->message);
}

static void pull_into(const Zones *zones, const char *zone, const char *files, const char *part)
{
    pull_with(zones, zone, files, part != NULL ? json_pack("{s[s]}", "within", part) : NULL);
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

/* Has b pull with a shell's `words` in the place of one of rclone's commands. */
static gboolean meddle(const Zones *zones, const char *command, const char *words)
{
    const char *home = zones->folder->path;
    g_autofree char *program = g_build_filename(home, "meddling", NULL);
    g_autofree char *site = g_build_filename(home, "meddling.xml", NULL);
    g_autofree char *script = g_strdup_printf(
        "#!/bin/sh\ncd %s\n[ $1 = %s ] || exec rclone \"$@\"\n%s\n", home, command, words);
    g_autofree char *xml =
        g_strdup_printf("<configuration><property><name>skep.rclone.program</name>"
                        "<value>%s</value></property></configuration>",
                        program);
    assert_true(g_file_set_contents_full(program, script, -1, 0, 0700, NULL));
    put(zones, "meddling.xml", xml);
    g_autoptr(Settings) meddling = settings_load(site, NULL);
    return try_request(&(Zones){.folder = zones->folder, .settings = meddling}, "b", "mirror", NULL,
                       NULL);
}

static void a_file_that_is_away_during_its_copy_comes_later(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/shy", "1");
    for (int i = 0; i < 2; i++) { /* Alone, and beside one that comes. */
        assert_false(meddle(zones, "copy", "mv a/t/shy . && rclone \"$@\" && mv shy a/t/"));
        put(zones, "a/t/other", "2");
    }
    pull_into(zones, "b", "mirror", NULL);
    pull_into(zones, "a", "mirror", NULL);
    expect(zones, "a/t/shy", "1");
    expect(zones, "b/t/shy", "1");
}

static void a_file_that_is_overwritten_during_its_copy_is_followed(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/f", "1");
    assert_true(meddle(zones, "copy", "printf 22 > a/t/f && rclone \"$@\""));
    expect(zones, "b/t/f", "22");
    put(zones, "a/t/f", "333");
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/f", "333");
}

static void a_file_that_a_client_changes_as_it_lands_was_shared(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/overwritten", "1");
    put(zones, "a/t/deleted", "1");
    assert_true(
        meddle(zones, "move", "rclone \"$@\" && printf 22 > b/t/overwritten && rm b/t/deleted"));
    pull_into(zones, "a", "mirror", NULL);
    expect(zones, "a/t/overwritten", "22");
    expect(zones, "a/t/deleted", NULL);
}

static void a_file_that_lands_below_a_link_does_not_look_deleted(void **state)
{
    const Zones *zones = *state;
    g_autofree char *link = g_build_filename(zones->folder->path, "b/t/p=1", NULL);
    put(zones, "disk/other", "1");
    put(zones, "b/t/own", "1");
    put(zones, "a/t/p=1/f", "1");
    assert_int_equal(symlink("../../disk", link), 0);
    pull_into(zones, "b", "mirror", NULL);
    pull_into(zones, "a", "mirror", NULL);
    expect(zones, "a/t/p=1/f", "1");
}

static void odd_names_hold_nothing_up(void **state)
{
    const Zones *zones = *state;
    const char *const copied[] = {"caf\u00e9", "cafe\u0301", "{\"stats\":1}", "tab\t"};
    put(zones, "a/t/caf\xe9", "1");
    put(zones, "a/t/\u201Bq", "1");
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        g_autofree char *name = g_strconcat("a/t/", copied[i], NULL);
        put(zones, name, copied[i]);
    }
    pull_into(zones, "b", "mirror", NULL);
    pull_into(zones, "a", "mirror", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        g_autofree char *name = g_strconcat("b/t/", copied[i], NULL);
        expect(zones, name, copied[i]);
    }
    expect(zones, "a/t/\u201Bq", "1");
}

/* Such as "ba": b pulls from a. */
static void pull_in_pairs(const Zones *zones, const char *files, const char *pairs)
{
    for (; *pairs != '\0'; pairs += pairs[2] == ' ' ? 3 : 2)
        pull_with(zones, (const char[]){pairs[0], '\0'}, files,
                  json_pack("{ss#}", "zone", pairs + 1, 1));
}

static void an_overwrite_reaches_a_zone_that_had_the_files_from_a_third(void **state)
{
    Zones *zones = *state;
    zones->has_third = TRUE;
    put(zones, "a/t/deleted", "1");
    put(zones, "a/t/same", "1");
    pull_in_pairs(zones, "mirror", "ba ca");
    folder_remove(zones->folder, "b/t/deleted", NULL);
    put(zones, "b/t/same", "22");
    pull_in_pairs(zones, "mirror", "bc cb");
    expect(zones, "b/t/deleted", NULL);
    expect(zones, "c/t/deleted", NULL);
    expect(zones, "c/t/same", "22");
}

static void a_deleted_file_does_not_return_by_way_of_a_third_zone(void **state)
{
    Zones *zones = *state;
    zones->has_third = TRUE;
    put(zones, "a/t/deleted", "1");
    pull_in_pairs(zones, "copy", "ba");
    folder_remove(zones->folder, "a/t/deleted", NULL);
    pull_in_pairs(zones, "copy", "cb ac");
    expect(zones, "c/t/deleted", "1");
    expect(zones, "a/t/deleted", NULL);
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

static size_t count_in_trash(const Zones *zones, const char *zone, const char *path)
{
    g_autofree char *pattern =
        g_strdup_printf("%s/%s/_skep/trash/*/*/%s", zones->folder->path, zone, path);
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void a_file_that_a_client_writes_during_the_copy_stays(void **state)
{
    Zones *zones = *state;
    put(zones, "a/t/replaced", "1");
    put(zones, "a/t/deleted", "1");
    pull_into(zones, "b", "mirror", NULL);
    const char *const cases[][3] = {{"a/t/added", "b/t/added", "2"},
                                    {"a/t/replaced", "b/t/replaced", "22"},
                                    {"a/t/deleted", "b/t/deleted", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        folder_remove(zones->folder, cases[i][0], NULL);
        if (cases[i][2] != NULL)
            put(zones, cases[i][0], cases[i][2]);
        zones->written = cases[i][1];
        pull_into(zones, "b", "mirror", NULL);
        zones->written = NULL;
        expect(zones, cases[i][1], "a client's");
        pull_into(zones, "a", "mirror", NULL);
        expect(zones, cases[i][0], cases[i][2] ?: "a client's");
    }
}

static void the_trash_keeps_every_file_of_one_name(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/other", "1");
    for (const char *text = "333"; *text != '\0'; text++) {
        put(zones, "a/t/f", text);
        pull_into(zones, "b", "mirror", NULL);
    }
    folder_remove(zones->folder, "a/t/f", NULL);
    pull_into(zones, "b", "mirror", NULL);
    assert_int_equal(count_in_trash(zones, "b", "t/f"), 3);
}

static void many_new_partitions_bring_back_no_file_of_another(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/p=old/f", "1");
    pull_into(zones, "b", "copy", NULL);
    folder_remove(zones->folder, "b/t/p=old/f", NULL);
    put(zones, "a/t/p=0/f", "2");
    json_t *parts = json_array();
    for (int i = 0; i < 500; i++)
        json_array_append_new(parts, json_sprintf("/p=%d", i));
    pull_with(zones, "b", "copy", json_pack("{sbso}", "isNew", TRUE, "within", parts));
    expect(zones, "b/t/p=0/f", "2");
    expect(zones, "b/t/p=old/f", NULL);
}

static void a_repaired_part_gets_its_files_again_and_costs_the_other_zone_none(void **state)
{
    const Zones *zones = *state;
    put(zones, "b/t/p=1/lost", "1");
    put(zones, "b/t/p=2/deleted", "1");
    pull_into(zones, "a", "mirror", NULL);
    pull_into(zones, "b", "mirror", NULL);
    folder_remove(zones->folder, "a/t", NULL);
    pull_with(zones, "a", "mirror",
              json_pack("{sbsbs[s]}", "isNew", TRUE, "isRepair", TRUE, "within", "/p=1"));
    put(zones, "a/t/p=1/new", "2");
    pull_into(zones, "b", "copy", NULL);
    pull_into(zones, "a", "mirror", "/p=2");
    expect(zones, "a/t/p=2/deleted", NULL);
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/p=1/lost", "1");
    expect(zones, "b/t/p=2/deleted", NULL);

    pull_into(zones, "a", "mirror", NULL);
    expect(zones, "a/t/p=1/lost", "1");
    folder_remove(zones->folder, "a/t/p=1/lost", NULL);
    pull_into(zones, "a", "mirror", NULL);
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "a/t/p=1/lost", NULL);
    expect(zones, "b/t/p=1/lost", NULL);
}

static void move(const Zones *zones, const char *from, const char *to)
{
    g_autofree char *old = g_build_filename(zones->folder->path, from, NULL);
    g_autofree char *new = g_build_filename(zones->folder->path, to, NULL);
    assert_int_equal(rename(old, new), 0);
}

static json_t *moved(const char *folder, const char *from, const char *to)
{
    return json_pack("{sss[{ssss}]}", "movedFrom", folder, "moves", "from", from, "to", to);
}

static void what_was_shared_stays_so_through_renames(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/s/p=1/from a", "1");
    put(zones, "a/s/p=1/deleted", "1");
    pull_with(zones, "b", "mirror", json_pack("{ss}", "path", "/s"));
    folder_remove(zones->folder, "a/s/p=1/deleted", NULL);
    move(zones, "b/s", "b/later");
    put(zones, "b/s/p=1/from b", "1");
    pull_with(zones, "a", "copy", json_pack("{ss}", "path", "/s"));
    move(zones, "b/later/p=1/from a", "b/s/p=1/from a");
    move(zones, "b/later/p=1/deleted", "b/s/p=1/deleted");

    move(zones, "a/s", "a/t");
    move(zones, "b/s", "b/t");
    pull_with(zones, "b", "mirror", moved("/s", "", ""));
    move(zones, "a/t/p=1", "a/t/p=22");
    move(zones, "b/t/p=1", "b/t/p=22");
    pull_with(zones, "a", "mirror", moved("/t", "/p=1", "/p=22"));
    put(zones, "a/t/p=22/from b", "22");
    put(zones, "b/t/p=22/from a", "22");
    pull_into(zones, "a", "mirror", NULL);
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "a/t/p=22/from a", "22");
    expect(zones, "b/t/p=22/from b", "22");
    expect(zones, "a/t/p=22/deleted", NULL);
    expect(zones, "b/t/p=22/deleted", NULL);
}

static void files_that_a_rename_left_behind_come_again(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/p=1/f", "1");
    pull_into(zones, "b", "mirror", NULL);
    move(zones, "a/t/p=1", "a/t/p=2");
    pull_with(zones, "b", "mirror", moved("/t", "/p=1", "/p=2"));
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/p=2/f", "1");
}

static void a_file_that_both_zones_lost_can_be_put_back(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/f", "1");
    pull_into(zones, "b", "mirror", NULL);
    move(zones, "a/t/f", "backup");
    folder_remove(zones->folder, "b/t/f", NULL);
    pull_into(zones, "b", "mirror", NULL);
    move(zones, "backup", "a/t/f");
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/f", "1");
}

static void a_file_that_became_a_folder_holds_nothing_up(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/t/x", "1");
    pull_into(zones, "b", "copy", NULL);
    folder_remove(zones->folder, "a/t/x", NULL);
    put(zones, "a/t/x/part", "2");
    put(zones, "b/t/y/part", "3");
    put(zones, "a/t/y", "4");
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "b/t/x", "1");
    pull_into(zones, "b", "mirror", NULL);
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/x/part", "2");
    expect(zones, "b/t/y/part", "3");

    folder_remove(zones->folder, "a/t/x", NULL);
    put(zones, "a/t/x", "55");
    pull_into(zones, "b", "mirror", NULL);
    pull_into(zones, "b", "mirror", NULL);
    expect(zones, "b/t/x", "55");
}

static void a_folder_that_is_the_root_is_copied(void **state)
{
    const Zones *zones = *state;
    put(zones, "a/p=1/replaced", "1");
    put(zones, "a/deleted", "1");
    pull_with(zones, "b", "mirror", json_pack("{ss}", "path", ""));
    expect(zones, "b/deleted", "1");
    put(zones, "a/p=1/replaced", "22");
    folder_remove(zones->folder, "a/deleted", NULL);
    pull_with(zones, "b", "mirror", json_pack("{ss}", "path", ""));
    expect(zones, "b/p=1/replaced", "22");
    expect(zones, "b/deleted", NULL);
    assert_int_equal(count_in_trash(zones, "b", "p=1/replaced"), 1);
}

static void a_folder_that_leads_to_the_hosts_secrets_is_refused(void **state)
{
    const Zones *zones = *state;
    g_autofree char *site = g_build_filename(zones->folder->path, "guarded.xml", NULL);
    g_autofree char *link = g_build_filename(zones->folder->path, "a/t", NULL);
    put(zones, "etc/users", "not a real token");
    put(zones, "a/other", "");
    put(zones, "guarded.xml",
        "<configuration><property><name>skep.api.users.file</name>"
        "<value>etc/users</value></property></configuration>");
    assert_int_equal(symlink("../etc", link), 0);
    g_autoptr(Settings) guarded = settings_load(site, NULL);
    for (const char *const *zone = (const char *[]){"a", "b", NULL}; *zone != NULL; zone++) {
        g_autoptr(GError) error = NULL;
        assert_false(try_request(&(Zones){.folder = zones->folder, .settings = guarded}, *zone,
                                 "copy", NULL, &error));
        assert_true(g_error_matches(error, COMMON_ERROR, COMMON_DENIED));
    }
    expect(zones, "b/t/users", NULL);
}

static void a_file_that_came_just_before_a_crash_is_replaced(void **state)
{
    const Zones *zones = *state;
    g_autofree char *came = g_build_filename(zones->folder->path, "b/t/f", NULL);
    put(zones, "b/t/f", "1");
    assert_int_equal(utime(came, &(struct utimbuf){1800000000, 1800000000}), 0);
    put(zones, "b/_skep/ledgers/a/599c83a04aedc485a8e62fcd", "skep ledger 1\n? 1 1800000000 f\n");
    put(zones, "a/t/f", "22");
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "b/t/f", "22");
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
    assert_false(try_request(zones, "b", "copy", NULL, &error));
    assert_non_null(strstr(error->message, "newer format"));
    expect(zones, ledger, "skep ledger 2\n");

    put(zones, ledger, "skep ledger 1\n= 1 1800000000 gone\n");
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "b/t/gone", NULL);
    expect(zones, "b/t/new", "2");

    put(zones, ledger, "skep ledger 1\n= 1 1800000000 gone\n* /\n");
    pull_into(zones, "b", "copy", NULL);
    expect(zones, "b/t/gone", "1");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(files_flow_both_ways_and_no_deleted_one_returns),
        TEST(a_mirror_deletes_what_both_had_within_the_part_that_is_asked_for),
        TEST(a_file_that_is_away_during_its_copy_comes_later),
        TEST(a_file_that_is_overwritten_during_its_copy_is_followed),
        TEST(a_file_that_a_client_changes_as_it_lands_was_shared),
        TEST(a_file_that_lands_below_a_link_does_not_look_deleted),
        TEST(odd_names_hold_nothing_up),
        TEST(an_overwrite_reaches_a_zone_that_had_the_files_from_a_third),
        TEST(a_deleted_file_does_not_return_by_way_of_a_third_zone),
        TEST(a_displaced_part_is_left_alone_until_a_later_pull),
        TEST(a_file_that_a_client_writes_during_the_copy_stays),
        TEST(the_trash_keeps_every_file_of_one_name),
        TEST(many_new_partitions_bring_back_no_file_of_another),
        TEST(a_repaired_part_gets_its_files_again_and_costs_the_other_zone_none),
        TEST(what_was_shared_stays_so_through_renames),
        TEST(files_that_a_rename_left_behind_come_again),
        TEST(a_file_that_both_zones_lost_can_be_put_back),
        TEST(a_file_that_became_a_folder_holds_nothing_up),
        TEST(a_folder_that_is_the_root_is_copied),
        TEST(a_folder_that_leads_to_the_hosts_secrets_is_refused),
        TEST(a_file_that_came_just_before_a_crash_is_replaced),
        TEST(a_stored_ledger_is_obeyed_and_a_newer_one_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
