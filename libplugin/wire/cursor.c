/* The GObject class of the transport over memory. */
#include "wire/cursor.h"

#include <string.h>

static gboolean check_available(ThriftTransport *transport, glong size, GError **error)
{
    if (size >= 0 && (gsize)size <= ((Cursor *)transport)->unread.size)
        return TRUE;
    if (error != NULL && *error == NULL)
        g_set_error_literal(error, THRIFT_TRANSPORT_ERROR, THRIFT_TRANSPORT_ERROR_RECEIVE,
                            "the message ends too soon");
    return FALSE;
}

static gint32 read_bytes(ThriftTransport *transport, gpointer buffer, guint32 size, GError **error)
{
    if (!check_available(transport, size, error))
        return -1;
    skep_bytes *unread = &((Cursor *)transport)->unread;
    if (size > 0) {
        memcpy(buffer, unread->data, size);
        *unread = (skep_bytes){(const char *)unread->data + size, unread->size - size};
    }
    return (gint32)size;
}

static gboolean write_bytes(ThriftTransport *transport, gpointer buffer, guint32 size,
                            GError **error G_GNUC_UNUSED)
{
    GString *written = ((Cursor *)transport)->written;
    if (size == 1) /* Most are, and GLib appends one byte without a call. */
        g_string_append_c(written, *(const char *)buffer);
    else if (size > 0)
        g_string_append_len(written, buffer, size);
    return TRUE;
}

static void init_class(gpointer type_class, gpointer data G_GNUC_UNUSED)
{
    ThriftTransportClass *transport = type_class;
    transport->read = read_bytes;
    transport->read_all = read_bytes;
    transport->write = write_bytes;
    transport->checkReadBytesAvailable = check_available;
}

static gpointer register_type(gpointer data G_GNUC_UNUSED)
{
    /* A process may hold two copies of this code, and GObject's type names are global. */
    g_autofree char *name =
        g_strdup_printf("SkepCursor%" G_GINTPTR_MODIFIER "x", (guintptr)register_type);
    GType *type = g_new(GType, 1);
    *type = g_type_register_static_simple(THRIFT_TYPE_TRANSPORT, name, sizeof(ThriftTransportClass),
                                          init_class, sizeof(Cursor), NULL, 0);
    return type;
}

Cursor *cursor_new(void)
{
    static GOnce once = G_ONCE_INIT;
    const GType *type = g_once(&once, register_type, NULL);
    return g_object_new(*type, NULL);
}
