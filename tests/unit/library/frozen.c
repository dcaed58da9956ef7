/* A repair's reference copy and a dump's baseline, as format 1 has them. These bytes never change.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "dump/baseline.h"
#include "hive/capabilities.h"
#include "hive/table.h"
#include "repair/unit.h"
#include "scan/scan_range.h"
#include "wire/pack.h"

#define LOCATION "file:/elsewhere/p=1"
#define BASELINE_NAME "baselines/0a083aed880343e1f5c5a8a11a183d67"

static const Key PARTITION = {SKEP_OBJECT_PARTITION, "sales", "orders", "p=1", NULL};

static const char REFERENCE[] =
    "KLUv/SDKrQQAVAgcHBUGGAVzYWxlcxgGb3JkZXJzGANwPTEAGRwcFQQAFZADGRUEFYQEFQQYBXpvbmUyABhlKLUv/SBc"
    "4QIAGRwsGDoZGAExNQIsGRwYAmlkGAZzdHJpbmcAGBNmaWxlOi9lbHNld2hlcmUvcD0xXCgFc2VyZGUbAAAAGwAAABUA"
    "AAAZFQYABABCF2DsCsAJhWm7m04=";

/* Of the reference copy's partition. */
static const char BASELINE[] =
    "KLUv/SA2sQEAFQIYBmR1bXAtMRsBhgNwPTG5pavzxcuZ6l4bAYgDcD0xE2ZpbGU6L2Vsc2V3aGVyZS9wPTEA";

static GBytes *decode(const char *base64)
{
    gsize size = 0;
    guchar *bytes = g_base64_decode(base64, &size);
    return g_bytes_new_take(bytes, size);
}

static Value *open_reference(void)
{
    g_autoptr(GBytes) bytes = decode(REFERENCE);
    return unpack(bytes_view(bytes), NULL);
}

static Change *reference_objects(void)
{
    g_autoptr(Value) reference = open_reference();
    g_autoptr(GBytes) packed = value_dup_bytes(value_field(reference, REFERENCE_OBJECTS));
    return change_unpack(packed, NULL);
}

/* A zone that misread the flags could delete files that it was not asked to. */
static void a_reference_copy_asks_for_the_same_repair(void **state G_GNUC_UNUSED)
{
    g_autoptr(Value) reference = open_reference();
    g_autoptr(RepairUnit) unit = repair_unit_decode(value_field(reference, REFERENCE_UNIT));
    assert_non_null(unit);
    assert_true(repair_unit_includes(unit, &PARTITION));
    assert_int_equal(unit->purpose, UNIT_REPAIR);
    assert_int_equal(unit->flags, SKEP_REPAIR_REMOVE_EXTRA | UNIT_DELETE_FILES);
    assert_int_equal(unit->phase, PHASE_OBJECTS);
    assert_string_equal(unit->zones, "zone2");
    const Selector *selector = g_tree_node_value(g_tree_node_first(unit->read_set));
    assert_int_equal(selector->parts, PARTS_OF_PARTITION);
    Capabilities truth =
        capabilities_decode(value_field(reference, REFERENCE_CAPABILITIES),
                            (int)value_field_integer(reference, REFERENCE_VERSION));
    assert_true(capabilities_have(truth, CAN_HOLD_CONSTRAINTS));
    assert_true(capabilities_lack(truth, CAN_HOLD_INDEXES));
    assert_true(capabilities_lack(truth, CAN_HOLD_PROCEDURES));
    g_autoptr(Key) withheld = key_decode(value_at(value_field(reference, REFERENCE_WITHHELD), 0));
    assert_true(key_equal(withheld, &PARTITION));

    g_autoptr(Change) objects = reference_objects();
    const Step *step = objects->pdata[0];
    g_autoptr(Value) partition = image_open(step->after.image);
    assert_true(key_equal(step->after.key, &PARTITION));
    assert_string_equal(object_location(SKEP_OBJECT_PARTITION, partition), LOCATION);
}

static void the_numbers_in_units_and_answers_stay(void **state G_GNUC_UNUSED)
{
    static const int NUMBERS[][2] = {
        {UNIT_CHECK, 0},
        {UNIT_DRY_RUN, 1},
        {UNIT_CONFIRMED, 512},
        {UNIT_PARTITIONS_FOLLOW, 1024},
        {ANSWER_ERROR, 1},
        {ANSWER_HASHES, 2},
        {ANSWER_ROWS, 3},
        {ANSWER_LATER_PHASE, 4},
        {ANSWER_FOLLOW_UP, 5},
        {ANSWER_NOT_REPLICATED, 6},
        {ANSWER_SAW_ANY, 7},
        {ERROR_TEXT, 1},
        {ERROR_IS_OF_OBJECT, 2},
        {FOLLOW_UP_COPY_PARTITIONS, 1},
        {FOLLOW_UP_COMPARE_PARTITIONS, 2},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(NUMBERS); i++)
        assert_int_equal(NUMBERS[i][0], NUMBERS[i][1]);

    g_autoptr(Value) list = value_new_list(T_STRUCT);
    value_append(list, fields("vuu", key_encode(&PARTITION), (guint64)7, (guint64)9));
    g_autoptr(ObjectHashes) hashes = hashes_decode(list);
    assert_int_equal(hashes_at(hashes, PARTITION)->digest, 7);
    assert_int_equal(hashes_at(hashes, PARTITION)->partitions, 9);
}

static void get_baseline(void *context G_GNUC_UNUSED, const char *name, skep_result_fn result,
                         void *argument)
{
    g_autoptr(GBytes) bytes = decode(BASELINE);
    result(argument, g_str_equal(name, BASELINE_NAME) ? SKEP_OK : SKEP_NOT_FOUND,
           bytes_view(bytes));
}

/* Otherwise the first dump after an upgrade would carry every partition again. */
static void a_baseline_knows_its_partition_again(void **state G_GNUC_UNUSED)
{
    const skep_store store = {.size = sizeof store, .get = get_baseline};
    const Key table = key_of_table(&PARTITION);
    g_autoptr(Baseline) stored = NULL;
    assert_true(baseline_load(&stored, &store, &table, "dump-1", NULL));
    assert_non_null(stored);
    const PartitionDigest *then = g_tree_lookup(stored, PARTITION.partition);
    assert_non_null(then);
    assert_string_equal(then->outside, LOCATION);

    g_autoptr(Baseline) fresh = baseline_new();
    g_autoptr(Change) objects = reference_objects();
    baseline_replay(fresh, objects, "file:/warehouse/orders");
    const PartitionDigest *now = g_tree_lookup(fresh, PARTITION.partition);
    assert_int_equal(now->digest, then->digest);
    assert_string_equal(now->outside, LOCATION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reference_copy_asks_for_the_same_repair),
        cmocka_unit_test(the_numbers_in_units_and_answers_stay),
        cmocka_unit_test(a_baseline_knows_its_partition_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
