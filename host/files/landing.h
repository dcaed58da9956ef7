/*
 * Moves files into and out of this zone's copy of a folder, and destroys none. They come
 * to another folder first, so that no reader and no zone sees a part of a file.
 */
#pragma once

#include "host/files/listing.h"

/* Of text that is borrowed, each below the folder and with no slash in front. */
typedef GPtrArray Paths;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Paths, g_ptr_array_unref)

typedef struct {
    Access *access;
    char *folder, *incoming, *trash;
    gboolean is_root; /* Then the other two are within the folder. */
} Landing;

/* `root` is as rclone spells it, and `path` is below it. */
Landing landing_open(Access *access, const char *root, const char *path);
void landing_clear(Landing *landing);

/* Blocks. */
Listing *landing_list_staged(const Landing *landing, GError **error);
/* Whether a file that no listing shows is there all the same, below a link. */
gboolean landing_hides(const Landing *landing, const char *path);

/* Each of these blocks, and does nothing if it has no paths. */

/* Puts the prints of what came into `listed`, the source's: a file may have changed since. */
gboolean landing_stage(const Landing *landing, const char *source, Listing *listed,
                       const Paths *paths, GError **error);
gboolean landing_unstage(const Landing *landing, const Paths *paths, GError **error);
/* Puts staged files in place, but for those whose names are taken. */
gboolean landing_add(const Landing *landing, const Paths *paths, GError **error);
/* Puts staged files in place, and what was there in the trash. */
gboolean landing_replace(const Landing *landing, const Paths *paths, GError **error);
/* To the trash, as a file that was taken away there and put back here looks the same. */
gboolean landing_discard(const Landing *landing, const Paths *paths, GError **error);
