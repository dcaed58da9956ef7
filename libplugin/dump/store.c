/* Calls a skep_store, and seals and checks the JSON records in it. */
#include "dump/store.h"

#include "wire/codec.h"

#define STORE_RESULT(error) ((HostResult){error, SKEP_NOT_FOUND, SKEP_UNAVAILABLE, NULL})

static gboolean succeeded(const HostResult *result)
{
    g_autoptr(GBytes) bytes = result->bytes;
    return bytes != NULL;
}

GBytes *store_get(const skep_store *store, const char *name, GError **error)
{
    HostResult result = STORE_RESULT(error);
    store->get(store->context, name, host_result_take, &result);
    return result.bytes;
}

gboolean store_put(const skep_store *store, const char *name, GBytes *bytes, GError **error)
{
    HostResult result = STORE_RESULT(error);
    store->put(store->context, name, bytes_view(bytes), host_result_take, &result);
    return succeeded(&result);
}

gboolean store_remove(const skep_store *store, const char *name, GError **error)
{
    HostResult result = STORE_RESULT(error);
    store->remove(store->context, name, host_result_take, &result);
    return succeeded(&result);
}

Names *store_list(const skep_store *store, const char *folder, GError **error)
{
    HostResult result = STORE_RESULT(error);
    store->list(store->context, folder, host_result_take, &result);
    g_autoptr(GBytes) bytes = result.bytes;
    if (bytes == NULL)
        return NULL;
    skep_bytes view = bytes_view(bytes);
    g_autofree char *text = g_strndup(view.size > 0 ? view.data : "", view.size);
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    Names *names = g_ptr_array_new_with_free_func(g_free);
    for (char **part = parts; *part != NULL; part++) {
        if (**part != '\0')
            g_ptr_array_add(names, g_strdup(*part));
    }
    g_ptr_array_sort(names, compare_listed_strings);
    return names;
}

static char *checksum_of(const json_t *record)
{
    g_autofree char *text = json_to_sorted_text(record);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

gboolean store_put_record(const skep_store *store, const char *name, const json_t *record,
                          GError **error)
{
    g_autofree char *checksum = checksum_of(record);
    g_autoptr(json_t) sealed =
        json_pack("{s:i, s:s, s:O}", "format", DUMP_FORMAT, "sha256", checksum, "record", record);
    char *text = json_to_text(sealed);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    return store_put(store, name, bytes, error);
}

json_t *store_get_record(const skep_store *store, const char *name, GError **error)
{
    g_autoptr(GBytes) bytes = store_get(store, name, error);
    if (bytes == NULL)
        return NULL;
    skep_bytes view = bytes_view(bytes);
    g_autoptr(json_t) sealed = json_loadb(view.data, view.size, 0, NULL);
    json_int_t format = member_integer(sealed, "format");
    if (format > DUMP_FORMAT) {
        error_set(error, SKEP_CONFLICT,
                  "%s has format %" JSON_INTEGER_FORMAT
                  ", which is newer than this release reads; upgrade Skep",
                  name, format);
        return NULL;
    }
    json_t *record = json_object_get(sealed, "record");
    g_autofree char *checksum = json_is_object(record) ? checksum_of(record) : NULL;
    if (format == DUMP_FORMAT && member_is(sealed, "sha256", checksum))
        return json_incref(record);
    error_set(error, SKEP_INVALID, "%s is damaged", name);
    return NULL;
}

gboolean store_find_record(const skep_store *store, const char *name, json_t **record,
                           GError **error)
{
    g_autoptr(GError) problem = NULL;
    *record = store_get_record(store, name, &problem);
    if (problem == NULL || problem->code == SKEP_NOT_FOUND || problem->code == SKEP_INVALID)
        return TRUE;
    return error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
}

json_t *store_list_records(const skep_store *store, const char *folder, const char *extension,
                           GError **error)
{
    g_autoptr(Names) names = store_list(store, folder, error);
    if (names == NULL)
        return NULL;
    g_autoptr(json_t) records = json_array();
    FOR_EACH (const char, name, names) {
        /* Any other file was left by a write that was interrupted. */
        if (g_strcmp0(strrchr(name, '.'), extension) != 0)
            continue;
        g_autofree char *path = g_strconcat(folder, "/", name, NULL);
        json_t *record = NULL;
        if (!store_find_record(store, path, &record, error))
            return NULL;
        json_array_append_new(records, record ?: json_object());
    }
    return g_steal_pointer(&records);
}

char *store_name_for(const char *folder, const char *text)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strdup_printf("%s/%.32s", folder, hash);
}

char *store_name_for_key(const char *folder, const Key *key)
{
    g_autofree char *description = key_describe(key);
    return store_name_for(folder, description);
}
