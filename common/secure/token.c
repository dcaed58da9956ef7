/* Encodes and decodes delegation tokens in Hadoop's Writable format. */
#include "common/secure/token.h"

/* Hadoop writes a small number as one byte. A larger one begins with a byte that gives its size. */
enum { MAX_SMALL_NUMBER = 127, SIZE_BASE = 0x90, MAX_SIZE = 3, IDENTIFIER_VERSION = 0 };

/* Reads a length and as many bytes. After a failure, `*at` is past the end. */
static GBytes *read_field(GBytes *all, gsize *at)
{
    gsize size = 0;
    const guint8 *bytes = g_bytes_get_data(all, &size);
    gsize next = *at;
    *at = size + 1;
    if (next >= size)
        return NULL;
    gsize length = bytes[next++];
    if (length > MAX_SMALL_NUMBER) {
        gsize digits = SIZE_BASE - length;
        if (length >= SIZE_BASE || digits > MAX_SIZE || digits > size - next)
            return NULL;
        for (length = 0; digits > 0; digits--)
            length = length << 8 | bytes[next++];
    }
    if (length > size - next)
        return NULL;
    *at = next + length;
    return g_bytes_new(bytes + next, length);
}

static void write_field(GByteArray *all, GBytes *field)
{
    gsize length = g_bytes_get_size(field);
    guint digits = (g_bit_storage(length) + 7) / 8;
    if (length > MAX_SMALL_NUMBER)
        g_byte_array_append(all, &(guint8){SIZE_BASE - digits}, 1);
    while (digits-- > 0)
        g_byte_array_append(all, &(guint8){length >> 8 * digits}, 1);
    g_byte_array_append(all, g_bytes_get_data(field, NULL), (guint)length);
}

/* The text is base64 with the alphabet for URLs, and no padding. */
Token *token_decode(const char *text)
{
    g_autoptr(GString) standard = g_string_new(text);
    g_strdelimit(g_strdelimit(g_strstrip(standard->str), "-", '+'), "_", '/');
    g_string_truncate(standard, strlen(standard->str));
    while (standard->len % 4 != 0)
        g_string_append_c(standard, '=');
    gsize size = 0;
    guchar *decoded = g_base64_decode(standard->str, &size);
    g_autoptr(GBytes) all = g_bytes_new_take(decoded, size);
    g_autoptr(Token) token = g_new(Token, 1);
    gsize at = 0;
    token->identifier = read_field(all, &at);
    token->password = read_field(all, &at);
    token->kind = read_field(all, &at);
    token->service = read_field(all, &at);
    return at == size ? g_steal_pointer(&token) : NULL;
}

char *token_encode(const Token *token)
{
    g_autoptr(GByteArray) all = g_byte_array_new();
    write_field(all, token->identifier);
    write_field(all, token->password);
    write_field(all, token->kind);
    write_field(all, token->service);
    char *text = g_base64_encode(all->data, all->len);
    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

Token *token_new(GBytes *identifier, GBytes *password)
{
    Token *token = g_new(Token, 1);
    *token = (Token){identifier, password, g_bytes_new(NULL, 0), g_bytes_new(NULL, 0)};
    return token;
}

void token_free(Token *token)
{
    if (token == NULL)
        return;
    g_bytes_unref(token->identifier);
    g_bytes_unref(token->password);
    g_bytes_unref(token->kind);
    g_bytes_unref(token->service);
    g_free(token);
}

/* An identifier begins with its version, the owner and the renewer. */
static char *dup_name(const Token *token, guint index)
{
    const guint8 *version = g_bytes_get_region(token->identifier, 1, 0, 1);
    if (version == NULL || *version != IDENTIFIER_VERSION)
        return NULL;
    gsize at = 1;
    for (; index > 0; index--)
        g_bytes_unref(read_field(token->identifier, &at));
    g_autoptr(GBytes) field = read_field(token->identifier, &at);
    gsize size = 0;
    const char *name = field != NULL ? g_bytes_get_data(field, &size) : NULL;
    return size > 0 && g_utf8_validate_len(name, size, NULL) ? g_strndup(name, size) : NULL;
}

char *token_dup_owner(const Token *token)
{
    return dup_name(token, 0);
}

char *token_dup_renewer(const Token *token)
{
    return dup_name(token, 1);
}
