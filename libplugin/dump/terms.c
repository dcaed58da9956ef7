#include "dump/terms.h"

#include "match/path.h"
#include "match/pattern.h"

enum { MAX_PARALLEL = 64 };

static const Argument OPTIONS[] = {
    {"dbName", ARGUMENT_TEXT, TRUE, 0},
    {"tableName", ARGUMENT_TEXT, FALSE, 0},
    {"excludeDbName", ARGUMENT_TEXT, FALSE, 0},
    {"excludeTableName", ARGUMENT_TEXT, FALSE, 0},
    FILTER_ARGUMENTS,
    {"sourceRoot", ARGUMENT_TEXT, FALSE, 0},
    {"metadataOnly", ARGUMENT_FLAG, FALSE, 0},
    {"direct", ARGUMENT_FLAG, FALSE, 0},
    {"bootstrap", ARGUMENT_FLAG, FALSE, 0},
    {"destination", ARGUMENT_TEXT, FALSE, 0},
    {"separateStorage", ARGUMENT_FLAG, FALSE, 0},
    {"forceOverwrite", ARGUMENT_FLAG, FALSE, 0},
    {"deleteFiles", ARGUMENT_FLAG, FALSE, 0},
    {"dryRun", ARGUMENT_FLAG, FALSE, 0},
    {"batchSize", ARGUMENT_NUMBER, FALSE, 10000},
    {"parallel", ARGUMENT_NUMBER, FALSE, 4},
    {0},
};

static gboolean read_pattern(const json_t *options, const char *field, const char *fallback,
                             GStrv *choices, GError **error)
{
    const char *text = member_text(options, field) != NULL ? member_text(options, field) : fallback;
    if (text == NULL || (*choices = pattern_parse(text, error)) != NULL)
        return TRUE;
    g_prefix_error(error, "%s: ", field);
    return FALSE;
}

gboolean selection_read(Selection *selection, const json_t *options, GError **error)
{
    return read_pattern(options, "dbName", "", &selection->databases, error) &&
           read_pattern(options, "tableName", "*", &selection->tables, error) &&
           read_pattern(options, "excludeDbName", NULL, &selection->excluded_databases, error) &&
           read_pattern(options, "excludeTableName", NULL, &selection->excluded_tables, error);
}

void selection_clear(Selection *selection)
{
    g_strfreev(selection->databases);
    g_strfreev(selection->tables);
    g_strfreev(selection->excluded_databases);
    g_strfreev(selection->excluded_tables);
}

static gboolean is_included(GStrv included, GStrv excluded, const char *name)
{
    return pattern_matches(included, name) &&
           (excluded == NULL || !pattern_matches(excluded, name));
}

gboolean selection_includes(const Selection *selection, const Key *key)
{
    return is_included(selection->databases, selection->excluded_databases, key->database) &&
           (key->table == NULL ||
            is_included(selection->tables, selection->excluded_tables, key->table));
}

static gboolean clean_root(json_t *options, const char *field, GError **error)
{
    if (member_text(options, field) == NULL)
        return TRUE;
    g_autofree char *text = g_strstrip(g_strdup(member_text(options, field)));
    g_autofree char *root =
        path_check_no_password(text, error) ? path_read_root(text, error) : NULL;
    if (root == NULL) {
        g_prefix_error(error, "%s: ", field);
        return FALSE;
    }
    json_object_set_new(options, field, json_string(root));
    return TRUE;
}

static gboolean check_sizes(const json_t *options, GError **error)
{
    guint64 parallel = member_u64(options, "parallel");
    if (parallel < 1 || parallel > MAX_PARALLEL)
        return error_set(error, SKEP_INVALID, "parallel: expected 1 to %d", MAX_PARALLEL);
    return member_u64(options, "batchSize") > 0 ||
           error_set(error, SKEP_INVALID, "batchSize: expected at least 1");
}

Terms *terms_new(const json_t *given, guint64 unix_ms, GError **error)
{
    g_autoptr(Terms) terms = g_new0(Terms, 1);
    g_autoptr(json_t) rest = json_copy((json_t *)given);
    terms->touched = json_incref(json_object_get(given, "touched"));
    json_object_del(rest, "touched");
    terms->options = arguments_clean(rest, OPTIONS, error);
    if (terms->options == NULL || !selection_read(&terms->selection, terms->options, error) ||
        !clean_root(terms->options, "sourceRoot", error) ||
        !clean_root(terms->options, "destination", error) || !check_sizes(terms->options, error))
        return NULL;
    terms->filter = filter_new(terms->options, unix_ms, error);
    return terms->filter != NULL ? g_steal_pointer(&terms) : NULL;
}

void terms_free(Terms *terms)
{
    json_decref(terms->options);
    json_decref(terms->touched);
    selection_clear(&terms->selection);
    filter_free(terms->filter);
    g_free(terms);
}

gboolean terms_filter_partitions(const Terms *terms)
{
    g_autoptr(GList) keys = filter_keys(terms->filter);
    return keys != NULL;
}

json_t *terms_of_dump(const Terms *terms)
{
    json_t *chosen = json_object();
    for (const Argument *option = OPTIONS; !g_str_equal(option->name, "bootstrap"); option++)
        json_object_set(chosen, option->name, json_object_get(terms->options, option->name));
    return chosen;
}
