/* A server's SASL layer, fed in pieces: nothing passes before a login, and it holds little. */
#include "common/error.h"
#include "common/secure/digest.h"
#include "common/secure/plain.h"
#include "common/secure/sasl_layer.h"
#include "target.h"

enum { MAX_FRAME_BYTES = 300, MAX_HELD_BYTES = 65 << 10 };

static GBytes *know_nobody(void *context G_GNUC_UNUSED, GBytes *identifier G_GNUC_UNUSED)
{
    return NULL;
}

static gboolean copy_frame(Mechanism *mechanism G_GNUC_UNUSED, skep_bytes frame, GByteArray *clear,
                           GError **error G_GNUC_UNUSED)
{
    g_assert(frame.size == FRAME_LENGTH_BYTES + frame_length(frame.data));
    g_assert(frame_length(frame.data) <= MAX_FRAME_BYTES);
    g_byte_array_append(clear, frame.data, (guint)frame.size);
    return TRUE;
}

/* No input could forge a real mechanism's wrapped frames, so WRAPPED stands in for those. */
static Mechanism *choose(void *context G_GNUC_UNUSED, const char *name, GError **error)
{
    if (g_str_equal(name, MECHANISM_TOKEN))
        return digest_server_new(know_nobody, NULL, (SaslTerms){0, MAX_FRAME_BYTES});
    if (!g_str_equal(name, MECHANISM_PASSWORD) && !g_str_equal(name, "WRAPPED")) {
        (void)FAIL(error, "it is not offered");
        return NULL;
    }
    Mechanism *mechanism = plain_server_new();
    mechanism->protection = *name == 'W' ? SKEP_PROTECTION_INTEGRITY : 0;
    mechanism->unwrap = copy_frame;
    return mechanism;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(SaslLayer) layer = sasl_layer_new_server(choose, NULL, MAX_FRAME_BYTES);
    g_autoptr(GByteArray) clear = g_byte_array_new();
    g_autoptr(GByteArray) wire = g_byte_array_new();
    gboolean admitted = FALSE;
    skep_bytes input = {data, size};
    for (skep_bytes part; take_part(&input, &part);) {
        g_autoptr(GError) error = NULL;
        gboolean sound = sasl_layer_receive(layer, part, clear, wire, &error);
        g_assert(sound == (error == NULL) && (admitted || clear->len == 0));
        g_assert(sasl_layer_held(layer) <= MAX_HELD_BYTES);
        if (!sound)
            break;
        const Mechanism *pending_client = sasl_layer_pending_client(layer);
        if (pending_client != NULL) {
            g_assert(pending_client->password != NULL && *pending_client->identity != '\0');
            sasl_layer_finish_login(layer, NULL, wire);
            admitted = TRUE;
        }
    }
    return 0;
}
