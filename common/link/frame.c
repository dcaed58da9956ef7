/* Encodes and decodes the link's messages. */
#include "common/link/frame.h"

enum { FIXED_BYTES = 10 };

typedef struct {
    LinkMessage message;
    GPtrArray *groups, *settings, *objects;
    char frame[];
} Received;

typedef struct {
    const char *next, *end;
    gboolean broken;
} Reader;

static void put_text(GString *frame, const char *text)
{
    g_string_append_c(frame, text != NULL);
    if (text != NULL)
        g_string_append_len(frame, text, (gssize)strlen(text) + 1);
}

static void put_list(GString *frame, const char *const *list)
{
    for (; list != NULL && *list != NULL; list++)
        put_text(frame, *list);
    put_text(frame, NULL);
}

/* A write has no zone, so that field carries the ages of its reads. Earlier releases ignore it. */
static void put_zone_or_ages(GString *frame, const LinkMessage *message)
{
    const skep_session *session = &message->session;
    g_autofree char *ages =
        session->oldest_read_age_ms == 0
            ? NULL
            : g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT,
                              session->oldest_read_age_ms, session->newest_read_age_ms);
    put_text(frame, message->zone ?: ages);
}

GBytes *link_frame_encode(const LinkMessage *message)
{
    GString *frame = g_string_sized_new(message->body.size + 256);
    g_string_set_size(frame, LINK_LENGTH_BYTES);
    g_string_append_c(frame, (char)message->type);
    g_string_append_c(frame, (char)message->status);
    guint64 number = GUINT64_TO_BE(message->number);
    g_string_append_len(frame, (const char *)&number, sizeof number);
    put_zone_or_ages(frame, message);
    put_text(frame, message->name);
    put_text(frame, message->client);
    put_text(frame, message->session.user);
    put_text(frame, message->session.password);
    put_list(frame, message->session.groups);
    put_list(frame, message->session.settings);
    put_list(frame, message->objects);
    g_string_append_len(frame, message->body.data, (gssize)message->body.size);
    guint32 length = GUINT32_TO_BE((guint32)(frame->len - LINK_LENGTH_BYTES));
    memcpy(frame->str, &length, sizeof length);
    return g_string_free_to_bytes(frame);
}

static const char *take_text(Reader *reader)
{
    reader->broken |= reader->next >= reader->end;
    if (reader->broken || *reader->next++ == 0)
        return NULL;
    const char *text = reader->next;
    reader->next += strlen(text) + 1; /* At worst it stops at the NUL that follows the frame. */
    return text;
}

static GPtrArray *take_list(Reader *reader)
{
    GPtrArray *list = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const char *text; (text = take_text(reader)) != NULL;)
        g_ptr_array_add(list, (gpointer)text);
    return list;
}

static void take_fields(Received *received, Reader *reader)
{
    LinkMessage *message = &received->message;
    message->zone = take_text(reader);
    if (message->type == LINK_WRITE && message->zone != NULL) {
        char *rest = NULL;
        message->session.oldest_read_age_ms = g_ascii_strtoull(message->zone, &rest, 10);
        message->session.newest_read_age_ms = g_ascii_strtoull(rest, NULL, 10);
    }
    message->name = take_text(reader);
    message->client = take_text(reader);
    message->session.size = sizeof message->session;
    message->session.user = take_text(reader);
    message->session.password = take_text(reader);
    received->groups = take_list(reader);
    received->settings = take_list(reader);
    received->objects = take_list(reader);
    message->objects = (const char *const *)received->objects->pdata;
    message->session.groups = (const char *const *)received->groups->pdata;
    message->session.settings = (const char *const *)received->settings->pdata;
    message->body = (skep_bytes){reader->next, (gsize)(reader->end - reader->next)};
}

LinkMessage *link_frame_decode(const guint8 *bytes, gsize size)
{
    if (size < FIXED_BYTES || bytes[0] < LINK_HELLO || bytes[0] > LINK_ANNOUNCED ||
        bytes[1] > SKEP_UNKNOWN)
        return NULL;
    Received *received = g_malloc(sizeof *received + size + 1);
    memcpy(received->frame, bytes, size);
    received->frame[size] = '\0';
    guint64 number = 0;
    memcpy(&number, bytes + 2, sizeof number);
    received->message =
        (LinkMessage){.type = bytes[0], .status = bytes[1], .number = GUINT64_FROM_BE(number)};
    Reader reader = {.next = received->frame + FIXED_BYTES, .end = received->frame + size};
    take_fields(received, &reader);
    if (!reader.broken)
        return &received->message;
    link_message_free(&received->message);
    return NULL;
}

void link_message_free(LinkMessage *message)
{
    if (message == NULL)
        return;
    Received *received = (Received *)message;
    g_ptr_array_unref(received->groups);
    g_ptr_array_unref(received->settings);
    g_ptr_array_unref(received->objects);
    g_free(received);
}
