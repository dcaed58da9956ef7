/* A bounded memory of folders, each with the last position at which it was added. */
#pragma once

#include "base/base.h"

typedef struct RecentFolders RecentFolders;

/* It keeps the last `least` folders, and at most twice as many. */
RecentFolders *recent_folders_new(guint least);
void recent_folders_free(RecentFolders *folders);

/* Positions never fall. */
void recent_folders_add(RecentFolders *folders, const char *folder, guint64 position);
/* Says that some folders up to that position were never added. */
void recent_folders_miss(RecentFolders *folders, guint64 position);

/* Of those added after `since`: "" for the folder or one above it, and the path of each within. */
json_t *recent_folders_find(const RecentFolders *folders, const char *folder, guint64 since);
gboolean recent_folders_are_complete(const RecentFolders *folders, guint64 since);
