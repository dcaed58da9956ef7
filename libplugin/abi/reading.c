#include "abi/reading.h"

#include "abi/boundary.h"
#include "abi/hosting.h"
#include "browse/browse.h"
#include "check/direct.h"

static Metastore open_metastore(const skep_connector *connector)
{
    skep_engine_options options;
    abi_read_options(&options, NULL, NULL);
    return metastore_open(connector, &options);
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

skep_status abi_metastore_describe(const skep_connector *connector, char **json, char **error)
{
    g_auto(Metastore) metastore = open_metastore(connector);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) answer = direct_describe(&metastore, &problem);
    return hand_over(answer, problem, json, error);
}

skep_status abi_metastore_diff(const skep_connector *truth, const skep_connector *other,
                               const char *options, char **json, char **error)
{
    g_auto(Metastore) first = open_metastore(truth);
    g_auto(Metastore) second = open_metastore(other);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = boundary_options(options, &problem);
    g_autoptr(json_t) answer = given != NULL ? direct_diff(&first, &second, given, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}

skep_status abi_metastore_list(const skep_connector *connector, const char *options,
                               uint64_t unix_ms, char **json, char **error)
{
    g_auto(Metastore) metastore = open_metastore(connector);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = boundary_options(options, &problem);
    g_autoptr(json_t) answer =
        given != NULL ? browse_list(&metastore, given, unix_ms, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}

skep_status abi_metastore_table(const skep_connector *connector, const char *options, char **json,
                                char **error)
{
    g_auto(Metastore) metastore = open_metastore(connector);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) given = boundary_options(options, &problem);
    g_autoptr(json_t) answer = given != NULL ? browse_table(&metastore, given, &problem) : NULL;
    return hand_over(answer, problem, json, error);
}
