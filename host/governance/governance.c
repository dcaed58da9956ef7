/* Runs export and import steps with retries, and remembers their outcomes. */
#include "host/governance/governance.h"

#include "common/backoff.h"
#include "common/json.h"
#include "common/log.h"
#include "host/governance/atlas.h"
#include "host/governance/ranger.h"

enum { FIRST_BACKOFF_US = 250 * 1000, LONGEST_BACKOFF_US = 30 * G_USEC_PER_SEC };

typedef gboolean (*Carry)(const Endpoint *endpoint, const ExportContext *context, GError **error);

static const struct {
    const char *name;
    const char *name_setting;
    Carry export, import;
} SYSTEMS[] = {
    [SYSTEM_RANGER] = {"ranger", "service", ranger_export, ranger_import},
    [SYSTEM_ATLAS] = {"atlas", "cluster", atlas_export, atlas_import},
};

struct Governance {
    Endpoint *endpoints[SYSTEM_COUNT][SERVER_COUNT];
    const char *metastore_user;
    guint tries;
    gint is_stopping;

    GMutex lock; /* Guards `outcomes`. */
    GCond stopping;
    json_t *outcomes; /* By step. */
};

const char *system_name(System system)
{
    return SYSTEMS[system].name;
}

static char *settings_prefix(System system, Server server)
{
    return g_strconcat("skep.", system_name(system), server == SERVER_PEER ? ".peer" : "", NULL);
}

static gboolean read_endpoint(Governance *governance, const Settings *settings, System system,
                              Server server, GError **error)
{
    g_autofree char *prefix = settings_prefix(system, server);
    Endpoint **endpoint = &governance->endpoints[system][server];
    if (!endpoint_read(settings, prefix, SYSTEMS[system].name_setting, endpoint, error))
        return FALSE;
    if (*endpoint != NULL)
        (*endpoint)->is_stopping = &governance->is_stopping;
    return TRUE;
}

Governance *governance_new(const Settings *settings, GError **error)
{
    Governance *governance = g_new0(Governance, 1);
    governance->tries = settings_number(settings, "skep.governance.tries");
    governance->metastore_user = settings_text(settings, "skep.metastore.user");
    governance->outcomes = json_object();
    g_mutex_init(&governance->lock);
    g_cond_init(&governance->stopping);
    for (System system = 0; system < SYSTEM_COUNT; system++) {
        if (!read_endpoint(governance, settings, system, SERVER_OWN, error) ||
            !read_endpoint(governance, settings, system, SERVER_PEER, error)) {
            governance_free(governance);
            return NULL;
        }
    }
    return governance;
}

void governance_stop(Governance *governance)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&governance->lock);
    g_atomic_int_set(&governance->is_stopping, TRUE);
    g_cond_broadcast(&governance->stopping);
}

void governance_free(Governance *governance)
{
    for (System system = 0; system < SYSTEM_COUNT; system++)
        for (Server server = 0; server < SERVER_COUNT; server++)
            endpoint_free(governance->endpoints[system][server]);
    json_decref(governance->outcomes);
    g_cond_clear(&governance->stopping);
    g_mutex_clear(&governance->lock);
    g_free(governance);
}

gboolean governance_require(const Governance *governance, System system, Server server,
                            GError **error)
{
    g_autofree char *prefix = settings_prefix(system, server);
    return governance->endpoints[system][server] != NULL ||
           HOST_FAIL(error, FAILED, "%s.url is not set", prefix);
}

gboolean governance_require_writer(const Governance *governance, GError **error)
{
    return governance->metastore_user != NULL ||
           HOST_FAIL(
               error, FAILED,
               "set skep.metastore.user, or a read-only database would refuse Skep's own writes");
}

gboolean governance_sleep(Governance *governance, gint64 duration_us)
{
    gint64 deadline = g_get_monotonic_time() + duration_us;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&governance->lock);
    while (!governance->is_stopping &&
           g_cond_wait_until(&governance->stopping, &governance->lock, deadline))
        continue;
    return !governance->is_stopping;
}

static const char *direction_of(const GovernanceStep *step)
{
    return step->is_import ? "import" : "export";
}

/* Gives a copy of the outcome. A failure is logged only if it differs from the last. */
static json_t *note(Governance *governance, const GovernanceStep *step, const char *state,
                    const json_t *counts, const char *why)
{
    g_autofree char *key = g_strdup_printf("The %s %s of %s", system_name(step->system),
                                           direction_of(step), step->owner);
    g_autofree char *reason = why != NULL ? g_utf8_make_valid(why, -1) : NULL;
    json_t *outcome = json_pack("{ss ss ss ss sI so* ss*}", "owner", step->owner, "system",
                                system_name(step->system), "step", direction_of(step), "state",
                                state, "time", (json_int_t)(g_get_real_time() / 1000), "counts",
                                json_deep_copy(counts), "error", reason);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&governance->lock);
    if (reason != NULL && !member_is(json_object_get(governance->outcomes, key), "error", reason))
        log_warning("%s failed: %s", key, reason);
    json_object_set_new(governance->outcomes, key, outcome);
    return json_deep_copy(outcome);
}

void governance_note_failure(Governance *governance, const GovernanceStep *step, const char *why)
{
    json_decref(note(governance, step, "failed", NULL, why));
}

static gboolean try_step(Governance *governance, const GovernanceStep *step, json_t *counts,
                         GError **error)
{
    ExportContext context = step->context;
    context.metastore_user = governance->metastore_user;
    context.counts = counts;
    Carry carry = step->is_import ? SYSTEMS[step->system].import : SYSTEMS[step->system].export;
    json_object_clear(counts);
    return governance_require(governance, step->system, step->server, error) &&
           carry(governance->endpoints[step->system][step->server], &context, error);
}

gboolean governance_run(Governance *governance, const GovernanceStep *step, json_t *report,
                        GError **error)
{
    json_auto_t *counts = json_object();
    g_autoptr(GError) failure = NULL;
    Backoff backoff = {.first = FIRST_BACKOFF_US, .longest = LONGEST_BACKOFF_US};
    for (guint tries = 1; !try_step(governance, step, counts, &failure); tries++) {
        if (!HOST_ERROR_MAY_PASS(failure) || tries == governance->tries)
            break;
        json_decref(note(governance, step, "retrying", counts, failure->message));
        if (!governance_sleep(governance, (gint64)backoff_next(&backoff)))
            break;
        g_clear_error(&failure);
    }
    json_array_append_new(report, note(governance, step, failure != NULL ? "failed" : "done",
                                       counts, failure != NULL ? failure->message : NULL));
    return failure == NULL ||
           HOST_FAIL(error, FAILED, "The %s %s failed: %s", system_name(step->system),
                     direction_of(step), failure->message);
}

json_t *governance_status(Governance *governance)
{
    json_t *list = json_array();
    const char *key = NULL;
    json_t *outcome = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&governance->lock);
    json_object_foreach (governance->outcomes, key, outcome)
        json_array_append_new(list, json_deep_copy(outcome));
    return list;
}
