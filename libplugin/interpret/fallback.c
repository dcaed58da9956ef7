/* Rewrites a request for another method, by the rows of rules/fallbacks.def. */
#include "interpret/fallback.h"

#include <string.h>

#include "base/base.h"
#include "classify/reply.h"
#include "hive/names.h"
#include "wire/select.h"

static const Fallback ROWS[] = {
#define FALLBACK(name, instead, form, ...)                                                         \
    {.method = #name, .other = #instead, .result = RESULT_##form, .arguments = __VA_ARGS__},
#define NONE_THERE(name, form, type)                                                               \
    {.method = #name, .result = RESULT_##form, .arguments = "", .element_type = (type)},
#include "rules/fallbacks.def"
};
G_STATIC_ASSERT(G_N_ELEMENTS(ROWS) <= FALLBACK_LIMIT);

int fallback_number(skep_bytes method)
{
    for (guint i = 0; i < G_N_ELEMENTS(ROWS); i++) {
        if (bytes_are_text(method, ROWS[i].method))
            return (int)i;
    }
    return -1;
}

gboolean fallback_is_needed(const Message *reply)
{
    int number = fallback_number(bytes_of_text(reply->method));
    const Value *declared = reply->type == T_REPLY ? reply_exception(reply) : NULL;
    return number >= 0 && (declared != NULL ? declared->id == ROWS[number].lacking_exception
                                            : reply_lacks_method(reply));
}

static gboolean is_any_set(const Value *arguments, const char *places)
{
    g_autoptr(GPtrArray) found = value_select(arguments, places);
    FOR_EACH (const Value, value, found) {
        if (value_text(value) != NULL ? value->size > 0
                                      : value_count(value) > 0 || value_integer(value) != 0)
            return TRUE;
    }
    return FALSE;
}

static const char *text_at(const Value *arguments, const char *place)
{
    return value_text(value_select_first(arguments, place));
}

/* NULL for any other filter. */
static char *pattern_in(const char *filter)
{
    static const char START[] = "hive_filter_field_tableName__ like \"(?i)";
    if (filter == NULL || !g_str_has_prefix(filter, START))
        return NULL;
    const char *expression = filter + strlen(START);
    gsize length = strcspn(expression, "\"");
    if (strcmp(expression + length, "\"") != 0)
        return NULL;
    GString *pattern = g_string_new_len(expression, (gssize)length);
    g_string_replace(pattern, ".*", "*", 0);
    return g_string_free(pattern, FALSE);
}

/* `from` runs on into the row's later arguments. */
static const char *mark_in(const char *from)
{
    return from + strcspn(from, "#*~ ");
}

static gboolean arguments_fit(const Fallback *row, const Value *arguments)
{
    for (const char *from = row->arguments; (from = strchr(from, '=')) != NULL;) {
        char mark = *mark_in(++from);
        g_autofree char *pattern = mark == '~' ? pattern_in(text_at(arguments, from)) : NULL;
        if ((mark == '*' && value_count(value_select_first(arguments, from)) > 1) ||
            (mark == '~' && pattern == NULL))
            return FALSE;
    }
    return TRUE;
}

static gboolean asks_too_much(const Fallback *row, const Value *arguments)
{
    const Value *map =
        row->harmless_key != NULL ? value_select_first(arguments, row->unless) : NULL;
    if (value_count(map) == 1 && g_strcmp0(value_lookup_text(map, row->harmless_key), "false") == 0)
        return FALSE;
    return is_any_set(arguments, row->unless);
}

static gboolean fits(const Fallback *row, const Value *arguments)
{
    const Value *flag = value_select_first(arguments, row->unless_false);
    return (row->when == NULL || is_any_set(arguments, row->when)) &&
           !asks_too_much(row, arguments) && (flag == NULL || value_integer(flag) != 0) &&
           arguments_fit(row, arguments);
}

const Fallback *fallback_choose(const Message *request)
{
    for (const Fallback *row = ROWS; row < ROWS + G_N_ELEMENTS(ROWS); row++) {
        if (strcmp(row->method, request->method) == 0 && fits(row, request->body))
            return row;
    }
    return NULL;
}

static Value *make_argument(const Value *arguments, const char *from)
{
    const char *mark = mark_in(from);
    if (*mark == '*')
        return value_copy(value_at(value_select_first(arguments, from), 0));
    if (*mark == '~') {
        g_autofree char *pattern = pattern_in(text_at(arguments, from));
        return value_new_string(pattern);
    }
    if (*mark != '#')
        return value_copy(value_select_first(arguments, from));
    if (mark == from)
        return value_new_string(name_without_catalog(text_at(arguments, mark + 1)));
    g_autofree char *text =
        g_ascii_isdigit(mark[1])
            ? name_with_catalog(text_at(arguments, from), text_at(arguments, mark + 1))
            : name_dup_catalog(text_at(arguments, from));
    return value_new_string(text);
}

/* Takes `value`, and makes the structs on the way to the place. */
static void put_at(Value *parent, const char *place, Value *value)
{
    char *rest = NULL;
    int id = (int)strtol(place, &rest, 10);
    if (*rest != '.') {
        value_set(parent, id, value);
        return;
    }
    if (value_field(parent, id) == NULL)
        value_set(parent, id, value_new_struct());
    put_at(value_field(parent, id), rest + 1, value);
}

void fallback_rewrite(const Fallback *row, Message *request)
{
    g_autoptr(Value) given = request->body;
    request->body = value_new_struct();
    for (const char *to = row->arguments; *to != '\0'; to += strspn(to, " ")) {
        put_at(request->body, to, make_argument(given, strchr(to, '=') + 1));
        to += strcspn(to, " ");
    }
    g_free(request->method);
    request->method = g_strdup(row->other);
}

void fallback_complete(const Fallback *row, Message *request, Value *result)
{
    put_at(request->body, row->result_into, result);
}

GBytes *fallback_empty_reply(const Fallback *row, const Message *request)
{
    Value *list = value_new_list(row->element_type);
    return reply_with_field(request, 0, row->result == RESULT_WRAPPED ? fields("v", list) : list);
}
