/* The commands of the scans of files and of the catalog, and of what those hold back. */
#include "api/skepctl/command.h"
#include "common/operation.h"

enum { SHORTEST_PAUSE_US = 5 * 1000, LONGEST_PAUSE_US = 500 * 1000 };

static void print_file_scan(const json_t *scan)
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

static void print_catalog_scan(const json_t *scan)
{
    static const Column columns[] = {
        {"Compared", "compared", NULL},
        {"Passed over", "passedOver", NULL},
        {"Held back", "held", NULL},
        {0},
    };
    record_print(columns, scan);
    if (member_integer(scan, "held") > 0)
        say(STYLE_YELLOW, "Some differences were not published. Run skepctl status to see why.");
}

static gboolean read_container(Invocation *invocation, json_t *query)
{
    return invocation->words[0] == NULL ||
           read_object_name(invocation, invocation->words[0], query, "dbName", "tableName");
}

/* It asks again and again, as a scan may outlast any one call. */
static Outcome run_scan(Invocation *invocation, const char *progress_path)
{
    json_auto_t *query = json_object();
    if (!read_container(invocation, query))
        return OUTCOME_ERROR;
    Call call = {invocation->command->method, invocation->command->path, .query = query};
    json_auto_t *scan = ask(invocation, &call);
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, member_u64(scan, "scan"));
    for (gulong waited = 0; scan != NULL && operation_is_running(scan);) {
        gulong pause = CLAMP(waited / 20, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
        g_usleep(pause);
        waited += pause;
        json_decref(scan);
        scan = ask(invocation, &(Call){.path = progress_path, .names = {number}});
    }
    if (operation_has_failed(scan))
        return fail(invocation, "The scan failed: %s", member_text_or_empty(scan, "error"));
    Outcome outcome = show(invocation, scan, invocation->command->print);
    return member_integer(scan, "deferred") + member_integer(scan, "held") > 0 ? OUTCOME_DIFFERENT
                                                                               : outcome;
}

static Outcome run_file_scan(Invocation *invocation)
{
    return run_scan(invocation, "/files/scans/{}");
}

static Outcome run_catalog_scan(Invocation *invocation)
{
    return run_scan(invocation, "/catalog/scans/{}");
}

static void print_confirmed(const json_t *answer)
{
    say(STYLE_PLAIN, "Differences that will now be published: %" JSON_INTEGER_FORMAT,
        member_integer(answer, "confirmed"));
}

static void print_accepted(const json_t *answer G_GNUC_UNUSED)
{
    say(STYLE_PLAIN, "Accepted the rows as they are");
}

static Outcome run_on_container(Invocation *invocation)
{
    json_auto_t *query = json_object();
    if (!read_container(invocation, query))
        return OUTCOME_ERROR;
    const Command *command = invocation->command;
    return ask_and_show(invocation, &(Call){command->method, command->path, .query = query},
                        command->print);
}

const Command *scan_commands(void)
{
    static const Command commands[] = {
        {"files scan", "", "Publish now the files that came or went with no metastore call",
         run_file_scan, "", "files scan", "POST", "/files/scans", print_file_scan},
        {"files confirm", "[DB[.TABLE]]", "Let other zones empty the tables that were emptied here",
         run_file_scan, "", "files confirm\nfiles confirm sales.orders", "POST", "/files/confirm",
         print_file_scan},
        {"files accept", "[DB[.TABLE]]", "Stop listing conflicts, once you have seen to their rows",
         run_on_container, "", "files accept sales.orders", "POST", "/files/accept",
         print_accepted},
        {"catalog scan", "", "Publish now what clients have written past the proxy",
         run_catalog_scan, "", "catalog scan", "POST", "/catalog/scans", print_catalog_scan},
        {"catalog confirm", "[DB[.TABLE]]",
         "Let other zones drop, or set back, what a scan holds back here", run_on_container, "",
         "catalog confirm\ncatalog confirm sales.orders", "POST", "/catalog/confirm",
         print_confirmed},
        {0},
    };
    return commands;
}
