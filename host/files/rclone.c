/* Turns Hadoop's locations into rclone's, and runs it. */
#include "host/files/rclone.h"

#include <jansson.h>

#include "common/error.h"
#include "common/json.h"
#include "common/redact.h"

enum { EXIT_NO_SUCH_FOLDER = 3, EXIT_NO_SUCH_FILE = 4, MAX_REASON = 500 };

char *rclone_path(const char *location, GError **error)
{
    /* The strict form keeps rclone's own syntax for options out of a remote's name. */
    g_autoptr(GRegex) form = g_regex_new("^([A-Za-z][A-Za-z0-9]*):(?://((?:[\\w.-]+@)?"
                                         "(\\w[\\w.-]*)(?::[0-9]+)?)?)?(/.*)?$",
                                         G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gboolean has_password =
        g_regex_match_simple("^" SCHEMES_WITH_LOGIN "://[^/:]*:.*@", location, G_REGEX_RAW, 0);
    if (!has_password && g_regex_match(form, location, 0, &match)) {
        g_autofree char *spelt = g_match_info_fetch(match, 1);
        g_autofree char *scheme = g_ascii_strdown(spelt, -1);
        g_autofree char *authority = g_match_info_fetch(match, 2);
        g_autofree char *host = g_match_info_fetch(match, 3);
        g_autofree char *path = g_match_info_fetch(match, 4);
        gboolean has_host = host != NULL && host[0] != '\0';
        const char *rest = path != NULL ? path : "";
        if (g_str_equal(scheme, "file") && !has_host && rest[0] == '/')
            return g_strdup(rest);
        if (g_str_has_suffix(scheme, "hdfs") && has_host)
            return g_strconcat(g_strdelimit(host, ".", '_'), ":", rest, NULL);
        if (!g_str_equal(scheme, "file") && has_host)
            return g_strdup_printf("%s:%.*s%s", scheme, (int)strcspn(authority, "@"), authority,
                                   rest);
    }
    (void)FAIL(error, "expected a URI such as file:/folder, s3a://bucket/folder or "
                      "hdfs://namenode:8020/folder, with no password in it");
    return NULL;
}

typedef struct {
    RcloneResult *result;
    char *reason;
    gboolean has_listed;
} Reading;

static void take_line(void *argument, const char *line)
{
    Reading *reading = argument;
    json_auto_t *record = json_loads(line, 0, NULL);
    const char *level = member_text(record, "level");
    const json_t *statistics = json_object_get(record, "stats");
    if (statistics != NULL) {
        reading->result->files = member_integer(statistics, "transfers");
        reading->result->deleted = member_u64(statistics, "deletes");
        json_int_t kept =
            member_integer(statistics, "checks") - (json_int_t)reading->result->deleted;
        reading->result->compared = MAX(kept, 0);
        reading->result->bytes = member_integer(statistics, "bytes");
    } else if (level == NULL && reading->result->take_output != NULL) {
        reading->has_listed |= line[0] == '{';
        reading->result->take_output(reading->result->argument, line);
    }
    /* The first error is the cause, and a fault at its start is not in JSON. */
    if (reading->reason == NULL && g_strcmp0(level, "error") == 0)
        reading->reason = g_strdup(member_text(record, "msg"));
    if (reading->reason == NULL && level == NULL && strstr(line, "Failed to ") != NULL)
        reading->reason = g_strdup(line);
}

/* rclone 1.60 reaches no S3 while AWS_CA_BUNDLE is set, and takes the same file by its own name. */
static GStrv make_environment(void)
{
    const char *issuers = g_getenv("AWS_CA_BUNDLE");
    GStrv environment = g_environ_unsetenv(g_get_environ(), "AWS_CA_BUNDLE");
    return issuers != NULL ? g_environ_setenv(environment, "RCLONE_CA_CERT", issuers, FALSE)
                           : environment;
}

gboolean rclone_run(const Settings *settings, const char *const *arguments, GCancellable *stop,
                    RcloneResult *result, GError **error)
{
    g_autofree char *config = settings_text(settings, "skep.rclone.config.file") != NULL
                                  ? settings_dup_path(settings, "skep.rclone.config.file")
                                  : g_strdup("");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, settings_text(settings, "skep.rclone.program"));
    g_strv_builder_addv(builder, (const char **)arguments);
    g_strv_builder_add_many(builder, "--config", config, "--ask-password=false", "--use-json-log",
                            "--stats=1000h", "--stats-log-level=NOTICE", "--retries=2",
                            "--low-level-retries=3", "--contimeout=10s",
                            "--no-unicode-normalization", NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment = make_environment();
    Reading reading = {result != NULL ? result : &(RcloneResult){0}, NULL, FALSE};
    g_autoptr(GError) problem = NULL;
    int status =
        child_run((const char *const *)argv, environment, take_line, &reading, stop, &problem);
    g_autofree char *reason = reading.reason;
    /* It ends the same way when a folder within has vanished, and then it has done only a part. */
    gboolean met_any = reading.has_listed || reading.result->files + reading.result->compared > 0;
    reading.result->found_nothing =
        !met_any && (status == EXIT_NO_SUCH_FOLDER || status == EXIT_NO_SUCH_FILE);
    if (status == 0 || reading.result->found_nothing)
        return TRUE;
    if (problem != NULL && problem->domain == G_SPAWN_ERROR)
        return FAIL(error,
                    "%s. Install rclone or set skep.rclone.program; a folder for staging "
                    "with metadataOnly needs none",
                    problem->message);
    g_autofree char *brief =
        g_utf8_substring(reason != NULL ? reason : "", 0,
                         reason != NULL ? MIN(g_utf8_strlen(reason, -1), MAX_REASON) : 0);
    return problem != NULL ? FAIL(error, "%s", problem->message)
                           : FAIL(error, "rclone ended with status %d: %s", status, brief);
}

gboolean rclone_check_pattern(const char *pattern, GError **error)
{
    /* Plain text, escapes, [classes] and {choices}, which do not nest. */
    static const char FORM[] = "^(?!.*\\*\\*\\*)(?:(?<item>[^\\\\{}\\[\\]\\x00-\\x1f]|\\\\.|"
                               "\\[[^\\[\\]]+\\])|\\{(?&item)*\\})+$";
    return g_regex_match_simple(FORM, pattern, G_REGEX_DOLLAR_ENDONLY, 0) ||
           FAIL(error, "'%s' is not a pattern such as *.tmp, /logs/** or *.{crc,bak}", pattern);
}
