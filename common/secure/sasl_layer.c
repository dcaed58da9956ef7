/* Runs a mechanism's handshake, and then frames the data. */
#include "common/secure/sasl_layer.h"

#include "common/bytes.h"
#include "common/error.h"

enum { STATUS_START = 1, STATUS_OK, STATUS_BAD, STATUS_ERROR, STATUS_COMPLETE };

enum {
    MESSAGE_HEAD_BYTES = 1 + FRAME_LENGTH_BYTES,
    MAX_MESSAGE_BYTES = 64 << 10, /* Active Directory's largest ticket fits. */
    MAX_SENT_BYTES = 1 << 20,     /* In one frame. */
    MAX_QUOTED_BYTES = 200,
};

typedef enum { PHASE_NEW, PHASE_HANDSHAKE, PHASE_AUTHORIZING, PHASE_READY, PHASE_FAILED } Phase;

struct SaslLayer {
    Phase phase;
    Mechanism *mechanism;
    SaslChooseFn choose; /* NULL at a client. */
    void *context;
    guint32 max_frame_bytes;

    GByteArray *held;         /* The start of a message or frame. */
    guint32 passing;          /* What is left of a frame that is not wrapped, and so is not held. */
    GByteArray *last_message; /* What a server says last, once it admits the client. */
};

static skep_bytes take(skep_bytes *input, gsize most)
{
    skep_bytes taken = {input->data, MIN(input->size, most)};
    *input = (skep_bytes){(const char *)input->data + taken.size, input->size - taken.size};
    return taken;
}

/* Whether `held` now has at least `size` bytes. */
static gboolean fill(SaslLayer *layer, skep_bytes *input, gsize size)
{
    skep_bytes more = take(input, size - MIN(size, layer->held->len));
    return g_byte_array_append(layer->held, more.data, (guint)more.size)->len >= size;
}

static GByteArray *take_held(SaslLayer *layer)
{
    GByteArray *held = layer->held;
    layer->held = g_byte_array_new();
    return held;
}

/* ---- The handshake ---- */

static void append_message(GByteArray *wire, guint8 status, skep_bytes payload)
{
    frame_append(g_byte_array_append(wire, &status, 1), payload);
}

static gboolean step_client(SaslLayer *layer, guint8 status, skep_bytes payload, GByteArray *wire,
                            GError **error)
{
    Mechanism *mechanism = layer->mechanism;
    g_autoptr(GByteArray) answer = g_byte_array_new();
    if (!mechanism->complete && !mechanism->step(mechanism, payload, answer, error))
        return FALSE;
    if (status != STATUS_COMPLETE)
        append_message(wire, mechanism->complete ? STATUS_COMPLETE : STATUS_OK,
                       bytes_of_array(answer));
    else if (mechanism->complete)
        layer->phase = PHASE_READY;
    else
        return FAIL(error, "it ended the SASL handshake before it had proved who it is");
    return TRUE;
}

static gboolean step_server(SaslLayer *layer, skep_bytes payload, GByteArray *wire, GError **error)
{
    g_autoptr(GByteArray) answer = g_byte_array_new();
    if (!layer->mechanism->step(layer->mechanism, payload, answer, error))
        return FALSE;
    if (layer->mechanism->complete) {
        layer->last_message = g_steal_pointer(&answer);
        layer->phase = PHASE_AUTHORIZING;
    } else {
        append_message(wire, STATUS_OK, bytes_of_array(answer));
    }
    return TRUE;
}

static gboolean handle_message(SaslLayer *layer, guint8 status, skep_bytes payload,
                               GByteArray *wire, GError **error)
{
    g_autofree char *text = g_strndup(payload.data, MIN(payload.size, MAX_QUOTED_BYTES));
    if (status == STATUS_BAD || status == STATUS_ERROR) {
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        return FAIL(error, "it refused the login: %s", valid);
    }
    if ((status == STATUS_START) != (layer->mechanism == NULL))
        return FAIL(error, "a SASL message came out of turn");
    if (status == STATUS_START)
        return (layer->mechanism = layer->choose(layer->context, text, error)) != NULL;
    return layer->choose != NULL ? step_server(layer, payload, wire, error)
                                 : step_client(layer, status, payload, wire, error);
}

static gboolean receive_message(SaslLayer *layer, skep_bytes *input, GByteArray *wire,
                                GError **error)
{
    gboolean has_head = fill(layer, input, MESSAGE_HEAD_BYTES);
    guint8 status = layer->held->data[0];
    if (status < STATUS_START || status > STATUS_COMPLETE)
        return FAIL(error, "SASL is required here, and the peer does not speak it");
    guint32 length = has_head ? frame_length(layer->held->data + 1) : 0;
    if (length > MAX_MESSAGE_BYTES)
        return FAIL(error, "a SASL handshake message is larger than %d bytes", MAX_MESSAGE_BYTES);
    if (!fill(layer, input, MESSAGE_HEAD_BYTES + length))
        return TRUE;
    g_autoptr(GByteArray) message = take_held(layer);
    return handle_message(layer, status, (skep_bytes){message->data + MESSAGE_HEAD_BYTES, length},
                          wire, error);
}

static gboolean start_client(SaslLayer *layer, GByteArray *wire, GError **error)
{
    const char *name = layer->mechanism->name;
    layer->phase = PHASE_HANDSHAKE;
    append_message(wire, STATUS_START, (skep_bytes){name, strlen(name)});
    return step_client(layer, STATUS_OK, (skep_bytes){0}, wire, error);
}

const Mechanism *sasl_layer_pending_client(const SaslLayer *layer)
{
    return layer->phase == PHASE_AUTHORIZING ? layer->mechanism : NULL;
}

void sasl_layer_finish_login(SaslLayer *layer, const char *refusal, GByteArray *wire)
{
    if (refusal == NULL && layer->phase == PHASE_AUTHORIZING) {
        append_message(wire, STATUS_COMPLETE, bytes_of_array(layer->last_message));
        layer->phase = PHASE_READY;
    } else if (refusal != NULL && layer->phase < PHASE_READY) {
        g_autofree char *text = g_strconcat("Skep: ", refusal, NULL);
        append_message(wire, STATUS_BAD, (skep_bytes){text, strlen(text)});
        layer->phase = PHASE_FAILED;
    }
}

/* ---- Frames ---- */

static gboolean wraps(const SaslLayer *layer)
{
    return layer->mechanism->protection != SKEP_PROTECTION_AUTHENTICATION;
}

static gboolean receive_frame(SaslLayer *layer, skep_bytes *input, GByteArray *clear,
                              GError **error)
{
    if (layer->passing > 0) {
        skep_bytes part = take(input, layer->passing);
        layer->passing -= (guint32)part.size;
        g_byte_array_append(clear, part.data, (guint)part.size);
        return TRUE;
    }
    if (!fill(layer, input, FRAME_LENGTH_BYTES))
        return TRUE;
    guint32 length = frame_length(layer->held->data);
    if (!wraps(layer)) {
        layer->passing = length;
        g_byte_array_set_size(layer->held, 0);
        return TRUE;
    }
    if (length > layer->max_frame_bytes)
        return FAIL(error, "a SASL frame of %u bytes is past the limit of %u", length,
                    layer->max_frame_bytes);
    if (!fill(layer, input, FRAME_LENGTH_BYTES + (gsize)length))
        return TRUE;
    g_autoptr(GByteArray) frame = take_held(layer);
    return layer->mechanism->unwrap(layer->mechanism, bytes_of_array(frame), clear, error);
}

gboolean sasl_layer_send(SaslLayer *layer, skep_bytes clear, GByteArray *wire, GError **error)
{
    if (layer->phase != PHASE_READY)
        return FAIL(error, "the SASL handshake has not succeeded");
    Mechanism *mechanism = layer->mechanism;
    gsize most = wraps(layer) ? MIN(mechanism->max_wrap_bytes, MAX_SENT_BYTES) : MAX_SENT_BYTES;
    while (clear.size > 0) {
        if (!wraps(layer))
            frame_append(wire, take(&clear, most));
        else if (!mechanism->wrap(mechanism, take(&clear, most), wire, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean receive_some(SaslLayer *layer, skep_bytes *input, GByteArray *clear,
                             GByteArray *wire, GError **error)
{
    if (layer->phase == PHASE_READY)
        return receive_frame(layer, input, clear, error);
    if (layer->phase == PHASE_HANDSHAKE)
        return receive_message(layer, input, wire, error);
    return FAIL(error, "it sent data before the SASL handshake had succeeded");
}

gboolean sasl_layer_receive(SaslLayer *layer, skep_bytes input, GByteArray *clear, GByteArray *wire,
                            GError **error)
{
    g_autoptr(GError) problem = NULL;
    gboolean ok = layer->phase != PHASE_NEW || start_client(layer, wire, &problem);
    while (ok && input.size > 0)
        ok = receive_some(layer, &input, clear, wire, &problem);
    if (ok)
        return TRUE;
    if (layer->choose != NULL)
        sasl_layer_finish_login(layer, problem->message, wire);
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

gboolean sasl_layer_is_ready(const SaslLayer *layer)
{
    return layer->phase == PHASE_READY;
}

gboolean sasl_layer_has_grown_buffer(const SaslLayer *layer)
{
    return layer->mechanism != NULL && layer->mechanism->has_grown_buffer;
}

gsize sasl_layer_held(const SaslLayer *layer)
{
    return layer->held->len;
}

SaslLayer *sasl_layer_new_client(Mechanism *mechanism, guint32 max_frame_bytes)
{
    SaslLayer *layer = g_new(SaslLayer, 1);
    *layer = (SaslLayer){PHASE_NEW, mechanism, .max_frame_bytes = max_frame_bytes,
                         .held = g_byte_array_new()};
    return layer;
}

SaslLayer *sasl_layer_new_server(SaslChooseFn choose, void *context, guint32 max_frame_bytes)
{
    SaslLayer *layer = sasl_layer_new_client(NULL, max_frame_bytes);
    layer->phase = PHASE_HANDSHAKE;
    layer->choose = choose;
    layer->context = context;
    return layer;
}

void sasl_layer_free(SaslLayer *layer)
{
    if (layer == NULL)
        return;
    mechanism_free(layer->mechanism);
    g_byte_array_unref(layer->held);
    g_clear_pointer(&layer->last_message, g_byte_array_unref);
    g_free(layer);
}
