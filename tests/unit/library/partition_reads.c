/* A reading of many partitions is whole or fails, on one thread or two. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "hive_objects.h"
#include "metastore/reader.h"

enum { BATCH_SIZE = 4, MOST_PARTITIONS = 18 };

typedef struct {
    skep_connector connector;
    GThread *caller;
    gint calls_from_others;
    gint asked_for_statistics;
    const char *silent_on; /* A pattern. A call that asks for such a partition gets no answer. */
} Server;

/* NULL for no answer. */
static Value *find_partitions(const Server *server, const Value *names)
{
    g_autoptr(Value) found = value_new_list(T_STRUCT);
    g_assert(value_count(names) <= BATCH_SIZE);
    FOR_EACH_VALUE (name, names) {
        if (server->silent_on != NULL &&
            g_pattern_match_simple(server->silent_on, value_text(name)))
            return NULL;
        value_append(found, make_partition("db", "t", value_text(name) + strlen("p="), "file:/t"));
    }
    return g_steal_pointer(&found);
}

static Value *answer_to(Server *server, const Message *call)
{
    if (g_str_equal(call->method, "get_table_req"))
        return fields("v", make_table("db", "t", "file:/t", NULL));
    if (g_str_equal(call->method, "get_partitions_by_names"))
        return find_partitions(server, value_field(call->body, 3));
    server->asked_for_statistics += (gint)value_count(value_field(value_field(call->body, 1), 4));
    return fields("v", value_new_map(T_STRING, T_LIST));
}

static void serve(void *context, const skep_session *session G_GNUC_UNUSED, skep_bytes request,
                  uint32_t timeout_ms G_GNUC_UNUSED, skep_result_fn result, void *argument)
{
    Server *server = context;
    g_atomic_int_add(&server->calls_from_others, g_thread_self() != server->caller);
    g_autoptr(Message) message = message_decode(request, NULL);
    Value *answer = answer_to(server, message);
    if (answer == NULL) {
        result(argument, SKEP_UNKNOWN, bytes_of_text("silence"));
        return;
    }
    message->type = T_REPLY;
    value_set(message->body, 0, answer);
    for (int id = 1; id <= 3; id++)
        value_set(message->body, id, NULL);
    g_autoptr(GBytes) reply = message_encode(message);
    result(argument, SKEP_OK, bytes_view(reply));
}

static Metastore open_on(Server *server, gsize size, guint64 flags)
{
    server->connector = (skep_connector){size, server, SKEP_PROTOCOL_BINARY, serve, flags};
    server->caller = g_thread_self();
    return metastore_open(&server->connector, &(skep_engine_options){.batch_size = BATCH_SIZE});
}

static ObjectSet *read_first(Metastore *metastore, int count, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, (Key){SKEP_OBJECT_TABLE, "db", .table = "t"},
                                         PART_PARTITION_STATISTICS);
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("p=%d", i);
        selector_add_partition(selector, name);
    }
    return read_objects(metastore, read_set, error);
}

static void two_threads_read_what_one_does(void **state G_GNUC_UNUSED)
{
    for (int count = BATCH_SIZE; count <= MOST_PARTITIONS; count++) {
        Server plain = {0}, willing = {0};
        g_auto(Metastore) one = open_on(&plain, sizeof(skep_connector), 0);
        g_auto(Metastore) two =
            open_on(&willing, sizeof(skep_connector), SKEP_CONNECTOR_ANY_THREAD);
        g_autoptr(ObjectSet) by_one = read_first(&one, count, NULL);
        g_autoptr(ObjectSet) by_two = read_first(&two, count, NULL);
        assert_int_equal(g_tree_nnodes(by_one), 1 + count);
        assert_true(object_set_identical(by_one, by_two));
        assert_int_equal(willing.asked_for_statistics, count);
        assert_int_equal(plain.calls_from_others, 0);
        assert_int_equal(willing.calls_from_others > 0, count > BATCH_SIZE);
    }
}

static void flags_past_a_connectors_size_do_not_count(void **state G_GNUC_UNUSED)
{
    Server server = {0};
    g_auto(Metastore) metastore =
        open_on(&server, offsetof(skep_connector, flags), SKEP_CONNECTOR_ANY_THREAD);
    g_autoptr(ObjectSet) found = read_first(&metastore, MOST_PARTITIONS, NULL);
    assert_int_equal(g_tree_nnodes(found), 1 + MOST_PARTITIONS);
    assert_int_equal(server.calls_from_others, 0);
}

static void silence_on_any_partition_fails_the_reading(void **state G_GNUC_UNUSED)
{
    for (int silent = 0; silent <= MOST_PARTITIONS; silent++) {
        g_autofree char *name =
            silent < MOST_PARTITIONS ? g_strdup_printf("p=%d", silent) : g_strdup("*");
        Server server = {.silent_on = name};
        g_auto(Metastore) metastore =
            open_on(&server, sizeof(skep_connector), SKEP_CONNECTOR_ANY_THREAD);
        g_autoptr(GError) error = NULL;
        assert_null(read_first(&metastore, MOST_PARTITIONS, &error));
        assert_int_equal(error_status(error), SKEP_UNKNOWN);
        assert_int_not_equal(metastore.unanswered, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads_read_what_one_does),
        cmocka_unit_test(flags_past_a_connectors_size_do_not_count),
        cmocka_unit_test(silence_on_any_partition_fails_the_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
