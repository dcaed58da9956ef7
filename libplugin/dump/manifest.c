/* Names the files of a dump, and writes, verifies and replays its pieces. */
#include "dump/manifest.h"

char *dump_folder(guint64 sequence)
{
    return g_strdup_printf(DUMPS_FOLDER "/%010" G_GUINT64_FORMAT, sequence);
}

static char *name_within(guint64 sequence, const char *name)
{
    g_autofree char *folder = dump_folder(sequence);
    return g_strconcat(folder, "/", name, NULL);
}

char *manifest_name(guint64 sequence)
{
    return name_within(sequence, "manifest.json");
}

GArray *dumps_list(const skep_store *staging, GError **error)
{
    g_autoptr(Names) names = store_list(staging, DUMPS_FOLDER, error);
    if (names == NULL)
        return NULL;
    GArray *sequences = g_array_new(FALSE, FALSE, sizeof(guint64));
    FOR_EACH (const char, name, names) {
        guint64 sequence = 0;
        if (strlen(name) == 10 &&
            g_ascii_string_to_unsigned(name, 10, 1, G_MAXUINT64, &sequence, NULL))
            g_array_append_val(sequences, sequence);
    }
    return sequences;
}

json_t *entry_new(const Key *key)
{
    return json_pack("{s:s, s:s*, s:s*}", "db", key->database, "table", key->table, "function",
                     key->name);
}

Key entry_key(const json_t *entry)
{
    const char *table = member_text(entry, "table");
    const char *function = table == NULL ? member_text(entry, "function") : NULL;
    skep_object_kind kind = table != NULL      ? SKEP_OBJECT_TABLE
                            : function != NULL ? SKEP_OBJECT_FUNCTION
                                               : SKEP_OBJECT_DATABASE;
    return (Key){kind, member_text(entry, "db"), table, NULL, function};
}

GTree *entries_by_key(const json_t *entries)
{
    GTree *by_key = key_tree_new(NULL);
    FOR_EACH_ITEM (entry, entries) {
        if (entry_key(entry).database != NULL)
            g_tree_insert(by_key, key_new(entry_key(entry)), entry);
    }
    return by_key;
}

json_t *piece_write(const skep_store *staging, guint64 sequence, const Key *owner,
                    const char *label, const Change *change, GError **error)
{
    g_autofree char *description = key_describe(owner);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, description, -1);
    g_autofree char *file = g_strdup_printf("%.32s-%s.zst", hash, label);
    g_autofree char *name = name_within(sequence, file);
    g_autoptr(GBytes) bytes = change_pack(change);
    if (!store_put(staging, name, bytes, error))
        return NULL;
    g_autofree char *checksum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    return json_pack("{s:s, s:s, s:I, s:I}", "file", file, "sha256", checksum, "bytes",
                     (json_int_t)g_bytes_get_size(bytes), "steps", (json_int_t)change->len);
}

static GBytes *piece_fetch(const skep_store *staging, guint64 sequence, const json_t *piece,
                           GError **error)
{
    const char *file = member_text(piece, "file");
    if (file == NULL || !g_ascii_isalnum(file[0]) || strchr(file, '/') != NULL) {
        error_set(error, SKEP_INVALID, "its manifest does not name a piece's file");
        return NULL;
    }
    g_autofree char *name = name_within(sequence, file);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) bytes = store_get(staging, name, &problem);
    if (bytes == NULL && problem->code != SKEP_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    g_autofree char *checksum =
        bytes != NULL ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes) : NULL;
    if (member_is(piece, "sha256", checksum))
        return g_steal_pointer(&bytes);
    error_set(error, SKEP_INVALID, "%s is %s", name, bytes != NULL ? "damaged" : "missing");
    return NULL;
}

gboolean entry_verify(const skep_store *staging, guint64 sequence, const json_t *entry,
                      guint64 *size, GError **error)
{
    g_autoptr(json_t) pieces = json_pack("[O*]", json_object_get(entry, "head"));
    json_array_extend(pieces, json_object_get(entry, "pieces"));
    FOR_EACH_ITEM (piece, pieces) {
        g_autoptr(GBytes) bytes = piece_fetch(staging, sequence, piece, error);
        if (bytes == NULL)
            return FALSE;
        *size += g_bytes_get_size(bytes);
    }
    return TRUE;
}

static gboolean belongs_to(const Key *owner, const Key *key)
{
    if (key == NULL || !key_contains(owner, key))
        return FALSE;
    return owner->kind != SKEP_OBJECT_DATABASE ||
           (key->table == NULL && key->kind != SKEP_OBJECT_FUNCTION);
}

Change *piece_read(const skep_store *staging, guint64 sequence, const json_t *piece,
                   const Key *owner, GError **error)
{
    g_autoptr(GBytes) bytes = piece_fetch(staging, sequence, piece, error);
    g_autoptr(Change) change = bytes != NULL ? change_unpack(bytes, error) : NULL;
    if (change == NULL)
        return NULL;
    FOR_EACH (const Step, step, change) {
        g_autoptr(Value) object = image_open(step->after.image);
        if (!belongs_to(owner, step_key(step)) || (step->after.key != NULL && object == NULL)) {
            error_set(error, SKEP_INVALID, "%s has a step that is malformed, or for another object",
                      member_text(piece, "file"));
            return NULL;
        }
    }
    return g_steal_pointer(&change);
}

void piece_replay(const Change *piece, ObjectSet *objects)
{
    FOR_EACH (const Step, step, piece) {
        const Key *key = step_key(step);
        GTreeNode *held = NULL;
        while (key->kind == SKEP_OBJECT_PARTITION &&
               (held = g_tree_lower_bound(objects, key)) != NULL &&
               key_contains(key, g_tree_node_key(held)))
            g_tree_remove(objects, g_tree_node_key(held));
        object_set_put(objects, *key, step->after.image);
    }
}
