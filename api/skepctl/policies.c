/* The commands for dumps, loads, policies and their runs. */
#include "api/skepctl/fields.h"
#include "api/skepctl/progress.h"

#define DUMP_OR_LOAD "exclude-tables series metadata-only parallel ranger atlas"
#define LOAD_OPTIONS                                                                               \
    "destination separate-storage ranger-read-only force-overwrite delete-files batch-size"
#define POLICY_OPTIONS                                                                             \
    "source target schedule description exclude-databases " DUMP_OR_LOAD " " FILTER_OPTIONS        \
    " proxied source-root " LOAD_OPTIONS " exclude-files bandwidth use-command"

enum { PAUSE_US = 50 * 1000 };

static json_t *describe_run(const json_t *run)
{
    g_autofree char *elapsed = describe_duration(member_integer(run, "elapsedMs") / 1000);
    json_t *row = json_pack("{so*sssO*sO*sO*}", "started",
                            describe_time(member_integer(run, "startedAt")), "took", elapsed,
                            "series", json_object_get(json_object_get(run, "request"), "series"),
                            "dumped", json_object_get(json_object_get(run, "dump"), "counts"),
                            "loaded", json_object_get(json_object_get(run, "load"), "counts"));
    if (member_flag(run, "dryRun"))
        json_object_set_new(row, "type",
                            json_sprintf("%s (dry run)", member_text_or_empty(run, "type")));
    json_object_update_missing(row, (json_t *)run);
    return row;
}

static void print_runs(const json_t *answer)
{
    static const Column columns[] = {
        {"RUN", "runIdentity", NULL}, {"POLICY", "policy", NULL}, {"SERIES", "series", NULL},
        {"TYPE", "type", NULL},       {"STATE", "state", NULL},   {"STARTED", "started", NULL},
        {"TOOK", "took", NULL},       {"ERROR", "error", NULL},   {0},
    };
    json_auto_t *rows = json_array();
    FOR_EACH_ITEM (run, json_object_get(answer, "runs"))
        json_array_append_new(rows, describe_run(run));
    table_print(columns, rows, NULL);
}

static void print_run(const json_t *run)
{
    static const Column fields[] = {
        {"Run", "runIdentity", NULL}, {"Type", "type", NULL},   {"State", "state", NULL},
        {"Started", "started", NULL}, {"Took", "took", NULL},   {"Dumped", "dumped", NULL},
        {"Loaded", "loaded", NULL},   {"Files", "files", NULL}, {0},
    };
    static const Column columns[] = {
        {"STATE", "state", NULL}, {"OBJECT", "object", NULL}, {"REASON", "reason", NULL}, {0}};
    json_auto_t *shown = describe_run(run);
    record_print(fields, shown);
    json_auto_t *rows = json_array();
    json_array_extend(rows, json_object_get(json_object_get(run, "dump"), "rows"));
    json_array_extend(rows, json_object_get(json_object_get(run, "load"), "rows"));
    table_print_if_any(columns, rows);
}

static Outcome report(Invocation *invocation, const json_t *run)
{
    Outcome outcome = show(invocation, run, print_run);
    if (!member_is(run, "state", "failed"))
        return outcome;
    note("skepctl: %s", member_text_or_empty(run, "error"));
    return OUTCOME_ERROR;
}

static void show_progress(Progress *progress, const json_t *run)
{
    const json_t *side =
        json_object_get(run, json_object_get(run, "load") != NULL ? "load" : "dump");
    const json_t *counts = json_object_get(side, "counts");
    json_auto_t *steps =
        json_pack("{sI}", "objects",
                  (json_int_t)member_integer(counts, "partitions") +
                      member_integer(counts, "added") + member_integer(counts, "updated"));
    json_object_update(steps, json_object_get(side, "progress"));
    progress_show(progress, steps, member_integer(run, "elapsedMs"));
}

static json_t *await_end(Invocation *invocation, const char *identity)
{
    g_auto(Progress) progress = {0};
    for (;; g_usleep(PAUSE_US)) {
        json_auto_t *run = ask(invocation, &(Call){.path = "/runs/{}", .names = {identity}});
        if (!member_is(run, "state", "running"))
            return g_steal_pointer(&run);
        show_progress(&progress, run);
    }
}

static void print_identity(const json_t *run)
{
    say(STYLE_PLAIN, "%s", member_text_or_empty(run, "runIdentity"));
}

static Outcome start(Invocation *invocation, const Call *call)
{
    json_auto_t *started = call->query != NULL ? ask(invocation, call) : NULL;
    if (started == NULL || member_flag(invocation->options, "background"))
        return show(invocation, started, print_identity);
    json_auto_t *run = await_end(invocation, member_text_or_empty(started, "runIdentity"));
    if (run == NULL)
        return fail(invocation, "%s. The run may go on: skepctl runs wait %s",
                    invocation->error->message, member_text_or_empty(started, "runIdentity"));
    return report(invocation, run);
}

/* A dump or load that belongs to no policy. */
static Outcome run_staged(Invocation *invocation)
{
    json_auto_t *query = fields_from_options(invocation, invocation->words[0]);
    json_object_set_new(query, "staging", json_string(invocation->words[1]));
    Call call = command_call(invocation, query, NULL);
    return start(invocation, &call);
}

static Outcome run_show_run(Invocation *invocation)
{
    json_auto_t *run =
        ask(invocation, &(Call){.path = "/runs/{}", .names = {invocation->words[0]}});
    return report(invocation, run);
}

static Outcome run_wait(Invocation *invocation)
{
    json_auto_t *run = await_end(invocation, invocation->words[0]);
    return report(invocation, run);
}

static void print_policies(const json_t *answer)
{
    static const Column columns[] = {
        {"POLICY", "name", NULL},       {"DATABASES", "dbName", NULL},
        {"SOURCE", "source", NULL},     {"TARGET", "target", NULL},
        {"SCHEDULE", "schedule", NULL}, {"NEXT RUN", "next", NULL},
        {"LAST RUN", "last", "none"},   {0},
    };
    json_auto_t *rows = json_deep_copy(json_object_get(answer, "policies"));
    FOR_EACH_ITEM (row, rows) {
        json_object_set_new(row, "next",
                            member_flag(row, "paused")
                                ? json_string("paused")
                                : describe_time(member_integer(row, "nextRunAt")));
        json_object_set(row, "last", json_object_get(json_object_get(row, "lastRun"), "state"));
    }
    table_print(columns, rows, NULL);
}

static void print_policy(const json_t *policy)
{
    json_auto_t *answer = json_pack("{s[O]}", "policies", policy);
    print_policies(answer);
}

static Outcome run_save(Invocation *invocation)
{
    json_auto_t *policy = fields_from_options(invocation, invocation->words[1]);
    if (policy == NULL)
        return OUTCOME_ERROR;
    json_object_set_new(policy, "name", json_string(invocation->words[0]));
    Call call = command_call(invocation, NULL, policy);
    return ask_and_show(invocation, &call, print_policy);
}

static Outcome run_now(Invocation *invocation)
{
    json_auto_t *query = fields_from_options(invocation, NULL);
    return start(invocation,
                 &(Call){"POST", "/policies/{}/run", {invocation->words[0]}, .query = query});
}

const Command *policy_commands(void)
{
    static const Command commands[] = {
        {"dump", "DB[.TABLE] STAGING", "Write what has changed, and its files, to a staging area",
         run_staged, DUMP_OR_LOAD " " FILTER_OPTIONS " proxied bootstrap dry-run background",
         "dump sales /mnt/staging\ndump sales s3a://transfer/hive --metadata-only", "POST",
         .path = "/dump"},
        {"load", "DB[.TABLE] STAGING", "Load the new dumps of a staging area into this zone",
         run_staged, DUMP_OR_LOAD " " LOAD_OPTIONS " dry-run background",
         "load sales /mnt/staging --dry-run\nload sales /mnt/staging", "POST", .path = "/load"},
        {"policies", "", "List this host's policies", run_call, "", "policies", .path = "/policies",
         print_policies},
        {"policies add", "NAME DB[.TABLE]", "Add a policy", run_save, POLICY_OPTIONS,
         "policies add nightly sales --target s3a://transfer/hive --schedule '30 2 * * *'\n"
         "policies add pull 'hr*' --source thrift://old:9083 --schedule 15m --bandwidth 50M",
         "POST", .path = "/policies"},
        {"policies replace", "NAME DB[.TABLE]",
         "Replace all of a policy's fields, and keep its history", run_save, POLICY_OPTIONS,
         "policies replace nightly sales --target s3a://transfer/hive --schedule @hourly", "PUT",
         .path = "/policies/{}"},
        {"policies show", "NAME", "Show a policy, as JSON", run_call, "", "policies show nightly",
         .path = "/policies/{}", say_json},
        {"policies run", "NAME", "Run a policy now", .run = run_now,
         "dry-run bootstrap force-overwrite background", "policies run nightly --dry-run"},
        {"policies pause", "NAME", "Stop a policy's schedule", run_call, "",
         "policies pause nightly", "POST", "/policies/{}/pause", print_policy},
        {"policies resume", "NAME", "Start a policy's schedule again", run_call, "",
         "policies resume nightly", "POST", "/policies/{}/resume", print_policy},
        {"policies history", "NAME", "List a policy's runs", run_call, "",
         "policies history nightly", .path = "/policies/{}/runs", print_runs},
        {"policies remove", "NAME", "Remove a policy and its history; what it has copied stays",
         run_call, "", "policies remove nightly", "DELETE", "/policies/{}", print_policy},
        {"runs", "", "List the recent dumps, loads and runs of policies", run_call, "", "runs",
         .path = "/runs", print_runs},
        {"runs show", "RUN", "Show a run, and its report if it has ended", .run = run_show_run, "",
         "runs show 1714530600000"},
        {"runs wait", "RUN", "Follow a run to its end", .run = run_wait, "",
         "runs wait 1714530600000"},
        {"runs cancel", "RUN", "Stop a run; the next goes on from there", run_call, "",
         "runs cancel 1714530600000", "POST", "/runs/{}/cancel", print_run},
        {0},
    };
    return commands;
}
