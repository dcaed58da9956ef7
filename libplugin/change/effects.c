/* Builds, reverses and encodes a call's effects. */
#include "change/effects.h"

enum { EFFECTS_REMOVAL = 1, EFFECTS_RELOCATIONS, EFFECTS_WRITES_FILES, EFFECTS_FILE_GUARD };
enum { RELOCATION_FROM = 1, RELOCATION_TO, RELOCATION_EXCHANGE, RELOCATION_MOVES_FILES };

static void relocation_free(Relocation *relocation)
{
    key_unref(relocation->from);
    key_unref(relocation->to);
    g_free(relocation);
}

Effects *effects_new(void)
{
    Effects *effects = g_new0(Effects, 1);
    effects->relocations = g_ptr_array_new_with_free_func((GDestroyNotify)relocation_free);
    return effects;
}

void effects_free(Effects *effects)
{
    if (effects == NULL)
        return;
    g_ptr_array_unref(effects->relocations);
    value_free(effects->file_guard);
    g_free(effects);
}

void effects_add(Effects *effects, Relocation relocation)
{
    relocation.from = key_new(*relocation.from);
    relocation.to = key_new(*relocation.to);
    g_ptr_array_add(effects->relocations, g_memdup2(&relocation, sizeof relocation));
}

static gboolean relocation_equal(gconstpointer a, gconstpointer b)
{
    const Relocation *left = a;
    const Relocation *right = b;
    return key_equal(left->from, right->from) && key_equal(left->to, right->to) &&
           left->exchange == right->exchange;
}

void effects_add_all(Effects *effects, const Effects *more)
{
    FOR_EACH (const Relocation, relocation, more->relocations) {
        if (!g_ptr_array_find_with_equal_func(effects->relocations, relocation, relocation_equal,
                                              NULL))
            effects_add(effects, *relocation);
    }
}

Effects *effects_reversed(const Effects *effects)
{
    Effects *reversed = effects_new();
    FOR_EACH (const Relocation, forward, effects->relocations)
        effects_add(reversed, (Relocation){forward->to, forward->from, forward->exchange,
                                           forward->moves_files});
    return reversed;
}

Value *effects_encode(const Effects *effects)
{
    Value *list = value_new_list(T_STRUCT);
    FOR_EACH (const Relocation, relocation, effects->relocations)
        value_append(list, fields("vvbb", key_encode(relocation->from), key_encode(relocation->to),
                                  relocation->exchange, relocation->moves_files));
    return fields("ivbv", (int)effects->removal, list, effects->writes_files,
                  value_copy(effects->file_guard));
}

Effects *effects_decode(const Value *value)
{
    Effects *effects = effects_new();
    effects->removal = (Files)value_field_integer(value, EFFECTS_REMOVAL);
    effects->writes_files = value_field_integer(value, EFFECTS_WRITES_FILES) != 0;
    effects->file_guard = value_copy(value_field(value, EFFECTS_FILE_GUARD));
    FOR_EACH_VALUE (item, value_field(value, EFFECTS_RELOCATIONS)) {
        g_autoptr(Key) from = key_decode(value_field(item, RELOCATION_FROM));
        g_autoptr(Key) to = key_decode(value_field(item, RELOCATION_TO));
        if (from != NULL && to != NULL)
            effects_add(effects,
                        (Relocation){from, to, value_field_integer(item, RELOCATION_EXCHANGE) != 0,
                                     value_field_integer(item, RELOCATION_MOVES_FILES) != 0});
    }
    return effects;
}
