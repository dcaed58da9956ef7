/* Asks the engine whether copied files may be put in place. */
#include "host/files/clearance.h"

#include "common/error.h"
#include "common/json.h"
#include "host/base/ask.h"

enum { POLL_US = 50000, SETTLING_WAIT_US = 10 * G_USEC_PER_SEC };

/* Gives the last answer, which may still not be settled. */
static json_t *hold_tables(Clearance *self, GError **error)
{
    self->hold = g_uuid_string_random();
    gint64 deadline = g_get_monotonic_time() + SETTLING_WAIT_US;
    while (!g_cancellable_set_error_if_cancelled(self->stop, error)) {
        json_auto_t *answer = ask_engine(&self->engine, "files.hold",
                                         json_pack("{sssO}", "name", self->hold, "tables",
                                                   json_object_get(self->request, "tables")),
                                         error);
        if (answer == NULL || member_flag(answer, "settled") || member_flag(answer, "paused") ||
            g_get_monotonic_time() >= deadline)
            return g_steal_pointer(&answer);
        g_usleep(POLL_US);
    }
    return NULL;
}

static json_t *ask_displaced(const Clearance *self, GError **error)
{
    return ask_engine(&self->engine, "files.displaced",
                      json_pack("{sssssI}", "ruleIdentity",
                                member_text(json_object_get(self->request, "rule"), "ruleIdentity"),
                                "path", member_text(self->request, "path"), "since",
                                member_integer(self->request, "position")),
                      error);
}

static gboolean have_one_in_common(const json_t *tables, const json_t *others)
{
    FOR_EACH_ITEM (table, tables) {
        FOR_EACH_ITEM (other, others) {
            if (json_equal(table, other))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean clearance_meets_diverged(const json_t *status, const json_t *request)
{
    FOR_EACH_ITEM (zone, json_object_get(status, "zones")) {
        const json_t *tables = json_object_get(zone, "divergedTables");
        if ((member_is(zone, "name", member_text(status, "zone")) ||
             member_is(zone, "name", member_text(request, "zone"))) &&
            member_integer(zone, "diverged") > 0 &&
            (tables == NULL || have_one_in_common(json_object_get(request, "tables"), tables)))
            return TRUE;
    }
    return FALSE;
}

json_t *clearance_find_displaced(void *clearance, GError **error)
{
    Clearance *self = clearance;
    /* The host catches up with the order to answer this. */
    json_auto_t *status = ask_engine(&self->engine, "status", NULL, error);
    json_auto_t *hold = status != NULL ? hold_tables(self, error) : NULL;
    json_auto_t *answer = hold != NULL ? ask_displaced(self, error) : NULL;
    if (answer == NULL)
        return NULL;
    /* A paused zone learns no more until its changes go through, so they go by what it knows. */
    gboolean may_go_on = self->is_for_change && member_flag(hold, "paused");
    if (!may_go_on && !g_str_equal(member_text(status, "order"), "current")) {
        (void)FAIL(error, "this zone cannot learn from the order whether the folder has moved");
        return NULL;
    }
    /* In doubt a round leaves all to the next one, but a change must not go without its files. */
    if (!self->is_for_change &&
        (!member_flag(hold, "settled") || !member_flag(answer, "complete") ||
         clearance_meets_diverged(status, self->request)))
        return json_pack("[s]", "");
    if (!may_go_on && !member_flag(hold, "settled")) {
        (void)FAIL(error, "another zone has not finished a drop or rename in that table");
        return NULL;
    }
    return json_incref(json_object_get(answer, "displaced"));
}

void clearance_clear(Clearance *clearance)
{
    g_autofree char *hold = g_steal_pointer(&clearance->hold);
    if (hold != NULL)
        json_decref(
            ask_engine(&clearance->engine, "files.release", json_pack("{ss}", "name", hold), NULL));
}
