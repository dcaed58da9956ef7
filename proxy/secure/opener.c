/* Opens a secured connection to a metastore on a worker. */
#include "proxy/secure/opener.h"

#include "common/error.h"

struct Opener {
    Login *login;
    Targets *targets;
    char *user, *password;
    Token *token;
    OpenerFn done;
    void *owner;
    int cancelled; /* Atomic. */

    guint index;
    Connection *connection;
    GString *failures;
    int code; /* Of the failure. */
};

static void try_each(void *job)
{
    Opener *opener = job;
    const Identity identity = {opener->user, opener->password, opener->token};
    guint count = opener->targets->addresses->len;
    for (guint tried = 0; tried < count && !g_atomic_int_get(&opener->cancelled); tried++) {
        g_autoptr(GError) error = NULL;
        opener->connection =
            login_open(opener->login, opener->index, identity, G_MAXUINT32, &error);
        if (opener->connection != NULL)
            return;
        g_string_append_printf(opener->failures, "%s%s: %s", tried > 0 ? "; " : "",
                               targets_name(opener->targets, opener->index), error->message);
        if (error_is_lost_peer(error))
            opener->code = COMMON_PEER_LOST;
        opener->index = (opener->index + 1) % count;
    }
    if (!g_atomic_int_get(&opener->cancelled) && !targets_are_listening(opener->targets))
        opener->code = COMMON_UNREACHABLE;
}

static void finish(void *job)
{
    g_autofree Opener *opener = job;
    /* A client's token may be good at one metastore only, which says nothing of the others. */
    if (opener->connection != NULL && opener->failures->len > 0 && opener->token == NULL)
        opener->targets->preferred = opener->index;
    if (opener->cancelled)
        connection_free(opener->connection);
    else
        opener->done(opener->owner, opener->connection, opener->index, opener->failures->str,
                     opener->code);
    g_free(opener->user);
    g_free(opener->password);
    token_free(opener->token);
    g_string_free(opener->failures, TRUE);
}

Opener *opener_start(Loop *loop, Login *login, Targets *targets, Identity identity, OpenerFn done,
                     void *owner)
{
    Opener *opener = g_new(Opener, 1);
    *opener = (Opener){
        login,        targets,        g_strdup(identity.user),     g_strdup(identity.password),
        .done = done, .owner = owner, .index = targets->preferred, .failures = g_string_new(NULL)};
    if (identity.token != NULL)
        opener->token = token_new(g_bytes_ref(identity.token->identifier),
                                  g_bytes_ref(identity.token->password));
    loop_offload(loop, POOL_REMOTE, try_each, finish, opener);
    return opener;
}

void opener_cancel(Opener *opener)
{
    g_atomic_int_set(&opener->cancelled, TRUE);
}
