/* Finds and maps the paths inside lists and wrapping schemes. */
#include "match/nested_paths.h"

#include <string.h>

#include "match/path.h"

typedef struct {
    const char *prefix;
    char joint;          /* Stands for the wrapped URI's "://". 0 if that follows as it is. */
    const char *no_host; /* Follows the wrapped scheme, if its URI has no authority. */
} Wrapper;

static const Wrapper WRAPPERS[] = {
    {"jar:", 0, NULL},             /* jar:file:/a.jar!/b.avsc */
    {"hoodie-", 0, NULL},          /* hoodie-s3a://bucket/a */
    {"har://", '-', "-localhost"}, /* har://hdfs-nn:8020/a.har */
    {"jceks://", '@', ""},         /* jceks://hdfs@nn:8020/a.jceks */
};

static const Wrapper *wrapper_of(const char *text)
{
    for (guint i = 0; text != NULL && i < G_N_ELEMENTS(WRAPPERS); i++) {
        if (g_ascii_strncasecmp(text, WRAPPERS[i].prefix, strlen(WRAPPERS[i].prefix)) == 0)
            return &WRAPPERS[i];
    }
    return NULL;
}

static char *take_out(const Wrapper *wrapper, const char *text)
{
    const char *start = text + strlen(wrapper->prefix);
    if (wrapper->joint == 0)
        return g_strdup(start);
    const char *path = start + strcspn(start, "/");
    const char *joint = memchr(start, wrapper->joint, (gsize)(path - start)) ?: path;
    g_autofree char *scheme = g_strndup(start, (gsize)(joint - start));
    g_autofree char *host = g_strndup(joint, (gsize)(path - joint));
    if (strcmp(host, wrapper->no_host) == 0 && (host[0] == '\0' || strcmp(scheme, "file") == 0))
        return g_strconcat(scheme, ":", path, NULL);
    return host[0] != '\0' ? g_strconcat(scheme, "://", host + 1, path, NULL) : NULL;
}

/* NULL unless a full URI is wrapped. */
static char *unwrap(const Wrapper *wrapper, const char *text)
{
    g_autofree char *uri = wrapper != NULL ? take_out(wrapper, text) : NULL;
    return uri != NULL && path_has_scheme(uri) ? g_steal_pointer(&uri) : NULL;
}

static char *wrap(const Wrapper *wrapper, const char *uri)
{
    if (wrapper->joint == 0)
        return g_strconcat(wrapper->prefix, uri, NULL);
    int scheme = (int)strcspn(uri, ":");
    const char *rest = uri + scheme + 1;
    if (!g_str_has_prefix(rest, "//") || rest[2] == '/')
        return g_strdup_printf("%s%.*s%s%s", wrapper->prefix, scheme, uri, wrapper->no_host,
                               path_without_scheme(uri));
    return g_strdup_printf("%s%.*s%c%s", wrapper->prefix, scheme, uri, wrapper->joint, rest + 2);
}

char *nested_path_unwrap(const char *text)
{
    return unwrap(wrapper_of(text), text);
}

char *nested_path_map_wrapped(const char *text, PathMapper map, gconstpointer data)
{
    char *whole = map(text, data);
    const Wrapper *wrapper = whole == NULL ? wrapper_of(text) : NULL;
    g_autofree char *uri = unwrap(wrapper, text);
    if (uri == NULL)
        return whole;
    g_autofree char *mapped = map(uri, data);
    return mapped != NULL && path_has_scheme(mapped) ? wrap(wrapper, mapped) : NULL;
}

/* The comma before the next URI, or the end. Hadoop takes no colon within a path. */
static const char *end_of_item(const char *item)
{
    const char *at = item + strcspn(item, ",");
    while (*at != '\0' && !path_has_scheme(at + 1 + strspn(at + 1, " ")))
        at += 1 + strcspn(at + 1, ",");
    return at;
}

char *nested_path_map_list(const char *text, PathMapper map, gconstpointer data)
{
    if (*end_of_item(text) == '\0')
        return map(text, data);
    g_autoptr(GString) list = g_string_new(NULL);
    gboolean is_mapped = FALSE;
    for (const char *at = text; *at != '\0';) {
        const char *end = end_of_item(at);
        g_autofree char *item = g_strndup(at, (gsize)(end - at));
        g_autofree char *mapped = map(item, data);
        is_mapped |= mapped != NULL;
        at = *end != '\0' ? end + 1 + strspn(end + 1, " ") : end;
        g_string_append_len(g_string_append(list, mapped ?: item), end, at - end);
    }
    return is_mapped ? g_strdup(list->str) : NULL;
}
