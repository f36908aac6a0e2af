/* A point is one result as history shows it: a flat row, the same in JSON and in CSV.
 * Its number is job * 256 + position, so numbers follow the order of submission. */
#pragma once

#include "server/store/db.h"

#define POINT_OF(job, position) "(" job " * 256 + " position ")"

/* Appends its JSON object; `null` for the number 0. */
void point_append_json(struct db *db, int64_t point, GString *text);

void point_append_csv_header(GString *text);
void point_append_csv(struct db *db, int64_t point, GString *text);
