/* A mark says that an object is diverged. Marks are a GTree from the object's Key to the reason. */
#pragma once

#include "change/change.h"

/* The reason begins so on a table that a repair has made equal, except for its partitions. */
#define MARK_PARTITIONS_PENDING "its partitions may have missed changes, and task "
/* And so on an object that is not to get or lose its folder, which has a left-out table's files. */
#define MARK_FOLDER_TAKEN "its folder in this zone has the files of "

GTree *marks_new(void);
/* Whether the reason begins so. Such a mark keeps out only this zone's own writes. Takes NULL. */
gboolean mark_lets_changes_in(const char *reason);
/* An object keeps its first reason, which is the cause, unless that lets changes in. */
void marks_add(GTree *marks, const Key *key, const char *reason);
void marks_add_all(GTree *marks, GTree *more); /* Takes a NULL `more`. */
/* Marks the object under each of the step's names. */
void marks_add_step(GTree *marks, const Step *step, const char *reason);
/* Whether the table or partition that holds the object has a mark that keeps changes out. */
gboolean marks_have_holder(GTree *marks, const Key *key);
gboolean marks_have_any_within(GTree *marks, const Key *key); /* Its own counts too. */
gboolean marks_deny_folder(GTree *marks, const Key *key);     /* Takes a NULL `key`. */
/* Takes the marks off an object and all that it holds. Returns one of their reasons, or NULL. */
char *marks_clear_within(GTree *marks, const Key *key);
