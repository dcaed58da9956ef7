/* Queues and runs the copies of replicated tables' files. */
#include "host/files/live.h"

#include "common/error.h"
#include "common/json.h"
#include "common/log.h"
#include "host/base/ask.h"
#include "host/files/clearance.h"
#include "host/files/pull.h"
#include "host/files/survey.h"

enum { THREADS_FOR_CHANGES = 32, THREADS_FOR_ROUNDS = 4 };
enum { FIRST_REST_MS = 250, LONGEST_REST_MS = 30000 };

/* The copying that one change waits for. */
typedef struct {
    json_t *requests;
    gboolean is_running, is_done;
    gint64 rest_ms, rests_until;
} Fetch;

struct LiveFiles {
    const Settings *settings;
    const char *zone;
    ApiCommands engine;
    GCancellable *stop;
    GThreadPool *for_changes, *for_rounds;
    GThread *timer;

    GMutex lock; /* Guards what follows, and every Fetch. */
    GCond changed;
    GHashTable *fetches; /* By the change's number. */
    json_t *busy;        /* For each folder with a pull, whether it is a change's. */
    json_t *queued;      /* A set of sources that wait for a round's thread. */
    json_t *digests;     /* Pull.digest, for each source. */
    json_t *failures;    /* The last error, for each source that has one. */
    guint tasks;
};

static void fetch_free(Fetch *fetch)
{
    json_decref(fetch->requests);
    g_free(fetch);
}

static char *location_in(const json_t *request, const char *zone)
{
    return g_strconcat(
        member_text(json_object_get(json_object_get(request, "rule"), "roots"), zone),
        member_text(request, "path"), NULL);
}

static char *source_of(const json_t *request)
{
    g_autofree char *location = location_in(request, member_text(request, "zone"));
    return g_strconcat(member_text(request, "zone"), " ", location, NULL);
}

/* By their identities. NULL if the engine does not answer. */
static json_t *rules_that_copy(const LiveFiles *live)
{
    json_auto_t *document = ask_engine(&live->engine, "rules.get", NULL, NULL);
    const json_t *all = json_object_get(document, "pathRules");
    json_t *rules = all != NULL ? json_object() : NULL;
    for (gsize i = 0; i < json_array_size(all); i++)
        if (member_text(json_array_get(all, i), "files") != NULL)
            json_object_set(rules, member_text(json_array_get(all, i), "ruleIdentity"),
                            json_array_get(all, i));
    return rules;
}

/* A change has an event of its own, after its files. */
static void announce_files(const LiveFiles *live, const json_t *request)
{
    g_autoptr(GError) error = NULL;
    json_decref(ask_engine(&live->engine, "files.announce",
                           json_pack("{sssO}", "origin", member_text(request, "zone"), "tables",
                                     json_object_get(request, "tables")),
                           &error));
    if (error != NULL)
        log_warning("Cannot announce the new files in %s: %s", member_text(request, "path"),
                    error->message);
}

/*
 * It waits for its folder, but a round passes over one that a change has. Were rounds to pass over
 * each other, one zone's could always lose. FALSE to try again.
 */
static gboolean pull_in_turn(LiveFiles *live, json_t *request, gboolean is_for_change)
{
    g_autofree char *folder = location_in(request, live->zone);
    g_autofree char *source = source_of(request);
    g_mutex_lock(&live->lock);
    for (const json_t *holder = NULL; (holder = json_object_get(live->busy, folder)) != NULL &&
                                      (is_for_change || json_is_false(holder));)
        g_cond_wait(&live->changed, &live->lock);
    if (json_object_get(live->busy, folder) != NULL || g_cancellable_is_cancelled(live->stop)) {
        g_mutex_unlock(&live->lock);
        return FALSE;
    }
    json_object_set_new(live->busy, folder, json_boolean(is_for_change));
    Clearance clearance = {live->engine, live->stop, request, is_for_change, NULL};
    Pull pull = {live->settings,
                 live->stop,
                 live->zone,
                 request,
                 .digest = g_strdup(member_text(live->digests, source)),
                 .find_displaced = clearance_find_displaced,
                 .context = &clearance};
    g_mutex_unlock(&live->lock);

    g_autoptr(GError) error = NULL;
    gboolean is_pulled = pull_files(&pull, &error);
    g_autofree char *digest = pull.digest;
    clearance_clear(&clearance);
    if (pull.may_have_changed && !is_for_change)
        announce_files(live, request);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    if (!is_pulled && json_object_get(live->failures, source) == NULL &&
        !g_cancellable_is_cancelled(live->stop))
        log_warning("Cannot copy the files of %s from zone %s, and will try again: %s", folder,
                    member_text(request, "zone"), error->message);
    json_object_del(live->failures, source);
    json_object_del(live->digests, source);
    if (is_pulled)
        json_object_set_new(live->digests, source, json_string(digest));
    else
        json_object_set_new(live->failures, source,
                            json_pack("{ssssss*}", "path", folder, "zone",
                                      member_text(request, "zone"), "error", error->message));
    json_object_del(live->busy, folder);
    g_cond_broadcast(&live->changed);
    return is_pulled || g_error_matches(error, COMMON_ERROR, COMMON_DENIED);
}

/* To turn a rule's copying off is how an operator frees a change whose files cannot come. */
static gboolean is_called_off(const LiveFiles *live, const json_t *request)
{
    json_auto_t *rules = rules_that_copy(live);
    return rules != NULL && json_object_get(rules, member_text(json_object_get(request, "rule"),
                                                               "ruleIdentity")) == NULL;
}

static void run_fetch(gpointer argument, gpointer context)
{
    Fetch *fetch = argument;
    LiveFiles *live = context;
    gboolean is_done = TRUE;
    for (gsize i = 0; is_done && i < json_array_size(fetch->requests); i++) {
        json_t *request = json_array_get(fetch->requests, i);
        is_done = pull_in_turn(live, request, TRUE) || is_called_off(live, request);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    fetch->is_done = is_done;
    fetch->is_running = FALSE;
    fetch->rest_ms = CLAMP(fetch->rest_ms * 2, FIRST_REST_MS, LONGEST_REST_MS);
    fetch->rests_until = g_get_monotonic_time() + fetch->rest_ms * 1000;
    live->tasks--;
}

skep_status live_files_fetch(LiveFiles *live, guint64 change, const char *requests)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    Fetch *fetch = g_hash_table_lookup(live->fetches, &change);
    if (fetch == NULL) {
        fetch = g_new0(Fetch, 1);
        fetch->requests = json_loads(requests, 0, NULL);
        g_hash_table_insert(live->fetches, g_memdup2(&change, sizeof change), fetch);
    }
    if (fetch->is_done) {
        g_hash_table_remove(live->fetches, &change);
        return SKEP_OK;
    }
    if (!fetch->is_running && fetch->rests_until <= g_get_monotonic_time() && live->timer != NULL &&
        !g_cancellable_is_cancelled(live->stop)) {
        fetch->is_running = TRUE;
        live->tasks++;
        g_thread_pool_push(live->for_changes, fetch, NULL);
    }
    return SKEP_UNAVAILABLE;
}

/* ---- Rounds ---- */

/* A zone that lags may still have the files of a table that was dropped and made again. */
static gboolean are_level(const LiveFiles *live, const json_t *request)
{
    const char *partner = member_text(request, "zone");
    json_auto_t *status = ask_engine(&live->engine, "status", NULL, NULL);
    const json_t *zones = json_object_get(status, "zones");
    guint level = 0;
    for (gsize i = 0; i < json_array_size(zones); i++) {
        const json_t *zone = json_array_get(zones, i);
        level += (g_str_equal(member_text(zone, "name"), partner) ||
                  g_str_equal(member_text(zone, "name"), live->zone)) &&
                 member_integer(zone, "lag") == 0;
    }
    return level == 2 && !clearance_meets_diverged(status, request);
}

static void run_round(gpointer argument, gpointer context)
{
    json_auto_t *request = argument;
    LiveFiles *live = context;
    g_autofree char *source = source_of(request);
    if (are_level(live, request))
        pull_in_turn(live, request, FALSE);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    json_object_del(live->queued, source);
    live->tasks--;
}

static void queue_request(LiveFiles *live, json_t *request, json_t *sources)
{
    g_autofree char *source = source_of(request);
    json_object_set_new(sources, source, json_true());
    if (json_object_get(live->queued, source) != NULL)
        return;
    json_object_set_new(live->queued, source, json_true());
    live->tasks++;
    g_thread_pool_push(live->for_rounds, json_deep_copy(request), NULL);
}

static void keep_only(json_t *map, const json_t *keys)
{
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(map, next, key, value)
    {
        if (json_object_get(keys, key) == NULL)
            json_object_del(map, key);
    }
}

static void start_round(LiveFiles *live)
{
    json_auto_t *rules = rules_that_copy(live);
    json_auto_t *status =
        json_object_size(rules) > 0 ? ask_engine(&live->engine, "status", NULL, NULL) : NULL;
    json_auto_t *answer =
        status != NULL ? ask_engine(&live->engine, "catalog.directories", NULL, NULL) : NULL;
    json_auto_t *requests = survey_folders(json_object_get(answer, "directories"), rules,
                                           live->zone, member_integer(status, "position"));
    json_auto_t *sources = json_object();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    for (gsize i = 0; i < json_array_size(requests); i++)
        queue_request(live, json_array_get(requests, i), sources);
    keep_only(live->digests, sources);
    if (g_hash_table_size(live->fetches) == 0)
        keep_only(live->failures, sources);
}

static gpointer keep_interval(gpointer argument)
{
    LiveFiles *live = argument;
    gint64 interval_us = (gint64)settings_number(live->settings, "skep.copy.interval.ms") * 1000;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    for (gint64 due = g_get_monotonic_time() + interval_us;
         !g_cancellable_is_cancelled(live->stop);) {
        if (g_cond_wait_until(&live->changed, &live->lock, due))
            continue;
        g_mutex_unlock(&live->lock);
        start_round(live);
        g_mutex_lock(&live->lock);
        due = g_get_monotonic_time() + interval_us;
    }
    live->tasks--;
    return NULL;
}

/* ---- Starting and stopping ---- */

LiveFiles *live_files_new(const Settings *settings)
{
    LiveFiles *live = g_new(LiveFiles, 1);
    *live = (LiveFiles){
        .settings = settings,
        .zone = settings_text(settings, "skep.zone.name"),
        .stop = g_cancellable_new(),
        .for_changes = g_thread_pool_new(run_fetch, live, THREADS_FOR_CHANGES, FALSE, NULL),
        .for_rounds = g_thread_pool_new(run_round, live, THREADS_FOR_ROUNDS, FALSE, NULL),
        .fetches =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)fetch_free),
        .busy = json_object(),
        .queued = json_object(),
        .digests = json_object(),
        .failures = json_object(),
    };
    g_mutex_init(&live->lock);
    g_cond_init(&live->changed);
    return live;
}

void live_files_start(LiveFiles *live, ApiCommands engine)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    live->engine = engine;
    live->tasks++;
    live->timer = g_thread_new("files", keep_interval, live);
}

void live_files_describe(LiveFiles *live, json_t *status)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    json_t *failing = json_array();
    for (void *i = json_object_iter(live->failures); i != NULL;
         i = json_object_iter_next(live->failures, i))
        json_array_append_new(failing, json_deep_copy(json_object_iter_value(i)));
    json_object_set_new(status, "fileCopies",
                        json_pack("{sIsiso}", "running", (json_int_t)json_object_size(live->busy),
                                  "waitingChanges", g_hash_table_size(live->fetches), "failing",
                                  failing));
}

void live_files_close(LiveFiles *live)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    g_cancellable_cancel(live->stop);
    g_cond_broadcast(&live->changed);
}

gboolean live_files_are_idle(LiveFiles *live)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);
    return live->tasks == 0;
}

void live_files_free(LiveFiles *live)
{
    g_clear_pointer(&live->timer, g_thread_join);
    g_thread_pool_free(live->for_changes, FALSE, TRUE);
    g_thread_pool_free(live->for_rounds, FALSE, TRUE);
    g_object_unref(live->stop);
    g_hash_table_unref(live->fetches);
    json_t *maps[] = {live->busy, live->queued, live->digests, live->failures};
    for (gsize i = 0; i < G_N_ELEMENTS(maps); i++)
        json_decref(maps[i]);
    g_cond_clear(&live->changed);
    g_mutex_clear(&live->lock);
    g_free(live);
}
