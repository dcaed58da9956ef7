/*
 * A link message as bytes. Numbers are big-endian.
 *
 *   frame    length (4) type (1) status (1) number (8) texts lists body
 *   texts    zone name client user password
 *   lists    groups settings objects
 *   text     1, the bytes, NUL; or 0 when absent
 *   list     texts, ended by an absent one
 */
#pragma once

#include "common/link/link.h"

enum { LINK_LENGTH_BYTES = 4 };

GBytes *link_frame_encode(const LinkMessage *message);
/* Reads what follows the length. NULL if it is malformed. */
LinkMessage *link_frame_decode(const guint8 *bytes, gsize size);
