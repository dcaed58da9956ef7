/* Decodes a large message without its partitions' columns, which can take ten times its size. */
#pragma once

#include "wire/codec.h"

enum { OUTLINE_FROM_BYTES = 1 << 20 };

/* As message_decode. In a large call or reply that adds or alters partitions, those stay sealed. */
Message *message_outline(skep_bytes bytes, GError **error);
