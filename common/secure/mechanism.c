/* What the SASL mechanisms share: frames, and the names of protections. */
#include "common/secure/mechanism.h"

void mechanism_free(Mechanism *mechanism)
{
    if (mechanism == NULL)
        return;
    if (mechanism->clear != NULL)
        mechanism->clear(mechanism);
    g_free(mechanism->identity);
    g_free(mechanism->password);
    g_free(mechanism);
}

const char *protection_name(skep_protection protection)
{
    static const char *const names[] = {"authentication", "integrity", "privacy"};
    return names[protection];
}

void frame_append(GByteArray *frames, skep_bytes payload)
{
    guint32 length = GUINT32_TO_BE((guint32)payload.size);
    g_byte_array_append(frames, (const guint8 *)&length, sizeof length);
    g_byte_array_append(frames, payload.data, (guint)payload.size);
}

guint32 frame_length(const guint8 *frame)
{
    guint32 length = 0;
    memcpy(&length, frame, sizeof length);
    return GUINT32_FROM_BE(length);
}
