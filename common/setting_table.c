/* The table of settings, and the search for the nearest name to a misspelt one. */
#include "common/setting_table.h"

#define TEXT(value) .type = SETTING_TEXT, .default_text = (value)
#define NUMBER(value, low, high)                                                                   \
    .type = SETTING_NUMBER, .default_text = (value), .min = (low), .max = (high)
#define COUNT(value) NUMBER(value, 1, G_MAXINT32)
#define PORT(value) NUMBER(value, 1, G_MAXUINT16)
#define CHOICE(value, all) .type = SETTING_CHOICE, .default_text = (value), .choices = (all)
#define FLAG(value) CHOICE(value, "true, false")
#define PROTECTION CHOICE("authentication", "authentication, integrity, privacy")
#define ADDRESSES(value, prefix)                                                                   \
    .type = SETTING_ADDRESSES, .default_text = (value), .scheme = (prefix)

static const Setting table[] = {
    {"skep.zone.name", .type = SETTING_NAME},
    {"skep.library.path", TEXT("libskep.so.1")},
    {"skep.state.dir", TEXT("/var/lib/skep")},
    {"block.txn.services", FLAG("true")},
    {"skep.log.level", CHOICE("info", "error, warning, info, debug")},
    {"skep.log.format", CHOICE("text", "text, json")},
    {"skep.log.time.zone", TEXT("UTC")},

    {"live.hive.proxy.remote.thrift.uris", ADDRESSES(NULL, "thrift")},
    {"skep.metastore.protocol", CHOICE("binary", "binary, compact")},
    {"skep.metastore.transport", CHOICE("socket", "socket, http")},
    {"skep.metastore.http.path", TEXT("metastore")},
    {"skep.metastore.framed", FLAG("false")},
    {"skep.metastore.exclusive", FLAG("false")},
    {"skep.metastore.user", TEXT(NULL)},
    {"skep.metastore.connect.timeout.ms", COUNT("3000")},

    {"live.hive.proxy.thrift.host", TEXT("127.0.0.1")},
    {"live.hive.proxy.thrift.port", PORT("9090")},
    {"skep.proxy.name", TEXT(NULL)},
    {"skep.proxy.standalone", FLAG("false")},
    {"skep.proxy.request.max.bytes", NUMBER("104857600", 1024, 1 << 30)},
    {"skep.proxy.request.max.values", NUMBER("20000000", 16, G_MAXINT64)},
    {"skep.proxy.request.max.depth", NUMBER("64", 16, 64)},
    {"skep.proxy.held.max.bytes", NUMBER("1073741824", 1024, G_MAXINT64)},
    {"skep.proxy.metastore.timeout.ms", COUNT("600000")},
    {"skep.proxy.host.wait.ms", COUNT("10000")},
    {"skep.proxy.host.restart.ms", COUNT("120000")},
    {"skep.proxy.client.timeout.ms", COUNT("60000")},
    {"skep.proxy.drain.timeout.ms", COUNT("30000")},
    {"skep.proxy.http.listen", ADDRESSES(NULL, NULL)},
    {"skep.proxy.monitor.listen", ADDRESSES(NULL, NULL)},
    {"skep.proxy.monitor.token.file", TEXT(NULL)},
    {"skep.proxy.metastore.probe.ms", COUNT("30000")},
    {"skep.proxy.handshake.timeout.ms", COUNT("30000")},
    {"skep.proxy.request.timeout.ms", COUNT("300000")},
    {"skep.proxy.idle.timeout.ms", COUNT(NULL)},
    {"skep.proxy.connections.max", COUNT("10000")},

    {"live.hive.proxy.keytab", TEXT(NULL)},
    {"live.hive.proxy.principal", TEXT(NULL)},
    {"metastore.service.principal", TEXT("hive")},
    {"hadoop.security.auth_to_local", TEXT("DEFAULT")},
    {"live.hive.cluster.delegation.token.delayed.removal.interval.in.seconds",
     NUMBER("0", 0, 86400)},
    {"skep.proxy.protection.min", PROTECTION},
    {"skep.proxy.allow.passwords", FLAG("false")},
    {"skep.proxy.allow.unauthenticated", FLAG("false")},
    {"skep.proxy.tls.cert.file", TEXT(NULL)},
    {"skep.proxy.tls.key.file", TEXT(NULL)},
    {"skep.metastore.protection.min", PROTECTION},
    {"skep.metastore.password.file", TEXT(NULL)},
    {"skep.metastore.frame.max.bytes", NUMBER("268435456", 65536, 1 << 30)},
    {"skep.metastore.tls", FLAG("false")},
    {"skep.metastore.tls.ca.file", TEXT(NULL)},

    {"skep.link.addresses", ADDRESSES("127.0.0.1:9091", NULL)},
    {"skep.link.listen", ADDRESSES(NULL, NULL)},
    {"skep.link.token.file", TEXT(NULL)},

    {"skep.state.store", CHOICE("local", "local, etcd")},
    {"skep.host.standby", FLAG("false")},
    {"skep.host.drain.timeout.ms", COUNT("30000")},

    {"skep.api.host", TEXT("127.0.0.1")},
    {"skep.api.port", PORT("8082")},
    {"skep.api.token.file", TEXT(NULL)},
    {"skep.api.users.file", TEXT(NULL)},
    {"skep.api.tls.cert.file", TEXT(NULL)},
    {"skep.api.tls.key.file", TEXT(NULL)},
    {"skep.api.allow.unencrypted", FLAG("false")},
    {"skep.api.body.max.bytes", NUMBER("65536", 1024, 1 << 30)},
    {"skep.api.connections.max", NUMBER("256", 1, 65536)},
    {"skep.api.connections.per.address.max", NUMBER("128", 1, 65536)},
    {"skep.api.idle.timeout.ms", COUNT("30000")},
    {"skep.audit.file", TEXT(NULL)},

    {"skep.order", CHOICE("embedded", "embedded, etcd")},
    {"skep.order.retention.bytes", NUMBER("268435456", 1, G_MAXINT64)},
    {"skep.order.embedded.path", TEXT(NULL)},
    {"skep.order.etcd.endpoints", TEXT(NULL)},
    {"skep.order.etcd.prefix", TEXT("/skep/")},
    {"skep.order.etcd.timeout.ms", NUMBER("2000", 100, G_MAXINT32)},
    {"skep.order.etcd.compact", FLAG("true")},
    {"skep.order.etcd.ca.file", TEXT(NULL)},
    {"skep.order.etcd.cert.file", TEXT(NULL)},
    {"skep.order.etcd.key.file", TEXT(NULL)},
    {"skep.order.etcd.user", TEXT(NULL)},
    {"skep.order.etcd.password.file", TEXT(NULL)},

    {"skep.events.tables", CHOICE("replicated", "replicated, all, none")},
    {"skep.events.retention.count", NUMBER("10000", 1, 1000000)},
    {"skep.events.invalidate.on.restart", FLAG("false")},
    {"skep.events.timeout.ms", COUNT("10000")},
    {"skep.events.ca.file", TEXT(NULL)},
    {"skep.events.webhook.urls", TEXT(NULL)},
    {"skep.events.webhook.secret.file", TEXT(NULL)},
    {"skep.events.activemq.urls", TEXT(NULL)},
    {"skep.events.activemq.destination", TEXT("/queue/skep.events")},
    {"skep.events.activemq.user", TEXT(NULL)},
    {"skep.events.activemq.password.file", TEXT(NULL)},

    {"skep.ranger.url", TEXT(NULL)},
    {"skep.ranger.service", TEXT(NULL)},
    {"skep.ranger.user", TEXT(NULL)},
    {"skep.ranger.password.file", TEXT(NULL)},
    {"skep.ranger.peer.url", TEXT(NULL)},
    {"skep.ranger.peer.service", TEXT(NULL)},
    {"skep.ranger.peer.user", TEXT(NULL)},
    {"skep.ranger.peer.password.file", TEXT(NULL)},
    {"skep.ranger.rules", TEXT(NULL)},
    {"skep.atlas.url", TEXT(NULL)},
    {"skep.atlas.cluster", TEXT(NULL)},
    {"skep.atlas.user", TEXT(NULL)},
    {"skep.atlas.password.file", TEXT(NULL)},
    {"skep.atlas.peer.url", TEXT(NULL)},
    {"skep.atlas.peer.cluster", TEXT(NULL)},
    {"skep.atlas.peer.user", TEXT(NULL)},
    {"skep.atlas.peer.password.file", TEXT(NULL)},
    {"skep.atlas.rules", TEXT(NULL)},
    {"skep.ranger.read.only", FLAG("false")},
    {"skep.governance.peer.zone", .type = SETTING_NAME},
    {"skep.governance.interval.ms", COUNT("60000")},
    {"skep.governance.tries", COUNT("5")},
    {"skep.governance.timeout.ms", COUNT("600000")},
    {"skep.governance.ca.file", TEXT(NULL)},

    {"skep.hdfs.conf.dirs", TEXT(NULL)},
    {"skep.hdfs.urls", TEXT(NULL)},
    {"skep.hdfs.user", TEXT(NULL)},
    {"skep.hdfs.principal", TEXT(NULL)},
    {"skep.hdfs.keytab.file", TEXT(NULL)},
    {"skep.hdfs.ca.file", TEXT(NULL)},
    {"skep.hdfs.keep.owners", FLAG("true")},
    {"skep.hdfs.timeout.ms", NUMBER("60000", 1000, G_MAXINT32)},
    {"skep.hdfs.use.rclone", FLAG("false")},
    {"skep.distcp.command", TEXT(NULL)},

    {"skep.rclone.program", TEXT("rclone")},
    {"skep.rclone.config.file", TEXT(NULL)},
    {"skep.rclone.timeout.ms", NUMBER("60000", 1000, G_MAXINT32)},
    {"skep.trash.retention.days", NUMBER("30", 0, 36500)},
    {"skep.follow.scan.ms", NUMBER("300000", 100, G_MAXINT32)},
    {"skep.copy.command", TEXT(NULL)},
    {"skep.copy.interval.ms", NUMBER("60000", 100, G_MAXINT32)},
    {"skep.copy.parallel", NUMBER("8", 1, 256)},
    {"skep.copy.live.bytes.per.second", NUMBER("0", 0, G_MAXINT64)},

    /* The library holds the defaults of these. */
    {"skep.engine.workers", NUMBER(NULL, 1, 1024)},
    {"skep.order.timeout.ms", COUNT(NULL)},
    {"skep.heartbeat.interval.ms", NUMBER(NULL, 100, 3600000)},
    {"skep.claim.lease.ms", COUNT(NULL)},
    {"skep.claim.wait.ms", COUNT(NULL)},
    {"skep.metastore.read.timeout.ms", COUNT(NULL)},
    {"skep.metastore.write.timeout.ms", COUNT(NULL)},
    {"skep.doubt.settle.ms", COUNT(NULL)},
    {"skep.apply.patience.ms", COUNT(NULL)},
    {"skep.metastore.batch.size", NUMBER(NULL, 1, G_MAXINT16)},
    {"skep.checkpoint.entries", COUNT(NULL)},
    {"skep.backlog.max.bytes", NUMBER(NULL, 1, G_MAXINT64)},
    {0},
};

const Setting *setting_table(void)
{
    return table;
}

static void *index_by_name(void *unused G_GNUC_UNUSED)
{
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Setting *setting = table; setting->name != NULL; setting++)
        g_hash_table_insert(by_name, g_ascii_strdown(setting->name, -1), (void *)setting);
    return by_name;
}

const Setting *setting_find(const char *name)
{
    static GOnce by_name = G_ONCE_INIT;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(g_once(&by_name, index_by_name, NULL), lower);
}

static guint edit_distance(const char *typed, const char *known)
{
    gsize length = strlen(known);
    g_autofree guint *row = g_new0(guint, length + 1);
    for (guint i = 0; i <= length; i++)
        row[i] = i;
    for (; *typed != '\0'; typed++) {
        guint diagonal = row[0]++;
        for (gsize i = 1; i <= length; i++) {
            guint replaced = diagonal + (g_ascii_tolower(*typed) != known[i - 1]);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const Setting *setting_nearest(const char *name, guint *distance)
{
    const Setting *nearest = table;
    *distance = G_MAXUINT;
    for (const Setting *setting = table; setting->name != NULL; setting++) {
        guint edits = edit_distance(name, setting->name);
        /* A name that was cut short is many edits from the one that was meant. */
        if (g_ascii_strncasecmp(name, setting->name, strlen(name)) == 0)
            edits = MIN(edits, SETTING_TYPO_DISTANCE + 1);
        if (edits < *distance) {
            *distance = edits;
            nearest = setting;
        }
    }
    return nearest;
}
