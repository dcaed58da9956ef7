#include "host/base/http_client.h"

#include "common/secure/issuers.h"

enum { CONNECT_MS = 5000 };

static size_t discard(const char *data G_GNUC_UNUSED, size_t size, size_t count,
                      void *argument G_GNUC_UNUSED)
{
    return size * count;
}

static int on_progress(void *argument, curl_off_t a G_GNUC_UNUSED, curl_off_t b G_GNUC_UNUSED,
                       curl_off_t c G_GNUC_UNUSED, curl_off_t d G_GNUC_UNUSED)
{
    const Http *http = argument;
    return http->is_cancelled != NULL && http->is_cancelled(http->argument);
}

void http_init(Http *http, guint timeout_ms, const char *ca_file)
{
    CURL *curl = http->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "skep/" SKEP_RELEASE);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)MIN(CONNECT_MS, timeout_ms));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    issuers_trust(curl, ca_file);
}

void http_clear(Http *http)
{
    g_clear_pointer(&http->curl, curl_easy_cleanup);
}

GUri *http_parse_url(const char *setting, const char *text, const char *const *schemes,
                     GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_autoptr(GUri) uri = g_uri_parse(trimmed, G_URI_FLAGS_ENCODED, NULL);
    if (uri == NULL || !g_strv_contains(schemes, g_uri_get_scheme(uri)) ||
        g_uri_get_host(uri) == NULL || *g_uri_get_host(uri) == '\0' ||
        strpbrk(trimmed, " \t\r\n") != NULL) {
        g_autofree char *choices = g_strjoinv(":// or ", (char **)schemes);
        (void)HOST_FAIL(error, FAILED,
                        "%s: each URL must begin with %s://, name a host and hold no space",
                        setting, choices);
        return NULL;
    }
    if (g_uri_get_userinfo(uri) == NULL)
        return g_steal_pointer(&uri);
    (void)HOST_FAIL(error, FAILED, "%s: a URL must not hold a user or password", setting);
    return NULL;
}

gboolean http_perform(Http *http, const char *url, long *status, GError **error)
{
    curl_easy_setopt(http->curl, CURLOPT_URL, url);
    CURLcode code = curl_easy_perform(http->curl);
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, status);
    return code == CURLE_OK || HOST_FAIL(error, UNAVAILABLE, "%s", curl_easy_strerror(code));
}
