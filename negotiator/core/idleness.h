/* idleness.h: why a core is idle. */
#pragma once

enum idle_cause {
    IDLE_NO_DEMAND,  /* no waiting job wants it */
    IDLE_QUOTA,      /* one does, but a group's cap or a concurrency limit forbids it */
    IDLE_FRAGMENTED, /* one would take the machine, but needs more cores than are free there */
    IDLE_STRANDED,   /* it has cores enough, but too little memory, or of another resource */
    IDLE_HELD,       /* it, or what a job needs with it, is held, draining, or in no slot */
    IDLE_CYCLE,      /* a job could start on it, and waits for the negotiator's next cycle */
    IDLE_LOCALITY,   /* a job could start on it, and waits for a place nearer its data */
    IDLE_CAUSE_COUNT,
};
