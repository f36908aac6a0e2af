/* A box is a rectangle of one statement's instances that runs as a whole: in vectors, with a tile of the
 * written array in registers, and with packed copies of what the tile's rows share. Inside it the only
 * dependences are among the updates of one element, and those keep their order, so no float result changes.
 */
#pragma once

#include "worker/front/loops/write.h"

enum { BOX_MOST_ROWS = 6, BOX_MOST_COLUMNS = 8, BOX_MOST_CHUNK = 256, NO_INDEX = -1 };

enum index_role {
    INDEX_FIXED, /* it has one value in a box */
    INDEX_OUTER, /* this and the next two choose the element that is written */
    INDEX_ROW,
    INDEX_COLUMN,
    INDEX_UPDATE,
};

enum stride { STRIDE_NONE, STRIDE_UNIT, STRIDE_OTHER };

struct box {
    const struct statement *statement;
    isl_pw_aff *bounds[2 * NEST_MOST_DEPTH]; /* each index's first and last value, by the box's time */
    enum index_role roles[NEST_MOST_DEPTH];
    int row, column, update; /* an index, or NO_INDEX; `update` is the last that has that role */
    unsigned lanes;          /* 0 for scalars */
    int rows, columns;       /* of the register tile; a column is one vector */
    uint64_t packed;         /* a bit for each read */
    /* In a convolution, one row's update reads what the row above reads an update later. Each row then runs
     * one value of the index `lag` behind the last, and all share the `sliding` reads. */
    int lag;
    uint64_t sliding;
};

/* In shape.c. */
enum stride stride_of(const struct reference *reference, int index);
bool reads_own_element(const struct statement *statement, int read);

/* Settles all that follows from the statement and the bounds. */
void box_shape(const struct nest *nest, struct box *box);

/* The box's loops as lines of C, for g_free. The call has its bounds. */
char *box_to_text(const struct nest *nest, const struct box *box, isl_ast_expr *call);

static inline int box_width(const struct box *box) {
    return box->columns * (int)MAX(box->lanes, 1);
}

/* In box.c. */
void write_box(const struct writer *w, const struct box *box, const LLVMValueRef *bounds);
