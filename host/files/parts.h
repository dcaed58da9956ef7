/* Parts of a folder: paths such as "/day=1", or "" for all of it. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* A set. It borrows the list's text. */
GHashTable *parts_from_list(const json_t *list);
/* The innermost key of `parts` that holds the file, or NULL. `file` has no slash in front. */
const char *parts_find_holder(GHashTable *parts, const char *file);
