// layout.js: the pieces that a page is made of.
/* global html, plural */
/* exported card, panel, tiles, folded */

// `topic` becomes a class.
function card(topic, title, note, ...children) {
    return html('section.card', {class: topic},
        html('header', {}, html('h2', {}, title), html('p.note', {}, note)), children);
}

function panel(topic, title, ...children) {
    return html('div.stack.close', {class: topic}, html('h3', {}, title), children);
}

// From [name, text] pairs.
function tiles(figures) {
    return html('dl.tiles', {}, figures.map(([name, text]) =>
        html('div', {}, html('dt', {}, name), html('dd', {}, text))));
}

// Draws the first few items, and the rest only when the reader asks for them.
function folded(items, most, noun, draw) {
    if (items.length <= most)
        return draw(items);
    const rest = html('details', {},
        html('summary', {}, plural(items.length - most, `more ${noun}`)));
    rest.addEventListener('toggle', () => rest.append(draw(items.slice(most))), {once: true});
    return [draw(items.slice(0, most)), rest];
}
