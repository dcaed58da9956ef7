/* Leaves out of a comparison the fields that the older metastore lacks. */
#include "catalog/newer.h"

#include "catalog/shape.h"
#include "hive/ids.h"

static const struct {
    int id;
    int usual;
} INDICATORS[SHAPE_OPAQUE] = {
    [SHAPE_DATABASE] = {DATABASE_TYPE, DATABASE_TYPE_NATIVE},
    [SHAPE_TABLE] = {TABLE_OWNER_TYPE, PRINCIPAL_USER},
};

static void drop_lacking(Shape shape, Value *object, const Value *other)
{
    if (object->type != T_STRUCT)
        return;
    for (guint i = value_count(object); i-- > 0;) {
        Value *child = value_at(object, i);
        const Field *field = shape_field(shape, child->id);
        if (field == NULL)
            continue;
        const Value *match = value_field(other, child->id);
        if (field->role != ROLE_NEWER && field->role != ROLE_NEWER_PATH)
            drop_lacking(field->holds, child, match);
        else if (match == NULL)
            value_set(object, child->id, NULL);
    }
}

void newer_drop_unheld(skep_object_kind kind, Value *object, const Value *other)
{
    int indicator = INDICATORS[kind].id;
    if (object != NULL && (indicator == 0 || value_field(other, indicator) == NULL))
        drop_lacking((Shape)kind, object, other);
}

void newer_drop_default(skep_object_kind kind, Value *object)
{
    int indicator = INDICATORS[kind].id;
    if (indicator != 0 && value_field_integer(object, indicator) == INDICATORS[kind].usual)
        value_set(object, indicator, NULL);
}
