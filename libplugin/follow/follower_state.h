/* What the follower's parts share on the engine thread. follower.h says how they fit. */
#pragma once

#include "common/backoff.h"
#include "engine/core.h"
#include "follow/hint.h"

/* Whether a hint about the holder must wait for a drop or rename. table_events.c has the answer. */
typedef gboolean (*BlockTest)(const Engine *engine, const Key *holder);

typedef enum { LOG_UNKNOWN, LOG_OFF, LOG_ON } LogState;

typedef struct {
    LogState state;
    gboolean has_position, is_polling, is_wanted;
    guint64 polled; /* The last event that was taken in. */
    guint64 last;   /* The last that the log is known to have. */
    guint64 next_ms, setting_due_ms, last_due_ms;
    guint64 began_ms;    /* Of the poll that is running, */
    guint64 answered_ms; /* of the last that has failed or reached the end, */
    guint64 drained_ms;  /* and of the last that has reached it. */
    guint64 gaps;
    char *error;

    /* An event may show late or repeat an id, so those above `overlap[0]` are read again. */
    guint64 overlap[2], overlap_due_ms;
    GTree *recent; /* Their digests, to their ids. */
} Log;

typedef struct {
    gboolean is_running, is_listing, is_wanted, is_urgent;
    gboolean is_first; /* It adopts the objects of new rules, and looks at no others. */
    gboolean must_adopt;
    guint64 begun, ended, rules_version;
    guint64 began_ms, ended_ms, took_ms, next_ms;
    GPtrArray *holders; /* The keys that are left, the next one last. */
    GTree *open;        /* Those that are being compared, as a set. */
    guint64 compared, passed_over, last_compared, last_passed_over;
    char *error;
    GHashTable *adopted; /* The Hive rules whose objects have been adopted, as a set of texts. */
} CatalogScan;

typedef struct Follower {
    Log log;
    CatalogScan scan;

    GTree *watches; /* By holder: see watches.c. */
    guint comparing;
    gboolean has_news; /* A watch may be able to start. */
    guint64 watches_due_ms;
    guint64 last_adopted_event;
    GTree *held;     /* Marks of the differences that are not published. */
    GTree *left_out; /* The holders that were found to stay in this zone, as a set. */

    GPtrArray *table_events; /* In their order: see table_events.c. */
    GPtrArray *own_events;   /* Those that Skep's own changes have yet to show in the log. */
    GTree *settled;          /* The ids above the saved cursor that need nothing more, as a set. */
    guint64 last_settled_before_start;

    gboolean has_direct_writers, was_stale, is_saving, must_save, has_failed_to_save;
    guint64 saved_cursor, save_due_ms;
    guint64 published;
    char *error; /* Why the last comparison failed, or NULL. */
} Follower;

static inline void follower_set_error(char **error, const GError *cause)
{
    g_free(*error);
    *error = cause != NULL ? g_strdup(cause->message) : NULL;
}

static inline gboolean follower_covers(const Engine *engine, const Key *key)
{
    return key != NULL && ruleset_matches_name(engine->replicated->rules, engine->runtime.host.zone,
                                               key->database, key->table);
}

static inline gboolean follower_knows(const Engine *engine, const Key *holder)
{
    return agreed_flags(engine->runtime.agreed, holder) != 0;
}

static inline gboolean follower_may_work(const Engine *engine)
{
    return engine->has_joined && engine_may_work(engine) && engine->stale_reason == NULL &&
           engine->replicated->rules->format >= FORMAT_2;
}
