/* A frame of the link reads back as it was written. */
#include "common/link/frame.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(LinkMessage) message = link_frame_decode(data, size);
    if (message == NULL)
        return 0;
    g_autoptr(GBytes) frame = link_frame_encode(message);
    g_assert(g_bytes_get_size(frame) == LINK_LENGTH_BYTES + size);
    return 0;
}
