#include "host/files/clearance.h"

#include "common/error.h"
#include "common/json.h"

enum { POLL_US = 50000 };

/* Takes `arguments`. */
static json_t *ask(const Clearance *self, const char *command, json_t *arguments, GError **error)
{
    json_auto_t *owned = arguments;
    json_auto_t *answer = NULL;
    if (self->engine.run(self->engine.context, command, owned, &answer) == SKEP_OK)
        return g_steal_pointer(&answer);
    (void)FAIL(error, "%s", member_text(answer, "error"));
    return NULL;
}

static json_t *table_of(const Clearance *self)
{
    return json_pack("{ssss}", "dbName", member_text(self->request, "dbName"), "tableName",
                     member_text(self->request, "tableName"));
}

/* A zone with a full backlog takes no more entries until its changes go through. */
static gboolean catch_up(const Clearance *self, gboolean is_round, GError **error)
{
    json_auto_t *status = ask(self, "status", json_object(), error);
    const char *order = member_text(status, "order");
    return status != NULL &&
           (g_str_equal(order, "current") || (!is_round && g_str_equal(order, "behind")) ||
            FAIL(error, "this zone cannot learn from the order whether the folder has moved"));
}

static gboolean hold_table(Clearance *self, GError **error)
{
    self->is_holding = TRUE;
    while (!g_cancellable_set_error_if_cancelled(self->stop, error)) {
        json_auto_t *answer = ask(self, "files.hold", table_of(self), error);
        if (answer == NULL || member_flag(answer, "settled"))
            return answer != NULL;
        g_usleep(POLL_US);
    }
    return FALSE;
}

json_t *clearance_find_displaced(void *clearance, GError **error)
{
    Clearance *self = clearance;
    gboolean is_round = member_text(self->request, "tableName") != NULL;
    if (!catch_up(self, is_round, error) || (is_round && !hold_table(self, error)))
        return NULL;
    json_auto_t *answer = ask(self, "files.displaced",
                              json_pack("{sssI}", "path", self->folder, "since",
                                        member_integer(self->request, "position")),
                              error);
    /* In doubt a round leaves all to the next one, but a change must not go without its files. */
    if (answer != NULL && is_round && !member_flag(answer, "complete"))
        return json_pack("[s]", "");
    return json_incref(json_object_get(answer, "displaced"));
}

void clearance_clear(Clearance *clearance)
{
    if (clearance->is_holding)
        json_decref(ask(clearance, "files.release", table_of(clearance), NULL));
}
