#include "schema/protocol.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static bool send_parts(int fd, struct iovec *parts, size_t count, size_t left) {
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    while (left > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        left -= sent;
        for (size_t i = 0; i < count && sent > 0; i++) {
            size_t done = MIN((size_t)sent, parts[i].iov_len);
            if (done)
                parts[i] = (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
            sent -= (ssize_t)done;
        }
    }
    return true;
}

bool frame_write(int fd, enum frame_type type, const void *head, size_t head_length, const void *body,
                 size_t body_length) {
    if (head_length + body_length > UINT32_MAX)
        return false;
    struct frame_header header = {type, head_length + body_length};
    struct iovec parts[] = {
        {&header, sizeof header}, {(void *)head, head_length}, {(void *)body, body_length}};
    return send_parts(fd, parts, G_N_ELEMENTS(parts), sizeof header + header.length);
}

bool frames_write(int fd, GBytes *stream) {
    struct iovec whole = {(void *)g_bytes_get_data(stream, NULL), g_bytes_get_size(stream)};
    return send_parts(fd, &whole, 1, whole.iov_len);
}

static bool read_exactly(int fd, void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, (char *)bytes + done, length - done));
        if (got <= 0)
            return false;
        done += got;
    }
    return true;
}

bool frame_read(int fd, size_t most, struct frame *frame) {
    struct frame_header header;
    *frame = (struct frame){0};
    if (!read_exactly(fd, &header, sizeof header))
        return false;
    *frame = (struct frame){header.type, header.length, NULL};
    if (header.length > most)
        return false;
    g_autofree char *payload = g_malloc((size_t)header.length + 1);
    if (!read_exactly(fd, payload, header.length))
        return false;
    payload[header.length] = '\0';
    frame->payload = g_steal_pointer(&payload);
    return true;
}

void frame_append(GString *stream, struct frame_header header, const void *payload, size_t length) {
    g_string_append_len(stream, (const char *)&header, sizeof header);
    if (length)
        g_string_append_len(stream, payload, (gssize)length);
}
