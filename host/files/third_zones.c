/* Records a copied file for the zones that took no part in the copy. */
#include "host/files/third_zones.h"

#include "common/json.h"
#include "host/files/zone_copy.h"

/* Whether it has changed `own`. The partner may know that the third zone has had a file. */
static gboolean add_marks(CopyLedger *own, CopyLedger *partners, const GPtrArray *prints)
{
    gboolean has_changed = FALSE;
    for (guint i = 0; i < prints->len; i++) {
        Mark old = copy_ledger_mark(own, prints->pdata[i]);
        Mark new = copy_ledger_mark(partners, prints->pdata[i]) == MARK_SHARED ? MARK_SHARED
                   : old == MARK_NONE                                          ? MARK_HAD
                                                                               : old;
        copy_ledger_set(own, prints->pdata[i], new);
        has_changed |= new != old;
    }
    return has_changed;
}

static gboolean note_for(const char *third, Access *access, const char *zone, const json_t *request,
                         const GPtrArray *prints, GError **error)
{
    g_auto(ZoneCopy) here = {0};
    g_auto(ZoneCopy) there = {0};
    return zone_copy_open_ledger(&here, access, request, "path", zone, third, error) &&
           zone_copy_open_ledger(&there, access, request, "path", member_text(request, "zone"),
                                 third, error) &&
           (!add_marks(here.ledger, there.ledger, prints) ||
            zone_copy_write_ledger(&here, access, error));
}

gboolean third_zones_note(Access *access, const char *zone, const json_t *request,
                          const GPtrArray *prints, GError **error)
{
    const char *third = NULL;
    json_t *root = NULL;
    json_object_foreach (json_object_get(json_object_get(request, "rule"), "roots"), third, root) {
        if (prints->len > 0 && !g_str_equal(third, zone) && !member_is(request, "zone", third) &&
            !note_for(third, access, zone, request, prints, error))
            return FALSE;
    }
    return TRUE;
}
