/* The state machine that decides what to send next for one call. */
#include "interpret/interpreter.h"

#include <string.h>

#include "classify/outline.h"
#include "classify/reply.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "interpret/splice.h"
#include "wire/header.h"

#define DEFAULT_PREFIX "@" DEFAULT_CATALOG "#"
#define PROBE "get_catalogs"

typedef struct {
    const char *method;
    const char *up;
    const char *down;
} Renumbering;

static const Renumbering RENUMBERINGS[] = {
#define EXCEPTIONS(method, up, down) {#method, up, down},
#include "rules/dialects.def"
};

struct skep_interpreter {
    Capabilities capabilities; /* Of the metastore. */
    guint64 lacks;             /* A bit for each fallback_number. */

    /* Of the request that was last sent. */
    gboolean is_probe;
    const Fallback *row;
    gboolean has_newer_caller;
};

static const Renumbering *find_renumbering(skep_bytes method)
{
    for (guint i = 0; i < G_N_ELEMENTS(RENUMBERINGS); i++) {
        if (bytes_are_text(method, RENUMBERINGS[i].method))
            return &RENUMBERINGS[i];
    }
    return NULL;
}

static gboolean may_name_default_catalog(skep_bytes request)
{
    return memmem(request.data, MIN(request.size, SKEP_REQUEST_START_BYTES), DEFAULT_PREFIX,
                  strlen(DEFAULT_PREFIX)) != NULL;
}

gboolean request_needs_interpreter(skep_bytes start)
{
    skep_bytes method;
    return header_find_method(start, &method) == SKEP_SCAN_DONE &&
           (method_find(method)->kind == SKEP_KIND_WRITE || fallback_number(method) >= 0 ||
            find_renumbering(method) != NULL || may_name_default_catalog(start));
}

Interpreter *interpreter_new(Capabilities capabilities)
{
    Interpreter *interpreter = g_new0(Interpreter, 1);
    interpreter->capabilities = capabilities;
    return interpreter;
}

void interpreter_free(Interpreter *interpreter)
{
    g_free(interpreter);
}

static gboolean has_catalogs(const Interpreter *interpreter)
{
    return capabilities_have(interpreter->capabilities, CAN_NAME_CATALOGS);
}

static gboolean lacks_catalogs(const Interpreter *interpreter)
{
    return capabilities_lack(interpreter->capabilities, CAN_NAME_CATALOGS);
}

/* Takes `message`. */
static skep_move move_with(skep_move_kind kind, GBytes *message)
{
    skep_move move = {.kind = kind};
    move.bytes.data = g_bytes_unref_to_data(message, &move.bytes.size);
    return move;
}

/* ---- Requests ---- */

static guint64 bit_of(skep_bytes method)
{
    int number = fallback_number(method);
    return number >= 0 ? G_GUINT64_CONSTANT(1) << number : 0;
}

static gboolean has_default_prefix(const Value *argument)
{
    return value_text(argument) != NULL && g_str_has_prefix(value_text(argument), DEFAULT_PREFIX);
}

static gboolean has_any_default_prefix(const Value *arguments)
{
    for (guint i = 0; i < value_count(arguments); i++) {
        if (has_default_prefix(value_at(arguments, i)))
            return TRUE;
    }
    return FALSE;
}

/* Hive 2 would take them for part of the name. The prefix alone is null, and "!" is empty. */
static void remove_default_prefixes(Value *arguments)
{
    for (guint i = value_count(arguments); i-- > 0;) {
        const Value *argument = value_at(arguments, i);
        if (!has_default_prefix(argument))
            continue;
        const char *name = name_without_catalog(value_text(argument));
        value_set_text(arguments, argument->id,
                       name[0] == '\0'          ? NULL
                       : strcmp(name, "!") == 0 ? ""
                                                : name);
    }
}

/* What Hive 2 would pass over in silence, and so do something else than was asked; or NULL. */
static const char *find_newer_demand(const Request *request)
{
    if (request->names_other_catalog)
        return "catalogs";
    return request_has_newer_constraints(request) ? "constraints other than keys" : NULL;
}

static skep_move send_probe(Interpreter *interpreter, const Message *request)
{
    g_autoptr(Value) none = value_new_struct();
    Message probe = {request->protocol, T_CALL, request->sequence, (char *)PROBE, none};
    interpreter->is_probe = TRUE;
    return move_with(SKEP_MOVE_SEND, message_encode(&probe));
}

static skep_move refuse(const Message *request, const char *demand)
{
    g_autofree char *text = g_strconcat("Skep: the call failed and changed nothing: this zone's "
                                        "metastore is Hive 2, which has no ",
                                        demand, NULL);
    return move_with(SKEP_MOVE_ANSWER, reply_error(request, text));
}

static skep_move plan(Interpreter *interpreter, Request *request, gboolean is_lacking)
{
    Message *message = request->message;
    const Fallback *row = interpreter->row = is_lacking ? fallback_choose(message) : NULL;
    if (row != NULL && row->other == NULL)
        return move_with(SKEP_MOVE_ANSWER, fallback_empty_reply(row, message));
    const char *demand = find_newer_demand(request);
    if (demand != NULL && lacks_catalogs(interpreter))
        return refuse(message, demand);
    if (row != NULL)
        fallback_rewrite(row, message);

    gboolean is_prefixed = has_any_default_prefix(message->body);
    interpreter->has_newer_caller =
        is_prefixed || (row != NULL && find_renumbering(bytes_of_text(row->other)) != NULL);
    if (!has_catalogs(interpreter) && !lacks_catalogs(interpreter) &&
        (interpreter->has_newer_caller || demand != NULL))
        return send_probe(interpreter, message);
    if (is_prefixed && lacks_catalogs(interpreter))
        remove_default_prefixes(message->body);
    else if (row == NULL)
        return (skep_move){.kind = SKEP_MOVE_SEND};
    return move_with(SKEP_MOVE_SEND, message_encode(message));
}

skep_move interpreter_begin_decoded(Interpreter *interpreter, skep_bytes request,
                                    const Request *decoded)
{
    *interpreter =
        (Interpreter){.capabilities = interpreter->capabilities, .lacks = interpreter->lacks};
    skep_bytes method = {0};
    header_find_method(request, &method);
    gboolean is_lacking = (interpreter->lacks & bit_of(method)) != 0;
    gboolean is_prefixed = may_name_default_catalog(request);
    gboolean suits_any = decoded != NULL && find_newer_demand(decoded) == NULL &&
                         !has_any_default_prefix(decoded->message->body);
    gboolean may_be_too_new =
        !has_catalogs(interpreter) &&
        (is_prefixed || (method_find(method)->kind == SKEP_KIND_WRITE && !suits_any));
    interpreter->has_newer_caller = is_prefixed;
    g_autoptr(Request) parsed = is_lacking || may_be_too_new ? request_parse(request, NULL) : NULL;
    return parsed != NULL ? plan(interpreter, parsed, is_lacking)
                          : (skep_move){.kind = SKEP_MOVE_SEND};
}

skep_move interpreter_begin(Interpreter *interpreter, skep_bytes request)
{
    g_autoptr(Request) outline = request.size >= OUTLINE_FROM_BYTES && !has_catalogs(interpreter)
                                     ? request_outline(request, NULL)
                                     : NULL;
    return interpreter_begin_decoded(interpreter, request, outline);
}

/* ---- Replies ---- */

static int changed_id(const char *changes, int id)
{
    for (const char *at = changes; at != NULL && (at = strchr(at, '>')) != NULL; at++) {
        if (g_ascii_digit_value(at[-1]) == id)
            return g_ascii_digit_value(at[1]);
    }
    return id;
}

static int id_for_caller(const Interpreter *interpreter, const char *method, int id)
{
    const Renumbering *renumbering = find_renumbering(bytes_of_text(method));
    if (renumbering != NULL && interpreter->has_newer_caller && lacks_catalogs(interpreter))
        id = changed_id(renumbering->up, id);
    /* Hive 3's clients name their catalog, and know the ids that Hive 3 changed. */
    else if (renumbering != NULL && (!interpreter->has_newer_caller || renumbering->up[0] == '\0'))
        id = changed_id(renumbering->down, id);
    return interpreter->row != NULL ? changed_id(interpreter->row->exceptions, id) : id;
}

static skep_move answer_with_exception(const Interpreter *interpreter, Message *reply)
{
    const Value *declared = reply->type == T_REPLY ? reply_exception(reply) : NULL;
    int id = declared != NULL ? id_for_caller(interpreter, reply->method, declared->id) : 0;
    if (interpreter->row == NULL && (declared == NULL || id == declared->id))
        return (skep_move){.kind = SKEP_MOVE_RELAY};
    Message renamed = *reply;
    if (interpreter->row != NULL)
        renamed.method = (char *)interpreter->row->method;
    if (declared != NULL && id == 0)
        return move_with(
            SKEP_MOVE_ANSWER,
            reply_internal_error(&renamed, value_field_text(declared, EXCEPTION_MESSAGE)));
    if (declared != NULL)
        value_set(reply->body, id, value_steal(reply->body, declared->id));
    return move_with(SKEP_MOVE_ANSWER, message_encode(&renamed));
}

static skep_move take_exception(Interpreter *interpreter, skep_bytes request, skep_bytes bytes)
{
    g_autoptr(Message) reply = message_decode(bytes, NULL);
    if (reply == NULL)
        return (skep_move){.kind = SKEP_MOVE_RELAY};
    guint64 bit = bit_of(bytes_of_text(reply->method));
    if (!fallback_is_needed(reply) || interpreter->row != NULL || (bit & ~interpreter->lacks) == 0)
        return answer_with_exception(interpreter, reply);
    /* The metastore did nothing, so even a write can be sent again. */
    interpreter->lacks |= bit;
    return interpreter_begin(interpreter, request);
}

static skep_move take_probe_reply(Interpreter *interpreter, skep_bytes request, skep_bytes bytes)
{
    g_autoptr(Message) reply = message_decode(bytes, NULL);
    capabilities_settle(&interpreter->capabilities, CAN_NAME_CATALOGS,
                        reply == NULL || !reply_lacks_method(reply));
    return interpreter_begin(interpreter, request);
}

static skep_move take_argument(Interpreter *interpreter, skep_bytes request, skep_bytes bytes)
{
    g_autoptr(Message) reply = message_decode(bytes, NULL);
    g_autoptr(Message) completed = message_decode(request, NULL);
    fallback_complete(g_steal_pointer(&interpreter->row), completed,
                      reply != NULL ? value_steal(reply->body, 0) : NULL);
    return move_with(SKEP_MOVE_SEND, message_encode(completed));
}

skep_move interpreter_take_reply(Interpreter *interpreter, skep_bytes request, skep_bytes reply,
                                 gboolean is_whole)
{
    gboolean is_result = !interpreter->is_probe && reply_kind(reply) == REPLY_RESULT;
    if (is_result && interpreter->row != NULL && interpreter->row->result_into != NULL)
        return is_whole ? take_argument(interpreter, request, reply)
                        : (skep_move){.kind = SKEP_MOVE_WAIT};
    if (is_result) {
        skep_move move = interpreter->row != NULL ? splice_result(interpreter->row, reply)
                                                  : (skep_move){.kind = SKEP_MOVE_RELAY};
        if (move.kind == SKEP_MOVE_RELAY)
            return move;
    }
    if (!is_whole)
        return (skep_move){.kind = SKEP_MOVE_WAIT};
    return (interpreter->is_probe ? take_probe_reply : take_exception)(interpreter, request, reply);
}

GBytes *move_relay(const skep_move *move, GBytes *reply)
{
    if (move->skipped == 0)
        return g_bytes_ref(reply);
    skep_bytes given = bytes_view(reply);
    GByteArray *relayed = g_byte_array_new();
    g_byte_array_append(relayed, move->bytes.data, move->bytes.size);
    g_byte_array_append(relayed, (const guint8 *)given.data + move->skipped,
                        given.size - move->skipped - (move->stops < 0));
    g_byte_array_append(relayed, &(guint8){T_STOP}, move->stops > 0);
    return g_byte_array_free_to_bytes(relayed);
}
