/* What the benchmarks' programs share. Each of them ends at its first problem. */
#pragma once

#include <glib.h>
#include <netinet/in.h>

typedef struct {
    char *data;
    gsize size;
} Message;

void require(gboolean holds, const char *problem);
int number_from(const char *text);
Message read_message(const char *path);
gint64 now_ns(void);

struct sockaddr_in loopback_address(const char *port);
void send_at_once(int fd);
int connect_to(const char *port);
void send_whole(int fd, Message message);
/* Reads as many bytes as `expected` has. Compare them with require_equal. */
void receive_like(int fd, Message expected, char *buffer);
void require_equal(Message expected, const char *buffer);
