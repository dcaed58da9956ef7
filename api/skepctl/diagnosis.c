/* Has the host test each replicated database and root, and reports what it finds. */
#include "api/skepctl/diagnosis.h"

#define TRIAL_PATH "/diagnosis/{}"

enum { MAX_DATABASES = 100, BUDGET_SECONDS = 60, TRIAL_SECONDS = 120 };

typedef struct {
    Doctor *doctor;
    char *user;
    gboolean has_other_metastores;
    gboolean may_write;    /* Until the host refuses the token. */
    gboolean is_cut_off;   /* A call got no answer, and the next would wait as long. */
    const char *writable;  /* A database in which the metastore has let the user write. */
    guint folders, copies; /* That passed. */
    gboolean has_refused_folder;
} Diagnosis;

static json_t *call_host(Diagnosis *diagnosis, const Call *call)
{
    Doctor *doctor = diagnosis->doctor;
    g_autoptr(GError) error = NULL;
    json_t *answer = client_call(doctor->invocation->client, call, &error);
    const char *database = call->names[0];
    const char *rule = member_text(call->query, "pathRule");
    if (answer != NULL || (error->code == 404 && database != NULL && rule == NULL))
        return answer; /* A database that was dropped meanwhile needs no test. */
    if (error->code == 403 || error->code == 404) {
        diagnosis->may_write = FALSE;
        add_finding(doctor, LEVEL_WARNING, "writes",
                    "Run this again with an admin's token, and a skepd of this release",
                    "They were not tested: %s", error->message);
        return NULL;
    }
    diagnosis->is_cut_off = error->code != 409;
    add_finding(
        doctor, LEVEL_FAULT, "writes",
        error->code == 400 ? "See: skepctl help doctor"
                           : "Read the metastore's log, and see that it reaches its storage",
        "%s could not be tested: %s", rule ?: (database ?: "The metastore"), error->message);
    return NULL;
}

/* ---- Writing ---- */

/* Granting rights does not fix these storage faults. `otherwise` is for any other reason. */
static const char *storage_remedy(const char *reason, const char *otherwise)
{
    static const char *const REMEDIES[][2] = {
        {"SafeModeException", "HDFS is in safe mode. Wait until it leaves that, or see why it "
                              "stays: hdfs dfsadmin -safemode get, and the NameNode's log"},
        {"QuotaExceededException", "An HDFS quota is used up. Free some of it, or raise it; to see "
                                   "it: hdfs dfs -count -q FOLDER"},
        {"StandbyException", "That NameNode is a standby. Make one active, and address HDFS by "
                             "its nameservice"},
        {"ConnectException", "The storage does not answer. Start it, or correct its address"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(REMEDIES); i++)
        if (strstr(reason, REMEDIES[i][0]) != NULL)
            return REMEDIES[i][1];
    return otherwise;
}

static void report_refusal(const Diagnosis *diagnosis, const json_t *trial, const char *place,
                           Level level)
{
    const char *reason = member_text_or_empty(trial, "reason");
    if (member_is(trial, "refusedBy", "metastore"))
        add_finding(
            diagnosis->doctor, level, "writes",
            "Grant that user every right on the database, or set skep.metastore.user to one who "
            "has them. The metastore's own database must not be read-only",
            "%s cannot create tables in the database %s: %s", diagnosis->user,
            member_text_or_empty(trial, "dbName"), reason);
    else
        add_finding(diagnosis->doctor, level, "writes",
                    storage_remedy(reason,
                                   "Let that user write there (on HDFS: hdfs dfs -setfacl -R -m "
                                   "user:USER:rwx,default:user:USER:rwx FOLDER), or set "
                                   "skep.metastore.user to one who may"),
                    "%s cannot make a folder in %s, %s: %s", diagnosis->user,
                    member_text_or_empty(trial, "path"), place, reason);
}

static void report_other_root(Doctor *doctor, const json_t *root)
{
    const char *why = member_text(root, "error");
    const char *zone = member_text_or_empty(root, "zone");
    const char *path = member_text_or_empty(root, "path");
    if (why != NULL)
        add_finding(doctor, LEVEL_FAULT, "files",
                    storage_remedy(why, "Let skepd read there; see docs/storage.md"),
                    "The host cannot list %s, the root of %s: %s", path, zone, why);
    else if (member_flag(root, "isMissing"))
        add_finding(doctor, LEVEL_WARNING, "files",
                    "Mount or make it, or correct the rule. An object store has no such folder "
                    "until its first file is written",
                    "The host does not find %s, the root of %s", path, zone);
}

static void report_copy(Diagnosis *diagnosis, const json_t *trial, const char *place)
{
    const char *why = member_text(trial, "copyError");
    diagnosis->copies += why == NULL && member_flag(trial, "copiesFiles");
    if (why != NULL)
        add_finding(diagnosis->doctor, LEVEL_FAULT, "files",
                    storage_remedy(why, "Let skepd list, write and remove files there; see "
                                        "docs/storage.md"),
                    "The host cannot keep files in %s, %s: %s", member_text_or_empty(trial, "path"),
                    place, why);
    FOR_EACH_ITEM (root, json_object_get(trial, "otherRoots"))
        report_other_root(diagnosis->doctor, root);
}

/* With a NULL `rule`, in the database's own folder. `level` is that of a refusal. */
static void try_writing(Diagnosis *diagnosis, const char *database, const char *rule, Level level)
{
    if (!diagnosis->may_write || diagnosis->is_cut_off)
        return;
    json_auto_t *query = json_pack("{ss*}", "pathRule", rule);
    json_auto_t *trial = call_host(diagnosis, &(Call){"POST", TRIAL_PATH, {database}, query, NULL});
    if (trial == NULL)
        return;
    g_autofree char *place = rule != NULL ? g_strconcat("the root of the path rule ", rule, NULL)
                                          : g_strconcat("the folder of ", database, NULL);
    if (member_text(trial, "refusedBy") != NULL)
        report_refusal(diagnosis, trial, place, level);
    else
        diagnosis->folders += member_text(trial, "path") != NULL;
    diagnosis->has_refused_folder |= member_is(trial, "refusedBy", "storage");
    if (diagnosis->writable == NULL && !member_is(trial, "refusedBy", "metastore"))
        diagnosis->writable = database;
    report_copy(diagnosis, trial, place);
}

static void try_roots(Diagnosis *diagnosis, const char *zone, const json_t *path_rules)
{
    FOR_EACH_ITEM (rule, path_rules) {
        const char *identity = member_text_or_empty(rule, "ruleIdentity");
        if (json_object_get(json_object_get(rule, "roots"), zone) == NULL || !diagnosis->may_write)
            continue;
        if (diagnosis->writable != NULL && !diagnosis->is_cut_off)
            try_writing(diagnosis, diagnosis->writable, identity, LEVEL_FAULT);
        else
            add_finding(diagnosis->doctor, LEVEL_WARNING, "writes",
                        "Mend the above, and run this again",
                        "The root of the path rule %s was not tested", identity);
    }
}

static void report_successes(const Diagnosis *diagnosis)
{
    if (diagnosis->writable != NULL && (diagnosis->folders > 0 || !diagnosis->has_refused_folder))
        add_finding(diagnosis->doctor, LEVEL_OK, "writes", NULL,
                    "%s can write in the metastore; roots and databases' folders that passed: %u",
                    diagnosis->user, diagnosis->folders);
    if (diagnosis->copies > 0)
        add_finding(diagnosis->doctor, LEVEL_OK, "files", NULL,
                    "The host can write, list, move and remove a file; roots and databases' "
                    "folders that passed: %u",
                    diagnosis->copies);
}

/* ---- The event log ---- */

static char *advise_access(const char *user)
{
    /* The metastore looks for a principal's short name. */
    int length = (int)strcspn(user ?: "USER", "/@");
    return g_strdup_printf("add the address of skepd's machine to hadoop.proxyuser.%.*s.hosts in "
                           "core-site.xml, or set "
                           "hive.metastore.event.db.notification.api.auth=false",
                           length, user ?: "USER");
}

/* `log` is NULL from a host of an earlier release. */
static void report_event_log(Doctor *doctor, const json_t *log, const char *user)
{
    if (log == NULL)
        return;
    const char *error = member_text(log, "error");
    g_autofree char *access = member_flag(log, "isGuarded") ? advise_access(user) : NULL;
    if (error != NULL) {
        g_autofree char *remedy =
            access != NULL ? g_strdup_printf("For each metastore, %s. Then restart it", access)
                           : g_strdup("Read the metastore's log");
        add_finding(doctor, LEVEL_FAULT, "event log", remedy, "It is on, but cannot be read: %s",
                    error);
    } else if (member_flag(log, "isOn")) {
        add_finding(doctor, LEVEL_OK, "event log", NULL,
                    "It is on and readable; its last event is %" JSON_INTEGER_FORMAT,
                    member_integer(log, "lastEvent"));
    } else {
        g_autofree char *remedy = g_strdup_printf(
            "For each metastore, put the jar hive-hcatalog-server-extensions on the class path, "
            "and set %s=%s%s%s. Then restart it",
            member_text_or_empty(log, "setting"), member_text_or_empty(log, "listener"),
            access != NULL ? "; also " : "", access ?: "");
        add_finding(doctor, LEVEL_WARNING, "event log", remedy,
                    "It is off, so only a scan finds writes that bypass the proxy, and their drops "
                    "wait to be confirmed");
    }
}

/* ---- What the metastore does by itself ---- */

static void report_acid_settings(Doctor *doctor, const json_t *names)
{
    FOR_EACH_ITEM (name, names)
        add_finding(
            doctor, LEVEL_WARNING, "acid",
            "Turn it off for the metastore and HiveServer2, or use CREATE EXTERNAL TABLE in "
            "replicated databases",
            "The metastore's %s makes new managed tables ACID, and Skep refuses those under a rule",
            json_string_value(name));
}

static const json_t *find_with_retention(const json_t *tables)
{
    FOR_EACH_ITEM (table, tables)
        if (member_flag(table, "hasRetention"))
            return table;
    return NULL;
}

static void report_discovery(const Diagnosis *diagnosis, const char *database,
                             const json_t *discovery)
{
    const json_t *tables = json_object_get(discovery, "tables");
    gboolean runs = member_flag(discovery, "runs");
    if (json_array_size(tables) == 0 || (!runs && !diagnosis->has_other_metastores))
        return;
    const json_t *expiring = find_with_retention(tables);
    const char *table = member_text_or_empty(expiring ?: json_array_get(tables, 0), "tableName");
    g_autofree char *remedy = g_strdup_printf(
        "Take PartitionManagementTask out of %s and restart each metastore; or, for each such "
        "table: ALTER TABLE %s.%s SET TBLPROPERTIES ('discover.partitions'='false')",
        member_text_or_empty(discovery, "setting"), database, table);
    add_finding(diagnosis->doctor, LEVEL_WARNING, "discovery", remedy,
                "%s adds and drops partitions by itself, past the proxy, in replicated tables with "
                "discover.partitions (%zu or more), such as %s.%s%s",
                runs
                    ? "The metastore"
                    : "Any other metastore of this zone that has metastore.housekeeping.threads.on",
                json_array_size(tables), database, table,
                expiring != NULL ? ", whose partition.retention.period also deletes data" : "");
}

static void examine_database(Diagnosis *diagnosis, const char *database)
{
    json_auto_t *found = call_host(diagnosis, &(Call){.path = TRIAL_PATH, .names = {database}});
    g_autofree char *remedy = g_strdup_printf(
        "ALTER DATABASE %s SET DBPROPERTIES ('defaultTableType'='EXTERNAL')", database);
    if (member_flag(found, "acidByDefault"))
        add_finding(
            diagnosis->doctor, LEVEL_WARNING, "acid", remedy,
            "The defaultTableType of %s makes new tables ACID, and Skep refuses those under a rule",
            database);
    report_discovery(diagnosis, database, json_object_get(found, "partitionDiscovery"));
    try_writing(diagnosis, database, NULL, LEVEL_FAULT);
}

static void examine_databases(Diagnosis *diagnosis, const json_t *names)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)BUDGET_SECONDS * G_USEC_PER_SEC;
    gsize done = 0;
    for (; done < MIN(json_array_size(names), MAX_DATABASES) && !diagnosis->is_cut_off &&
           g_get_monotonic_time() < deadline;
         done++)
        examine_database(diagnosis, json_string_value(json_array_get(names, done)));
    if (done < json_array_size(names))
        add_finding(diagnosis->doctor, LEVEL_WARNING, "writes",
                    "Choose them by a pattern: skepctl doctor 'PATTERN'",
                    "%zu of %zu replicated databases were not tested, from %s on",
                    json_array_size(names) - done, json_array_size(names),
                    json_string_value(json_array_get(names, done)));
}

void diagnose(Doctor *doctor, const json_t *status, const json_t *path_rules, const char *filter)
{
    Diagnosis diagnosis = {doctor, .may_write = TRUE};
    g_autofree char *pattern = g_utf8_make_valid(filter ?: "*", -1);
    json_auto_t *query = json_pack("{ss}", "databaseFilter", pattern);
    json_auto_t *found = call_host(&diagnosis, &(Call){.path = "/diagnosis", .query = query});
    if (found == NULL)
        return;
    const char *user = member_text(found, "user");
    g_autofree char *who =
        user != NULL ? g_strconcat("The user ", user, NULL) : g_strdup("The metastore's own user");
    diagnosis.user = who;
    diagnosis.has_other_metastores = member_integer(found, "metastores") > 1;
    if (!member_is(json_object_get(status, "follower"), "source", "none"))
        report_event_log(doctor, json_object_get(found, "eventLog"), user);
    report_acid_settings(doctor, json_object_get(found, "acidSettings"));
    client_set_timeout(doctor->invocation->client, TRIAL_SECONDS);
    const json_t *databases = json_object_get(found, "databases");
    if (json_array_size(databases) == 0 && filter != NULL)
        add_finding(doctor, LEVEL_WARNING, "writes", "See what does: skepctl rules",
                    "No database that matches %s replicates in this zone", pattern);
    /* A trial needs some database, but Skep needs no right in this one. */
    if (json_array_size(databases) == 0)
        try_writing(&diagnosis, "default", NULL, LEVEL_WARNING);
    examine_databases(&diagnosis, databases);
    try_roots(&diagnosis, member_text_or_empty(status, "zone"), path_rules);
    report_successes(&diagnosis);
}
