/* Tells a statement's lock for writing from other locks. */
#include "classify/lock.h"

#include "hive/ids.h"

enum { REQUEST_TRANSACTION = 2, COMPONENT_TYPE = 1, COMPONENT_OPERATION = 6 };
enum { INSERT = 2 };

/* Iceberg's locks have no transaction. One of those that was made twice would never be released. */
gboolean lock_is_for_writing(const Value *arguments, const Value *component)
{
    return value_field_integer(value_field(arguments, 1), REQUEST_TRANSACTION) > 0 &&
           (value_field_integer(component, COMPONENT_TYPE) != LOCK_SHARED_READ ||
            value_field_integer(component, COMPONENT_OPERATION) == INSERT);
}
