/* Drives a client's handshake, and has the metastore check its token or password. */
#include "proxy/handshake.h"

static void log_refusal(const Caller *caller, const char *why)
{
    g_autofree char *peer = g_strdup(caller->address);
    /* Without its port, so that a client that keeps trying is logged once a minute. */
    char *port = strrchr(peer, ':');
    if (port != NULL)
        *port = '\0';
    throttle_warn(caller->proxy->warnings, "refused a client at %s: %s", peer, why);
}

static Handshake refuse(Caller *caller, const char *for_client, const char *for_log)
{
    log_refusal(caller, for_log);
    stream_end_handshake(&caller->stream, for_client);
    return HANDSHAKE_REFUSED;
}

/* Only the metastore knows whether a password is right, or a token has expired or is cancelled. */
static Handshake ask_metastore(Caller *caller)
{
    g_autoptr(GError) error = NULL;
    if (backend_open(&caller->backend, &error))
        return HANDSHAKE_GRANTED;
    if (error == NULL)
        return HANDSHAKE_WAITING;
    g_autofree char *why = g_strdup_printf("the %s of %s was not accepted by a metastore",
                                           caller->session.token ? "delegation token" : "password",
                                           caller->session.user);
    g_autofree char *detail = g_strdup_printf("%s: %s", why, error->message);
    return refuse(caller, why, detail);
}

static Handshake check_login(Caller *caller, const Mechanism *login)
{
    Session *session = &caller->session;
    g_autoptr(GError) error = NULL;
    if (caller->refusal != NULL)
        return refuse(caller, caller->refusal, caller->refusal);
    if (!session->is_authenticated &&
        !authenticator_identify(caller->proxy->authenticator, login, session, &error))
        return refuse(caller, error->message, error->message);
    Handshake handshake = session->token != NULL || session->password != NULL
                              ? ask_metastore(caller)
                              : HANDSHAKE_GRANTED;
    if (handshake == HANDSHAKE_GRANTED) {
        /* As at a metastore, a connection outlives the token that opened it. */
        g_clear_pointer(&session->token, token_free);
        stream_end_handshake(&caller->stream, NULL);
    }
    return handshake;
}

Handshake handshake_advance(Caller *caller)
{
    Stream *stream = &caller->stream;
    if (!stream_flush(stream))
        return HANDSHAKE_WAITING;
    stream_peek(stream);
    if (stream->failure != NULL)
        log_refusal(caller, stream->failure->message);
    if (stream->ended)
        return HANDSHAKE_REFUSED;
    if (channel_is_ready(stream->channel))
        return HANDSHAKE_GRANTED;
    const SaslLayer *sasl = stream->channel->sasl;
    const Mechanism *login = sasl != NULL ? sasl_layer_pending_client(sasl) : NULL;
    return login != NULL ? check_login(caller, login) : HANDSHAKE_WAITING;
}
