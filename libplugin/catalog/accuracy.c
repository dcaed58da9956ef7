/* Reads and sets COLUMN_STATS_ACCURATE, which is JSON. */
#include "catalog/accuracy.h"

#include <jansson.h>

#include "hive/table.h"

char *accuracy_of(skep_object_kind kind, GBytes *image)
{
    g_autoptr(Value) object = image_outline(kind, image);
    return g_strdup(value_lookup_text(object_parameters(kind, object), STATISTICS_ACCURACY));
}

GBytes *accuracy_set(skep_object_kind kind, GBytes *image, const char *text)
{
    g_autoptr(Value) object = image_open(image);
    if (object_parameters(kind, object) != NULL)
        value_put_text(object_parameters(kind, object), STATISTICS_ACCURACY, text);
    return image_make(kind, object);
}

GBytes *accuracy_obscure(skep_object_kind kind, GBytes *image)
{
    return accuracy_set(kind, image, "unknown");
}

gboolean accuracy_covers(const char *text, const char *column)
{
    json_auto_t *json = json_loads(text ?: "", 0, NULL);
    return json_object_get(json_object_get(json, "COLUMN_STATS"), column) != NULL;
}

guint accuracy_count(const char *text)
{
    json_auto_t *json = json_loads(text ?: "", 0, NULL);
    return (guint)json_object_size(json_object_get(json, "COLUMN_STATS")) +
           (json_object_get(json, "BASIC_STATS") != NULL ? 1 : 0);
}
