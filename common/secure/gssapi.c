/* The steps of the GSSAPI handshake, and the wrapping of its frames. */
#include "common/secure/gssapi.h"

#include "common/error.h"

/* The last two messages hold a bit for each protection, and then a size. */
enum { OFFER_BYTES = 4, ALL_PROTECTIONS = 7, MAX_OFFERED_SIZE = 0xffffff };

typedef enum { STAGE_CONTEXT, STAGE_OFFER, STAGE_CHOICE } Stage;

typedef struct {
    Mechanism mechanism;
    Kerberos *kerberos;
    char *service;
    guint8 acceptable;
    Stage stage;
    gss_ctx_id_t context;
} Gssapi;

static gss_buffer_desc borrow(skep_bytes bytes)
{
    return (gss_buffer_desc){bytes.size, (void *)bytes.data};
}

static gboolean seal(Gssapi *self, skep_bytes clear, gss_buffer_t sealed, GError **error)
{
    gss_buffer_desc input = borrow(clear);
    int secret = self->mechanism.protection == SKEP_PROTECTION_PRIVACY;
    OM_uint32 minor = 0;
    OM_uint32 major = gss_wrap(&minor, self->context, secret, 0, &input, NULL, sealed);
    return kerberos_check(major, minor, error);
}

static gboolean unseal(Gssapi *self, skep_bytes sealed, GByteArray *clear, GError **error)
{
    gss_buffer_desc input = borrow(sealed);
    g_auto(gss_buffer_desc) output = GSS_C_EMPTY_BUFFER;
    int secret = 0;
    OM_uint32 minor = 0;
    OM_uint32 major = gss_unwrap(&minor, self->context, &input, &output, &secret, NULL);
    if (!kerberos_check(major, minor, error))
        return FALSE;
    if (!secret && self->mechanism.protection == SKEP_PROTECTION_PRIVACY)
        return FAIL(error, "a frame is not encrypted, though privacy was agreed");
    g_byte_array_append(clear, output.value, (guint)output.length);
    return TRUE;
}

static gboolean wrap(Mechanism *mechanism, skep_bytes clear, GByteArray *frame, GError **error)
{
    g_auto(gss_buffer_desc) sealed = GSS_C_EMPTY_BUFFER;
    if (!seal((Gssapi *)mechanism, clear, &sealed, error))
        return FALSE;
    frame_append(frame, (skep_bytes){sealed.value, sealed.length});
    return TRUE;
}

static gboolean unwrap(Mechanism *mechanism, skep_bytes frame, GByteArray *clear, GError **error)
{
    skep_bytes sealed = {(const char *)frame.data + FRAME_LENGTH_BYTES,
                         frame.size - FRAME_LENGTH_BYTES};
    return unseal((Gssapi *)mechanism, sealed, clear, error);
}

static gboolean send_protections(Gssapi *self, guint8 bits, GByteArray *answer, GError **error)
{
    guint32 size = bits == 1 << SKEP_PROTECTION_AUTHENTICATION ? 0 : MAX_OFFERED_SIZE;
    guint32 offer = GUINT32_TO_BE((guint32)bits << 24 | size);
    g_auto(gss_buffer_desc) sealed = GSS_C_EMPTY_BUFFER;
    if (!seal(self, (skep_bytes){&offer, sizeof offer}, &sealed, error))
        return FALSE;
    g_byte_array_append(answer, sealed.value, (guint)sealed.length);
    return TRUE;
}

/* Finds the strongest protection that both ends take, or -1. */
static int receive_protections(Gssapi *self, skep_bytes message, GByteArray *received,
                               GError **error)
{
    if (!unseal(self, message, received, error))
        return -1;
    int best =
        received->len < OFFER_BYTES ? -1 : g_bit_nth_msf(received->data[0] & self->acceptable, -1);
    if (best < 0)
        (void)FAIL(error, "the protection must be at least %s",
                   protection_name(g_bit_nth_lsf(self->acceptable, -1)));
    return best;
}

static gboolean finish(Gssapi *self, skep_protection chosen, const GByteArray *received,
                       GError **error)
{
    OM_uint32 limit = 0;
    gss_wrap_size_limit(&(OM_uint32){0}, self->context, chosen == SKEP_PROTECTION_PRIVACY, 0,
                        frame_length(received->data) & MAX_OFFERED_SIZE, &limit);
    if (limit == 0 && chosen != SKEP_PROTECTION_AUTHENTICATION)
        return FAIL(error, "the peer's SASL buffer is too small to hold anything");
    self->mechanism.protection = chosen;
    self->mechanism.max_wrap_bytes = limit;
    self->mechanism.complete = TRUE;
    return TRUE;
}

static gboolean step_client(Mechanism *mechanism, skep_bytes message, GByteArray *answer,
                            GError **error)
{
    Gssapi *self = (Gssapi *)mechanism;
    if (self->stage == STAGE_CHOICE) {
        g_autoptr(GByteArray) received = g_byte_array_new();
        int chosen = receive_protections(self, message, received, error);
        return chosen >= 0 && send_protections(self, 1 << chosen, answer, error) &&
               finish(self, chosen, received, error);
    }
    gss_buffer_desc input = borrow(message);
    g_auto(gss_buffer_desc) output = GSS_C_EMPTY_BUFFER;
    gboolean complete = FALSE;
    if (!kerberos_initiate(self->kerberos, self->service, &self->context, &input, &output,
                           &complete, error))
        return FALSE;
    g_byte_array_append(answer, output.value, (guint)output.length);
    self->stage = complete ? STAGE_CHOICE : STAGE_CONTEXT;
    return TRUE;
}

/* After the choice may come whom the client wants to act as. Like Hive, allow only itself. */
static gboolean receive_choice(Gssapi *self, skep_bytes message, GError **error)
{
    g_autoptr(GByteArray) received = g_byte_array_new();
    int chosen = receive_protections(self, message, received, error);
    if (chosen < 0)
        return FALSE;
    g_autofree char *acts_as =
        g_strndup((char *)received->data + OFFER_BYTES, received->len - OFFER_BYTES);
    if (*acts_as != '\0' && !g_str_equal(acts_as, self->mechanism.identity))
        return FAIL(error, "%s may not ask to act as another", self->mechanism.identity);
    return finish(self, chosen, received, error);
}

static gboolean step_server(Mechanism *mechanism, skep_bytes message, GByteArray *answer,
                            GError **error)
{
    Gssapi *self = (Gssapi *)mechanism;
    if (self->stage == STAGE_CHOICE)
        return receive_choice(self, message, error);
    if (self->stage == STAGE_CONTEXT) {
        gss_buffer_desc input = borrow(message);
        g_auto(gss_buffer_desc) output = GSS_C_EMPTY_BUFFER;
        if (!kerberos_accept(self->kerberos, &self->context, &input, &output, &mechanism->identity,
                             error))
            return FALSE;
        g_byte_array_append(answer, output.value, (guint)output.length);
        self->stage = mechanism->identity != NULL ? STAGE_OFFER : STAGE_CONTEXT;
        if (self->stage == STAGE_CONTEXT || output.length > 0)
            return TRUE;
    }
    self->stage = STAGE_CHOICE;
    return send_protections(self, self->acceptable, answer, error);
}

static void clear(Mechanism *mechanism)
{
    Gssapi *self = (Gssapi *)mechanism;
    gss_delete_sec_context(&(OM_uint32){0}, &self->context, GSS_C_NO_BUFFER);
    g_free(self->service);
}

Mechanism *gssapi_client_new(Kerberos *kerberos, const char *service, skep_protection least)
{
    Gssapi *self = g_new(Gssapi, 1);
    *self = (Gssapi){
        .mechanism = {MECHANISM_KERBEROS, step_client, wrap, unwrap, .clear = clear},
        .kerberos = kerberos,
        .service = g_strdup(service),
        .acceptable = ALL_PROTECTIONS >> least << least,
    };
    return &self->mechanism;
}

Mechanism *gssapi_server_new(Kerberos *kerberos, skep_protection least)
{
    Mechanism *mechanism = gssapi_client_new(kerberos, NULL, least);
    mechanism->step = step_server;
    return mechanism;
}
