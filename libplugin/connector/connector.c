/* Pools connections by session, and fails over between a metastore's addresses. */
#include "connector/connector.h"

#include "base/base.h"
#include "classify/method.h"
#include "common/error.h"
#include "common/socket.h"
#include "connector/exchange.h"
#include "connector/http.h"
#include "connector/tokens.h"
#include "interpret/splice.h"

enum { DEFAULT_MAX_IDLE = 32 };

typedef struct {
    Connection *open;
    guint address; /* An index into the pool's addresses. */
    char *session; /* From describe_session. */
} PooledConnection;

typedef struct {
    skep_connector connector;
    HttpTransport *http; /* If set, it makes the calls. */
    gboolean is_framed;
    guint max_idle;
    Login *login;
    GPtrArray *addresses; /* The login's. */
    TokenCache *tokens;
    char *user;

    GMutex lock;     /* Guards what follows. */
    GQueue idle;     /* Of PooledConnection, the last used first. */
    guint preferred; /* The address to try first. */
} Pool;

static void pooled_free(PooledConnection *connection)
{
    connection_free(connection->open);
    g_free(connection->session);
    g_free(connection);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PooledConnection, pooled_free)

static void describe_list(GString *text, char tag, const char *const *list)
{
    for (; list != NULL && *list != NULL; list++)
        g_string_append_printf(text, "%c%zu:%s", tag, strlen(*list), *list);
}

/* Equal only for sessions that may share a connection. */
static char *describe_session(const skep_session *session)
{
    GString *text = g_string_new(NULL);
    describe_list(text, 'u', (const char *const[]){session->user, NULL});
    describe_list(text, 'p', (const char *const[]){session->password, NULL});
    describe_list(text, 'g', session->groups);
    describe_list(text, 's', session->settings);
    return g_string_free(text, FALSE);
}

static PooledConnection *take_idle(Pool *pool, const char *session)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->lock);
    for (GList *link = pool->idle.head; link != NULL; link = link->next) {
        PooledConnection *connection = link->data;
        if (g_str_equal(connection->session, session)) {
            g_queue_delete_link(&pool->idle, link);
            return connection;
        }
    }
    return NULL;
}

/* A call on a connection that a restart has closed would end as unknown, for no good reason. */
static PooledConnection *take_open(Pool *pool, const char *session)
{
    PooledConnection *connection = NULL;
    while ((connection = take_idle(pool, session)) != NULL &&
           !socket_is_quiet(connection->open->fd))
        pooled_free(connection);
    return connection;
}

static void put_back(Pool *pool, PooledConnection *connection)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->lock);
    g_queue_push_head(&pool->idle, connection);
    if (pool->idle.length > pool->max_idle)
        pooled_free(g_queue_pop_tail(&pool->idle));
}

/* Sends later calls to the next address, and not down other connections to this one. */
static void avoid(Pool *pool, guint address)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->lock);
    if (pool->preferred == address)
        pool->preferred = (address + 1) % pool->addresses->len;
    for (guint left = pool->idle.length; left > 0; left--) {
        PooledConnection *connection = g_queue_pop_head(&pool->idle);
        if (connection->address == address)
            pooled_free(connection);
        else
            g_queue_push_tail(&pool->idle, connection);
    }
}

static guint preferred_address(Pool *pool)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&pool->lock);
    return pool->preferred;
}

static Exchange exchange_on(const Pool *pool, Connection *open, guint32 timeout_ms)
{
    return (Exchange){open, pool->connector.protocol, pool->is_framed, timeout_ms};
}

static PooledConnection *open_at(Pool *pool, guint address, const skep_session *session,
                                 guint32 timeout_ms, GError **error)
{
    const Identity identity = {session->user, session->password, NULL};
    Connection *open = login_open(pool->login, address, identity, timeout_ms, error);
    if (open == NULL)
        return NULL;
    g_autoptr(PooledConnection) connection = g_new(PooledConnection, 1);
    *connection = (PooledConnection){open, address, describe_session(session)};
    Exchange exchange =
        exchange_on(pool, open, MIN(login_handshake_timeout_ms(pool->login), timeout_ms));
    skep_session announced = *session;
    if (login_uses_sasl(pool->login))
        announced.user = NULL;
    return exchange_begin_session(&exchange, &announced, error) ? g_steal_pointer(&connection)
                                                                : NULL;
}

static PooledConnection *open_any(Pool *pool, const skep_session *session, guint32 timeout_ms,
                                  GError **error)
{
    g_autoptr(GString) failures = g_string_new(NULL);
    guint first = preferred_address(pool);
    for (guint i = 0; i < pool->addresses->len; i++) {
        guint index = (first + i) % pool->addresses->len;
        g_autoptr(GError) failure = NULL;
        PooledConnection *connection = open_at(pool, index, session, timeout_ms, &failure);
        if (connection != NULL)
            return connection;
        const Address *address = pool->addresses->pdata[index];
        g_string_append_printf(failures, "%s%s: %s", i > 0 ? "; " : "", address->text,
                               failure->message);
        /* Or one user's denial would close the connections of all. */
        if (!g_error_matches(failure, COMMON_ERROR, COMMON_DENIED))
            avoid(pool, index);
    }
    return FAIL_NULL(error, "no metastore could be reached (%s)", failures->str);
}

/*
 * Hive leaves its transaction open on several paths of failure, and then answers later writes on
 * the connection with success and never commits them. Some calls hide such a failure: the metastore
 * tries a read again by itself, also within fire_listener_event, and add_index ignores a failed
 * one.
 */
static gboolean may_leave_a_transaction_open(GBytes *reply)
{
    static const char *const HIDE_FAILURES[] = {"get_partition",       "get_partition_by_name",
                                                "get_index_by_name",   "add_index",
                                                "fire_listener_event", NULL};
    g_autoptr(Message) header = message_decode_header(bytes_view(reply), NULL);
    if (header == NULL || header->type != T_REPLY || g_strv_contains(HIDE_FAILURES, header->method))
        return TRUE;
    return method_named(header->method)->kind == SKEP_KIND_WRITE &&
           reply_kind(bytes_view(reply)) != REPLY_RESULT;
}

static skep_status call_once(Pool *pool, const skep_session *session, skep_bytes request,
                             guint32 timeout_ms, GBytes **reply, GError **error)
{
    g_autofree char *description = describe_session(session);
    g_autoptr(PooledConnection) connection = take_open(pool, description);
    if (connection == NULL && (connection = open_any(pool, session, timeout_ms, error)) == NULL)
        return SKEP_UNAVAILABLE;
    Exchange exchange = exchange_on(pool, connection->open, timeout_ms);
    skep_status status = exchange_call(&exchange, request, reply, error);
    if (status != SKEP_OK) {
        const Address *address = pool->addresses->pdata[connection->address];
        g_prefix_error(error, "the metastore at %s: ", address->text);
        avoid(pool, connection->address);
    } else if (!may_leave_a_transaction_open(*reply) &&
               !channel_has_grown_buffer(connection->open->channel)) {
        put_back(pool, g_steal_pointer(&connection));
    }
    return status;
}

static void call(void *context, const skep_session *given, skep_bytes request, uint32_t timeout_ms,
                 skep_result_fn result, void *argument)
{
    Pool *pool = context;
    skep_session session = {0};
    if (given != NULL && given->size < sizeof given->size) {
        result(argument, SKEP_UNAVAILABLE, bytes_of_text("skep_session.size is not set"));
        return;
    }
    if (given != NULL)
        memcpy(&session, given, MIN(given->size, sizeof session));
    if (session.user == NULL)
        session.user = pool->user;
    g_autoptr(GBytes) reply = NULL;
    g_autoptr(GError) error = NULL;
    skep_status status =
        pool->http != NULL
            ? http_transport_call(pool->http, session.user, request, timeout_ms, &reply, &error)
            : call_once(pool, &session, request, timeout_ms, &reply, &error);
    result(argument, status, error == NULL ? bytes_view(reply) : bytes_of_text(error->message));
}

static char *find_token(void *context, guint address, const char *user, const char *refused,
                        GError **error)
{
    const Pool *pool = context;
    return token_cache_get(pool->tokens, pool->login, address, user, refused, error);
}

static skep_status report(skep_status status, const char *why, char **error)
{
    if (error != NULL)
        *error = g_strdup(why);
    return status;
}

skep_status connector_new(const skep_connector_options *options, skep_connector **connector,
                          char **error)
{
    *connector = NULL;
    /* An option that a later release adds may be one that makes the connection safer. */
    if (struct_sets_beyond(options, sizeof *options))
        return report(SKEP_INVALID, "an option is set that this release lacks; upgrade Skep",
                      error);
    skep_connector_options chosen = {0};
    if (options != NULL)
        memcpy(&chosen, options, MIN(options->size, sizeof chosen));
    if (chosen.max_idle_connections == 0)
        chosen.max_idle_connections = DEFAULT_MAX_IDLE;
    g_autoptr(GError) problem = NULL;
    g_autofree Pool *pool = g_new0(Pool, 1);
    pool->login = login_new(&chosen, find_token, pool, &problem);
    if (pool->login == NULL)
        return report(SKEP_INVALID, problem->message, error);
    pool->connector = (skep_connector){sizeof pool->connector, pool, chosen.protocol, call,
                                       SKEP_CONNECTOR_ANY_THREAD};
    pool->addresses = login_addresses(pool->login);
    if (chosen.http_path != NULL)
        pool->http = http_transport_new(&chosen, pool->addresses);
    pool->tokens = token_cache_new(chosen.protocol);
    pool->user = g_strdup(chosen.user);
    pool->is_framed = chosen.framed != 0;
    pool->max_idle = chosen.max_idle_connections;
    g_mutex_init(&pool->lock);
    *connector = &g_steal_pointer(&pool)->connector;
    return SKEP_OK;
}

void connector_free(skep_connector *connector)
{
    if (connector == NULL)
        return;
    Pool *pool = connector->context;
    g_queue_clear_full(&pool->idle, (GDestroyNotify)pooled_free);
    g_mutex_clear(&pool->lock);
    g_clear_pointer(&pool->http, http_transport_free);
    token_cache_free(pool->tokens);
    login_free(pool->login);
    g_free(pool->user);
    g_free(pool);
}

skep_status connector_reload(skep_connector *connector, char **error)
{
    const Pool *pool = connector->context;
    g_autoptr(GError) problem = NULL;
    return login_reload(pool->login, &problem) ? SKEP_OK
                                               : report(SKEP_INVALID, problem->message, error);
}

skep_status connector_token(skep_connector *connector, uint32_t address, const char *user,
                            const char *refused, char **token, char **error)
{
    Pool *pool = connector->context;
    *token = NULL;
    if (address >= pool->addresses->len || user == NULL || login_kerberos(pool->login) == NULL)
        return report(SKEP_INVALID, "it needs a keytab, a user and one of its addresses", error);
    g_autoptr(GError) problem = NULL;
    *token = find_token(pool, address, user, refused, &problem);
    if (*token != NULL)
        return SKEP_OK;
    return report(error_is_lost_peer(problem) ? SKEP_UNKNOWN : SKEP_UNAVAILABLE, problem->message,
                  error);
}

skep_status connector_probe(skep_connector *connector, uint32_t address, uint32_t timeout_ms)
{
    const Pool *pool = connector->context;
    if (address >= pool->addresses->len || pool->http != NULL)
        return SKEP_INVALID;
    g_autoptr(GError) error = NULL;
    g_autoptr(Connection) open =
        login_open(pool->login, address, (Identity){0}, timeout_ms, &error);
    Exchange exchange = exchange_on(pool, open, timeout_ms);
    g_autoptr(Message) reply =
        open != NULL ? exchange_ask(&exchange, "getStatus", value_new_struct(), &error) : NULL;
    if (reply != NULL)
        return SKEP_OK;
    return g_error_matches(error, COMMON_ERROR, COMMON_TIMED_OUT) ? SKEP_UNKNOWN : SKEP_UNAVAILABLE;
}
