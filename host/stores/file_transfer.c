/*
 * Takes a file's bytes from one driver to another. The source's driver gives bytes and the target's
 * asks for them, so the source runs on a thread of its own, and a pipe lies between.
 */
#include "host/stores/file_transfer.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LIMITED_STEP_BYTES = 64 * 1024 };

struct Feeder {
    int ends[2]; /* Sockets, since a pipe cannot be written without the risk of SIGPIPE. */
    GThread *thread;
    GError *error; /* The thread's, until it is joined. */
    guint64 given;
};

gboolean file_transfer_verify(const FileTransfer *transfer, GError **error)
{
    FileFacts now = {0};
    if (!transfer->source->stat(transfer->source, transfer->from, &now, error))
        return FALSE;
    /* A version also changes with a file's mode, so it decides only where there is no tag. */
    gboolean is_same = !now.is_folder && now.bytes == transfer->facts.bytes &&
                       g_str_equal(now.tag, transfer->facts.tag) &&
                       (now.tag[0] != '\0' || g_str_equal(now.version, transfer->facts.version));
    return is_same ||
           STORE_FAIL(error, NOT_FOUND, "%s has changed during the copy", transfer->from->text);
}

static gboolean send_bytes(void *argument, const void *data, gsize size, GError **error)
{
    const Feeder *feeder = argument;
    for (gsize done = 0; done < size;) {
        gssize sent = send(feeder->ends[1], (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return STORE_FAIL(error, UNAVAILABLE, "the copy was given up");
        done += MAX(sent, 0);
    }
    return TRUE;
}

static void *feed(void *argument)
{
    const FileTransfer *transfer = argument;
    Feeder *feeder = transfer->feeder;
    /* A driver that is told the length may read far ahead, which would break the limit. */
    guint64 length = file_transfer_is_limited(transfer) ? G_MAXUINT64 : transfer->facts.bytes;
    transfer->source->read(transfer->source, transfer->from, 0, length, send_bytes, feeder,
                           &feeder->error);
    shutdown(feeder->ends[1], SHUT_WR);
    return NULL;
}

static gboolean open_source(FileTransfer *transfer, GError **error)
{
    g_autofree Feeder *feeder = g_new0(Feeder, 1);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, feeder->ends) != 0)
        return STORE_FAIL(error, UNAVAILABLE, "cannot make a pipe: %s", g_strerror(errno));
    transfer->feeder = g_steal_pointer(&feeder);
    transfer->feeder->thread = g_thread_new("feeder", feed, transfer);
    return TRUE;
}

static void join_feeder(Feeder *feeder)
{
    shutdown(feeder->ends[0], SHUT_RDWR);
    g_clear_pointer(&feeder->thread, g_thread_join);
}

void file_transfer_close_source(FileTransfer *transfer)
{
    g_autofree Feeder *feeder = g_steal_pointer(&transfer->feeder);
    if (feeder == NULL)
        return;
    join_feeder(feeder);
    close(feeder->ends[0]);
    close(feeder->ends[1]);
    g_clear_error(&feeder->error);
}

static void explain_early_end(FileTransfer *transfer, GError **error)
{
    join_feeder(transfer->feeder);
    if (transfer->feeder->error != NULL)
        g_propagate_error(error, g_steal_pointer(&transfer->feeder->error));
    else if (file_transfer_verify(transfer, error))
        (void)STORE_FAIL(error, UNAVAILABLE, "%s ended early", transfer->from->text);
}

gssize file_transfer_read(FileTransfer *transfer, void *buffer, gsize size, GError **error)
{
    if (transfer->facts.bytes == 0)
        return file_transfer_verify(transfer, error) ? 0 : -1;
    if (transfer->feeder == NULL && !open_source(transfer, error))
        return -1;
    Feeder *feeder = transfer->feeder;
    guint64 left = transfer->facts.bytes - feeder->given;
    if (left == 0)
        return 0;
    size = MIN(size, file_transfer_is_limited(transfer) ? MIN(left, LIMITED_STEP_BYTES) : left);
    gssize got = TEMP_FAILURE_RETRY(recv(feeder->ends[0], buffer, size, 0));
    if (got <= 0) {
        explain_early_end(transfer, error);
        return -1;
    }
    if (!file_transfer_count(transfer, got, error) ||
        ((guint64)got == left && !file_transfer_verify(transfer, error)))
        return -1;
    feeder->given += got;
    return got;
}
