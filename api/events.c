/* The route of notifications: a page of them, or a stream of server-sent events. */
#include "api/router.h"

#define EVENT_STREAM "text/event-stream"

enum {
    MAX_PAGE = 10000,
    MAX_WAIT_MS = 5000,
    HEARTBEAT_MS = 5000, /* Only a write shows that a reader has gone. */
    STREAM_BATCH = 100,
    STREAM_BUFFER_BYTES = 32 * 1024,
};

typedef struct {
    ApiCommands commands;
    json_t *arguments;
    GString *unsent;
} Stream;

/* FALSE once the host is stopping. */
static gboolean fill(Stream *stream)
{
    g_auto(Reply) page = reply_from_command(&stream->commands, "events.read", stream->arguments);
    if (reply_failed(&page))
        return FALSE;
    json_object_set(stream->arguments, "from", json_object_get(page.body, "next"));
    FOR_EACH_ITEM (event, json_object_get(page.body, "events")) {
        g_autofree char *text = json_dumps(event, JSON_COMPACT);
        g_string_append_printf(stream->unsent, "id: %" JSON_INTEGER_FORMAT "\ndata: %s\n\n",
                               member_integer(event, "id"), text);
    }
    if (stream->unsent->len == 0)
        g_string_append(stream->unsent, ":\n\n");
    return TRUE;
}

static ssize_t read_stream(void *argument, uint64_t offset G_GNUC_UNUSED, char *buffer, size_t room)
{
    Stream *stream = argument;
    if (stream->unsent->len == 0 && !fill(stream))
        return MHD_CONTENT_READER_END_OF_STREAM;
    size_t count = MIN(room, stream->unsent->len);
    memcpy(buffer, stream->unsent->str, count);
    g_string_erase(stream->unsent, 0, (gssize)count);
    return (ssize_t)count;
}

static void free_stream(void *argument)
{
    g_autofree Stream *stream = argument;
    json_decref(stream->arguments);
    g_string_free(stream->unsent, TRUE);
}

/* The first page is read at once, so that the stream holds all that follows its headers. */
static Reply start_stream(const Request *request)
{
    const char *resumed = request_header(request, "Last-Event-ID");
    guint64 last = 0;
    if (resumed != NULL && !g_ascii_string_to_unsigned(resumed, 10, 0, G_MAXINT64 - 1, &last, NULL))
        return reply_error(MHD_HTTP_BAD_REQUEST, "Last-Event-ID must be an event's id");
    if (resumed != NULL)
        json_object_set_new(request->arguments, "from", json_integer((json_int_t)last + 1));
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){*request->commands,
                       json_pack("{sO* si}", "from", json_object_get(request->arguments, "from"),
                                 "limit", STREAM_BATCH),
                       g_string_new(NULL)};
    fill(stream);
    json_object_set_new(stream->arguments, "waitMs", json_integer(HEARTBEAT_MS));
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, STREAM_BUFFER_BYTES, read_stream, stream, free_stream);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, EVENT_STREAM);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    return (Reply){.status = MHD_HTTP_OK, .stream = response};
}

static Reply get_events(const Request *request)
{
    json_t *arguments = request->arguments;
    const char *accept = request_header(request, MHD_HTTP_HEADER_ACCEPT);
    if (accept != NULL && strcasestr(accept, EVENT_STREAM) != NULL)
        return start_stream(request);
    if (json_object_get(arguments, "from") == NULL)
        json_object_set_new(arguments, "from", json_integer(0));
    return route_run_command(request);
}

const Route *event_routes(void)
{
    static const Option parameters[] = {
        {NUMBER_OPTION("from", NULL), .max = G_MAXINT64},
        {NUMBER_OPTION("limit", "1000"), .min = 1, .max = MAX_PAGE},
        {NUMBER_OPTION("waitMs", "0"), .max = MAX_WAIT_MS},
        {0},
    };
    static const Route routes[] = {
        {"GET", "/events", "getEvents", get_events, "eventPage", .command = "events.read",
         .parameters = parameters},
        {0},
    };
    return routes;
}
