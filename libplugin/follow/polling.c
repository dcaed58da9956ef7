/* Makes one poll at a time on a worker, and turns its events into hints. */
#include "follow/polling.h"

#include "engine/background_jobs.h"
#include "follow/table_events.h"
#include "metastore/event_log.h"

enum {
    POLL_MS = 125, /* With the calls below and the heartbeat's, at most ten in a second. */
    LAST_EVENT_MS = 2000,
    SETTING_MS = 30000,
    RETRY_MS = 1000,
    OVERLAP_MS = 1000,
    EVENTS_PER_POLL = 1000,
    EVENTS_PER_OVERLAP = 10000,
    MAX_WAITING = 20000, /* Holders and table events. Further events wait in the log. */
};

typedef struct {
    gboolean asks_setting, asks_last, has_position;
    guint64 after;
    guint limit;

    gboolean is_on, knows_setting;
    guint64 last;
    Events *events;
} Poll;

static void poll_free(void *data)
{
    g_clear_pointer(&((Poll *)data)->events, g_ptr_array_unref);
    g_free(data);
}

static gboolean run(void *data, Metastore *metastore, GError **error)
{
    Poll *poll = data;
    if (poll->asks_setting && !metastore_keeps_event_log(metastore, &poll->is_on, error))
        return FALSE;
    poll->knows_setting = TRUE;
    if (!poll->is_on)
        return TRUE;
    if (poll->asks_last && !metastore_last_event(metastore, &poll->last, error))
        return FALSE;
    g_autoptr(Value) rows = poll->has_position
                                ? metastore_read_events(metastore, poll->after, poll->limit, error)
                                : NULL;
    poll->events = events_parse(rows);
    return !poll->has_position || rows != NULL;
}

static void ask_for_scan(Engine *engine, const char *why)
{
    Follower *follower = engine->follower;
    if (!follower->scan.is_wanted)
        runtime_log(&engine->runtime, SKEP_LOG_WARNING,
                    "the metastore's event log %s, so the catalog will be scanned", why);
    follower->scan.is_wanted = TRUE;
    follower->log.gaps++;
}

/* A database's event explains the drop of what is known to be in it. */
static void add_contents(Engine *engine, const Event *drop)
{
    g_autoptr(GPtrArray) holders = agreed_list_holders(engine->runtime.agreed, drop->holder);
    FOR_EACH (Key, holder, holders) {
        Event within = *drop;
        within.holder = holder;
        within.detail = holder->kind;
        if (holder->kind != SKEP_OBJECT_DATABASE)
            watches_add_event(engine, &within);
    }
}

static void take_event(Engine *engine, const Event *event)
{
    if (!follower_covers(engine, event->holder) && !follower_covers(engine, event->former))
        return;
    if (event_takes_table(event)) {
        table_events_add(engine, event);
        return;
    }
    watches_add_event(engine, event);
    if (event->detail == SKEP_OBJECT_DATABASE && (event->traits & EVENT_REMOVES) != 0)
        add_contents(engine, event);
}

static void take_events(Engine *engine, const Events *events)
{
    Log *log = &engine->follower->log;
    FOR_EACH (const Event, event, events) {
        if (g_tree_lookup(log->recent, &event->digest) != NULL)
            continue;
        g_tree_insert(log->recent, number_new(event->digest), number_new(event->id));
        if (event->id > log->polled + 1)
            ask_for_scan(engine, "lacks some events");
        log->polled = MAX(log->polled, event->id);
        take_event(engine, event);
    }
}

static void begin_at(Engine *engine, guint64 id)
{
    Log *log = &engine->follower->log;
    log->has_position = TRUE;
    log->polled = log->last = log->overlap[0] = log->overlap[1] = id;
    g_tree_remove_all(log->recent);
    engine->follower->must_save = TRUE;
}

static void take_answer(Engine *engine, const Poll *poll)
{
    Follower *follower = engine->follower;
    Log *log = &follower->log;
    if (!poll->has_position) {
        follower->scan.is_wanted |= follower->scan.begun > 0;
        begin_at(engine, poll->last);
        return;
    }
    if (poll->asks_last && poll->last < log->polled) {
        ask_for_scan(engine, "has gone back, as after a restore");
        follower->last_adopted_event = follower->last_settled_before_start = 0;
        begin_at(engine, poll->last);
        return;
    }
    take_events(engine, poll->events);
    if (poll->asks_last && poll->last > log->polled && poll->events->len < poll->limit) {
        ask_for_scan(engine, "has lost its latest events");
        log->polled = poll->last;
    }
    log->last = MAX(poll->last, MAX(log->last, log->polled));
}

static void note_error(Engine *engine, const GError *error)
{
    Log *log = &engine->follower->log;
    if (error != NULL && log->error == NULL && log->state == LOG_ON)
        runtime_log(&engine->runtime, SKEP_LOG_WARNING,
                    "the metastore's event log cannot be read: %s", error->message);
    /* The metastore may have been restored while it was away. */
    engine->follower->scan.is_wanted |= error == NULL && log->error != NULL;
    follower_set_error(&log->error, error);
}

static void done(Engine *engine, void *owner, void **data, const GError *error)
{
    Log *log = &((Follower *)owner)->log;
    const Poll *poll = *data;
    log->is_polling = FALSE;
    engine->follower->has_news = TRUE;
    if (poll->knows_setting)
        log->state = poll->is_on ? LOG_ON : LOG_OFF;
    note_error(engine, error);
    if (error != NULL) {
        log->answered_ms = log->began_ms;
        log->next_ms = engine_now(engine) + RETRY_MS;
        log->setting_due_ms = log->last_due_ms = 0;
        return;
    }
    if (poll->is_on)
        take_answer(engine, poll);
    else
        log->has_position = FALSE;
    if (poll->is_on && poll->events->len >= poll->limit)
        return;
    log->answered_ms = log->drained_ms = log->began_ms;
    log->next_ms = poll->is_on ? log->began_ms + POLL_MS : log->setting_due_ms;
}

static const BackgroundJobKind POLL = {run, done, poll_free, .is_urgent = TRUE};

/* Gives the id above which to read. */
static guint64 begin_overlap(Log *log)
{
    guint64 from = log->overlap[0];
    g_autoptr(GTree) earlier = log->recent;
    log->recent = number_tree_new(g_free);
    FOR_EACH_NODE (node, earlier) {
        guint64 id = *(const guint64 *)g_tree_node_value(node);
        if (id > from)
            g_tree_insert(log->recent, number_new(number_key(node)), number_new(id));
    }
    log->overlap[0] = log->overlap[1];
    log->overlap[1] = log->polled;
    return from;
}

/* Sets the next time, if this one has come. */
static gboolean take_turn(guint64 *due_ms, guint64 now, guint interval_ms)
{
    gboolean is_due = now >= *due_ms;
    *due_ms = is_due ? now + interval_ms : *due_ms;
    return is_due;
}

gboolean polling_is_full(const Engine *engine)
{
    const Follower *follower = engine->follower;
    return (guint)g_tree_nnodes(follower->watches) + follower->table_events->len > MAX_WAITING;
}

void polling_pump(Engine *engine)
{
    Follower *follower = engine->follower;
    Log *log = &follower->log;
    gboolean is_wanted = log->is_wanted && log->state != LOG_OFF;
    if (log->is_polling || (!is_wanted && !engine_is_due(engine, log->next_ms)) ||
        polling_is_full(engine))
        return;
    guint64 now = log->began_ms = engine_now(engine);
    Poll poll = {take_turn(&log->setting_due_ms, now, SETTING_MS),
                 take_turn(&log->last_due_ms, now, LAST_EVENT_MS) || !log->has_position,
                 log->has_position,
                 log->polled,
                 EVENTS_PER_POLL,
                 .is_on = log->state == LOG_ON};
    if (g_tree_nnodes(log->recent) > 0 && take_turn(&log->overlap_due_ms, now, OVERLAP_MS)) {
        poll.after = begin_overlap(log);
        poll.limit = EVENTS_PER_OVERLAP;
    }
    log->is_polling = TRUE;
    log->is_wanted = FALSE;
    background_jobs_add(engine, &POLL, follower, g_memdup2(&poll, sizeof poll));
}
