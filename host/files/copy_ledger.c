/* Reads and writes the record of the files that two zones share. */
#include "host/files/copy_ledger.h"

#include <string.h>

#include "common/error.h"

#define TITLE "skep ledger "
#define HEADING TITLE "1"

typedef struct {
    CopyLedger *ledger;
    gboolean is_newer;
} Reading;

static void take_line(void *argument, const char *line)
{
    Reading *reading = argument;
    int mark = line[0] != '\0' && line[1] == ' ' ? line[0] : MARK_NONE;
    if (g_str_has_prefix(line, TITLE))
        reading->is_newer = !g_str_equal(line, HEADING);
    else if (mark == MARK_COMING || mark == MARK_HAD || mark == MARK_SHARED || mark == MARK_RENEWED)
        g_hash_table_insert(reading->ledger, g_strdup(line + 2), GINT_TO_POINTER(mark));
}

CopyLedger *copy_ledger_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

CopyLedger *copy_ledger_read(const Access *access, const char *path, GError **error)
{
    g_autoptr(CopyLedger) ledger = copy_ledger_new();
    Reading reading = {ledger, FALSE};
    RcloneResult result = {.take_output = take_line, .argument = &reading};
    gboolean is_read = access_run(access, (const char *[]){"cat", path, NULL}, &result, error) &&
                       (!reading.is_newer ||
                        FAIL(error, "a ledger in " OWN_FOLDER
                                    " has a newer format than this release reads. Upgrade Skep"));
    return is_read ? g_steal_pointer(&ledger) : NULL;
}

gboolean copy_ledger_write(CopyLedger *ledger, Access *access, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(HEADING "\n");
    GHashTableIter each;
    gpointer marked = NULL;
    gpointer mark = NULL;
    for (g_hash_table_iter_init(&each, ledger); g_hash_table_iter_next(&each, &marked, &mark);) {
        if (strpbrk(marked, "\r\n") == NULL)
            g_string_append_printf(text, "%c %s\n", GPOINTER_TO_INT(mark), (const char *)marked);
    }
    if (path[0] == '/') { /* rclone writes in place, and the other zone may be reading. */
        g_autoptr(Folder) top = folder_new("/", NULL);
        return folder_write(top, path, (skep_bytes){text->str, text->len}, error);
    }
    g_autofree char *file = access_write_scratch(access, text, error);
    return file != NULL &&
           access_transfer(access, (const char *[]){"copyto", file, path, "--no-check-dest", NULL},
                           error);
}

Mark copy_ledger_mark(CopyLedger *ledger, const char *print)
{
    return (Mark)GPOINTER_TO_INT(g_hash_table_lookup(ledger, print));
}

void copy_ledger_set(CopyLedger *ledger, const char *print, Mark mark)
{
    if (mark == MARK_NONE)
        g_hash_table_remove(ledger, print);
    else
        g_hash_table_insert(ledger, g_strdup(print), GINT_TO_POINTER(mark));
}

void copy_ledger_renew(CopyLedger *ledger, const char *part)
{
    g_hash_table_insert(ledger, g_strconcat(part, "/", NULL), GINT_TO_POINTER(MARK_RENEWED));
}

gboolean copy_ledger_renews(CopyLedger *ledger, const char *file)
{
    g_autofree char *above = g_strconcat("/", file, NULL);
    for (char *slash = NULL; (slash = strrchr(above, '/')) != NULL;) {
        slash[1] = '\0';
        if (copy_ledger_mark(ledger, above) == MARK_RENEWED)
            return TRUE;
        slash[0] = '\0';
    }
    return FALSE;
}

static gboolean has_print(Listing *files, const char *print)
{
    return g_strcmp0(g_hash_table_lookup(files, print_path(print)), print) == 0;
}

void copy_ledger_prune(CopyLedger *ledger, Listing *here, Listing *there)
{
    GHashTableIter each;
    gpointer marked = NULL;
    for (g_hash_table_iter_init(&each, ledger); g_hash_table_iter_next(&each, &marked, NULL);) {
        if (!has_print(here, marked) && !has_print(there, marked))
            g_hash_table_iter_remove(&each);
    }
}
