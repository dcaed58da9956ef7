/* Opens a secured connection to a metastore on a worker. */
#include "proxy/secure/secure_dial.h"

#include "common/error.h"

struct SecureDial {
    Login *login;
    Upstreams *upstreams;
    char *user, *password;
    Token *token;
    SecureDialFn done;
    void *owner;
    int cancelled; /* Atomic. */

    guint index;
    Connection *connection;
    GString *failures;
    int code; /* Of the failure. */
};

static void try_each(void *job)
{
    SecureDial *dial = job;
    const Identity identity = {dial->user, dial->password, dial->token};
    guint count = dial->upstreams->addresses->len;
    for (guint tried = 0; tried < count && !g_atomic_int_get(&dial->cancelled); tried++) {
        g_autoptr(GError) error = NULL;
        dial->connection = login_open(dial->login, dial->index, identity, G_MAXUINT32, &error);
        if (dial->connection != NULL)
            return;
        g_string_append_printf(dial->failures, "%s%s: %s", tried > 0 ? "; " : "",
                               upstreams_name(dial->upstreams, dial->index), error->message);
        if (error_is_lost_peer(error))
            dial->code = COMMON_PEER_LOST;
        dial->index = (dial->index + 1) % count;
    }
    if (!g_atomic_int_get(&dial->cancelled) && !upstreams_are_listening(dial->upstreams))
        dial->code = COMMON_UNREACHABLE;
}

static void finish(void *job)
{
    g_autofree SecureDial *dial = job;
    /* A client's token may be good at one metastore only, which says nothing of the others. */
    if (dial->connection != NULL && dial->failures->len > 0 && dial->token == NULL)
        dial->upstreams->preferred = dial->index;
    if (dial->cancelled)
        connection_free(dial->connection);
    else
        dial->done(dial->owner, dial->connection, dial->index, dial->failures->str, dial->code);
    g_free(dial->user);
    g_free(dial->password);
    token_free(dial->token);
    g_string_free(dial->failures, TRUE);
}

SecureDial *secure_dial_start(Loop *loop, Login *login, Upstreams *upstreams, Identity identity,
                              SecureDialFn done, void *owner)
{
    SecureDial *dial = g_new(SecureDial, 1);
    *dial = (SecureDial){login,
                         upstreams,
                         g_strdup(identity.user),
                         g_strdup(identity.password),
                         .done = done,
                         .owner = owner,
                         .index = upstreams->preferred,
                         .failures = g_string_new(NULL)};
    if (identity.token != NULL)
        dial->token = token_new(g_bytes_ref(identity.token->identifier),
                                g_bytes_ref(identity.token->password));
    loop_offload(loop, POOL_REMOTE, try_each, finish, dial);
    return dial;
}

void secure_dial_cancel(SecureDial *dial)
{
    g_atomic_int_set(&dial->cancelled, TRUE);
}
