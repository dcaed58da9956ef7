/* Encodes a call, sends it through the connector, and turns its reply into a result or error. */
#include "metastore/rpc.h"

#include <string.h>

#include "classify/reply.h"
#include "hive/ids.h"
#include "interpret/interpreter.h"

enum { MAX_EXCEPTION_TEXT = 500 };

typedef enum { CALL_READ, CALL_WRITE } CallKind;

static GBytes *exchange(Metastore *metastore, const skep_session *session, CallKind kind,
                        GBytes *request, GError **error)
{
    static const skep_session OWN = {.size = sizeof OWN};
    guint32 timeout_ms =
        kind == CALL_WRITE ? metastore->write_timeout_ms : metastore->read_timeout_ms;
    GError *problem = NULL;
    HostResult result = {&problem, SKEP_UNAVAILABLE, SKEP_UNKNOWN, NULL};
    metastore->connector->call(metastore->connector->context, session != NULL ? session : &OWN,
                               bytes_view(request), timeout_ms, host_result_take, &result);
    metastore->unanswered = result.bytes == NULL ? g_bytes_hash(request) | 1 : 0;
    if (problem != NULL) {
        metastore->has_late_call |= kind == CALL_WRITE && error_status(problem) == SKEP_UNKNOWN;
        g_propagate_error(error, problem);
    }
    return result.bytes;
}

/* Takes `arguments`. */
static Message *call(Metastore *metastore, const skep_session *session, CallKind kind,
                     const char *method, Value *arguments, GError **error)
{
    g_autoptr(Value) body = arguments;
    g_autoptr(GBytes) request =
        message_encode(&(Message){metastore->connector->protocol, T_CALL, 0, (char *)method, body});
    g_autoptr(GBytes) bytes = exchange(metastore, session, kind, request, error);
    if (bytes == NULL)
        return NULL;
    Message *reply = message_decode(bytes_view(bytes), NULL);
    if (reply == NULL) {
        metastore->has_late_call |= kind == CALL_WRITE;
        error_set(error, SKEP_UNKNOWN, "the metastore's reply to %s is malformed", method);
    }
    return reply;
}

/* Hive 4 puts its database's own words after a statement, which may be long. */
static gboolean report_exception(const char *method, const Value *exception, GError **error)
{
    const char *text = value_field_text(exception, EXCEPTION_MESSAGE) ?: "it gave no reason";
    const char *cause = strstr(text, "\nRoot cause: ");
    int length = cause != NULL ? (int)MIN(cause - text, MAX_EXCEPTION_TEXT) : MAX_EXCEPTION_TEXT;
    return error_set(error, SKEP_CONFLICT, "the metastore refused %s: %.*s%.*s", method, length,
                     text, MAX_EXCEPTION_TEXT, cause != NULL ? cause : "");
}

/* Hive also says "no such database" when its own database fails, as "name: cause". */
static gboolean is_disguised_fault(const char *method, const Value *exception)
{
    const char *text = value_field_text(exception, EXCEPTION_MESSAGE);
    return g_str_has_prefix(method, "get_database") && text != NULL && strstr(text, ": ") != NULL &&
           strstr(text, "no database named") == NULL;
}

static gboolean take_result(Message *reply, const char *method, int absent_id, Value **result,
                            GError **error)
{
    const Value *exception = reply_exception(reply);
    if (exception != NULL)
        return (absent_id != 0 && exception->id == absent_id &&
                !is_disguised_fault(method, exception)) ||
               report_exception(method, exception, error);
    *result = value_steal(reply->body, 0);
    return *result != NULL ||
           error_set(error, SKEP_CONFLICT, "the metastore's reply to %s has no result", method);
}

gboolean rpc_find(Metastore *metastore, const char *method, Value *arguments, int absent_id,
                  Value **result, GError **error)
{
    *result = NULL;
    g_autoptr(Message) reply = call(metastore, NULL, CALL_READ, method, arguments, error);
    return reply != NULL && take_result(reply, method, absent_id, result, error);
}

Value *rpc_read(Metastore *metastore, const char *method, Value *arguments, GError **error)
{
    Value *result = NULL;
    rpc_find(metastore, method, arguments, 0, &result, error);
    return result;
}

gboolean rpc_find_if(Metastore *metastore, Capability capability, const char *method,
                     Value *arguments, int absent_id, Value **result, GError **error)
{
    *result = NULL;
    g_autoptr(Value) body = arguments;
    if (capabilities_lack(metastore->capabilities, capability))
        return TRUE;
    g_autoptr(Message) reply =
        call(metastore, NULL, CALL_READ, method, g_steal_pointer(&body), error);
    if (reply == NULL)
        return FALSE;
    capabilities_settle(&metastore->capabilities, capability, !reply_lacks_method(reply));
    return reply_lacks_method(reply) || take_result(reply, method, absent_id, result, error);
}

Value *rpc_read_wrapped(Metastore *metastore, const char *method, Value *request, GError **error)
{
    g_autoptr(Value) response = rpc_read(metastore, method, fields("v", request), error);
    return response != NULL ? value_steal(response, 1) ?: value_new_list(T_STRUCT) : NULL;
}

gboolean rpc_write_as(Metastore *metastore, const skep_session *session, const char *method,
                      Value *arguments, GError **error)
{
    g_autoptr(Message) reply = call(metastore, session, CALL_WRITE, method, arguments, error);
    if (reply == NULL)
        return FALSE;
    const Value *exception = reply_exception(reply);
    return exception == NULL || report_exception(method, exception, error);
}

gboolean rpc_write(Metastore *metastore, const char *method, Value *arguments, GError **error)
{
    return rpc_write_as(metastore, NULL, method, arguments, error);
}

gboolean rpc_takes_setting(Metastore *metastore, const char *name, gboolean *takes, GError **error)
{
    g_autoptr(Message) reply =
        call(metastore, NULL, CALL_READ, "getMetaConf", fields("s", name), error);
    *takes = reply != NULL && reply_exception(reply) == NULL;
    return reply != NULL;
}

GBytes *metastore_forward(Metastore *metastore, const skep_session *session, GBytes *request,
                          const Request *decoded, GError **error)
{
    g_autoptr(Interpreter) interpreter = interpreter_new(metastore->capabilities);
    skep_move move = interpreter_begin_decoded(interpreter, bytes_view(request), decoded);
    g_autoptr(GBytes) reply = NULL;
    for (;;) {
        g_autoptr(GBytes) bytes = g_bytes_new_take((gpointer)move.bytes.data, move.bytes.size);
        if (move.kind == SKEP_MOVE_ANSWER)
            return g_steal_pointer(&bytes);
        if (move.kind == SKEP_MOVE_RELAY)
            return move_relay(&move, reply);
        g_clear_pointer(&reply, g_bytes_unref);
        reply =
            exchange(metastore, session, CALL_WRITE, move.bytes.size > 0 ? bytes : request, error);
        if (reply == NULL)
            return NULL;
        move = interpreter_take_reply(interpreter, bytes_view(request), bytes_view(reply), TRUE);
    }
}

static Value *context_with(const char *key)
{
    Value *properties = value_new_map(T_STRING, T_STRING);
    value_put_text(properties, key, "true");
    return fields("v", properties);
}

Value *context_keeping_statistics(void)
{
    return context_with("DO_NOT_UPDATE_STATS");
}

Value *context_for_drop(DropFlags flags)
{
    return (flags & DROP_PURGE) != 0 ? context_with("ifPurge") : NULL;
}
