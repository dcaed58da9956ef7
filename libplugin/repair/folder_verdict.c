/* Looks at this zone's folder, and weighs its differences against the task's options. */
#include "repair/folder_verdict.h"

#include <string.h>
#include <xxhash.h>

#include "files/open_folder.h"
#include "repair/approval.h"
#include "repair/report.h"

#define KEEPS_CHANGING "clients keep changing its files; repair it again when they pause"
#define WOULD_EMPTY                                                                                \
    "its folder holds no rows in the truth zone, so copying that would remove all of this "        \
    "zone's; repair from another zone, or repair and confirm"
#define LOOKS_TRANSACTIONAL                                                                        \
    "its folder in this zone holds what seem to be the files of an ACID table, which may be left " \
    "out; move them away, or repair and confirm"
#define NOT_PLANNED "the plan does not remove its files as they are now"
#define EXTRA_STAY "its extra files stay, as the repair removes nothing"
#define RECORDS_DIFFER "its files are equal, but the zones have not agreed on them"

typedef struct {
    const FolderJudge *judge;
    const FolderView *truth;
    Listing *listing;
    FileIndex *index; /* NULL in a check. */
    FolderView *here;
    GArray *differences;
    gboolean is_missing; /* There is no such folder, though its index has files. */
    gboolean is_first;   /* No earlier look has read this folder. */
    gboolean has_damage; /* It has changes that an earlier look has seen, */
    gboolean has_writes; /* and ones that none has, so that their call may be still to come. */
} Look;

static void look_clear(Look *look)
{
    listing_free(look->listing);
    file_index_free(look->index);
    folder_view_free(look->here);
    g_clear_pointer(&look->differences, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Look, look_clear)

static gboolean look_here(Look *look, const Mirror *mirror, guint how, GError **error)
{
    const Folder *folder = &look->truth->folder;
    look->here = folder_view_new(folder);
    look->listing = listing_read(mirror, folder->path, error);
    if (look->listing == NULL ||
        (!look->listing->is_there &&
         !folder_expects_files(mirror, folder->path, &look->is_missing, error)))
        return FALSE;
    if ((how & COMPARE_INDEXES) == 0)
        folder_view_add_listed(look->here, look->listing);
    else if ((look->index = file_index_load(mirror, folder->path, error)) == NULL ||
             !folder_view_add_own(look->here, mirror, look->listing, error))
        return FALSE;
    if ((how & COMPARE_CONTENT) != 0 && !folder_view_hash_content(look->here, mirror, error))
        return FALSE;
    look->differences = folder_views_compare(look->truth, look->here);
    return TRUE;
}

static FileDifference difference_at(const Look *look, guint index)
{
    return g_array_index(look->differences, FileDifference, index);
}

/* Of a name in this zone's folder, with the file that has it now. `tag` tells more of it. */
static guint64 hash_name(const Look *look, const char *name, guint64 tag)
{
    const StoredFile *file = g_tree_lookup(look->listing->files, name);
    g_autofree char *text =
        g_strjoin("\n", look->judge->mirror->host->zone, look->truth->folder.path, name,
                  file != NULL ? file->version : "", NULL);
    return XXH3_64bits_withSeed(text, strlen(text), tag);
}

static char *as_fingerprint(guint64 hash)
{
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x", hash);
}

/* Whether an earlier look has seen it. The next one will have. */
static gboolean see(const Look *look, const char *name, guint64 tag)
{
    g_autofree char *fingerprint = as_fingerprint(hash_name(look, name, tag));
    value_append(look->judge->seen, value_new_string(fingerprint));
    GHashTable *earlier = look->judge->unit->files_seen;
    return earlier != NULL && g_hash_table_contains(earlier, fingerprint);
}

/* FALSE if only another look can tell. What a new object lacks is sure to last. */
static gboolean keep_lasting_differences(const Look *look, gboolean is_new)
{
    if (look->is_first && (look->judge->unit->flags & UNIT_IS_LAST_LOOK) != 0)
        return TRUE;
    guint kept = 0;
    for (guint i = 0; i < look->differences->len; i++) {
        FileDifference difference = difference_at(look, i);
        const ViewedFile *file = difference.found ?: difference.expected;
        if ((is_new && difference.found == NULL) || see(look, file->name, file->bytes))
            g_array_index(look->differences, FileDifference, kept++) = difference;
    }
    gboolean is_settled = !look->is_first || kept == look->differences->len;
    g_array_set_size(look->differences, kept);
    return is_settled;
}

static void see_change(Look *look, const char *name, guint64 tag)
{
    gboolean is_lasting = see(look, name, tag);
    look->has_damage |= is_lasting;
    look->has_writes |= !is_lasting;
}

/*
 * Sorts what has been done to the folder here into damage and writes that may be under way. The
 * index shows all of that, even where a client's file has the name and size of the truth zone's.
 */
static gboolean see_changes(Look *look, GError **error)
{
    for (guint i = 0; i < look->differences->len && !look->index->is_stored; i++) {
        const ViewedFile *found = difference_at(look, i).found;
        if (found != NULL)
            see_change(look, found->name, found->bytes);
    }
    if (!look->index->is_stored)
        return TRUE;
    g_autoptr(GPtrArray) unknown =
        file_index_find_new(look->judge->mirror, look->index, look->listing, error);
    if (unknown == NULL)
        return FALSE;
    FOR_EACH (const StoredFile, file, unknown)
        see_change(look, file->name, file->bytes);
    FOR_EACH_NODE (node, look->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->state == FILE_PRESENT && indexed_file_find(file, look->listing) == NULL)
            see_change(look, file->name, file->id);
    }
    return TRUE;
}

static json_t *new_row(const Mirror *mirror, const Folder *folder, const char *state,
                       const char *reason)
{
    json_t *row = report_row(folder->key, state, reason);
    g_autofree char *location = mirror_locate_here(mirror, folder->path);
    json_object_set_new(row, "folder", json_text(location));
    if (reason == NULL)
        json_object_del(row, "reason");
    return row;
}

static json_t *describe(const Look *look, const char *state, const char *reason)
{
    json_t *row = new_row(look->judge->mirror, &look->truth->folder, state, reason);
    /* A transfer's report would otherwise be full of the names of what it has simply copied. */
    gboolean names_some = look->judge->unit->purpose != UNIT_REPAIR || look->here->files->len > 0;
    if (look->differences->len > 0)
        file_differences_describe(look->differences, names_some, row);
    return row;
}

FolderVerdict folder_judge_refusal(const FolderJudge *judge, const Folder *folder,
                                   const char *reason)
{
    return (FolderVerdict){FOLDER_IS_REFUSED,
                           .row = new_row(judge->mirror, folder, "failed", reason)};
}

FolderVerdict folder_judge_fault(const FolderJudge *judge, const Folder *folder, const char *reason)
{
    if ((judge->unit->flags & UNIT_IS_LAST_LOOK) == 0)
        return (FolderVerdict){.outcome = FOLDER_AWAITS_LOOK};
    return folder_judge_refusal(judge, folder, reason);
}

/* Takes `row`. */
static FolderVerdict refuse_unconfirmed(json_t *row)
{
    json_object_set_new(row, ROW_NEEDS_CONFIRMATION, json_true());
    return (FolderVerdict){FOLDER_IS_REFUSED, .row = row};
}

/* What a plan approves: the files that go to the trash, as they are now. NULL if none does. */
static char *fingerprint_removals(const Look *look)
{
    gboolean removes_extra = (look->judge->unit->flags & UNIT_REMOVES_FILES) != 0;
    guint64 sum = 0;
    for (guint i = 0; i < look->differences->len; i++) {
        FileDifference difference = difference_at(look, i);
        if (difference.found != NULL && (removes_extra || difference.expected != NULL))
            sum += hash_name(look, difference.found->name, difference.found->bytes);
    }
    return sum != 0 ? as_fingerprint(sum) : NULL;
}

static gboolean removes_other_names(const Look *look)
{
    if ((look->judge->unit->flags & UNIT_REMOVES_FILES) == 0)
        return FALSE;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const ViewedFile, file, look->truth->files)
        g_hash_table_add(names, file->name);
    FOR_EACH (const ViewedFile, file, look->here->files) {
        if (!g_hash_table_contains(names, file->name))
            return TRUE;
    }
    return FALSE;
}

static Mending choose_mending(const Look *look)
{
    return removes_other_names(look) ? MEND_REMOVING_STRAYS : MEND_BY_RESTORING;
}

static FolderVerdict allow_mending(const Look *look, const char *fingerprint)
{
    const RepairUnit *unit = look->judge->unit;
    gboolean removes_extra = (unit->flags & UNIT_REMOVES_FILES) != 0;
    FolderVerdict verdict = {FOLDER_DIFFERS, .mending = choose_mending(look),
                             .is_empty = look->here->files->len == 0};
    for (guint i = 0; i < look->differences->len; i++) {
        const ViewedFile *expected = difference_at(look, i).expected;
        verdict.has_other_files |= difference_at(look, i).found != NULL;
        verdict.keeps_extra |= expected == NULL && !removes_extra;
        verdict.files_to_copy += expected != NULL ? 1 : 0;
        verdict.bytes_to_copy += expected != NULL ? expected->bytes : 0;
    }
    gboolean does_nothing = verdict.keeps_extra && verdict.files_to_copy == 0;
    verdict.row = describe(look, does_nothing ? "spared" : "different",
                           verdict.keeps_extra           ? EXTRA_STAY
                           : look->differences->len == 0 ? RECORDS_DIFFER
                                                         : NULL);
    if (!does_nothing)
        json_object_set_new(verdict.row, "action", json_string("update"));
    if (unit->purpose == UNIT_DRY_RUN && fingerprint != NULL)
        json_object_set_new(verdict.row, ROW_FINGERPRINT, json_string(fingerprint));
    return verdict;
}

static gboolean has_acid_files(const FolderView *view)
{
    FOR_EACH (const ViewedFile, file, view->files) {
        if (strchr(file->name, '/') != NULL &&
            g_regex_match_simple("(^|/)(base|delta|delete_delta)_[0-9]{7}[^/]*/", file->name,
                                 G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

/* Why only a confirmed repair may remove this zone's extra files; or NULL. */
static const char *find_risk(const Look *look)
{
    guint flags = look->judge->unit->flags;
    if (look->differences->len == 0 ||
        (flags & (UNIT_REMOVES_FILES | UNIT_CONFIRMED)) != UNIT_REMOVES_FILES)
        return NULL;
    if (folder_view_has_rows(look->here) && !folder_view_has_rows(look->truth))
        return WOULD_EMPTY;
    /* Such a table's partition may lie anywhere, so that work/left_out.h does not find it. */
    return has_acid_files(look->here) && !has_acid_files(look->truth) ? LOOKS_TRANSACTIONAL : NULL;
}

static gboolean is_mirrored(const Look *look)
{
    return folder_path_is_mirrored(look->judge->mirror->rules, look->truth->folder.path);
}

static gboolean has_agreed_records(const Look *look)
{
    return look->truth->recorded != 0 &&
           look->truth->recorded ==
               folder_index_digest(look->judge->mirror, look->index, look->here->files->len > 0);
}

static FolderVerdict judge_repair(const Look *look, gboolean is_new)
{
    const RepairUnit *unit = look->judge->unit;
    const FolderView *truth = look->truth;
    gboolean is_equal = look->differences->len == 0;
    if (is_equal &&
        (is_new || truth->doubt != NULL || !is_mirrored(look) || has_agreed_records(look)))
        return (FolderVerdict){FOLDER_IS_LEVEL, .mending = choose_mending(look),
                               .is_empty = look->here->files->len == 0};
    const char *risk = truth->doubt ?: find_risk(look);
    if (risk != NULL)
        return refuse_unconfirmed(describe(look, "failed", risk));
    g_autofree char *fingerprint = fingerprint_removals(look);
    if (fingerprint != NULL && unit->approved != NULL &&
        !g_hash_table_contains(unit->approved, fingerprint))
        return (FolderVerdict){FOLDER_IS_REFUSED, .row = describe(look, "spared", NOT_PLANNED)};
    return allow_mending(look, fingerprint);
}

/* A client's write survives a step that is taken as a write's, and no other mending. */
static FolderVerdict judge_amid_writes(const Look *look, gboolean is_new)
{
    const FolderJudge *judge = look->judge;
    gboolean may_have_rot =
        (judge->unit->files & COMPARE_CONTENT) != 0 && look->differences->len > 0;
    gboolean is_sound = !is_new && look->index->is_stored && has_agreed_records(look) &&
                        !look->has_damage && !may_have_rot;
    FolderVerdict verdict = {FOLDER_IS_LEVEL, .is_being_written = TRUE};
    if (!look->has_writes)
        verdict = judge_repair(look, is_new);
    else if (look->is_first || !is_sound)
        verdict = folder_judge_fault(judge, &look->truth->folder, KEEPS_CHANGING);
    if (is_sound)
        verdict.mending = MEND_AS_WRITE;
    return verdict;
}

/* An overwrite that has not landed may leave names and sizes equal, but its zone knows of it. */
static FolderVerdict judge_check(const Look *look)
{
    const FolderJudge *judge = look->judge;
    if (look->differences->len > 0)
        return (FolderVerdict){FOLDER_DIFFERS, .row = describe(look, "different", NULL)};
    const char *own = look->here->doubt;
    const char *fault = own ?: look->truth->doubt;
    if (fault == NULL || (judge->unit->files & COMPARE_CONTENT) != 0)
        return (FolderVerdict){.outcome = FOLDER_IS_LEVEL};
    if ((judge->unit->flags & UNIT_IS_LAST_LOOK) == 0)
        return (FolderVerdict){.outcome = FOLDER_AWAITS_LOOK};
    g_autofree char *reason =
        g_strdup_printf("its files have equal names and sizes, but zone %s reports: %s",
                        own != NULL ? judge->mirror->host->zone : judge->truth_zone, fault);
    return (FolderVerdict){FOLDER_DIFFERS, .row = describe(look, "different", reason)};
}

static FolderVerdict judge_unreadable(const FolderJudge *judge, const Folder *folder,
                                      const char *zone, const char *why)
{
    g_autofree char *reason = g_strdup_printf("its files cannot be read in zone %s: %s", zone, why);
    return folder_judge_fault(judge, folder, reason);
}

FolderVerdict folder_judge(const FolderJudge *judge, const FolderView *truth, gboolean is_new)
{
    const RepairUnit *unit = judge->unit;
    if (truth->error != NULL)
        return judge_unreadable(judge, &truth->folder, judge->truth_zone, truth->error);
    g_auto(Look) look = {judge, .truth = truth};
    g_autoptr(GError) error = NULL;
    if (!look_here(&look, judge->mirror, unit->files, &error) ||
        (unit->purpose == UNIT_CHECK &&
         !folder_view_note_fault(look.here, judge->mirror, look.listing, &error)))
        return judge_unreadable(judge, &truth->folder, judge->mirror->host->zone, error->message);
    if (truth->is_absent && look.here->files->len > 0)
        return judge_unreadable(judge, &truth->folder, judge->truth_zone, FOLDER_IS_MISSING);
    if (look.is_missing && look.differences->len == 0 &&
        (unit->purpose == UNIT_CHECK || truth->doubt != NULL))
        return judge_unreadable(judge, &truth->folder, judge->mirror->host->zone,
                                FOLDER_IS_MISSING);
    look.is_first = !see(&look, "/", 0);
    if (unit->purpose == UNIT_REPAIR)
        return see_changes(&look, &error)
                   ? judge_amid_writes(&look, is_new)
                   : judge_unreadable(judge, &truth->folder, judge->mirror->host->zone,
                                      error->message);
    if (!keep_lasting_differences(&look, is_new))
        return (FolderVerdict){.outcome = FOLDER_AWAITS_LOOK};
    if (unit->purpose != UNIT_CHECK)
        return judge_repair(&look, is_new);
    return judge_check(&look);
}

gboolean folder_verify(const Mirror *mirror, const FolderView *truth, GError **error)
{
    g_autoptr(FolderView) sizes = folder_view_new(&truth->folder);
    FOR_EACH (const ViewedFile, file, truth->files)
        folder_view_add(sizes, file->name, file->bytes);
    g_auto(Look) look = {.truth = sizes};
    if (!look_here(&look, mirror, COMPARE_INDEXES, error))
        return FALSE;
    g_autofree char *fault = folder_board_find_fault(mirror->board, truth->folder.path);
    if (file_index_is_pending(look.index))
        return error_set(error, SKEP_UNAVAILABLE, "%s", fault ?: "some have not landed");
    for (guint i = 0; i < look.differences->len; i++) {
        const ViewedFile *lacking = difference_at(&look, i).expected;
        if (lacking != NULL)
            return error_set(error, SKEP_UNAVAILABLE, "%s has not landed", lacking->name);
    }
    return TRUE;
}
