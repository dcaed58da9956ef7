/* Builds, joins and divides hints. */
#include "follow/hint.h"

Hint *hint_new(const Key *holder, guint64 now_ms)
{
    Hint hint = {key_new(*holder),
                 .partitions = g_tree_new_full(compare_strings, NULL, g_free, NULL),
                 .renames = g_tree_new_full(compare_strings, NULL, g_free, g_free),
                 .parents = key_tree_new(NULL),
                 .confirmed = key_tree_new(NULL),
                 .since_ms = now_ms};
    return g_atomic_rc_box_dup(sizeof hint, &hint);
}

static void hint_clear(Hint *hint)
{
    key_unref(hint->holder);
    g_tree_unref(hint->partitions);
    g_tree_unref(hint->renames);
    g_tree_unref(hint->parents);
    g_tree_unref(hint->confirmed);
}

void hint_unref(Hint *hint)
{
    if (hint != NULL)
        g_atomic_rc_box_release_full(hint, (GDestroyNotify)hint_clear);
}

static guint flags_at(const Hint *hint, const char *name)
{
    return GPOINTER_TO_UINT(g_tree_lookup(hint->partitions, name));
}

void hint_add_partition(Hint *hint, const char *name, guint flags)
{
    g_tree_insert(hint->partitions, g_strdup(name),
                  GUINT_TO_POINTER(flags_at(hint, name) | flags | HINT_SEEN));
}

/* Two renames in a row are one. */
static void add_rename(Hint *hint, const char *from, const char *to)
{
    FOR_EACH_NODE (node, hint->renames) {
        if (g_str_equal(g_tree_node_value(node), from))
            from = g_tree_node_key(node);
    }
    g_tree_insert(hint->renames, g_strdup(from), g_strdup(to));
}

static void add_first_event(Hint *hint, guint64 id)
{
    if (id != 0 && (hint->first_event == 0 || id < hint->first_event))
        hint->first_event = id;
}

/* A parameter may say that statistics are accurate, so those always go with their object. */
void hint_add_event(Hint *hint, const Event *event)
{
    gboolean removes = (event->traits & EVENT_REMOVES) != 0;
    gboolean is_of_constraints = event->detail == SKEP_OBJECT_CONSTRAINT;
    guint flags = HINT_NAMED | (removes && !is_of_constraints ? HINT_MAY_GO : 0);
    add_first_event(hint, event->id);
    hint->flags |= (event->traits & EVENT_INSERTS) != 0 ? HINT_INSERTS : 0;
    hint->flags |= removes && is_of_constraints ? HINT_CONSTRAINTS_MAY_GO : 0;
    hint->parts |= is_of_constraints || (event->traits & EVENT_CREATES) != 0 ? PART_CONSTRAINTS : 0;
    hint->parts |= (event->traits & EVENT_CREATES) != 0 ? PART_GRANTS : 0;
    hint->parts |= event->partitions->len > 0 ? PART_PARTITION_STATISTICS : PART_STATISTICS;
    FOR_EACH (const char, name, event->partitions)
        hint_add_partition(hint, name, flags);
    if (event->former_partition != NULL) {
        hint_add_partition(hint, event->former_partition, HINT_NAMED | HINT_MAY_GO);
        add_rename(hint, event->former_partition, event->partitions->pdata[0]);
    }
    if (event->partitions->len > 0)
        return;
    if ((event->traits & EVENT_OF_PARTITIONS) != 0)
        hint->flags |= HINT_LISTS_PARTITIONS | (removes ? HINT_CONTENTS_MAY_GO : 0);
    else
        hint->holder_flags |= flags;
}

void hint_confirm(Hint *hint, const Key *key)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_add_object(read_set, key);
    hint->parts |= ((const Selector *)g_tree_lookup(read_set, hint->holder))->parts;
    hint->flags |= HINT_IS_DUE | HINT_NEEDS_CLAIM;
    g_tree_insert(hint->confirmed, key_ref(key), NULL);
    if (key->partition != NULL)
        hint_add_partition(hint, key->partition, 0);
}

void hint_add_all(Hint *hint, const Hint *more, gboolean with_objects)
{
    hint->flags |= more->flags & ~(with_objects ? 0U : HINT_LISTS_PARTITIONS | HINT_INSERTS);
    hint->parts |= more->parts;
    hint->since_ms = MIN(hint->since_ms, more->since_ms);
    add_first_event(hint, more->first_event);
    FOR_EACH_NODE (node, more->parents)
        g_tree_insert(hint->parents, key_ref(g_tree_node_key(node)), NULL);
    if (!with_objects)
        return;
    hint->holder_flags |= more->holder_flags;
    FOR_EACH_NODE (node, more->confirmed)
        g_tree_insert(hint->confirmed, key_ref(g_tree_node_key(node)), NULL);
    FOR_EACH_NODE (node, more->partitions)
        hint_add_partition(hint, g_tree_node_key(node), GPOINTER_TO_UINT(g_tree_node_value(node)));
    FOR_EACH_NODE (node, more->renames)
        add_rename(hint, g_tree_node_key(node), g_tree_node_value(node));
}

static void move_partition(Hint *from, Hint *to, const char *name)
{
    hint_add_partition(to, name, flags_at(from, name));
    g_tree_remove(from->partitions, name);
}

Hint *hint_take_batch(Hint **hint, guint count)
{
    Hint *whole = *hint;
    if ((guint)g_tree_nnodes(whole->partitions) <= count)
        return g_steal_pointer(hint);
    Hint *rest = hint_new(whole->holder, whole->since_ms);
    hint_add_all(rest, whole, FALSE);
    GTree *all = whole->partitions;
    whole->partitions = rest->partitions;
    rest->partitions = all;
    rest->flags |= HINT_IS_DUE;
    FOR_EACH_NODE (node, whole->confirmed)
        g_tree_insert(rest->confirmed, key_ref(g_tree_node_key(node)), NULL);
    FOR_EACH_NODE (node, whole->renames) {
        move_partition(rest, whole, g_tree_node_key(node));
        move_partition(rest, whole, g_tree_node_value(node));
    }
    while ((guint)g_tree_nnodes(whole->partitions) < count && g_tree_nnodes(all) > 0)
        move_partition(rest, whole, g_tree_node_key(g_tree_node_first(all)));
    *hint = rest;
    return whole;
}

guint hint_flags_of(const Hint *hint, const Key *key)
{
    return key->partition != NULL ? flags_at(hint, key->partition) : hint->holder_flags;
}

ReadSet *hint_read_set(const Hint *hint)
{
    guint possible = hint->holder->kind == SKEP_OBJECT_TABLE      ? PARTS_OF_TABLE
                     : hint->holder->kind == SKEP_OBJECT_DATABASE ? PART_GRANTS | PART_ROUTINES
                                                                  : 0;
    ReadSet *read_set = read_set_new();
    Selector *selector = read_set_select(read_set, *hint->holder, hint->parts & possible);
    FOR_EACH_NODE (node, hint->partitions)
        selector_add_partition(selector, g_tree_node_key(node));
    return read_set;
}

gboolean hint_may_remove_folders(const Hint *hint)
{
    guint flags = hint->holder_flags;
    FOR_EACH_NODE (node, hint->partitions)
        flags |= GPOINTER_TO_UINT(g_tree_node_value(node));
    return (flags & HINT_MAY_GO) != 0 || (hint->flags & HINT_CONTENTS_MAY_GO) != 0 ||
           g_tree_nnodes(hint->confirmed) > 0;
}
