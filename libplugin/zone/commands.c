/* The table of commands, and those among them that edit rules or manage proxies and zones. */
#include "zone/commands.h"

#include <string.h>

#include "common/option.h"
#include "diagnose/hazards.h"
#include "diagnose/write_test.h"
#include "engine/checkpoint.h"
#include "engine/command.h"
#include "engine/journal.h"
#include "engine/outbox.h"
#include "file_scan/file_scan.h"
#include "files/open_folder.h"
#include "follow/report.h"
#include "hive/names.h"
#include "match/edit.h"
#include "repair/commands.h"
#include "repair/schedules.h"
#include "scan/explain.h"
#include "trash/commands.h"
#include "zone/catalog_commands.h"
#include "zone/health.h"
#include "zone/status.h"

enum { ACTIVATION_WAIT_MS = 20000, MAX_NAME_LENGTH = 255 };

static json_t *run_status(Engine *engine, const json_t *arguments, GError **error G_GNUC_UNUSED)
{
    return status_describe(engine, member_flag(arguments, "isCutOff"));
}

static void add_warnings(const Ruleset *rules, const json_t *document)
{
    for (guint i = 0; i < rules->path_rules->len; i++) {
        const PathRule *parsed = rules->path_rules->pdata[i];
        json_t *rule = json_array_get(json_object_get(document, DOCUMENT_PATH_RULES), i);
        const char *warning = NULL;
        if (parsed->is_copying_withheld) {
            json_object_del(rule, "files");
            warning = "no files are copied, as two zones' roots are spellings of one place, or "
                      "nested; if they are not, make the rule again with separate storage";
        } else if (parsed->copies_files && rules->format < FORMAT_2) {
            warning = "no files are mirrored until the zones that status names are upgraded";
        }
        if (warning != NULL)
            json_object_set_new(rule, "warning", json_string(warning));
    }
}

/* A writer may be yet to join, so a typo in its name can only be pointed out. */
static void warn_of_unknown_writer(const Engine *engine, json_t *rule)
{
    FOR_EACH_ITEM (writer, json_object_get(rule, DOCUMENT_WRITERS)) {
        const char *name = json_string_value(writer);
        if (g_tree_lookup(engine->replicated->members, name) == NULL)
            json_object_set_new(rule, "warning",
                                json_sprintf("no zone has joined as the writer %s", name));
    }
}

static json_t *run_get_rules(Engine *engine, const json_t *arguments G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    json_t *document = status_describe_rules(engine);
    add_warnings(engine->replicated->rules, document);
    FOR_EACH_ITEM (rule, json_object_get(document, DOCUMENT_HIVE_RULES))
        warn_of_unknown_writer(engine, rule);
    return document;
}

static void remember_rule(const Engine *engine, Command *command)
{
    const json_t *rule =
        document_find(engine->replicated->rules, document_edited_identity(command->edit));
    if (rule != NULL) {
        json_decref(command->rule);
        command->rule = json_deep_copy(rule);
    }
}

static void await_activation(Engine *engine, Command *command)
{
    remember_rule(engine, command);
    command->rules_version = engine->replicated->rules->version;
    command->deadline_ms = engine_now(engine) + ACTIVATION_WAIT_MS;
}

/* Tries the edit here, so that no bad rule reaches the log. */
static gboolean check_edit(const Engine *engine, const json_t *edit, GError **error)
{
    const char *newer = document_newer_field(edit);
    if (!document_check_edit(edit, error) ||
        (newer != NULL && !outbox_check_format(engine, FORMAT_2, newer, error)))
        return FALSE;
    const ReplicatedState *replicated = engine->replicated;
    g_autoptr(Ruleset) rules =
        document_in_format(replicated->rules, replicated_common_format(replicated), error);
    if (rules == NULL)
        return FALSE;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Ruleset) tried = document_edit(rules, edit, &problem);
    if (tried != NULL)
        return document_check_result(tried, edit, error);
    /* Whether a rule exists is for the order to say: this zone may not have heard of it yet. */
    return error_status(problem) != SKEP_INVALID || error_pass_on(error, &problem);
}

/* Takes `edit`. */
static gboolean propose_edit(Engine *engine, Command *command, json_t *edit, GError **error)
{
    command->edit = edit;
    if (!check_edit(engine, edit, error))
        return FALSE;
    command->rule =
        json_pack("{s:o}", DOCUMENT_IDENTITY, json_text(document_edited_identity(edit)));
    remember_rule(engine, command);
    g_autofree char *text = json_to_text(edit);
    return command_propose(engine, command, PROPOSAL_RULES, fields("s", text), await_activation,
                           error);
}

static json_t *new_identity(const skep_host *host)
{
    guint64 high = host->random(host->context);
    guint64 low = host->random(host->context);
    return json_sprintf("%08x-%04x-4%03x-%04x-%012" G_GINT64_MODIFIER "x", (guint)(high >> 32),
                        (guint)(high >> 16) & 0xffff, (guint)high & 0xfff,
                        (guint)(low >> 50) | 0x8000, low & 0xffffffffffff);
}

static gboolean run_add_rule(Engine *engine, Command *command, GError **error)
{
    const json_t *given = json_object_get(command->arguments, DOCUMENT_IDENTITY);
    if (given == NULL || json_is_null(given) || json_is_string(given)) {
        g_autofree char *identity = g_strstrip(g_strdup(json_string_value(given) ?: ""));
        json_object_set_new(command->arguments, DOCUMENT_IDENTITY,
                            identity[0] != '\0' ? json_string(identity)
                                                : new_identity(&engine->runtime.host));
    }
    /* No writers is the same as the field's absence, which needs no newer format. */
    const json_t *writers = json_object_get(command->arguments, DOCUMENT_WRITERS);
    if (json_is_null(writers) || (json_is_array(writers) && json_array_size(writers) == 0))
        json_object_del(command->arguments, DOCUMENT_WRITERS);
    return propose_edit(
        engine, command,
        json_pack("{s:s, s:O}", "add", command->variant, "rule", command->arguments), error);
}

static gboolean run_remove_rule(Engine *engine, Command *command, GError **error)
{
    const char *identity = member_text(command->arguments, DOCUMENT_IDENTITY);
    return propose_edit(engine, command, json_pack("{s:s}", "remove", identity), error);
}

/* A new writer would publish what its clients have done to files while it was read-only. */
static gboolean check_new_writers(const Engine *engine, const json_t *edit, GError **error)
{
    g_autoptr(Ruleset) rules = document_edit(engine->replicated->rules, edit, NULL);
    g_autoptr(json_t) status = rules != NULL ? status_describe(engine, FALSE) : NULL;
    FOR_EACH_ITEM (zone, json_object_get(status, "zones")) {
        const char *name = member_text(zone, "name");
        FOR_EACH_ITEM (fault, json_object_get(json_object_get(zone, "files"), "failing")) {
            const char *database = member_text(fault, "db");
            const char *table = member_text(fault, "table");
            if (member_is(fault, "error", NOT_A_WRITER) &&
                !ruleset_may_write(engine->replicated->rules, name, database, table) &&
                ruleset_may_write(rules, name, database, table))
                return error_set(error, SKEP_CONFLICT,
                                 "the files of %s were changed in zone %s, and would spread from "
                                 "there; repair them from a writer first, or confirm",
                                 member_text(fault, "object"), name);
        }
    }
    return TRUE;
}

static gboolean run_set_field(Engine *engine, Command *command, GError **error)
{
    const char *field = command->variant;
    const char *identity = member_text(command->arguments, DOCUMENT_IDENTITY);
    json_t *value = json_object_get(command->arguments, field);
    if (value == NULL || g_strcmp0(json_string_value(value), "") == 0)
        return error_set(error, SKEP_INVALID, "%s is required", field);
    g_autoptr(json_t) edit = json_pack("{s:s, s:{s:O}}", "update", identity, "rule", field, value);
    if (g_str_equal(field, DOCUMENT_WRITERS) && !member_flag(command->arguments, "confirm") &&
        !(check_edit(engine, edit, error) && check_new_writers(engine, edit, error)))
        return FALSE;
    return propose_edit(engine, command, g_steal_pointer(&edit), error);
}

static void answer_rules(Engine *engine, Command *command)
{
    command_finish(engine, command, document_for_proxies(engine->replicated->rules), NULL);
}

static void answer_done(Engine *engine, Command *command)
{
    command_finish(engine, command, json_object(), NULL);
}

static gboolean run_register_proxy(Engine *engine, Command *command, GError **error)
{
    const char *name = member_text(command->arguments, "name");
    return command_propose(engine, command, PROPOSAL_PROXY, fields("s", name), answer_rules, error);
}

static gboolean run_proxy_stored(Engine *engine, Command *command, GError **error)
{
    const char *name = member_text(command->arguments, "name");
    guint64 version = member_u64(command->arguments, "rulesVersion");
    return command_propose(engine, command, PROPOSAL_PROXY, fields("su", name, version),
                           answer_done, error);
}

/* Evicts one of the zone's proxies, or with no name the whole zone. */
static gboolean run_evict(Engine *engine, Command *command, GError **error)
{
    const char *zone = member_text(command->arguments, "zone");
    const char *name = member_text(command->arguments, "name");
    return command_propose(engine, command, PROPOSAL_EVICT, fields("ss", zone, name), answer_done,
                           error);
}

static gboolean run_accept_conflicts(Engine *engine, Command *command, GError **error)
{
    g_autoptr(Key) within = NULL;
    return command_read_container(command->arguments, &within, error) &&
           outbox_check_format(engine, FORMAT_2, "accepting conflicts", error) &&
           command_propose(engine, command, PROPOSAL_ACCEPT, fields("v", key_encode(within)),
                           answer_done, error);
}

static json_t *run_resume_zone(Engine *engine, const json_t *arguments G_GNUC_UNUSED,
                               GError **error)
{
    if (engine->stale_reason == NULL) {
        error_set(error, SKEP_CONFLICT, "the zone is not stale");
        return NULL;
    }
    g_clear_pointer(&engine->stale_reason, g_free);
    checkpoints_request(engine);
    return json_object();
}

/* clang-format off */
#define NAMED(key) {TEXT_OPTION(key), .required = TRUE, .max = MAX_NAME_LENGTH}
#define ANY(key) {key, .type = OPTION_ANY}
#define VERSION {NUMBER_OPTION("rulesVersion", NULL), .required = TRUE, .max = G_MAXINT64}
#define RULE {TEXT_OPTION("ruleIdentity")}
#define DATABASE {NAME_OPTION("dbName"), .required = TRUE}
#define TABLE {NAME_OPTION("tableName"), .required = TRUE}
#define TAKES(...) .takes = (const Option[]){__VA_ARGS__, {0}}
#define TASK {TEXT_OPTION("taskIdentity"), .required = TRUE}
#define SETS_FIELD(key) \
    .run = run_set_field, .variant = (key), TAKES(NAMED(DOCUMENT_IDENTITY), ANY(key))
/* clang-format on */

/* Each command has one of `answer`, `query` and `run`. */
static const struct {
    const char *name;
    /* Returns the answer at once, or NULL with an error. */
    json_t *(*answer)(Engine *engine, const json_t *arguments, GError **error);
    CatalogReader query; /* Asks the metastore, on a worker. */
    /* Sets the command going, to be answered later; or fails. */
    gboolean (*run)(Engine *engine, Command *command, GError **error);
    const char *variant;
    const Option *takes; /* NULL if `run` checks the arguments itself. */
} COMMANDS[] = {
    {"status", .answer = run_status, TAKES(ANY("isCutOff"))},
    {"rules.get", .answer = run_get_rules, TAKES({0})},
    {"rules.addHive", .run = run_add_rule, .variant = DOCUMENT_HIVE_RULES},
    {"rules.addPath", .run = run_add_rule, .variant = DOCUMENT_PATH_RULES},
    {"rules.remove", .run = run_remove_rule, TAKES(NAMED(DOCUMENT_IDENTITY))},
    {"rules.setZones", SETS_FIELD("zones")},
    {"rules.setWriters", .run = run_set_field, .variant = DOCUMENT_WRITERS,
     TAKES(NAMED(DOCUMENT_IDENTITY), ANY(DOCUMENT_WRITERS), {FLAG_OPTION("confirm", "false")})},
    {"rules.setRoots", SETS_FIELD("roots")},
    {"rules.setAliases", SETS_FIELD(DOCUMENT_ALIASES)},
    {"rules.setFiles", SETS_FIELD("files")},
    {"proxy.register", .run = run_register_proxy, TAKES(NAMED("name"))},
    {"proxy.stored", .run = run_proxy_stored, TAKES(NAMED("name"), VERSION)},
    {"proxy.linked", .answer = run_proxies_linked, TAKES(ANY("names"), ANY("refusing"))},
    {"proxy.evict", .run = run_evict, TAKES(NAMED("zone"), NAMED("name"))},
    {"zone.evict", .run = run_evict, TAKES(NAMED("zone"))},
    {"zone.resume", .answer = run_resume_zone, TAKES({0})},
    {"check.start", .run = run_start_task, .variant = "check"},
    {"repair.start", .run = run_start_task, .variant = "repair"},
    {"transfer.start", .run = run_start_task, .variant = "transfer"},
    {"task.get", .run = run_get_task, TAKES(TASK, {FLAG_OPTION("wait", "false")})},
    {"task.list", .answer = run_list_tasks, TAKES({NAME_OPTION("type")}, RULE)},
    {"task.cancel", .run = run_cancel_task, TAKES(TASK)},
    {"task.diffs", .answer = run_page_diffs,
     TAKES(TASK, {NUMBER_OPTION("page", "0")}, {NUMBER_OPTION("pageSize", "2147483647")},
           {NAME_OPTION("dbName")}, {NAME_OPTION("tableName")},
           {FLAG_OPTION("partitions", "false")}, {FLAG_OPTION("indexes", "false")})},
    {"schedule.set", .run = run_set_schedule,
     TAKES({TEXT_OPTION("ruleIdentity"), .required = TRUE},
           {NUMBER_OPTION("intervalSeconds", NULL), .required = TRUE},
           {FLAG_OPTION("simpleCheck", "true")})},
    {"schedule.list", .answer = run_list_schedules, TAKES({0})},
    {"catalog.databases", .query = query_databases, TAKES(RULE, {TEXT_OPTION("databaseFilter")})},
    {"catalog.database", .query = query_object, TAKES(RULE, DATABASE)},
    {"catalog.tables", .query = query_tables, TAKES(RULE, DATABASE, {TEXT_OPTION("tableFilter")})},
    {"catalog.table", .query = query_object, TAKES(RULE, DATABASE, TABLE)},
    {"catalog.partitions", .query = query_partitions,
     TAKES(RULE, DATABASE, TABLE, {TEXT_OPTION("containing")}, {NUMBER_OPTION("page", "0")},
           {NUMBER_OPTION("pageSize", "1000")})},
    {"catalog.preview", .run = run_preview,
     TAKES({TEXT_OPTION("dbNamePattern"), .required = TRUE},
           {TEXT_OPTION("tableNamePattern"), .required = TRUE})},
    {"catalog.summary", .query = query_summary, TAKES(RULE)},
    {"catalog.directories", .query = query_directories, TAKES(RULE, {TEXT_OPTION("path")})},
    {"diagnosis.zone", .query = query_zone_hazards, TAKES({TEXT_OPTION("databaseFilter")})},
    {"diagnosis.database", .query = query_database_hazards, TAKES(DATABASE)},
    {"diagnosis.write", .query = query_write_test, TAKES(DATABASE, {TEXT_OPTION("pathRule")})},
    {"explain", .query = query_explanation, TAKES(DATABASE, {NAME_OPTION("tableName")})},
    {"files.scan", .answer = run_scan_files, TAKES({0})},
    {"files.confirm", .answer = run_confirm_files,
     TAKES({NAME_OPTION("dbName")}, {NAME_OPTION("tableName")})},
    {"files.accept", .run = run_accept_conflicts,
     TAKES({NAME_OPTION("dbName")}, {NAME_OPTION("tableName")})},
    {"files.scanned", .answer = run_get_scan,
     TAKES({NUMBER_OPTION("scan", NULL), .required = TRUE, .max = G_MAXINT64})},
    {"follower.scan", .answer = run_scan_catalog, TAKES({0})},
    {"follower.scanned", .answer = run_get_catalog_scan,
     TAKES({NUMBER_OPTION("scan", NULL), .required = TRUE, .max = G_MAXINT64})},
    {"follower.confirm", .answer = run_confirm_held,
     TAKES({NAME_OPTION("dbName")}, {NAME_OPTION("tableName")})},
    {"trash.list", .query = query_trash_list,
     TAKES(TRASH_CHOICE, {NUMBER_OPTION("limit", "1000"), .min = 1, .max = G_MAXINT32})},
    {"trash.restore", .query = query_trash_restore, TAKES(TRASH_CHOICE)},
    {"trash.expire", .query = query_trash_expire,
     TAKES(TRASH_ROOTS, {NUMBER_OPTION("before", NULL), .required = TRUE, .max = G_MAXINT64})},
    {"touched.since", .answer = run_touched_since, TAKES({TEXT_OPTION("mark")})},
};

static gboolean clean_arguments(Command *command, const Option *known, GError **error)
{
    g_autoptr(json_t) given = command->arguments;
    command->arguments = options_read(given, known, OPTIONS_OF_COMMAND, error);
    return command->arguments != NULL;
}

static gboolean run(Engine *engine, Command *command, const char *name, GError **error)
{
    if (!json_is_object(command->arguments))
        return error_set(error, SKEP_INVALID, "the arguments are not a JSON object");
    for (guint i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        if (strcmp(COMMANDS[i].name, name) != 0)
            continue;
        command->variant = COMMANDS[i].variant;
        if (COMMANDS[i].takes != NULL && !clean_arguments(command, COMMANDS[i].takes, error))
            return FALSE;
        if (COMMANDS[i].run != NULL)
            return COMMANDS[i].run(engine, command, error);
        if (COMMANDS[i].query != NULL)
            return run_query(engine, command, engine->replicated->rules, COMMANDS[i].query, error);
        json_t *answer = COMMANDS[i].answer(engine, command->arguments, error);
        if (answer != NULL)
            command_finish(engine, command, answer, NULL);
        return answer != NULL;
    }
    return error_set(error, SKEP_NOT_FOUND, "there is no command %s", name);
}

void commands_submit(Engine *engine, const char *name, const char *arguments, skep_result_fn done,
                     void *argument)
{
    Command *command = g_new(Command, 1);
    *command = (Command){.done = done,
                         .argument = argument,
                         .arguments = json_loads(arguments != NULL ? arguments : "{}",
                                                 JSON_REJECT_DUPLICATES, NULL)};
    g_ptr_array_add(engine->commands, command);
    g_autoptr(GError) error = NULL;
    if (!run(engine, command, name, &error))
        command_finish(engine, command, NULL, error);
}

static void answer_with_rule(Engine *engine, Command *command)
{
    g_autoptr(json_t) waiting = status_proxies_before(engine, command->rules_version);
    json_t *rule = g_steal_pointer(&command->rule);
    json_object_set_new(rule, "active", json_boolean(json_array_size(waiting) == 0));
    if (json_array_size(waiting) > 0)
        json_object_set(rule, "waitingFor", waiting);
    warn_of_unknown_writer(engine, rule);
    command_finish(engine, command, rule, NULL);
}

static void end_waiting(Engine *engine, Command *command, const char *why)
{
    if (command->rules_version != 0) {
        answer_with_rule(engine, command);
        return;
    }
    g_autoptr(GError) error =
        g_error_new(SKEP_ERROR, SKEP_UNKNOWN, "the outcome is unknown: %s", why);
    command_finish(engine, command, NULL, error);
}

void commands_pump(Engine *engine)
{
    if (engine->commands->len == 0)
        return;
    guint64 active = replicated_active_rules_version(engine->replicated);
    g_autoptr(GPtrArray) open = g_ptr_array_copy(engine->commands, NULL, NULL);
    FOR_EACH (Command, command, open) {
        if (command->poll != NULL)
            command->poll(engine, command);
        else if (command->rules_version != 0 && command->rules_version <= active)
            answer_with_rule(engine, command);
        else if (engine->halt_reason != NULL)
            end_waiting(engine, command, engine->halt_reason);
        else if (engine_is_due(engine, command->deadline_ms))
            end_waiting(engine, command, "the zones' order did not answer in time");
    }
}

void commands_free(Engine *engine)
{
    while (engine->commands->len > 0)
        end_waiting(engine, engine->commands->pdata[0], "the zone's host is stopping");
    g_ptr_array_unref(engine->commands);
}
