/* Copies and opens notes. */
#include "agreed/note.h"

#include "apply/marks.h"

Note *note_new(Note parts)
{
    Note *note = g_atomic_rc_box_dup(sizeof parts, &parts);
    g_bytes_ref(note->change);
    g_tree_ref(note->scope);
    note->rules = parts.rules != NULL ? ruleset_ref(parts.rules) : NULL;
    note->origin = g_strdup(parts.origin);
    note->marks = marks_new();
    marks_add_all(note->marks, parts.marks);
    return note;
}

static void note_clear(Note *note)
{
    g_bytes_unref(note->change);
    g_tree_unref(note->scope);
    g_clear_pointer(&note->rules, ruleset_unref);
    g_free((char *)note->origin);
    g_tree_unref(note->marks);
}

void note_unref(Note *note)
{
    g_atomic_rc_box_release_full(note, (GDestroyNotify)note_clear);
}

static gboolean is_marked(GTree *marks, const Key *key)
{
    const char *reason = key != NULL ? g_tree_lookup(marks, key) : NULL;
    return (reason != NULL && !mark_lets_changes_in(reason)) || marks_have_holder(marks, key);
}

Change *note_open(const Note *note, const char *zone, gboolean with_paths)
{
    g_autoptr(Change) all = change_unpack(note->change, NULL) ?: change_new();
    change_narrow(all, zone);
    Change *change = change_new();
    FOR_EACH (const Step, step, all) {
        if (!is_marked(note->marks, step_key(step)))
            change_add(change, *step);
    }
    if (with_paths && note->rules != NULL)
        change_map_paths(change, &(Mapping){note->rules, NULL, zone, note->origin});
    return change;
}

Key key_of_holder(const Key *key)
{
    if (key->kind == SKEP_OBJECT_FUNCTION)
        return *key;
    return key->table != NULL ? key_of_table(key) : key_of_database(key);
}
