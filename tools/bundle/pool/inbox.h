/* inbox.h: the submit files of a bundle: those on its command line, and those put into DIR/inbox.
 *
 *     DIR/inbox/NAME  -->  DIR/accepted/NAME  or  DIR/refused/NAME
 *
 * A file on the command line leaves a mark in DIR/accepted, made of its path and its text, so that
 * one job script serves for allocation after allocation. */
#pragma once

#include "tools/bundle/pool/head.h"
#include "tools/bundle/report.h"

struct inbox;

/* It borrows both. NULL on failure. */
struct inbox *inbox_open(const struct head *head, struct report *report, struct error *err);
void inbox_close(struct inbox *inbox);
DEFINE_OWNED(inbox, inbox_close)

/* False if any is refused. That has been reported, and the others are queued. */
bool inbox_take_operands(struct inbox *inbox, const GPtrArray *paths);

/* Submits the files that have lain still for a moment. True if it took any, or any is left. */
bool inbox_take_arrivals(struct inbox *inbox);
