/* Runs one thread for each system, which exports from the peer and imports here. */
#include "host/governance/poller.h"

#include "common/json.h"
#include "common/schedule.h"
#include "host/base/ask.h"

#define PEER_ZONE "skep.governance.peer.zone"

enum { START_CHECK_US = 100 * 1000 };

/* Each system has a thread, so that one that is down delays nothing of the other's. */
typedef struct {
    Poller *poller;
    System system;
    GStrv rules;
    GThread *thread;
} PollThread;

struct Poller {
    const Settings *settings;
    Governance *governance;
    const skep_api *api;
    ApiCommands commands;
    PollThread threads[SYSTEM_COUNT];
};

static gboolean read_settings(Poller *poller, System system, GError **error)
{
    g_autofree char *setting = g_strconcat("skep.", system_name(system), ".rules", NULL);
    PollThread *self = &poller->threads[system];
    *self = (PollThread){poller, system, settings_dup_list(poller->settings, setting), NULL};
    if (*self->rules == NULL ||
        (governance_require(poller->governance, system, SERVER_OWN, error) &&
         governance_require(poller->governance, system, SERVER_PEER, error) &&
         settings_require(poller->settings, PEER_ZONE, error) &&
         (!settings_flag(poller->settings, "skep.ranger.read.only") ||
          governance_require_writer(poller->governance, error))))
        return TRUE;
    g_prefix_error(error, "%s: ", setting);
    return FALSE;
}

Poller *poller_new(const Settings *settings, Governance *governance, GError **error)
{
    Poller *poller = g_new0(Poller, 1);
    poller->settings = settings;
    poller->governance = governance;
    for (System system = 0; system < SYSTEM_COUNT; system++) {
        if (!read_settings(poller, system, error)) {
            poller_free(poller);
            return NULL;
        }
    }
    return poller;
}

/* With a misspelt zone, the source's paths would be copied as they are. */
static json_t *find_roots(const Poller *poller, GError **error)
{
    const char *peer = settings_text(poller->settings, PEER_ZONE);
    const char *zone = settings_text(poller->settings, "skep.zone.name");
    json_auto_t *rules = ask_engine(&poller->commands, "rules.get", NULL, error);
    if (rules == NULL)
        return NULL;
    json_auto_t *pairs = json_array();
    FOR_EACH_ITEM (rule, json_object_get(rules, "pathRules")) {
        const json_t *roots = json_object_get(rule, "roots");
        json_array_append_new(
            pairs, json_pack("[OO]", json_object_get(roots, peer), json_object_get(roots, zone)));
        FOR_EACH_ITEM (alias, json_object_get(json_object_get(rule, "aliases"), peer))
            json_array_append_new(pairs, json_pack("[OO]", alias, json_object_get(roots, zone)));
    }
    if (json_array_size(pairs) > 0)
        return g_steal_pointer(&pairs);
    return HOST_FAIL_NULL(error, FAILED, PEER_ZONE ": no path rule joins %s and %s", peer, zone);
}

static void poll_rule(const PollThread *self, const char *rule)
{
    const Poller *poller = self->poller;
    g_autoptr(GError) error = NULL;
    json_auto_t *listing = ask_engine(&poller->commands, "catalog.databases",
                                      json_pack("{ss}", "ruleIdentity", rule), &error);
    json_auto_t *roots = listing != NULL ? find_roots(poller, &error) : NULL;
    g_autofree char *owner = g_strconcat("rule ", rule, NULL);
    g_autofree char *state = settings_dup_path(poller->settings, "skep.state.dir");
    g_autofree char *path = g_build_filename(state, "governance", rule, NULL);
    g_autoptr(Folder) folder = folder_new(path, NULL);
    GovernanceStep step = {
        owner, self->system, SERVER_PEER,
        .context = {json_object_get(listing, "databases"), folder, poller->api, roots,
                    settings_flag(poller->settings, "skep.ranger.read.only"), owner}};
    if (error != NULL) {
        governance_note_failure(poller->governance, &step, error->message);
        return;
    }
    /* The import has work all the same: a standby's denials, or Atlas's other databases. */
    step.context.has_export_failed = !governance_run(poller->governance, &step, NULL, NULL);
    step.server = SERVER_OWN;
    step.is_import = TRUE;
    governance_run(poller->governance, &step, NULL, NULL);
}

/* Until then it may not know the rules. */
static gboolean is_starting(const Poller *poller)
{
    json_auto_t *status = ask_engine(&poller->commands, "status", NULL, NULL);
    return member_is(status, "state", "starting");
}

static void *poll_system(void *argument)
{
    const PollThread *self = argument;
    const Poller *poller = self->poller;
    Schedule schedule = {
        .interval_ms = (gint64)settings_number(poller->settings, "skep.governance.interval.ms")};
    while (is_starting(poller) && governance_sleep(poller->governance, START_CHECK_US))
        continue;
    do {
        for (char **rule = self->rules; *rule != NULL; rule++)
            poll_rule(self, *rule);
        schedule_plan(&schedule, g_get_monotonic_time() / 1000); /* From the end of the poll. */
    } while (governance_sleep(poller->governance, schedule.due_ms * 1000 - g_get_monotonic_time()));
    return NULL;
}

void poller_start(Poller *poller, const skep_api *api, ApiCommands commands)
{
    poller->api = api;
    poller->commands = commands;
    for (PollThread *self = poller->threads; self < poller->threads + SYSTEM_COUNT; self++)
        if (*self->rules != NULL)
            self->thread = g_thread_new("poller", poll_system, self);
}

void poller_free(Poller *poller)
{
    for (PollThread *self = poller->threads; self < poller->threads + SYSTEM_COUNT; self++) {
        g_clear_pointer(&self->thread, g_thread_join);
        g_strfreev(self->rules);
    }
    g_free(poller);
}
