/* What differs between metastores: capabilities, newer fields, translation and stored doubles. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>

#include "catalog/compare.h"
#include "catalog/unsupported.h"
#include "change/plan.h"
#include "hive/ids.h"
#include "hive/purge.h"
#include "hive/statistics.h"
#include "hive/table.h"
#include "hive/translation.h"
#include "hive_objects.h"
#include "scan/scan_range.h"

enum { TABLE_ID = 25, DATABASE_CREATE_TIME = 9, DOUBLE_STATISTICS = 3, SAMPLES = 20000 };

static GBytes *image_of(const char *const *parameters, Translation translation, gboolean is_hive_4)
{
    g_autoptr(Value) table = make_table("sales", "t", "file:/w/t", parameters);
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_MANAGED);
    table_translate(table, translation);
    if (is_hive_4) {
        table_undo_translation(table);
        value_set_i32(table, TABLE_OWNER_TYPE, PRINCIPAL_ROLE);
    }
    return image_make(SKEP_OBJECT_TABLE, table);
}

static void a_translation_matches_only_once_it_is_undone(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) managed = image_of(STRINGS("EXTERNAL", "FALSE"), TRANSLATION_NONE, FALSE);
    g_autoptr(GBytes) translated = image_of(NULL, TRANSLATION_FULL, TRUE);
    g_autoptr(GBytes) paused = image_of(NULL, TRANSLATION_PAUSED, TRUE);
    g_autoptr(GBytes) copied = image_of(NULL, TRANSLATION_FULL, FALSE);
    assert_true(image_matches(SKEP_OBJECT_TABLE, managed, translated));
    assert_true(image_matches(SKEP_OBJECT_TABLE, managed, paused));
    assert_false(image_matches(SKEP_OBJECT_TABLE, managed, copied));
}

#define ASKS_FOR_PURGE STRINGS("EXTERNAL", "true", "external.table.purge", "True")

/* What a zone reads once it has stored the image. */
static GBytes *through_metastore(GBytes *image, gboolean obeys)
{
    g_autoptr(Value) table = image_open(image);
    table_translate(table, TRANSLATION_NONE);
    table_form_purge(table, obeys);
    table_note_purge(table, obeys);
    return image_make(SKEP_OBJECT_TABLE, table);
}

static GBytes *image_asking_for_purge(gboolean obeys)
{
    g_autoptr(Value) table = make_table("sales", "t", "file:/w/t", ASKS_FOR_PURGE);
    value_set_text(table, TABLE_TYPE, TABLE_TYPE_MANAGED);
    table_note_purge(table, obeys);
    return image_make(SKEP_OBJECT_TABLE, table);
}

static gboolean keeps_files(GBytes *image)
{
    g_autoptr(Value) table = image_open(image);
    return table_keeps_files(table);
}

static void a_purge_keeps_its_effect_in_any_metastore(void **state G_GNUC_UNUSED)
{
    for (int pair = 0; pair < 4; pair++) {
        gboolean origin_obeys = pair / 2;
        g_autoptr(GBytes) sent = image_asking_for_purge(origin_obeys);
        g_autoptr(GBytes) held = through_metastore(sent, pair % 2);
        g_autoptr(GBytes) contrary = image_asking_for_purge(!origin_obeys);
        assert_int_equal(keeps_files(held), !origin_obeys);
        assert_true(image_matches_thoroughly(SKEP_OBJECT_TABLE, sent, held));
        assert_false(image_matches_thoroughly(SKEP_OBJECT_TABLE, contrary, held));
        assert_true(image_matches(SKEP_OBJECT_TABLE, contrary, held));
    }
}

static void an_earlier_releases_image_deletes_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) sent = image_of(ASKS_FOR_PURGE, TRANSLATION_NONE, FALSE);
    g_autoptr(GBytes) held = through_metastore(sent, TRUE);
    g_autoptr(GBytes) purged = image_asking_for_purge(TRUE);
    assert_true(keeps_files(held));
    assert_true(image_matches_thoroughly(SKEP_OBJECT_TABLE, sent, purged));
}

static void observe(Capabilities *capabilities, skep_object_kind kind, int field, int another)
{
    g_autoptr(Value) object = value_new_struct();
    value_set_i32(object, field, 1);
    value_set_i32(object, another, 1);
    capabilities_observe(capabilities, kind, object);
}

static void an_answer_overrules_a_field(void **state G_GNUC_UNUSED)
{
    Capabilities cdp = {0};
    observe(&cdp, SKEP_OBJECT_DATABASE, DATABASE_CATALOG, DATABASE_CREATE_TIME);
    capabilities_settle(&cdp, CAN_HOLD_PROCEDURES, FALSE);
    observe(&cdp, SKEP_OBJECT_TABLE, TABLE_CATALOG, TABLE_ID);
    assert_true(capabilities_lack(cdp, CAN_HOLD_PROCEDURES));
    assert_true(capabilities_have(cdp, CAN_HOLD_TIMESTAMP_STATISTICS | CAN_TRANSLATE));
    /* An earlier release would take a 4 to mean that its own procedures are extra. */
    assert_int_equal(capabilities_version(cdp), 3);
    g_autoptr(Value) stored = capabilities_encode(cdp);
    assert_int_equal(capabilities_decode(stored, 3).present, cdp.present);
}

static void capabilities_follow_an_upgrade(void **state G_GNUC_UNUSED)
{
    Capabilities capabilities = {0};
    assert_int_equal(capabilities_version(capabilities), 0);
    const int shown[][2] = {
        {TABLE_NAME, TABLE_NAME}, {TABLE_NAME, TABLE_CATALOG}, {TABLE_CATALOG, TABLE_ID}};
    for (int i = 0; i < (int)G_N_ELEMENTS(shown); i++) {
        observe(&capabilities, SKEP_OBJECT_TABLE, shown[i][0], shown[i][1]);
        assert_int_equal(capabilities_version(capabilities), 2 + i);
        assert_int_equal(capabilities_version(capabilities_of_version(2 + i)), 2 + i);
        assert_int_equal(capabilities_have(capabilities, CAN_HOLD_INDEXES), i == 0);
    }
}

static Value *column_up_to(double high)
{
    Value *data = value_new_struct();
    value_set(data, DOUBLE_STATISTICS,
              fields("-vuu", value_new_double(high), (guint64)0, (guint64)1));
    return fields("ssv", "c", "double", data);
}

static GBytes *image_up_to(double high, gboolean is_on_mysql)
{
    g_autoptr(Value) column = column_up_to(high);
    if (is_on_mysql)
        statistics_coarsen(column);
    return image_make(SKEP_OBJECT_STATISTICS, column);
}

static gboolean bounds_match(double a, double b)
{
    g_autoptr(GBytes) left = image_up_to(a, FALSE);
    g_autoptr(GBytes) right = image_up_to(b, FALSE);
    gboolean matches = image_matches(SKEP_OBJECT_STATISTICS, left, right);
    assert_int_equal(image_matches(SKEP_OBJECT_STATISTICS, right, left), matches);
    return matches;
}

static void a_double_matches_what_mysql_makes_of_it_and_nothing_else(void **state G_GNUC_UNUSED)
{
    const double same[][2] = {{22.0 / 3, 7.3333}, {-22.0 / 3, -7.3333}, {1e-300, 0},
                              {-1e-9, 0},         {0.03125, 0.0312},    {0.09375, 0.0938},
                              {0.99996, 1},       {1e300, 1e49},        {NAN, -NAN}};
    const double different[][2] = {{7.33331, 7.33332},    {22.0 / 3, 7.3334}, {7.3333, 7.3334},
                                   {1e-9, 2e-9},          {0.03125, 0.0313},  {1e300, 1e301},
                                   {INFINITY, -INFINITY}, {INFINITY, 0},      {NAN, 1},
                                   {1e300, -1e49}};
    for (guint i = 0; i < G_N_ELEMENTS(same); i++)
        assert_true(bounds_match(same[i][0], same[i][1]));
    for (guint i = 0; i < G_N_ELEMENTS(different); i++)
        assert_false(bounds_match(different[i][0], different[i][1]));
}

static double any_double(GRand *random)
{
    union {
        guint32 halves[2];
        double real;
    } bits = {{g_rand_int(random), g_rand_int(random)}};
    switch (g_rand_int_range(random, 0, 3)) {
    case 0:
        return bits.real;
    case 1:
        return g_rand_int_range(random, -1000000, 1000000) / 1e4 + 0.00005;
    default:
        return ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -20, 60));
    }
}

static void any_double_matches_its_coarse_form_which_is_final(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < SAMPLES; i++) {
        double high = any_double(random);
        g_autoptr(GBytes) exact = image_up_to(high, FALSE);
        g_autoptr(GBytes) coarse = image_up_to(high, TRUE);
        assert_true(image_matches(SKEP_OBJECT_STATISTICS, exact, coarse));
        assert_null(image_comparable_coarsely(SKEP_OBJECT_STATISTICS, coarse));
        g_autoptr(GBytes) foreseen = image_comparable_coarsely(SKEP_OBJECT_STATISTICS, exact)
                                         ?: image_comparable(SKEP_OBJECT_STATISTICS, exact);
        g_autoptr(GBytes) found = image_comparable(SKEP_OBJECT_STATISTICS, coarse);
        assert_true(g_bytes_equal(foreseen, found));
    }
}

static void hashes_match_only_where_one_is_the_others_rounding(void **state G_GNUC_UNUSED)
{
    const ObjectHash exact = {.digest = 10, .rounding = 5};
    const ObjectHash alike = {.digest = 12, .rounding = 3};
    const ObjectHash rounded = {.digest = 15};
    assert_true(hashes_match(&exact, &rounded) && hashes_match(&rounded, &alike));
    assert_false(hashes_match(&exact, &alike));
    assert_false(hashes_match(&(ObjectHash){0}, &(ObjectHash){0}));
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
    g_autoptr(ObjectSet) truth = object_set_new();
    g_autoptr(ObjectSet) found = object_set_new();
    object_set_put(truth, key, wanted);
    object_set_put(found, key, local);
    g_autoptr(Change) plan = plan_repair(truth, found, REPAIR_EVERYTHING);
    const Step *step = plan->pdata[0];
    g_autoptr(GBytes) merged = image_merge(local, step->before.image, step->after.image);
    g_autoptr(Value) table = image_open(merged);
    assert_int_equal(value_field_integer(table, TABLE_OWNER_TYPE), PRINCIPAL_ROLE);
    assert_true(image_matches(SKEP_OBJECT_TABLE, merged, wanted));
}

static GBytes *sketched(const char *sketch)
{
    g_autoptr(Value) column = column_up_to(1);
    value_set_text(value_field(value_field(column, STATISTICS_DATA), DOUBLE_STATISTICS), 5, sketch);
    return image_make(SKEP_OBJECT_STATISTICS, column);
}

static void sketches_are_compared_where_both_zones_give_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) none = sketched(NULL);
    g_autoptr(GBytes) one = sketched("HLL1");
    g_autoptr(GBytes) other = sketched("HLL2");
    assert_true(image_matches_thoroughly(SKEP_OBJECT_STATISTICS, none, one));
    assert_true(image_matches_thoroughly(SKEP_OBJECT_STATISTICS, one, none));
    assert_false(image_matches_thoroughly(SKEP_OBJECT_STATISTICS, one, other));
    assert_true(image_matches(SKEP_OBJECT_STATISTICS, one, other));
}

static void the_usual_owner_type_makes_no_table_a_suspect(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) older = image_of(NULL, TRANSLATION_NONE, FALSE);
    g_autoptr(Value) table = image_open(older);
    value_set_i32(table, TABLE_OWNER_TYPE, PRINCIPAL_USER);
    g_autoptr(GBytes) newer = image_make(SKEP_OBJECT_TABLE, table);
    g_autoptr(GBytes) left = image_comparable_thoroughly(SKEP_OBJECT_TABLE, older);
    g_autoptr(GBytes) right = image_comparable_thoroughly(SKEP_OBJECT_TABLE, newer);
    assert_true(g_bytes_equal(left, right));
}

static void what_a_version_cannot_hold_is_set_aside_and_listed(void **state G_GNUC_UNUSED)
{
    static const struct {
        int version;
        int kept;
        size_t listed;
    } CASES[] = {{0, 6, 0}, {2, 5, 1}, {3, 3, 1}, {4, 3, 1}};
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
        g_autoptr(ObjectSet) objects = object_set_new();
        for (guint j = 0; j < G_N_ELEMENTS(all); j++) {
            object_set_add(objects, all[j].key, all[j].object);
            value_free(all[j].object);
        }
        g_autoptr(json_t) listed = json_array();
        unsupported_set_aside(objects, objects, capabilities_of_version(CASES[i].version), "zone",
                              listed);
        assert_int_equal(g_tree_nnodes(objects), CASES[i].kept);
        assert_int_equal(json_array_size(listed), CASES[i].listed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_translation_matches_only_once_it_is_undone),
        cmocka_unit_test(a_purge_keeps_its_effect_in_any_metastore),
        cmocka_unit_test(an_earlier_releases_image_deletes_nothing),
        cmocka_unit_test(an_answer_overrules_a_field),
        cmocka_unit_test(capabilities_follow_an_upgrade),
        cmocka_unit_test(a_double_matches_what_mysql_makes_of_it_and_nothing_else),
        cmocka_unit_test(any_double_matches_its_coarse_form_which_is_final),
        cmocka_unit_test(hashes_match_only_where_one_is_the_others_rounding),
        cmocka_unit_test(columns_are_compared_by_meaning_and_not_by_bytes),
        cmocka_unit_test(an_older_zones_alter_keeps_newer_fields),
        cmocka_unit_test(a_repair_from_an_older_zone_keeps_newer_fields),
        cmocka_unit_test(sketches_are_compared_where_both_zones_give_them),
        cmocka_unit_test(the_usual_owner_type_makes_no_table_a_suspect),
        cmocka_unit_test(what_a_version_cannot_hold_is_set_aside_and_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
