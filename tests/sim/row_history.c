/* Records who wrote and removed each file, and searches for an order that explains the rows. */
#include "row_history.h"

#include <string.h>

#include "model/call.h"
#include "rows.h"
#include "sim.h"

enum { MAX_ROWS = 1000 };

/* The kinds of conflict that let rows stay which no order explains, and all the others. */
enum {
    EMPTY_FOLDER = 1 << 0,
    LANDING = 1 << 1,
    EQUAL_FILES = 1 << 2,
    LOST_INDEX = 1 << 3,
    OTHER = 1 << 4
};

/* A table without partitions, or a partition. */
typedef struct {
    guint number;
    char name[32];                 /* In the zone that was looked at last. */
    guint shown_in, ever_shown_in; /* Masks of zones, */
    guint has_folder_in;           /* and so is this. */
    gboolean is_external;
    gboolean is_dropped, is_undone;
    gboolean was_unlisted;        /* A zone had reported a fault of files when it was made. */
    gboolean needs_only_equality; /* It shares its folder with another, or with a dropped one. */
    guint conflicts;              /* Those that every zone's status gives for it. */
} Object;

struct Deed {
    Zone *zone;
    Object *object;
    guint number, epoch;
    gboolean replaces, compacts;
    /* To overwrite a folder that holds no agreed file is to insert, for all that anyone can see. */
    gboolean is_evident;
    gboolean is_in_gap;     /* Skep had taken the old files away, and not yet landed the new. */
    gboolean meets_landing; /* Skep may then be unable to tell what it did, and must say so. */
    const Deed *rival;      /* Another zone's statement that has removed one of the same files. */
    gboolean has_files, has_lost_files;
    gboolean has_plainly_lost_files; /* To a statement that met no landing. */
};

/* A file, with all its copies. */
typedef struct {
    Deed *deed;
    Object *object;
    char *rows;
    guint shown_in, ever_shown_in;
    gboolean is_removed; /* By a client, in any zone. */
    gboolean is_removed_itself;
    gboolean is_plainly_removed; /* By a statement that met no landing. */
    Deed *removed_by;
    gboolean has_twin; /* It replaced a file of the same bytes, which S3 cannot tell from it. */
    const ClientWrite *dropped_by;
    gboolean outlasts_truncation; /* The metastore has failed, and Skep may complete it. */
    gboolean is_first;            /* Its object was created with it. */
    gboolean is_stray;            /* Its own object was dropped by a zone that had not got it. */
} Piece;

struct RowHistory {
    World *world;
    GHashTable *objects; /* By tag. */
    GPtrArray *deeds;
    GPtrArray *pieces; /* A file's author is its place here, from 1. */
    guint epoch;
};

typedef struct {
    guint8 least[MAX_ROWS], most[MAX_ROWS];
} Bounds;

static void free_piece(void *piece)
{
    g_free(((Piece *)piece)->rows);
    g_free(piece);
}

RowHistory *row_history_new(World *world)
{
    RowHistory *history = g_new(RowHistory, 1);
    *history = (RowHistory){world, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                            g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(free_piece), 0};
    return history;
}

void row_history_free(RowHistory *history)
{
    g_hash_table_unref(history->objects);
    g_ptr_array_unref(history->deeds);
    g_ptr_array_unref(history->pieces);
    g_free(history);
}

static guint bit_of(const Zone *zone)
{
    return 1U << zone->index;
}

static Object *object_of(RowHistory *history, const Stored *stored)
{
    const char *tag = tag_of(stored);
    Object *object = g_hash_table_lookup(history->objects, tag);
    if (object == NULL) {
        object = g_new0(Object, 1);
        object->number = g_hash_table_size(history->objects);
        g_hash_table_insert(history->objects, g_strdup(tag), object);
    }
    return object;
}

static Piece *piece_at(const RowHistory *history, const Zone *zone, const char *path)
{
    const FileEntry *entry = files_find(zone->model->files, path);
    return entry != NULL && entry->author != 0 ? history->pieces->pdata[entry->author - 1] : NULL;
}

/* ---- Statements ---- */

static Deed *add_deed(RowHistory *history, Zone *zone, Object *object, gboolean replaces)
{
    Deed *deed = g_new(Deed, 1);
    *deed = (Deed){zone, object, history->deeds->len, history->epoch, .replaces = replaces};
    g_autofree char *incoming = g_strconcat(zone->model->warehouse, "/_skep/incoming", NULL);
    gsize bytes = 0;
    deed->meets_landing = files_measure(zone->model->files, incoming, &bytes) > 0;
    g_ptr_array_add(history->deeds, deed);
    return deed;
}

static gboolean is_agreed(const Piece *piece)
{
    return (piece->ever_shown_in & ~bit_of(piece->deed->zone)) != 0;
}

/* A folder that has had agreed files, and was never truncated, is empty only by Skep's doing. */
static gboolean must_hold_agreed_files(const RowHistory *history, const Deed *deed)
{
    FOR_EACH (const Deed, earlier, history->deeds) {
        if (earlier != deed && earlier->object == deed->object && earlier->replaces &&
            (!earlier->has_files || !earlier->is_evident))
            return FALSE;
    }
    FOR_EACH (const Piece, piece, history->pieces) {
        if (piece->object == deed->object && is_agreed(piece) && piece->dropped_by == NULL &&
            (piece->ever_shown_in & bit_of(deed->zone)) != 0)
            return TRUE;
    }
    return FALSE;
}

Deed *row_history_begin(RowHistory *history, Zone *zone, const Stored *object, Intent intent)
{
    gboolean replaces = object != NULL && intent != INTENT_INSERT;
    Deed *deed =
        add_deed(history, zone, object != NULL ? object_of(history, object) : NULL, replaces);
    deed->compacts = replaces && intent == INTENT_COMPACT;
    deed->is_in_gap = replaces && zone->open_listings == 0 && must_hold_agreed_files(history, deed);
    return deed;
}

/* An object store's move leaves a file in both places for a while, and Skep takes its end for its
 * own. */
static gboolean is_half_trashed(const RowHistory *history, const Zone *zone, const Piece *piece)
{
    g_autofree char *trash = g_strconcat(zone->model->warehouse, "/_skep/trash", NULL);
    g_autoptr(GPtrArray) paths = files_list(zone->model->files, trash);
    FOR_EACH (const char, path, paths) {
        if (piece_at(history, zone, path) == piece)
            return TRUE;
    }
    return FALSE;
}

static void note_removal(const RowHistory *history, Deed *deed, Piece *piece)
{
    gboolean may_be_twin = piece->has_twin && deed->zone != piece->deed->zone;
    piece->is_removed = TRUE;
    piece->deed->has_lost_files |= !may_be_twin;
    piece->deed->has_plainly_lost_files |= !may_be_twin && !deed->meets_landing;
    piece->is_removed_itself |= !may_be_twin;
    /* A listing that is under way may show one half of the statement. */
    gboolean is_seen = !is_half_trashed(history, deed->zone, piece);
    deed->is_evident |= is_agreed(piece) && deed->zone->open_listings == 0 && is_seen;
    piece->is_plainly_removed |= !deed->meets_landing;
    if (piece->removed_by != NULL && piece->removed_by->zone != deed->zone && !may_be_twin &&
        is_seen) {
        deed->rival = piece->removed_by;
        piece->removed_by->rival = deed;
    }
    piece->removed_by = deed;
}

void row_history_remove(RowHistory *history, Deed *deed, const char *path)
{
    Piece *piece = piece_at(history, deed->zone, path);
    if (piece != NULL)
        note_removal(history, deed, piece);
    scheduler_note(scheduler_of(deed->zone), deed->zone->name, "    removes %s", path);
    files_delete(deed->zone->model->files, path);
}

void row_history_write(RowHistory *history, Deed *deed, const char *path, const char *rows)
{
    Piece *piece = g_new(Piece, 1);
    *piece = (Piece){deed, deed->object, .rows = g_strdup(rows)};
    FOR_EACH (const Piece, earlier, history->pieces)
        piece->has_twin |= earlier->object == piece->object && earlier->is_removed &&
                           earlier->removed_by->zone == deed->zone &&
                           g_str_equal(earlier->rows, rows);
    g_ptr_array_add(history->pieces, piece);
    deed->has_files = TRUE;
    scheduler_note(scheduler_of(deed->zone), deed->zone->name, "    writes %s: %s", path, rows);
    files_write_as(deed->zone->model->files, path, rows, history->pieces->len);
}

/* ---- What a zone shows ---- */

/* Files that no object has, or has any more, belong to the next one that has their folder. */
static void show_piece(Piece *piece, Object *object, const Zone *zone, gboolean is_external)
{
    piece->shown_in |= bit_of(zone);
    piece->ever_shown_in |= bit_of(zone);
    gboolean is_birth = object->ever_shown_in == 0;
    if (piece->object == NULL || (piece->object->is_undone && piece->object != object) ||
        (piece->object->is_dropped && piece->object->number < object->number)) {
        /* A zone that reports a fault may show the files of a refused statement for a while. */
        piece->is_stray = !is_birth && (piece->object != NULL || zone->has_told_of_files);
        piece->is_first = is_birth;
        /* It was never published, so it meets the new object's statements as a concurrent one. */
        if (piece->object != NULL && ((piece->deed->replaces && !is_birth) || piece->is_removed))
            object->needs_only_equality = TRUE;
        piece->object = object;
    }
    if (piece->object != object && !piece->object->is_dropped && !object->is_dropped && is_external)
        object->needs_only_equality = piece->object->needs_only_equality = TRUE;
}

static void check_files_came_first(const RowHistory *history, Zone *zone, const Object *object,
                                   const Holder *holder)
{
    FOR_EACH (const Piece, piece, history->pieces) {
        if (piece->object == object && piece->is_first && !piece->is_removed &&
            (piece->shown_in & bit_of(zone)) == 0 && !object->is_dropped &&
            !zone->has_told_of_files && !piece->deed->zone->has_told_of_files)
            scheduler_fail(scheduler_of(zone), "promise 11: %s shows %s before its rows %s",
                           zone->name, holder->name, piece->rows);
    }
}

static void show_object(RowHistory *history, Zone *zone, const Holder *holder)
{
    Object *object = object_of(history, holder->object);
    g_autoptr(GPtrArray) paths = visible_files(zone, model_location(holder->object->value));
    FOR_EACH (const char, path, paths) {
        Piece *piece = piece_at(history, zone, path);
        if (piece != NULL)
            show_piece(piece, object, zone, stored_is_external(holder->table));
    }
    if (object->ever_shown_in != 0 && (object->ever_shown_in & bit_of(zone)) == 0) {
        check_files_came_first(history, zone, object, holder);
        for (guint i = 0; i < history->world->plan.zones; i++)
            object->was_unlisted |= history->world->zones[i].has_told_of_files;
    }
    /* Hive exchanges the folder of that name, even if it is another partition's. */
    gboolean has_folder = files_exist(zone->model->files, model_location(holder->object->value));
    zone->world->met_unmovable |= !has_folder && (object->has_folder_in & bit_of(zone)) != 0 &&
                                  zone->landing != NULL &&
                                  g_str_has_prefix(zone->landing->statement, "exchange");
    object->has_folder_in =
        (object->has_folder_in & ~bit_of(zone)) | (has_folder ? bit_of(zone) : 0);
    g_strlcpy(object->name, holder->name, sizeof object->name);
    object->is_external = stored_is_external(holder->table);
    object->shown_in |= bit_of(zone);
    object->ever_shown_in |= bit_of(zone);
}

static gboolean truncates(const ClientWrite *write, const Object *object)
{
    g_auto(GStrv) words = g_strsplit(write->statement, " ", 4);
    if (!g_str_equal(words[0], "truncate"))
        return FALSE;
    g_autofree char *partition = g_strconcat(words[1], "/p=", NULL);
    return g_str_equal(object->name, words[1]) ||
           (g_str_has_prefix(object->name, partition) &&
            (words[2] == NULL || words[2][0] == '+' ||
             g_str_equal(words[2], object->name + strlen(partition))));
}

/* The metastore itself removes files in a drop, and in Hive 3's truncate_table. */
static void note_call(RowHistory *history, Zone *zone, Object *object, const GPtrArray *had)
{
    const ClientWrite *write = zone->landing;
    gboolean is_dropped = (object->shown_in & bit_of(zone)) == 0;
    gboolean deletes = is_dropped && !object->is_external && !strstr(write->statement, "+keep");
    object->is_dropped |= is_dropped;
    if (deletes) /* If the drop is undone, it has truncated the object. */
        add_deed(history, zone, object, TRUE);
    Deed *truncation = NULL;
    FOR_EACH (Piece, piece, had) {
        if (piece->object != object)
            continue;
        if (deletes)
            piece->dropped_by = write;
        if (is_dropped || !truncates(write, object))
            continue;
        truncation = truncation ?: add_deed(history, zone, object, TRUE);
        if ((piece->shown_in & bit_of(zone)) == 0)
            note_removal(history, truncation, piece);
        else
            piece->outlasts_truncation = TRUE;
    }
}

void row_history_look(RowHistory *history, Zone *zone)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    FOR_EACH (Piece, piece, history->pieces) {
        if ((piece->shown_in & bit_of(zone)) != 0)
            g_ptr_array_add(pieces, piece);
        piece->shown_in &= ~bit_of(zone);
    }
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, history->objects);
    for (Object *object = NULL; g_hash_table_iter_next(&each, NULL, (void **)&object);) {
        if ((object->shown_in & bit_of(zone)) != 0)
            g_ptr_array_add(objects, object);
        object->shown_in &= ~bit_of(zone);
    }
    g_autoptr(GPtrArray) holders = list_holders(zone);
    FOR_EACH (const Holder, holder, holders)
        show_object(history, zone, holder);
    for (guint i = 0; zone->landing != NULL && i < objects->len; i++)
        note_call(history, zone, objects->pdata[i], pieces);
    FOR_EACH (Object, object, objects) {
        object->is_undone |= object->shown_in == 0 && !object->is_dropped;
        object->is_dropped |= object->is_undone;
    }
}

/* ---- The verdict ---- */

/* Whether it must count as the overwrite that it is. Only a conflict lets it count as an insert. */
static gboolean is_evident(const Deed *deed)
{
    guint conflicts = deed->object->conflicts;
    if ((conflicts & (EMPTY_FOLDER | LANDING)) == 0)
        return TRUE;
    gboolean is_excused = (conflicts & LANDING) != 0 && (deed->meets_landing || !deed->is_evident);
    return (deed->is_evident || deed->is_in_gap) && !is_excused;
}

/* Whether a serial order can have it as the last of its object's overwrites and truncations. */
static gboolean may_be_last(const RowHistory *history, const Deed *deed)
{
    FOR_EACH (const Deed, other, history->deeds) {
        if (other->object == deed->object && other->replaces && other->number > deed->number &&
            ((other->zone == deed->zone && is_evident(other)) || other->epoch > deed->epoch))
            return FALSE;
    }
    return (deed->object->conflicts & LANDING) != 0 ? !deed->has_plainly_lost_files
                                                    : !deed->has_lost_files;
}

/* An insert that follows an overwrite in its zone may share that one's defeat by another zone's. */
static gboolean may_have_lost(const RowHistory *history, const Piece *piece)
{
    const Deed *insert = piece->deed;
    gboolean follows_one = FALSE;
    gboolean meets_one = FALSE;
    FOR_EACH (const Deed, other, history->deeds) {
        if (other->object != piece->object || !other->replaces || other->epoch != insert->epoch)
            continue;
        follows_one |= other->zone == insert->zone &&
                       (other->number < insert->number || insert->object == NULL);
        meets_one |= other->zone != insert->zone;
    }
    return follows_one && meets_one;
}

/* A zone gives a whole set after it has lost its index, or failed to list a new folder. */
static gboolean may_be_first_set(const RowHistory *history, const Piece *piece, const Piece *twin)
{
    return piece->deed->epoch == twin->deed->epoch &&
           (history->world->has_lost_index || piece->object->was_unlisted);
}

static gboolean may_count_once(const RowHistory *history, const Piece *piece)
{
    FOR_EACH (const Piece, other, history->pieces) {
        if (other->object == piece->object && other->deed->zone != piece->deed->zone &&
            g_str_equal(other->rows, piece->rows))
            return (piece->object->conflicts & EQUAL_FILES) != 0 ||
                   may_be_first_set(history, piece, other);
    }
    return FALSE;
}

static void add_bounds(const RowHistory *history, const Piece *piece, const Deed *last,
                       Bounds *bounds)
{
    const Deed *deed = piece->deed;
    gboolean has_lost = deed->replaces && deed->object == piece->object && deed != last;
    gboolean may_stay = piece->is_removed &&
                        (!piece->is_removed_itself ||
                         (!piece->is_plainly_removed && (piece->object->conflicts & LANDING) != 0));
    if ((piece->is_removed && !may_stay) ||
        (has_lost && !may_stay && is_evident(deed) && !piece->outlasts_truncation) ||
        (piece->dropped_by != NULL && client_write_is_acknowledged(piece->dropped_by)))
        return;
    gboolean is_due = !piece->is_removed && !has_lost && !piece->is_stray &&
                      !piece->outlasts_truncation && piece->dropped_by == NULL &&
                      !may_count_once(history, piece) &&
                      (deed == last || !may_have_lost(history, piece));
    for (const char *row = piece->rows; row != NULL; row = strchr(row + 1, 'r')) {
        guint64 number = g_ascii_strtoull(row + 1, NULL, 10);
        bounds->least[number] += is_due ? 1 : 0;
        bounds->most[number]++;
    }
}

/* What is wrong with those rows if `last`, which may be NULL, is the last to replace any. */
static char *find_flaw(const RowHistory *history, const Object *object, const Deed *last,
                       const char *rows)
{
    Bounds bounds = {0};
    FOR_EACH (const Piece, piece, history->pieces) {
        if (piece->object == object)
            add_bounds(history, piece, last, &bounds);
    }
    guint8 found[MAX_ROWS] = {0};
    for (const char *row = strchr(rows, 'r'); row != NULL; row = strchr(row + 1, 'r'))
        found[g_ascii_strtoull(row + 1, NULL, 10)]++;
    for (guint i = 0; i < MAX_ROWS; i++) {
        if (found[i] < bounds.least[i] || found[i] > bounds.most[i])
            return g_strdup_printf("r%03u %s", i,
                                   found[i] < bounds.least[i] ? "is lost"
                                   : bounds.most[i] > 0       ? "is doubled"
                                                              : "should be gone");
    }
    return NULL;
}

static guint read_conflicts(Zone *zone, const Holder *holder)
{
    static const char *const KINDS[] = {"emptyFolder", "landing", "equalFiles", "lostIndex"};
    guint conflicts = 0;
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    FOR_EACH_ITEM (conflict, json_object_get(status, "conflicts")) {
        g_autofree char *table = g_strconcat("sales.", member_text(conflict, "table"), NULL);
        g_autofree char *name = g_strjoin("/", table, member_text(conflict, "partition"), NULL);
        if (!g_str_equal(name, holder->name))
            continue;
        conflicts |= OTHER;
        FOR_EACH_ITEM (kind, json_object_get(conflict, "kinds")) {
            for (guint i = 0; i < G_N_ELEMENTS(KINDS); i++)
                conflicts |= g_str_equal(json_string_value(kind), KINDS[i]) ? 1U << i : 0;
        }
    }
    return conflicts;
}

static guint count_writers(const RowHistory *history)
{
    guint zones = 0;
    FOR_EACH (const Deed, deed, history->deeds)
        zones |= bit_of(deed->zone);
    return (guint)__builtin_popcount(zones);
}

/* A file that replaces one of the same bytes changes no row, and S3 shows no sign of it. */
static gboolean changes_nothing(const RowHistory *history, const Deed *deed, const char *rows)
{
    FOR_EACH (const Piece, piece, history->pieces) {
        if (piece->deed == deed && !(piece->has_twin && g_str_equal(piece->rows, rows)))
            return FALSE;
    }
    return deed->has_files;
}

/* Only an overwrite can win over another and leave rows that a serial order gives. */
static gboolean shows_outdated_compaction(const RowHistory *history, const Object *object)
{
    FOR_EACH (const Piece, piece, history->pieces) {
        if (piece->object == object && piece->shown_in != 0 && piece->deed->compacts &&
            piece->deed->rival != NULL && !(piece->has_twin && piece->deed->rival->compacts) &&
            !changes_nothing(history, piece->deed->rival, piece->rows))
            return TRUE;
    }
    return FALSE;
}

static void check_explained(RowHistory *history, Zone *zone, const Holder *holder, const char *rows)
{
    Object *object = object_of(history, holder->object);
    object->conflicts = read_conflicts(zone, holder);
    if (object->conflicts != 0 && !zone->world->has_lost_index && count_writers(history) < 2)
        scheduler_fail(scheduler_of(zone), "promise 13: %s has a conflict, though one zone wrote",
                       holder->name);
    if (object->needs_only_equality ||
        (zone->world->has_lost_index && (object->conflicts & LOST_INDEX) != 0))
        return;
    if (object->conflicts == 0 && shows_outdated_compaction(history, object))
        scheduler_fail(scheduler_of(zone),
                       "promise 11: %s does not name %s, whose compaction met an overwrite",
                       zone->name, holder->name);
    g_autofree char *flaw = NULL;
    FOR_EACH (const Deed, deed, history->deeds) {
        if (deed->object != object || !deed->replaces || !may_be_last(history, deed))
            continue;
        g_free(flaw);
        flaw = find_flaw(history, object, deed, rows);
        if (flaw == NULL)
            return;
    }
    flaw = flaw ?: find_flaw(history, object, NULL, rows);
    if (flaw != NULL)
        scheduler_fail(scheduler_of(zone), "promise 11: no order explains \"%s\" in %s of %s: %s",
                       rows, holder->name, zone->name, flaw);
}

static void check_equal(RowHistory *history, Zone *zone, const Holder *holder)
{
    World *world = history->world;
    g_autofree char *rows = rows_of(zone, holder->name);
    for (guint i = 0; i < world->plan.zones; i++) {
        g_autofree char *other = rows_of(&world->zones[i], holder->name);
        if (!world->zones[i].left && g_strcmp0(rows, other) != 0)
            scheduler_fail(&world->scheduler, "promise 11: %s gives \"%s\" in %s, and \"%s\" in %s",
                           holder->name, rows, zone->name, other ?: "nothing",
                           world->zones[i].name);
    }
    check_explained(history, zone, holder, rows);
}

void row_history_verify(RowHistory *history)
{
    for (guint i = 0; i < history->world->plan.zones; i++) {
        Zone *zone = &history->world->zones[i];
        g_autoptr(GPtrArray) holders = list_holders(zone);
        for (guint j = 0; !zone->left && j < holders->len; j++)
            check_equal(history, zone, holders->pdata[j]);
    }
    history->epoch++;
}
