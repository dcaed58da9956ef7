/* The scanner and the codec check each other, on seeded random messages. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "wire/codec.h"
#include "wire/scanner.h"

enum { SEEDS = 600 };

#define BINARY_HEADER "\x80\x01\x00\x01\x00\x00\x00\x01m\x00\x00\x00\x00"
#define COMPACT_HEADER "\x82\x21\x00\x01m"
#define LITERAL(text) ((skep_bytes){text, sizeof(text) - 1})

static ThriftType random_type(GRand *rand, int depth)
{
    static const ThriftType types[] = {T_BOOL,   T_BYTE,   T_I16, T_I32, T_I64, T_DOUBLE,
                                       T_STRING, T_STRUCT, T_MAP, T_SET, T_LIST};
    return types[g_rand_int_range(rand, 0, depth < 3 ? (int)G_N_ELEMENTS(types) : 7)];
}

static Value *random_value(GRand *rand, ThriftType type, int depth);

static Value *random_container(GRand *rand, ThriftType type, int depth)
{
    ThriftType key = random_type(rand, depth);
    ThriftType element = random_type(rand, depth);
    int count = g_rand_int_range(rand, type == T_MAP, g_rand_int(rand) % 4 == 0 ? 20 : 4);
    Value *value = type == T_STRUCT ? value_new_struct()
                   : type == T_MAP  ? value_new_map(key, element)
                                    : value_new_list(element);
    value->type = type;
    for (int i = 0; i < count; i++) {
        Value *item =
            random_value(rand, type == T_STRUCT ? random_type(rand, depth) : element, depth);
        if (type == T_STRUCT)
            value_set(value, g_rand_int_range(rand, -2, 90), item);
        else if (type == T_MAP)
            value_append_pair(value, random_value(rand, key, depth), item);
        else
            value_append(value, item);
    }
    return value;
}

static Value *random_value(GRand *rand, ThriftType type, int depth)
{
    static const char text[400] = "a\0b\x80\x01\xff";
    gint64 number = (gint64)((guint64)g_rand_int(rand) << 32 | g_rand_int(rand));
    switch (type) {
    case T_BOOL:
        return value_new_integer(type, number & 1);
    case T_BYTE:
        return value_new_integer(type, (gint8)number);
    case T_I16:
        return value_new_integer(type, (gint16)number);
    case T_I32:
        return value_new_integer(type, (gint32)number);
    case T_I64:
        return value_new_integer(type, number);
    case T_DOUBLE:
        return value_new_double(g_rand_double(rand));
    case T_STRING:
        return value_new_binary(text, (guint64)number % (number & 0x300 ? 8 : sizeof text));
    default:
        return random_container(rand, type, depth + 1);
    }
}

static GBytes *encode(skep_protocol protocol, Value *body, gsize name_length)
{
    g_autofree char *method = g_strnfill(name_length, 'm');
    return message_encode(&(Message){protocol, T_CALL, (gint32)name_length << 22, method, body});
}

static GBytes *random_message(GRand *rand, skep_protocol protocol)
{
    g_autoptr(Value) body = random_value(rand, T_STRUCT, 0);
    return encode(protocol, body, g_rand_int_range(rand, 1, 257));
}

/* Each chunk is a copy, so that the sanitizer sees a read past its end. */
static skep_scan feed(skep_scanner *scanner, skep_bytes bytes, gsize chunk, gsize *total)
{
    skep_scan scan = SKEP_SCAN_MORE;
    for (*total = 0; scan == SKEP_SCAN_MORE && *total < bytes.size;) {
        gsize size = MIN(chunk, bytes.size - *total);
        g_autofree void *copy = g_memdup2((const char *)bytes.data + *total, size);
        gsize used = 0;
        scan = scanner_feed(scanner, (skep_bytes){copy, size}, &used);
        assert_true(scan != SKEP_SCAN_MORE || used == size);
        *total += used;
    }
    return scan;
}

static skep_scan scan_whole(skep_protocol protocol, skep_bytes bytes, guint64 limit)
{
    g_autoptr(skep_scanner) scanner = scanner_new(protocol, limit);
    gsize used = 0;
    return feed(scanner, bytes, bytes.size, &used);
}

static void finds_each_end_wherever_the_stream_is_cut(void **state G_GNUC_UNUSED)
{
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(GBytes) message = random_message(rand, seed % 2);
        skep_bytes one = bytes_view(message);
        g_autoptr(GByteArray) two = g_byte_array_append(g_byte_array_new(), one.data, one.size);
        g_byte_array_append(two, one.data, one.size);
        g_autoptr(skep_scanner) scanner = scanner_new(seed % 2, one.size);
        const gsize chunks[] = {1, 2, g_rand_int_range(rand, 3, 600), two->len};
        for (gsize i = 0; i < G_N_ELEMENTS(chunks); i++) {
            gsize used = 0;
            assert_int_equal(feed(scanner, (skep_bytes){two->data, two->len}, chunks[i], &used),
                             SKEP_SCAN_DONE);
            assert_int_equal(used, one.size);
        }
        assert_int_equal(scan_whole(seed % 2, one, one.size - 1), SKEP_SCAN_TOO_LARGE);
    }
}

static void values_survive_both_protocols(void **state G_GNUC_UNUSED)
{
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Value) body = random_value(rand, T_STRUCT, 0);
        g_autoptr(GBytes) bytes = encode(seed % 2, body, 5);
        g_autoptr(Message) decoded = message_decode(bytes_view(bytes), NULL);
        assert_non_null(decoded);
        assert_int_equal(value_compare(decoded->body, body), 0);
        g_autoptr(GBytes) again = message_encode(decoded);
        assert_true(g_bytes_equal(again, bytes));
    }
}

static void check_mutant(skep_protocol protocol, skep_bytes mutant, gsize chunk)
{
    g_autoptr(skep_scanner) whole = scanner_new(protocol, 1 << 24);
    g_autoptr(skep_scanner) split = scanner_new(protocol, 1 << 24);
    gsize used = 0;
    gsize split_used = 0;
    skep_scan scan = feed(whole, mutant, mutant.size, &used);
    assert_int_equal(feed(split, mutant, chunk, &split_used), scan);
    assert_true(scan != SKEP_SCAN_DONE || used == split_used);
    g_autoptr(Message) decoded = message_decode(mutant, NULL);
    assert_true(decoded == NULL || scan != SKEP_SCAN_DONE || used == mutant.size);
    assert_true(decoded == NULL || scan != SKEP_SCAN_MORE);
}

static void a_sealed_list_is_written_as_it_was_read(void **state G_GNUC_UNUSED)
{
    static const int route[] = {7, 1, 0};
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Value) outer = random_value(rand, T_STRUCT, 0);
        value_set(outer, 1, random_value(rand, T_LIST, 0));
        value_set(outer, 7, random_value(rand, T_STRUCT, 0));
        value_set(value_field(outer, 7), 1, random_value(rand, T_LIST, 0));
        g_autoptr(GBytes) bytes = struct_encode(SKEP_PROTOCOL_COMPACT, outer);
        g_autoptr(Value) outline = struct_decode_around(bytes_view(bytes), route);
        g_autoptr(Value) copy = value_copy(outline);
        g_autoptr(GBytes) again = struct_encode(SKEP_PROTOCOL_COMPACT, copy);
        assert_true(g_bytes_equal(bytes, again));

        g_autoptr(Value) sealed = value_steal(value_field(outline, 7), 1);
        value_set(value_field(outer, 7), 1, NULL);
        assert_true(sealed->is_sealed);
        assert_int_equal(value_compare(outline, outer), 0);

        value_set(outer, 7, value_new_list(T_STRUCT));
        value_append(value_field(outer, 7), fields("v", random_value(rand, T_LIST, 0)));
        g_autoptr(GBytes) off_route = struct_encode(SKEP_PROTOCOL_COMPACT, outer);
        g_autoptr(Value) whole = struct_decode_around(bytes_view(off_route), route);
        assert_int_equal(value_compare(whole, outer), 0);

        gsize cut = g_rand_int_range(rand, 0, (gint32)sealed->size);
        g_autofree void *start = g_memdup2(sealed->text, cut);
        assert_int_equal(scan_compact_list((skep_bytes){start ?: "", cut}), 0);
    }
}

static void a_container_keeps_its_items_as_it_grows_and_shrinks(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int most = 1; most < 80; most++) {
        g_autoptr(Value) value = value_new_struct();
        gboolean has[80] = {0};
        for (int step = 0; step < 8 * most; step++) {
            int id = g_rand_int_range(rand, 0, most);
            has[id] = step / (2 * most) % 2 == 0;
            value_set(value, id, has[id] ? value_new_integer(T_I32, id + 1) : NULL);
            for (id = 0; id < most; id++)
                assert_int_equal(value_field_integer(value, id), has[id] ? id + 1 : 0);
        }
    }
}

static void damaged_messages_get_one_verdict(void **state G_GNUC_UNUSED)
{
    for (guint seed = 0; seed < 4 * SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        gsize size = 0;
        g_autofree guint8 *bytes = g_bytes_unref_to_data(random_message(rand, seed % 2), &size);
        for (int i = 0; i < 4; i++) {
            bytes[size - 1 - g_rand_int(rand) % MIN(size - 1, 60)] =
                g_rand_int(rand) >> (i % 2 * 28);
            check_mutant(seed % 2, (skep_bytes){bytes, size}, g_rand_int_range(rand, 1, 30));
        }
    }
}

/* Takes `body`, which is `depth` deep. */
static void nest_past_the_limit(Value *body, int depth)
{
    while (++depth <= VALUE_MAX_DEPTH + 2) {
        body = fields("v", body);
        for (int protocol = 0; protocol < 2; protocol++) {
            g_autoptr(GBytes) bytes = encode(protocol, body, 1);
            g_autoptr(Message) decoded = message_decode(bytes_view(bytes), NULL);
            assert_int_equal(decoded != NULL, depth <= VALUE_MAX_DEPTH);
            assert_int_equal(scan_whole(protocol, bytes_view(bytes), 0),
                             decoded != NULL ? SKEP_SCAN_DONE : SKEP_SCAN_MALFORMED);
        }
    }
    value_free(body);
}

static void both_allow_the_same_depth(void **state G_GNUC_UNUSED)
{
    Value *columns = value_new_list(T_STRUCT);
    value_append(columns, fields("ss", "id", "string"));
    nest_past_the_limit(columns, 2);
    nest_past_the_limit(value_new_list(T_STRUCT), 1);
    nest_past_the_limit(value_new_struct(), 1);
}

static void columns_end_wherever_they_are_cut(void **state G_GNUC_UNUSED)
{
    Value *columns = value_new_list(T_STRUCT);
    value_append(columns, fields("ss", "id", "string"));
    value_append(columns, fields(""));
    value_append(columns, fields("sis", "id", 1, ""));
    value_append(columns, fields("s", "last"));
    g_autoptr(Value) body = fields("svs", "before", columns, "after");
    g_autoptr(GBytes) message = encode(SKEP_PROTOCOL_BINARY, body, 1);
    skep_bytes bytes = bytes_view(message);
    for (gsize chunk = 1; chunk < bytes.size; chunk++) {
        g_autoptr(skep_scanner) scanner = scanner_new(SKEP_PROTOCOL_BINARY, 0);
        gsize used = 0;
        assert_int_equal(feed(scanner, bytes, chunk, &used), SKEP_SCAN_DONE);
        assert_int_equal(used, bytes.size);
        assert_int_equal(scan_whole(SKEP_PROTOCOL_BINARY, bytes, chunk), SKEP_SCAN_TOO_LARGE);
    }
}

static void announced_sizes_are_judged_at_once(void **state G_GNUC_UNUSED)
{
    const struct {
        skep_protocol protocol;
        skep_scan verdict;
        skep_bytes bytes;
    } cases[] = {
        {0, SKEP_SCAN_TOO_LARGE, LITERAL(BINARY_HEADER "\x0b\0\1\0\1\0\0")},
        {0, SKEP_SCAN_TOO_LARGE, LITERAL(BINARY_HEADER "\x0f\0\1\x0c\0\1\0\0")},
        {0, SKEP_SCAN_TOO_LARGE, LITERAL(BINARY_HEADER "\x0d\0\1\x0b\x0b\0\1\0\0")},
        {0, SKEP_SCAN_MALFORMED, LITERAL(BINARY_HEADER "\x0b\0\1\xff\xff\xff\xff")},
        {0, SKEP_SCAN_MORE, LITERAL(BINARY_HEADER "\x0b\0\1\0\0\1\0")},
        {0, SKEP_SCAN_MALFORMED, LITERAL(COMPACT_HEADER)},
        {1, SKEP_SCAN_TOO_LARGE, LITERAL(COMPACT_HEADER "\x18\xff\x7f")},
        {1, SKEP_SCAN_TOO_LARGE, LITERAL(COMPACT_HEADER "\x19\xfc\xff\x7f")},
        {1, SKEP_SCAN_MALFORMED, LITERAL(COMPACT_HEADER "\x18\xff\xff\xff\xff\x0f")},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(scan_whole(cases[i].protocol, cases[i].bytes, 1000), cases[i].verdict);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_end_wherever_the_stream_is_cut),
        cmocka_unit_test(values_survive_both_protocols),
        cmocka_unit_test(a_sealed_list_is_written_as_it_was_read),
        cmocka_unit_test(a_container_keeps_its_items_as_it_grows_and_shrinks),
        cmocka_unit_test(damaged_messages_get_one_verdict),
        cmocka_unit_test(both_allow_the_same_depth),
        cmocka_unit_test(columns_end_wherever_they_are_cut),
        cmocka_unit_test(announced_sizes_are_judged_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
