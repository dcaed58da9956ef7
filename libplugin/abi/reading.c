/* Opens a metastore for one direct reading, and returns the answer as JSON. */
#include "abi/functions.h"

#include "abi/boundary.h"
#include "common/option.h"
#include "repair/direct.h"
#include "scan/catalog_reader.h"

#define TIMEOUT "timeoutMs"

/* Puts the option that all these functions take into `limits`, and gives the others. */
static json_t *read_options(const char *text, skep_engine_options *limits, GError **error)
{
    static const Option COMMON[] = {{NUMBER_OPTION(TIMEOUT, "0")}, {0}};
    g_autoptr(json_t) given = boundary_options(text, error);
    g_autoptr(json_t) common = json_pack("{s:O*}", TIMEOUT, json_object_get(given, TIMEOUT));
    g_autoptr(json_t) clean =
        given != NULL ? options_read(common, COMMON, OPTIONS_OF_COMMAND, error) : NULL;
    const skep_engine_options chosen = {
        .size = sizeof chosen,
        .read_timeout_ms = (uint32_t)member_integer(clean, TIMEOUT),
    };
    boundary_engine_options(limits, &chosen, NULL);
    json_object_del(given, TIMEOUT);
    return clean != NULL ? g_steal_pointer(&given) : NULL;
}

/* A read that got no answer has changed nothing. */
static skep_status hand_over(const json_t *answer, GError *problem, char **json, char **error)
{
    *json = answer != NULL ? json_to_text(answer) : NULL;
    if (answer != NULL)
        return SKEP_OK;
    skep_status status = boundary_error(problem, error);
    return status == SKEP_INVALID || status == SKEP_NOT_FOUND ? status : SKEP_UNAVAILABLE;
}

skep_status abi_metastore_describe(const skep_connector *connector, const char *options,
                                   char **json, char **error)
{
    skep_engine_options limits;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = read_options(options, &limits, &problem);
    g_auto(Metastore) metastore = metastore_open(connector, &limits);
    g_autoptr(json_t) answer = given != NULL ? direct_describe(&metastore, given, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}

skep_status abi_metastore_diff(const skep_connector *truth, const skep_connector *other,
                               const char *options, char **json, char **error)
{
    skep_engine_options limits;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = read_options(options, &limits, &problem);
    g_auto(Metastore) first = metastore_open(truth, &limits);
    g_auto(Metastore) second = metastore_open(other, &limits);
    g_autoptr(json_t) answer = given != NULL ? direct_diff(&first, &second, given, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}

skep_status abi_metastore_list(const skep_connector *connector, const char *options,
                               uint64_t unix_ms, char **json, char **error)
{
    skep_engine_options limits;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = read_options(options, &limits, &problem);
    g_auto(Metastore) metastore = metastore_open(connector, &limits);
    g_autoptr(json_t) answer =
        given != NULL ? browse_list(&metastore, given, unix_ms, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}

skep_status abi_metastore_table(const skep_connector *connector, const char *options, char **json,
                                char **error)
{
    skep_engine_options limits;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = read_options(options, &limits, &problem);
    g_auto(Metastore) metastore = metastore_open(connector, &limits);
    g_autoptr(json_t) answer = given != NULL ? browse_table(&metastore, given, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}
