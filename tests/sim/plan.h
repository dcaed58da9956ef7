/* What a run consists of. */
#pragma once

#include <glib.h>

#include "skep.h"

#define MAX_ZONES 5

/* Each is a chance in a thousand, at each proposal, delivery, call, save or step. */
typedef struct {
    guint proposal_delayed;
    guint proposal_doubled;
    guint proposal_refused;
    guint proposal_unknown; /* Then it is lost, or lands at once, or lands late. */
    guint redelivery;
    guint call_slow;
    guint call_unsent;
    guint call_rejected;   /* An exception, with no effect. */
    guint call_throws;     /* An exception, after its effect. */
    guint call_unanswered; /* It is lost, or only its reply is. */
    guint call_late;       /* Unanswered, and it lands within the settling time. */
    guint save_failed;     /* Stored or not. */
    guint crash;
    guint store_slow;
    guint store_failed;  /* A request, or only its answer. */
    guint listing_paged; /* Time passes between two entries. */
    guint index_failed;  /* A save that fails may have stored some of its records. */
    guint files_stuck;   /* A metastore reports success, and has moved and deleted nothing. */
} Faults;

typedef enum {
    STORE_HDFS, /* A move is atomic, and keeps a file's time. */
    STORE_S3,   /* A move copies and then deletes, file by file. A tag is a digest. */
} StoreKind;

typedef struct {
    guint zones;
    gboolean shared_storage;
    gboolean mirrors; /* The hosts have storage, and the path rule mirrors files. */
    gboolean follows; /* They have storage, and follow the writes that bypass their proxies. */
    gboolean event_logs[MAX_ZONES];
    StoreKind stores[MAX_ZONES];
    skep_protocol protocol;
    gsize max_entry_size;
    guint latency;       /* The most milliseconds that an ordinary step takes. */
    guint log_limit;     /* Trim to this many entries even if a zone needs more. 0: never. */
    gboolean unchecked;  /* Keep no history: the run measures, or has its own check. */
    gboolean heartbeats; /* Most runs go without: their ticks would hide a missing wake-up. */
    skep_engine_options options;
    Faults faults;
} Plan;
