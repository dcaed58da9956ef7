/* Converts, answers and classifies Thrift messages for a host or a proxy. */
#include "abi/functions.h"

#include <string.h>

#include "abi/boundary.h"
#include "classify/lookup.h"
#include "classify/outline.h"
#include "classify/reply.h"
#include "classify/route.h"
#include "hive/ids.h"
#include "notify/event_batch.h"

skep_status abi_message_convert(skep_bytes message, skep_protocol protocol, skep_bytes *converted,
                                char **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Message) decoded = message_decode(message, &problem);
    *converted = (skep_bytes){0};
    if (decoded == NULL)
        return boundary_error(problem, error);
    decoded->protocol = protocol;
    *converted = boundary_bytes(message_encode(decoded));
    return SKEP_OK;
}

static skep_status make_reply(GBytes *(*make)(const Message *request, const char *text),
                              skep_bytes request, const char *text, skep_bytes *reply)
{
    g_autoptr(Message) header = message_decode_header(request, NULL);
    *reply = header != NULL ? boundary_bytes(make(header, text)) : (skep_bytes){0};
    return header != NULL ? SKEP_OK : SKEP_INVALID;
}

skep_status abi_error_reply(skep_bytes request, const char *text, skep_bytes *reply)
{
    return make_reply(reply_error, request, text, reply);
}

skep_status abi_text_reply(skep_bytes request, const char *text, skep_bytes *reply)
{
    return make_reply(reply_text, request, text, reply);
}

char *abi_reply_error_text(skep_bytes reply)
{
    g_autoptr(Message) decoded = message_outline(reply, NULL);
    const Value *exception = decoded != NULL ? reply_exception(decoded) : NULL;
    return g_strdup(value_field_text(exception, EXCEPTION_MESSAGE));
}

int abi_reply_needs_host(skep_bytes request, skep_bytes reply)
{
    g_autoptr(Request) lookup = request_parse(request, NULL);
    g_autoptr(Value) missing = lookup != NULL ? lookup_find_missing(lookup, reply) : NULL;
    return value_count(missing) > 0;
}

enum { NO_FIELD = -1, RESULT = 0, FIRST_ARGUMENT = 1 };

static int token_field(const Message *message)
{
    if (message == NULL || method_named(message->method)->kind != SKEP_KIND_TOKEN)
        return NO_FIELD;
    if (g_str_equal(message->method, METHOD_GET_TOKEN))
        return message->type == T_REPLY ? RESULT : NO_FIELD;
    return message->type == T_CALL ? FIRST_ARGUMENT : NO_FIELD;
}

char *abi_message_token(skep_bytes message)
{
    g_autoptr(Message) decoded = message_decode(message, NULL);
    int field = token_field(decoded);
    return field == NO_FIELD ? NULL : g_strdup(value_field_text(decoded->body, field));
}

skep_status abi_message_with_token(skep_bytes message, const char *token, skep_bytes *changed)
{
    g_autoptr(Message) decoded = message_decode(message, NULL);
    int field = token_field(decoded);
    *changed = (skep_bytes){0};
    if (field == NO_FIELD)
        return SKEP_INVALID;
    value_set_text(decoded->body, field, token);
    *changed = boundary_bytes(message_encode(decoded));
    return SKEP_OK;
}

typedef struct {
    skep_call public;
    GPtrArray *memory; /* Every block that `public` points into. */
} Call;

static void *keep(Call *call, const void *block)
{
    g_ptr_array_add(call->memory, (gpointer)block);
    return (void *)block;
}

static void add_names(Call *call, const GPtrArray *named_objects, GPtrArray *names,
                      GHashTable *seen)
{
    FOR_EACH (const NamedObject, named, named_objects) {
        if (!g_hash_table_add(seen, g_strjoin("\n", named->database, named->name, NULL)))
            continue;
        skep_name name = {sizeof name, named->kind, keep(call, g_strdup(named->database)),
                          keep(call, g_strdup(named->name))};
        g_ptr_array_add(names, keep(call, g_memdup2(&name, sizeof name)));
    }
}

/* Takes `array`, and ends it with a NULL. */
static void *keep_list(Call *call, GPtrArray *array)
{
    g_ptr_array_add(array, NULL);
    return keep(call, g_ptr_array_free(array, FALSE));
}

static void describe_names(Call *call, const Request *request)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *names = g_ptr_array_new();
    add_names(call, request->subjects, names, seen);
    add_names(call, request->others, names, seen);
    call->public.names = keep_list(call, names);
}

static void describe_session(Call *call, const Message *message)
{
    const char *first = value_field_text(message->body, 1);
    const char *second = value_field_text(message->body, 2);
    if (strcmp(message->method, METHOD_SET_UGI) == 0) {
        GPtrArray *groups = value_dup_strings(value_field(message->body, 2));
        FOR_EACH (char, group, groups)
            keep(call, group);
        call->public.user = keep(call, g_strdup(first));
        call->public.groups = keep_list(call, groups);
    } else if (first != NULL && second != NULL) {
        call->public.setting = keep(call, g_strconcat(first, "=", second, NULL));
    }
}

/* Takes `reply`. */
static void keep_reply(Call *call, GBytes *reply)
{
    call->public.reply = boundary_bytes(reply);
    keep(call, call->public.reply.data);
}

static void describe_events(Call *call, const Request *request, const char *zone)
{
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_request(batch, request, zone);
    call->public.events = keep(call, event_batch_to_json(batch));
}

skep_status abi_classify(const skep_rules *rules, const char *zone, uint32_t flags,
                         skep_bytes request, const skep_call **call, char **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Request) parsed = request_outline(request, &problem);
    *call = NULL;
    if (parsed == NULL)
        return boundary_error(problem, error);

    Call *made = g_new0(Call, 1);
    made->memory = g_ptr_array_new_with_free_func(g_free);
    char *reason = NULL;
    made->public.size = sizeof made->public;
    made->public.method = keep(made, g_strdup(parsed->message->method));
    made->public.kind = parsed->method->kind;
    made->public.route = route_request(parsed, rules, zone, flags, &reason);
    made->public.reason = keep(made, reason);
    made->public.may_need_host = route_may_need_host(parsed, rules, zone);
    describe_names(made, parsed);
    if (made->public.kind == SKEP_KIND_SESSION)
        describe_session(made, parsed->message);
    made->public.asked_setting =
        keep(made, g_strdup(value_text(request_value(parsed, parsed->method->asked_setting))));
    if (made->public.route == SKEP_ROUTE_REFUSE)
        keep_reply(made, made->public.kind == SKEP_KIND_UNKNOWN
                             ? reply_unknown_method(parsed->message)
                             : reply_error(parsed->message, reason));
    else if (g_str_equal(made->public.method, METHOD_CANCEL_TOKEN))
        keep_reply(made, reply_success(parsed->message, NULL));
    if (made->public.route == SKEP_ROUTE_METASTORE && (flags & SKEP_DESCRIBE_EVENTS) != 0)
        describe_events(made, parsed, zone);
    *call = &made->public;
    return SKEP_OK;
}

void abi_call_free(const skep_call *call)
{
    if (call == NULL)
        return;
    g_ptr_array_unref(((const Call *)call)->memory);
    g_free((gpointer)call);
}
