/*
 * Usage: floor-rate SETTINGS_FILE WRITERS MILLISECONDS READING_FILE
 * Prints the writes per second that the order, the state and Thrift's codec allow with no engine.
 * Each writer waits for what a write must: its claim, the saving of its progress and of its event,
 * and its change. It also decodes and encodes the two readings that a change is made of.
 * The order is followed meanwhile, as a zone must, and an entry counts once it is delivered.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/loader.h"
#include "host/order/proposer.h"
#include "storage.h"

enum { CLAIM_BYTES = 100, RECORD_BYTES = 300, CHANGE_BYTES = 500, MAX_WRITERS = 1000 };

static const char ZEROS[RECORD_BYTES];

static const skep_api *api;
static Message reading;
static Storage *storage;
static Proposer *proposer;
static GAsyncQueue *agreements[MAX_WRITERS];
static gint writers, writes;

static void on_proposed(void *context G_GNUC_UNUSED, guint64 writer G_GNUC_UNUSED,
                        skep_status outcome)
{
    require(outcome == SKEP_OK, "the order refused an entry");
}

static void on_entry(void *context G_GNUC_UNUSED, const OrderEntry *entry,
                     guint64 head G_GNUC_UNUSED)
{
    guint writer = 0;
    memcpy(&writer, g_bytes_get_data(entry->bytes, NULL), sizeof writer);
    g_async_queue_push(agreements[writer], agreements[writer]);
}

static void agree(guint writer, gsize size)
{
    guint entry[CHANGE_BYTES / sizeof writer] = {writer};
    proposer_add(proposer, writer, (skep_bytes){entry, size});
    g_async_queue_pop(agreements[writer]);
}

static void save(const char *kind, guint writer)
{
    g_autofree char *key = g_strdup_printf("%s/%u", kind, writer);
    g_autoptr(GError) error = NULL;
    storage->state->save(storage->state, (const char *[]){key}, &(skep_bytes){ZEROS, RECORD_BYTES},
                         1, &error);
    require_no_error(error);
}

static void make_image(void)
{
    skep_bytes image = {0};
    require(api->message_convert((skep_bytes){reading.data, reading.size}, SKEP_PROTOCOL_COMPACT,
                                 &image, NULL) == SKEP_OK,
            "the reading is malformed");
    api->release(image.data);
}

static void *keep_writing(void *argument G_GNUC_UNUSED)
{
    guint writer = (guint)g_atomic_int_add(&writers, 1);
    for (;; g_atomic_int_inc(&writes)) {
        agree(writer, CLAIM_BYTES);
        make_image();
        save("progress", writer);
        make_image();
        save("event", writer);
        agree(writer, CHANGE_BYTES);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc == 5 && number_from(argv[2]) <= MAX_WRITERS,
            "usage: floor-rate SETTINGS WRITERS MILLISECONDS READING");
    Loop *loop = loop_new();
    storage = open_storage(argv[1], loop);
    GError *error = NULL;
    api = loader_open(storage->settings, &error);
    require_no_error(error);
    reading = read_message(argv[4]);
    Feed *feed = feed_new(storage->order, loop, &(FeedSink){.deliver = on_entry});
    proposer = proposer_new(storage->order, loop, feed, on_proposed, NULL);
    feed_read_from(feed, 1);
    for (int i = 0; i < number_from(argv[2]); i++)
        agreements[i] = g_async_queue_new();

    gint64 started = now_ns();
    for (int i = 0; i < number_from(argv[2]); i++)
        g_thread_unref(g_thread_new("writer", keep_writing, NULL));
    while (now_ns() - started < number_from(argv[3]) * G_GINT64_CONSTANT(1000000))
        loop_turn(loop);
    printf("%f\n", 1e9 * g_atomic_int_get(&writes) / (double)(now_ns() - started));
    _exit(fflush(stdout)); /* Its writers are still at work. */
}
