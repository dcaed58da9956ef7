/* Sends a request on a socket, and reads and checks its reply. */
#include "connector/exchange.h"

#include "classify/reply.h"
#include "common/error.h"
#include "hive/ids.h"
#include "wire/scanner.h"

enum { FRAME_BYTES = 4 };

static gboolean explain_delay(const Exchange *exchange, const char *what, GError **error)
{
    if (error != NULL && (*error)->code == COMMON_TIMED_OUT) {
        g_clear_error(error);
        g_set_error(error, COMMON_ERROR, COMMON_TIMED_OUT, "%s within %u ms", what,
                    exchange->timeout_ms);
    }
    return FALSE;
}

static gboolean send_request(const Exchange *exchange, skep_bytes request, gint64 deadline,
                             GError **error)
{
    guint32 length = GUINT32_TO_BE((guint32)request.size);
    skep_bytes frame = {&length, exchange->framed ? FRAME_BYTES : 0};
    return connection_send(exchange->connection, frame, request, deadline, error) ||
           explain_delay(exchange, "it did not take the request", error);
}

static GBytes *read_reply(const Exchange *exchange, gint64 deadline, GError **error)
{
    g_autoptr(skep_scanner) scanner = scanner_new(exchange->protocol, G_MAXINT32);
    g_autoptr(GByteArray) input = g_byte_array_new();
    gsize start = exchange->framed ? FRAME_BYTES : 0;
    gsize end = start;
    skep_scan scan = SKEP_SCAN_MORE;
    while (scan == SKEP_SCAN_MORE) {
        if (!connection_receive(exchange->connection, input, deadline, error)) {
            explain_delay(exchange, "no whole reply came", error);
            return NULL;
        }
        gsize used = 0;
        if (input->len > end)
            scan = scanner_feed(scanner, (skep_bytes){input->data + end, input->len - end}, &used);
        end += used;
    }
    if (scan != SKEP_SCAN_DONE || end != input->len)
        return FAIL_NULL(error, "its reply is not one Thrift message");
    g_autoptr(GBytes) all = g_byte_array_free_to_bytes(g_steal_pointer(&input));
    return g_bytes_new_from_bytes(all, start, end - start);
}

gboolean exchange_check_reply(skep_bytes request, skep_bytes reply, GError **error)
{
    g_autoptr(Message) asked = message_decode_header(request, error);
    g_autoptr(Message) answered = asked != NULL ? message_decode_header(reply, error) : NULL;
    if (answered == NULL)
        return FALSE;
    if ((answered->type == T_REPLY || answered->type == T_EXCEPTION) &&
        answered->sequence == asked->sequence && g_str_equal(answered->method, asked->method))
        return TRUE;
    return FAIL(error, "its reply does not answer this call of %s", asked->method);
}

skep_status exchange_call(const Exchange *exchange, skep_bytes request, GBytes **reply,
                          GError **error)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)exchange->timeout_ms * 1000;
    g_autoptr(Message) asked = message_decode_header(request, error);
    if (asked == NULL || !send_request(exchange, request, deadline, error))
        return SKEP_UNAVAILABLE;
    g_autoptr(GBytes) answer = read_reply(exchange, deadline, error);
    if (answer == NULL || !exchange_check_reply(request, bytes_view(answer), error))
        return SKEP_UNKNOWN;
    *reply = g_steal_pointer(&answer);
    return SKEP_OK;
}

Message *exchange_ask(const Exchange *exchange, const char *method, Value *arguments,
                      GError **error)
{
    g_autoptr(Value) body = arguments;
    g_autoptr(GBytes) request =
        message_encode(&(Message){exchange->protocol, T_CALL, 0, (char *)method, body});
    g_autoptr(GBytes) bytes = NULL;
    if (exchange_call(exchange, bytes_view(request), &bytes, error) != SKEP_OK)
        return NULL;
    g_autoptr(Message) reply = message_decode(bytes_view(bytes), error);
    const Value *exception = reply != NULL ? reply_exception(reply) : NULL;
    if (exception == NULL)
        return g_steal_pointer(&reply);
    const char *why = value_field_text(exception, EXCEPTION_MESSAGE);
    g_set_error(error, COMMON_ERROR, COMMON_DENIED, "it refused %s: %s", method,
                why ?: "no reason given");
    return NULL;
}

static gboolean call(const Exchange *exchange, const char *method, Value *arguments, GError **error)
{
    g_autoptr(Message) reply = exchange_ask(exchange, method, arguments, error);
    return reply != NULL;
}

gboolean exchange_begin_session(const Exchange *exchange, const skep_session *session,
                                GError **error)
{
    if (session->user != NULL) {
        Value *groups = value_new_list(T_STRING);
        for (const char *const *group = session->groups; group != NULL && *group != NULL; group++)
            value_append(groups, value_new_string(*group));
        if (!call(exchange, "set_ugi", fields("sv", session->user, groups), error))
            return FALSE;
    }
    for (const char *const *setting = session->settings; setting && *setting; setting++) {
        const char *equals = strchrnul(*setting, '=');
        g_autofree char *key = g_strndup(*setting, equals - *setting);
        if (!call(exchange, "setMetaConf", fields("ss", key, *equals ? equals + 1 : ""), error))
            return FALSE;
    }
    return TRUE;
}
