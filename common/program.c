/* Parses the command line of skepd and skep-proxy, and loads their settings. */
#include "common/program.h"

#include <locale.h>
#include <malloc.h>
#include <signal.h>

#include "common/error.h"
#include "common/log.h"

static gboolean parse_options(int argc, char **argv, const char *summary,
                              const GOptionEntry *options, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("--config FILE");
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return FALSE;
    return argc == 1 || FAIL(error, "Unexpected argument %s", argv[1]);
}

/* Once it has freed a large block, glibc would let each thread's heap keep twice as much unused. */
static void return_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
}

Settings *program_start(int argc, char **argv, const char *name, const char *summary)
{
    (void)setlocale(LC_CTYPE, "");
    (void)signal(SIGPIPE, SIG_IGN);
    return_freed_memory();
    g_autofree char *path = NULL;
    gboolean version = FALSE;
    const GOptionEntry options[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &path, "This zone's live-hive-site.xml", "FILE"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Show the version", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GError) error = NULL;
    if (!parse_options(argc, argv, summary, options, &error) || (path == NULL && !version)) {
        g_printerr("%s: %s. See %s --help.\n", name,
                   error ? error->message : "--config FILE is required", name);
        exit(EXIT_BAD_SETTING);
    }
    if (version) {
        g_print("%s %s\n", name, SKEP_RELEASE);
        exit(EXIT_SUCCESS);
    }
    Settings *settings = settings_load(path, &error);
    if (settings == NULL || !log_configure(settings, &error)) {
        log_error("%s", error->message);
        exit(EXIT_BAD_SETTING);
    }
    return settings;
}
