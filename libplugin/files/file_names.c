/* Knows how Hive, Spark, Hadoop, Delta and Hudi name their files. */
#include "files/file_names.h"

#include <string.h>

#define COPY "_copy_"
#define DELTA_LOG "_delta_log"
#define HUDI_TIMELINE ".hoodie"

enum { RANK_INTENT, RANK_DATA, RANK_INNER_COMMIT, RANK_COMMIT, RANK_POINTER };

static const char *const IGNORED_STARTS[] = {JOB_FOLDER,       ".hive-staging",
                                             ".spark-staging", "_tmp.",
                                             "_task_tmp.",     "-tmp.",
                                             "_SCRATCH",       "__magic",
                                             ".distcp.tmp",    "_impala_insert_staging",
                                             ".trino-staging", NULL};
static const char *const IGNORED_NAMES[] = {"_skep",      "_skep_parking", ".temp",  ".tmp",
                                            ".heartbeat", ".locks",        ".Trash", NULL};
static const char *const IGNORED_ENDS[] = {"._COPYING_", "_$folder$", NULL};
static const char *const HUDI_COMMITS[] = {".commit", ".deltacommit", ".replacecommit", NULL};
static const char *const HUDI_INTENTS[] = {".requested", ".inflight", NULL};

static gboolean fits_any(const char *text, const char *const *parts,
                         gboolean (*fits)(const char *, const char *))
{
    for (; *parts != NULL; parts++) {
        if (fits(text, *parts))
            return TRUE;
    }
    return FALSE;
}

const char *file_last_segment(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash != NULL ? slash + 1 : name;
}

/* Hive reads a partition's folder, such as _day=1, whatever it begins with. */
static gboolean is_hidden(const char *segment)
{
    return (segment[0] == '_' || segment[0] == '.') && strchr(segment, '=') == NULL;
}

static gboolean is_ignored(const char *segment)
{
    return (strchr(segment, '=') == NULL && fits_any(segment, IGNORED_STARTS, g_str_has_prefix)) ||
           g_strv_contains(IGNORED_NAMES, segment) ||
           fits_any(segment, IGNORED_ENDS, g_str_has_suffix) ||
           (segment[0] == '.' && g_str_has_suffix(segment, ".crc")) ||
           (is_hidden(segment) &&
            (g_str_has_suffix(segment, ".tmp") || strstr(segment, ".inprogress") != NULL));
}

static gboolean is_history_folder(const char *segment)
{
    return g_str_equal(segment, DELTA_LOG) || g_str_equal(segment, HUDI_TIMELINE);
}

static gboolean has_segment(const char *name, gboolean (*fits)(const char *segment))
{
    g_autofree char *copy = g_strdup(name);
    char *rest = NULL;
    for (char *each = strtok_r(copy, "/", &rest); each != NULL; each = strtok_r(NULL, "/", &rest)) {
        if (fits(each))
            return TRUE;
    }
    return FALSE;
}

/* Rust's object_store, which deltalake uses, writes NAME#1 and then links it. */
static gboolean is_staged_upload(const char *name)
{
    const char *mark = strrchr(name, '#');
    return mark != NULL && mark[1] != '\0' && mark[1 + strspn(mark + 1, G_CSET_DIGITS)] == '\0' &&
           (strstr(name, ".parquet#") != NULL || file_is_of_history(name));
}

gboolean file_is_ignored(const char *name)
{
    return has_segment(name, is_ignored) || is_staged_upload(name);
}

gboolean file_has_rows(const char *name)
{
    return !has_segment(name, is_hidden);
}

gboolean file_name_is_generic(const char *name)
{
    g_autofree char *original = file_copy_name(name, 0);
    const char *base = file_last_segment(original);
    if (g_str_has_prefix(base, "part-"))
        base += strspn(base + strlen("part"), "-mr") + strlen("part");
    gsize length = strspn(base, G_CSET_DIGITS "_");
    return length > 0 && (base[length] == '\0' || base[length] == '.');
}

char *file_copy_name(const char *name, guint number)
{
    const char *base = file_last_segment(name);
    const char *extension = base + strcspn(base, ".");
    const char *end = extension;
    for (const char *copy = NULL; (copy = g_strrstr_len(base, end - base, COPY)) != NULL;) {
        const char *digits = copy + strlen(COPY);
        if (digits == end || digits + strspn(digits, G_CSET_DIGITS) < end)
            break;
        end = copy;
    }
    int kept = (int)(end - name);
    return number == 0 ? g_strdup_printf("%.*s%s", kept, name, extension)
                       : g_strdup_printf("%.*s" COPY "%u%s", kept, name, number, extension);
}

char *file_free_name(const char *name, NameTest is_taken, const void *argument)
{
    char *choice = g_strdup(name);
    for (guint number = 1; is_taken(argument, choice); number++) {
        g_free(choice);
        choice = file_copy_name(name, number);
    }
    return choice;
}

char *file_checksum_name(const char *name)
{
    const char *base = file_last_segment(name);
    return g_strdup_printf("%.*s.%s.crc", (int)(base - name), name, base);
}

gboolean file_is_of_history(const char *name)
{
    return has_segment(name, is_history_folder);
}

static gboolean is_in_delta_log(const char *name)
{
    return strstr(name, DELTA_LOG "/") + strlen(DELTA_LOG "/") == file_last_segment(name);
}

gboolean file_is_delta_commit(const char *name)
{
    const char *base = file_last_segment(name);
    return strstr(name, DELTA_LOG "/") != NULL && is_in_delta_log(name) &&
           g_str_equal(base + strspn(base, G_CSET_DIGITS), ".json");
}

gboolean file_is_commit(const char *name)
{
    return file_is_delta_commit(name) ||
           (file_is_of_history(name) && fits_any(name, HUDI_COMMITS, g_str_has_suffix));
}

int file_landing_rank(const char *name)
{
    if (!file_is_of_history(name))
        return RANK_DATA;
    if (g_str_has_suffix(name, "/_last_checkpoint"))
        return RANK_POINTER;
    if (strstr(name, DELTA_LOG "/") != NULL) /* A checkpoint shows its version, as a commit does. */
        return is_in_delta_log(name) ? RANK_COMMIT : RANK_DATA;
    if (file_is_commit(name))
        return strstr(name, HUDI_TIMELINE "/metadata/") != NULL ? RANK_INNER_COMMIT : RANK_COMMIT;
    return fits_any(name, HUDI_INTENTS, g_str_has_suffix) ? RANK_INTENT : RANK_DATA;
}

gboolean file_lands_alone(const char *name)
{
    return file_landing_rank(name) > RANK_DATA;
}
