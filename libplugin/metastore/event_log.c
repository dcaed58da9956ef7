/* Reads the event log, and the settings that turn it on. */
#include "metastore/event_log.h"

#include <string.h>

#include "metastore/rpc.h"

gboolean metastore_keeps_event_log(Metastore *metastore, gboolean *keeps, GError **error)
{
    static const char *const SETTINGS[] = {EVENT_LOG_SETTING, "hive.metastore.event.listeners"};
    *keeps = FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(SETTINGS) && !*keeps; i++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Value) classes = metastore_find_setting(metastore, SETTINGS[i], &problem);
        if (problem != NULL)
            return error_pass_on(error, &problem);
        *keeps = strstr(value_text(classes) ?: "", "NotificationListener") != NULL;
    }
    return TRUE;
}

gboolean metastore_last_event(Metastore *metastore, guint64 *id, GError **error)
{
    g_autoptr(Value) current =
        rpc_read(metastore, "get_current_notificationEventId", fields(""), error);
    *id = value_field_u64(current, 1);
    return current != NULL;
}

Value *metastore_read_events(Metastore *metastore, guint64 after, guint limit, GError **error)
{
    g_autoptr(Value) response = rpc_read(metastore, "get_next_notification",
                                         fields("v", fields("ui", after, (int)limit)), error);
    return response != NULL ? value_steal(response, 1) ?: value_new_list(T_STRUCT) : NULL;
}
