/* Tells JSON from XML, parses a request's body and checks its fields. */
#include "api/body.h"

#include "api/xml.h"
#include "common/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void append_requoted(GString *json, const char *text)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (c[0] == '\\' && c[1] == '\'')
            c++;
        else if (*c == '\\')
            g_string_append_c(json, *c++);
        else if (*c == '"')
            g_string_append_c(json, '\\');
        g_string_append_c(json, *c);
    }
}

static gboolean quote_token(const GMatchInfo *match, GString *json, void *data G_GNUC_UNUSED)
{
    g_autofree char *token = g_match_info_fetch(match, 0);
    if (token[0] == '"') {
        g_string_append(json, token);
    } else if (token[0] == '\'') {
        g_autofree char *text = g_match_info_fetch(match, 1);
        g_string_append_c(json, '"');
        append_requoted(json, text);
        if (strlen(token) == strlen(text) + 2)
            g_string_append_c(json, '"');
    } else {
        g_string_append_printf(json, "\"%s\"", token);
    }
    return FALSE;
}

/* The Live Hive guide's example has bare keys and single quotes. Real JSON passes unchanged. */
static char *requote(const char *data, gsize size, GError **error)
{
    g_autoptr(GRegex) tokens = g_regex_new("\"(?:[^\"\\\\]++|\\\\.)*+\"?"
                                           "|'((?:[^'\\\\]++|\\\\.)*+)'?"
                                           "|(?<![\\w.-])[\\w.-]++(?=\\s*+:)",
                                           G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(tokens, data, (gssize)size, 0, 0, quote_token, NULL, error);
}

static json_t *parse_json(const char *data, gsize size, GError **error)
{
    if (!g_utf8_validate_len(data, size, NULL))
        return FAIL_NULL(error, "The body is not UTF-8 text");
    g_autofree char *text = requote(data, size, error);
    if (text == NULL)
        return NULL;
    json_error_t problem;
    json_t *body = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (body == NULL)
        (void)FAIL(error, "The body is not JSON: line %d: %s", problem.line,
                   json_error_code(&problem) == json_error_null_character
                       ? "a text holds a NUL character"
                       : problem.text);
    return body;
}

/* Also removes the members that count as absent. */
static gboolean check(const BodyShape *shape, json_t *body, GError **error)
{
    if (!json_is_object(body))
        return FAIL(error, "The body must be one %s object", shape->element);
    if (!options_check(body, shape->fields, OPTIONS_OF_BODY, error))
        return FALSE;
    for (const Option *field = shape->fields; field->name != NULL; field++)
        if (field->type == OPTION_READ_ONLY || json_is_null(json_object_get(body, field->name)))
            json_object_del(body, field->name);
    return TRUE;
}

/* The text decides where it can, since curl labels whatever it sends as a form. */
static gboolean is_xml(const char *content_type, const char *data, gsize size)
{
    gsize start = 0;
    while (start < size && g_ascii_isspace(data[start]))
        start++;
    if (start < size && (data[start] == '<' || data[start] == '{'))
        return data[start] == '<';
    return content_type != NULL && strcasestr(content_type, "xml") != NULL;
}

json_t *body_parse(const BodyShape *shape, const char *content_type, const char *data, gsize size,
                   GError **error)
{
    const gsize mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(data, BYTE_ORDER_MARK, mark) == 0) {
        data += mark;
        size -= mark;
    }
    if (size == 0)
        return FAIL_NULL(error, "The request needs a body: a %s, in JSON or XML", shape->element);
    json_auto_t *body = is_xml(content_type, data, size)
                            ? xml_read(shape->element, shape->fields, data, size, error)
                            : parse_json(data, size, error);
    return body != NULL && check(shape, body, error) ? g_steal_pointer(&body) : NULL;
}
