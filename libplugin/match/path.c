#include "match/path.h"

#include <string.h>

#define SCHEME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-."
/* A password may hold slashes. A port is none, nor is an IPv6 address, nor Azure's container@. */
#define WITH_PASSWORD "^[^/]*://[^/:\\[]*:(?!\\d+(?:/|$))[^@]*@"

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
    error_set(error, SKEP_INVALID,
              "expected a full URI as the metastore spells it, such as "
              "hdfs://namenode:8020/warehouse or file:/warehouse");
    return NULL;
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

const char *path_below(const char *root, const char *path)
{
    gsize length = length_without_slash(root);
    if (strncmp(root, path, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    /* "file:/" has no authority, so it does not hold "file://host/a". */
    if (g_str_has_prefix(path + length, "//") || path_climbs_out(path + length))
        return NULL;
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}

gboolean path_overlaps(const char *a, const char *b)
{
    return path_below(a, b) != NULL || path_below(b, a) != NULL;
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
