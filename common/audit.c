/* Appends records to the audit log, with credentials hidden. */
#include "common/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/error.h"
#include "common/json.h"
#include "common/log.h"
#include "common/redact.h"

enum { FORMAT = 1 };

struct Audit {
    char *path, *zone;
    int fd; /* Always the same number, so that threads need no lock. */
};

static int open_file(const char *path, GError **error)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
    if (fd < 0)
        (void)FAIL(error, "skep.audit.file: cannot append to %s: %s", path, g_strerror(errno));
    return fd;
}

Audit *audit_open(const Settings *settings, GError **error)
{
    g_autofree char *state = settings_dup_path(settings, "skep.state.dir");
    g_autofree char *path = settings_dup_path(settings, "skep.audit.file");
    if (path == NULL) {
        g_mkdir_with_parents(state, 0700);
        path = g_build_filename(state, "audit.log", NULL);
    }
    int fd = open_file(path, error);
    if (fd < 0)
        return NULL;
    Audit *audit = g_new(Audit, 1);
    *audit =
        (Audit){g_steal_pointer(&path), g_strdup(settings_text(settings, "skep.zone.name")), fd};
    return audit;
}

void audit_free(Audit *audit)
{
    close(audit->fd);
    g_free(audit->path);
    g_free(audit->zone);
    g_free(audit);
}

gboolean audit_reopen(Audit *audit, GError **error)
{
    int fd = open_file(audit->path, error);
    if (fd < 0)
        return FALSE;
    dup3(fd, audit->fd, O_CLOEXEC);
    close(fd);
    return TRUE;
}

json_t *audit_text(const char *text)
{
    if (text == NULL)
        return json_null();
    g_autofree char *hidden = redact_text(text);
    return json_text(hidden);
}

json_t *audit_value(json_t *value)
{
    if (json_is_string(value))
        return audit_text(json_string_value(value));
    json_t *copy = json_copy(value);
    const char *key = NULL;
    json_t *member = NULL;
    size_t index = 0;
    json_object_foreach (value, key, member)
        json_object_set_new(copy, key,
                            redact_is_secret(key) ? json_string(REDACTED) : audit_value(member));
    json_array_foreach (value, index, member)
        json_array_set_new(copy, index, audit_value(member));
    return copy;
}

void audit_record(Audit *audit, const char *event, const char *user, const char *client,
                  json_t *details)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%FT%T.%fZ");
    json_auto_t *record =
        json_pack("{si ss ss ss so so}", "format", FORMAT, "time", stamp, "zone", audit->zone,
                  "event", event, "user", audit_text(user), "client", audit_text(client));
    json_object_update_new(record, audit_value(details));
    json_decref(details);
    g_autofree char *json = json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autofree char *line = g_strconcat(json, "\n", NULL);
    if (write(audit->fd, line, strlen(line)) != (gssize)strlen(line))
        log_error("The audit log %s did not take this record: %s", audit->path, json);
}
