/* Hadoop paths, such as hdfs://nn:8020/a, file:/a and /a. They are never URI-encoded. */
#pragma once

#include "base/base.h"

/*
 * One spelling for each path: scheme and authority in lower case, no empty authority, and no empty,
 * "." or ".." segment. NULL if `text` is not an absolute path.
 */
char *path_normalize(const char *text);
/* Normalizes a root that a user gave, which must be a full URI. */
char *path_read_root(const char *text, GError **error);
/* Takes NULL. The error does not quote the text. */
gboolean path_check_no_password(const char *text, GError **error);

/* These take normalized paths. */
gboolean path_has_scheme(const char *path);
const char *path_without_scheme(const char *path);
/* What follows `root` in `path`: "" or "/more". NULL unless whole segments match. */
const char *path_below(const char *root, const char *path);
gboolean path_overlaps(const char *a, const char *b);
/* `rest` is as path_below gives it. */
char *path_join(const char *root, const char *rest);

/* Whether two texts spell one path. */
gboolean path_equal(const char *a, const char *b);
/*
 * Whether what follows a root leaves it, by ".." or by "%2e%2e", which Hadoop takes for a name and
 * other readers decode. Hive itself writes a slash in a partition's value as %2F, so that is none.
 */
gboolean path_climbs_out(const char *rest);
