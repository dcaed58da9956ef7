/* The tests that every implementation of an order must pass. */
#include "tests/unit/host/conformance.h"

#include "common/json.h"
#include "tests/unit/host/support.h"

enum { KIB = 1024, SMALL_RETENTION = 64 * KIB };

/* Two hosts on one new log. */
typedef struct {
    OpenOrderFn open;
    char *name;
    Order *one, *two;
} Hosts;

static Order *open_log(const Hosts *hosts, const char *name, guint64 retention)
{
    Order *order = NULL;
    assert_ok(order = hosts->open(name, retention, &error));
    return order;
}

static int set_up(void **state)
{
    Hosts *hosts = *state;
    hosts->name = g_uuid_string_random();
    hosts->one = open_log(hosts, hosts->name, G_MAXINT64);
    hosts->two = open_log(hosts, hosts->name, G_MAXINT64);
    return 0;
}

static int tear_down(void **state)
{
    Hosts *hosts = *state;
    order_free(hosts->one);
    order_free(hosts->two);
    g_free(hosts->name);
    return 0;
}

/* Appends a batch of noise, and adds it to `all`. */
static void append_batch(Order *order, GArray *all, guint count, gsize size)
{
    g_autoptr(GArray) batch = order_entries_new();
    for (guint i = 0; i < count; i++)
        order_entries_add(batch, 0, noise(all->len + i, size));
    guint64 previous = 0;
    assert_ok(order->append(order, batch, &previous, &error));
    assert_in_range(previous, all->len > 0 ? ORDER_ENTRY(all, all->len - 1)->position : 0,
                    ORDER_ENTRY(batch, 0)->position - 1);
    for (guint i = 0; i < count; i++)
        order_entries_add(all, ORDER_ENTRY(batch, i)->position,
                          g_bytes_ref(ORDER_ENTRY(batch, i)->bytes));
}

/* The snapshot is noise that its position seeds. */
static void snapshot_at(Order *order, guint64 position, gsize size, guint64 trim_before)
{
    g_autoptr(GBytes) snapshot = noise(position, size);
    assert_ok(order->save_snapshot(order, position, snapshot, trim_before, &error));
}

static void assert_snapshot(Order *order, guint64 position, gsize size)
{
    g_autoptr(GBytes) expected = noise(position, size), loaded = NULL;
    assert_ok(loaded = order->load_snapshot(order, &error));
    assert_true(g_bytes_equal(loaded, expected));
}

static void assert_kept_from(Order *order, GArray *all, guint index)
{
    g_autoptr(GArray) read =
        read_entries(order, ORDER_ENTRY(all, index)->position, all->len - index);
    assert_same_entries(read, all, index);
}

static void a_log_has_one_identity_and_starts_empty(void **state)
{
    const Hosts *hosts = *state;
    g_autofree char *other_name = g_uuid_string_random();
    g_autoptr(Order) other = open_log(hosts, other_name, G_MAXINT64);
    append_text(other, "elsewhere");
    assert_string_equal(hosts->one->identity, hosts->two->identity);
    assert_string_not_equal(hosts->one->identity, other->identity);
    assert_int_equal(head_of(hosts->one), 0);
}

static void entries_come_back_as_appended_from_any_position(void **state)
{
    const Hosts *hosts = *state;
    g_autoptr(GArray) all = order_entries_new();
    append_batch(hosts->one, all, 3, 10);
    append_batch(hosts->two, all, 1, 0);
    append_batch(hosts->one, all, 4, 1000);
    assert_int_equal(head_of(hosts->two), ORDER_ENTRY(all, all->len - 1)->position);
    for (guint i = 0; i < all->len; i++) {
        guint64 after_previous = i == 0 ? 1 : ORDER_ENTRY(all, i - 1)->position + 1;
        g_autoptr(GArray) read = read_entries(hosts->two, after_previous, all->len - i);
        assert_same_entries(read, all, i);
        assert_kept_from(hosts->one, all, i);
    }
}

static void the_largest_batches_pass(void **state)
{
    const Hosts *hosts = *state;
    g_autoptr(GArray) all = order_entries_new();
    append_batch(hosts->one, all, ORDER_MAX_BATCH_BYTES / ORDER_MAX_ENTRY_BYTES,
                 ORDER_MAX_ENTRY_BYTES);
    append_batch(hosts->one, all, ORDER_MAX_BATCH_ENTRIES,
                 ORDER_MAX_BATCH_BYTES / ORDER_MAX_BATCH_ENTRIES);
    append_batch(hosts->one, all, 1, 1);
    assert_kept_from(hosts->two, all, 0);
}

enum {
    WRITERS = 4,
    BATCHES_EACH = 40,
    BATCH_LENGTH = 2,
    RACED = WRITERS * BATCHES_EACH * BATCH_LENGTH
};

/* Also saves snapshots, which must disturb neither the other writers nor the reader. */
static void *write_in_race(void *order)
{
    GArray *written = order_entries_new();
    for (int i = 1; i <= BATCHES_EACH; i++) {
        append_batch(order, written, BATCH_LENGTH, 100);
        if (i % 10 == 0)
            snapshot_at(order, ORDER_ENTRY(written, written->len - 1)->position, 10, 0);
    }
    return written;
}

static int by_position(const void *a, const void *b)
{
    guint64 left = ((const OrderEntry *)a)->position, right = ((const OrderEntry *)b)->position;
    return (left > right) - (left < right);
}

static void racing_writers_all_succeed_and_a_follower_sees_each_entry_once(void **state)
{
    const Hosts *hosts = *state;
    GThread *writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        writers[i] = g_thread_new("writer", write_in_race, i % 2 ? hosts->one : hosts->two);
    g_autoptr(GArray) live = read_entries(hosts->one, 1, RACED);
    g_autoptr(GArray) all = order_entries_new();
    for (int i = 0; i < WRITERS; i++) {
        g_autoptr(GArray) written = g_thread_join(writers[i]);
        g_array_append_vals(all, written->data, written->len);
        g_array_set_clear_func(written, NULL);
    }
    g_array_sort(all, by_position);
    assert_same_entries(live, all, 0);
    assert_kept_from(hosts->two, all, 0);
    assert_int_equal(head_of(hosts->two), ORDER_ENTRY(all, RACED - 1)->position);
}

static void *cancel_soon(void *stop)
{
    g_usleep(50 * 1000);
    g_cancellable_cancel(stop);
    return NULL;
}

static void expect_nothing(void *argument G_GNUC_UNUSED, GArray *entries G_GNUC_UNUSED,
                           guint64 head G_GNUC_UNUSED)
{
    fail_msg("An entry came from beyond the head");
}

static void a_follower_at_the_head_waits_until_it_is_stopped(void **state)
{
    Order *order = ((Hosts *)*state)->one;
    guint64 head = append_text(order, "only");
    g_autoptr(GCancellable) stop = g_cancellable_new();
    GThread *canceller = g_thread_new("canceller", cancel_soon, stop);
    assert_ok(order->follow(order, head + 1, expect_nothing, NULL, stop, &error));
    assert_true(g_cancellable_is_cancelled(stop));
    g_thread_join(canceller);
}

static void reading_beyond_the_head_exposes_a_restore(void **state)
{
    Order *order = ((Hosts *)*state)->one;
    guint64 head = append_text(order, "only");
    assert_fails(try_read(order, head + 2, 1, &error), REPLACED, "restored");
}

static void incarnations_rise_whoever_asks(void **state)
{
    const Hosts *hosts = *state;
    guint64 last = 0;
    for (int i = 0; i < 20; i++) {
        Order *order = i % 2 ? hosts->one : hosts->two;
        guint64 next = 0, unrelated = 0;
        assert_ok(order->next_incarnation(order, "east", &next, &error));
        assert_ok(order->next_incarnation(order, "east2", &unrelated, &error));
        assert_true(next > last);
        last = next;
    }
}

static void the_latest_snapshot_is_kept_whatever_its_size(void **state)
{
    const Hosts *hosts = *state;
    const gsize large = 9000 * KIB;
    guint64 first = append_text(hosts->one, "a"), second = append_text(hosts->one, "b");
    guint64 third = append_text(hosts->one, "c");
    snapshot_at(hosts->one, second, large, 0);
    snapshot_at(hosts->two, first, 10, 0);
    assert_snapshot(hosts->two, second, large);
    snapshot_at(hosts->two, third, 10, 0);
    assert_snapshot(hosts->one, third, 10);
}

static void what_no_zone_needs_is_trimmed_and_nothing_else(void **state)
{
    const Hosts *hosts = *state;
    g_autoptr(GArray) all = order_entries_new();
    for (guint round = 0; round < 8; round++) {
        append_batch(hosts->one, all, 5, 100);
        guint needed = all->len > 8 ? all->len - 8 : 0;
        snapshot_at(hosts->two, head_of(hosts->two), 10, ORDER_ENTRY(all, needed)->position);
        assert_kept_from(hosts->one, all, needed);
    }
    assert_fails(try_read(hosts->one, 1, 1, &error), COMPACTED, "trimmed");
    assert_fails(try_read(hosts->one, ORDER_ENTRY(all, 20)->position, 1, &error), COMPACTED, "");
}

static void trimming_stops_at_the_snapshot(void **state)
{
    const Hosts *hosts = *state;
    g_autoptr(GArray) all = order_entries_new();
    append_batch(hosts->one, all, 5, 100);
    guint64 position = ORDER_ENTRY(all, 2)->position;
    for (int round = 0; round < 3; round++) {
        append_batch(hosts->one, all, 5, 100);
        snapshot_at(hosts->one, position, 10, G_MAXUINT64);
    }
    assert_kept_from(hosts->two, all, 2);
}

static void retention_bounds_the_log_while_a_zone_stays_away(void **state)
{
    const Hosts *hosts = *state;
    g_autoptr(Order) order = open_log(hosts, hosts->name, SMALL_RETENTION);
    g_autoptr(GArray) all = order_entries_new();
    for (int round = 0; round < 20; round++) {
        append_batch(order, all, 8, KIB);
        snapshot_at(order, head_of(order), 10, 1);
    }
    assert_kept_from(hosts->two, all, all->len - 48);
    guint64 too_old = ORDER_ENTRY(all, all->len - 80)->position;
    assert_fails(try_read(hosts->two, too_old, 1, &error), COMPACTED, "");
    assert_snapshot(hosts->two, head_of(order), 10);
}

static void everything_outlives_its_hosts(void **state)
{
    Hosts *hosts = *state;
    g_autoptr(GArray) all = order_entries_new();
    g_autofree char *identity = g_strdup(hosts->one->identity);
    guint64 before = 0, after = 0;
    append_batch(hosts->one, all, 3, 100);
    snapshot_at(hosts->one, head_of(hosts->one), 10, 0);
    assert_ok(hosts->one->next_incarnation(hosts->one, "east", &before, &error));
    order_free(hosts->one);
    order_free(hosts->two);
    hosts->one = open_log(hosts, hosts->name, G_MAXINT64);
    hosts->two = open_log(hosts, hosts->name, G_MAXINT64);

    assert_string_equal(hosts->one->identity, identity);
    assert_snapshot(hosts->one, head_of(hosts->one), 10);
    append_batch(hosts->one, all, 1, 100);
    assert_kept_from(hosts->two, all, 0);
    assert_ok(hosts->two->next_incarnation(hosts->two, "east", &after, &error));
    assert_true(after > before);
}

static void note_heartbeat(void *heard, const char *zone, skep_bytes heartbeat)
{
    json_object_set_new(heard, zone, json_stringn(heartbeat.data, heartbeat.size));
}

static void exchange(Order *order, const char *zone, const char *text, const char *expected)
{
    json_auto_t *heard = json_object();
    assert_ok(order->exchange_heartbeats(order, zone, (skep_bytes){text, strlen(text)},
                                         note_heartbeat, heard, &error));
    g_autofree char *found = json_dumps(heard, JSON_COMPACT | JSON_SORT_KEYS);
    assert_string_equal(found, expected);
}

static void each_zones_last_heartbeat_is_kept_outside_the_log(void **state)
{
    const Hosts *hosts = *state;
    guint64 head = append_text(hosts->one, "entry");
    exchange(hosts->one, "east", "first", "{}");
    exchange(hosts->two, "west.2", "w", "{\"east\":\"first\"}");
    exchange(hosts->one, "east", "next", "{\"east\":\"first\",\"west.2\":\"w\"}");
    exchange(hosts->two, "west.2", "w", "{\"east\":\"next\",\"west.2\":\"w\"}");
    assert_int_equal(head_of(hosts->two), head);
}

int conformance_run(const char *title, OpenOrderFn open)
{
    Hosts hosts = {.open = open};
#define TEST(function) cmocka_unit_test_prestate_setup_teardown(function, set_up, tear_down, &hosts)
    const struct CMUnitTest tests[] = {
        TEST(a_log_has_one_identity_and_starts_empty),
        TEST(entries_come_back_as_appended_from_any_position),
        TEST(the_largest_batches_pass),
        TEST(racing_writers_all_succeed_and_a_follower_sees_each_entry_once),
        TEST(a_follower_at_the_head_waits_until_it_is_stopped),
        TEST(reading_beyond_the_head_exposes_a_restore),
        TEST(incarnations_rise_whoever_asks),
        TEST(the_latest_snapshot_is_kept_whatever_its_size),
        TEST(what_no_zone_needs_is_trimmed_and_nothing_else),
        TEST(trimming_stops_at_the_snapshot),
        TEST(retention_bounds_the_log_while_a_zone_stays_away),
        TEST(everything_outlives_its_hosts),
        TEST(each_zones_last_heartbeat_is_kept_outside_the_log),
    };
    return cmocka_run_group_tests_name(title, tests, NULL, NULL);
}
