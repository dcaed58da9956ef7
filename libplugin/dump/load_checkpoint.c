/* Stores load checkpoints, and tells by them whether a load made an object. */
#include "dump/load_checkpoint.h"

#include "catalog/compare.h"
#include "hive/ids.h"

#define LOAD_CHECKPOINTS_FOLDER "receipts"

gboolean load_checkpoint_find(const skep_store *state, const Key *key, json_t **checkpoint,
                              GError **error)
{
    g_autofree char *name = store_name_for_key(LOAD_CHECKPOINTS_FOLDER, key);
    return store_find_record(state, name, checkpoint, error);
}

gboolean load_checkpoint_save(const skep_store *state, const json_t *checkpoint, GError **error)
{
    Key key = entry_key(checkpoint);
    g_autofree char *name = store_name_for_key(LOAD_CHECKPOINTS_FOLDER, &key);
    return store_put_record(state, name, checkpoint, error);
}

gboolean load_checkpoint_remove(const skep_store *state, const Key *key, GError **error)
{
    g_autofree char *name = store_name_for_key(LOAD_CHECKPOINTS_FOLDER, key);
    return store_remove(state, name, error);
}

json_t *load_checkpoints_list(const skep_store *state, GError **error)
{
    return store_list_records(state, LOAD_CHECKPOINTS_FOLDER, NULL, error);
}

gboolean load_checkpoint_is_at(const json_t *checkpoint, const char *dump)
{
    return member_text(checkpoint, "skipped") != NULL ||
           (member_flag(checkpoint, "done") && member_is(checkpoint, "dump", dump));
}

static char *digest_of(skep_object_kind kind, GBytes *image)
{
    g_autoptr(GBytes) content = image_comparable(kind, image);
    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content);
}

void load_checkpoint_await(json_t *checkpoint, GBytes *image)
{
    g_autofree char *digest = digest_of(entry_key(checkpoint).kind, image);
    json_object_set_new(checkpoint, "awaited", json_string(digest));
}

void load_checkpoint_adopt(json_t *checkpoint, const Value *object)
{
    json_object_del(checkpoint, "awaited");
    if (object != NULL && entry_key(checkpoint).kind == SKEP_OBJECT_TABLE)
        member_set_u64(checkpoint, "createTime", value_field_u64(object, TABLE_CREATE_TIME));
}

gboolean load_checkpoint_covers(const json_t *checkpoint, const Value *object)
{
    if (checkpoint == NULL || member_text(checkpoint, "skipped") != NULL)
        return FALSE;
    if (member_text(checkpoint, "awaited") == NULL)
        return json_object_get(checkpoint, "createTime") == NULL ||
               member_u64(checkpoint, "createTime") == value_field_u64(object, TABLE_CREATE_TIME);
    g_autoptr(Value) copy = value_copy(object);
    g_autoptr(GBytes) image = image_make(entry_key(checkpoint).kind, copy);
    g_autofree char *digest = digest_of(entry_key(checkpoint).kind, image);
    return member_is(checkpoint, "awaited", digest);
}
