/* The rows that say what a task has left undone, when it ends early. */
#pragma once

#include "repair/coordinator_state.h"

/* Adds the objects of a round that will not be concluded. */
void unfinished_add_round(const Round *round);
/* One row for the whole task, when its truth zone cannot say how far it came. */
json_t *unfinished_whole(const json_t *request);
/* A list with a row for each repair that a zone was asked to make, and has not reported. */
json_t *unfinished_list_unconfirmed(const TaskRegistry *registry, const Task *task);
