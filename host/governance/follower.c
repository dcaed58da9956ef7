#include "host/governance/follower.h"

#include "common/json.h"
#include "host/base/ask.h"

#define PEER_ZONE "skep.governance.peer.zone"

enum { START_CHECK_US = 100 * 1000 };

/* Each system has a thread, so that one that is down delays nothing of the other's. */
typedef struct {
    Follower *follower;
    System system;
    GStrv rules;
    GThread *thread;
} Track;

struct Follower {
    const Settings *settings;
    Governance *governance;
    const skep_api *api;
    ApiCommands commands;
    Track tracks[SYSTEM_COUNT];
};

static gboolean read_track(Follower *follower, System system, GError **error)
{
    g_autofree char *setting = g_strconcat("skep.", system_name(system), ".rules", NULL);
    Track *track = &follower->tracks[system];
    *track = (Track){follower, system, settings_dup_list(follower->settings, setting), NULL};
    if (*track->rules == NULL ||
        (governance_require(follower->governance, system, SERVER_OWN, error) &&
         governance_require(follower->governance, system, SERVER_PEER, error) &&
         settings_require(follower->settings, PEER_ZONE, error) &&
         (!settings_flag(follower->settings, "skep.ranger.read.only") ||
          governance_require_writer(follower->governance, error))))
        return TRUE;
    g_prefix_error(error, "%s: ", setting);
    return FALSE;
}

Follower *follower_new(const Settings *settings, Governance *governance, GError **error)
{
    Follower *follower = g_new0(Follower, 1);
    follower->settings = settings;
    follower->governance = governance;
    for (System system = 0; system < SYSTEM_COUNT; system++) {
        if (!read_track(follower, system, error)) {
            follower_free(follower);
            return NULL;
        }
    }
    return follower;
}

/* With a misspelt zone, the source's paths would be copied as they are. */
static json_t *find_roots(const Follower *follower, GError **error)
{
    const char *peer = settings_text(follower->settings, PEER_ZONE);
    const char *zone = settings_text(follower->settings, "skep.zone.name");
    json_auto_t *rules = ask_engine(&follower->commands, "rules.get", NULL, error);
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
    (void)HOST_FAIL(error, FAILED, PEER_ZONE ": no path rule joins %s and %s", peer, zone);
    return NULL;
}

static void follow_rule(const Track *track, const char *rule)
{
    const Follower *follower = track->follower;
    g_autoptr(GError) error = NULL;
    json_auto_t *listing = ask_engine(&follower->commands, "catalog.databases",
                                      json_pack("{ss}", "ruleIdentity", rule), &error);
    json_auto_t *roots = listing != NULL ? find_roots(follower, &error) : NULL;
    g_autofree char *owner = g_strconcat("rule ", rule, NULL);
    g_autofree char *state = settings_dup_path(follower->settings, "skep.state.dir");
    g_autofree char *path = g_build_filename(state, "governance", rule, NULL);
    g_autoptr(Folder) folder = folder_new(path, NULL);
    GovernanceStep step = {
        owner, track->system, SERVER_PEER,
        .context = {json_object_get(listing, "databases"), folder, follower->api, roots,
                    settings_flag(follower->settings, "skep.ranger.read.only"), owner}};
    if (error != NULL) {
        governance_note_failure(follower->governance, &step, error->message);
        return;
    }
    /* The import has work all the same: a standby's denials, or Atlas's other databases. */
    step.context.has_export_failed = !governance_run(follower->governance, &step, NULL, NULL);
    step.server = SERVER_OWN;
    step.is_import = TRUE;
    governance_run(follower->governance, &step, NULL, NULL);
}

/* Until then it may not know the rules. */
static gboolean is_starting(const Follower *follower)
{
    json_auto_t *status = ask_engine(&follower->commands, "status", NULL, NULL);
    return g_str_equal(member_text_or_empty(status, "state"), "starting");
}

static void *follow(void *argument)
{
    const Track *track = argument;
    const Follower *follower = track->follower;
    guint64 interval_ms = settings_number(follower->settings, "skep.governance.interval.ms");
    while (is_starting(follower) && governance_rest(follower->governance, START_CHECK_US))
        continue;
    do {
        for (char **rule = track->rules; *rule != NULL; rule++)
            follow_rule(track, *rule);
    } while (governance_rest(follower->governance, (gint64)interval_ms * 1000));
    return NULL;
}

void follower_start(Follower *follower, const skep_api *api, ApiCommands commands)
{
    follower->api = api;
    follower->commands = commands;
    for (Track *track = follower->tracks; track < follower->tracks + SYSTEM_COUNT; track++)
        if (*track->rules != NULL)
            track->thread = g_thread_new("follower", follow, track);
}

void follower_free(Follower *follower)
{
    for (Track *track = follower->tracks; track < follower->tracks + SYSTEM_COUNT; track++) {
        g_clear_pointer(&track->thread, g_thread_join);
        g_strfreev(track->rules);
    }
    g_free(follower);
}
