/* Records which steps of a change were made. */
#include "change/applied_steps.h"

void applied_steps_clear(AppliedSteps *applied)
{
    g_clear_pointer(&applied->made, g_tree_unref);
    g_clear_pointer(&applied->disturbed, g_tree_unref);
}

static void add(GTree **keys, const Step *step)
{
    if (*keys == NULL)
        *keys = key_tree_new(NULL);
    g_tree_insert(*keys, key_ref(step_key(step)), NULL);
}

static gboolean has(GTree *keys, const Step *step)
{
    return keys != NULL && g_tree_lookup_node(keys, step_key(step)) != NULL;
}

void applied_steps_add_made(AppliedSteps *applied, const Step *step)
{
    if (applied != NULL)
        add(&applied->made, step);
}

void applied_steps_add_disturbed(AppliedSteps *applied, const Step *step)
{
    if (applied != NULL)
        add(&applied->disturbed, step);
}

gboolean applied_steps_has_made(const AppliedSteps *applied, const Step *step)
{
    return has(applied->made, step);
}

gboolean applied_steps_has_disturbed(const AppliedSteps *applied, const Step *step)
{
    return has(applied->disturbed, step);
}

gboolean applied_steps_is_empty(const AppliedSteps *applied)
{
    return applied->made == NULL && applied->disturbed == NULL;
}
