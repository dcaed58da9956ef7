/* Converts errors, bytes, sized structs and JSON options at the ABI. */
#include "abi/boundary.h"

#include <string.h>

skep_status boundary_error(const GError *error, char **message)
{
    if (message != NULL)
        *message = g_strdup(error->message);
    return error_status(error);
}

skep_bytes boundary_bytes(GBytes *bytes)
{
    skep_bytes given = {0};
    given.data = g_bytes_unref_to_data(bytes, &given.size);
    return given;
}

void boundary_read_struct(void *own, gsize own_size, const void *given)
{
    memset(own, 0, own_size);
    if (given != NULL)
        memcpy(own, given, MIN(own_size, *(const size_t *)given));
    *(size_t *)own = own_size;
}

json_t *boundary_options(const char *text, GError **error)
{
    g_autoptr(json_t) options =
        json_loads(text != NULL ? text : "{}", JSON_REJECT_DUPLICATES, NULL);
    if (json_is_object(options))
        return g_steal_pointer(&options);
    error_set(error, SKEP_INVALID, "the options are not a JSON object");
    return NULL;
}

gboolean boundary_lacks_size(const void *given)
{
    return given != NULL && *(const size_t *)given < sizeof(size_t);
}

gboolean boundary_engine_options(skep_engine_options *options, const skep_engine_options *given,
                                 GError **error)
{
    boundary_read_struct(options, sizeof *options, given);
    options->workers = options->workers ?: 8;
    options->order_timeout_ms = options->order_timeout_ms ?: 5000;
    options->claim_lease_ms = options->claim_lease_ms ?: 6000;
    options->claim_wait_ms = options->claim_wait_ms ?: 60000;
    options->read_timeout_ms = options->read_timeout_ms ?: 30000;
    options->write_timeout_ms = options->write_timeout_ms ?: 600000;
    options->settle_ms = options->settle_ms ?: 600000;
    options->batch_size = options->batch_size ?: 300;
    options->checkpoint_entries = options->checkpoint_entries ?: 1000;
    options->max_backlog_bytes = options->max_backlog_bytes ?: 32 << 20;
    options->patience_ms = options->patience_ms ?: 21600000;
    options->heartbeat_ms = MIN(options->heartbeat_ms ?: 2000, G_MAXUINT32);
    options->file_scan_ms = options->file_scan_ms ?: 60000;
    options->catalog_scan_ms = options->catalog_scan_ms ?: 300000;
    return !boundary_lacks_size(given) ||
           error_set(error, SKEP_INVALID, "skep_engine_options.size is not set");
}
