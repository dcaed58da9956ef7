/* Finds the files of a step that this zone has already, as when they were seeded by DistCp. */
#pragma once

#include "files/file_step.h"
#include "files/open_folder.h"

typedef struct Adoption Adoption;

/*
 * Its candidates are the listed files that the index does not know now. `options`: intake.h.
 * `former`, or NULL, is a set of those that were agreed under other ids. Name and size are enough
 * for them, if the origin's file cannot be read any more.
 */
Adoption *adoption_new(OpenFolder *open, const FileStep *step, guint options, GHashTable *former);
void adoption_free(Adoption *adoption);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Adoption, adoption_free)

/* Sets `*found` to a candidate with the content of `file`, which is then none any more; or NULL. */
gboolean adoption_find(Adoption *adoption, const StepFile *file, const StoredFile **found,
                       GError **error);
