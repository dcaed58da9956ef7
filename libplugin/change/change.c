/* Builds a change, narrows it to one zone, and defines its stored form. */
#include "change/change.h"

#include <string.h>

#include "match/zones.h"
#include "wire/pack.h"

enum { CHANGE_STEPS = 1, CHANGE_FILE_STEPS };
enum { STEP_BEFORE = 1, STEP_AFTER, STEP_FILES };
enum { SIDE_KEY = 1, SIDE_IMAGE, SIDE_ZONES };

static void side_clear(Side *side)
{
    key_unref(side->key);
    g_bytes_unref(side->image);
    g_free(side->zones);
    *side = (Side){0};
}

static void step_free(Step *step)
{
    if (step == NULL)
        return;
    side_clear(&step->before);
    side_clear(&step->after);
    g_free(step);
}

Change *change_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
}

static Side side_copy(Side side)
{
    if (side.image == NULL)
        return (Side){0};
    return (Side){key_ref(side.key), g_bytes_ref(side.image), g_strdup(side.zones)};
}

void change_add(Change *change, Step step)
{
    Step own = {side_copy(step.before), side_copy(step.after), step.files};
    g_ptr_array_add(change, g_memdup2(&own, sizeof own));
}

const Key *step_key(const Step *step)
{
    return step->after.key != NULL ? step->after.key : step->before.key;
}

gboolean step_renames(const Step *step)
{
    return step->before.key != NULL && step->after.key != NULL &&
           !key_equal(step->before.key, step->after.key);
}

gboolean step_changes_rows(const Step *step)
{
    return step->files == FILES_WRITTEN || step->files == FILES_EMPTIED;
}

static gboolean is_elsewhere(const Side *side, const char *zone)
{
    if (side->zones == NULL)
        return FALSE;
    return zone != NULL ? !zones_include(side->zones, zone) : strcmp(side->zones, ZONES_NONE) == 0;
}

static void note_gone(GTree *gone, const Key *key)
{
    if (key != NULL && (key->kind == SKEP_OBJECT_TABLE || key->kind == SKEP_OBJECT_PARTITION))
        g_tree_insert(gone, key_ref(key), gone);
}

static void narrow_step(Step *step, const char *zone, GTree *gone)
{
    if (is_elsewhere(&step->before, zone)) {
        side_clear(&step->before);
        step->files = FILES_KEPT;
    }
    if (is_elsewhere(&step->after, zone)) {
        note_gone(gone, step->after.key); /* What a renamed table holds is under its new name. */
        side_clear(&step->after);
        step->files = FILES_KEPT;
    }
    if (step->after.key == NULL)
        note_gone(gone, step->before.key);
}

static gboolean goes_with_its_holder(const Key *key, GTree *gone)
{
    Key table = key_of_table(key);
    Key partition = key_of_partition(key);
    return (key->kind != SKEP_OBJECT_TABLE && g_tree_lookup(gone, &table) != NULL) ||
           (key->kind != SKEP_OBJECT_PARTITION && g_tree_lookup(gone, &partition) != NULL);
}

static gboolean is_needless(const Step *step, const char *zone, GTree *gone)
{
    if (step->after.key == NULL)
        return step->before.key == NULL || goes_with_its_holder(step->before.key, gone);
    return zone != NULL && !step_changes_rows(step) &&
           key_equal(step->before.key, step->after.key) &&
           image_identical(step->before.image, step->after.image);
}

void change_narrow(Change *change, const char *zone)
{
    g_autoptr(GTree) gone = key_tree_new(NULL);
    FOR_EACH (Step, step, change)
        narrow_step(step, zone, gone);
    guint kept = 0;
    for (guint i = 0; i < change->len; i++) {
        Step *step = g_steal_pointer(&change->pdata[i]);
        if (is_needless(step, zone, gone))
            step_free(step);
        else
            change->pdata[kept++] = step;
    }
    g_ptr_array_set_size(change, (gint)kept);
}

static void map_side(Side *side, const Mapping *mapping)
{
    g_autoptr(GBytes) unmapped = side->image;
    if (unmapped != NULL)
        side->image = image_map_paths(side->key->kind, unmapped, mapping);
}

void change_map_paths(Change *change, const Mapping *mapping)
{
    FOR_EACH (Step, step, change) {
        map_side(&step->before, mapping);
        map_side(&step->after, mapping);
    }
}

static Value *side_encode(const Side *side)
{
    if (side->key == NULL)
        return NULL;
    return fields("vvs", key_encode(side->key), value_borrow_bytes(side->image), side->zones);
}

GBytes *change_pack(const Change *change)
{
    return change_pack_with(change, NULL);
}

GBytes *change_pack_with(const Change *change, Value *file_steps)
{
    Value *steps = value_new_list(T_STRUCT);
    FOR_EACH (const Step, step, change)
        value_append(steps, fields("vvi", side_encode(&step->before), side_encode(&step->after),
                                   (int)step->files));
    g_autoptr(Value) value = fields("vv", steps, file_steps);
    return pack(value);
}

static gboolean side_decode(const Value *value, Side *side)
{
    *side = (Side){key_decode(value_field(value, SIDE_KEY)),
                   value_dup_bytes(value_field(value, SIDE_IMAGE)),
                   g_strdup(value_field_text(value, SIDE_ZONES))};
    return value == NULL || (side->key != NULL && side->image != NULL);
}

Change *change_unpack(GBytes *bytes, GError **error)
{
    g_autoptr(Value) value = unpack(bytes_view(bytes), error);
    if (value == NULL)
        return NULL;
    g_autoptr(Change) change = change_new();
    FOR_EACH_VALUE (item, value_field(value, CHANGE_STEPS)) {
        Step *step = g_new0(Step, 1);
        g_ptr_array_add(change, step);
        step->files = (Files)value_field_integer(item, STEP_FILES);
        if (!side_decode(value_field(item, STEP_BEFORE), &step->before) ||
            !side_decode(value_field(item, STEP_AFTER), &step->after)) {
            error_set(error, SKEP_INVALID, "a step is incomplete");
            return NULL;
        }
    }
    return g_steal_pointer(&change);
}

Value *change_unpack_file_steps(GBytes *bytes, GError **error)
{
    g_autoptr(Value) value = unpack(bytes_view(bytes), error);
    return value != NULL ? value_steal(value, CHANGE_FILE_STEPS) ?: value_new_list(T_STRUCT) : NULL;
}
