/* Compares two zones' copies of a folder, and fetches what differs. */
#include "host/files/pull.h"

#include <string.h>

#include "common/error.h"
#include "common/json.h"
#include "common/log.h"
#include "host/files/landing.h"
#include "host/files/notes.h"
#include "host/files/parts.h"
#include "host/files/third_zones.h"
#include "host/files/zone_copy.h"

typedef struct {
    Pull *pull;
    Access access;
    ZoneCopy here, there;
    const json_t *parts;        /* Those that are listed, or NULL for the whole folder. */
    CopyLedger *before_listing; /* The other zone's, if its deletions are mirrored; or NULL. */
    Paths *added, *replaced, *deleted;
    GPtrArray *common; /* The prints of the files that both zones now have. */
    Landing landing;
    gboolean is_partial; /* Some files were left out. */
    gboolean has_clash;
} Pulling;

static void pulling_clear(Pulling *self)
{
    zone_copy_clear(&self->here);
    zone_copy_clear(&self->there);
    g_clear_pointer(&self->before_listing, g_hash_table_unref);
    g_ptr_array_unref(self->added);
    g_ptr_array_unref(self->replaced);
    g_ptr_array_unref(self->deleted);
    g_ptr_array_unref(self->common);
    landing_clear(&self->landing);
    access_clear(&self->access);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pulling, pulling_clear)

static void set_marks(const Pulling *self, Listing *files, const Paths *paths, Mark mark)
{
    for (guint i = 0; i < paths->len; i++)
        copy_ledger_set(self->here.ledger, g_hash_table_lookup(files, paths->pdata[i]), mark);
}

/* ---- Deciding ---- */

/* The parts whose objects the change makes. */
static GHashTable *find_new_parts(const json_t *request)
{
    if (!member_flag(request, "isNew"))
        return parts_from_list(NULL);
    const json_t *within = json_object_get(request, "within");
    GHashTable *parts = parts_from_list(within);
    if (within == NULL)
        g_hash_table_add(parts, (char *)"");
    return parts;
}

/* Whether the other zone has had a file that the holder has, where a coming one has thus come. */
static gboolean was_shared(CopyLedger *holders, CopyLedger *others, const char *print)
{
    Mark by_holder = copy_ledger_mark(holders, print);
    Mark by_other = copy_ledger_mark(others, print);
    return by_holder == MARK_SHARED || by_holder == MARK_COMING || by_other == MARK_SHARED ||
           by_other == MARK_HAD;
}

/* rclone lists these under other names than it takes: bytes that are no UTF-8, and its escape. */
static gboolean can_be_named(const char *path)
{
    return strstr(path, "\uFFFD") == NULL && strstr(path, "\u201B") == NULL;
}

static void note_clash(Pulling *self, const char *path)
{
    self->has_clash = TRUE;
    log_warning("%s/%s was written both here and in zone %s. Each keeps its own", self->here.folder,
                path, member_text(self->pull->request, "zone"));
}

/* A file is replaced only if the other zone had that very one, and so has written over it. */
static void choose_new(Pulling *self)
{
    g_autoptr(GHashTable) new_parts = find_new_parts(self->pull->request);
    GHashTableIter each;
    gpointer path = NULL;
    gpointer print = NULL;
    for (g_hash_table_iter_init(&each, self->there.files);
         g_hash_table_iter_next(&each, &path, &print);) {
        const char *own = g_hash_table_lookup(self->here.files, path);
        /* A new object's files may be those of one that was dropped, with their old times. */
        gboolean is_due = own == NULL && (parts_find_holder(new_parts, path) != NULL ||
                                          copy_ledger_renews(self->here.ledger, path));
        gboolean was_here =
            g_strcmp0(own, print) == 0 || was_shared(self->there.ledger, self->here.ledger, print);
        if (g_strcmp0(own, print) == 0)
            g_ptr_array_add(self->common, print);
        if (was_here && !is_due)
            copy_ledger_set(self->here.ledger, print, MARK_SHARED);
        else if (!can_be_named(path))
            log_warning("%s/%s is not copied, as rclone cannot take its name", self->there.folder,
                        (const char *)path);
        else if (own == NULL)
            g_ptr_array_add(self->added, path);
        else if (was_shared(self->here.ledger, self->there.ledger, own))
            g_ptr_array_add(self->replaced, path);
        else
            note_clash(self, path);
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
            was_shared(self->here.ledger, self->before_listing, print) &&
            !copy_ledger_renews(self->before_listing, path) &&
            !copy_ledger_renews(self->there.ledger, path))
            g_ptr_array_add(self->deleted, path);
    }
}

static void add_as_parts(gpointer file, gpointer print G_GNUC_UNUSED, gpointer parts)
{
    g_hash_table_add(parts, g_strconcat("/", file, NULL));
}

static void add_folders_above(gpointer file, gpointer print G_GNUC_UNUSED, gpointer folders)
{
    for (const char *slash = file; (slash = strchr(slash + 1, '/')) != NULL;)
        g_hash_table_add(folders, g_strndup(file, slash - (const char *)file));
}

/* A file cannot be put where this zone has a folder, nor below a file. It would fail for ever. */
static void leave_out_blocked(Pulling *self)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_foreach(self->here.files, add_as_parts, files);
    g_hash_table_foreach(self->here.files, add_folders_above, folders);
    for (guint i = self->added->len; i-- > 0;) {
        const char *path = self->added->pdata[i];
        if (parts_find_holder(files, path) == NULL && !g_hash_table_contains(folders, path))
            continue;
        g_ptr_array_remove_index_fast(self->added, i);
        if (self->deleted->len > 0) /* Then the way may be clear next time. */
            self->is_partial = TRUE;
        else
            note_clash(self, path);
    }
}

/* ---- Heeding what happened during the copy ---- */

static void take_displaced(Paths *paths, GHashTable *parts, Paths *taken)
{
    for (guint i = paths->len; i-- > 0;)
        if (parts_find_holder(parts, paths->pdata[i]) != NULL)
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
    g_autoptr(GHashTable) parts = parts_from_list(displaced);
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

/* One that is missing or other now was either never put in place, or is a client's doing. */
static gboolean take_unplaced(const Pulling *self, Listing *found, Paths *taken, GError **error)
{
    g_autoptr(Listing) staged = NULL;
    for (guint i = self->added->len; i-- > 0;) {
        const char *path = self->added->pdata[i];
        const char *print = g_hash_table_lookup(found, path);
        if (g_strcmp0(print, g_hash_table_lookup(self->there.files, path)) == 0)
            continue;
        if (staged == NULL && (staged = landing_list_staged(&self->landing, error)) == NULL)
            return FALSE;
        if (print == NULL && landing_hides(&self->landing, path))
            g_ptr_array_remove_index_fast(self->added, i); /* Shared, it would look deleted. */
        else if (g_hash_table_contains(staged, path))
            g_ptr_array_add(taken, g_ptr_array_remove_index_fast(self->added, i));
    }
    return TRUE;
}

/* Nothing holds back this zone's clients, whose files often have the same names as the others'. */
static gboolean leave_out_rewritten(Pulling *self, GError **error)
{
    g_autoptr(Listing) found =
        listing_read(&self->access, self->here.folder, self->parts, NULL, error);
    g_autoptr(Paths) taken = g_ptr_array_new();
    if (found == NULL || !take_unplaced(self, found, taken, error))
        return FALSE;
    take_rewritten(self->replaced, self->here.files, found, taken);
    set_marks(self, self->there.files, taken, MARK_NONE);
    for (guint i = 0; i < taken->len; i++)
        note_clash(self, taken->pdata[i]);
    take_rewritten(self->deleted, self->here.files, found, taken);
    return leave_out(self, taken, error);
}

/* ---- Changing the folder ---- */

static gboolean has_work(const Pulling *self)
{
    return self->added->len + self->replaced->len + self->deleted->len > 0;
}

static void note_arrivals(const Pulling *self, const Paths *paths)
{
    set_marks(self, self->there.files, paths, MARK_SHARED);
    for (guint i = 0; i < paths->len; i++)
        g_ptr_array_add(self->common, g_hash_table_lookup(self->there.files, paths->pdata[i]));
}

static gboolean land(Pulling *self, GError **error)
{
    const Landing *landing = &self->landing;
    self->pull->may_have_changed = TRUE;
    set_marks(self, self->there.files, self->added, MARK_COMING);
    set_marks(self, self->there.files, self->replaced, MARK_COMING);
    if (!zone_copy_write_ledger(&self->here, &self->access, error) ||
        !landing_add(landing, self->added, error) || !leave_out_rewritten(self, error) ||
        !landing_replace(landing, self->replaced, error) ||
        !landing_discard(landing, self->deleted, error))
        return FALSE;
    note_arrivals(self, self->added);
    note_arrivals(self, self->replaced);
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
    gboolean is_staged =
        landing_stage(&self->landing, self->there.folder, self->there.files, wanted, &problem);
    if (!leave_out_displaced(self, error))
        return FALSE;
    if (!is_staged && self->added->len + self->replaced->len > 0)
        return FAIL(error, "%s", problem->message);
    return !has_work(self) || land(self, error);
}

static gboolean reconcile(Pulling *self, GError **error)
{
    if (!zone_copy_list(&self->here, &self->access, self->parts, error) ||
        !zone_copy_read_ledger(&self->here, &self->access, error) ||
        !zone_copy_read_ledger(&self->there, &self->access, error))
        return FALSE;
    if (self->before_listing != NULL)
        choose_deleted(self);
    choose_new(self);
    leave_out_blocked(self);
    if (has_work(self) && !update_folder(self, error))
        return FALSE;
    if (self->parts == NULL && !self->is_partial)
        copy_ledger_prune(self->here.ledger, self->here.files, self->there.files);
    return zone_copy_write_ledger(&self->here, &self->access, error) &&
           third_zones_note(&self->access, self->pull->zone, self->pull->request, self->common,
                            error);
}

/* A folder with no files at all may have been moved, or not be mounted, so nothing is deleted. */
static gboolean reconcile_with_nothing(Pulling *self, GError **error)
{
    if (self->parts != NULL || self->there.is_absent)
        return TRUE;
    if (!zone_copy_read_ledger(&self->here, &self->access, error))
        return FALSE;
    if (g_hash_table_size(self->here.ledger) == 0)
        return TRUE;
    if (!zone_copy_list(&self->here, &self->access, NULL, error))
        return FALSE;
    copy_ledger_prune(self->here.ledger, self->here.files, self->there.files);
    return zone_copy_write_ledger(&self->here, &self->access, error);
}

/* A clash gets a second look, as the other zone may have been about to mark the file. */
static void remember_digest(const Pulling *self, const char *digest)
{
    g_autofree char *last = self->pull->digest;
    g_autofree char *doubted = digest != NULL ? g_strconcat(digest, " clash", NULL) : NULL;
    self->pull->digest =
        g_strdup(self->has_clash && g_strcmp0(last, doubted) != 0 ? doubted : digest);
}

static gboolean fetch(Pulling *self, GError **error)
{
    Pull *pull = self->pull;
    gboolean is_new = member_flag(pull->request, "isNew");
    gboolean mirrors =
        !is_new && member_is(json_object_get(pull->request, "rule"), "files", "mirror");
    /* A file that arrives there after the listing must not look like one that was deleted. */
    if (mirrors)
        self->before_listing = copy_ledger_read(&self->access, self->there.ledger_path, error);
    if ((mirrors && self->before_listing == NULL) ||
        !zone_copy_list(&self->there, &self->access, self->parts, error))
        return FALSE;
    g_autofree char *listed = listing_digest(self->there.files);
    g_autofree char *digest = self->parts == NULL && !self->there.is_absent
                                  ? g_strconcat(listed, mirrors ? " mirror" : "", NULL)
                                  : NULL;
    gboolean is_known = !is_new && digest != NULL && g_strcmp0(digest, pull->digest) == 0;
    gboolean has_files = g_hash_table_size(self->there.files) > 0;
    if (!is_known && !(has_files ? reconcile : reconcile_with_nothing)(self, error))
        return FALSE;
    remember_digest(self, self->is_partial ? NULL : digest);
    return TRUE;
}

gboolean pull_files(Pull *pull, GError **error)
{
    const json_t *request = pull->request;
    g_auto(Pulling) self = {pull,
                            {pull->settings, pull->stop, NULL},
                            .parts = listing_narrow(json_object_get(request, "within")),
                            .added = g_ptr_array_new(),
                            .replaced = g_ptr_array_new(),
                            .deleted = g_ptr_array_new(),
                            .common = g_ptr_array_new()};
    gboolean has_moves = json_object_get(request, "moves") != NULL;
    if (has_moves || member_flag(request, "isRepair")) {
        g_clear_pointer(&pull->digest, g_free);
        return (has_moves ? note_moves : note_repair)(&self.access, pull->zone, request, error);
    }
    const json_t *rule = json_object_get(request, "rule");
    const char *path = member_text(request, "path");
    const char *partner = member_text(request, "zone");
    return zone_copy_locate(&self.here, &self.access, rule, path, pull->zone, partner, error) &&
           zone_copy_locate(&self.there, &self.access, rule, path, partner, pull->zone, error) &&
           fetch(&self, error);
}
