/* Parses and applies auth_to_local rules. */
#include "proxy/secure/user_names.h"

#include "common/error.h"

#define RULE_SYNTAX                                                                                \
    "\\s*(?:DEFAULT|RULE:\\[(?<parts>[12]):(?<format>(?:[^]$]|\\$[0-2](?!\\d))*)\\]"               \
    "(?:\\((?<filter>[^)]*)\\))?(?:s/(?<from>[^/]*)/(?<to>[^/]*)/(?<all>g)?)?)/?(?<lower>L)?\\s*"
#define PRINCIPAL_SYNTAX "^([^/@]+)(?:/([^/@]+))?(?:@([^/@]+))?\\z"

typedef struct {
    guint parts; /* Of the principals that it is for. Zero for DEFAULT. */
    char *format;
    GRegex *filter, *from;
    char *to;
    gboolean all, lower;
} Rule;

struct UserNames {
    GPtrArray *rules;
    char *default_realm;
    GRegex *principal;
};

static void rule_free(Rule *rule)
{
    g_free(rule->format);
    g_clear_pointer(&rule->filter, g_regex_unref);
    g_clear_pointer(&rule->from, g_regex_unref);
    g_free(rule->to);
    g_free(rule);
}

/* NULL if the rule lacks that part. */
static char *dup_part(const GMatchInfo *match, const char *name)
{
    int start = -1;
    g_match_info_fetch_named_pos(match, name, &start, NULL);
    return start < 0 ? NULL : g_match_info_fetch_named(match, name);
}

static gboolean has_part(const GMatchInfo *match, const char *name)
{
    g_autofree char *part = dup_part(match, name);
    return part != NULL;
}

static gboolean read_rule(Rule *rule, const GMatchInfo *match, GError **error)
{
    g_autofree char *parts = dup_part(match, "parts");
    g_autofree char *filter = dup_part(match, "filter");
    g_autofree char *whole = filter != NULL ? g_strdup_printf("^(?:%s)\\z", filter) : NULL;
    g_autofree char *from = dup_part(match, "from");
    *rule = (Rule){parts != NULL ? *parts - '0' : 0, dup_part(match, "format"),
                   .to = dup_part(match, "to"), .all = has_part(match, "all"),
                   .lower = has_part(match, "lower")};
    if (rule->parts == 1 && strstr(rule->format, "$2") != NULL)
        return FAIL(error, "a rule for principals of one part uses $2");
    return (whole == NULL || (rule->filter = g_regex_new(whole, 0, 0, error)) != NULL) &&
           (from == NULL || (rule->from = g_regex_new(from, 0, 0, error)) != NULL);
}

UserNames *user_names_parse(const char *rules, const char *default_realm, GError **error)
{
    g_autoptr(UserNames) names = g_new(UserNames, 1);
    *names = (UserNames){g_ptr_array_new_with_free_func((GDestroyNotify)rule_free),
                         g_strdup(default_realm), g_regex_new(PRINCIPAL_SYNTAX, 0, 0, NULL)};
    g_autoptr(GRegex) syntax = g_regex_new(RULE_SYNTAX, G_REGEX_ANCHORED, 0, NULL);
    for (int end = 0; *rules != '\0'; rules += end) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(syntax, rules, 0, &match))
            return FAIL_NULL(error,
                             "\"%.*s\" is neither DEFAULT nor RULE:[N:FORMAT](FILTER)s/FROM/TO/",
                             (int)strcspn(rules, "\r\n"), rules);
        Rule *rule = g_new(Rule, 1);
        g_ptr_array_add(names->rules, rule);
        if (!read_rule(rule, match, error))
            return NULL;
        g_match_info_fetch_pos(match, 0, NULL, &end);
    }
    return g_steal_pointer(&names);
}

void user_names_free(UserNames *names)
{
    if (names == NULL)
        return;
    g_ptr_array_unref(names->rules);
    g_free(names->default_realm);
    g_regex_unref(names->principal);
    g_free(names);
}

/* As in Java, $1 is a group, and a backslash makes the next character plain. */
static void expand(GString *result, const char *format, char *const *groups)
{
    for (const char *at = format; *at != '\0'; at++) {
        if (*at == '$' && g_ascii_isdigit(at[1])) {
            guint index = *++at - '0';
            g_string_append(result, index < g_strv_length((char **)groups) ? groups[index] : "");
        } else {
            g_string_append_c(result, *at == '\\' && at[1] != '\0' ? *++at : *at);
        }
    }
}

static gboolean replace(const GMatchInfo *match, GString *result, void *data)
{
    const Rule *rule = data;
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    expand(result, rule->to, groups);
    return !rule->all;
}

/* `parts` holds the realm first. */
static char *apply(const UserNames *names, const Rule *rule, char *const *parts)
{
    if (rule->parts == 0)
        return g_strcmp0(parts[0], names->default_realm) == 0 ? g_strdup(parts[1]) : NULL;
    if (rule->parts + 1 != g_strv_length((char **)parts))
        return NULL;
    g_autoptr(GString) base = g_string_new(NULL);
    expand(base, rule->format, parts);
    if (rule->filter != NULL && !g_regex_match(rule->filter, base->str, 0, NULL))
        return NULL;
    if (rule->from == NULL)
        return g_strdup(base->str);
    return g_regex_replace_eval(rule->from, base->str, -1, 0, 0, replace, (void *)rule, NULL);
}

char *user_names_map(const UserNames *names, const char *principal)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_utf8_validate(principal, -1, NULL) ||
        !g_regex_match(names->principal, principal, 0, &match))
        return NULL;
    if (strpbrk(principal, "/@") == NULL)
        return g_strdup(principal);
    g_autofree char *first = g_match_info_fetch(match, 1);
    g_autofree char *host = g_match_info_fetch(match, 2);
    g_autofree char *realm = g_match_info_fetch(match, 3);
    char *const parts[] = {realm ?: (char *)"", first, host && *host ? host : NULL, NULL};
    for (guint i = 0; i < names->rules->len; i++) {
        const Rule *rule = names->rules->pdata[i];
        g_autofree char *name = apply(names, rule, parts);
        if (name == NULL)
            continue;
        if (*name == '\0' || strpbrk(name, "/@") != NULL)
            return NULL;
        return rule->lower ? g_utf8_strdown(name, -1) : g_strdup(name);
    }
    return NULL;
}
