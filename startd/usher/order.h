/* order.h: what the startd tells croft-usher and croft-rsh, as an encoded ad in the job's scratch
 * directory.
 *
 *     croft-usher ORDER COMMAND...
 *         is the job's first process, where it has actions, or nodes that wait for commands.
 *     croft-usher --rank DIR COMMAND...
 *         runs a rank in its own node's scratch directory, with that in place of DIR.
 *     croft-rsh HOST COMMAND...
 *         starts a shell command on another node of the job, as MPI libraries expect of rsh. It
 *         does not wait for its end. */
#pragma once

#define USHER_ORDER_FILE ".usher_order"
#define USHER_ORDER_VARIABLE "CROFT_USHER_ORDER"
#define USHER_RANK_OPTION "--rank"

#define ORDER_GATEWAY "Gateway"
#define ORDER_CLAIM "Claim" /* as porter.h has it, with the node */
#define ORDER_NODES "Nodes"
#define ORDER_LAUNCH "Launch" /* an enum node_launch */
#define ORDER_AWAITS_ALL "AwaitsAll"
#define ORDER_HOSTS "Hosts"   /* as words, in the nodes' order; on node 0 alone */
#define ORDER_BEFORE "Before" /* a command as words, or empty */
#define ORDER_AFTER "After"
