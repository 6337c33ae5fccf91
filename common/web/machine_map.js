// machine_map.js: a square for each machine, rack by rack, coloured by how busy it is or was.
//
// A rack is one path for each shade, not an element for each machine, so a large farm stays quick.
/* global html, svg, onHover, legend, sum, formatCount, formatPercent */
/* exported machineMap */

// Finer near the top, where the machines of a working farm are.
const USE_SHADES = [
    {upTo: 0, name: 'Unused'},
    {upTo: 0.25, name: 'Up to 25%'},
    {upTo: 0.5, name: '50%'},
    {upTo: 0.75, name: '75%'},
    {upTo: 0.9, name: '90%'},
    {upTo: 0.95, name: '95%'},
    {upTo: 0.99, name: '99%'},
    {upTo: Infinity, name: '100% busy'},
].map((shade, index) => ({...shade, colour: `var(--use-${index})`}));

const ALARM_COLOUR = 'var(--alarm)';

const PX_PER_REM = 16;
const MAP_WIDTH_PX = 1040;
const MOST_NAMED_RACKS = 240;
const MOST_SEPARATE_RACKS = 2500;

// Returns [name, machines] pairs. Those in no rack share the name ''.
function byRack(machines) {
    const racks = new Map();
    for (const machine of machines) {
        const name = machine.rack || '';
        if (!racks.has(name))
            racks.set(name, []);
        racks.get(name).push(machine);
    }
    return racks.size > MOST_SEPARATE_RACKS ? [['', [...racks.values()].flat()]] : [...racks];
}

function drawSquares(machines, columns, side) {
    const filled = side - (side > 12 ? 2 : 1);
    const outlines = USE_SHADES.map(() => '');
    let flags = '';
    machines.forEach(({busy, alarm}, index) => {
        const corner = `${side * (index % columns)} ${side * Math.floor(index / columns)}`;
        outlines[USE_SHADES.findIndex(({upTo}) => !(busy > upTo))] +=
            `M${corner}h${filled}v${filled}h-${filled}z`;
        if (alarm)
            flags += `M${corner}h${filled}l-${filled} ${filled}z`;
    });
    const path = (d, fill) => d ? svg('path', {d, style: {fill}}) : null;
    return [outlines.map((d, shade) => path(d, USE_SHADES[shade].colour)),
        path(flags, ALARM_COLOUR)];
}

function describeMachine({name, rack, cores, busy, describe = () => []}) {
    const rows = [
        {name: 'Busy', value: formatPercent(busy)},
        {name: 'Cores', value: formatCount(cores)},
        ...rack ? [{name: 'Rack', value: rack}] : [],
    ];
    return {title: name, rows: [...rows, ...describe()]};
}

// A rack is about square, unless it is so large that it had better lie across the page.
function drawRack(machines, side, leastColumns) {
    const columns = machines.length <= 100 ? leastColumns :
        Math.min(Math.floor(MAP_WIDTH_PX / side), Math.ceil(Math.sqrt(6 * machines.length)));
    const rows = Math.ceil(machines.length / columns);
    const width = side * columns;
    const picture = svg('svg',
        {viewBox: `0 0 ${width} ${side * rows}`, style: {width: `${width / PX_PER_REM}rem`}},
        drawSquares(machines, columns, side));
    return onHover(picture, (across, down) => {
        const machine = machines[Math.floor(down * rows) * columns + Math.floor(across * columns)];
        return machine && describeMachine(machine);
    });
}

function rackCaption(name, machines) {
    const busy = sum(machines.map(machine => machine.busy * machine.cores)) /
        sum(machines.map(machine => machine.cores));
    return html('figcaption', {}, html('bdi.name', {title: name}, name || 'No rack'),
        html('span', {}, formatPercent(busy)));
}

// A machine is {name, rack, cores, busy}, with `busy` from 0 to 1. It may have `describe`, which
// gives more rows for its tooltip, and an `alarm`, which is a word for the legend.
function machineMap(machines, largestSide = 21) {
    const alarms = [...new Set(machines.map(({alarm}) => alarm).filter(Boolean))];
    const alarmKey = {name: alarms.join(' or '), colour: ALARM_COLOUR, mark: 'flag'};
    const racks = byRack(machines);
    const side = Math.min(largestSide,
        Math.max(5, Math.floor(Math.sqrt(500000 / machines.length))));
    const usualSize = Math.min(machines.length / racks.length, 100);
    const columns = Math.max(5, Math.ceil(Math.sqrt(usualSize)));
    const named = racks.length <= MOST_NAMED_RACKS && racks.some(([name]) => name);
    return html('div.machine-map', {class: side * columns < 80 && 'dense'},
        html('div.racks', {}, racks.map(([name, members]) => html('figure', {},
            named && rackCaption(name, members), drawRack(members, side, columns)))),
        legend(alarms.length ? [...USE_SHADES, alarmKey] : USE_SHADES));
}
