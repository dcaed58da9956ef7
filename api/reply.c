/* Makes replies, and maps a command's status to an HTTP status. */
#include "api/reply.h"

#include "common/json.h"
#include "common/redact.h"

void reply_clear(Reply *reply)
{
    json_decref(g_steal_pointer(&reply->body));
    g_free(g_steal_pointer(&reply->document));
    g_free(g_steal_pointer(&reply->location));
    g_clear_pointer(&reply->stream, MHD_destroy_response);
}

Reply reply_ok(json_t *body)
{
    return (Reply){.status = MHD_HTTP_OK, .body = body};
}

Reply reply_error(guint status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *hidden = redact_text(message);
    return (Reply){.status = status, .body = json_error_answer(hidden)};
}

gboolean reply_failed(const Reply *reply)
{
    return reply->status >= MHD_HTTP_BAD_REQUEST;
}

static guint http_status(skep_status status)
{
    switch (status) {
    case SKEP_OK:
        return MHD_HTTP_OK;
    case SKEP_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case SKEP_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case SKEP_CONFLICT:
        return MHD_HTTP_CONFLICT;
    case SKEP_UNAVAILABLE:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_GATEWAY_TIMEOUT;
    }
}

Reply reply_from_command(const ApiCommands *commands, const char *command, const json_t *arguments)
{
    Reply reply = {0};
    reply.status = http_status(commands->run(commands->context, command, arguments, &reply.body));
    if (reply.status == MHD_HTTP_OK && json_object_get(reply.body, "waitingFor") != NULL)
        reply.status = MHD_HTTP_ACCEPTED;
    return reply;
}

Reply reply_keep_field(Reply reply, const char *field)
{
    if (reply_failed(&reply))
        return reply;
    json_auto_t *whole = reply.body;
    return reply_ok(json_pack("{sO}", field, json_object_get(whole, field)));
}

Reply reply_keep_item(Reply reply, const char *list, const char *key, const json_t *value,
                      const char *noun)
{
    if (reply_failed(&reply))
        return reply;
    json_auto_t *whole = reply.body;
    FOR_EACH_ITEM (item, json_object_get(whole, list))
        if (json_equal(json_object_get(item, key), value))
            return reply_ok(json_incref(item));
    return reply_error(MHD_HTTP_NOT_FOUND, "There is no %s '%s'", noun, json_string_value(value));
}
