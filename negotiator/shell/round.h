/* round.h: a reconfiguration of the pool, which the negotiator leads. One runs at a time.
 *
 *     settling    submissions that are under way end, and this host's daemons enrol
 *     checking    each enrolled daemon gives its verdict; one fault ends the round
 *     rejoining   all have adopted the configuration, and dial in again
 *
 * Requests that would suffer by a phase are put off until it is over, so no client sees a round as
 * anything but a pause, unless it is a user whose submission outlasts the round's patience: that is
 * dropped, or any user could prevent all change. After SIGHUP the others are not asked, and only
 * dial in again. */
#pragma once

#include "negotiator/shell/peers.h"

struct round;

/* `*core` is the present one, which the daemon's `adopt` hook replaces. */
struct round *round_create(struct daemon *daemon, struct peers *peers,
                           struct negotiator *const *core);
void round_destroy(struct round *round);

/* Whether the message must wait for peers_resume(). */
bool round_puts_off(const struct round *round, peer_id from, const struct message *message);

/* Whether the message is for round_receive(). A machine may take part, but only as itself. */
bool round_hears(const struct caller *caller, const struct message *message);

void round_receive(struct round *round, peer_id from, const struct reconfig_message *message);
void round_peer_left(struct round *round, peer_id peer);
void round_hangup(struct round *round);

/* Call when a submission may have ended. */
void round_stir(struct round *round);
