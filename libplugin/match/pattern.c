/* Parses and matches name patterns. */
#include "match/pattern.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

char *strip_typed(char *text)
{
    const char *start = NULL;
    char *end = text;
    for (char *at = text; *at != '\0'; at++) {
        if (g_str_has_prefix(at, NO_BREAK_SPACE) || g_str_has_prefix(at, BYTE_ORDER_MARK)) {
            at = g_utf8_next_char(at) - 1;
        } else if (!g_ascii_isspace(*at)) {
            start = start != NULL ? start : at;
            end = at + 1;
        }
    }
    *end = '\0';
    return start != NULL ? memmove(text, start, end + 1 - start) : text;
}

static gboolean check_choice(const char *choice, GError **error)
{
    for (const char *at = strchr(choice, '\\'); at != NULL; at = strchr(at + 1, '\\')) {
        if (at[1] != '.')
            return error_set(error, SKEP_INVALID, "a backslash may only stand before a dot");
    }
    /* Hive takes these literally, so a regular expression would match nothing, in silence. */
    const char *odd = strpbrk(choice, "()[]^$+?,");
    if (odd != NULL)
        return error_set(error, SKEP_INVALID,
                         "'%c' has no meaning in a Hive pattern: use * for any run of characters, "
                         ". for one character, and | between choices",
                         *odd);
    return TRUE;
}

GStrv pattern_parse(const char *pattern, GError **error)
{
    if (strlen(pattern) > PATTERN_MAX_LENGTH)
        return error_set_null(error, SKEP_INVALID, "it is longer than %d bytes",
                              PATTERN_MAX_LENGTH);
    g_autofree char *lower = g_utf8_strdown(pattern, -1);
    g_auto(GStrv) parts = g_strsplit(lower, "|", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **part = parts; *part != NULL; part++) {
        if (!check_choice(strip_typed(*part), error))
            return NULL;
        if (**part != '\0')
            g_strv_builder_add(builder, *part);
    }
    g_auto(GStrv) choices = g_strv_builder_end(builder);
    if (choices[0] == NULL)
        return error_set_null(error, SKEP_INVALID,
                              "it is empty, so it matches nothing; * matches everything");
    return g_steal_pointer(&choices);
}

static const char *next_character(const char *name)
{
    return g_utf8_find_next_char(name, NULL);
}

/* Goes back only to the latest star, so the time is at most the product of the two lengths. */
static gboolean choice_matches(const char *choice, const char *name)
{
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (*name != '\0') {
        if (*choice == '*') {
            after_star = ++choice;
            star_end = name;
        } else if (*choice == '.') {
            choice++;
            name = next_character(name);
        } else if (*name == choice[*choice == '\\']) {
            choice += *choice == '\\' ? 2 : 1;
            name++;
        } else if (after_star != NULL) {
            choice = after_star;
            name = star_end = next_character(star_end);
        } else {
            return FALSE;
        }
    }
    return choice[strspn(choice, "*")] == '\0';
}

gboolean pattern_matches(char *const *choices, const char *name)
{
    for (char *const *choice = choices; *choice != NULL; choice++) {
        if (choice_matches(*choice, name))
            return TRUE;
    }
    return FALSE;
}

gboolean pattern_matches_all(char *const *choices)
{
    for (; *choices != NULL; choices++) {
        const char *rest = *choices + (**choices == '.' ? 1 : 0);
        if (*rest != '\0' && rest[strspn(rest, "*")] == '\0')
            return TRUE;
    }
    return FALSE;
}
