/* dataset.h: files of one size that a feeder invents, and that its jobs read. */
#pragma once

#include "classad/ad.h"
#include "queue/catalogue/catalogue.h"

/* The files are "name/1", "name/2" and so on, from the most popular down. */
struct dataset {
    char *name;
    int64_t file_count;
    int64_t file_bytes;
    int64_t replicas;
    struct origin at; /* of the row that describes it */
};

/* Gives the job `count` different files, at most all. The nth is drawn in proportion to
 * 1 / n^`popularity`; one that is drawn twice gives way to a neighbour. */
void dataset_draw(const struct dataset *dataset, int64_t count, double popularity, GRand *random,
                  struct classad *job);

/* Puts each file on different machines, drawn from that array of struct machine_description. */
void dataset_scatter(const struct dataset *dataset, const GArray *machines, uint32_t seed,
                     struct catalogue *catalogue);
