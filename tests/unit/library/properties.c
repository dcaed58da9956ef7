/* Seeded properties of patterns, names, turns, merging and classification. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "apply/sequence.h"
#include "catalog/compare.h"
#include "change/compose.h"
#include "classify/request.h"
#include "hive/names.h"
#include "hive_objects.h"
#include "match/pattern.h"
#include "state/lock_queue.h"

enum { SEED = 20, ROUNDS = 3000 };

static const char *const METHOD_NAMES[] = {
#define CALL(name, ...) #name,
#define WRITE(name, ...) #name,
#include "rules/methods.def"
};

static int below(GRand *random, int limit)
{
    return g_rand_int_range(random, 0, limit);
}

static char *random_text(GRand *random, const char *const *chunks, int longest)
{
    GString *text = g_string_new(NULL);
    for (int left = 1 + below(random, longest); left > 0; left--)
        g_string_append(text, chunks[below(random, (int)g_strv_length((char **)chunks))]);
    return g_string_free(text, FALSE);
}

static void patterns_agree_with_regular_expressions(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int matches = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *pattern =
            random_text(random, STRINGS("a", "B", "é", "*", ".", "\\.", "a|"), 5);
        g_autofree char *name = random_text(random, STRINGS("a", "b", "é", "."), 4);
        g_autoptr(GString) regex = g_string_new(pattern);
        g_string_replace(regex, "*", ".*", 0);
        g_string_append(g_string_prepend(regex, "^(?:"), ")$");
        g_auto(GStrv) choices = pattern_parse(pattern, NULL);
        gboolean expected = g_regex_match_simple(regex->str, name, G_REGEX_CASELESS, 0);
        if (pattern_matches(choices, name) != expected)
            fail_msg("%s against %s", pattern, name);
        matches += expected;
    }
    assert_in_range(matches, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void partition_names_give_their_values_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(Value) keys = value_new_list(T_STRUCT);
    value_append(keys, fields("s", "day"));
    value_append(keys, fields("s", "p"));
    const char *const *chunks =
        STRINGS("/", "=", "%", "25", " ", ":", "日", "\x01", "\x7f", "A", "}");
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *first = random_text(random, chunks, 5);
        g_autofree char *second = random_text(random, chunks, 5);
        g_autoptr(Value) values = make_strings(STRINGS(first, second));
        g_autofree char *name = partition_name_make(keys, values);
        g_autoptr(Value) parsed = partition_name_parse(keys, name);
        assert_int_equal(value_compare(parsed, values), 0);
    }
    g_autoptr(Value) values = partition_name_parse(keys, "P=c%3ad é/DAY=100%");
    g_autofree char *name = partition_name_make(keys, values);
    assert_string_equal(name, "day=100%25/p=c%3Ad é");
}

typedef struct {
    Scope *scope;
    LockRequest *lock;
    gboolean granted;
} Asker;

static void grant(void *context G_GNUC_UNUSED, void *owner)
{
    Asker *asker = owner;
    assert_false(asker->granted);
    asker->granted = TRUE;
}

static Scope *random_scope(GRand *random)
{
    static const char *const NAMES[] = {"a", "b", "c"};
    Scope *scope = scope_new();
    for (int left = 1 + below(random, 2); left > 0; left--) {
        Key key = {SKEP_OBJECT_TABLE, NAMES[below(random, 2)], .table = NAMES[below(random, 3)]};
        scope_add_object(scope, &key);
        if (below(random, 8) == 0)
            scope_add_contents(scope, key.database);
    }
    return scope;
}

static void a_turn_comes_exactly_when_no_earlier_scope_conflicts(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(GPtrArray) askers = g_ptr_array_new_with_free_func(g_free);
    LockQueue *lock_queue = lock_queue_new(grant, NULL);
    for (int round = 0; round < ROUNDS || askers->len > 0; round++) {
        if (round < ROUNDS && below(random, 8) >= (int)askers->len) {
            Asker *asker = g_new0(Asker, 1);
            g_ptr_array_add(askers, asker);
            asker->scope = random_scope(random);
            asker->lock = lock_request(lock_queue, asker->scope, asker);
        } else {
            g_autofree Asker *asker =
                g_ptr_array_steal_index(askers, (guint)below(random, (int)askers->len));
            lock_release(lock_queue, asker->lock);
            g_tree_unref(asker->scope);
        }
        for (guint i = 0; i < askers->len; i++) {
            const Asker *asker = askers->pdata[i];
            gboolean is_free = TRUE;
            for (guint earlier = 0; earlier < i; earlier++)
                is_free &= !scope_conflicts(((Asker *)askers->pdata[earlier])->scope, asker->scope);
            assert_int_equal(asker->granted, is_free);
        }
    }
    lock_queue_free(lock_queue);
}

static GBytes *table_image(const char *const *parameters, int later_field)
{
    g_autoptr(Value) table = make_table("d", "t", "file:/w/t", parameters);
    if (later_field != 0)
        value_set_text(table, later_field, "unknown to this release");
    return image_make(SKEP_OBJECT_TABLE, table);
}

static void a_merge_changes_only_what_the_origin_changed(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) local =
        table_image(STRINGS("gone", "1", "numFiles", "7", "totalSize", "7"), 99);
    g_autoptr(GBytes) before = table_image(STRINGS("gone", "1", "totalSize", "0"), 0);
    g_autoptr(GBytes) after = table_image(STRINGS("new", "2", "totalSize", "5"), 0);
    g_autoptr(GBytes) expected =
        table_image(STRINGS("numFiles", "7", "new", "2", "totalSize", "5"), 99);
    g_autoptr(GBytes) merged = image_merge(local, before, after);
    assert_true(image_identical(merged, expected));
}

/* Takes the tables. NULL stands for none. */
static Change *table_change(Value *before, Value *after)
{
    g_autoptr(Key) key = key_table("d", "t");
    g_autoptr(GBytes) old = before != NULL ? image_make(key->kind, before) : NULL;
    g_autoptr(GBytes) new = after != NULL ? image_make(key->kind, after) : NULL;
    Change *change = change_new();
    change_add(change, (Step){{key, old, NULL}, {key, new, NULL}, FILES_KEPT});
    value_free(before);
    value_free(after);
    return change;
}

static Value *version(const char *number, const char *location)
{
    return make_table("d", "t", location, STRINGS("v", number));
}

static void changes_join_only_where_the_result_is_the_same(void **state G_GNUC_UNUSED)
{
    const char *here = "file:/w/t";
    g_autoptr(Change) first = table_change(NULL, version("1", here));
    g_autoptr(Change) next = table_change(version("1", here), version("2", here));
    g_autoptr(Change) stale = table_change(version("1", here), version("3", here));
    g_autoptr(Change) move = table_change(version("2", here), version("2", "file:/w/u"));
    g_autoptr(Change) drop = table_change(version("2", here), NULL);
    g_auto(Composition) composition = composition_begin(first);
    assert_true(composition_add(&composition, next));
    assert_false(composition_add(&composition, stale));
    assert_false(composition_add(&composition, move));
    assert_false(composition_add(&composition, drop));

    const Step *joined = first->pdata[0];
    assert_int_equal(first->len, 1);
    assert_null(joined->before.key);
    assert_true(image_identical(joined->after.image, ((Step *)next->pdata[0])->after.image));
}

static void
every_method_is_found_and_each_write_says_where_its_objects_are(void **state G_GNUC_UNUSED)
{
    static const char *const GIVE_WRITE_IDS[] = {"allocate_table_write_ids",
                                                 "repl_tbl_writeid_state", "seed_write_id", NULL};
    static const char *const LOOKUPS[] = {"get_partition_with_auth", "get_partitions_by_names_req",
                                          "lock", NULL};
    assert_int_equal(G_N_ELEMENTS(METHOD_NAMES), 311);
    for (guint i = 0; i < G_N_ELEMENTS(METHOD_NAMES); i++) {
        const Method *method = method_named(METHOD_NAMES[i]);
        assert_string_equal(method->name, METHOD_NAMES[i]);
        gboolean is_write = method->kind == SKEP_KIND_WRITE;
        gboolean gives_write_ids = g_strv_contains(GIVE_WRITE_IDS, method->name);
        gboolean is_lookup = g_strv_contains(LOOKUPS, method->name);
        assert_int_equal(method->is_lookup, is_lookup);
        assert_int_equal(method->subject.database != NULL,
                         is_write || gives_write_ids || is_lookup);
        assert_false(is_lookup && method_traits(bytes_of_text(method->name)) !=
                                      (method->kind == SKEP_KIND_READ ? SKEP_METHOD_REPEATS : 0));
        assert_false((is_write || gives_write_ids) && method_traits(bytes_of_text(method->name)));
    }
}

static Value *random_value(GRand *random, ThriftType type, int depth)
{
    static const ThriftType TYPES[] = {T_STRING, T_I32, T_STRING, T_LIST, T_STRUCT, T_STRUCT};
    int choices = depth < 4 ? (int)G_N_ELEMENTS(TYPES) : 2;
    if (type == T_STRING || type == T_I32)
        return type == T_I32 ? value_new_integer(type, below(random, 6)) : value_new_string("T");
    Value *value =
        type == T_LIST ? value_new_list(TYPES[below(random, choices)]) : value_new_struct();
    for (int id = 1; id <= (type == T_LIST ? 2 : 5); id++) {
        if (type == T_LIST)
            value_append(value, random_value(random, value->element_type, depth + 1));
        else if (below(random, 6) > 0)
            value_set(value, id, random_value(random, TYPES[below(random, choices)], depth + 1));
    }
    return value;
}

static void arguments_of_any_shape_give_whole_names_or_none(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    guint named = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const char *method = METHOD_NAMES[below(random, G_N_ELEMENTS(METHOD_NAMES))];
        g_autoptr(GBytes) bytes =
            make_call((skep_protocol)below(random, 2), method, random_value(random, T_STRUCT, 0));
        g_autoptr(Request) request = request_parse(bytes_view(bytes), NULL);
        FOR_EACH (const NamedObject, target, request->subjects) {
            assert_string_equal(target->database, "t");
            assert_int_equal(target->name == NULL, target->kind == SKEP_OBJECT_DATABASE);
            named++;
        }
    }
    assert_true(named > 0);
}

static void no_call_of_the_applier_nears_the_metastores_size_limit(void **state G_GNUC_UNUSED)
{
    g_autofree char *filler = g_strnfill(1000000, 'x');
    g_autoptr(Value) partition = make_partition("d", "t", "1", filler);
    g_autoptr(GBytes) image = image_make(SKEP_OBJECT_PARTITION, partition);
    g_autoptr(Change) change = change_new();
    for (int i = 0; i < 200; i++) {
        g_autofree char *name = g_strdup_printf("p=%d", i);
        g_autoptr(Key) key = key_new((Key){SKEP_OBJECT_PARTITION, "d", "t", name, NULL});
        change_add(change, (Step){.after = {key, image, NULL}});
    }
    g_autoptr(GPtrArray) groups = sequence_steps(change, 300);
    assert_int_equal(groups->len, 25);
    FOR_EACH (const GPtrArray, group, groups)
        assert_int_equal(group->len, 8);
}

static void a_message_that_is_cut_short_spoils_no_later_one(void **state G_GNUC_UNUSED)
{
    for (skep_protocol protocol = SKEP_PROTOCOL_BINARY; protocol <= SKEP_PROTOCOL_COMPACT;
         protocol++) {
        g_autoptr(GBytes) call = make_call(protocol, "create_table",
                                           fields("bv", TRUE, make_table("d", "t", "/x", NULL)));
        skep_bytes whole = bytes_view(call);
        for (gsize size = 1; size < whole.size; size++) {
            assert_null(message_decode((skep_bytes){whole.data, size}, NULL));
            g_autoptr(Message) message = message_decode(whole, NULL);
            g_autoptr(GBytes) again = message_encode(message);
            assert_true(g_bytes_equal(again, call));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_agree_with_regular_expressions),
        cmocka_unit_test(partition_names_give_their_values_back),
        cmocka_unit_test(a_turn_comes_exactly_when_no_earlier_scope_conflicts),
        cmocka_unit_test(a_merge_changes_only_what_the_origin_changed),
        cmocka_unit_test(changes_join_only_where_the_result_is_the_same),
        cmocka_unit_test(every_method_is_found_and_each_write_says_where_its_objects_are),
        cmocka_unit_test(arguments_of_any_shape_give_whole_names_or_none),
        cmocka_unit_test(no_call_of_the_applier_nears_the_metastores_size_limit),
        cmocka_unit_test(a_message_that_is_cut_short_spoils_no_later_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
