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
