/* Normalizes and compares paths. */
#include "match/path.h"

#include <string.h>

#include "common/redact.h"

#define SCHEME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-."
/* A password may hold slashes. A port is none, nor is an IPv6 address, nor Azure's container@. */
#define WITH_PASSWORD                                                                              \
    "^(?:" SCHEMES_WITH_LOGIN "://[^/:\\[]*:|[^/]*://[^/:\\[]*:(?!\\d+(?:/|$)))[^@]*@"

/* What is here holds on every cluster. A name that depends on a cluster's settings is an alias. */
static const struct {
    const char *scheme;
    const char *family;
    const char *default_port;
    gboolean has_login; /* What precedes an "@" says who asks, and not where. */
} EQUIVALENTS[] = {
    {"hdfs://", "hdfs", ":8020", TRUE}, {"s3://", "s3", "", TRUE},
    {"s3a://", "s3", "", TRUE},         {"s3n://", "s3", "", TRUE},
    {"abfs://", "abfs", "", FALSE},     {"abfss://", "abfs", "", FALSE},
    {"wasb://", "wasb", "", FALSE},     {"wasbs://", "wasb", "", FALSE},
};

const char *path_without_scheme(const char *path)
{
    if (!path_has_scheme(path))
        return path;
    const char *rest = strchr(path, ':') + 1;
    return rest[1] == '/' ? rest + 2 + strcspn(rest + 2, "/") : rest;
}

gboolean path_has_scheme(const char *path)
{
    return g_ascii_isalpha(path[0]) &&
           g_str_has_prefix(path + strspn(path, SCHEME_CHARACTERS), ":/");
}

char *path_normalize(const char *text)
{
    if (text == NULL || (text[0] != '/' && !path_has_scheme(text)))
        return NULL;
    const char *segments = path_without_scheme(text);
    g_autofree char *prefix = g_ascii_strdown(text, segments - text);
    if (g_str_has_suffix(prefix, "://"))
        prefix[strlen(prefix) - 2] = '\0';
    g_autofree char *clean = g_canonicalize_filename(segments + strspn(segments, "/"), "/");
    return g_strconcat(prefix, clean, NULL);
}

char *path_read_root(const char *text, GError **error)
{
    g_autofree char *root = path_normalize(text);
    if (root != NULL && path_has_scheme(root))
        return g_steal_pointer(&root);
    return error_set_null(error, SKEP_INVALID,
                          "expected a full URI as the metastore spells it, such as "
                          "hdfs://namenode:8020/warehouse or file:/warehouse");
}

gboolean path_check_no_password(const char *text, GError **error)
{
    return text == NULL || !g_regex_match_simple(WITH_PASSWORD, text, G_REGEX_RAW, 0) ||
           error_set(error, SKEP_INVALID,
                     "it may not hold a password, as it is stored and shown. Keep credentials in "
                     "Hadoop's and rclone's own settings");
}

static gsize length_without_slash(const char *root)
{
    return strlen(root) - (g_str_has_suffix(root, "/") ? 1 : 0);
}

gboolean path_climbs_out(const char *rest)
{
    int depth = 0;
    for (const char *at = rest; *at != '\0' && depth >= 0;) {
        at += strspn(at, "/");
        gsize length = strcspn(at, "/");
        int dots = 0;
        const char *end = at + length;
        for (; *at == '.' || g_ascii_strncasecmp(at, "%2e", 3) == 0; dots++)
            at += *at == '.' ? 1 : 3;
        depth += at < end || dots > 2 ? 1 : dots == 2 ? -1 : 0;
        at = end;
    }
    return depth < 0;
}

const char *path_below_as_spelt(const char *root, const char *path)
{
    gsize length = length_without_slash(root);
    if (strncmp(root, path, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    /* "file:/" has no authority, so it does not hold "file://host/a". */
    if (g_str_has_prefix(path + length, "//") || path_climbs_out(path + length))
        return NULL;
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}

/* One name for all the equivalents of the path's file system, or NULL if it has none. */
static char *file_system_of(const char *path)
{
    for (guint i = 0; i < G_N_ELEMENTS(EQUIVALENTS); i++) {
        if (!g_str_has_prefix(path, EQUIVALENTS[i].scheme))
            continue;
        const char *start = path + strlen(EQUIVALENTS[i].scheme);
        g_autofree char *authority = g_strndup(start, strcspn(start, "/"));
        const char *login = EQUIVALENTS[i].has_login ? strrchr(authority, '@') : NULL;
        if (g_str_has_suffix(authority, EQUIVALENTS[i].default_port))
            authority[strlen(authority) - strlen(EQUIVALENTS[i].default_port)] = '\0';
        return g_strconcat(EQUIVALENTS[i].family, "://", login != NULL ? login + 1 : authority,
                           NULL);
    }
    return NULL;
}

static gboolean are_in_one_file_system(const char *a, const char *b)
{
    g_autofree char *left = file_system_of(a);
    g_autofree char *right = file_system_of(b);
    return left != NULL && g_strcmp0(left, right) == 0;
}

const char *path_below(const char *root, const char *path)
{
    const char *rest = path_below_as_spelt(root, path);
    if (rest != NULL)
        return rest;
    rest = path_below_as_spelt(path_without_scheme(root), path_without_scheme(path));
    return rest != NULL && are_in_one_file_system(root, path) ? rest : NULL;
}

gboolean path_overlaps(const char *a, const char *b)
{
    return path_below(a, b) != NULL || path_below(b, a) != NULL;
}

gboolean path_overlaps_as_spelt(const char *a, const char *b)
{
    return path_below_as_spelt(a, b) != NULL || path_below_as_spelt(b, a) != NULL;
}

const char *path_overlapped(char *const *roots, const char *path)
{
    while (*roots != NULL && !path_overlaps(*roots, path))
        roots++;
    return *roots;
}

char *path_join(const char *root, const char *rest)
{
    if (rest[0] == '\0')
        return g_strdup(root);
    return g_strdup_printf("%.*s%s", (int)length_without_slash(root), root, rest);
}

gboolean path_equal(const char *a, const char *b)
{
    g_autofree char *left = path_normalize(a);
    g_autofree char *right = path_normalize(b);
    return left != NULL && g_strcmp0(left, right) == 0;
}

gboolean path_is_equivalent(const char *a, const char *b)
{
    g_autofree char *left = path_normalize(a);
    g_autofree char *right = path_normalize(b);
    return left != NULL && right != NULL &&
           (strcmp(left, right) == 0 || g_strcmp0(path_below(left, right), "") == 0);
}
