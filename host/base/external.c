/* Makes HTTP clients for external systems, and checks their URLs. */
#include "host/base/external.h"

enum { CONNECT_MS = 5000 };

HttpClient *external_client_new(HttpOptions options)
{
    options.user_agent = "skep/" SKEP_RELEASE;
    options.connect_timeout_ms = MIN(CONNECT_MS, options.timeout_ms);
    options.tcp_keepalive = TRUE;
    return http_client_new(&options);
}

GUri *external_parse_url(const char *setting, const char *text, const char *const *schemes,
                         GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_autoptr(GUri) uri = g_uri_parse(trimmed, G_URI_FLAGS_ENCODED, NULL);
    if (uri == NULL || !g_strv_contains(schemes, g_uri_get_scheme(uri)) ||
        g_uri_get_host(uri) == NULL || *g_uri_get_host(uri) == '\0' ||
        strpbrk(trimmed, " \t\r\n") != NULL) {
        g_autofree char *choices = g_strjoinv(":// or ", (char **)schemes);
        return HOST_FAIL_NULL(error, FAILED,
                              "%s: each URL must begin with %s://, name a host and hold no space",
                              setting, choices);
    }
    if (g_uri_get_userinfo(uri) == NULL)
        return g_steal_pointer(&uri);
    return HOST_FAIL_NULL(error, FAILED, "%s: a URL must not hold a user or password", setting);
}
