/* The command that lists and follows notifications. */
#include "api/skepctl/command.h"

enum { WAIT_MS = 5000, RETRY_US = G_USEC_PER_SEC, UNAVAILABLE = 503 };

static void print_event(const Invocation *invocation, const json_t *event)
{
    if (invocation->wants_json) {
        g_autofree char *line = json_dumps(event, JSON_COMPACT | JSON_ENSURE_ASCII);
        puts(line);
        return;
    }
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(member_integer(event, "time") / 1000);
    g_autofree char *date = g_date_time_format_iso8601(time);
    say(STYLE_PLAIN, "%" JSON_INTEGER_FORMAT "  %s  %s  %-10s  %s", member_integer(event, "id"),
        date, member_text_or_empty(event, "origin"), member_text_or_empty(event, "kind"),
        member_text_or_empty(event, "statement"));
}

/* Prints the next page, and moves the query past it. -1 on failure. */
static gssize print_page(Invocation *invocation, json_t *query)
{
    json_auto_t *page = ask(invocation, &(Call){.path = "/events", .query = query});
    if (page == NULL)
        return -1;
    const json_t *events = json_object_get(page, "events");
    FOR_EACH_ITEM (event, events)
        print_event(invocation, event);
    json_object_set(query, "from", json_object_get(page, "next"));
    return fflush(stdout) == 0 ? (gssize)json_array_size(events) : -1;
}

/* Outlasts a restart of the host, and goes on where it was. */
static void follow(Invocation *invocation, json_t *query)
{
    json_object_set_new(query, "waitMs", json_integer(WAIT_MS));
    for (gboolean is_away = FALSE;;) {
        if (print_page(invocation, query) >= 0) {
            is_away = FALSE;
            continue;
        }
        if (!g_error_matches(invocation->error, CLIENT_ERROR, 0) &&
            !g_error_matches(invocation->error, CLIENT_ERROR, UNAVAILABLE))
            return;
        if (!is_away)
            note("skepctl: %s. Trying again", invocation->error->message);
        is_away = TRUE;
        g_clear_error(&invocation->error);
        g_usleep(RETRY_US);
    }
}

static json_t *find_start(Invocation *invocation, gboolean follows)
{
    if (option_text(invocation, "from-id") != NULL || !follows)
        return json_pack("{ss*}", "from", option_text(invocation, "from-id"));
    json_auto_t *status = ask(invocation, &(Call){.path = "/status"});
    return json_pack("{sO}", "from", json_object_get(json_object_get(status, "events"), "next"));
}

static Outcome run_events(Invocation *invocation)
{
    gboolean follows = member_flag(invocation->options, "follow");
    json_auto_t *query = find_start(invocation, follows);
    gssize count = query != NULL ? 1 : -1;
    while (count > 0)
        count = print_page(invocation, query);
    if (count == 0 && follows)
        follow(invocation, query);
    return count == 0 ? OUTCOME_GOOD : OUTCOME_ERROR;
}

const Command *event_commands(void)
{
    static const Command commands[] = {
        {"events", "", "List what this zone has told query engines", .run = run_events,
         "from-id follow", "events --from-id 120\nevents --follow --json"},
        {0},
    };
    return commands;
}
