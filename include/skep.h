/*
 * libskep keeps the Hive Metastores of several zones equal. This header is its whole interface.
 *
 * Who calls whom
 *   A harness  matches rules, classifies calls and compares catalogs, with no host and no network.
 *   A proxy    finds the ends of Thrift messages, classifies them, and hands replicated writes to
 *              its zone's host.
 *   A host     runs one engine for each zone. It gives the engine an agreed order, storage, time
 *              and worker threads through skep_host.
 *
 * Conventions
 *   - Arguments are borrowed until the function or callback returns. What comes back through an
 *     out-parameter is the caller's: release it with the function that its comment names.
 *   - Text is NUL-terminated UTF-8. A `char **error` may be NULL; on failure it gets a message,
 *     to be released with `release`. On success it is left as it was.
 *   - No other pointer may be NULL unless a comment allows it. `release` and each *_free take NULL.
 *   - A struct that begins with `size` only grows. Zero it, and set `size` to its sizeof, also if
 *     the library is to fill it in.
 *   - Enums gain values. Take an unknown status as SKEP_UNKNOWN and an unknown kind as
 *     SKEP_KIND_UNKNOWN. Fail a call whose scan, route, move or choice is unknown.
 *   - Callbacks must return, and not throw or longjmp. Running out of memory aborts the process.
 *   - A message is one whole Thrift message without a frame, in the binary or compact protocol.
 *   - Handles do not affect one another. Unless a comment says otherwise, a function does not block
 *     and may be called from any thread, while no other thread changes the same handle.
 */
#ifndef SKEP_H
#define SKEP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SKEP_ABI_VERSION 1

/* Each status names what the caller may do next. */
typedef enum skep_status {
    SKEP_OK = 0,
    SKEP_INVALID = 1,     /* Bad input. Nothing changed; correct it. */
    SKEP_NOT_FOUND = 2,   /* No such rule, zone, object or command. Nothing changed. */
    SKEP_CONFLICT = 3,    /* At odds with the present state. Nothing changed. */
    SKEP_UNAVAILABLE = 4, /* It did not happen and never will. Trying again is safe. */
    SKEP_UNKNOWN = 5      /* It may have happened, or may still happen. */
} skep_status;

typedef struct skep_bytes {
    const void *data;
    size_t size;
} skep_bytes;

/* ---- Messages ------------------------------------------------------------------------------ */

typedef enum skep_protocol { SKEP_PROTOCOL_BINARY = 0, SKEP_PROTOCOL_COMPACT = 1 } skep_protocol;

/* Finds the end of a message in a stream, in constant memory. */
typedef struct skep_scanner skep_scanner;

typedef enum skep_scan {
    SKEP_SCAN_MORE = 0,      /* All bytes belong to the message, which goes on. */
    SKEP_SCAN_DONE = 1,      /* The message ended; the scanner is ready for the next. */
    SKEP_SCAN_MALFORMED = 2, /* Not Thrift, or nested deeper than 64 levels. */
    SKEP_SCAN_TOO_LARGE = 3  /* The message is, or announces that it will be, past the limit. */
} skep_scan;

/* Of one request. Zero means the default. */
typedef struct skep_limits {
    size_t size;
    uint64_t max_bytes;  /* No limit. */
    uint64_t max_values; /* Fields and elements. No limit. */
    uint32_t max_depth;  /* 64, which is also the most. */
    uint32_t reserved;   /* Zero. */
} skep_limits;

/* ---- Classification ------------------------------------------------------------------------ */

typedef enum skep_kind {
    SKEP_KIND_UNKNOWN = 0,     /* Not in the table of RPCs, and not plainly a read. */
    SKEP_KIND_READ = 1,        /* Changes nothing. */
    SKEP_KIND_WRITE = 2,       /* Changes objects that rules can cover. */
    SKEP_KIND_LOCAL = 3,       /* Changes what belongs to one zone, such as roles. */
    SKEP_KIND_SESSION = 4,     /* Sets the connection's user or one of its settings. */
    SKEP_KIND_LOCK = 5,        /* Takes or keeps a lock, perhaps within a transaction. */
    SKEP_KIND_TRANSACTION = 6, /* Changes the state of ACID transactions. */
    SKEP_KIND_SECRET = 7,      /* Reaches stored tokens or master keys. */
    SKEP_KIND_TOKEN = 8        /* Gets, renews or cancels a delegation token. */
} skep_kind;

/* Bits that method_traits returns. */
enum {
    SKEP_METHOD_STREAMS = 1, /* Always goes to the zone's metastore: no need to classify it. */
    SKEP_METHOD_ONEWAY = 2,  /* Gets no reply. */
    SKEP_METHOD_REPEATS = 4  /* If it gets no answer, it may be sent again, to any metastore. */
};

/* Bits of the `flags` of classify and of skep_engine_options. */
enum {
    SKEP_ALLOW_TRANSACTIONS = 1, /* Under a rule, ACID tables and write ids pass, unreplicated. */
    SKEP_DESCRIBE_EVENTS = 2,    /* Of classify: fill in skep_call.events. */
    SKEP_EXCLUSIVE =
        4 /* Of an engine: only Skep writes to the metastore, so it follows no others. */
};

/*
 * Ends the text of an error whose cause may pass, such as a metastore's restart. The clients of
 * Hive 2 and 3 try again when they read it; those of Hive 4 only when their connection is closed.
 */
#define SKEP_TRANSIENT_SUFFIX " [TTransportException: trying again may succeed]"

/*
 * Events, for query engines, are a JSON list of objects with "origin", "db", "table", "kind",
 * "action" and "statement" (docs/notifications.md). This list stands in for any that were missed.
 */
#define SKEP_EVENTS_INVALIDATE_ALL                                                                 \
    "[{\"db\": null, \"table\": null, \"kind\": \"all\", \"action\": \"invalidate\", "             \
    "\"statement\": \"INVALIDATE METADATA\"}]"

typedef enum skep_route {
    SKEP_ROUTE_METASTORE = 0, /* Send it to this zone's metastore. */
    SKEP_ROUTE_HOST = 1,      /* Send it to this zone's engine, and nowhere else. */
    SKEP_ROUTE_REFUSE = 2     /* Answer with `reply`. */
} skep_route;

typedef enum skep_object_kind {
    SKEP_OBJECT_DATABASE = 0,
    SKEP_OBJECT_FUNCTION = 1,
    SKEP_OBJECT_TABLE = 2,
    SKEP_OBJECT_PARTITION = 3,
    SKEP_OBJECT_INDEX = 4,
    SKEP_OBJECT_CONSTRAINT = 5,
    SKEP_OBJECT_STATISTICS = 6,
    SKEP_OBJECT_GRANT = 7,
    SKEP_OBJECT_PROCEDURE = 8,
    SKEP_OBJECT_PACKAGE = 9
} skep_object_kind;

/* A database, table or function that a call touches. Names are in lower case, with no catalog. */
typedef struct skep_name {
    size_t size;
    skep_object_kind kind;
    const char *database;
    const char *name; /* NULL for a database. */
} skep_name;

/* What classify found. The library allocates it; everything in it lives until call_free. */
typedef struct skep_call {
    size_t size;
    const char *method;
    skep_kind kind;
    skep_route route;
    const char *reason; /* Why it is refused; on another route, a warning to log, or NULL. */
    /* In the request's protocol: the refusal; or the success of cancelling a token, if put off. */
    skep_bytes reply;
    const skep_name *const *names; /* NULL-terminated. */
    const char *user;              /* Of set_ugi, else NULL. */
    const char *const *groups;     /* Of set_ugi, NULL-terminated, else NULL. */
    const char *setting;           /* Of setMetaConf, as "key=value", else NULL. */
    const char *events; /* Of a write that goes to the metastore, once it has ended; or NULL. */
    const char *asked_setting; /* The key of getMetaConf, else NULL. */
    int may_need_host; /* Keep the request, and ask reply_needs_host before you pass the reply on.
                        */
} skep_call;

/* ---- Calls of one Hive version before a metastore of another -------------------------------- */

/*
 * Stands between a client and one connection to a metastore, for one call at a time, and says what
 * to send to each. It remembers what that metastore lacks, so make a new one for a new connection.
 */
typedef struct skep_interpreter skep_interpreter;

enum { SKEP_REQUEST_START_BYTES = 512 };

typedef enum skep_move_kind {
    SKEP_MOVE_SEND = 0,   /* Send the metastore `bytes` or, if there are none, the request. */
    SKEP_MOVE_WAIT = 1,   /* Ask again with the whole reply. */
    SKEP_MOVE_ANSWER = 2, /* Answer the client with `bytes`. */
    SKEP_MOVE_RELAY = 3   /* Pass the reply on, with `bytes` for its first `skipped` ones. */
} skep_move_kind;

typedef struct skep_move {
    size_t size;
    skep_move_kind kind;
    skep_bytes bytes; /* Release its `data`. */
    size_t skipped;
    int stops; /* In a relay, 1 adds a zero byte at the end, and -1 leaves out the last byte. */
    uint32_t reserved; /* Zero. */
} skep_move;

/* ---- Rules and catalogs -------------------------------------------------------------------- */

/* Hive rules and path rules (docs/rules.md). Immutable, so threads may share one. */
typedef struct skep_rules skep_rules;

/* Some of one zone's objects, held in memory to be compared. */
typedef struct skep_catalog skep_catalog;

/* Bits of the `flags` of catalog_plan. */
enum {
    SKEP_REPAIR_ADD_MISSING = 1,
    SKEP_REPAIR_REMOVE_EXTRA = 2,
    SKEP_REPAIR_UPDATE_DIFFERENT = 4
};

/* ---- The metastore connector --------------------------------------------------------------- */

/* On whose behalf a call is made. */
typedef struct skep_session {
    size_t size;
    const char *user;            /* NULL: the connector's own user. */
    const char *const *groups;   /* NULL-terminated, or NULL. */
    const char *const *settings; /* "key=value" for setMetaConf; NULL-terminated, or NULL. */
    const char *password;        /* Of a user who logged in with one. It is never stored. */
    /*
     * For engine_write: 0, or a random number that names this write, so that it may be given again,
     * to this engine or to the zone's next. One that is known to have been made is then answered,
     * and not made again (docs/faults.md).
     */
    uint64_t write_id;
    /*
     * For engine_write, from read_log_describe: how long ago the read that an alter was made from
     * began, at most and at least. 0 is unknown. Add any time that passes before engine_write.
     */
    uint64_t oldest_read_age_ms;
    uint64_t newest_read_age_ms;
} skep_session;

/* When a proxy's clients last read each object. For one thread at a time. */
typedef struct skep_read_log skep_read_log;

/* Takes a result. `bytes` is borrowed. */
typedef void (*skep_result_fn)(void *argument, skep_status status, skep_bytes bytes);

/* Bits of skep_connector.flags. Unknown ones are ignored. */
enum {
    /*
     * Whatever reads many partitions may start a thread for half of them, and ends it before it
     * returns. A dump or load calls from threads of its own even without this.
     */
    SKEP_CONNECTOR_ANY_THREAD = 1
};

typedef struct skep_connector {
    size_t size;
    void *context;
    skep_protocol protocol; /* The one that the metastore speaks. */
    /*
     * Sends `request` at most once, and calls `result` once before it returns, with:
     *   SKEP_OK           and the reply, which may hold an exception;
     *   SKEP_UNAVAILABLE  and a reason, when the metastore cannot have received the request;
     *   SKEP_UNKNOWN      and a reason, when no whole reply came within `timeout_ms`.
     * Except over HTTP, uses no connection again after a write whose reply holds an exception, or
     * after add_index or fire_listener_event: Hive may have left a transaction open on it, and
     * would commit no later write.
     * Worker threads, and others as `flags` allow; several at once. Blocks.
     */
    void (*call)(void *context, const skep_session *session, skep_bytes request,
                 uint32_t timeout_ms, skep_result_fn result, void *argument);
    uint64_t flags; /* connector_new sets SKEP_CONNECTOR_ANY_THREAD. */
} skep_connector;

/* What SASL does for the bytes of a connection, as in hadoop.rpc.protection. */
typedef enum skep_protection {
    SKEP_PROTECTION_AUTHENTICATION = 0,
    SKEP_PROTECTION_INTEGRITY = 1,
    SKEP_PROTECTION_PRIVACY = 2
} skep_protection;

/*
 * For the connector that the library ships. Zero means the default. A library refuses an option
 * that is set and that it does not know.
 */
typedef struct skep_connector_options {
    size_t size;
    const char *uris; /* "thrift://host:port", comma separated; tried in turn on connecting. */
    const char *user; /* Whom Skep's own calls run as. NULL: the metastore's own user. */
    skep_protocol protocol;
    int framed;
    uint32_t connect_timeout_ms;   /* 3,000 */
    uint32_t max_idle_connections; /* 32, over all users */

    /* With these two it logs in by Kerberos, and acts as a user by a delegation token. */
    const char *keytab, *principal; /* _HOST is this machine. */
    const char *service_principal;  /* "hive/_HOST", where _HOST is the host of each URI. */
    const char *password;           /* Or, with this, it logs in as `user` by PLAIN. */
    skep_protection protection;     /* The least that it accepts. It takes the most on offer. */
    uint32_t max_frame_bytes;       /* 256 MiB, for a reply with integrity or privacy */
    int tls;                        /* The certificate must name the URI's host. */
    const char *tls_ca_file;        /* PEM. NULL: the system's issuers. */

    const char *http_path; /* Such as "metastore", for Hive 4's HTTP transport. NULL: a socket. */
} skep_connector_options;

/* ---- The engine and its host --------------------------------------------------------------- */

/*
 * Calls to the engine_* functions of one engine must not overlap: "the engine thread" is whichever
 * thread makes them. No callback may call an engine_* function; queue that work instead.
 */
typedef struct skep_engine skep_engine;

/* Work that may block, which the engine asks the host to run on a worker thread. */
typedef struct skep_task skep_task;

typedef enum skep_log_level {
    SKEP_LOG_ERROR = 0,
    SKEP_LOG_WARNING = 1,
    SKEP_LOG_INFO = 2,
    SKEP_LOG_DEBUG = 3
} skep_log_level;

/* Takes one record of a zone's state. Both arguments are borrowed. */
typedef void (*skep_record_fn)(void *argument, const char *key, skep_bytes value);

/* What a store says of one file or folder. */
typedef struct skep_file {
    size_t size;
    const char *name; /* Below the location that was listed, with '/' between; "" for itself. */
    uint64_t bytes;
    uint64_t modified_ms;
    /* Differs after any write, even one that keeps the size and the modification time. */
    const char *version;
    /*
     * What a move keeps and a write nearly always changes, such as an exact modification time or a
     * digest; or "". Every zone's host must give the same tag for the same file.
     */
    const char *tag;
    int is_folder;
    uint32_t reserved; /* Zero. */
} skep_file;

typedef void (*skep_file_fn)(void *argument, const skep_file *file);

/* One file to copy, or one file or folder to move. */
typedef struct skep_transfer {
    size_t size;
    const char *from, *to;
    uint64_t bytes;  /* Of a copy: what the source must have, */
    const char *tag; /* and its tag; or NULL for any. */
} skep_transfer;

/* Ends one transfer: with SKEP_OK and the file at `to`, or with another status and the reason. */
typedef void (*skep_transferred_fn)(void *argument, size_t index, skep_status status,
                                    const skep_file *file, const char *reason);

/* Bits of the `flags` of skep_storage's functions. */
enum {
    SKEP_COPY_BULK = 1,   /* For a transfer or repair, and not for a live change. */
    SKEP_REMOVE_EMPTY = 1 /* Only folders go. SKEP_CONFLICT if one holds a file. */
};

/*
 * The stores that hold tables' files (docs/embedding.md). A location is a Hadoop path under some
 * zone's root, and only this zone's are ever changed. Each function blocks, and runs on several
 * worker threads at once. It makes its callbacks one at a time, before it returns. A `result` is
 * called once, with SKEP_OK or with the reason for one of these:
 *   SKEP_NOT_FOUND  the store has answered that there is no such file or folder;
 *   SKEP_INVALID    the host will never do it, as for a folder that holds its own secrets;
 *   any other       trying again may succeed.
 * Nobody but the host's user may be able to read what lies in a folder named _skep.
 */
typedef struct skep_storage {
    size_t size;
    void *context; /* The first argument of every function. */

    /*
     * Gives every file and folder within a folder, at any depth; or the one file at `location`. An
     * object store may leave out an empty folder within, but must find it when asked for it.
     */
    void (*list)(void *context, const char *location, skep_file_fn file, skep_result_fn result,
                 void *argument);
    /* Gives `length` bytes of a file from `offset`, or as many as it has. */
    void (*read)(void *context, const char *location, uint64_t offset, size_t length,
                 skep_result_fn result, void *argument);
    /*
     * Copies files, each whole or not at all, durably, with its owners and permissions. A target
     * that has the right size already is kept. Gives SKEP_NOT_FOUND also for a source that has
     * another size or tag, before or after the copy.
     */
    void (*copy)(void *context, const skep_transfer *const *transfers, size_t count, uint32_t flags,
                 skep_transferred_fn done, void *argument);
    /*
     * Moves files or folders within this zone, in any order, and makes missing parents. It replaces
     * nothing: SKEP_CONFLICT if `to` is taken. One that fails may leave a file in both places.
     */
    void (*move)(void *context, const skep_transfer *const *transfers, size_t count,
                 skep_transferred_fn done, void *argument);
    /*
     * Makes a folder that may be empty, and its missing parents, each with the owners and
     * permissions of the same folder of `model`. That may be absent, or NULL.
     */
    void (*make_folder)(void *context, const char *location, const char *model,
                        skep_result_fn result, void *argument);
    /* Removes a file, or a folder with all in it, for good. It may be absent. */
    void (*remove)(void *context, const char *location, uint32_t flags, skep_result_fn result,
                   void *argument);

    /*
     * -- The zone's index of files and objects: records like those of its state, but too many to
     * load. These two are also called during engine_new. --
     */

    /* Calls `record` for that key if it is there; or, with `is_prefix`, for each that begins so. */
    skep_status (*read_index)(void *context, const char *key, int is_prefix, skep_record_fn record,
                              void *argument);
    /* As skep_host.save, except that a failure may have stored some of the records. */
    skep_status (*save_index)(void *context, const char *const *keys, const skep_bytes *values,
                              size_t count);
} skep_storage;

typedef struct skep_host {
    size_t size;
    void *context; /* The first argument of every callback. */

    const char *zone; /* Letters, digits, '-', '_' and '.'; at most 64. */
    /*
     * Above that of every earlier host of this zone, which it fences. Count up by one: after a gap,
     * the engine reads all its backlog into memory before it applies any.
     */
    uint64_t incarnation;
    const char *log_identity; /* Differs between any two logs. */
    uint64_t head;            /* Its last position when this host started, to expose a restore. */
    size_t max_entry_size;    /* The largest entry that `propose` takes; at least 1,024. */
    const skep_connector *connector; /* Must outlive the engine. */

    /* -- Engine thread. These must not block. -- */

    /* Tries to append `entry` to the order, then calls engine_proposed once with the same `id`. */
    void (*propose)(void *context, uint64_t id, skep_bytes entry);
    /*
     * Starts or resumes delivery, through engine_deliver, of the entries at `position` and later:
     * in order, at least once each. Positions start at 1, and may have gaps. If some of those
     * entries were trimmed, calls engine_compacted instead.
     */
    void (*read_from)(void *context, uint64_t position);
    /* Stops delivery until the next read_from. Entries already on their way are ignored. */
    void (*pause)(void *context);
    /* Milliseconds on a clock that never goes back. */
    uint64_t (*now_ms)(void *context);
    /* Asks for one engine_tick at that time or soon after, in place of any earlier request. */
    void (*wake_at)(void *context, uint64_t time_ms);
    uint64_t (*random)(void *context);
    /*
     * Calls task_run on a worker thread without waiting for other tasks, then engine_task_done.
     * The engine bounds how many run at once.
     */
    void (*run)(void *context, skep_task *task);
    /* Gives the rule document for the zone's proxies, at each new version or format. Optional. */
    void (*rules_changed)(void *context, uint64_t version, const char *document);

    /* -- The zone's own state. These may block. -- */

    /* Calls `record` for each saved record, in any order. Only during engine_new. */
    skep_status (*load)(void *context, skep_record_fn record, void *argument);
    /*
     * Stores `count` records, all or none, durably before it returns SKEP_OK. A value whose `data`
     * is NULL deletes its key. Worker threads, several at once; and during engine_new.
     */
    skep_status (*save)(void *context, const char *const *keys, const skep_bytes *values,
                        size_t count);
    /*
     * Stores a snapshot of the order's state at `position` where every zone can read it, unless a
     * later one is there. No zone needs the entries before `trim_before`. To stay bounded the host
     * may trim further, but never the entry at the stored snapshot's position. Worker threads.
     * Optional: without it, never trim.
     */
    skep_status (*save_snapshot)(void *context, uint64_t position, skep_bytes snapshot,
                                 uint64_t trim_before);

    /* -- Services. Only `announce` may block. -- */

    /*
     * Any thread, several at once. The message may hold users' text. `write` is the id, the same in
     * every zone, of the write that it is about, or 0. Optional.
     */
    void (*log)(void *context, skep_log_level level, uint64_t write, const char *message);
    /* Milliseconds since 1970, only to date checks and repairs. Engine thread. Optional. */
    uint64_t (*unix_ms)(void *context);
    /*
     * Stores events about changes that this zone's metastore now shows, durably before it returns
     * SKEP_OK. Otherwise, or after a crash, they come again. Those of one table come in order.
     * Worker threads, several at once. Blocks. Optional.
     */
    skep_status (*announce)(void *context, const char *events);
    /* NULL. engine_new refuses a host that sets it: `storage` has taken its place. */
    skep_status (*fetch_files)(void *context, uint64_t change, const char *requests);
    /*
     * Calls `record` with the name and last heartbeat of each zone that has one, this one included,
     * and then stores `heartbeat` in place of this zone's. They lie where every zone can read them,
     * but outside the log, and need not be durable. Fail if the order is out of reach. A worker
     * thread, one at a time. Blocks. Optional: without it, this zone and the others are unknown to
     * each other.
     */
    skep_status (*exchange_heartbeats)(void *context, skep_bytes heartbeat, skep_record_fn record,
                                       void *argument);
    /* Must outlive the engine. Optional: without it, this zone mirrors no files, and is as
     * SKEP_EXCLUSIVE. */
    const skep_storage *storage;
} skep_host;

/* Zero means the default. docs/settings.md says what each does. */
typedef struct skep_engine_options {
    size_t size;
    uint32_t flags;
    uint32_t workers;            /* 8 */
    uint32_t order_timeout_ms;   /* 5,000 */
    uint32_t claim_lease_ms;     /* 6,000 */
    uint32_t claim_wait_ms;      /* 60,000 */
    uint32_t read_timeout_ms;    /* 30,000 */
    uint32_t write_timeout_ms;   /* 600,000 */
    uint32_t settle_ms;          /* 600,000 */
    uint32_t batch_size;         /* 300 partitions in one metastore call */
    uint32_t checkpoint_entries; /* 1,000 */
    uint64_t max_backlog_bytes;  /* 32 MiB */
    uint64_t patience_ms;        /* 21,600,000 */
    uint64_t heartbeat_ms;       /* 2,000 */
    uint64_t file_scan_ms;       /* 60,000 */
    uint64_t catalog_scan_ms;    /* 300,000 */
} skep_engine_options;

/* ---- Dumps, and choosing partitions (docs/policies.md) ------------------------------------- */

/* Chooses partitions by their names. Immutable, so threads may share one. */
typedef struct skep_filter skep_filter;

typedef enum skep_choice {
    SKEP_NOT_CHOSEN = 0,
    SKEP_CHOSEN = 1,
    SKEP_UNPARSED = 2 /* A value does not fit its date pattern. */
} skep_choice;

/*
 * Files by relative names, such as "dumps/0000000001/manifest.json". Each function blocks, runs on
 * several threads at once, and calls `result` once before it returns: with SKEP_OK, or with
 * another status and the reason.
 */
typedef struct skep_store {
    size_t size;
    void *context;
    /* Gives the file's bytes, or SKEP_NOT_FOUND. */
    void (*get)(void *context, const char *name, skep_result_fn result, void *argument);
    /* Makes or replaces the file, whole or not at all, and durably. */
    void (*put)(void *context, const char *name, skep_bytes bytes, skep_result_fn result,
                void *argument);
    /* Gives the names directly within a folder, with '/' between. An absent folder has none. */
    void (*list)(void *context, const char *folder, skep_result_fn result, void *argument);
    /* Removes a file, or a folder with all in it. It may be absent. */
    void (*remove)(void *context, const char *name, skep_result_fn result, void *argument);
} skep_store;

/* What one dump or load works with. Two that share a `state` must not run at once. */
typedef struct skep_dump_host {
    size_t size;
    void *context;                   /* The first argument of every callback. */
    const char *zone;                /* Names this side to the other. As in skep_host. */
    uint64_t unix_ms;                /* The present time. */
    const skep_connector *connector; /* To the source for a dump, and to the target for a load. */
    const skep_engine_options *options; /* For its timeouts and batch size. May be NULL. */
    const skep_rules *rules;            /* The zone's, if this is its metastore; else NULL. */
    const skep_store *staging;          /* What the two sides share. */
    const skep_store *state;            /* This side's own, from one dump or load to the next. */
    /*
     * Copies a folder of table files, and calls `result` as a skep_store does. Each of `from` and
     * `to` is a location, or a name in `staging` that begins with "files/". Make the latter an
     * exact copy. Give SKEP_NOT_FOUND if `from` has no files. With SKEP_OK, the text "unchanged"
     * says that `to` is as it was, and needs no event. Several threads at once. Blocks.
     * Optional if there is a `storage`, which then does the copying.
     */
    void (*copy)(void *context, const char *from, const char *to, skep_result_fn result,
                 void *argument);
    /*
     * Gets the report so far, without its rows; "newRemovals" has those of what a load has removed
     * since the last call. It has "trashRoot" before any file goes to the trash under that root.
     * Not 0 stops the work. Any thread, one at a time. Optional.
     */
    int (*progress)(void *context, const char *json);
    /* As in skep_host, for what a load changes. Optional. */
    skep_status (*announce)(void *context, const char *events);
    /*
     * With it, the library moves the files that a load supersedes to the trash. Its locations are
     * any, and its index is not used. Optional if there is a `copy`.
     */
    const skep_storage *storage;
    const char *staging_location; /* Where `storage` finds the "files/" of `staging`. */
} skep_dump_host;

/* ---- The table of functions ---------------------------------------------------------------- */

typedef struct skep_api {
    size_t size;
    const char *release_name; /* Such as "0.1.0". */

    /* Frees text, or the `data` of a skep_bytes, that the library returned. */
    void (*release)(const void *memory);

    /* -- Messages -- */

    /* `max_size` bounds each message; 0 means no limit. Release with scanner_free. */
    skep_scanner *(*scanner_new)(skep_protocol protocol, uint64_t max_size);
    /*
     * As scanner_new, for requests that are not trusted. To it, one that a metastore could read in
     * another way, such as a list that declares other elements than Hive's, is malformed. `limits`
     * may be NULL. Gives NULL if its `size` is not set, or it sets a limit that this release lacks.
     */
    skep_scanner *(*request_scanner_new)(skep_protocol protocol, const skep_limits *limits);
    /* Scans the next bytes of the stream. `*used` is how many of them belong to the message. */
    skep_scan (*scanner_feed)(skep_scanner *scanner, skep_bytes bytes, size_t *used);
    void (*scanner_free)(skep_scanner *scanner);
    /*
     * Points `*method` at the method's name within the first bytes of a message. Gives
     * SKEP_SCAN_DONE once those hold the whole header. A name has at most 256 bytes.
     */
    skep_scan (*message_method)(skep_bytes start, skep_bytes *method);
    /* Writes a message again in `protocol`. Release `converted->data`. */
    skep_status (*message_convert)(skep_bytes message, skep_protocol protocol,
                                   skep_bytes *converted, char **error);
    /* Whether `reply` is a result, rather than an exception. */
    int (*reply_succeeded)(skep_bytes reply);
    /*
     * Makes the reply that fails a request with `text`: a MetaException where the method declares
     * one, else Thrift's own exception. The request's header is enough. Release `reply->data`.
     */
    skep_status (*error_reply)(skep_bytes request, const char *text, skep_bytes *reply);
    /* The token in a request or reply of SKEP_KIND_TOKEN, or NULL. Release it. */
    char *(*message_token)(skep_bytes message);
    /* Writes such a message again, with another token. Release `changed->data`. */
    skep_status (*message_with_token)(skep_bytes message, const char *token, skep_bytes *changed);

    /* -- Classification -- */

    /* SKEP_METHOD_* bits. Allocates nothing. */
    uint32_t (*method_traits)(skep_bytes method);
    /*
     * Decides where a request goes in `zone`, by names alone. With NULL `rules`, every write is
     * refused. SKEP_INVALID if the message is malformed. Release `*call` with call_free.
     */
    skep_status (*classify)(const skep_rules *rules, const char *zone, uint32_t flags,
                            skep_bytes request, const skep_call **call, char **error);
    void (*call_free)(const skep_call *call);

    /* -- Interpreting -- */

    /* By a whole request, or its first SKEP_REQUEST_START_BYTES. Allocates nothing. */
    int (*request_needs_interpreter)(skep_bytes start);
    /* Release it with interpreter_free. */
    skep_interpreter *(*interpreter_new)(void);
    /* Gives the first move, to send or to answer, for a request in the metastore's protocol. */
    void (*interpreter_begin)(skep_interpreter *interpreter, skep_bytes request, skep_move *move);
    /*
     * Gives the next move, from the same request and the start, or the whole, of the reply to what
     * was sent. Only a whole reply leads to another SKEP_MOVE_SEND, and only if it changed nothing.
     */
    void (*interpreter_take_reply)(skep_interpreter *interpreter, skep_bytes request,
                                   skep_bytes reply, int is_whole, skep_move *move);
    void (*interpreter_free)(skep_interpreter *interpreter);

    /* -- Rules -- */

    /* Reads a rule document. Release `*rules` with rules_free. */
    skep_status (*rules_parse)(skep_bytes document, skep_rules **rules, char **error);
    uint64_t (*rules_version)(const skep_rules *rules);
    /*
     * Whether the rules cover an object of `zone` by its names and location. `table` is NULL for a
     * database or function. With a NULL `location`, as for a view, the names alone decide. ACID and
     * Iceberg tables have further conditions (docs/replication.md).
     */
    int (*rules_match)(const skep_rules *rules, const char *zone, const char *database,
                       const char *table, const char *location);
    /*
     * A path of one zone as another knows it, or NULL if no path rule joins them. A NULL zone
     * stands for the form that reports have, skep://RULE/rest. Release it.
     */
    char *(*rules_map_path)(const skep_rules *rules, const char *from_zone, const char *to_zone,
                            const char *path);
    void (*rules_free)(skep_rules *rules);

    /* -- Comparing -- */

    /* An empty catalog of `zone`. It keeps its own hold on `rules`. Release with catalog_free. */
    skep_catalog *(*catalog_new)(const skep_rules *rules, const char *zone);
    /*
     * Adds a Database, Function, Table, Partition or Index struct in Thrift's binary protocol.
     * Add a table before its partitions and indexes.
     */
    skep_status (*catalog_add)(skep_catalog *catalog, skep_object_kind kind, skep_bytes object,
                               char **error);
    /* How `other` differs from `truth` in what the rules cover, as JSON. Release it. */
    char *(*catalog_diff)(const skep_catalog *truth, const skep_catalog *other);
    /* What a repair of `other` would do: {"steps": [...]}, each with an "action". Release it. */
    char *(*catalog_plan)(const skep_catalog *truth, const skep_catalog *other, uint32_t flags);
    void (*catalog_free)(skep_catalog *catalog);

    /* -- The shipped connector. An `address` counts from 0 in its `uris`. -- */

    /*
     * Connects only when first called. Release `*connector` with connector_free. The next four take
     * only such a connector, and all but the last may overlap its calls.
     */
    skep_status (*connector_new)(const skep_connector_options *options, skep_connector **connector,
                                 char **error);
    /* Reads its issuers and keytab again, for new connections. A bad file changes nothing. */
    skep_status (*connector_reload)(skep_connector *connector, char **error);
    /*
     * Gives a delegation token of `user`, which it may have given before, but never `refused`.
     * That may be NULL. SKEP_UNKNOWN if the metastore hangs up or is silent. Blocks. Release
     * `*token`.
     */
    skep_status (*connector_token)(skep_connector *connector, uint32_t address, const char *user,
                                   const char *refused, char **token, char **error);
    /*
     * Makes a trivial call on a new connection. SKEP_UNKNOWN if it meets silence, SKEP_UNAVAILABLE
     * after any other failure, and SKEP_INVALID over HTTP. Blocks.
     */
    skep_status (*connector_probe)(skep_connector *connector, uint32_t address,
                                   uint32_t timeout_ms);

    void (*connector_free)(skep_connector *connector);

    /*
     * -- Reading metastores without a host, through any connector --
     *
     * Each takes a JSON object of options, or NULL, and blocks. Release `*json`. The option
     * "timeoutMs" bounds each call that it makes to a metastore; 0 means the default, 30,000.
     */

    /* Gives {"databases": N, "version": "..."}, or why there is no answer. */
    skep_status (*metastore_describe)(const skep_connector *connector, const char *options,
                                      char **json, char **error);
    /* Compares two metastores (docs/check-and-repair.md). */
    skep_status (*metastore_diff)(const skep_connector *truth, const skep_connector *other,
                                  const char *options, char **json, char **error);
    /* These list databases, tables or partitions, and describe a table (docs/catalog-reader.md). */
    skep_status (*metastore_list)(const skep_connector *connector, const char *options,
                                  uint64_t unix_ms, char **json, char **error);
    skep_status (*metastore_table)(const skep_connector *connector, const char *options,
                                   char **json, char **error);

    /* -- The engine: all on the engine thread, but for task_run -- */

    /*
     * Loads the zone's state, which may block, and joins the order. Callbacks start before it
     * returns. It copies `host` and `options`, which may be NULL. SKEP_CONFLICT if the state
     * belongs to another log or zone, or has a newer format.
     */
    skep_status (*engine_new)(const skep_host *host, const skep_engine_options *options,
                              skep_engine **engine, char **error);
    /*
     * Call it only when no task_run is under way. It frees the tasks that were not handed back,
     * and ends each open write and command.
     */
    void (*engine_free)(skep_engine *engine);

    /*
     * Makes a write that classify routed to the host. `session` may be NULL. `done` is called once,
     * on the engine thread, perhaps before this returns, with the message for the client:
     *   SKEP_OK       the metastore's own reply, whose effects are agreed;
     *   SKEP_UNKNOWN  an error that says that the outcome is unknown;
     *   any other     an error that says that the write failed. It is empty if `request` has no
     *                 readable header. SKEP_CONFLICT also speaks for any earlier try of it.
     * Either kind of error may end with SKEP_TRANSIENT_SUFFIX.
     */
    void (*engine_write)(skep_engine *engine, const skep_session *session, skep_bytes request,
                         skep_result_fn done, void *argument);
    /*
     * Runs a command (docs/embedding.md lists them) with a JSON object of arguments, or NULL.
     * `done` is called as for engine_write, with a JSON object: the answer, or {"error": "why"}.
     */
    void (*engine_command)(skep_engine *engine, const char *command, const char *arguments,
                           skep_result_fn done, void *argument);

    /* `outcome` is SKEP_OK (agreed), SKEP_UNAVAILABLE (never) or SKEP_UNKNOWN. */
    void (*engine_proposed)(skep_engine *engine, uint64_t id, skep_status outcome);
    /*
     * Delivers one entry. `head` is the position of the last entry that the host knows of. After
     * losing touch with the order, check that it still has the last entry; or deliver that again,
     * and the engine halts if it differs. If later entries show that one was skipped, the engine
     * calls read_from with an earlier position, which may be 1.
     */
    void (*engine_deliver)(skep_engine *engine, uint64_t position, skep_bytes entry, uint64_t head);
    /* Answers a read_from whose entries were trimmed, with the latest stored snapshot. */
    void (*engine_compacted)(skep_engine *engine, skep_bytes snapshot);
    void (*engine_tick)(skep_engine *engine);

    /* Worker thread. Blocks, in the connector and in `save`, `save_snapshot` and `announce`. */
    void (*task_run)(skep_task *task);
    /* Hands a task back, once task_run has returned. The engine frees it. */
    void (*engine_task_done)(skep_engine *engine, skep_task *task);

    /* -- Choosing partitions -- */

    /* A sliding window is fixed at `unix_ms`. Release `*filter` with filter_free. */
    skep_status (*filter_new)(const char *options, uint64_t unix_ms, skep_filter **filter,
                              char **error);
    /* Takes a name as the metastore lists it, such as "region=eu/day=2024-05-01". */
    skep_choice (*filter_choose)(const skep_filter *filter, const char *partition);
    void (*filter_free)(skep_filter *filter);

    /* -- Dumps, with a JSON object of options (docs/embedding.md) -- */

    /* Checks the options, and names the one that is wrong. */
    skep_status (*dump_check)(const char *options, uint64_t unix_ms, char **error);
    /*
     * Writes the next dump, or loads those that are new. Both block, start threads of their own,
     * and go on where an earlier call was stopped. SKEP_OK means that they reached the end; the
     * report counts the objects that failed. Release `*json`, which a failure may also give.
     */
    skep_status (*dump_write)(const skep_dump_host *host, const char *options, char **json,
                              char **error);
    skep_status (*dump_load)(const skep_dump_host *host, const char *options, char **json,
                             char **error);

    /* -- Replies -- */

    /* The text of the exception in a reply, or NULL. Release it. */
    char *(*reply_error_text)(skep_bytes reply);
    /* As error_reply, but answers a call that returns a string. Release `reply->data`. */
    skep_status (*text_reply)(skep_bytes request, const char *text, skep_bytes *reply);
    /*
     * For a call that may_need_host: whether the metastore's whole reply says that a partition is
     * missing. Then drop the reply, and send the request to the engine as if it were a write.
     */
    int (*reply_needs_host)(skep_bytes request, skep_bytes reply);

    /* -- Reads, so that an alter made from a stale one erases no other zone's change -- */

    /* It takes up to 1 MiB. Release it with read_log_free. */
    skep_read_log *(*read_log_new)(void);
    /*
     * Give it each request, or its first SKEP_REQUEST_START_BYTES, before you send that on.
     * `connection` is a number that no other client's connection has had. Allocates nothing.
     */
    void (*read_log_note)(skep_read_log *log, uint64_t connection, const char *user,
                          skep_bytes start, uint64_t now_ms);
    /* Sets the ages in the session of a call that goes to the host. */
    void (*read_log_describe)(const skep_read_log *log, uint64_t connection, const skep_call *call,
                              uint64_t now_ms, skep_session *session);
    void (*read_log_free)(skep_read_log *log);
} skep_api;

/* The functions of that ABI version, or NULL if this library lacks it. The only exported symbol. */
const skep_api *skep_get_api(uint32_t version);
typedef const skep_api *(*skep_get_api_fn)(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif
