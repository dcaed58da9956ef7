/* Escapes, styles and formats what skepctl prints. */
#include "api/skepctl/output.h"

#include <unistd.h>

#include "common/log.h"

gboolean is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

char *escape(const char *text)
{
    GString *line = g_string_new(NULL);
    log_append_escaped(line, text);
    return g_string_free(line, FALSE);
}

void put_styled(Style style, const char *escaped)
{
    static const int codes[] = {
        [STYLE_BOLD] = 1, [STYLE_RED] = 31, [STYLE_GREEN] = 32, [STYLE_YELLOW] = 33};
    const char *no_colour = g_getenv("NO_COLOR");
    if (style != STYLE_PLAIN && is_terminal(stdout) && (no_colour == NULL || *no_colour == '\0'))
        printf("\033[%dm%s\033[0m", codes[style], escaped);
    else
        fputs(escaped, stdout);
}

void say(Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = escape(text);
    put_styled(style, line);
    putchar('\n');
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = escape(text);
    fflush(stdout);
    fprintf(stderr, "%s\n", line);
}

void say_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

void say_blank_line(void)
{
    putchar('\n');
}

static void append_part(GString *text, const char *key, const json_t *value)
{
    g_autofree char *part = json_to_plain_text(value);
    g_string_append_printf(text, "%s%s%s%s", text->len > 0 ? ", " : "", key != NULL ? key : "",
                           key != NULL ? "=" : "", part);
}

char *describe_value(const json_t *value)
{
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member)
        append_part(text, key, member);
    FOR_EACH_ITEM (item, value)
        append_part(text, NULL, item);
    if (json_is_boolean(value))
        g_string_append(text, json_is_true(value) ? "yes" : "no");
    else if (json_is_string(value) || json_is_number(value))
        append_part(text, NULL, value);
    return g_string_free(text, FALSE);
}

char *describe_duration(gint64 seconds)
{
    int minutes = (int)(seconds / 60);
    if (minutes == 0)
        return g_strdup_printf("%d s", (int)seconds);
    if (minutes < 60)
        return g_strdup_printf("%d min %02d s", minutes, (int)(seconds % 60));
    return g_strdup_printf("%d h %02d min", minutes / 60, minutes % 60);
}

void set_duration(json_t *object, const char *field, gint64 seconds)
{
    g_autofree char *text = describe_duration(seconds);
    json_object_set_new(object, field, json_string(text));
}

json_t *describe_time(gint64 unix_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(unix_ms / 1000);
    g_autofree char *text = unix_ms > 0 && time != NULL ? g_date_time_format(time, "%F %T") : NULL;
    return json_string(text);
}
