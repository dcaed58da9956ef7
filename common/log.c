/* Formats log records as text or JSON, with credentials hidden. */
#include "common/log.h"

#include <jansson.h>
#include <stdio.h>

#include "common/error.h"
#include "common/redact.h"

enum { MAX_LINE_BYTES = 8192 };

static const char *const LEVEL_NAMES[] = {"ERROR", "WARNING", "INFO", "DEBUG"};

static struct {
    skep_log_level finest;
    gboolean is_json;
    GTimeZone *time_zone;
    char *zone;
} style = {.finest = SKEP_LOG_INFO};

static gboolean is_plain(gunichar character)
{
    return g_unichar_validate(character) && g_unichar_isprint(character) &&
           g_unichar_type(character) != G_UNICODE_LINE_SEPARATOR &&
           g_unichar_type(character) != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void log_append_escaped(GString *line, const char *text)
{
    while (*text != '\0' && line->len < MAX_LINE_BYTES) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (character == '\\')
            g_string_append(line, "\\\\");
        else if (character == '\n')
            g_string_append(line, "\\n");
        else if (is_plain(character))
            g_string_append_unichar(line, character);
        else
            g_string_append_printf(line, "\\x%02x", (guchar)*text);
        text = is_plain(character) ? g_utf8_next_char(text) : text + 1;
    }
    if (*text != '\0')
        g_string_append(line, "...");
}

gboolean log_configure(const Settings *settings, GError **error)
{
    const char *time_zone = settings_text(settings, "skep.log.time.zone");
    style.time_zone = g_time_zone_new_identifier(time_zone);
    if (style.time_zone == NULL)
        return FAIL(error,
                    "skep.log.time.zone: '%s' is not UTC, an offset such as +02:00, or a "
                    "name that this machine knows, such as Europe/Paris",
                    time_zone);
    style.is_json = settings_is(settings, "skep.log.format", "json");
    style.zone = g_strdup(settings_text(settings, "skep.zone.name"));
    for (guint level = 0; level < G_N_ELEMENTS(LEVEL_NAMES); level++) {
        if (g_ascii_strcasecmp(LEVEL_NAMES[level], settings_text(settings, "skep.log.level")) == 0)
            style.finest = level;
    }
    return TRUE;
}

static char *stamp_now(void)
{
    g_autoptr(GDateTime) now =
        style.time_zone != NULL ? g_date_time_new_now(style.time_zone) : g_date_time_new_now_utc();
    return g_date_time_format(now,
                              g_date_time_get_utc_offset(now) == 0 ? "%FT%T.%fZ" : "%FT%T.%f%:z");
}

static void append_text(GString *line, skep_log_level level, guint64 write, const char *text)
{
    g_autofree char *stamp = stamp_now();
    g_string_append_printf(line, "%s %s ", stamp, LEVEL_NAMES[level]);
    if (write != 0)
        g_string_append_printf(line, "write %" G_GUINT64_FORMAT ": ", write);
    log_append_escaped(line, text);
}

static void append_json(GString *line, skep_log_level level, guint64 write, const char *text)
{
    g_autofree char *stamp = stamp_now();
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_LINE_BYTES));
    json_auto_t *record = json_pack(
        "{ss ss ss* so* ss}", "time", stamp, "level", LEVEL_NAMES[level], "zone", style.zone,
        "write", write != 0 ? json_integer((json_int_t)write) : NULL, "message", valid);
    g_autofree char *json = json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_string_append(line, json);
}

void log_write(skep_log_level level, guint64 write, const char *format, ...)
{
    if (level > style.finest)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = redact_text(raw);

    g_autoptr(GString) line = g_string_new(NULL);
    (style.is_json ? append_json : append_text)(line, level, write, text);
    g_string_append_c(line, '\n');
    (void)fputs(line->str, stderr);
}
