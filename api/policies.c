/* The routes of dumps, loads, policies and their runs, and of the catalog reader. */
#include "api/router.h"

/* clang-format off */
#define FILTER                                                                                     \
    {TEXT_OPTION("partitionValues")}, {TEXT_OPTION("datePatterns")},                               \
    {TEXT_OPTION("from")}, {TEXT_OPTION("to")}, {TEXT_OPTION("timeZone")}
#define DUMP_OR_LOAD                                                                               \
    {TEXT_OPTION("dbName"), .required = TRUE}, {TEXT_OPTION("staging"), .required = TRUE},         \
    {TEXT_OPTION("tableName")}, {TEXT_OPTION("excludeTableName")},                                 \
    {TEXT_OPTION("series")}, {FLAG_OPTION("metadataOnly", "false")},                               \
    {FLAG_OPTION("ranger", "false")}, {FLAG_OPTION("atlas", "false")},                             \
    {FLAG_OPTION("dryRun", "false")}, {NUMBER_OPTION("parallel", "4"), .min = 1}, WAIT
/* clang-format on */

static const Option dump_parameters[] = {
    DUMP_OR_LOAD, FILTER, {FLAG_OPTION("bootstrap", "false")}, {FLAG_OPTION("proxied", "false")},
    {0},
};
static const Option load_parameters[] = {
    DUMP_OR_LOAD,
    {TEXT_OPTION("destination")},
    {FLAG_OPTION("separateStorage", "false")},
    {FLAG_OPTION("forceOverwrite", "false")},
    {FLAG_OPTION("deleteFiles", "false")},
    {NUMBER_OPTION("batchSize", "10000"), .min = 1},
    {FLAG_OPTION("rangerReadOnly", "false")},
    {0},
};
static const Option run_parameters[] = {
    {FLAG_OPTION("dryRun", "false")},
    {FLAG_OPTION("bootstrap", "false")},
    {FLAG_OPTION("forceOverwrite", "false")},
    WAIT,
    {0},
};
static const Option wait_parameters[] = {WAIT, {0}};
static const Option table_parameters[] = {{FLAG_OPTION("includeViews", "false")}, {0}};
static const Option partition_parameters[] = {
    FILTER,
    {TEXT_OPTION("locations"), .default_text = "compute"},
    {NUMBER_OPTION("page", "0")},
    {NUMBER_OPTION("pageSize", "2147483647"), .min = 1},
    {0},
};

static const Option policy_fields[] = {
    {TEXT_OPTION("name")},
    {TEXT_OPTION("description")},
    {TEXT_OPTION("source")},
    {TEXT_OPTION("target")},
    {TEXT_OPTION("series")},
    {TEXT_OPTION("schedule")},
    {TEXT_OPTION("timeZone")},
    {FLAG_OPTION("paused", NULL)},
    {TEXT_OPTION("dbName"), .required = TRUE},
    {TEXT_OPTION("tableName")},
    {TEXT_OPTION("excludeDbName")},
    {TEXT_OPTION("excludeTableName")},
    {TEXT_OPTION("partitionValues")},
    {TEXT_OPTION("datePatterns")},
    {TEXT_OPTION("from")},
    {TEXT_OPTION("to")},
    {FLAG_OPTION("proxied", NULL)},
    {TEXT_OPTION("sourceRoot")},
    {TEXT_OPTION("destination")},
    {FLAG_OPTION("separateStorage", NULL)},
    {FLAG_OPTION("forceOverwrite", NULL)},
    {NUMBER_OPTION("batchSize", NULL)},
    {NUMBER_OPTION("parallel", NULL)},
    {FLAG_OPTION("ranger", NULL)},
    {FLAG_OPTION("rangerReadOnly", NULL)},
    {FLAG_OPTION("atlas", NULL)},
    {FLAG_OPTION("metadataOnly", NULL)},
    {"excludeFiles", .type = OPTION_TEXT_LIST},
    {NUMBER_OPTION("bytesPerSecond", NULL)},
    {FLAG_OPTION("deleteFiles", NULL)},
    {FLAG_OPTION("useCommand", NULL)},
    {"nextRunAt", .type = OPTION_READ_ONLY},
    {"lastRun", .type = OPTION_READ_ONLY},
    {0},
};
static const BodyShape policy_shape = {"policy", policy_fields};

static Reply start(const Request *request)
{
    Reply run = route_start(request, "run.get", "runIdentity");
    if (!reply_failed(&run))
        run.location =
            g_strdup_printf("%s/runs/%s", request->base_url, member_text(run.body, "runIdentity"));
    return run;
}

static Reply get_run(const Request *request)
{
    Reply run = route_run_command(request);
    if (request_take_flag(request, "wait"))
        route_await_end(request, "run.get", "runIdentity", &run);
    return run;
}

const Route *policy_routes(void)
{
    static const Route routes[] = {
        {"POST", "/dump", "startDump", start, "run", "dump.start", .parameters = dump_parameters},
        {"POST", "/load", "startLoad", start, "run", "load.start", .parameters = load_parameters},

        {"GET", "/policies", "getPolicies", route_run_command, "policies",
         .command = "policy.list"},
        {"POST", "/policies", "addPolicy", route_run_command, "policy", "policy.add",
         .body = &policy_shape},
        {"GET", "/policies/{policyName}", "getPolicy", route_run_command, "policy",
         .command = "policy.get"},
        {"PUT", "/policies/{policyName}", "replacePolicy", route_run_command, "policy",
         "policy.replace", .body = &policy_shape},
        {"DELETE", "/policies/{policyName}", "deletePolicy", route_run_command, "policy",
         .command = "policy.remove"},
        {"POST", "/policies/{policyName}/pause", "pausePolicy", route_run_command, "policy",
         .command = "policy.pause"},
        {"POST", "/policies/{policyName}/resume", "resumePolicy", route_run_command, "policy",
         .command = "policy.resume"},
        {"POST", "/policies/{policyName}/run", "runPolicy", start, "run", "policy.run",
         .parameters = run_parameters},
        {"GET", "/policies/{policyName}/runs", "getPolicyRuns", route_run_command, "runs",
         .command = "run.list"},

        {"GET", "/runs", "getRuns", route_run_command, "runs", .command = "run.list"},
        {"GET", "/runs/{runIdentity}", "getRun", get_run, "run", "run.get",
         .parameters = wait_parameters},
        {"POST", "/runs/{runIdentity}/cancel", "cancelRun", route_run_command, "run",
         .command = "run.cancel"},

        {"GET", "/databases", "listDatabases", route_run_command, "databases",
         .command = "reader.list"},
        {"GET", "/databases/{databaseName}/tables", "listTables", route_run_command, "tables",
         "reader.list", .parameters = table_parameters},
        {"GET", "/databases/{databaseName}/tables/{tableName}", "describeTable", route_run_command,
         "table", .command = "reader.table"},
        {"GET", "/databases/{databaseName}/tables/{tableName}/partitions", "listPartitions",
         route_run_command, "partitionPage", "reader.list", .parameters = partition_parameters},
        {0},
    };
    return routes;
}
