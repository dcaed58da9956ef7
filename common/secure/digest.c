/* Adapts Cyrus SASL's DIGEST-MD5 to what Java's clients and servers expect. */
#include "common/secure/digest.h"

#include <sasl/sasl.h>
#include <sasl/saslplug.h>

#include "common/error.h"

/* Java's ends insist on these very words. */
#define SERVICE "null"
#define REALM "default"
#define PLUGIN "skep"
#define CALLBACK(id, function, context)                                                            \
    {                                                                                              \
        id, (int (*)(void))(void (*)(void))(function), context                                     \
    }

enum { MAX_OFFERED_SIZE = 0xffffff, STRONG_CIPHER_BITS = 112, LARGE_FRAME_BYTES = 2 << 20 };

typedef struct {
    Mechanism mechanism;
    SaslTerms terms;
    sasl_conn_t *connection;
    sasl_callback_t callbacks[4];
    gboolean started;

    char *name;
    sasl_secret_t *secret;

    DigestPasswordFn find_password;
    void *context;
} Digest;

/* ---- What Cyrus SASL asks of us ---- */

static void *mutex_new(void)
{
    GMutex *mutex = g_new(GMutex, 1);
    g_mutex_init(mutex);
    return mutex;
}

static int mutex_lock(void *mutex)
{
    g_mutex_lock(mutex);
    return SASL_OK;
}

static int mutex_unlock(void *mutex)
{
    g_mutex_unlock(mutex);
    return SASL_OK;
}

static void mutex_free(void *mutex)
{
    g_mutex_clear(mutex);
    g_free(mutex);
}

/* Its own log is syslog, and would hold the names of tokens. */
static int discard_log(void *context G_GNUC_UNUSED, int level G_GNUC_UNUSED,
                       const char *message G_GNUC_UNUSED)
{
    return SASL_OK;
}

static int give_option(void *context G_GNUC_UNUSED, const char *plugin G_GNUC_UNUSED,
                       const char *option, const char **value, unsigned *size)
{
    if (!g_str_equal(option, "auxprop_plugin"))
        return SASL_FAIL;
    *value = PLUGIN;
    if (size != NULL)
        *size = strlen(PLUGIN);
    return SASL_OK;
}

static int give_name(void *digest, int id, const char **name, unsigned *size)
{
    *name = id == SASL_CB_AUTHNAME ? ((Digest *)digest)->name : "";
    if (size != NULL)
        *size = (unsigned)strlen(*name);
    return SASL_OK;
}

static int give_secret(sasl_conn_t *connection G_GNUC_UNUSED, void *digest, int id G_GNUC_UNUSED,
                       sasl_secret_t **secret)
{
    *secret = ((Digest *)digest)->secret;
    return SASL_OK;
}

static char *dup_base64(GBytes *bytes)
{
    return g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* A server gets passwords only from a plugin, which finds its connection through a callback. */
static int look_up_password(void *global G_GNUC_UNUSED, sasl_server_params_t *params,
                            unsigned flags, const char *user, unsigned size)
{
    if (flags & SASL_AUXPROP_AUTHZID)
        return SASL_OK;
    sasl_callback_ft unused = NULL;
    Digest *self = NULL;
    params->utils->getcallback(params->utils->conn, SASL_CB_PASS, &unused, (void **)&self);
    g_autofree char *name = g_strndup(user, size);
    name[strcspn(name, "@")] = '\0';
    gsize decoded_size = 0;
    guchar *decoded = g_base64_decode(name, &decoded_size);
    g_autoptr(GBytes) identifier = g_bytes_new_take(decoded, decoded_size);
    g_autoptr(GBytes) password = self->find_password(self->context, identifier);
    if (password == NULL)
        return SASL_NOUSER;
    g_free(self->mechanism.identity);
    self->mechanism.identity = dup_base64(identifier);
    g_autofree char *text = dup_base64(password);
    return params->utils->prop_set(params->propctx, SASL_AUX_PASSWORD, text, (int)strlen(text));
}

static int describe_plugin(const sasl_utils_t *utils G_GNUC_UNUSED, int newest G_GNUC_UNUSED,
                           int *version, sasl_auxprop_plug_t **plugin,
                           const char *name G_GNUC_UNUSED)
{
    static sasl_auxprop_plug_t ours = {.auxprop_lookup = look_up_password, .name = (char *)PLUGIN};
    *version = SASL_AUXPROP_PLUG_VERSION;
    *plugin = &ours;
    return SASL_OK;
}

static void *start_cyrus(void *is_server)
{
    static const sasl_callback_t callbacks[] = {
        CALLBACK(SASL_CB_LOG, discard_log, NULL),
        CALLBACK(SASL_CB_GETOPT, give_option, NULL),
        CALLBACK(SASL_CB_LIST_END, NULL, NULL),
    };
    sasl_set_mutex(mutex_new, mutex_lock, mutex_unlock, mutex_free);
    if (is_server == NULL)
        sasl_client_init(callbacks);
    else if (sasl_server_init(callbacks, NULL) == SASL_OK)
        sasl_auxprop_add_plugin(PLUGIN, describe_plugin);
    return NULL;
}

/* ---- The mechanism ---- */

static gboolean check(const Digest *self, int result, GError **error)
{
    if (result == SASL_OK || result == SASL_CONTINUE)
        return TRUE;
    if (result == SASL_NOUSER || result == SASL_BADAUTH)
        return FAIL(error, "the delegation token is not valid here");
    if (result == SASL_TOOWEAK)
        return FAIL(error, "the protection must be at least %s",
                    protection_name(self->terms.least));
    return FAIL(error, "DIGEST-MD5: %s%s", sasl_errstring(result, NULL, NULL),
                result == SASL_NOMECH ? "; install Cyrus SASL's modules" : "");
}

static int set_terms(Digest *self, guint32 max_frame_bytes)
{
    static const sasl_ssf_t strengths[] = {0, 1, STRONG_CIPHER_BITS};
    const sasl_security_properties_t terms = {
        .min_ssf = strengths[self->terms.least],
        .max_ssf = G_MAXINT,
        .maxbufsize = max_frame_bytes,
    };
    return sasl_setprop(self->connection, SASL_SEC_PROPS, &terms);
}

static unsigned number_of(const Digest *self, int property)
{
    const unsigned *number = NULL;
    sasl_getprop(self->connection, property, (const void **)&number);
    return *number;
}

static gboolean finish_step(Digest *self, int result, skep_bytes output, GByteArray *answer,
                            GError **error)
{
    self->started = TRUE;
    if (!check(self, result, error))
        return FALSE;
    g_byte_array_append(answer, output.data, (guint)output.size);
    if (result != SASL_OK)
        return TRUE;
    self->mechanism.complete = TRUE;
    self->mechanism.protection = MIN(number_of(self, SASL_SSF), SKEP_PROTECTION_PRIVACY);
    self->mechanism.max_wrap_bytes = number_of(self, SASL_MAXOUTBUF);
    if (self->mechanism.protection < self->terms.least)
        return check(self, SASL_TOOWEAK, error);
    return self->mechanism.protection == SKEP_PROTECTION_AUTHENTICATION ||
           self->mechanism.max_wrap_bytes > 0 || check(self, SASL_BUFOVER, error);
}

/* It asks for no first message, which Cyrus would fill from an earlier login, and Java refuse. */
static int start_client(Digest *self)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_cyrus, NULL);
    int result = sasl_client_new(SERVICE, REALM, NULL, NULL, self->callbacks, 0, &self->connection);
    if (result == SASL_OK)
        result = set_terms(self, self->terms.max_frame_bytes);
    return result != SASL_OK
               ? result
               : sasl_client_start(self->connection, MECHANISM_TOKEN, NULL, NULL, NULL, NULL);
}

static gboolean step_client(Mechanism *mechanism, skep_bytes message, GByteArray *answer,
                            GError **error)
{
    Digest *self = (Digest *)mechanism;
    const char *output = NULL;
    unsigned size = 0;
    int result = self->started ? sasl_client_step(self->connection, message.data,
                                                  (unsigned)message.size, NULL, &output, &size)
                               : start_client(self);
    return finish_step(self, result, (skep_bytes){output, size}, answer, error);
}

/* It offers the largest frame that the standard allows, and then takes what Java really sends. */
static int start_server(Digest *self, const char **output, unsigned *size)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_cyrus, self);
    int result = sasl_server_new(SERVICE, REALM, REALM, NULL, NULL, self->callbacks,
                                 SASL_SUCCESS_DATA, &self->connection);
    if (result == SASL_OK)
        result = set_terms(self, MIN(self->terms.max_frame_bytes, MAX_OFFERED_SIZE));
    if (result == SASL_OK)
        result = sasl_server_start(self->connection, MECHANISM_TOKEN, NULL, 0, output, size);
    if (result == SASL_CONTINUE)
        set_terms(self, self->terms.max_frame_bytes);
    return result;
}

/* Java would choose 3DES, which Cyrus offers and then cannot start. No setting leaves it out. */
static char *offer_one_cipher(const char *challenge)
{
    static const char name[] = ",cipher=\"";
    const char *list = strstr(challenge, name);
    if (list == NULL)
        return g_strdup(challenge);
    list += strlen(name);
    return g_strdup_printf("%.*src4%s", (int)(list - challenge), challenge, strchrnul(list, '"'));
}

static gboolean step_server(Mechanism *mechanism, skep_bytes message, GByteArray *answer,
                            GError **error)
{
    Digest *self = (Digest *)mechanism;
    const char *output = NULL;
    unsigned size = 0;
    int result = self->started ? sasl_server_step(self->connection, message.data,
                                                  (unsigned)message.size, &output, &size)
                               : start_server(self, &output, &size);
    g_autofree char *text = g_strndup(output, size);
    g_autofree char *challenge = offer_one_cipher(text ?: "");
    return finish_step(self, result, (skep_bytes){challenge, strlen(challenge)}, answer, error);
}

typedef int (*CodeFn)(sasl_conn_t *, const char *, unsigned, const char **, unsigned *);

static gboolean code(CodeFn function, Digest *self, skep_bytes input, GByteArray *output,
                     GError **error)
{
    const char *coded = NULL;
    unsigned size = 0;
    if (function(self->connection, input.data, (unsigned)input.size, &coded, &size) != SASL_OK)
        return FAIL(error, "DIGEST-MD5: a frame is damaged");
    g_byte_array_append(output, (const guint8 *)coded, size);
    return TRUE;
}

static gboolean wrap(Mechanism *mechanism, skep_bytes clear, GByteArray *frame, GError **error)
{
    return code(sasl_encode, (Digest *)mechanism, clear, frame, error);
}

static gboolean unwrap(Mechanism *mechanism, skep_bytes frame, GByteArray *clear, GError **error)
{
    mechanism->has_grown_buffer |= frame.size > LARGE_FRAME_BYTES;
    return code(sasl_decode, (Digest *)mechanism, frame, clear, error);
}

static void clear(Mechanism *mechanism)
{
    Digest *self = (Digest *)mechanism;
    sasl_dispose(&self->connection);
    g_free(self->name);
    g_free(self->secret);
}

static Digest *digest_new(SaslTerms terms)
{
    Digest *self = g_new(Digest, 1);
    *self = (Digest){
        .mechanism = {MECHANISM_TOKEN, step_client, wrap, unwrap, .clear = clear},
        .terms = terms,
        .callbacks = {CALLBACK(SASL_CB_USER, give_name, self),
                      CALLBACK(SASL_CB_AUTHNAME, give_name, self),
                      CALLBACK(SASL_CB_PASS, give_secret, self)},
    };
    return self;
}

Mechanism *digest_client_new(const Token *token, SaslTerms terms)
{
    Digest *self = digest_new(terms);
    g_autofree char *password = dup_base64(token->password);
    self->name = dup_base64(token->identifier);
    self->secret = g_malloc0(sizeof *self->secret + strlen(password));
    self->secret->len = strlen(password);
    memcpy((char *)self->secret + offsetof(sasl_secret_t, data), password, self->secret->len);
    return &self->mechanism;
}

Mechanism *digest_server_new(DigestPasswordFn find_password, void *context, SaslTerms terms)
{
    Digest *self = digest_new(terms);
    self->mechanism.step = step_server;
    self->find_password = find_password;
    self->context = context;
    return &self->mechanism;
}
