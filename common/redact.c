/* The patterns that find passwords and other secrets in text. */
#include "common/redact.h"

#include <string.h>

#define SECRET_WORDS "passw(?:or)?d|secret|credential|token|(?:access|account|api|private)[._-]?key"

/* A password may hold slashes and @; a port and a path are none. The bounds keep it linear. */
#define IN_URI "(://[^/:\\s\"]{0,256}:)(?!\\d+(?:[/,]|$))[^\\s\"]{1,256}(?=@)"
#define IN_LOGIN "(\\b" SCHEMES_WITH_LOGIN "://[^/:\\s\"]{0,256}:)[^\\s\"]{1,256}(?=@)"
#define AS_USER "(https?://)[^/@:\\s\"]{1,256}(?=@)"
/* A bare colon counts only after "password", as messages put one after a setting's name. */
#define NAME "(?:" SECRET_WORDS ")[\\w.-]{0,64}"
#define BEFORE_VALUE NAME "(?: ?=|\" ?:)|password:|\\bpwd=|[?&](?:sig|[\\w-]{0,16}signature)="
#define IN_PAIR "((?:" BEFORE_VALUE ") ?)(?:\"[^\"]*\"|'[^']*'|(?:[^&;,\\s\"']|,(?=\\S))++)"

static void *compile(void *pattern)
{
    return g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
}

char *redact_text(const char *text)
{
    static GOnce once = G_ONCE_INIT;
    /* Every form above needs one of these, and most lines of the log have none. */
    if (strpbrk(text, "@=\"") == NULL && strcasestr(text, "password:") == NULL)
        return g_strdup(text);
    const GRegex *secrets =
        g_once(&once, compile, (void *)"(?|" IN_LOGIN "|" IN_URI "|" AS_USER "|" IN_PAIR ")");
    return g_regex_replace(secrets, text, -1, 0, "\\1" REDACTED, 0, NULL) ?: g_strdup(REDACTED);
}

gboolean redact_is_secret(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    return g_regex_match(g_once(&once, compile, (void *)SECRET_WORDS), name, 0, NULL);
}
