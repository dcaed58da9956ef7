/* Works out the objects as the event has left them, and publishes that. */
#include "follow/table_event.h"

#include "apply/marks.h"
#include "catalog/compare.h"
#include "files/file_step.h"
#include "hive/table.h"
#include "match/path.h"
#include "metastore/reader.h"
#include "work/in_doubt.h"
#include "work/origin/write.h"

void table_event_work_clear(Work *base)
{
    TableEventWork *work = (TableEventWork *)base;
    write_work_clear(base);
    key_unref(work->from);
    key_unref(work->to);
    g_free(work->location);
    g_free(work->replaced_at);
}

/* The metastore moves a managed table's files to a folder that has its new name. */
static gboolean has_moved(const TableEventWork *work, const Value *table)
{
    const char *from = object_location(SKEP_OBJECT_TABLE, table);
    g_autofree char *last = g_path_get_basename(work->location ?: "");
    return from != NULL && !table_is_external(table) && !path_is_equivalent(from, work->location) &&
           g_ascii_strcasecmp(last, work->to->table) == 0;
}

static GBytes *relocate(const Key *key, GBytes *image, const char *from, const char *to)
{
    gboolean has_location = key->kind == SKEP_OBJECT_TABLE || key->kind == SKEP_OBJECT_PARTITION;
    g_autoptr(Value) object = has_location && from != NULL ? image_open(image) : NULL;
    g_autofree char *old =
        object != NULL ? path_normalize(object_location(key->kind, object)) : NULL;
    const char *rest = old != NULL ? path_below(from, old) : NULL;
    if (rest == NULL)
        return g_bytes_ref(image);
    g_autofree char *location = path_join(to, rest);
    object_set_location(key->kind, object, location);
    return image_make(key->kind, object);
}

static void rename_all(const TableEventWork *work, ExpectedState *before, ObjectSet *after)
{
    g_autoptr(Value) table = object_set_open(before->objects, *work->from);
    g_autofree char *from =
        has_moved(work, table) ? path_normalize(object_location(SKEP_OBJECT_TABLE, table)) : NULL;
    effects_add(before->effects, (Relocation){work->from, work->to, FALSE, from != NULL});
    FOR_EACH_NODE (node, before->objects) {
        const Key *key = g_tree_node_key(node);
        g_autoptr(GBytes) image = relocate(key, g_tree_node_value(node), from, work->location);
        object_set_put(after, key_under_table(key, work->to), image);
    }
}

/* A table that is made again as it was needs no drop: comparing it finds what has gone from it. */
static gboolean is_as_it_was(const TableEventWork *work, Metastore *metastore, gboolean *is_same,
                             GError **error)
{
    if (work->to != NULL || work->is_replaced)
        return TRUE;
    g_autoptr(ObjectSet) now = read_object_with(metastore, work->from, 0, error);
    *is_same = now != NULL &&
               image_matches(SKEP_OBJECT_TABLE, g_tree_lookup(now, work->from),
                             g_tree_lookup(work->write.base.progress.before->objects, work->from));
    return now != NULL;
}

/* No event says whether the files went. But Hive moves no table onto a folder that is there. */
static gboolean has_lost_its_files(const TableEventWork *work, const Step *drop)
{
    const Work *base = &work->write.base;
    g_autoptr(Value) table = object_set_open(base->progress.before->objects, *work->from);
    return (work->replaced_at != NULL &&
            path_is_equivalent(object_location(SKEP_OBJECT_TABLE, table), work->replaced_at)) ||
           finding_folder_is_gone(base, &drop->before);
}

static gboolean fits(const TableEventWork *work)
{
    const Work *base = &work->write.base;
    const Key *names[] = {work->from, work->to};
    for (guint i = 0; i < G_N_ELEMENTS(names) && names[i] != NULL; i++) {
        if ((agreed_flags(base->runtime->agreed, names[i]) != 0) != (i == 0) ||
            work_is_diverged(base, names[i]) ||
            !ruleset_may_write(base->rules, base->zone, names[i]->database, names[i]->table))
            return FALSE;
    }
    return !work->is_obsolete;
}

/* Publishing it as a new table would take back the other zone's write, and bring no files. */
static gboolean mark_clash(TableEventWork *work, Metastore *metastore)
{
    Work *base = &work->write.base;
    g_autoptr(ObjectSet) now = read_object_with(metastore, work->to, 0, &base->error);
    if (now == NULL || g_tree_lookup(now, work->to) == NULL)
        return now != NULL;
    g_autofree char *from = key_describe(work->from);
    g_autofree char *reason =
        g_strconcat("a client renamed ", from,
                    " to it past the proxy, while another zone changed or dropped that", NULL);
    marks_add(base->marks, work->to, reason);
    return work_save(base, FALSE);
}

gboolean work_publish_table_event(Work *base, Metastore *metastore)
{
    TableEventWork *work = (TableEventWork *)base;
    gboolean has_landed = FALSE;
    if (!work->is_obsolete && work->to != NULL && work_rules_match(base, work->to) &&
        (work->clashes || work_is_diverged(base, work->from)))
        return mark_clash(work, metastore);
    if (!fits(work))
        return TRUE;
    if (!in_doubt_check(base, metastore, &has_landed))
        return FALSE;
    if (has_landed) /* The event was that of a late call, which is undone now. */
        return work_save(base, FALSE);
    ExpectedState *before = base->progress.before = expected_state_new();
    read_set_select(before->read_set, *work->from, PARTS_OF_TABLE);
    g_autoptr(GTree) records = agreed_read(base->runtime->agreed, before->read_set, &base->error);
    if (records == NULL)
        return FALSE;
    g_tree_unref(before->objects);
    before->objects = records_list_images(records, before->read_set);
    gboolean is_same = FALSE;
    if (!is_as_it_was(work, metastore, &is_same, &base->error))
        return FALSE;
    if (is_same || g_tree_lookup(before->objects, work->from) == NULL)
        return TRUE;
    g_autoptr(ObjectSet) after = object_set_new();
    if (work->to != NULL)
        rename_all(work, before, after);
    g_autoptr(Change) change = finding_derive(&work->write, after);
    FOR_EACH (Step, step, change) {
        if (step->files == FILES_DELETED && !has_lost_its_files(work, step))
            step->files = FILES_KEPT;
    }
    return finding_publish(&work->write, after, change);
}
