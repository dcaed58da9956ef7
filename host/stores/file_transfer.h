/* The part of file_transfer.c that is not for drivers. */
#pragma once

#include "host/stores/store.h"

/* Ends the reading of the source, if `put` has begun it. */
void file_transfer_close_source(FileTransfer *transfer);
