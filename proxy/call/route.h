/* Classifies a whole request, and starts it on its route. */
#pragma once

#include "proxy/call/state.h"

void call_classify(Call *call);
void call_route_to_host(Call *call);
