#include "worker/process/descriptors.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
};

/* Rights travel only beside some data. */
static struct msghdr message_for(union rights *rights, size_t count) {
    static char byte;
    static struct iovec data = {&byte, 1};
    return (struct msghdr){.msg_iov = &data,
                           .msg_iovlen = 1,
                           .msg_control = rights,
                           .msg_controllen = CMSG_SPACE(count * sizeof(int))};
}

bool descriptors_send(int socket, const int *fds, size_t count) {
    union rights rights = {.bytes = {0}};
    struct msghdr message = message_for(&rights, count);
    rights.header = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

size_t descriptors_receive(int socket, int *fds, size_t most) {
    union rights rights;
    struct msghdr message = message_for(&rights, most);
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0)) != 1 || !CMSG_FIRSTHDR(&message))
        return 0;
    size_t bytes = MIN(rights.header.cmsg_len - CMSG_LEN(0), most * sizeof(int));
    memcpy(fds, CMSG_DATA(&rights.header), bytes);
    return bytes / sizeof(int);
}
