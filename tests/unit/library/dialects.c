/* What differs between Hive's versions: newer fields and objects, and Hive 4's translation. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "catalog/compare.h"
#include "catalog/held.h"
#include "change/plan.h"
#include "hive/ids.h"
#include "hive/table.h"
#include "hive/translation.h"
#include "hive_objects.h"

enum { TABLE_ID = 25 };

static GBytes *image_of(const char *const *parameters, Translation translation, gboolean is_hive_4)
{
    g_autoptr(Value) table = make_table("sales", "t", "file:/w/t", parameters);
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_MANAGED);
    table_translate(table, translation);
    if (is_hive_4) {
        value_set_i64(table, TABLE_ID, 1);
        value_set_i32(table, TABLE_OWNER_TYPE, PRINCIPAL_ROLE);
    }
    return image_make(SKEP_OBJECT_TABLE, table);
}

static void only_hive_4s_translation_is_undone(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) managed = image_of(STRINGS("EXTERNAL", "FALSE"), TRANSLATION_NONE, FALSE);
    g_autoptr(GBytes) translated = image_of(NULL, TRANSLATION_FULL, TRUE);
    g_autoptr(GBytes) paused = image_of(NULL, TRANSLATION_PAUSED, TRUE);
    g_autoptr(GBytes) copied = image_of(NULL, TRANSLATION_FULL, FALSE);
    assert_true(image_matches(SKEP_OBJECT_TABLE, managed, translated));
    assert_true(image_matches(SKEP_OBJECT_TABLE, managed, paused));
    assert_false(image_matches(SKEP_OBJECT_TABLE, managed, copied));
}

static GBytes *image_with_comment(const char *comment)
{
    g_autoptr(Value) table = make_table("sales", "t", "file:/w/t", NULL);
    value_set_text(value_at(table_columns(table), 0), 3, comment);
    return image_make(SKEP_OBJECT_TABLE, table);
}

static void columns_are_compared_by_meaning_and_not_by_bytes(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) absent = image_with_comment(NULL);
    g_autoptr(GBytes) empty = image_with_comment("");
    g_autoptr(GBytes) given = image_with_comment("why");
    assert_true(image_matches(SKEP_OBJECT_TABLE, absent, empty));
    assert_false(image_matches(SKEP_OBJECT_TABLE, absent, given));
    g_autoptr(json_t) differences = image_all_differences(SKEP_OBJECT_TABLE, empty, given);
    g_autofree char *text = json_dumps(differences, JSON_COMPACT);
    assert_string_equal(
        text, "[{\"field\":\"sd.cols\",\"expected\":[{\"name\":\"id\",\"type\":\"string\"}],"
              "\"found\":[{\"name\":\"id\",\"type\":\"string\",\"comment\":\"why\"}]}]");
}

static void an_older_zones_alter_keeps_newer_fields(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) local = image_of(NULL, TRANSLATION_FULL, TRUE);
    g_autoptr(GBytes) before = image_of(NULL, TRANSLATION_NONE, FALSE);
    g_autoptr(GBytes) after = image_of(STRINGS("colour", "red"), TRANSLATION_NONE, FALSE);
    g_autoptr(GBytes) merged = image_merge(local, before, after);
    g_autoptr(Value) table = image_open(merged);
    assert_int_equal(value_field_integer(table, TABLE_OWNER_TYPE), PRINCIPAL_ROLE);
    assert_true(image_matches(SKEP_OBJECT_TABLE, merged, after));
}

static void a_repair_from_an_older_zone_keeps_newer_fields(void **state G_GNUC_UNUSED)
{
    Key key = {SKEP_OBJECT_TABLE, "sales", .table = "t"};
    g_autoptr(GBytes) local = image_of(NULL, TRANSLATION_FULL, TRUE);
    g_autoptr(GBytes) wanted = image_of(STRINGS("colour", "red"), TRANSLATION_NONE, FALSE);
    g_autoptr(Snapshot) truth = snapshot_new();
    g_autoptr(Snapshot) found = snapshot_new();
    snapshot_put(truth, key, wanted);
    snapshot_put(found, key, local);
    g_autoptr(Change) plan = plan_repair(truth, found, REPAIR_EVERYTHING);
    const Step *step = plan->pdata[0];
    g_autoptr(GBytes) merged = image_merge(local, step->before.image, step->after.image);
    g_autoptr(Value) table = image_open(merged);
    assert_int_equal(value_field_integer(table, TABLE_OWNER_TYPE), PRINCIPAL_ROLE);
    assert_true(image_matches(SKEP_OBJECT_TABLE, merged, wanted));
}

static void what_a_version_cannot_hold_is_set_aside_and_listed(void **state G_GNUC_UNUSED)
{
    static const struct {
        Dialect dialect;
        int kept;
        size_t listed;
    } CASES[] = {{DIALECT_UNKNOWN, 6, 0},
                 {DIALECT_HIVE_2, 4, 2},
                 {DIALECT_HIVE_3, 2, 2},
                 {DIALECT_HIVE_4, 3, 1}};
    for (guint i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const struct {
            Key key;
            Value *object;
        } all[] = {
            {{SKEP_OBJECT_TABLE, "d", .table = "t"}, fields("s", "t")},
            {{SKEP_OBJECT_INDEX, "d", "t", .name = "i"}, fields("s", "i")},
            {{SKEP_OBJECT_CONSTRAINT, "d", "t", .name = "u"},
             fields("--v", value_new_list(T_STRUCT))},
            {{SKEP_OBJECT_STATISTICS, "d", "t", .name = "at"},
             fields("--v", fields("-------v", fields("")))},
            {{SKEP_OBJECT_TABLE, "d", .table = "t_i"}, fields("-----------s", TABLE_TYPE_INDEX)},
            {{SKEP_OBJECT_PARTITION, "d", "t_i", .partition = "p=1"}, fields("")},
        };
        g_autoptr(Snapshot) objects = snapshot_new();
        for (guint j = 0; j < G_N_ELEMENTS(all); j++) {
            snapshot_add(objects, all[j].key, all[j].object);
            value_free(all[j].object);
        }
        g_autoptr(json_t) listed = json_array();
        held_set_aside(objects, objects, CASES[i].dialect, "zone", listed);
        assert_int_equal(g_tree_nnodes(objects), CASES[i].kept);
        assert_int_equal(json_array_size(listed), CASES[i].listed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_hive_4s_translation_is_undone),
        cmocka_unit_test(columns_are_compared_by_meaning_and_not_by_bytes),
        cmocka_unit_test(an_older_zones_alter_keeps_newer_fields),
        cmocka_unit_test(a_repair_from_an_older_zone_keeps_newer_fields),
        cmocka_unit_test(what_a_version_cannot_hold_is_set_aside_and_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
