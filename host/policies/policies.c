/* Holds the policies, starts those that are due, and answers the commands for policies and runs. */
#include "host/policies/policies.h"

#include "common/json.h"
#include "common/log.h"
#include "common/schedule.h"
#include "host/policies/migration.h"
#include "host/policies/policy.h"
#include "host/policies/reader.h"
#include "host/policies/records.h"
#include "host/policies/runs.h"

#define NEXT_RUN "nextRunAt"

/* The wall clock may be set meanwhile, so no wait is longer. */
enum { LONGEST_WAIT_MS = 10000, MAX_POLICIES = 1000 };

struct Policies {
    HostServices services;
    Folder *root; /* Of the local caches. */
    Runs *runs;
    GThread *scheduler;

    /* Saves hold `lock` and may hang, so readers take only this. It guards `all` too. */
    GMutex view_lock;
    GMutex lock; /* Guards what follows. Take it before any other. */
    GCond changed;
    json_t *all; /* By name. One that is to run by itself has NEXT_RUN. */
    gboolean is_closed;
};

/* ---- Schedules ---- */

static Schedule schedule_of(const json_t *policy)
{
    return (Schedule){.text = member_text(policy, "schedule"),
                      .time_zone = member_text(policy, "timeZone"),
                      .due_ms = member_integer(policy, NEXT_RUN) ?: SCHEDULE_NEVER};
}

static void set_next_run(json_t *policy, const Schedule *schedule)
{
    json_object_del(policy, NEXT_RUN);
    if (schedule->due_ms != SCHEDULE_NEVER)
        member_set_u64(policy, NEXT_RUN, schedule->due_ms);
}

static void plan_next_run(json_t *policy)
{
    json_object_del(policy, NEXT_RUN);
    Schedule schedule = schedule_of(policy);
    if (schedule.text != NULL && !member_flag(policy, "paused"))
        schedule_plan(&schedule, unix_now_ms());
    set_next_run(policy, &schedule);
}

/* The run and the next time are saved together, so that no crash doubles or loses a run. */
static gboolean start_scheduled_run(Policies *policies, json_t *policy, const Schedule *next)
{
    const char *name = member_text(policy, "name");
    json_auto_t *planned = json_deep_copy(policy);
    set_next_run(planned, next);
    g_autoptr(Records) definition = record_tree_new();
    records_add_json(definition, DEFINITIONS, name, planned);
    json_object_del(planned, NEXT_RUN);
    g_autoptr(GError) error = NULL;
    json_auto_t *run = runs_start(policies->runs, planned, "schedule", definition, &error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->view_lock);
    if (run != NULL)
        set_next_run(policy, next);
    else
        log_warning("The schedule of policy %s: %s", name, error->message);
    return run != NULL;
}

/* Gives how long to wait before looking again. A run that cannot be saved stays due. */
static gint64 start_due_runs(Policies *policies)
{
    gint64 wait_ms = LONGEST_WAIT_MS;
    const char *name = NULL;
    json_t *policy = NULL;
    json_object_foreach (policies->all, name, policy) {
        Schedule schedule = schedule_of(policy);
        gboolean is_running = runs_are_under_way(policies->runs, name);
        if (schedule_fire(&schedule, unix_now_ms(), is_running) &&
            !start_scheduled_run(policies, policy, &schedule))
            return LONGEST_WAIT_MS;
        if (!is_running)
            wait_ms = CLAMP(schedule.due_ms - unix_now_ms(), 1, wait_ms);
    }
    return wait_ms;
}

static gpointer run_scheduler(gpointer argument)
{
    Policies *policies = argument;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->lock);
    while (!policies->is_closed) {
        runs_retry_saves(policies->runs);
        gint64 wait_ms = start_due_runs(policies);
        g_cond_wait_until(&policies->changed, &policies->lock,
                          g_get_monotonic_time() + wait_ms * 1000);
    }
    return NULL;
}

static void on_run_ended(void *argument)
{
    Policies *policies = argument;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->lock);
    g_cond_signal(&policies->changed);
}

/* ---- Commands. Those that save hold the lock. ---- */

static json_t *describe(Policies *policies, const json_t *policy)
{
    json_t *shown = json_deep_copy(policy);
    json_auto_t *history = runs_list(policies->runs, member_text(policy, "name"));
    json_object_del(json_array_get(history, 0), "request");
    json_object_set(shown, "lastRun", json_array_get(history, 0));
    return shown;
}

static json_t *find(const Policies *policies, const json_t *arguments, GError **error)
{
    const char *name = member_text(arguments, "policyName");
    return json_object_get(policies->all, name)
               ?: POLICY_FAIL_NULL(error, SKEP_NOT_FOUND, "This host has no policy '%s'", name);
}

static json_t *store(Policies *policies, json_t *policy, GError **error)
{
    if (!record_save(policies->services.state, DEFINITIONS, member_text(policy, "name"), policy,
                     NULL, error))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->view_lock);
    json_object_set(policies->all, member_text(policy, "name"), policy);
    g_cond_signal(&policies->changed);
    return describe(policies, policy);
}

/* Two that dump into one series would each undo the other's dumps. */
static gboolean check_series_is_free(const Policies *policies, const json_t *policy, GError **error)
{
    const char *name = NULL;
    json_t *other = NULL;
    json_object_foreach (policies->all, name, other)
        if (policy_kind(policy) == POLICY_DUMP &&
            g_strcmp0(name, member_text(policy, "name")) != 0 &&
            g_str_equal(member_text(other, "target"), member_text(policy, "target")) &&
            g_str_equal(member_text(other, "series"), member_text(policy, "series")))
            return POLICY_FAIL(error, SKEP_CONFLICT, "series: the policy %s dumps into %s there",
                               name, member_text(policy, "series"));
    return TRUE;
}

static json_t *add_policy(Policies *policies, const json_t *arguments, GError **error)
{
    json_auto_t *policy = policy_clean(&policies->services, arguments, error);
    if (policy == NULL || !check_series_is_free(policies, policy, error))
        return NULL;
    if (json_object_get(policies->all, member_text(policy, "name")) != NULL)
        return POLICY_FAIL_NULL(error, SKEP_CONFLICT, "name: %s is taken",
                                member_text(policy, "name"));
    if (json_object_size(policies->all) >= MAX_POLICIES)
        return POLICY_FAIL_NULL(error, SKEP_CONFLICT, "A host keeps at most %d policies",
                                MAX_POLICIES);
    plan_next_run(policy);
    return store(policies, policy, error);
}

static json_t *replace_policy(Policies *policies, const json_t *arguments, GError **error)
{
    const json_t *old = find(policies, arguments, error);
    if (old == NULL)
        return NULL;
    json_auto_t *given = json_deep_copy(arguments);
    json_auto_t *kept = json_pack("{sOsO}", "name", json_object_get(old, "name"), "paused",
                                  json_object_get(old, "paused"));
    json_object_del(given, "policyName");
    json_object_update_missing(given, kept);
    if (!json_equal(json_object_get(given, "name"), json_object_get(old, "name")))
        return POLICY_FAIL_NULL(error, SKEP_INVALID, "name: a policy cannot be renamed");
    json_auto_t *policy = policy_clean(&policies->services, given, error);
    if (policy == NULL || !check_series_is_free(policies, policy, error))
        return NULL;
    plan_next_run(policy);
    return store(policies, policy, error);
}

static json_t *set_paused(Policies *policies, const json_t *arguments, gboolean is_paused,
                          GError **error)
{
    json_auto_t *policy = json_deep_copy(find(policies, arguments, error));
    if (policy == NULL || member_flag(policy, "paused") == is_paused)
        return policy != NULL ? describe(policies, policy) : NULL;
    json_object_set_new(policy, "paused", json_boolean(is_paused));
    plan_next_run(policy);
    return store(policies, policy, error);
}

static json_t *pause_policy(Policies *policies, const json_t *arguments, GError **error)
{
    return set_paused(policies, arguments, TRUE, error);
}

static json_t *resume_policy(Policies *policies, const json_t *arguments, GError **error)
{
    return set_paused(policies, arguments, FALSE, error);
}

static json_t *get_policy(Policies *policies, const json_t *arguments, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->view_lock);
    const json_t *policy = find(policies, arguments, error);
    return policy != NULL ? describe(policies, policy) : NULL;
}

static json_t *list_policies(Policies *policies, const json_t *arguments G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->view_lock);
    json_t *list = json_array();
    for (void *i = json_object_iter(policies->all); i != NULL;
         i = json_object_iter_next(policies->all, i))
        json_array_append_new(list, describe(policies, json_object_iter_value(i)));
    return json_pack("{so}", "policies", list);
}

static json_t *remove_policy(Policies *policies, const json_t *arguments, GError **error)
{
    json_auto_t *policy = get_policy(policies, arguments, error);
    if (policy == NULL)
        return NULL;
    const char *name = member_text(policy, "name");
    if (runs_are_under_way(policies->runs, name))
        return POLICY_FAIL_NULL(error, SKEP_CONFLICT,
                                "The policy %s is running: pause it, and cancel that run first",
                                name);
    g_autoptr(Records) definition = record_tree_new();
    records_add_removal(definition, DEFINITIONS, name);
    if (!runs_forget(policies->runs, name, definition, error))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->view_lock);
    json_object_del(policies->all, name);
    return g_steal_pointer(&policy);
}

static json_t *run_policy(Policies *policies, const json_t *arguments, GError **error)
{
    json_auto_t *request = json_deep_copy(find(policies, arguments, error));
    if (request == NULL)
        return NULL;
    json_object_del(request, NEXT_RUN);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)arguments, name, value)
        if (json_is_true(value))
            json_object_set(request, name, value);
    json_auto_t *clean = policy_clean(&policies->services, request, error);
    return clean != NULL ? runs_start(policies->runs, clean, "request", NULL, error) : NULL;
}

static json_t *start_single_run(Policies *policies, PolicyKind kind, const json_t *arguments,
                                GError **error)
{
    json_auto_t *policy = policy_for_one_run(&policies->services, kind, arguments, error);
    return policy != NULL && check_series_is_free(policies, policy, error)
               ? runs_start(policies->runs, policy, "request", NULL, error)
               : NULL;
}

static json_t *start_dump(Policies *policies, const json_t *arguments, GError **error)
{
    return start_single_run(policies, POLICY_DUMP, arguments, error);
}

static json_t *start_load(Policies *policies, const json_t *arguments, GError **error)
{
    return start_single_run(policies, POLICY_LOAD, arguments, error);
}

static json_t *list_runs(Policies *policies, const json_t *arguments, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->view_lock);
    const char *name = member_text(arguments, "policyName");
    return name == NULL || find(policies, arguments, error) != NULL
               ? json_pack("{so}", "runs", runs_list(policies->runs, name))
               : NULL;
}

static json_t *get_run(Policies *policies, const json_t *arguments, GError **error)
{
    return runs_get(policies->runs, member_text(arguments, "runIdentity"), error);
}

static json_t *cancel_run(Policies *policies, const json_t *arguments, GError **error)
{
    return runs_cancel(policies->runs, member_text(arguments, "runIdentity"), error);
}

static skep_status run_command(void *context, const char *command, const json_t *arguments,
                               json_t **answer)
{
    static const struct {
        const char *name;
        json_t *(*run)(Policies *policies, const json_t *arguments, GError **error);
        gboolean saves;
    } COMMANDS[] = {
        {"policy.add", add_policy, TRUE},       {"policy.replace", replace_policy, TRUE},
        {"policy.get", get_policy, FALSE},      {"policy.list", list_policies, FALSE},
        {"policy.pause", pause_policy, TRUE},   {"policy.resume", resume_policy, TRUE},
        {"policy.remove", remove_policy, TRUE}, {"policy.run", run_policy, TRUE},
        {"dump.start", start_dump, TRUE},       {"load.start", start_load, TRUE},
        {"run.list", list_runs, FALSE},         {"run.get", get_run, FALSE},
        {"run.cancel", cancel_run, FALSE},
    };
    Policies *policies = context;
    for (gsize i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        if (!g_str_equal(COMMANDS[i].name, command))
            continue;
        g_autoptr(GMutexLocker) locker =
            COMMANDS[i].saves ? g_mutex_locker_new(&policies->lock) : NULL;
        g_autoptr(GError) error = NULL;
        *answer = COMMANDS[i].run(policies, arguments, &error);
        if (*answer != NULL)
            return SKEP_OK;
        *answer = json_error_answer(error->message);
        return error->domain == POLICY_ERROR ? (skep_status)error->code : SKEP_UNAVAILABLE;
    }
    const HostServices *services = &policies->services;
    if (reader_has_command(command))
        return reader_run(services, command, arguments, answer);
    return services->engine.run(services->engine.context, command, arguments, answer);
}

/* ---- Starting and stopping ---- */

static json_t *load_definitions(State *state, GError **error)
{
    g_autoptr(Records) saved = records_read(state, DEFINITIONS, error);
    json_auto_t *all = json_object();
    FOR_EACH_RECORD (node, saved)
        if (json_object_set_new(all, strchr(g_tree_node_key(node), '/') + 1,
                                record_json(node, error)) != 0)
            return NULL;
    return saved != NULL ? g_steal_pointer(&all) : NULL;
}

Policies *policies_new(const HostServices *services, GError **error)
{
    g_autofree char *root = settings_dup_path(services->settings, "skep.state.dir");
    g_autofree char *path = g_build_filename(root, "policies", NULL);
    Policies *policies = g_new0(Policies, 1);
    policies->services = *services;
    policies->root = folder_new(path, NULL);
    g_mutex_init(&policies->lock);
    g_mutex_init(&policies->view_lock);
    g_cond_init(&policies->changed);
    if (migrate_policy_files(services->state, policies->root, error))
        policies->all = load_definitions(services->state, error);
    if (policies->all != NULL)
        policies->runs =
            runs_new(&policies->services, policies->root, on_run_ended, policies, error);
    if (policies->runs == NULL) {
        policies_free(policies);
        return NULL;
    }
    policies->scheduler = g_thread_new("schedules", run_scheduler, policies);
    return policies;
}

ApiCommands policies_interface(Policies *policies)
{
    return (ApiCommands){policies, run_command};
}

void policies_close(Policies *policies)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&policies->lock);
    policies->is_closed = TRUE;
    g_cond_signal(&policies->changed);
    runs_close(policies->runs);
}

gboolean policies_are_idle(Policies *policies)
{
    return runs_are_idle(policies->runs);
}

void policies_free(Policies *policies)
{
    g_clear_pointer(&policies->scheduler, g_thread_join);
    g_clear_pointer(&policies->runs, runs_free);
    json_decref(policies->all);
    folder_free(policies->root);
    g_cond_clear(&policies->changed);
    g_mutex_clear(&policies->lock);
    g_mutex_clear(&policies->view_lock);
    g_free(policies);
}
