/* Compares locations across a root's spellings, and respells them before a rename. */
#include "apply/spelling.h"

#include "hive/table.h"
#include "match/path.h"
#include "metastore/alter.h"
#include "metastore/reader.h"

char *spelling_like(const Applier *applier, const char *location, const char *model)
{
    return applier->rules != NULL
               ? ruleset_spell_like(applier->rules, applier->zone, location, model)
               : g_strdup(location);
}

gboolean spelling_is_same(const Applier *applier, const char *a, const char *b)
{
    if (g_strcmp0(a, b) == 0)
        return TRUE;
    g_autofree char *alike = spelling_like(applier, a, b);
    return g_strcmp0(alike, b) == 0 || path_equal(alike, b);
}

gboolean spelling_is_within(const Applier *applier, const char *location, const char *folder)
{
    if (location == NULL || folder == NULL)
        return FALSE;
    g_autofree char *alike = spelling_like(applier, location, folder);
    g_autofree char *path = path_normalize(alike);
    g_autofree char *root = path_normalize(folder);
    return path != NULL && root != NULL && path_below(root, path) != NULL;
}

static gboolean read_location(const Applier *applier, Key key, char **location, GError **error)
{
    g_autoptr(Value) object = NULL;
    if (!read_object(applier->metastore, key, &object, error))
        return FALSE;
    *location = g_strdup(object_location(key.kind, object));
    return TRUE;
}

static gboolean align_with(const Applier *applier, const Key *key, const char *model,
                           GError **error)
{
    g_autoptr(ObjectSet) reading = read_object_with(applier->metastore, key, 0, error);
    if (reading == NULL)
        return FALSE;
    g_autoptr(Value) found = object_set_open(reading, *key);
    const char *location = object_location(key->kind, found);
    g_autofree char *alike = spelling_like(applier, location, model);
    if (g_strcmp0(location, alike) == 0)
        return TRUE;
    object_set_location(key->kind, found, alike);
    g_autoptr(GBytes) image = image_make(key->kind, found);
    Metastore *metastore = applier->metastore;
    gboolean is_stored =
        key->kind == SKEP_OBJECT_TABLE
            ? metastore_alter_table(metastore, key, table_as_stored(metastore, key, image), error)
            : metastore_alter_partitions(metastore, key,
                                         value_new_list_of(image_to_object(key, image)), error);
    metastore_forget(metastore);
    return is_stored;
}

gboolean spelling_align(const Applier *applier, const Key *key, Key model, GError **error)
{
    g_autofree char *location = NULL;
    return read_location(applier, model, &location, error) &&
           align_with(applier, key, location, error);
}

/* Hive joins the table's file system and the new database's path. */
static gboolean lands_in(const Applier *applier, const char *table, const char *database)
{
    g_autofree char *landing = g_strdup_printf("%.*s%s", (int)(path_without_scheme(table) - table),
                                               table, path_without_scheme(database));
    return spelling_is_same(applier, landing, database);
}

gboolean spelling_prepare_move(const Applier *applier, const Step *rename, const char *from,
                               char **location, GError **error)
{
    g_autofree char *old = NULL;
    g_autofree char *new = NULL;
    if (!read_location(applier, key_of_database(rename->before.key), &old, error) ||
        !read_location(applier, key_of_database(rename->after.key), &new, error))
        return FALSE;
    g_autofree char *alike = spelling_like(applier, from, old);
    if (new == NULL || !lands_in(applier, alike, new))
        return TRUE;
    if (!g_str_equal(alike, from) && !align_with(applier, rename->before.key, old, error))
        return FALSE;
    *location = g_steal_pointer(&alike);
    return TRUE;
}
