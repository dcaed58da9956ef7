#include "host/files/pull.h"

#include "common/error.h"
#include "common/json.h"
#include "common/log.h"
#include "host/files/copier.h"
#include "host/files/folder.h"

#define OWN_FOLDER "_skep"
#define LEDGER_TITLE "skep ledger "
#define LEDGER_HEADING LEDGER_TITLE "1"

/* Past this many, rclone's filter costs more than listing the whole folder. */
enum { MAX_PARTS = 100 };

/* A ledger has a line for each file: its print, and one of these. */
enum { COMING = '?', SHARED = '=' };

typedef GHashTable Files;  /* A path to the print of it, its size and its time. */
typedef GHashTable Ledger; /* A print to COMING or SHARED. */
typedef GPtrArray Paths;   /* Borrowed from Files. */

typedef struct {
    char *root, *folder; /* As rclone spells them. */
    char *ledger_path;
    Files *files;
    Ledger *ledger;
    gboolean ledger_is_newer;
} Copy;

typedef struct {
    Pull *pull;
    Copy here, there;
    char *incoming;
    const json_t *parts; /* NULL for the whole folder. */
    Folder *scratch;
    gboolean is_partial; /* Some files were displaced, and left out. */
} Pulling;

static void copy_clear(const Copy *copy)
{
    g_free(copy->root);
    g_free(copy->folder);
    g_free(copy->ledger_path);
    g_hash_table_unref(copy->files);
    g_hash_table_unref(copy->ledger);
}

static void pulling_clear(Pulling *self)
{
    copy_clear(&self->here);
    copy_clear(&self->there);
    g_free(self->incoming);
    if (self->scratch != NULL)
        folder_remove(self->scratch, "", NULL);
    folder_free(self->scratch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pulling, pulling_clear)

static char *short_hash(const char *text)
{
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    hash[24] = '\0';
    return hash;
}

static int mark_of(const Copy *copy, const char *print)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(copy->ledger, print));
}

static gboolean run(const Pulling *self, const char *const *arguments, RcloneResult *result,
                    GError **error)
{
    return rclone_run(self->pull->settings, arguments, self->pull->stop, result, error);
}

static gboolean transfer(const Pulling *self, const char *const *arguments, GError **error)
{
    RcloneResult result = {0};
    return run(self, arguments, &result, error) &&
           (!result.found_nothing || FAIL(error, "%s has gone", arguments[1]));
}

/* ---- Reading ---- */

typedef struct {
    Files *files;
    gboolean is_garbled;
} Listing;

/* Stores keep times to different fractions of a second. */
static void take_file(void *argument, const char *line)
{
    Listing *listing = argument;
    json_auto_t *file = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
    const char *path = member_text(file, "Path");
    const char *spelt = member_text(file, "ModTime");
    g_autoptr(GDateTime) time = spelt != NULL ? g_date_time_new_from_iso8601(spelt, NULL) : NULL;
    if (path == NULL || time == NULL) {
        listing->is_garbled |= strstr(line, "\"Path\"") != NULL;
        return;
    }
    g_autofree char *traits =
        g_strdup_printf("%" JSON_INTEGER_FORMAT " %" G_GINT64_FORMAT " %s",
                        member_integer(file, "Size"), g_date_time_to_unix(time), path);
    if (strpbrk(path, "\r\n") == NULL)
        g_hash_table_insert(listing->files, g_strdup(path), short_hash(traits));
}

static gboolean list_files(const Pulling *self, const Copy *copy, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "lsjson", copy->folder, "--recursive", "--files-only",
                            "--no-mimetype", "--filter=- " OWN_FOLDER "/**", NULL);
    for (const char *const *pattern = copier_unfinished_patterns(); *pattern != NULL; pattern++) {
        g_autofree char *rule = g_strconcat("--filter=- ", *pattern, NULL);
        g_strv_builder_add(builder, rule);
    }
    g_autoptr(GRegex) special = g_regex_new("[\\\\*?\\[\\]{}]", 0, 0, NULL);
    for (gsize i = 0; i < json_array_size(self->parts); i++) {
        const char *part = json_string_value(json_array_get(self->parts, i));
        g_autofree char *literal = g_regex_replace(special, part, -1, 0, "\\\\\\0", 0, NULL);
        g_autofree char *rule = g_strconcat("--filter=+ ", literal, "/**", NULL);
        g_strv_builder_add(builder, rule);
    }
    if (self->parts != NULL)
        g_strv_builder_add(builder, "--filter=- **");
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    Listing listing = {copy->files, FALSE};
    RcloneResult result = {.take_output = take_file, .argument = &listing};
    return run(self, (const char *const *)arguments, &result, error) &&
           (!listing.is_garbled || FAIL(error, "rclone's listing cannot be read"));
}

static void take_mark(void *argument, const char *line)
{
    Copy *copy = argument;
    const char *mark = strchr(line, ' ');
    if (g_str_has_prefix(line, LEDGER_TITLE))
        copy->ledger_is_newer = !g_str_equal(line, LEDGER_HEADING);
    else if (mark != NULL && (mark[1] == COMING || mark[1] == SHARED))
        g_hash_table_insert(copy->ledger, g_strndup(line, mark - line), GINT_TO_POINTER(mark[1]));
}

static gboolean read_ledger(const Pulling *self, Copy *copy, GError **error)
{
    RcloneResult result = {.take_output = take_mark, .argument = copy};
    return run(self, (const char *[]){"cat", copy->ledger_path, NULL}, &result, error) &&
           (!copy->ledger_is_newer ||
            FAIL(error, "a ledger in " OWN_FOLDER
                        " has a newer format than this release reads. Upgrade Skep"));
}

static char *digest_of(Files *files)
{
    g_autoptr(GList) prints = g_list_sort(g_hash_table_get_values(files), (GCompareFunc)strcmp);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const GList *print = prints; print != NULL; print = print->next)
        g_checksum_update(sum, print->data, -1);
    return g_strdup(g_checksum_get_string(sum));
}

/* ---- Deciding ---- */

static gboolean was_shared(const Pulling *self, const char *print)
{
    return mark_of(&self->here, print) == SHARED || mark_of(&self->there, print) != 0;
}

static void set_mark(const Pulling *self, const char *print, int mark)
{
    g_hash_table_insert(self->here.ledger, g_strdup(print), GINT_TO_POINTER(mark));
}

/* A file is replaced only if the other zone had that very one, and so has written over it. */
static Paths *choose_new(const Pulling *self)
{
    Paths *paths = g_ptr_array_new();
    GHashTableIter each;
    gpointer path = NULL;
    gpointer print = NULL;
    for (g_hash_table_iter_init(&each, self->there.files);
         g_hash_table_iter_next(&each, &path, &print);) {
        const char *own = g_hash_table_lookup(self->here.files, path);
        /* A new object's files may be those of one that was dropped, with their old times. */
        gboolean is_due = own == NULL && member_flag(self->pull->request, "isNew");
        if (!is_due && (g_strcmp0(own, print) == 0 || was_shared(self, print))) {
            set_mark(self, print, SHARED);
        } else if (own == NULL || was_shared(self, own)) {
            set_mark(self, print, COMING);
            g_ptr_array_add(paths, path);
        } else {
            log_warning("%s/%s was written both here and in zone %s. Each keeps its own",
                        self->here.folder, (const char *)path,
                        member_text(self->pull->request, "zone"));
        }
    }
    return paths;
}

/* A folder with no files at all may have been moved, or not be mounted. */
static Paths *choose_deleted(const Pulling *self, Ledger *before_listing)
{
    Paths *paths = g_ptr_array_new();
    GHashTableIter each;
    gpointer path = NULL;
    gpointer print = NULL;
    for (g_hash_table_iter_init(&each, self->here.files);
         g_hash_table_size(self->there.files) > 0 &&
         g_hash_table_iter_next(&each, &path, &print);) {
        gboolean was_there = mark_of(&self->here, print) == SHARED ||
                             GPOINTER_TO_INT(g_hash_table_lookup(before_listing, print)) == SHARED;
        if (was_there && !g_hash_table_contains(self->there.files, path))
            g_ptr_array_add(paths, path);
    }
    return paths;
}

/* `parts` is a set of those that Pull.find_displaced gives. */
static gboolean is_within(GHashTable *parts, const char *path)
{
    g_autofree char *above = g_strconcat("/", path, NULL);
    for (char *slash = NULL; (slash = strrchr(above, '/')) != NULL;) {
        *slash = '\0';
        if (g_hash_table_contains(parts, above))
            return TRUE;
    }
    return FALSE;
}

static Paths *take_displaced(Paths *paths, const json_t *displaced)
{
    g_autoptr(GHashTable) parts = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < json_array_size(displaced); i++)
        g_hash_table_add(parts, (char *)json_string_value(json_array_get(displaced, i)));
    Paths *taken = g_ptr_array_new();
    for (guint i = paths->len; i-- > 0;)
        if (is_within(parts, paths->pdata[i]))
            g_ptr_array_add(taken, g_ptr_array_remove_index_fast(paths, i));
    return taken;
}

static void unmark(const Pulling *self, Files *files, const Paths *paths)
{
    for (guint i = 0; i < paths->len; i++)
        g_hash_table_remove(self->here.ledger, g_hash_table_lookup(files, paths->pdata[i]));
}

/* ---- Writing ---- */

/* Gives the file's path. */
static char *write_scratch(const Pulling *self, const char *name, const GString *text,
                           GError **error)
{
    return folder_write(self->scratch, name, (skep_bytes){text->str, text->len}, error)
               ? g_build_filename(self->scratch->path, name, NULL)
               : NULL;
}

static char *write_list(const Pulling *self, const Paths *paths, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)paths->pdata[i]);
    return write_scratch(self, "list", text, error);
}

static void add_prints(GHashTable *prints, Files *files)
{
    g_autoptr(GList) all = g_hash_table_get_values(files);
    for (const GList *print = all; print != NULL; print = print->next)
        g_hash_table_add(prints, print->data);
}

/* After a whole listing it forgets the files that neither zone has any more. */
static gboolean write_ledger(const Pulling *self, gboolean have_come, GError **error)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) offered = g_hash_table_new(g_str_hash, g_str_equal);
    add_prints(present, self->here.files);
    add_prints(offered, self->there.files);
    g_autoptr(GString) text = g_string_new(LEDGER_HEADING "\n");
    GHashTableIter each;
    gpointer print = NULL;
    gpointer mark = NULL;
    for (g_hash_table_iter_init(&each, self->here.ledger);
         g_hash_table_iter_next(&each, &print, &mark);) {
        gboolean is_offered = g_hash_table_contains(offered, print);
        if (is_offered || self->parts != NULL || g_hash_table_contains(present, print))
            g_string_append_printf(text, "%s %c\n", (const char *)print,
                                   is_offered && have_come ? SHARED : GPOINTER_TO_INT(mark));
    }
    g_autofree char *file = write_scratch(self, "ledger", text, error);
    return file != NULL && transfer(self,
                                    (const char *[]){"copyto", file, self->here.ledger_path,
                                                     "--no-check-dest", NULL},
                                    error);
}

static void count_line(void *count, const char *line G_GNUC_UNUSED)
{
    ++*(guint *)count;
}

/* rclone passes over a named file that is away. Marked as shared, it would look deleted here. */
static gboolean check_all_came(const Pulling *self, const Paths *paths, const char *list,
                               GError **error)
{
    guint came = 0;
    RcloneResult result = {.take_output = count_line, .argument = &came};
    return run(self,
               (const char *[]){"lsf", self->incoming, "--recursive", "--files-only",
                                "--files-from-raw", list, NULL},
               &result, error) &&
           (came == paths->len ||
            FAIL(error, "a file of %s went away before it was copied", self->there.folder));
}

/* To another folder first, so that no reader and no zone sees a part of a file. */
static gboolean stage(const Pulling *self, const Paths *paths, GError **error)
{
    g_autofree char *list = write_list(self, paths, error);
    return list != NULL &&
           transfer(self,
                    (const char *[]){"copy", self->there.folder, self->incoming, "--files-from-raw",
                                     list, "--no-traverse", NULL},
                    error) &&
           check_all_came(self, paths, list, error);
}

static gboolean unstage(const Pulling *self, const Paths *paths, GError **error)
{
    unmark(self, self->there.files, paths);
    g_autofree char *list = write_list(self, paths, error);
    return list != NULL && run(self,
                               (const char *[]){"delete", self->incoming, "--files-from-raw", list,
                                                "--rmdirs", NULL},
                               NULL, error);
}

static gboolean land(const Pulling *self, const Paths *paths, GError **error)
{
    g_autofree char *list = write_list(self, paths, error);
    return list != NULL && write_ledger(self, FALSE, error) &&
           transfer(self,
                    (const char *[]){"move", self->incoming, self->here.folder, "--files-from-raw",
                                     list, "--no-traverse", "--delete-empty-src-dirs", NULL},
                    error);
}

/* A file that was taken away there and put back here looks the same, so none is destroyed. */
static gboolean discard(const Pulling *self, const Paths *paths, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *day = g_date_time_format(now, "%F");
    g_autofree char *trash = g_build_path("/", self->here.root, OWN_FOLDER, "trash", day,
                                          member_text(self->pull->request, "path"), NULL);
    g_autofree char *list = write_list(self, paths, error);
    unmark(self, self->here.files, paths);
    return list != NULL &&
           transfer(self,
                    (const char *[]){"move", self->here.folder, trash, "--files-from-raw", list,
                                     "--no-traverse", NULL},
                    error);
}

static gboolean leave_out_displaced(Pulling *self, Paths *added, Paths *deleted, GError **error)
{
    json_auto_t *displaced = self->pull->find_displaced(self->pull->context, error);
    if (displaced == NULL)
        return FALSE;
    g_autoptr(GPtrArray) unwanted = take_displaced(added, displaced);
    g_autoptr(GPtrArray) spared = take_displaced(deleted, displaced);
    self->is_partial = unwanted->len + spared->len > 0;
    return unwanted->len == 0 || unstage(self, unwanted, error);
}

/* A copy fails when its files are dropped under it, which matters only if others are left. */
static gboolean update_folder(Pulling *self, Paths *added, Paths *deleted, GError **error)
{
    g_autoptr(GError) problem = NULL;
    gboolean is_staged = added->len == 0 || stage(self, added, &problem);
    if (!leave_out_displaced(self, added, deleted, error))
        return FALSE;
    if (!is_staged && added->len > 0)
        return FAIL(error, "%s", problem->message);
    return (added->len == 0 || land(self, added, error)) &&
           (deleted->len == 0 || discard(self, deleted, error));
}

static gboolean locate(Copy *copy, const json_t *request, const char *zone, const char *partner,
                       GError **error)
{
    const char *path = member_text(request, "path");
    copy->root = rclone_path(
        member_text(json_object_get(json_object_get(request, "rule"), "roots"), zone), error);
    if (copy->root == NULL)
        return FALSE;
    g_autofree char *name = short_hash(path);
    copy->folder = g_build_path("/", copy->root, path, NULL);
    copy->ledger_path = g_build_path("/", copy->root, OWN_FOLDER, "ledgers", partner, name, NULL);
    return TRUE;
}

static Copy copy_new(void)
{
    return (Copy){.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                  .ledger = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static gboolean reconcile(Pulling *self, Ledger *before_listing, GError **error)
{
    g_autofree char *scratch = g_dir_make_tmp("skep-pull-XXXXXX", error);
    if (scratch == NULL)
        return FALSE;
    self->scratch = folder_new(scratch, NULL);
    g_autofree char *name = short_hash(self->here.folder);
    self->incoming = g_build_path("/", self->here.root, OWN_FOLDER, "incoming", name, NULL);
    if (!list_files(self, &self->here, error) || !read_ledger(self, &self->here, error) ||
        !read_ledger(self, &self->there, error))
        return FALSE;
    g_autoptr(GPtrArray) deleted =
        before_listing != NULL ? choose_deleted(self, before_listing) : g_ptr_array_new();
    g_autoptr(GPtrArray) added = choose_new(self);
    return (added->len + deleted->len == 0 || update_folder(self, added, deleted, error)) &&
           write_ledger(self, TRUE, error);
}

gboolean pull_files(Pull *pull, GError **error)
{
    const json_t *parts = json_object_get(pull->request, "within");
    const char *partner = member_text(pull->request, "zone");
    g_auto(Pulling) self = {pull, copy_new(), copy_new(),
                            .parts = json_array_size(parts) <= MAX_PARTS ? parts : NULL};
    if (!locate(&self.here, pull->request, pull->zone, partner, error) ||
        !locate(&self.there, pull->request, partner, pull->zone, error))
        return FALSE;
    /* A file that arrives there after the listing must not look like one that was deleted. */
    gboolean mirrors =
        !member_flag(pull->request, "isNew") &&
        g_strcmp0(member_text(json_object_get(pull->request, "rule"), "files"), "mirror") == 0;
    g_autoptr(GHashTable) before_listing =
        mirrors ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    Copy earlier = {.ledger_path = self.there.ledger_path, .ledger = before_listing};
    if ((mirrors && !read_ledger(&self, &earlier, error)) || !list_files(&self, &self.there, error))
        return FALSE;
    g_autofree char *listed = digest_of(self.there.files);
    g_autofree char *digest =
        self.parts == NULL ? g_strconcat(listed, mirrors ? " mirror" : "", NULL) : NULL;
    gboolean is_known = !member_flag(pull->request, "isNew") && digest != NULL &&
                        g_strcmp0(digest, pull->digest) == 0;
    if (!is_known && g_hash_table_size(self.there.files) > 0 &&
        !reconcile(&self, before_listing, error))
        return FALSE;
    g_free(pull->digest);
    pull->digest = self.is_partial ? NULL : g_steal_pointer(&digest);
    return TRUE;
}
