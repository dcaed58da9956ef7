/* Needs a running etcd, whose endpoints are in SKEP_TEST_ETCD. tests/e2e/test_order_etcd.py has
 * one. */
#include "host/etcd/order.h"
#include "host/etcd/state.h"
#include "host/order/embedded.h"
#include "host/state/local.h"
#include "tests/unit/host/conformance.h"
#include "tests/unit/host/support.h"

static Keyspace space_named(const char *name)
{
    static Etcd *etcd;
    const EtcdOptions options = {.endpoints = g_getenv("SKEP_TEST_ETCD"), .timeout_ms = 10000};
    if (etcd == NULL)
        assert_ok(etcd = etcd_new(&options, &error));
    g_autofree char *prefix = g_strdup_printf("/test/%s/", name);
    return (Keyspace){etcd, g_intern_string(prefix), TRUE};
}

static Keyspace new_space(void)
{
    g_autofree char *name = g_uuid_string_random();
    return space_named(name);
}

static Order *open_named(const char *name, guint64 retention_bytes, GError **error)
{
    Keyspace space = space_named(name);
    return etcd_order_open(&space, retention_bytes, error);
}

static Order *try_open(const Keyspace *space, GError **error)
{
    return etcd_order_open(space, G_MAXINT64, error);
}

static Order *open_log(const Keyspace *space)
{
    Order *order = NULL;
    assert_ok(order = try_open(space, &error));
    return order;
}

static guint64 incarnate(Order *order)
{
    guint64 incarnation = 0;
    assert_ok(order->next_incarnation(order, "east", &incarnation, &error));
    return incarnation;
}

static guint64 count_keys(const Keyspace *space)
{
    json_t *range = kv_with(kv_under(kv_text("%s", space->prefix)), "count_only", json_true());
    json_auto_t *reply = kv_range(space, range, NULL);
    assert_non_null(reply);
    return kv_read_number(reply, "count");
}

static json_t *meta_as_of_now(const Keyspace *space)
{
    json_auto_t *now = kv_range(space, kv_one(kv_key(space, "meta")), NULL);
    return kv_with(kv_one(kv_key(space, "meta")), "revision", kv_number(kv_revision(now)));
}

static void the_store_stays_bounded_and_its_history_goes(void **state)
{
    (void)state;
    Keyspace space = new_space();
    g_autoptr(Order) order = open_log(&space);
    json_t *old = meta_as_of_now(&space);
    g_autoptr(GBytes) snapshot = noise(1, 100);
    for (int i = 1; i <= 200; i++) {
        guint64 position = append_text(order, "entry");
        if (i % 10 == 0)
            assert_ok(order->save_snapshot(order, position, snapshot, position, &error));
    }
    assert_in_range(count_keys(&space), 10, 20);
    assert_fails(kv_range(&space, old, &error), COMPACTED, "compacted");
}

static void ignore_heartbeat(void *argument G_GNUC_UNUSED, const char *zone G_GNUC_UNUSED,
                             skep_bytes heartbeat G_GNUC_UNUSED)
{
}

static void the_history_of_heartbeats_goes_while_the_log_is_idle(void **state)
{
    (void)state;
    Keyspace space = new_space();
    g_autoptr(Order) order = open_log(&space);
    guint64 head = append_text(order, "entry");
    for (int round = 0; round < 2; round++) {
        json_t *old = meta_as_of_now(&space);
        for (int i = 0; i <= (round + 1) * 150; i++)
            assert_ok(order->exchange_heartbeats(order, "east", (skep_bytes){"x", 1},
                                                 ignore_heartbeat, NULL, &error));
        assert_fails(kv_range(&space, old, &error), COMPACTED, "compacted");
    }
    assert_in_range(count_keys(&space), 1, 10);
    assert_int_equal(head_of(order), head);
}

static void a_wiped_newer_or_copied_log_is_refused(void **state)
{
    (void)state;
    Keyspace space = new_space();
    g_autoptr(Order) order = open_log(&space);
    g_autoptr(GArray) entries = order_entries_new();
    order_entries_add(entries, 0, noise(1, 10));
    guint64 previous = 0;
    assert_ok(
        kv_run(&space, NULL, KV_LIST(kv_delete(kv_under(kv_text("%s", space.prefix)))), &error));
    assert_fails(order->append(order, entries, &previous, &error), REPLACED, "no Skep log");
    g_autoptr(Order) successor = open_log(&space);
    assert_fails(order->append(order, entries, &previous, &error), REPLACED, "was replaced");
    assert_int_equal(head_of(successor), 0);

    assert_ok(kv_run(&space, NULL,
                     KV_LIST(kv_put(kv_key(&space, "meta"), kv_text("{\"format\":2}"))), &error));
    assert_fails(try_open(&space, &error), REPLACED, "has format 2");
    json_t *copied = kv_text("{\"format\":1,\"identity\":\"a\",\"cluster\":\"7\"}");
    assert_ok(kv_run(&space, NULL, KV_LIST(kv_put(kv_key(&space, "meta"), copied)), &error));
    assert_fails(try_open(&space, &error), REPLACED, "another etcd cluster");
}

static void a_moved_log_keeps_everything_and_the_old_one_ends(void **state)
{
    (void)state;
    g_autofree char *path = scratch_path("moved.db");
    g_autoptr(Order) old = embedded_order_open(path, G_MAXINT64, NULL);
    for (int i = 1; i <= 600; i++)
        append_bytes(old, noise(i, i % 50 == 0 ? ORDER_MAX_ENTRY_BYTES : 100));
    g_autoptr(GBytes) snapshot = noise(0, 2000000), loaded = NULL;
    assert_ok(old->save_snapshot(old, 300, snapshot, 101, &error));
    guint64 incarnation = incarnate(old), ignored = 0;
    g_autoptr(GArray) all = read_entries(old, 101, 500);

    Keyspace space = new_space();
    assert_ok(etcd_order_move_from(&space, path, &error));
    assert_fails(old->next_incarnation(old, "east", &ignored, &error), REPLACED, "moved to etcd");
    g_autoptr(Order) moved = open_log(&space);
    assert_string_equal(moved->identity, old->identity);
    assert_int_equal(head_of(moved), 600);
    assert_true(incarnate(moved) > incarnation);
    assert_ok(loaded = moved->load_snapshot(moved, &error));
    assert_true(g_bytes_equal(loaded, snapshot));
    assert_fails(try_read(moved, 100, 1, &error), COMPACTED, "");

    order_entries_add(all, append_bytes(moved, noise(601, 10)), noise(601, 10));
    assert_ok(etcd_order_move_from(&space, path, &error));
    for (guint skipped = 0; skipped <= 500; skipped += 250) {
        g_autoptr(GArray) read = read_entries(moved, 101 + skipped, 501 - skipped);
        assert_same_entries(read, all, skipped);
    }
}

static void a_move_onto_another_log_changes_neither(void **state)
{
    (void)state;
    g_autofree char *path = scratch_path("unmoved.db");
    g_autoptr(Order) old = embedded_order_open(path, G_MAXINT64, NULL);
    Keyspace space = new_space();
    g_autoptr(Order) other = open_log(&space);
    assert_fails(etcd_order_move_from(&space, path, &error), FAILED, "another log");
    assert_int_equal(append_text(old, "still open"), 1);
    assert_int_equal(head_of(other), 0);
}

static void take_record(void *records, const char *key, skep_bytes value)
{
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, value.data, value.size);
    json_object_set_new(records, key, json_string(digest));
}

static void assert_same_records(State *one, State *other)
{
    json_auto_t *these = json_object();
    json_auto_t *those = json_object();
    assert_ok(one->load(one, "", take_record, these, &error));
    assert_ok(other->load(other, "", take_record, those, &error));
    assert_true(json_object_size(these) > 0 && json_equal(these, those));
}

/* Puts, empty values and deletes, now and then larger or more than one transaction takes. */
static void save_at_random(GRand *random, State *one, State *other)
{
    static const char nothing[1];
    guint count = g_rand_int_range(random, 0, 10) == 0 ? 200 : 3;
    g_autoptr(GBytes) pool = noise(g_rand_int(random), 20000);
    g_autofree const char **keys = g_new(const char *, count);
    g_autofree skep_bytes *values = g_new(skep_bytes, count);
    for (guint i = 0; i < count; i++) {
        g_autofree char *key = g_strdup_printf("key/%d", g_rand_int_range(random, 0, 40));
        const skep_bytes choices[] = {
            {NULL, 0},
            {nothing, 0},
            {g_bytes_get_data(pool, NULL), g_rand_int_range(random, 1, 20000)}};
        keys[i] = g_intern_string(key);
        values[i] = choices[g_rand_int_range(random, 0, 3)];
    }
    assert_ok(one->save(one, keys, values, count, &error));
    assert_ok(other == NULL || other->save(other, keys, values, count, &error));
}

static State *open_folder(const char *name)
{
    g_autofree char *folder = scratch_path(name);
    close(state_folder_lock(folder, FALSE, NULL));
    return local_state_open(folder, NULL);
}

static State *open_state(const Keyspace *space, Order *order, State *seed)
{
    State *state = NULL;
    assert_ok(state = etcd_state_open(space, "east", incarnate(order), seed, NULL, &error));
    return state;
}

static void state_in_etcd_matches_state_on_disk_and_fences_the_old_host(void **state)
{
    (void)state;
    Keyspace space = new_space();
    g_autoptr(Order) order = open_log(&space);
    g_autoptr(State) local = open_folder("state");
    g_autoptr(State) empty = open_folder("empty");
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < 5; i++)
        save_at_random(random, local, NULL);

    g_autoptr(State) active = open_state(&space, order, local);
    for (int takeover = 0; takeover < 12; takeover++) {
        for (int i = 0; i < takeover * 2; i++)
            save_at_random(random, active, local);
        g_autoptr(State) old = active;
        active = open_state(&space, order, empty);
        assert_fails(old->save(old, (const char *[]){"late"}, &(skep_bytes){"x", 1}, 1, &error),
                     REPLACED, "taken over");
        assert_same_records(active, local);
    }
    assert_in_range(count_keys(&space), 1, 60);
}

static void save_bytes(State *state, const char *key, GBytes *bytes)
{
    skep_bytes value = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    assert_ok(state->save(state, &key, &value, 1, &error));
}

static void saves_of_any_size_are_read_back_and_large_ones_leave_no_history(void **state)
{
    (void)state;
    Keyspace space = new_space();
    g_autoptr(Order) order = open_log(&space);
    g_autoptr(State) empty = open_folder("unused");
    g_autoptr(State) first = open_state(&space, order, empty);
    for (int i = 0; i < 100; i++) {
        g_autofree char *key = g_strdup_printf("key/%d", i);
        assert_ok(first->save(first, (const char *[]){key}, &(skep_bytes){"x", 1}, 1, &error));
    }
    g_autoptr(GBytes) huge = noise(2, 12000000);
    save_bytes(first, "huge", huge);
    g_autoptr(State) second = open_state(&space, order, empty);
    assert_same_records(second, first);
    assert_ok(second->save(second, (const char *[]){"huge"}, &(skep_bytes){0}, 1, &error));

    json_t *old = meta_as_of_now(&space);
    g_autoptr(GBytes) large = noise(1, 1000000);
    for (int i = 0; i < 25; i++)
        save_bytes(second, "large", large);
    assert_fails(kv_range(&space, old, &error), COMPACTED, "compacted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_store_stays_bounded_and_its_history_goes),
        cmocka_unit_test(the_history_of_heartbeats_goes_while_the_log_is_idle),
        cmocka_unit_test(a_wiped_newer_or_copied_log_is_refused),
        cmocka_unit_test(a_moved_log_keeps_everything_and_the_old_one_ends),
        cmocka_unit_test(a_move_onto_another_log_changes_neither),
        cmocka_unit_test(state_in_etcd_matches_state_on_disk_and_fences_the_old_host),
        cmocka_unit_test(saves_of_any_size_are_read_back_and_large_ones_leave_no_history),
    };
    if (g_getenv("SKEP_TEST_ETCD") == NULL) {
        g_printerr("Set SKEP_TEST_ETCD to the endpoints of an etcd that tests may use.\n");
        return EXIT_FAILURE;
    }
    return conformance_run("etcd", open_named) + cmocka_run_group_tests(tests, NULL, NULL);
}
