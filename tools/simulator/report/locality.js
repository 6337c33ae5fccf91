// locality.js: how near jobs ran to their data, beside the same workload with steering off.
/* global html, card, panel, timePlot, shareBar, legend, keyed, table, sum, formatCount,
   formatPercent, formatBytes, plural, LEVEL_KEYS */
/* exported localityCard, localityFinding, localityBars */

// By the place that the bytes came from outside of.
const TIERS = {
    machine: 'Between machines',
    rack: 'Between racks',
    rack_group: 'Between rack groups',
};

function levelParts({locality}) {
    return LEVEL_KEYS.map(key => ({...key, ...locality[key.level]}));
}

// The run, and that with steering off if it was made and some job of it had a level.
function sides(run) {
    return run.unsteered && run.unsteered.locality ?
        [{...run, side: 'Steered'}, {...run.unsteered, side: 'Steering off'}] : [run];
}

function sharesOverTime(run) {
    const parts = levelParts(run);
    const running = parts[0].jobs.map((_, at) => sum(parts.map(part => part.jobs[at])));
    const layers = parts.map(part => ({
        ...part,
        values: part.jobs.map((jobs, at) => jobs && 100 * jobs / running[at]),
    }));
    return html('figure.stack.close', {}, run.side && html('h4', {}, run.side), timePlot({
        label: 'Percent of the running jobs by level over time',
        layers,
        step: run.step_s,
        duration: run.duration_s,
        small: Boolean(run.side),
    }));
}

// A column for each side, of what `figure` makes of a row's level and that side.
function sideColumns(run, title, figure, show) {
    return sides(run).map((side, index) => ({
        title: index ? `${title}, steering off` : title,
        value: ({level}) => figure(side.locality[level], side),
        show,
    }));
}

function bytesRead(run) {
    return sum(levelParts(run).map(part => part.bytes));
}

function levelTable(run) {
    return table([
        {title: 'Data', value: key => key.name, show: (_, key) => keyed(key)},
        ...sideColumns(run, 'Starts', level => level.started, formatCount),
        ...sideColumns(run, 'Share', level => level.share, formatPercent),
        ...bytesRead(run) ? sideColumns(run, 'Read', level => level.bytes, formatBytes) : [],
    ], LEVEL_KEYS);
}

function networkTable(run) {
    return table([
        {title: 'Tier', value: tier => tier.name},
        ...sideColumns(run, 'Carried', level => level.bytes_beyond, formatBytes),
        ...sideColumns(run, 'Of all read', (level, side) => level.bytes_beyond / bytesRead(side),
            formatPercent),
    ], Object.entries(TIERS).map(([level, name]) => ({level, name})));
}

function localityCard(run) {
    return run.locality && card('locality', 'Data locality',
        'A job’s level is the nearest within which half of its data lies, or else the nearest ' +
        'place that its rank names. The plots give each level’s percent of the running jobs.',
        html('div.stack.close', {},
            html('div.gallery', {}, sides(run).map(sharesOverTime)), legend(LEVEL_KEYS)),
        panel('levels', 'Where the data was', levelTable(run)),
        bytesRead(run) > 0 && panel('network', 'What crossed the network', networkTable(run)));
}

function localityFinding(run) {
    if (!run.locality)
        return null;
    const started = sum(levelParts(run).map(part => part.started));
    const [steered, unsteered] = sides(run).map(side => formatPercent(side.locality.machine.share));
    return [`Of ${plural(started, 'start')} of jobs with data, `, html('b', {}, steered),
        ' were on its machine', unsteered && `, against ${unsteered} with steering off`, '.'];
}

// For comparing variants.
function localityBars(runs) {
    const bars = runs.filter(run => run.locality).map(run => html('div.range', {},
        keyed({name: run.label}), shareBar(run.label, levelParts(run))));
    return bars.length > 0 && panel('nearness', 'Where jobs’ data was', bars, legend(LEVEL_KEYS));
}
