/* The one exported function, and the table that it returns. */
#include "abi/boundary.h"
#include "abi/functions.h"
#include "catalog/catalog.h"
#include "classify/method.h"
#include "classify/read_log.h"
#include "classify/reply.h"
#include "connector/connector.h"
#include "filter/filter.h"
#include "hive/names.h"
#include "interpret/interpreter.h"
#include "match/document.h"
#include "wire/header.h"
#include "wire/scanner.h"
#include "zone/entry_points.h"

static void release(const void *memory)
{
    g_free((gpointer)memory);
}

static skep_status rules_parse(skep_bytes document, skep_rules **rules, char **error)
{
    g_autoptr(GError) problem = NULL;
    *rules = document_parse(document, &problem);
    return *rules != NULL ? SKEP_OK : boundary_error(problem, error);
}

static uint64_t rules_version(const skep_rules *rules)
{
    return rules->version;
}

static int rules_match(const skep_rules *rules, const char *zone, const char *database,
                       const char *table, const char *location)
{
    g_autofree char *database_name = database_name_normalize(database);
    g_autofree char *table_name = name_normalize(table);
    return ruleset_matches_name(rules, zone, database_name, table_name) &&
           (location == NULL || ruleset_covering(rules, zone, location) != NULL);
}

static skep_status add_to_catalog(skep_catalog *catalog, skep_object_kind kind, skep_bytes object,
                                  char **error)
{
    g_autoptr(GError) problem = NULL;
    return catalog_add(catalog, kind, object, &problem) ? SKEP_OK : boundary_error(problem, error);
}

static skep_interpreter *new_interpreter(void)
{
    return interpreter_new((Capabilities){0});
}

/* An empty move would mean "send the request again", so it gets the fields of every release. */
static void give_move(skep_move own, skep_move *move)
{
    own.size = MAX(move->size, offsetof(skep_move, reserved));
    memcpy(move, &own, MIN(sizeof own, own.size));
}

static void begin_interpreting(skep_interpreter *interpreter, skep_bytes request, skep_move *move)
{
    give_move(interpreter_begin(interpreter, request), move);
}

static void interpret_reply(skep_interpreter *interpreter, skep_bytes request, skep_bytes reply,
                            int is_whole, skep_move *move)
{
    give_move(interpreter_take_reply(interpreter, request, reply, is_whole), move);
}

static skep_scanner *new_request_scanner(skep_protocol protocol, const skep_limits *limits)
{
    skep_limits own;
    boundary_read_struct(&own, sizeof own, limits);
    if (boundary_lacks_size(limits) || struct_sets_beyond(limits, offsetof(skep_limits, reserved)))
        return NULL;
    return request_scanner_new(protocol, &own);
}

static const skep_api API = {
    .size = sizeof(skep_api),
    .release_name = SKEP_RELEASE,
    .release = release,

    .scanner_new = scanner_new,
    .request_scanner_new = new_request_scanner,
    .scanner_feed = scanner_feed,
    .scanner_free = scanner_free,
    .message_method = header_find_method,
    .message_convert = abi_message_convert,
    .reply_succeeded = reply_is_result,
    .error_reply = abi_error_reply,
    .message_token = abi_message_token,
    .message_with_token = abi_message_with_token,

    .method_traits = method_traits,
    .classify = abi_classify,
    .call_free = abi_call_free,

    .request_needs_interpreter = request_needs_interpreter,
    .interpreter_new = new_interpreter,
    .interpreter_begin = begin_interpreting,
    .interpreter_take_reply = interpret_reply,
    .interpreter_free = interpreter_free,

    .rules_parse = rules_parse,
    .rules_version = rules_version,
    .rules_match = rules_match,
    .rules_map_path = ruleset_map_path,
    .rules_free = ruleset_unref,

    .catalog_new = catalog_new,
    .catalog_add = add_to_catalog,
    .catalog_diff = abi_catalog_diff,
    .catalog_plan = abi_catalog_plan,
    .catalog_free = catalog_free,

    .connector_new = connector_new,
    .connector_reload = connector_reload,
    .connector_token = connector_token,
    .connector_probe = connector_probe,
    .connector_free = connector_free,

    .metastore_describe = abi_metastore_describe,
    .metastore_diff = abi_metastore_diff,
    .metastore_list = abi_metastore_list,
    .metastore_table = abi_metastore_table,

    .engine_new = abi_engine_new,
    .engine_free = engine_free,
    .engine_write = abi_engine_write,
    .engine_command = engine_command,
    .engine_proposed = engine_proposed,
    .engine_deliver = engine_deliver,
    .engine_compacted = engine_compacted,
    .engine_tick = engine_tick,
    .task_run = task_run,
    .engine_task_done = engine_task_done,

    .filter_new = abi_filter_new,
    .filter_choose = filter_choose,
    .filter_free = filter_free,

    .dump_check = abi_dump_check,
    .dump_write = abi_dump_write,
    .dump_load = abi_dump_load,

    .reply_error_text = abi_reply_error_text,
    .text_reply = abi_text_reply,
    .reply_needs_host = abi_reply_needs_host,

    .read_log_new = read_log_new,
    .read_log_note = read_log_note,
    .read_log_describe = read_log_describe,
    .read_log_free = read_log_free,
};

__attribute__((visibility("default"))) const skep_api *skep_get_api(uint32_t version)
{
    return version == SKEP_ABI_VERSION ? &API : NULL;
}
