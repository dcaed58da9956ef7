/* Encrypts a delegation token's password into its identifier, and recovers it. */
#include "proxy/secure/seal.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

enum { FORMAT = 1, NONCE_BYTES = 12, TAG_BYTES = 16, OVERHEAD = NONCE_BYTES + TAG_BYTES + 2 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

SealKey seal_key_derive(const char *secret)
{
    SealKey key;
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
    g_hmac_update(hmac, (const guchar *)"skep-delegation-tokens", -1);
    g_hmac_get_digest(hmac, key.bytes, &(gsize){sizeof key.bytes});
    return key;
}

/* Encrypts or decrypts the password in `sealed`, in place. The tag covers the identifier too. */
static gboolean crypt_password(const SealKey *key, guint8 *sealed, gsize identifier_size,
                               gsize password_size, gboolean encrypts)
{
    const guint8 *nonce = sealed + identifier_size;
    guint8 *password = sealed + identifier_size + NONCE_BYTES;
    guint8 *tag = password + password_size;
    g_autoptr(EVP_CIPHER_CTX) cipher = EVP_CIPHER_CTX_new();
    int size = 0;
    return EVP_CipherInit(cipher, EVP_aes_256_gcm(), key->bytes, nonce, encrypts) &&
           EVP_CipherUpdate(cipher, NULL, &size, sealed, (int)identifier_size) &&
           EVP_CipherUpdate(cipher, password, &size, password, (int)password_size) &&
           (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag) > 0) &&
           EVP_CipherFinal_ex(cipher, tag, &size) > 0 &&
           (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag) > 0);
}

GBytes *seal_close(const SealKey *key, const Token *token)
{
    gsize identifier_size = g_bytes_get_size(token->identifier);
    gsize password_size = g_bytes_get_size(token->password);
    guint8 nonce[NONCE_BYTES];
    const guint8 ending[TAG_BYTES + 2] = {[TAG_BYTES] = (guint8)password_size, FORMAT};
    if (password_size > G_MAXUINT8 || RAND_bytes(nonce, sizeof nonce) != 1)
        return NULL;
    g_autoptr(GByteArray) sealed = g_bytes_unref_to_array(g_bytes_ref(token->identifier));
    g_byte_array_append(sealed, nonce, sizeof nonce);
    g_byte_array_append(sealed, g_bytes_get_data(token->password, NULL), (guint)password_size);
    g_byte_array_append(sealed, ending, sizeof ending);
    if (!crypt_password(key, sealed->data, identifier_size, password_size, TRUE))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&sealed));
}

Token *seal_open(const SealKey *key, GBytes *identifier)
{
    gsize size = g_bytes_get_size(identifier);
    g_autofree guint8 *sealed = g_memdup2(g_bytes_get_data(identifier, NULL), size);
    if (size < OVERHEAD || sealed[size - 1] != FORMAT || sealed[size - 2] > size - OVERHEAD)
        return NULL;
    gsize password_size = sealed[size - 2];
    gsize identifier_size = size - OVERHEAD - password_size;
    if (!crypt_password(key, sealed, identifier_size, password_size, FALSE))
        return NULL;
    return token_new(g_bytes_new(sealed, identifier_size),
                     g_bytes_new(sealed + identifier_size + NONCE_BYTES, password_size));
}
