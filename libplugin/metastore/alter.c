/* Turns images into the tables that this server stores, and alters tables through a suspension. */
#include "metastore/alter.h"

#include "hive/suspension.h"
#include "metastore/detection.h"

Translation translation_of(Metastore *metastore, GBytes *image)
{
    g_autoptr(Value) table = image_outline(SKEP_OBJECT_TABLE, image);
    return metastore_can(metastore, CAN_TRANSLATE) && table_has_translation_mark(table)
               ? TRANSLATION_FULL
               : TRANSLATION_NONE;
}

Value *table_as_stored(Metastore *metastore, const Key *key, GBytes *image)
{
    Value *table = image_to_object(key, image);
    table_translate(table, translation_of(metastore, image));
    return table;
}

Value *table_untranslated(const Key *key, GBytes *image)
{
    Value *table = image_to_object(key, image);
    table_translate(table, TRANSLATION_NONE);
    return table;
}

gboolean translation_bars_moves(Metastore *metastore, GBytes *image, gboolean *bars, GError **error)
{
    *bars = FALSE;
    if (translation_of(metastore, image) == TRANSLATION_NONE)
        return TRUE;
    if (!read_capabilities(metastore, NULL, CAN_MOVE_TRANSLATED, error))
        return FALSE;
    *bars = !metastore_can(metastore, CAN_MOVE_TRANSLATED);
    return TRUE;
}

gboolean alter_resume_after(Metastore *metastore, const Key *key, GBytes *source,
                            const GError *problem, GError **error)
{
    /* Not passed on as a refusal, which could end the tries and leave the table unreadable. */
    g_autoptr(GError) unresumed = NULL;
    if (metastore_error_is_exception(problem) &&
        !metastore_alter_table(metastore, key, table_as_stored(metastore, key, source), &unresumed))
        return error_set(error, SKEP_UNAVAILABLE, "a table is still suspended: %s",
                         unresumed->message);
    g_propagate_error(error, g_error_copy(problem));
    return FALSE;
}

gboolean alter_suspended(Metastore *metastore, const Key *key, GBytes *source, Value *table,
                         GError **error)
{
    g_autoptr(Value) wanted = table;
    Value *view = table_as_stored(metastore, key, source);
    table_suspend(view);
    g_autoptr(GError) problem = NULL;
    return metastore_alter_table(metastore, key, view, error) &&
           (metastore_alter_table(metastore, key, g_steal_pointer(&wanted), &problem) ||
            alter_resume_after(metastore, key, source, problem, error));
}

gboolean alter_columns(Metastore *metastore, const Key *key, GBytes *source, Value *table,
                       GError **error)
{
    g_autoptr(Value) wanted = table;
    gboolean is_done = FALSE;
    return metastore_try_alter_columns(metastore, key, wanted, &is_done, error) &&
           (is_done || alter_suspended(metastore, key, source, g_steal_pointer(&wanted), error));
}

GBytes *table_image_resumed(Metastore *metastore, GBytes *image)
{
    g_autoptr(Value) table = image_outline(SKEP_OBJECT_TABLE, image);
    if (!table_is_suspended(table))
        return image_ref(image);
    table_resume(table);
    if (metastore_can(metastore, CAN_TRANSLATE))
        table_undo_translation(table);
    return image_make(SKEP_OBJECT_TABLE, table);
}
