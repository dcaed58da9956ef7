/* Passes bytes through the TLS and SASL layers in order. */
#include "common/secure/channel.h"

#include "common/bytes.h"

Channel *channel_new(Tls *tls, SaslLayer *sasl)
{
    return tls != NULL || sasl != NULL ? g_memdup2(&(Channel){tls, sasl}, sizeof(Channel)) : NULL;
}

void channel_free(Channel *channel)
{
    if (channel == NULL)
        return;
    tls_free(channel->tls);
    sasl_layer_free(channel->sasl);
    g_free(channel);
}

/* Sends what is beneath SASL. */
static gboolean send_below(Channel *channel, skep_bytes bytes, GByteArray *wire, GError **error)
{
    if (channel->tls == NULL) {
        g_byte_array_append(wire, bytes.data, (guint)bytes.size);
        return TRUE;
    }
    gboolean ok = bytes.size == 0 || tls_send(channel->tls, bytes, error);
    tls_take_output(channel->tls, wire);
    return ok;
}

gboolean channel_receive(Channel *channel, skep_bytes input, GByteArray *clear, GByteArray *wire,
                         GError **error)
{
    if (channel->tls == NULL)
        return sasl_layer_receive(channel->sasl, input, clear, wire, error);
    g_autoptr(GByteArray) decrypted = g_byte_array_new();
    g_autoptr(GByteArray) answer = g_byte_array_new();
    gboolean ok = tls_receive(channel->tls, input, channel->sasl ? decrypted : clear, error);
    if (ok && channel->sasl != NULL && tls_is_ready(channel->tls))
        ok = sasl_layer_receive(channel->sasl, bytes_of_array(decrypted), clear, answer, error);
    return send_below(channel, bytes_of_array(answer), wire, ok ? error : NULL) && ok;
}

gboolean channel_is_ready(const Channel *channel)
{
    return channel->sasl != NULL ? sasl_layer_is_ready(channel->sasl) : tls_is_ready(channel->tls);
}

gboolean channel_has_grown_buffer(const Channel *channel)
{
    return channel != NULL && channel->sasl != NULL && sasl_layer_has_grown_buffer(channel->sasl);
}

gboolean channel_send(Channel *channel, skep_bytes clear, GByteArray *wire, GError **error)
{
    if (channel->sasl == NULL)
        return send_below(channel, clear, wire, error);
    if (channel->tls == NULL)
        return sasl_layer_send(channel->sasl, clear, wire, error);
    g_autoptr(GByteArray) frames = g_byte_array_new();
    return sasl_layer_send(channel->sasl, clear, frames, error) &&
           send_below(channel, bytes_of_array(frames), wire, error);
}

void channel_finish_login(Channel *channel, const char *refusal, GByteArray *wire)
{
    g_autoptr(GByteArray) verdict = g_byte_array_new();
    sasl_layer_finish_login(channel->sasl, refusal, verdict);
    send_below(channel, bytes_of_array(verdict), wire, NULL);
}
