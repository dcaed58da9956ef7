/* Makes the HTTP requests of rclone's remote control. */
#include "host/stores/rclone.h"

#include "common/http_client.h"
#include "host/stores/rclone_process.h"

enum { CONNECT_MS = 10 * 1000, MAX_REASON_BYTES = 500, BUFFER_BYTES = 512 * 1024 };

struct Rclone {
    RcloneProcess *process;
    GCancellable *stop;
    GAsyncQueue *idle; /* Of Line. */
    long stall_seconds;
};

/* A connection, and the request that it serves. */
typedef struct {
    Rclone *rclone;
    HttpClient *http;
    FileTransfer *transfer; /* Or NULL. */
    StoreBytesFn take;      /* Or NULL, to keep the answer. */
    void *argument;
    GError *error; /* Of a callback. */
} Line;

static gboolean is_cancelled(void *argument)
{
    Line *line = argument;
    if (line->error == NULL && g_cancellable_is_cancelled(line->rclone->stop))
        (void)STORE_FAIL(&line->error, UNAVAILABLE, "the host is stopping");
    return line->error != NULL ||
           (line->transfer != NULL && !file_transfer_count(line->transfer, 0, &line->error));
}

static size_t on_answer(const char *data, size_t size, size_t count, void *argument)
{
    Line *line = argument;
    gsize length = size * count;
    if (line->take != NULL && http_client_status(line->http) / 100 == 2)
        return line->take(line->argument, data, length, &line->error) ? length : 0;
    g_string_append_len(line->http->body, data, (gssize)length);
    return length;
}

static Line *line_take(Rclone *rclone)
{
    Line *line = g_async_queue_try_pop(rclone->idle);
    if (line != NULL)
        return line;
    line = g_new0(Line, 1);
    line->rclone = rclone;
    line->http = http_client_new(&(HttpOptions){.connect_timeout_ms = CONNECT_MS,
                                                .only_http_1 = TRUE,
                                                .is_cancelled = is_cancelled,
                                                .argument = line});
    curl_easy_setopt(line->http->curl, CURLOPT_WRITEFUNCTION, on_answer);
    curl_easy_setopt(line->http->curl, CURLOPT_WRITEDATA, line);
    curl_easy_setopt(line->http->curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(line->http->curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(line->http->curl, CURLOPT_USERNAME, RCLONE_USER);
    return line;
}

static void line_give_back(Line *line)
{
    http_client_reset(line->http);
    curl_easy_setopt(line->http->curl, CURLOPT_POSTFIELDS, NULL); /* It would read them again. */
    curl_easy_setopt(line->http->curl, CURLOPT_MIMEPOST, NULL);
    curl_easy_setopt(line->http->curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(line->http->curl, CURLOPT_LOW_SPEED_LIMIT, 0L);
    g_clear_error(&line->error);
    *line = (Line){line->rclone, .http = line->http};
    g_async_queue_push(line->rclone->idle, line);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Line, line_give_back)

static void line_free(void *argument)
{
    g_autofree Line *line = argument;
    http_client_free(line->http);
}

/*
 * By itself rclone would wait for a silent store for most of an hour. This does not suit a listing,
 * a write or a move, of which it says nothing until the end.
 */
static void limit_stalls(const Line *line)
{
    curl_easy_setopt(line->http->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(line->http->curl, CURLOPT_LOW_SPEED_TIME, line->rclone->stall_seconds);
}

static gboolean explain_refusal(const HttpClient *http, GError **error)
{
    g_autoptr(json_t) answer = json_loads(http->body->str, 0, NULL);
    const char *said = member_text(answer, "error") ?: http->body->str;
    g_autofree char *reason = g_strndup(said, MAX_REASON_BYTES);
    g_strstrip(g_strdelimit(reason, "\r\n\t", ' '));
    /* It gives the same status for a method that it does not know. */
    if (http_client_status(http) == 404 && g_str_has_suffix(said, " not found"))
        return STORE_FAIL(error, NOT_FOUND, "%s", reason);
    return STORE_FAIL(error, UNAVAILABLE, "rclone: %s", reason);
}

static gboolean perform(Line *line, const char *target, GError **error)
{
    g_autofree char *password = NULL;
    g_autofree char *base =
        is_cancelled(line) ? NULL
                           : rclone_process_reach(line->rclone->process, &password, &line->error);
    g_autofree char *url = g_strconcat(base, target, NULL);
    g_autoptr(GError) problem = NULL;
    curl_easy_setopt(line->http->curl, CURLOPT_PASSWORD, password);
    http_client_add_header(line->http, "Expect:");
    if (url != NULL)
        http_client_perform(line->http, url, &problem);
    if (line->error != NULL) {
        g_propagate_error(error, g_steal_pointer(&line->error));
        return FALSE;
    }
    if (http_client_status(line->http) >= 300)
        return explain_refusal(line->http, error);
    if (problem != NULL && line->http->result == CURLE_OPERATION_TIMEDOUT)
        return STORE_FAIL(error, UNAVAILABLE, "no answer has come in time");
    return problem == NULL ||
           STORE_FAIL(error, UNAVAILABLE, "rclone broke off: %s", problem->message);
}

static gboolean post(Line *line, const char *method, json_t *arguments, GError **error)
{
    g_autoptr(json_t) owned = arguments;
    g_autofree char *body = json_to_text(owned);
    http_client_add_header(line->http, "Content-Type: application/json");
    curl_easy_setopt(line->http->curl, CURLOPT_POSTFIELDS, body);
    return perform(line, method, error);
}

static gboolean fail_to_parse(GError **error)
{
    return STORE_FAIL(error, UNAVAILABLE, "rclone's answer cannot be read");
}

gboolean rclone_call(Rclone *rclone, const char *method, json_t *arguments, json_t **answer,
                     GError **error)
{
    g_autoptr(Line) line = line_take(rclone);
    if (g_str_equal(method, "operations/stat"))
        limit_stalls(line);
    return post(line, method, arguments, error) &&
           (answer == NULL || (*answer = json_loads(line->http->body->str, 0, NULL)) != NULL ||
            fail_to_parse(error));
}

gboolean rclone_call_for(Rclone *rclone, FileTransfer *transfer, const char *method,
                         json_t *arguments, GError **error)
{
    g_autoptr(Line) line = line_take(rclone);
    line->transfer = transfer;
    return post(line, method, arguments, error);
}

/* Item by item, since the whole as a tree would take several times the memory of its text. */
gboolean rclone_list(Rclone *rclone, json_t *arguments, void (*take)(void *, const json_t *item),
                     void *argument, GError **error)
{
    g_autoptr(Line) line = line_take(rclone);
    if (!post(line, "operations/list", arguments, error))
        return FALSE;
    const char *at = strchr(line->http->body->str, '[');
    const char *end = line->http->body->str + line->http->body->len;
    if (at == NULL)
        return fail_to_parse(error);
    for (at++; *(at += strspn(at, ", \t\r\n")) != ']';) {
        json_error_t parsed;
        g_autoptr(json_t) item = json_loadb(at, end - at, JSON_DISABLE_EOF_CHECK, &parsed);
        if (item == NULL)
            return fail_to_parse(error);
        take(argument, item);
        at += parsed.position;
    }
    return TRUE;
}

gboolean rclone_download(Rclone *rclone, const char *fs, const char *path, guint64 offset,
                         guint64 length, StoreBytesFn take, void *argument, GError **error)
{
    g_autoptr(Line) line = line_take(rclone);
    line->take = take;
    line->argument = argument;
    limit_stalls(line);
    if (offset > 0 || length != G_MAXUINT64)
        http_client_add_header(line->http, "Range: bytes=%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT,
                               offset, offset + length - 1);
    g_autofree char *plain = g_strdup_printf("[%s]%s", fs, path);
    g_autofree char *target = g_uri_escape_string(plain, "/", FALSE);
    return perform(line, target, error);
}

static size_t give_bytes(char *buffer, size_t size, size_t count, void *argument)
{
    Line *line = argument;
    gssize got = line->transfer != NULL
                     ? file_transfer_read(line->transfer, buffer, size * count, &line->error)
                     : 0;
    return got >= 0 ? (size_t)got : CURL_READFUNC_ABORT;
}

/* libcurl's own way to spell a file's name loses its quotes. */
static curl_mime *make_form(Line *line, const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *header =
        g_strconcat("Content-Disposition: form-data; name=file; filename*=UTF-8''", escaped, NULL);
    curl_mime *form = curl_mime_init(line->http->curl);
    curl_mimepart *part = curl_mime_addpart(form);
    curl_mime_headers(part, curl_slist_append(NULL, header), TRUE);
    curl_mime_data_cb(part, -1, give_bytes, NULL, NULL, line);
    return form;
}

gboolean rclone_upload(Rclone *rclone, const char *fs, const char *path, FileTransfer *transfer,
                       GError **error)
{
    const char *slash = strrchr(path, '/');
    g_autofree char *folder = g_strndup(path, slash != NULL ? slash - path : 0);
    guint64 bytes = transfer != NULL ? transfer->facts.bytes : 0;
    /* rclone takes a buffer of this size, and sends in parts whatever fills it. */
    g_autofree char *config = g_strdup_printf(
        "{\"StreamingUploadCutoff\":%u}", bytes < RCLONE_SINGLE_PART_BYTES ? (guint)bytes + 1 : 1);
    g_autofree char *escaped_fs = g_uri_escape_string(fs, NULL, FALSE);
    g_autofree char *escaped_folder = g_uri_escape_string(folder, NULL, FALSE);
    g_autofree char *escaped_config = g_uri_escape_string(config, NULL, FALSE);
    g_autofree char *target = g_strdup_printf("operations/uploadfile?fs=%s&remote=%s&_config=%s",
                                              escaped_fs, escaped_folder, escaped_config);
    Line *line = line_take(rclone);
    line->transfer = transfer;
    curl_mime *form = make_form(line, slash != NULL ? slash + 1 : path);
    curl_easy_setopt(line->http->curl, CURLOPT_MIMEPOST, form);
    gboolean is_sent = perform(line, target, error);
    line_give_back(line);
    curl_mime_free(form);
    return is_sent;
}

Rclone *rclone_new(const Settings *settings, GCancellable *stop)
{
    Rclone *rclone = g_new(Rclone, 1);
    *rclone = (Rclone){rclone_process_new(settings, stop), stop, g_async_queue_new_full(line_free),
                       (long)(settings_number(settings, "skep.rclone.timeout.ms") / 1000)};
    return rclone;
}

void rclone_free(Rclone *rclone)
{
    g_async_queue_unref(rclone->idle);
    rclone_process_free(rclone->process);
    g_free(rclone);
}
