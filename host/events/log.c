/* Keeps the latest events in memory, and saves them in the zone's state. */
#include "host/events/log.h"

#include "common/containers.h"
#include "common/json.h"
#include "host/state/group_commit.h"

/* The number is the format: a record is an event as it is served, or a cursor in decimal. */
#define PREFIX STATE_HOST_PREFIX "events/1/"
#define EVENT_PREFIX PREFIX "log/"
#define CURSOR_PREFIX PREFIX "cursor/"

struct EventLog {
    State *state;
    const char *zone;
    guint retention;
    GHashTable *loaded_cursors;
    GroupCommit *appends; /* Of lists of events. */

    GMutex lock; /* Guards what follows. */
    GCond grown, closing;
    GTree *events; /* Id to text. */
    guint64 next;
    gboolean is_closed;
};

static guint64 first_id(EventLog *log)
{
    GTreeNode *node = g_tree_node_first(log->events);
    return node != NULL ? number_key(node) : log->next;
}

/* Takes `text`. */
static void remember(EventLog *log, guint64 id, char *text)
{
    g_tree_insert(log->events, number_new(id), text);
    log->next = MAX(log->next, id + 1);
}

static void load_record(void *argument, const char *key, skep_bytes value)
{
    EventLog *log = argument;
    if (g_str_has_prefix(key, EVENT_PREFIX))
        remember(log, g_ascii_strtoull(key + strlen(EVENT_PREFIX), NULL, 10),
                 g_strndup(value.data, value.size));
    else if (g_str_has_prefix(key, CURSOR_PREFIX))
        g_hash_table_insert(log->loaded_cursors, g_strdup(key + strlen(CURSOR_PREFIX)),
                            g_strndup(value.data, value.size));
}

static gboolean save_events(void *context, const GPtrArray *lists, GError **error);

EventLog *event_log_open(State *state, const char *zone, guint retention, GError **error)
{
    EventLog *log = g_new(EventLog, 1);
    *log =
        (EventLog){.state = state,
                   .zone = zone,
                   .retention = retention,
                   .loaded_cursors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                   .appends = group_commit_new(save_events, log),
                   .events = number_tree_new(g_free),
                   .next = 1};
    g_mutex_init(&log->lock);
    g_cond_init(&log->grown);
    g_cond_init(&log->closing);
    if (state->load(state, PREFIX, load_record, log, error))
        return log;
    event_log_free(log);
    return NULL;
}

void event_log_free(EventLog *log)
{
    group_commit_free(log->appends);
    g_hash_table_unref(log->loaded_cursors);
    g_tree_unref(log->events);
    g_cond_clear(&log->closing);
    g_cond_clear(&log->grown);
    g_mutex_clear(&log->lock);
    g_free(log);
}

/* ---- Writing ---- */

static json_t *stamp(const EventLog *log, json_t *event, guint64 id)
{
    json_t *stamped = json_pack("{sI sI ss}", "id", (json_int_t)id, "time",
                                (json_int_t)(g_get_real_time() / 1000), "origin", log->zone);
    json_object_update(stamped, event);
    return stamped;
}

static void add_record(GPtrArray *keys, GArray *values, guint64 id, const char *text)
{
    skep_bytes value = {text, text != NULL ? strlen(text) : 0};
    g_ptr_array_add(keys, g_strdup_printf(EVENT_PREFIX "%" G_GUINT64_FORMAT, id));
    g_array_append_val(values, value);
}

/* Nobody sees an id before it is durable, so those of a failed save can be used again. */
static gboolean save_events(void *context, const GPtrArray *lists, GError **error)
{
    EventLog *log = context;
    json_auto_t *events = json_array();
    FOR_EACH (json_t, list, lists)
        json_array_extend(events, list);
    EventRange kept = event_log_range(log);
    guint64 first = kept.first, start = kept.next, end = start + json_array_size(events);
    guint64 kept_from = MAX(first, end - MIN(end, log->retention));

    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(skep_bytes));
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint64 id = first; id < end; id++) {
        if (id < kept_from) {
            add_record(keys, values, id, NULL);
            continue;
        }
        id = MAX(id, start);
        json_auto_t *event = stamp(log, json_array_get(events, id - start), id);
        g_ptr_array_add(texts, json_dumps(event, JSON_COMPACT));
        add_record(keys, values, id, texts->pdata[texts->len - 1]);
    }
    if (!log->state->save(log->state, (const char *const *)keys->pdata,
                          &g_array_index(values, skep_bytes, 0), keys->len, error))
        return FALSE;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    for (guint64 id = first; id < kept_from; id++)
        g_tree_remove(log->events, &id);
    for (guint i = 0; i < texts->len; i++)
        remember(log, end - texts->len + i, g_steal_pointer(&texts->pdata[i]));
    g_cond_broadcast(&log->grown);
    return TRUE;
}

static gboolean are_events(const json_t *events)
{
    FOR_EACH_ITEM (event, events) {
        if (member_text(event, "action") == NULL || json_object_get(event, "id") != NULL)
            return FALSE;
    }
    return json_array_size(events) > 0;
}

gboolean event_log_append(EventLog *log, const char *events, GError **error)
{
    json_auto_t *list = json_loads(events, 0, NULL);
    if (!are_events(list))
        return HOST_FAIL(error, FAILED, "Those are not events");
    return group_commit_join(log->appends, list, error);
}

/* ---- Reading ---- */

/* A cursor beyond the end is from a state that the zone has lost. */
static gboolean is_lost(EventLog *log, guint64 from)
{
    return from < first_id(log) || from > log->next;
}

json_t *event_log_read(EventLog *log, guint64 *from, guint limit, gint64 wait_us)
{
    gint64 deadline = g_get_monotonic_time() + wait_us;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    if (*from == 0)
        *from = first_id(log);
    while (*from == log->next && wait_us > 0 && !log->is_closed &&
           g_cond_wait_until(&log->grown, &log->lock, deadline))
        continue;
    if (is_lost(log, *from)) {
        json_auto_t *all = json_loads(SKEP_EVENTS_INVALIDATE_ALL, 0, NULL);
        *from = log->next;
        return json_pack("[o]", stamp(log, json_array_get(all, 0), log->next - 1));
    }
    g_autoptr(GString) text = g_string_new("[");
    for (GTreeNode *node = g_tree_lower_bound(log->events, from); node != NULL && limit-- > 0;
         node = g_tree_node_next(node)) {
        g_string_append(text, text->len > 1 ? "," : "");
        g_string_append(text, g_tree_node_value(node));
        *from = number_key(node) + 1;
    }
    g_clear_pointer(&locker, g_mutex_locker_free); /* Parsing a long page must hold up no write. */
    return json_loads(g_string_append_c(text, ']')->str, 0, NULL);
}

void event_log_close(EventLog *log)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    log->is_closed = TRUE;
    g_cond_broadcast(&log->grown);
    g_cond_broadcast(&log->closing);
}

gboolean event_log_is_closed(EventLog *log)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    return log->is_closed;
}

void event_log_sleep(EventLog *log, gint64 duration_us)
{
    gint64 deadline = g_get_monotonic_time() + duration_us;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    while (!log->is_closed && g_cond_wait_until(&log->closing, &log->lock, deadline))
        continue;
}

EventRange event_log_range(EventLog *log)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    return (EventRange){first_id(log), log->next};
}

/* ---- Cursors ---- */

guint64 event_log_load_cursor(const EventLog *log, const char *sink)
{
    const char *text = g_hash_table_lookup(log->loaded_cursors, sink);
    return text != NULL ? g_ascii_strtoull(text, NULL, 10) : 0;
}

gboolean event_log_save_cursor(EventLog *log, const char *sink, guint64 next, GError **error)
{
    g_autofree char *key = g_strconcat(CURSOR_PREFIX, sink, NULL);
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, next);
    return log->state->save(log->state, (const char *const[]){key},
                            &(skep_bytes){text, strlen(text)}, 1, error);
}
