// keys.js: the name and the colour of each use of a core, and of each distance from a job's data.
/* exported BUSY_KEY, idleKey, LEVEL_KEYS */

const BUSY_KEY = {name: 'busy', colour: 'var(--busy)'};

const IDLE_NAMES = {
    no_demand: 'no demand',
    quota: 'quota',
    fragmented: 'fragmented',
    stranded: 'stranded by memory',
    held: 'held or draining',
    cycle: 'waiting for a cycle',
    locality: 'waiting for a nearer place',
};

function idleKey(cause) {
    return {name: IDLE_NAMES[cause], colour: `var(--idle-${cause})`};
}

const LEVEL_KEYS = Object.entries({
    machine: 'on the machine',
    rack: 'in the rack',
    rack_group: 'in the rack group',
    remote: 'remote',
}).map(([level, name]) => ({level, name, colour: `var(--level-${level})`}));
