/* Usage: pull-once SETTINGS_FILE ZONE REQUEST. One pull, for the tests that have an S3 server. */
#include <stdlib.h>

#include "host/files/pull.h"

static json_t *find_none(void *context G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return json_array();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = settings_load(argv[1], &error);
    json_auto_t *request = json_loads(argv[3], 0, NULL);
    Pull pull = {settings, NULL, argv[2], request, .find_displaced = find_none};
    gboolean is_pulled = settings != NULL && pull_files(&pull, &error);
    g_free(pull.digest);
    if (!is_pulled)
        g_printerr("%s\n", error->message);
    return is_pulled ? EXIT_SUCCESS : EXIT_FAILURE;
}
