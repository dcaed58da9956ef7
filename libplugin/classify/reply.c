/* Encodes the replies that Skep gives in a metastore's place, and reads exceptions. */
#include "classify/reply.h"

#include "classify/method.h"
#include "classify/outline.h"
#include "common/redact.h"
#include "hive/ids.h"

static Value *new_text(const char *text)
{
    g_autofree char *hidden = redact_text(text);
    g_autofree char *valid = g_utf8_make_valid(hidden, -1);
    return value_new_string(valid);
}

static Value *new_exception(const char *text)
{
    Value *exception = value_new_struct();
    value_set(exception, EXCEPTION_MESSAGE, new_text(text));
    return exception;
}

/* Takes `body`. */
static GBytes *encode_reply(const Message *request, ThriftMessageType type, Value *body)
{
    GBytes *reply = message_encode(
        &(Message){request->protocol, type, request->sequence, request->method, body});
    value_free(body);
    return reply;
}

GBytes *reply_with_field(const Message *request, int id, Value *field)
{
    Value *body = value_new_struct();
    value_set(body, id, field);
    return encode_reply(request, T_REPLY, body);
}

static GBytes *application_error(const Message *request, int type, const char *text)
{
    Value *exception = new_exception(text);
    value_set_i32(exception, EXCEPTION_TYPE, type);
    return encode_reply(request, T_EXCEPTION, exception);
}

GBytes *reply_internal_error(const Message *request, const char *text)
{
    return application_error(request, EXCEPTION_INTERNAL_ERROR, text != NULL ? text : "");
}

GBytes *reply_error(const Message *request, const char *text)
{
    int id = method_named(request->method)->meta_exception_id;
    if (id == 0)
        return reply_internal_error(request, text);
    return reply_with_field(request, id, new_exception(text));
}

GBytes *reply_text(const Message *request, const char *text)
{
    return reply_with_field(request, 0, new_text(text));
}

static Value *make_result(const Message *request, const Value *objects)
{
    switch (method_named(request->method)->returns) {
    case RETURNS_TRUE:
        return value_new_integer(T_BOOL, TRUE);
    case RETURNS_TRUE_IN_STRUCT:
        return fields("b", TRUE);
    case RETURNS_COUNT:
        return value_new_integer(T_I32, value_count(objects));
    case RETURNS_OBJECT:
        return value_copy(value_at(objects, 0));
    case RETURNS_OBJECTS:
        return value_copy(objects);
    case RETURNS_OBJECTS_IN_STRUCT:
        return fields("v", value_copy(objects));
    default:
        /* A caller that expects nothing skips it. */
        return g_str_has_suffix(request->method, "_req") ? value_new_struct() : NULL;
    }
}

GBytes *reply_success(const Message *request, const Value *objects)
{
    return reply_with_field(request, 0, make_result(request, objects));
}

GBytes *reply_unknown_method(const Message *request)
{
    g_autofree char *text = g_strdup_printf("Invalid method name: '%s'", request->method);
    return application_error(request, EXCEPTION_UNKNOWN_METHOD, text);
}

const Value *reply_exception(const Message *reply)
{
    if (reply->type != T_REPLY)
        return reply->body;
    const Value *first = value_at(reply->body, 0);
    return first != NULL && first->id != 0 ? first : NULL;
}

gboolean reply_lacks_method(const Message *reply)
{
    return reply->type == T_EXCEPTION &&
           value_field_integer(reply->body, EXCEPTION_TYPE) == EXCEPTION_UNKNOWN_METHOD;
}

gboolean reply_is_result(skep_bytes reply)
{
    g_autoptr(Message) decoded = message_outline(reply, NULL);
    return decoded != NULL && reply_exception(decoded) == NULL;
}
