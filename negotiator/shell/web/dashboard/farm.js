// farm.js: the cores: how many are busy and where, why the rest are idle, and what is kept back.
/* global html, card, panel, tiles, table, folded, shareBar, legend, keyed, machineMap, sum, plural,
   formatCount, formatPercent, formatBytes, formatDuration, BUSY_KEY, idleKey */
/* exported MIB, MOST_ROWS, named, nothing, headline, idlenessCard, machinesCard, holdsCard */

const MIB = 1024 * 1024;
const MOST_ROWS = 8;
const LARGEST_SQUARE_PX = 30;

const IDLE_MEANINGS = {
    no_demand: 'no waiting job wants them',
    quota: 'a cap or a limit holds jobs back',
    fragmented: 'too few are free on one machine',
    stranded: 'too little else is free there',
    held: 'they are not on offer',
    cycle: 'a job is about to start',
    locality: 'jobs would rather be near their data',
};

function named(name) {
    return keyed({name});
}

function nothing(text) {
    return html('p.nothing', {}, text);
}

function memoryPart(mib, wholeMib) {
    return `${formatBytes(mib * MIB)} of ${formatBytes(wholeMib * MIB)}`;
}

function idleParts({idle_cores}) {
    return Object.entries(idle_cores).filter(([, cores]) => cores > 0)
        .map(([cause, cores]) => ({...idleKey(cause), meaning: IDLE_MEANINGS[cause], cores}));
}

function verdict({cores, busy_cores, jobs: {waiting}}) {
    const use = cores ? `${formatPercent(busy_cores / cores)} of ${plural(cores, 'core')} busy` :
        'No machines';
    return `${use}, and ${waiting ? plural(waiting, 'job') : 'nothing'} waiting`;
}

function headline({pool}) {
    const parts = [{...BUSY_KEY, cores: pool.busy_cores}, ...idleParts(pool)]
        .map(part => ({...part, share: part.cores / pool.cores}));
    return html('section.card.headline.wide', {}, html('h1', {}, verdict(pool)),
        pool.cores > 0 && html('div.stack.close', {}, shareBar('Cores', parts), legend(parts)),
        tiles([
            ['Running jobs', formatCount(pool.jobs.running)],
            ['Waiting jobs', formatCount(pool.jobs.waiting)],
            ['Held jobs', formatCount(pool.jobs.held)],
            ['Machines', formatCount(sum(Object.values(pool.machines)))],
            ['Idle cores', formatCount(pool.cores - pool.busy_cores)],
            ['Memory taken', formatPercent(pool.used_memory_mib / pool.memory_mib)],
        ]));
}

function idlenessCard({pool}) {
    const idle = pool.cores - pool.busy_cores;
    const parts = idleParts(pool).map(part => ({...part, share: part.cores / idle}))
        .sort((a, b) => b.cores - a.cores);
    const columns = [
        {title: 'Cause', value: part => part.name, show: (_, part) => keyed(part)},
        {title: 'Meaning', value: part => part.meaning || '', kind: 'prose'},
        {title: 'Cores', value: part => part.cores, show: formatCount},
    ];
    return card('idleness', 'Idle cores by cause', 'Every idle core has one cause.',
        parts.length ? [shareBar('Idle cores', parts),
            table(columns, parts, {name: 'All', cores: idle})] : nothing('No core is idle.'));
}

function machineFacts(machine) {
    return [
        {name: 'Jobs', value: formatCount(machine.running_jobs)},
        {name: 'Memory', value: memoryPart(machine.used_memory_mib, machine.memory_mib)},
        ...machine.state === 'ready' ? [] : [{name: 'State', value: machine.state}],
        ...idleParts(machine).map(part => ({...part, value: `${formatCount(part.cores)} idle`})),
    ];
}

function machinesCard({machines}) {
    const squares = machines.map(machine => ({
        ...machine,
        busy: machine.busy_cores / Math.max(machine.cores, 1),
        alarm: machine.state !== 'ready' && machine.state,
        describe: () => machineFacts(machine),
    }));
    const collator = new Intl.Collator('en', {numeric: true});
    squares.sort((a, b) => collator.compare(a.rack || '', b.rack || ''));
    return card('machines wide', 'Racks and machines',
        `${plural(machines.length, 'machine')}, by the share of their cores that is busy.`,
        machines.length ? machineMap(squares, LARGEST_SQUARE_PX) :
            nothing('No machine has joined the pool.'));
}

// In what it lacks the most.
function progress({cores, gathered_cores, memory_mib, gathered_memory_mib}) {
    const [ofCores, ofMemory] = [gathered_cores / cores, gathered_memory_mib / memory_mib];
    return ofMemory < ofCores ?
        {share: ofMemory, text: memoryPart(gathered_memory_mib, memory_mib)} :
        {share: ofCores, text: `${formatCount(gathered_cores)} of ${plural(cores, 'core')}`};
}

function holdsTable(holds, now) {
    const outlook = ({preempts, expected}) =>
        preempts ? 'evicting' : formatDuration(expected ? expected - now : NaN);
    return table([
        {title: 'Machine', value: hold => hold.machine, show: named},
        {
            title: 'For job',
            value: hold => hold.job,
            show: (job, {submitter}) => html('span', {title: submitter}, job),
        },
        {title: 'So far', value: row => progress(row).share, show: (_, row) => progress(row).text},
        {
            title: 'Ready in',
            value: row => row.expected,
            show: (_, row) => outlook(row),
            kind: 'minor',
        },
    ], holds);
}

function drainsTable(machines) {
    return table([
        {title: 'Machine', value: machine => machine.name, show: named},
        {title: 'Reason', value: machine => machine.drain_reason, kind: 'prose'},
        {title: 'Jobs left', value: machine => machine.running_jobs, show: formatCount},
    ], machines);
}

function holdsCard({pool, holds, machines}) {
    const draining = machines.filter(machine => 'drain_reason' in machine);
    return card('holds', 'Holds', 'Room that is being gathered for larger jobs.',
        holds.length ? folded(holds, MOST_ROWS, 'hold', some => holdsTable(some, pool.time)) :
            nothing('No room is being held.'),
        draining.length > 0 &&
            panel('drains', 'Draining', folded(draining, MOST_ROWS, 'machine', drainsTable)));
}
