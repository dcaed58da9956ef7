/* Builds file steps, and defines their stored form. */
#include "files/file_step.h"

#include "change/change.h"
#include "match/zones.h"

enum {
    STEP_KEY = 1,
    STEP_PATH,
    STEP_ZONES,
    STEP_IS_PARENT,
    STEP_IS_MANAGED,
    STEP_FLAGS,
    STEP_MOVED_FROM,
    STEP_BASE,
    STEP_ADDED,
    STEP_REMOVED,
    STEP_CONFLICTS
};
enum { FILE_ID = 1, FILE_NAME, FILE_BYTES, FILE_TAG, FILE_VERSION };

static void step_file_free(StepFile *file)
{
    g_free(file->name);
    g_free(file->tag);
    g_free(file->version);
    g_free(file);
}

FileStep *file_step_new(const Folder *folder, guint flags)
{
    FileStep step = {.folder = folder_copy(folder),
                     .flags = flags,
                     .added = g_ptr_array_new_with_free_func((GDestroyNotify)step_file_free),
                     .removed = g_ptr_array_new_with_free_func((GDestroyNotify)step_file_free)};
    return g_memdup2(&step, sizeof step);
}

void file_step_free(FileStep *step)
{
    if (step == NULL)
        return;
    folder_clear(&step->folder);
    g_free(step->moved_from);
    g_ptr_array_unref(step->added);
    g_ptr_array_unref(step->removed);
    g_free(step->origin);
    g_free(step);
}

void step_files_add(GPtrArray *files, StepFile file)
{
    StepFile own = {file.id, g_strdup(file.name), file.bytes, g_strdup(file.tag),
                    g_strdup(file.version)};
    g_ptr_array_add(files, g_memdup2(&own, sizeof own));
}

gboolean file_step_relocates(const FileStep *step)
{
    return step->moved_from != NULL || (step->flags & (STEP_DELETES | STEP_ABANDONS)) != 0;
}

FileSteps *file_steps_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)file_step_free);
}

static Value *encode_files(const GPtrArray *files)
{
    Value *list = value_new_list(T_STRUCT);
    FOR_EACH (const StepFile, file, files)
        value_append(list,
                     fields("ususs", file->id, file->name, file->bytes, file->tag, file->version));
    return list;
}

Value *file_steps_encode(const FileSteps *steps)
{
    if (steps->len == 0)
        return NULL;
    Value *list = value_new_list(T_STRUCT);
    FOR_EACH (const FileStep, step, steps) {
        const Folder *folder = &step->folder;
        value_append(list,
                     fields("vssbbisuvvi", key_encode(folder->key), folder->path, folder->zones,
                            folder->is_parent, folder->is_managed, (int)step->flags,
                            step->moved_from, step->base, encode_files(step->added),
                            encode_files(step->removed), (int)step->conflicts));
    }
    return list;
}

static gboolean decode_files(const Value *list, GPtrArray *files)
{
    FOR_EACH_VALUE (item, list) {
        const char *name = value_field_text(item, FILE_NAME);
        if (name == NULL)
            return FALSE;
        step_files_add(files, (StepFile){value_field_u64(item, FILE_ID), (char *)name,
                                         value_field_u64(item, FILE_BYTES),
                                         (char *)value_field_text(item, FILE_TAG),
                                         (char *)value_field_text(item, FILE_VERSION)});
    }
    return TRUE;
}

static gboolean is_neutral(const char *path)
{
    return path != NULL && g_str_has_prefix(path, "skep://");
}

static FileStep *decode_step(const Value *item)
{
    g_autoptr(Key) key = key_decode(value_field(item, STEP_KEY));
    const Folder folder = {key, (char *)value_field_text(item, STEP_PATH),
                           (char *)value_field_text(item, STEP_ZONES),
                           value_field_integer(item, STEP_IS_PARENT) != 0,
                           value_field_integer(item, STEP_IS_MANAGED) != 0};
    g_autoptr(FileStep) step = file_step_new(&folder, (guint)value_field_integer(item, STEP_FLAGS));
    step->moved_from = g_strdup(value_field_text(item, STEP_MOVED_FROM));
    step->base = value_field_u64(item, STEP_BASE);
    step->conflicts = (guint)value_field_integer(item, STEP_CONFLICTS);
    return key != NULL && (key->table != NULL || step->flags == STEP_DELETES) &&
                   is_neutral(folder.path) && folder.zones != NULL &&
                   (step->moved_from == NULL || is_neutral(step->moved_from)) &&
                   decode_files(value_field(item, STEP_ADDED), step->added) &&
                   decode_files(value_field(item, STEP_REMOVED), step->removed)
               ? g_steal_pointer(&step)
               : NULL;
}

FileSteps *file_steps_unpack(GBytes *change, const char *zone, const char *origin, guint64 claim,
                             GError **error)
{
    g_autoptr(Value) list = change_unpack_file_steps(change, error);
    if (list == NULL)
        return NULL;
    g_autoptr(FileSteps) steps = file_steps_new();
    FOR_EACH_VALUE (item, list) {
        g_autoptr(FileStep) step = decode_step(item);
        if (step == NULL)
            return error_set_null(error, SKEP_INVALID, "a file step is incomplete");
        step->origin = g_strdup(origin);
        step->claim = claim;
        if (zones_include(step->folder.zones, zone))
            g_ptr_array_add(steps, g_steal_pointer(&step));
    }
    return g_steal_pointer(&steps);
}
