/*
 * The fields that only newer metastores hold. Databases and tables have an indicator field, which
 * such a metastore always sets. Other objects have none (a metastore may be set to omit the
 * sketches of statistics), so there a newer field counts as held only if it is present.
 */
#pragma once

#include "skep.h"
#include "wire/value.h"

/* Takes from `object` the newer fields that the metastore of `other` may not hold. */
void newer_drop_unheld(skep_object_kind kind, Value *object, const Value *other);
/* Removes the indicator field, if it has its default value. */
void newer_drop_default(skep_object_kind kind, Value *object);
