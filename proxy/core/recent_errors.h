/*
 * The last error that Skep gave each user. HiveServer2 hides some errors' text, and a hang-up has
 * none, so a client can ask for it as a setting of the metastore.
 */
#pragma once

#include <glib.h>

#define LAST_ERROR_SETTING "skep.last.error"

/* Zero is an empty one. */
typedef struct {
    GQueue latest_first;
} RecentErrors;

void recent_errors_clear(RecentErrors *errors);

/* `user` is NULL for clients that name none. */
void recent_errors_add(RecentErrors *errors, const char *user, const char *text);
/* With its time, or a sentence that says that there is none. Valid until the next is added. */
const char *recent_errors_find(const RecentErrors *errors, const char *user);
