/* A sink that posts signed lists of events to a URL. */
#include "host/events/sink.h"

#define URLS "skep.events.webhook.urls"

typedef struct {
    Sink sink;
    HttpClient *http;
    char *url, *secret;
} Webhook;

/* The time is signed too, so that a receiver can refuse a recorded request. */
static void sign(const Webhook *webhook, const char *body)
{
    gint64 now = g_get_real_time() / G_USEC_PER_SEC;
    g_autofree char *message = g_strdup_printf("%" G_GINT64_FORMAT ".%s", now, body);
    g_autofree char *digest = g_compute_hmac_for_string(
        G_CHECKSUM_SHA256, (const guchar *)webhook->secret, strlen(webhook->secret), message, -1);
    http_client_add_header(webhook->http, "Skep-Timestamp: %" G_GINT64_FORMAT, now);
    http_client_add_header(webhook->http, "Skep-Signature: sha256=%s", digest);
}

static gboolean post(Sink *sink, const json_t *events, GError **error)
{
    Webhook *webhook = (Webhook *)sink;
    json_auto_t *document = json_pack("{sO}", "events", events);
    g_autofree char *body = json_dumps(document, JSON_COMPACT);
    http_client_reset(webhook->http);
    sign(webhook, body);
    http_client_add_header(webhook->http, "Content-Type: application/json");
    curl_easy_setopt(webhook->http->curl, CURLOPT_POSTFIELDS, body);
    if (!http_client_perform(webhook->http, webhook->url, error))
        return FALSE;
    long status = http_client_status(webhook->http);
    return status / 100 == 2 || HOST_FAIL(error, UNAVAILABLE, "It answered %ld", status);
}

static void free_webhook(Sink *sink)
{
    Webhook *webhook = (Webhook *)sink;
    http_client_free(webhook->http);
    g_free(webhook->url);
    g_free(webhook->secret);
    g_free(webhook);
}

/* Many receivers keep a token in the path, so only a digest of that shows. */
static char *name_for(GUri *uri, const char *url)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
    return g_strdup_printf("webhook-%s-%.8s", g_uri_get_host(uri), digest);
}

static gboolean add_webhook(const Settings *settings, const char *text, GPtrArray *sinks,
                            GError **error)
{
    g_autoptr(GUri) uri =
        external_parse_url(URLS, text, (const char *[]){"http", "https", NULL}, error);
    char *secret = uri != NULL
                       ? settings_read_token(settings, "skep.events.webhook.secret.file", error)
                       : NULL;
    if (secret == NULL)
        return FALSE;
    Webhook *webhook = g_new(Webhook, 1);
    char *url = g_uri_to_string(uri);
    *webhook =
        (Webhook){{name_for(uri, url), NULL, post, free_webhook}, .url = url, .secret = secret};
    webhook->http = sink_client_new(&webhook->sink, settings);
    g_ptr_array_add(sinks, webhook);
    for (guint i = 0; i + 1 < sinks->len; i++)
        if (g_str_equal(((Sink *)sinks->pdata[i])->name, webhook->sink.name))
            return HOST_FAIL(error, FAILED, URLS ": a URL of %s is listed twice",
                             g_uri_get_host(uri));
    return TRUE;
}

gboolean webhooks_configure(const Settings *settings, GPtrArray *sinks, GError **error)
{
    g_auto(GStrv) urls = settings_dup_list(settings, URLS);
    for (char **url = urls; *url != NULL; url++)
        if (!add_webhook(settings, *url, sinks, error))
            return FALSE;
    return TRUE;
}
