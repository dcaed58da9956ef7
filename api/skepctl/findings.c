/* Records and prints the findings of `skepctl doctor`. */
#include "api/skepctl/findings.h"

void add_finding(Doctor *doctor, Level level, const char *subject, const char *remedy,
                 const char *format, ...)
{
    static const char *const names[] = {"ok", "warning", "fault"};
    static const Style styles[] = {STYLE_PLAIN, STYLE_YELLOW, STYLE_RED};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *detail = g_utf8_make_valid(text, -1);
    doctor->faults += level == LEVEL_FAULT;
    json_array_append_new(doctor->findings,
                          json_pack("{ssssssss*}", "level", names[level], "subject", subject,
                                    "detail", detail, "remedy", remedy));
    if (doctor->invocation->wants_json)
        return;
    say(styles[level], "%-8s %-10s %s", names[level], subject, detail);
    if (remedy != NULL)
        say(STYLE_PLAIN, "%19s %s", "mend:", remedy);
    fflush(stdout);
}
