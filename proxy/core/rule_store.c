/* Saves each version of the rules, and tracks the writes that began under older ones. */
#include "proxy/core/rule_store.h"

#include "common/log.h"

#define NO_RULES "{}"

struct RuleStore {
    const skep_api *api;
    Loop *loop;
    char *path;
    IoWatcher *listener;

    skep_rules *rules;
    GSList *retired; /* Earlier rules, until the older writes have ended. */
    guint64 epoch;   /* Counts replacements, from 1. */
    guint writes, older_writes;
    gboolean needs_acknowledgement;

    GBytes *unsaved;
    gboolean failing;
    GBytes *saving; /* The worker's, with `save_error`, while it is set. */
    GError *save_error;
};

static void use_document(RuleStore *store, skep_bytes document, const char *source)
{
    if (store->rules != NULL)
        store->retired = g_slist_prepend(store->retired, g_steal_pointer(&store->rules));
    char *why = NULL;
    if (store->api->rules_parse(document, &store->rules, &why) == SKEP_OK)
        log_info("using version %" G_GUINT64_FORMAT " of the rules, from %s",
                 store->api->rules_version(store->rules), source);
    else
        log_error("refusing writes: the rules from %s cannot be read: %s", source, why);
    store->api->release(why);
}

RuleStore *rule_store_new(const skep_api *api, Loop *loop, const char *path)
{
    RuleStore *store = g_new(RuleStore, 1);
    *store = (RuleStore){.api = api, .loop = loop, .path = g_strdup(path), .epoch = 1};
    g_autofree char *text = NULL;
    gsize size = 0;
    g_autoptr(GError) error = NULL;
    if (path == NULL)
        use_document(store, (skep_bytes){NO_RULES, strlen(NO_RULES)}, "skep.proxy.standalone");
    else if (g_file_get_contents(path, &text, &size, &error))
        use_document(store, (skep_bytes){text, size}, path);
    else if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        log_info("no rules are stored yet: refusing writes until the host sends them");
    else
        log_error("refusing writes until the host sends the rules: %s", error->message);
    return store;
}

static void free_retired(RuleStore *store)
{
    if (store->older_writes == 0)
        g_clear_slist(&store->retired, (GDestroyNotify)store->api->rules_free);
}

void rule_store_free(RuleStore *store)
{
    free_retired(store);
    g_clear_pointer(&store->rules, store->api->rules_free);
    g_bytes_unref(store->unsaved);
    g_free(store->path);
    g_free(store);
}

const skep_rules *rule_store_rules(const RuleStore *store)
{
    return store->rules;
}

static void wake_listener(RuleStore *store)
{
    if (store->listener != NULL && store->needs_acknowledgement)
        io_watcher_wake(store->listener);
}

static void save(void *job)
{
    RuleStore *store = job;
    gsize size = 0;
    const char *text = g_bytes_get_data(store->saving, &size);
    g_file_set_contents_full(store->path, text, (gssize)size,
                             G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                             &store->save_error);
}

static void finish_save(void *job)
{
    RuleStore *store = job;
    g_autoptr(GBytes) saved = g_steal_pointer(&store->saving);
    g_autoptr(GError) error = g_steal_pointer(&store->save_error);
    if (error != NULL && !store->failing)
        log_error("new rules cannot become active until they are stored: %s", error->message);
    store->failing = error != NULL;
    if (error == NULL && saved == store->unsaved)
        g_clear_pointer(&store->unsaved, g_bytes_unref);
    if (error == NULL)
        wake_listener(store);
}

void rule_store_tick(RuleStore *store)
{
    if (store->unsaved == NULL || store->saving != NULL)
        return;
    store->saving = g_bytes_ref(store->unsaved);
    loop_offload(store->loop, POOL_BRIEF, save, finish_save, store);
}

void rule_store_replace(RuleStore *store, skep_bytes document)
{
    use_document(store, document, "the host");
    store->epoch++;
    store->older_writes += store->writes;
    store->writes = 0;
    free_retired(store);
    store->needs_acknowledgement = store->rules != NULL;
    g_bytes_unref(store->unsaved);
    store->unsaved = g_bytes_new(document.data, document.size);
    rule_store_tick(store);
}

gboolean rule_store_take_acknowledgement(RuleStore *store, guint64 *version)
{
    if (!store->failing)
        rule_store_tick(store); /* A document may have come while the last was being saved. */
    if (!store->needs_acknowledgement || store->unsaved != NULL || store->older_writes > 0)
        return FALSE;
    store->needs_acknowledgement = FALSE;
    *version = store->api->rules_version(store->rules);
    return TRUE;
}

void rule_store_notify(RuleStore *store, IoWatcher *watcher)
{
    store->listener = watcher;
}

guint64 rule_store_begin_write(RuleStore *store)
{
    store->writes++;
    return store->epoch;
}

void rule_store_end_write(RuleStore *store, guint64 epoch)
{
    if (epoch == store->epoch)
        store->writes--;
    else if (--store->older_writes == 0)
        wake_listener(store);
    free_retired(store);
}

gboolean rule_store_is_current(const RuleStore *store, guint64 epoch)
{
    return epoch == store->epoch;
}
