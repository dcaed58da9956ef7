/* A sink that sends events to ActiveMQ over STOMP 1.2, on a connection that libcurl makes. */
#include <poll.h>

#include "common/json.h"
#include "common/socket.h"
#include "host/events/sink.h"

#define URLS "skep.events.activemq.urls"
#define USER "skep.events.activemq.user"
#define DESTINATION "skep.events.activemq.destination"

enum { MAX_FRAME_BYTES = 64 * 1024, CANCEL_CHECK_US = 100 * 1000, STOMP_PORT = 61613 };

typedef struct {
    Sink sink;
    const Settings *settings;
    GPtrArray *brokers; /* Of GUri. */
    char *password;

    guint broker;
    HttpClient *http; /* NULL while there is no connection. */
    GString *input;
    gint64 deadline;
} ActiveMq;

/* ---- Frames ---- */

static void add_header(GString *frame, const char *name, const char *value)
{
    static const char special[] = "\\:\n\r", escaped[] = "\\cnr";
    if (value == NULL)
        return;
    g_string_append_printf(frame, "%s:", name);
    for (; *value != '\0'; value++) {
        const char *found = strchr(special, *value);
        if (found != NULL)
            g_string_append_c(frame, '\\');
        g_string_append_c(frame, found != NULL ? escaped[found - special] : *value);
    }
    g_string_append_c(frame, '\n');
}

/* STOMP has no escapes in a CONNECT frame, but ActiveMQ reads them there too. */
static void add_credential(GString *frame, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_append_printf(frame, "%s:%s\n", name, escaped->str);
}

static void end_frame(GString *frame, const char *body)
{
    g_string_append_printf(frame, "\n%s", body);
    g_string_append_c(frame, '\0');
}

/* Without a content-length, JMS consumers get a TextMessage. */
static void add_message(GString *frames, const char *destination, const json_t *event)
{
    static const char *const properties[] = {"origin", "db",     "table",
                                             "kind",   "action", "statement"};
    const char *database = member_text(event, "db");
    const char *table = member_text(event, "table");
    g_autofree char *group = database != NULL ? g_strjoin(".", database, table, NULL) : NULL;
    g_autofree char *body = json_dumps(event, JSON_COMPACT);
    g_string_append(frames, "SEND\npersistent:true\nreceipt:event\n");
    add_header(frames, "destination", destination);
    add_header(frames, "JMSXGroupID", group);
    for (gsize i = 0; i < G_N_ELEMENTS(properties); i++)
        add_header(frames, properties[i], member_text(event, properties[i]));
    end_frame(frames, body);
}

/* ---- The connection ---- */

static gint64 deadline_from_now(const ActiveMq *self)
{
    return g_get_monotonic_time() +
           (gint64)settings_number(self->settings, "skep.events.timeout.ms") * 1000;
}

static int socket_of(const ActiveMq *self)
{
    curl_socket_t fd = CURL_SOCKET_BAD;
    curl_easy_getinfo(self->http->curl, CURLINFO_ACTIVESOCKET, &fd);
    return fd;
}

/* After a send or receive that moved nothing. */
static gboolean wait_for(ActiveMq *self, CURLcode code, short events, GError **error)
{
    if (code != CURLE_AGAIN)
        return HOST_FAIL(error, UNAVAILABLE, "%s",
                         code == CURLE_OK ? "It closed the connection" : curl_easy_strerror(code));
    gint64 now = g_get_monotonic_time();
    if (now >= self->deadline || event_log_is_closed(self->sink.log))
        return HOST_FAIL(error, UNAVAILABLE, "It did not answer in time");
    socket_wait(socket_of(self), events, now + CANCEL_CHECK_US);
    return TRUE;
}

static gboolean write_frames(ActiveMq *self, const GString *frames, GError **error)
{
    for (size_t offset = 0, count = 0; offset < frames->len; offset += count) {
        CURLcode code =
            curl_easy_send(self->http->curl, frames->str + offset, frames->len - offset, &count);
        if (count == 0 && !wait_for(self, code, POLLOUT, error))
            return FALSE;
    }
    return TRUE;
}

static char *read_frame(ActiveMq *self, GError **error)
{
    GString *input = self->input;
    while (strlen(input->str) == input->len && input->len < MAX_FRAME_BYTES) {
        char buffer[4096];
        size_t count = 0;
        CURLcode code = curl_easy_recv(self->http->curl, buffer, sizeof buffer, &count);
        if (count == 0 && !wait_for(self, code, POLLIN, error))
            return NULL;
        g_string_append_len(input, buffer, (gssize)count);
    }
    char *frame = g_strchug(g_strdup(input->str));
    g_string_erase(input, 0, (gssize)MIN(strlen(input->str) + 1, input->len));
    return frame;
}

static gboolean expect_frame(ActiveMq *self, const char *command, GError **error)
{
    g_autofree char *frame = read_frame(self, error);
    if (frame == NULL || g_str_has_prefix(frame, command))
        return frame != NULL;
    if (!g_str_has_prefix(frame, "ERROR"))
        return HOST_FAIL(error, FAILED, "It does not speak STOMP. Is this the OpenWire port?");
    const char *header = strstr(frame, "\nmessage:");
    const char *why = header != NULL ? strchr(header, ':') + 1 : "";
    return HOST_FAIL(error, UNAVAILABLE, "It refused: %.*s", (int)MIN(strcspn(why, "\r\n"), 200),
                     why);
}

static gboolean connect_to(ActiveMq *self, GUri *broker, GError **error)
{
    gboolean is_plain = g_str_equal(g_uri_get_scheme(broker), "stomp");
    int port = g_uri_get_port(broker);
    g_autofree char *url =
        g_uri_join(G_URI_FLAGS_NONE, is_plain ? "http" : "https", NULL, g_uri_get_host(broker),
                   port > 0 ? port : STOMP_PORT, "", NULL, NULL);
    self->http = sink_client_new(&self->sink, self->settings);
    curl_easy_setopt(self->http->curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(self->http->curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    g_string_truncate(self->input, 0);

    g_autoptr(GString) frame = g_string_new("CONNECT\naccept-version:1.2\nheart-beat:0,0\n");
    g_string_append_printf(frame, "host:%s\n", g_uri_get_host(broker));
    if (self->password != NULL) {
        add_credential(frame, "login", settings_text(self->settings, USER));
        add_credential(frame, "passcode", self->password);
    }
    end_frame(frame, "");
    return http_client_perform(self->http, url, error) && write_frames(self, frame, error) &&
           expect_frame(self, "CONNECTED", error);
}

/* The broker gives each receipt once the message is in its store. */
static gboolean send_messages(ActiveMq *self, const json_t *events, GError **error)
{
    g_autoptr(GString) frames = g_string_new(NULL);
    FOR_EACH_ITEM (event, events)
        add_message(frames, settings_text(self->settings, DESTINATION), event);
    gboolean ok = write_frames(self, frames, error);
    for (gsize i = 0; ok && i < json_array_size(events); i++) {
        self->deadline = deadline_from_now(self);
        ok = expect_frame(self, "RECEIPT", error);
    }
    return ok;
}

static gboolean send_events(Sink *sink, const json_t *events, GError **error)
{
    ActiveMq *self = (ActiveMq *)sink;
    GUri *broker = self->brokers->pdata[self->broker];
    self->deadline = deadline_from_now(self);
    if ((self->http != NULL || connect_to(self, broker, error)) &&
        send_messages(self, events, error))
        return TRUE;
    g_autofree char *address = g_uri_to_string(broker);
    g_prefix_error(error, "%s: ", address);
    g_clear_pointer(&self->http, http_client_free);
    self->broker = (self->broker + 1) % self->brokers->len;
    return FALSE;
}

/* ---- Settings ---- */

static void free_activemq(Sink *sink)
{
    ActiveMq *self = (ActiveMq *)sink;
    g_clear_pointer(&self->http, http_client_free);
    g_ptr_array_unref(self->brokers);
    g_string_free(self->input, TRUE);
    g_free(self->password);
    g_free(self);
}

static gboolean read_settings(ActiveMq *self, GStrv urls, GError **error)
{
    for (char **url = urls; *url != NULL; url++) {
        GUri *broker =
            external_parse_url(URLS, *url, (const char *[]){"stomp", "stomp+ssl", NULL}, error);
        if (broker == NULL)
            return FALSE;
        g_ptr_array_add(self->brokers, broker);
    }
    const char *destination = settings_text(self->settings, DESTINATION);
    if (!g_pattern_match_simple("/queue/?*", destination) &&
        !g_pattern_match_simple("/topic/?*", destination))
        return HOST_FAIL(error, FAILED, DESTINATION " must be /queue/NAME or /topic/NAME");
    if (settings_text(self->settings, USER) == NULL)
        return TRUE;
    self->password =
        settings_read_token(self->settings, "skep.events.activemq.password.file", error);
    return self->password != NULL;
}

gboolean activemq_configure(const Settings *settings, GPtrArray *sinks, GError **error)
{
    g_auto(GStrv) urls = settings_dup_list(settings, URLS);
    if (*urls == NULL)
        return TRUE;
    ActiveMq *self = g_new(ActiveMq, 1);
    *self = (ActiveMq){{g_strdup("activemq"), NULL, send_events, free_activemq},
                       .settings = settings,
                       .brokers = g_ptr_array_new_with_free_func((GDestroyNotify)g_uri_unref),
                       .input = g_string_new(NULL)};
    g_ptr_array_add(sinks, self);
    return read_settings(self, urls, error);
}
