/* Recognizes the double faults that the checker accepts. */
#include "excuses.h"

#include <string.h>

#define DIVERGED " has diverged: "
#define FILES_ARE_AT "a change did not take: its files are at "
#define UNMOVABLE ", and cannot be moved back"

/* A rename that was not agreed has moved files, and no call of the metastore's moves them back. */
static gboolean accept_unmovable(Zone *zone, const char *object, const char *reason)
{
    World *world = zone->world;
    if (!g_str_has_prefix(reason, FILES_ARE_AT) || !g_str_has_suffix(reason, UNMOVABLE))
        return FALSE;
    world->met_unmovable |= world->plan.mirrors;
    if (world->file_history == NULL ||
        !history_has_unagreed_change(world->history, zone->index, object))
        return FALSE;
    history_taint(world->history, zone->index, object);
    zone->has_unmovable = TRUE;
    const char *start = reason + strlen(FILES_ARE_AT);
    g_autofree char *directory = g_strndup(start, strlen(start) - strlen(UNMOVABLE));
    file_history_excuse_within(world->file_history, zone->index, directory);
    scheduler_note(&world->scheduler, zone->name, "MEETS A LIMIT: %s stays where it is", directory);
    world->met_unmovable = TRUE;
    return TRUE;
}

void excuses_hear(Zone *zone, guint64 write, const char *warning)
{
    zone->has_replay_misfit |=
        write != 0 && write <= zone->restored_after && strstr(warning, DIVERGED) != NULL;
    const char *verb = strstr(warning, DIVERGED);
    if (verb != NULL) {
        zone->has_diverged = TRUE;
        g_autofree char *object = g_strndup(warning, (gsize)(verb - warning));
        accept_unmovable(zone, object, verb + strlen(DIVERGED));
    }
    World *world = zone->world;
    /* A repair brings metadata level, and moves no files. */
    gboolean turns_stale = strstr(warning, "so it may have missed changes") != NULL;
    zone->has_told_stale |= turns_stale;
    if ((turns_stale || (zone->has_told_stale && verb != NULL)) && world->file_history != NULL)
        world->met_missed_move |=
            file_history_excuse_missed_moves(world->file_history, zone->index);
    zone->has_warned_of_exchange |= g_str_has_prefix(warning, "an exchange that got no answer");
    if (strstr(warning, " may have moved or deleted files of ") == NULL)
        return;
    for (guint i = 0; i < world->plan.zones; i++) {
        Zone *named = &world->zones[i];
        named->is_warned_of |= g_str_has_prefix(warning + strlen("zone "), named->name);
    }
}

/* A later rename takes the divergence to the new name; a table that stays keeps its database. */
static gboolean follows_from_unmovable(const Zone *zone, const char *object, const char *reason)
{
    History *history = zone->world->history;
    return zone->has_unmovable && (history_is_tainted(history, zone->index, object) ||
                                   (strstr(reason, "it is not empty") != NULL &&
                                    history_holds_tainted_table(history, zone->index, object)));
}

gboolean excuses_accept_diverged(Zone *zone, const char *object, const char *reason)
{
    if (!accept_unmovable(zone, object, reason) && !follows_from_unmovable(zone, object, reason))
        return FALSE;
    history_excuse(zone->world->history, zone->index, object);
    return TRUE;
}

/* A change that harms no file may be applied again, if its host died before it told the order. */
gboolean excuses_accept_replay(Zone *zone, const json_t *status)
{
    gboolean is_excused =
        zone->has_replay_misfit && json_array_size(json_object_get(status, "diverged")) > 0;
    zone->world->met_replay |= is_excused;
    return is_excused;
}

/* A zone never undoes a move if it is lost or cannot see it, and no other may move shared files. */
void excuses_accept_shared_moves(World *world)
{
    for (guint i = 0; i < world->plan.zones; i++) {
        const Zone *zone = &world->zones[i];
        if (world->plan.shared_storage && zone->left && zone->is_warned_of)
            world->met_lost_zone |=
                file_history_excuse_unacknowledged(world->file_history, i, FALSE);
        if (zone->has_warned_of_exchange)
            world->met_unseen_exchange |=
                file_history_excuse_unacknowledged(world->file_history, i, TRUE);
    }
}
