/* Pairs files by name and size, and then by what they hold: Hive gives many files one name. */
#include "files/adoption.h"

#include "files/content.h"
#include "files/file_names.h"
#include "files/intake_options.h"

struct Adoption {
    OpenFolder *open;
    char *source;
    guint options;
    GHashTable *former;
    GHashTable *candidates; /* What likeness_of gives, to an array of StoredFile. */
};

static char *likeness_of(const char *name, guint64 bytes)
{
    g_autofree char *original = file_copy_name(name, 0);
    return g_strdup_printf("%" G_GUINT64_FORMAT " %s", bytes, original);
}

Adoption *adoption_new(OpenFolder *open, const FileStep *step, guint options, GHashTable *former)
{
    Adoption *adoption = g_new(Adoption, 1);
    *adoption = (Adoption){
        open, mirror_locate(open->mirror, step->origin, open->source_path), options, former,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref)};
    g_autoptr(GPtrArray) unknown = file_index_find_unknown(open->index, open->listing);
    FOR_EACH (StoredFile, file, unknown) {
        g_autofree char *likeness = likeness_of(file->name, file->bytes);
        GPtrArray *alike = g_hash_table_lookup(adoption->candidates, likeness);
        if (alike == NULL)
            g_hash_table_insert(adoption->candidates, g_steal_pointer(&likeness),
                                alike = g_ptr_array_new());
        g_ptr_array_add(alike, file);
    }
    return adoption;
}

void adoption_free(Adoption *adoption)
{
    g_free(adoption->source);
    g_hash_table_unref(adoption->candidates);
    g_free(adoption);
}

static gboolean compare_content(const Adoption *adoption, const StepFile *file,
                                const StoredFile *own, gboolean *is_equal, GError **error)
{
    const skep_storage *storage = adoption->open->mirror->host->storage;
    g_autofree char *there = location_of_file(adoption->source, file->name);
    g_autofree char *here = location_of_file(adoption->open->location, own->name);
    return content_compare(storage, there, here, file->bytes,
                           (adoption->options & INTAKE_COMPARES_CONTENT) == 0, is_equal, error);
}

/* A client may have given the name to another file since. */
static gboolean check_source(const Adoption *adoption, const StepFile *file, GError **error)
{
    g_autofree char *there = location_of_file(adoption->source, file->name);
    g_autoptr(Listing) now = listing_read_at(adoption->open->mirror->host->storage, there, error);
    return now != NULL &&
           (stored_file_resembles(g_tree_lookup(now->files, ""), file->bytes, file->tag) ||
            error_set(error, SKEP_NOT_FOUND, "%s has been replaced", there));
}

static gboolean is_copy_of(const Adoption *adoption, const StepFile *file, const StoredFile *own,
                           gboolean *is_copy, GError **error)
{
    g_autoptr(GError) problem = NULL;
    gboolean is_former = adoption->former != NULL && g_hash_table_contains(adoption->former, own);
    if (compare_content(adoption, file, own, is_copy, &problem) &&
        (*is_copy || !is_former || check_source(adoption, file, &problem)))
        return TRUE;
    *is_copy = is_former;
    if (!intake_leaves(adoption->options, problem))
        return error_pass_on(error, &problem);
    if (is_former)
        open_folder_note_conflict(adoption->open, CONFLICT_LOST_INDEX);
    return TRUE;
}

gboolean adoption_find(Adoption *adoption, const StepFile *file, const StoredFile **found,
                       GError **error)
{
    *found = NULL;
    g_autofree char *likeness = likeness_of(file->name, file->bytes);
    GPtrArray *alike = g_hash_table_lookup(adoption->candidates, likeness);
    if (alike == NULL)
        return TRUE;
    StoredFile *namesake = g_tree_lookup(adoption->open->listing->files, file->name);
    if (g_ptr_array_remove(alike, namesake)) /* It is by far the likeliest. */
        g_ptr_array_insert(alike, 0, namesake);
    for (guint i = 0; i < alike->len && *found == NULL; i++) {
        gboolean is_copy = FALSE;
        if (!is_copy_of(adoption, file, alike->pdata[i], &is_copy, error))
            return FALSE;
        if (is_copy)
            *found = g_ptr_array_remove_index(alike, i);
    }
    return TRUE;
}
