/* A metastore's own log of what its clients have changed, which Hive calls notifications. */
#pragma once

#include "metastore/client.h"

#define EVENT_LOG_SETTING "hive.metastore.transactional.event.listeners"
#define EVENT_LOG_LISTENER "org.apache.hive.hcatalog.listener.DbNotificationListener"

/* The fields of a NotificationEvent. */
enum {
    EVENT_ID = 1,
    EVENT_TIME,
    EVENT_TYPE,
    EVENT_DATABASE,
    EVENT_TABLE,
    EVENT_MESSAGE,
    EVENT_FORMAT,
    EVENT_CATALOG
};

/* Whether its settings name a listener that keeps the log. */
gboolean metastore_keeps_event_log(Metastore *metastore, gboolean *keeps, GError **error);
gboolean metastore_last_event(Metastore *metastore, guint64 *id, GError **error);
/* A list of the next events above that id. */
Value *metastore_read_events(Metastore *metastore, guint64 after, guint limit, GError **error);
