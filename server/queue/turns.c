#include "server/queue/turns.h"

/* An owner, while it has parts that wait. */
struct owner {
    GList link;
    char *name;
    GHashTable *lines; /* by their names */
    GSequence *order;  /* of the same, by their first places */
};

/* An owner's parts for one version and target. It is never empty. */
struct line {
    struct owner *owner;
    char *name;
    GQueue places;
    GSequenceIter *rank;
};

struct turns {
    GHashTable *owners; /* by their names */
    GQueue rotation;    /* of the same, the next first */
};

static void line_free(void *data) {
    struct line *line = data;
    g_free(line->name);
    g_free(line);
}

static void owner_free(void *data) {
    struct owner *owner = data;
    g_sequence_free(owner->order);
    g_hash_table_unref(owner->lines);
    g_free(owner->name);
    g_free(owner);
}

struct turns *turns_new(void) {
    struct turns turns = {.owners = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, owner_free)};
    return g_memdup2(&turns, sizeof turns);
}

void turns_free(struct turns *turns) {
    g_hash_table_unref(turns->owners);
    g_free(turns);
}

static struct owner *find_owner(struct turns *turns, const char *name) {
    struct owner *owner = g_hash_table_lookup(turns->owners, name);
    if (owner)
        return owner;
    owner = g_new(struct owner, 1);
    *owner = (struct owner){{.data = owner},
                            g_strdup(name),
                            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, line_free),
                            g_sequence_new(NULL)};
    g_hash_table_insert(turns->owners, owner->name, owner);
    g_queue_push_tail_link(&turns->rotation, &owner->link);
    return owner;
}

static struct line *find_line(struct owner *owner, const struct part *part) {
    g_autofree char *name = g_strdup_printf("%d %s", part->llvm, part->target);
    struct line *line = g_hash_table_lookup(owner->lines, name);
    if (line)
        return line;
    line = g_new(struct line, 1);
    *line = (struct line){owner, g_steal_pointer(&name), G_QUEUE_INIT, NULL};
    g_hash_table_insert(owner->lines, line->name, line);
    return line;
}

static bool is_before(const struct place *a, const struct place *b) {
    return a->job->seq != b->job->seq ? a->job->seq < b->job->seq : a->position < b->position;
}

static struct place *first_of(const struct line *line) {
    return line->places.head->data;
}

static int compare_lines(const void *a, const void *b, void *data G_GNUC_UNUSED) {
    return is_before(first_of(b), first_of(a)) - is_before(first_of(a), first_of(b));
}

/* After its first place has changed. */
static void rank(struct line *line) {
    g_clear_pointer(&line->rank, g_sequence_remove);
    if (line->places.length)
        line->rank = g_sequence_insert_sorted(line->owner->order, line, compare_lines, NULL);
}

void turns_add(struct turns *turns, struct place *place) {
    place->line = find_line(find_owner(turns, place->job->owner), place_part(place));
    place->link = (GList){.data = place};
    GQueue *places = &place->line->places;
    GList *later = places->tail && is_before(place, places->tail->data) ? places->head : NULL;
    while (later && is_before(later->data, place))
        later = later->next;
    g_queue_insert_before_link(places, later, &place->link);
    if (first_of(place->line) == place)
        rank(place->line);
}

void turns_remove(struct turns *turns, struct place *place) {
    struct line *line = g_steal_pointer(&place->line);
    struct owner *owner = line->owner;
    g_queue_unlink(&line->places, &place->link);
    rank(line);
    if (!line->places.length)
        g_hash_table_remove(owner->lines, line->name);
    if (g_hash_table_size(owner->lines))
        return;
    g_queue_unlink(&turns->rotation, &owner->link);
    g_hash_table_remove(turns->owners, owner->name);
}

static struct place *oldest_of(const struct owner *owner, turns_filter *takes, void *context) {
    for (GSequenceIter *next = g_sequence_get_begin_iter(owner->order); !g_sequence_iter_is_end(next);
         next = g_sequence_iter_next(next)) {
        struct place *first = first_of(g_sequence_get(next));
        if (takes(context, place_part(first)))
            return first;
    }
    return NULL;
}

struct place *turns_next(struct turns *turns, turns_filter *takes, void *context) {
    for (GList *link = turns->rotation.head; link; link = link->next) {
        struct place *place = oldest_of(link->data, takes, context);
        if (place) {
            g_queue_unlink(&turns->rotation, link);
            g_queue_push_tail_link(&turns->rotation, link);
            return place;
        }
    }
    return NULL;
}
