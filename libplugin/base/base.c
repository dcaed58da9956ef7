/* Sets the library's errors, and inspects the size-prefixed structs of the ABI. */
#include "base/base.h"

#include "common/redact.h"

gboolean error_set(GError **error, skep_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *said = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *hidden = redact_text(said);
    g_set_error_literal(error, SKEP_ERROR, (int)status, hidden);
    return FALSE;
}

gboolean error_pass_on(GError **error, GError **problem)
{
    g_propagate_error(error, g_steal_pointer(problem));
    return FALSE;
}

skep_status error_status(const GError *error)
{
    return error->domain == SKEP_ERROR ? (skep_status)error->code : SKEP_INVALID;
}

void host_result_take(void *result, skep_status status, skep_bytes bytes)
{
    HostResult *self = result;
    if (status == SKEP_OK)
        self->bytes = g_bytes_new(bytes.data, bytes.size);
    else
        error_set(self->error, status == self->expected ? status : self->otherwise, "%.*s",
                  (int)bytes.size, bytes.size > 0 ? (const char *)bytes.data : "");
}

gboolean struct_sets_beyond(const void *given, gsize known)
{
    for (gsize i = known; given != NULL && i < *(const size_t *)given; i++) {
        if (((const guint8 *)given)[i] != 0)
            return TRUE;
    }
    return FALSE;
}
