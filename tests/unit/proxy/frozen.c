/* What proxies of the first release send and hand out. These bytes never change. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "common/link/frame.h"
#include "common/link/link.h"
#include "proxy/secure/seal.h"

#define SECRET "sesame"

static const char SEALED_TOKEN[] =
    "aWRlbnRpZmllcjASliwOnU55Taqk2XgcgzF0Y0Q7pxPdUvix3C9daMCd6Rwm7ggB";

/* TLS's first message, which proves the key that comes from SECRET. */
static const char CLIENT_HELLO[] =
    "FgMBAT8BAAE7AwMqHi2NQHGcMnfaC2hN3rmspmmckEidtIgPC9ZiNDSb7yA0lfO91RgJ4sAcQt1H3Z4dgbXH6HQkiSXj"
    "j7KdQq0wEwAEEwEA/wEAAO4ACwAEAwABAgAKAAoACAAYABkAFwAdABYAAAAXAAAADQAcABoEAwUDBgMIBwgJCAoICwgE"
    "CAUIBgQBBQEGAQArAAMCAwQALQACAQEAMwBnAGUAGABhBAwmE/GuZHEolPoduITfQQLWarV52Eh+V26ZUrZsO/x23F5x"
    "X6g7VcY/MaLcVxV8NVKnYLREMwSG8YnExCKseHNixJaqYDCGe3mGyNX2wcqEfGIBoLSjQ3sNIKA5BS8KtQApADQADwAJ"
    "c2tlcC1saW5rAAAAAAAhIBYD1jiDod8hkY49Z9JjN3+p0YwQqGzwyFr8mzky7MvP";

static const char WRITE_FRAME[] = "\0\0\0\x2a"
                                  "\6\0"
                                  "\0\0\0\0\0\0\0\7"
                                  "\1z\0\1n\0\1c\0\1u\0\1p\0"
                                  "\1g\0\0\1k=v\0\0\1o\0\0"
                                  "req";

static GBytes *decode(const char *base64)
{
    gsize size = 0;
    guchar *bytes = g_base64_decode(base64, &size);
    return g_bytes_new_take(bytes, size);
}

static void assert_holds(GBytes *bytes, const char *expected, gsize size)
{
    assert_int_equal(g_bytes_get_size(bytes), size);
    assert_memory_equal(g_bytes_get_data(bytes, NULL), expected, size);
}

static void a_sealed_token_opens(void **state G_GNUC_UNUSED)
{
    const SealKey key = seal_key_derive(SECRET);
    g_autoptr(GBytes) sealed = decode(SEALED_TOKEN);
    g_autoptr(Token) token = seal_open(&key, sealed);
    assert_non_null(token);
    assert_holds(token->identifier, "identifier", strlen("identifier"));
    assert_holds(token->password, "password", strlen("password"));
}

static gboolean takes_hello(const char *secret)
{
    g_autoptr(TlsContext) context = tls_context_new_shared(secret, TRUE);
    g_autoptr(GBytes) hello = decode(CLIENT_HELLO);
    g_autoptr(GByteArray) clear = g_byte_array_new();
    Tls *host = tls_new(context, NULL);
    skep_bytes wire = {g_bytes_get_data(hello, NULL), g_bytes_get_size(hello)};
    gboolean takes = tls_receive(host, wire, clear, NULL);
    tls_free(host);
    return takes;
}

static void a_host_knows_the_links_key(void **state G_GNUC_UNUSED)
{
    assert_true(takes_hello(SECRET));
    assert_false(takes_hello("another"));
}

static void a_host_takes_the_links_first_version(void **state G_GNUC_UNUSED)
{
    assert_true(link_check_hello(&(LinkMessage){1, 1, .zone = "z", .name = "n"}, "z", NULL));
}

static void a_frame_keeps_its_layout(void **state G_GNUC_UNUSED)
{
    const LinkMessage write = {
        LINK_WRITE,
        7,
        .zone = "z",
        .name = "n",
        .client = "c",
        .objects = (const char *const[]){"o", NULL},
        .session = {.user = "u",
                    .password = "p",
                    .groups = (const char *const[]){"g", NULL},
                    .settings = (const char *const[]){"k=v", NULL}},
        .body = {"req", 3},
    };
    g_autoptr(GBytes) frame = link_frame_encode(&write);
    assert_holds(frame, WRITE_FRAME, sizeof WRITE_FRAME - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sealed_token_opens),
        cmocka_unit_test(a_host_knows_the_links_key),
        cmocka_unit_test(a_host_takes_the_links_first_version),
        cmocka_unit_test(a_frame_keeps_its_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
