// waits.js: how long jobs waited, and how near that came to the real pool.
/* global card, panel, folded, tiles, rangeBars, waitScale, greatest, plural, formatDuration,
   activeGroups, notableFirst */
/* exported waitRange, waitsCard, realismCard */

const MOST_WAIT_ROWS = 20;

// A row for rangeBars(), from anything that has a name and waits.
function waitRange({name, waits, colour = 'var(--busy)', starved}) {
    const {count, median_s: median, p95_s: p95, longest_s: longest} = waits;
    return {name, colour, count, median, p95, longest, alarm: starved && 'starved'};
}

function waitsCard(run) {
    const scale = waitScale(run.all.waits.longest_s);
    const draw = cohorts => rangeBars(cohorts.map(waitRange), scale);
    const by = (noun, cohorts) => {
        const shown = notableFirst(cohorts.filter(({waits}) => waits.count > 0), MOST_WAIT_ROWS);
        return panel(noun, `By ${noun}`, folded(shown, MOST_WAIT_ROWS, noun, draw));
    };
    const groups = activeGroups(run);
    return card('waits', 'Waits',
        'From arrival to start, on a logarithmic scale. A job that still waited at the end ' +
        'counts for as long as it had waited.',
        by('shape', run.shapes),
        run.queues.length ? by('queue', run.queues) : groups.length > 1 && by('group', groups));
}

function realismCard({realism}) {
    if (!realism)
        return null;
    const rows = [
        {name: 'Real', waits: realism.real, colour: 'var(--series-other)'},
        {name: 'Simulated', waits: realism.simulated},
    ].map(waitRange);
    return card('realism', 'Simulated against real waits',
        `The workload records a real wait for ${plural(realism.real.count, 'job')}. ` +
        'An error is the difference between one job’s two waits.',
        tiles([
            ['Real median', formatDuration(realism.real.median_s)],
            ['Simulated median', formatDuration(realism.simulated.median_s)],
            ['Median error', formatDuration(realism.median_error_s)],
            ['95th-percentile error', formatDuration(realism.p95_error_s)],
        ]),
        rangeBars(rows, waitScale(greatest(rows.map(row => row.longest)))));
}
