#include "host/policies/execute.h"

#include <malloc.h>

#include "common/error.h"
#include "common/json.h"
#include "host/base/ask.h"
#include "host/policies/extras.h"

enum { USUAL_PARALLEL = 4 };

/* One side's share of a run. */
typedef struct {
    Assignment *assignment;
    const json_t *policy;
    gboolean is_dry_run;
    Copier *copier;
    Staging *staging;
    json_t *outcomes; /* Of the Ranger and Atlas steps. */

    const char *part; /* "dump" or "load". */
    Folder *state;
    gboolean is_of_zone; /* Its metastore is this zone's. */
    skep_connector *connector;
    skep_rules *rules;
    json_t *options;
    json_t *report;
} Execution;

static void execution_clear(Execution *execution)
{
    const skep_api *api = execution->assignment->facilities->api;
    folder_free(execution->state);
    if (execution->connector != NULL)
        api->connector_free(execution->connector);
    if (execution->rules != NULL)
        api->rules_free(execution->rules);
    json_decref(execution->options);
    json_decref(execution->report);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Execution, execution_clear)

static gboolean fail_with(const skep_api *api, char *message, GError **error)
{
    (void)FAIL(error, "%s", message);
    api->release(message);
    return FALSE;
}

static void tell(const Execution *execution, const char *part, json_t *report)
{
    json_auto_t *owned = report;
    execution->assignment->tell(execution->assignment->listener, part, report);
}

static void copy(void *context, const char *from, const char *to, skep_result_fn result,
                 void *argument)
{
    static const char UNCHANGED[] = "unchanged";
    const Execution *execution = context;
    g_autoptr(GError) error = NULL;
    CopyOutcome outcome = {0};
    staging_copy(execution->staging, from, to,
                 member_flag(execution->policy, "deleteFiles") ? COPY_EXACTLY : COPY_ADDING,
                 &outcome, &error);
    tell(execution, "files",
         json_pack("{sIsI}", "copied", (json_int_t)g_atomic_pointer_get(&execution->copier->files),
                   "bytes", (json_int_t)g_atomic_pointer_get(&execution->copier->bytes)));
    if (error != NULL)
        report_outcome(error, result, argument);
    else if (outcome.source < SOURCE_UNSEEN)
        result(argument, SKEP_NOT_FOUND, (skep_bytes){0});
    else
        result(argument, SKEP_OK,
               (skep_bytes){UNCHANGED, outcome.may_have_changed ? 0 : strlen(UNCHANGED)});
}

static int note_progress(void *context, const char *json)
{
    const Execution *execution = context;
    tell(execution, execution->part, json_loads(json, 0, NULL));
    return g_cancellable_is_cancelled(execution->assignment->stop);
}

static skep_status announce(void *context, const char *events)
{
    const Execution *execution = context;
    return events_announce(execution->assignment->facilities->events, events, NULL)
               ? SKEP_OK
               : SKEP_UNAVAILABLE;
}

static gboolean open_metastore(Execution *execution, const char *end, GError **error)
{
    const Facilities *facilities = execution->assignment->facilities;
    char *message = NULL;
    execution->is_of_zone = g_str_equal(end, THIS_ZONE);
    if (!execution->is_of_zone)
        return zone_connect(facilities->zone, facilities->settings, end, &execution->connector,
                            error);
    json_auto_t *document = ask_engine(&facilities->engine, "rules.get", NULL, error);
    g_autofree char *text = document != NULL ? json_dumps(document, JSON_COMPACT) : NULL;
    return text != NULL && (facilities->api->rules_parse((skep_bytes){text, strlen(text)},
                                                         &execution->rules, &message) == SKEP_OK ||
                            fail_with(facilities->api, message, error));
}

/* State is kept apart for each place that it describes, so a changed policy starts afresh. */
static char *folder_for(const Assignment *assignment, const char *part, const char *one,
                        const char *other)
{
    g_autofree char *both = g_strconcat(one, "\n", other, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_strdup_printf("%s/%s-%.16s", assignment->folder, part, hash);
}

static char *scratch_for(const Assignment *assignment, const char *part)
{
    return g_build_filename(assignment->folder, "scratch", part, NULL);
}

static gboolean prepare(Execution *execution, const char *part, const char *end,
                        const char *partner, GError **error)
{
    g_autofree char *state = folder_for(execution->assignment, part, end, partner);
    g_autofree char *scratch = scratch_for(execution->assignment, part);
    execution->part = part;
    execution->state = execution->is_dry_run ? folder_new(scratch, state) : folder_new(state, NULL);
    execution->options = policy_options(execution->policy);
    return open_metastore(execution, end, error);
}

static gboolean call_library(Execution *execution,
                             skep_status (*work)(const skep_dump_host *, const char *, char **,
                                                 char **),
                             GError **error)
{
    const Facilities *facilities = execution->assignment->facilities;
    const skep_engine_options limits = zone_engine_options(facilities->settings);
    const skep_dump_host host = {
        .size = sizeof host,
        .context = execution,
        .zone = settings_text(facilities->settings, "skep.zone.name"),
        .unix_ms = unix_now_ms(),
        .connector =
            execution->is_of_zone ? zone_connector(facilities->zone) : execution->connector,
        .options = &limits,
        .rules = execution->rules,
        .staging = &execution->staging->store,
        .state = &execution->state->store,
        .copy = copy,
        .progress = note_progress,
        .announce = execution->is_of_zone ? announce : NULL,
    };
    g_autofree char *options = json_dumps(execution->options, JSON_COMPACT);
    char *json = NULL;
    char *message = NULL;
    skep_status status = work(&host, options, &json, &message);
    malloc_trim(0); /* The next run's threads may get other heaps, and leave these unused. */
    execution->report = json != NULL ? json_loads(json, JSON_ALLOW_NUL, NULL) : NULL;
    facilities->api->release(json);
    return status == SKEP_OK || fail_with(facilities->api, message, error);
}

static gint64 count_of(const Execution *execution, const char *counter)
{
    return member_integer(json_object_get(execution->report, "counts"), counter);
}

/* Adds to `faults` what the side left undone, and hands in its report. */
static gboolean conclude(Execution *execution, gboolean has_ended, GString *faults)
{
    const json_t *rows = json_object_get(execution->report, "rows");
    for (gsize i = 0; i < json_array_size(rows) && faults->len == 0; i++) {
        const json_t *row = json_array_get(rows, i);
        const char *state = member_text(row, "state");
        if (g_str_equal(state, "failed") || g_str_equal(state, "conflict"))
            g_string_printf(faults,
                            "Failed: %" G_GINT64_FORMAT ", in conflict: %" G_GINT64_FORMAT
                            ". The first is %s: %s",
                            count_of(execution, "failed"), count_of(execution, "conflict"),
                            member_text(row, "object"), member_text(row, "reason"));
    }
    if (faults->len == 0 && count_of(execution, "failed") + count_of(execution, "conflict") > 0)
        g_string_assign(faults, "Some objects failed, or are in conflict");
    if (execution->report != NULL)
        tell(execution, execution->part, json_incref(execution->report));
    return has_ended;
}

/* One that fails makes the run fail, but holds back no table. */
static void carry_extras(const Execution *execution, gboolean is_import, GString *faults)
{
    g_autoptr(GError) error = NULL;
    if (!execution->is_dry_run &&
        !extras_carry(execution->assignment->facilities, execution->policy, is_import,
                      execution->staging->folder, execution->report, execution->outcomes, &error))
        g_string_append_printf(faults, "%s%s", faults->len > 0 ? ". " : "", error->message);
    if (json_array_size(execution->outcomes) > 0)
        tell(execution, "governance", json_incref(execution->outcomes));
}

/* A dump that was resumed has read some tables before this mark was made. */
static void move_mark(const Execution *execution, const json_t *journal)
{
    Assignment *assignment = execution->assignment;
    if (execution->is_dry_run || member_flag(execution->report, "resumed") ||
        count_of(execution, "failed") + count_of(execution, "unsettled") > 0)
        return;
    g_free(assignment->mark);
    assignment->mark = g_strdup(member_text(journal, "mark"));
}

static gboolean run_dump(Execution common, GString *faults, GError **error)
{
    g_auto(Execution) execution = common;
    const Assignment *assignment = execution.assignment;
    json_auto_t *journal = member_flag(execution.policy, "proxied")
                               ? ask_engine(&assignment->facilities->engine, "touched.since",
                                            json_pack("{ss*}", "mark", assignment->mark), NULL)
                               : NULL;
    if (!prepare(&execution, "dump", member_text(execution.policy, "source"),
                 execution.staging->uri, error))
        return FALSE;
    json_object_set(execution.options, "touched", json_object_get(journal, "touched"));
    gboolean is_written =
        staging_before_dump(execution.staging, error) &&
        call_library(&execution, execution.assignment->facilities->api->dump_write, error);
    if (is_written) {
        move_mark(&execution, journal);
        carry_extras(&execution, FALSE, faults);
    }
    return conclude(&execution, is_written && staging_after_dump(execution.staging, error), faults);
}

static gboolean run_load(Execution common, GString *faults, GError **error)
{
    g_auto(Execution) execution = common;
    const Facilities *facilities = execution.assignment->facilities;
    if (!prepare(&execution, "load", member_text(execution.policy, "target"), "", error) ||
        !staging_before_load(execution.staging, error))
        return FALSE;
    gboolean is_loaded = call_library(&execution, facilities->api->dump_load, error);
    if (is_loaded)
        carry_extras(&execution, TRUE, faults);
    /* A refusal is also told to the source. */
    gboolean is_acknowledged =
        staging_after_load(execution.staging, settings_text(facilities->settings, "skep.zone.name"),
                           is_loaded ? error : NULL);
    return conclude(&execution, is_loaded && is_acknowledged, faults);
}

static Staging *open_staging(const Assignment *assignment, Copier *copier)
{
    const json_t *policy = assignment->policy;
    PolicyKind kind = policy_kind(policy);
    g_autofree char *own = folder_for(assignment, "staging", member_text(policy, "source"),
                                      member_text(policy, "target"));
    g_autofree char *uri =
        kind == POLICY_COPY
            ? g_strconcat("file:", own, NULL)
            : g_build_path("/", member_text(policy, kind == POLICY_DUMP ? "target" : "source"),
                           member_text(policy, "series"), NULL);
    g_autofree char *mirror =
        folder_for(assignment, "mirror", uri, kind == POLICY_DUMP ? "dump" : "load");
    g_autofree char *scratch = copier->is_dry_run ? scratch_for(assignment, "staging") : NULL;
    return staging_new(uri, mirror, scratch, copier);
}

gboolean execute(Assignment *assignment, GError **error)
{
    const json_t *policy = assignment->policy;
    gint64 parallel = member_integer(policy, "parallel") > 0 ? member_integer(policy, "parallel")
                                                             : USUAL_PARALLEL;
    Copier copier = {.settings = assignment->facilities->settings,
                     .stop = assignment->stop,
                     .uses_command = member_flag(policy, "useCommand"),
                     .excluded = json_object_get(policy, "excludeFiles"),
                     .bytes_per_second =
                         (member_integer(policy, "bytesPerSecond") + parallel - 1) / parallel,
                     .is_dry_run = member_flag(policy, "dryRun")};
    g_autoptr(Staging) staging = open_staging(assignment, &copier);
    g_autoptr(Folder) own = folder_new(assignment->folder, NULL);
    json_auto_t *outcomes = json_array();
    Execution common = {assignment, policy,  copier.is_dry_run,
                        &copier,    staging, .outcomes = outcomes};
    g_autoptr(GString) faults = g_string_new(NULL);
    gboolean has_ended = folder_remove(own, "scratch", error) &&
                         (policy_kind(policy) == POLICY_LOAD || run_dump(common, faults, error)) &&
                         (policy_kind(policy) == POLICY_DUMP || run_load(common, faults, error));
    folder_remove(own, "scratch", NULL);
    return has_ended && (faults->len == 0 || FAIL(error, "%s", faults->str));
}
