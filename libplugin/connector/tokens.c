/* Fetches delegation tokens from a metastore, and caches them for an hour. */
#include "connector/tokens.h"

#include "common/error.h"
#include "connector/exchange.h"

/* Only a new token shows that Skep may no longer act as some user. */
#define MAX_AGE G_TIME_SPAN_HOUR

enum { MAX_TOKENS = 10000 };

typedef struct {
    gint64 fetched;
    char text[];
} CachedToken;

struct TokenCache {
    skep_protocol protocol;
    GMutex lock; /* Guards `cached`. */
    GHashTable *cached;
};

TokenCache *token_cache_new(skep_protocol protocol)
{
    TokenCache *cache = g_new(TokenCache, 1);
    cache->protocol = protocol;
    cache->cached = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&cache->lock);
    return cache;
}

void token_cache_free(TokenCache *cache)
{
    g_hash_table_unref(cache->cached);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

static char *find_cached(TokenCache *cache, const char *key, const char *refused)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    const CachedToken *cached = g_hash_table_lookup(cache->cached, key);
    if (cached != NULL && g_get_monotonic_time() - cached->fetched < MAX_AGE &&
        g_strcmp0(cached->text, refused) != 0)
        return g_strdup(cached->text);
    g_hash_table_remove(cache->cached, key);
    return NULL;
}

static void add_to_cache(TokenCache *cache, const char *key, const char *text)
{
    CachedToken *cached = g_malloc(sizeof *cached + strlen(text) + 1);
    cached->fetched = g_get_monotonic_time();
    g_stpcpy(cached->text, text);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    if (g_hash_table_size(cache->cached) >= MAX_TOKENS)
        g_hash_table_remove_all(cache->cached);
    g_hash_table_insert(cache->cached, g_strdup(key), cached);
}

static char *fetch(const TokenCache *cache, Login *login, guint address, const char *user,
                   GError **error)
{
    guint32 timeout_ms = login_handshake_timeout_ms(login);
    g_autoptr(Connection) connection = login_open(login, address, (Identity){0}, timeout_ms, error);
    if (connection == NULL)
        return NULL;
    const Exchange exchange = {connection, cache->protocol, FALSE, timeout_ms};
    g_autoptr(Message) reply =
        exchange_ask(&exchange, "get_delegation_token", fields("ss", user, user), error);
    const char *text = reply != NULL ? value_field_text(reply->body, 0) : NULL;
    if (reply != NULL && text == NULL)
        (void)FAIL(error, "it gave no delegation token");
    return g_strdup(text);
}

char *token_cache_get(TokenCache *cache, Login *login, guint address, const char *user,
                      const char *refused, GError **error)
{
    g_autofree char *key = g_strdup_printf("%u %s", address, user);
    char *text = find_cached(cache, key, refused);
    if (text == NULL && (text = fetch(cache, login, address, user, error)) != NULL)
        add_to_cache(cache, key, text);
    return text;
}
