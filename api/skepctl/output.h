/* All that skepctl prints passes through here, so that no name or value can steer a terminal. */
#pragma once

#include <stdio.h>

#include "common/json.h"

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_RED, STYLE_GREEN, STYLE_YELLOW } Style;

gboolean is_terminal(FILE *stream);
char *escape(const char *text);
/* Writes text that is already escaped. The style shows only on a terminal, without NO_COLOR. */
void put_styled(Style style, const char *escaped);

/* These write one escaped line: `say` to stdout, `note` to stderr. */
void say(Style style, const char *format, ...) G_GNUC_PRINTF(2, 3);
void note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void say_json(const json_t *value);
void say_blank_line(void);

/* Text as it is, a list as "a, b", an object as "a=1, b=2". Not escaped. */
char *describe_value(const json_t *value);
/* Such as "42 s", "3 min 05 s" or "2 h 10 min". */
char *describe_duration(gint64 seconds);
void set_duration(json_t *object, const char *field, gint64 seconds);
/* A JSON string of the local date and time, or NULL if `unix_ms` is not above zero. */
json_t *describe_time(gint64 unix_ms);
