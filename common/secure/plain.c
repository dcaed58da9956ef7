/* Writes and reads the one message of SASL's PLAIN. */
#include "common/secure/plain.h"

#include "common/error.h"

static gboolean step_client(Mechanism *mechanism, skep_bytes message G_GNUC_UNUSED,
                            GByteArray *answer, GError **error G_GNUC_UNUSED)
{
    const char *const parts[] = {mechanism->identity, mechanism->password};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_byte_array_append(answer, (const guint8 *)"", 1);
        g_byte_array_append(answer, (const guint8 *)parts[i], (guint)strlen(parts[i]));
    }
    mechanism->complete = TRUE;
    return TRUE;
}

/* The message is whom to act as, the user and the password, parted by NULs. */
static gboolean step_server(Mechanism *mechanism, skep_bytes message,
                            GByteArray *answer G_GNUC_UNUSED, GError **error)
{
    g_autoptr(GString) text = g_string_new_len(message.data, (gssize)message.size);
    gsize user = strlen(text->str) + 1;
    gsize password = user < text->len ? user + strlen(text->str + user) + 1 : text->len;
    if (password >= text->len || password + strlen(text->str + password) != text->len ||
        !g_utf8_validate(text->str + user, -1, NULL) || text->str[user] == '\0')
        return FAIL(error, "PLAIN needs a user and a password");
    if (text->str[0] != '\0' && !g_str_equal(text->str, text->str + user))
        return FAIL(error, "a user may not ask to act as another");
    mechanism->identity = g_strdup(text->str + user);
    mechanism->password = g_strdup(text->str + password);
    mechanism->complete = TRUE;
    return TRUE;
}

Mechanism *plain_client_new(const char *user, const char *password)
{
    Mechanism *mechanism = g_new(Mechanism, 1);
    *mechanism = (Mechanism){MECHANISM_PASSWORD, step_client, .identity = g_strdup(user),
                             .password = g_strdup(password)};
    return mechanism;
}

Mechanism *plain_server_new(void)
{
    Mechanism *mechanism = g_new(Mechanism, 1);
    *mechanism = (Mechanism){MECHANISM_PASSWORD, .step = step_server};
    return mechanism;
}
