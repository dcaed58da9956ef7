/* Calls of one Hive version before a metastore of another, with the test as that metastore. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "classify/method.h"
#include "classify/reply.h"
#include "hive/ids.h"
#include "hive_objects.h"
#include "interpret/interpreter.h"

enum { UNKNOWN, HIVE_2 = 2, HIVE_3 };

/* Each test runs twice: as the proxy begins a call, and as the engine does. */
static gboolean is_in_engine;

typedef struct {
    skep_protocol protocol;
    Interpreter *interpreter;
    GBytes *request;
    skep_move move;
} Talk;

static void talk_clear(Talk *talk)
{
    interpreter_free(talk->interpreter);
    g_bytes_unref(talk->request);
    g_free((gpointer)talk->move.bytes.data);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Talk, talk_clear)

static Talk talk_with(int version, int protocol)
{
    return (Talk){.protocol = (skep_protocol)protocol,
                  .interpreter = interpreter_new(capabilities_of_version(version))};
}

static void set_move(Talk *talk, skep_move move)
{
    g_free((gpointer)talk->move.bytes.data);
    talk->move = move;
}

/* These take their values. */
static void ask(Talk *talk, const char *method, Value *arguments)
{
    g_bytes_unref(talk->request);
    talk->request = make_call(talk->protocol, method, arguments);
    assert_true(request_needs_interpreter(bytes_view(talk->request)));
    skep_bytes bytes = bytes_view(talk->request);
    g_autoptr(Request) decoded = request_parse(bytes, NULL);
    set_move(talk, is_in_engine ? interpreter_begin_decoded(talk->interpreter, bytes, decoded)
                                : interpreter_begin(talk->interpreter, bytes));
}

static Message *sent(const Talk *talk)
{
    assert_int_equal(talk->move.kind, SKEP_MOVE_SEND);
    return message_decode(talk->move.bytes.size > 0 ? talk->move.bytes : bytes_view(talk->request),
                          NULL);
}

static void assert_sent(const Talk *talk, const char *method, Value *arguments)
{
    g_autoptr(Value) expected = arguments;
    g_autoptr(Message) message = sent(talk);
    assert_string_equal(message->method, method);
    assert_int_equal(value_compare(message->body, expected), 0);
}

static void give(Talk *talk, GBytes *reply)
{
    set_move(talk, interpreter_take_reply(talk->interpreter, bytes_view(talk->request),
                                          bytes_view(reply), TRUE));
}

static void lack(Talk *talk, const char *method)
{
    g_autoptr(Message) message = sent(talk);
    assert_string_equal(message->method, method);
    g_autoptr(GBytes) reply = reply_unknown_method(message);
    give(talk, reply);
}

static GBytes *make_reply(const Talk *talk, int id, Value *value)
{
    g_autoptr(Message) message = sent(talk);
    value_free(message->body);
    message->body = value_new_struct();
    message->type = T_REPLY;
    value_set(message->body, id, value);
    return message_encode(message);
}

static void give_field(Talk *talk, int id, Value *value)
{
    g_autoptr(GBytes) reply = make_reply(talk, id, value);
    give(talk, reply);
}

/* What the client gets. No start of the reply may lead to anything else. */
static Message *reply_with(Talk *talk, int id, Value *value)
{
    g_autoptr(GBytes) reply = make_reply(talk, id, value);
    give(talk, reply);
    g_autoptr(GBytes) answer = talk->move.kind == SKEP_MOVE_RELAY
                                   ? move_relay(&talk->move, reply)
                                   : g_bytes_new(talk->move.bytes.data, talk->move.bytes.size);
    for (gsize size = 0; size < g_bytes_get_size(reply); size++) {
        g_autofree void *start = g_memdup2(bytes_view(reply).data, size);
        set_move(talk, interpreter_take_reply(talk->interpreter, bytes_view(talk->request),
                                              (skep_bytes){start, size}, FALSE));
        if (talk->move.kind == SKEP_MOVE_WAIT)
            continue;
        g_autoptr(GBytes) streamed = move_relay(&talk->move, reply);
        assert_true(talk->move.skipped <= size && g_bytes_equal(streamed, answer));
    }
    g_autoptr(Message) request = message_decode_header(bytes_view(talk->request), NULL);
    Message *decoded = message_decode(bytes_view(answer), NULL);
    assert_string_equal(decoded->method, request->method);
    assert_int_equal(decoded->sequence, request->sequence);
    return decoded;
}

static void assert_result(Talk *talk, Value *given, Value *wanted)
{
    g_autoptr(Value) expected = value_new_struct();
    value_set(expected, 0, wanted);
    g_autoptr(Message) answer = reply_with(talk, 0, given);
    assert_int_equal(value_compare(answer->body, expected), 0);
}

/* 0 stands for Thrift's own exception. */
static void assert_exception(Talk *talk, int given, int wanted)
{
    g_autoptr(Message) answer = reply_with(talk, given, fields("s", "why"));
    assert_int_equal(answer->type, wanted == 0 ? T_EXCEPTION : T_REPLY);
    assert_string_equal(value_field_text(reply_exception(answer), EXCEPTION_MESSAGE), "why");
    assert_true(wanted == 0 || reply_exception(answer)->id == wanted);
}

static Value *names(const char *name)
{
    Value *list = value_new_list(T_STRING);
    value_append(list, value_new_string(name));
    return list;
}

static void a_removed_call_goes_through_its_successor(void **state G_GNUC_UNUSED)
{
    for (int protocol = SKEP_PROTOCOL_BINARY; protocol <= SKEP_PROTOCOL_COMPACT; protocol++) {
        g_auto(Talk) talk = talk_with(UNKNOWN, protocol);
        ask(&talk, "get_table", fields("ss", "@spark#sales", "t"));
        lack(&talk, "get_table");
        assert_sent(&talk, "get_table_req", fields("v", fields("ss-s", "sales", "t", "spark")));
        assert_result(&talk, fields("v", fields("s", "t")), fields("s", "t"));

        ask(&talk, "get_table", fields("ss", "sales", "t"));
        assert_sent(&talk, "get_table_req", fields("v", fields("ss", "sales", "t")));
        assert_exception(&talk, 2, 2);

        ask(&talk, "get_table_objects_by_name", fields("sv", "sales", names("t")));
        lack(&talk, "get_table_objects_by_name");
        assert_exception(&talk, 3, 0);
        ask(&talk, "get_table_objects_by_name", fields("sv", "sales", names("t")));
        assert_result(&talk, fields("v", names("t")), names("t"));
    }
}

static void hive_4s_forms_reach_hive_2(void **state G_GNUC_UNUSED)
{
    for (int protocol = SKEP_PROTOCOL_BINARY; protocol <= SKEP_PROTOCOL_COMPACT; protocol++) {
        g_auto(Talk) talk = talk_with(UNKNOWN, protocol);
        ask(&talk, "get_partitions_req", fields("v", fields("sssh", "hive", "sales", "t", 5)));
        lack(&talk, "get_partitions_req");
        lack(&talk, "get_catalogs");
        assert_sent(&talk, "get_partitions", fields("ssh", "sales", "t", 5));
        assert_result(&talk, names("p"), fields("v", names("p")));

        ask(&talk, "alter_table_req", fields("v", fields("sssv", "hive", "d", "t", fields(""))));
        lack(&talk, "alter_table_req");
        assert_result(&talk, NULL, fields(""));

        ask(&talk, "update_table_column_statistics_req", fields("v", fields("")));
        lack(&talk, "update_table_column_statistics_req");
        assert_result(&talk, value_new_integer(T_BOOL, TRUE), fields("b", TRUE));

        ask(&talk, "get_partitions_ps_with_auth_req", fields("v", fields("-ss", "d", "t")));
        lack(&talk, "get_partitions_ps_with_auth_req");
        assert_exception(&talk, 1, 2);
    }
}

static void hive_2_gets_no_prefix(void **state G_GNUC_UNUSED)
{
    g_auto(Talk) talk = talk_with(UNKNOWN, SKEP_PROTOCOL_BINARY);
    ask(&talk, "get_databases", fields("s", "@hive#"));
    lack(&talk, "get_catalogs");
    assert_sent(&talk, "get_databases", fields(""));
    ask(&talk, "get_databases", fields("s", "@hive#!"));
    assert_sent(&talk, "get_databases", fields("s", ""));
    ask(&talk, "exchange_partition", fields("-ssss", "@hive#a", "t", "@hive#b", "u"));
    assert_sent(&talk, "exchange_partition", fields("-ssss", "a", "t", "b", "u"));
}

static void hive_4s_clients_list_tables_by_a_pattern(void **state G_GNUC_UNUSED)
{
    g_auto(Talk) talk = talk_with(HIVE_3, SKEP_PROTOCOL_BINARY);
    const char *filter = "hive_filter_field_tableName__ like \"(?i)t.*\"";
    ask(&talk, "get_table_names_by_filter", fields("ssh", "d", filter, -1));
    give_field(&talk, 1, fields("s", "Invalid key name in filter"));
    assert_sent(&talk, "get_tables", fields("ss", "d", "t*"));
    assert_result(&talk, names("t"), names("t"));
    ask(&talk, "get_table_names_by_filter", fields("ssh", "d", "owner", -1));
    assert_exception(&talk, 1, 1);

    ask(&talk, "get_table_objects_by_name_req", fields("v", fields("s------s", "d", "t*")));
    give_field(&talk, 2, fields("s", "cannot find null tables"));
    assert_sent(&talk, "get_tables", fields("ss", "d", "t*"));
    give_field(&talk, 0, names("t"));
    assert_sent(&talk, "get_table_objects_by_name_req",
                fields("v", fields("sv-----s", "d", names("t"), "t*")));
}

static void exceptions_get_the_callers_ids(void **state G_GNUC_UNUSED)
{
    static const struct {
        int version;
        const char *database;
        int given;
        int wanted;
    } CASES[] = {
        {HIVE_2, "d", 1, 1},       {HIVE_2, "@hive#d", 1, 2}, {HIVE_3, "@hive#d", 1, 1},
        {HIVE_3, "@hive#d", 2, 2}, {HIVE_3, "d", 2, 0},
    };
    for (guint i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_auto(Talk) talk = talk_with(CASES[i].version, SKEP_PROTOCOL_BINARY);
        ask(&talk, "get_partition_names", fields("ss", CASES[i].database, "t"));
        assert_exception(&talk, CASES[i].given, CASES[i].wanted);
    }
}

static void nothing_is_sent_that_would_mean_something_else(void **state G_GNUC_UNUSED)
{
    g_auto(Talk) talk = talk_with(UNKNOWN, SKEP_PROTOCOL_BINARY);
    Value *table = make_table("sales", "t", NULL, NULL);
    value_set_text(table, TABLE_CATALOG, "spark");
    ask(&talk, "create_table", fields("v", table));
    lack(&talk, "get_catalogs");
    assert_int_equal(talk.move.kind, SKEP_MOVE_ANSWER);
    assert_false(reply_is_result(talk.move.bytes));

    Value *expecting = fields("-ssv-----s", "d", "t", fields(""), "metadata_location");
    ask(&talk, "alter_table_req", fields("v", expecting));
    lack(&talk, "alter_table_req");
    lack(&talk, "alter_table_req");
    assert_int_equal(talk.move.kind, SKEP_MOVE_RELAY);
}

static void a_truncate_reaches_hive_3_unless_it_is_to_keep_files(void **state G_GNUC_UNUSED)
{
    for (int keeps = 0; keeps <= 1; keeps++) {
        g_auto(Talk) talk = talk_with(HIVE_3, SKEP_PROTOCOL_BINARY);
        Value *context = value_new_map(T_STRING, T_STRING);
        value_put_text(context, "truncateSkipDataDeletion", keeps ? "true" : "false");
        ask(&talk, "truncate_table_req",
            fields("v", fields("ss---v", "d", "t", fields("v", context))));
        lack(&talk, "truncate_table_req");
        g_autoptr(Message) next = sent(&talk);
        assert_string_equal(next->method, keeps ? "truncate_table_req" : "truncate_table");
    }
}

/* A write that became a read, or the reverse, would be routed by the wrong kind. */
static void each_fallback_is_of_its_methods_kind(void **state G_GNUC_UNUSED)
{
    static const char *const PAIRS[][2] = {
#define FALLBACK(method, other, ...) {#method, #other},
#define NONE_THERE(method, ...) {#method, "get_table"},
#include "rules/fallbacks.def"
    };
    for (guint i = 0; i < G_N_ELEMENTS(PAIRS); i++) {
        const Method *method = method_named(PAIRS[i][0]);
        const Method *other = method_named(PAIRS[i][1]);
        assert_true(method->name != NULL && other->name != NULL);
        assert_int_equal(method->kind, other->kind);
        assert_int_equal(method->operation, other->operation);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_removed_call_goes_through_its_successor),
        cmocka_unit_test(hive_4s_forms_reach_hive_2),
        cmocka_unit_test(hive_2_gets_no_prefix),
        cmocka_unit_test(hive_4s_clients_list_tables_by_a_pattern),
        cmocka_unit_test(exceptions_get_the_callers_ids),
        cmocka_unit_test(nothing_is_sent_that_would_mean_something_else),
        cmocka_unit_test(a_truncate_reaches_hive_3_unless_it_is_to_keep_files),
        cmocka_unit_test(each_fallback_is_of_its_methods_kind),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    is_in_engine = TRUE;
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
