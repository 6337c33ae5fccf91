// results.js: from results_json() to what the page's parts need.
/* global html, colourScheme, BUSY_KEY, idleKey */
/* exported readRuns, activeGroups, idleCauses, largestIdleCause, farmParts, starvedOf,
   notableFirst, starvedBadge */

const LONGEST_LABEL = 24;
const STARVED_S = 3600;

const IDLE_MEANINGS = {
    no_demand: 'no waiting job wanted the cores',
    quota: 'a group’s cap or a concurrency limit held jobs back',
    fragmented: 'jobs needed more cores than were free on one machine',
    stranded: 'machines had cores, but too little of something else',
    held: 'the cores were not on offer',
    cycle: 'jobs could start, but not before the next cycle',
    locality: 'jobs could start, but asked to be nearer their data',
};

// The groups that did most, over all the variants, get the colours, and keep them everywhere.
function groupColours(variants) {
    const work = new Map();
    for (const {name, core_s, arrived} of variants.flatMap(variant => variant.groups)) {
        if (arrived > 0)
            work.set(name, (work.get(name) || 0) + core_s);
    }
    return colourScheme([...work.keys()].sort((a, b) => work.get(b) - work.get(a)));
}

function readRun(variant, colourOf) {
    const groups = variant.groups.map(group => ({...group, colour: colourOf(group.name)}));
    const groupNames = new Set(groups.map(group => group.name));
    return {
        ...variant,
        groups,
        queues: variant.queues.map(queue =>
            groupNames.has(queue.name) ? {...queue, colour: colourOf(queue.name)} : queue),
        tooShortToStarve: variant.duration_s <= STARVED_S,
        utilisation: variant.busy_core_s / (variant.cores * variant.duration_s),
    };
}

// A long label would be cut off just where it differs from the others, so it keeps only its
// values, and `knobs` says whose they are.
function shortenLabel(run) {
    const assignment = /(?<=^|, )([\w.]+)=(?![=?!])/g;
    const knobs = [...run.label.matchAll(assignment)].map(([, knob]) => knob);
    return {...run, knobs, label: run.label.replace(assignment, '') || '(nothing)'};
}

function readRuns(variants) {
    const colourOf = groupColours(variants);
    const runs = variants.map(variant => readRun(variant, colourOf));
    return runs.some(run => run.label.length > LONGEST_LABEL) ? runs.map(shortenLabel) : runs;
}

function activeGroups(run) {
    return run.groups.filter(group => group.arrived > 0);
}

function farmPart(run, part) {
    return {...part, share: part.core_s / (run.cores * run.duration_s)};
}

function idleCauses(run) {
    return Object.entries(run.idle_core_s).map(([cause, core_s]) => farmPart(run,
        {...idleKey(cause), meaning: IDLE_MEANINGS[cause], core_s, values: run.idle_cores[cause]}));
}

// Undefined if no core was ever idle.
function largestIdleCause(run) {
    return idleCauses(run).filter(cause => cause.core_s > 0).sort((a, b) => b.core_s - a.core_s)[0];
}

function farmParts(run) {
    const busy = {...BUSY_KEY, core_s: run.busy_core_s};
    return [farmPart(run, busy), ...idleCauses(run)];
}

// A feeder's queue that bears its group's name is told of once.
function starvedOf(run) {
    const starved = cohorts => cohorts.filter(cohort => cohort.starved);
    const queues = starved(run.queues);
    const groups = starved(run.groups).filter(({name}) => !queues.some(each => each.name === name));
    return [
        {noun: 'queue', cohorts: queues},
        {noun: 'group', cohorts: groups},
        {noun: 'shape', cohorts: starved(run.shapes)},
    ];
}

// In the order given if all have room, and otherwise the starved and then the largest first.
function notableFirst(cohorts, room) {
    return cohorts.length <= room ? cohorts :
        [...cohorts].sort((a, b) => b.starved - a.starved || b.core_s - a.core_s);
}

function starvedBadge(cohort) {
    return cohort.starved && html('span.badge', {}, 'starved');
}
