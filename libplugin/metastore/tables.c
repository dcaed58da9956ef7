/* Creates, alters and drops tables and indexes. */
#include <string.h>

#include "hive/ids.h"
#include "hive/purge.h"
#include "hive/table.h"
#include "hive/translation.h"
#include "metastore/details.h"
#include "metastore/detection.h"

/* Under this name it overrules the older one, with "hive." in front, in the metastore's files. */
#define TYPE_CHECK "metastore.disallow.incompatible.col.type.changes"
/* It shows in the metastore's log, where it should explain itself. */
#define ABSENT_COLUMN "skep_doctor_expects_this_error"

static gboolean is_exception_with(const GError *problem, const char *words)
{
    return metastore_error_is_exception(problem) && strstr(problem->message, words) != NULL;
}

/* Makes external.table.purge have the effect here that it had at the origin: see hive/purge.h. */
static gboolean adapt_purge(Metastore *metastore, const Key *key, Value *table, GError **error)
{
    gboolean obeys = FALSE;
    if (!table_asks_for_purge(table) || table_has_translation_mark(table))
        return TRUE;
    if (!read_purging(metastore, key, &obeys, error))
        return FALSE;
    table_form_purge(table, obeys);
    return TRUE;
}

gboolean metastore_create_table(Metastore *metastore, const Key *key, Value *table, GError **error)
{
    g_autoptr(Value) owned = table;
    Value *parameters = value_field(owned, TABLE_PARAMETERS);
    /* Where it would count the files, the metastore obeys this parameter, and then drops it. */
    if (!table_has_type(owned, TABLE_TYPE_VIEW) &&
        value_count(value_field(owned, TABLE_PARTITION_KEYS)) == 0)
        value_put_text(parameters, "DO_NOT_UPDATE_STATS", "true");
    /* Likewise, or with metastore.create.as.acid it would make the table an ACID one. */
    if (table_has_type(owned, TABLE_TYPE_MANAGED) && !table_is_acid(owned))
        value_put_text(parameters, "transactional", "false");
    return adapt_purge(metastore, key, owned, error) &&
           metastore_create_scratch_table(metastore, g_steal_pointer(&owned), error);
}

gboolean metastore_create_scratch_table(Metastore *metastore, Value *table, GError **error)
{
    return rpc_write(metastore, "create_table", fields("v", table), error);
}

/*
 * The table gets a primary key on a column that it lacks. Hive makes the folder and stores the
 * table before it meets that key, and then undoes it all itself, so no reader ever sees the table.
 */
gboolean metastore_test_create_table(Metastore *metastore, const Key *key, Value *table,
                                     GError **error)
{
    Value *row = fields("sssis", key->database, key->table, ABSENT_COLUMN, 1, key->table);
    Value *arguments = fields("vvv", table, value_new_list_of(row), value_new_list(T_STRUCT));
    g_autoptr(GError) problem = NULL;
    /* No release of Hive takes that key, but another metastore might. */
    if (rpc_write(metastore, "create_table_with_constraints", arguments, &problem))
        return rpc_write(metastore, "drop_table", fields("ssb", key->database, key->table, TRUE),
                         error);
    return is_exception_with(problem, ABSENT_COLUMN) || error_pass_on(error, &problem);
}

/* It depends on the server's settings, so a server that offers a dry run is asked. */
gboolean metastore_would_translate(Metastore *metastore, const Key *key, Value *table,
                                   gboolean *would, GError **error)
{
    g_autoptr(Value) owned = table;
    g_autoptr(Value) preview = NULL;
    if (!read_capabilities(metastore, key, CAN_PREVIEW_TRANSLATION, error) ||
        !rpc_find_if(metastore, CAN_PREVIEW_TRANSLATION, "translate_table_dryrun",
                     fields("v", fields("v", g_steal_pointer(&owned))), 0, &preview, error) ||
        (preview == NULL && !read_capabilities(metastore, key, CAN_TRANSLATE, error)))
        return FALSE;
    *would = preview != NULL ? table_has_translation_mark(preview)
                             : metastore_can(metastore, CAN_TRANSLATE);
    return TRUE;
}

static gboolean alter_as(Metastore *metastore, const skep_session *session, const Key *key,
                         Value *table, GError **error)
{
    g_autoptr(Value) owned = table;
    return adapt_purge(metastore, key, owned, error) &&
           rpc_write_as(metastore, session, "alter_table_with_environment_context",
                        fields("ssvv", key->database, key->table, g_steal_pointer(&owned),
                               context_keeping_statistics()),
                        error);
}

gboolean metastore_alter_table(Metastore *metastore, const Key *key, Value *table, GError **error)
{
    return alter_as(metastore, NULL, key, table, error);
}

static gboolean try_columns(Metastore *metastore, const skep_session *session, const Key *key,
                            const Value *table, gboolean *is_done, GError **error)
{
    g_autoptr(GError) problem = NULL;
    *is_done = alter_as(metastore, session, key, value_copy(table), &problem);
    return *is_done || is_exception_with(problem, "columns have types incompatible") ||
           error_pass_on(error, &problem);
}

/*
 * The second try turns the check off. Only sessions with the same settings share a connection, so
 * no client inherits that. Hive 2.3 does not take the setting, and over HTTP a server forgets it.
 */
gboolean metastore_try_alter_columns(Metastore *metastore, const Key *key, const Value *table,
                                     gboolean *is_done, GError **error)
{
    const char *const settings[] = {TYPE_CHECK "=false", NULL};
    const skep_session unchecked = {sizeof unchecked, .settings = settings};
    gboolean can_waive = FALSE;
    return try_columns(metastore, NULL, key, table, is_done, error) &&
           (*is_done || rpc_takes_setting(metastore, TYPE_CHECK, &can_waive, error)) &&
           (!can_waive || try_columns(metastore, &unchecked, key, table, is_done, error));
}

gboolean metastore_drop_table(Metastore *metastore, const skep_session *session, const Key *key,
                              DropFlags flags, GError **error)
{
    Value *arguments = fields("ssbv", key->database, key->table, (flags & DROP_FILES) != 0,
                              context_for_drop(flags));
    return rpc_write_as(metastore, session, "drop_table_with_environment_context", arguments,
                        error);
}

gboolean read_indexes(const Holder *holder, GError **error)
{
    g_autoptr(Value) indexes = NULL;
    if (!rpc_find_if(holder->metastore, CAN_HOLD_INDEXES, "get_indexes",
                     fields("ssh", holder->key->database, holder->key->table, NO_LIMIT), 0,
                     &indexes, error))
        return FALSE;
    FOR_EACH_VALUE (index, indexes)
        add_detail(holder, SKEP_OBJECT_INDEX, NULL, value_field_text(index, INDEX_NAME), index);
    return TRUE;
}

gboolean metastore_add_index(Metastore *metastore, Value *index, Value *table, GError **error)
{
    return rpc_write(metastore, "add_index", fields("vv", index, table), error);
}

gboolean metastore_alter_index(Metastore *metastore, const Key *key, Value *index, GError **error)
{
    return rpc_write(metastore, "alter_index",
                     fields("sssv", key->database, key->table, key->name, index), error);
}

gboolean metastore_drop_index(Metastore *metastore, const Key *key, DropFlags flags, GError **error)
{
    return rpc_write(
        metastore, "drop_index_by_name",
        fields("sssb", key->database, key->table, key->name, (flags & DROP_FILES) != 0), error);
}
