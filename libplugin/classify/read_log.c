/* A fixed-size hash table of the times of clients' reads. */
#include "classify/read_log.h"

#include <string.h>
#include <xxhash.h>

#include "classify/method.h"
#include "hive/names.h"
#include "wire/header.h"
#include "wire/peek.h"

enum {
    SLOTS = 1 << 16,
    MAX_NAME_BYTES = 320,
    /* An alter is taken to come from its own connection's read, if that is no older than this. */
    OWN_READ_MS = 5000,
    /* How much older than its user's last read the one behind an alter may be. */
    OTHER_CONNECTION_MS = 10000,
    /* And how old, if it went through another proxy. */
    OTHER_PROXY_MS = 600000,
};

typedef struct {
    guint64 digest; /* Of a reader and an object. */
    guint64 read_ms;
} Slot;

struct skep_read_log {
    Slot slots[SLOTS];
};

skep_read_log *read_log_new(void)
{
    return g_new0(skep_read_log, 1);
}

void read_log_free(skep_read_log *log)
{
    g_free(log);
}

static guint64 digest_name(skep_bytes name, guint64 seed)
{
    char lower[MAX_NAME_BYTES];
    gsize size = MIN(name.size, sizeof lower - 1);
    for (gsize i = 0; i < size; i++)
        lower[i] = g_ascii_tolower(((const char *)name.data)[i]);
    lower[size] = '\0';
    const char *bare = g_strstrip((char *)name_without_catalog(lower));
    return XXH3_64bits_withSeed(bare, strlen(bare), seed);
}

static guint64 by_connection(guint64 object, guint64 connection)
{
    return XXH3_64bits_withSeed(&connection, sizeof connection, ~object);
}

static guint64 by_user(guint64 object, const char *user)
{
    return XXH3_64bits_withSeed(user, user != NULL ? strlen(user) : 0, object);
}

typedef struct {
    skep_read_log *log;
    const Method *method;
    guint64 connection;
    const char *user;
    guint64 now_ms;
    guint64 database;
} ReadInProgress;

static void note_object(const ReadInProgress *reading, guint64 object)
{
    guint64 digests[] = {by_connection(object, reading->connection),
                         by_user(object, reading->user)};
    for (guint i = 0; i < G_N_ELEMENTS(digests); i++)
        reading->log->slots[digests[i] % SLOTS] = (Slot){digests[i], reading->now_ms};
}

static void note_name(void *context, int field_id, skep_bytes name)
{
    ReadInProgress *reading = context;
    const ReadResult *gives = &reading->method->gives;
    if (field_id == gives->database)
        reading->database = digest_name(name, gives->kind);
    if (gives->kind == SKEP_OBJECT_DATABASE && field_id == gives->database)
        note_object(reading, reading->database);
    else if (gives->kind != SKEP_OBJECT_DATABASE && field_id == gives->database + 1)
        note_object(reading, digest_name(name, reading->database));
}

void read_log_note(skep_read_log *log, uint64_t connection, const char *user, skep_bytes start,
                   uint64_t now_ms)
{
    skep_bytes name;
    if (header_find_method(start, &name) != SKEP_SCAN_DONE)
        return;
    ReadInProgress reading = {log, method_find(name), connection, user, now_ms, 0};
    if (reading.method->gives.database != 0)
        peek_texts(start, name, note_name, &reading);
}

/* 0 if there was no such read. */
static guint64 age_of(const skep_read_log *log, guint64 digest, guint64 now_ms)
{
    const Slot *slot = &log->slots[digest % SLOTS];
    return slot->digest == digest ? now_ms - MIN(slot->read_ms, now_ms) + 1 : 0;
}

void read_log_describe(const skep_read_log *log, uint64_t connection, const skep_call *call,
                       uint64_t now_ms, skep_session *session)
{
    const Method *method = method_named(call->method);
    const skep_name *subject = call->names[0];
    gboolean is_lock = method->kind == SKEP_KIND_LOCK;
    if ((method->replacement == NULL && !is_lock) || subject == NULL ||
        session->size < G_STRUCT_OFFSET(skep_session, newest_read_age_ms) + sizeof(guint64))
        return;
    guint64 object = digest_name(bytes_of_text(subject->database),
                                 is_lock ? SKEP_OBJECT_TABLE : method_replaced_kind(method));
    if (subject->name != NULL)
        object = digest_name(bytes_of_text(subject->name), object);
    guint64 own = age_of(log, by_connection(object, connection), now_ms);
    guint64 latest = age_of(log, by_user(object, session->user), now_ms);
    /* A pool may have read it since, on another of its connections. */
    session->newest_read_age_ms = own != 0 && (own <= OWN_READ_MS || latest == 0) ? own : latest;
    session->oldest_read_age_ms = own != 0      ? own
                                  : latest != 0 ? latest + OTHER_CONNECTION_MS
                                                : OTHER_PROXY_MS;
}
