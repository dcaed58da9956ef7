/* The parameter by which a table or partition says which of its statistics are up to date. */
#pragma once

#include "catalog/image.h"

/* Its text in the image, or NULL. */
char *accuracy_of(skep_object_kind kind, GBytes *image);
/* The image with that text, which may be NULL. */
GBytes *accuracy_set(skep_object_kind kind, GBytes *image, const char *text);
/* The image with a text that no metastore has, for a step that sets the parameter in any case. */
GBytes *accuracy_obscure(skep_object_kind kind, GBytes *image);

gboolean accuracy_covers(const char *text, const char *column);
/* How many things it vouches for. */
guint accuracy_count(const char *text);
