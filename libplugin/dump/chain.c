/* Follows manifests back from the newest to the last one loaded, and verifies their pieces. */
#include "dump/chain.h"

static json_t *read_manifest(const Executor *executor, guint64 sequence, GError **error)
{
    g_autofree char *name = manifest_name(sequence);
    g_autoptr(json_t) manifest = store_get_record(executor->host->staging, name, error);
    if (manifest == NULL ||
        (member_u64(manifest, "sequence") == sequence && member_text(manifest, "id") != NULL &&
         member_text(manifest, "zone") != NULL))
        return g_steal_pointer(&manifest);
    error_set(error, SKEP_INVALID, "%s is out of order: it is that of another dump", name);
    return NULL;
}

/* The last folder may be that of a dump that is still being written. */
static json_t *read_newest(Executor *executor, guint64 *newest, guint64 *partial, GError **error)
{
    g_autoptr(GArray) sequences = dumps_list(executor->host->staging, error);
    if (sequences == NULL)
        return NULL;
    for (guint i = sequences->len; i-- > 0;) {
        g_autoptr(GError) problem = NULL;
        *newest = g_array_index(sequences, guint64, i);
        json_t *manifest = read_manifest(executor, *newest, &problem);
        if (manifest != NULL)
            return manifest;
        if (problem->code != SKEP_NOT_FOUND) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return NULL;
        }
        *partial = MAX(*partial, *newest);
    }
    if (*partial == 0)
        error_set(error, SKEP_NOT_FOUND, "the staging area holds no dump of that name");
    return NULL;
}

static gboolean prepend_earlier(const Executor *executor, json_t *chain, const json_t *loaded,
                                GError **error)
{
    for (;;) {
        const json_t *first = json_array_get(chain, 0);
        guint64 sequence = member_u64(first, "sequence");
        const char *follows = member_text(first, "follows");
        if (member_is(loaded, "id", follows) || member_is(loaded, "id", member_text(first, "id")))
            return TRUE;
        if (follows == NULL && loaded != NULL && !executor_has_option(executor, "forceOverwrite") &&
            !(member_is(loaded, "zone", member_text(first, "zone")) &&
              json_equal(json_object_get(loaded, "roots"), json_object_get(first, "roots"))))
            return error_set(error, SKEP_CONFLICT,
                             "dump %" G_GUINT64_FORMAT " is of another source than what was loaded "
                             "here, zone %s. forceOverwrite replaces that with it",
                             sequence, member_text(loaded, "zone"));
        if (follows == NULL)
            return member_u64(first, "createdAt") >= member_u64(loaded, "createdAt") ||
                   executor_has_option(executor, "forceOverwrite") ||
                   error_set(error, SKEP_INVALID,
                             "dump %" G_GUINT64_FORMAT " is out of order: it is older than what "
                             "was loaded here. forceOverwrite loads it all the same",
                             sequence);
        g_autoptr(GError) problem = NULL;
        g_autoptr(json_t) earlier = read_manifest(executor, sequence - 1, &problem);
        if (problem != NULL && problem->code != SKEP_NOT_FOUND)
            return error_pass_on(error, &problem);
        if (!member_is(earlier, "id", follows))
            return error_set(error, SKEP_INVALID,
                             "dump %" G_GUINT64_FORMAT " is out of order: the one that it follows "
                             "was not loaded here, and is not in the staging area",
                             sequence);
        json_array_insert(chain, 0, earlier);
    }
}

static gboolean verify(Executor *executor, const json_t *manifest, GError **error)
{
    FOR_EACH_ITEM (entry, json_object_get(manifest, "objects")) {
        if (entry_key(entry).database == NULL)
            return error_set(error, SKEP_INVALID, "a manifest has an object with no database");
        guint64 size = 0;
        gboolean is_intact = entry_verify(executor->host->staging, member_u64(manifest, "sequence"),
                                          entry, &size, error);
        if (size > 0)
            executor_count(executor, "dumpBytes", size);
        if (!is_intact)
            return FALSE;
    }
    return executor_continues(executor, error);
}

static json_t *find(Executor *executor, const json_t *loaded, guint64 *newest, GError **error)
{
    guint64 partial = 0;
    g_autoptr(json_t) last = read_newest(executor, newest, &partial, error);
    if (*error != NULL)
        return NULL;
    if (partial != 0 && (last == NULL || member_is(loaded, "id", member_text(last, "id")))) {
        error_set(error, SKEP_UNAVAILABLE,
                  "dump %" G_GUINT64_FORMAT " is partial: it has no manifest. It is still being "
                  "written, or was interrupted",
                  partial);
        return NULL;
    }
    g_autoptr(json_t) chain = json_pack("[O]", last);
    if (!prepend_earlier(executor, chain, loaded, error))
        return NULL;
    FOR_EACH_ITEM (manifest, chain) {
        if (!verify(executor, manifest, error))
            return NULL;
    }
    return g_steal_pointer(&chain);
}

json_t *chain_find(Executor *executor, const json_t *loaded, guint64 *refused, GError **error)
{
    guint64 newest = 0;
    g_autoptr(GError) problem = NULL;
    json_t *chain = find(executor, loaded, &newest, &problem);
    if (chain != NULL)
        return chain;
    *refused = problem->code == SKEP_INVALID ? newest : 0;
    error_set(error, problem->code, "%s. Nothing was changed%s", problem->message,
              *refused != 0 ? ", and the source is asked for a new bootstrap" : "");
    return NULL;
}
