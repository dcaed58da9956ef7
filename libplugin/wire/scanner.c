/*
 * A message is scanned in steps: its header, then one field or element at a time, up to the start
 * of any string's bytes or container's items. A step that runs out of input changes nothing, and
 * its few bytes are carried over to the next feed. So no step needs to be resumable itself.
 */
#include "wire/scanner.h"

#include "wire/header.h"
#include "wire/inspector.h"
#include "wire/value.h"

/* Inlining gives each protocol a loop of its own, with the input in registers. */
#define HOT static inline __attribute__((always_inline))

enum { MAX_STEP_BYTES = HEADER_MAX_METHOD + 12, MAX_VARINT_BYTES = 10 };

/* How a value is laid out. The fixed shapes equal their sizes. */
typedef enum {
    SHAPE_INVALID = 0,
    SHAPE_FIXED_1 = 1,
    SHAPE_FIXED_2 = 2,
    SHAPE_FIXED_4 = 4,
    SHAPE_FIXED_8 = 8,
    SHAPE_VARINT,
    SHAPE_STRING,
    SHAPE_STRUCT,
    SHAPE_LIST,
    SHAPE_MAP,
} Shape;

typedef enum { STEP_TAKEN, STEP_SHORT, STEP_MALFORMED, STEP_TOO_LARGE } Step;

typedef struct {
    guint32 items_left; /* A map's pair counts twice. */
    guint8 shapes[2];   /* Of the next item, when items_left is even and when it is odd. */
    guint8 type;        /* T_STRUCT, T_LIST or T_MAP. */
} Level;

struct skep_scanner {
    skep_protocol protocol;
    skep_scan failure; /* SKEP_SCAN_MORE until there is one. */
    guint64 max_size;
    guint64 scanned; /* Bytes of this message, without the carried ones. */
    guint64 to_skip; /* What is left of a string. */
    guint depth;     /* Zero before the header. */
    guint carried;
    Inspector *inspector; /* For requests. */
    Level levels[VALUE_MAX_DEPTH];
    guint8 carry[MAX_STEP_BYTES];
};

typedef struct {
    const guint8 *start, *next, *end;
    guint64 room; /* How far past `start` the message may reach. */
    guint64 to_skip;
    guint depth;
    Level *levels;
    gboolean compact;
    Inspector *inspector;
    guint8 items[2]; /* As in ScanStep. */
} Walk;

HOT Shape shape_of(const Walk *walk, guint type)
{
    static const guint8 binary[16] = {
        [T_BOOL] = SHAPE_FIXED_1,  [T_BYTE] = SHAPE_FIXED_1,  [T_DOUBLE] = SHAPE_FIXED_8,
        [T_I16] = SHAPE_FIXED_2,   [T_I32] = SHAPE_FIXED_4,   [T_I64] = SHAPE_FIXED_8,
        [T_STRING] = SHAPE_STRING, [T_STRUCT] = SHAPE_STRUCT, [T_MAP] = SHAPE_MAP,
        [T_SET] = SHAPE_LIST,      [T_LIST] = SHAPE_LIST,
    };
    /* Stop, true, false, byte, i16, i32, i64, double, binary, list, set, map, struct. */
    static const guint8 compact[16] = {
        SHAPE_INVALID, SHAPE_FIXED_1, SHAPE_FIXED_1, SHAPE_FIXED_1, SHAPE_VARINT,
        SHAPE_VARINT,  SHAPE_VARINT,  SHAPE_FIXED_8, SHAPE_STRING,  SHAPE_LIST,
        SHAPE_LIST,    SHAPE_MAP,     SHAPE_STRUCT,
    };
    return type >= 16 ? SHAPE_INVALID : walk->compact ? compact[type] : binary[type];
}

HOT Step skip_fixed(Walk *walk, guint size)
{
    if (G_UNLIKELY((gsize)(walk->end - walk->next) < size))
        return STEP_SHORT;
    walk->next += size;
    return STEP_TAKEN;
}

HOT Step read_varint(Walk *walk, guint64 *number)
{
    *number = 0;
    for (int i = 0; i < MAX_VARINT_BYTES; i++) {
        if (G_UNLIKELY(walk->next == walk->end))
            return STEP_SHORT;
        guint8 byte = *walk->next++;
        *number |= (guint64)(byte & 0x7f) << (7 * i);
        if (byte < 0x80)
            return STEP_TAKEN;
    }
    return STEP_MALFORMED;
}

/* Reads a length or count. Each unit takes at least a byte, so it may break the limit at once. */
HOT Step read_count(Walk *walk, guint64 *count)
{
    Step step = walk->compact ? read_varint(walk, count) : skip_fixed(walk, sizeof(guint32));
    if (G_UNLIKELY(step != STEP_TAKEN))
        return step;
    if (!walk->compact) {
        guint32 big_endian = 0;
        memcpy(&big_endian, walk->next - sizeof big_endian, sizeof big_endian);
        *count = GUINT32_FROM_BE(big_endian);
    }
    if (G_UNLIKELY(*count > G_MAXINT32))
        return STEP_MALFORMED;
    return (guint64)(walk->next - walk->start) + *count > walk->room ? STEP_TOO_LARGE : STEP_TAKEN;
}

HOT Step scan_string(Walk *walk)
{
    guint64 length = 0;
    Step step = read_count(walk, &length);
    if (G_UNLIKELY(step != STEP_TAKEN))
        return step;
    if (G_UNLIKELY(skip_fixed(walk, (guint)length) == STEP_SHORT)) {
        walk->to_skip = length - (guint64)(walk->end - walk->next);
        walk->next = walk->end;
    }
    return STEP_TAKEN;
}

/* The fast path needs lengths of a fixed size, and no inspector that must see each step. */
HOT gboolean has_fast_path(const Walk *walk)
{
    return !walk->compact && walk->inspector == NULL;
}

/* Most of a large reply is strings in structs. This passes a run of them that is all at hand. */
HOT void pass_string_fields(Walk *walk)
{
    enum { HEAD_BYTES = 1 + sizeof(gint16) + sizeof(guint32) };
    while (walk->end - walk->next >= HEAD_BYTES && walk->next[0] == T_STRING) {
        guint32 length = 0;
        memcpy(&length, walk->next + HEAD_BYTES - sizeof length, sizeof length);
        gint64 size = HEAD_BYTES + (gint64)GUINT32_FROM_BE(length);
        if (G_UNLIKELY(size > MIN(walk->end - walk->next, G_MAXINT32)))
            return;
        walk->next += size;
    }
}

/* Passes a struct that has only strings, as a column has, or else nothing. */
HOT gboolean pass_flat_struct(Walk *walk)
{
    const guint8 *start = walk->next;
    pass_string_fields(walk);
    if (walk->next < walk->end && *walk->next++ == T_STOP)
        return TRUE;
    walk->next = start;
    return FALSE;
}

HOT Step enter(Walk *walk, Level level)
{
    if (G_UNLIKELY(walk->depth == VALUE_MAX_DEPTH))
        return STEP_MALFORMED;
    gboolean is_empty = level.type != T_STRUCT && level.items_left == 0;
    if (!is_empty || !has_fast_path(walk))
        walk->levels[walk->depth++] = level;
    return STEP_TAKEN;
}

HOT Step enter_list(Walk *walk)
{
    if (skip_fixed(walk, 1) == STEP_SHORT)
        return STEP_SHORT;
    guint8 first = walk->next[-1];
    guint64 count = first >> 4;
    Step step = !walk->compact || count == 15 ? read_count(walk, &count) : STEP_TAKEN;
    guint8 type = walk->compact ? first & 0x0f : first;
    Shape shape = shape_of(walk, type);
    walk->items[0] = walk->items[1] = count > 0 ? type : 0;
    if (step != STEP_TAKEN)
        return step;
    if (has_fast_path(walk) && shape == SHAPE_STRUCT && walk->depth + 1 < VALUE_MAX_DEPTH) {
        while (count > 0 && pass_flat_struct(walk))
            count--;
    }
    return enter(walk, (Level){(guint32)count, {shape, shape}, T_LIST});
}

HOT Step enter_map(Walk *walk)
{
    const guint8 *types = walk->next;
    guint64 count = 0;
    Step step = walk->compact ? STEP_TAKEN : skip_fixed(walk, 2);
    if (step == STEP_TAKEN)
        step = read_count(walk, &count);
    if (step == STEP_TAKEN && walk->compact && count > 0)
        step = skip_fixed(walk, 1);
    if (step != STEP_TAKEN)
        return step;
    walk->items[0] = count == 0 ? 0 : walk->compact ? walk->next[-1] >> 4 : types[0];
    walk->items[1] = count == 0 ? 0 : walk->compact ? walk->next[-1] & 0x0f : types[1];
    Shape key = shape_of(walk, walk->items[0]);
    Shape value = shape_of(walk, walk->items[1]);
    return enter(walk, (Level){(guint32)(2 * count), {key, value}, T_MAP});
}

HOT Step scan_value(Walk *walk, Shape shape)
{
    guint64 ignored = 0;
    if (G_LIKELY(shape == SHAPE_STRING))
        return scan_string(walk);
    if (shape == SHAPE_STRUCT)
        return enter(walk, (Level){.type = T_STRUCT});
    if (shape == SHAPE_LIST)
        return enter_list(walk);
    if (shape == SHAPE_MAP)
        return enter_map(walk);
    if (shape == SHAPE_VARINT)
        return read_varint(walk, &ignored);
    return shape == SHAPE_INVALID ? STEP_MALFORMED : skip_fixed(walk, shape);
}

HOT Step scan_field(Walk *walk)
{
    if (skip_fixed(walk, 1) == STEP_SHORT)
        return STEP_SHORT;
    guint8 first = walk->next[-1];
    guint type = walk->compact ? first & 0x0f : first;
    if (type == T_STOP) {
        walk->depth--;
        return STEP_TAKEN;
    }
    guint64 id = 0;
    Step step = !walk->compact  ? skip_fixed(walk, 2)
                : first == type ? read_varint(walk, &id)
                                : STEP_TAKEN;
    gboolean value_is_in_type = walk->compact && type <= 2; /* True and false. */
    return step != STEP_TAKEN || value_is_in_type ? step : scan_value(walk, shape_of(walk, type));
}

HOT Step scan_item(Walk *walk, Level *container)
{
    if (container->items_left == 0) {
        walk->depth--;
        return STEP_TAKEN;
    }
    Step step = scan_value(walk, container->shapes[container->items_left % 2]);
    container->items_left -= step == STEP_TAKEN;
    return step;
}

HOT Step scan_header(Walk *walk)
{
    if (walk->next == walk->end)
        return STEP_SHORT;
    if (*walk->next != (walk->compact ? HEADER_COMPACT_BYTE : HEADER_BINARY_BYTE))
        return STEP_MALFORMED;
    skep_bytes method;
    skep_scan scan = header_find_method((skep_bytes){walk->next, walk->end - walk->next}, &method);
    if (scan != SKEP_SCAN_DONE)
        return scan == SKEP_SCAN_MORE ? STEP_SHORT : STEP_MALFORMED;
    walk->next = header_end(method, walk->compact);
    if (walk->inspector != NULL)
        inspector_begin(walk->inspector, method);
    return enter(walk, (Level){.type = T_STRUCT});
}

/* Tells the inspector of a step that was taken from `start`, at that depth. */
HOT Step inspect(Walk *walk, const guint8 *start, guint depth)
{
    const Level *level = &walk->levels[depth - 1];
    const ScanStep scanned = {
        .bytes = {start, (gsize)(walk->next - start)},
        .depth = depth,
        .in_struct = level->type == T_STRUCT,
        .is_map_value = level->items_left % 2 == 0,
        .entered = walk->depth > depth ? level[1].type : T_STOP,
        .items = {walk->items[0], walk->items[1]},
    };
    skep_scan scan = walk->depth < depth ? inspector_check_end(walk->inspector, &scanned)
                                         : inspector_check_value(walk->inspector, &scanned);
    return scan == SKEP_SCAN_MORE        ? STEP_TAKEN
           : scan == SKEP_SCAN_TOO_LARGE ? STEP_TOO_LARGE
                                         : STEP_MALFORMED;
}

/* STEP_TAKEN means that the message ended. STEP_SHORT leaves `next` at the unfinished step. */
HOT Step take_steps(Walk *walk)
{
    guint64 skipped = MIN(walk->to_skip, (guint64)(walk->end - walk->next));
    walk->next += skipped;
    walk->to_skip -= skipped;
    const guint8 *step_start = walk->next;
    Step step = walk->depth == 0 ? scan_header(walk) : STEP_TAKEN;
    while (G_LIKELY(step == STEP_TAKEN && walk->depth > 0)) {
        guint depth = walk->depth;
        Level *level = &walk->levels[depth - 1];
        if (has_fast_path(walk) && level->type == T_STRUCT)
            pass_string_fields(walk);
        step_start = walk->next;
        step = level->type == T_STRUCT ? scan_field(walk) : scan_item(walk, level);
        if (walk->inspector != NULL && step == STEP_TAKEN)
            step = inspect(walk, step_start, depth);
    }
    if (step == STEP_SHORT)
        walk->next = step_start;
    return step;
}

HOT Step walk_bytes(skep_scanner *scanner, gboolean compact, Inspector *inspector,
                    const guint8 *bytes, gsize size, gsize *used)
{
    guint64 room = scanner->max_size - scanner->scanned;
    Walk walk = {
        .start = bytes,
        .next = bytes,
        .end = bytes + MIN(size, room),
        .room = room,
        .to_skip = scanner->to_skip,
        .depth = scanner->depth,
        .levels = scanner->levels,
        .compact = compact,
        .inspector = inspector,
    };
    Step step = take_steps(&walk);
    *used = (gsize)(walk.next - bytes);
    scanner->scanned += *used;
    scanner->to_skip = walk.to_skip;
    scanner->depth = walk.depth;
    return step == STEP_SHORT && size >= room ? STEP_TOO_LARGE : step;
}

/* Scans as far as it can, and carries an unfinished step over. `bytes` may be the carry itself. */
static Step scan(skep_scanner *scanner, const guint8 *bytes, gsize size, gsize *used)
{
    gboolean compact = scanner->protocol == SKEP_PROTOCOL_COMPACT;
    Step step = scanner->inspector != NULL
                    ? walk_bytes(scanner, compact, scanner->inspector, bytes, size, used)
                : compact ? walk_bytes(scanner, TRUE, NULL, bytes, size, used)
                          : walk_bytes(scanner, FALSE, NULL, bytes, size, used);
    scanner->carried = step == STEP_SHORT ? (guint)(size - *used) : 0;
    memmove(scanner->carry, bytes + *used, scanner->carried);
    *used += scanner->carried;
    return step;
}

/* Tops the carry up until its step is taken, or the input ends. */
static Step finish_carried_step(skep_scanner *scanner, const guint8 *bytes, gsize size, gsize *used)
{
    guint carried = scanner->carried;
    gsize added = MIN(size, sizeof scanner->carry - carried);
    memcpy(scanner->carry + carried, bytes, added);
    Step step = scan(scanner, scanner->carry, carried + added, used);
    *used -= MIN(*used, carried);
    if (step == STEP_SHORT && scanner->carried <= added) {
        /* The new unfinished step lies within `bytes`, so it can be scanned there. */
        *used -= scanner->carried;
        scanner->carried = 0;
    }
    return step;
}

skep_scanner *scanner_new(skep_protocol protocol, uint64_t max_size)
{
    skep_scanner *scanner = g_new0(skep_scanner, 1);
    scanner->protocol = protocol;
    scanner->max_size = max_size == 0 ? G_MAXUINT64 : max_size;
    return scanner;
}

skep_scanner *request_scanner_new(skep_protocol protocol, const skep_limits *limits)
{
    skep_scanner *scanner = scanner_new(protocol, limits->max_bytes);
    guint max_depth = MIN(limits->max_depth ?: VALUE_MAX_DEPTH, VALUE_MAX_DEPTH);
    scanner->inspector = inspector_new(protocol, max_depth, limits->max_values ?: G_MAXUINT64);
    return scanner;
}

skep_scan scanner_feed(skep_scanner *scanner, skep_bytes bytes, size_t *used)
{
    *used = 0;
    Step step = STEP_SHORT;
    while (scanner->failure == SKEP_SCAN_MORE && step == STEP_SHORT && *used < bytes.size) {
        const guint8 *rest = (const guint8 *)bytes.data + *used;
        gsize taken = 0;
        step = scanner->carried > 0 ? finish_carried_step(scanner, rest, bytes.size - *used, &taken)
                                    : scan(scanner, rest, bytes.size - *used, &taken);
        *used += taken;
    }
    if (step == STEP_TAKEN) {
        scanner->scanned = 0;
        return SKEP_SCAN_DONE;
    }
    if (step != STEP_SHORT)
        scanner->failure = step == STEP_MALFORMED ? SKEP_SCAN_MALFORMED : SKEP_SCAN_TOO_LARGE;
    return scanner->failure;
}

gsize scan_compact_list(skep_bytes bytes)
{
    Level levels[VALUE_MAX_DEPTH];
    const guint8 *start = bytes.data;
    Walk walk = {start, start, start + bytes.size, bytes.size, .levels = levels, .compact = TRUE};
    gboolean is_whole = enter_list(&walk) == STEP_TAKEN && take_steps(&walk) == STEP_TAKEN;
    return is_whole ? (gsize)(walk.next - start) : 0;
}

void scanner_free(skep_scanner *scanner)
{
    if (scanner != NULL)
        g_free(scanner->inspector);
    g_free(scanner);
}
