/* The stored form of a struct that may be large: Thrift's compact protocol, then zstd. */
#pragma once

#include "base/base.h"
#include "wire/codec.h"

GBytes *pack(const Value *value);
Value *unpack(skep_bytes bytes, GError **error);

/* JSON is stored as a Thrift string. A field that is absent, or is not JSON, gives NULL. */
Value *value_new_json(const json_t *json);
json_t *value_field_json(const Value *parent, int id);
