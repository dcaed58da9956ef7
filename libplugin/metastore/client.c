/* Opens and closes a job's handle on its metastore. */
#include "metastore/client.h"

Metastore metastore_open(const skep_connector *connector, const skep_engine_options *options)
{
    return (Metastore){.connector = connector,
                       .read_timeout_ms = options->read_timeout_ms,
                       .write_timeout_ms = options->write_timeout_ms,
                       .batch_size = options->batch_size,
                       .partition_batch_size = options->batch_size,
                       .tables = object_set_new()};
}

void metastore_close(Metastore *metastore)
{
    g_tree_unref(metastore->tables);
}

void metastore_forget(Metastore *metastore)
{
    g_tree_remove_all(metastore->tables);
}

gboolean metastore_can(const Metastore *metastore, Capability capability)
{
    return capabilities_have(metastore->capabilities, capability);
}

gboolean metastore_error_is_exception(const GError *error)
{
    return g_error_matches(error, SKEP_ERROR, SKEP_CONFLICT);
}
