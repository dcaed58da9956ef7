/* Maps paths that are inside other text: in a list, or wrapped in a scheme such as jar: or har:. */
#pragma once

#include "base/base.h"

/* Gives the replacement for `path`, or NULL to leave it. So do the nested_path_map_* functions. */
typedef char *(*PathMapper)(const char *path, gconstpointer data);

/* Maps each URI of a comma-separated list. A comma that no URI follows is part of a name. */
char *nested_path_map_list(const char *text, PathMapper map, gconstpointer data);
/* Maps `text`; or failing that the path that it wraps, and wraps the result. */
char *nested_path_map_wrapped(const char *text, PathMapper map, gconstpointer data);
/* hdfs://nn/a.har for har://hdfs-nn/a.har; NULL for text that wraps no path. Takes NULL. */
char *nested_path_unwrap(const char *text);
