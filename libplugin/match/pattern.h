/* Hive's name patterns: `*` is any text, `.` one character, `\.` a dot, and `|` means or. */
#pragma once

#include "base/base.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { PATTERN_MAX_LENGTH = 4096 };

/* The choices, trimmed and in lower case. Release with g_strfreev. */
GStrv pattern_parse(const char *pattern, GError **error);
/* `name` must be in lower case. */
gboolean pattern_matches(char *const *choices, const char *name);
/* Whether every name matches, as with `*` and `.*`. */
gboolean pattern_matches_all(char *const *choices);

/* As g_strstrip, but also for the no-break spaces and byte-order marks of pasted text. */
char *strip_typed(char *text);
