// legend.js: colours, and what they stand for. A key is {name, colour, mark}, where the optional
// mark is a class that gives the swatch another form: dashed, dot, bar, whisker or flag.
/* global html */
/* exported OTHER_COLOUR, colourScheme, swatch, keyed, legend */

const SERIES_COLOUR_COUNT = 9;
const OTHER_COLOUR = 'var(--series-other)';

// Returns a function from name to colour. The first few names each get their own.
function colourScheme(namesByImportance) {
    const colours = new Map(namesByImportance.slice(0, SERIES_COLOUR_COUNT)
        .map((name, index) => [name, `var(--series-${index + 1})`]));
    return name => colours.get(name) || OTHER_COLOUR;
}

function swatch({colour, mark}) {
    return html('span.swatch', {class: mark, style: {'--colour': colour}});
}

function keyed(key) {
    return html('span.keyed', {}, key.colour && swatch(key),
        html('bdi.name', {title: key.name}, key.name));
}

function legend(keys) {
    return html('ul.legend', {}, keys.map(key => html('li', {}, keyed(key))));
}
