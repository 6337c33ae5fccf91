// range_bars.js: the median, 95th percentile and longest of some waits, a row for each.
/* global html, percentOf, onHover, legend, keyed, formatDuration, formatCount */
/* exported rangeBars */

const RANGE_MARKS = [
    {field: 'median', name: 'Median', mark: 'dot'},
    {field: 'p95', name: '95th percentile', mark: 'bar'},
    {field: 'longest', name: 'Longest', mark: 'whisker'},
];

function drawRange(row, scale) {
    const at = value => percentOf(scale.place(value));
    const span = (from, to) =>
        ({left: at(from), width: percentOf(scale.place(to) - scale.place(from))});
    return [
        html('span.whisker', {style: span(row.p95, row.longest)}),
        html('span.bar', {style: span(row.median, row.p95)}),
        html('span.dot', {style: {left: at(row.median)}}),
    ];
}

function describeRange(row) {
    const figures = RANGE_MARKS.map(({field, name}) => ({name, value: formatDuration(row[field])}));
    return {title: row.name, rows: [...figures, {name: 'Jobs', value: formatCount(row.count)}]};
}

function rangeRow(row, scale) {
    const grid = scale.ticks.map(({value}) =>
        html('span.rule', {style: {left: percentOf(scale.place(value))}}));
    return onHover(html('div.range', {style: {'--colour': row.colour}},
        html('div.label', {}, keyed({name: row.name}),
            row.alarm && html('span.badge', {}, row.alarm)),
        html('div.track', {}, grid, row.count > 0 && drawRange(row, scale))),
    () => describeRange(row));
}

// A row is {name, colour, count, median, p95, longest, alarm}, where the optional alarm is a word
// to mark it with; or else {heading}.
function rangeBars(rows, scale) {
    if (!rows.length)
        return html('p.nothing', {}, 'Nothing to plot.');
    const ticks = scale.ticks.map(({value, label}) =>
        html('span', {style: {left: percentOf(scale.place(value))}}, label));
    return html('div.range-bars', {},
        rows.map(row => row.heading ? html('h4', {}, row.heading) : rangeRow(row, scale)),
        html('div.range.axis', {}, html('div.label'),
            html('div.track', {}, html('div.ticks', {}, ticks))),
        legend(RANGE_MARKS.map(key => ({...key, colour: 'var(--muted)'}))));
}
