/* Seals and unseals the tokens in clients' calls, and delays their cancellation. */
#include "proxy/secure/token_service.h"

#include "common/bytes.h"
#include "common/log.h"

enum { MAX_WAITING = 10000, MAX_REQUEST_BYTES = 4096 };

typedef struct {
    const Authenticator *authenticator;
    char *user;
    GBytes *request, *identifier;
    gint64 due;
} Cancellation;

struct TokenService {
    Loop *loop;
    const Authenticator *authenticator;
    guint cancel_delay_s;
    GQueue waiting; /* Of Cancellation, the earliest first. */
};

static Token *find_token(const Authenticator *authenticator, skep_bytes message)
{
    char *text = authenticator->names != NULL ? authenticator->api->message_token(message) : NULL;
    Token *token = text != NULL ? token_decode(text) : NULL;
    authenticator->api->release(text);
    return token;
}

/* Takes `identifier`, which may be NULL. */
static GBytes *with_identifier(const Authenticator *authenticator, skep_bytes message, Token *token,
                               GBytes *identifier)
{
    if (identifier == NULL)
        return NULL;
    g_bytes_unref(token->identifier);
    token->identifier = identifier;
    g_autofree char *text = token_encode(token);
    skep_bytes changed = {0};
    authenticator->api->message_with_token(message, text, &changed);
    return g_bytes_new_with_free_func(changed.data, changed.size,
                                      (GDestroyNotify)authenticator->api->release,
                                      (void *)changed.data);
}

GBytes *token_service_unseal(const TokenService *service, skep_bytes request)
{
    g_autoptr(Token) token = find_token(service->authenticator, request);
    g_autoptr(Token) inner =
        token != NULL ? seal_open(&service->authenticator->key, token->identifier) : NULL;
    if (inner == NULL)
        return NULL;
    return with_identifier(service->authenticator, request, token, g_bytes_ref(inner->identifier));
}

GBytes *token_service_seal(const TokenService *service, skep_bytes reply)
{
    g_autoptr(Token) token = find_token(service->authenticator, reply);
    if (token == NULL)
        return NULL;
    return with_identifier(service->authenticator, reply, token,
                           seal_close(&service->authenticator->key, token));
}

/* ---- Cancelling late ---- */

/* Takes `name`. */
static gboolean is_user(const Authenticator *authenticator, char *name, const char *user)
{
    g_autofree char *mapped = name != NULL ? user_names_map(authenticator->names, name) : NULL;
    g_free(name);
    return g_strcmp0(mapped, user) == 0;
}

/* One by another user goes to the metastore at once, so that the client hears its verdict. */
gboolean token_service_defer_cancel(TokenService *service, const Session *session,
                                    skep_bytes request)
{
    if (service->cancel_delay_s == 0 || service->waiting.length >= MAX_WAITING ||
        request.size > MAX_REQUEST_BYTES)
        return FALSE;
    const Authenticator *authenticator = service->authenticator;
    g_autoptr(Token) token = find_token(authenticator, request);
    if (token == NULL || !(is_user(authenticator, token_dup_owner(token), session->user) ||
                           is_user(authenticator, token_dup_renewer(token), session->user)))
        return FALSE;
    for (const GList *item = service->waiting.head; item != NULL; item = item->next)
        if (g_bytes_equal(((Cancellation *)item->data)->identifier, token->identifier))
            return TRUE;
    const Cancellation cancellation = {
        authenticator, g_strdup(session->user), g_bytes_new(request.data, request.size),
        g_bytes_ref(token->identifier),
        g_get_monotonic_time() + service->cancel_delay_s * G_TIME_SPAN_SECOND};
    g_queue_push_tail(&service->waiting, g_memdup2(&cancellation, sizeof cancellation));
    return TRUE;
}

static void note_outcome(void *job, skep_status status, skep_bytes reply)
{
    Cancellation *cancellation = job;
    if (status != SKEP_OK)
        log_warning("a delegation token that %s cancelled may still be valid: %.*s",
                    cancellation->user, (int)reply.size, (const char *)reply.data);
    else if (!cancellation->authenticator->api->reply_succeeded(reply))
        log_warning("the metastore refused to cancel a delegation token for %s",
                    cancellation->user);
}

static void send_cancellation(void *job)
{
    Cancellation *cancellation = job;
    const skep_connector *connector = cancellation->authenticator->connector;
    const skep_session session = {sizeof session, .user = cancellation->user};
    connector->call(connector->context, &session, bytes_view(cancellation->request),
                    login_handshake_timeout_ms(cancellation->authenticator->login), note_outcome,
                    cancellation);
}

static void cancellation_free(void *job)
{
    g_autofree Cancellation *cancellation = job;
    g_free(cancellation->user);
    g_bytes_unref(cancellation->request);
    g_bytes_unref(cancellation->identifier);
}

static void send_due(TokenService *service, gint64 now)
{
    for (const Cancellation *first;
         (first = g_queue_peek_head(&service->waiting)) && first->due <= now;)
        loop_offload(service->loop, POOL_REMOTE, send_cancellation, cancellation_free,
                     g_queue_pop_head(&service->waiting));
}

void token_service_tick(TokenService *service)
{
    send_due(service, g_get_monotonic_time());
}

TokenService *token_service_new(Loop *loop, const Authenticator *authenticator,
                                guint cancel_delay_s)
{
    return g_memdup2(&(TokenService){loop, authenticator, cancel_delay_s, G_QUEUE_INIT},
                     sizeof(TokenService));
}

void token_service_free(TokenService *service)
{
    send_due(service, G_MAXINT64);
    g_free(service);
}
