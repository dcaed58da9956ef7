/* Encodes and compresses a struct, and reverses that. */
#include "wire/pack.h"

#include <zstd.h>

#include "base/spare.h"

enum { MAX_RATIO = 32 << 10 }; /* At best, four bytes of zstd stand for a block of 128 KiB. */

enum { SMALL_BYTES = 2048 }; /* Below this, zstd's tables of codes take long and save little. */

/* A new context asks what the processor can do, which is slow in a virtual machine. */
static gsize compress(void *packed, gsize room, skep_bytes plain)
{
    static Spare spare;
    ZSTD_CCtx *context = spare_take(&spare) ?: ZSTD_createCCtx();
    int level = plain.size < SMALL_BYTES ? -1 : 1;
    gsize size = ZSTD_compressCCtx(context, packed, room, plain.data, plain.size, level);
    ZSTD_freeCCtx(spare_swap(&spare, context));
    return size;
}

static gsize decompress(void *plain, gsize room, skep_bytes packed)
{
    static Spare spare;
    ZSTD_DCtx *context = spare_take(&spare) ?: ZSTD_createDCtx();
    gsize size = ZSTD_decompressDCtx(context, plain, room, packed.data, packed.size);
    ZSTD_freeDCtx(spare_swap(&spare, context));
    return size;
}

GBytes *pack(const Value *value)
{
    g_autoptr(GBytes) encoded = struct_encode(SKEP_PROTOCOL_COMPACT, value);
    skep_bytes plain = bytes_view(encoded);
    gsize room = ZSTD_compressBound(plain.size);
    void *packed = g_malloc(room);
    gsize size = compress(packed, room, plain);
    g_assert(!ZSTD_isError(size)); /* With this much room, only memory can run out. */
    return g_bytes_new_take(g_realloc(packed, size), size);
}

Value *unpack(skep_bytes bytes, GError **error)
{
    /* The two sizes that mean an error are past this limit too. */
    guint64 size = ZSTD_getFrameContentSize(bytes.data, bytes.size);
    g_autofree void *plain =
        size <= MIN(G_MAXUINT32, bytes.size * MAX_RATIO) ? g_try_malloc(size) : NULL;
    if (plain == NULL || decompress(plain, size, bytes) != size)
        return error_set_null(error, SKEP_INVALID, "it is damaged, and cannot be decompressed");
    return struct_decode(SKEP_PROTOCOL_COMPACT, (skep_bytes){plain, size}, error);
}

Value *value_new_json(const json_t *json)
{
    g_autofree char *text = json_to_text(json);
    return value_new_string(text);
}

json_t *value_field_json(const Value *parent, int id)
{
    return json_loads(value_field_text(parent, id), 0, NULL);
}
