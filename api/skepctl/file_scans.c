/* The commands of the scan of files, and of their conflicts. */
#include "api/skepctl/command.h"
#include "common/operation.h"

enum { SHORTEST_PAUSE_US = 5 * 1000, LONGEST_PAUSE_US = 500 * 1000 };

static void print_scan(const json_t *scan)
{
    static const Column columns[] = {
        {"Folders", "folders", NULL},     {"Listings", "listings", NULL},
        {"Published", "published", NULL}, {"Deferred", "deferred", NULL},
        {"Held back", "held", NULL},      {0},
    };
    record_print(columns, scan);
    if (member_integer(scan, "deferred") + member_integer(scan, "held") > 0)
        say(STYLE_YELLOW, "Some folders were not published. Run skepctl status to see why.");
}

static gboolean read_container(Invocation *invocation, json_t *query)
{
    return invocation->words[0] == NULL ||
           read_object_name(invocation, invocation->words[0], query, "dbName", "tableName");
}

/* It asks again and again, as a scan may outlast any one call. */
static Outcome run_scan(Invocation *invocation)
{
    json_auto_t *query = json_object();
    if (!read_container(invocation, query))
        return OUTCOME_ERROR;
    json_auto_t *scan = ask(invocation, &(Call){"POST", invocation->command->path, .query = query});
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, member_u64(scan, "scan"));
    for (gulong waited = 0; scan != NULL && operation_is_running(scan);) {
        gulong pause = CLAMP(waited / 20, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
        g_usleep(pause);
        waited += pause;
        json_decref(scan);
        scan = ask(invocation, &(Call){.path = "/files/scans/{}", .names = {number}});
    }
    if (operation_has_failed(scan))
        return fail(invocation, "The scan failed: %s", member_text_or_empty(scan, "error"));
    Outcome outcome = show(invocation, scan, print_scan);
    return member_integer(scan, "deferred") + member_integer(scan, "held") > 0 ? OUTCOME_DIFFERENT
                                                                               : outcome;
}

static void print_accepted(const json_t *answer G_GNUC_UNUSED)
{
    say(STYLE_PLAIN, "Accepted the rows as they are");
}

static Outcome run_accept(Invocation *invocation)
{
    json_auto_t *query = json_object();
    if (!read_container(invocation, query))
        return OUTCOME_ERROR;
    json_auto_t *answer = ask(invocation, &(Call){"POST", "/files/accept", .query = query});
    return show(invocation, answer, print_accepted);
}

const Command *file_scan_commands(void)
{
    static const Command commands[] = {
        {"files scan", "", "Publish now the files that came or went with no metastore call",
         run_scan, "", "files scan", .path = "/files/scans"},
        {"files confirm", "[DB[.TABLE]]", "Let other zones empty the tables that were emptied here",
         run_scan, "", "files confirm\nfiles confirm sales.orders", .path = "/files/confirm"},
        {"files accept", "[DB[.TABLE]]", "Stop listing conflicts, once you have seen to their rows",
         run_accept, "", .examples = "files accept sales.orders"},
        {0},
    };
    return commands;
}
