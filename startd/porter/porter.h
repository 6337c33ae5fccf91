/* porter.h: what the startd and croft-porter agree on.
 *
 * The porter is the only process on a machine that touches a job's files, and runs as the job's
 * user. It has no key: it reaches the negotiator through the startd's gateway.
 *
 *     croft-porter fetch   GATEWAY CLAIM          before the job
 *     croft-porter deliver GATEWAY CLAIM          after it
 *     croft-porter show    GATEWAY CLAIM TICKET   beside it, for `croft tail`
 *     croft-porter hand    GATEWAY CLAIM TICKET   beside it, with a summons for its usher
 *
 * CLAIM is such as 12.0.1:3, for the first attempt of job 12.0 on its node 3. The first two fail as
 * keeper/errand.h says; keeper/visitor.h runs the others. */
#pragma once

#define PORTER_NAME "porter"

/* The errand's file with the result of cargo_describe(), encoded. */
#define PORTER_CARGO_FILE "cargo"
