/* Parses date patterns, the dates in partition values, and the bounds of a window. */
#include "filter/dates.h"

#include <string.h>

enum { MAX_PATTERN_LENGTH = 128, FIRST_SHORT_YEAR = 1970 };

/* A run of one letter, or one literal byte. */
typedef struct {
    DateField field;
    guint width; /* 0 for a literal. */
    char literal;
} Token;

static const char LETTERS[] = "yMDdHmsS"; /* By DateField. */
static const char *const MONTHS[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};

static gboolean add_field(DatePattern *pattern, char letter, guint width, GError **error)
{
    const char *known = strchr(LETTERS, letter == 'u' ? 'y' : letter);
    if (known == NULL)
        return error_set(error, SKEP_INVALID,
                         "the letter %c is not one of y (year), M (month), d (day), D (day of the "
                         "year), H (hour), m (minute), s (second) and S (fraction); put other "
                         "text in single quotes",
                         letter);
    Token token = {(DateField)(known - LETTERS), width, 0};
    if (date_pattern_has(pattern, token.field))
        return error_set(error, SKEP_INVALID, "it has %c twice", letter);
    g_array_append_val(pattern, token);
    return TRUE;
}

DatePattern *date_pattern_parse(const char *text, GError **error)
{
    g_autoptr(DatePattern) pattern = g_array_new(FALSE, FALSE, sizeof(Token));
    gboolean is_quoted = FALSE;
    gboolean has_field = FALSE;
    const char *at = text;
    while (*at != '\0' && at - text < MAX_PATTERN_LENGTH) {
        if (at[0] == '\'' && at[1] != '\'') {
            is_quoted = !is_quoted;
            at++;
        } else if (is_quoted || !g_ascii_isalpha(*at)) {
            g_array_append_vals(pattern, &(Token){.literal = *at}, 1);
            at += *at == '\'' ? 2 : 1;
        } else {
            guint width = (guint)strspn(at, (char[]){*at, '\0'});
            if (!add_field(pattern, *at, width, error))
                return NULL;
            has_field = TRUE;
            at += width;
        }
    }
    const char *fault = *at != '\0'  ? "it is too long"
                        : is_quoted  ? "a quote is not closed"
                        : !has_field ? "it has no part of a date, such as yyyy"
                                     : NULL;
    if (fault == NULL)
        return g_steal_pointer(&pattern);
    error_set(error, SKEP_INVALID, "%s", fault);
    return NULL;
}

gboolean date_pattern_has(const DatePattern *pattern, DateField field)
{
    for (guint i = 0; i < pattern->len; i++) {
        const Token *token = &g_array_index(pattern, Token, i);
        if (token->width > 0 && token->field == field)
            return TRUE;
    }
    return FALSE;
}

static const char *read_month_name(const char *text, int *month)
{
    for (guint i = 0; i < G_N_ELEMENTS(MONTHS); i++) {
        *month = (int)i + 1;
        if (g_ascii_strncasecmp(text, MONTHS[i], strlen(MONTHS[i])) == 0)
            return text + strlen(MONTHS[i]);
        if (g_ascii_strncasecmp(text, MONTHS[i], 3) == 0)
            return text + 3;
    }
    return NULL;
}

static gboolean is_number(const Token *token)
{
    return token->width > 0 && (token->field != DATE_MONTH || token->width < 3);
}

/* As in Java, a number's width counts only where another number follows it at once. */
static const char *read_number(const char *text, const Token *token, gboolean abuts, int *number)
{
    gsize digits = strspn(text, G_CSET_DIGITS);
    if (abuts && digits < token->width)
        return NULL;
    digits = abuts ? token->width : digits;
    if (digits == 0 || digits > 9)
        return NULL;
    *number = 0;
    for (gsize i = 0; i < digits; i++)
        *number = *number * 10 + (text[i] - '0');
    if (token->field != DATE_YEAR || digits == 4)
        return text + digits;
    *number += *number >= FIRST_SHORT_YEAR % 100 ? 1900 : 2000;
    return digits == 2 && token->width <= 2 ? text + digits : NULL;
}

gboolean date_read(const DatePattern *pattern, const char *value, Date *date)
{
    for (guint i = 0; i < pattern->len && value != NULL; i++) {
        const Token *token = &g_array_index(pattern, Token, i);
        if (token->width == 0) {
            value = *value == token->literal ? value + 1 : NULL;
            continue;
        }
        int number = 0;
        value =
            is_number(token)
                ? read_number(value, token, i + 1 < pattern->len && is_number(token + 1), &number)
                : read_month_name(value, &number);
        if ((date->known & 1U << token->field) != 0 && date->fields[token->field] != number)
            return FALSE;
        date->known |= 1U << token->field;
        date->fields[token->field] = number;
    }
    return value != NULL && *value == '\0';
}

static int field_or(const Date *date, DateField field, int otherwise)
{
    return (date->known & 1U << field) != 0 ? date->fields[field] : otherwise;
}

static GDateTime *add_units(GDateTime *time, DateField unit, int count)
{
    return g_date_time_add_full(time, unit == DATE_YEAR ? count : 0, unit == DATE_MONTH ? count : 0,
                                unit == DATE_DAY || unit == DATE_DAY_OF_YEAR ? count : 0,
                                unit == DATE_HOUR ? count : 0, unit == DATE_MINUTE ? count : 0,
                                unit >= DATE_SECOND ? count : 0);
}

static void period_from(GDateTime *start, DateField unit, Period *period)
{
    g_autoptr(GDateTime) end = add_units(start, unit, 1);
    *period =
        (Period){g_date_time_to_unix(start), end != NULL ? g_date_time_to_unix(end) : G_MAXINT64};
}

gboolean date_period(const Date *date, Period *period)
{
    int year = field_or(date, DATE_YEAR, 0);
    g_autoptr(GDateTime) first =
        g_date_time_new_utc(year, field_or(date, DATE_MONTH, 1), field_or(date, DATE_DAY, 1),
                            field_or(date, DATE_HOUR, 0), field_or(date, DATE_MINUTE, 0),
                            field_or(date, DATE_SECOND, 0));
    if (first == NULL)
        return FALSE;
    int day = field_or(date, DATE_DAY_OF_YEAR, g_date_time_get_day_of_year(first));
    g_autoptr(GDateTime) start =
        day <= 366 ? g_date_time_add_days(first, day - g_date_time_get_day_of_year(first)) : NULL;
    if (start == NULL || g_date_time_get_year(start) != year)
        return FALSE;
    period_from(start, (DateField)g_bit_nth_msf(date->known, -1), period);
    return TRUE;
}

static gboolean parse_fixed(const char *text, Period *period)
{
    static const char *const SPELLINGS[] = {
        "yyyyMMdd",           "yyyy", "yyyy-MM", "yyyy-MM-dd", "yyyy-MM-dd HH", "yyyy-MM-dd HH:mm",
        "yyyy-MM-dd HH:mm:ss"};
    g_autofree char *plain = g_strdelimit(g_strdelimit(g_strdup(text), "/.", '-'), "Tt", ' ');
    for (guint i = 0; i < G_N_ELEMENTS(SPELLINGS); i++) {
        g_autoptr(DatePattern) pattern = date_pattern_parse(SPELLINGS[i], NULL);
        Date date = {0};
        if (date_read(pattern, plain, &date) && date_period(&date, period))
            return TRUE;
    }
    return FALSE;
}

static gboolean parse_sliding(const char *text, GDateTime *now, Period *period)
{
    g_autoptr(GRegex) form = g_regex_new("^(now|today) *(?:([-+]) *([0-9]{1,5}) *(h|d|w|mo|y))?$",
                                         G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return FALSE;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    gboolean is_day = g_ascii_tolower(text[0]) == 't';
    g_autoptr(GDateTime) base = g_date_time_new_utc(
        g_date_time_get_year(now), g_date_time_get_month(now), g_date_time_get_day_of_month(now),
        is_day ? 0 : g_date_time_get_hour(now), is_day ? 0 : g_date_time_get_minute(now),
        is_day ? 0 : g_date_time_get_second(now));
    gboolean has_distance = g_strv_length(parts) > 2;
    int count = has_distance ? (int)g_ascii_strtoll(parts[3], NULL, 10) : 0;
    int unit = has_distance ? g_ascii_tolower(parts[4][0]) : 'd';
    count *= (has_distance && parts[2][0] == '-' ? -1 : 1) * (unit == 'w' ? 7 : 1);
    g_autoptr(GDateTime) start = add_units(base,
                                           unit == 'h'   ? DATE_HOUR
                                           : unit == 'm' ? DATE_MONTH
                                           : unit == 'y' ? DATE_YEAR
                                                         : DATE_DAY,
                                           count);
    if (start != NULL)
        period_from(start, is_day ? DATE_DAY : DATE_SECOND, period);
    return start != NULL;
}

gboolean period_parse(const char *text, GDateTime *now, Period *period, gboolean *slides,
                      GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    if (parse_fixed(trimmed, period))
        return TRUE;
    *slides = TRUE;
    return parse_sliding(trimmed, now, period) ||
           error_set(error, SKEP_INVALID,
                     "expected a date with the year first, such as 2024-05-01 or 2024-05-01 13:30; "
                     "or now or today, with a distance in h, d, w, mo or y, such as today-7d");
}
