/* Configures a libcurl handle, and collects its answers. */
#include "common/http_client.h"

#include "common/error.h"

static size_t on_data(const char *data, size_t size, size_t count, void *argument)
{
    HttpClient *client = argument;
    gsize length = size * count;
    if (client->options.max_body_bytes == 0)
        return length;
    client->is_body_too_large = length > client->options.max_body_bytes - client->body->len;
    if (client->is_body_too_large)
        return 0;
    g_string_append_len(client->body, data, (gssize)length);
    return length;
}

static int on_progress(void *argument, curl_off_t a G_GNUC_UNUSED, curl_off_t b G_GNUC_UNUSED,
                       curl_off_t c G_GNUC_UNUSED, curl_off_t d G_GNUC_UNUSED)
{
    const HttpOptions *options = argument;
    return options->is_cancelled(options->argument);
}

HttpClient *http_client_new(const HttpOptions *options)
{
    CURL *curl = curl_easy_init();
    HttpClient *client = g_new(HttpClient, 1);
    *client = (HttpClient){.curl = curl, .options = *options, .body = g_string_new(NULL)};
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* An http_proxy that was set for other programs must not see Skep's credentials. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, options->user_agent);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)options->connect_timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)options->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, (long)options->tcp_keepalive);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &client->options);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)(options->is_cancelled == NULL));
    curl_easy_setopt(curl, CURLOPT_SSLCERT, options->certificate_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, options->key_file);
    if (options->only_http_1)
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    if (options->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        /* libcurl would also look in the system's folder. */
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return client;
}

void http_client_free(HttpClient *client)
{
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    g_string_free(client->body, TRUE);
    g_free(client);
}

void http_client_reset(HttpClient *client)
{
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, NULL);
    g_clear_pointer(&client->headers, curl_slist_free_all);
    /* Truncating the body would keep the memory of the largest answer. */
    g_bytes_unref(http_client_take_body(client));
    client->is_body_too_large = FALSE;
    client->detail[0] = '\0';
}

void http_client_add_header(HttpClient *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *header = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    client->headers = curl_slist_append(client->headers, header);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, client->headers);
}

gboolean http_client_perform(HttpClient *client, const char *url, GError **error)
{
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    client->result = curl_easy_perform(client->curl);
    return client->result == CURLE_OK || FAIL(error, "%s", curl_easy_strerror(client->result));
}

long http_client_status(const HttpClient *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

GBytes *http_client_take_body(HttpClient *client)
{
    GBytes *body = g_string_free_to_bytes(client->body);
    client->body = g_string_new(NULL);
    return body;
}
