/* Parses the text of a column type. */
#include "scan/column_types.h"

#include <string.h>

enum { MAX_DEPTH = 64 };

static gboolean skip(const char **at, char sign)
{
    *at += strspn(*at, " ");
    gboolean is_there = **at == sign;
    *at += is_there;
    return is_there;
}

/* Up to one of `ends` that is outside parentheses and backquotes. */
static char *take_word(const char **at, const char *ends)
{
    GString *word = g_string_new(NULL);
    gboolean is_quoted = FALSE;
    for (int open = 0; **at != '\0' && (open > 0 || is_quoted || strchr(ends, **at) == NULL);
         ++*at) {
        is_quoted ^= **at == '`';
        open += is_quoted ? 0 : (**at == '(') - (**at == ')');
        if (**at != '`')
            g_string_append_c(word, **at);
    }
    return g_strstrip(g_string_free(word, FALSE));
}

static json_t *read_type(const char **at, int depth);

static json_t *read_members(const char **at, gboolean are_named, int depth)
{
    g_autoptr(json_t) members = json_array();
    do {
        g_autofree char *name = are_named ? take_word(at, ":<>,") : NULL;
        json_t *type = !are_named || skip(at, ':') ? read_type(at, depth) : NULL;
        if (type == NULL)
            return NULL;
        json_array_append_new(
            members,
            are_named ? json_pack("{s:o, s:o}", "name", json_text(name), "type", type) : type);
    } while (skip(at, ','));
    return skip(at, '>') ? g_steal_pointer(&members) : NULL;
}

static json_t *read_type(const char **at, int depth)
{
    g_autofree char *word = take_word(at, "<>,");
    if (!skip(at, '<'))
        return word[0] != '\0' ? json_text(word) : NULL;
    g_autofree char *kind = g_ascii_strdown(word, -1);
    g_autoptr(json_t) members =
        depth < MAX_DEPTH ? read_members(at, g_str_equal(kind, "struct"), depth + 1) : NULL;
    if (g_str_equal(kind, "array") && json_array_size(members) == 1)
        return json_pack("{s:O}", kind, json_array_get(members, 0));
    if (g_str_equal(kind, "map") && json_array_size(members) == 2)
        return json_pack("{s:{s:O, s:O}}", kind, "key", json_array_get(members, 0), "value",
                         json_array_get(members, 1));
    gboolean is_list = g_str_equal(kind, "struct") || g_str_equal(kind, "uniontype");
    return is_list && members != NULL ? json_pack("{s:O}", kind, members) : NULL;
}

json_t *type_to_json(const char *type)
{
    const char *at = type;
    g_autoptr(json_t) json = type != NULL ? read_type(&at, 0) : NULL;
    return json != NULL && skip(&at, '\0') ? g_steal_pointer(&json) : json_text(type);
}
