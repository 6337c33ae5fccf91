// dom.js: elements from data. A string only ever becomes a text node, so names stay text.
/* exported html, svg, pageData, percentOf */

// Takes attributes, and `style` as an object. Children may be nested in arrays; false, null and
// undefined stand for no child or attribute.
function furnish(node, {style = {}, ...attributes}, children) {
    const present = value => value !== false && value !== null && value !== undefined;
    for (const [name, value] of Object.entries(attributes)) {
        if (present(value))
            node.setAttribute(name, value);
    }
    for (const [name, value] of Object.entries(style))
        node.style.setProperty(name, value);
    for (const child of children.flat(Infinity).filter(present))
        node.append(child);
    return node;
}

// As in html('p.note.wide', {title: 'More'}, 'Text').
function html(tagAndClasses, attributes = {}, ...children) {
    const [tag, ...classes] = tagAndClasses.split('.');
    const node = furnish(document.createElement(tag), attributes, children);
    if (classes.length)
        node.classList.add(...classes);
    return node;
}

function svg(tag, attributes = {}, ...children) {
    const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
    return furnish(node, attributes, children);
}

function pageData() {
    return JSON.parse(document.getElementById('data').textContent);
}

// Plots place things by fractions of their box, so no change of size or medium needs a redraw.
function percentOf(fraction) {
    return `${(100 * fraction).toFixed(3)}%`;
}
