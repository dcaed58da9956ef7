/* Records that a folder was moved or repaired, for later copies. */
#include "host/files/notes.h"

#include "common/json.h"
#include "common/log.h"
#include "host/files/parts.h"
#include "host/files/zone_copy.h"

gboolean note_repair(Access *access, const char *zone, const json_t *request, GError **error)
{
    g_auto(ZoneCopy) here = {0};
    if (!zone_copy_open_ledger(&here, access, request, "path", zone, member_text(request, "zone"),
                               error))
        return FALSE;
    const json_t *parts = json_object_get(request, "within");
    if (parts == NULL)
        copy_ledger_renew(here.ledger, "");
    FOR_EACH_ITEM (part, parts)
        copy_ledger_renew(here.ledger, json_string_value(part));
    return zone_copy_write_ledger(&here, access, error);
}

/* Each old part to its new one. Files that stayed behind must not look deleted at the new place. */
static GHashTable *find_completed(ZoneCopy *old, const Access *access, const json_t *moves,
                                  GError **error)
{
    g_autoptr(GHashTable) completed = g_hash_table_new(g_str_hash, g_str_equal);
    json_auto_t *parts = json_array();
    FOR_EACH_ITEM (move, moves) {
        json_array_append(parts, json_object_get(move, "from"));
        g_hash_table_insert(completed, (char *)member_text(move, "from"),
                            (char *)member_text(move, "to"));
    }
    if (!zone_copy_list(old, access, listing_narrow(parts), error))
        return NULL;
    GHashTableIter each;
    gpointer path = NULL;
    for (g_hash_table_iter_init(&each, old->files); g_hash_table_iter_next(&each, &path, NULL);) {
        const char *part = parts_find_holder(completed, path);
        if (part != NULL)
            g_hash_table_remove(completed, part);
    }
    return g_steal_pointer(&completed);
}

/* What this zone's ledger can say of a file, given both. It cannot say that only the other had it.
 */
static Mark merge_marks(Mark own, Mark theirs)
{
    return theirs == MARK_SHARED || (theirs == MARK_HAD && own == MARK_HAD) ? MARK_SHARED : own;
}

static void carry(CopyLedger *prints, CopyLedger *own, CopyLedger *theirs, GHashTable *moves,
                  CopyLedger *to)
{
    GHashTableIter each;
    gpointer print = NULL;
    for (g_hash_table_iter_init(&each, prints); g_hash_table_iter_next(&each, &print, NULL);) {
        Mark mark = merge_marks(copy_ledger_mark(own, print), copy_ledger_mark(theirs, print));
        if (mark == MARK_NONE || mark == MARK_RENEWED)
            continue;
        const char *path = print_path(print);
        const char *part = parts_find_holder(moves, path);
        if (part == NULL || copy_ledger_renews(own, path) || copy_ledger_renews(theirs, path))
            continue;
        g_autofree char *moved = print_move(print, part, g_hash_table_lookup(moves, part));
        copy_ledger_set(to, moved, mark);
    }
}

gboolean note_moves(Access *access, const char *zone, const json_t *request, GError **error)
{
    const char *partner = member_text(request, "zone");
    g_auto(ZoneCopy) old = {0};
    g_auto(ZoneCopy) theirs = {0};
    g_auto(ZoneCopy) here = {0};
    if (!zone_copy_open_ledger(&old, access, request, "movedFrom", zone, partner, error))
        return FALSE;
    g_autoptr(GError) problem = NULL;
    if (!zone_copy_open_ledger(&theirs, access, request, "movedFrom", partner, zone, &problem)) {
        /* A zone that is lost must not stop the others' renames. */
        log_warning("Cannot read zone %s's ledger of %s, whose deleted files may come back: %s",
                    partner, old.folder, problem->message);
        theirs.ledger = copy_ledger_new();
    }
    if (g_hash_table_size(old.ledger) + g_hash_table_size(theirs.ledger) == 0)
        return TRUE;
    g_autoptr(GHashTable) moves =
        find_completed(&old, access, json_object_get(request, "moves"), error);
    if (moves == NULL ||
        !zone_copy_open_ledger(&here, access, request, "path", zone, partner, error))
        return FALSE;
    carry(old.ledger, old.ledger, theirs.ledger, moves, here.ledger);
    carry(theirs.ledger, old.ledger, theirs.ledger, moves, here.ledger);
    return zone_copy_write_ledger(&here, access, error);
}
