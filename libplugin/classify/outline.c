/* Says which messages are decoded in part. */
#include "classify/outline.h"

#include "classify/method.h"
#include "hive/ids.h"
#include "wire/header.h"

Message *message_outline(skep_bytes bytes, GError **error)
{
    static const int COLUMNS[] = {PARTITION_STORAGE, STORAGE_COLUMNS, 0};
    skep_bytes method = {0};
    if (bytes.size < OUTLINE_FROM_BYTES || header_find_method(bytes, &method) != SKEP_SCAN_DONE)
        return message_decode(bytes, error);
    Operation operation = method_find(method)->operation;
    gboolean has_partitions =
        operation == OPERATION_ADD_PARTITIONS || operation == OPERATION_ALTER_PARTITIONS;
    return message_decode_around(bytes, has_partitions ? COLUMNS : NULL, error);
}
