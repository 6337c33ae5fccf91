// time_plot.js: amounts over time, as areas stacked on each other.
/* global html, svg, percentOf, amountScale, elapsedScale, greatest, onHover, formatAmount,
   formatDuration */
/* exported timePlot */

const PLOT_UNITS = 1000;

// The upper edge of each layer.
function stackUp(layers) {
    let edge = [];
    return layers.map(({values}) => (edge = values.map((value, at) => value + (edge[at] || 0))));
}

// Each value is a mean over its step, so it is drawn level. Layers are painted from the top one
// down, each to the floor, which leaves no seam between neighbours.
function drawLayers({layers, step, duration}, edges, amounts) {
    const across = at => (PLOT_UNITS * Math.min(at * step / duration, 1)).toFixed(1);
    const up = value => (PLOT_UNITS * (1 - amounts.place(value))).toFixed(1);
    const outline = edge => edge.map((value, at) => `V${up(value)}H${across(at + 1)}`).join('');
    const paths = layers.map(({colour}, index) => svg('path',
        {d: `M0 ${PLOT_UNITS}${outline(edges[index])}V${PLOT_UNITS}Z`, style: {fill: colour}}));
    return svg('svg', {viewBox: `0 0 ${PLOT_UNITS} ${PLOT_UNITS}`, preserveAspectRatio: 'none'},
        paths.reverse());
}

function drawAxes(amounts, times) {
    return [
        amounts.ticks.map(({value, label}) => html('div.level',
            {style: {bottom: percentOf(amounts.place(value))}}, html('span', {}, label))),
        html('div.ticks', {}, times.ticks.map(({value, label}) =>
            html('span', {style: {left: percentOf(times.place(value))}}, label))),
    ];
}

function describeStep({layers, step, duration, limit}, at, total) {
    const row = (key, amount) => ({...key, value: formatAmount(amount)});
    const end = Math.min((at + 1) * step, duration);
    return {
        title: `${formatDuration(at * step)} to ${formatDuration(end)}`,
        rows: [
            ...layers.map(layer => row(layer, layer.values[at])).reverse(),
            ...layers.length > 1 ? [row({name: 'Together'}, total)] : [],
            ...limit ? [row(limit, limit.amount)] : [],
        ],
    };
}

// label     what it shows, for those who cannot see it
// layers    from the bottom up, each a legend's key with `values`, one for each step
// step      in seconds, as is `duration`
// limit     optional: a key with an `amount`, drawn as a dashed line
// small     for one plot among many
function timePlot(plot) {
    const {label, layers, step, duration, limit, small} = plot;
    if (!duration || !layers.length)
        return html('p.nothing', {}, 'Nothing to plot.');

    const edges = stackUp(layers);
    const totals = edges[edges.length - 1];
    const most = greatest([...totals, limit ? limit.amount : 0]);
    const amounts = amountScale(1.06 * most, small ? 4 : 7);
    const cursor = html('div.cursor');
    const area = html('div.area', {},
        drawAxes(amounts, elapsedScale(duration, small ? 4 : 10)),
        drawLayers(plot, edges, amounts),
        limit && html('div.limit', {style: {bottom: percentOf(amounts.place(limit.amount))}}),
        cursor);
    onHover(area, across => {
        const at = Math.min(Math.floor(across * duration / step), totals.length - 1);
        cursor.style.left = percentOf(across);
        return describeStep(plot, at, totals[at]);
    });
    return html('div.time-plot', {class: small && 'small', role: 'img', 'aria-label': label}, area);
}
