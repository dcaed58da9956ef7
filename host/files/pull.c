#include "host/files/pull.h"

#include "common/error.h"
#include "common/json.h"
#include "common/log.h"
#include "host/files/copy_ledger.h"
#include "host/files/guard.h"
#include "host/files/landing.h"

/* Past this many, rclone's filter costs more than listing the whole folder. */
enum { MAX_PARTS = 100 };

/* One zone's copy of the folder. */
typedef struct {
    char *root, *folder; /* As rclone spells them. */
    char *ledger_path;
    Listing *files;
    CopyLedger *ledger;
} Copy;

typedef struct {
    Pull *pull;
    Access access;
    Copy here, there;
    const json_t *parts;        /* Those that are listed, or NULL for the whole folder. */
    CopyLedger *before_listing; /* The other zone's, if its deletions are mirrored; or NULL. */
    Paths *added, *replaced, *deleted;
    Landing landing;
    gboolean is_partial; /* Some files were left out. */
} Pulling;

static void copy_clear(Copy *copy)
{
    g_free(copy->root);
    g_free(copy->folder);
    g_free(copy->ledger_path);
    g_clear_pointer(&copy->files, g_hash_table_unref);
    g_clear_pointer(&copy->ledger, g_hash_table_unref);
}

static void pulling_clear(Pulling *self)
{
    copy_clear(&self->here);
    copy_clear(&self->there);
    g_clear_pointer(&self->before_listing, g_hash_table_unref);
    g_ptr_array_unref(self->added);
    g_ptr_array_unref(self->replaced);
    g_ptr_array_unref(self->deleted);
    landing_clear(&self->landing);
    access_clear(&self->access);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pulling, pulling_clear)

static gboolean locate(const Pull *pull, Copy *copy, const char *zone, const char *partner,
                       GError **error)
{
    const char *path = member_text(pull->request, "path");
    copy->root = rclone_path(
        member_text(json_object_get(json_object_get(pull->request, "rule"), "roots"), zone), error);
    if (copy->root == NULL)
        return FALSE;
    g_autofree char *name = short_hash(path);
    copy->folder = g_build_path("/", copy->root, path, NULL);
    copy->ledger_path = g_build_path("/", copy->root, OWN_FOLDER, "ledgers", partner, name, NULL);
    return guard_check_folder(pull->settings, copy->folder, error);
}

static gboolean list_files(const Pulling *self, Copy *copy, GError **error)
{
    copy->files = listing_read(&self->access, copy->folder, self->parts, error);
    return copy->files != NULL;
}

static gboolean read_ledger(const Pulling *self, const Copy *copy, CopyLedger **ledger,
                            GError **error)
{
    *ledger = copy_ledger_read(&self->access, copy->ledger_path, error);
    return *ledger != NULL;
}

static gboolean write_ledger(Pulling *self, GError **error)
{
    return copy_ledger_write(self->here.ledger, &self->access, self->here.ledger_path, error);
}

static void set_marks(const Pulling *self, Listing *files, const Paths *paths, Mark mark)
{
    for (guint i = 0; i < paths->len; i++)
        copy_ledger_set(self->here.ledger, g_hash_table_lookup(files, paths->pdata[i]), mark);
}

/* ---- Deciding ---- */

static GHashTable *set_of_parts(const json_t *parts)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < json_array_size(parts); i++)
        g_hash_table_add(set, (char *)json_string_value(json_array_get(parts, i)));
    return set;
}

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

/* The parts whose objects the change makes. */
static GHashTable *find_new_parts(const json_t *request)
{
    if (!member_flag(request, "isNew"))
        return set_of_parts(NULL);
    const json_t *within = json_object_get(request, "within");
    GHashTable *parts = set_of_parts(within);
    if (within == NULL)
        g_hash_table_add(parts, (char *)"");
    return parts;
}

static gboolean was_shared(const Pulling *self, CopyLedger *theirs, const char *print)
{
    return copy_ledger_mark(self->here.ledger, print) == MARK_SHARED ||
           copy_ledger_mark(theirs, print) == MARK_SHARED;
}

static void warn_of_clash(const Pulling *self, const char *path)
{
    log_warning("%s/%s was written both here and in zone %s. Each keeps its own", self->here.folder,
                path, member_text(self->pull->request, "zone"));
}

/* A file is replaced only if the other zone had that very one, and so has written over it. */
static void choose_new(const Pulling *self)
{
    g_autoptr(GHashTable) new_parts = find_new_parts(self->pull->request);
    GHashTableIter each;
    gpointer path = NULL;
    gpointer print = NULL;
    for (g_hash_table_iter_init(&each, self->there.files);
         g_hash_table_iter_next(&each, &path, &print);) {
        const char *own = g_hash_table_lookup(self->here.files, path);
        /* A new object's files may be those of one that was dropped, with their old times. */
        gboolean is_due = own == NULL && (is_within(new_parts, path) ||
                                          copy_ledger_renews(self->here.ledger, path));
        gboolean was_here = g_strcmp0(own, print) == 0 ||
                            was_shared(self, self->there.ledger, print) ||
                            copy_ledger_mark(self->there.ledger, print) == MARK_COMING;
        if (was_here && !is_due)
            copy_ledger_set(self->here.ledger, print, MARK_SHARED);
        else if (own == NULL)
            g_ptr_array_add(self->added, path);
        else if (was_shared(self, self->there.ledger, own))
            g_ptr_array_add(self->replaced, path);
        else
            warn_of_clash(self, path);
    }
}

static void choose_deleted(const Pulling *self)
{
    GHashTableIter each;
    gpointer path = NULL;
    gpointer print = NULL;
    for (g_hash_table_iter_init(&each, self->here.files);
         g_hash_table_iter_next(&each, &path, &print);) {
        if (!g_hash_table_contains(self->there.files, path) &&
            was_shared(self, self->before_listing, print) &&
            !copy_ledger_renews(self->before_listing, path) &&
            !copy_ledger_renews(self->there.ledger, path))
            g_ptr_array_add(self->deleted, path);
    }
}

/* ---- Heeding what happened during the copy ---- */

static void take_displaced(Paths *paths, GHashTable *parts, Paths *taken)
{
    for (guint i = paths->len; i-- > 0;)
        if (is_within(parts, paths->pdata[i]))
            g_ptr_array_add(taken, g_ptr_array_remove_index_fast(paths, i));
}

static gboolean leave_out(Pulling *self, const Paths *paths, GError **error)
{
    self->is_partial |= paths->len > 0;
    return landing_unstage(&self->landing, paths, error);
}

static gboolean leave_out_displaced(Pulling *self, GError **error)
{
    json_auto_t *displaced = self->pull->find_displaced(self->pull->context, error);
    if (displaced == NULL)
        return FALSE;
    g_autoptr(GHashTable) parts = set_of_parts(displaced);
    g_autoptr(Paths) taken = g_ptr_array_new();
    take_displaced(self->added, parts, taken);
    take_displaced(self->replaced, parts, taken);
    take_displaced(self->deleted, parts, taken);
    return leave_out(self, taken, error);
}

static void take_rewritten(Paths *paths, Listing *expected, Listing *found, Paths *taken)
{
    for (guint i = paths->len; i-- > 0;) {
        const char *print = g_hash_table_lookup(found, paths->pdata[i]);
        if (print != NULL && !g_str_equal(print, g_hash_table_lookup(expected, paths->pdata[i])))
            g_ptr_array_add(taken, g_ptr_array_remove_index_fast(paths, i));
    }
}

/* Nothing holds back this zone's clients, whose files often have the same names as the others'. */
static gboolean leave_out_rewritten(Pulling *self, GError **error)
{
    g_autoptr(Listing) found = listing_read(&self->access, self->here.folder, self->parts, error);
    if (found == NULL)
        return FALSE;
    g_autoptr(Paths) taken = g_ptr_array_new();
    take_rewritten(self->added, self->there.files, found, taken);
    take_rewritten(self->replaced, self->here.files, found, taken);
    set_marks(self, self->there.files, taken, MARK_NONE);
    for (guint i = 0; i < taken->len; i++)
        warn_of_clash(self, taken->pdata[i]);
    take_rewritten(self->deleted, self->here.files, found, taken);
    return leave_out(self, taken, error);
}

/* ---- Changing the folder ---- */

static gboolean has_work(const Pulling *self)
{
    return self->added->len + self->replaced->len + self->deleted->len > 0;
}

static void mark_arrivals(const Pulling *self, Mark mark)
{
    set_marks(self, self->there.files, self->added, mark);
    set_marks(self, self->there.files, self->replaced, mark);
}

static gboolean land(Pulling *self, GError **error)
{
    const Landing *landing = &self->landing;
    self->pull->may_have_changed = TRUE;
    mark_arrivals(self, MARK_COMING);
    if (!write_ledger(self, error) || !landing_add(landing, self->added, error) ||
        !leave_out_rewritten(self, error) || !landing_replace(landing, self->replaced, error) ||
        !landing_discard(landing, self->deleted, error))
        return FALSE;
    mark_arrivals(self, MARK_SHARED);
    set_marks(self, self->here.files, self->deleted, MARK_NONE);
    return TRUE;
}

/* A copy fails when its files are dropped under it, which matters only if others are left. */
static gboolean update_folder(Pulling *self, GError **error)
{
    self->landing =
        landing_open(&self->access, self->here.root, member_text(self->pull->request, "path"));
    g_autoptr(Paths) wanted = g_ptr_array_copy(self->added, NULL, NULL);
    g_ptr_array_extend(wanted, self->replaced, NULL, NULL);
    g_autoptr(GError) problem = NULL;
    gboolean is_staged = landing_stage(&self->landing, self->there.folder, wanted, &problem);
    if (!leave_out_displaced(self, error))
        return FALSE;
    if (!is_staged && self->added->len + self->replaced->len > 0)
        return FAIL(error, "%s", problem->message);
    return !has_work(self) || land(self, error);
}

static gboolean reconcile(Pulling *self, GError **error)
{
    if (!list_files(self, &self->here, error) ||
        !read_ledger(self, &self->here, &self->here.ledger, error) ||
        !read_ledger(self, &self->there, &self->there.ledger, error))
        return FALSE;
    if (self->before_listing != NULL)
        choose_deleted(self);
    choose_new(self);
    if (has_work(self) && !update_folder(self, error))
        return FALSE;
    if (self->parts == NULL)
        copy_ledger_prune(self->here.ledger, self->here.files, self->there.files, self->is_partial);
    return write_ledger(self, error);
}

static gboolean fetch(Pulling *self, GError **error)
{
    Pull *pull = self->pull;
    /* A file that arrives there after the listing must not look like one that was deleted. */
    gboolean mirrors = !member_flag(pull->request, "isNew") &&
                       member_is(json_object_get(pull->request, "rule"), "files", "mirror");
    if ((mirrors && !read_ledger(self, &self->there, &self->before_listing, error)) ||
        !list_files(self, &self->there, error))
        return FALSE;
    g_autofree char *listed = listing_digest(self->there.files);
    g_autofree char *digest =
        self->parts == NULL ? g_strconcat(listed, mirrors ? " mirror" : "", NULL) : NULL;
    gboolean is_known = !member_flag(pull->request, "isNew") && digest != NULL &&
                        g_strcmp0(digest, pull->digest) == 0;
    /* A folder with no files at all may have been moved, or not be mounted. */
    if (!is_known && g_hash_table_size(self->there.files) > 0 && !reconcile(self, error))
        return FALSE;
    g_free(pull->digest);
    pull->digest = self->is_partial ? NULL : g_steal_pointer(&digest);
    return TRUE;
}

static gboolean note_repair(Pulling *self, GError **error)
{
    g_clear_pointer(&self->pull->digest, g_free);
    if (!read_ledger(self, &self->here, &self->here.ledger, error))
        return FALSE;
    g_autoptr(GHashTable) parts = find_new_parts(self->pull->request);
    g_autoptr(GList) names = g_hash_table_get_keys(parts);
    for (const GList *name = names; name != NULL; name = name->next)
        copy_ledger_renew(self->here.ledger, name->data);
    return write_ledger(self, error);
}

gboolean pull_files(Pull *pull, GError **error)
{
    const json_t *parts = json_object_get(pull->request, "within");
    const char *partner = member_text(pull->request, "zone");
    g_auto(Pulling) self = {pull,
                            {pull->settings, pull->stop, NULL},
                            .parts = json_array_size(parts) <= MAX_PARTS ? parts : NULL,
                            .added = g_ptr_array_new(),
                            .replaced = g_ptr_array_new(),
                            .deleted = g_ptr_array_new()};
    return locate(pull, &self.here, pull->zone, partner, error) &&
           locate(pull, &self.there, partner, pull->zone, error) &&
           (member_flag(pull->request, "isRepair") ? note_repair : fetch)(&self, error);
}
