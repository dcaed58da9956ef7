/* Converts between JSON values and text. */
#include "common/json.h"

json_t *json_text(const char *text)
{
    if (text == NULL)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_error_answer(const char *message)
{
    return json_pack("{so}", "error", json_text(message));
}

static int append_text(const char *text, size_t size, void *output)
{
    g_string_append_len(output, text, (gssize)size);
    return 0;
}

static char *dump_json(const json_t *json, size_t flags)
{
    GString *output = g_string_new(NULL);
    json_dump_callback(json, append_text, output, JSON_COMPACT | JSON_ENCODE_ANY | flags);
    return g_string_free(output, FALSE);
}

char *json_to_text(const json_t *json)
{
    return dump_json(json, 0);
}

char *json_to_sorted_text(const json_t *json)
{
    return dump_json(json, JSON_SORT_KEYS);
}

char *json_to_plain_text(const json_t *json)
{
    return json_is_string(json) ? g_strdup(json_string_value(json)) : json_to_text(json);
}
