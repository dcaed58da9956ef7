/* Joins two zones' changes to one object, of which neither knew of the other. */
#pragma once

#include "catalog/image.h"

/* `image`, with what `earlier` has wherever they do not match. So it keeps its own zone's form. */
GBytes *image_revert(skep_object_kind kind, GBytes *image, GBytes *earlier);
/*
 * `local`, with the change from `base` to `after`. If both have changed one field, it gives NULL,
 * and `*clash` says how. Counts of rows never clash, but they then lose their claim to be accurate.
 */
GBytes *image_join(skep_object_kind kind, GBytes *local, GBytes *base, GBytes *after, char **clash);
/* For a partition that both zones have added. The same, but they may differ only in such counts. */
GBytes *image_join_twins(GBytes *local, GBytes *after, char **clash);
