/* Compares each zone's inventory with this zone's objects. */
#include "work/origin/foreign_folders.h"

#include "hive/purge.h"
#include "match/path.h"
#include "wire/pack.h"
#include "work/inventory.h"

static void foreign_folder_free(ForeignFolder *foreign)
{
    key_unref(foreign->table);
    g_free(foreign->folder);
    g_free(foreign);
}

void foreign_folders_clear(ForeignFolders *found)
{
    g_ptr_array_unref(found->all);
}

char *folder_spelling(const Work *work, const char *location)
{
    if (location == NULL)
        return NULL;
    const char *zone = work->zone;
    g_autofree char *usual = ruleset_map_path(work->rules, zone, zone, location);
    return path_normalize(usual ?: location);
}

char *folder_of_image(const Work *work, const Key *key, GBytes *image)
{
    g_autoptr(Value) object = image_outline(key->kind, image);
    g_autofree char *folder = object != NULL ? inventory_folder_of(key, object) : NULL;
    return folder_spelling(work, folder);
}

/* A table comes before its partitions, and most of those lie in its folder. */
static void add_foreign(ForeignFolders *found, const char *zone, const Key *key, const char *folder)
{
    Key table = key_of_table(key);
    const ForeignFolder *last = found->all->len > 0 ? found->all->pdata[found->all->len - 1] : NULL;
    if (folder == NULL || (last != NULL && last->zone == zone && key_equal(last->table, &table) &&
                           path_below(last->folder, folder) != NULL))
        return;
    g_ptr_array_add(found->all, g_memdup2(&(ForeignFolder){zone, key_new(table), g_strdup(folder)},
                                          sizeof(ForeignFolder)));
}

/* `counterpart` is the item's folder, as it would be under this zone's root. */
static gboolean is_replica(const Work *work, const Value *item, const Key *key, GBytes *image,
                           const char *counterpart)
{
    if (value_field_integer(item, ITEM_IS_OWN) != 0 || image == NULL)
        return FALSE;
    g_autoptr(Value) table = key->kind == SKEP_OBJECT_TABLE ? image_open(image) : NULL;
    g_autofree char *folder = folder_of_image(work, key, image);
    return path_is_equivalent(folder, counterpart) &&
           (value_field_integer(item, ITEM_KEEPS_FILES) == 0 || table_keeps_files(table));
}

static void judge_item(const Work *work, ForeignFolders *found, const char *zone, const Value *item,
                       ObjectSet *reading)
{
    g_autoptr(Key) key = key_decode(value_field(item, ITEM_KEY));
    const char *folder = value_field_text(item, ITEM_FOLDER);
    if (key == NULL || folder == NULL)
        return;
    g_autofree char *mapped = ruleset_map_path(work->rules, zone, work->zone, folder);
    g_autofree char *counterpart = folder_spelling(work, mapped ?: folder);
    if (is_replica(work, item, key, g_tree_lookup(reading, key), counterpart))
        return;
    /* Only a rule can say that two roots with different names are one place. */
    const PathRule *rule = ruleset_covering(work->rules, zone, folder);
    gboolean is_one_place = rule != NULL && rule->storage == STORAGE_SHARED;
    g_autofree char *unmapped = folder_spelling(work, folder);
    add_foreign(found, zone, key, is_one_place ? counterpart : unmapped);
}

static void assume_foreign(const Work *work, ForeignFolders *found, const Value *peer,
                           const Key *table, const char *folder)
{
    if (folder != NULL && !ruleset_is_private(work->rules, work->zone, folder))
        add_foreign(found, value_field_text(peer, PEER_ZONE), table, folder);
}

/* A zone that is away cannot say whose files its diverged table has. */
static void assume_the_worst(const WriteWork *work, ForeignFolders *found, const Value *peer,
                             ObjectSet *reading)
{
    gboolean may_be_any = value_field_integer(peer, PEER_UNLISTED) != 0;
    g_autoptr(GTree) diverged = key_tree_new(NULL);
    FOR_EACH_VALUE (listed, value_field(peer, PEER_DIVERGED))
        g_tree_insert(diverged, key_decode(listed), diverged);
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        if (key->kind != SKEP_OBJECT_TABLE || (!may_be_any && g_tree_lookup(diverged, key) == NULL))
            continue;
        g_autofree char *folder = folder_of_image(&work->base, key, g_tree_node_value(node));
        assume_foreign(&work->base, found, peer, key, folder);
    }
    FOR_EACH_VALUE (dropped, value_field(work->inventories, INVENTORIES_DROPPED)) {
        g_autoptr(Key) key = key_decode(value_field(dropped, DROPPED_KEY));
        g_autofree char *folder =
            folder_spelling(&work->base, value_field_text(dropped, DROPPED_FOLDER));
        if (may_be_any || g_tree_lookup(diverged, key) != NULL)
            assume_foreign(&work->base, found, peer, key, folder);
    }
}

ForeignFolders foreign_folders_find(const WriteWork *work, ObjectSet *reading)
{
    ForeignFolders found = {g_ptr_array_new_with_free_func((GDestroyNotify)foreign_folder_free),
                            TRUE};
    FOR_EACH_VALUE (peer, value_field(work->inventories, INVENTORIES_BY_ZONE)) {
        g_autoptr(GBytes) packed = value_dup_bytes(value_field(peer, PEER_ANSWER));
        g_autoptr(Value) answer = packed != NULL ? unpack(bytes_view(packed), NULL) : NULL;
        found.is_complete &= answer != NULL && value_field(answer, INVENTORY_IS_PARTIAL) == NULL;
        if (answer == NULL)
            assume_the_worst(work, &found, peer, reading);
        FOR_EACH_VALUE (item, value_field(answer, INVENTORY_ITEMS))
            judge_item(&work->base, &found, value_field_text(peer, PEER_ZONE), item, reading);
    }
    return found;
}
