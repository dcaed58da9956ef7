/*
 * Sums a digest for each folder as a large listing streams by, and compares it with the sum that
 * is stored with its index. So its memory follows the number of folders, and not that of the files.
 */
#include "file_scan/survey.h"

#include <string.h>

#include "files/file_index.h"
#include "files/file_names.h"

enum {
    /* A folder is listed whole if it has this many branches with tables, or so many tables. */
    MANY_BRANCHES = 4,
    MANY_FOLDERS = 200,
    FILES_PER_LISTING = 500, /* Starting a listing costs about as much as listing so many. */
    FAILURES_OF_OUTAGE = 8,  /* After so many in a row, the store is taken to be away. */
};

typedef struct {
    const Key *key;
    const char *path;
    guint64 listed, indexed; /* Digests. */
    guint64 bytes;
    gboolean is_listed, is_indexed, needs_care;
} Tally;

/* The folders under one root. */
typedef struct {
    Survey *survey;
    GHashTable *by_path; /* Of Tally. */
    guint failures;
} Root;

/* One listing under way. */
typedef struct {
    const Root *root;
    GString *path; /* Begins with what is listed. */
    gsize top;
    guint64 own, foreign; /* Entries within the folders, and others. */
} Pass;

/* So each folder is followed at once by all that lie within it. */
static int rank_of(char letter)
{
    return letter == '/' ? 1 : letter == '\0' ? 0 : (guchar)letter + 1;
}

static int compare_tallies(gconstpointer a, gconstpointer b)
{
    const char *left = ((const Tally *)a)->path;
    const char *right = ((const Tally *)b)->path;
    for (; *left == *right && *left != '\0'; left++)
        right++;
    return rank_of(*left) - rank_of(*right);
}

/* The innermost folder that holds `pass->path`, or is it. `*name` is then the rest. */
static Tally *find_owner(const Pass *pass, const char **name)
{
    char *path = pass->path->str;
    for (gsize end = pass->path->len; end >= pass->top; end--) {
        char letter = path[end];
        if (letter != '/' && letter != '\0')
            continue;
        path[end] = '\0';
        Tally *tally = g_hash_table_lookup(pass->root->by_path, path);
        path[end] = letter;
        *name = path + end + (letter == '/');
        if (tally != NULL)
            return tally;
    }
    return NULL;
}

static void take_file(void *argument, const skep_file *file)
{
    Pass *pass = argument;
    g_string_truncate(pass->path, pass->top);
    if (file->name != NULL && file->name[0] != '\0')
        g_string_append(g_string_append_c(pass->path, '/'), file->name);
    const char *name = NULL;
    Tally *tally = find_owner(pass, &name);
    *(tally != NULL ? &pass->own : &pass->foreign) += 1;
    if (tally == NULL || file->is_folder || file_is_ignored(name))
        return;
    tally->listed += file_stamp(name, file->bytes, file->version ?: "");
    tally->bytes += file->bytes;
}

static gboolean list_whole(Root *root, Tally *tallies, guint count, const char *top, guint branches)
{
    const Mirror *mirror = root->survey->mirror;
    g_autofree char *location = mirror_locate_here(mirror, top);
    g_autoptr(GString) path = g_string_new(top);
    Pass pass = {root, path, path->len, 0, 0};
    gboolean is_there = FALSE;
    gboolean is_listed =
        storage_list(mirror->host->storage, location, take_file, &pass, &is_there, NULL);
    root->survey->listings++;
    root->failures = is_listed ? 0 : root->failures + 1;
    if (pass.foreign > pass.own + (guint64)branches * FILES_PER_LISTING)
        g_hash_table_add(root->survey->sparse, g_strdup(top));
    for (guint i = 0; i < count; i++) {
        tallies[i].is_listed = is_listed;
        if (!is_listed)
            tallies[i].listed = tallies[i].bytes = 0;
    }
    return is_listed;
}

static gboolean ends_segment(char letter)
{
    return letter == '/' || letter == '\0';
}

/* The length of the innermost path that holds both, or is one of them. */
static gsize common_length(const char *a, const char *b)
{
    gsize length = 0;
    for (gsize i = 0;; i++) {
        if (ends_segment(a[i]) && ends_segment(b[i]))
            length = i;
        if (a[i] != b[i] || a[i] == '\0')
            return length;
    }
}

/* How many, from the first on, share the segment that follows the first `top` letters. */
static guint count_branch(const Tally *tallies, guint count, gsize top)
{
    const char *first = tallies[0].path;
    gsize length = top + 1 + strcspn(first + top + 1, "/");
    guint size = 1;
    while (size < count && strncmp(tallies[size].path, first, length) == 0 &&
           ends_segment(tallies[size].path[length]))
        size++;
    return size;
}

static void list_folders(Root *root, Tally *tallies, guint count)
{
    if (root->failures >= FAILURES_OF_OUTAGE)
        return;
    gsize length = common_length(tallies[0].path, tallies[count - 1].path);
    g_autofree char *top = g_strndup(tallies[0].path, length);
    if (tallies[0].path[length] == '\0') {
        list_whole(root, tallies, count, top, 1);
        return;
    }
    guint branches = 0;
    for (guint i = 0; i < count; i += count_branch(tallies + i, count - i, length))
        branches++;
    if ((branches >= MANY_BRANCHES || count >= MANY_FOLDERS) &&
        !g_hash_table_contains(root->survey->sparse, top) &&
        list_whole(root, tallies, count, top, branches))
        return;
    for (guint i = 0, size = 0; i < count; i += size) {
        size = count_branch(tallies + i, count - i, length);
        list_folders(root, tallies + i, size);
    }
}

static void take_summary(void *root, const char *path, IndexSummary summary)
{
    Tally *tally = g_hash_table_lookup(((Root *)root)->by_path, path);
    if (tally != NULL) {
        tally->is_indexed = TRUE;
        tally->needs_care = summary.is_unsettled;
        tally->indexed = summary.stamps;
    }
}

static void judge(Survey *survey, const Tally *tally)
{
    const Mirror *mirror = survey->mirror;
    if (tally->is_indexed
            ? tally->is_listed && !tally->needs_care && tally->listed == tally->indexed
            : !ruleset_may_write(mirror->rules, mirror->host->zone, tally->key->database,
                                 tally->key->table))
        return;
    Suspect *suspect = suspect_new(tally->key, tally->path);
    suspect->digest = tally->listed;
    suspect->bytes = tally->bytes;
    suspect->is_unindexed = tally->is_listed && !tally->is_indexed;
    g_ptr_array_add(survey->suspects, suspect);
}

/* The indexes are read last, as a write's files come to the storage first. */
static gboolean survey_root(Survey *survey, Tally *tallies, guint count, GError **error)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = count; i-- > 0;) /* Of two objects with one folder, the first stands for it. */
        g_hash_table_insert(by_path, (char *)tallies[i].path, &tallies[i]);
    Root root = {survey, by_path, 0};
    list_folders(&root, tallies, count);
    g_autofree char *top =
        g_strndup(tallies[0].path, common_length(tallies[0].path, tallies[count - 1].path));
    if (!file_indexes_summarize_within(survey->mirror, top, take_summary, &root, error))
        return FALSE;
    for (guint i = 0; i < count; i++) {
        if (i == 0 || !g_str_equal(tallies[i - 1].path, tallies[i].path))
            judge(survey, &tallies[i]);
    }
    return TRUE;
}

gboolean survey_run(Survey *survey, GError **error)
{
    g_autoptr(GArray) array =
        g_array_sized_new(FALSE, FALSE, sizeof(Tally), (guint)g_tree_nnodes(survey->paths));
    FOR_EACH_NODE (node, survey->paths)
        g_array_append_vals(array, &(Tally){g_tree_node_key(node), .path = g_tree_node_value(node)},
                            1);
    g_array_sort(array, compare_tallies);
    Tally *tallies = (Tally *)(void *)array->data;
    for (guint i = 0, size = 0; i < array->len; i += size) {
        size = count_branch(tallies + i, array->len - i, strlen("skep:/"));
        if (!survey_root(survey, tallies + i, size, error))
            return FALSE;
    }
    return TRUE;
}
