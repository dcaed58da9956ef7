/*
 * Usage: engine-rate SETTINGS_FILE WRITERS MILLISECONDS FOLDER
 * Runs one zone as skepd does, before a metastore that costs nothing, and prints the writes per
 * second. Each writer alters a table of its own. FOLDER has the messages `request`, `reply` and
 * `table`, the reply to every read; each BLANK in them is filled with a number.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/loader.h"
#include "host/zone.h"
#include "storage.h"

#define BLANK "________"

typedef struct {
    const skep_api *api;
    Message reply, table;
    gint readings;
} NullMetastore;

typedef struct {
    Loop *loop;
    Zone *zone;
    gint64 ended; /* Commands, and then writes. */
} Run;

typedef struct {
    Run *run;
    Message request;
} Writer;

static NullMetastore metastore;

static Message read_from(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return read_message(path);
}

static Message fill(Message form, guint number)
{
    Message filled = {g_memdup2(form.data, form.size), form.size};
    char digits[sizeof BLANK];
    g_snprintf(digits, sizeof digits, "%08x", number);
    for (char *blank; (blank = memmem(filled.data, filled.size, BLANK, strlen(BLANK))) != NULL;)
        memcpy(blank, digits, sizeof digits - 1);
    return filled;
}

/* Each reading differs from the last, so every write has a change to publish. */
static void answer(void *context G_GNUC_UNUSED, const skep_session *session G_GNUC_UNUSED,
                   skep_bytes request, uint32_t timeout_ms G_GNUC_UNUSED, skep_result_fn result,
                   void *argument)
{
    skep_bytes method;
    metastore.api->message_method(request, &method);
    Message reply = fill(strncmp(method.data, "get_", 4) == 0 ? metastore.table : metastore.reply,
                         (guint)g_atomic_int_add(&metastore.readings, 1));
    result(argument, SKEP_OK, (skep_bytes){reply.data, reply.size});
    g_free(reply.data);
}

static skep_status connect_null(const skep_connector_options *options G_GNUC_UNUSED,
                                skep_connector **connector, char **error G_GNUC_UNUSED)
{
    static skep_connector null = {.size = sizeof null, .call = answer};
    *connector = &null;
    return SKEP_OK;
}

static void count_end(void *run, skep_status status, skep_bytes reply)
{
    if (status != SKEP_OK)
        fwrite(reply.data, 1, reply.size, stderr);
    require(status == SKEP_OK, "\nthe engine refused that");
    ((Run *)run)->ended++;
}

static void command(Run *run, const char *name, const char *arguments)
{
    zone_command(run->zone, name, arguments, count_end, run);
    while (run->ended == 0)
        loop_turn(run->loop);
    run->ended = 0;
}

static void write_next(void *argument);

static void on_written(void *writer, skep_status status, skep_bytes reply)
{
    Run *run = ((Writer *)writer)->run;
    count_end(run, status, reply);
    loop_post(run->loop, write_next, writer);
}

static void write_next(void *argument)
{
    static const skep_session session = {.size = sizeof session, .user = "lab"};
    Writer *writer = argument;
    zone_write(writer->run->zone, &session,
               (skep_bytes){writer->request.data, writer->request.size}, on_written, writer);
}

static Zone *open_zone(const char *settings_file, Loop *loop)
{
    static skep_api api;
    GError *error = NULL;
    Storage *storage = open_storage(settings_file, loop);
    const Settings *settings = storage->settings;
    metastore.api = loader_open(settings, &error);
    require_no_error(error);
    api = *metastore.api;
    api.connector_new = connect_null;
    Events *events = events_new(settings, &error);
    Zone *zone = events != NULL && events_open(events, storage->state, &error)
                     ? zone_new(&api, settings, storage, events, loop, &error)
                     : NULL;
    require_no_error(error);
    return zone;
}

static void require_changes(void *run, skep_status status G_GNUC_UNUSED, skep_bytes text)
{
    json_auto_t *status_now = json_loadb(text.data, text.size, 0, NULL);
    require(json_integer_value(json_object_get(status_now, "changes")) >= ((Run *)run)->ended,
            "some writes published no change");
    ((Run *)run)->ended = -1;
}

int main(int argc, char **argv)
{
    require(argc == 5, "usage: engine-rate SETTINGS WRITERS MILLISECONDS FOLDER");
    metastore.reply = read_from(argv[4], "reply");
    metastore.table = read_from(argv[4], "table");
    Message request = read_from(argv[4], "request");
    static Run run;
    run.loop = loop_new();
    run.zone = open_zone(argv[1], run.loop);
    command(&run, "rules.addPath",
            "{\"roots\": {\"null\": \"file:/null\", \"away\": \"file:/a\"}}");
    command(&run, "rules.addHive", "{\"dbNamePattern\": \"*\", \"tableNamePattern\": \"*\"}");

    gint64 started = now_ns();
    for (int i = 0; i < number_from(argv[2]); i++)
        write_next(g_memdup2(&(Writer){&run, fill(request, (guint)i)}, sizeof(Writer)));
    while (now_ns() - started < number_from(argv[3]) * G_GINT64_CONSTANT(1000000))
        loop_turn(run.loop);
    printf("%f\n", 1e9 * (double)run.ended / (double)(now_ns() - started));
    zone_command(run.zone, "status", NULL, require_changes, &run);
    require(run.ended == -1 && fflush(stdout) == 0, "the engine gave no status");
    _exit(EXIT_SUCCESS); /* Its writers are still at work. */
}
