#include "server/queue/clerk.h"

#include "server/queue/answers.h"

static const int64_t period = 100 * G_TIME_SPAN_MILLISECOND;

struct clerk {
    struct queue *queue;
    GThread *thread;
    GAsyncQueue *stop;
};

static void answer_unserved(struct queue *queue, struct task *task) {
    const struct part *part = task_part(task, 0);
    g_autofree char *version = part->llvm ? g_strdup_printf(" with LLVM %d", part->llvm) : g_strdup(""),
                    *message =
                        g_strdup_printf("no worker serves %s%s; /v1/targets lists those that there are",
                                        part->target, version);
    queue_start(queue, task);
    struct answers answers = answers_start(queue, task, NULL);
    answers_give_up(&answers, VERDICT_UNSUPPORTED, message);
    answers_conclude(&answers, ANSWER_DONE, NULL);
}

static void *run_clerk(void *data) {
    struct clerk *clerk = data;
    const struct taker taker = {NULL, -1, true};
    while (!g_async_queue_timeout_pop(clerk->stop, period))
        for (struct task *task; (task = queue_take(clerk->queue, &taker));)
            answer_unserved(clerk->queue, task);
    return NULL;
}

struct clerk *clerk_start(struct queue *queue) {
    struct clerk *clerk = g_new(struct clerk, 1);
    *clerk = (struct clerk){queue, .stop = g_async_queue_new()};
    clerk->thread = g_thread_new("clerk", run_clerk, clerk);
    return clerk;
}

void clerk_stop(struct clerk *clerk) {
    g_async_queue_push(clerk->stop, clerk);
    g_thread_join(clerk->thread);
    g_async_queue_unref(clerk->stop);
    g_free(clerk);
}
