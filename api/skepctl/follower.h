/* The part of `skepctl status` that tells how each zone follows the writes that bypass the proxy.
 */
#pragma once

#include "common/json.h"

void print_followers(const json_t *status);
