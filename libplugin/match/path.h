/* Hadoop paths, such as hdfs://nn:8020/a, file:/a and /a. They are never URI-encoded. */
#pragma once

#include "base/base.h"

/*
 * Gives the canonical form: scheme and authority in lower case, no empty authority, and no empty,
 * "." or ".." segment. NULL if `text` is not an absolute path.
 */
char *path_normalize(const char *text);
/* Normalizes a root that a user gave, which must be a full URI. */
char *path_read_root(const char *text, GError **error);
/* Refuses a URI that holds a password. `text` may be NULL. The error does not quote it. */
gboolean path_check_no_password(const char *text, GError **error);

/* These take normalized paths. The *_as_spelt ones know no equivalents of a file system's name. */
gboolean path_has_scheme(const char *path);
const char *path_without_scheme(const char *path);
/*
 * What follows `root` in `path`: "" or "/more". NULL unless whole segments match. Plain equivalents
 * of a file system's name count as one, such as s3://b and s3a://b, or hdfs://n and hdfs://n:8020.
 */
const char *path_below(const char *root, const char *path);
const char *path_below_as_spelt(const char *root, const char *path);
gboolean path_overlaps(const char *a, const char *b);
gboolean path_overlaps_as_spelt(const char *a, const char *b);
/* The first of `roots`, which end with NULL, that overlaps `path`; or NULL. */
const char *path_overlapped(char *const *roots, const char *path);
/* `rest` is as path_below gives it. */
char *path_join(const char *root, const char *rest);

/* Whether a metastore takes two texts for one path. */
gboolean path_equal(const char *a, const char *b);
/* The same, or whether they are plain equivalents. */
gboolean path_is_equivalent(const char *a, const char *b);
/*
 * Whether the part after a root leads out of it, by ".." or by "%2e%2e" (a name to Hadoop, but
 * other readers decode it). %2F is no separator: Hive writes that for a slash in a partition value.
 */
gboolean path_climbs_out(const char *rest);
