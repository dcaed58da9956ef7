/* Adds the host's settings and a trial copy of a file to what `skepctl doctor` is told. */
#include "host/diagnosis.h"

#include "common/json.h"
#include "common/redact.h"
#include "host/files/access.h"
#include "host/files/guard.h"

enum { COPY_TRIES = 8 };

/* rclone gives up if the NameNode has yet to hear of the file's block as it is closed. */
static gboolean copy_file(const Access *access, const char *from, const char *to, GError **error)
{
    const char *arguments[] = {"copyto", from, to, "--ignore-times", "--timeout=10s", NULL};
    for (guint tries = 1;; tries++) {
        g_autoptr(GError) problem = NULL;
        if (access_transfer(access, arguments, &problem))
            return TRUE;
        if (tries == COPY_TRIES || strstr(problem->message, "replication in progress") == NULL) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return FALSE;
        }
    }
}

/*
 * Engines and copies both pass over the file. A zone has one name for it, so that the next trial
 * removes what a host that was killed has left.
 */
static gboolean try_copying(const Settings *settings, const char *location, GError **error)
{
    g_autofree char *folder = rclone_path(location, error);
    if (folder == NULL || !guard_check_folder(settings, folder, error))
        return FALSE;
    g_autofree char *file = g_strdup_printf("%s/_skep_doctor_%s._COPYING_", folder,
                                            settings_text(settings, "skep.zone.name"));
    g_autoptr(GCancellable) never = g_cancellable_new();
    Access access = {settings, never, NULL};
    g_autoptr(GString) text = g_string_new("A trial by skepctl doctor. It may be deleted.\n");
    g_autofree char *source = access_write_scratch(&access, text, error);
    const char *delete[] = {"deletefile", file, "--timeout=10s", NULL};
    gboolean is_done = source != NULL && copy_file(&access, source, file, error) &&
                       access_transfer(&access, delete, error);
    access_clear(&access);
    return is_done;
}

static void add_copy_trial(Diagnosis *diagnosis, json_t *answer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&diagnosis->copying);
    g_autoptr(GError) error = NULL;
    if (try_copying(diagnosis->settings, member_text(answer, "path"), &error))
        return;
    g_autofree char *valid = g_utf8_make_valid(error->message, -1);
    g_autofree char *reason = redact_text(valid);
    json_object_set_new(answer, "copyError", json_string(reason));
}

static void add_settings(const Settings *settings, json_t *answer)
{
    const char *user = settings_text(settings, "skep.metastore.user")
                           ?: settings_text(settings, "live.hive.proxy.principal");
    g_autoptr(GPtrArray) metastores =
        settings_dup_addresses(settings, "live.hive.proxy.remote.thrift.uris");
    if (user != NULL)
        json_object_set_new(answer, "user", json_string(user));
    json_object_set_new(answer, "metastores", json_integer(metastores->len));
}

static skep_status run(void *context, const char *command, const json_t *arguments, json_t **answer)
{
    Diagnosis *diagnosis = context;
    skep_status status = diagnosis->next.run(diagnosis->next.context, command, arguments, answer);
    if (status == SKEP_OK && g_str_equal(command, "diagnosis.zone"))
        add_settings(diagnosis->settings, *answer);
    if (status == SKEP_OK && g_str_equal(command, "diagnosis.write") &&
        member_flag(*answer, "copiesFiles"))
        add_copy_trial(diagnosis, *answer);
    return status;
}

ApiCommands diagnosis_interface(Diagnosis *diagnosis)
{
    return (ApiCommands){diagnosis, run};
}
