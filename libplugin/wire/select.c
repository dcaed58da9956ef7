/* Follows a route of field ids through a value. */
#include "wire/select.h"

#include <string.h>

static void collect(const Value *value, const char *place, gboolean open_last, GPtrArray *found)
{
    if (value == NULL)
        return;
    gboolean arrived = !g_ascii_isdigit(*place);
    if (value->type == T_LIST && (!arrived || open_last)) {
        for (guint i = 0; i < value_count(value); i++)
            collect(value_at(value, i), place, open_last, found);
    } else if (arrived) {
        g_ptr_array_add(found, (gpointer)value);
    } else {
        char *rest = NULL;
        int id = (int)strtol(place, &rest, 10);
        collect(value_field(value, id), *rest == '.' ? rest + 1 : rest, open_last, found);
    }
}

static GPtrArray *select_all(const Value *root, const char *place, gboolean open_last)
{
    GPtrArray *found = g_ptr_array_new();
    while (place != NULL) {
        collect(root, place, open_last, found);
        const char *bar = strchr(place, '|');
        place = bar != NULL ? bar + 1 : NULL;
    }
    return found;
}

GPtrArray *value_select(const Value *root, const char *place)
{
    return select_all(root, place, FALSE);
}

GPtrArray *value_select_elements(const Value *root, const char *place)
{
    return select_all(root, place, TRUE);
}

const Value *value_select_first(const Value *root, const char *place)
{
    g_autoptr(GPtrArray) found = value_select(root, place);
    return found->len > 0 ? found->pdata[0] : NULL;
}
